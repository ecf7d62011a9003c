//! Runs a grammar over bytes and tokens, and computes token masks.
//!
//! An [`Automaton`] is a DFA over a grammar, built only where it is visited. A [`TokenIndex`] holds what can be
//! prepared once for a vocabulary. A [`Matcher`] joins the two. Progress is a [`State`], which is a plain number:
//! keep any, and return to any.

mod automaton;
mod byte_set;
mod index;
mod mask;
mod matcher;
mod recipe;

pub use automaton::{Automaton, Expectation, Refusal, State, Symbol, TooComplex};
pub use byte_set::ByteSet;
pub use index::TokenIndex;
pub use mask::Mask;
pub use matcher::{BindError, Binding, Matcher};
