//! A model family's markup as data: its markers, where each one leads, and how the rest is treated.

use super::body::Syntax;
use crate::seam::Context;

/// Where in the output a machine stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Content,
    Reasoning,
    /// Before a message says what kind it is.
    Header,
    /// Among calls, before a name.
    Section,
    Name,
    /// In what holds a call's arguments.
    Body,
    /// Among calls, after a body.
    Between,
}

impl State {
    pub(super) fn is_among_calls(self) -> bool {
        matches!(self, Self::Section | Self::Name | Self::Body | Self::Between)
    }
}

/// What a marker does besides leading to a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Act {
    EndReasoning,
    CloseCall,
    OpenCall,
    /// The marker is the start of the body.
    Keep,
    /// What was taken for a header is content.
    Release,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub(super) from: State,
    pub(super) marker: &'static str,
    pub(super) to: State,
    pub(super) acts: &'static [Act],
}

/// When a parser expects the model to think.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Thinks {
    #[default]
    Never,
    Always,
    /// Unless `enable_thinking` is false.
    ByDefault,
    /// If `enable_thinking` is true.
    OnRequest,
    /// If `thinking` or `enable_thinking` is true, or neither is given.
    ByEitherFlag,
    /// As `ByEitherFlag`, but never with a `reasoning_effort` of `none`.
    ByFlagsAndEffort,
    /// If the vocabulary has the marker that opens reasoning.
    ByVocabulary,
}

/// Several calls as JSON objects in one body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum List {
    Array,
    Semicolons,
}

/// The ways in which a parser departs from most others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quirk {
    /// It starts in content even when the model thinks, and waits for reasoning to be opened.
    AwaitsOpener,
    /// With thinking off, the markers of reasoning are plain text.
    ForgetsThinkMarkers,
    /// With thinking off, it still looks for reasoning in a whole output.
    AlwaysSplits,
    /// A stream starts in reasoning if the prompt opened it.
    ContinuesThought,
    KeepsSpaceAfterReasoning,
    /// Content beside calls is not stripped.
    KeepsSpaceAroundContent,
    /// Content beside calls is kept even if it is only whitespace.
    KeepsBlankContent,
    /// A whole reply keeps the text after a call.
    KeepsTextAfterCalls,
    /// It drops a call to a tool that is not declared.
    ChecksNames,
    /// It strips a name in a stream too.
    StripsNames,
    /// A name is written as `functions.NAME:NUMBER`.
    NumberedNames,
    /// A call needs no name.
    AllowsNoName,
    /// `tool.action` calls `tool`, if that alone is declared.
    DottedNames,
    /// Reasoning starts with the word `thought`, and may lack its opener.
    LabelsThought,
    /// An output that starts with `{` is a list of calls.
    BareCalls,
    /// The start of a marker at the end of the output is removed.
    TrimsCutMarker,
    /// On request, reasoning without an answer becomes the answer.
    PromotesReasoning,
    /// Newlines before the answer are removed, and reasoning has not ended until something else comes.
    SkipsNewlines,
    /// Each message has a header that names its recipient.
    RoutesMessages,
    /// A stream goes on with what follows a string's closing quote, if that is not JSON.
    RunsPastStrings,
    /// It leaves `skip_special_tokens` alone.
    HidesSpecialTokens,
    /// As a tool parser it shows special tokens only if the request may call a tool.
    ShowsSpecialTokensForCalls,
    /// Only the tokens after reasoning's own closer go on to the tool parser.
    HandsOnAfterCloser,
    /// Failing that closer, the tokens from the last section of calls on do.
    HandsOnFromLastSection,
    /// The server does not start unless the first of `tokens` is in the vocabulary.
    NeedsToken,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Format {
    pub(super) moves: Vec<Move>,
    /// Markers that lead nowhere, but that a stream holds back until they are whole.
    pub(super) inert: Vec<&'static str>,
    /// The markers that a stream knows by their token, where the vocabulary has one, and then not by their text.
    pub(super) tokens: Vec<&'static str>,
    /// What opens and what closes reasoning.
    pub(super) think: Option<(&'static str, &'static str)>,
    pub(super) thinks: Thinks,
    pub(super) starts_in_header: bool,
    pub(super) syntax: Syntax,
    pub(super) list: Option<List>,
    pub(super) quirks: Vec<Quirk>,
    /// Special tokens that are part of the format without being markers.
    pub(super) keeps: Vec<&'static str>,
    /// The tokens that part the turns of a chat. With them, a whole output too heeds a prompt that closed reasoning.
    pub(super) turns: &'static [&'static str],
    /// A call, with `NAME` and `BODY` for its parts, for a family that has no grammar.
    pub(super) example: Option<&'static str>,
    /// The markers that are unlikely in plain text.
    pub(super) telltales: Vec<&'static str>,
}

impl Format {
    pub(super) fn new(syntax: Syntax, quirks: &[Quirk]) -> Self {
        Self { syntax, quirks: quirks.to_vec(), ..Self::default() }
    }

    /// Adds a move from each of `from` on each of `markers`.
    pub(super) fn on(mut self, from: &[State], markers: &[&'static str], to: State, acts: &'static [Act]) -> Self {
        for &marker in markers {
            self.moves.extend(from.iter().map(|&from| Move { from, marker, to, acts }));
        }
        self.telling(markers)
    }

    /// Adds reasoning, which starts with the output. A repeated marker is swallowed.
    pub(super) fn thinking(self, thinks: Thinks, opener: &'static str, closer: &'static str) -> Self {
        Self { think: Some((opener, closer)), thinks, ..self }
            .on(&[State::Reasoning], &[opener], State::Reasoning, &[])
            .on(&[State::Reasoning], &[closer], State::Content, &[Act::EndReasoning])
            .on(&[State::Content], &[closer], State::Content, &[])
            .tokens(&[opener, closer])
    }

    /// Lets reasoning open in the middle of content.
    pub(super) fn rethinking(self) -> Self {
        let opener = self.think.map(|(opener, _)| opener);
        self.on(&[State::Content], opener.as_slice(), State::Reasoning, &[])
    }

    pub(super) fn inert(mut self, markers: &[&'static str]) -> Self {
        self.inert.extend(markers);
        self.telling(markers)
    }

    pub(super) fn tokens(mut self, markers: &[&'static str]) -> Self {
        self.tokens.extend(markers);
        self
    }

    pub(super) fn turns(self, turns: &'static [&'static str]) -> Self {
        Self { turns, ..self }
    }

    pub(super) fn example(self, example: &'static str) -> Self {
        Self { example: Some(example), ..self }
    }

    pub(super) fn with(mut self, quirks: &[Quirk]) -> Self {
        self.quirks.extend(quirks);
        self
    }

    pub(super) fn telling(mut self, markers: &[&'static str]) -> Self {
        self.telltales.extend(markers.iter().filter(|it| it.starts_with(['<', '[', ']']) && !it.ends_with('\n')));
        self
    }

    pub(super) fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    pub(super) fn expects_thought(&self, cx: &Context) -> bool {
        let (thinking, enabled) = (cx.template_flag("thinking"), cx.template_flag("enable_thinking"));
        let by_either = thinking.max(enabled).unwrap_or(true);
        match self.thinks {
            Thinks::Never => false,
            Thinks::Always => true,
            Thinks::ByDefault => enabled.unwrap_or(true),
            Thinks::OnRequest => enabled.unwrap_or(false),
            Thinks::ByEitherFlag => by_either,
            Thinks::ByFlagsAndEffort => {
                by_either && cx.template_value("reasoning_effort").is_none_or(|it| it != "none")
            }
            Thinks::ByVocabulary => self.think.is_some_and(|(opener, _)| cx.has_token(opener)),
        }
    }

    /// The moves that hold when the model thinks, or does not.
    pub(super) fn moves(&self, thinks: bool) -> Vec<Move> {
        let forgotten = self.think.filter(|_| !thinks && self.has(Quirk::ForgetsThinkMarkers));
        let holds = |it: &&Move| forgotten.is_none_or(|(opener, closer)| it.marker != opener && it.marker != closer);
        self.moves.iter().filter(holds).copied().collect()
    }
}
