//! Our prediction of the server's constraint, against the one that its `/render` route shows.

use maskscope_client::{Client, Fault, FaultKind, excerpt};
use maskscope_serving::{Constraint, Parser, StrictLevel, Target};
use serde_json::{Map, Value, json};

use crate::{Check, Topic, settings};

const KINDS: [&str; 6] = ["structural_tag", "json", "json_object", "regex", "choice", "grammar"];
const MAX_DIFFERENCES: usize = 12;

/// The constraint in a `structured_outputs` value, with JSON that travels as a string parsed. Empty if there is none.
pub(crate) fn essence(structured_outputs: Option<&Value>) -> Value {
    let entry = |kind: &str| {
        let value = structured_outputs?.get(kind).filter(|value| !value.is_null())?;
        let parsed = value.as_str().filter(|_| KINDS[..2].contains(&kind)).and_then(|text| text.parse().ok());
        Some((kind.to_owned(), parsed.unwrap_or_else(|| value.clone())))
    };
    Value::Object(KINDS.into_iter().filter_map(entry).collect())
}

pub(crate) fn check(request: &Value, target: &Target, rendered: &Result<Value, Fault>) -> Check {
    let theirs = match rendered {
        Ok(theirs) => theirs,
        Err(fault) if fault.kind == FaultKind::NoRoute => {
            let message = "The server's own tag was not checked: /render needs `--enable-scale-out`.";
            return Check::new(Topic::Tag, None, message);
        }
        Err(fault) => return Check::new(Topic::Tag, None, format!("The server's own tag was not checked. {fault}")),
    };
    let mut details = Vec::new();
    let ours = essence(settings::constraint(request, target).ok().flatten().as_ref());
    differences("", Some(&ours), Some(theirs), &mut details);
    if details.is_empty() {
        let message = match theirs.as_object().is_some_and(Map::is_empty) {
            true => "As predicted, the server builds no grammar for this request.",
            false => "The server's own grammar for this request is the predicted one.",
        };
        return Check::new(Topic::Tag, Some(true), message);
    }
    let hint = match flags_giving(request, target, theirs) {
        Some((parser, level)) => format!("It matches `--tool-call-parser {parser} --tool-strict-level {level}`."),
        None => "No parser or strict level explains it; check the vLLM version and its other flags.".to_owned(),
    };
    let message = format!("The server's own grammar for this request is not the predicted one. {hint}");
    Check { details, ..Check::new(Topic::Tag, Some(false), message) }
}

/// A parser that builds the tag that the server builds for a strict, required tool: the target's own, if it does.
pub async fn detect_parser(client: &Client<'_>, model: &str, target: &Target) -> Option<String> {
    let parameters = json!({"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]});
    let probe = json!({
        "model": model,
        "messages": [{"role": "user", "content": "Hello"}],
        "tools": [{"type": "function", "function": {"name": "probe", "strict": true, "parameters": parameters}}],
        "tool_choice": "required",
    });
    let theirs = essence(Some(&client.render(&probe).await.ok()?));
    // Without a tag, many parsers build the same grammar, and each reads calls its own way.
    theirs.get("structural_tag")?;
    flags_giving(&probe, target, &theirs).map(|(parser, _)| parser)
}

/// The first parser and strict level under which we predict `theirs`, trying the case's own parser first.
fn flags_giving(request: &Value, target: &Target, theirs: &Value) -> Option<(String, StrictLevel)> {
    let parsers = target.flags.tool_call_parser.as_deref().into_iter().chain(Parser::all().map(|parser| parser.name));
    let mut trial = target.clone();
    let mut flags = parsers.flat_map(|parser| StrictLevel::ALL.map(|level| (parser.to_owned(), level)));
    flags.find(|(parser, level)| {
        (trial.flags.tool_call_parser, trial.flags.tool_strict_level) = (Some(parser.clone()), Some(*level));
        let ours = settings::outline(request, &trial).constraint.as_ref().map(Constraint::to_structured_outputs);
        essence(ours.as_ref()) == *theirs
    })
}

/// Lists the innermost places where two documents differ. The order of `properties` counts: it decides the grammar.
fn differences(pointer: &str, ours: Option<&Value>, theirs: Option<&Value>, found: &mut Vec<String>) {
    if found.len() >= MAX_DIFFERENCES {
        return;
    }
    match (ours, theirs) {
        (Some(Value::Object(ours)), Some(Value::Object(theirs))) => {
            if pointer.ends_with("/properties") && ours == theirs && !ours.keys().eq(theirs.keys()) {
                found.push(format!("{pointer}: the same keys in another order"));
            }
            for key in ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key))) {
                differences(&format!("{pointer}/{key}"), ours.get(key), theirs.get(key), found);
            }
        }
        (Some(Value::Array(ours)), Some(Value::Array(theirs))) => {
            for index in 0..ours.len().max(theirs.len()) {
                differences(&format!("{pointer}/{index}"), ours.get(index), theirs.get(index), found);
            }
        }
        _ if ours == theirs => {}
        _ => {
            let shown =
                |value: Option<&Value>| value.map_or("nothing".to_owned(), |value| excerpt(&value.to_string(), 100));
            found.push(format!("{pointer}: predicted {}, the server has {}", shown(ours), shown(theirs)));
        }
    }
}
