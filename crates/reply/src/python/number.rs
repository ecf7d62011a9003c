//! Python's `int` and `float`, and how it prints a float.

use super::Value;

/// Python refuses to read or print a longer integer.
pub(super) const MAX_DIGITS: usize = 4300;

/// `int(text)`, in ASCII digits.
pub(crate) fn int(text: &str) -> Option<Value> {
    let text = ungrouped(text.trim())?;
    let digits = text.strip_prefix(['-', '+']).unwrap_or(&text);
    if digits.is_empty() || digits.len() > MAX_DIGITS || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    Some(Value::Int(match digits.trim_start_matches('0') {
        "" => "0".to_owned(),
        digits if text.starts_with('-') => format!("-{digits}"),
        digits => digits.to_owned(),
    }))
}

/// `float(text)`, in ASCII digits. It takes `nan` and `inf`.
pub(crate) fn float(text: &str) -> Option<f64> {
    ungrouped(text.trim())?.parse().ok()
}

/// Without its underscores, each of which must stand between two digits.
fn ungrouped(text: &str) -> Option<String> {
    let is_digit = |char: char| char.is_ascii_digit();
    let is_sound = |(at, _): (usize, &str)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    text.match_indices('_').all(is_sound).then(|| text.replace('_', ""))
}

impl Value {
    /// A float, or `int(number)` if it is whole.
    pub(crate) fn number(number: f64) -> Self {
        if number.fract() == 0.0 { Self::Int(format!("{:.0}", number + 0.0)) } else { Self::Float(number) }
    }
}

/// A float as `json.dumps` prints it.
pub(super) fn printed(number: f64) -> String {
    if !number.is_finite() {
        return number.to_string().replace("inf", "Infinity");
    }
    // Rust changes to an exponent at the same sizes as Python, but gives it no sign or padding.
    let shortest = format!("{number:?}");
    match shortest.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => shortest,
    }
}
