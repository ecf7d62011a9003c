//! vLLM's steps from a request to a backend, in its order: validate, build the tools' grammar, join it with the output
//! format, then route the result.

use serde_json::Value;

use crate::backend::{BACKEND_FLAG, Candidate};
use crate::family::{harmony, hunyuan, kimi_k3};
use crate::format::{self, Node};
use crate::request::Request;
use crate::tag::Calls;
use crate::{
    Anchors, Answer, Backend, BackendSetting, Cause, Compilers, Constraint, Decision, Enforcement, Family, Parser,
    Reason, Server, StrictLevel, Support, ToolChoice, Version, fallback, output_format, reasoning, summary,
};

const PARSER_FLAG: &str = "--tool-call-parser";
const LEVEL_FLAG: &str = "--tool-strict-level";
const TAGS_SWITCH: &str = "VLLM_ENFORCE_STRICT_TOOL_CALLING";
const WHITESPACE_FLAG: &str = "--structured-outputs-config.disable_any_whitespace";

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

    fn without_calls(&mut self) {
        if !self.decision.tools.is_empty() {
            let reason = Reason::new(Cause::ToolChoice, "`tool_choice` is none, so the tools get no grammar.");
            self.settle("tool_choice is none", reason.at("/tool_choice"));
        }
    }

    fn with_calls(&mut self, parser: Parser) -> Result<(), Reason> {
        let name = parser.name;
        if self.body.get("tool_choice").is_none_or(Value::is_null) {
            self.note(Reason::new(Cause::ToolChoice, "With tools, a missing `tool_choice` means auto.").at("/tools"));
        }
        let (clause, flag) = match parser.support {
            Support::OwnRules => {
                self.decision.backend = Backend::NotModelled;
                let text = format!("The `{name}` parser builds grammars by rules of its own, which are not modelled.");
                self.note(Reason::new(Cause::NotModelled, text).flag(PARSER_FLAG));
                return Ok(());
            }
            Support::Tag(_) if self.server.enforce_strict_tool_calling == Some(false) => {
                (format!("{TAGS_SWITCH} is off"), TAGS_SWITCH)
            }
            Support::Tag(family) if self.version < family.since => {
                (format!("vLLM {} has no structural tag for {name}", self.version), PARSER_FLAG)
            }
            Support::Tag(family) => return self.with_tag(parser, family),
            Support::JsonFallback => (format!("the {name} parser has no structural tag"), PARSER_FLAG),
            Support::NoGrammar => (format!("the {name} parser never constrains calls"), PARSER_FLAG),
        };
        self.without_tag(parser, &clause, flag)
    }

    fn without_tag(&mut self, parser: Parser, clause: &str, flag: &str) -> Result<(), Reason> {
        let Decision { tools, tool_choice: choice, answer, single_call, .. } = &self.decision;
        let keeps_own_tag = answer.as_ref().is_some_and(|answer| {
            answer.pointer == "/structured_outputs/structural_tag" || self.wraps_answers_in_harmony()
        });
        let schema = match *choice {
            ToolChoice::Named(_) if parser.family().is_some_and(|it| it.is(&kimi_k3::KIMI_K3)) && !keeps_own_tag => {
                let text = format!("Kimi K3 takes a named `tool_choice` only with a structural tag, and {clause}.");
                return Err(Reason::new(Cause::InvalidServer, text).flag(flag).at("/tool_choice"));
            }
            _ if keeps_own_tag || !parser.falls_back_to_json() => None,
            ToolChoice::Named(index) => Some(fallback::named(&tools[index])),
            ToolChoice::Required => Some(fallback::required(tools, *single_call)?),
            ToolChoice::Auto | ToolChoice::None => None,
        };
        let Some(schema) = schema else {
            let auto = *choice == ToolChoice::Auto && parser.falls_back_to_json();
            let clause = if auto { format!("tool_choice is auto and {clause}") } else { clause.to_owned() };
            let text = format!("Calls get no grammar, even with `strict`, because {clause}.");
            self.settle(&clause, Reason::new(Cause::Parser, text).flag(flag));
            return Ok(());
        };
        let text = format!("The call is forced as plain JSON, with or without `strict`, because {clause}.");
        self.settle(clause, Reason::new(Cause::Parser, text).flag(flag));
        self.decision.json_fallback = true;
        let callable = self.callable();
        for tool in &mut self.decision.tools[callable] {
            (tool.held_strict, tool.enforcement) = (true, Enforcement::Pinned);
        }
        self.drop_answer("`tool_choice` forces a call");
        self.set_constraint(schema, |schema| Constraint::Json { schema, compact: false });
        Ok(())
    }

    fn with_tag(&mut self, parser: Parser, family: &'static Family) -> Result<(), Reason> {
        let level = self.level(parser);
        let is_auto = self.decision.tool_choice == ToolChoice::Auto;
        if is_auto && level == StrictLevel::Auto && !self.decision.tools.iter().any(|tool| tool.strict == Some(true)) {
            let text = "With `tool_choice` auto, calls get a grammar only if some tool says `\"strict\": true`.";
            let reason = Reason::new(Cause::Strict, text).at("/tools/0/function");
            self.settle("tool_choice is auto and no tool is strict", reason);
            return Ok(());
        }
        let joined = self.decision.answer.clone().filter(|_| is_auto && self.version.joins_tools_and_format());
        if let Some(Err(failure)) = joined.as_ref().map(|answer| self.check_answer_as_sent(answer)) {
            let text = format!("{} It cannot be joined with the tools' tag, so it applies alone.", failure.text);
            self.settle("it cannot go into a tag", Reason { cause: Cause::OutputFormat, text, ..failure });
            return Ok(());
        }
        if is_auto && joined.is_none() && family.is(&hunyuan::HUNYUAN) {
            let reason = Reason::new(Cause::Parser, "The `hy_v4` parser builds no tag for `tool_choice` auto.");
            self.settle("the hy_v4 parser builds none for tool_choice auto", reason.flag(PARSER_FLAG));
            return Ok(());
        }
        self.hold_tools(family, level)?;
        let calls = (family.build)(&Calls {
            syntax: &family.syntax,
            tools: &self.decision.tools[self.callable()],
            choice: if joined.is_some() { ToolChoice::Required } else { self.decision.tool_choice },
            single: self.decision.single_call && self.version.has_latest_rules(),
            version: self.version,
        })?;
        let content = match joined {
            Some(answer) => {
                let text =
                    format!("The output is either calls or what `{}` asks for, with no free text.", answer.field());
                self.keep_answer(Reason::new(Cause::OutputFormat, text).at(&answer.pointer));
                let answer =
                    if self.wraps_answers_in_harmony() { harmony::wrap_answer(&answer) } else { answer.to_format() };
                format::or([calls, answer])
            }
            None => {
                self.drop_answer(if is_auto {
                    "before 0.31 the tools' tag replaces it"
                } else {
                    "`tool_choice` forces a call"
                });
                calls
            }
        };
        self.set_constraint(format::structural_tag(content), Constraint::StructuralTag);
        Ok(())
    }

    /// gpt-oss has wrapped the format in a tag by now, which spares it the screen for plain schemas.
    fn check_answer_as_sent(&mut self, answer: &Answer) -> Result<(), Reason> {
        if self.wraps_answers_in_harmony() { Ok(()) } else { self.check_answer(answer) }
    }

    fn level(&mut self, parser: Parser) -> StrictLevel {
        let mut level = StrictLevel::Auto;
        match self.server.tool_strict_level {
            Some(given) if self.version.has_strict_level() => {
                level = given;
                self.note(Reason::new(Cause::Level, format!("The strict level is {level}.")).flag(LEVEL_FLAG));
            }
            Some(StrictLevel::Function | StrictLevel::Parameter) => {
                let text = format!("vLLM {} has no `{LEVEL_FLAG}`; it came with 0.31.", self.version);
                self.note(Reason::new(Cause::Ignored, text).flag(LEVEL_FLAG));
            }
            _ if self.version.has_strict_level() => {
                level = if self.version.has_latest_rules() { parser.default_level() } else { level };
                let text = format!("The strict level is {level}, the default for `{}`.", parser.name);
                self.note(Reason::new(Cause::Level, text).flag(LEVEL_FLAG));
            }
            _ => {}
        }
        if self.decision.single_call {
            let beside_format = self.decision.tool_choice == ToolChoice::Auto && self.decision.answer.is_some();
            let effect = if !self.version.has_latest_rules() {
                "does not shape the grammar before 0.35; extra calls are cut from the reply"
            } else if level == StrictLevel::Auto && !beside_format {
                level = StrictLevel::Function;
                "lifts the level to function and stops the grammar after one call"
            } else {
                "stops any grammar for the tools after one call"
            };
            let text = format!("`parallel_tool_calls: false` {effect}.");
            self.note(Reason::new(Cause::SingleCall, text).at("/parallel_tool_calls"));
        }
        self.decision.level = Some(level);
        level
    }

    /// Settles which tools are held to their schemas.
    fn hold_tools(&mut self, family: &Family, level: StrictLevel) -> Result<(), Reason> {
        let callable = self.callable();
        let tools = &mut self.decision.tools;
        if let ToolChoice::Named(index) = self.decision.tool_choice
            && tools[..index].iter().any(|tool| tool.name == tools[index].name)
        {
            let text = format!("`tool_choice` names `{}`, and several tools have that name.", tools[index].name);
            return Err(Reason::invalid(tools[index].pointer() + "/name", text));
        }
        for tool in &mut tools[callable.clone()] {
            tool.held_strict =
                level == StrictLevel::Parameter || tool.strict.unwrap_or(self.version.pins_missing_strict());
            tool.enforcement = family.enforcement(tool, self.version);
        }
        let (clause, reasons) = summary::strictness(&tools[callable], family, level, self.version);
        self.because = clause;
        self.decision.reasons.extend(reasons);
        Ok(())
    }

    fn callable(&self) -> std::ops::Range<usize> {
        match self.decision.tool_choice {
            ToolChoice::Named(index) => index..index + 1,
            _ => 0..self.decision.tools.len(),
        }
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

    fn route(&mut self) -> Result<(), Reason> {
        let setting = self.server.config().backend.unwrap_or_default();
        self.apply_whitespace_setting(setting)?;
        let Decision { constraint: Some(constraint), anchors, tools, .. } = &self.decision else { return Ok(()) };
        let candidate = Candidate { constraint, anchors, tools };
        if self.version.has_latest_rules() {
            candidate.check_depth()?;
        }
        let (backend, reason) = candidate.route(setting, self.compilers)?;
        self.decision.backend = backend;
        self.note(reason);
        if setting == BackendSetting::Auto && !self.version.has_latest_rules() {
            let text = "Before 0.35, a server keeps the backend that its first constrained request picked.";
            self.note(Reason::new(Cause::Version, text).flag(BACKEND_FLAG));
        }
        Ok(())
    }

    fn apply_whitespace_setting(&mut self, setting: BackendSetting) -> Result<(), Reason> {
        let reason = |cause, text| Reason::new(cause, text).flag(WHITESPACE_FLAG);
        if self.server.config().disable_any_whitespace != Some(true) {
            return Ok(());
        }
        if !matches!(setting, BackendSetting::Xgrammar | BackendSetting::Guidance) {
            let text = "vLLM starts with `disable_any_whitespace` only if the backend is set to xgrammar or guidance.";
            return Err(reason(Cause::InvalidServer, text));
        }
        match &mut self.decision.constraint {
            Some(Constraint::Json { compact, .. }) => {
                *compact = true;
                self.note(reason(Cause::Whitespace, "JSON must be compact, with no whitespace between its tokens."));
            }
            Some(Constraint::StructuralTag(_)) if setting == BackendSetting::Xgrammar => {
                self.note(reason(Cause::Ignored, "`disable_any_whitespace` does not reach structural tags."));
            }
            _ => {}
        }
        Ok(())
    }

    /// Settles how the grammar meets the tokens: which are special, which stop, and where it starts.
    fn bind(&mut self, stop_tokens: Vec<u32>) -> Result<(), Reason> {
        let Some(constraint) = &self.decision.constraint else { return Ok(()) };
        let full_vocabulary = matches!(constraint, Constraint::StructuralTag(_) | Constraint::Lark(_));
        self.decision.specials_are_text = full_vocabulary || !self.version.has_latest_rules();
        if !stop_tokens.is_empty() {
            let reason = if self.version.uses_request_stop_tokens() {
                self.decision.request_stop_tokens = stop_tokens;
                Reason::new(Cause::StopTokens, "The request's stop tokens are masked until the output may end.")
            } else {
                Reason::new(Cause::Ignored, "Before 0.28, the grammar does not know the request's stop tokens.")
            };
            self.note(reason.at("/stop_token_ids"));
        }
        let (gate, reason) = reasoning::gate_for(self.body, self.server)?;
        self.decision.reasoning = gate;
        self.decision.reasons.extend(reason);
        Ok(())
    }
}
