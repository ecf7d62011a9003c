//! MiniMax M3's arguments: elements that nest, each tag behind the same prefix. Only the schema tells a list from an
//! object.

use std::ops::Range;

use rustc_hash::FxHashSet;
use serde_json::Value as Schema;

use super::{Member, Reading, stripped};
use crate::python::{self, Dict, Value};
use crate::typing;

const PREFIX: &str = "]<]minimax[>[";
pub(super) const CLOSER: &str = "]<]minimax[>[</";
const MAX_DEPTH: usize = 128;

struct Element {
    name: String,
    key: Range<usize>,
    inside: Range<usize>,
    end: usize,
    text: String,
    children: Vec<Element>,
}

/// The elements up to the first that is faulty.
pub(super) fn read(body: &str, parameters: &Schema) -> Reading {
    let (mut elements, mut rest) = (Vec::new(), stripped(body, 0..body.len()));
    while let Some(element) = element(body, rest.start, 1) {
        rest = stripped(body, element.end..body.len());
        elements.push(element);
    }
    let mut reading = Reading::default();
    let mut values = object(&elements, &parameters["properties"], &Schema::Null);
    for Element { name, key, inside, .. } in elements {
        if let Some(value) = values.swap_remove(&name) {
            reading.insert(&name, Member { key, written: inside, value, meant: None });
        }
    }
    if !rest.is_empty() {
        reading.unclosed = Some(rest);
    }
    reading
}

fn element(body: &str, start: usize, depth: usize) -> Option<Element> {
    let (name, _) = body[start..].strip_prefix(PREFIX)?.strip_prefix('<')?.split_once('>')?;
    if depth > MAX_DEPTH || name.starts_with('/') || python::strip(name).is_empty() {
        return None;
    }
    let key = start + PREFIX.len() + 1..start + PREFIX.len() + 1 + name.len();
    let (closer, mut at) = (format!("{CLOSER}{name}>"), key.end + 1);
    let (mut text, mut children) = (String::new(), Vec::<Element>::new());
    loop {
        let tag = at + body[at..].find(PREFIX)?;
        text.push_str(&body[at..tag]);
        if body[tag..].starts_with(&closer) {
            return Some(
                Element {
                    name: name.to_owned(),
                    inside: key.end + 1..tag,
                    key,
                    end: tag + closer.len(),
                    text,
                    children,
                }
                .mixed(),
            );
        }
        children.push(element(body, tag, depth + 1)?);
        at = children[children.len() - 1].end;
    }
}

impl Element {
    /// Text beside children becomes one more child.
    fn mixed(mut self) -> Self {
        if !self.children.is_empty() && !python::strip(&self.text).is_empty() {
            let mut name = "$text".to_owned();
            while self.children.iter().any(|child| child.name == name) {
                name.insert(0, '$');
            }
            let text = std::mem::take(&mut self.text);
            self.children.push(Self { name, key: 0..0, inside: 0..0, end: 0, text, children: Vec::new() });
        }
        self
    }

    fn value(&self, schema: &Schema) -> Value {
        let (container, types) = (container(schema), typing::declared(schema));
        let is_blank = !types.contains("string") && python::strip(&self.text).is_empty();
        if self.children.is_empty() && !(is_blank && container.is_some()) {
            return typing::coerce(&self.text, &types).unwrap_or_else(|| Value::Str(self.text.clone()));
        }
        match container {
            Some((true, list)) => Value::List(self.children.iter().map(|child| child.value(&list["items"])).collect()),
            Some((false, schema)) => {
                Value::Dict(object(&self.children, &schema["properties"], &schema["additionalProperties"]))
            }
            None => Value::Dict(object(&self.children, &Schema::Null, &Schema::Null)),
        }
    }
}

/// The values of a repeated name make a list.
fn object(elements: &[Element], properties: &Schema, others: &Schema) -> Dict {
    let (mut members, mut repeated) = (Dict::default(), FxHashSet::default());
    for element in elements {
        let value = element.value(properties.get(&element.name).unwrap_or(others));
        match members.get_mut(&element.name) {
            None => drop(members.insert(element.name.clone(), value)),
            Some(Value::List(values)) if repeated.contains(&element.name) => values.push(value),
            Some(first) => {
                *first = Value::List(vec![std::mem::replace(first, Value::Null), value]);
                repeated.insert(&element.name);
            }
        }
    }
    members
}

/// The schema or branch that describes a list or an object, and whether it is a list.
fn container(schema: &Schema) -> Option<(bool, &Schema)> {
    let types = &schema["type"];
    let is = |kind: &str, hints: &[&str]| match types {
        Schema::Null => hints.iter().any(|hint| schema.get(hint).is_some()),
        _ => types == kind || types.as_array().is_some_and(|types| types.iter().any(|it| it == kind)),
    };
    let is_list = is("array", &["items"]);
    if is_list || is("object", &["properties", "additionalProperties"]) {
        return Some((is_list, schema));
    }
    ["anyOf", "oneOf"].iter().filter_map(|key| schema[key].as_array()).flatten().find_map(container)
}
