//! Decides which constraint a server builds for a request, and says why.
//!
//! [`Target::decide`] is the entry point. Its [`Decision`] holds the constraint as the server would hand it to a
//! backend, maps each part of it back to the request, and can read calls out of a model's output or write them.
//!
//! ```
//! use maskscope_serving::{AssumeCompiles, Enforcement, Target};
//! use serde_json::json;
//!
//! let tool = json!({"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}});
//! let request = json!({"tools": [tool], "tool_choice": "required"});
//! let enforcement = |release: &str| {
//!     let target = Target::read(&json!({"vllm": release, "tool_call_parser": "hermes"})).unwrap();
//!     target.decide(&request, &mut AssumeCompiles).tools[0].enforcement
//! };
//! assert_eq!([enforcement("0.30"), enforcement("0.31")], [Enforcement::Pinned, Enforcement::Free]);
//! ```

mod answer;
mod compile;
mod constraint;
mod decide;
mod decision;
mod fallback;
mod flags;
mod output;
mod parser;
mod reason;
mod reasoning;
mod request;
mod route;
mod server;
mod sglang;
mod summary;
mod tag_fields;
mod target;
mod version;
mod vllm;

pub use answer::Answer;
pub use compile::{AssumeCompiles, CompileFailure, Compilers};
pub use constraint::Constraint;
pub use decide::decide;
pub use decision::{Backend, Decision};
pub use flags::{ContentFormat, Flags, PromptReasoning};
/// The first name of [`Location`].
pub use maskscope_formats::Location as Place;
pub use maskscope_formats::{
    Anchors, Call, Enforcement, Family, JsonTypes, Location, Part, Tool, ToolChoice, Written, model_json,
};
pub use maskscope_schema::pointer::escape as escape_key;
pub use output::{Instance, Reading};
pub use parser::{Conversion, Parser, Support, ToolParserKind};
pub use reason::{Cause, Reason};
pub use reasoning::{ReasoningGate, ReasoningKind, ReasoningParser, reasoning_parsers};
pub use route::Route;
pub use server::{BackendSetting, Server, StrictLevel, StructuredOutputsConfig};
pub use target::{InvalidTarget, ServerKind, Target};
pub use version::{UnknownVersion, Version, XGrammarVersion};
