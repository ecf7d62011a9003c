//! `/v1/chat/completions`.

use serde_json::Value;

use super::{Choice, Origin, Request, output_format};
use crate::request::{self, field, flag};
use crate::vllm::Change;
use crate::{Cause, Reason, ToolChoice, Version};

pub(super) fn read(body: &Value, release: Version) -> Result<Request, Reason> {
    let mut read = Request::default();
    for (pointer, entry) in request::tool_entries(body, "")? {
        if entry.get("type").is_some_and(|kind| kind != "function") {
            return Err(Reason::invalid(pointer + "/type", "A tool's `type` must be \"function\"."));
        }
        read.push(request::nested_tool(read.tools.len(), entry, &pointer)?, Origin::Function);
    }
    read.choice = choice(body, &read, release)?;
    let is_null_choice = body.get("tool_choice") == Some(&Value::Null) && !release.has(Change::ChoiceFollowsTools);
    let clashes = |kind: &&str| field(&body["structured_outputs"], kind).is_some();
    if let Some(kind) = ["json", "regex", "choice"].into_iter().find(clashes)
        && (is_null_choice || matches!(read.choice, Choice::Named { .. }))
    {
        let what = if is_null_choice { "null" } else { "named" };
        let text = format!("A {what} `tool_choice` cannot be combined with `structured_outputs.{kind}`.");
        return Err(Reason::invalid(format!("/structured_outputs/{kind}"), text));
    }
    read.single_call = flag(body, "", "parallel_tool_calls")? == Some(false);
    match output_format::read(body, release)? {
        Ok(answer) => read.answer = answer,
        Err(refusal) => read.late_refusal = Some(refusal),
    }
    read.stop_tokens = request::stop_tokens(body)?;
    Ok(read)
}

fn choice(body: &Value, read: &Request, release: Version) -> Result<Choice, Reason> {
    let is_empty_list = body["tools"].as_array().is_some_and(Vec::is_empty);
    if is_empty_list && !release.has(Change::EmptyToolsAreNone) {
        let since = Change::EmptyToolsAreNone.since();
        return Err(Reason::invalid("/tools", format!("Before {since}, `tools` must not be empty; leave it out.")));
    }
    let follows_tools = release.has(Change::ChoiceFollowsTools);
    let Some(given) = field(body, "tool_choice") else {
        return Ok(match read.has_tools() {
            false => Choice::None,
            true if follows_tools || body.get("tool_choice").is_none() => Choice::Auto,
            true => {
                let since = Change::ChoiceFollowsTools.since();
                let text = format!("Before {since}, a null `tool_choice` gets no grammar; leave it out or send auto.");
                let reason = Reason::new(Cause::ToolChoice, text).at("/tool_choice");
                Choice::Unenforced { like: ToolChoice::Auto, clause: "tool_choice is null", reason }
            }
        });
    };
    match (given.as_str(), read.has_tools()) {
        (Some("none"), _) => Ok(Choice::None),
        (Some("auto"), false) if follows_tools => Ok(Choice::None),
        (Some("auto" | "required"), false) if is_empty_list && !follows_tools => Ok(Choice::None),
        (_, false) => Err(request::no_tools()),
        (Some("auto"), true) => Ok(Choice::Auto),
        (Some("required"), true) => Ok(Choice::Required),
        (_, true) => {
            let (name, pointer) = (request::chosen_name(given)?, "/tool_choice/function/name");
            let index = read.find(name).ok_or_else(|| request::unlisted(name, pointer))?;
            Ok(Choice::Named { name: name.to_owned(), index: Some(index), pointer })
        }
    }
}
