//! The optional fields that each release of XGrammar writes when it dumps a structural tag.

use serde_json::{Map, Value};

use crate::XGrammarVersion;

#[derive(Clone, Copy)]
enum Unset {
    Null,
    False,
    Empty,
    Word(&'static str),
}

/// A format's type, one of its fields, what that holds when unset, and the patch of XGrammar 0.2 that brought it.
const FIELDS: [(&str, &str, Unset, u32); 13] = [
    ("json_schema", "style", Unset::Word("json"), 0),
    ("json_schema", "any_order", Unset::False, 0),
    ("json_schema", "max_whitespace_cnt", Unset::Null, 4),
    ("json_schema", "excludes", Unset::Empty, 8),
    ("any_text", "excludes", Unset::Empty, 0),
    ("any_text", "max_tokens", Unset::Null, 6),
    ("any_text", "max_chars", Unset::Null, 6),
    ("grammar", "syntax", Unset::Word("ebnf"), 9),
    ("triggered_tags", "at_least_one", Unset::False, 0),
    ("triggered_tags", "stop_after_first", Unset::False, 0),
    ("triggered_tags", "excludes", Unset::Empty, 0),
    ("tags_with_separator", "at_least_one", Unset::False, 0),
    ("tags_with_separator", "stop_after_first", Unset::False, 0),
];

/// Fills in each field that `xgrammar` knows, and takes out the unset ones that it does not.
pub(crate) fn spell_out(tag: &mut Value, xgrammar: XGrammarVersion) {
    each_format(tag, |members| {
        if members.contains_key("begin") {
            members.entry("type").or_insert_with(|| "tag".into());
        }
        let kind = members.get("type").cloned().unwrap_or_default();
        for (_, name, unset, patch) in FIELDS.into_iter().filter(|(of, ..)| kind == *of) {
            let unset = match unset {
                Unset::Null => Value::Null,
                Unset::False => false.into(),
                Unset::Empty => Value::Array(Vec::new()),
                Unset::Word(word) => word.into(),
            };
            if xgrammar >= XGrammarVersion::v0_2(patch) {
                members.entry(name).or_insert(unset);
            } else if members.get(name) == Some(&unset) {
                members.shift_remove(name);
            }
        }
    });
}

/// Visits the fields of `tag` and of each format in it. Schemas are left alone.
pub(crate) fn each_format(tag: &mut Value, mut visit: impl FnMut(&mut Map<String, Value>)) {
    let mut pending = vec![tag];
    while let Some(format) = pending.pop() {
        match format {
            Value::Array(formats) => pending.extend(formats),
            Value::Object(members) => {
                visit(members);
                let holds_formats = |key: &str| matches!(key, "format" | "content" | "elements" | "tags");
                pending.extend(members.iter_mut().filter(|(key, _)| holds_formats(key)).map(|(_, inner)| inner));
            }
            _ => {}
        }
    }
}
