//! From tokens to the chunks of text that parsers are given.

use std::ops::Range;

use maskscope_vocab::TokenId;
use serde_json::Value;

use crate::Rule;
use crate::seam::{Context, Log, Span, Text, Token};

const REPLACEMENT: &str = "\u{FFFD}";

/// The text of an output, and how it is cut for a stream.
pub(crate) struct Detokenized {
    pub(crate) text: Text,
    pub(crate) chunks: Vec<Chunk>,
    pub(crate) met_stop_string: bool,
    pub(crate) log: Log,
}

pub(crate) struct Chunk {
    pub(crate) tokens: Range<usize>,
    pub(crate) text: Range<usize>,
}

/// The tokens of `ids`, whose bytes are `bytes`. With the `bytes` vocabulary, each of `markers` becomes one token.
pub(crate) fn tokens<'a>(cx: &Context, ids: &[TokenId], bytes: &'a [u8], markers: &[&str]) -> Vec<Token<'a>> {
    let mut tokens = Vec::with_capacity(ids.len());
    let (mut at, mut end) = (0, 0);
    let marker_at =
        |at: usize| markers.iter().filter(|it| bytes[at..].starts_with(it.as_bytes())).map(|it| it.len()).max();
    for &id in ids {
        end += cx.vocabulary.bytes(id).len();
        let mut push = |span: Span| {
            tokens.push(Token {
                bytes: &bytes[span.clone()],
                span: span.clone(),
                is_special: cx.vocabulary.is_special(id),
            });
            span.end
        };
        if !cx.is_bytes {
            at = push(at..end);
        }
        while at < end {
            let plain_end = || (at + 1..end).find(|&next| marker_at(next).is_some()).unwrap_or(end);
            at = push(at..marker_at(at).map_or_else(plain_end, |length| at + length));
        }
    }
    tokens
}

/// `sizes` gives the tokens in each chunk, and its last number repeats. `stopped` says that the last token is a stop
/// token.
pub(crate) fn detokenize(
    cx: &Context,
    tokens: &[Token],
    sizes: &[usize],
    stopped: bool,
    shows_special: bool,
) -> Detokenized {
    let shows_special = shows_special || cx.request["skip_special_tokens"] == false;
    let stops = StopStrings::new(&cx.request);
    let mut decoder = Decoder::default();
    let mut done =
        Detokenized { text: Text::default(), chunks: Vec::new(), met_stop_string: false, log: Log::default() };
    let (mut first, mut sent) = (0, 0);
    while done.chunks.is_empty() || first < tokens.len() && !done.met_stop_string {
        let size = sizes.get(done.chunks.len()).or(sizes.last()).map_or(1, |&size| size.max(1));
        let mut last = first.saturating_add(size).min(tokens.len());
        for (token, number) in tokens[first..last].iter().zip(first + 1..) {
            let is_stop = stopped && number == tokens.len();
            let old = done.text.len();
            if token.is_special && !shows_special || is_stop && !stops.are_shown {
                if !is_stop {
                    done.log.strike(Rule::SpecialTokenHidden, token.span.clone());
                }
                continue;
            }
            decoder.push(token, &mut done.text, &mut done.log);
            if let Some(end) = stops.end(&done.text, old).filter(|_| number > stops.min_tokens) {
                let lost = done.text.source(end..).start..tokens[tokens.len() - 1].span.end;
                done.log.strike(Rule::StopString, lost);
                (done.text, done.met_stop_string, last) = (done.text.slice(..end), true, number);
                break;
            }
        }
        let is_last = last == tokens.len() || done.met_stop_string;
        let held = if is_last { 0 } else { stops.held(&done.text) };
        let end = (done.text.len() - held).max(sent);
        done.chunks.push(Chunk { tokens: first..last, text: sent..end });
        (first, sent) = (last, end);
    }
    if let (Some(&first), Some(&last)) = (decoder.sources.first(), decoder.sources.last()) {
        done.log.strike(Rule::BadUtf8, first..last + 1);
    }
    done
}

/// Holds text back for as long as it would end in U+FFFD, since the next token may complete the character.
#[derive(Default)]
struct Decoder {
    bytes: Vec<u8>,
    /// Where each of `bytes` stands in the output.
    sources: Vec<usize>,
}

impl Decoder {
    fn push(&mut self, token: &Token, text: &mut Text, log: &mut Log) {
        self.bytes.extend(token.bytes);
        self.sources.extend(token.span.clone());
        if String::from_utf8_lossy(&self.bytes[self.bytes.len().saturating_sub(4)..]).ends_with(REPLACEMENT) {
            return;
        }
        let mut at = 0;
        let mut take = |length: usize| {
            at += length;
            self.sources[at - length]..self.sources[at - 1] + 1
        };
        for chunk in self.bytes.utf8_chunks() {
            if !chunk.valid().is_empty() {
                text.push_rewritten(chunk.valid(), take(chunk.valid().len()));
            }
            if !chunk.invalid().is_empty() {
                let span = take(chunk.invalid().len());
                text.push_rewritten(REPLACEMENT, span.clone());
                log.strike(Rule::BadUtf8, span);
            }
        }
        self.bytes.clear();
        self.sources.clear();
    }
}

/// The request's `stop`.
struct StopStrings<'a> {
    strings: Vec<&'a str>,
    are_shown: bool,
    min_tokens: usize,
}

impl<'a> StopStrings<'a> {
    fn new(request: &'a Value) -> Self {
        let listed = request["stop"].as_array().map_or(std::slice::from_ref(&request["stop"]), Vec::as_slice);
        Self {
            strings: listed.iter().filter_map(Value::as_str).filter(|stop| !stop.is_empty()).collect(),
            are_shown: request["include_stop_str_in_output"] == true,
            min_tokens: request["min_tokens"].as_u64().unwrap_or(0) as usize,
        }
    }

    /// Where `text` is cut, if a stop string ends after `old`.
    fn end(&self, text: &str, old: usize) -> Option<usize> {
        let found = self.strings.iter().filter_map(|stop| {
            let from = text.ceil_char_boundary((old + 1).saturating_sub(stop.len()).min(text.len()));
            text[from..].find(stop).map(|at| from + at..from + at + stop.len())
        });
        found.min_by_key(|span| span.end).map(|span| if self.are_shown { span.end } else { span.start })
    }

    /// How many bytes a stream holds back, in case they begin a stop string.
    fn held(&self, text: &str) -> usize {
        let longest = self.strings.iter().filter(|_| !self.are_shown).map(|stop| stop.chars().count() - 1).max();
        text.chars().rev().take(longest.unwrap_or(0)).map(char::len_utf8).sum()
    }
}
