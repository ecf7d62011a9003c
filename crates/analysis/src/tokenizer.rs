use std::sync::Arc;

use maskscope_vocab::Vocabulary;

/// A vocabulary with everything that is prepared once for it. Clones share that work.
#[derive(Clone, Debug)]
pub struct Tokenizer(Option<Arc<Vocabulary>>);

impl Tokenizer {
    pub fn new(vocabulary: Vocabulary) -> Self {
        Self(Some(Arc::new(vocabulary)))
    }

    /// The `bytes` vocabulary. Each session adds its own family's markers.
    pub fn bytes() -> Self {
        Self(None)
    }

    /// `None` for [`Tokenizer::bytes`], whose tokens depend on the family.
    pub fn vocabulary(&self) -> Option<&Arc<Vocabulary>> {
        self.0.as_ref()
    }
}
