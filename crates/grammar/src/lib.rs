//! Compiles schemas, structural tags, regexes and EBNF to XGrammar's language.
//!
//! A [`Grammar`] knows where each of its pieces came from, and what became of each schema keyword. A [`Dialect`]
//! compiles as an earlier release of XGrammar does.
//!
//! ```
//! use maskscope_grammar::{Departure, Grammar, Whitespace};
//!
//! let schema = serde_json::json!({"type": "string", "pattern": "^[a-z]+$", "maxLength": 8});
//! let fates = Grammar::from_json_schema(&schema, Whitespace::Any)?.fates();
//! let length = fates.iter().find(|fate| fate.pointer == "/maxLength").unwrap();
//! assert_eq!(length.departure, Some(Departure::LengthBesidePattern));
//! # Ok::<(), maskscope_grammar::Error>(())
//! ```

mod builder;
mod caveat;
mod class;
mod cursor;
mod cutoff;
mod dialect;
mod ebnf;
mod error;
mod expr;
mod fate;
mod lark;
pub mod limits;
mod lookahead;
mod origin;
mod quirk;
mod regex;
mod scan;
mod schema;
mod spelling;
mod tag;

use serde_json::Value;

pub use caveat::Caveat;
pub use class::CharClass;
pub use dialect::Dialect;
pub use error::{Error, ErrorKind};
pub use expr::{Expr, ExprId, Grammar, Machine, MachineState, TokenName, TokenSet};
pub use fate::{Departure, Fate, KeywordFate};
pub use origin::Role;

/// The release of the default [`Dialect`].
pub const XGRAMMAR_VERSION: &str = "0.2.9";

/// The whitespace allowed between the parts of a JSON value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Whitespace {
    /// Any amount.
    #[default]
    Any,
    /// At most this many characters in a row: `max_whitespace_cnt`.
    AtMost(u32),
    /// None: `any_whitespace` off, with the separators `,` and `:`.
    Compact,
    /// One space after each comma and colon: `any_whitespace` off, with XGrammar's own separators.
    Spaced,
}

impl Grammar {
    /// Compiles a structural tag: `{"type": "structural_tag", "format": ...}`, or the legacy form with `structures`
    /// and `triggers`.
    pub fn from_structural_tag(tag: &Value) -> Result<Grammar, Error> {
        Dialect::default().structural_tag(tag)
    }

    /// Compiles a JSON Schema for a whole output.
    pub fn from_json_schema(schema: &Value, whitespace: Whitespace) -> Result<Grammar, Error> {
        Dialect::default().json_schema(schema, whitespace)
    }

    /// Compiles a regex that the whole output must match.
    pub fn from_regex(pattern: &str) -> Result<Grammar, Error> {
        Dialect::default().regex(pattern)
    }

    /// Compiles a choice between strings. Entry `i` has the pointer `/i`.
    pub fn from_choice<S: AsRef<str>>(choices: &[S]) -> Result<Grammar, Error> {
        Dialect::default().choice(choices)
    }

    /// Compiles XGrammar's EBNF, starting at the rule `root`.
    pub fn from_ebnf(text: &str) -> Result<Grammar, Error> {
        Dialect::default().ebnf(text)
    }

    /// Compiles XGrammar's dialect of Lark, starting at the rule `start`.
    pub fn from_lark(text: &str) -> Result<Grammar, Error> {
        Dialect::default().lark(text)
    }

    /// The grammar as EBNF that XGrammar loads. EBNF names tokens by id, so `token_id` looks up those that the
    /// grammar names by their text.
    pub fn to_ebnf(&self, token_id: impl Fn(&str) -> Option<u32>) -> Result<String, Error> {
        ebnf::print(self, &token_id)
    }
}
