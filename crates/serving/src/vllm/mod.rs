//! vLLM's steps from a request to a backend, in its order: validate, build the tools' grammar, join it with the output
//! format, pick a backend, and bind the grammar to the tokens.

mod backend;
mod bind;
mod reasoning_parsers;
mod releases;
mod request;
mod screen;
mod strictness;
mod tool_parsers;
mod tools;

use maskscope_formats::Departures;
use maskscope_formats::family::harmony::{self, HARMONY};
use maskscope_formats::tag::{self, Node};
use serde_json::Value;

pub(crate) use bind::template_kwargs;
pub(crate) use reasoning_parsers::reasoning_parsers;
pub(crate) use releases::{Change, releases, xgrammar};
pub(crate) use tool_parsers::tool_parsers;

use crate::parser::Quirk;
use crate::{
    Answer, Backend, Cause, Compilers, Constraint, Decision, Parser, Reason, Route, Support, Target, Version, summary,
    tag_fields,
};
use request::{Choice, Request};

const PARSER_FLAG: &str = "--tool-call-parser";

pub(crate) fn decide(body: &Value, target: &Target, compilers: &mut dyn Compilers) -> Decision {
    let mut run = |guided| {
        let release = releases::nearest(target.release);
        let departures = releases::departures(release, target.xgrammar());
        let decision = Decision::default();
        let mut decider = Decider { body, target, release, departures, compilers: &mut *compilers, decision };
        let outcome = decider.run(guided);
        decider.decision.finish(target, outcome)
    };
    let mut decision = run(None);
    if decision.backend == Backend::None
        && let Some(Ok(answer)) = request::guided(body)
    {
        decision.as_if_guided = Some(Box::new(run(Some(answer))));
    }
    decision
}

struct Decider<'a> {
    body: &'a Value,
    target: &'a Target,
    /// The known release whose rules apply.
    release: Version,
    departures: Departures,
    compilers: &'a mut dyn Compilers,
    decision: Decision,
}

/// What `--tool-call-parser` and `--enable-auto-tool-choice` come to.
enum ToolParsing {
    Off,
    Known(Parser),
    /// A parser that may well exist, for the reason given, though it has no row.
    Unknown(Reason),
}

impl Decider<'_> {
    fn run(&mut self, guided: Option<Answer>) -> Result<(), Reason> {
        self.note_release();
        let parsing = self.tool_parsing()?;
        self.decision.family = self.target.tool_parser().and_then(Parser::family);
        if self.target.serves_gpt_oss() {
            self.decision.family.get_or_insert(&HARMONY);
        }
        self.decision.reasons.extend(request::ignored_fields(self.body, self.target.route));
        let mut request = Request::read(self.body, self.target.route, self.release)?;
        self.decision.reasons.append(&mut request.notes);
        self.decision.tools = std::mem::take(&mut request.tools);
        self.decision.tool_choice = request.choice.tool_choice();
        self.decision.single_call = request.single_call;
        self.decision.answer = request.answer.take().or(guided);
        self.check_request(&request, &parsing)?;

        match (&request.choice, parsing) {
            (Choice::None, _) => self.decision.without_calls(),
            (Choice::Unenforced { clause, reason, .. }, _) => self.decision.settle(clause, reason.clone()),
            (_, ToolParsing::Off) => self.without_parser()?,
            (_, ToolParsing::Unknown(reason)) => self.decision.not_modelled(reason),
            (_, ToolParsing::Known(parser)) => self.with_calls(parser, &request)?,
        }
        if self.decision.backend == Backend::NotModelled {
            return Ok(());
        }
        if self.decision.constraint.is_none() {
            request.late_refusal.map_or(Ok(()), Err)?;
            self.answer_alone();
        } else {
            self.decision.masks_second_call = self.limits_calls();
        }
        self.pick_backend()?;
        self.bind(request.stop_tokens)
    }

    fn note_release(&mut self) {
        let (given, known) = (self.target.release, self.release);
        if given != known {
            let age = if given > known { "newer" } else { "older" };
            let text =
                format!("vLLM {given} is {age} than any release that was checked, so it is assumed to follow {known}.");
            self.decision.note(Reason::new(Cause::Assumed, text));
        }
        let (installed, usual) = (self.target.xgrammar(), releases::xgrammar(known));
        if installed != usual {
            let text = format!("vLLM {known} was checked with XGrammar {usual}; its tags on {installed} are assumed.");
            self.decision.note(Reason::new(Cause::Assumed, text));
        } else if !known.has(Change::PinsXGrammar) && self.target.flags.xgrammar.is_none() {
            let text = format!("vLLM {known} takes any XGrammar. This follows {usual}, the newest at its release.");
            self.decision.note(Reason::new(Cause::Version, text));
        }
    }

    fn tool_parsing(&self) -> Result<ToolParsing, Reason> {
        let flags = &self.target.flags;
        let Some(name) = flags.tool_call_parser.as_deref().filter(|name| !name.is_empty()) else {
            return Ok(ToolParsing::Off);
        };
        let unknown = |text: String| ToolParsing::Unknown(Reason::new(Cause::NotModelled, text).flag(PARSER_FLAG));
        let parsing = match self.target.tool_parser() {
            Some(parser) => ToolParsing::Known(parser),
            None if flags.tool_parser_plugin.is_some() => {
                unknown(format!("The `{name}` parser comes from a plugin, whose grammars are not modelled."))
            }
            None if self.target.release > self.release => {
                unknown(format!("vLLM {} has no parser `{name}`, and later ones are not modelled.", self.release))
            }
            None => return Err(Reason::new(Cause::InvalidServer, self.no_such_parser(name)).flag(PARSER_FLAG)),
        };
        Ok(if flags.enable_auto_tool_choice == Some(false) { ToolParsing::Off } else { parsing })
    }

    fn no_such_parser(&self, name: &str) -> String {
        let release = self.release;
        match tool_parsers::TOOL_PARSERS.iter().find(|parser| parser.name == name).map(|parser| parser.releases) {
            Some((Some(first), _)) if release < first => {
                format!("vLLM {release} has no tool-call parser `{name}`; it came with {first}.")
            }
            Some((_, Some(gone))) => format!("vLLM {release} has no tool-call parser `{name}`; it went in {gone}."),
            _ => {
                let hint = summary::did_you_mean(name, tool_parsers(release).map(|parser| parser.name));
                format!("vLLM has no tool-call parser `{name}`.{hint}")
            }
        }
    }

    /// The refusals that come before any grammar, and that turn on the server's settings.
    fn check_request(&mut self, request: &Request, parsing: &ToolParsing) -> Result<(), Reason> {
        let route = self.target.route;
        if let Some(answer @ Answer { constraint: Constraint::StructuralTag(_), .. }) = self.decision.answer.clone()
            && route == Route::Chat
        {
            // The client's own tag must compile even if it is then dropped or sent to another backend.
            self.check_answer(&answer)?;
        }
        if let Some(refusal) = &request.late_refusal
            && (self.release.has(Change::JoinsToolsAndFormat) || self.wraps_answers())
        {
            return Err(refusal.clone());
        }
        if route == Route::Responses && self.target.serves_gpt_oss() {
            request.check_for_harmony(self.release)?;
        }
        match parsing {
            ToolParsing::Known(parser)
                if route == Route::Responses && parser.has(Quirk::ChatToolsOnly) && request.has_tools() =>
            {
                let text = format!("The `{}` parser fails on any tool of the Responses route.", parser.name);
                Err(Reason::new(Cause::InvalidServer, text).flag(PARSER_FLAG).at("/tools"))
            }
            _ => Ok(()),
        }
    }

    fn without_parser(&mut self) -> Result<(), Reason> {
        let needs = "Tools need a server started with `--enable-auto-tool-choice` and `--tool-call-parser`.";
        if self.target.route != Route::Responses && !self.target.serves_gpt_oss() {
            return Err(Reason::new(Cause::InvalidServer, needs).flag(PARSER_FLAG).at("/tools"));
        }
        let text = format!("{needs} Without them vLLM still serves this request, with no grammar for its tools.");
        let reason = Reason::new(Cause::Parser, text).flag(PARSER_FLAG).at("/tools");
        self.decision.settle("the server has no tool-call parser", reason);
        Ok(())
    }

    /// Whether an output format goes into a tag for gpt-oss's final message.
    fn wraps_answers(&self) -> bool {
        self.target.serves_gpt_oss() && self.release.has(Change::HarmonyTags)
    }

    /// The output format, to be nested in a tag.
    fn answer_format(&mut self, answer: &Answer) -> Node {
        if matches!(answer.constraint, Constraint::Lark(_)) && !self.target.xgrammar().nests_lark() {
            let text = "This release's XGrammar takes only EBNF inside a tag. The Lark is assumed to mean the same.";
            self.decision.note(Reason::new(Cause::Assumed, text).at(&answer.pointer));
        }
        if self.wraps_answers() {
            harmony::wrap_answer(answer.to_format(), &self.departures)
        } else {
            answer.to_format()
        }
    }

    fn answer_alone(&mut self) {
        let Some(answer) = self.decision.answer.clone() else { return };
        if let Some(parser) = self.target.tool_parser().filter(|parser| matches!(parser.support, Support::OwnRules)) {
            let text =
                format!("The `{}` parser has rules of its own. It is assumed to leave the format alone.", parser.name);
            self.decision.note(Reason::new(Cause::Assumed, text).flag(PARSER_FLAG));
        }
        if !self.wraps_answers() {
            return self.decision.answer_alone();
        }
        let format = self.answer_format(&answer);
        self.set_tag(format);
        let text = format!("For gpt-oss, vLLM wraps `{}` in a tag for the final message.", answer.field());
        self.decision.keep_answer(Reason::new(Cause::OutputFormat, text).at(answer.pointer));
    }

    fn set_tag(&mut self, format: Node) {
        let mut document = tag::structural_tag(format);
        tag_fields::spell_out(&mut document.value, self.target.xgrammar());
        self.decision.set_constraint(document, Constraint::StructuralTag);
    }
}
