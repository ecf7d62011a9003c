//! Finds what the request holds and the prompt does not.

use serde_json::Value;

use crate::conversation::past_arguments;
use crate::template::{list, question};
use crate::{Loss, LossKind, Span, SpanKind, Template};

/// The keywords that tell a model what to write. Losing a `title` or a `type` that the layout implies is no harm.
const TELLING: [&str; 15] = [
    "description",
    "enum",
    "const",
    "default",
    "required",
    "pattern",
    "format",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];

/// The keywords that hold further schemas, or refer to one.
const NESTING: [&str; 9] =
    ["properties", "$defs", "definitions", "items", "prefixItems", "anyOf", "oneOf", "allOf", "$ref"];

/// How many keywords of one tool are tried, since each costs a rendering.
const MAX_PROBES: usize = 200;

/// `missing` holds the parts that the template does not print.
pub(crate) fn find(template: &Template<'_>, request: &Value, missing: &[Span]) -> Vec<Loss> {
    let mut losses = Vec::new();
    let mut lose = |kind, pointer: &str, message| losses.push(Loss { kind, pointer: pointer.to_owned(), message });
    let tools = template.tools(request);
    let prints_no_tool =
        !tools.is_empty() && missing.iter().filter(|span| span.kind == SpanKind::Tool).count() == tools.len();
    if prints_no_tool {
        lose(
            LossKind::Tool,
            "/tools",
            "The template prints none of the tools, so the model does not know of them.".into(),
        );
    }
    for Span { kind, label, pointer, .. } in missing {
        match kind {
            SpanKind::Tool if !prints_no_tool => {
                lose(LossKind::Tool, pointer, format!("The template leaves out the tool `{label}`."))
            }
            SpanKind::Message => {
                lose(LossKind::Message, pointer, format!("The template leaves out the text of this {label} message."))
            }
            SpanKind::Call => {
                lose(LossKind::Call, pointer, format!("The template leaves out the past call to `{label}`."))
            }
            // Templates drop the reasoning of earlier turns on purpose.
            SpanKind::Tool | SpanKind::Reasoning => {}
        }
    }
    for (index, tool) in tools.iter().enumerate() {
        let pointer = format!("/tools/{index}");
        let lost =
            if missing.iter().any(|span| span.pointer == pointer) { Vec::new() } else { lost_keywords(template, tool) };
        if let Some(first) = lost.first() {
            let name = tool["function"]["name"].as_str().unwrap_or_default();
            let message = format!("The template leaves out part of `{name}`'s schema: {}.", enumerate(&lost));
            lose(LossKind::Keywords, &format!("{pointer}{PARAMETERS}{first}"), message);
        }
    }
    for (index, message) in list(&request["messages"]).iter().enumerate() {
        let calls = list(&message["tool_calls"]).iter().enumerate().filter(|_| message["role"] == "assistant");
        for (number, _) in calls.filter(|(_, call)| past_arguments(call).is_none()) {
            let message = "These past arguments are not a JSON object, so vLLM shows the model `{}` in their place.";
            lose(
                LossKind::Arguments,
                &format!("/messages/{index}/tool_calls/{number}/function/arguments"),
                message.into(),
            );
        }
    }
    losses
}

const PARAMETERS: &str = "/function/parameters";

/// Pointers, within the schema, to the outermost keywords without which the prompt is the same.
fn lost_keywords(template: &Template<'_>, tool: &Value) -> Vec<String> {
    let render = |tool: &Value| template.probe(&[question()], std::slice::from_ref(tool), true);
    let (Some(whole), Some(root)) = (render(tool), tool.pointer(PARAMETERS)) else { return Vec::new() };
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    if squeeze(&whole).contains(&squeeze(&root.to_string())) {
        return Vec::new();
    }
    let (mut lost, mut probes) = (Vec::new(), 0);
    let mut pending = std::collections::VecDeque::from([(String::new(), root)]);
    while let Some((place, schema)) = pending.pop_front().filter(|_| probes < MAX_PROBES) {
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let is_empty = value.is_null()
                || value == ""
                || *value == Value::Array(Vec::new())
                || value.as_object().is_some_and(|map| map.is_empty());
            let nests = NESTING.contains(&keyword.as_str());
            if is_empty || !(nests || TELLING.contains(&keyword.as_str())) {
                continue;
            }
            let mut without = tool.clone();
            without
                .pointer_mut(&format!("{PARAMETERS}{place}"))
                .and_then(|schema| schema.as_object_mut()?.shift_remove(keyword));
            probes += 1;
            let place = format!("{place}/{keyword}");
            if render(&without).is_some_and(|text| text == whole) {
                lost.push(place);
            } else if nests {
                pending.extend(
                    subschemas(keyword, value).into_iter().map(|(step, schema)| (format!("{place}{step}"), schema)),
                );
            }
        }
    }
    lost
}

fn subschemas<'a>(keyword: &str, value: &'a Value) -> Vec<(String, &'a Value)> {
    match value {
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (format!("/{index}"), item)).collect(),
        Value::Object(members) if keyword != "items" => {
            members.iter().map(|(name, schema)| (maskscope_schema::pointer::join("", name), schema)).collect()
        }
        _ => vec![(String::new(), value)],
    }
}

/// `/properties/unit/enum` reads as `unit.enum`.
fn enumerate(pointers: &[String]) -> String {
    const SHOWN: usize = 5;
    let name = |pointer: &String| format!("`{}`", pointer.replace("/properties/", "/")[1..].replace('/', "."));
    let shown = pointers.iter().take(SHOWN).map(name).collect::<Vec<_>>().join(", ");
    if pointers.len() > SHOWN { format!("{shown} and {} more", pointers.len() - SHOWN) } else { shown }
}
