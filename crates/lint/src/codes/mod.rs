//! The catalogue of codes. Each says what harm it does, gives a case that shows it, and names the cure.

mod keywords;
mod others;

use maskscope_grammar::{Departure, Fate};
use serde_json::{Value, json};

use super::{Effect, Severity};

/// A kind of finding.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Code {
    /// Stable, such as `length-beside-pattern`.
    pub name: &'static str,
    /// A leak becomes [`Effect::Unproven`] where no witness is found.
    pub effect: Effect,
    /// The usual one. Some findings are raised or lowered by what they hit.
    pub severity: Severity,
    /// The rule behind it.
    pub rule: &'static str,
    pub harm: &'static str,
    pub cure: &'static str,
    example: Example,
}

/// The least that it takes to get a finding. Tools are strict, and the first text is the parser.
#[derive(Clone, Copy, Debug)]
enum Example {
    /// The schema of a tool's one required property.
    Property(&'static str, &'static str),
    Parameters(&'static str, &'static str),
    /// A whole case.
    Case(&'static str),
    /// It turns on the tokenizer, on the request's size, or on a fault that nobody has met yet.
    None,
}

impl Code {
    pub fn all() -> impl Iterator<Item = Self> {
        others::CODES.iter().copied().chain(Departure::ALL.iter().map(|&departure| Self::of(departure)))
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|code| code.name == name)
    }

    /// The code that `name` is probably a misspelling of.
    pub fn nearest(name: &str) -> Option<Self> {
        let scored = Self::all().map(|code| (strsim::jaro_winkler(code.name, name), code));
        scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, code)| code)
    }

    /// The compiler owns the name and the rule, and lint adds what they mean to a user.
    fn of(departure: Departure) -> Self {
        let (severity, harm, cure, example) = keywords::advice(departure);
        let effect = if departure.fate() == Fate::Narrowed { Effect::Block } else { Effect::Leak };
        Self { name: departure.name(), effect, severity, rule: departure.summary(), harm, cure, example }
    }

    /// A case that gets this finding.
    pub fn example(&self) -> Option<Value> {
        let parse = |text| serde_json::from_str::<Value>(text).ok();
        let (parser, parameters) = match self.example {
            Example::None => return None,
            Example::Case(case) => return parse(case),
            Example::Parameters(parser, parameters) => (parser, parse(parameters)?),
            Example::Property(parser, schema) => {
                (parser, json!({"type": "object", "properties": {"value": parse(schema)?}, "required": ["value"]}))
            }
        };
        let tool = json!({"type": "function", "function": {"name": "run", "strict": true, "parameters": parameters}});
        Some(json!({"request": {"tools": [tool]}, "server": {"tool_call_parser": parser}}))
    }

    /// What the example is, and the part of it that matters.
    pub(super) fn excerpt(&self) -> Option<(String, &'static str)> {
        match self.example {
            Example::Property(parser, schema) => {
                Some((format!("A property of a strict tool, under `{parser}`"), schema))
            }
            Example::Parameters(parser, schema) => {
                Some((format!("A strict tool's parameters, under `{parser}`"), schema))
            }
            Example::Case(case) => Some(("A case".to_owned(), case)),
            Example::None => None,
        }
    }
}
