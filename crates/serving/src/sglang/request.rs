//! Reads the fields of a chat request that bear on its grammar, refusing what SGLang refuses.

use serde_json::{Map, Value, json};

use super::{metaschema, rewrite};
use crate::request::{self, field, flag, is_truthy};
use crate::{Answer, Cause, Constraint, Decision, Reason, Target, Tool, ToolChoice, tag_fields};

/// Fills in the decision's tools, choice and output format.
pub(super) fn read(body: &Value, target: &Target, decision: &mut Decision) -> Result<(), Reason> {
    request::check_is_object(body)?;
    let mut entries = request::tool_entries(body, "")?;
    let own = entries.len();
    for (index, message) in body["messages"].as_array().into_iter().flatten().enumerate() {
        if matches!(message["role"].as_str(), Some("root" | "system" | "developer")) {
            entries.extend(request::tool_entries(message, &format!("/messages/{index}"))?);
        }
    }
    for (index, (pointer, entry)) in entries.iter().enumerate() {
        let mut tool = request::nested_tool(index, entry, pointer)?;
        if entries.len() > own && decision.tools.iter().any(|earlier| earlier.name == tool.name) {
            return Err(Reason::invalid(tool.name_pointer(), "Beside tools in a message, each name must be unique."));
        }
        decision.reasons.extend(mend(&mut tool)?);
        decision.tools.push(tool);
    }
    decision.tool_choice = choice(body, &decision.tools)?;
    if body.get("parallel_tool_calls") == Some(&Value::Null) {
        return Err(Reason::invalid("/parallel_tool_calls", "`parallel_tool_calls` must be true or false."));
    }
    decision.single_call = flag(body, "", "parallel_tool_calls")? == Some(false);
    decision.answer = output_format(body, target)?;
    if field(body, "structured_outputs").is_some() {
        let text = "SGLang ignores `structured_outputs`. Send `response_format`, `regex` or `ebnf` instead.";
        decision.note(Reason::new(Cause::Ignored, text).at("/structured_outputs"));
    }
    Ok(())
}

/// Rewrites the tool's schema as SGLang does, and checks the result.
fn mend(tool: &mut Tool) -> Result<Option<Reason>, Reason> {
    let (root, name) = (tool.parameters_pointer(), &tool.name);
    let Some(schema) = &mut tool.parameters else { return Ok(None) };
    let renamed = rewrite::standardize_types(schema);
    rewrite::hoist_definitions(schema);
    if let Some((pointer, wanted)) = metaschema::first_fault(schema) {
        let keyword = pointer.rsplit('/').next().unwrap_or_default();
        let text = format!("The schema of `{name}` is not valid JSON Schema 2020-12: `{keyword}` must be {wanted}.");
        return Err(Reason::invalid(root + &pointer, text));
    }
    let text = format!("SGLang rewrites the type names of `{name}` that JSON Schema lacks, such as `int`.");
    Ok(renamed.map(|pointer| Reason::new(Cause::Parser, text).at(root + &pointer)))
}

fn choice(body: &Value, tools: &[Tool]) -> Result<ToolChoice, Reason> {
    match field(body, "tool_choice") {
        Some(given) if given == "none" => Ok(ToolChoice::None),
        Some(given) if given == "required" && tools.is_empty() => Err(request::no_tools()),
        Some(given) if given == "required" => Ok(ToolChoice::Required),
        Some(given) if given != "auto" => {
            let name = request::chosen_name(given)?;
            let index = tools.iter().position(|tool| tool.name == name);
            index.map(ToolChoice::Named).ok_or_else(|| request::unlisted(name, "/tool_choice/function/name"))
        }
        _ => Ok(if tools.is_empty() { ToolChoice::None } else { ToolChoice::Auto }),
    }
}

fn output_format(body: &Value, target: &Target) -> Result<Option<Answer>, Reason> {
    let mut given =
        Vec::from_iter(field(body, "response_format").map(|it| response_format(it, target)).transpose()?.flatten());
    for (key, constraint) in [("regex", Constraint::Regex as fn(_) -> _), ("ebnf", Constraint::Ebnf)] {
        match field(body, key) {
            Some(Value::String(text)) if text.is_empty() => {}
            Some(Value::String(text)) => given.push(Answer::new(format!("/{key}"), constraint(text.clone()), false)),
            Some(_) => return Err(Reason::invalid(format!("/{key}"), format!("`{key}` must be a string."))),
            None => {}
        }
    }
    if let [first, second, ..] = &given[..] {
        let text =
            format!("`{}` and `{}` are two constraints, and SGLang takes only one.", first.field(), second.field());
        return Err(Reason::invalid(&second.pointer, text));
    }
    Ok(given.pop())
}

fn response_format(format: &Value, target: &Target) -> Result<Option<Answer>, Reason> {
    let json = |pointer, schema: &Value, inline| {
        Answer::new(pointer, Constraint::Json { schema: schema.clone(), compact: false }, inline)
    };
    let wrapper = &format["json_schema"];
    Ok(Some(match format["type"].as_str() {
        Some("text") => return Ok(None),
        Some("json_object") => json("/response_format", &json!({"type": "object"}), false),
        Some("json_schema") if wrapper["name"].is_string() && wrapper["schema"].is_object() => {
            json("/response_format/json_schema/schema", &wrapper["schema"], true)
        }
        Some("json_schema") if !is_truthy(wrapper) && format["schema"].is_object() => {
            // In this short form, a property called `strict` is taken for the format's own flag.
            let mut schema = format["schema"].clone();
            if let Some(Value::Object(properties)) = schema.get_mut("properties") {
                properties.retain(|key, property| key != "strict" || !property.is_object());
            }
            json("/response_format/schema", &schema, true)
        }
        Some("structural_tag") if format["format"].is_object() || format["structures"].is_array() => {
            let mut tag = format.clone();
            tag_fields::spell_out(&mut tag, target.xgrammar());
            Answer::new("/response_format", Constraint::StructuralTag(tag), true)
        }
        _ => {
            let text =
                "`response_format` must be text, json_object, structural_tag, or json_schema with a name and a schema.";
            return Err(Reason::invalid("/response_format", text));
        }
    }))
}

/// The request's own keys, then both switches as its reasoning fields set them, then the server's defaults.
pub(crate) fn template_kwargs(body: &Value, target: &Target) -> Map<String, Value> {
    let mut kwargs = body["chat_template_kwargs"].as_object().cloned().unwrap_or_default();
    let effort = ["/thinking/effort", "/reasoning/effort", "/reasoning_effort"]
        .into_iter()
        .find_map(|at| body.pointer(at)?.as_str());
    let by_type = body["thinking"]["type"].as_str().map(|kind| kind != "disabled");
    let by_effort = effort.map(|effort| !matches!(effort, "none" | "off"));
    let asked = (is_truthy(&body["reasoning"]["enabled"]) || body["thinking"].is_object()).then_some(true);
    let switches =
        by_type.or(by_effort).or(asked).into_iter().flat_map(|on| [("thinking", on), ("enable_thinking", on)]);
    let implied =
        switches.map(|(key, on)| (key, on.into())).chain(effort.map(|effort| ("reasoning_effort", effort.into())));
    let defaults = target.flags.default_chat_template_kwargs.iter().flatten();
    for (key, value) in implied.chain(defaults.map(|(key, value)| (key.as_str(), value.clone()))) {
        kwargs.entry(key).or_insert(value);
    }
    kwargs
}
