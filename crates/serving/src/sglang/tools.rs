//! Builds the tools' grammar, if they get one.

use maskscope_formats::Calls;
use maskscope_formats::tag::{self, Node};
use serde_json::{Value, json};

use super::{Decider, PARSER_FLAG, glm_grammar, kimi_k3, rewrite, template_kwargs};
use crate::parser::Quirk;
use crate::reasoning::Ends;
use crate::request::is_truthy;
use crate::{
    Cause, Constraint, Enforcement, Family, Parser, Part, Reason, Route, StrictLevel, Support, Tool, ToolChoice,
    fallback, summary, tag_fields,
};

const LEVEL_VARIABLE: &str = "SGLANG_TOOL_STRICT_LEVEL";

impl Decider<'_> {
    pub(super) fn build_tools(&mut self, parser: Option<Parser>) -> Result<(), Reason> {
        if self.decision.tool_choice == ToolChoice::None {
            self.decision.without_calls();
            if parser.is_some_and(|parser| parser.has(Quirk::OwnKimiK3Tag)) && !self.decision.tools.is_empty() {
                self.set_tag(kimi_k3::reply_only());
                let reason = Reason::new(Cause::Parser, "For Kimi K3, a tag holds the model to a reply without calls.");
                self.decision.settle("tool_choice is none", reason.flag(PARSER_FLAG));
            }
            return Ok(());
        }
        let clause = match parser.map(|parser| (parser, parser.name, parser.support)) {
            None => "the server has no tool-call parser".to_owned(),
            Some((_, name, Support::JsonFallback)) => format!("the {name} parser has no structural tag"),
            Some((_, name, Support::NoGrammar)) => {
                self.no_grammar(&format!("the {name} parser never constrains calls"));
                return Ok(());
            }
            Some((_, name, Support::OwnRules)) => {
                let text =
                    format!("SGLang's `{name}` parser builds grammars by rules of its own, which are not modelled.");
                self.decision.not_modelled(Reason::new(Cause::NotModelled, text).flag(PARSER_FLAG));
                return Ok(());
            }
            Some((parser, _, Support::Tag(family))) => match self.with_tag(parser, family) {
                Ok(()) => return Ok(()),
                // SGLang logs the error, and goes on.
                Err(failure) => {
                    self.decision.tools.iter_mut().for_each(|tool| tool.enforcement = Enforcement::Absent);
                    self.decision.reasons.retain(|reason| reason.cause != Cause::Strict);
                    self.decision.note(Reason { cause: Cause::Ignored, ..failure });
                    let clause = "SGLang fails to build the tag, and goes on without";
                    if parser.has(Quirk::OwnKimiK3Tag) {
                        self.no_grammar(clause);
                        return Ok(());
                    }
                    clause.to_owned()
                }
            },
        };
        if self.is_forced() {
            return self.force_json(&clause);
        }
        self.no_grammar(&format!("tool_choice is auto and {clause}"));
        Ok(())
    }

    fn no_grammar(&mut self, clause: &str) {
        let text = format!("Calls get no grammar, even with `strict`, because {clause}.");
        self.decision.settle(clause, Reason::new(Cause::Parser, text).flag(PARSER_FLAG));
    }

    /// The indices of the tools that the choice leaves.
    fn callable(&self) -> Vec<usize> {
        let tools = &self.decision.tools;
        let is_chosen = |tool: &&Tool| match self.decision.tool_choice {
            ToolChoice::Named(index) => tool.name == tools[index].name,
            _ => true,
        };
        tools.iter().filter(is_chosen).map(|tool| tool.index).collect()
    }

    fn with_tag(&mut self, parser: Parser, family: &'static Family) -> Result<(), Reason> {
        let has_strict = self.decision.tools.iter().any(|tool| tool.strict == Some(true));
        if parser.has(Quirk::WholeTurnGrammar) && !has_strict {
            self.whole_turn();
            return Ok(());
        }
        let level = self.target.flags.tool_strict_level.unwrap_or(StrictLevel::Auto);
        self.decision.level = Some(level);
        self.decision.note(Reason::new(Cause::Level, format!("The strict level is {level}.")).flag(LEVEL_VARIABLE));
        let is_asked_for = self.is_forced() || has_strict || level != StrictLevel::Auto;
        let format = if parser.has(Quirk::OwnKimiK3Tag) {
            self.kimi_k3_tag(level, is_asked_for)?
        } else if is_asked_for {
            self.family_tag(parser, family, level)?
        } else {
            let text = "With `tool_choice` auto, calls get a grammar only if some tool says `\"strict\": true`.";
            let reason = Reason::new(Cause::Strict, text).at(self.decision.tools[0].pointer());
            self.decision.settle("tool_choice is auto and no tool is strict", reason);
            return Ok(());
        };
        if parser.has(Quirk::LegacyTag) {
            self.decision.as_sent = Some(legacy_form(&format.value));
        }
        self.set_tag(self.without_reasoning_markers(format));
        Ok(())
    }

    fn family_tag(&mut self, parser: Parser, family: &'static Family, level: StrictLevel) -> Result<Node, Reason> {
        let is_legacy = parser.has(Quirk::LegacyTag);
        let takes_objects = parser.has(Quirk::FreeArgumentsAreObjects) && self.is_forced();
        let mut callable = self.callable();
        if is_legacy {
            fallback::pooled(&Vec::from_iter(&self.decision.tools), "$defs")?;
            self.note_legacy_limits(parser);
            callable = (0..self.decision.tools.len()).collect();
        } else {
            self.decision.check_choice_is_one_tool()?;
        }
        let mut departures = maskscope_formats::Departures::default();
        (departures.no_outline, departures.free_arguments_are_objects) = (true, takes_objects);
        let missing_is_strict = !is_legacy && !takes_objects;
        let mut tools = Vec::new();
        for index in callable {
            let tool = &mut self.decision.tools[index];
            tool.held_strict = level == StrictLevel::Parameter || tool.strict.unwrap_or(missing_is_strict);
            tool.enforcement = family.enforcement(tool, &departures);
            let mut tool = tool.clone();
            if let Some(schema) = tool.parameters.as_mut().filter(|_| missing_is_strict) {
                *schema = rewrite::copy_root_targets(schema, schema);
            }
            tools.push(tool);
        }
        summary::explain_strictness(&mut self.decision, family, level, missing_is_strict.then_some("on SGLang"));
        let tools = Vec::from_iter(&tools);
        let mut calls = Calls::new(family, &tools, self.decision.tool_choice);
        (calls.single, calls.departures) = (self.decision.single_call && !is_legacy, departures);
        calls.build().map_err(|failure| Reason::invalid(failure.pointer, failure.problem))
    }

    fn note_legacy_limits(&mut self, parser: Parser) {
        if matches!(self.decision.tool_choice, ToolChoice::Named(_)) && self.decision.tools.len() > 1 {
            let text = "This parser's tag lists every tool, so the model may call another than the one named.";
            self.decision.note(Reason::new(Cause::Ignored, text).at("/tool_choice"));
        }
        if self.decision.single_call {
            let text = "`parallel_tool_calls: false` does not reach this parser's tag.";
            self.decision.note(Reason::new(Cause::Ignored, text).at(Route::Chat.single_call_pointer()));
        }
        if parser.has(Quirk::FormatDependsOnTokenizer) {
            let text = "The tokenizer is assumed to have no `[ARGS]` token, with which SGLang builds another tag.";
            self.decision.note(Reason::new(Cause::Assumed, text).flag(PARSER_FLAG));
        }
    }

    fn kimi_k3_tag(&mut self, level: StrictLevel, is_asked_for: bool) -> Result<Node, Reason> {
        let callable = self.callable();
        for &index in &callable {
            let tool = &mut self.decision.tools[index];
            tool.held_strict = level == StrictLevel::Parameter || tool.strict == Some(true);
            tool.enforcement = if tool.held_strict { Enforcement::Pinned } else { Enforcement::Free };
        }
        let tools: Vec<_> = callable.iter().map(|&index| &self.decision.tools[index]).collect();
        let format = kimi_k3::calls(&tools, self.is_forced(), self.decision.single_call, is_asked_for)?;
        summary::explain_strictness(&mut self.decision, &maskscope_formats::family::kimi_k3::KIMI_K3, level, None);
        Ok(format)
    }

    /// GLM without a strict tool gets one grammar for its reasoning, text and calls.
    fn whole_turn(&mut self) {
        let reasons = template_kwargs(self.body, self.target)
            .get("enable_thinking")
            .is_none_or(|on| on.is_null() || is_truthy(on));
        let callable = self.callable();
        for &index in &callable {
            let tool = &mut self.decision.tools[index];
            tool.enforcement = if glm_grammar::is_outlined(tool) { Enforcement::Shallow } else { Enforcement::Free };
        }
        let tools: Vec<_> = callable.iter().map(|&index| &self.decision.tools[index]).collect();
        let text = glm_grammar::turn(&tools, reasons, self.is_forced(), self.decision.single_call);
        self.decision.anchors = Node::default().derived(Part::Arguments, "/tools".to_owned()).finish().1;
        self.decision.constraint = Some(Constraint::Ebnf(text));
        (self.decision.opening, self.covers_reasoning) = (if reasons { "</think>" } else { "" }, true);
        let text = "With no strict tool, SGLang writes one EBNF grammar for GLM's whole turn, at every strict level. \
                    It holds arguments to their keys, enums and types, in any order and any number of times.";
        self.decision.settle("no tool is strict", Reason::new(Cause::Strict, text).flag(PARSER_FLAG));
    }

    /// An array of calls, even for a named choice.
    fn force_json(&mut self, clause: &str) -> Result<(), Reason> {
        let call = |tool: &&Tool| fallback::call(tool, fallback::arguments(tool));
        let (tools, tables) = match self.decision.tool_choice {
            ToolChoice::Named(index) => (vec![&self.decision.tools[index]], &rewrite::TABLES[..]),
            _ => (Vec::from_iter(&self.decision.tools), &rewrite::TABLES[..1]),
        };
        let is_named = self.decision.tool_choice != ToolChoice::Required;
        let item = if is_named { call(&tools[0]) } else { fallback::any_call(tools.iter().map(call)) };
        let tables = tables.iter().map(|key| fallback::pooled(&tools, key)).collect::<Result<Vec<_>, _>>()?;
        let cap = self.decision.single_call.then(|| Route::Chat.single_call_pointer());
        let callable: Vec<_> = tools.iter().map(|tool| tool.index).collect();
        self.decision.force_json(
            fallback::array(item, cap, tables.into_iter().flatten()),
            &callable,
            clause,
            PARSER_FLAG,
        );
        Ok(())
    }

    /// A reasoning parser lets its own markers into free text.
    fn without_reasoning_markers(&self, mut format: Node) -> Node {
        if let Some(parser) = self.target.reasoning_parser()
            && let Ends::At(gate) = parser.ends
        {
            tag_fields::each_format(&mut format.value, |fields| {
                if let Some(Value::Array(excludes)) = fields.get_mut("excludes") {
                    excludes.retain(|marker| marker != parser.opener && marker != gate.end);
                }
            });
        }
        format
    }

    fn set_tag(&mut self, format: Node) {
        self.decision.set_constraint(tag::structural_tag(format), Constraint::StructuralTag);
    }
}

/// A `triggered_tags` format as SGLang passes it on. It compiles this back to the same format.
fn legacy_form(format: &Value) -> Value {
    let structure = |tag: &Value| {
        let schema = Some(&tag["content"]["json_schema"]).filter(|schema| schema.is_object());
        json!({"begin": tag["begin"], "schema": schema.unwrap_or(&json!({})), "end": tag["end"]})
    };
    let structures: Vec<_> = format["tags"].as_array().into_iter().flatten().map(structure).collect();
    let (triggers, at_least_one) = (&format["triggers"], &format["at_least_one"]);
    json!({"type": "structural_tag", "structures": structures, "triggers": triggers, "at_least_one": at_least_one})
}
