//! Compiles a case of the differential check and follows token sequences through it.

use std::sync::Arc;

use maskscope_grammar::{Error, Grammar, Whitespace};
use maskscope_matcher::{Binding, Matcher, TokenIndex};
use maskscope_vocab::{TokenId, Vocabulary};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(tag = "kind", content = "source", rename_all = "snake_case")]
pub(crate) enum Source {
    Schema(Value),
    CompactSchema(Value),
    Tag(Value),
    Regex(String),
    Choice(Vec<String>),
    Ebnf(String),
    Lark(String),
}

impl Source {
    pub(crate) fn compile(&self) -> Result<Grammar, Error> {
        match self {
            Source::Schema(schema) => Grammar::from_json_schema(schema, Whitespace::Any),
            Source::CompactSchema(schema) => Grammar::from_json_schema(schema, Whitespace::Compact),
            Source::Tag(tag) => Grammar::from_structural_tag(tag),
            Source::Regex(pattern) => Grammar::from_regex(pattern),
            Source::Choice(choices) => Grammar::from_choice(choices),
            Source::Ebnf(text) => Grammar::from_ebnf(text),
            Source::Lark(text) => Grammar::from_lark(text),
        }
    }
}

/// A vocabulary whose last token stops the output.
pub(crate) struct Probe {
    pub(crate) index: Arc<TokenIndex>,
    binding: Binding,
}

impl Probe {
    pub(crate) fn new(pieces: Vec<Vec<u8>>) -> Self {
        let stop_tokens = vec![TokenId(pieces.len() as u32 - 1)];
        let binding = Binding { vocab_size: pieces.len(), stop_tokens, specials_are_text: true };
        Self { index: Arc::new(TokenIndex::new(Arc::new(Vocabulary::from_pieces(pieces)))), binding }
    }

    /// For each walk, the mask before each token and after the last, until a token is refused.
    pub(crate) fn masks(&self, grammar: Grammar, walks: &[Vec<u32>]) -> Result<Vec<Vec<Vec<u8>>>, String> {
        let matcher = Matcher::new(Arc::new(grammar), self.index.clone(), &self.binding);
        let mut matcher = matcher.map_err(|error| error.to_string())?;
        let follow = |walk: &Vec<u32>| {
            let mut state = matcher.start();
            let mut masks = vec![matcher.mask(state).to_bytes()];
            for &token in walk {
                let Some(next) = matcher.advance(state, TokenId(token)) else { break };
                state = next;
                masks.push(matcher.mask(state).to_bytes());
            }
            masks
        };
        Ok(walks.iter().map(follow).collect())
    }
}
