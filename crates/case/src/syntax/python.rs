//! Overwrites what only Python writes with JSON of the same length, and bounds the nesting on the way.

use crate::error::Fault;
use crate::limits::MAX_NESTING;

pub(super) fn to_json(text: &str) -> Result<String, Fault> {
    let mut json = String::with_capacity(text.len());
    let mut depth = 0_usize;
    while let Some(first) = text[json.len()..].chars().next() {
        let at = json.len();
        let rest = &text[at..];
        match first {
            '"' | '\'' => json.push_str(quoted(rest)),
            '/' if rest.starts_with("//") => json.push_str(line(rest)),
            '/' if rest.starts_with("/*") => json.push_str(&rest[..rest[2..].find("*/").map_or(rest.len(), |n| n + 4)]),
            '#' => json.push_str(&" ".repeat(line(rest).len())),
            '{' | '[' | '(' => {
                depth += 1;
                if depth > MAX_NESTING {
                    let message =
                        format!("objects and arrays nest more than {MAX_NESTING} deep here, which is the limit");
                    return Err(Fault::past_limit(at..at + 1, message));
                }
                json.push(if first == '(' { '[' } else { first });
            }
            '}' | ']' | ')' => {
                depth = depth.saturating_sub(1);
                json.push(if first == ')' { ']' } else { first });
            }
            _ if first.is_alphabetic() => json.push_str(word(rest)),
            _ => json.push(first),
        }
    }
    Ok(json)
}

pub(super) fn line(text: &str) -> &str {
    &text[..text.find(['\n', '\r']).unwrap_or(text.len())]
}

/// The string literal that `text` starts with, or all of `text` if it never ends.
fn quoted(text: &str) -> &str {
    let bytes = text.as_bytes();
    let mut at = 1;
    while let Some(&byte) = bytes.get(at) {
        if byte == bytes[0] {
            return &text[..=at];
        }
        at += if byte == b'\\' { 2 } else { 1 };
    }
    text
}

fn word(text: &str) -> &str {
    match &text[..text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())] {
        "True" => "true",
        "False" => "false",
        "None" => "null",
        other => other,
    }
}
