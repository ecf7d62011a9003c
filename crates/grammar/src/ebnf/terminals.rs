//! The strings, classes and counts of EBNF.

use crate::class::{CharSet, push_utf8};
use crate::cursor::Cursor;
use crate::error::Fault;
use crate::limits::MAX_COUNT;

/// Reads a string from after its opening quote.
pub(super) fn string(cursor: &mut Cursor) -> Result<Vec<u8>, Fault> {
    let start = cursor.at - 1;
    let mut bytes = Vec::new();
    loop {
        let value = match cursor.next() {
            Some('"') => return Ok(bytes),
            None | Some('\n' | '\r') => return Err(Fault::at(start, "this string is not closed on its line")),
            Some('\\') => cursor.c_escape().ok_or_else(|| Fault::at(cursor.at - 1, "this escape is not known"))?,
            Some(char) => char.into(),
        };
        push_utf8(&mut bytes, value);
    }
}

/// Reads a class from after its opening bracket.
pub(crate) fn class(cursor: &mut Cursor) -> Result<CharSet, Fault> {
    let start = cursor.at.saturating_sub(1);
    let negated = cursor.eat("^");
    let mut ranges = Vec::new();
    while !cursor.eat("]") {
        let first = member(cursor, start)?;
        let is_range = !cursor.rest().starts_with("-]") && cursor.eat("-");
        let last = if is_range { member(cursor, start)? } else { first };
        if last < first {
            return Err(Fault::at(start, "a range of the class is out of order"));
        }
        ranges.push((first, last));
    }
    let set = CharSet::new(ranges);
    Ok(if negated { set.complement() } else { set })
}

fn member(cursor: &mut Cursor, class_start: usize) -> Result<u32, Fault> {
    let start = cursor.at;
    match cursor.next() {
        None | Some('\n' | '\r') => Err(Fault::at(class_start, "this class is not closed on its line")),
        Some('\\') => cursor.c_escape().map(Ok).unwrap_or_else(|| match cursor.next() {
            Some(char) if "^$.*+()[]{}|-".contains(char) => Ok(char.into()),
            Some(char) if "dDwWsS".contains(char) => {
                Err(Fault::at(start, format!("`\\{char}` is not supported in a class; write out its ranges")))
            }
            _ => Err(Fault::at(start, "this escape is not known")),
        }),
        Some(char) => Ok(char.into()),
    }
}

/// Checks the counts of a repetition that starts at `offset`.
pub(crate) fn counts(min: u64, max: Option<u64>, offset: usize) -> Result<(u32, Option<u32>), Fault> {
    if max.is_some_and(|max| max < min) {
        return Err(Fault::at(offset, "the counts are out of order"));
    }
    if max.unwrap_or(min) > MAX_COUNT.into() {
        return Err(Fault { offset: Some(offset), ..Fault::too_many() });
    }
    Ok((min as u32, max.map(|max| max as u32)))
}
