//! An incident report in Markdown. The user's text appears only inside code fences.

use maskscope_case::{Link, redact};
use serde_json::Value;

use crate::{Cause, Diagnosis, Station};

/// The fields that hold the conversation, over all routes.
const CONVERSATION: [&str; 6] = ["messages", "input", "instructions", "system", "prompt", "documents"];

/// The fields of a message that give its place in the conversation and none of its words.
const STRUCTURE: [&str; 5] = ["role", "type", "id", "tool_call_id", "name"];

/// The causes, their fixes, and a link to the case on the playground at `page`.
///
/// The link leaves the conversation out unless `with_messages`. If a cause lies in it, its outline stays, without
/// its words.
pub fn report(link: &Link, page: &str, diagnosis: &Diagnosis, with_messages: bool) -> String {
    let outputs = diagnosis.outputs.iter().flat_map(|output| &output.causes);
    let mut causes: Vec<&Cause> = Vec::new();
    for cause in outputs.chain(&diagnosis.causes) {
        if !causes.iter().any(|known| (&known.code, &known.message) == (&cause.code, &cause.message)) {
            causes.push(cause);
        }
    }
    let broken = diagnosis.outputs.iter().find(|output| !output.causes.is_empty()).or(diagnosis.outputs.first());
    let stages = broken.map_or(diagnosis.stages, |output| output.stages);
    let line = Station::ALL.map(|station| format!("{}: {}", station.title(), stages.get(station).title()));

    let mut parts = vec![format!("## Incident report\n\n{}", line.join(" · "))];
    if causes.is_empty() {
        parts.push("No fault was found.".to_owned());
    }
    parts.extend(causes.iter().enumerate().map(|(rank, cause)| section(rank, cause, with_messages)));
    if !diagnosis.notes.is_empty() {
        parts.push(format!("**Notes**\n\n{}", fenced(&diagnosis.notes.join("\n"))));
    }
    let shared = if with_messages { Some(link.clone()) } else { without_messages(link, &causes) };
    parts.push(match shared.and_then(|link| link.url(page).ok()) {
        Some(url) => {
            let scope = if with_messages { "It holds the messages." } else { "The messages are left out." };
            format!("[Open this case in Maskscope](<{}>). {scope}", url.replace('>', "%3E").replace('<', "%3C"))
        }
        None => "This case does not fit in a link.".to_owned(),
    });
    parts.join("\n\n") + "\n"
}

fn section(rank: usize, cause: &Cause, with_messages: bool) -> String {
    let title = cause.title(rank);
    // A cause in the conversation may quote it.
    let message = match &cause.pointer {
        Some(pointer) if !with_messages && is_in_conversation(pointer) && cause.certain => {
            cause.message.split(['"', '`']).next().unwrap_or_default().trim_end_matches([':', ' ']).to_owned()
        }
        _ => cause.message.clone(),
    };
    let mut lines = vec![message];
    lines.extend(cause.evidence.iter().map(|fact| format!("- {fact}")));
    lines.extend(cause.pointer.iter().map(|pointer| format!("At: {pointer}")));
    lines.push(format!("Fix: {}", cause.fix));
    lines.extend(cause.remedy.iter().map(|remedy| format!("Checked: {}", remedy.checked)));
    lines.extend(cause.settle.iter().map(|settle| format!("To be sure: {settle}")));
    format!("**{title}** ({}, `{}`)\n\n{}", cause.stage.name(), cause.code, fenced(&lines.join("\n")))
}

/// The fence is longer than any run of backticks in the text, so the text cannot close it.
fn fenced(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or_default().max(2) + 1);
    let visible = |c: char| if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.to_string() };
    format!("{fence}text\n{}\n{fence}", redact(text).chars().map(visible).collect::<String>())
}

fn is_in_conversation(pointer: &str) -> bool {
    pointer.split('/').nth(1).is_some_and(|field| CONVERSATION.contains(&field))
}

/// `None` for a link whose text cannot be read, since the messages in it cannot be found either.
fn without_messages(link: &Link, causes: &[&Cause]) -> Option<Link> {
    let case = link.document().ok()?.into_case();
    let mut request = case.request.clone();
    let keeps_outline = causes.iter().any(|cause| cause.pointer.as_deref().is_some_and(is_in_conversation));
    request.as_object_mut()?.retain(|field, value| {
        let is_private = CONVERSATION.contains(&field.as_str());
        if is_private {
            blank(value);
        }
        !is_private || keeps_outline
    });
    let mut shared = link.clone();
    (shared.text, shared.outputs) = (format!("{request:#}"), case.observations());
    (shared.server, shared.tokenizer) = (case.server, case.tokenizer);
    Some(shared)
}

fn blank(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(blank),
        Value::Object(fields) => {
            for (name, field) in fields {
                match (name.as_str(), field) {
                    ("arguments", Value::String(text)) => *text = "{}".to_owned(),
                    ("arguments" | "input", Value::Object(members)) => members.clear(),
                    (name, Value::String(_)) if STRUCTURE.contains(&name) => {}
                    (_, field) => blank(field),
                }
            }
        }
        Value::String(text) => *text = "…".to_owned(),
        _ => {}
    }
}
