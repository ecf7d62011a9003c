//! SGLang's steps from a chat request to XGrammar: mend and check the tools' schemas, build their grammar, let an
//! output format displace it, and hold it back during reasoning. There is no second backend.

mod backend;
mod glm_grammar;
mod kimi_k3;
mod metaschema;
mod parsers;
mod request;
mod rewrite;
mod tools;

use serde_json::Value;

pub(crate) use parsers::{REASONING_PARSERS, RENAMED, TOOL_PARSERS};
pub(crate) use request::template_kwargs;

use crate::parser::Quirk;
use crate::{
    Backend, BackendSetting, Cause, Compilers, Decision, Parser, Reason, Route, Target, ToolChoice, Version, summary,
};

/// The one release that was checked.
pub(crate) const RELEASE: Version = Version::new(1, 0);
const PARSER_FLAG: &str = "--tool-call-parser";

pub(crate) fn decide(body: &Value, target: &Target, compilers: &mut dyn Compilers) -> Decision {
    let mut decider = Decider { body, target, compilers, decision: Decision::default(), covers_reasoning: false };
    let outcome = decider.run();
    decider.decision.finish(target, outcome)
}

struct Decider<'a> {
    body: &'a Value,
    target: &'a Target,
    compilers: &'a mut dyn Compilers,
    decision: Decision,
    /// Whether the grammar describes the reasoning too.
    covers_reasoning: bool,
}

impl Decider<'_> {
    fn run(&mut self) -> Result<(), Reason> {
        if let Some(reason) = self.beyond_model() {
            self.decision.not_modelled(reason);
            return Ok(());
        }
        let parser = self.parser()?;
        self.decision.family = parser.and_then(Parser::family);
        request::read(self.body, self.target, &mut self.decision)?;
        if parser.is_some_and(|parser| parser.has(Quirk::OwnKimiK3Tag)) {
            self.leave_format_to_prompt();
        }
        self.build_tools(parser)?;
        if self.decision.backend == Backend::NotModelled {
            return Ok(());
        }
        let has_grammar = self.decision.constraint.is_some() && self.decision.tool_choice != ToolChoice::None;
        self.decision.masks_second_call = self.decision.single_call && has_grammar && self.decision.as_sent.is_none();
        self.apply_format()?;
        self.compile()?;
        self.wait_for_reasoning();
        Ok(())
    }

    fn beyond_model(&self) -> Option<Reason> {
        let backend = self.target.flags.config().backend.unwrap_or_default();
        if self.target.route != Route::Chat {
            let text = format!("SGLang's {} is not modelled; only its chat route is.", self.target.route.path());
            return Some(Reason::new(Cause::NotModelled, text));
        }
        let text = "SGLang is modelled only with its default grammar backend, xgrammar.";
        let is_other = !matches!(backend, BackendSetting::Auto | BackendSetting::Xgrammar);
        is_other.then(|| Reason::new(Cause::NotModelled, text).flag("--grammar-backend"))
    }

    fn parser(&mut self) -> Result<Option<Parser>, Reason> {
        let given = self.target.release;
        if given != RELEASE {
            let text = format!("SGLang {given} was not checked, so it is assumed to follow {RELEASE}.");
            self.decision.note(Reason::new(Cause::Assumed, text));
        }
        let Some(name) = self.target.flags.tool_call_parser.as_deref().filter(|name| !name.is_empty()) else {
            return Ok(None);
        };
        let Some(parser) = self.target.tool_parser() else {
            let hint = summary::did_you_mean(name, TOOL_PARSERS.iter().map(|parser| parser.name));
            let text = format!("SGLang {RELEASE} has no tool-call parser `{name}`.{hint}");
            return Err(Reason::new(Cause::InvalidServer, text).flag(PARSER_FLAG));
        };
        if parser.name != name {
            let new = parser.name;
            let text = format!(
                "SGLang {RELEASE} does not start with `{name}`, which it calls `{new}`. \
                 This is assumed to be an older release that follows the same rules."
            );
            self.decision.note(Reason::new(Cause::Assumed, text).flag(PARSER_FLAG));
        }
        Ok(Some(parser))
    }

    fn is_forced(&self) -> bool {
        matches!(self.decision.tool_choice, ToolChoice::Required | ToolChoice::Named(_))
    }

    /// Kimi K3's prompt describes a JSON format, so its grammar can give way.
    fn leave_format_to_prompt(&mut self) {
        let is_json = self.decision.answer.as_ref().is_some_and(|answer| answer.schema().is_some());
        let why = match self.is_forced() {
            true => "`tool_choice` forces a call",
            false if self.body["response_format"]["json_schema"]["strict"] == false => "it is not strict",
            false => return,
        };
        if is_json {
            self.decision.drop_answer(why);
            self.decision.answer = None;
        }
    }

    /// An output format displaces the tools' grammar, unless that forces a call.
    fn apply_format(&mut self) -> Result<(), Reason> {
        let Some(answer) = &self.decision.answer else { return Ok(()) };
        if self.decision.constraint.is_some() {
            let (field, pointer) = (answer.field(), format!("/{}", answer.field()));
            if self.is_forced() && !self.covers_reasoning {
                let text = format!("A `tool_choice` that forces a call cannot be combined with `{field}`.");
                return Err(Reason::invalid(pointer, text));
            }
            let text = format!("SGLang takes one grammar, so `{field}` replaces that of the tools.");
            self.decision.reasons.retain(|reason| reason.cause != Cause::Strict);
            self.decision
                .never_applied("the output format replaces it", Reason::new(Cause::FormatAlone, text).at(pointer));
            (self.decision.as_sent, self.decision.opening, self.covers_reasoning) = (None, "", false);
        }
        self.decision.answer_alone();
        Ok(())
    }
}
