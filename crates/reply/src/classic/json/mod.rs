//! Calls that are written as JSON. Whole replies differ in where they look for it; streams in how they follow it.

mod buffered;
mod copied;
mod counted;
mod keyed;
mod lists;
mod matched;
mod object;
mod redumped;
mod split;
mod whole;

pub(super) use object::{Object, PLAIN, Shape};

use super::row::{Row, Silent, Special::Always, Special::ForCalls};
use crate::write::Body;

const TAG: [&str; 2] = ["<tool_call>", "</tool_call>"];
const TAGGED_CALL: &str = "<tool_call>\n{\"name\": \"NAME\", \"arguments\": BODY}\n</tool_call>";
const LONGCAT_TAG: [&str; 2] = ["<longcat_tool_call>", "</longcat_tool_call>"];
const LIST_TAG: [&str; 2] = ["<tool_calls>", "</tool_calls>"];
const APERTUS_TAG: [&str; 2] = ["<|tools_prefix|>", "<|tools_suffix|>"];
const GRANITE_OPENER: &str = "<function_call>";
const INTERNLM_OPENER: &str = "<|action_start|><|plugin|>";
const INTERNLM_MARKERS: [&str; 3] = ["<|action_start|>", "<|plugin|>", "<|action_end|>"];
const GIGACHAT_OPENERS: [&str; 2] = ["function call<|role_sep|>\n", "<|function_call|>"];
const GIGACHAT_MARKERS: [&str; 3] = ["<|message_sep|>", "<|function_call|>", "<|role_sep|>"];

pub(super) const HERMES: Row =
    Row::new(&TAG, |_, text, log| Ok(whole::tagged(TAG, text, log)), |_| Box::new(copied::Tagged::new(TAG)))
        .special(ForCalls);

pub(super) const LONGCAT: Row = Row::new(
    &LONGCAT_TAG,
    |_, text, log| Ok(whole::tagged(LONGCAT_TAG, text, log)),
    |_| Box::new(copied::Tagged::new(LONGCAT_TAG)),
)
.special(ForCalls);

pub(super) const GIGACHAT: Row =
    Row::new(&GIGACHAT_MARKERS, |_, text, log| Ok(whole::gigachat(text, log)), |_| Box::new(copied::Single::new()))
        .special(ForCalls)
        .example(r#"<|function_call|>{"name": "NAME", "arguments": BODY}"#, Body::Json);

pub(super) const DEEPSEEK_V3: Row = Row::new(
    &counted::MARKERS,
    |_, text, log| Ok(counted::whole(true, text, log)),
    |_| Box::new(counted::Counted::new(true)),
)
.needs(&counted::SECTION);

pub(super) const DEEPSEEK_V31: Row = Row::new(
    &counted::MARKERS,
    |_, text, log| Ok(counted::whole(false, text, log)),
    |_| Box::new(counted::Counted::new(false)),
)
.needs(&counted::SECTION);

pub(super) const GRANITE_4: Row =
    Row::new(&TAG, |_, text, log| Ok(whole::granite_4(text, log)), |_| Box::<buffered::Granite>::default())
        .special(ForCalls)
        .example(TAGGED_CALL, Body::Json);

pub(super) const ERNIE: Row = Row::new(
    &["<tool_call>", "</tool_call>", "<response>", "</response>"],
    |_, text, log| Ok(whole::ernie(text, log)),
    |_| Box::<buffered::Ernie>::default(),
)
.example(TAGGED_CALL, Body::Json);

pub(super) const GRANITE_20B: Row = Row::new(
    &[GRANITE_OPENER],
    |_, text, log| Ok(whole::granite_20b(text, log)),
    |_| Box::<redumped::Series>::default(),
)
.example(r#"<function_call> {"name": "NAME", "arguments": BODY}"#, Body::Json);

pub(super) const INTERNLM: Row =
    Row::new(&INTERNLM_MARKERS, |_, text, log| whole::internlm(text, log), |_| Box::<redumped::Action>::default())
        .special(ForCalls)
        .example("<|action_start|><|plugin|>\n{\"name\": \"NAME\", \"parameters\": BODY}<|action_end|>", Body::Json);

pub(super) const APERTUS: Row =
    Row::new(&APERTUS_TAG, |_, text, log| Ok(keyed::whole(text, log)), |_| Box::<keyed::Keyed>::default())
        .special(ForCalls)
        .example(r#"<|tools_prefix|>[{"NAME": BODY}]<|tools_suffix|>"#, Body::Json);

pub(super) const XLAM: Row =
    Row::new(&[], |_, text, log| Ok(lists::xlam(text, log)), |_| Box::new(matched::Matched::xlam()))
        .example(r#"[{"name": "NAME", "arguments": BODY}]"#, Body::Json);

pub(super) const HUNYUAN: Row =
    Row::new(&LIST_TAG, |_, text, log| Ok(lists::hunyuan(text, log)), |_| Box::new(matched::Matched::hunyuan()))
        .example(r#"<tool_calls>[{"name": "NAME", "arguments": BODY}]</tool_calls>"#, Body::Json);

pub(super) const PHI_4: Row = Row::new(&[], |_, text, log| Ok(whole::phi_4(text, log)), |_| Box::new(Silent))
    .example(r#"functools[{"name": "NAME", "arguments": BODY}]"#, Body::Json);

pub(super) const MISTRAL: Row = Row {
    is_machine: true,
    ..Row::new(&[split::MARKER], |cx, text, log| Ok(split::whole(cx, text, log)), |_| Box::<split::Split>::default())
        .special(Always)
        .needs(&[split::MARKER])
};
