//! Takes keys out of a text before it is shared.
//!
//! The text may be half typed, so this scans it rather than parse it. A key is a word with a well-known prefix, the
//! password in an address, or what follows a telling name (a header, a flag, a variable, a JSON key).
//!
//! Names tell less in some places. Within tools and schemas, `"token": "…"` is part of the problem being shared, so
//! only the prefix counts. In messages, and after a word as common as `key`, the value must also look random.

use crate::tree::Node;
use crate::{Document, Span, shell, syntax};

pub(crate) const MARK: &str = "REDACTED";

/// Prefixes that vendors give their keys.
const KEY_PREFIXES: [&str; 8] = ["sk-", "hf_", "gsk_", "xai-", "nvapi-", "ghp_", "github_pat_", "AIza"];

/// Keys of a request, a tool or a schema that hold what constrains the output. So does any `guided_…`.
const CONSTRAINTS: &str = "tools response_format structured_outputs text output_config parameters inputSchema \
    input_schema parametersJsonSchema schema properties $defs";

/// Keys of a request that hold the conversation.
const CONVERSATION: &str = "messages input instructions system prompt";

/// What it takes for a word to count as a key.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Proof {
    Name,
    NameAndRandomness,
    Prefix,
}

/// `text` with `REDACTED` in the place of each key.
pub fn redact(text: &str) -> String {
    let text = without_credential_words(text);
    replace(&text, &guarded_spans(&text))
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
    replace(text, &[(0..text.len(), Proof::Prefix)])
}

/// The places in which a name alone shows no key, in order and apart.
fn guarded_spans(text: &str) -> Vec<(Span, Proof)> {
    let proof = |key: &str| match key {
        _ if key.starts_with("guided_") || CONSTRAINTS.split_whitespace().any(|known| known == key) => {
            Some(Proof::Prefix)
        }
        _ => CONVERSATION.split(' ').any(|known| known == key).then_some(Proof::NameAndRandomness),
    };
    if let Ok(document) = Document::parse(text) {
        let guarded = |(key, node): &(String, Node)| Some((node.span.clone(), proof(key)?));
        let mut spans: Vec<_> = document.request.members().iter().filter_map(guarded).collect();
        spans.sort_by_key(|(span, _)| span.start);
        return spans;
    }
    // In half-typed text such a key's value reaches to its closing bracket, if it has one yet.
    let (mut spans, mut at) = (Vec::new(), 0);
    while let Some(opener) = text[at..].find(['{', '[']).map(|found| at + found) {
        let before = text[at..opener].trim_end_matches([' ', ':', '=', '"', '\'', '\\']);
        at = opener + 1;
        if let Some(proof) = before.rsplit(|c: char| !c.is_alphanumeric() && !"_$".contains(c)).next().and_then(proof) {
            let mut depth = 0;
            let closes = |c: char| {
                depth += i32::from("{[".contains(c)) - i32::from("}]".contains(c));
                depth == 0
            };
            at = text[opener..].find(closes).map_or(text.len(), |length| opener + length);
            spans.push((opener..at, proof));
        }
    }
    spans
}

fn replace(text: &str, guarded: &[(Span, Proof)]) -> String {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let (mut result, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(start) = text[at..].find(is_word).map(|found| at + found) {
        at = text[start..].find(|c| !is_word(c)).map_or(text.len(), |length| start + length);
        let secret = if is_known_key(&text[start..at]) {
            Some(start..at)
        } else if is_secret_name(&text[start..at]) || text[at..].starts_with("://") {
            let around = guarded[..guarded.partition_point(|(span, _)| span.start <= start)].last();
            secret_after(
                text,
                start..at,
                around.filter(|(span, _)| start < span.end).map_or(Proof::Name, |found| found.1),
            )
        } else {
            None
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

/// Whether a value could be a generated key rather than a word.
fn looks_random(value: &str) -> bool {
    let has = |kind: fn(&u8) -> bool| value.bytes().any(|byte| kind(&byte));
    let is_token = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~+/=".contains(&byte));
    value.len() >= 16 && is_token && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
}

/// Whether `name` is a credential's wherever it stands, unlike `key`, `sort_key` or `page_token`.
fn is_telling(name: &str, before: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let is_common = ["key", "keys", "token", "bearer"].iter().any(|ending| lower.ends_with(ending));
    let marks = ["api", "access", "auth", "secret", "private", "hf", "hub", "session", "refresh", "subscription"];
    let is_variable = name.contains('_') && !name.contains(char::is_lowercase);
    !is_common
        || is_variable
        || name.starts_with("--")
        || before.ends_with(['?', '&'])
        || marks.iter().any(|mark| lower.contains(mark))
}

/// The secret that the word in `name` introduces.
fn secret_after(text: &str, name: Span, proof: Proof) -> Option<Span> {
    let secret = value_after(text, name.clone()).filter(|_| proof != Proof::Prefix)?;
    let is_address = text[name.end..].starts_with("://");
    let is_named = proof == Proof::Name && is_telling(&text[name.clone()], &text[..name.start]);
    (is_address || is_named || looks_random(&text[secret.clone()])).then_some(secret)
}

fn value_after(text: &str, name: Span) -> Option<Span> {
    let (before, word, after) = (&text[..name.start], &text[name.clone()], &text[name.end..]);
    let span_of = |part| syntax::span_in(text, part);
    if let Some(address) = after.strip_prefix("://") {
        return until(address, "/\"' \n\r\\")
            .rsplit_once('@')
            .filter(|(user, _)| user.contains(':') || looks_random(user))
            .map(|(user, _)| span_of(user));
    }
    if word.eq_ignore_ascii_case("bearer") {
        return Some(span_of(until(after.strip_prefix(' ')?, "\"' \n\r\\")));
    }
    let closed = after.trim_start_matches(['\\', '"', '\'', ']']);
    // YAML has the value on the next line, as `value: …` after `name: HF_TOKEN`, or as the item after a flag.
    let next_line = closed.strip_prefix(['\r', '\n']).map(str::trim_start);
    let in_yaml = next_line.and_then(|line| line.strip_prefix(if word.starts_with("--") { "- " } else { "value: " }));
    if let Some(value) = in_yaml.filter(|value| !value.starts_with('-')) {
        return Some(span_of(quoted(value).unwrap_or(until(value, " \n\r"))));
    }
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
