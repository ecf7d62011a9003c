//! A made-up vocabulary of a real one's size, so that a run with no arguments needs no download.
//!
//! The grammars and the matcher are real. What matters about the tokens is roughly how many are words, which any
//! string allows, and how many are punctuation or whitespace, scattered among them.

use std::collections::BTreeSet;

use fastrand::Rng;
use maskscope_vocab::{TokenId, Vocabulary};

pub(crate) const NAME: &str = "a made-up vocabulary";

/// Qwen3's, padding included.
const SIZE: usize = 151_936;

/// Builds the vocabulary, which has the short pieces of `texts` so that those take a likely number of tokens.
pub(crate) fn vocabulary<'a>(texts: impl Iterator<Item = &'a str>) -> Vocabulary {
    let mut pieces: BTreeSet<Vec<u8>> = (0..=u8::MAX).map(|byte| vec![byte]).collect();
    let windows = texts.flat_map(|text| (2..=3).flat_map(|len| text.as_bytes().windows(len)));
    pieces.extend(windows.take(SIZE / 4).map(<[u8]>::to_vec));
    let mut rng = Rng::with_seed(0);
    while pieces.len() < SIZE - 1 {
        pieces.insert(random_piece(&mut rng).into_bytes());
    }
    let mut pieces: Vec<_> = pieces.into_iter().collect();
    rng.shuffle(&mut pieces);
    pieces.push(b"<|stop|>".to_vec());
    let stop = [TokenId(SIZE as u32 - 1)];
    Vocabulary::from_pieces(pieces).with_special_tokens(&stop).with_stop_tokens(&stop)
}

fn random_piece(rng: &mut Rng) -> String {
    let pick = |rng: &mut Rng, set: &[u8]| char::from(set[rng.usize(..set.len())]);
    let lead = if rng.bool() { " " } else { "" };
    let body: String = match rng.u32(..1000) {
        ..3 => (0..rng.usize(2..12)).map(|_| pick(rng, b"   \n\t")).collect(),
        3..40 => (0..rng.usize(2..5)).map(|_| pick(rng, b"\"\n\\(){}[]<>.,:;'=-_/*")).collect(),
        40..330 => (0..rng.usize(1..3)).map(|_| rng.char('一'..='龥')).collect(),
        _ => (0..rng.usize(3..10)).map(|_| rng.lowercase()).collect(),
    };
    format!("{lead}{body}")
}
