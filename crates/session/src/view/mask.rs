use maskscope_vocab::TokenId;
use serde::{Deserialize, Serialize};

/// A token, ready to be shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Token {
    pub id: TokenId,
    /// Its text with nothing invisible: `␣`, `⏎` and `⇥` for whitespace, `\xE2` for a byte that is no character.
    pub display: String,
    pub bytes: Vec<u8>,
    pub group: TokenGroup,
}

/// What a token is made of. Each token is in exactly one group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TokenGroup {
    Letters,
    Digits,
    Whitespace,
    Punctuation,
    Mixed,
    NonAscii,
    PartialUtf8,
    Control,
    Special,
    Stop,
    Padding,
}

impl TokenGroup {
    pub const ALL: [TokenGroup; 11] = [
        TokenGroup::Letters,
        TokenGroup::Digits,
        TokenGroup::Whitespace,
        TokenGroup::Punctuation,
        TokenGroup::Mixed,
        TokenGroup::NonAscii,
        TokenGroup::PartialUtf8,
        TokenGroup::Control,
        TokenGroup::Special,
        TokenGroup::Stop,
        TokenGroup::Padding,
    ];

    pub fn label(self) -> &'static str {
        match self {
            TokenGroup::Letters => "letters",
            TokenGroup::Digits => "digits",
            TokenGroup::Whitespace => "whitespace",
            TokenGroup::Punctuation => "punctuation",
            TokenGroup::Mixed => "mixed ASCII",
            TokenGroup::NonAscii => "non-ASCII",
            TokenGroup::PartialUtf8 => "partial UTF-8",
            TokenGroup::Control => "control",
            TokenGroup::Special => "special",
            TokenGroup::Stop => "stop",
            TokenGroup::Padding => "padding",
        }
    }
}

/// The whole vocabulary at one step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MaskView {
    pub size: usize,
    pub allowed: u32,
    pub mask_crc32: u32,
    /// Token `i` is bit `i % 8` of byte `i / 8`.
    pub bits: Vec<u8>,
    /// The groups that have any token in this vocabulary.
    pub groups: Vec<GroupCount>,
    /// The difference from the step before; `None` at the first.
    pub change: Option<MaskChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GroupCount {
    pub group: TokenGroup,
    pub allowed: u32,
    pub total: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MaskChange {
    pub newly_allowed: u32,
    pub newly_masked: u32,
}

/// A window onto the tokens at one step.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenQuery {
    /// Text that a token holds, in either case. Digits also find the token with that id, and `#12` finds only it.
    pub search: String,
    pub show: Show,
    pub group: Option<TokenGroup>,
    pub offset: usize,
    pub limit: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Show {
    #[default]
    Allowed,
    Masked,
    All,
    NewlyAllowed,
    NewlyMasked,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TokenPage {
    /// How many tokens match, in and out of the window.
    pub total: usize,
    pub offset: usize,
    /// Exact matches first, then tokens that start with the search text, then the rest; each by id.
    pub rows: Vec<TokenRow>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TokenRow {
    pub token: Token,
    pub allowed: bool,
    /// Whether it was the other way at the step before.
    pub changed: bool,
}
