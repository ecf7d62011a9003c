//! Builds the tools' grammar, if they get one, and joins it with the output format.

use maskscope_formats::family::harmony::HARMONY;
use maskscope_formats::{Calls, tag};
use serde_json::Value;

use super::request::{Choice, Origin, Request};
use super::{Change, Decider, PARSER_FLAG};
use crate::parser::{Quirk, Untagged};
use crate::request::{field, unlisted};
use crate::{Cause, Family, Parser, Reason, Route, StrictLevel, Support, Tool, ToolChoice, fallback};

const TAGS_SWITCH: &str = "VLLM_ENFORCE_STRICT_TOOL_CALLING";

impl Decider<'_> {
    pub(super) fn with_calls(&mut self, parser: Parser, request: &Request) -> Result<(), Reason> {
        let name = parser.name;
        if field(self.body, "tool_choice").is_none() {
            let reason = Reason::new(Cause::ToolChoice, "With tools, a missing `tool_choice` means auto.");
            self.decision.note(reason.at("/tools"));
        }
        if let Some(reason) = self.shared_engine_bug(parser) {
            self.decision.settle(&format!("vLLM {} builds none for this pair of parsers", self.release), reason);
            return Ok(());
        }
        let (clause, flag) = match parser.support {
            Support::OwnRules => {
                let text = format!("The `{name}` parser builds grammars by rules of its own, which are not modelled.");
                self.decision.not_modelled(Reason::new(Cause::NotModelled, text).flag(PARSER_FLAG));
                return Ok(());
            }
            _ if !request.has_tools() => ("the request has no tools".to_owned(), PARSER_FLAG),
            Support::Tag(_) if self.target.flags.enforce_strict_tool_calling == Some(false) => {
                (format!("{TAGS_SWITCH} is off"), TAGS_SWITCH)
            }
            Support::Tag(family) => match self.with_tag(parser, family, request) {
                Err(_) if parser.has(Quirk::SwallowsTagErrors) => {
                    (format!("the {name} parser fails to build its tag, and goes on without"), PARSER_FLAG)
                }
                built => return built,
            },
            _ if parser.formerly.is_some_and(|(until, _)| self.release < until) => {
                (format!("vLLM {} has no structural tag for {name}", self.release), PARSER_FLAG)
            }
            Support::JsonFallback => (format!("the {name} parser has no structural tag"), PARSER_FLAG),
            Support::NoGrammar => (format!("the {name} parser never constrains calls"), PARSER_FLAG),
        };
        self.without_tag(parser, request, &clause, flag)
    }

    pub(super) fn limits_calls(&self) -> bool {
        self.decision.single_call && self.release.has(Change::SingleCallGrammar)
    }

    fn shared_engine_bug(&self, parser: Parser) -> Option<Reason> {
        let has_bug = self.release.has(Change::SharedEngineSkipsTools) && !self.release.has(Change::SharedEngineMended);
        let reasoning = self.target.reasoning_parser().filter(|it| has_bug && parser.same_engine.contains(&it.kind))?;
        let text = format!(
            "On vLLM {}, `{}` with the reasoning parser `{}` builds no grammar for any `tool_choice`. {} mends this bug.",
            self.release,
            parser.name,
            reasoning.name,
            Change::SharedEngineMended.since(),
        );
        Some(Reason::new(Cause::Parser, text).flag(PARSER_FLAG))
    }

    /// The indices of the tools that the choice leaves, among those that `reaches` the grammar.
    fn callable(&self, request: &Request, reaches: impl Fn(Origin) -> bool) -> Result<Vec<usize>, Reason> {
        let reaches = |index: &usize| self.release.has(Change::FlatResponsesTools) || reaches(request.origins[*index]);
        let Choice::Named { name, index, pointer } = &request.choice else {
            return Ok((0..self.decision.tools.len()).filter(reaches).collect());
        };
        match index {
            Some(index) if reaches(index) => Ok(vec![*index]),
            Some(_) => {
                let since = Change::FlatResponsesTools.since();
                Err(Reason::invalid(
                    *pointer,
                    format!("Before {since}, vLLM cannot force `{name}`, a tool of this type."),
                ))
            }
            None => Err(unlisted(name, pointer)),
        }
    }

    fn with_tag(&mut self, parser: Parser, family: &'static Family, request: &Request) -> Result<(), Reason> {
        let level = self.level(parser);
        let choice = self.decision.tool_choice;
        let is_auto = choice == ToolChoice::Auto;
        let callable = self.callable(request, |origin| origin == Origin::Function)?;
        let is_strict = |&index: &usize| self.decision.tools[index].strict == Some(true);
        if is_auto && level == StrictLevel::Auto && !callable.iter().any(is_strict) {
            self.without_strict_tool(&callable);
            return Ok(());
        }
        let built_in_tools =
            *family == HARMONY && !request.built_in.is_empty() && !matches!(choice, ToolChoice::Named(_));
        let has_no_calls = callable.is_empty() && !built_in_tools;
        if has_no_calls && self.release.has(Change::FlatResponsesTools) {
            if !is_auto {
                return Err(no_function());
            }
            let reason = Reason::new(Cause::ToolChoice, "No tool is a function that a tag can describe.");
            self.decision.settle("no tool is a function", reason.at("/tools"));
            return Ok(());
        }
        let joined = self.decision.answer.clone().filter(|_| is_auto && self.release.has(Change::JoinsToolsAndFormat));
        // gpt-oss has wrapped the format in a tag by now, which spares it the screen for plain schemas.
        if let Some(answer) = &joined
            && !self.wraps_answers()
            && let Err(failure) = self.check_answer(answer)
        {
            let text = format!("{} It cannot be joined with the tools' tag, so it applies alone.", failure.text);
            self.decision.settle("it cannot go into a tag", Reason { cause: Cause::FormatAlone, text, ..failure });
            return Ok(());
        }
        if is_auto && joined.is_none() && parser.has(Quirk::NoTagForAuto) {
            let text = format!("The `{}` parser builds no tag for `tool_choice` auto.", parser.name);
            let clause = format!("the {} parser builds none for tool_choice auto", parser.name);
            self.decision.settle(&clause, Reason::new(Cause::Parser, text).flag(PARSER_FLAG));
            return Ok(());
        }
        if has_no_calls && (!is_auto || joined.is_some()) && !parser.has(Quirk::BuildsEmptyTag) {
            return Err(no_function());
        }
        self.decision.check_choice_is_one_tool()?;
        self.hold_tools(&callable, family, level, built_in_tools);

        let tools: Vec<_> = callable.iter().map(|&index| &self.decision.tools[index]).collect();
        let mut calls = Calls::new(family, &tools, if joined.is_some() { ToolChoice::Required } else { choice });
        calls.single = self.limits_calls();
        (calls.departures, calls.built_in_tools) = (self.departures, built_in_tools);
        let mut format = calls.build().map_err(|failure| {
            let text = format!("vLLM fails while outlining a {} tool, since {}.", family.title, failure.problem);
            Reason::invalid(failure.pointer, text)
        })?;
        if let Some(answer) = joined {
            let text = format!("The output is either calls or what `{}` asks for, with no free text.", answer.field());
            self.decision.keep_answer(Reason::new(Cause::OutputFormat, text).at(&answer.pointer));
            format = tag::or([format, self.answer_format(&answer)]);
        } else if is_auto {
            let since = Change::JoinsToolsAndFormat.since();
            self.decision.drop_answer(&format!("before {since} the tools' tag replaces it"));
        } else {
            self.decision.drop_answer("`tool_choice` forces a call");
        }
        self.set_tag(format);
        Ok(())
    }

    fn without_tag(&mut self, parser: Parser, request: &Request, clause: &str, flag: &str) -> Result<(), Reason> {
        let is_named = matches!(request.choice, Choice::Named { .. });
        let keeps_own_tag = self
            .decision
            .answer
            .as_ref()
            .is_some_and(|answer| answer.pointer == "/structured_outputs/structural_tag" || self.wraps_answers());
        if is_named && parser.has(Quirk::NamedNeedsTag) && !keeps_own_tag {
            let text =
                format!("`{}` takes a named `tool_choice` only with a structural tag, and {clause}.", parser.name);
            return Err(Reason::new(Cause::InvalidServer, text).flag(flag).at("/tool_choice"));
        }
        let has_fallback = request.has_tools()
            && match (parser.support, parser.untagged) {
                (Support::JsonFallback, _) | (Support::Tag(_), Untagged::JsonFallback) => true,
                (Support::Tag(_), Untagged::OwnFormat) => !self.release.has(Change::FallbackReworked),
                _ => false,
            };
        let is_auto = self.decision.tool_choice == ToolChoice::Auto;
        let mut clause = clause.to_owned();
        if has_fallback && is_auto {
            clause = format!("tool_choice is auto and {clause}");
        } else if has_fallback && !keeps_own_tag {
            let callable = self.callable(request, |origin| origin != Origin::Custom)?;
            let schema =
                if is_named { self.named_schema(callable[0]) } else { Some(self.call_array(&callable, request)?) };
            if let Some(schema) = schema {
                if self.target.route == Route::Responses && field(self.body, "structured_outputs").is_some() {
                    let text = "vLLM forces this call through `text.format`, which clashes with `structured_outputs`.";
                    return Err(Reason::invalid("/structured_outputs", text));
                }
                self.decision.force_json(schema, &callable, &clause, flag);
                self.decision.arguments_alone = is_named;
                self.decision.drop_answer("`tool_choice` forces a call");
                return Ok(());
            }
            clause = format!("the chosen tool has no parameters and {clause}");
        }
        let text = format!("Calls get no grammar, even with `strict`, because {clause}.");
        self.decision.settle(&clause, Reason::new(Cause::Parser, text).flag(flag));
        Ok(())
    }

    /// For a named choice, the whole output is the tool's arguments.
    fn named_schema(&self, index: usize) -> Option<tag::Node> {
        let tool = &self.decision.tools[index];
        let schema = match self.release.has(Change::FallbackReworked) {
            true => fallback::arguments(tool),
            false => tool.schema_node(tool.parameters.clone()?, ""),
        };
        Some(schema.of_tool(tool))
    }

    /// For `required`, the output is an array of calls.
    fn call_array(&self, callable: &[usize], request: &Request) -> Result<tag::Node, Reason> {
        let is_flat = self.release.has(Change::FlatResponsesTools);
        if callable.is_empty() && is_flat {
            return Err(no_function());
        }
        let tools = callable.iter().map(|&index| &self.decision.tools[index]);
        let is_pooled = |tool: &&Tool| is_flat || request.origins[tool.index] == Origin::Function;
        let calls = tools.clone().map(|tool| {
            let mut arguments = fallback::arguments(tool);
            if let (Value::Object(members), true) = (&mut arguments.value, is_pooled(&tool)) {
                members.shift_remove("$defs");
            }
            fallback::call(tool, arguments)
        });
        let definitions = fallback::pooled(&Vec::from_iter(tools.filter(is_pooled)), "$defs")?;
        let cap = self.limits_calls().then(|| self.target.route.single_call_pointer());
        Ok(fallback::array(fallback::any_call(calls), cap, definitions))
    }
}

fn no_function() -> Reason {
    Reason::invalid("/tool_choice", "`tool_choice` asks for a call, but no tool is a function that the model can call.")
}
