//! vLLM's steps from a request to a backend, in its order: validate, build the tools' grammar, join it with the output
//! format, then route the result.

mod route;
mod tools;

use serde_json::Value;

use crate::backend::Candidate;
use crate::family::harmony;
use crate::format::{self, Node};
use crate::request::Request;
use crate::{
    Anchors, Answer, Backend, Cause, Compilers, Constraint, Decision, Parser, Reason, Route, Server, ServerKind,
    Target, ToolChoice, Version, output_format, reasoning, summary,
};

const PARSER_FLAG: &str = "--tool-call-parser";

/// What a vLLM server with these settings does with a chat-completions `request`.
pub fn decide(request: &Value, server: &Server, compilers: &mut dyn Compilers) -> Decision {
    let mut decision = Decider::new(request, server, compilers).finish(None);
    if decision.backend == Backend::None
        && let Some(Ok(answer)) = output_format::guided(request)
    {
        decision.as_if_guided = Some(Box::new(Decider::new(request, server, compilers).finish(Some(answer))));
    }
    decision
}

impl Target {
    /// What this server does with `request`, the body for its route.
    pub fn decide(&self, request: &Value, compilers: &mut dyn Compilers) -> Decision {
        if self.server == ServerKind::Vllm && self.route == Route::Chat {
            return decide(request, &self.into(), compilers);
        }
        let summary = format!("What {} does with a request to {} is not modelled.", self.title(), self.route.path());
        let reasons = vec![Reason::new(Cause::NotModelled, &summary)];
        Decision { backend: Backend::NotModelled, summary, reasons, ..Decision::default() }
    }
}

struct Decider<'a> {
    body: &'a Value,
    server: &'a Server,
    version: Version,
    compilers: &'a mut dyn Compilers,
    decision: Decision,
    /// The deciding fact, as a clause for the summary.
    because: String,
}

impl<'a> Decider<'a> {
    fn new(body: &'a Value, server: &'a Server, compilers: &'a mut dyn Compilers) -> Self {
        let version = server.version().modelled();
        Self { body, server, version, compilers, decision: Decision::default(), because: String::new() }
    }

    fn finish(mut self, guided: Option<Answer>) -> Decision {
        if let Err(refusal) = self.run(guided) {
            self.decision.backend = Backend::Error;
            self.note(refusal);
        }
        self.decision.summary = summary::summarize(&self.decision, &self.because);
        self.decision
    }

    fn note(&mut self, reason: Reason) {
        self.decision.reasons.push(reason);
    }

    /// Records the fact that settles what becomes of the tools.
    fn settle(&mut self, clause: &str, reason: Reason) {
        clause.clone_into(&mut self.because);
        self.note(reason);
    }

    fn run(&mut self, guided: Option<Answer>) -> Result<(), Reason> {
        self.note_version();
        let parser = self.parser()?;
        self.decision.family = parser.and_then(Parser::family);
        self.decision.reasons.extend(output_format::ignored_fields(self.body));
        let request = Request::read(self.body)?;
        self.decision.tools = request.tools;
        self.decision.tool_choice = request.choice;
        self.decision.single_call = request.single_call;
        self.decision.answer = request.answer.or(guided);
        self.check_own_tag()?;

        if self.decision.tool_choice == ToolChoice::None {
            self.without_calls();
        } else {
            let Some(parser) = parser.filter(|_| self.server.enable_auto_tool_choice != Some(false)) else {
                let text = "Tools need a server started with `--enable-auto-tool-choice` and `--tool-call-parser`.";
                return Err(Reason::new(Cause::InvalidServer, text).flag(PARSER_FLAG).at("/tools"));
            };
            self.with_calls(parser)?;
        }
        if self.decision.backend == Backend::NotModelled {
            return Ok(());
        }
        if self.decision.constraint.is_none() {
            self.answer_alone();
        }
        self.route()?;
        self.bind(request.stop_tokens)
    }

    fn note_version(&mut self) {
        let (given, modelled) = (self.server.version(), self.version);
        if given != modelled {
            let text = format!("vLLM {given} is taken to follow the rules of {modelled}.");
            self.note(Reason::new(Cause::Version, text));
        }
        if !modelled.has_latest_rules() {
            let text = format!("Decisions follow vLLM {modelled}, but tags and masks follow XGrammar 0.2.9.");
            self.note(Reason::new(Cause::Version, text));
        }
    }

    fn parser(&self) -> Result<Option<Parser>, Reason> {
        let Some(name) = self.server.tool_call_parser.as_deref().filter(|name| !name.is_empty()) else {
            return Ok(None);
        };
        Parser::named(name).map(Some).ok_or_else(|| {
            let spelling = |name: &str| name.replace(['-', '_', '.', ' '], "").to_lowercase();
            let near = Parser::all().find(|parser| spelling(parser.name).starts_with(&spelling(name)));
            let hint = near.map(|parser| format!(" Did you mean `{}`?", parser.name)).unwrap_or_default();
            Reason::new(Cause::InvalidServer, format!("vLLM has no tool-call parser `{name}`.{hint}")).flag(PARSER_FLAG)
        })
    }

    /// A structural tag from the client must compile even if it is then dropped or sent to another backend.
    fn check_own_tag(&mut self) -> Result<(), Reason> {
        match self.decision.answer.clone() {
            Some(answer @ Answer { constraint: Constraint::StructuralTag(_), .. }) => self.check_answer(&answer),
            _ => Ok(()),
        }
    }

    fn check_answer(&mut self, answer: &Answer) -> Result<(), Reason> {
        let anchors = Anchors::new(answer.node(Value::Null, "").anchors);
        let candidate = Candidate { constraint: &answer.constraint, anchors: &anchors, tools: &[] };
        if self.version.has_latest_rules() {
            candidate.check_depth()?;
        }
        candidate.xgrammar(self.compilers)
    }

    fn wraps_answers_in_harmony(&self) -> bool {
        let by_reasoning = self.server.reasoning_parser() == Some(reasoning::HARMONY_PARSER);
        let by_tools = self.decision.family.is_some_and(|family| family.is(&harmony::HARMONY));
        (by_reasoning || by_tools) && self.version >= harmony::HARMONY.since
    }

    fn answer_alone(&mut self) {
        let Some(answer) = self.decision.answer.clone() else { return };
        let mut text = format!("`{}` holds the whole output to its {}.", answer.field(), answer.constraint.noun());
        if self.wraps_answers_in_harmony() {
            text = format!("For gpt-oss, vLLM wraps `{}` in a tag for the final message.", answer.field());
            self.decision.family = Some(&harmony::HARMONY);
            self.set_constraint(format::structural_tag(harmony::wrap_answer(&answer)), Constraint::StructuralTag);
        } else {
            self.decision.anchors = Anchors::new(answer.node(Value::Null, "").anchors);
            self.decision.constraint = Some(answer.constraint);
        }
        self.keep_answer(Reason::new(Cause::OutputFormat, text).at(answer.pointer));
    }

    fn keep_answer(&mut self, reason: Reason) {
        if let Some(answer) = &mut self.decision.answer {
            answer.enforced = true;
        }
        self.note(reason);
    }

    fn drop_answer(&mut self, why: &str) {
        if let Some(field) = self.decision.answer.as_ref().map(Answer::field) {
            let text = format!("`{field}` is dropped without an error, because {why}.");
            self.note(Reason::new(Cause::FormatDropped, text).at(format!("/{field}")));
        }
    }

    fn set_constraint(&mut self, document: Node, kind: fn(Value) -> Constraint) {
        self.decision.anchors = Anchors::new(document.anchors);
        self.decision.constraint = Some(kind(document.value));
    }
}
