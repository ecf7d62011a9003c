//! Compiles schemas, structural tags, regexes and EBNF to XGrammar's language.

mod builder;
mod claims;
mod class;
mod cursor;
mod cutoff;
mod ebnf;
mod error;
mod expr;
mod fate;
mod lark;
pub mod limits;
mod origin;
mod regex;
mod scan;
mod schema;
mod tag;

use serde_json::Value;

use crate::builder::Builder;
use crate::origin::Place;

pub use class::CharClass;
pub use error::{Error, ErrorKind};
pub use expr::{Expr, ExprId, Grammar, Machine, MachineState, TokenName, TokenSet};
pub use fate::{Departure, Fate, KeywordFate};
pub use origin::Role;

/// The release whose language this crate reproduces.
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
}

impl Grammar {
    /// Compiles a structural tag: `{"type": "structural_tag", "format": ...}`, or the legacy form with `structures`
    /// and `triggers`.
    pub fn from_structural_tag(tag: &Value) -> Result<Grammar, Error> {
        Builder::build(|builder| tag::compile(builder, tag))
    }

    /// Compiles a JSON Schema for a whole output.
    pub fn from_json_schema(schema: &Value, whitespace: Whitespace) -> Result<Grammar, Error> {
        let options = schema::Options { whitespace, ..Default::default() };
        Builder::build(|builder| schema::compile(builder, &options, &mut Default::default(), schema, Place::ROOT))
    }

    /// Compiles a regex that the whole output must match.
    pub fn from_regex(pattern: &str) -> Result<Grammar, Error> {
        Builder::build(|builder| regex::compile(builder, pattern, Place::ROOT))
    }

    /// Compiles a choice between strings. Entry `i` has the pointer `/i`.
    pub fn from_choice<S: AsRef<str>>(choices: &[S]) -> Result<Grammar, Error> {
        Builder::build(|builder| {
            if choices.is_empty() {
                return Err(builder.refuse(Place::ROOT, "a choice needs at least one entry"));
            }
            let entries = choices.iter().enumerate().map(|(index, choice)| {
                let place = builder.places.index(Place::ROOT, index);
                builder.literal(choice.as_ref(), place.with(Role::Text))
            });
            let entries: Vec<_> = entries.collect();
            Ok(builder.choice(entries, Place::ROOT.with(Role::Group)))
        })
    }

    /// Compiles XGrammar's EBNF, starting at the rule `root`.
    pub fn from_ebnf(text: &str) -> Result<Grammar, Error> {
        Builder::build(|builder| {
            ebnf::compile(builder, text, Place::ROOT).inspect(|&root| builder.claim_end_of_text(root))
        })
    }

    /// Compiles XGrammar's dialect of Lark, starting at the rule `start`.
    pub fn from_lark(text: &str) -> Result<Grammar, Error> {
        Builder::build(|builder| {
            lark::compile(builder, text, Place::ROOT).inspect(|&root| builder.claim_end_of_text(root))
        })
    }

    /// The grammar as EBNF that XGrammar loads. EBNF names tokens by id, so `token_id` looks up those that the
    /// grammar names by their text.
    pub fn to_ebnf(&self, token_id: impl Fn(&str) -> Option<u32>) -> Result<String, Error> {
        ebnf::print(self, &token_id)
    }
}
