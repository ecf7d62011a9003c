//! The releases of XGrammar whose languages this crate reproduces.

use serde_json::Value;

use crate::builder::Builder;
use crate::origin::{Place, Role};
use crate::{Error, Grammar, Whitespace, ebnf, lark, regex, schema, tag};

/// A release of XGrammar, which compiles a constraint in its own way. Later releases compare greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Dialect {
    V0_2_3,
    V0_2_4,
    V0_2_6,
    V0_2_7,
    V0_2_8,
    #[default]
    V0_2_9,
}

impl Dialect {
    /// Oldest first.
    pub const ALL: &[Dialect] = &[Self::V0_2_3, Self::V0_2_4, Self::V0_2_6, Self::V0_2_7, Self::V0_2_8, Self::V0_2_9];

    /// XGrammar's version, such as `0.2.9`.
    pub const fn version(self) -> &'static str {
        match self {
            Self::V0_2_3 => "0.2.3",
            Self::V0_2_4 => "0.2.4",
            Self::V0_2_6 => "0.2.6",
            Self::V0_2_7 => "0.2.7",
            Self::V0_2_8 => "0.2.8",
            Self::V0_2_9 => "0.2.9",
        }
    }

    /// The major, minor and patch numbers.
    pub fn numbers(self) -> [u32; 3] {
        let mut numbers = self.version().split('.').filter_map(|number| number.parse().ok());
        [(); 3].map(|()| numbers.next().unwrap_or_default())
    }

    /// The dialect of exactly this version.
    pub fn of_version(version: &str) -> Option<Dialect> {
        Self::ALL.iter().copied().find(|dialect| dialect.version() == version)
    }

    /// As [`Grammar::from_structural_tag`].
    pub fn structural_tag(self, tag: &Value) -> Result<Grammar, Error> {
        Builder::build(self, |builder| tag::compile(builder, tag))
    }

    /// As [`Grammar::from_json_schema`].
    pub fn json_schema(self, schema: &Value, whitespace: Whitespace) -> Result<Grammar, Error> {
        let options = schema::Options { whitespace, ..Default::default() };
        Builder::build(self, |builder| schema::compile(builder, &options, &mut Default::default(), schema, Place::ROOT))
    }

    /// As [`Grammar::from_regex`].
    pub fn regex(self, pattern: &str) -> Result<Grammar, Error> {
        Builder::build(self, |builder| regex::compile(builder, pattern, Place::ROOT))
    }

    /// As [`Grammar::from_choice`].
    pub fn choice<S: AsRef<str>>(self, choices: &[S]) -> Result<Grammar, Error> {
        Builder::build(self, |builder| {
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

    /// As [`Grammar::from_ebnf`].
    pub fn ebnf(self, text: &str) -> Result<Grammar, Error> {
        Builder::build(self, |builder| {
            ebnf::compile(builder, text, Place::ROOT).inspect(|&root| builder.end_recursive_root(root))
        })
    }

    /// As [`Grammar::from_lark`].
    pub fn lark(self, text: &str) -> Result<Grammar, Error> {
        Builder::build(self, |builder| {
            lark::compile(builder, text, Place::ROOT).inspect(|&root| builder.end_recursive_root(root))
        })
    }
}
