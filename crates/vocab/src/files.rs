//! Tells apart the files that a user or the hub supplies, and names what is wrong with one.

use std::fmt::Display;

use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::hub::{CONFIG_FILES, TEMPLATE_FILES, VOCABULARY_FILES};
use crate::{LoadError, MAX_TOKENS};

/// The largest tokenizer file that is read. Callers can check it before they read or download one.
pub const MAX_FILE_BYTES: usize = 128 << 20;

/// Names uploaded files by their contents, as `sha256:` and 16 hex digits, whatever their names and order.
pub fn content_hash(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> String {
    let mut digests: Vec<_> = files.iter().map(|(_, bytes)| Sha256::digest(bytes)).collect();
    digests.sort();
    let digest = Sha256::digest(digests.concat());
    digest[..8].iter().fold("sha256:".to_owned(), |name, byte| format!("{name}{byte:02x}"))
}

/// One supplied file.
#[derive(Clone, Copy)]
pub(crate) struct File<'a> {
    pub(crate) name: &'a str,
    pub(crate) bytes: &'a [u8],
}

/// Picks the file of tokens. A whole folder may be passed, so the usual names win over any other.
pub(crate) fn vocabulary_file<'a>(files: &[File<'a>]) -> Result<File<'a>, LoadError> {
    let candidates = files.iter().filter(|file| file.role(CONFIG_FILES).or(file.role(TEMPLATE_FILES)).is_none());
    let best = candidates.min_by_key(|file| file.role(VOCABULARY_FILES).unwrap_or(usize::MAX));
    best.copied().ok_or(LoadError::NoVocabulary)
}

/// Finds the config file that the hub calls `name`.
pub(crate) fn config_file<'a>(files: &[File<'a>], name: &str) -> Option<File<'a>> {
    files.iter().find(|file| file.role(CONFIG_FILES).is_some_and(|role| CONFIG_FILES[role] == name)).copied()
}

/// Finds the template file that the hub calls `name`.
pub(crate) fn template_file<'a>(files: &[File<'a>], name: &str) -> Option<File<'a>> {
    files.iter().find(|file| file.role(&[name]).is_some()).copied()
}

impl<'a> File<'a> {
    /// Which of `names` this file was saved from, as in `qwen3_tokenizer_config (1).json`.
    fn role(&self, names: &[&str]) -> Option<usize> {
        let name = self.name.to_ascii_lowercase();
        let (stem, extension) = name.rsplit_once('.')?;
        let stem = stem.trim_end_matches(|c: char| c.is_ascii_digit() || " ()-_".contains(c));
        let name = format!("{}.{extension}", stem.strip_suffix(" copy").unwrap_or(stem));
        names.iter().position(|usual| name.ends_with(usual))
    }

    /// The contents as text, unless they are one of the things that people get in place of the file.
    pub(crate) fn text(&self) -> Result<&'a str, LoadError> {
        let file = self.name.to_owned();
        if self.bytes.len() > MAX_FILE_BYTES {
            return Err(LoadError::TooLarge { file });
        }
        let bytes = self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(self.bytes);
        match bytes {
            [b'\n', _, b'\n', 1..=31, ..] if !bytes.trim_ascii().starts_with(b"{") => {
                return Err(LoadError::SentencePiece { file });
            }
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => return Err(self.wrong("UTF-16 text: save it as UTF-8")),
            [0x1F, 0x8B, ..] | [b'P', b'K', 3, 4, ..] => return Err(self.wrong("an archive: unpack it first")),
            _ => {}
        }
        match str::from_utf8(bytes) {
            Ok(text) if text.trim().is_empty() => Err(self.wrong("empty: download it again")),
            Ok(text) if text.starts_with("version https://git-lfs") => Err(LoadError::LfsPointer { file }),
            Ok(text) if text.trim_start().starts_with('<') => Err(self.wrong("a web page: download the raw file")),
            Ok(text) => Ok(text),
            Err(error) if error.error_len().is_none() => Err(LoadError::CutOff { file }),
            Err(_) => Err(self.wrong("a binary file, not a tokenizer: use the model's tokenizer.json")),
        }
    }

    /// Reads JSON that came from this file.
    pub(crate) fn parse<'t, T: Deserialize<'t>>(&self, json: &'t str) -> Result<T, LoadError> {
        serde_json::from_str(json).map_err(|error| match error.is_eof() {
            true => LoadError::CutOff { file: self.name.to_owned() },
            false => self.invalid(error),
        })
    }

    /// Refuses a token count, or a highest id, past the limit before anything is allocated for it.
    pub(crate) fn check_size(&self, tokens: u64) -> Result<usize, LoadError> {
        let size = usize::try_from(tokens).ok().filter(|&size| size <= MAX_TOKENS);
        size.ok_or_else(|| LoadError::TooManyTokens { file: self.name.to_owned(), tokens })
    }

    pub(crate) fn wrong(&self, found: &'static str) -> LoadError {
        LoadError::WrongFile { file: self.name.to_owned(), found }
    }

    pub(crate) fn invalid(&self, reason: impl Display) -> LoadError {
        // Parsers quote the offending value, which can be most of the file.
        LoadError::Invalid { file: self.name.to_owned(), reason: format!("{:.300}", reason.to_string()) }
    }
}
