//! Bytes and lists as people read them.

use std::fmt::Write;

/// The most characters of a user's text that a sentence quotes.
const QUOTED_CHARACTERS: usize = 60;

/// The most alternatives that a sentence lists.
const LISTED: usize = 6;

/// A token's text with nothing invisible.
pub(crate) fn visible(bytes: &[u8]) -> String {
    spell(bytes, |character| match character {
        ' ' => Some("␣"),
        '\n' => Some("⏎"),
        '\t' => Some("⇥"),
        _ => None,
    })
}

/// Text for one line: spaces stay, and the rest of the invisible is escaped.
pub(crate) fn one_line(bytes: &[u8]) -> String {
    spell(bytes, |character| match character {
        '\n' => Some("\\n"),
        '\t' => Some("\\t"),
        _ => None,
    })
}

fn spell(bytes: &[u8], symbol: impl Fn(char) -> Option<&'static str>) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match symbol(character) {
                Some(symbol) => text.push_str(symbol),
                None if is_invisible(character) => text.extend(character.escape_default()),
                None => text.push(character),
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02X}");
        }
    }
    text
}

fn is_invisible(character: char) -> bool {
    let formats = matches!(
        character,
        '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}'
    );
    formats || character.is_control() || (character.is_whitespace() && character != ' ')
}

/// Cuts text to `most` characters, ending in `…` if any are lost.
pub(crate) fn shorten(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        None => text.to_owned(),
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
    }
}

/// Text between backticks.
pub(crate) fn quote(bytes: impl AsRef<[u8]>) -> String {
    let bytes = bytes.as_ref();
    let head = &bytes[..bytes.len().min(QUOTED_CHARACTERS * 4 + 4)];
    format!("`{}`", shorten(&one_line(head), QUOTED_CHARACTERS))
}

/// As [`quote`], but a lone whitespace character, which backticks would hide, is named.
pub(crate) fn name_or_quote(bytes: &[u8]) -> String {
    match bytes {
        b" " => "a space".into(),
        b"\n" => "a newline".into(),
        b"\t" => "a tab".into(),
        b"\r" => "a carriage return".into(),
        b"`" => "a backtick".into(),
        _ => quote(bytes),
    }
}

/// "a, b or c".
pub(crate) fn any_of(phrases: &[String]) -> String {
    list(phrases, "or")
}

/// "a, b and c".
pub(crate) fn all_of(phrases: &[String]) -> String {
    list(phrases, "and")
}

fn list(phrases: &[String], last_word: &str) -> String {
    match phrases {
        [] => "nothing".into(),
        [only] => only.clone(),
        _ if phrases.len() > LISTED => {
            format!("{} {last_word} {} more", phrases[..LISTED - 1].join(", "), phrases.len() - (LISTED - 1))
        }
        [most @ .., last] => format!("{} {last_word} {last}", most.join(", ")),
    }
}

/// "1 item", "2 items".
pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
