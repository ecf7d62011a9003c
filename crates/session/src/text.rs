//! Bytes and lists as people read them.

use std::fmt::Write;
use std::ops::RangeInclusive;

use maskscope_grammar::CharClass;
use maskscope_matcher::ByteSet;

use crate::sort::sort_by_rank;

/// The most characters of a user's text that a sentence quotes.
const QUOTED_CHARACTERS: usize = 60;

/// The most alternatives that a sentence lists.
const LISTED: usize = 6;

/// Lists of alternatives may be cut at this length, so a sentence does not count them from here on.
pub const MANY: usize = 200;

/// Of more names than this, only those that start most alike are searched for a near miss.
const MAX_COMPARED: usize = 2000;
const NEAR: f64 = 0.75;

/// A token's text with nothing invisible.
pub fn visible(bytes: &[u8]) -> String {
    spell(bytes, |character| match character {
        ' ' => Some("␣"),
        '\n' => Some("⏎"),
        '\t' => Some("⇥"),
        _ => None,
    })
}

/// Text for one line: spaces stay, and the rest of the invisible is escaped.
pub fn one_line(bytes: &[u8]) -> String {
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
                None if character.is_ascii_control() && character != '\r' => {
                    let _ = write!(text, "\\x{:02X}", u32::from(character));
                }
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
pub fn shorten(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        None => text.to_owned(),
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
    }
}

/// Text between backticks.
pub fn quote(bytes: impl AsRef<[u8]>) -> String {
    let bytes = bytes.as_ref();
    let head = &bytes[..bytes.len().min(QUOTED_CHARACTERS * 4 + 4)];
    // Front ends set what stands between backticks as code, so the text's own become a lookalike.
    format!("`{}`", shorten(&one_line(head), QUOTED_CHARACTERS).replace('`', "\u{2CB}"))
}

/// As [`quote`], but a lone whitespace character, which backticks would hide, is named.
pub fn name_or_quote(bytes: &[u8]) -> String {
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
pub fn any_of(phrases: &[String]) -> String {
    list(phrases, "or")
}

/// "a, b and c".
pub fn all_of(phrases: &[String]) -> String {
    list(phrases, "and")
}

fn list(phrases: &[String], last_word: &str) -> String {
    match phrases {
        [] => "nothing".into(),
        [only] => only.clone(),
        _ if phrases.len() >= MANY => format!("{} {last_word} many more", phrases[..LISTED - 1].join(", ")),
        _ if phrases.len() > LISTED => {
            format!("{} {last_word} {} more", phrases[..LISTED - 1].join(", "), phrases.len() - (LISTED - 1))
        }
        [most @ .., last] => format!("{} {last_word} {last}", most.join(", ")),
    }
}

/// "1 item", "2 items".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Where `needle` first stands in `text`.
pub fn find(text: &[u8], needle: &[u8]) -> Option<usize> {
    (0..=text.len().checked_sub(needle.len())?).find(|&start| text[start..].starts_with(needle))
}

/// A set of bytes as a regex would write it, such as `[0-9]` or `[^"\\]`.
pub fn byte_class(bytes: ByteSet) -> String {
    let is_wide = bytes.iter().filter(u8::is_ascii).count() > 80;
    let members: Vec<u8> =
        if is_wide { (!bytes).iter().filter(u8::is_ascii).collect() } else { bytes.iter().collect() };
    // The last ASCII control adds only noise to a negated class.
    let members: Vec<u8> = members.into_iter().filter(|&byte| !is_wide || byte != 0x7F).collect();
    let escapes = is_wide || members.len() > 1;
    let member =
        |byte: &u8| format!("{}{}", if escapes && b"\\]".contains(byte) { "\\" } else { "" }, visible(&[*byte]));
    let spelled = members.chunk_by(|before, after| before + 1 == *after).map(|run| match run {
        [first, _, .., last] => format!("{}-{}", member(first), member(last)),
        _ => run.iter().map(member).collect(),
    });
    let spelled: String = spelled.collect();
    match members.len() {
        0 if is_wide => "any".into(),
        _ if is_wide => format!("[^{spelled}]"),
        1 => spelled,
        _ => format!("[{spelled}]"),
    }
}

/// Names in their own order if a sentence can list them all, and otherwise those most like `written` first.
pub fn by_likeness<'a>(written: &str, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut names: Vec<_> = names.collect();
    let is_long = names.len() > LISTED;
    if names.len() > MAX_COMPARED {
        let shared_start =
            |name: &&str| written.bytes().zip(name.bytes()).take_while(|(one, other)| one == other).count();
        names.sort_by_cached_key(|name| std::cmp::Reverse((*name == written, shared_start(name))));
        names.truncate(MAX_COMPARED);
    }
    let distance = |name: &&str| match likeness(written, name) {
        likeness if is_long || likeness >= NEAR => (1000.0 * (1.0 - likeness)) as usize,
        _ => usize::MAX,
    };
    sort_by_rank(&mut names, distance);
    names
}

pub fn is_near_miss(written: &str, name: &str) -> bool {
    likeness(written, name) >= NEAR
}

/// From 0 to 1. Case, separators and the order of words count for nothing, since models get just those wrong.
fn likeness(one: &str, other: &str) -> f64 {
    let words = |text: &str| {
        let text: String = text.chars().take(QUOTED_CHARACTERS).collect();
        text.to_lowercase().split(|character: char| !character.is_alphanumeric()).map(str::to_owned).collect::<Vec<_>>()
    };
    let (mut one, mut other) = (words(one), words(other));
    let in_order = strsim::normalized_damerau_levenshtein(&one.concat(), &other.concat());
    one.sort();
    other.sort();
    in_order.max(strsim::normalized_damerau_levenshtein(&one.concat(), &other.concat()))
}

/// A set of characters as a regex would write it.
pub fn character_class(class: &CharClass) -> String {
    let spell = |code: &u32| {
        char::from_u32(*code).map_or(format!("\\u{{{code:x}}}"), |known| visible(known.to_string().as_bytes()))
    };
    let range = |range: &RangeInclusive<u32>| match range.start() == range.end() {
        true => spell(range.start()),
        false => format!("{}-{}", spell(range.start()), spell(range.end())),
    };
    format!("[{}{}]", if class.negated { "^" } else { "" }, class.ranges.iter().map(range).collect::<String>())
}

pub fn capitalized(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
