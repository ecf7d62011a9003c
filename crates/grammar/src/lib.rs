//! Compiles schemas, structural tags, regexes and EBNF to XGrammar's language.

#![allow(dead_code)]

mod error;
mod expr;
mod fate;
pub mod limits;
mod origin;

use serde_json::Value;

pub use error::{Error, ErrorKind};
pub use expr::{CharClass, Expr, ExprId, Grammar, Machine, MachineState, TokenName, TokenSet};
pub use fate::{Departure, Fate, KeywordFate};
pub use origin::Role;

/// The release whose language this crate reproduces.
pub const XGRAMMAR_VERSION: &str = "0.2.9";

/// The whitespace allowed between the parts of a JSON value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Whitespace {
    /// Any amount.
    #[default]
    Any,
    /// At most this many characters in a row: `max_whitespace_cnt`.
    AtMost(u32),
    /// None: `any_whitespace` off, with the separators `,` and `:`.
    Compact,
}

impl Grammar {
    /// Compiles a structural tag: `{"type": "structural_tag", "format": ...}`, or the legacy form with `structures`
    /// and `triggers`.
    pub fn from_structural_tag(_tag: &Value) -> Result<Grammar, Error> {
        pending()
    }

    /// Compiles a JSON Schema for a whole output.
    pub fn from_json_schema(_schema: &Value, _whitespace: Whitespace) -> Result<Grammar, Error> {
        pending()
    }

    /// Compiles a regex that the whole output must match.
    pub fn from_regex(_pattern: &str) -> Result<Grammar, Error> {
        pending()
    }

    /// Compiles a choice between strings. Entry `i` has the pointer `/i`.
    pub fn from_choice<S: AsRef<str>>(_choices: &[S]) -> Result<Grammar, Error> {
        pending()
    }

    /// Compiles XGrammar's EBNF, starting at the rule `root`.
    pub fn from_ebnf(_text: &str) -> Result<Grammar, Error> {
        pending()
    }

    /// Compiles XGrammar's dialect of Lark, starting at the rule `start`.
    pub fn from_lark(_text: &str) -> Result<Grammar, Error> {
        pending()
    }

    /// The grammar as EBNF that XGrammar loads. EBNF names tokens by id, so `token_id` looks up those that the
    /// grammar names by their text.
    pub fn to_ebnf(&self, _token_id: impl Fn(&str) -> Option<u32>) -> Result<String, Error> {
        pending()
    }
}

fn pending<T>() -> Result<T, Error> {
    Err(Error { kind: ErrorKind::NotModelled, pointer: String::new(), offset: None, message: "not built yet".into() })
}
