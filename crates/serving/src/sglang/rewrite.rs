//! The three ways in which SGLang rewrites a tool's schema.

use maskscope_schema::{pointer, subschemas};
use serde_json::{Map, Value};

pub(super) const TABLES: [&str; 2] = ["$defs", "definitions"];

/// A JSON type, its other names, and the stems that also count before a size or a parameter, as in `int64`.
#[rustfmt::skip]
const TYPE_NAMES: [(&str, &str, &str); 7] = [
    ("null", "", ""),
    ("boolean", "bool", ""),
    ("integer", "bigint smallint tinyint", "int long short uint unsigned"),
    ("number", "decimal double numeric real", "float num"),
    ("string", "binary blob bytea bytes char date datetime enum str text time timestamp uuid varbinary varchar", ""),
    ("array", "arr set tuple", "list"),
    ("object", "map", "dict"),
];

/// Replaces type names from Python and SQL. Returns a pointer to the first that it changed.
pub(super) fn standardize_types(root: &mut Value) -> Option<String> {
    let mut changes = Vec::new();
    for (at, schema) in subschemas(root) {
        let standard = match &schema["type"] {
            Value::Array(names) => {
                let names: Vec<_> = names.iter().map(standard_name).collect();
                names
                    .iter()
                    .enumerate()
                    .filter(|&(i, name)| !names[..i].contains(name))
                    .map(|(_, name)| name.clone())
                    .collect()
            }
            name => standard_name(name),
        };
        if standard != schema["type"] {
            changes.push((at + "/type", standard));
        }
    }
    let first = changes.first().map(|(at, _)| at.clone());
    for (at, standard) in changes {
        *root.pointer_mut(&at).expect("the walk found it") = standard;
    }
    first
}

fn standard_name(name: &Value) -> Value {
    let Some(written) = name.as_str() else { return name.clone() };
    let word = written.split('(').next().unwrap_or_default().trim().to_lowercase();
    let stem = word.split(|c: char| c.is_ascii_digit() || "[< \t".contains(c)).next().unwrap_or_default();
    let lists = |words: &str, wanted: &str| words.split_whitespace().any(|word| word == wanted);
    let known =
        TYPE_NAMES.iter().find(|(json, others, stems)| *json == word || lists(others, &word) || lists(stems, stem));
    known.map_or_else(|| name.clone(), |(json, ..)| (*json).into())
}

/// Copies the definitions that are nested in a property, and in use, to a root that has no such table.
pub(super) fn hoist_definitions(root: &mut Value) {
    let mut nested: Vec<(&str, &String, &Value)> = Vec::new();
    for (at, schema) in subschemas(root) {
        if !at.is_empty() && (schema.get("$id").is_some() || schema.get("id").is_some()) {
            return;
        }
        for table in TABLES.into_iter().filter(|table| root.get(table).is_none()) {
            for (name, definition) in schema[table].as_object().into_iter().flatten() {
                match nested.iter().find(|known| (known.0, known.1) == (table, name)) {
                    Some(known) if known.2 != definition => return,
                    Some(_) => {}
                    None => nested.push((table, name, definition)),
                }
            }
        }
    }
    let mut used = vec![false; nested.len()];
    let mut pending = vec![&*root];
    while let Some(from) = pending.pop() {
        let is_unused_table = |at: &str| pointer::steps(at).skip(1).any(|step| TABLES.contains(&step.as_str()));
        let references = subschemas(from).filter(|(at, _)| !is_unused_table(at));
        for target in references.filter_map(|(_, schema)| schema["$ref"].as_str()?.strip_prefix('#')) {
            let aims_at = |&(table, name, _): &(&str, &String, _)| {
                pointer::is_within(target, &pointer::from_steps([table, name]))
            };
            if let Some(index) = nested.iter().position(aims_at).filter(|&index| !used[index]) {
                used[index] = true;
                pending.push(nested[index].2);
            }
        }
    }
    let hoisted = nested.iter().zip(used).filter(|(_, used)| *used);
    let hoisted: Vec<_> = hoisted.map(|(&(table, name, schema), _)| (table, name.clone(), schema.clone())).collect();
    for (table, name, schema) in hoisted {
        root[table][name] = schema;
    }
}

/// `schema`, a part of `root`, with each `$ref` into the root's own structure aimed at a copy among its `$defs`.
pub(super) fn copy_root_targets(schema: &Value, root: &Value) -> Value {
    let mut copies = Copies { schema, root, named: Vec::new() };
    let mut result = copies.redirected(schema);
    if copies.named.is_empty() {
        return result;
    }
    for table in TABLES.into_iter().filter(|table| schema.get(table).is_none() && root.get(table).is_some()) {
        result[table] = copies.redirected(&root[table]);
    }
    let mut done = Map::new();
    while let Some((target, name)) = copies.named.iter().rfind(|(_, name)| !done.contains_key(name)).cloned() {
        let mut copy = root.pointer(&target).cloned().unwrap_or_default();
        if let (Value::Object(members), "") = (&mut copy, target.as_str()) {
            members.retain(|key, _| !TABLES.contains(&key.as_str()));
        }
        done.insert(name, copies.redirected(&copy));
    }
    let mut definitions = result["$defs"].as_object().cloned().unwrap_or_default();
    definitions.extend(done);
    result["$defs"] = definitions.into();
    result
}

struct Copies<'a> {
    schema: &'a Value,
    root: &'a Value,
    /// A pointer to each target, and the name of its copy.
    named: Vec<(String, String)>,
}

impl Copies<'_> {
    fn redirected(&mut self, value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|item| self.redirected(item)).collect(),
            Value::Object(members) => {
                let mut result: Value =
                    members.iter().map(|(key, member)| (key.clone(), self.redirected(member))).collect();
                if let Some(name) = value["$ref"].as_str().and_then(|reference| self.name_for(reference)) {
                    result["$ref"] = format!("#/$defs/{name}").into();
                }
                result
            }
            other => other.clone(),
        }
    }

    fn name_for(&mut self, reference: &str) -> Option<String> {
        let target = reference.strip_prefix('#')?;
        let is_definition = TABLES.iter().any(|table| target.starts_with(&format!("/{table}/")));
        if is_definition || (!target.is_empty() && resolve(reference, self.root).is_none()) {
            return None;
        }
        if !self.named.iter().any(|(known, _)| known == target) {
            let is_taken = |name: &String| {
                let defines = |source: &&Value| TABLES.iter().any(|table| source[table].get(name).is_some());
                [self.schema, self.root].iter().any(defines) || self.named.iter().any(|(_, known)| known == name)
            };
            let name = (self.named.len()..).map(|index| format!("root_ref_{index}")).find(|name| !is_taken(name))?;
            self.named.push((target.to_owned(), name));
        }
        self.named.iter().find(|(known, _)| known == target).map(|(_, name)| name.clone())
    }
}

/// SGLang's own reading of a `$ref`, a departure: a plain pointer below the root that passes through no array.
pub(super) fn resolve<'a>(reference: &str, root: &'a Value) -> Option<&'a Value> {
    let path = reference.strip_prefix('#').filter(|path| path.starts_with('/'))?;
    let target = pointer::steps(path).try_fold(root, |value, step| value.as_object()?.get(&step))?;
    (target.is_object() || target.is_boolean()).then_some(target)
}
