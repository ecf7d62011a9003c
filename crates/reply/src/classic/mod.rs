//! The parsers that vLLM writes as classes of their own.

use crate::seam::{Context, Pipeline, ReasoningParser, ToolParser};

pub(crate) fn tool_parser<'a>(_: &str, _: &'a Context) -> Option<Box<dyn ToolParser + 'a>> {
    None
}

pub(crate) fn reasoning_parser<'a>(_: &str, _: &'a Context) -> Option<Box<dyn ReasoningParser + 'a>> {
    None
}

pub(crate) fn pipeline<'a>(_: Option<&str>, _: Option<&str>, _: &'a Context) -> Option<Box<dyn Pipeline + 'a>> {
    None
}
