//! What a diagnosis says, as plain values.

use std::ops::Range;

use maskscope_analysis::lint::Fix;
use maskscope_prompt::{Failure, Prompt};
use serde::{Deserialize, Serialize};

/// What went wrong with a request, and with each of its outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The faults that strike whatever the model writes, the likeliest first.
    pub causes: Vec<Cause>,
    pub outputs: Vec<Outcome>,
    /// The stages, for the request alone.
    pub stages: Stages,
    /// Sentences on what was assumed, and on what is missing to know a stage.
    pub notes: Vec<String>,
}

impl Diagnosis {
    /// The one cause to show first: that of the first broken output, or else the request's.
    pub fn leading(&self) -> Option<&Cause> {
        self.outputs.iter().flat_map(|output| &output.causes).chain(&self.causes).next()
    }
}

/// What went wrong with one output, reply, error or log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The likeliest first. An output that reaches the client sound has none.
    pub causes: Vec<Cause>,
    /// The stages, for the request and this output together.
    pub stages: Stages,
    /// What the model wrote, as far as that is known. Each cause's `span` counts its bytes.
    pub text: Option<String>,
    /// Whether `text` was worked back from a reply, and so may differ from what the model wrote.
    pub is_rebuilt: bool,
    pub notes: Vec<String>,
}

/// One reason for an incident.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cause {
    pub stage: Stage,
    /// Stable, such as `closer-in-value`.
    pub code: String,
    /// Whether the input proves it. If not, `settle` says what would.
    pub certain: bool,
    /// Whether these settings already rule it out, so that it came from others. No stage is then marked at fault.
    #[serde(default)]
    pub prevented: bool,
    /// What happened, in a sentence or two. Text from the case stands between backticks.
    pub message: String,
    /// The facts behind it, a sentence each.
    pub evidence: Vec<String>,
    /// What to do about it.
    pub fix: String,
    /// The fix as a change to the request or the settings. Only one that passed its check is given.
    pub remedy: Option<Remedy>,
    /// What would tell this cause from its rivals.
    pub settle: Option<String>,
    /// The place in the request, as a JSON Pointer.
    pub pointer: Option<String>,
    /// The place in the [output's text](Outcome::text).
    pub span: Option<Range<usize>>,
    /// The token that the masks refuse, as a step of the output's trace.
    pub step: Option<usize>,
}

impl Cause {
    /// What to call it, at this `rank` in a list of causes.
    pub fn title(&self, rank: usize) -> &'static str {
        match (rank, self.certain) {
            _ if self.prevented => "Averted",
            (0, true) => "Cause",
            (0, false) => "Likely",
            (_, true) => "Also",
            (_, false) => "Or",
        }
    }
}

/// A change that was tried by running the case again with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Remedy {
    #[serde(flatten)]
    pub fix: Fix,
    /// What that run showed, in a sentence.
    pub checked: String,
}

/// Where a fault lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    /// The request, or the server's flags.
    Request,
    /// The chat template.
    Prompt,
    /// The masks: they blocked a sound call, or let a broken one through.
    Grammar,
    /// What the model wrote, with nothing to stop it.
    Model,
    /// The token limit.
    Limit,
    /// The server's parser.
    Parser,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Request => "request",
            Self::Prompt => "prompt",
            Self::Grammar => "grammar",
            Self::Model => "model",
            Self::Limit => "limit",
            Self::Parser => "parser",
        }
    }

    /// The part of the line of stages in which such a fault is seen and fixed.
    pub fn station(self) -> Station {
        match self {
            Self::Request | Self::Limit => Station::Request,
            Self::Prompt => Station::Prompt,
            Self::Grammar | Self::Model => Station::Masks,
            Self::Parser => Station::Reply,
        }
    }
}

/// One of the four places that a call passes through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Station {
    Request,
    Prompt,
    Masks,
    Reply,
}

impl Station {
    pub const ALL: [Self; 4] = [Self::Request, Self::Prompt, Self::Masks, Self::Reply];

    pub fn title(self) -> &'static str {
        match self {
            Self::Request => "Request",
            Self::Prompt => "Prompt",
            Self::Masks => "Masks",
            Self::Reply => "Reply",
        }
    }
}

/// The line of stages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stages {
    pub request: Mark,
    pub prompt: Mark,
    pub masks: Mark,
    pub reply: Mark,
}

impl Stages {
    pub fn get(mut self, station: Station) -> Mark {
        *self.at(station)
    }

    /// The same, with each cause's station marked. Of uncertain causes only the likeliest is blamed.
    pub(crate) fn blaming(mut self, causes: &[Cause]) -> Self {
        for (rank, cause) in causes.iter().filter(|cause| !cause.prevented).enumerate() {
            let mark = self.at(cause.stage.station());
            *mark = if rank == 0 || cause.certain || *mark == Mark::AtFault { Mark::AtFault } else { Mark::Unknown };
        }
        self
    }

    fn at(&mut self, station: Station) -> &mut Mark {
        match station {
            Station::Request => &mut self.request,
            Station::Prompt => &mut self.prompt,
            Station::Masks => &mut self.masks,
            Station::Reply => &mut self.reply,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Sound,
    AtFault,
    #[default]
    Unknown,
}

impl Mark {
    pub fn title(self) -> &'static str {
        match self {
            Self::Sound => "sound",
            Self::AtFault => "at fault",
            Self::Unknown => "unknown",
        }
    }

    pub(crate) fn known(is_known: bool) -> Self {
        if is_known { Self::Sound } else { Self::Unknown }
    }
}

/// The prompt stage: what the model sees, and how that fits the parser and the grammar.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PromptView {
    /// Exactly one of `prompt` and `failure` is set.
    pub prompt: Option<Prompt>,
    pub failure: Option<Failure>,
    /// Set if the prompt's last words open or close reasoning.
    pub reasoning: Option<Reasoning>,
    /// The gravest first.
    pub findings: Vec<PromptFinding>,
}

/// What the end of a prompt does to reasoning, and so to where the grammar and the parser start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reasoning {
    Opened,
    Closed,
}

/// Something about a prompt that is worth knowing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PromptFinding {
    /// An error breaks calls whatever the model does, and is among a diagnosis's causes too.
    pub severity: maskscope_analysis::lint::Severity,
    #[serde(flatten)]
    pub cause: Cause,
}
