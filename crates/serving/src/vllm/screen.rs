//! The keywords for which vLLM keeps a plain schema from XGrammar. Schemas inside a tag are never screened.
//!
//! The standard form is a list of keywords, each screened in a subschema of the type that it constrains, alone or in
//! some company. vLLM departs from that in what it takes for a subschema, and in how it reads `type`.

use maskscope_formats::containers;
use serde_json::Value;

use super::Change::{self, ScreenKnowsKeyRules, ScreenReadsTypeLists, ScreensAllOf, ScreensBoundedPatterns};
use crate::Version;
use crate::compile::is_known_format;
use When::{Alone, Beside, BesideRule, BesideSchema, HasBoundedPattern, HasSeveral, IsUnknownFormat};

/// A keyword, the types beside which it counts (any, if there are none), its condition, and the releases.
type Screened = (&'static str, &'static [&'static str], When, Releases);

const SHAPES: &[&str] = &["pattern", "format"];
const LENGTHS: [&str; 2] = ["minLength", "maxLength"];

#[rustfmt::skip]
const SCREENED: &[Screened] = &[
    ("multipleOf", &["number", "integer"], Alone, Releases::All),
    ("uniqueItems", &["array"], Alone, Releases::All),
    ("contains", &["array"], Alone, Releases::All),
    ("minContains", &["array"], Alone, Releases::All),
    ("maxContains", &["array"], Alone, Releases::All),
    ("format", &["string"], IsUnknownFormat, Releases::All),
    ("minLength", &["string"], Beside(SHAPES), Releases::From(ScreensBoundedPatterns)),
    ("maxLength", &["string"], Beside(SHAPES), Releases::From(ScreensBoundedPatterns)),
    ("propertyNames", &["object"], Alone, Releases::Before(ScreenKnowsKeyRules)),
    ("propertyNames", &["object"], Beside(&["properties", "patternProperties"]), Releases::All),
    ("propertyNames", &["object"], BesideRule("unevaluatedProperties"), Releases::All),
    ("propertyNames", &["object"], BesideSchema("additionalProperties"), Releases::Before(ScreensAllOf)),
    ("propertyNames", &["object"], HasBoundedPattern, Releases::All),
    ("patternProperties", &["object"], Alone, Releases::Before(ScreenKnowsKeyRules)),
    ("patternProperties", &["object"], Beside(&["properties"]), Releases::All),
    ("patternProperties", &["object"], HasSeveral, Releases::All),
    ("allOf", &[], HasSeveral, Releases::From(ScreensAllOf)),
];

#[derive(Clone, Copy)]
enum When {
    Alone,
    /// One of these keywords stands beside it.
    Beside(&'static [&'static str]),
    /// This keyword stands beside it, with any value but `true`.
    BesideRule(&'static str),
    /// This keyword stands beside it, and holds an object.
    BesideSchema(&'static str),
    IsUnknownFormat,
    /// It has two or more members.
    HasSeveral,
    /// Its own schema has a pattern or a format beside a length.
    HasBoundedPattern,
}

#[derive(Clone, Copy)]
enum Releases {
    All,
    From(Change),
    Before(Change),
}

/// The first keyword that fails the screen: its pointer, and a phrase that names it.
pub(super) fn first_screened(root: &Value, release: Version) -> Option<(String, String)> {
    let in_force = |releases| match releases {
        Releases::All => true,
        Releases::From(change) => release.has(change),
        Releases::Before(change) => !release.has(change),
    };
    let rules: Vec<_> = SCREENED.iter().filter(|&&(.., releases)| in_force(releases)).collect();
    subschemas(root).find_map(|(pointer, schema)| {
        let mut present = rules.iter().filter(|(keyword, types, ..)| {
            schema.get(keyword).is_some() && (types.is_empty() || has_type(schema, types, release))
        });
        present.find_map(|&&(keyword, _, when, _)| {
            let beside = when.holds(schema, keyword)?.map(|other| format!(" beside `{other}`")).unwrap_or_default();
            Some((format!("{pointer}/{keyword}"), format!("`{keyword}`{beside}")))
        })
    })
}

impl When {
    /// `Some` if the condition holds, with the neighbour that makes it so.
    fn holds(self, schema: &Value, keyword: &str) -> Option<Option<&'static str>> {
        let value = &schema[keyword];
        let has_any = |keywords: &[&str]| keywords.iter().any(|keyword| value.get(keyword).is_some());
        let members = value.as_array().map(Vec::len).or(value.as_object().map(|members| members.len()));
        match self {
            Alone => Some(None),
            Beside(others) => others.iter().copied().find(|other| schema.get(other).is_some()).map(Some),
            BesideRule(other) => schema.get(other).is_some_and(|rule| *rule != true).then_some(Some(other)),
            BesideSchema(other) => schema[other].is_object().then_some(Some(other)),
            IsUnknownFormat => (!is_known_format(value)).then_some(None),
            HasSeveral => (members > Some(1)).then_some(None),
            HasBoundedPattern => (has_any(SHAPES) && has_any(&LENGTHS)).then_some(None),
        }
    }
}

/// A departure: only a `type` that is written out counts, and in older releases only one that is not a list.
fn has_type(schema: &Value, types: &[&str], release: Version) -> bool {
    let written = match &schema["type"] {
        Value::Array(names) if release.has(ScreenReadsTypeLists) => names,
        name => std::slice::from_ref(name),
    };
    written.iter().any(|name| types.iter().any(|wanted| name == wanted))
}

/// A departure: any object is taken for a subschema, even a default value, unless it is in an array in an array.
pub(super) fn subschemas(root: &Value) -> impl Iterator<Item = (String, &Value)> {
    let mut skipped: Vec<String> = Vec::new();
    containers(root).filter_map(move |(pointer, _, value)| {
        if skipped.iter().any(|above| pointer.starts_with(above)) {
            return None;
        }
        let items = value.as_array().into_iter().flatten().enumerate();
        skipped.extend(items.filter(|(_, item)| item.is_array()).map(|(i, _)| format!("{pointer}/{i}/")));
        value.is_object().then_some((pointer, value))
    })
}
