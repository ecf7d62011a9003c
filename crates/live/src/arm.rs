//! The three ways to run a request, and the grammar of the constrained one.

use std::str::FromStr;

use maskscope_analysis::{Error, decide};
use maskscope_serving::{CompileFailure, Compilers, Constraint, Decision, Server, Version};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::client::{Fault, ServerInfo};
use crate::request;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArmKind {
    /// The prompt's tokens, completed with no grammar.
    Unconstrained,
    /// The same tokens, completed under the grammar.
    Constrained,
    /// The plain chat request.
    #[default]
    Served,
}

impl ArmKind {
    pub const ALL: [Self; 3] = [Self::Unconstrained, Self::Constrained, Self::Served];

    /// The place in [`Self::ALL`].
    pub fn index(self) -> usize {
        self as usize
    }

    pub fn name(self) -> &'static str {
        ["unconstrained", "constrained", "served"][self.index()]
    }

    pub fn label(self) -> &'static str {
        ["Unconstrained", "Constrained", "As the server runs it"][self.index()]
    }
}

impl FromStr for ArmKind {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|arm| arm.name() == name).ok_or("choose served, constrained or unconstrained")
    }
}

/// `settings`, with the server's version if they name none and its rules are known.
pub(crate) fn with_version(settings: &Value, server: &ServerInfo) -> Value {
    let mut settings = request::without(settings, &[]);
    if let Some(version) = version_of(server).filter(|_| settings["vllm"].is_null()) {
        settings["vllm"] = version.to_string().into();
    }
    settings
}

pub(crate) fn version_mismatch(settings: &Value, server: &ServerInfo) -> Option<String> {
    let assumed = Server::deserialize(settings).ok()?.version();
    let actual = server.version.as_ref()?;
    (version_of(server).map(Version::modelled) != Some(assumed.modelled()))
        .then(|| format!("The server runs vLLM {actual}, and the prediction follows the rules of {assumed}."))
}

fn version_of(server: &ServerInfo) -> Option<Version> {
    server.version.as_ref()?.parse().ok()
}

/// Refuses settings that vLLM would not start with.
pub(crate) fn check_settings(settings: &Value) -> Result<(), Fault> {
    let decision = decide(&json!({}), settings, None).map_err(unusable_settings)?;
    decision.refusal().map_or(Ok(()), |reason| Err(Fault::input(&reason.text, "Correct the server settings.")))
}

/// The settings for the constrained arm: the given ones if they build a grammar, else the nearest that do.
pub(crate) fn constraining(request: &Value, settings: &Value) -> Value {
    let mut strictest = settings.clone();
    strictest["tool_strict_level"] = json!("parameter");
    let mut latest = strictest.clone();
    (latest["vllm"], latest["enforce_strict_tool_calling"]) = (json!(Version::LATEST), json!(true));
    let mut candidates = [settings.clone(), strictest, latest].into_iter();
    candidates.find(|each| outline(request, each).constraint.is_some()).unwrap_or_else(|| settings.clone())
}

/// The `structured_outputs` that vLLM builds for `request`.
pub(crate) fn constraint(request: &Value, settings: &Value) -> Result<Option<Value>, Fault> {
    let decision = decide(request, settings, None).map_err(unusable_settings)?;
    Ok(decision.constraint.as_ref().map(Constraint::to_structured_outputs))
}

/// vLLM's decision if every grammar compiles, which is enough for reading calls and much quicker to reach.
pub(crate) fn outline(request: &Value, settings: &Value) -> Decision {
    struct Trusting;
    impl Compilers for Trusting {
        fn xgrammar(&mut self, _: &Constraint) -> Result<(), CompileFailure> {
            Ok(())
        }
        fn guidance(&mut self, _: &Constraint) -> Result<(), CompileFailure> {
            Ok(())
        }
    }
    maskscope_serving::decide(request, &Server::deserialize(settings).unwrap_or_default(), &mut Trusting)
}

pub(crate) fn check_prompt_is_text(request: &Value) -> Result<(), Fault> {
    if !request::has_media(request) {
        return Ok(());
    }
    Err(Fault::input(
        "The messages hold an image, audio or video, which a prompt of token ids cannot carry.",
        "Leave that part out, or evaluate the plain chat request.",
    ))
}

pub(crate) fn parser_needed() -> Fault {
    Fault::input(
        "No tool-call parser is named, so the model's format for calls is unknown.",
        "Name the server's `--tool-call-parser`, such as hermes.",
    )
}

pub(crate) fn unusable_settings(error: Error) -> Fault {
    Fault::input(format!("The case is unusable: {error}."), "Correct it and run again.")
}
