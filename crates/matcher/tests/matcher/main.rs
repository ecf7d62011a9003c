mod examples;
mod properties;
mod reference;
mod sharing;

use std::sync::Arc;

use maskscope_grammar::Grammar;
use maskscope_matcher::{Binding, Matcher, TokenIndex};
use maskscope_vocab::{TokenId, Vocabulary};

/// A vocabulary of `pieces`, followed by a stop token.
fn index_of(pieces: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Arc<TokenIndex> {
    let pieces: Vec<_> = pieces.into_iter().map(|piece| piece.as_ref().to_vec()).chain([b"<eos>".to_vec()]).collect();
    let stop = TokenId(pieces.len() as u32 - 1);
    Arc::new(TokenIndex::new(Arc::new(Vocabulary::from_pieces(pieces).with_stop_tokens(&[stop]))))
}

fn binding_for(index: &TokenIndex) -> Binding {
    let vocabulary = index.vocabulary();
    Binding { vocab_size: vocabulary.len(), stop_tokens: vocabulary.stop_tokens().to_vec(), specials_are_text: true }
}

fn matcher_for(grammar: Grammar, index: &Arc<TokenIndex>) -> Matcher {
    Matcher::new(Arc::new(grammar), index.clone(), &binding_for(index)).unwrap()
}
