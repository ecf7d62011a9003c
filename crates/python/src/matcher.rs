//! `Matcher`: one output's progress through a grammar, with the main methods of XGrammar's `GrammarMatcher`.

use std::sync::{Mutex, MutexGuard};

use maskscope_matcher::{Binding, Cache, Program, State};
use maskscope_vocab::{MAX_TOKENS, TokenId};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rustc_hash::FxHashMap;
use serde_json::json;

use crate::bitmask::Row;
use crate::call::{self, past_limit, unusable};
use crate::explain::Refusal;
use crate::grammar::{Grammar, Kind};
use crate::slots::Placed;
use crate::tokenizer::Tokenizer;

/// It shares nothing that grows with other matchers, so all that it has learnt is freed with it.
#[pyclass(frozen, module = "maskscope")]
pub(crate) struct Matcher {
    grammar: Grammar,
    tokenizer: maskscope_analysis::Tokenizer,
    pub(crate) binding: Binding,
    pub(crate) program: Program,
    progress: Mutex<Progress>,
}

pub(crate) struct Progress {
    pub(crate) cache: Cache,
    /// Each accepted token, and the state after it.
    steps: Vec<(TokenId, State)>,
    /// Where each state's mask was last put on a GPU.
    pub(crate) placed: FxHashMap<State, Placed>,
}

#[pymethods]
impl Matcher {
    #[new]
    #[pyo3(signature = (grammar, tokenizer, *, vocab_size = None, stop_tokens = None))]
    fn new(
        py: Python<'_>,
        grammar: &Grammar,
        tokenizer: &Tokenizer,
        vocab_size: Option<usize>,
        stop_tokens: Option<Vec<u32>>,
    ) -> PyResult<Self> {
        let vocabulary = tokenizer.vocabulary();
        let vocab_size = vocab_size.unwrap_or(vocabulary.model_size());
        let stop_tokens =
            stop_tokens.map_or_else(|| vocabulary.stop_tokens().to_vec(), |ids| ids.into_iter().map(TokenId).collect());
        if !(1..=MAX_TOKENS).contains(&vocab_size) {
            let message = format!("`vocab_size` must be from 1 to {MAX_TOKENS}");
            return Err(if vocab_size == 0 { unusable(message) } else { past_limit(message) });
        }
        if let Some(TokenId(id)) = stop_tokens.iter().find(|token| token.0 as usize >= vocab_size) {
            return Err(unusable(format!("the stop token {id} is outside this vocabulary of {vocab_size}")));
        }
        let specials_are_text = matches!(grammar.kind, Kind::StructuralTag | Kind::Lark);
        let binding = Binding { vocab_size, stop_tokens, specials_are_text };
        call::deep(py, || {
            let program = Program::new(grammar.compiled.clone(), tokenizer.index(), &binding).map_err(unusable)?;
            let progress = Mutex::new(Progress::new(&program));
            Ok(Self { grammar: grammar.clone(), tokenizer: tokenizer.fixed.clone(), binding, program, progress })
        })
    }

    fn accept_token(&self, py: Python<'_>, token: i64) -> PyResult<bool> {
        let Ok(token) = u32::try_from(token).map(TokenId) else { return Ok(false) };
        call::run(py, || {
            let progress = &mut *self.progress()?;
            let next = self.after(progress, token)?;
            progress.steps.extend(next.map(|state| (token, state)));
            Ok(next.is_some())
        })
    }

    /// Gives true, with which XGrammar says that the mask must be applied.
    #[pyo3(signature = (bitmask, index = 0))]
    fn fill_next_token_bitmask(&self, bitmask: &Bound<'_, PyAny>, index: usize) -> PyResult<bool> {
        let mut row = Row::of(bitmask, index, self.binding.vocab_size.div_ceil(32))?;
        let words = row.words();
        call::run(bitmask.py(), || {
            let progress = &mut *self.progress()?;
            let state = self.open_state(progress)?;
            self.program.fill_mask(&mut progress.cache, state, words).map(|()| true).map_err(past_limit)
        })
    }

    #[pyo3(signature = (count = 1))]
    fn rollback(&self, py: Python<'_>, count: usize) -> PyResult<()> {
        call::run(py, || {
            let steps = &mut self.progress()?.steps;
            let too_far = || unusable(format!("cannot roll back {count} of {} tokens", steps.len()));
            steps.truncate(steps.len().checked_sub(count).ok_or_else(too_far)?);
            Ok(())
        })
    }

    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        call::run(py, || {
            let progress = &mut *self.progress()?;
            progress.steps.clear();
            if progress.cache.automaton().check_limits().is_err() {
                *progress = Progress::new(&self.program);
            }
            Ok(())
        })
    }

    fn is_terminated(&self, py: Python<'_>) -> PyResult<bool> {
        match self.progress.try_lock() {
            Ok(progress) => Ok(self.has_stopped(&progress)),
            Err(_) => call::run(py, || Ok(self.has_stopped(&*self.progress()?))),
        }
    }

    fn explain<'py>(&self, py: Python<'py>, token: u32) -> PyResult<Option<Bound<'py, PyAny>>> {
        let text = call::deep(py, || {
            let (progress, token) = (&mut *self.progress()?, TokenId(token));
            if self.after(progress, token)?.is_some() {
                return Ok(None);
            }
            if self.has_stopped(progress) {
                let message = "The output has ended with a stop token.";
                return Ok(Some(json!({"cause": "finished", "message": message, "pointer": ""}).to_string()));
            }
            let prefix: Vec<_> = progress.steps.iter().map(|step| step.0).collect();
            let Self { grammar, tokenizer, binding, .. } = self;
            let (state, refusal) = (progress.state(), Refusal { grammar, tokenizer, binding, prefix: &prefix, token });
            Ok(Some(refusal.explain(progress.cache.automaton(), state).to_string()))
        })?;
        text.map(|text| py.import("json")?.call_method1("loads", (text,))).transpose()
    }
}

impl Matcher {
    /// Wait for it only without the GIL.
    pub(crate) fn progress(&self) -> PyResult<MutexGuard<'_, Progress>> {
        self.progress.lock().map_err(|_| PyRuntimeError::new_err("this matcher has met a fault, and cannot go on"))
    }

    /// The present state, unless the output has ended.
    pub(crate) fn open_state(&self, progress: &Progress) -> PyResult<State> {
        if self.has_stopped(progress) {
            Err(unusable("a terminated matcher has no mask"))
        } else {
            Ok(progress.state())
        }
    }

    fn after(&self, progress: &mut Progress, token: TokenId) -> PyResult<Option<State>> {
        if self.has_stopped(progress) {
            return Ok(None);
        }
        let state = progress.state();
        self.program.advance(&mut progress.cache, state, token).map_err(past_limit)
    }

    fn has_stopped(&self, progress: &Progress) -> bool {
        progress.steps.last().is_some_and(|(token, _)| self.binding.stop_tokens.contains(token))
    }
}

impl Progress {
    fn new(program: &Program) -> Self {
        Self { cache: program.cache(), steps: Vec::new(), placed: FxHashMap::default() }
    }

    fn state(&self) -> State {
        self.steps.last().map_or(self.cache.start(), |step| step.1)
    }
}
