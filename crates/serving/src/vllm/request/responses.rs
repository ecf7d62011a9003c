//! `/v1/responses`: flat tools of several types, and the output format in `text.format`.

use serde_json::{Value, json};

use super::{Choice, Origin, Request, output_format};
use crate::request::{self, field, flag, is_truthy};
use crate::vllm::Change;
use crate::{Answer, Cause, Constraint, Reason, Tool, ToolChoice, Version};

/// What joins a namespace to the names of its tools.
const JOINER: &str = "__";
/// The built-in tools that gpt-oss is served with.
const HARMONY_TOOLS: [&str; 4] = ["web_search_preview", "code_interpreter", "container", "mcp"];

pub(super) fn read(body: &Value, release: Version) -> Result<Request, Reason> {
    let mut read = Request::default();
    for (pointer, entry) in request::tool_entries(body, "")? {
        read.add(entry, pointer, release)?;
    }
    read.choice = choice(body, &read, release)?;
    read.single_call = flag(body, "", "parallel_tool_calls")? == Some(false);
    read.answer = output_format::structured(body, release)?;
    if let Some(format) = field(&body["text"], "format") {
        let text = "`structured_outputs` and `text.format` are two constraints, and vLLM takes only one.";
        read.late_refusal = read.answer.is_some().then(|| Reason::invalid("/structured_outputs", text));
        read.answer = text_format(format, release, &mut read.notes)?;
    }
    if release.has(Change::FlatResponsesTools) {
        read.stop_tokens = request::stop_tokens(body)?;
    }
    Ok(read)
}

impl Request {
    fn add(&mut self, entry: &Value, pointer: String, release: Version) -> Result<(), Reason> {
        let index = self.tools.len();
        match entry["type"].as_str() {
            Some("function") => self.push(request::tool(index, entry, &pointer, "parameters")?, Origin::Function),
            Some("custom") => {
                if entry["format"]["type"] == "grammar" {
                    self.note_custom_grammar(format!("{pointer}/format"), release)?;
                }
                self.push(custom(index, entry, &pointer, release)?, Origin::Custom);
            }
            Some("namespace") => self.add_namespace(entry, &pointer, release)?,
            Some("tool_search") if entry["execution"] == "client" && release.has(Change::ClientToolSearch) => {
                self.push(tool_search(index, entry, &pointer), Origin::Custom);
            }
            Some(kind) => self.built_in.push((pointer, kind.to_owned())),
            None => return Err(Reason::invalid(pointer, "On the Responses route, a tool needs a `type`.")),
        }
        Ok(())
    }

    fn add_namespace(&mut self, entry: &Value, pointer: &str, release: Version) -> Result<(), Reason> {
        let (Some(namespace), true) = (entry["name"].as_str(), entry["description"].is_string()) else {
            return Err(Reason::invalid(pointer, "A namespace needs a `name` and a `description`."));
        };
        for (pointer, inner) in request::tool_entries(entry, pointer)? {
            let mut tool = match inner["type"].as_str() {
                Some("function") => request::tool(self.tools.len(), inner, &pointer, "parameters")?,
                Some("custom") if release.has(Change::CustomToolsAnywhere) => {
                    custom(self.tools.len(), inner, &pointer, release)?
                }
                Some("custom") => {
                    let since = Change::CustomToolsAnywhere.since();
                    let text = format!("Before {since}, vLLM ignores a custom tool in a namespace.");
                    self.notes.push(Reason::new(Cause::Ignored, text).at(&pointer));
                    self.built_in.push((pointer, "custom".to_owned()));
                    continue;
                }
                _ => return Err(Reason::invalid(pointer, "A tool in a namespace must be a function or custom.")),
            };
            tool.name = format!("{namespace}{JOINER}{}", tool.name);
            self.push(tool, Origin::Namespace);
        }
        Ok(())
    }

    fn note_custom_grammar(&mut self, pointer: String, release: Version) -> Result<(), Reason> {
        if release.has(Change::FlatResponsesTools) && !release.has(Change::CustomToolsAnywhere) {
            return Err(Reason::invalid(pointer, "A custom tool cannot have a `grammar` format."));
        }
        self.notes.push(Reason::new(Cause::Ignored, "A custom tool's own grammar is not enforced.").at(pointer));
        Ok(())
    }

    /// What gpt-oss does not take on this route.
    pub(in crate::vllm) fn check_for_harmony(&self, release: Version) -> Result<(), Reason> {
        if !release.has(Change::HarmonyTags) && !matches!(self.choice, Choice::None | Choice::Auto) {
            let since = Change::HarmonyTags.since();
            let text = format!("Before {since}, gpt-oss takes only auto or none for `tool_choice` on this route.");
            return Err(Reason::invalid("/tool_choice", text));
        }
        let unknown = self.built_in.iter().any(|(_, kind)| !HARMONY_TOOLS.contains(&kind.as_str()));
        if unknown || self.origins.iter().any(|origin| *origin != Origin::Function) {
            return Err(Reason::invalid("/tools", "gpt-oss takes only functions and its own built-in tools."));
        }
        Ok(())
    }
}

/// A custom tool is a function of one string.
fn custom(index: usize, entry: &Value, pointer: &str, release: Version) -> Result<Tool, Reason> {
    let mut tool = request::tool(index, entry, pointer, "parameters")?;
    tool.strict = None;
    let free = if release.has(Change::CustomToolsAnywhere) { "" } else { "freeform " };
    let input = json!({"type": "string", "description": format!("The {free}text payload for this tool.")});
    let schema =
        json!({"type": "object", "properties": {"input": input}, "required": ["input"], "additionalProperties": false});
    Ok(tool.with_parameters(Some(schema), None))
}

/// A search that the client runs is a function too, of a query unless it says otherwise.
fn tool_search(index: usize, entry: &Value, pointer: &str) -> Tool {
    let tool = Tool::new(index, "tool_search", pointer);
    if is_truthy(&entry["parameters"]) {
        return tool.with_parameters(Some(entry["parameters"].clone()), Some("parameters"));
    }
    let query = json!({"type": "string", "description": "What to search the available tools for."});
    tool.with_parameters(Some(json!({"type": "object", "properties": {"query": query}, "required": ["query"]})), None)
}

fn choice(body: &Value, read: &Request, release: Version) -> Result<Choice, Reason> {
    let unenforced = |like, clause| {
        let reason = Reason::new(Cause::Ignored, format!("Calls get no grammar, because {clause}.")).at("/tool_choice");
        Ok(if read.has_tools() { Choice::Unenforced { like, clause, reason } } else { Choice::None })
    };
    let given = body.get("tool_choice");
    match (given.map_or(Some("auto"), Value::as_str), body["tool_choice"]["type"].as_str()) {
        (Some("none"), _) => Ok(Choice::None),
        (Some("auto"), _) => Ok(if read.has_tools() { Choice::Auto } else { Choice::None }),
        (Some("required"), _) => read.has_tools().then_some(Choice::Required).ok_or_else(request::no_tools),
        (_, Some("custom")) if !release.has(Change::FlatResponsesTools) => {
            unenforced(ToolChoice::Required, "this release does not force a custom tool")
        }
        (_, Some("function" | "custom")) => named(&body["tool_choice"], read, release),
        (_, Some("allowed_tools")) => {
            let is_required = body["tool_choice"]["mode"] == "required";
            let like = if is_required { ToolChoice::Required } else { ToolChoice::Auto };
            unenforced(like, "vLLM does not enforce allowed_tools")
        }
        (_, Some(_)) => unenforced(ToolChoice::Auto, "tool_choice names a built-in tool"),
        _ => {
            let text = r#"`tool_choice` must be "none", "auto", "required" or {"type": "function", "name": ...}."#;
            Err(Reason::invalid("/tool_choice", text))
        }
    }
}

/// A namespaced tool may be named without its namespace.
fn named(given: &Value, read: &Request, release: Version) -> Result<Choice, Reason> {
    let Some(name) = given["name"].as_str() else {
        return Err(Reason::invalid("/tool_choice", "On the Responses route, `tool_choice` holds the `name` itself."));
    };
    let pointer = "/tool_choice/name";
    let is_short_for =
        |tool: &&Tool| read.origins[tool.index] == Origin::Namespace && tool.name.ends_with(&format!("{JOINER}{name}"));
    let index = match (read.find(name), &Vec::from_iter(read.tools.iter().filter(is_short_for))[..]) {
        (Some(index), _) => index,
        (None, []) => return Err(request::unlisted(name, pointer)),
        (None, [_, _, ..]) if release.has(Change::FlatResponsesTools) => {
            return Err(Reason::invalid(
                pointer,
                format!("`tool_choice` names `{name}`, which several namespaces have."),
            ));
        }
        (None, [first, ..]) => first.index,
    };
    Ok(Choice::Named { name: name.to_owned(), index: Some(index), pointer })
}

fn text_format(format: &Value, release: Version, notes: &mut Vec<Reason>) -> Result<Option<Answer>, Reason> {
    match format["type"].as_str() {
        Some("text") => Ok(None),
        Some("json_object") if release.has(Change::ResponsesJsonObject) => {
            Ok(Some(Answer::json_object("/text/format")))
        }
        Some("json_object") => {
            let text = format!("Before {}, this route ignores `json_object`.", Change::ResponsesJsonObject.since());
            notes.push(Reason::new(Cause::Ignored, text).at("/text/format"));
            Ok(None)
        }
        Some("json_schema") if format["name"].is_string() && format["schema"].is_object() => {
            let constraint = Constraint::Json { schema: format["schema"].clone(), compact: false };
            Ok(Some(Answer::new("/text/format/schema", constraint, true)))
        }
        _ => {
            let text = "`text.format` must be text, json_object, or json_schema with a `name` and a `schema`.";
            Err(Reason::invalid("/text/format", text))
        }
    }
}
