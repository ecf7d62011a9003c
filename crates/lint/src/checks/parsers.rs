//! Outputs that the grammar allows and vLLM's tool parser then reads as something else.
//!
//! Each rule was seen in vLLM 0.35's own parsers, and is reported for no other release.

use maskscope_serving::{Enforcement, JsonTypes, ToolChoice, Version, escape_key};
use maskscope_session::text;
use serde_json::{Value, json};

use crate::search::plain_instance;
use crate::subject::{self, Run, Subject};
use crate::{Kind, Linter, fixes};

/// Parsers that read every argument as text, and convert it only if the property itself names another type.
const FROM_TEXT: [&str; 10] = [
    "qwen3_coder",
    "qwen3_xml",
    "step3p5",
    "step5",
    "granite_toolcall_parser",
    "glm45",
    "glm47",
    "ling3",
    "mimo",
    "minimax_m2",
];
/// Parsers that read typed values, yet still convert each scalar to the type that its schema names.
const RETYPING: [&str; 7] =
    ["ripple", "llama3_json", "llama4_json", "kimi_k2", "deepseek_v32", "deepseek_v4", "deepseek_v41"];
/// Markers that end a call for a parser even inside a string.
const CLOSERS: [(&[&str], &str); 6] = [
    (&["hermes", "qwen3_json", "ripple", "glm45", "glm47", "ling3"], "</tool_call>"),
    (&["longcat"], "</longcat_tool_call>"),
    (&["kimi_k2"], "<|tool_call_end|>"),
    (&["deepseek_v31"], "<｜tool▁call▁end｜>"),
    (&["qwen3_coder", "qwen3_xml", "step3p5", "step5", "granite_toolcall_parser", "mimo"], "</function>"),
    (&["minimax_m2"], "</invoke>"),
];
const MAX_NESTING: usize = 12;

/// The parser that will read the model's calls.
fn parser(linter: &Linter) -> Option<String> {
    let (server, decision) = (&maskscope_serving::Server::from(&linter.session.target), linter.decision);
    let reads_calls = decision.tool_choice != ToolChoice::None && !decision.json_fallback;
    server.tool_call_parser.clone().filter(|_| reads_calls && server.version().modelled() == Version::LATEST)
}

pub(super) fn check(linter: &mut Linter, subject: &Subject) {
    let (Some(parser), Some(tool)) = (parser(linter), subject.tool) else { return };
    if let Some((head, _)) = tool.name.split_once(':').filter(|_| parser == "kimi_k2") {
        let message = format!("vLLM reports a call to {} as a call to {}.", text::quote(&tool.name), text::quote(head));
        let witness = linter.after_reasoning(&subject.wrap(&subject.spell(&plain_instance(subject))));
        let fixes = fixes::rename(linter.decision, tool, &tool.name.replace(':', "_"));
        let finding = linter.report(Kind::NameCut, tool.pointer() + "/name", message);
        (finding.witness, finding.fixes) = (Some(witness), fixes);
    }
    let from_text = FROM_TEXT.contains(&parser.as_str());
    if from_text || RETYPING.contains(&parser.as_str()) {
        lost_types(linter, subject, from_text);
    }
}

fn lost_types(linter: &mut Linter, subject: &Subject, from_text: bool) {
    let root = subject.schema;
    if from_text
        && root.get("properties").is_none()
        && ["$ref", "anyOf", "oneOf", "allOf"].iter().any(|it| root.get(it).is_some())
    {
        let message = format!(
            "vLLM hands over all of {} as strings, since the schema has no `properties` at its top.",
            subject.describe("")
        );
        linter.report(Kind::TypeLost, &subject.pointer, message);
    }
    let mut pending = vec![(String::new(), root, 0)];
    while let Some((inner, schema, depth)) = pending.pop() {
        let lost = if depth == 0 { Vec::new() } else { lost_types_of(subject, schema, from_text && depth == 1) };
        if let Some(first) = lost.first() {
            let message = format!(
                "vLLM hands over {} as a string, not as the {first} that the model wrote.",
                subject.describe(&inner)
            );
            linter.report(Kind::TypeLost, subject.locate(&inner), message).fixes =
                fixes::name_types(subject, &inner, schema);
        } else if depth < MAX_NESTING {
            let members = schema["properties"].as_object().into_iter().flatten().rev();
            pending.extend(
                members.map(|(key, member)| (format!("{inner}/properties/{}", escape_key(key)), member, depth + 1)),
            );
            pending.extend(
                schema
                    .get("items")
                    .filter(|items| items.is_object())
                    .map(|items| (format!("{inner}/items"), items, depth + 1)),
            );
        }
    }
}

/// The types that `schema` admits and the parser does not see, because it follows no `$ref` and reads no `const`.
fn lost_types_of(subject: &Subject, schema: &Value, is_text: bool) -> Vec<&'static str> {
    let (root, referent) = (subject.schema, subject.references.follow(schema));
    let (admitted, seen) = (JsonTypes::of(root, schema), visible_types(schema, 0));
    let says_something = referent.is_some() || admitted != JsonTypes::ANY;
    if !says_something || !seen.has_string() {
        return Vec::new();
    }
    let is_lost = |name: &&str| {
        !seen.names().any(|other| other == *name)
            && match *name {
                "object" | "array" => is_text,
                // Where a string is as good as the scalar, nothing is lost.
                "null" => is_text && !admitted.has_string(),
                _ => !admitted.has_string(),
            }
    };
    if admitted == JsonTypes::ANY {
        // A definition with `properties` and no `type` is meant as an object.
        let implied = referent.is_some_and(|it| it.schema.get("properties").is_some());
        return Vec::from_iter(Some("object").filter(|name| implied && is_lost(name)));
    }
    admitted.names().filter(is_lost).collect()
}

/// The types that the parser finds by looking at `type`, `enum` and the branches of unions. With none, it takes string.
fn visible_types(schema: &Value, depth: usize) -> JsonTypes {
    let own = ["type", "enum"]
        .into_iter()
        .filter_map(|keyword| Some(JsonTypes::of(schema, &json!({keyword: schema.get(keyword)?}))));
    let branches = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    let branches = branches.filter(|_| depth < MAX_NESTING).map(|branch| visible_types(branch, depth + 1));
    own.chain(branches).reduce(|all, types| all | types).unwrap_or(JsonTypes::STRING)
}

/// Any free string can hold the marker, so one finding speaks for the whole request.
pub(super) fn check_markers(linter: &mut Linter, subjects: &[Subject]) {
    let Some(parser) = parser(linter) else { return };
    let Some((_, closer)) = CLOSERS.iter().find(|(names, _)| names.contains(&parser.as_str())) else { return };
    let strings =
        subjects.iter().filter(|it| it.tool.is_some() && it.enforcement == Enforcement::Pinned).flat_map(|subject| {
            let members = subject.schema["properties"].as_object().into_iter().flatten();
            members
                .filter(|(_, member)| member["type"] == "string" && member.get("enum").is_none())
                .map(move |(key, _)| (subject, key))
        });
    for (subject, key) in strings.take(20) {
        let mut instance = plain_instance(subject);
        let Some(slot) = instance.get_mut(key) else { continue };
        *slot = format!("Calls end with {closer} here").into();
        let output = subject.wrap(&subject.spell(&instance));
        if linter.automaton.as_mut().is_some_and(|automaton| subject::run(automaton, &output) == Run::Accepted) {
            let inner = format!("/properties/{}", escape_key(key));
            let message = format!(
                "If a string such as {} holds {}, vLLM loses the call or its arguments.",
                subject.describe(&inner),
                text::quote(closer)
            );
            let witness = linter.after_reasoning(&output);
            linter.report(Kind::MarkerInString, subject.locate(&inner), message).witness = Some(witness);
            return;
        }
    }
}
