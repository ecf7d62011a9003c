//! The limits past which compilation stops with [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge).

/// How deep subschemas, formats and groups may nest, all counted together. A `$ref` starts the count afresh.
pub const MAX_DEPTH: usize = 128;

/// How many expressions and automaton transitions a grammar may hold.
pub const MAX_SIZE: usize = 2_000_000;
