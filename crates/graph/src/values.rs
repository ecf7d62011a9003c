//! The shape of a JSON value: an object's properties, an array's items, a union's branches.
//!
//! Punctuation and whitespace are left out; they belong to the node around them.

use maskscope_grammar::{ExprId, Role};
use maskscope_schema::pointer;
use maskscope_serving::{Enforcement, Part};
use maskscope_session::sort::sort_by_rank;
use maskscope_session::source::Source;
use maskscope_session::{text, thread};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Map, Value};

use crate::NodeKind;
use crate::shape::{Content, Leaf, Shape};

/// The piece that says what a value is, past any references and wrappers.
pub(crate) fn core(source: &Source, expr: ExprId) -> ExprId {
    let is_core = |role| thread::is_value(role) && role != Role::Reference;
    match is_core(source.role(expr)) {
        true => expr,
        false => match below(source, expr, |role| is_core(role) || is_member(role))[..] {
            [only] if is_core(source.role(only)) => only,
            _ => expr,
        },
    }
}

/// `None` for a value that has only bytes inside.
pub(crate) fn inside(source: &Source, expr: ExprId) -> Option<Shape> {
    let value = |&expr: &ExprId| {
        let leaf = match generic_call(source, expr) {
            Some(tool) => Leaf::new(NodeKind::Tool, source.tool_name(tool), &describe_arguments(source, tool)),
            None => Leaf::new(NodeKind::Value, &describe(source, expr), ""),
        };
        Shape::Leaf(leaf.of(expr, source.request_pointer(expr)).holding(Content::Value(expr)))
    };
    let schema = source.value(expr).unwrap_or(&Value::Null);
    let within = below(source, expr, |role| thread::is_value(role) || is_member(role));
    match source.role(expr) {
        _ if within.iter().any(|&member| is_member(source.role(member))) => Some(object(source, schema, &within)),
        Role::Array if !within.is_empty() => {
            let is_listed =
                |&&item: &&ExprId| source.grammar.pointer(item).is_some_and(|at| at.contains("/prefixItems/"));
            let listed =
                within.iter().filter(is_listed).take(schema["prefixItems"].as_array().map_or(0, Vec::len)).count();
            let rest =
                (listed < within.len()).then(|| Shape::choice(within[listed..].iter().map(value)).repeated(None));
            let may_end = schema["minItems"].as_u64().unwrap_or(0) <= listed as u64;
            Some(Shape::sequence(
                within[..listed].iter().map(value).chain(rest.map(|rest| if may_end { rest.optional() } else { rest })),
            ))
        }
        Role::Union | Role::Schema | Role::Reference if !within.is_empty() => {
            Some(Shape::choice(within.iter().map(value)))
        }
        _ => None,
    }
}

/// The tool, if `expr` is one call in the server's generic JSON shape.
fn generic_call(source: &Source, expr: ExprId) -> Option<usize> {
    let is_envelope = source.decision().json_fallback
        && source.role(expr) == Role::Object
        && source.place(expr).is_none_or(|place| place.part != Part::Arguments);
    let members = if is_envelope { below(source, expr, is_member) } else { Vec::new() };
    members.into_iter().find_map(|member| source.place(member)?.tool)
}

fn is_member(role: Role) -> bool {
    matches!(role, Role::Property | Role::ExtraProperty)
}

/// The outermost pieces below `expr` that have one of the wanted roles, in the grammar's order.
fn below(source: &Source, expr: ExprId, wanted: impl Fn(Role) -> bool) -> Vec<ExprId> {
    let (mut found, mut seen, mut waiting) = (Vec::new(), FxHashSet::default(), vec![expr]);
    // A rule and its body may share a role and a place, and are then one value.
    let is_itself = |inner| {
        source.role(inner) == source.role(expr) && source.grammar.pointer(inner) == source.grammar.pointer(expr)
    };
    while let Some(inner) = waiting.pop() {
        match source.role(inner) {
            _ if !seen.insert(inner) => {}
            Role::Key | Role::ExtraKey => {}
            role if wanted(role) && !is_itself(inner) => found.push(inner),
            _ => waiting.extend(source.grammar.children(inner).into_iter().rev()),
        }
    }
    found
}

fn object(source: &Source, schema: &Value, members: &[ExprId]) -> Shape {
    let (mut declared, mut extra) = (Vec::<(String, Leaf)>::new(), Vec::new());
    for &member in members.iter().filter(|&&member| is_member(source.role(member))) {
        let key = source.grammar.pointer(member).and_then(|at| pointer::steps(&at).next_back());
        let key = key.filter(|_| source.role(member) == Role::Property);
        let value = below(source, member, thread::is_value).first().copied();
        let detail = value.map(|value| describe(source, value)).unwrap_or_default();
        let leaf = Leaf::new(NodeKind::Property, key.as_deref().unwrap_or("any other key"), &detail);
        let leaf = leaf
            .of(member, source.request_pointer(member))
            .holding(value.map_or(Content::States(member), Content::Value));
        match key {
            Some(key) => declared.push((key, leaf)),
            None => extra.push(Shape::Leaf(leaf)),
        }
    }
    let order: FxHashMap<_, _> =
        schema["properties"].as_object().into_iter().flat_map(Map::keys).zip(1_usize..).collect();
    sort_by_rank(&mut declared, |(key, _)| order.get(key).copied().unwrap_or(0));
    declared.dedup_by(|(key, again), (first_key, first)| {
        first.pieces.extend(again.pieces.iter().filter(|_| key == first_key).cloned());
        key == first_key
    });
    let is_required =
        |key: &str| schema["required"].as_array().is_some_and(|keys| keys.iter().any(|required| required == key));
    let property =
        |(key, leaf): (String, Leaf)| if is_required(&key) { Shape::Leaf(leaf) } else { Shape::Leaf(leaf).optional() };
    let extra = (!extra.is_empty()).then(|| Shape::choice(extra).repeated(None).optional());
    Shape::sequence(declared.into_iter().map(property).chain(extra))
}

/// A value's type and bounds, in a few words.
pub(crate) fn describe(source: &Source, expr: ExprId) -> String {
    let core = core(source, expr);
    let own = match (source.role(core), source.value(core)) {
        (Role::Any, _) => "any JSON".into(),
        (Role::Constant, Some(value)) => value.to_string(),
        (Role::Enum | Role::Union, Some(_)) => {
            let schema = source.grammar.pointer(core).and_then(|at| source.constraint_at(pointer::parent(&at)));
            schema.map(describe_schema).unwrap_or_default()
        }
        // Each type of a list is a branch of its own, with the same subschema.
        (_, Some(schema)) if !schema["type"].is_array() => describe_schema(schema),
        (role, _) => format!("{role:?}").to_lowercase(),
    };
    match source.value(expr).and_then(Value::as_str).filter(|_| source.role(expr) == Role::Reference) {
        Some(target) => format!("{} ({own})", reference_name(target)),
        None => own,
    }
}

fn reference_name(target: &str) -> &str {
    target.rsplit_once('/').map_or("the root", |(_, name)| name)
}

pub(crate) fn describe_schema(schema: &Value) -> String {
    let joined = |values: &[Value], spell: fn(&Value) -> String| {
        values.iter().take(8).map(spell).collect::<Vec<_>>().join(" | ")
    };
    if let Some(values) = schema["enum"].as_array() {
        return joined(values, Value::to_string);
    }
    if let Some(branches) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        return joined(branches, type_name);
    }
    let range = |low: &str, high: &str| {
        let bound = |keyword: &str| schema[keyword].as_number().map(ToString::to_string);
        let (low, high) = (bound(low), bound(high));
        (low.is_some() || high.is_some()).then(|| format!("{}..{}", low.unwrap_or_default(), high.unwrap_or_default()))
    };
    let bound = [
        schema["format"].as_str().map(str::to_owned),
        schema["pattern"].as_str().map(|pattern| format!("like {pattern}")),
        range("minimum", "maximum"),
        range("minLength", "maxLength").map(|range| format!("of {range}")),
        range("minItems", "maxItems").map(|range| format!("of {range}")),
    ];
    bound.into_iter().flatten().next().map_or(type_name(schema), |bound| format!("{} {bound}", type_name(schema)))
}

fn type_name(schema: &Value) -> String {
    match (&schema["type"], schema["$ref"].as_str(), schema.get("const")) {
        (_, Some(target), _) => reference_name(target).to_owned(),
        (_, _, Some(value)) => value.to_string(),
        (Value::String(name), ..) => name.clone(),
        (Value::Array(names), ..) => names.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" | "),
        _ if schema.get("properties").is_some() => "object".into(),
        _ if schema.get("items").is_some() => "array".into(),
        _ if schema.get("enum").is_some() => "enum".into(),
        _ => "any JSON".into(),
    }
}

pub(crate) fn describe_arguments(source: &Source, tool: usize) -> String {
    let tool = &source.decision().tools[tool];
    let properties = tool.parameters.as_ref().and_then(|schema| schema["properties"].as_object());
    let counted = match properties.map(|properties| properties.len()) {
        _ if tool.enforcement == Enforcement::Free => return "free arguments".into(),
        Some(1) => "1 property".into(),
        Some(count) => format!("{count} properties"),
        None => tool.parameters.as_ref().map(describe_schema).unwrap_or_default(),
    };
    text::one_line(if tool.enforcement == Enforcement::Shallow { counted + ", shallow" } else { counted }.as_bytes())
}
