//! The limits past which compilation stops with [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge).

/// How deep formats and subschemas may nest, counted together, and how deep the groups of a regex or grammar text may.
/// Lark takes half as many. Chains of `$ref` may be of any length.
pub const MAX_DEPTH: usize = 80;

/// How many expressions and automaton states a grammar may hold.
pub const MAX_SIZE: usize = 2_000_000;

/// The largest count in a repetition such as `a{5}`. XGrammar's own counts wrap around past it.
pub const MAX_COUNT: u32 = i32::MAX as u32;
