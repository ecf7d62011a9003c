//! Faults in a value: its type, its `enum`, or its number of items.

use maskscope_grammar::{ExprId, Role};
use maskscope_session::Cause;
use maskscope_session::text::{any_of, by_likeness, capitalized, count, name_or_quote, quote};
use serde_json::Value;

use crate::scene::Scene;
use crate::slot::{Slot, blame, blame_keyword, is_delimiter, written_value};
use crate::{Diagnosis, numbers, strings};

pub(crate) fn value(scene: &mut Scene) -> Option<Diagnosis> {
    if let Some(diagnosis) = outlined_enum(scene).or_else(|| string_attribute(scene)) {
        return Some(diagnosis);
    }
    let slot = Slot::at(scene)?;
    let rules = [listed, strings::shape, strings::length, strings::escape, numbers::number, wrong_type];
    let diagnosis = rules.iter().find_map(|rule| rule(scene, &slot))?;
    let label = format!("value of {}", slot.subject);
    let pointer = diagnosis.origin.as_ref().and_then(|origin| origin.pointer.clone());
    Some(diagnosis.at(pointer, label))
}

/// `enum` and `const`.
fn listed(scene: &Scene, slot: &Slot) -> Option<Diagnosis> {
    let is_open = |expr: &ExprId| {
        !matches!(scene.source.role(*expr), Role::Enum | Role::Constant | Role::Union | Role::Reference | Role::Null)
    };
    let (list, constant) = (slot.find(scene, Role::Enum), slot.find(scene, Role::Constant));
    let expr = list.or(constant).filter(|_| slot.has_begun || !slot.layers.iter().any(is_open))?;
    let mut values: Vec<&Value> = Vec::new();
    for &layer in slot.layers.iter().filter(|&&layer| scene.source.role(layer) == scene.source.role(expr)) {
        match (scene.source.value(layer)?, list) {
            (Value::Array(listed), Some(_)) => values.extend(listed),
            (value, _) => values.push(value),
        }
    }
    // Between markers, a string has no quotes.
    let is_quoted = |constant: &ExprId| scene.source.literal(*constant).is_some_and(|text| text.starts_with(b"\""));
    let is_bare = scene.source.decision().writes_elements() && !slot.layers.iter().any(is_quoted);
    let spell = |value: &&Value| value.as_str().filter(|_| is_bare).map_or_else(|| value.to_string(), str::to_owned);
    let (written, subject) = (slot.quoted(), &slot.subject);
    if let Some(same) = values.iter().find(|&&value| slot.parsed(false).as_ref() == Some(value)) {
        let message = format!(
            "{written} is a value of {subject}, but XGrammar takes only one spelling of it: {}.",
            quote(spell(same))
        );
        return Some(blame(scene, expr, Diagnosis::new(Cause::Escape, message)));
    }
    let spellings: Vec<_> = values.iter().map(spell).collect();
    let mut phrases: Vec<_> =
        by_likeness(&String::from_utf8_lossy(&slot.written), spellings.iter().map(String::as_str))
            .into_iter()
            .map(quote)
            .collect();
    phrases.extend(slot.find(scene, Role::Null).map(|_| quote("null")));
    let message = match slot.is_cut {
        true => format!(
            "No value of {subject} starts with {}; expected {}.",
            name_or_quote(&slot.written),
            any_of(&phrases)
        ),
        false => format!("{} is not a value of {subject}; expected {}.", capitalized(&written), any_of(&phrases)),
    };
    let hint = (slot.written == b"null")
        .then(|| "To allow `null`, list it in `enum`; neither `type` nor `nullable` adds it.".to_owned());
    Some(blame(scene, expr, Diagnosis::new(Cause::Enum, message).hint(hint)))
}

/// For GLM, vLLM spells an `enum` out as a choice of texts.
fn outlined_enum(scene: &mut Scene) -> Option<Diagnosis> {
    let thread = scene.threads.iter().find(|thread| thread.role() == Role::Text && thread.literal().is_some())?;
    let pointer = thread.place()?.pointer.filter(|pointer| pointer.ends_with("/enum"))?;
    let spell = |value: &Value| quote(value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    let values: Vec<_> = scene.source.request.pointer(&pointer)?.as_array()?.iter().map(spell).collect();
    let (written, subject) = (written_value(scene, scene.at - thread.next.offset).0, thread.subject(thread.next.expr));
    let message = format!("{} is not a value of {subject}; expected {}.", quote(written), any_of(&values));
    Some(Diagnosis::new(Cause::Enum, message).at(Some(pointer), format!("value of {subject}")))
}

/// DeepSeek's markup says whether a value is a string, and the grammar holds that to the schema.
fn string_attribute(scene: &Scene) -> Option<Diagnosis> {
    let thread = scene.threads.iter().find(|thread| thread.role() == Role::Punctuation)?;
    let (attribute, kind) = match thread.literal().filter(|_| scene.before().ends_with(b" string=\""))? {
        b" string=\"true\">" => ("true", "a string"),
        b" string=\"false\">" => ("false", "no string"),
        _ => return None,
    };
    let (property, subject) = (thread.innermost(&[Role::Property])?, thread.subject(thread.next.expr));
    let message = format!("{} is {kind}, so its markup must say `string=\"{attribute}\"`.", capitalized(&subject));
    Some(blame_keyword(scene, property, "type", Diagnosis::new(Cause::Type, message)))
        .filter(|_| scene.threads.len() == 1)
}

fn wrong_type(scene: &Scene, slot: &Slot) -> Option<Diagnosis> {
    // An array may end where an item may also begin, and whitespace has a sentence of its own.
    let is_due = scene.before().trim_ascii_end().ends_with(b":") && !scene.byte().is_ascii_whitespace();
    if !slot.has_begun && is_delimiter(scene.byte()) && scene.byte() != b'<' && !is_due {
        return None;
    }
    let phrase = |&expr: &ExprId| match scene.source.role(expr) {
        Role::Object => Some("an object".to_owned()),
        Role::Array => Some("an array".to_owned()),
        Role::String => Some("a string".to_owned()),
        Role::Integer => Some("an integer".to_owned()),
        Role::Number => Some("a number".to_owned()),
        Role::Boolean => Some("`true` or `false`".to_owned()),
        Role::Null => Some("`null`".to_owned()),
        Role::Constant => scene.source.value(expr).map(|value| quote(value.to_string())),
        _ => None,
    };
    let mut kinds: Vec<_> = slot.layers.iter().filter_map(phrase).collect();
    kinds.dedup();
    let kinds = if slot.find(scene, Role::Any).is_some() { "JSON".to_owned() } else { any_of(&kinds) };
    let message = format!("{} must be {kinds}, not {}.", capitalized(&slot.subject), slot.quoted());
    let expr =
        slot.find(scene, Role::Union).or(slot.layers.iter().copied().find(|&expr| scene.source.place(expr).is_some()));
    let nullable = expr.and_then(|expr| scene.source.value(expr)).is_some_and(|schema| schema["nullable"] == true);
    let hint = match &slot.written[..] {
        b"None" | b"True" | b"False" => {
            Some("That is Python's spelling; the grammar takes JSON's `null`, `true` and `false`.")
        }
        b"null" if nullable => Some("`nullable` is not JSON Schema; add \"null\" to `type`."),
        [b'\'', ..] => Some("JSON takes only double quotes."),
        [b'`', ..] if scene.is_at_start() => Some("The grammar leaves no room for a Markdown fence."),
        _ => None,
    };
    let diagnosis = Diagnosis::new(Cause::Type, message).hint(hint.map(str::to_owned));
    Some(match expr {
        Some(expr) if scene.source.role(expr) == Role::Union => blame(scene, expr, diagnosis),
        Some(expr) => blame_keyword(scene, expr, "type", diagnosis),
        None => diagnosis,
    })
}

/// An array that ends too early or goes on too long.
pub(crate) fn item_count(scene: &mut Scene) -> Option<Diagnosis> {
    let (thread, array) = scene.threads.iter().find_map(|thread| Some((thread, thread.container()?)))?;
    let schema = scene.source.value(array).filter(|_| scene.source.role(array) == Role::Array)?;
    let may_end = scene.threads.iter().any(|thread| thread.next.bytes.contains(b']'));
    let listed = schema["prefixItems"].as_array().map(|items| ("prefixItems", items.len() as u64));
    let bound = |keyword: &'static str| schema[keyword].as_u64().map(|number| (keyword, number)).or(listed);
    let (keyword, number, words) = match scene.byte() {
        b']' if !scene.before().trim_ascii_end().ends_with(b",") => {
            bound("minItems").map(|(keyword, least)| (keyword, least, "needs at least"))?
        }
        b',' if may_end && !scene.before().trim_ascii_end().ends_with(b"[") => {
            bound("maxItems").map(|(keyword, most)| (keyword, most, "takes at most"))?
        }
        _ => return None,
    };
    let subject = thread.subject(array);
    let message =
        format!("{} {words} {}, so {} is masked.", capitalized(&subject), count(number, "item"), quote([scene.byte()]));
    let pointer = blame_keyword(scene, array, keyword, Diagnosis::new(Cause::ItemCount, "")).origin?.pointer;
    Some(Diagnosis::new(Cause::ItemCount, message).at(pointer, format!("value of {subject}")))
}
