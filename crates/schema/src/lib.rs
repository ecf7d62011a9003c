//! What JSON Schema itself says, which owes nothing to any server: pointers, references, and the verdict on a value.
//!
//! ```
//! use maskscope_schema::{References, pointer};
//! use serde_json::json;
//!
//! let schema = json!({"items": {"$ref": "unit.json"}, "$defs": {"a/b": {"$id": "unit.json", "enum": ["km"]}}});
//! let target = References::new(&schema).follow(&schema["items"]).unwrap();
//! assert_eq!(target.pointer, pointer::join("/$defs", "a/b"));
//! assert_eq!(target.schema["enum"][0], "km");
//! ```
//!
//! The verdict, `Schema`, needs the feature `verdict`.

pub mod pointer;
mod reference;
#[cfg(feature = "verdict")]
mod verdict;
mod violation;
mod walk;

pub use reference::{References, Referent};
#[cfg(feature = "verdict")]
pub use verdict::Schema;
pub use violation::{Violation, ViolationKind};
pub use walk::{owner, subschemas};
