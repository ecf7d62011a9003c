//! Takes keys out of a text before it is shared.
//!
//! The text may be half typed, so this scans it rather than parse it. A key is whatever follows a telling name
//! (a header, a flag, a variable, a JSON key), the password in an address, or a word with a well-known prefix.
//! Within tools and schemas, where `"token": "…"` is part of the problem being shared, only the last kind counts.

use crate::{Document, Span, shell, syntax};

pub(crate) const MARK: &str = "REDACTED";

/// Prefixes that vendors give their keys.
const KEY_PREFIXES: [&str; 8] = ["sk-", "hf_", "gsk_", "xai-", "nvapi-", "ghp_", "github_pat_", "AIza"];

/// `text` with `REDACTED` in the place of each key.
pub fn redact(text: &str) -> String {
    let text = without_credential_words(text);
    replace(&text, &constraint_spans(&text))
}

fn without_credential_words(text: &str) -> String {
    let plain = syntax::with_line_feeds(text);
    let span = syntax::unwrap(&plain);
    let (mut result, mut copied) = (String::new(), 0);
    if !text[span.clone()].starts_with(['{', '[']) {
        for (word, cleaned) in shell::secrets(&plain, &span) {
            result.extend([&text[copied..word.start], &cleaned]);
            copied = word.end;
        }
    }
    result + &text[copied..]
}

/// For a model's output, in which only a word with a well-known prefix is taken for a key.
pub(crate) fn redact_known(text: &str) -> String {
    replace(text, std::slice::from_ref(&(0..text.len())))
}

fn constraint_spans(text: &str) -> Vec<Span> {
    let Ok(document) = Document::parse(text) else { return Vec::new() };
    let keys = document.case().request.as_object().into_iter().flat_map(|request| request.keys());
    keys.filter(|key| {
        ["tools", "response_format", "structured_outputs"].contains(&key.as_str()) || key.starts_with("guided_")
    })
    .map(|key| document.locate(&format!("/{key}")).value)
    .collect()
}

fn replace(text: &str, kept: &[Span]) -> String {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let (mut result, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(start) = text[at..].find(is_word).map(|found| at + found) {
        at = text[start..].find(|c| !is_word(c)).map_or(text.len(), |length| start + length);
        let secret = if is_known_key(&text[start..at]) {
            Some(start..at)
        } else if kept.iter().any(|span| span.contains(&start)) {
            None
        } else {
            secret_after(text, start..at)
        };
        if let Some(secret) = secret.filter(|span| !span.is_empty() && !shell::is_variable(&text[span.clone()])) {
            result.push_str(&text[copied..secret.start]);
            result.push_str(MARK);
            (copied, at) = (secret.end, secret.end);
        }
    }
    result + &text[copied..]
}

fn is_known_key(word: &str) -> bool {
    let random = KEY_PREFIXES.iter().find_map(|prefix| word.strip_prefix(prefix));
    random.is_some_and(|rest| rest.len() >= 20 && rest.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase()))
}

pub(crate) fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace('-', "_");
    let is_marker = ["eos_", "bos_", "pad_", "unk_", "stop_"].iter().any(|kind| name.contains(kind));
    let endings = ["key", "keys", "token", "secret", "password", "passwd", "authorization", "auth", "cookie", "bearer"];
    !is_marker && endings.iter().any(|ending| name.ends_with(ending))
}

/// The secret that the word in `name` introduces.
fn secret_after(text: &str, name: Span) -> Option<Span> {
    let (before, word, after) = (&text[..name.start], &text[name.clone()], &text[name.end..]);
    let span_of = |part| syntax::span_in(text, part);
    if let Some(address) = after.strip_prefix("://") {
        return until(address, "/\"' \n\r\\").rsplit_once('@').map(|(user, _)| span_of(user));
    }
    if !is_secret_name(word) {
        return None;
    }
    if word.eq_ignore_ascii_case("bearer") {
        return Some(span_of(until(after.strip_prefix(' ')?, "\"' \n\r\\")));
    }
    let closed = after.trim_start_matches(['\\', '"', '\'', ']']);
    let separated = closed.trim_start().strip_prefix([':', '=']);
    let listed = || closed.strip_prefix([' ', ',']).filter(|_| word.starts_with("--"));
    let value = separated.or_else(listed)?.trim_start();
    let is_header = closed.starts_with(':') && (before.ends_with(['"', '\'', '\n']) || word.ends_with("orization"));
    let is_prose = closed.starts_with(':') && ["key", "keys", "token"].contains(&word.to_ascii_lowercase().as_str());
    let secret = if let Some(inner) = quoted(value.strip_prefix('[').unwrap_or(value).trim_start()) {
        inner
    } else if closed.len() < after.len() || value.starts_with(['{', '[', '-']) || is_prose {
        return None;
    } else if is_header {
        until(value, "\"'\n\r\\")
    } else {
        Some(until(value, "\"' \n\r\\&,)")).filter(|bare| !["null", "true", "false", "None"].contains(bare))?
    };
    Some(span_of(secret.strip_prefix("Bearer ").unwrap_or(secret)))
}

/// The inside of the quotes that `text` starts with. Within a shell's double quotes they are written `\"`.
fn quoted(text: &str) -> Option<&str> {
    if let Some(inner) = text.strip_prefix("\\\"") {
        return Some(until(inner, "\\\n"));
    }
    let inner = text.strip_prefix(['"', '\''])?;
    let mut escaped = false;
    let end = inner.find(|c: char| {
        let ends = c == '\n' || (!escaped && text.starts_with(c));
        escaped = c == '\\' && !escaped;
        ends
    });
    Some(&inner[..end.unwrap_or(inner.len())])
}

fn until<'a>(text: &'a str, ends: &str) -> &'a str {
    &text[..text.find(|c| ends.contains(c)).unwrap_or(text.len())]
}
