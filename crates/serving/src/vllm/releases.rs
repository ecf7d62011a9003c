//! vLLM's releases. A row names the release's XGrammar and the rules that it changed.

use maskscope_formats::Departures;

use crate::{ServerKind, Target, Version, XGrammarVersion};
use Change::*;

/// A release's minor number, its patch of XGrammar 0.2, and what it changed. Parsers' own histories are in their rows.
#[rustfmt::skip]
static RELEASES: &[(u32, u32, &[Change])] = &[
    (25, 3, &[]),
    (26, 4, &[ResponsesJsonObject]),
    (27, 4, &[HarmonyTags]),
    (28, 4, &[SharedEngineSkipsTools, CallEndsNoMessage, RequestStopTokens, MessagesSingleCall, NoNulInRegex]),
    (29, 6, &[SharedEngineMended, HarmonyHeaders, K3ReservesMarkers, ScreensBoundedPatterns]),
    (30, 7, &[ScreenKnowsKeyRules]),
    (31, 7, &[StrictLevels, JoinsToolsAndFormat, PinsXGrammar, XGrammarReadsLark, ScreenReadsTypeLists, MessagesThinking,
              ReasoningEndsSettled]),
    (32, 8, &[SingleCallGrammar, ParserLevels, GlmOutline, FlatResponsesTools, FallbackReworked, NestingLimit, ScreensAllOf,
              CompactSeparators, OpenerReachesGrammar]),
    (33, 8, &[ExplicitAutoLevel, SpecialTokenFilter]),
    (34, 8, &[EmptyToolsAreNone, GlmOutlineScalarsOnly, AnthropicToolsRefused]),
    (35, 9, &[ChoiceFollowsTools, BackendPerRequest, K3MovesRefs, ClientToolSearch]),
    (36, 9, &[CustomToolsAnywhere]),
];

/// A rule that came with some release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// `text.format` of type `json_object` is no longer ignored.
    ResponsesJsonObject,
    /// gpt-oss gets tags, for its tools and around output formats.
    HarmonyTags,
    /// A bug: a tool parser and a reasoning parser on the same engine build no tool grammar.
    SharedEngineSkipsTools,
    SharedEngineMended,
    CallEndsNoMessage,
    /// The request's `stop_token_ids` reach the matcher.
    RequestStopTokens,
    /// `disable_parallel_tool_use` is read.
    MessagesSingleCall,
    NoNulInRegex,
    /// Harmony's recipient gets its space ahead of it.
    HarmonyHeaders,
    K3ReservesMarkers,
    ScreensBoundedPatterns,
    /// `patternProperties` and `propertyNames` are screened only beside certain keywords.
    ScreenKnowsKeyRules,
    /// `--tool-strict-level`, and a missing `strict` counts as false.
    StrictLevels,
    /// Under `auto`, the output is either calls or the output format.
    JoinsToolsAndFormat,
    /// vLLM asks for one exact XGrammar.
    PinsXGrammar,
    /// Under `disable_any_whitespace`, no space follows a comma or a colon.
    CompactSeparators,
    /// Lark is no longer converted by vLLM itself.
    XGrammarReadsLark,
    ScreenReadsTypeLists,
    /// `thinking` is read on the Messages route.
    MessagesThinking,
    /// Reasoning parsers see reasoning end as their rows say. Earlier, some ignored the switches or a call opener.
    ReasoningEndsSettled,
    /// `parallel_tool_calls: false` shapes the grammar.
    SingleCallGrammar,
    /// A call opener that ends reasoning is the grammar's first token.
    OpenerReachesGrammar,
    /// A parser can have a default strict level.
    ParserLevels,
    GlmOutline,
    /// Namespaced and custom tools count as functions.
    FlatResponsesTools,
    /// The JSON fallback spares parsers that cannot read it, and gives a named tool without parameters an object.
    FallbackReworked,
    NestingLimit,
    ScreensAllOf,
    /// `--tool-strict-level auto` overrides a parser's default.
    ExplicitAutoLevel,
    /// Special tokens match no text in JSON, regexes, choices and EBNF.
    SpecialTokenFilter,
    /// `tools: []` is no longer refused.
    EmptyToolsAreNone,
    GlmOutlineScalarsOnly,
    /// A Messages tool may have no `type` but `custom`.
    AnthropicToolsRefused,
    /// A null or `auto` choice means `auto` with tools and `none` without.
    ChoiceFollowsTools,
    BackendPerRequest,
    K3MovesRefs,
    /// A `tool_search` that the client runs is a function.
    ClientToolSearch,
    /// A custom tool may stand in a namespace, and may have a grammar, which only reaches the prompt.
    CustomToolsAnywhere,
}

impl Change {
    pub(crate) fn since(self) -> Version {
        let row = RELEASES.iter().find(|(.., changes)| changes.contains(&self));
        Version::v0(row.expect("each change is in a release's row").0)
    }
}

/// Every release that has a row, oldest first.
pub(crate) fn releases() -> impl DoubleEndedIterator<Item = Version> {
    RELEASES.iter().map(|&(minor, ..)| Version::v0(minor))
}

/// The row whose rules apply to `release`.
fn row(release: Version) -> (Version, XGrammarVersion) {
    let (minor, patch, _) = RELEASES.iter().rfind(|(minor, ..)| Version::v0(*minor) <= release).unwrap_or(&RELEASES[0]);
    (Version::v0(*minor), XGrammarVersion::v0_2(*patch))
}

/// The known release whose rules stand in for `release`.
pub(super) fn nearest(release: Version) -> Version {
    row(release).0
}

pub(crate) fn xgrammar(release: Version) -> XGrammarVersion {
    row(release).1
}

impl Target {
    /// Whether `tool_strict_level` means anything here, as it does everywhere but in vLLM's earlier releases.
    pub fn has_strict_level(&self) -> bool {
        self.server != ServerKind::Vllm || self.release.has_strict_level()
    }

    /// Whether [`Target::xgrammar`] is certain: the settings name it, or the release asks for exactly that one.
    pub fn knows_xgrammar(&self) -> bool {
        self.flags.xgrammar.is_some() || self.server != ServerKind::Vllm || self.release.has(Change::PinsXGrammar)
    }

    /// Whether `compact` JSON keeps XGrammar's own separators, which have a space after each comma and colon.
    pub fn spaces_compact_json(&self) -> bool {
        self.server != ServerKind::Vllm || !self.release.has(Change::CompactSeparators)
    }
}

impl Version {
    /// Whether this release of vLLM has `change`.
    pub(crate) fn has(self, change: Change) -> bool {
        self >= change.since()
    }
}

/// How this release's tags differ from the standard ones. XGrammar builds some of them.
pub(super) fn departures(release: Version, xgrammar: XGrammarVersion) -> Departures {
    let mut departures = Departures::default();
    departures.required_takes_no_text = xgrammar < XGrammarVersion::v0_2(4);
    departures.several_sections = xgrammar < XGrammarVersion::v0_2(9);
    departures.no_outline = !release.has(GlmOutline);
    departures.outline_types_everything = !release.has(GlmOutlineScalarsOnly);
    departures.markers_in_reply = !release.has(K3ReservesMarkers);
    departures.dangling_refs = !release.has(K3MovesRefs);
    departures.space_after_recipient = !release.has(HarmonyHeaders);
    departures.call_ends_message = !release.has(CallEndsNoMessage);
    departures
}
