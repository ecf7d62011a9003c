//! Decides which constraint vLLM builds for a chat request, and says why.
//!
//! [`decide`] is the entry point. Its [`Decision`] holds the constraint as vLLM would hand it to a backend, maps each
//! part of it back to the request, and can read calls out of a model's output or write them as the model would.

mod anchor;
mod backend;
mod constraint;
mod decide;
mod decision;
mod fallback;
mod family;
mod format;
mod json;
mod output_format;
mod parser;
mod read;
mod reasoning;
mod request;
mod server;
mod summary;
mod syntax;
mod tag;
mod target;
mod types;
mod version;
mod write;

pub use anchor::{Anchors, Part, Place};
pub use backend::{CompileFailure, Compilers};
pub use constraint::Constraint;
pub use decide::decide;
pub use decision::{Answer, Backend, Cause, Decision, Enforcement, Reason, Tool, ToolChoice};
pub use family::Family;
pub use json::{escape_key, model_json};
pub use parser::{Parser, Support};
pub use read::{Call, Instance, Reading, Written};
pub use reasoning::{ReasoningGate, reasoning_parsers};
pub use server::{BackendSetting, Server, StrictLevel, StructuredOutputsConfig};
pub use target::{ContentFormat, Flags, InvalidTarget, Route, ServerKind, Target};
pub use types::JsonTypes;
pub use version::{UnknownVersion, Version, XGrammarVersion};
