//! The prompt stage: what the template loses, and whether the parser and the grammar agree with what it teaches.

use maskscope_analysis::lint::Severity;
use maskscope_prompt::{FailureKind, Loss, LossKind, Prompt, Template};
use maskscope_serving::ToolChoice;
use serde_json::{Value, json};

use crate::cause::excerpt;
use crate::examine::parse_arguments;
use crate::run::{Run, Written, is_masked};
use crate::{
    Cause, Circumstances, PromptFinding, PromptView, Reasoning, Stage, Symptom, cure, history, parsers, remedy,
};

pub(crate) const TOOLS_MISSING: &str = "tools-not-in-prompt";
pub(crate) const FORMAT_MISMATCH: &str = "format-mismatch";

/// The markers that open and close reasoning.
pub(crate) const REASONING: [(&str, &str); 6] = [
    ("<think>", "</think>"),
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("<|channel>thought", "<channel|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"),
];

/// How many past calls are read back, the latest first.
const MAX_PAST_CALLS: usize = 50;

pub(crate) fn view(run: &Run<'_>) -> PromptView {
    let prompt = run.template.as_ref().map_err(Clone::clone).and_then(|template| template.prompt(&run.request));
    let mut findings = Vec::new();
    let mut find =
        |severity, cause: Option<Cause>| findings.extend(cause.map(|cause| PromptFinding { severity, cause }));
    match &prompt {
        Err(failure) if failure.is_refusal() => find(Severity::Error, Some(history::refusal(run, failure))),
        Err(failure) if failure.kind == FailureKind::NoTemplate => find(Severity::Error, history::likely_refusal(run)),
        Err(_) => {}
        Ok(prompt) => {
            prompt
                .losses
                .iter()
                .map(|loss| of_loss(run, loss))
                .for_each(|(severity, cause)| find(severity, Some(cause)));
            let (severity, cause) = reasoning(run, prompt);
            find(severity, cause);
        }
    }
    if let (Ok(template), true) = (&run.template, run.decision().tool_choice != ToolChoice::None) {
        match taught_format(run, template) {
            Some((severity, cause)) => find(severity, Some(cause)),
            None => find(Severity::Warning, unreadable_past_call(run, template)),
        }
    }
    findings.sort_by_key(|finding| finding.severity);
    PromptView { failure: prompt.as_ref().err().cloned(), prompt: prompt.ok(), reasoning: run.reasoning, findings }
}

pub(crate) fn reasoning_at_end(prompt: &str) -> Option<Reasoning> {
    REASONING.iter().find_map(|(opener, closer)| match prompt.trim_end() {
        text if text.ends_with(closer) => Some(Reasoning::Closed),
        text => text.ends_with(opener).then_some(Reasoning::Opened),
    })
}

fn of_loss(run: &Run<'_>, loss: &Loss) -> (Severity, Cause) {
    let other_template = "Start the server with a `--chat-template` that prints it.";
    let (severity, code, fix) = match loss.kind {
        LossKind::Tool => {
            let severity =
                if run.decision().tool_choice == ToolChoice::None { Severity::Note } else { Severity::Error };
            (
                severity,
                TOOLS_MISSING,
                cure(Symptom::NoCall, &Circumstances { tools_dropped: true, ..Default::default() }).1,
            )
        }
        LossKind::Keywords => (
            Severity::Warning,
            "keywords-not-in-prompt",
            "Say it in the tool's `description` too, so that the model knows.",
        ),
        LossKind::Arguments => {
            (Severity::Warning, "past-arguments-emptied", "Repair that call before you send it back.")
        }
        _ => (Severity::Warning, "history-not-in-prompt", other_template),
    };
    (severity, Cause::new(Stage::Prompt, code, &loss.message, fix).at(Some(&loss.pointer)))
}

fn reasoning(run: &Run<'_>, prompt: &Prompt) -> (Severity, Option<Cause>) {
    let has_parser = run.target.flags.reasoning_parser_name().is_some();
    let (severity, code, message, fix) = match run.reasoning {
        None => return (Severity::Note, None),
        Some(Reasoning::Closed) => (
            Severity::Note,
            "reasoning-closed",
            "The prompt closes reasoning, so the model answers at once, and any grammar binds from the first token.",
            "To have it reason, turn thinking on in `chat_template_kwargs`.",
        ),
        Some(Reasoning::Opened) if has_parser => (
            Severity::Note,
            "reasoning-opened",
            "The prompt opens reasoning, so the output starts inside it, and any grammar waits for its end.",
            "To have it answer at once, turn thinking off in `chat_template_kwargs`.",
        ),
        Some(Reasoning::Opened) => (
            Severity::Warning,
            "reasoning-unparsed",
            "The prompt opens reasoning, and the server has no reasoning parser: the client gets the reasoning as \
             content, and any grammar binds inside it.",
            "Start the server with the model's `--reasoning-parser`.",
        ),
    };
    let evidence = format!("The prompt ends in `{}`.", crate::cause::ending(&prompt.text));
    (severity, Some(Cause::new(Stage::Prompt, code, message, fix).because([evidence])))
}

/// Has the template write a made-up call, and gives that to the parser and to the grammar.
fn taught_format(run: &Run<'_>, template: &Template<'_>) -> Option<(Severity, Cause)> {
    let parameters = json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]});
    let tool = json!({"type": "function", "function": {"name": "get_time", "parameters": parameters, "strict": true}});
    let call = json!({"id": "call00001", "type": "function", "function": {"name": "get_time", "arguments": r#"{"city": "Oslo"}"#}});
    let text = written_by(template, &call).filter(|text| text.contains("Oslo"))?;
    let mut probe = on_chat_route(run, json!({"tools": [tool]}))?;
    let written = Written::text(&text);
    let taught = format!("The template writes a call as `{text}`.");

    if run.parser_name().is_none() || !reads_back(&probe, &text, &call)? {
        let readers = parsers::reading(&probe, &text);
        let (severity, code, message) = match run.parser_name() {
            Some(name) => (
                Severity::Error,
                FORMAT_MISMATCH,
                format!("The template teaches a call format that the parser `{name}` does not read."),
            ),
            None if readers.is_empty() => return None,
            None => (Severity::Note, parsers::SUGGESTED, "No `--tool-call-parser` is given.".to_owned()),
        };
        let fix = "Use the `--tool-call-parser` and the `--chat-template` that belong together.";
        let remedy = remedy::first(&probe, readers.iter().map(|name| remedy::tool_parser(name)), |probe| {
            reads_back(probe, &text, &call)?.then(|| "With it, the parser reads the template's call.".to_owned())
        });
        let readers = (!readers.is_empty()).then(|| parsers::sentence(&readers));
        return Some((
            severity,
            Cause::new(Stage::Prompt, code, message, fix).because([taught]).because(readers).cured_by(remedy),
        ));
    }
    let trace =
        probe.trace(&written).filter(|trace| is_masked(trace, &written) && run.decision().constraint.is_some())?;
    let message =
        "The grammar refuses the call format that the template teaches, so it forces the model off its habit.";
    let cause = Cause::new(
        Stage::Prompt,
        "grammar-mismatch",
        message,
        "Use the `--tool-call-parser` that was made for this model.",
    );
    Some((Severity::Warning, cause.because([taught]).because(trace.explanation.map(|why| why.message))))
}

/// A model copies its past calls, so one that the parser misreads is a fault in waiting.
fn unreadable_past_call(run: &Run<'_>, template: &Template<'_>) -> Option<Cause> {
    let calls = history::messages(run).iter().enumerate().flat_map(|(index, message)| {
        history::calls(message).iter().enumerate().map(move |(number, call)| (index, number, call))
    });
    let is_declared =
        |call: &Value| call["function"]["name"].as_str().is_some_and(|name| run.examiner.tool(name).is_some());
    let mut calls = calls.rev().filter(|(_, _, call)| is_declared(call)).take(MAX_PAST_CALLS).peekable();
    calls.peek().and(run.parser_name())?;
    let probe = on_chat_route(run, json!({"tools": run.request["tools"]}))?;
    calls.find_map(|(index, number, call)| {
        let text = written_by(template, call).filter(|text| reads_back(&probe, text, call) == Some(false))?;
        let parsed = probe.parse(&Written::text(&text))?;
        let got =
            parsed.whole.calls.first().map_or("no call".to_owned(), |call| format!("`{}`", excerpt(&call.arguments)));
        let message =
            format!("If the model writes this past call again as the prompt shows it, the client gets {got}.");
        let strike = parsed.whole.strikes.first();
        let fix = strike.map_or("Use the `--tool-call-parser` that was made for this model.", |strike| &strike.cure);
        let cause =
            Cause::new(Stage::Prompt, "past-call-misread", message, fix).because(strike.map(|strike| &strike.message));
        Some(cause.at(Some(format!("/messages/{index}/tool_calls/{number}"))))
    })
}

/// The template's text for one call, after any reasoning.
fn written_by(template: &Template<'_>, call: &Value) -> Option<String> {
    let turn = template.turn(&json!({"role": "assistant", "tool_calls": [call]}))?;
    let after_reasoning = |(_, closer): &(&str, &str)| turn.split_once(closer).filter(|(before, _)| before.len() < 32);
    let text = REASONING.iter().find_map(after_reasoning).map_or(&*turn, |(_, rest)| rest).trim_start();
    text.contains(call["function"]["name"].as_str()?).then(|| text.to_owned())
}

/// `None` if the parser is not modelled, or the call's arguments are no object.
fn reads_back(probe: &Run<'_>, text: &str, call: &Value) -> Option<bool> {
    let arguments = parse_arguments(call["function"]["arguments"].as_str()?).ok().filter(Value::is_object)?;
    let parsed = probe.parse(&Written::text(text))?;
    Some(matches!(&parsed.whole.calls[..], [only]
        if call["function"]["name"] == only.name && parse_arguments(&only.arguments).is_ok_and(|read| read == arguments)))
}

/// The same server, asked `request` with no reasoning in the way.
fn on_chat_route<'a>(run: &Run<'a>, request: Value) -> Option<Run<'a>> {
    let mut server = run.server.clone();
    server
        .as_object_mut()?
        .retain(|key, _| !["reasoning_parser", "reasoning_in_prompt", "route", "chat_template"].contains(&&**key));
    Run::new(request, server, run.tools).ok()
}
