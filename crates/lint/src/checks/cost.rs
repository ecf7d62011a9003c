//! Keywords that make XGrammar slow.

use maskscope_grammar::Departure;
use maskscope_serving::Enforcement;
use serde_json::Value;

use crate::search::Pattern;
use crate::subject::Subject;
use crate::{Kind, Linter, Severity, fixes};

/// The counts at which compiling takes about half a second, and a few seconds.
struct Limits {
    note: u64,
    warning: u64,
}

/// Repetitions of a class that takes most tokens, which is also what the length of an element's text is.
const WIDE: Limits = Limits { note: 20, warning: 50 };
const LETTERS: Limits = Limits { note: 100, warning: 129 };
const OPTIONAL_KEYS: Limits = Limits { note: 150, warning: 400 };

pub(super) fn check(linter: &mut Linter, subject: &Subject, subschemas: &[(String, &Value)]) {
    let is_compiled = match subject.enforcement {
        Enforcement::Pinned => true,
        Enforcement::Shallow => subject.decision.family.is_some_and(|family| family.name == "kimi_k3"),
        Enforcement::Absent | Enforcement::Free => false,
    };
    if !is_compiled || linter.automaton.is_none() {
        return;
    }
    for (inner, schema) in subschemas {
        let mut report = |code, keyword: &str, count: u64, limits: Limits, what: &str| {
            let at = format!("{inner}/{keyword}");
            let is_dropped = |(other, departure): &(String, Departure)| {
                *other == at
                    && matches!(
                        departure,
                        Departure::Sibling | Departure::LengthBesidePattern | Departure::PatternBesideFormat
                    )
            };
            if count < limits.note || subject.departures.iter().any(is_dropped) {
                return;
            }
            let message = format!("XGrammar will be slow on {}, which {what}.", subject.describe(inner));
            let finding = linter.report(code, subject.locate(&at), message);
            finding.severity = if count < limits.warning { Severity::Note } else { Severity::Warning };
            finding.fixes =
                if keyword == "properties" { Vec::new() } else { fixes::remove(subject, inner, &[keyword]) };
        };
        if let Some(counted) = schema["pattern"].as_str().and_then(Pattern::parse).and_then(|it| it.largest_count()) {
            let what = format!("has a pattern that counts up to {} characters", counted.bound);
            report(
                Kind::SlowPattern,
                "pattern",
                counted.bound.into(),
                if counted.is_wide { WIDE } else { LETTERS },
                &what,
            );
        }
        let lengths =
            ["minLength", "maxLength"].into_iter().filter_map(|keyword| Some((schema[keyword].as_u64()?, keyword)));
        if let Some((length, keyword)) = lengths.max().filter(|_| subject.is_element(inner)) {
            report(Kind::SlowLength, keyword, length, WIDE, &format!("is bare text with a `{keyword}` of {length}"));
        }
        let required = schema["required"].as_array().map_or(0, Vec::len);
        let optional = schema["properties"].as_object().map_or(0, |table| table.len().saturating_sub(required));
        report(
            Kind::SlowObject,
            "properties",
            optional as u64,
            OPTIONAL_KEYS,
            &format!("has {optional} optional properties"),
        );
    }
}
