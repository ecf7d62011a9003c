//! Builds the tools' grammar, if they get one, and joins it with the output format.

use super::{Decider, PARSER_FLAG};
use crate::family::{harmony, hunyuan, kimi_k3};
use crate::tag::Calls;
use crate::{
    Answer, Backend, Cause, Constraint, Decision, Enforcement, Family, Parser, Reason, StrictLevel, Support,
    ToolChoice, fallback, format, summary,
};

const LEVEL_FLAG: &str = "--tool-strict-level";
const TAGS_SWITCH: &str = "VLLM_ENFORCE_STRICT_TOOL_CALLING";

impl Decider<'_> {
    pub(super) fn without_calls(&mut self) {
        if !self.decision.tools.is_empty() {
            let reason = Reason::new(Cause::ToolChoice, "`tool_choice` is none, so the tools get no grammar.");
            self.settle("tool_choice is none", reason.at("/tool_choice"));
        }
    }

    pub(super) fn with_calls(&mut self, parser: Parser) -> Result<(), Reason> {
        let name = parser.name;
        if self.body.get("tool_choice").is_none_or(|choice| choice.is_null()) {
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
            self.settle("it cannot go into a tag", Reason { cause: Cause::FormatAlone, text, ..failure });
            return Ok(());
        }
        if is_auto && joined.is_none() && family.is(&hunyuan::HUNYUAN) {
            let reason = Reason::new(Cause::Parser, "The `hy_v4` parser builds no tag for `tool_choice` auto.");
            self.settle("the hy_v4 parser builds none for tool_choice auto", reason.flag(PARSER_FLAG));
            return Ok(());
        }
        if let Some(clash) = self.ambiguous_choice() {
            // Hunyuan's parser swallows the error and goes on without a tag.
            if !family.is(&hunyuan::HUNYUAN) {
                return Err(clash);
            }
            self.settle("several tools have the chosen name", Reason { cause: Cause::ToolChoice, ..clash });
            return Ok(());
        }
        self.hold_tools(family, level);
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
                level = self.server.default_strict_level(self.version);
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
    fn hold_tools(&mut self, family: &Family, level: StrictLevel) {
        let callable = self.callable();
        let tools = &mut self.decision.tools;
        for tool in &mut tools[callable.clone()] {
            tool.held_strict =
                level == StrictLevel::Parameter || tool.strict.unwrap_or(self.version.pins_missing_strict());
            tool.enforcement = family.enforcement(tool, self.version);
        }
        let (clause, reasons) = summary::strictness(&tools[callable], family, level, self.version);
        self.because = clause;
        self.decision.reasons.extend(reasons);
    }

    fn ambiguous_choice(&self) -> Option<Reason> {
        let ToolChoice::Named(index) = self.decision.tool_choice else { return None };
        let (chosen, earlier) = self.decision.tools[..=index].split_last()?;
        let text = format!("`tool_choice` names `{}`, and several tools have that name.", chosen.name);
        earlier.iter().any(|tool| tool.name == chosen.name).then(|| Reason::invalid(chosen.pointer() + "/name", text))
    }

    fn callable(&self) -> std::ops::Range<usize> {
        match self.decision.tool_choice {
            ToolChoice::Named(index) => index..index + 1,
            _ => 0..self.decision.tools.len(),
        }
    }
}
