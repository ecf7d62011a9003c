//! Faults outside the arguments: free text, markers, tool names and the end of the output.

use maskscope_grammar::Role;
use maskscope_serving::{Constraint, Enforcement, Part, ToolChoice};
use maskscope_session::Cause;
use maskscope_session::text::{any_of, by_likeness, capitalized, find, is_near_miss, name_or_quote, quote};
use maskscope_session::thread::Thread;
use serde_json::Value;

use crate::scene::{Scene, is_word};
use crate::{Diagnosis, expected};

const THINK_MARKERS: [&str; 2] = ["<think>", "</think>"];
const REASONING_HINT: &str = "Start vLLM with `--reasoning-parser`, so that the grammar starts only after reasoning.";

/// Free text that would complete a string which it may not hold.
pub(crate) fn excluded(scene: &mut Scene) -> Option<Diagnosis> {
    let written = &scene.text[..=scene.at];
    let (thread, text) = scene.threads.iter().find_map(|thread| {
        let format = scene.source.value(thread.innermost(&[Role::FreeText]).filter(|_| thread.is_free_text())?)?;
        let mut excludes = format["excludes"].as_array()?.iter().filter_map(Value::as_str);
        Some((thread, excludes.find(|text| !text.is_empty() && written.ends_with(text.as_bytes()))?))
    })?;
    let (place, last) = (thread.origin().label, name_or_quote(&[scene.byte()]));
    let message = format!("{} would complete {}, which the {place} may not hold.", capitalized(&last), quote(text));
    Some(match THINK_MARKERS.contains(&text) && !scene.is_gated() {
        true => Diagnosis::new(Cause::Reasoning, message).hint(REASONING_HINT.to_owned()),
        false => Diagnosis::new(Cause::Excluded, message),
    })
}

/// The output so far, if the grammar has read too little of it to tell a marker from the start of something else.
fn opening<'a>(scene: &'a Scene, marker: &str) -> Option<&'a [u8]> {
    let text = scene.text.trim_ascii_start();
    let refused = scene.at.saturating_sub(scene.text.len() - text.len());
    (text.starts_with(marker.as_bytes()) && refused < marker.len()).then_some(text)
}

pub(crate) fn early_reasoning(scene: &mut Scene) -> Option<Diagnosis> {
    let marker = THINK_MARKERS.into_iter().find(|marker| opening(scene, marker).is_some() && !scene.is_gated())?;
    let message = format!(
        "The grammar applies from the first token and cannot begin with {}, so the model cannot reason.",
        quote(marker)
    );
    Some(Diagnosis::new(Cause::Reasoning, message).hint(REASONING_HINT.to_owned()))
}

/// A call where the grammar has none.
pub(crate) fn suppressed(scene: &mut Scene) -> Option<Diagnosis> {
    let decision = scene.source.decision();
    let answer = decision.answer.as_ref()?;
    let opener = decision.family?.openers().find(|opener| opening(scene, opener).is_some())?;
    if decision.tools.is_empty() || decision.tools.iter().any(|tool| tool.enforcement != Enforcement::Absent) {
        return None;
    }
    let message = format!(
        "No tool can be called: the grammar is {} alone, so the output must begin with {}, not {}.",
        quote(answer.field()),
        scene.instead(),
        quote(opener)
    );
    let hint = match decision.tool_choice {
        ToolChoice::None => "`tool_choice` is `none`; set it to `auto` to allow calls.",
        _ => "Mark a tool `strict` or raise `--tool-strict-level`, and the grammar allows a call or the answer.",
    };
    Some(
        Diagnosis::new(Cause::Suppressed, message)
            .hint(hint.to_owned())
            .at(Some(format!("/{}", answer.field())), "answer"),
    )
}

pub(crate) fn finished(scene: &mut Scene) -> Option<Diagnosis> {
    if !scene.threads.is_empty() {
        return None;
    }
    if !scene.may_stop {
        return Some(Diagnosis::new(
            Cause::Syntax,
            "The grammar is at a dead end: no text may follow, and it may not stop.",
        ));
    }
    let message = format!("The output is complete, so only a stop token may follow, not {}.", scene.found());
    let diagnosis = Diagnosis::new(Cause::Finished, message);
    let decision = scene.source.decision();
    let calls_again = decision
        .family
        .is_some_and(|family| family.openers().any(|opener| find(scene.ahead(), opener.as_bytes()).is_some()));
    Some(match decision.tool_choice {
        ToolChoice::Named(_) if calls_again => diagnosis
            .hint("A named `tool_choice` allows exactly one call.".to_owned())
            .at(Some("/tool_choice".into()), "tool choice"),
        _ if calls_again && decision.single_call => diagnosis
            .hint("`parallel_tool_calls` is false, so there is one call at most.".to_owned())
            .at(Some("/parallel_tool_calls".into()), "single call"),
        _ => diagnosis,
    })
}

pub(crate) fn tool_name(scene: &mut Scene) -> Option<Diagnosis> {
    let start = name_start(scene)?;
    let length = scene.ahead().iter().take_while(|&&byte| is_word(byte) || b"-.".contains(&byte)).count();
    let end = scene.at + length;
    let written = String::from_utf8_lossy(&scene.text[start..end]).into_owned();
    let decision = scene.source.decision();
    let callable = decision.tools.iter().filter(|tool| tool.enforcement != Enforcement::Absent);
    let names = by_likeness(&written, callable.map(|tool| tool.name.as_str()));
    if names.contains(&written.as_str()) {
        return None;
    }
    let listed = any_of(&names.iter().map(quote).collect::<Vec<_>>());
    if decision.tools.iter().any(|tool| tool.name == written) {
        let message = format!("{} is declared, but `tool_choice` allows only {listed}.", quote(&written));
        return Some(Diagnosis::new(Cause::ToolName, message).at(Some("/tool_choice".into()), "tool choice"));
    }
    let message = match end == scene.text.len() {
        _ if written.is_empty() => format!("A tool's name must come here, not {}; expected {listed}.", scene.found()),
        true => format!("No tool's name starts with {}; expected {listed}.", quote(&written)),
        false => format!("{} is not a declared tool; expected {listed}.", quote(&written)),
    };
    let closest = names.first().copied();
    let hint = match closest.filter(|name| is_near_miss(&written, name)) {
        Some(name) => Some(format!("Did the model mean {}?", quote(name))),
        None => plain_trigger(scene)
            .map(|trigger| format!("{} starts a call wherever it stands, even in prose.", quote(trigger))),
    };
    let meant = decision.tools.iter().find(|tool| Some(tool.name.as_str()) == closest);
    let pointer = match meant.filter(|tool| names.len() == 1 || is_near_miss(&written, &tool.name)) {
        Some(tool) => tool.pointer() + "/name",
        None => "/tools".into(),
    };
    Some(Diagnosis::new(Cause::ToolName, message).hint(hint).at(Some(pointer), Part::ToolName.label()))
}

/// Where the tool's name starts, if the refusal is in it or just behind it.
fn name_start(scene: &mut Scene) -> Option<usize> {
    // How many bytes of the name a thread has read.
    let read = |thread: &Thread| {
        let name = match thread.place()?.part {
            // In vLLM's generic JSON shape, the name is a string of its own.
            Part::ToolName if thread.innermost(&[Role::Constant]).is_some() => 1..thread.literal()?.len() - 1,
            _ => thread.segments().into_iter().find(|segment| segment.is_tool_name())?.bytes,
        };
        name.contains(&thread.next.offset).then(|| thread.next.offset - name.start)
    };
    let here = scene.threads.iter().find_map(read);
    let read = here.or_else(|| scene.takers_before(scene.at).iter().find_map(read).map(|read| read + 1))?;
    scene.at.checked_sub(read)
}

/// The trigger that began this call, if it is text that prose may hold.
fn plain_trigger<'a>(scene: &Scene<'a>) -> Option<&'a str> {
    let trigger = scene.threads.iter().find_map(|thread| thread.innermost(&[Role::Trigger]))?;
    scene.source.value(trigger)?.as_str().filter(|text| !text.contains('<'))
}

/// A value that holds its own closing marker, in a format that cannot escape it.
pub(crate) fn closed_early(scene: &mut Scene) -> Option<Diagnosis> {
    let closer = scene.source.decision().family?.argument_closer()?;
    let closed_at = scene.before().len().saturating_sub(closer.len() + 8);
    find(&scene.text[closed_at..scene.at], closer.as_bytes())?;
    let again = find(scene.ahead(), closer.as_bytes())?;
    let opener = super::keys::element_syntax(scene)?.opener;
    if find(&scene.text[closed_at..scene.at + again], &opener[..opener.len() - 1]).is_some() {
        return None;
    }
    let message = format!(
        "The first {} closed the value, so {} must follow, not {}.",
        quote(closer),
        scene.instead(),
        scene.found()
    );
    let hint = "This format has no escape for its own closing marker, so a value can never hold it.";
    Some(Diagnosis::new(Cause::Marker, message).hint(hint.to_owned()))
}

/// Text before or between calls, where the grammar has no free text.
pub(crate) fn between_calls(scene: &mut Scene) -> Option<Diagnosis> {
    let decision = scene.source.decision();
    let starts_call = |thread: &Thread| {
        thread.next.offset == 0
            && thread.innermost(&[Role::Trigger]).is_none()
            && thread
                .place()
                .is_some_and(|place| matches!(place.part, Part::CallBegin | Part::SectionBegin | Part::Separator))
    };
    if !scene.threads.iter().any(starts_call) || !(scene.is_at_start() || scene.may_stop) {
        return None;
    }
    let opener = decision.family?.openers().find(|opener| find(scene.ahead(), opener.as_bytes()).is_some());
    let marker = opener.or(decision.family?.openers().next())?;
    let starts_marker = |thread: &Thread| thread.rest().is_some_and(|rest| rest.starts_with(marker.as_bytes()));
    let mut phrases = expected::phrases(
        scene.source,
        &scene.threads.iter().filter(|thread| !starts_marker(thread)).cloned().collect::<Vec<_>>(),
        scene.may_stop,
    );
    if scene.threads.iter().any(starts_marker) {
        phrases.insert(0, quote(marker));
    }
    let (instead, found) = (any_of(&phrases), scene.found());
    let cause = if scene.byte().is_ascii_whitespace() { Cause::Whitespace } else { Cause::Marker };
    if !scene.is_at_start() {
        let hint = "If the model writes this between calls, the mask may cost it the later ones.";
        let message = format!("After a call only {instead} may follow, not {found}.");
        return Some(Diagnosis::new(cause, message).hint(opener.map(|_| hint.to_owned())));
    }
    let diagnosis = Diagnosis::new(cause, format!("The output must begin with {instead}, not {found}."));
    Some(match (decision.tool_choice, &decision.answer) {
        (ToolChoice::Auto, Some(answer)) => diagnosis
            .hint(format!("With {}, the output is a call or the answer, and has no free text.", quote(answer.field())))
            .at(Some(format!("/{}", answer.field())), "answer"),
        (ToolChoice::Required | ToolChoice::Named(_), _) => diagnosis
            .hint("`tool_choice` forces a call, and leaves no room for text before it.".to_owned())
            .at(Some("/tool_choice".into()), "tool choice"),
        _ => diagnosis,
    })
}

/// `structured_outputs.choice`.
pub(crate) fn choice(scene: &mut Scene) -> Option<Diagnosis> {
    let decision = scene.source.decision();
    let Some(Constraint::Choice(choices)) = &decision.constraint else { return None };
    let written = String::from_utf8_lossy(scene.governed());
    let listed: Vec<_> = by_likeness(&written, choices.iter().map(String::as_str)).into_iter().map(quote).collect();
    let message = format!("No choice starts with {}; expected {}.", name_or_quote(written.as_bytes()), any_of(&listed));
    Some(
        Diagnosis::new(Cause::Enum, message)
            .at(decision.answer.as_ref().map(|answer| answer.pointer.clone()), "answer"),
    )
}

/// For a model that writes its own format where vLLM forces JSON.
pub(crate) fn generic_json(scene: &Scene) -> Option<String> {
    let is_in_envelope = scene.threads.iter().filter_map(Thread::place).any(|place| place.part != Part::Arguments);
    let hint =
        "This parser has no structural tag, so vLLM forces calls into plain JSON, whatever the model's own format.";
    (scene.source.decision().json_fallback && (is_in_envelope || scene.is_at_start())).then(|| hint.to_owned())
}

/// The last resort: what was expected, what was found, and in which part.
pub(crate) fn unexpected(scene: &Scene) -> Diagnosis {
    let threads = maskscope_session::thread::telling(scene.threads.clone());
    let (instead, found) = (scene.instead(), scene.found());
    let thread = threads.first();
    let part = thread
        .and_then(Thread::place)
        .map(|place| place.part)
        .filter(|part| !matches!(part, Part::Arguments | Part::Answer));
    let cause = match part {
        _ if scene.byte().is_ascii_whitespace() => Cause::Whitespace,
        Some(_) => Cause::Marker,
        None => Cause::Syntax,
    };
    let title = scene.source.decision().family.map_or("the format".to_owned(), |family| family.title.to_owned());
    let message = match (part, thread.and_then(|thread| Some((thread, thread.container()?)))) {
        _ if scene.is_at_start() => format!("The output must begin with {instead}, not {found}."),
        (_, Some((thread, container))) => format!("Expected {instead} in {}, not {found}.", thread.subject(container)),
        (Some(part), _) => format!("Expected {instead} in {title}'s {}, not {found}.", part.label()),
        (None, _)
            if let Some(regex) = thread.and_then(|thread| scene.source.text(thread.innermost(&[Role::Regex])?)) =>
        {
            format!("The regex {} wants {instead} after {}, not {found}.", quote(regex), quote(tail(scene.before())))
        }
        (None, _) => format!("Expected {instead} after {}, not {found}.", quote(tail(scene.before()))),
    };
    let hint = missing_whitespace(scene, &threads).or_else(|| json_slip(scene, &threads));
    Diagnosis::new(cause, message).hint(hint.or_else(|| whole_marker(scene, thread.filter(|_| part.is_some())?)))
}

fn tail(text: &[u8]) -> &[u8] {
    let start = (text.len().saturating_sub(16)..text.len()).find(|&start| text[start] & 0xC0 != 0x80);
    &text[start.unwrap_or(0)..]
}

/// The right marker, but without the whitespace that the grammar puts before it.
fn missing_whitespace(scene: &Scene, threads: &[Thread]) -> Option<String> {
    threads.iter().filter_map(Thread::rest).find_map(|rest| {
        let (blank, marker) = rest.split_at(rest.len() - rest.trim_ascii_start().len());
        let fits = !blank.is_empty() && !marker.is_empty() && scene.ahead().starts_with(&marker[..marker.len().min(4)]);
        fits.then(|| format!("The grammar needs {} before it.", name_or_quote(blank)))
    })
}

/// Half a marker is hard to recognize.
fn whole_marker(scene: &Scene, thread: &Thread) -> Option<String> {
    let whole = scene.source.text(thread.next.expr).filter(|_| thread.next.offset > 0 && thread.literal().is_some())?;
    Some(format!("The format is fixed, down to its whitespace: {}.", quote(whole)))
}

fn json_slip(scene: &Scene, threads: &[Thread]) -> Option<String> {
    let wants_quote = threads.iter().any(|thread| thread.next.bytes.contains(b'"'));
    let hint = match scene.byte() {
        b'}' | b']' if scene.before().trim_ascii_end().ends_with(b",") => "JSON has no trailing commas.",
        b'\'' if wants_quote => "JSON takes only double quotes.",
        b'`' if scene.is_at_start() => "The grammar leaves no room for a Markdown fence.",
        _ => return None,
    };
    Some(hint.to_owned())
}
