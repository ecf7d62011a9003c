//! The text that a model would have written for the calls that a client got.
//!
//! A rebuilt text is a guess, so it adds nothing that the reply gives no ground for: a call that breaks off is left
//! open, with no closer for the masks to refuse.

use maskscope_case::Call;
use maskscope_serving::{Constraint, Decision};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value, json};

/// Stands where the text is to end. It is a private-use character, which no format escapes.
const END: &str = "\u{f8ff}";

/// The calls in the model's own format, as its chat template writes them.
///
/// The text ends within the first call whose arguments break off, or within the last one if `is_cut_off`.
pub fn rebuild_calls(decision: &Decision, calls: &[Call], is_cut_off: bool) -> String {
    let open = calls.iter().position(|call| breaks_off(decision, call));
    let open = open.or(calls.len().checked_sub(1).filter(|_| is_cut_off));
    let calls = &calls[..open.map_or(calls.len(), |open| open + 1)];
    let spell = |(index, call): (usize, &Call)| match Some(index) == open {
        true => open_arguments(decision, &call.arguments) + END,
        false => whole_arguments(decision, &call.arguments),
    };
    let arguments: Vec<_> = calls.iter().enumerate().map(spell).collect();
    let pairs: Vec<_> = calls.iter().zip(&arguments).map(|(call, arguments)| (&*call.name, &**arguments)).collect();
    let text = decision.write_calls(&pairs);
    match open {
        Some(_) => before(text, END),
        None => without_empty_line(decision, &pairs, text),
    }
}

/// Whether a call's text cannot be rebuilt to its end. Where the model writes JSON, a parser passes even broken JSON
/// on. Where it writes elements the JSON is the parser's own, and says nothing of the text from its first fault on.
pub(crate) fn breaks_off(decision: &Decision, call: &Call) -> bool {
    match decision.writes_elements() {
        true => serde_json::from_str::<Map<_, _>>(&call.arguments).is_err(),
        false => serde_json::from_str::<IgnoredAny>(&call.arguments).is_err_and(|error| error.is_eof()),
    }
}

fn whole_arguments(decision: &Decision, json: &str) -> String {
    // A parser puts back the spaces that a compact grammar forbade.
    let is_respelled =
        decision.writes_elements() || matches!(decision.constraint, Some(Constraint::Json { compact: true, .. }));
    serde_json::from_str(json)
        .ok()
        .filter(|_| is_respelled)
        .map_or(json.to_owned(), |value| decision.write_arguments(&value))
}

/// Arguments up to the last byte that the model is known to have written.
fn open_arguments(decision: &Decision, json: &str) -> String {
    if !decision.writes_elements() {
        return whole_arguments(decision, json);
    }
    let Some((mut members, key, value)) = up_to_last_value(json) else { return String::new() };
    // Some formats name a value's type ahead of it, so the stand-in has that type.
    let (stand_in, known) = match value.as_bytes().first() {
        Some(b'"') => (json!(END), string_so_far(value)),
        Some(b'{') => (json!({END: 0}), value.to_owned()),
        Some(b'[') => (json!([END]), value.to_owned()),
        Some(b't' | b'f') => (json!(true), value.to_owned()),
        Some(b'n') => (Value::Null, value.to_owned()),
        _ => (json!(u64::MAX), value.to_owned()),
    };
    let spelled = stand_in.as_str().map_or_else(|| decision.write_json(&stand_in), str::to_owned);
    members.shift_remove(&key);
    members.insert(key, stand_in);
    before(decision.write_arguments(&members.into()), &spelled) + &known
}

/// Of an object's text that may break off: the members before the last, and the last one's key and value as written.
/// Even a value that looks whole may have been cut, and closed by the parser.
fn up_to_last_value(json: &str) -> Option<(Map<String, Value>, String, &str)> {
    let mut entries = Vec::new();
    let mut rest = json.trim_start().strip_prefix('{');
    while let Some((key, after)) = rest.and_then(first::<String>)
        && let Some(written) = after.trim_start().strip_prefix(':').map(str::trim_start).filter(|it| !it.is_empty())
    {
        let (value, after) = first::<Value>(written).unwrap_or((Value::Null, ""));
        entries.push((key, value, &written[..written.len() - after.len()]));
        rest = after.trim_start().strip_prefix(',');
    }
    let (key, _, written) = entries.pop()?;
    Some((entries.into_iter().map(|(key, value, _)| (key, value)).collect(), key, written))
}

/// The value that `json` starts with, and the text after it.
fn first<T: DeserializeOwned>(json: &str) -> Option<(T, &str)> {
    let mut values = serde_json::Deserializer::from_str(json).into_iter();
    Some((values.next()?.ok()?, &json[values.byte_offset()..]))
}

/// What a JSON string says, if it may lack its closing quote and end within an escape.
fn string_so_far(json: &str) -> String {
    const LONGEST_ESCAPE: usize = r"\ud83d\ude00".len();
    let mut ends = (json.len().saturating_sub(LONGEST_ESCAPE)..=json.len()).rev();
    ends.find_map(|end| Some(first(&format!("{}\"", json.get(..end)?))?.0)).unwrap_or_default()
}

fn before(mut text: String, mark: &str) -> String {
    text.truncate(text.rfind(mark).unwrap_or(text.len()));
    text
}

/// A template puts each argument on a line of its own, so a call with none has no empty line in their place, even
/// where the grammar wants one.
fn without_empty_line(decision: &Decision, calls: &[(&str, &str)], text: String) -> String {
    if !decision.writes_elements() || calls.iter().all(|(_, arguments)| !arguments.is_empty()) {
        return text;
    }
    let marked: Vec<_> =
        calls.iter().map(|&(name, arguments)| (name, if arguments.is_empty() { END } else { arguments })).collect();
    decision.write_calls(&marked).replace(&format!("\n{END}\n"), "\n").replace(END, "")
}
