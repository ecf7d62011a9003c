//! The engine's side of the page: the [`queries`] that the page asks, and the [`worker`]s that answer them.
//!
//! The page links this library for its types alone. It never calls [`Query::answer`](queries::Query::answer), so
//! the engine stays out of its wasm.

pub mod queries;
pub mod worker;
