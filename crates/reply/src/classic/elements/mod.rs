//! Calls whose arguments are elements: a key, and a value as bare text. The parser gives each value its type.

mod arguments;
mod dots;
mod gemma;
mod horizon;
mod hunyuan;
pub(super) mod kimi;
mod minicpm;
mod poolside;
mod step;
pub(super) mod types;

pub(super) use arguments::{Arguments, lose_unpaired};

use super::row::{Row, Special};
use super::search::Piece::{self, Is, Space, Until};
use crate::write::Body;

const CALL: [&str; 2] = ["<tool_call>", "</tool_call>"];
const KEY: [&str; 2] = ["<arg_key>", "</arg_key>"];
const VALUE: [&str; 2] = ["<arg_value>", "</arg_value>"];
const PAIR_LINES: Body = Body::Pairs("<arg_key>KEY</arg_key>\n<arg_value>VALUE</arg_value>\n");
const PAIR: &[Piece] = &[Is(KEY[0]), Until(KEY[1]), Space, Is(VALUE[0]), Until(VALUE[1])];

pub(super) const HUNYUAN_3: Row =
    Row::new(&hunyuan::MARKERS, |cx, text, log| Ok(hunyuan::whole_3(cx, text, log)), |_| hunyuan::boxed(false))
        .needs(&hunyuan::SECTION)
        .example("<tool_calls>\n<tool_call>NAME<tool_sep>\nBODY</tool_call>\n</tool_calls>", PAIR_LINES);

pub(super) const HUNYUAN_4: Row =
    Row::new(&hunyuan::MARKERS, |cx, text, log| Ok(hunyuan::whole_4(cx, text, log)), |_| hunyuan::boxed(true))
        .needs(&hunyuan::SECTION);

pub(super) const POOLSIDE: Row = Row::new(
    &poolside::MARKERS,
    |cx, text, log| Ok(poolside::whole(cx, text, log)),
    |_| Box::<poolside::Cursor>::default(),
)
.special(Special::ForCalls)
.example("<tool_call>NAME\nBODY</tool_call>", PAIR_LINES);

pub(super) const STEP_3: Row =
    Row::new(&step::MARKERS, |cx, text, log| Ok(step::whole(cx, text, log)), |_| Box::<step::Section>::default())
        .special(Special::ForCalls)
        .example(
            "<｜tool_calls_begin｜><｜tool_call_begin｜>function<｜tool_sep｜>\
         <steptml:invoke name=\"NAME\">BODY</steptml:invoke><｜tool_call_end｜><｜tool_calls_end｜>",
            Body::Pairs("<steptml:parameter name=\"KEY\">VALUE</steptml:parameter>"),
        );

pub(super) const DOTS: Row =
    Row::new(&dots::TAG, |cx, text, log| Ok(dots::whole(cx, text, log)), |_| Box::<dots::Blocks>::default()).example(
        "<dots_function_call>\n<invoke name=\"NAME\">\nBODY</invoke>\n</dots_function_call>",
        Body::Pairs("<parameter name=\"KEY\">VALUE</parameter>\n"),
    );

pub(super) const FUNCTION_GEMMA: Row =
    Row::new(&gemma::MARKERS, |cx, text, log| Ok(gemma::whole(cx, text, log)), |_| Box::<gemma::Counted>::default())
        .special(Special::ForCalls)
        .example("<start_function_call>call:NAMEBODY<end_function_call>", Body::Gemma("<escape>"));

pub(super) const K2_HORIZON: Row =
    Row { is_machine: true, ..Row::new(&horizon::MARKERS, horizon::whole, |_| Box::<horizon::Group>::default()) }
        .example(
            "<ifm|tool_calls>\n<ifm|tool_call>NAME\nBODY</ifm|tool_call>\n</ifm|tool_calls>",
            Body::Pairs("<ifm|arg_key>KEY</ifm|arg_key>\n<ifm|arg_value>VALUE</ifm|arg_value>\n"),
        );

pub(super) const MINICPM: Row = Row {
    is_machine: true,
    ..Row::new(&[], |cx, text, log| Ok(Some(minicpm::whole(cx, text, log))), |_| Box::<minicpm::Functions>::default())
        .special(Special::ForCalls)
};

pub(super) const KIMI_K3: Row = Row {
    always_reads: true,
    ..Row::new(
        &kimi::MARKERS,
        |cx, text, log| Ok(Some(kimi::whole(cx, text, log))),
        |_| Box::new(kimi::Channels::new()),
    )
    .special(Special::Always)
};
