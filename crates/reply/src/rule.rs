//! Each way in which a reply departs from what the model wrote, under a name that reaches the user.

use serde::{Deserialize, Serialize};

/// What a rule costs the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Harm {
    /// Nothing that matters, or only what the request asked for.
    None,
    /// Reasoning or content is lost, misplaced or soiled.
    Text,
    /// A call is lost, made up, broken or changed.
    Call,
}

/// Where the fault lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Blame {
    /// The request, or the server's flags.
    Request,
    /// What the model wrote.
    Model,
    /// The token limit.
    Limit,
    Parser,
}

impl Rule {
    /// Whether it says how a reply looks, and not why. Another rule that strikes the same bytes is then its cause.
    pub fn is_symptom(self) -> bool {
        self >= Self::CallAsText
    }
}

/// What becomes of the bytes in a rule's span that reach no part of the reply.
#[derive(PartialEq)]
enum Bytes {
    Drops,
    Keeps,
}

macro_rules! rules {
    ($($name:ident $code:literal $harm:ident $blame:ident $bytes:ident $message:literal $cure:literal)*) => {
        /// A named departure from the sensible reply. Its code is stable.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = $message] #[serde(rename = $code)] $name,)*
        }

        impl Rule {
            /// Every rule, causes before their effects.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn code(self) -> &'static str {
                match self { $(Self::$name => $code),* }
            }

            pub fn harm(self) -> Harm {
                match self { $(Self::$name => Harm::$harm),* }
            }

            pub fn blame(self) -> Blame {
                match self { $(Self::$name => Blame::$blame),* }
            }

            /// A sentence on what happens.
            pub fn message(self) -> &'static str {
                match self { $(Self::$name => $message),* }
            }

            /// A sentence on what to do about it.
            pub fn cure(self) -> &'static str {
                match self { $(Self::$name => $cure),* }
            }

            pub(crate) fn drops_bytes(self) -> bool {
                Bytes::Drops == match self { $(Self::$name => Bytes::$bytes),* }
            }
        }
    };
}

rules! {
    RequestRefused "request-refused" Call Request Keeps
        "The server answers this request with an error, whatever the model writes."
        "The error names the cause, which lies in the request, the server's flags or the tokenizer."
    NotModelled "not-modelled" None Parser Keeps
        "What the parser does with this text is not modelled exactly, so the server's reply may differ."
        "Ask a live server with `maskscope compare`."
    CutOff "cut-off" Call Limit Keeps
        "The token limit ends the output before it is complete."
        "Raise `max_tokens`, and discard any call whose `finish_reason` is `length`."
    StopString "stop-string" None Request Drops
        "One of the request's `stop` strings ends the output here."
        "Remove that string from `stop` if it can stand inside a call."
    BadUtf8 "bad-utf8" Text Model Drops
        "These bytes are not UTF-8. The server puts U+FFFD in their place, or drops them at the end of the output."
        "If the output was cut off, raise `max_tokens`."
    SpecialTokenHidden "special-token-hidden" None Request Drops
        "The server removes this special token from the text."
        "If the parser needs it, send `skip_special_tokens: false`."
    ReasoningHidden "reasoning-hidden" None Request Drops
        "`include_reasoning` is false, so the reasoning is left out."
        "Remove `include_reasoning` to get it."
    CallsNotWanted "calls-not-wanted" None Request Drops
        "The request allows no call, so this one is left out."
        "Send `tools`, and a `tool_choice` other than `none`."
    ExtraCallDropped "extra-call-dropped" None Request Drops
        "`parallel_tool_calls` is false, so each call after the first is left out."
        "Remove `parallel_tool_calls` to get them all."
    CallInReasoning "call-in-reasoning" Call Parser Keeps
        "A call stands in what the parser takes for reasoning, where it does not look for calls."
        "Check that `--reasoning-parser` fits the model, and that the request turns thinking on or off as the template does."
    ReasoningNeverEnds "reasoning-never-ends" Text Request Keeps
        "The parser never sees reasoning end, so the whole output is reasoning and there is no answer."
        "If the model was not thinking, turn thinking off in `chat_template_kwargs`, or drop `--reasoning-parser`."
    CloserInValue "closer-in-value" Call Parser Drops
        "A value holds one of the format's own markers, and the parser takes it for the end of the value or call."
        "Keep that text out of the value, with a `pattern` or by having the model encode it."
    TypeLost "type-lost" Call Parser Keeps
        "The parser does not find this parameter's type behind `$ref`, `const` or the like, so the value arrives as a string."
        "Write `type` in the parameter's own schema."
    ValueRetyped "value-retyped" Call Parser Keeps
        "The parser gives this value another type or spelling than the model did."
        "Give the parameter a single `type`."
    ValueRepaired "value-repaired" None Model Keeps
        "The model gave this value the wrong type, and the parser converts it to the schema's."
        "Set `strict: true` on the tool, so that the model keeps to its schema."
    NameFromArguments "name-from-arguments" Call Parser Keeps
        "The parser takes the first `name` key for the tool's name, and this one is among the arguments."
        "Rename that parameter, or have the model write the tool's name first."
    ValueTrimmed "value-trimmed" Call Parser Drops
        "The parser strips the whitespace around this value."
        "Where that whitespace matters, have the model encode the value."
    ArgumentDropped "argument-dropped" Call Model Drops
        "The parser leaves this text out of the call's arguments."
        "Set `strict: true` on the tool, so that the model keeps to the format."
    CallDropped "call-dropped" Call Model Drops
        "The parser cannot read this call, and drops it."
        "Set `strict: true` on the tool, so that the model keeps to the format."
    UnknownToolDropped "unknown-tool-dropped" Call Model Drops
        "The request declares no tool of this name, so the parser drops the call."
        "Set `strict: true` on the tools, so that the model keeps to their names."
    ForcedCallUnread "forced-call-unread" Call Model Drops
        "With `tool_choice: required` this parser reads only a JSON list of calls, and the output is none."
        "Raise `max_tokens` if it was cut off; otherwise check that structured outputs are on."
    TextDropped "text-dropped" Text Parser Drops
        "The parser drops this text, which stands between or after calls."
        "Ask the model to write its text before its calls."
    MarkerSpelled "marker-spelled" Call Parser Keeps
        "The model spells this marker in ordinary tokens, and the stream looks only for its one token."
        "Do not stream this request, and check that the tokenizer is the model's own."
    BadCallSpoilsAll "bad-call-spoils-all" Call Parser Keeps
        "The parser cannot read this call, so it gives up the sound ones too, and all of them stay text."
        "Set `strict: true` on the tools, so that the model keeps to the format."
    OnlyFirstRead "only-first-read" Call Parser Drops
        "The parser reads only the first group of calls, and this comes after it."
        "Ask the model to write all its calls together, or send `parallel_tool_calls: false`."
    CallCompleted "call-completed" Call Parser Keeps
        "This call is unfinished. The parser closes it, so it arrives as JSON that lacks its end."
        "Discard any call whose `finish_reason` is `length`, and validate the arguments."
    BadHeader "bad-header" Call Model Drops
        "The parser cannot read this message's header, and drops the message."
        "Set `strict: true` on the tools, so that the model keeps to the format."
    HeaderAsText "header-as-text" Text Model Keeps
        "The output ends inside a message's header, so all since the last message is content, markers included."
        "Check that the parser fits the model, and raise `max_tokens` if it was cut off."
    MessageIgnored "message-ignored" Text Model Drops
        "This message's channel or recipient is none that the parser passes on."
        "Declare the tool if the model meant one; built-in tools are served only on the Responses route."
    TextOutsideMessages "text-outside-messages" Text Model Drops
        "The parser drops this text, which stands outside the markers of any message."
        "Check that the parser fits the model."
    TextBeforeReasoning "text-before-reasoning" Text Parser Drops
        "The parser drops all that stands before the first opener of reasoning, wherever that is."
        "Keep that marker out of the model's answer."
    NeverStreams "never-streams" Call Parser Drops
        "This parser sends nothing at all in a stream."
        "Do not stream this request."
    CallNotAtStart "call-not-at-start" Call Parser Keeps
        "The stream finds a call only at the very start of the output, so this one arrives as content."
        "Do not stream this request, or ask the model to write nothing before its calls."
    CallInOneChunk "call-in-one-chunk" Call Parser Drops
        "This call opens and closes within one chunk, and the stream does not notice it."
        "Stream one token at a time: no speculative decoding, and `--stream-interval 1`."
    ClosingChunkDropped "closing-chunk-dropped" Call Parser Drops
        "Of the chunk that closes a call, the stream sends only what ends in a quote and a brace."
        "Stream one token at a time: no speculative decoding, and `--stream-interval 1`."
    StreamFallsBehind "stream-falls-behind" Call Parser Drops
        "The stream sends one piece for each chunk, and has no chunk left for this one."
        "Do not stream this request, or stream one token at a time."
    StreamStuck "stream-stuck" Call Parser Drops
        "The stream waits for this text to become a call, and sends nothing more."
        "Set `strict: true` on the tools, so that the model keeps to the format."
    HeldTextLost "held-text-lost" Text Parser Drops
        "The stream holds this text back, since it might begin a call or a marker, and never sends it."
        "Do not stream this request."
    CallsMerged "calls-merged" Call Parser Keeps
        "The stream takes a second list of calls for more of the first."
        "Do not stream this request."
    ArgumentsRunOn "arguments-run-on" Call Parser Keeps
        "The stream copies all that follows `\"arguments\":` but one last brace, so this lands in the arguments."
        "Have the model write the arguments last, or do not stream this request."
    ArgumentsUnmatched "arguments-unmatched" Call Parser Drops
        "The stream finds arguments only right after a name, two objects deep at most, and counts braces in strings."
        "Do not stream this request."
    ArgumentsAppended "arguments-appended" Call Parser Keeps
        "The stream's last chunk has a piece of a call, and the server adds to it what it wrongly thinks is unsent."
        "Do not stream this request."
    DumpChanged "dump-changed" Call Parser Keeps
        "The stream sent a piece of these arguments before it was settled, and cannot take it back."
        "Do not stream this request."
    HeldTextDoubled "held-text-doubled" Call Parser Keeps
        "The stream held this text back as the possible start of a marker, and then reads it twice."
        "Do not stream this request."
    EmptyArgumentsSpread "empty-arguments-spread" Call Parser Keeps
        "Another call has no arguments, so the stream gives this one none either."
        "Do not stream this request."
    EmptyArgumentsLost "empty-arguments-lost" Call Parser Keeps
        "The stream sends nothing for a call without arguments, not even `{}`."
        "Take empty arguments for `{}` in the client."
    ServerError "server-error" Call Parser Drops
        "The parser raises an exception on this output, and the client gets an error."
        "Set `strict: true` on the tools, so that the model keeps to the format."
    CallAsText "call-as-text" Call Model Keeps
        "The parser reads no call here, so its markup reaches the client as content."
        "Check that `--tool-call-parser` fits the model, and set `strict: true` on the tools."
    ReasoningAsText "reasoning-as-text" Text Request Keeps
        "The server has no reasoning parser, so the model's reasoning reaches the client as content."
        "Start it with the `--reasoning-parser` for this model."
    MarkerInText "marker-in-text" Text Model Keeps
        "A marker of the model's format reaches the client as text."
        "Check that `--reasoning-parser` and `--tool-call-parser` are set, and fit the model."
    UnknownTool "unknown-tool" Call Model Keeps
        "The client gets a call to a tool that the request does not declare."
        "Set `strict: true` on the tools, so that the model keeps to their names."
    ArgumentsNotJson "arguments-not-json" Call Model Keeps
        "The call's arguments are not a JSON object."
        "Set `strict: true` on the tool, so that the model keeps to its schema."
    NoCall "no-call" Call Model Keeps
        "`tool_choice` demands a call, and the client gets none."
        "Check that `--tool-call-parser` fits the model."
    LastBraceLost "last-brace-lost" Call Parser Drops
        "The stream never sends the end of the arguments, so they are not JSON."
        "Do not stream this request, or close the arguments in the client."
    ArgumentsCutInStream "arguments-cut-in-stream" Call Parser Drops
        "The stream sends only the start of the arguments."
        "Do not stream this request."
    ArgumentsDifferInStream "arguments-differ-in-stream" Call Parser Drops
        "The stream gives this call other arguments than the whole reply does."
        "Do not stream this request."
    NameDiffersInStream "name-differs-in-stream" Call Parser Drops
        "The stream gives this call another name than the whole reply does."
        "Do not stream this request."
    CallLostInStream "call-lost-in-stream" Call Parser Drops
        "The whole reply has this call, and the stream does not."
        "Do not stream this request."
    CallOnlyInStream "call-only-in-stream" Call Parser Drops
        "The stream has this call, and the whole reply does not."
        "Check each streamed call's arguments before you run it."
    TextDiffersInStream "text-differs-in-stream" Text Parser Drops
        "The stream and the whole reply differ on whether this text is reasoning, content or neither."
        "Do not rely on the two being the same."
    SpacingDiffersInStream "spacing-differs-in-stream" None Parser Keeps
        "The stream and the whole reply differ here, but only in whitespace or in how the same JSON is spelled."
        "Compare parsed values, not their text."
}
