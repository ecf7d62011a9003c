//! What a client gets, as plain values. A span counts bytes of [`Parsed::text`].

use std::ops::Range;

use maskscope_vocab::TokenId;
use serde::{Deserialize, Serialize};

use crate::{Blame, Harm, Rule};

/// One output, as a client gets it with and without `stream`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Parsed {
    pub whole: Reply,
    /// All the deltas, joined as OpenAI's client joins them.
    pub streamed: Reply,
    /// Whether no rule that does harm struck either reply.
    pub sound: bool,
    /// One for each chunk of tokens, also where the server sends nothing for it.
    pub deltas: Vec<Delta>,
    /// The tokens' bytes end to end, special and stop tokens included. Each byte that is not UTF-8 is a `?`.
    pub text: String,
    /// The output up to its stop token, which it may have gained.
    pub token_ids: Vec<TokenId>,
    /// Where each token ends in `text`.
    pub token_ends: Vec<usize>,
    /// Sentences on what had to be assumed.
    pub assumed: Vec<String>,
}

impl Parsed {
    /// Each rule that struck, once, with the replies that it struck. The most harmful come first.
    pub fn strikes(&self) -> Vec<(&Strike, Mode)> {
        // A reply's strikes are in this order, and those of one rule do not overlap.
        let order = |strike: &Strike, at| (std::cmp::Reverse(strike.harm), strike.rule, at);
        let in_both = |strike: &Strike, other: &Reply| {
            let next = other.strikes.partition_point(|it| order(it, it.span.end) < order(strike, strike.span.start));
            other.strikes.get(next).is_some_and(|twin| twin.rule == strike.rule && twin.span.start <= strike.span.end)
        };
        let whole = self.whole.strikes.iter();
        let whole =
            whole.map(|strike| (strike, if in_both(strike, &self.streamed) { Mode::Both } else { Mode::Whole }));
        let streamed = self.streamed.strikes.iter().filter(|strike| !in_both(strike, &self.whole));
        let mut strikes: Vec<_> = whole.chain(streamed.map(|strike| (strike, Mode::Streamed))).collect();
        strikes.sort_by_key(|(strike, _)| order(strike, strike.span.start));
        strikes
    }
}

/// Which of an output's two replies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Whole,
    Streamed,
    Both,
}

/// What the client holds at the end. Empty text is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// Why the server answers with an error, in our words. The other parts are then empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub reasoning: Option<String>,
    pub content: Option<String>,
    pub calls: Vec<Call>,
    pub finish_reason: Option<FinishReason>,
    /// The fate of every byte of the output, in order and without gaps.
    pub fates: Vec<Stretch>,
    /// Where the reply's text came from. Text without a link was made up by the parser.
    pub links: Vec<Link>,
    /// The rules that struck, the most harmful first, and a cause before its effects.
    pub strikes: Vec<Strike>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    pub name: String,
    /// The string that the client gets, byte for byte. It need not be JSON.
    pub arguments: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FinishReason {
    Stop,
    Length,
    ToolCalls,
}

impl FinishReason {
    /// As the server spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stop => "stop",
            Self::Length => "length",
            Self::ToolCalls => "tool_calls",
        }
    }
}

/// What the server sends for one chunk of tokens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Delta {
    /// The chunk, as positions in [`Parsed::token_ids`].
    pub tokens: Range<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<CallDelta>,
}

/// What a delta adds to one call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallDelta {
    /// The index as it is sent, which a confused parser makes negative.
    pub index: isize,
    pub name: String,
    pub arguments: String,
}

/// Bytes of the output that share a fate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stretch {
    pub span: Range<usize>,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fate {
    Reasoning,
    Content,
    Name,
    Argument,
    /// The format's own markers and spacing, which no client should get.
    Markup,
    /// Text that the client does not get.
    Dropped,
}

/// A stretch of the reply, and the bytes of the output that it was made from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Link {
    pub part: Part,
    /// Bytes of that part's text.
    pub text: Range<usize>,
    /// If it is as long as `text`, the two match byte for byte.
    pub span: Range<usize>,
}

/// One text of a reply. A number is a position in [`Reply::calls`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    Reasoning,
    Content,
    Name(usize),
    Arguments(usize),
}

/// A rule that struck one reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Strike {
    #[serde(rename = "code")]
    pub rule: Rule,
    pub harm: Harm,
    pub blame: Blame,
    pub span: Range<usize>,
    pub message: String,
    pub cure: String,
}

impl Strike {
    pub(crate) fn new(rule: Rule, span: Range<usize>) -> Self {
        let (message, cure) = (rule.message().to_owned(), rule.cure().to_owned());
        Self { rule, harm: rule.harm(), blame: rule.blame(), span, message, cure }
    }
}
