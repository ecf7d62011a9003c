//! The families that write each argument in markup of its own.

use super::Row;
use crate::machine::body::{Elements, GEMMA_QUOTE, Syntax};
use crate::machine::format::Act::{CloseCall, EndReasoning, Keep, OpenCall};
use crate::machine::format::State::{Between, Body, Content, Header, Name, Reasoning, Section};
use crate::machine::format::{Format, Quirk, Thinks};
use crate::machine::messages;

const THINK: [&str; 2] = ["<think>", "</think>"];
const TOOL_CALL: [&str; 2] = ["<tool_call>", "</tool_call>"];
const NAME_ENDS: [&str; 3] = ["\">", "'>", ">"];

pub(super) static QWEN: Row = Row::new(|| qwen(THINK, TOOL_CALL).with(&[Quirk::KeepsSpaceAfterReasoning]));
pub(super) static MIMO: Row = Row::new(|| Format { syntax: Syntax::Elements(Elements::Mimo), ..QWEN.clone() });
pub(super) static STEP_3_5: Row = Row::new(|| Format { thinks: Thinks::Always, ..qwen(THINK, TOOL_CALL) });
pub(super) static STEP_5: Row =
    Row::new(|| QWEN.clone().with(&[Quirk::KeepsSpaceAroundContent, Quirk::KeepsBlankContent]));
pub(super) static NEMOTRON: Row = Row::new(|| qwen(THINK, TOOL_CALL).with(&[Quirk::PromotesReasoning]));
pub(super) static GRANITE_THINKING: Row = Row::new(|| NEMOTRON.clone().with(&[Quirk::SkipsNewlines]));
pub(super) static SEED: Row = Row::new(|| {
    qwen(["<seed:think>", "</seed:think>"], ["<seed:tool_call>", "</seed:tool_call>"])
        .turns(&["<seed:bos>", "<seed:eos>"])
        .example("<seed:tool_call>\n<function=NAME>\nBODY</function>\n</seed:tool_call>")
        .with(&[Quirk::KeepsSpaceAfterReasoning])
});
pub(super) static ZAYA: Row = Row::new(|| {
    qwen(THINK, ["<zyphra_tool_call>", "</zyphra_tool_call>"])
        .example("<zyphra_tool_call>\n<function=NAME>\nBODY</function>\n</zyphra_tool_call>")
        .with(&[Quirk::KeepsSpaceAfterReasoning])
});

fn qwen([think, think_end]: [&'static str; 2], [call, call_end]: [&'static str; 2]) -> Format {
    let (function, function_end) = ("<function=", "</function>");
    Format::new(Syntax::Elements(Elements::Qwen), &[])
        .turns(&["<|im_start|>", "<|im_end|>"])
        .thinking(Thinks::ByDefault, think, think_end)
        .on(&[Reasoning, Content], &[call], Section, &[EndReasoning, OpenCall])
        .on(&[Between], &[call], Section, &[OpenCall])
        .on(&[Name], &[call], Section, &[CloseCall, OpenCall])
        .on(&[Section], &[function], Name, &[])
        .on(&[Content, Between], &[function], Name, &[OpenCall])
        .on(&[Name, Body], &[function], Name, &[CloseCall, OpenCall])
        .on(&[Name], &[">"], Body, &[])
        .on(&[Name, Body], &[function_end], Between, &[CloseCall])
        .on(&[Section, Name], &[call_end], Content, &[CloseCall])
        .on(&[Between], &[call_end], Content, &[])
        .inert(&["<parameter=", "</parameter>"])
        .tokens(&[call, call_end])
}

pub(super) static GLM: Row = Row::new(|| {
    let [call, call_end] = TOOL_CALL;
    let quirks = [Quirk::ForgetsThinkMarkers, Quirk::ChecksNames, Quirk::StripsNames];
    Format::new(Syntax::Elements(Elements::Glm), &quirks)
        .turns(&["<|system|>", "<|user|>", "<|assistant|>", "<|observation|>"])
        .thinking(Thinks::ByEitherFlag, THINK[0], THINK[1])
        .rethinking()
        .on(&[Reasoning], &[call], Name, &[EndReasoning, OpenCall])
        .on(&[Content], &[call], Name, &[OpenCall])
        .on(&[Name], &["<arg_key>"], Body, &[Keep])
        .on(&[Name, Body], &[call_end], Content, &[CloseCall])
        .inert(&["</arg_key>", "<arg_value>", "</arg_value>"])
        .tokens(&TOOL_CALL)
});

pub(super) static MINIMAX_M2: Row = Row::new(|| {
    let (section, section_end) = ("<minimax:tool_call>", "</minimax:tool_call>");
    Format::new(Syntax::Elements(Elements::MiniMax), &[Quirk::ChecksNames, Quirk::HandsOnAfterCloser])
        .thinking(Thinks::Always, THINK[0], THINK[1])
        .on(&[Reasoning], &[section], Section, &[EndReasoning])
        .on(&[Content], &[section], Section, &[])
        .on(&[Content, Section, Between], &["<invoke name=\"", "<invoke name='", "<invoke name="], Name, &[OpenCall])
        .on(&[Name], &NAME_ENDS, Body, &[])
        .on(&[Body], &["</invoke>"], Between, &[CloseCall])
        .on(&[Content, Section, Between], &[section_end], Content, &[])
        .inert(&["<parameter name=", "</parameter>"])
        .tokens(&[section, section_end])
});

pub(super) static MINIMAX_M3: Row = Row::new(|| {
    let invoke = ["]<]minimax[>[<invoke name=\"", "]<]minimax[>[<invoke name='", "]<]minimax[>[<invoke name="];
    Format::new(Syntax::Tree, &[Quirk::KeepsSpaceAroundContent, Quirk::HidesSpecialTokens])
        .on(&[Content], &["]<]minimax[>[<tool_call>"], Section, &[])
        .on(&[Section, Between], &invoke, Name, &[OpenCall])
        .on(&[Name], &NAME_ENDS, Body, &[])
        .on(&[Body], &["]<]minimax[>[</invoke>"], Between, &[CloseCall])
        .on(&[Section, Between], &["]<]minimax[>[</tool_call>"], Between, &[])
.example("]<]minimax[>[<tool_call>]<]minimax[>[<invoke name=\"NAME\">BODY]<]minimax[>[</invoke>]<]minimax[>[</tool_call>")
});

const DSML_INVOKE: [&str; 2] = ["<｜DSML｜invoke name=\"", "</｜DSML｜invoke>"];
const DSML_PARAMETER: [&str; 2] = ["<｜DSML｜parameter", "</｜DSML｜parameter>"];

pub(super) static DEEPSEEK_V3_2: Row =
    Row::new(|| dsml(&["<｜DSML｜function_calls>"], "</｜DSML｜function_calls>", DSML_INVOKE, DSML_PARAMETER));

pub(super) static DEEPSEEK_V4: Row = Row::new(|| {
    let sections = ["<｜DSML｜tool_calls>", "<｜DSML｜toolcalls>", "<｜DSML｜tool>"];
    thinking_dsml(dsml(&sections, "</｜DSML｜tool_calls>", DSML_INVOKE, DSML_PARAMETER), &sections)
});

pub(super) static DEEPSEEK_V4_1: Row = Row::new(|| {
    let sections = ["<｜DSML｜ calls>", "<｜DSML｜ tool_calls>"];
    let invoke = ["<｜DSML｜ invoke name=\"", "</｜DSML｜ invoke>"];
    let parameter = ["<｜DSML｜ parameter", "</｜DSML｜ parameter>"];
    thinking_dsml(dsml(&sections, "</｜DSML｜ calls>", invoke, parameter), &sections)
        .turns(&["<｜User｜>", "<｜Assistant｜>"])
});

fn dsml(
    sections: &[&'static str],
    section_end: &'static str,
    invoke: [&'static str; 2],
    parameter: [&'static str; 2],
) -> Format {
    let [opener, closer] = parameter;
    Format::new(Syntax::Elements(Elements::Dsml { opener, closer }), &[Quirk::KeepsSpaceAroundContent])
        .on(&[Content, Between], sections, Section, &[])
        .on(&[Content, Section, Between], &[invoke[0]], Name, &[OpenCall])
        .on(&[Name], &["\">"], Body, &[])
        .on(&[Body], &[invoke[1], section_end], Between, &[CloseCall])
        .on(&[Between], &[section_end], Between, &[])
        .inert(&parameter)
}

fn thinking_dsml(format: Format, sections: &[&'static str]) -> Format {
    let format = format.thinking(Thinks::ByFlagsAndEffort, THINK[0], THINK[1]).rethinking();
    format.on(&[Reasoning], sections, Section, &[EndReasoning]).with(&[Quirk::AlwaysSplits])
}

pub(super) static GEMMA: Row = Row::new(|| {
    let (call, call_end) = ("<|tool_call>", "<tool_call|>");
    let quirks = [Quirk::AwaitsOpener, Quirk::AlwaysSplits, Quirk::ContinuesThought, Quirk::LabelsThought];
    Format { keeps: vec![GEMMA_QUOTE], ..Format::new(Syntax::Gemma, &quirks) }
        .thinking(Thinks::OnRequest, "<|channel>", "<channel|>")
        .rethinking()
        .on(&[Reasoning, Content], &[call], Section, &[EndReasoning, OpenCall])
        .on(&[Section], &["call:", ":"], Name, &[])
        .on(&[Name], &["{", "("], Body, &[])
        .on(&[Section, Name, Body], &[call_end], Content, &[CloseCall])
        .on(&[Content], &[call_end], Content, &[])
        .tokens(&[call, call_end])
        .telling(&[GEMMA_QUOTE])
        .example("<|tool_call>call:NAMEBODY<tool_call|>")
});

pub(super) static MUSE: Row = Row::new(|| {
    let all = [Header, Reasoning, Content, Section];
    let quirks = [Quirk::RoutesMessages, Quirk::DottedNames, Quirk::KeepsSpaceAfterReasoning];
    Format { thinks: Thinks::Always, starts_in_header: true, ..Format::new(Syntax::Attributes, &quirks) }
        .on(&all, &["<|start|>", messages::TO_NOBODY], Header, &[])
        .on(&all, &[messages::TO_SELF], Reasoning, &[])
        .on(&all, &[messages::TO_USER, "<|eom|>", "<|eot|>"], Content, &[])
        .on(&all, &[messages::TO_TOOL], Section, &[EndReasoning])
        .inert(&[messages::START])
.example(" to=NAME<|message|><atem:function_calls>\n<atem:invoke name=\"NAME\">\nBODY</atem:invoke>\n</atem:function_calls>")
        .tokens(&["<|start|>", messages::START, "<|eom|>", "<|eot|>"])
});
