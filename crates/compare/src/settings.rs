//! The settings that a live run takes the server to have, and those of its constrained arm.

use maskscope_analysis::{Error, decide};
use maskscope_client::{Fault, ServerInfo};
use maskscope_serving::{AssumeCompiles, Constraint, Decision, ServerKind, StrictLevel, Target, Version};
use serde_json::{Value, json};

/// Reads a case's `server`, with the live server's release if it names none. Refuses what vLLM would not start with.
pub fn read(settings: &Value, server: &ServerInfo) -> Result<Target, Fault> {
    let mut target = Target::read(settings).map_err(|error| unusable(Error::Settings(error.to_string())))?;
    if let Some(release) =
        release_of(server).filter(|_| target.server == ServerKind::Vllm && settings["vllm"].is_null())
    {
        target.release = release;
    }
    match outline(&json!({}), &target).refusal() {
        Some(reason) => Err(Fault::input(&reason.text, "Correct the server settings.")),
        None => Ok(target),
    }
}

pub(crate) fn release_mismatch(target: &Target, server: &ServerInfo) -> Option<String> {
    let actual = server.version.as_ref()?;
    (target.server != ServerKind::Vllm || release_of(server) != Some(target.release))
        .then(|| format!("The server runs vLLM {actual}, and the prediction follows the rules of {}.", target.title()))
}

fn release_of(server: &ServerInfo) -> Option<Version> {
    server.version.as_ref()?.parse().ok()
}

/// The settings for the constrained arm: the given ones if they build a grammar, else the nearest that do.
pub fn constraining(request: &Value, target: &Target) -> Target {
    let mut strictest = target.clone();
    strictest.flags.tool_strict_level = Some(StrictLevel::Parameter);
    let mut latest = strictest.clone();
    (latest.release, latest.flags.enforce_strict_tool_calling) = (Version::DEFAULT, Some(true));
    let mut candidates = [target.clone(), strictest, latest].into_iter();
    candidates.find(|each| outline(request, each).constraint.is_some()).unwrap_or_else(|| target.clone())
}

/// The `structured_outputs` that vLLM builds for `request`.
pub(crate) fn constraint(request: &Value, target: &Target) -> Result<Option<Value>, Fault> {
    let decision = decide(request, &target.to_value(), None).map_err(unusable)?;
    Ok(decision.constraint.as_ref().map(Constraint::to_structured_outputs))
}

/// vLLM's decision if every grammar compiles, which is enough for reading calls and much quicker to reach.
pub fn outline(request: &Value, target: &Target) -> Decision {
    target.decide(request, &mut AssumeCompiles)
}

pub fn parser_needed() -> Fault {
    Fault::input(
        "No tool-call parser is named, so the model's format for calls is unknown.",
        "Name the server's `--tool-call-parser`, such as hermes.",
    )
}

pub(crate) fn unusable(error: Error) -> Fault {
    Fault::input(format!("The case is unusable: {error}."), "Correct it and run again.")
}
