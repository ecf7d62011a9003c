//! The session's answers, from a request to a view.

mod explanations;
mod findings;
mod fixes;
mod graphs;
mod lint;
mod mangled;
mod masks;
mod properties;
mod replies;
mod support;
mod traces;
mod writing;
