//! What is known of a value of `--reasoning-parser`: where it starts the grammar. Each server's profile has the rows.

use serde_json::{Map, Value};

use crate::request::is_truthy;
use crate::{PromptReasoning, Version, vllm};

/// Holds the grammar back until the model's reasoning ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReasoningGate {
    /// The marker that closes reasoning. The grammar starts after it.
    pub end: &'static str,
    /// A call opener that also ends reasoning. The grammar starts with it, unless it `drops_opener`.
    pub implied_end: Option<&'static str>,
    /// A bug in older releases: the grammar never sees that opener, and starts afresh after it.
    pub drops_opener: bool,
}

impl ReasoningGate {
    /// The byte of `output` at which the grammar starts, or `None` if reasoning never ends.
    pub fn grammar_start(&self, output: &[u8]) -> Option<usize> {
        let find = |marker: &str| output.windows(marker.len()).position(|window| window == marker.as_bytes());
        let closed = find(self.end).map(|at| at + self.end.len());
        let opened =
            self.implied_end.and_then(|opener| Some(find(opener)? + if self.drops_opener { opener.len() } else { 0 }));
        closed.into_iter().chain(opened).min()
    }

    /// A sentence on where the grammar starts.
    pub(crate) fn describe(&self) -> String {
        let implied = self.implied_end.map(|marker| match self.drops_opener {
            true => format!(". If `{marker}` comes first it starts after that, as if no call had been opened"),
            false => format!(", or at `{marker}` if that comes first"),
        });
        format!("The grammar starts after `{}`{}.", self.end.trim_end().escape_debug(), implied.unwrap_or_default())
    }
}

/// The values of `--reasoning-parser` in vLLM 0.35 that are modelled. [`Target`](crate::Target) has any release's.
pub fn reasoning_parsers() -> impl Iterator<Item = &'static str> {
    vllm::reasoning_parsers(Version::DEFAULT).filter(|parser| parser.ends != Ends::Unknown).map(|parser| parser.name)
}

/// One reasoning parser, as one release has it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ReasoningParser {
    pub name: &'static str,
    /// Whose rules read the model's output. Names for the same code share one.
    pub kind: ReasoningKind,
    pub(crate) ends: Ends,
    pub(crate) switch: Switch,
    /// The marker that opens reasoning.
    pub(crate) opener: &'static str,
    /// Whether a prompt that ends in the opener holds the grammar back, whatever the switch says.
    pub(crate) prompt_opens: bool,
    /// Markers that start a turn. The parser looks no further back in a prompt than the last.
    pub(crate) turn_starts: &'static [&'static str],
    /// Whether it can also change the constraint, by rules that are not modelled.
    pub(crate) own_constraints: bool,
    /// The first release that has it, and the first that no longer does.
    pub(crate) releases: (Option<Version>, Option<Version>),
    /// Where it saw reasoning end before the release given, when it knew nothing of turns.
    pub(crate) formerly: Option<(Version, Ends)>,
}

/// Where a parser sees reasoning end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ends {
    At(ReasoningGate),
    /// Before the first token.
    AtOnce,
    /// Nowhere, so the grammar never starts.
    Never,
    Unknown,
}

/// How `chat_template_kwargs` turn reasoning on or off for a parser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Switch {
    pub(crate) by_default: bool,
    /// Keys that take true or false. Any that is true wins, unless `first_wins`.
    pub(crate) keys: &'static [&'static str],
    pub(crate) first_wins: bool,
    /// Values of `reasoning_effort` that turn it off, whatever the keys say.
    pub(crate) off_efforts: &'static [&'static str],
    /// Whether any other effort turns it on.
    pub(crate) on_by_effort: bool,
}

impl Switch {
    pub(crate) const ALWAYS: Self =
        Self { by_default: true, keys: &[], first_wins: false, off_efforts: &[], on_by_effort: false };

    /// Whether the model is taken to reason, and the key that says so if one does.
    pub(crate) fn read(self, kwargs: &Map<String, Value>) -> (bool, Option<&'static str>) {
        const EFFORT: &str = "reasoning_effort";
        match kwargs.get(EFFORT).and_then(Value::as_str) {
            Some(effort) if self.off_efforts.contains(&effort) => return (false, Some(EFFORT)),
            Some(_) if self.on_by_effort => return (true, Some(EFFORT)),
            _ => {}
        }
        let mut given = self.keys.iter().filter_map(|&key| Some((is_truthy(kwargs.get(key)?), Some(key))));
        let deciding = if self.first_wins { given.next() } else { given.max_by_key(|&(on, _)| on) };
        deciding.unwrap_or((self.by_default, None))
    }
}

impl ReasoningParser {
    /// Whether the parser finds reasoning opened or closed in `prompt`. `None` leaves it to the request's switches.
    pub fn reasoning_in(&self, prompt: &str) -> Option<PromptReasoning> {
        let Ends::At(gate) = self.ends else { return None };
        let closers = [gate.end].into_iter().chain(gate.implied_end).map(|end| (end, Some(PromptReasoning::Closed)));
        let turns = self.turn_starts.iter().map(|&start| (start, None));
        let markers = closers.chain(turns).chain([(self.opener, Some(PromptReasoning::Open))]);
        markers.filter_map(|(marker, state)| Some((prompt.rfind(marker)?, state))).max_by_key(|&(at, _)| at)?.1
    }

    /// This row as `release` has it, if it does.
    pub(crate) fn in_release(self, release: Version) -> Option<Self> {
        let row = match self.formerly {
            Some((until, ends)) if release < until => Self { ends, turn_starts: &[], ..self },
            _ => self,
        };
        release.is_within(self.releases).then_some(row)
    }
}

/// The columns of a row. Releases are given by vLLM's minor number.
impl ReasoningParser {
    /// A parser that always waits for `</think>`.
    pub(crate) const fn new(name: &'static str, kind: ReasoningKind) -> Self {
        Self {
            name,
            kind,
            ends: Ends::after("</think>"),
            switch: Switch::ALWAYS,
            opener: "<think>",
            prompt_opens: false,
            turn_starts: &[],
            own_constraints: false,
            releases: (None, None),
            formerly: None,
        }
    }

    pub(crate) const fn between(self, opener: &'static str, end: &'static str) -> Self {
        Self { opener, ends: Ends::after(end), ..self }
    }

    /// Names the call opener that also ends reasoning.
    pub(crate) const fn or_at(self, call_opener: &'static str) -> Self {
        let Ends::At(gate) = self.ends else { panic!("only a parser with a closing marker has an implied end") };
        self.ends(Ends::At(ReasoningGate { implied_end: Some(call_opener), ..gate }))
    }

    pub(crate) const fn ends(self, ends: Ends) -> Self {
        Self { ends, ..self }
    }

    pub(crate) const fn switch(self, switch: Switch) -> Self {
        Self { switch, ..self }
    }

    pub(crate) const fn opened_by_prompt(self) -> Self {
        Self { prompt_opens: true, ..self }
    }

    pub(crate) const fn turns(self, turn_starts: &'static [&'static str]) -> Self {
        Self { turn_starts, ..self }
    }

    pub(crate) const fn own_constraints(self) -> Self {
        Self { own_constraints: true, ..self }
    }

    pub(crate) const fn since(self, minor: u32) -> Self {
        Self { releases: (Some(Version::v0(minor)), self.releases.1), ..self }
    }

    pub(crate) const fn gone_in(self, minor: u32) -> Self {
        Self { releases: (self.releases.0, Some(Version::v0(minor))), ..self }
    }

    pub(crate) const fn before(self, minor: u32, ends: Ends) -> Self {
        Self { formerly: Some((Version::v0(minor), ends)), ..self }
    }
}

impl Ends {
    pub(crate) const fn after(end: &'static str) -> Self {
        Self::At(ReasoningGate { end, implied_end: None, drops_opener: false })
    }
}

/// The code that reads reasoning out of an output, as vLLM 0.35 has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReasoningKind {
    Beam,
    CohereCommand3,
    CohereCommand4,
    DeepSeekR1,
    DeepSeekV3,
    DeepSeekV4,
    DeepSeekV41,
    Ernie45,
    Gemma4,
    Glm,
    GptOss,
    Granite,
    GraniteThinking,
    Hf,
    Holo2,
    HunyuanA13b,
    HyV3,
    HyV4,
    Inkling,
    K2Horizon,
    KimiK2,
    KimiK3,
    Ling3,
    Mimo,
    MiniCpmV,
    MinimaxM2,
    MinimaxM2AppendThink,
    MinimaxM3,
    Mistral,
    Muse,
    MuseGlimmer,
    NemotronV3,
    Olmo3,
    Plamo3,
    PoolsideV1,
    Qwen3,
    Ripple,
    SeedOss,
    Step3,
    Step3p5,
    Zaya,
    /// A parser of another server or release.
    Other,
}
