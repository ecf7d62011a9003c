//! Pasted text, files and permalinks <-> a case.
//!
//! Whatever form the text has, a [`Document`] holds it unchanged beside the [`Case`] that it means, and maps each
//! JSON Pointer into that case's request to the bytes that the user wrote. This crate knows nothing of grammars.
//!
//! ```
//! use maskscope_case::{Document, Form};
//!
//! let text = "[{'name': 'ping', 'input_schema': {'type': 'object'}}]";
//! let document = Document::parse(text)?;
//! assert_eq!(document.form(), Form::AnthropicTools);
//! assert_eq!(&text[document.locate("/tools/0/function/parameters/type").value], "'object'");
//! # Ok::<(), maskscope_case::ReadError>(())
//! ```

mod case;
mod deployment;
mod document;
mod edit;
mod error;
mod file;
mod form;
mod incident;
pub mod limits;
mod link;
mod log;
mod output;
mod permalink;
mod reader;
mod report;
mod route;
mod secret;
mod shell;
mod snippet;
mod syntax;
mod tree;

pub use case::{Case, Upload, name_release, override_settings};
/// The first release's name for a [`Location`].
pub use document::Location as Place;
pub use document::{Document, Location};
pub use edit::{Edit, EditError};
pub use error::{Position, ReadError};
pub use file::read_cases;
pub use form::Form;
pub use link::{Link, LinkError};
pub use output::{Call, Observation, Output, Reply, Response, ServerError, Source};
pub use permalink::Permalink;
pub use reader::Reader;
pub use route::Route;
pub use secret::redact;

/// Bytes of a text.
pub type Span = std::ops::Range<usize>;
