//! Compiles a case of the differential check and follows token sequences through it.

use std::sync::Arc;

use maskscope_grammar::{Dialect, Error, Grammar, Whitespace};
use maskscope_matcher::{Binding, Program, TokenIndex};
use maskscope_vocab::{TokenId, Vocabulary};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(tag = "kind", content = "source", rename_all = "snake_case")]
pub(crate) enum Source {
    Schema(Value),
    CompactSchema(Value),
    SpacedSchema(Value),
    Tag(Value),
    Regex(String),
    Choice(Vec<String>),
    Ebnf(String),
    Lark(String),
}

impl Source {
    pub(crate) fn compile(&self, dialect: Dialect) -> Result<Grammar, Error> {
        match self {
            Source::Schema(schema) => dialect.json_schema(schema, Whitespace::Any),
            Source::CompactSchema(schema) => dialect.json_schema(schema, Whitespace::Compact),
            Source::SpacedSchema(schema) => dialect.json_schema(schema, Whitespace::Spaced),
            Source::Tag(tag) => dialect.structural_tag(tag),
            Source::Regex(pattern) => dialect.regex(pattern),
            Source::Choice(choices) => dialect.choice(choices),
            Source::Ebnf(text) => dialect.ebnf(text),
            Source::Lark(text) => dialect.lark(text),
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
    pub(crate) fn masks(
        &self,
        grammar: Grammar,
        walks: &[Vec<u32>],
    ) -> Result<Vec<Vec<Vec<u8>>>, Box<dyn std::error::Error>> {
        let program = Program::new(Arc::new(grammar), self.index.clone(), &self.binding)?;
        let cache = &mut program.cache();
        let follow = |walk: &Vec<u32>| {
            let mut state = cache.start();
            let mut masks = vec![program.mask(cache, state)?.to_bytes()];
            for &token in walk {
                let Some(next) = program.advance(cache, state, TokenId(token))? else { break };
                state = next;
                masks.push(program.mask(cache, state)?.to_bytes());
            }
            Ok(masks)
        };
        walks.iter().map(follow).collect()
    }
}
