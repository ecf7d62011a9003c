//! Compares and grades tool calls on a live vLLM.
//!
//! A [`Client`] speaks vLLM's protocol over a [`Transport`] that the caller supplies, so this crate does no I/O and
//! runs in a browser as it does in the command. [`compare`] looks closely at one request; [`eval`] measures many.

mod answer;
mod arm;
mod client;
pub mod compare;
mod diagnosis;
pub mod eval;
mod request;
mod text;

pub use arm::ArmKind;
pub use client::{
    ApiKey, Call, CancelOnDrop, Client, Endpoint, Fault, FaultKind, HttpRequest, HttpResponse, Model, ROUTES,
    ServerInfo, Timing, Transport,
};
pub use diagnosis::{Finding, Symptom};
pub use text::percent;
