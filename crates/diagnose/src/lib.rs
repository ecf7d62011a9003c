//! Names the stage at fault for a broken call, with the proof and a fix that was checked by running the case again.
//!
//! [`Incident`] gives the whole diagnosis. [`Examiner`] only names what is wrong with a reply, and is quick enough
//! for a whole log.
//!
//! ```
//! use maskscope_analysis::Tokenizer;
//! use maskscope_case::{Case, Output};
//! use maskscope_diagnose::{Incident, Stage};
//! use serde_json::json;
//!
//! let parameters = json!({"type": "object", "properties": {"unit": {"enum": ["km", "mi"]}}});
//! let tool = json!({"type": "function", "function": {"name": "measure", "parameters": parameters}});
//! let mut case = Case::new(json!({"tools": [tool]}));
//! case.server = json!({"tool_call_parser": "hermes"});
//! let call = r#"{"name": "measure", "arguments": {"unit": "miles"}}"#;
//! case.outputs.push(Output::Text(format!("<tool_call>\n{call}\n</tool_call>")));
//!
//! let diagnosis = Incident::new(&case, &Tokenizer::bytes()).diagnose()?;
//! let cause = diagnosis.leading().unwrap();
//! assert_eq!((cause.stage, &*cause.code), (Stage::Model, "schema-miss"));
//! assert_eq!(cause.remedy.as_ref().unwrap().fix.title, "Mark `measure` strict");
//! # Ok::<(), maskscope_analysis::Error>(())
//! ```

mod cause;
mod cure;
mod examine;
mod history;
mod incident;
mod output;
mod parsers;
mod prompt;
mod remedy;
mod report;
mod request;
mod run;
mod stray;
mod symptom;
mod view;

pub use cure::{Circumstances, Layer, cure};
pub use examine::{Answer, Examination, Examiner, Sign};
pub use incident::Incident;
pub use report::report;
pub use stray::Stray;
pub use symptom::{Finding, Symptom};
pub use view::{Cause, Diagnosis, Mark, Outcome, PromptFinding, PromptView, Reasoning, Remedy, Stage, Stages, Station};
