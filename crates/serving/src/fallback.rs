//! The plain JSON schema that forces a call when the parser has no structural tag.

use std::collections::HashMap;

use maskscope_formats::tag::Node;
use maskscope_schema::pointer;
use serde_json::{Value, json};

use crate::{Part, Reason, Tool};

/// The tool's schema, or an open object if it has none.
pub(crate) fn arguments(tool: &Tool) -> Node {
    match tool.parameters.as_ref().filter(|schema| **schema != json!({})) {
        Some(schema) => tool.schema_node(schema.clone(), ""),
        None => Node::plain(json!({"type": "object", "properties": {}})).derived(Part::Arguments, tool.pointer()),
    }
}

/// One `{"name", "parameters"}` object.
pub(crate) fn call(tool: &Tool, arguments: Node) -> Node {
    let name = Node::plain(json!({"type": "string", "enum": [tool.name]})).derived(Part::ToolName, tool.name_pointer());
    let properties = Node::object([("name", name), ("parameters", arguments)]);
    let members = [("properties", properties), ("required", Node::plain(vec!["name", "parameters"]))];
    Node::object(members).is(Part::CallBegin).of_tool(tool)
}

pub(crate) fn any_call(calls: impl IntoIterator<Item = Node>) -> Node {
    Node::object([("type", Node::plain("object")), ("anyOf", Node::array(calls))]).is(Part::CallBegin)
}

/// An array of one or more `item`s, with `tables` of definitions at its root. `single` points at what caps it at one.
pub(crate) fn array(item: Node, single: Option<&str>, tables: impl IntoIterator<Item = (&'static str, Node)>) -> Node {
    let mut members = vec![("type", Node::plain("array")), ("minItems", Node::plain(1)), ("items", item)];
    members.extend(single.map(|pointer| ("maxItems", Node::plain(1).derived(Part::SectionEnd, pointer.to_owned()))));
    Node::object(members.into_iter().chain(tables)).is(Part::SectionBegin)
}

/// Every tool's definitions under `key`, which must move to the root for a `$ref` to find them.
pub(crate) fn pooled(tools: &[&Tool], key: &'static str) -> Result<Option<(&'static str, Node)>, Reason> {
    let mut owners: HashMap<&String, (&Tool, &Value)> = HashMap::new();
    let mut pooled = Vec::new();
    for tool in tools {
        let Some(table) = tool.parameters.as_ref().and_then(|schema| schema.get(key)) else { continue };
        let invalid = |rest: &str, text| Reason::invalid(tool.parameters_pointer() + rest, text);
        let not_a_table = || invalid(&format!("/{key}"), format!("The `{key}` of `{}` must be an object.", tool.name));
        for (name, schema) in table.as_object().ok_or_else(not_a_table)? {
            let rest = pointer::from_steps([key, name]);
            match owners.insert(name, (tool, schema)) {
                None => pooled.push((name, tool.schema_node(schema.clone(), &rest).of_tool(tool))),
                Some((_, earlier)) if earlier == schema => {}
                Some((other, _)) => {
                    let (first, second) = (&other.name, &tool.name);
                    let clash = format!("`{first}` and `{second}` define `{name}` differently");
                    return Err(invalid(&rest, format!("{clash}, and the server pools all `{key}`.")));
                }
            }
        }
    }
    Ok((!pooled.is_empty()).then(|| (key, Node::object(pooled))))
}
