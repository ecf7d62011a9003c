//! The families that write arguments as JSON.

use super::Row;
use crate::machine::body::Syntax;
use crate::machine::format::Act::{CloseCall, EndReasoning, Keep, OpenCall, Release};
use crate::machine::format::State::{Between, Body, Content, Header, Name, Reasoning, Section};
use crate::machine::format::{Format, List, Quirk, Thinks};

pub(super) static KIMI: Row = Row::new(|| {
    let (section, section_end) = ("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>");
    let (call, arguments, call_end) = ("<|tool_call_begin|>", "<|tool_call_argument_begin|>", "<|tool_call_end|>");
    Format::new(Syntax::Json, &[Quirk::ForgetsThinkMarkers, Quirk::NumberedNames, Quirk::KeepsSpaceAroundContent])
        .with(&[Quirk::ShowsSpecialTokensForCalls, Quirk::HandsOnFromLastSection])
        .thinking(Thinks::ByEitherFlag, "<think>", "</think>")
        .on(&[Reasoning], &[section], Section, &[EndReasoning])
        .on(&[Content], &[section], Section, &[])
        .on(&[Section, Between], &[call], Name, &[OpenCall])
        .on(&[Name], &[arguments], Body, &[])
        .on(&[Body], &[call_end], Between, &[CloseCall])
        .on(&[Body], &[section_end], Section, &[CloseCall])
        .on(&[Section, Between], &[section_end], Section, &[])
        .tokens(&[section, section_end, call, arguments, call_end])
});

/// From version 11 of Mistral's tokenizer on, which has `[ARGS]`.
pub(super) static MISTRAL: Row = Row::new(|| {
    let (call, arguments) = ("[TOOL_CALLS]", "[ARGS]");
    let quirks = [Quirk::AwaitsOpener, Quirk::ForgetsThinkMarkers, Quirk::AllowsNoName, Quirk::NeedsToken];
    Format::new(Syntax::FirstJson, &quirks)
        .tokens(&[call, arguments])
        .thinking(Thinks::ByVocabulary, "[THINK]", "[/THINK]")
        .rethinking()
        .on(&[Reasoning, Content], &[call], Name, &[EndReasoning, OpenCall])
        .on(&[Name], &[arguments], Body, &[])
        .on(&[Name], &["{"], Body, &[Keep])
        .on(&[Body], &[call], Name, &[CloseCall, OpenCall])
        .example("[TOOL_CALLS]NAME[ARGS]BODY")
});

pub(super) static PLAMO: Row = Row::new(|| {
    let (section, end) = ("<|plamo:begin_tool_requests:plamo|>", "<|plamo:tag|>");
    let arguments = "<|plamo:begin_tool_arguments:plamo|><|plamo:constrain|>json<|plamo:msg|>";
    let quirks = [Quirk::ForgetsThinkMarkers, Quirk::TrimsCutMarker, Quirk::KeepsSpaceAroundContent];
    Format { keeps: vec!["<|plamo:begin_", "<|plamo:end_", ":plamo|>"], ..Format::new(Syntax::Json, &quirks) }
        .with(&[Quirk::KeepsSpaceAfterReasoning, Quirk::AlwaysSplits])
        .thinking(Thinks::ByDefault, "<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>")
        .rethinking()
        .on(&[Reasoning], &[section], Section, &[EndReasoning])
        .on(&[Content], &[section], Section, &[])
        .on(&[Section], &["<|plamo:begin_tool_request:plamo|>"], Section, &[])
        .on(&[Section], &["<|plamo:begin_tool_name:plamo|>"], Name, &[OpenCall])
        .on(&[Name], &["<|plamo:end_tool_name:plamo|>"], Section, &[])
        .on(&[Section], &[arguments], Body, &[])
        .on(&[Body], &["<|plamo:end_tool_arguments:plamo|>"], Between, &[])
        .on(&[Between], &["<|plamo:end_tool_request:plamo|>"], Section, &[CloseCall])
        .on(&[Section], &["<|plamo:end_tool_requests:plamo|>"], Content, &[])
        .on(&[Reasoning], &[end], Content, &[EndReasoning])
        .on(&[Content, Section, Name, Body, Between], &[end], Content, &[])
        .tokens(&[end])
});

/// Its markers take the newlines around them along.
pub(super) static RIPPLE: Row = Row::new(|| {
    let think_end = ["</think>", "\n</think>", "</think>\n", "\n</think>\n"];
    let call = ["<tool_call>", "\n<tool_call>", "<tool_call>\n", "\n<tool_call>\n"];
    let syntax = Syntax::Envelope { keys: &["arguments"], streams: true };
    Format::new(syntax, &[Quirk::KeepsSpaceAroundContent, Quirk::AlwaysSplits])
        .on(&[Content, Reasoning], &["<think>", "<think>\n"], Reasoning, &[])
        .on(&[Reasoning], &think_end, Content, &[EndReasoning])
        .on(&[Content], &think_end, Content, &[])
        .on(&[Reasoning], &call, Body, &[EndReasoning, OpenCall])
        .on(&[Content], &call, Body, &[OpenCall])
        .on(&[Body], &["</tool_call>", "\n</tool_call>"], Content, &[CloseCall])
});

pub(super) static INKLING: Row = Row::new(|| {
    let (message_end, end) = ("<|end_message|>", "<|content_model_end_sampling|>");
    let texts = ["<|content_text|>", "<|content_invoke_tool_text|>", "<|content_tool_error|>"];
    let quirks = [Quirk::KeepsSpaceAroundContent, Quirk::KeepsTextAfterCalls, Quirk::ContinuesThought];
    let format = Format::new(Syntax::Envelope { keys: &["args"], streams: true }, &quirks);
    Format { thinks: Thinks::Always, starts_in_header: true, ..format }
        .on(&[Content, Header], &["<|message_model|>"], Header, &[])
        .on(&[Content, Header], &texts, Content, &[EndReasoning])
        .on(&[Content, Header, Reasoning], &["<|content_thinking|>"], Reasoning, &[])
        .on(&[Content, Header, Reasoning], &["<|content_invoke_tool_json|>"], Body, &[EndReasoning, OpenCall])
        .on(&[Content, Reasoning], &[message_end], Content, &[])
        .on(&[Content], &[end], Content, &[])
        .on(&[Reasoning], &[end], Content, &[EndReasoning])
        .on(&[Body], &[message_end, end], Content, &[CloseCall])
        .on(&[Header], &[message_end, end], Content, &[Release])
        .with(&[Quirk::RunsPastStrings])
        .example(r#"<|content_invoke_tool_json|>{"name": "NAME", "args": BODY}<|end_message|>"#)
});

pub(super) static LLAMA: Row = Row::new(|| {
    let format =
        Format::new(Syntax::Envelope { keys: &["arguments", "parameters"], streams: false }, &[Quirk::BareCalls]);
    Format { list: Some(List::Semicolons), ..format }
        .on(&[Content], &["<|python_tag|>"], Body, &[])
        .tokens(&["<|python_tag|>"])
});

pub(super) static GRANITE: Row = Row::new(|| {
    let format = Format::new(Syntax::Envelope { keys: &["arguments"], streams: true }, &[]);
    let format =
        Format { list: Some(List::Array), ..format }.example(r#"<|tool_call|>[{"name": "NAME", "arguments": BODY}]"#);
    format.on(&[Content], &["<|tool_call|>", "<tool_call>"], Body, &[]).tokens(&["<|tool_call|>"])
});
