//! Outputs that are a series of messages, each with a header that says whom it is for.

pub(super) mod glimmer;
mod glimmer_reasoning;
mod harmony;
mod header;
mod messages;

pub(super) use glimmer_reasoning::GlimmerReasoning;
pub(super) use harmony::Harmony;
