//! Python's names and numbers.

use crate::python::{Value, float, int};

const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";

pub(super) fn is_keyword(word: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword == word)
}

pub(super) fn is_identifier(word: &str) -> bool {
    word.starts_with(|first: char| first.is_alphabetic() || first == '_') && !word.contains('.')
}

/// Whether it is a name, or names joined by dots.
pub(super) fn is_path(word: &str) -> bool {
    word.split('.').all(|part| is_identifier(part) && !is_keyword(part))
}

/// Whether `next` belongs to the name or number that begins with `word`.
pub(super) fn continues(word: &str, next: char) -> bool {
    let in_exponent = || word.ends_with(['e', 'E']) && float(&word[..word.len() - 1]).is_some() && !is_path(word);
    next.is_alphanumeric() || matches!(next, '_' | '.') || matches!(next, '+' | '-') && in_exponent()
}

pub(super) fn number(word: &str, is_negative: bool, takes_leading_zeros: bool) -> Option<Value> {
    let sign = if is_negative { "-" } else { "" };
    let lower = word.to_ascii_lowercase();
    let based = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|base| lower.starts_with(base.0));
    if let Some((_, radix)) = based {
        return int(&format!("{sign}{}", u128::from_str_radix(&lower[2..].replace('_', ""), radix).ok()?));
    }
    if !word.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    match int(&format!("{sign}{word}")) {
        Some(value) if word.starts_with('0') && value.is_truthy() && !takes_leading_zeros => None,
        None if lower.contains(['.', 'e']) => float(&format!("{sign}{word}")).map(Value::Float),
        value => value,
    }
}
