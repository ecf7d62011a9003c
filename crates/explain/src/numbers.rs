//! Faults in a number: its kind, its spelling or its range.

use maskscope_grammar::Role;
use maskscope_session::Cause;
use maskscope_session::text::{all_of, capitalized, quote};
use serde_json::Value;

use crate::Diagnosis;
use crate::scene::Scene;
use crate::slot::{Slot, blame, blame_keyword};

const BOUNDS: [(&str, &str); 4] =
    [("minimum", "at least"), ("exclusiveMinimum", "above"), ("maximum", "at most"), ("exclusiveMaximum", "below")];

/// The decimals that XGrammar allows in a number with a range.
const DECIMALS: usize = 6;

pub(crate) fn number(scene: &Scene, slot: &Slot) -> Option<Diagnosis> {
    slot.written.first().filter(|byte| byte.is_ascii_digit() || **byte == b'-')?;
    let expr = [Role::Range, Role::Number, Role::Integer].into_iter().find_map(|role| slot.find(scene, role))?;
    let schema = scene.source.value(expr).unwrap_or(&Value::Null);
    let (subject, written) = (capitalized(&slot.subject), slot.quoted());
    if slot.find(scene, Role::Number).is_none() && b".eE".contains(&scene.byte()) {
        let message = format!("{subject} must be an integer, with no fraction or exponent, not {written}.");
        return Some(blame_keyword(scene, expr, "type", Diagnosis::new(Cause::Type, message)));
    }
    let bounds: Vec<_> = BOUNDS.into_iter().filter(|(keyword, _)| schema[keyword].is_number()).collect();
    // A token may hold just the start of a number.
    let read = |ending: &[u8]| serde_json::from_slice::<f64>(&[&slot.written, ending].concat()).ok();
    let value = read(b"").or_else(|| read(b"1").filter(|_| slot.is_cut));
    let (Some(&(first, _)), Some(value)) = (bounds.first(), value) else {
        let message = format!("{subject} must be a number as JSON writes it, not {written}.");
        return Some(blame(scene, expr, Diagnosis::new(Cause::Syntax, message)));
    };
    if let Some(diagnosis) = precision(scene, slot) {
        return Some(blame_keyword(scene, expr, first, diagnosis));
    }
    let phrases: Vec<_> = bounds.iter().map(|(keyword, words)| format!("{words} {}", schema[keyword])).collect();
    let message = format!("{subject} must be {}, not {written}.", all_of(&phrases));
    let broken = bounds.iter().map(|(keyword, _)| *keyword).find(|keyword| breaks(value, keyword, schema));
    let hint = "JSON Schema accepts this value, but XGrammar does not take this spelling of it.";
    let diagnosis =
        Diagnosis::new(Cause::Range, message).hint(slot.is_valid(scene, schema, false).then(|| hint.to_owned()));
    Some(blame_keyword(scene, expr, broken.unwrap_or(first), diagnosis))
}

fn breaks(value: f64, keyword: &str, schema: &Value) -> bool {
    schema[keyword].as_f64().is_some_and(|bound| match keyword {
        "minimum" => value < bound,
        "exclusiveMinimum" => value <= bound,
        "maximum" => value > bound,
        _ => value >= bound,
    })
}

/// What a range masks whatever the number's size.
fn precision(scene: &Scene, slot: &Slot) -> Option<Diagnosis> {
    let digits = scene.before().iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let is_fraction = scene.before()[..scene.at - digits].ends_with(b".");
    let (masked, hint) = match scene.byte() {
        b'e' | b'E' => {
            let kept = quote(slot.written.split(|byte| b"eE".contains(byte)).next()?);
            ("an exponent", Some(format!("The model is left with {kept}, which may be a very different value.")))
        }
        b'0'..=b'9' if is_fraction && digits >= DECIMALS => ("a seventh decimal", None),
        _ => return None,
    };
    let (subject, written) = (capitalized(&slot.subject), quote(&slot.written));
    let message = format!("{subject} has a range, so XGrammar masks {masked}, as in {written}.");
    Some(Diagnosis::new(Cause::Range, message).hint(hint))
}
