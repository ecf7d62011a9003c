//! The engine's side of the page: the [`queries`] that the page asks, and the [`worker`]s that answer them.
//!
//! The page's own thread uses only the types, and never calls [`Query::answer`](queries::Query::answer).

pub mod json;
pub mod queries;
pub mod worker;
