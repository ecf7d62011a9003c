//! One request on one server, through all three stages. A fix is checked by making another.

use maskscope_analysis::lint::{Fix, Lint};
use maskscope_analysis::{Error, Guidance, Session, Tokenizer, Trace, Verdict};
use maskscope_case::{Call, Output};
use maskscope_prompt::{Failure, Template};
use maskscope_reply::{Generation, Handler, Parsed};
use maskscope_serving::{AssumeCompiles, Backend, Decision, Target};
use maskscope_vocab::TokenId;
use serde_json::Value;

use crate::{Examiner, Reasoning, prompt};

/// What every run of an incident shares.
#[derive(Clone, Copy)]
pub(crate) struct Tools<'a> {
    pub(crate) tokenizer: &'a Tokenizer,
    pub(crate) guidance: Option<&'a dyn Guidance>,
    pub(crate) now: i64,
}

pub(crate) struct Run<'a> {
    pub(crate) request: Value,
    /// The case's settings as given, with those that no stage reads.
    pub(crate) server: Value,
    pub(crate) target: Target,
    pub(crate) tools: Tools<'a>,
    pub(crate) template: Result<Template<'a>, Failure>,
    pub(crate) prompt: Result<String, Failure>,
    pub(crate) reasoning: Option<Reasoning>,
    pub(crate) session: Session,
    /// An error where the server's parsers are not modelled.
    pub(crate) handler: Result<Handler, maskscope_reply::Error>,
    pub(crate) examiner: Examiner,
    lint: Option<Lint>,
}

/// What the model generated, or may have.
#[derive(Clone, Debug)]
pub(crate) struct Written {
    /// Text or token ids.
    pub(crate) output: Output,
    pub(crate) chunks: Vec<usize>,
    pub(crate) is_cut_off: bool,
}

impl Written {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self { output: Output::Text(text.into()), chunks: Vec::new(), is_cut_off: false }
    }
}

impl<'a> Run<'a> {
    pub(crate) fn new(request: Value, server: Value, tools: Tools<'a>) -> Result<Self, Error> {
        let mut target = Target::read(&server).map_err(|error| Error::Settings(error.to_string()))?;
        let template = Template::new(&request, &target, tools.tokenizer.vocabulary().map(|it| &**it), tools.now);
        let prompt = template.as_ref().map_err(Clone::clone).and_then(|template| template.text(&request));
        let reasoning = prompt.as_deref().ok().and_then(prompt::reasoning_at_end);
        let by_parser = || target.reasoning_parser()?.reasoning_in(prompt.as_deref().ok()?);
        target.flags.reasoning_in_prompt = target.flags.reasoning_in_prompt.or_else(by_parser);
        let session = Session::for_target(&request, &target, tools.tokenizer, tools.guidance)?;
        let handler = Handler::new(&request, &target, session.vocabulary().clone());
        let examiner = examiner(&request, &target, session.decision());
        Ok(Self { request, server, target, tools, template, prompt, reasoning, session, handler, examiner, lint: None })
    }

    /// The same case after `fix`, unless the server would refuse it.
    pub(crate) fn after(&self, fix: &Fix) -> Option<Self> {
        let (mut request, mut server) = (self.request.clone(), self.server.clone());
        fix.apply_to(&mut request, &mut server).ok()?;
        Self::new(request, server, self.tools).ok().filter(|run| run.decision().refusal().is_none())
    }

    pub(crate) fn decision(&self) -> &Decision {
        self.session.decision()
    }

    pub(crate) fn parser_name(&self) -> Option<&str> {
        self.target.flags.tool_call_parser.as_deref()
    }

    /// Slow, so it is asked only for a fault that the grammar has a part in.
    pub(crate) fn lint(&mut self) -> &Lint {
        self.lint.get_or_insert_with(|| self.session.lint(&[]))
    }

    pub(crate) fn tokens(&self, output: &Output) -> Result<Vec<TokenId>, Error> {
        match output {
            Output::Text(text) => self.session.encode(text),
            Output::TokenIds(ids) => Ok(ids.iter().copied().map(TokenId).collect()),
            Output::Reply(_) => Err(Error::Output("a reply is not what the model wrote".to_owned())),
        }
    }

    /// What the client would get, where the parsers are modelled.
    pub(crate) fn parse(&self, written: &Written) -> Option<Parsed> {
        let generation = Generation::new(self.tokens(&written.output).ok()?);
        self.handler.as_ref().ok()?.parse(&generation.in_chunks(&written.chunks).cut_off(written.is_cut_off)).ok()
    }

    /// The output's way through the masks, where the server applies some and we know them.
    pub(crate) fn trace(&mut self, written: &Written) -> Option<Trace> {
        self.decision().constraint.as_ref().filter(|_| self.decision().refusal().is_none())?;
        self.session.trace_output(&written.output).ok().filter(|trace| trace.verdict.is_some())
    }
}

/// A server that is not modelled has no decision on the tools, but a call can still be held against them.
fn examiner(request: &Value, target: &Target, decision: &Decision) -> Examiner {
    if decision.backend == Backend::NotModelled && decision.tools.is_empty() {
        let mut plain = Target::default().on(target.route);
        plain.flags.tool_call_parser = Some("hermes".to_owned());
        return Examiner::new(&plain.decide(request, &mut AssumeCompiles));
    }
    Examiner::new(decision.as_if_guided.as_deref().unwrap_or(decision))
}

/// Whether the masks rule the output out: they refuse a token of it, or refuse to let it end.
pub(crate) fn is_masked(trace: &Trace, written: &Written) -> bool {
    trace.verdict == Some(Verdict::Rejected) || (trace.verdict == Some(Verdict::Incomplete) && !written.is_cut_off)
}

pub(crate) fn calls_of(reply: &maskscope_reply::Reply) -> Vec<Call> {
    reply.calls.iter().map(|call| Call { name: call.name.clone(), arguments: call.arguments.clone() }).collect()
}
