//! What a comparison found, as plain data.

use maskscope_analysis::Token;
use maskscope_case::{Observation, Output};
use maskscope_client::{Call, Fault, ServerInfo, Timing};
use maskscope_diagnose::{Layer, Symptom};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ArmKind, Removed};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    pub server: ServerInfo,
    pub model: String,
    pub temperature: f64,
    pub max_tokens: u64,
    /// What the constrained arm enforces, in a sentence.
    pub constraint: String,
    /// The case's `server` that gives the constrained arm's grammar.
    pub settings: Value,
    pub checks: Vec<Check>,
    /// The prompt as the server rendered it.
    pub prompt: String,
    pub prompt_tokens: usize,
    pub samples: Vec<Sample>,
}

/// One thing that must hold for the comparison to mean what it seems to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    pub topic: Topic,
    /// `None` if it could not be checked.
    pub holds: Option<bool>,
    pub message: String,
    /// Lines of evidence, such as the places where two tags differ.
    pub details: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Topic {
    Settings,
    Vocabulary,
    Tag,
    Template,
    Prompt,
    Masks,
    Probabilities,
    /// Whether the server's parser gives the reply that we predict.
    Reply,
}

/// The three arms, run once with one seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sample {
    pub seed: i64,
    /// In the order of [`ArmKind::ALL`].
    pub arms: [Arm; 3],
    pub parting: Option<Parting>,
    /// Whether the plain chat request ran under the constrained arm's grammar.
    pub serving: Serving,
    pub serving_evidence: String,
    /// One for each token of the constrained arm.
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Arm {
    pub kind: ArmKind,
    /// The raw output, before vLLM's parser.
    pub text: String,
    pub token_ids: Vec<u32>,
    /// The bytes of `text` that hold the token where the arms part.
    pub parting_span: Option<(usize, usize)>,
    /// As vLLM parsed them. Without its `/derender` route, the first two arms' are as we read them.
    pub calls: Vec<Call>,
    pub finish_reason: Option<String>,
    pub verdict: ArmVerdict,
    pub schema_valid: Option<bool>,
    /// The output, run through our masks for the constrained arm's grammar.
    pub masks: Option<MaskCheck>,
    pub diagnoses: Vec<Diagnosis>,
    pub timing: Timing,
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ArmVerdict {
    ValidCall,
    /// A sound reply without a call.
    Answer,
    Invalid,
    NoCall,
    CutOff,
    /// A fault ended the arm.
    Unfinished,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MaskCheck {
    /// The index of the first token that our masks refuse.
    pub refused_step: Option<usize>,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnosis {
    pub symptom: Symptom,
    pub detail: String,
    pub layer: Layer,
    pub cure: String,
}

/// The first token where the unconstrained and the constrained arm differ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Parting {
    pub step: usize,
    /// Whether the mask forbade the unconstrained arm's token; `None` without masks.
    pub masked: Option<bool>,
    pub explanation: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Serving {
    Constrained,
    /// Under a grammar, but not the constrained arm's.
    OtherGrammar,
    Unconstrained,
    Unknown,
}

/// One token of the constrained arm, with the model's own wishes before the mask.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    pub written: Candidate,
    /// How many tokens the mask allowed.
    pub allowed: usize,
    pub removed: Removed,
    /// The model's top tokens, likeliest first.
    pub wanted: Vec<Candidate>,
    /// Why the likeliest token is masked, if it is.
    pub overruled: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Candidate {
    pub id: u32,
    /// The token's text, with whitespace made visible.
    pub text: String,
    pub probability: f64,
    pub masked: bool,
}

impl Comparison {
    /// The median time from one token to the next, over all arms.
    pub fn step_ms(&self) -> Option<f64> {
        let mut times: Vec<_> = self.arms().filter_map(|arm| arm.timing.step_ms).filter(|time| *time > 0.0).collect();
        times.sort_unstable_by(f64::total_cmp);
        times.get(times.len() / 2).copied()
    }

    pub fn arms(&self) -> impl Iterator<Item = &Arm> {
        self.samples.iter().flat_map(|sample| &sample.arms)
    }

    /// Such as "2 of 5 sound", over the samples in which the arm finished.
    pub fn tally(&self, kind: ArmKind) -> String {
        let finished = || self.arms().filter(|arm| arm.kind == kind && arm.fault.is_none());
        format!("{} of {} sound", finished().filter(|arm| arm.verdict.is_sound()).count(), finished().count())
    }
}

impl Check {
    pub(crate) fn new(topic: Topic, holds: Option<bool>, message: impl Into<String>) -> Self {
        Self { topic, holds, message: message.into(), details: Vec::new() }
    }
}

impl Arm {
    /// The text before, in and after the token where the arms part.
    pub fn split_at_parting(&self) -> (&str, &str, &str) {
        let split = |(start, end)| Some((self.text.get(..start)?, self.text.get(start..end)?, self.text.get(end..)?));
        self.parting_span.and_then(split).unwrap_or((&self.text, "", ""))
    }

    /// Its tokens as an output of a case, with whatever ended it early.
    pub fn observation(&self) -> Observation {
        let mut observation = Observation::from(Output::TokenIds(self.token_ids.clone()));
        observation.finish_reason =
            self.finish_reason.clone().filter(|reason| reason != "stop" && reason != "tool_calls");
        observation
    }

    /// The length, the times and the finish reason, on one line.
    pub fn statistics(&self) -> String {
        let Timing { first_token_ms, step_ms, total_ms } = self.timing;
        let parts = [
            Some(format!("{} tokens in {:.2} s", self.token_ids.len(), total_ms / 1000.0)),
            first_token_ms.map(|time| format!("first after {time:.0} ms")),
            step_ms.map(|time| format!("{time:.1} ms a step")),
            self.finish_reason.as_ref().map(|reason| format!("finish reason {reason}")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl ArmVerdict {
    pub fn is_sound(self) -> bool {
        matches!(self, Self::ValidCall | Self::Answer)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::ValidCall => "valid call",
            Self::Answer => "answer, no call",
            Self::Invalid => "invalid",
            Self::NoCall => "no call",
            Self::CutOff => "cut off",
            Self::Unfinished => "unfinished",
        }
    }
}

impl Serving {
    pub fn headline(self) -> &'static str {
        match self {
            Self::Constrained => "Constraints are on for the plain request.",
            Self::OtherGrammar => "The plain request runs under a different grammar.",
            Self::Unconstrained => "Constraints are off for the plain request.",
            Self::Unknown => "This run does not show whether constraints are on for the plain request.",
        }
    }
}

impl Step {
    /// Whether the mask changed anything that matters here.
    pub fn is_notable(&self) -> bool {
        self.overruled.is_some() || self.removed.low >= 0.05
    }
}

impl Candidate {
    pub(crate) fn new(token: Token, probability: f64, masked: bool) -> Self {
        Self { id: token.id.0, text: token.display, probability, masked }
    }
}

impl Sample {
    /// Where and why the first two arms part, or that they do not.
    pub fn parting_text(&self) -> &str {
        match &self.parting {
            Some(parting) => &parting.explanation,
            None if self.arms[..2].iter().any(|arm| arm.token_ids.is_empty()) => {
                "An arm wrote nothing, so the two cannot be compared."
            }
            None if self.arms[..2].iter().any(|arm| arm.fault.is_some()) => "The arms agree as far as both got.",
            None => "The unconstrained and the constrained arm wrote the same tokens.",
        }
    }
}
