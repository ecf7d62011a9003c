//! What is known of a value of `--tool-call-parser`. Each server's profile has the rows.

use crate::{Family, ReasoningKind, StrictLevel, Version, vllm};

/// One tool-call parser, as one release has it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Parser {
    pub name: &'static str,
    pub support: Support,
    /// Whose rules read the model's output. Names for the same code share one.
    pub kind: ToolParserKind,
    /// A model on the Hugging Face hub that is served with it.
    pub preset: Option<&'static str>,
    /// What it does to the types of the arguments that it reads.
    pub conversion: Conversion,
    /// The first release that has it, and the first that no longer does.
    pub(crate) releases: (Option<Version>, Option<Version>),
    /// What it supported before the release given.
    pub(crate) formerly: Option<(Version, Support)>,
    pub(crate) default_level: StrictLevel,
    pub(crate) untagged: Untagged,
    /// The reasoning parsers that run on the same engine.
    pub(crate) same_engine: &'static [ReasoningKind],
    pub(crate) quirks: &'static [Quirk],
}

/// The grammar that a parser can ask for.
#[derive(Clone, Copy, Debug)]
pub enum Support {
    /// A structural tag in the model's own format.
    Tag(&'static Family),
    /// A plain JSON schema, for `required` and named choices only.
    JsonFallback,
    NoGrammar,
    /// Something else, which is not modelled.
    OwnRules,
}

/// What a parser does to the types of arguments, going by the tool's schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conversion {
    /// It hands them over as written.
    None,
    /// It reads every argument as text, and converts it only if the property itself names another type.
    FromText,
    /// It reads typed values, yet still converts each scalar to the type that its schema names.
    Retypes,
}

/// What a forced call gets from a parser with a tag, when the tag is not built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Untagged {
    JsonFallback,
    /// The parser reads only its own format, and from 0.32 vLLM respects that.
    OwnFormat,
    NoGrammar,
    /// No grammar, yet the output is parsed as the JSON fallback.
    ParsedAsJson,
}

/// A departure of one parser from the rules that the others follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quirk {
    NoTagForAuto,
    /// Where building the tag fails, it goes on without one.
    SwallowsTagErrors,
    /// It fails on any tool of the Responses route.
    ChatToolsOnly,
    /// It builds a tag even when no tool can go into it.
    BuildsEmptyTag,
    /// It refuses a named choice that got no tag.
    NamedNeedsTag,
    /// Its tag is passed on in the legacy form, which lists every tool and pins only strict ones.
    LegacyTag,
    FormatDependsOnTokenizer,
    /// Under a forced choice, a tool that does not say `strict` takes any object.
    FreeArgumentsAreObjects,
    /// Without a strict tool, it gets GLM's grammar for the whole turn.
    WholeTurnGrammar,
    OwnKimiK3Tag,
}

impl Parser {
    /// Every parser of vLLM 0.35, those with a structural tag first. [`Target`](crate::Target) has any release's.
    pub fn all() -> impl Iterator<Item = Self> {
        vllm::tool_parsers(Version::DEFAULT)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|parser| parser.name == name)
    }

    pub fn family(self) -> Option<&'static Family> {
        match self.support {
            Support::Tag(family) => Some(family),
            Support::JsonFallback | Support::NoGrammar | Support::OwnRules => None,
        }
    }

    pub(crate) fn has(self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    /// This row as `release` has it, if it does.
    pub(crate) fn in_release(self, release: Version) -> Option<Self> {
        let support = self.formerly.filter(|(until, _)| release < *until).map_or(self.support, |(_, support)| support);
        release.is_within(self.releases).then_some(Self { support, ..self })
    }
}

/// The columns of a row. Releases are given by vLLM's minor number.
impl Parser {
    pub(crate) const fn new(name: &'static str, support: Support) -> Self {
        Self {
            name,
            support,
            kind: ToolParserKind::Other,
            preset: None,
            conversion: Conversion::None,
            releases: (None, None),
            formerly: None,
            default_level: StrictLevel::Auto,
            untagged: Untagged::JsonFallback,
            same_engine: &[],
            quirks: &[],
        }
    }

    /// Another name for the same parser.
    pub(crate) const fn alias(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub(crate) const fn kind(self, kind: ToolParserKind) -> Self {
        Self { kind, ..self }
    }

    pub(crate) const fn preset(self, model: &'static str) -> Self {
        Self { preset: Some(model), ..self }
    }

    pub(crate) const fn converts(self, conversion: Conversion) -> Self {
        Self { conversion, ..self }
    }

    pub(crate) const fn since(self, minor: u32) -> Self {
        Self { releases: (Some(Version::v0(minor)), self.releases.1), ..self }
    }

    pub(crate) const fn gone_in(self, minor: u32) -> Self {
        Self { releases: (self.releases.0, Some(Version::v0(minor))), ..self }
    }

    pub(crate) const fn before(self, minor: u32, support: Support) -> Self {
        Self { formerly: Some((Version::v0(minor), support)), ..self }
    }

    pub(crate) const fn level(self, default_level: StrictLevel) -> Self {
        Self { default_level, ..self }
    }

    pub(crate) const fn untagged(self, untagged: Untagged) -> Self {
        Self { untagged, ..self }
    }

    pub(crate) const fn same_engine(self, same_engine: &'static [ReasoningKind]) -> Self {
        Self { same_engine, ..self }
    }

    pub(crate) const fn quirks(self, quirks: &'static [Quirk]) -> Self {
        Self { quirks, ..self }
    }
}

/// The code that reads calls out of an output, as vLLM 0.35 has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ToolParserKind {
    Apertus,
    Beam,
    CohereCommand3,
    CohereCommand4,
    DeepSeekV3,
    DeepSeekV31,
    DeepSeekV32,
    DeepSeekV4,
    DeepSeekV41,
    Dots,
    Ernie45,
    FunctionGemma,
    Gemma4,
    GigaChat3,
    Glm,
    GptOss,
    Granite,
    Granite20bFc,
    Granite4,
    GraniteToolCall,
    Hermes,
    Hf,
    HunyuanA13b,
    HyV3,
    HyV4,
    Inkling,
    Internlm,
    K2Horizon,
    KimiK2,
    KimiK3,
    Lfm2,
    Ling3,
    Llama4Pythonic,
    LlamaJson,
    Longcat,
    Mimo,
    MiniCpm5,
    MinimaxM2,
    MinimaxM3,
    Mistral,
    Muse,
    MuseGlimmer,
    Olmo3,
    Phi4MiniJson,
    Plamo3,
    PoolsideV1,
    Pythonic,
    Qwen3,
    Ripple,
    SeedOss,
    Step3,
    Step3p5,
    Step5,
    Xlam,
    Zaya,
    /// A parser of another server or release.
    Other,
}
