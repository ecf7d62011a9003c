//! Cuts text into markers and the text between them. In a stream, a marker that has a token is known by that token.

use std::collections::VecDeque;

use super::format::{Format, Move};
use super::messages;
use crate::seam::{Context, Span, Text, Token};

pub(super) enum Piece {
    Text(Text),
    Marker(&'static str, Text),
    /// One of the tokenizer's listed special tokens that the format has no use for.
    Stray(Text),
}

#[derive(Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    /// `None` for a stray.
    marker: Option<&'static str>,
    is_token: bool,
}

pub(super) struct Lexer<'a> {
    /// The longest first.
    words: Vec<Word<'a>>,
    starts_word: [bool; 256],
    has_seen_tokens: bool,
    /// What may be the start of a word.
    held: Text,
    /// Tokens whose text has not come, as when special tokens are hidden. All later text waits behind them.
    awaited: VecDeque<(Word<'a>, Span)>,
    backlog: Text,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(format: &Format, moves: &[Move], cx: &'a Context) -> Self {
        let markers = moves.iter().map(|it| it.marker).chain(format.inert.iter().copied());
        let marker =
            |text| Word { text, marker: Some(text), is_token: format.tokens.contains(&text) && cx.has_token(text) };
        let mut words: Vec<_> = markers.filter(|text| !messages::is_route(text)).map(marker).collect();
        for &token in cx.vocabulary.listed_special_tokens() {
            let text = str::from_utf8(cx.vocabulary.bytes(token)).unwrap_or_default();
            if !text.is_empty() && !format.keeps.contains(&text) && words.iter().all(|word| word.text != text) {
                words.push(Word { text, marker: None, is_token: true });
            }
        }
        words.sort_by_key(|word| (std::cmp::Reverse(word.text.len()), word.text));
        words.dedup_by_key(|word| word.text);
        let mut starts_word = [false; 256];
        words.iter().for_each(|word| starts_word[usize::from(word.text.as_bytes()[0])] = true);
        let (held, awaited, backlog) = Default::default();
        Self { words, starts_word, has_seen_tokens: false, held, awaited, backlog }
    }

    /// `tokens` need not spell `text`: some are hidden, and some text comes late.
    pub(super) fn feed(&mut self, text: Text, tokens: &[Token]) -> Vec<Piece> {
        self.has_seen_tokens |= !tokens.is_empty();
        let mut pieces = Vec::new();
        let text = self.meet_awaited(text, &mut pieces);
        let word = |token: &Token| self.words.iter().find(|word| word.is_token && token.is(word.text)).copied();
        let words: Vec<_> = tokens.iter().map(word).collect();
        if words.iter().all(Option::is_none) {
            self.scan(&text, false, &mut pieces);
            return pieces;
        }
        let (places, mut end) = locate(&text, tokens, &words);
        let mut at = 0;
        for (number, (word, token)) in words.iter().zip(tokens).enumerate() {
            let Some(word) = *word else { continue };
            if let Some(place) = places[number] {
                self.scan(&text.slice(at..place), false, &mut pieces);
                at = place + word.text.len();
                self.take_token(word, text.slice(place..at), &mut pieces);
                continue;
            }
            if word.marker.is_some() && places[number..].iter().all(Option::is_none) {
                self.backlog.push_slice(&text, at..end);
                end = at;
            }
            self.awaited.push_back((word, token.span.clone()));
        }
        self.scan(&text.slice(at..end), false, &mut pieces);
        pieces
    }

    /// All that is left. Tokens that were awaited in vain count now, after the text that followed them.
    pub(super) fn finish(&mut self) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let backlog = std::mem::take(&mut self.backlog);
        self.scan(&backlog, false, &mut pieces);
        while let Some((word, span)) = self.awaited.pop_front() {
            // A stray that was never in the text, such as the stop token, takes nothing from it.
            let text = word.marker.map(|marker| Text::rewritten(marker, span)).unwrap_or_default();
            self.take_token(word, text, &mut pieces);
        }
        self.scan(&Text::default(), true, &mut pieces);
        pieces
    }

    /// Returns the text that no longer waits.
    fn meet_awaited(&mut self, mut text: Text, pieces: &mut Vec<Piece>) -> Text {
        while let Some(&(word, _)) = self.awaited.front() {
            let from = self.backlog.floor_char_boundary(self.backlog.len().saturating_sub(word.text.len()));
            self.backlog.push(&text);
            let Some(place) = self.backlog[from..].find(word.text).map(|at| from + at) else { return Text::default() };
            let (backlog, end) = (std::mem::take(&mut self.backlog), place + word.text.len());
            self.awaited.pop_front();
            self.scan(&backlog.slice(..place), false, pieces);
            self.take_token(word, backlog.slice(place..end), pieces);
            text = backlog.slice(end..);
        }
        text
    }

    fn take_token(&mut self, word: Word, text: Text, pieces: &mut Vec<Piece>) {
        self.scan(&Text::default(), true, pieces);
        pieces.push(word.piece(text));
    }

    /// Finds words by their text. Unless nothing follows, what may still become a word is held.
    fn scan(&mut self, new: &Text, is_last: bool, pieces: &mut Vec<Piece>) {
        self.held.push(new);
        let (text, mut at) = (&self.held, 0);
        let bytes = text.as_bytes();
        let may_grow = |rest: &[u8]| {
            self.words.iter().any(|it| it.text.len() > rest.len() && it.text.as_bytes().starts_with(rest))
        };
        let word_at = |rest: &[u8]| self.words.iter().find(|it| rest.starts_with(it.text.as_bytes()));
        while at < bytes.len() && (is_last || !may_grow(&bytes[at..])) {
            let word = word_at(&bytes[at..]);
            let may_start = |&next: &usize| {
                self.starts_word[usize::from(bytes[next])]
                    && (word_at(&bytes[next..]).is_some() || may_grow(&bytes[next..]))
            };
            let end = word
                .map_or_else(|| (at + 1..bytes.len()).find(may_start).unwrap_or(bytes.len()), |it| at + it.text.len());
            pieces.push(match word.filter(|word| !(word.is_token && self.has_seen_tokens)) {
                Some(word) => word.piece(text.slice(at..end)),
                None => Piece::Text(text.slice(at..end)),
            });
            at = end;
        }
        self.held = text.slice(at..);
    }
}

impl Word<'_> {
    fn piece(self, text: Text) -> Piece {
        match self.marker {
            Some(marker) => Piece::Marker(marker, text),
            None => Piece::Stray(text),
        }
    }
}

/// Where each token that is a word stands in `text`, and where the text that counts ends. If the tokens do not spell
/// a part of it, the words are looked for from its end.
fn locate(text: &str, tokens: &[Token], words: &[Option<Word>]) -> (Vec<Option<usize>>, usize) {
    let spellings: Vec<_> = tokens.iter().map(|token| String::from_utf8_lossy(token.bytes)).collect();
    if let Some(mut at) = text.find(&spellings.concat()) {
        let mut place = |length: usize| {
            at += length;
            Some(at - length)
        };
        let places = spellings.iter().map(|spelling| place(spelling.len())).collect();
        return (places, at);
    }
    let mut before = text.len();
    let place = |word: &Option<Word>| text[..before].rfind((*word)?.text).inspect(|&place| before = place);
    let mut places: Vec<_> = words.iter().rev().map(place).collect();
    places.reverse();
    (places, text.len())
}
