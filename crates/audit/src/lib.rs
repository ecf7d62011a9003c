//! Judges a log of real traffic against a server's settings: which replies are broken, which of those a grammar
//! would have prevented, and which sound ones it would have blocked.
//!
//! An [`Audit`] holds the settings. Each thread feeds lines to an [`Auditor`] of its own, and their [`Tally`]s merge
//! into one [`Report`], which does not depend on how the lines were shared out.
//!
//! ```
//! use maskscope_analysis::{Session, Tokenizer};
//! use maskscope_audit::{Audit, Line};
//! use maskscope_serving::Target;
//! use serde_json::json;
//!
//! let parameters = json!({"type": "object", "properties": {"unit": {"enum": ["km", "mi"]}}});
//! let request = json!({"tools": [{"type": "function", "function": {"name": "measure", "parameters": parameters}}]});
//! let call = json!({"function": {"name": "measure", "arguments": r#"{"unit": "miles"}"#}});
//! let response = json!({"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]});
//! let line = json!({"request": request, "response": response}).to_string();
//!
//! let audit = Audit::new(Target::read(&json!({"tool_call_parser": "hermes", "tool_strict_level": "parameter"}))?);
//! let mut auditor = audit.auditor(|request, target| Session::new(request, &target.to_value(), &Tokenizer::bytes()));
//! auditor.read(Line::new("calls.jsonl", 1), line.as_bytes());
//! assert_eq!(audit.report([auditor.finish()], &[]).totals.prevented, 1);
//! # Ok::<(), maskscope_serving::InvalidTarget>(())
//! ```

mod auditor;
mod batch;
mod gate;
mod judge;
mod log;
mod report;
mod tally;

pub use auditor::{Audit, Auditor, MAX_LINE_BYTES};
pub use gate::{at_least, at_most};
pub use maskscope_eval::Threshold;
pub use report::{Change, Class, Example, Group, Line, Report, Row, Totals, Unread};
pub use tally::Tally;
