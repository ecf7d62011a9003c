//! The parsers that a server's flags name.

use maskscope_serving::{Parser, ReasoningParser, ServerKind, Target};

use crate::relay::Relay;
use crate::seam::{Context, Pipeline};
use crate::{Error, classic, machine};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Parsers {
    pub(crate) tools: Option<Parser>,
    pub(crate) reasoning: Option<ReasoningParser>,
}

impl Parsers {
    pub(crate) fn of(target: &Target) -> Result<Self, Error> {
        if target.server != ServerKind::Vllm {
            return Err(Error::Server(target.server.to_string()));
        }
        let (flags, tools, reasoning) = (&target.flags, target.tool_parser(), target.reasoning_parser());
        let tools_name = flags
            .tool_call_parser
            .as_deref()
            .filter(|it| !it.is_empty() && flags.enable_auto_tool_choice != Some(false));
        match (tools_name, flags.reasoning_parser_name()) {
            (Some(name), _) if tools.is_none() => Err(Error::ToolParser(name.to_owned())),
            (_, Some(name)) if reasoning.is_none() => Err(Error::ReasoningParser(name.to_owned())),
            _ => Ok(Self { tools: tools_name.and(tools), reasoning }),
        }
    }

    /// New parsers, for one reply.
    pub(crate) fn pipeline(self, cx: &Context) -> Result<Box<dyn Pipeline + '_>, Error> {
        if let Some(pipeline) = classic::pipeline(self.tools.map(|it| it.kind), self.reasoning.map(|it| it.kind), cx) {
            return Ok(pipeline);
        }
        let tools = self.tools.map(|Parser { kind, name, .. }| {
            let parser = machine::tool_parser(kind, cx).or_else(|| classic::tool_parser(kind, cx));
            parser.ok_or_else(|| Error::ToolParser(name.to_owned()))
        });
        let reasoning = self.reasoning.map(|ReasoningParser { kind, name, .. }| {
            let parser = machine::reasoning_parser(kind, cx).or_else(|| classic::reasoning_parser(kind, cx));
            parser.ok_or_else(|| Error::ReasoningParser(name.to_owned()))
        });
        let tools = tools.transpose()?;
        Ok(Box::new(Relay::new(cx, reasoning.transpose()?, tools)))
    }
}
