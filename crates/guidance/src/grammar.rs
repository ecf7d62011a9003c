//! A constraint -> the grammar that vLLM gives llguidance for it.

use llguidance::api::TopLevelGrammar;
use maskscope_analysis::GuidanceSource;
use serde_json::{Value, json};

use crate::{brief, ebnf};

/// Keywords whose value maps names to schemas.
const SCHEMA_MAPS: &str = "$defs definitions dependencies dependentSchemas patternProperties properties";

/// Keywords whose value is a schema or a list of them.
const SUBSCHEMAS: &str = "additionalItems additionalProperties allOf anyOf contains contentSchema else if items not \
    oneOf prefixItems propertyNames then unevaluatedItems unevaluatedProperties";

pub(crate) fn build(source: GuidanceSource<'_>, additional_properties: bool) -> Result<TopLevelGrammar, String> {
    let lark = match source {
        GuidanceSource::JsonSchema { schema, any_whitespace } => {
            return with_options(schema, any_whitespace, additional_properties).map(TopLevelGrammar::from_json_schema);
        }
        GuidanceSource::Regex(regex) => return Ok(TopLevelGrammar::from_regex(regex)),
        GuidanceSource::Choice(choices) => {
            format!("start: {}", choices.iter().map(|choice| json!(choice).to_string()).collect::<Vec<_>>().join(" | "))
        }
        GuidanceSource::Grammar(text) if is_lark(text) => text.to_owned(),
        GuidanceSource::Grammar(text) => ebnf::to_lark(text)?,
        GuidanceSource::StructuralTag(tag) => structures(tag)?,
    };
    TopLevelGrammar::from_lark_or_grammar_list(&lark).map_err(brief)
}

fn is_lark(text: &str) -> bool {
    text.lines().map(str::trim_start).any(|line| {
        line.starts_with("%llguidance")
            || line.strip_prefix("start").is_some_and(|rest| rest.trim_start().starts_with(':'))
    })
}

/// The schema with the server's settings in it. Its own `x-guidance` options win over them.
fn with_options(schema: &Value, any_whitespace: bool, additional_properties: bool) -> Result<Value, String> {
    if !schema.is_object() {
        return Err("llguidance takes only a schema that is an object".to_owned());
    }
    let mut schema = schema.clone();
    if !additional_properties {
        close_objects(&mut schema);
    }
    let mut options = json!({"whitespace_flexible": any_whitespace});
    if schema["x-guidance"].is_object() {
        llguidance::json_merge(&mut options, &schema["x-guidance"]);
    }
    schema["x-guidance"] = options;
    Ok(schema)
}

/// Forbids further keys in each schema that lists some and is silent on the rest.
fn close_objects(schema: &mut Value) {
    let mut pending = vec![schema];
    while let Some(schema) = pending.pop() {
        let lists_keys = ["properties", "patternProperties"].iter().any(|keyword| schema[keyword].is_object());
        let Value::Object(members) = schema else { continue };
        if lists_keys {
            members.entry("additionalProperties").or_insert(false.into());
        }
        for (keyword, value) in members {
            let is_in = |list: &str| list.split(' ').any(|entry| entry == keyword);
            match value {
                Value::Object(_) if is_in(SUBSCHEMAS) => pending.push(value),
                Value::Object(map) if is_in(SCHEMA_MAPS) => pending.extend(map.values_mut()),
                Value::Array(list) if is_in(SUBSCHEMAS) => pending.extend(list),
                _ => {}
            }
        }
    }
}

/// Free text with any number of tags in it. Only the legacy form of a structural tag reaches llguidance.
fn structures(tag: &Value) -> Result<String, String> {
    let (Some(triggers), Some(structures @ [_, ..])) =
        (tag["triggers"].as_array(), tag["structures"].as_array().map(Vec::as_slice))
    else {
        return Err("llguidance takes only a structural tag with `triggers` and `structures`".to_owned());
    };
    let names: Vec<_> = (0..structures.len()).map(|index| format!("call{index}")).collect();
    let mut lark = format!("start: ({})* rest\nrest: TEXT\nTEXT: /(.|\\n)*/\n", names.join(" | "));
    let literal = |text: &str| if text.is_empty() { String::new() } else { json!(text).to_string() };
    for (name, structure) in names.iter().zip(structures) {
        let (begin, end) =
            structure["begin"].as_str().zip(structure["end"].as_str()).ok_or("a structure needs `begin` and `end`")?;
        let trigger = triggers.iter().filter_map(Value::as_str).find(|trigger| begin.starts_with(trigger));
        let trigger = trigger
            .filter(|trigger| !trigger.is_empty())
            .ok_or_else(|| format!("no trigger starts {}", json!(begin)))?;
        // vLLM wraps the schema as a list of grammars, and llguidance then reads that wrapper as the schema. It has
        // no keyword that llguidance knows, so any JSON value passes.
        with_options(&structure["schema"], true, true)?;
        let body = format!("{} %json {{}} {}", literal(&begin[trigger.len()..]), literal(end));
        lark += &if trigger.starts_with('<') && trigger.ends_with('>') {
            format!("{name}: TEXT {trigger} {body}\n")
        } else {
            format!("{name}_lead[lazy]: TEXT {}\n{name}: {name}_lead {body}\n", literal(trigger))
        };
    }
    Ok(lark)
}
