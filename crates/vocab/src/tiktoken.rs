//! Reads a tiktoken file: one token a line, in base64, with its rank.
//!
//! The file holds neither the split pattern nor the special tokens; a model's own code supplies those, so they are
//! listed here by model. The ranks become merges for the BPE that `tokenizer.json` files use, which keeps a second
//! BPE and regex engine out of the page.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::pre_tokenizers::split::{Split, SplitPattern};
use tokenizers::{AddedToken, PreTokenizerWrapper, SplitDelimiterBehavior};

use crate::bpe::{Bpe, Options};
use crate::config::Config;
use crate::files::File;
use crate::lexicon::{Lexicon, Listing};
use crate::load::Source;
use crate::model::Model;
use crate::spelling::{BYTE_CHARS, Spelling};
use crate::{LoadError, TokenId};

/// Finding a token's merges takes time quadratic in its length. Real ones have at most 256 bytes.
const MAX_TOKEN_BYTES: usize = 1024;

/// Kimi and Llama 3 both keep this many ids after the ranks for special tokens.
const RESERVED: usize = 256;

const LLAMA3_SPECIALS: &[&str] = &[
    "begin_of_text",
    "end_of_text",
    "reserved_special_token_0",
    "reserved_special_token_1",
    "finetune_right_pad_id",
    "step_id",
    "start_header_id",
    "end_header_id",
    "eom_id",
    "eot_id",
    "python_tag",
    "image",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Kimi,
    Llama3,
    /// Llama 4 and OpenAI's `o200k`.
    O200k,
    Other,
}

/// Whether `text` begins like a tiktoken file.
pub(crate) fn is_tiktoken(text: &str) -> bool {
    text.trim_start().lines().next().and_then(parse_line).is_some()
}

pub(crate) fn read(file: File<'_>, text: &str, config: &Config) -> Result<Source, LoadError> {
    let entries = entries(file, text)?;
    let family = Family::of(entries.len(), config);
    let added = family.added_tokens(file, entries.len(), config)?;
    let mut listing = Listing::default();
    entries.iter().zip(0..).for_each(|(entry, id)| listing.push(entry, TokenId(id)));
    let lexicon = Lexicon::new(listing);
    if lexicon.count() < entries.len() || BYTE_CHARS.iter().any(|c| lexicon.find(&c.to_string()).is_none()) {
        return Err(file.invalid("every byte must have a token, and no token may appear twice"));
    }
    let merges = merges(&entries, &lexicon);
    let model = Bpe::new(lexicon, merges.into_iter(), Options { prefers_whole_words: true, ..Options::default() });
    Ok(Source {
        model: Model::Bpe(model.map_err(|error| file.invalid(error))?),
        pre_tokenizer: Some(family.pre_tokenizer().map_err(|error| file.invalid(error))?),
        normalizer: None,
        spelling: Spelling::ByteLevel,
        added,
    })
}

fn parse_line(line: &str) -> Option<(Vec<u8>, usize)> {
    let (token, rank) = line.trim().split_once(' ')?;
    Some((BASE64_STANDARD.decode(token).ok()?, rank.parse().ok()?))
}

/// The tokens in rank order, in the byte-level spelling.
fn entries(file: File<'_>, text: &str) -> Result<Vec<String>, LoadError> {
    let lines: Vec<&str> = text.trim().lines().collect();
    file.check_size(lines.len() as u64)?;
    let entry = |(index, line): (usize, &&str)| match parse_line(line) {
        Some((bytes, rank)) if rank == index && bytes.len() <= MAX_TOKEN_BYTES => {
            Ok(bytes.iter().map(|&byte| BYTE_CHARS[usize::from(byte)]).collect())
        }
        _ if index + 1 == lines.len() => Err(LoadError::CutOff { file: file.name.to_owned() }),
        _ => Err(file.invalid(format!(
            "line {} must be a token of at most {MAX_TOKEN_BYTES} bytes in base64, then the rank {index}",
            index + 1
        ))),
    };
    lines.iter().enumerate().map(entry).collect()
}

/// tiktoken joins whichever neighbours make the token of lowest rank, so every way to split a token is a merge.
fn merges<'a>(entries: &'a [String], lexicon: &Lexicon) -> Vec<(&'a str, &'a str)> {
    let splits = entries.iter().flat_map(|entry| entry.char_indices().skip(1).map(|(at, _)| entry.split_at(at)));
    splits.filter(|&(left, right)| lexicon.find(left).and(lexicon.find(right)).is_some()).collect()
}

impl Family {
    fn of(ranks: usize, config: &Config) -> Self {
        let names_kimi = config.tokenizer.get("auto_map").is_some_and(|code| code.to_string().contains("kimi"));
        match ranks {
            _ if names_kimi || config.model_type().starts_with("kimi") => Self::Kimi,
            163_584 => Self::Kimi,
            128_000 => Self::Llama3,
            199_998 | 200_000 => Self::O200k,
            _ => Self::Other,
        }
    }

    /// The tokens that follow the `ranks` ordinary ones, with a placeholder for each id that the config skips.
    fn added_tokens(self, file: File<'_>, ranks: usize, config: &Config) -> Result<Vec<AddedToken>, LoadError> {
        let listed = config.added_tokens.iter().flatten().map(|(id, token)| (*id as usize, token));
        let listed: HashMap<usize, &AddedToken> = listed.filter(|(id, _)| *id >= ranks).collect();
        let (Some(&first), Some(&last)) = (listed.keys().min(), listed.keys().max()) else {
            return match self {
                Self::Llama3 => Ok((0..RESERVED).map(llama3_special).collect()),
                _ => Err(LoadError::NeedsConfig { file: file.name.to_owned() }),
            };
        };
        // A file that lost whole lines is well formed; only the gap before the special tokens shows it.
        if first - ranks >= RESERVED {
            return Err(LoadError::CutOff { file: file.name.to_owned() });
        }
        let end = if self == Self::Kimi { (last + 1).max(ranks + RESERVED) } else { last + 1 };
        // Kimi's own class leaves placeholders as ordinary text; Transformers' converter makes them special.
        let placeholder =
            |id| AddedToken::from(format!("<|reserved_token_{id}|>"), self != Self::Kimi).normalized(false);
        Ok((ranks..end).map(|id| listed.get(&id).map_or_else(|| placeholder(id), |&token| token.clone())).collect())
    }

    fn pre_tokenizer(self) -> tokenizers::Result<PreTokenizerWrapper> {
        let split = Split::new(SplitPattern::Regex(self.pattern()), SplitDelimiterBehavior::Isolated, false)?;
        Ok(Sequence::new(vec![split.into(), ByteLevel::new(false, false, false).into()]).into())
    }

    /// The pattern that cuts text into words, which merges never cross.
    fn pattern(self) -> String {
        const CONTRACTION: &str = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
        const LEAD: &str = r"[^\r\n\p{L}\p{N}]?";
        let cased_words = |only: &str| {
            let upper = format!(r"[\p{{Lu}}\p{{Lt}}\p{{Lm}}\p{{Lo}}\p{{M}}{only}]");
            let lower = format!(r"[\p{{Ll}}\p{{Lm}}\p{{Lo}}\p{{M}}{only}]");
            format!("{LEAD}{upper}*{lower}+{CONTRACTION}?|{LEAD}{upper}+{lower}*{CONTRACTION}?")
        };
        let (words, after_punctuation) = match self {
            Self::Kimi => (format!(r"\p{{Han}}+|{}", cased_words(r"&&[^\p{Han}]")), r"\r\n"),
            Self::O200k => (cased_words(""), r"\r\n/"),
            Self::Llama3 | Self::Other => (format!(r"{CONTRACTION}|{LEAD}\p{{L}}+"), r"\r\n"),
        };
        format!(r"{words}|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[{after_punctuation}]*|\s*[\r\n]+|\s+(?!\S)|\s+")
    }
}

fn llama3_special(index: usize) -> AddedToken {
    let name = match LLAMA3_SPECIALS.get(index) {
        Some(name) => format!("<|{name}|>"),
        None => format!("<|reserved_special_token_{}|>", index - LLAMA3_SPECIALS.len() + 2),
    };
    AddedToken::from(name, true)
}
