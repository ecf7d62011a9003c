//! Reads `response_format`, `structured_outputs` and the retired `guided_*` fields.

use serde_json::{Map, Value};

use crate::request::field;
use crate::vllm::Change;
use crate::{Answer, Cause, Constraint, Reason, Route, Version};

const KINDS: [&str; 6] = ["json", "regex", "choice", "grammar", "json_object", "structural_tag"];

/// Retired request fields, each with the member of `structured_outputs` that replaced it.
const GUIDED: [(&str, Option<&str>); 7] = [
    ("guided_json", Some("json")),
    ("guided_regex", Some("regex")),
    ("guided_choice", Some("choice")),
    ("guided_grammar", Some("grammar")),
    ("structural_tag", Some("structural_tag")),
    ("guided_decoding_backend", None),
    ("guided_whitespace_pattern", None),
];

/// The outer error is raised with the request's own checks, and the inner one when the format is first needed.
pub(super) fn read(body: &Value, release: Version) -> Result<Result<Option<Answer>, Reason>, Reason> {
    let structured = field(body, "structured_outputs").map(|it| structured_outputs(it, release)).transpose()?;
    let format = &body["response_format"];
    if format["type"] == "json_schema"
        && format["json_schema"]["name"].is_string()
        && format["json_schema"]["schema"].is_null()
    {
        return Ok(json_schema(format).map(|_| None));
    }
    let response = field(body, "response_format").map(response_format).transpose()?.flatten();
    Ok(match (structured, response) {
        (Some((first, _)), Some((second, _))) if first != second => Err(Reason::invalid(
            "/structured_outputs",
            format!("`structured_outputs.{first}` and `response_format` are two constraints, and vLLM takes only one."),
        )),
        (structured, response) => Ok(response.or(structured).map(|(_, answer)| answer)),
    })
}

/// The request's `structured_outputs` alone.
pub(super) fn structured(body: &Value, release: Version) -> Result<Option<Answer>, Reason> {
    field(body, "structured_outputs").map(|given| Ok(structured_outputs(given, release)?.1)).transpose()
}

/// A warning for each field that looks like a constraint and does nothing.
pub(in crate::vllm) fn ignored_fields(body: &Value, route: Route) -> Vec<Reason> {
    let guided = GUIDED.iter().filter(|(name, _)| field(body, name).is_some()).map(|(name, kind)| {
        let cure = kind.map(|kind| format!(" Send `structured_outputs.{kind}` instead.")).unwrap_or_default();
        let text = format!("vLLM has ignored `{name}` since 0.12, and answers 200 all the same.{cure}");
        Reason::new(Cause::GuidedIgnored, text).at(format!("/{name}"))
    });
    let server_only = ["disable_any_whitespace", "disable_additional_properties"];
    let misplaced = server_only.into_iter().filter(|name| body["structured_outputs"][name] == true).map(|name| {
        let text = format!("`{name}` is a server setting; no backend reads it from the request.");
        Reason::new(Cause::Ignored, text).at(format!("/structured_outputs/{name}"))
    });
    let nested = field(body, "extra_body").map(|_| {
        let text = "`extra_body` is an argument of the OpenAI client, which moves its members to the top level. \
                    Sent as it is, vLLM ignores it.";
        Reason::new(Cause::Ignored, text).at("/extra_body")
    });
    let (own, others): (_, &[&str]) = match route {
        Route::Chat => ("response_format", &[]),
        Route::Responses => ("text.format", &["response_format"]),
        Route::Messages => ("output_config.format", &["response_format", "structured_outputs", "output_format"]),
    };
    let foreign = others.iter().filter(|name| field(body, name).is_some()).map(|name| {
        Reason::new(Cause::Ignored, format!("This route ignores `{name}`. Send `{own}` instead."))
            .at(format!("/{name}"))
    });
    guided.chain(misplaced).chain(nested).chain(foreign).collect()
}

/// What the first `guided_*` field would have asked for.
pub(in crate::vllm) fn guided(body: &Value) -> Option<Result<Answer, Reason>> {
    GUIDED.iter().find_map(|&(name, kind)| Some(answer(kind?, field(body, name)?, format!("/{name}"))))
}

fn structured_outputs(value: &Value, release: Version) -> Result<(&'static str, Answer), Reason> {
    let given: Vec<_> = KINDS.into_iter().filter(|kind| field(value, kind).is_some()).collect();
    let [kind] = given[..] else {
        let text = format!("`structured_outputs` must hold exactly one of {}.", KINDS.join(", "));
        return Err(Reason::invalid("/structured_outputs", text));
    };
    if value["regex"].as_str().is_some_and(|regex| regex.contains('\0')) && release.has(Change::NoNulInRegex) {
        let text = "`structured_outputs.regex` must not hold a NUL character.";
        return Err(Reason::invalid("/structured_outputs/regex", text));
    }
    Ok((kind, answer(kind, &value[kind], format!("/structured_outputs/{kind}"))?))
}

fn answer(kind: &str, value: &Value, pointer: String) -> Result<Answer, Reason> {
    let invalid = |what: &str| Reason::invalid(&pointer, format!("`{}` {what}.", pointer[1..].replace('/', ".")));
    let parse = |text: &str| {
        serde_json::from_str::<Value>(text).map_err(|error| invalid(&format!("does not hold valid JSON: {error}")))
    };
    let constraint = match (kind, value) {
        ("json", Value::Object(_)) => Constraint::Json { schema: value.clone(), compact: false },
        ("json", Value::String(text)) => Constraint::Json { schema: parse(text)?, compact: false },
        ("json", _) => return Err(invalid("must be a JSON Schema object, or a string that holds one")),
        ("json_object", Value::Bool(true)) => return Ok(Answer::json_object(pointer)),
        ("json_object", _) => return Err(invalid("must be true, or left out")),
        ("choice", _) => match serde_json::from_value::<Vec<String>>(value.clone()) {
            Ok(choices) if !choices.is_empty() => Constraint::Choice(choices),
            _ => return Err(invalid("must be an array of one or more strings")),
        },
        ("regex", Value::String(text)) => Constraint::Regex(text.clone()),
        ("grammar", Value::String(text)) if text.trim().is_empty() => return Err(invalid("must not be empty")),
        ("grammar", Value::String(text)) => Constraint::from_grammar(text),
        ("structural_tag", Value::String(text)) => Constraint::StructuralTag(parse(text)?),
        ("structural_tag", _) => return Err(invalid("must be a string that holds the tag's JSON")),
        _ => return Err(invalid("must be a string")),
    };
    Ok(Answer::new(pointer, constraint, value.is_object() || value.is_array()))
}

fn response_format(format: &Value) -> Result<Option<(&'static str, Answer)>, Reason> {
    Ok(Some(match format["type"].as_str() {
        Some("text") => return Ok(None),
        Some("json_object") => ("json_object", Answer::json_object("/response_format")),
        Some("json_schema") => {
            let constraint = Constraint::Json { schema: json_schema(format)?.clone(), compact: false };
            ("json", Answer::new("/response_format/json_schema/schema", constraint, true))
        }
        Some("structural_tag") => {
            let constraint = Constraint::StructuralTag(structural_tag(format)?);
            ("structural_tag", Answer::new("/response_format", constraint, true))
        }
        _ => {
            let text = "The `type` of `response_format` must be text, json_object, json_schema or structural_tag.";
            return Err(Reason::invalid("/response_format", text));
        }
    }))
}

fn json_schema(format: &Value) -> Result<&Value, Reason> {
    let Some(wrapper) = field(format, "json_schema") else {
        let text = r#"A `json_schema` response format needs "json_schema": {"name": ..., "schema": ...}."#;
        return Err(Reason::invalid("/response_format", text));
    };
    let invalid = |text| Err(Reason::invalid("/response_format/json_schema", text));
    if !wrapper["schema"].is_object() {
        return invalid("`response_format.json_schema` must hold the JSON Schema object under `schema`.");
    }
    if !wrapper["name"].is_string() {
        return invalid("`response_format.json_schema` needs a `name`.");
    }
    Ok(&wrapper["schema"])
}

fn structural_tag(format: &Value) -> Result<Value, Reason> {
    let has = |key| format.as_object().is_some_and(|members: &Map<_, _>| members.contains_key(key));
    if has("format") || (has("structures") && has("triggers")) {
        return Ok(format.clone());
    }
    Err(Reason::invalid("/response_format", "A structural tag needs a `format`, or `structures` and `triggers`."))
}
