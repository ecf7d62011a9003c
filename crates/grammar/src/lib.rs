//! Compiles schemas, structural tags, regexes and EBNF to XGrammar's language.

mod expr;

pub use expr::{CharClass, Expr, ExprId, Grammar, Machine, MachineState, TokenName, TokenSet};
