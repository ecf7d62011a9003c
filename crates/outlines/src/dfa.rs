//! The pattern's DFA, built as it is visited.
//!
//! It prefers earlier alternatives, as a search does, and reports a match one byte late. Outlines takes both over into
//! its masks, so they are kept.

use regex_automata::Anchored;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::start;
use regex_syntax::hir::Hir;
use rustc_hash::FxHashSet;

use crate::Failure;

/// For the NFA, and again for the DFA's states, which are never dropped so that their ids stay good.
const MEMORY_LIMIT: usize = 64 << 20;
/// How many states are searched for a dead end.
const SEARCHED_STATES: usize = 20_000;

pub(crate) type State = LazyStateID;

pub(crate) struct Dfa {
    dfa: DFA,
    cache: Cache,
    pub(crate) start: State,
}

impl Dfa {
    pub(crate) fn new(pattern: &Hir) -> Result<Self, Failure> {
        let config = thompson::Config::new().which_captures(WhichCaptures::None).nfa_size_limit(Some(MEMORY_LIMIT));
        let nfa = thompson::Compiler::new().configure(config).build_from_hir(pattern).map_err(too_large)?;
        let config = DFA::config().cache_capacity(MEMORY_LIMIT).minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).map_err(too_large)?;
        let mut cache = dfa.create_cache();
        let start = dfa.start_state(&mut cache, &start::Config::new().anchored(Anchored::Yes)).map_err(too_large)?;
        Ok(Self { dfa, cache, start })
    }

    /// Outlines fails on a pattern in which an output could get stuck. Only an anchor inside it can do that.
    pub(crate) fn check(pattern: &Hir) -> Result<(), Failure> {
        if pattern.properties().look_set().is_empty() {
            return Ok(());
        }
        let mut dfa = Self::new(pattern)?;
        let (mut seen, mut found) = (FxHashSet::default(), std::collections::VecDeque::from([dfa.start]));
        while let Some(state) = found.pop_front().filter(|_| seen.len() < SEARCHED_STATES) {
            let next = dfa.successors(state)?;
            if next.is_empty() && !state.is_match() && !dfa.is_final(state)? {
                let reason = "an anchor inside its pattern leaves an output with no way on. It takes off the `^` and \
                    `$` of a `pattern` only when they are its first and last characters";
                return Err(Failure::Refused(reason.into()));
            }
            found.extend(next.into_iter().filter(|&next| seen.insert(next)));
        }
        Ok(())
    }

    /// The state after `bytes`, unless it is dead.
    #[inline]
    pub(crate) fn run(&mut self, mut state: State, bytes: &[u8]) -> Result<Option<State>, Failure> {
        for &byte in bytes {
            state = self.dfa.next_state(&mut self.cache, state, byte).map_err(too_large)?;
            if state.is_dead() {
                return Ok(None);
            }
        }
        Ok(Some(state))
    }

    /// Whether the output may stop here.
    pub(crate) fn is_final(&mut self, state: State) -> Result<bool, Failure> {
        Ok(self.dfa.next_eoi_state(&mut self.cache, state).map_err(too_large)?.is_match())
    }

    /// Whether the output may stop or go on here. A state that only reports the match before it does neither.
    pub(crate) fn is_alive(&mut self, state: State) -> Result<bool, Failure> {
        Ok(self.is_final(state)? || !self.successors(state)?.is_empty())
    }

    fn successors(&mut self, state: State) -> Result<Vec<State>, Failure> {
        let bytes = Vec::from_iter(self.dfa.byte_classes().representatives(..).filter_map(|unit| unit.as_u8()));
        bytes.into_iter().filter_map(|byte| self.run(state, &[byte]).transpose()).collect()
    }
}

fn too_large<E>(_: E) -> Failure {
    Failure::TooLarge(format!("its automaton takes more than {} MB, which is Maskscope's limit", MEMORY_LIMIT >> 20))
}
