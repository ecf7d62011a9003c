//! What lint answers with.

use maskscope_case::Edit;
use maskscope_grammar::Fate;
use maskscope_session::text;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Code, Kind};

/// Everything that lint has to say about one request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lint {
    /// The most harmful first.
    pub findings: Vec<Finding>,
    /// What became of each schema keyword.
    pub fates: Vec<KeywordMark>,
}

impl Lint {
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// Runs of findings of one kind, which a display folds together.
    pub fn groups(&self) -> impl Iterator<Item = &[Finding]> {
        self.findings.chunk_by(|a, b| (&a.code, a.effect, a.severity) == (&b.code, b.effect, b.severity))
    }

    /// Restores the order after severities have changed.
    pub fn rank(&mut self) {
        self.findings.sort_by(|a, b| (a.severity, a.effect, &a.code).cmp(&(b.severity, b.effect, &b.code)));
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// Stable, such as `length-beside-pattern`.
    pub code: String,
    pub effect: Effect,
    pub severity: Severity,
    /// A JSON Pointer into the request; empty for the request as a whole.
    pub pointer: String,
    /// The name of the tool that `pointer` leads into.
    #[serde(default)]
    pub tool: Option<String>,
    /// The rest of `pointer` within that tool, or else all of it. It stays the same when tools are reordered.
    #[serde(default)]
    pub place: String,
    /// What happens here.
    pub message: String,
    /// The rule behind it, which is the same for every finding with this code.
    pub rule: String,
    /// What to do about it.
    pub help: String,
    /// A whole model output that shows it. Every leak and block has one.
    pub witness: Option<String>,
    /// For a fault of the parser, the calls that the witness makes, each with its `name` and `arguments`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub witness_calls: Vec<Value>,
    /// For a fault of the stream, the `chunks` in which the witness shows it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub witness_chunks: Vec<usize>,
    /// Alternatives, the best first.
    pub fixes: Vec<Fix>,
}

impl Finding {
    /// `None` for a code that a later release made.
    pub fn kind(&self) -> Option<Kind> {
        Code::named(&self.code).map(|code| code.kind)
    }
}

/// How far some findings reach, such as "5 places in 2 tools".
pub fn extent<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let (mut places, mut tools) = (0, FxHashSet::default());
    for finding in findings {
        places += 1;
        tools.extend(finding.tool.as_deref());
    }
    match tools.len() as u64 {
        0 => text::count(places, "place"),
        count if count == places => text::count(count, "tool"),
        count => format!("{} in {}", text::count(places, "place"), text::count(count, "tool")),
    }
}

/// What a finding means for the model's output. The order is that of harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// vLLM refuses the request.
    Error,
    /// A declared tool can never be called.
    Suppressed,
    /// No grammar applies.
    Unconstrained,
    /// The grammar accepts what the schema forbids.
    Leak,
    /// The grammar refuses what the schema allows.
    Block,
    /// The grammar, the model's own format and vLLM's parser disagree.
    Parser,
    /// The model can run to the token limit without progress.
    Loop,
    /// XGrammar will be slow.
    Cost,
    /// A keyword is not enforced, but no witness was found.
    Unproven,
    Advice,
}

impl Effect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Suppressed => "suppressed",
            Self::Unconstrained => "unconstrained",
            Self::Leak => "leak",
            Self::Block => "block",
            Self::Parser => "parser",
            Self::Loop => "loop",
            Self::Cost => "cost",
            Self::Unproven => "unproven",
            Self::Advice => "advice",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// A change to the request or to the server's settings that cures a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fix {
    /// An imperative, such as "Mark `get_weather` strict".
    pub title: String,
    pub edits: Vec<Edit>,
    pub settings: Vec<Setting>,
    /// Whether the request would then ask for something else, such as a schema that admits other values.
    pub changes_meaning: bool,
    /// What to change instead where Pydantic generates the schema.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pydantic: Option<String>,
    /// What to change instead where Zod generates the schema.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zod: Option<String>,
}

/// A new value for one of a case's `server` fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Setting {
    /// A JSON Pointer into `server`.
    pub pointer: String,
    pub value: Value,
}

impl Setting {
    /// The flag as `vllm serve` takes it.
    pub fn flag(&self) -> String {
        let (name, member) = self.pointer[1..].split_once('/').unwrap_or((&self.pointer[1..], ""));
        let value = self.value.as_str().map_or_else(|| self.value.to_string(), str::to_owned);
        format!("--{}{}{member} {value}", name.replace('_', "-"), if member.is_empty() { "" } else { "." })
    }
}

/// One keyword's fate, for an editor to show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KeywordMark {
    pub pointer: String,
    pub fate: Fate,
    /// The rule behind any fate but enforced.
    pub rule: Option<String>,
}
