//! Reads the fields of a chat request that bear on its grammar, refusing what vLLM refuses.

use serde_json::Value;

use crate::{Answer, Enforcement, Reason, Tool, ToolChoice, output_format};

pub(crate) struct Request {
    pub(crate) tools: Vec<Tool>,
    pub(crate) choice: ToolChoice,
    pub(crate) single_call: bool,
    pub(crate) answer: Option<Answer>,
    pub(crate) stop_tokens: Vec<u32>,
}

impl Request {
    pub(crate) fn read(body: &Value) -> Result<Self, Reason> {
        if !body.is_object() {
            return Err(Reason::invalid("", "The request must be a JSON object."));
        }
        let tools = match field(body, "tools") {
            None => Vec::new(),
            Some(Value::Array(tools)) => tools.iter().enumerate().map(read_tool).collect::<Result<_, _>>()?,
            Some(_) => return Err(Reason::invalid("/tools", "`tools` must be an array.")),
        };
        let choice = read_choice(field(body, "tool_choice"), &tools)?;
        let clashes = |kind: &&str| field(&body["structured_outputs"], kind).is_some();
        if let (ToolChoice::Named(_), Some(kind)) = (choice, ["json", "regex", "choice"].into_iter().find(clashes)) {
            let text = format!("A named `tool_choice` cannot be combined with `structured_outputs.{kind}`.");
            return Err(Reason::invalid(format!("/structured_outputs/{kind}"), text));
        }
        Ok(Self {
            tools,
            choice,
            single_call: flag(body, "", "parallel_tool_calls")? == Some(false),
            answer: output_format::read(body)?,
            stop_tokens: read_stop_tokens(field(body, "stop_token_ids"))?,
        })
    }
}

/// A member that is neither missing nor null.
pub(crate) fn field<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
    object.get(key).filter(|value| !value.is_null())
}

/// A boolean member. vLLM also takes 0, 1 and words such as `"true"`.
pub(crate) fn flag(object: &Value, pointer: &str, key: &str) -> Result<Option<bool>, Reason> {
    let Some(value) = field(object, key) else { return Ok(None) };
    let word = value.as_str().map_or_else(|| value.to_string().replace(".0", ""), str::to_lowercase);
    match word.as_str() {
        "true" | "1" | "t" | "y" | "yes" | "on" => Ok(Some(true)),
        "false" | "0" | "f" | "n" | "no" | "off" => Ok(Some(false)),
        _ => Err(Reason::invalid(format!("{pointer}/{key}"), format!("`{key}` must be true or false."))),
    }
}

fn read_tool((index, tool): (usize, &Value)) -> Result<Tool, Reason> {
    if tool.get("type").is_some_and(|kind| kind != "function") {
        return Err(Reason::invalid(format!("/tools/{index}/type"), "A tool's `type` must be \"function\"."));
    }
    let Some(function) = tool.get("function").filter(|function| function.is_object()) else {
        let text = "A tool must hold its name and parameters in a `function` object.";
        return Err(Reason::invalid(format!("/tools/{index}"), text));
    };
    let pointer = format!("/tools/{index}/function");
    let Some(name) = function["name"].as_str() else {
        return Err(Reason::invalid(pointer, "A tool needs a `name` that is a string."));
    };
    if field(function, "description").is_some_and(|description| !description.is_string()) {
        return Err(Reason::invalid(
            pointer + "/description",
            format!("The description of `{name}` must be a string."),
        ));
    }
    let parameters = field(function, "parameters");
    if parameters.is_some_and(|parameters| !parameters.is_object()) {
        let text = format!("The parameters of `{name}` must be a JSON Schema object.");
        return Err(Reason::invalid(pointer + "/parameters", text));
    }
    Ok(Tool {
        name: name.to_owned(),
        index,
        parameters: parameters.cloned(),
        strict: flag(function, &pointer, "strict")?,
        held_strict: false,
        enforcement: Enforcement::Absent,
    })
}

fn read_choice(choice: Option<&Value>, tools: &[Tool]) -> Result<ToolChoice, Reason> {
    let invalid = |text: &str| Err(Reason::invalid("/tool_choice", text));
    let Some(choice) = choice.filter(|choice| *choice != "auto") else {
        return Ok(if tools.is_empty() { ToolChoice::None } else { ToolChoice::Auto });
    };
    if choice == "none" {
        return Ok(ToolChoice::None);
    }
    if tools.is_empty() {
        return invalid("`tool_choice` asks for a call, but the request has no tools.");
    }
    if choice == "required" {
        return Ok(ToolChoice::Required);
    }
    if choice["type"] == "allowed_tools" {
        return invalid("The chat route does not take `allowed_tools`; send only the tools that may be called.");
    }
    let name = choice["function"]["name"].as_str().filter(|name| !name.is_empty());
    let Some(name) = name.filter(|_| choice.get("type").is_none_or(|kind| kind == "function")) else {
        return invalid(
            r#"`tool_choice` must be "none", "auto", "required" or {"type": "function", "function": {"name": ...}}."#,
        );
    };
    match tools.iter().rposition(|tool| tool.name == name) {
        Some(index) => Ok(ToolChoice::Named(index)),
        None => {
            let text = format!("`tool_choice` names `{name}`, which is not among the tools.");
            Err(Reason::invalid("/tool_choice/function/name", text))
        }
    }
}

fn read_stop_tokens(ids: Option<&Value>) -> Result<Vec<u32>, Reason> {
    let Some(ids) = ids else { return Ok(Vec::new()) };
    serde::Deserialize::deserialize(ids)
        .map_err(|_| Reason::invalid("/stop_token_ids", "`stop_token_ids` must be an array of token ids."))
}
