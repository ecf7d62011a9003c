//! Values that the model wrote as numbers, booleans or objects, and that reach the client as strings.

use maskscope_analysis::lint::Fix;
use maskscope_case::Edit;
use maskscope_reply::Rule;
use maskscope_schema::{References, pointer};
use maskscope_serving::{Conversion, JsonTypes};
use serde_json::Value;

use super::scene::Scene;
use super::work_back;
use crate::cause::{TOKEN_IDS, excerpt, listed};
use crate::examine::parse_arguments;
use crate::run::Run;
use crate::{Cause, Stage, Symptom, remedy};

/// A string that spells a value of another type, where the schema does not ask for a string.
pub(super) struct Place {
    /// As a person names it, such as `options.fan`.
    name: String,
    /// The type of the value and of each container around it, by where the schema would declare it.
    types: Vec<(String, &'static str)>,
    is_declared: bool,
}

pub(super) fn cause(run: &Run<'_>, scene: &Scene) -> Option<Cause> {
    let strike = scene
        .strikes
        .iter()
        .map(|(strike, _)| strike)
        .find(|it| matches!(it.rule, Rule::TypeLost | Rule::ValueRetyped));
    let (call, places) = scene.reply.calls.iter().find_map(|call| {
        let places = restore(run, &call.name, &mut parse_arguments(&call.arguments).ok()?);
        (!places.is_empty()).then_some((call, places))
    })?;
    let invalid = scene.sign(Symptom::SchemaMiss);
    let is_reproduced = scene.is_reproduced();
    let is_suspect = match scene.is_rebuilt {
        // Where strings are written bare, `3` and `"3"` are one text, and only the schema can call the string wrong.
        true if invalid.is_some() => {
            run.target.tool_parser().is_some_and(|parser| parser.conversion != Conversion::None)
        }
        true => {
            is_reproduced
                && !work_back::spellings(run, &scene.reply.calls, false).iter().any(|it| scene.text.ends_with(it))
        }
        false => strike.is_some(),
    };
    let base = run.examiner.tool(&call.name).filter(|_| is_suspect)?.parameters_pointer();

    let names = listed(&places.iter().take(4).map(|place| excerpt(&place.name)).collect::<Vec<_>>());
    let arrive = if places.len() == 1 { "reaches the client as a string" } else { "reach the client as strings" };
    let mut declared = places[0].types.iter().rev().map(|(place, _)| format!("{base}{place}"));
    let cause = Cause::new(Stage::Parser, Rule::TypeLost.code(), format!("{names} {arrive}."), Rule::TypeLost.cure())
        .because([format!("The client gets `{}`.", excerpt(&call.arguments))])
        .because(invalid.map(|sign| &sign.detail))
        .at(declared.find(|place| run.request.pointer(place).is_some()));

    let Some(fix) = declaring(run, &base, &places, &names) else {
        // The schema is as plain as can be, so the parser that made this reply is another.
        let delivered = remedy::delivered(run, &scene.written).filter(|_| scene.is_rebuilt)?;
        let fix = "These settings already prevent it. If it recurs, check the server's parser and release.".to_owned();
        return Some(
            Cause { prevented: true, fix, ..cause }.because([format!("With these settings it would get {delivered}.")]),
        );
    };
    let remedy = remedy::first(run, [fix], |after| {
        let is_changed = |read: &maskscope_reply::Call| {
            parse_arguments(&read.arguments).ok() != parse_arguments(&call.arguments).ok()
        };
        after
            .parse(&scene.written)?
            .whole
            .calls
            .iter()
            .all(is_changed)
            .then(|| remedy::delivers(&scene.written)(after))?
    });
    let why = match places[0].is_declared {
        true => {
            "The parser reads a type only from the parameter's own `type`, not through `$ref`, `const` or the like."
        }
        false => "The parser makes a string of any value whose type the schema does not declare.",
    };
    let cause = Cause { message: format!("{} {why}", cause.message), span: strike.map(|it| it.span.clone()), ..cause }
        .because(
            (scene.is_rebuilt && is_reproduced)
                .then(|| format!("The parser makes exactly that of `{}`.", excerpt(&scene.text))),
        )
        .cured_by(remedy);
    Some(if scene.is_rebuilt && (strike.is_none() || invalid.is_none()) { cause.unless(TOKEN_IDS) } else { cause })
}

/// Writes each missing `type` where the parser looks for it. `None` if none is missing.
fn declaring(run: &Run<'_>, base: &str, places: &[Place], names: &str) -> Option<Fix> {
    let mut edits = Vec::new();
    for (place, name) in places.iter().flat_map(|place| &place.types) {
        let pointer = format!("{base}{place}/type");
        let edit = run.request.pointer(&pointer).is_none().then(|| Edit::Set { pointer, value: (*name).into() });
        if let Some(edit) = edit.filter(|edit| !edits.contains(edit)) {
            edits.push(edit);
        }
    }
    let fix = Fix::edits(format!("Declare the `type` of {names}"), Some(edits).filter(|edits| !edits.is_empty())?);
    Some(if places.iter().all(|place| place.is_declared) { fix } else { fix.changing_meaning() })
}

/// Gives such strings in a call's `arguments` their types back, and says where they were.
pub(super) fn restore(run: &Run<'_>, tool: &str, arguments: &mut Value) -> Vec<Place> {
    let Some(root) = run.examiner.tool(tool).and_then(|tool| tool.parameters.as_ref()) else { return Vec::new() };
    let mut walk = Walk { references: References::new(root), names: Vec::new(), types: Vec::new(), found: Vec::new() };
    walk.children(arguments, Some(root), "");
    walk.found
}

struct Walk<'a> {
    references: References<'a>,
    names: Vec<String>,
    types: Vec<(String, &'static str)>,
    found: Vec<Place>,
}

impl<'a> Walk<'a> {
    fn children(&mut self, value: &mut Value, schema: Option<&'a Value>, place: &str) {
        let schema = schema.map(|schema| self.references.follow(schema).map_or(schema, |target| target.schema));
        match value {
            Value::Object(members) => members.iter_mut().for_each(|(key, member)| {
                let own =
                    schema.and_then(|schema| schema["properties"].get(key).or(schema.get("additionalProperties")));
                self.value(member, own, key.clone(), pointer::join(&format!("{place}/properties"), key));
            }),
            Value::Array(items) => items.iter_mut().enumerate().for_each(|(index, item)| {
                self.value(
                    item,
                    schema.and_then(|schema| schema.get("items")),
                    index.to_string(),
                    format!("{place}/items"),
                );
            }),
            _ => {}
        }
    }

    fn value(&mut self, value: &mut Value, schema: Option<&'a Value>, name: String, place: String) {
        let types = schema.map(|schema| JsonTypes::of(self.references.root(), schema));
        let is_declared = types.is_some_and(|types| !types.has_string() || types.names().count() < 4);
        let wants_string = is_declared && types.is_some_and(JsonTypes::has_string);
        let spelled =
            value.as_str().filter(|_| !wants_string).and_then(|text| serde_json::from_str::<Value>(text).ok());
        let spelled = spelled.filter(|spelled| !spelled.is_string());
        self.names.push(name);
        self.types.push((place.clone(), type_name(spelled.as_ref().unwrap_or(value))));
        match spelled {
            Some(spelled) => {
                *value = spelled;
                self.found.push(Place { name: self.names.join("."), types: self.types.clone(), is_declared });
            }
            None => self.children(value, schema, &place),
        }
        self.names.pop();
        self.types.pop();
    }
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
