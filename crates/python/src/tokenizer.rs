//! `Tokenizer`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use maskscope_matcher::TokenIndex;
use maskscope_vocab::{MAX_TOKENS, TokenId, Vocabulary};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::call::{self, past_limit, unusable};

/// A vocabulary, with all that is prepared for it.
#[pyclass(frozen, module = "maskscope")]
pub(crate) struct Tokenizer {
    /// For cases. Under `bytes`, each adds its own family's markers.
    pub(crate) for_cases: maskscope_analysis::Tokenizer,
    /// For matchers, whose token ids must stay the same.
    pub(crate) fixed: maskscope_analysis::Tokenizer,
}

#[pymethods]
impl Tokenizer {
    #[new]
    fn load(py: Python<'_>, name: PathBuf) -> PyResult<Self> {
        call::deep(py, || {
            maskscope_loader::load(&name.to_string_lossy(), Path::new("")).map(Self::new).map_err(unusable)
        })
    }

    #[staticmethod]
    #[pyo3(signature = (pieces, *, stop_tokens))]
    fn from_pieces(py: Python<'_>, pieces: Vec<PyBackedBytes>, stop_tokens: Vec<u32>) -> PyResult<Self> {
        if pieces.len() > MAX_TOKENS {
            return Err(past_limit(format!("a vocabulary has at most {MAX_TOKENS} tokens")));
        }
        let pieces = pieces.iter().map(|piece| piece.to_vec()).collect();
        let stop_tokens: Vec<_> = stop_tokens.into_iter().map(TokenId).collect();
        call::run(py, || {
            let vocabulary = Vocabulary::from_pieces(pieces).with_stop_tokens(&stop_tokens);
            Ok(Self::new(maskscope_analysis::Tokenizer::new(vocabulary)))
        })
    }

    #[getter]
    fn vocab_size(&self) -> usize {
        self.vocabulary().model_size()
    }

    #[getter]
    fn stop_tokens(&self) -> Vec<u32> {
        self.vocabulary().stop_tokens().iter().map(|token| token.0).collect()
    }

    fn encode(&self, py: Python<'_>, text: &str) -> PyResult<Vec<u32>> {
        call::run(py, || Ok(self.vocabulary().encode(text).map_err(unusable)?.iter().map(|token| token.0).collect()))
    }
}

impl Tokenizer {
    fn new(for_cases: maskscope_analysis::Tokenizer) -> Self {
        let fixed = match for_cases.vocabulary() {
            Some(_) => for_cases.clone(),
            None => maskscope_analysis::Tokenizer::new(Vocabulary::builtin(&[])),
        };
        Self { for_cases, fixed }
    }

    pub(crate) fn vocabulary(&self) -> &Vocabulary {
        self.fixed.vocabulary().expect("a fixed tokenizer has a vocabulary")
    }

    pub(crate) fn index(&self) -> Arc<TokenIndex> {
        self.fixed.index()
    }
}
