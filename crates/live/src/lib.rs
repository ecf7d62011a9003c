//! Compares and grades tool calls on a live vLLM.
//!
//! A [`Client`] speaks vLLM's protocol over a [`Transport`] that the caller supplies, so this crate does no I/O and
//! runs in a browser as it does in the command. [`compare`] looks closely at one request; [`eval`] measures many.
//!
//! ```
//! use maskscope_live::Endpoint;
//! use maskscope_live::eval::{Suite, Threshold};
//!
//! assert_eq!(Endpoint::parse("localhost:8000/v1")?.url("/version"), "http://localhost:8000/version");
//! Suite::parse("mine", r#"{"messages": [{"role": "user", "content": "Hello"}]}"#)?;
//! Threshold::at_most("parse_errors=1%")?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use maskscope_client::{
    ALL_ROUTES, ApiKey, Call, CancelOnDrop, Client, Endpoint, Fault, FaultKind, HttpRequest, HttpResponse, Model,
    ROUTES, ServerInfo, Timing, Transport, percent,
};
pub use maskscope_compare::ArmKind;
pub use maskscope_diagnose::{Finding, Symptom};

/// Runs one request unconstrained, constrained, and as the server runs it, and explains the differences.
pub mod compare {
    pub use maskscope_compare::{
        Arm, ArmVerdict, Candidate, Check, Comparison, Diagnosis, MAX_SAMPLES, MaskCheck, Options, Parting, Progress,
        Removed, Sample, ServerReply, Serving, Step, Subject, Topic, check_vocabulary, compare, compare_in_parts,
        detect_parser, parse_on_server,
    };
    pub use maskscope_diagnose::Layer;
}

/// Runs a [`Suite`](eval::Suite), grades each reply, and sums the [`Results`](eval::Results) up.
pub mod eval {
    pub use maskscope_eval::{
        Action, Change, Criteria, Evaluation, Grade, GradedArgument, Group, Metric, Outcome, Pace, Rate, Record,
        Reference, Results, Run, Settings, Shift, Suite, Summary, Threshold, parse_share,
    };
}
