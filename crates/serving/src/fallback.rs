//! The plain JSON schema that forces a call when the parser has no structural tag.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::format::Node;
use crate::{Part, Reason, Tool, escape_key};

/// For a named choice, the whole output is the tool's arguments.
pub(crate) fn named(tool: &Tool) -> Node {
    parameters(tool).of_tool(tool)
}

/// For `required`, the output is an array of `{"name", "parameters"}` objects.
pub(crate) fn required(tools: &[Tool], single: bool) -> Result<Node, Reason> {
    let branches = Node::array(tools.iter().map(branch));
    let items = Node::object([("type", Node::plain("object")), ("anyOf", branches)]).is(Part::CallBegin);
    let mut members = vec![("type", Node::plain("array")), ("minItems", Node::plain(1)), ("items", items)];
    if single {
        members.push(("maxItems", Node::plain(1).derived(Part::SectionEnd, "/parallel_tool_calls".to_owned())));
    }
    let definitions = pooled_definitions(tools)?;
    if !definitions.is_empty() {
        members.push(("$defs", Node::object(definitions)));
    }
    Ok(Node::object(members).is(Part::SectionBegin))
}

fn parameters(tool: &Tool) -> Node {
    match tool.parameters.as_ref().filter(|schema| **schema != json!({})) {
        Some(schema) => Node::copy(schema.clone(), Part::Arguments, tool.parameters_pointer()),
        None => Node::plain(json!({"type": "object", "properties": {}})).derived(Part::Arguments, tool.pointer()),
    }
}

fn branch(tool: &Tool) -> Node {
    let name =
        Node::plain(json!({"type": "string", "enum": [tool.name]})).derived(Part::ToolName, tool.pointer() + "/name");
    let mut parameters = parameters(tool);
    if let Value::Object(members) = &mut parameters.value {
        members.shift_remove("$defs");
    }
    let properties = Node::object([("name", name), ("parameters", parameters)]);
    let members = [("properties", properties), ("required", Node::plain(vec!["name", "parameters"]))];
    Node::object(members).is(Part::CallBegin).of_tool(tool)
}

/// Every tool's `$defs`, which must move to the root for `#/$defs/...` to find them.
fn pooled_definitions(tools: &[Tool]) -> Result<Vec<(&String, Node)>, Reason> {
    let mut owners: HashMap<&String, (&Tool, &Value)> = HashMap::new();
    let mut pooled = Vec::new();
    for tool in tools {
        let Some(table) = tool.parameters.as_ref().and_then(|schema| schema.get("$defs")) else { continue };
        let table_pointer = tool.parameters_pointer() + "/$defs";
        let not_a_table =
            || Reason::invalid(&table_pointer, format!("The `$defs` of `{}` must be an object.", tool.name));
        for (name, schema) in table.as_object().ok_or_else(not_a_table)? {
            let pointer = format!("{table_pointer}/{}", escape_key(name));
            match owners.insert(name, (tool, schema)) {
                None => pooled.push((name, Node::copy(schema.clone(), Part::Arguments, pointer).of_tool(tool))),
                Some((_, earlier)) if earlier == schema => {}
                Some((other, _)) => {
                    let (first, second) = (&other.name, &tool.name);
                    let text =
                        format!("`{first}` and `{second}` define `{name}` differently, and vLLM pools all `$defs`.");
                    return Err(Reason::invalid(pointer, text));
                }
            }
        }
    }
    Ok(pooled)
}
