//! Reads the fields that every server and route spell alike.

use serde_json::Value;

use crate::{Reason, Tool};

/// A member that is neither missing nor null.
pub(crate) fn field<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
    object.get(key).filter(|value| !value.is_null())
}

/// A boolean member. The servers also take 0, 1 and words such as `"true"`.
pub(crate) fn flag(object: &Value, pointer: &str, key: &str) -> Result<Option<bool>, Reason> {
    let Some(value) = field(object, key) else { return Ok(None) };
    let word = value.as_str().map_or_else(|| value.to_string().replace(".0", ""), str::to_lowercase);
    match word.as_str() {
        "true" | "1" | "t" | "y" | "yes" | "on" => Ok(Some(true)),
        "false" | "0" | "f" | "n" | "no" | "off" => Ok(Some(false)),
        _ => Err(Reason::invalid(format!("{pointer}/{key}"), format!("`{key}` must be true or false."))),
    }
}

/// Whether Python takes `value` for true.
pub(crate) fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(on) => *on,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => !members.is_empty(),
    }
}

pub(crate) fn check_is_object(body: &Value) -> Result<(), Reason> {
    if body.is_object() { Ok(()) } else { Err(Reason::invalid("", "The request must be a JSON object.")) }
}

/// Each entry of the `tools` in `holder`, the object at `pointer`, with its own pointer.
pub(crate) fn tool_entries<'a>(holder: &'a Value, pointer: &str) -> Result<Vec<(String, &'a Value)>, Reason> {
    match field(holder, "tools") {
        None => Ok(Vec::new()),
        Some(Value::Array(tools)) => {
            Ok(tools.iter().enumerate().map(|(i, tool)| (format!("{pointer}/tools/{i}"), tool)).collect())
        }
        Some(_) => Err(Reason::invalid(format!("{pointer}/tools"), "`tools` must be an array.")),
    }
}

/// A tool in the chat route's shape, which nests all but its type in `function`.
pub(crate) fn nested_tool(index: usize, entry: &Value, pointer: &str) -> Result<Tool, Reason> {
    let Some(function) = entry.get("function").filter(|function| function.is_object()) else {
        return Err(Reason::invalid(pointer, "A tool must hold its name and parameters in a `function` object."));
    };
    tool(index, function, &format!("{pointer}/function"), "parameters")
}

/// The tool that `function` declares, with its schema under `schema_key`.
pub(crate) fn tool(index: usize, function: &Value, pointer: &str, schema_key: &'static str) -> Result<Tool, Reason> {
    let Some(name) = function["name"].as_str() else {
        return Err(Reason::invalid(pointer, "A tool needs a `name` that is a string."));
    };
    if field(function, "description").is_some_and(|description| !description.is_string()) {
        let text = format!("The description of `{name}` must be a string.");
        return Err(Reason::invalid(format!("{pointer}/description"), text));
    }
    let parameters = field(function, schema_key);
    if parameters.is_some_and(|parameters| !parameters.is_object()) {
        let text = format!("The parameters of `{name}` must be a JSON Schema object.");
        return Err(Reason::invalid(format!("{pointer}/{schema_key}"), text));
    }
    let mut tool = Tool::new(index, name, pointer).with_parameters(parameters.cloned(), Some(schema_key));
    tool.strict = flag(function, pointer, "strict")?;
    Ok(tool)
}

/// The name in a chat request's named `tool_choice`.
pub(crate) fn chosen_name(choice: &Value) -> Result<&str, Reason> {
    let invalid = |text| Reason::invalid("/tool_choice", text);
    if choice["type"] == "allowed_tools" {
        return Err(invalid("The chat route does not take `allowed_tools`; send only the tools that may be called."));
    }
    let name = choice["function"]["name"].as_str().filter(|name| !name.is_empty());
    name.filter(|_| choice.get("type").is_none_or(|kind| kind == "function")).ok_or_else(|| {
        invalid(
            r#"`tool_choice` must be "none", "auto", "required" or {"type": "function", "function": {"name": ...}}."#,
        )
    })
}

pub(crate) fn unlisted(name: &str, pointer: &str) -> Reason {
    Reason::invalid(pointer, format!("`tool_choice` names `{name}`, which is not among the tools."))
}

pub(crate) fn no_tools() -> Reason {
    Reason::invalid("/tool_choice", "`tool_choice` asks for a call, but the request has no tools.")
}

pub(crate) fn stop_tokens(body: &Value) -> Result<Vec<u32>, Reason> {
    let Some(ids) = field(body, "stop_token_ids") else { return Ok(Vec::new()) };
    serde::Deserialize::deserialize(ids)
        .map_err(|_| Reason::invalid("/stop_token_ids", "`stop_token_ids` must be an array of token ids."))
}
