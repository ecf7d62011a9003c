//! Runs a grammar over bytes and tokens, and computes token masks.
//!
//! - A [`TokenIndex`] holds what can be prepared once for a vocabulary.
//! - A [`Program`] is a grammar bound to that index. It never changes, so threads can share it.
//! - A [`Cache`] is what one thread has learnt of a program: its masks, and an [`Automaton`], the DFA over bytes that is
//!   built only where it is visited.
//! - A [`State`] is progress. It is a plain number within its cache: keep any, and return to any.
//!
//! ```
//! use std::sync::Arc;
//!
//! use maskscope_grammar::Grammar;
//! use maskscope_matcher::{Binding, Program, TokenIndex};
//! use maskscope_vocab::{TokenId, Vocabulary};
//!
//! let pieces = ["y", "es", "no", "<eos>"].map(|piece| piece.as_bytes().to_vec());
//! let index = Arc::new(TokenIndex::new(Arc::new(Vocabulary::from_pieces(pieces.to_vec()))));
//! let binding = Binding { vocab_size: 4, stop_tokens: vec![TokenId(3)], specials_are_text: true };
//! let program = Program::new(Arc::new(Grammar::from_regex("yes|no")?), index, &binding)?;
//!
//! let mut cache = program.cache();
//! let start = cache.start();
//! assert!(program.mask(&mut cache, start)?.iter().eq([TokenId(0), TokenId(2)]));
//! let said_no = program.advance(&mut cache, start, TokenId(2))?.expect("it is in the mask");
//! assert!(program.may_stop(&mut cache, said_no)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod automaton;
mod byte_set;
mod index;
mod mask;
mod mask_cache;
mod matcher;
mod program;

pub use automaton::{Automaton, Expectation, Refusal, State, Symbol, TooComplex};
pub use byte_set::ByteSet;
pub use index::TokenIndex;
pub use mask::Mask;
pub use matcher::Matcher;
pub use program::{BindError, Binding, Cache, Program};
