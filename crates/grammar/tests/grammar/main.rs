//! The grammar crate against XGrammar's recorded masks, and its origins, fates, errors and limits.

mod caveats;
mod fates;
mod limits;
mod origins;
mod probe;
mod quirks;
mod recorded;
mod refusals;

use std::sync::Arc;

use maskscope_grammar::Grammar;
use maskscope_matcher::Automaton;
use serde_json::{Value, json};

fn accepts(grammar: &Grammar, text: &str) -> bool {
    let mut automaton = Automaton::new(Arc::new(grammar.clone()));
    automaton.run(automaton.start(), text.as_bytes()).is_ok_and(|state| automaton.is_accepting(state))
}

fn tag(format: Value) -> Value {
    Value::from_iter([("type", json!("structural_tag")), ("format", format)])
}
