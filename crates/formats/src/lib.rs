//! The markup in which each family of models writes tool calls: its markers, how to write and read a call, and the
//! structural tag that describes it. One file in [`family`] holds all of a family. Nothing here knows a server.
//!
//! ```
//! use maskscope_formats::{Markup, Tool, Written, family::qwen::QWEN3_CODER};
//! use serde_json::json;
//!
//! let markup = Markup::Family(&QWEN3_CODER);
//! let arguments = markup.write_arguments(&json!({"city": "Oslo"}));
//! let output = markup.write_calls(&[("weather", &arguments)]);
//! assert!(output.starts_with("<tool_call>\n<function=weather>\n<parameter=city>\nOslo\n"));
//!
//! let tools = [Tool::new(0, "weather", "/tools/0/function")];
//! let calls = markup.read_calls(&output, 0, &tools);
//! assert_eq!(calls[0].arguments, Written::Value(json!({"city": "Oslo"})));
//! ```

mod anchor;
mod calls;
mod departures;
pub mod family;
mod json;
mod markup;
mod read;
mod syntax;
pub mod tag;
mod tool;
mod types;
mod write;

pub use anchor::{Anchors, Location, Part};
pub use calls::{Calls, Unbuildable};
pub use departures::Departures;
pub use family::Family;
pub use json::{containers, model_json};
pub use markup::Markup;
pub use read::{Call, Written};
pub use syntax::escape_attribute;
pub use tool::{Enforcement, Tool, ToolChoice};
pub use types::{JsonTypes, type_name};
