//! The strict level in force, and which tools it holds to their schemas.

use super::{Change, Decider};
use crate::{Cause, Enforcement, Family, Parser, Reason, StrictLevel, ToolChoice, summary};

const LEVEL_FLAG: &str = "--tool-strict-level";

impl Decider<'_> {
    pub(super) fn level(&mut self, parser: Parser) -> StrictLevel {
        let mut level = self.level_by_flags(parser);
        if self.decision.single_call {
            let beside_format = self.decision.tool_choice == ToolChoice::Auto && self.decision.answer.is_some();
            let effect = if !self.release.has(Change::SingleCallGrammar) {
                let since = Change::SingleCallGrammar.since();
                &format!("does not shape the grammar before {since}; extra calls are cut from the reply")
            } else if level == StrictLevel::Auto && !beside_format {
                level = StrictLevel::Function;
                "lifts the level to function and stops the grammar after one call"
            } else {
                "stops any grammar for the tools after one call"
            };
            let route = self.target.route;
            let text = format!("`{}` {effect}.", route.single_call_setting());
            self.decision.note(Reason::new(Cause::SingleCall, text).at(route.single_call_pointer()));
        }
        self.decision.level = Some(level);
        level
    }

    fn level_by_flags(&mut self, parser: Parser) -> StrictLevel {
        let (release, default, name) = (self.release, self.target.default_strict_level(), parser.name);
        let (level, cause, text) = match (self.target.flags.tool_strict_level, release.has(Change::StrictLevels)) {
            (None | Some(StrictLevel::Auto), false) => return StrictLevel::Auto,
            (Some(_), false) => {
                let text =
                    format!("vLLM {release} has no `{LEVEL_FLAG}`; it came with {}.", Change::StrictLevels.since());
                (StrictLevel::Auto, Cause::Ignored, text)
            }
            (Some(StrictLevel::Auto), true)
                if default != StrictLevel::Auto && !release.has(Change::ExplicitAutoLevel) =>
            {
                let text =
                    format!("The strict level is {default}: on vLLM {release}, auto means the default for `{name}`.");
                (default, Cause::Level, text)
            }
            (Some(level), true) => (level, Cause::Level, format!("The strict level is {level}.")),
            (None, true) => {
                (default, Cause::Level, format!("The strict level is {default}, the default for `{name}`."))
            }
        };
        self.decision.note(Reason::new(cause, text).flag(LEVEL_FLAG));
        level
    }

    pub(super) fn without_strict_tool(&mut self, callable: &[usize]) {
        let text = "With `tool_choice` auto, calls get a grammar only if some tool says `\"strict\": true`.";
        let pointer = callable.first().map_or_else(|| "/tools".to_owned(), |&i| self.decision.tools[i].pointer());
        let has_strict = self.decision.tools.iter().any(|tool| tool.strict == Some(true));
        let clause = if has_strict { "no tool outside a namespace is strict" } else { "no tool is strict" };
        self.decision
            .settle(&format!("tool_choice is auto and {clause}"), Reason::new(Cause::Strict, text).at(pointer));
        self.note_left_out(callable);
    }

    /// Settles which tools are held to their schemas.
    pub(super) fn hold_tools(
        &mut self,
        callable: &[usize],
        family: &Family,
        level: StrictLevel,
        beside_built_in: bool,
    ) {
        self.note_left_out(callable);
        let missing_is_strict = !self.release.has(Change::StrictLevels);
        for &index in callable {
            let tool = &mut self.decision.tools[index];
            tool.held_strict = level == StrictLevel::Parameter || tool.strict.unwrap_or(missing_is_strict);
            tool.enforcement =
                if beside_built_in { Enforcement::Free } else { family.enforcement(tool, &self.departures) };
        }
        if beside_built_in {
            let text = "Beside a built-in tool, gpt-oss's tag takes any recipient and any arguments.";
            return self
                .decision
                .settle("a built-in tool is among them", Reason::new(Cause::Strict, text).at("/tools"));
        }
        let when = format!("before {}", Change::StrictLevels.since());
        summary::explain_strictness(&mut self.decision, family, level, missing_is_strict.then_some(&when));
    }

    /// Warns of the tools that older releases leave out of a tag.
    fn note_left_out(&mut self, callable: &[usize]) {
        let is_named = matches!(self.decision.tool_choice, ToolChoice::Named(_));
        if let Some(tool) = self.decision.tools.iter().find(|tool| !is_named && !callable.contains(&tool.index)) {
            let (since, name) = (Change::FlatResponsesTools.since(), &tool.name);
            let text = format!("Before {since}, a tag leaves out namespaced and custom tools, such as `{name}`.");
            self.decision.note(Reason::new(Cause::Ignored, text).at(tool.pointer()));
        }
    }
}
