//! What the automaton can and cannot reach: calls that cannot begin, dead ends and loops.

use std::collections::VecDeque;

use maskscope_grammar::Role;
use maskscope_matcher::{Automaton, Expectation, State};
use maskscope_serving::{Backend, Decision, Enforcement, Part, ToolChoice};
use maskscope_session::text;
use rustc_hash::FxHashSet;
use serde_json::json;

use crate::search::plain_instance;
use crate::subject::{self, Run, Subject};
use crate::{Kind, Linter, fixes};

/// How many states are visited in the search for a place where a call could begin.
const MAX_STATES: usize = 1_500;
/// A run of whitespace this long is taken to be endless; no limit in use is as high.
const ENDLESS: usize = 300;
const SHOWN_RUN: usize = 40;

pub(crate) fn reach(linter: &mut Linter, subjects: &[Subject]) {
    suppressed(linter, subjects);
    if linter.automaton.is_none() {
        return;
    }
    let mut callable = subjects.iter().filter(|subject| subject.enforcement != Enforcement::Absent).peekable();
    if let Some(first) = callable.peek() {
        refused_separator(linter, first);
    }
    for subject in callable {
        if !dead_end(linter, subject) && !empty_call(linter, subject) {
            whitespace_loop(linter, subject);
        }
    }
    masked_reasoning(linter);
}

/// Tools that the request offers, though the grammar is the output format's alone.
fn suppressed(linter: &mut Linter, subjects: &[Subject]) {
    let decision = linter.decision;
    let Some(answer) = decision.answer.as_ref().filter(|_| decision.backend != Backend::NotModelled) else { return };
    let is_offered = |index| match decision.tool_choice {
        ToolChoice::None => false,
        ToolChoice::Named(chosen) => index == chosen,
        ToolChoice::Auto | ToolChoice::Required => true,
    };
    let tools = subjects.iter().filter_map(|subject| Some((subject, subject.tool?)));
    let left_out: Vec<_> =
        tools.filter(|(_, tool)| tool.enforcement == Enforcement::Absent && is_offered(tool.index)).collect();
    let Some(&(first, first_tool)) = left_out.iter().min_by_key(|(_, tool)| tool.index) else { return };

    // All calls begin alike, so most states are ruled out once for every tool.
    let head = first.frame().0;
    let shared = head.trim_start().split(first_tool.name.as_str()).next().unwrap_or_default();
    let starts = linter.automaton.as_mut().map(|automaton| {
        let mut states = open_states(automaton, decision);
        states.retain(|&state| automaton.run(state, shared.as_bytes()).is_ok());
        states
    });
    let fixes = fixes::enforce(linter, None);
    for (subject, tool) in left_out {
        let head = subject.frame().0;
        let can_begin = match (&mut linter.automaton, &starts) {
            (Some(automaton), Some(starts)) => {
                starts.iter().any(|&at| automaton.run(at, head.trim_start().as_bytes()).is_ok())
            }
            // Another backend's JSON rules out a call just as well. Of its other grammars nothing is known.
            _ => answer.schema().is_none(),
        };
        if !can_begin {
            let message = format!(
                "{} can never be called: `{}` has no place where a call could begin.",
                text::quote(&tool.name),
                answer.field()
            );
            let witness = linter.after_reasoning(&subject.wrap(&subject.spell(&plain_instance(subject))));
            let finding = linter.report(Kind::ToolSuppressed, tool.name_pointer(), message);
            finding.witness = decision.family.map(|_| witness);
            // One copy serves all, since each fix cures every tool.
            finding.fixes = if tool.index == first_tool.index { fixes.clone() } else { Vec::new() };
        }
    }
}

/// The states that the output can reach outside strings and reasoning, where a parser would not look for a call.
fn open_states(automaton: &mut Automaton, decision: &Decision) -> Vec<State> {
    let grammar = automaton.grammar().clone();
    let is_quoted = |next: &Expectation| {
        next.stack.iter().chain([&next.expr]).any(|&piece| match grammar.role(piece) {
            Role::String | Role::ExtraKey | Role::Pattern | Role::Length => next.bytes.len() > 16,
            Role::FreeText => {
                let place = grammar.pointer(piece).and_then(|pointer| decision.anchors.resolve(&pointer, 0));
                place.is_some_and(|place| place.part == Part::Reasoning)
            }
            _ => false,
        })
    };
    let mut queue = VecDeque::from([automaton.start()]);
    let (mut seen, mut open) = (FxHashSet::from_iter([automaton.start()]), Vec::new());
    while let Some(state) = queue.pop_front().filter(|_| seen.len() < MAX_STATES) {
        let expected = automaton.expected(state);
        if !expected.iter().any(is_quoted) {
            open.push(state);
        }
        // The bytes that one piece reads lead to the same place, so one stands for them all.
        let bytes = expected
            .iter()
            .filter_map(|next| next.bytes.iter().find(u8::is_ascii_graphic).or(next.bytes.iter().next()));
        queue.extend(bytes.filter_map(|byte| automaton.step(state, byte)).filter(|&after| seen.insert(after)));
    }
    open
}

fn dead_end(linter: &mut Linter, subject: &Subject) -> bool {
    let Some(automaton) = &mut linter.automaton else { return false };
    let output = subject.wrap(&subject.spell(&plain_instance(subject)));
    let (state, length) = match automaton.run(automaton.start(), output.as_bytes()) {
        Ok(state) => (state, output.len()),
        Err(refusal) => (refusal.state, output.floor_char_boundary(refusal.offset)),
    };
    let is_dead = !automaton.is_accepting(state)
        && automaton.shortest_completion(state).is_none()
        && automaton.check_limits().is_ok();
    if is_dead {
        let message = format!("Once the model has begun {}, it can never finish.", subject.describe(""));
        let witness = linter.after_reasoning(&output[..length]);
        linter.report(Kind::DeadEnd, &subject.pointer, message).witness = Some(witness);
    }
    is_dead
}

/// Qwen's template writes a call without arguments with one line break, and the grammar wants two.
fn empty_call(linter: &mut Linter, subject: &Subject) -> bool {
    let (Some(automaton), Some(tool)) = (&mut linter.automaton, subject.tool) else { return false };
    let (head, tail) = subject.frame();
    let takes_none = subject.schema["properties"].as_object().is_none_or(|table| table.is_empty())
        && plain_instance(subject) == json!({});
    let Some(closer) = tail.strip_prefix('\n').filter(|_| subject.has_elements() && head.ends_with('\n')) else {
        return false;
    };
    if !(takes_none || tool.parameters.is_none())
        || subject::run(automaton, &format!("{head}{closer}")) == Run::Accepted
    {
        return false;
    }
    let message = format!(
        "A call to {} as the chat template writes it is refused, and the model is left to write whitespace.",
        text::quote(&tool.name)
    );
    let witness = linter.after_reasoning(&format!("{head}{closer}"));
    let pointer = if tool.parameters.is_some() { subject.pointer.clone() } else { tool.pointer() };
    linter.report(Kind::EmptyCall, pointer, message).witness = Some(witness);
    true
}

/// Looks along one sound output for a point where whitespace may go on for ever and the output may not stop.
fn whitespace_loop(linter: &mut Linter, subject: &Subject) {
    let Some(automaton) = &mut linter.automaton else { return };
    let (head, content) = (subject.frame().0, subject.spell(&plain_instance(subject)));
    let blank = " \n".repeat(ENDLESS / 2);
    // The ends of the content, and just inside its brackets, are outside any string.
    let cuts = [content.len().saturating_sub(1), 1, content.len(), 0];
    let is_endless = |prefix: &String| {
        let mut state = automaton.run(automaton.start(), prefix.as_bytes()).ok();
        for pair in blank.as_bytes().chunks(2) {
            let after = state.and_then(|state| automaton.run(state, pair).ok());
            if std::mem::replace(&mut state, after) == after {
                break;
            }
        }
        state.is_some_and(|state| !automaton.is_accepting(state))
    };
    let mut prefixes = cuts.into_iter().filter_map(|cut| Some(format!("{head}{}", content.get(..cut)?)));
    if let Some(prefix) = prefixes.find(is_endless) {
        let message =
            format!("The model can write whitespace in {} until it runs out of tokens.", subject.describe(""));
        let witness = linter.after_reasoning(&format!("{prefix}{}", &blank[..SHOWN_RUN]));
        let fixes = fixes::compact_json(linter.decision);
        let pointer = subject
            .tool
            .filter(|tool| tool.parameters.is_none())
            .map_or(subject.pointer.clone(), |tool| tool.pointer());
        let finding = linter.report(Kind::WhitespaceLoop, pointer, message);
        (finding.witness, finding.fixes) = (Some(witness), fixes);
    }
}

/// The Hermes template puts a line break between calls, which the tag for `required` has no room for.
fn refused_separator(linter: &mut Linter, subject: &Subject) {
    let decision = linter.decision;
    let is_hermes = decision.family.is_some_and(|family| family.name == "hermes") && !decision.json_fallback;
    let (Some(automaton), true) = (&mut linter.automaton, is_hermes && subject.tool.is_some()) else { return };
    let call = subject.wrap(&subject.spell(&plain_instance(subject)));
    if subject::run(automaton, &call.repeat(2)) == Run::Accepted
        && let Some(witness) = linter.confirm(subject, &format!("{call}\n{call}"), false)
    {
        let message = "After one call, the line break that the model writes before a second is masked.";
        let pointer = if linter.request.get("tool_choice").is_some() { "/tool_choice" } else { "/tools" };
        linter.report(Kind::SeparatorMasked, pointer, message).witness = Some(witness);
    }
}

fn masked_reasoning(linter: &mut Linter) {
    const THINK: &str = "<think>";
    let has_parser = linter.session.target.flags.reasoning_parser_name().is_some();
    let can_think = !has_parser && linter.session.vocabulary().find(THINK).is_some();
    let Some(automaton) = linter.automaton.as_mut().filter(|_| can_think) else { return };
    if automaton.run(automaton.start(), THINK.as_bytes()).is_err() {
        let message =
            "This tokenizer has a `<think>` token, and the grammar masks it, so the model cannot reason first.";
        linter.report(Kind::ReasoningMasked, "", message).witness =
            Some("<think>\nLet me see.\n</think>\n\n".to_owned());
    }
}
