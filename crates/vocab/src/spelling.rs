//! How a vocabulary spells bytes, and XGrammar's reading of each spelling.

use serde_json::Value;

use crate::model::Model;

/// The way a vocabulary's entries stand for bytes. Added tokens are read the same way, which is XGrammar's choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spelling {
    /// An entry is its own UTF-8.
    Raw,
    /// SentencePiece's: `▁` is a space, and `<0x0A>` is one byte.
    ByteFallback,
    /// GPT-2's: each byte has a printable character, such as `Ġ` for a space.
    ByteLevel,
}

/// The character that stands for each byte: itself if printable in Latin-1, else the next free one from U+0100.
pub(crate) const BYTE_CHARS: [char; 256] = {
    let (mut chars, mut byte, mut free) = (['\0'; 256], 0, 0x100);
    while byte < 256 {
        let printable = matches!(byte, 0x21..=0x7E | 0xA1..=0xAC | 0xAE..=0xFF);
        chars[byte] = char::from_u32(if printable { byte as u32 } else { free }).unwrap();
        free += !printable as u32;
        byte += 1;
    }
    chars
};

const CHAR_BYTES: [Option<u8>; 0x144] = {
    let (mut bytes, mut byte) = ([None; 0x144], 0);
    while byte < 256 {
        bytes[BYTE_CHARS[byte] as usize] = Some(byte as u8);
        byte += 1;
    }
    bytes
};

fn byte_of(c: char) -> Option<u8> {
    CHAR_BYTES.get(c as usize).copied().flatten()
}

impl Spelling {
    /// The entries decide where they plainly follow one spelling; otherwise the file's decoder does.
    pub(crate) fn detect(model: &Model, decoder: &Value) -> Self {
        let has_half =
            |entry: &dyn Fn(usize) -> String| (0..256).filter(|&byte| model.id(&entry(byte)).is_some()).count() >= 128;
        if has_half(&|byte| format!("<0x{byte:02X}>")) {
            return Self::ByteFallback;
        }
        let declared = Self::declared(decoder);
        let is_foreign = |entry: &&str| entry.chars().any(|c| byte_of(c).is_none());
        let looks_byte_level = || {
            has_half(&|byte| BYTE_CHARS[byte].into())
                && model.entries().into_iter().filter(is_foreign).count() * 100 <= model.count()
        };
        if declared == Self::ByteLevel || looks_byte_level() { Self::ByteLevel } else { declared }
    }

    fn declared(decoder: &Value) -> Self {
        let steps = decoder["decoders"].as_array().map_or(std::slice::from_ref(decoder), Vec::as_slice);
        let spelling = steps.iter().find_map(|step| match step["type"].as_str()? {
            "ByteLevel" => Some(Self::ByteLevel),
            "ByteFallback" => Some(Self::ByteFallback),
            _ => None,
        });
        spelling.unwrap_or(Self::Raw)
    }

    /// Appends the bytes that `entry` stands for.
    pub(crate) fn decode(self, entry: &str, bytes: &mut Vec<u8>) {
        match self {
            Self::Raw => bytes.extend_from_slice(entry.as_bytes()),
            Self::ByteFallback => match escaped_byte(entry) {
                Some(byte) => bytes.push(byte),
                None => entry.chars().for_each(|c| match c {
                    '▁' => bytes.push(b' '),
                    _ => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
                }),
            },
            Self::ByteLevel => decode_byte_level(entry, bytes),
        }
    }
}

fn escaped_byte(entry: &str) -> Option<u8> {
    let digits = entry.strip_prefix("<0x")?.strip_suffix('>').filter(|digits| digits.len() == 2)?;
    u8::from_str_radix(digits, 16).ok()
}

/// One character outside the alphabet leaves the whole entry as it is, and XGrammar stops reading at a NUL.
fn decode_byte_level(entry: &str, bytes: &mut Vec<u8>) {
    let start = bytes.len();
    for c in entry.chars() {
        match byte_of(c) {
            Some(byte) => bytes.push(byte),
            None if c == '\0' => return,
            None => {
                bytes.truncate(start);
                return bytes.extend_from_slice(entry.as_bytes());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected bytes are XGrammar 0.2.9's `decoded_vocab`.
    #[test]
    fn entries_decode_as_in_xgrammar() {
        let cases: &[(Spelling, &str, &[u8])] = &[
            (Spelling::ByteLevel, "Ġa", b" a"),
            (Spelling::ByteLevel, "Ńa", b"\xADa"),
            (Spelling::ByteLevel, "é", b"\xE9"),
            (Spelling::ByteLevel, "Ġ b", "Ġ b".as_bytes()),
            (Spelling::ByteLevel, "Ġ｜", "Ġ｜".as_bytes()),
            (Spelling::ByteLevel, "Ġ\0a", b" "),
            (Spelling::ByteLevel, "<0x41>", b"<0x41>"),
            (Spelling::ByteFallback, "<0x41>", b"A"),
            (Spelling::ByteFallback, "<0x4>", b"<0x4>"),
            (Spelling::ByteFallback, "▁a▁", b" a "),
            (Spelling::Raw, "▁Ġ", "▁Ġ".as_bytes()),
        ];
        for &(spelling, entry, expected) in cases {
            let mut bytes = Vec::new();
            spelling.decode(entry, &mut bytes);
            assert_eq!(bytes, expected, "{entry:?} in {spelling:?}");
        }
    }
}
