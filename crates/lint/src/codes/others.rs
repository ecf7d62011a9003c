//! The codes that are not about one keyword's fate.

use super::Code;
use super::example::Example::{Built, Case, Parameters, Property, WithTokens};
use super::example::{many_optional_keys, many_properties};
use crate::Effect;
use crate::Severity::{Error, Note, Warning};

codes! {
    RequestRefused {
        name: "request-refused",
        effect: Effect::Error,
        severity: Error,
        rule: "vLLM checks the request and its own flags before it builds any grammar.",
        harm: "The client gets status 400.",
        cure: "Correct the field or the flag that the message names.",
        example: Case(r#"{"request": {"tool_choice": "required"}}"#),
    }
    Uncompilable {
        name: "uncompilable",
        effect: Effect::Error,
        severity: Error,
        rule: "All strict tools share one grammar, so one schema that does not compile fails the whole request.",
        harm: "The client gets status 400, or an error event in a stream, with a message that hides the cause.",
        cure: "Rewrite the keyword, or leave that one tool without `strict`.",
        example: Property("hermes", r#"{"type": "string", "pattern": "^\\b[a-z]+$"}"#),
    }
    ToolSuppressed {
        name: "tool-suppressed",
        effect: Effect::Suppressed,
        severity: Error,
        rule: "When calls get no grammar of their own, an output format binds the whole output.",
        harm: "The model never calls a tool, and makes up an answer instead. Nothing reports an error.",
        cure: "Mark a tool strict or raise `--tool-strict-level`, so that calls and the format are joined. Or make two \
               passes: first with the tools alone, then with the format alone.",
        example: Case(
            r#"{"request": {"tools": [{"type": "function", "function": {"name": "search"}}],
             "response_format": {"type": "json_object"}},
 "server": {"tool_call_parser": "hermes"}}"#,
        ),
    }
    NoGrammar {
        name: "no-grammar",
        effect: Effect::Unconstrained,
        severity: Warning,
        rule: "Tools alone do not turn constrained decoding on.",
        harm: "The model can misspell a tool's name, break its markup or write any arguments.",
        cure: "Mark the tools strict or raise `--tool-strict-level`. Where the parser has no tag, validate and retry.",
        example: Case(
            r#"{"request": {"tools": [{"type": "function", "function": {"name": "search"}}]},
 "server": {"tool_call_parser": "hermes"}}"#,
        ),
    }
    FreeArguments {
        name: "free-arguments",
        effect: Effect::Leak,
        severity: Warning,
        rule: "A tool that is not strict has its name enforced, and its schema left out.",
        harm: "Any arguments pass. Up to vLLM 0.30, a missing `strict` enforced them.",
        cure: "Mark the tool strict, or start vLLM with `--tool-strict-level parameter`.",
        example: Case(
            r#"{"request": {"tool_choice": "required", "tools": [{"type": "function", "function": {"name": "search",
               "parameters": {"type": "object", "properties": {"query": {}}, "required": ["query"]}}}]},
 "server": {"tool_call_parser": "hermes"}}"#,
        ),
    }
    OutlinedArguments {
        name: "outlined-arguments",
        effect: Effect::Leak,
        severity: Warning,
        rule: "For this family, vLLM derives an outline of the arguments instead of compiling the schema.",
        harm: "Required keys can be missing, keys can repeat, and some values are free.",
        cure: "For GLM, mark the tool strict. For Kimi K3 and Hunyuan, validate the arguments.",
        example: Case(
            r#"{"request": {"tools": [{"type": "function", "function": {"name": "search",
               "parameters": {"type": "object", "properties": {"query": {}}, "required": ["query"]}}}]},
 "server": {"tool_call_parser": "glm47"}}"#,
        ),
    }
    UnlistedLeak {
        name: "unlisted-leak",
        effect: Effect::Leak,
        severity: Warning,
        rule: "The search found this output; no known rule of XGrammar's explains it.",
        harm: "A value that the schema forbids passes.",
        cure: "Validate the arguments before you use them.",
        example: Parameters(
            "qwen3_coder",
            r#"{"type": "object", "properties": {"days": {"type": "integer"}}, "additionalProperties": true}"#,
        ),
    }
    AmbiguousValue {
        name: "ambiguous-value",
        effect: Effect::Leak,
        severity: Note,
        rule: "A bare value that may be a string can be any text, even text that reads as another type.",
        harm: "Whether `7` is a string or a forbidden number is up to the parser.",
        cure: "Give the property a single type.",
        example: Property("qwen3_coder", r#"{"type": ["string", "integer"], "minimum": 10}"#),
    }
    UnlistedBlock {
        name: "unlisted-block",
        effect: Effect::Block,
        severity: Warning,
        rule: "The search found this output; no known rule of XGrammar's explains it.",
        harm: "The model is steered away from a valid value.",
        cure: "Step through the witness to see which piece refuses it, and simplify that keyword.",
        example: Property("hermes", r#"{"type": "number", "minimum": 1e20}"#),
    }
    OptionalBeforeRequired {
        name: "optional-before-required",
        effect: Effect::Block,
        severity: Warning,
        rule: "Properties must come in the order of their declaration, and models tend to write the required ones first.",
        harm: "The optional key is masked from then on, so the call goes out without it. Nothing reports an error.",
        cure: "Declare the required properties first.",
        example: Parameters(
            "hermes",
            r#"{"type": "object", "properties": {"limit": {"type": "integer"}, "query": {"type": "string"}},
 "required": ["query"]}"#,
        ),
    }
    SeparatorMasked {
        name: "separator-masked",
        effect: Effect::Block,
        severity: Note,
        rule: "When calls are forced, the Hermes tag allows nothing between them, though the template has a line break.",
        harm: "A model that wants several calls may stop after the first.",
        cure: "Use `tool_choice` auto with strict tools, which allows text between calls.",
        example: Case(
            r#"{"request": {"tools": [{"type": "function", "function": {"name": "ping"}}], "tool_choice": "required"},
 "server": {"tool_call_parser": "hermes"}}"#,
        ),
    }
    TypeLost {
        name: "type-lost",
        effect: Effect::Parser,
        severity: Warning,
        rule: "This parser converts each value to the `type` beside it. It follows no `$ref`, and falls back to string.",
        harm: "The client gets `\"7\"` for `7`, or an object encoded twice, although the model wrote it correctly.",
        cure: "Repeat the `type` on the property itself, and keep `properties` at the top of the schema.",
        example: Parameters(
            "qwen3_coder",
            r##"{"type": "object", "properties": {"span": {"$ref": "#/$defs/Span"}},
 "$defs": {"Span": {"type": "object", "properties": {"days": {"type": "integer"}}}}}"##,
        ),
    }
    NameCut {
        name: "name-cut",
        effect: Effect::Parser,
        severity: Warning,
        rule: "The `kimi_k2` parser ends a tool's name at its first colon.",
        harm: "The client gets a call to a tool that does not exist.",
        cure: "Leave colons out of tool names.",
        example: Case(
            r#"{"request": {"tools": [{"type": "function", "function": {"name": "crm:sync", "strict": true}}]},
 "server": {"tool_call_parser": "kimi_k2"}}"#,
        ),
    }
    CallMangled {
        name: "call-mangled",
        effect: Effect::Parser,
        severity: Warning,
        rule: "The grammar and the schema accept this call, and the parser delivers something else.",
        harm: "The client gets another value than the model wrote, or no call, although the model made no mistake.",
        cure: "Run the witness through `maskscope parse`, which names the parser's rule and its cure.",
        example: Property("hermes", r#"{"type": "string", "enum": ["<tool_call>", "</tool_call>"]}"#),
    }
    StreamDiffers {
        name: "stream-differs",
        effect: Effect::Parser,
        severity: Warning,
        rule: "The parser reads a stream with other code than a whole output, and the two disagree on this call.",
        harm: "A request that works without `stream` breaks with it.",
        cure: "Do not stream requests with this tool, or validate each streamed call before you run it.",
        example: Property("phi4_mini_json", r#"{"type": "integer"}"#),
    }
    TriggerMissed {
        name: "trigger-missed",
        effect: Effect::Parser,
        severity: Warning,
        rule: "In free text, only the exact trigger starts a constrained call.",
        harm: "A call that begins a little differently is not constrained at all, yet a parser may still take it.",
        cure: "Check that the chat template and the parser are the model's own. A named `tool_choice` needs no trigger.",
        example: Case(
            r#"{"request": {"tools": [{"type": "function", "function": {"name": "ping", "strict": true}}]},
 "server": {"tool_call_parser": "qwen3_coder"},
 "outputs": [{"text": "<tool_call><function=pong>\n</function>\n</tool_call>"}]}"#,
        ),
    }
    EmptyCall {
        name: "empty-call",
        effect: Effect::Loop,
        severity: Warning,
        rule: "The tag has a line break on each side of the arguments, so an empty call needs a blank line.",
        harm: "The closing tag is masked where the model expects it, and it may write whitespace to the token limit.",
        cure: "Give the tool one required parameter, or set `max_tokens` low enough to notice.",
        example: Parameters("qwen3_coder", r#"{"type": "object", "properties": {}}"#),
    }
    DeadEnd {
        name: "dead-end",
        effect: Effect::Loop,
        severity: Error,
        rule: "The grammar lets the output begin, but no continuation completes it.",
        harm: "The model runs to the token limit, or the request fails when every token is masked.",
        cure: "Look for a required property that refers to itself, or that no value fits.",
        example: Parameters(
            "hermes",
            r##"{"type": "object", "properties": {"next": {"$ref": "#"}}, "required": ["next"]}"##,
        ),
    }
    WhitespaceLoop {
        name: "whitespace-loop",
        effect: Effect::Loop,
        severity: Note,
        rule: "XGrammar allows any amount of whitespace between the parts of a value.",
        harm: "A model whose preferred token is masked may take whitespace instead, again and again.",
        cure: "Set `max_tokens`, and describe the format in the prompt. For plain JSON, use `disable_any_whitespace`.",
        example: Case(r#"{"request": {"response_format": {"type": "json_object"}}}"#),
    }
    SlowPattern {
        name: "slow-pattern",
        effect: Effect::Cost,
        severity: Warning,
        rule: "XGrammar walks much of the vocabulary for each round of a counted repetition.",
        harm: "Compiling takes seconds, or each token of the string takes tens of milliseconds.",
        cure: "Use `+` or `*` in the pattern, and check the length yourself.",
        example: Property("hermes", r#"{"type": "string", "pattern": "^.{1,200}$"}"#),
    }
    SlowLength {
        name: "slow-length",
        effect: Effect::Cost,
        severity: Warning,
        rule: "XGrammar walks the whole vocabulary for each counted character of a bare string.",
        harm: "The first request with this schema waits seconds for its grammar.",
        cure: "Remove the bound, and check the length yourself.",
        example: Property("qwen3_coder", r#"{"type": "string", "maxLength": 500}"#),
    }
    SlowObject {
        name: "slow-object",
        effect: Effect::Cost,
        severity: Warning,
        rule: "Any later key may follow an optional property, so the work grows with the square of their number.",
        harm: "The first request with this schema waits seconds for its grammar.",
        cure: "Group the properties into nested objects, or split the tool.",
        example: Built("A strict tool with 150 optional properties, under `hermes`", many_optional_keys),
    }
    InvalidSchema {
        name: "invalid-schema",
        effect: Effect::Advice,
        severity: Warning,
        rule: "vLLM never validates a schema, and XGrammar reads only the keywords that it knows.",
        harm: "The keyword does not do what was meant, and no witness can be checked against this schema.",
        cure: "Correct the keyword, or name the schema's draft in `$schema`.",
        example: Property("hermes", r#"{"type": "string", "required": true}"#),
    }
    NullNotAllowed {
        name: "null-not-allowed",
        effect: Effect::Advice,
        severity: Warning,
        rule: "Null is allowed only if both `type` and any `enum` list it.",
        harm: "A model that has no value to give must make one up.",
        cure: "List null in `type`, and in the `enum` if there is one.",
        example: Property("hermes", r#"{"type": ["string", "null"], "enum": ["up", "down"]}"#),
    }
    GuidedIgnored {
        name: "guided-ignored",
        effect: Effect::Advice,
        severity: Warning,
        rule: "The `guided_*` fields were removed in vLLM 0.12, and unknown fields are ignored.",
        harm: "The output is not constrained, and only the server's log says so.",
        cure: "Use `structured_outputs`.",
        example: Case(r#"{"request": {"guided_choice": ["red", "green"]}}"#),
    }
    FormatDropped {
        name: "format-dropped",
        effect: Effect::Advice,
        severity: Warning,
        rule: "The tools' grammar replaces the output format.",
        harm: "The format is not enforced.",
        cure: "Send the format in a later request, without forcing a call.",
        example: Case(
            r#"{"request": {"tools": [{"type": "function", "function": {"name": "ping"}}], "tool_choice": "required",
             "response_format": {"type": "json_object"}},
 "server": {"tool_call_parser": "kimi_k2"}}"#,
        ),
    }
    SettingIgnored {
        name: "setting-ignored",
        effect: Effect::Advice,
        severity: Warning,
        rule: "Some fields and flags are accepted where they have no effect.",
        harm: "The grammar is not the one that was asked for.",
        cure: "Move the setting to where it is read, or drop it.",
        example: Case(r#"{"request": {"structured_outputs": {"json_object": true, "disable_any_whitespace": true}}}"#),
    }
    DuplicateTool {
        name: "duplicate-tool",
        effect: Effect::Advice,
        severity: Warning,
        rule: "The grammar takes either tool's arguments under the shared name.",
        harm: "A call can fit one schema and be handled by the other tool.",
        cure: "Give each tool its own name.",
        example: Case(
            r#"{"request": {"tools": [{"function": {"name": "ping"}}, {"function": {"name": "ping"}}]},
 "server": {"tool_call_parser": "hermes"}}"#,
        ),
    }
    OtherBackend {
        name: "other-backend",
        effect: Effect::Advice,
        severity: Note,
        rule: "This request does not run on XGrammar.",
        harm: "Whitespace, key order and speed differ from XGrammar's. Lint seeks no leaks or blocks in other backends.",
        cure: "To stay on XGrammar, remove the keyword that the message names.",
        example: Case(r#"{"request": {"structured_outputs": {"json": {"type": "integer", "multipleOf": 5}}}}"#),
    }
    MarkerInString {
        name: "marker-in-string",
        effect: Effect::Advice,
        severity: Note,
        rule: "The grammar allows a call's closing marker inside a string, and the parser ends the call there.",
        harm: "Text that quotes tool-call markup, as code and documentation may, breaks the call.",
        cure: "Where that can happen, have the model escape or encode the text.",
        example: Property("hermes", r#"{"type": "string"}"#),
    }
    StringChanged {
        name: "string-changed",
        effect: Effect::Advice,
        severity: Note,
        rule: "The parser does not pass every text through a string as it is.",
        harm: "Indentation, line breaks, quotes or brackets, as in code or a file's content, arrive changed.",
        cure: "Where such text must arrive exactly, have the model encode it.",
        example: Property("step3", r#"{"type": "string"}"#),
    }
    ChunksChangeReply {
        name: "chunks-change-reply",
        effect: Effect::Advice,
        severity: Note,
        rule: "The parser streams this call well a token at a time, and not when several tokens arrive together.",
        harm: "Calls break now and then: under load, with speculative decoding, or with `--stream-interval`.",
        cure: "Do not stream requests with tools, or validate each streamed call before you run it.",
        example: Property("deepseek_v31", r#"{"type": "string"}"#),
    }
    ReasoningMasked {
        name: "reasoning-masked",
        effect: Effect::Advice,
        severity: Note,
        rule: "Without a reasoning parser, the grammar binds from the first token.",
        harm: "A reasoning model must answer without reasoning, and often answers worse.",
        cure: "If the model reasons, start vLLM with its `--reasoning-parser`.",
        example: WithTokens(&["<think>"], r#"{"request": {"response_format": {"type": "json_object"}}}"#),
    }
    MarkerSplit {
        name: "marker-split",
        effect: Effect::Advice,
        severity: Note,
        rule: "A model writes its family's markers as single tokens.",
        harm: "The tokenizer or the parser is probably another model's, so the masks shown are not the server's.",
        cure: "Choose the model's own tokenizer, and the parser that its model card names.",
        example: WithTokens(
            &["<|tool_call_begin|>"],
            r#"{"request": {"tools": [{"type": "function", "function": {"name": "ping", "strict": true}}]},
 "server": {"tool_call_parser": "hermes"}}"#,
        ),
    }
    FamilyReport {
        name: "family-report",
        effect: Effect::Advice,
        severity: Note,
        rule: "Constraints help some models and hurt others. Models without a report are untested.",
        harm: "A grammar that fits a model badly can lower the quality of its calls.",
        cure: "Compare runs with and without constraints on your own prompts, with `maskscope eval`.",
        example: Property("kimi_k2", r#"{"type": "boolean"}"#),
    }
    NotModelled {
        name: "not-modelled",
        effect: Effect::Advice,
        severity: Note,
        rule: "Maskscope does not model this part of vLLM.",
        harm: "Findings may be missing.",
        cure: "Check against a running server.",
        example: Case(
            r#"{"request": {"tools": [{"type": "function", "function": {"name": "ping"}}]},
 "server": {"tool_call_parser": "mistral"}}"#,
        ),
    }
    Assumed {
        name: "assumed",
        effect: Effect::Advice,
        severity: Note,
        rule: "No answer from the real server covers these settings, so the nearest known rules are used.",
        harm: "The findings may not be this server's.",
        cure: "Check against a running server.",
        example: Case(r#"{"request": {"response_format": {"type": "json_object"}}, "server": {"vllm": "0.99"}}"#),
    }
    XgrammarRelease {
        name: "xgrammar-release",
        effect: Effect::Advice,
        severity: Note,
        rule: "Releases of XGrammar compile this differently, and up to 0.30 vLLM takes whichever is installed.",
        harm: "The same request can be masked differently on another server, or after an upgrade.",
        cure: "Upgrade the server, or name its XGrammar under `xgrammar` in the case's `server`.",
        example: Case(
            r#"{"request": {"structured_outputs": {"json": {"prefixItems": [{"type": "string"}, {"type": "integer"}]}}},
 "server": {"vllm": "0.28"}}"#,
        ),
    }
    SearchCutShort {
        name: "search-cut-short",
        effect: Effect::Advice,
        severity: Note,
        rule: "The search has a fixed number of trials, which all of a request's schemas share.",
        harm: "Some blocks may be missing, and some leaks may be listed as unproven.",
        cure: "Lint fewer tools at a time.",
        example: Built("A strict tool with 301 optional properties, under `hermes`", many_properties),
    }
}
