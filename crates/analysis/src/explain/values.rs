//! Faults in a value: its type, or a keyword that bounds it.

use maskscope_grammar::{ExprId, Role};
use serde_json::Value;

use super::scene::{Scene, is_word};
use super::{Diagnosis, capitalized};
use crate::lead::Lead;
use crate::text::{all_of, any_of, by_likeness, count, find, name_or_quote, quote};
use crate::{Cause, Schema, pointer};

/// How far back the start of a value is looked for. A longer one is quoted from there.
const MAX_VALUE_BYTES: usize = 400;

/// The value that the refusal is in, or that must begin there.
struct Slot {
    /// The pieces that describe it, over all alternatives.
    layers: Vec<ExprId>,
    subject: String,
    /// The value as the output has it, also past the refusal.
    written: Vec<u8>,
    has_begun: bool,
    /// Whether the text ends before the value does.
    is_cut: bool,
}

pub(super) fn value(scene: &mut Scene) -> Option<Diagnosis> {
    if let Some(diagnosis) = outlined_enum(scene) {
        return Some(diagnosis);
    }
    let slot = Slot::at(scene)?;
    let rules = [listed, string, number, wrong_type];
    let diagnosis = rules.iter().find_map(|rule| rule(scene, &slot))?;
    let label = format!("value of {}", slot.subject);
    let pointer = diagnosis.origin.as_ref().and_then(|origin| origin.pointer.clone());
    Some(diagnosis.at(pointer, label))
}

impl Slot {
    fn at(scene: &mut Scene) -> Option<Self> {
        let slot_of = |lead: &Lead| lead.value_layers().last().copied().filter(|_| !lead.is_whitespace());
        let previous = scene.takers_before(scene.at);
        let is_numeric = |byte: u8| is_word(byte) || b".+-".contains(&byte);
        let runs_on = is_numeric(scene.byte()) && scene.before().last().copied().is_some_and(is_numeric);
        let goes_on = |slot: &ExprId| scene.leads.iter().any(|lead| slot_of(lead) == Some(*slot));
        // A number that could end here is not at fault for a misplaced comma.
        let could_end = scene.may_stop || scene.leads.iter().any(|lead| slot_of(lead).is_none());
        let begun = previous
            .iter()
            .filter_map(slot_of)
            .find(|slot| runs_on || (goes_on(slot) && !(could_end && is_delimiter(scene.byte()))));
        let slot = begun.or_else(|| {
            scene
                .leads
                .iter()
                .find_map(slot_of)
                .filter(|slot| !previous.iter().any(|lead| slot_of(lead) == Some(*slot)))
        })?;
        let leads: Vec<_> =
            scene.leads.iter().chain(&previous).filter(|lead| slot_of(lead) == Some(slot)).cloned().collect();
        let mut start = scene.at;
        while begun.is_some()
            && scene.at - start < MAX_VALUE_BYTES
            && scene.takers_before(start).iter().any(|lead| slot_of(lead) == Some(slot))
        {
            start -= 1;
        }
        let mut layers: Vec<_> = leads.iter().flat_map(Lead::value_layers).collect();
        layers.sort();
        layers.dedup();
        let (written, is_cut) = written_value(scene, start);
        Some(Self { layers, subject: leads.first()?.subject(slot), written, has_begun: begun.is_some(), is_cut })
    }

    fn find(&self, scene: &Scene, role: Role) -> Option<ExprId> {
        self.layers.iter().copied().find(|&expr| scene.source.role(expr) == role)
    }

    /// The subschema of a piece that points at one of its keywords, or at itself.
    fn schema<'a>(scene: &Scene<'a>, expr: ExprId) -> Option<&'a Value> {
        let at = scene.source.grammar.pointer(expr)?;
        let is_keyword =
            matches!(scene.source.role(expr), Role::Pattern | Role::Format | Role::Length | Role::Enum | Role::Union);
        scene.source.constraint_at(if is_keyword { pointer::parent(&at) } else { &at })
    }

    /// The written value; a bare text stands for a string.
    fn parsed(&self, as_string: bool) -> Option<Value> {
        let json = serde_json::from_slice::<Value>(&self.written).ok().filter(|value| !as_string || value.is_string());
        json.or_else(|| as_string.then(|| String::from_utf8_lossy(self.written.trim_ascii()).into()))
            .filter(|_| !self.is_cut)
    }

    /// Whether JSON Schema itself has nothing against the value.
    fn is_valid(&self, schema: &Value, as_string: bool) -> bool {
        self.parsed(as_string)
            .is_some_and(|value| Schema::new(schema).is_ok_and(|schema| schema.check(&value).is_empty()))
    }

    fn quoted(&self) -> String {
        match self.is_cut {
            true => format!("a value that starts with {}", name_or_quote(&self.written)),
            false => name_or_quote(&self.written),
        }
    }
}

fn is_delimiter(byte: u8) -> bool {
    b",}]<".contains(&byte) || byte.is_ascii_whitespace()
}

/// The value that starts at `start`, and whether the text ends first.
fn written_value(scene: &Scene, start: usize) -> (Vec<u8>, bool) {
    let (text, read) = (&scene.text[start..], scene.at - start);
    let closer = scene.source.decision().family.and_then(|family| family.argument_closer());
    let is_in_json = scene.text[..start].trim_ascii_end().last().is_none_or(|byte| b":[,".contains(byte));
    let end = match (closer.filter(|_| !is_in_json), text.first()) {
        (Some(closer), _) => find(text, closer.as_bytes()),
        (None, Some(b'"' | b'{' | b'[')) => {
            let mut values = serde_json::Deserializer::from_slice(text).into_iter::<serde::de::IgnoredAny>();
            let broken_string =
                || text.iter().skip(read.max(1)).position(|&byte| byte == b'"').map(|end| read.max(1) + end + 1);
            values.next().and_then(Result::ok).map(|_| values.byte_offset()).or_else(broken_string)
        }
        (None, _) => text[read..].iter().position(|&byte| is_delimiter(byte)).map(|end| (read + end).max(1)),
    };
    let value = &text[..end.unwrap_or(text.len())];
    (if value.trim_ascii().is_empty() { value } else { value.trim_ascii() }.to_vec(), end.is_none())
}

fn blame(scene: &Scene, expr: ExprId, diagnosis: Diagnosis) -> Diagnosis {
    diagnosis.at(scene.source.request_pointer(expr), "")
}

/// Blames a keyword of the subschema that `expr` was compiled from.
fn blame_keyword(scene: &Scene, expr: ExprId, keyword: &str, diagnosis: Diagnosis) -> Diagnosis {
    let pointer = scene.source.request_pointer(expr).map(|at| {
        let candidates = [format!("{at}/{keyword}"), format!("{}/{keyword}", pointer::parent(&at))];
        candidates.into_iter().find(|pointer| scene.source.request.pointer(pointer).is_some()).unwrap_or(at)
    });
    diagnosis.at(pointer, "")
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
    let is_bare = !slot.written.starts_with(b"\"") && scene.source.decision().writes_elements();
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
    let lead = scene.leads.iter().find(|lead| lead.role() == Role::Text && lead.literal().is_some())?;
    let pointer = lead.place()?.pointer.filter(|pointer| pointer.ends_with("/enum"))?;
    let spell = |value: &Value| quote(value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    let values: Vec<_> = scene.source.request.pointer(&pointer)?.as_array()?.iter().map(spell).collect();
    let (written, subject) = (written_value(scene, scene.at - lead.next.offset).0, lead.subject(lead.next.expr));
    let message = format!("{} is not a value of {subject}; expected {}.", quote(written), any_of(&values));
    Some(Diagnosis::new(Cause::Enum, message).at(Some(pointer), format!("value of {subject}")))
}

fn string(scene: &Scene, slot: &Slot) -> Option<Diagnosis> {
    let (subject, instead) = (&slot.subject, scene.instead());
    let shaped = slot.find(scene, Role::Pattern).or(slot.find(scene, Role::Format));
    if let Some(expr) = shaped.or_else(|| shaped_and_complete(scene, slot)) {
        let schema = Slot::schema(scene, expr)?;
        let (cause, keyword) = match scene.source.role(expr) {
            Role::Format => (Cause::Format, "format"),
            Role::String if schema.get("pattern").is_none() => (Cause::Format, "format"),
            _ => (Cause::Pattern, "pattern"),
        };
        let shape = quote(schema[keyword].as_str()?);
        let message = format!(
            "{} does not fit the {keyword} {shape} of {subject}: expected {instead}, not {}.",
            capitalized(&slot.quoted()),
            scene.found()
        );
        let is_anchored = schema[keyword].as_str().is_some_and(|text| text.starts_with('^') && text.ends_with('$'));
        let hint = match cause == Cause::Pattern && slot.is_valid(schema, true) {
            true if is_anchored => Some("JSON Schema accepts this value, but XGrammar matches the pattern against the text as it is written.".to_owned()),
            true => Some("JSON Schema accepts this value, but XGrammar makes a pattern match the whole string. Add `.*` where more may stand.".to_owned()),
            false => None,
        };
        return Some(blame_keyword(scene, expr, keyword, Diagnosis::new(cause, message).hint(hint)));
    }
    let plain = slot.find(scene, Role::String).filter(|_| slot.has_begun);
    let bounded = |expr: &ExprId| {
        scene.source.value(*expr).is_some_and(|schema| schema.get("maxLength").or(schema.get("minLength")).is_some())
    };
    if let Some(expr) = slot.find(scene, Role::Length).or(plain.filter(bounded)) {
        return length(scene, slot, expr);
    }
    let message = match scene.byte() {
        byte @ ..b' ' => {
            let escape = Value::from(char::from(byte).to_string()).to_string();
            format!("In {subject}, {} must be written as {}.", name_or_quote(&[byte]), quote(escape.trim_matches('"')))
        }
        _ if scene.before().ends_with(b"\\") => {
            format!("{} in {subject} is not a JSON escape.", quote(&scene.text[scene.at - 1..=scene.at]))
        }
        _ => format!("Expected {instead} in {subject}, not {}.", scene.found()),
    };
    Some(blame(scene, plain?, Diagnosis::new(Cause::Escape, message)))
}

/// A string whose pattern has run out, so that only its closing quote is left.
fn shaped_and_complete(scene: &Scene, slot: &Slot) -> Option<ExprId> {
    let string = slot.find(scene, Role::String).filter(|_| slot.has_begun)?;
    scene.source.value(string)?.get("pattern").map(|_| string)
}

fn length(scene: &Scene, slot: &Slot, expr: ExprId) -> Option<Diagnosis> {
    let (schema, subject) = (Slot::schema(scene, expr)?, &slot.subject);
    let bound = |keyword: &'static str| Some((keyword, schema[keyword].as_u64()?));
    let has_room = scene.leads.iter().any(|lead| lead.next.bytes.contains(b'a'));
    let (keyword, diagnosis) = match scene.byte() {
        b'\\' if has_room => {
            let (keyword, _) = bound("maxLength").or(bound("minLength"))?;
            let message = format!(
                "{} has `{keyword}`, so XGrammar masks the backslash: the model can write no newline, quote or backslash in it.",
                capitalized(subject)
            );
            let hint = "Remove the length bound, and check the length after generation.";
            (keyword, Diagnosis::new(Cause::Escape, message).hint(hint.to_owned()))
        }
        b'"' if has_room => {
            let (keyword, least) = bound("minLength")?;
            let message = format!(
                "{} needs at least {}, so the string cannot end yet.",
                capitalized(subject),
                count(least, "character")
            );
            (keyword, Diagnosis::new(Cause::Length, message))
        }
        _ if has_room => return None,
        _ => {
            let (keyword, most) = bound("maxLength")?;
            let message = format!(
                "{} takes at most {}, so {} must follow.",
                capitalized(subject),
                count(most, "character"),
                scene.instead()
            );
            (keyword, Diagnosis::new(Cause::Length, message))
        }
    };
    Some(blame_keyword(scene, expr, keyword, diagnosis))
}

const BOUNDS: [(&str, &str); 4] =
    [("minimum", "at least"), ("exclusiveMinimum", "above"), ("maximum", "at most"), ("exclusiveMaximum", "below")];

fn number(scene: &Scene, slot: &Slot) -> Option<Diagnosis> {
    let starts_number = slot.written.first().is_some_and(|byte| byte.is_ascii_digit() || *byte == b'-');
    let expr = [Role::Range, Role::Number, Role::Integer]
        .into_iter()
        .find_map(|role| slot.find(scene, role))
        .filter(|_| starts_number)?;
    let (schema, subject, written) = (scene.source.value(expr).unwrap_or(&Value::Null), &slot.subject, slot.quoted());
    let is_integer = slot.find(scene, Role::Number).is_none()
        && (slot.find(scene, Role::Integer).is_some() || schema["type"] == "integer");
    if is_integer && b".eE".contains(&scene.byte()) {
        let message =
            format!("{} must be an integer, with no fraction or exponent, not {written}.", capitalized(subject));
        return Some(blame_keyword(scene, expr, "type", Diagnosis::new(Cause::Type, message)));
    }
    let bounds: Vec<_> = BOUNDS.into_iter().filter(|(keyword, _)| schema[keyword].is_number()).collect();
    let is_number = serde_json::from_slice::<f64>(&slot.written).is_ok() || (slot.written == b"-" && slot.is_cut);
    let Some(&(first, _)) = bounds.first().filter(|_| is_number || (slot.is_cut && b"eE".contains(&scene.byte())))
    else {
        let message = format!(
            "{} is not a number as JSON writes it; expected {} in {subject}.",
            capitalized(&written),
            scene.instead()
        );
        return Some(blame(scene, expr, Diagnosis::new(Cause::Syntax, message)));
    };
    let decimals = scene.before().iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let is_fraction = scene.before()[..scene.at - decimals].ends_with(b".");
    let limit = match scene.byte() {
        b'e' | b'E' => Some("an exponent"),
        b'0'..=b'9' if is_fraction && decimals >= 6 => Some("a seventh decimal"),
        _ => None,
    };
    if let Some(limit) = limit {
        let kept = quote(slot.written.iter().take_while(|byte| !b"eE".contains(byte)).copied().collect::<Vec<_>>());
        let message =
            format!("{} has a range, so XGrammar masks {limit}, as in {}.", capitalized(subject), quote(&slot.written));
        let hint = (limit == "an exponent")
            .then(|| format!("The model is left with {kept}, which may be a very different value."));
        return Some(blame_keyword(scene, expr, first, Diagnosis::new(Cause::Range, message).hint(hint)));
    }
    let phrases: Vec<_> = bounds.iter().map(|(keyword, words)| format!("{words} {}", schema[keyword])).collect();
    let message = format!("{} must be {}, not {written}.", capitalized(subject), all_of(&phrases));
    let violation = slot.parsed(false).and_then(|value| Schema::new(schema).ok()?.check(&value).into_iter().next());
    let hint = slot
        .is_valid(schema, false)
        .then(|| "JSON Schema accepts this value, but XGrammar does not take this spelling of it.".to_owned());
    let keyword = violation.map_or(first.to_owned(), |violation| violation.keyword);
    Some(blame_keyword(scene, expr, &keyword, Diagnosis::new(Cause::Range, message).hint(hint)))
}

fn wrong_type(scene: &Scene, slot: &Slot) -> Option<Diagnosis> {
    // An array or object may end where a value may also begin, and whitespace has a sentence of its own.
    if !slot.has_begun && is_delimiter(scene.byte()) && scene.byte() != b'<' {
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
pub(super) fn item_count(scene: &mut Scene) -> Option<Diagnosis> {
    let (lead, array) = scene.leads.iter().find_map(|lead| Some((lead, lead.container()?)))?;
    let schema = scene.source.value(array).filter(|_| scene.source.role(array) == Role::Array)?;
    let may_end = scene.leads.iter().any(|lead| lead.next.bytes.contains(b']'));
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
    let subject = lead.subject(array);
    let message =
        format!("{} {words} {}, so {} is masked.", capitalized(&subject), count(number, "item"), quote([scene.byte()]));
    let pointer = blame_keyword(scene, array, keyword, Diagnosis::new(Cause::ItemCount, "")).origin?.pointer;
    Some(Diagnosis::new(Cause::ItemCount, message).at(pointer, format!("value of {subject}")))
}
