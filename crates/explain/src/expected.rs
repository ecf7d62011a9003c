//! What may come next, as phrases.

use maskscope_grammar::{Expr, Role, TokenName, TokenSet};
use maskscope_matcher::ByteSet;
use maskscope_session::source::Source;
use maskscope_session::text::{MANY, any_of, byte_class, name_or_quote, quote};
use maskscope_session::thread::Thread;
use rustc_hash::FxHashSet;

pub(crate) const WHITESPACE: &str = "whitespace";
pub(crate) const STOP: &str = "a stop token";

/// With more tools than this, a marker is quoted without the names that may follow it.
const NAMED_TOOLS: usize = 2;

pub(crate) fn phrases(source: &Source, threads: &[Thread], may_stop: bool) -> Vec<String> {
    let mut threads: Vec<_> = threads.iter().collect();
    threads.sort_by_key(|thread| (thread.is_whitespace(), thread.next.expr));
    // A number's digits are spread over many pieces, which would each get a phrase.
    let is_digits = |thread: &&Thread| {
        thread.literal().is_none_or(|text| text.len() == 1) && is_all(thread.next.bytes, u8::is_ascii_digit)
    };
    let digits =
        threads.iter().copied().filter(is_digits).fold(ByteSet::default(), |all, thread| all | thread.next.bytes);
    let each = threads.iter().map(|thread| if is_digits(thread) { class(digits) } else { phrase(source, thread) });
    let mut seen = FxHashSet::default();
    let mut phrases: Vec<_> = each.filter(|phrase| seen.insert(phrase.clone())).take(MANY).collect();
    phrases.extend(may_stop.then(|| STOP.to_owned()));
    phrases
}

fn phrase(source: &Source, thread: &Thread) -> String {
    if thread.is_whitespace() {
        return WHITESPACE.into();
    }
    match source.grammar.expr(thread.next.expr) {
        Expr::Literal(bytes) => literal(source, thread, bytes),
        Expr::Token(set) => tokens(set),
        _ if thread.role() == Role::FreeText && thread.next.bytes.len() > 128 => "free text".into(),
        _ => class(thread.next.bytes),
    }
}

fn literal(source: &Source, thread: &Thread, bytes: &[u8]) -> String {
    // Half a character cannot be shown.
    let offset = (0..=thread.next.offset).rfind(|&offset| bytes[offset] & 0xC0 != 0x80).unwrap_or(0);
    if let Some(key) = thread.key().filter(|key| offset < key.bytes.end) {
        return format!("the key {}", quote(key.name));
    }
    match thread.segments().into_iter().find(|segment| segment.is_tool_name() && offset < segment.bytes.end) {
        Some(name) if offset >= name.bytes.start => format!("the name {}", quote(&bytes[name.bytes])),
        Some(name) if source.decision().tools.len() > NAMED_TOOLS => name_or_quote(&bytes[offset..name.bytes.start]),
        _ => name_or_quote(&bytes[offset..]),
    }
}

fn is_all(bytes: ByteSet, test: fn(&u8) -> bool) -> bool {
    !bytes.is_empty() && bytes.iter().all(|byte| test(&byte))
}

fn class(bytes: ByteSet) -> String {
    match (bytes.len(), bytes.iter().next()) {
        (1, Some(only)) => name_or_quote(&[only]),
        (10, _) if is_all(bytes, u8::is_ascii_digit) => "a digit".into(),
        (22, _) if is_all(bytes, u8::is_ascii_hexdigit) => "a hex digit".into(),
        _ if is_all(bytes, |byte| byte & 0xC0 == 0x80) => "the rest of a UTF-8 character".into(),
        _ if bytes.iter().filter(u8::is_ascii).count() > 90 => "text".into(),
        _ => format!("one of {}", quote(byte_class(bytes))),
    }
}

fn tokens(set: &TokenSet) -> String {
    let name = |name: &TokenName| match name {
        TokenName::Id(id) => format!("#{id}"),
        TokenName::Text(text) => quote(&**text),
    };
    let names = any_of(&set.tokens.iter().map(name).collect::<Vec<_>>());
    match (set.negated, set.tokens.is_empty()) {
        (true, true) => "any token".into(),
        (true, false) => format!("any token but {names}"),
        (false, _) => format!("the token {names}"),
    }
}
