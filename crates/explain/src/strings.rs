//! Faults in a string: its pattern, format, length or escapes.

use maskscope_grammar::Role;
use maskscope_session::Cause;
use maskscope_session::text::{capitalized, count, name_or_quote, quote};
use serde_json::Value;

use crate::Diagnosis;
use crate::scene::{Scene, first_character};
use crate::slot::{Slot, blame_keyword};

const WHOLE_MATCH_HINT: &str = "JSON Schema accepts this value, but XGrammar makes a pattern match the whole string. \
                                Add `.*` where more may stand.";
const SPELLING_HINT: &str = "JSON Schema accepts this value, but XGrammar matches the pattern against the text as it \
                             is written.";

/// `pattern` and `format`.
pub(crate) fn shape(scene: &Scene, slot: &Slot) -> Option<Diagnosis> {
    // Once a pattern has run out, only the string's closing quote is left of it.
    let run_out = || slot.find(scene, Role::String).filter(|_| slot.has_begun && !takes_text(scene));
    let expr = slot.find(scene, Role::Pattern).or(slot.find(scene, Role::Format)).or_else(run_out)?;
    let schema = Slot::schema(scene, expr)?;
    let is_pattern = scene.source.role(expr) != Role::Format && schema.get("pattern").is_some();
    let (cause, keyword) = if is_pattern { (Cause::Pattern, "pattern") } else { (Cause::Format, "format") };
    let shape = schema[keyword].as_str()?;
    let (written, subject, instead, found) =
        (capitalized(&slot.quoted()), &slot.subject, scene.instead(), scene.found());
    let message =
        format!("{written} does not fit the {keyword} {} of {subject}: expected {instead}, not {found}.", quote(shape));
    let hint = if shape.starts_with('^') && shape.ends_with('$') { SPELLING_HINT } else { WHOLE_MATCH_HINT };
    let hint = (is_pattern && slot.is_valid(scene, schema, true)).then(|| hint.to_owned());
    Some(blame_keyword(scene, expr, keyword, Diagnosis::new(cause, message).hint(hint)))
}

fn takes_text(scene: &Scene) -> bool {
    scene.threads.iter().any(|thread| thread.next.bytes.contains(b'z') && thread.next.bytes.contains(b' '))
}

/// `minLength` and `maxLength`.
pub(crate) fn length(scene: &Scene, slot: &Slot) -> Option<Diagnosis> {
    let expr = slot.find(scene, Role::Length).or(slot.find(scene, Role::String).filter(|_| slot.has_begun))?;
    let (schema, subject) = (Slot::schema(scene, expr)?, capitalized(&slot.subject));
    let bound = |keyword: &'static str| Some((keyword, schema[keyword].as_u64()?));
    let (keyword, diagnosis) = match scene.byte() {
        0x80..=0xBF => return None,
        _ if !takes_text(scene) => {
            let (keyword, most) = bound("maxLength").filter(|_| slot.find(scene, Role::Length).is_some())?;
            let (most, instead) = (count(most, "character"), scene.instead());
            (
                keyword,
                Diagnosis::new(Cause::Length, format!("{subject} takes at most {most}, so {instead} must follow.")),
            )
        }
        b'\\' | ..b' ' => {
            let (keyword, _) = bound("maxLength").or(bound("minLength"))?;
            let message = format!(
                "{subject} has `{keyword}`, so XGrammar masks the backslash: the model can write no newline, quote or \
                 backslash in it."
            );
            let hint = "Remove the length bound, and check the length after generation.";
            (keyword, Diagnosis::new(Cause::Escape, message).hint(hint.to_owned()))
        }
        b'"' => {
            let (keyword, least) = bound("minLength")?;
            let message = format!("{subject} needs at least {}, so it cannot end yet.", count(least, "character"));
            (keyword, Diagnosis::new(Cause::Length, message))
        }
        _ => return None,
    };
    Some(blame_keyword(scene, expr, keyword, diagnosis))
}

/// What no JSON string may hold, whatever its schema.
pub(crate) fn escape(scene: &Scene, slot: &Slot) -> Option<Diagnosis> {
    let is_string = slot.find(scene, Role::String).is_some() || slot.written.starts_with(b"\"");
    let subject = Some(&slot.subject).filter(|_| slot.has_begun && is_string)?;
    let message = match scene.byte() {
        _ if scene.before().ends_with(b"\\") && !takes_text(scene) => {
            format!("{} in {subject} is not a JSON escape.", quote([b"\\", first_character(scene.ahead())].concat()))
        }
        byte @ ..b' ' if takes_text(scene) => {
            let escape = Value::from(char::from(byte).to_string()).to_string();
            format!("In {subject}, {} must be written as {}.", name_or_quote(&[byte]), quote(escape.trim_matches('"')))
        }
        byte @ 0x80.. if takes_text(scene) => {
            format!("{} starts no UTF-8 character, so it cannot stand in {subject}.", quote([byte]))
        }
        _ => format!("Expected {} in {subject}, not {}.", scene.instead(), scene.found()),
    };
    Some(
        Diagnosis::new(Cause::Escape, message)
            .at(slot.layers.iter().find_map(|&expr| scene.source.request_pointer(expr)), ""),
    )
}
