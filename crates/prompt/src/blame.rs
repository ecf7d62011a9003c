//! Traces a template's error to a part of the request, by rendering the request with parts left out.

use maskscope_schema::pointer;
use serde_json::Value;

use crate::template::list;
use crate::{Failure, FailureKind, Template};

pub(crate) fn locate(template: &Template<'_>, request: &Value, failure: Failure) -> Failure {
    if failure.kind != FailureKind::Raised {
        return failure;
    }
    let (messages, tools) = (list(&request["messages"]), template.tools(request));
    let persists = |outcome: Result<String, Failure>| outcome.is_err_and(|other| other.message == failure.message);

    let kwargs = request["chat_template_kwargs"].as_object().into_iter().flat_map(|kwargs| kwargs.keys());
    let kwargs = kwargs.map(|name| (name.as_str(), pointer::join("/chat_template_kwargs", name)));
    let effort = request.get("reasoning_effort").map(|_| ("reasoning_effort", "/reasoning_effort".to_owned()));
    if let Some((_, pointer)) = kwargs.chain(effort).find(|(name, _)| !persists(template.render_without(name, request)))
    {
        return failure.at(pointer);
    }
    if !tools.is_empty() && !persists(template.render(messages, &[])) {
        let tool = first_to_fail(tools.len(), |count| persists(template.render(messages, &tools[..count])));
        return failure.at(format!("/tools/{tool}"));
    }
    let index = first_to_fail(messages.len(), |count| persists(template.render(&messages[..count], tools)));
    let mut without_calls = messages[..=index].to_vec();
    let had_calls = without_calls[index].as_object_mut().and_then(|fields| fields.shift_remove("tool_calls")).is_some();
    let field = if had_calls && !persists(template.render(&without_calls, tools)) { "/tool_calls" } else { "" };
    failure.at(format!("/messages/{index}{field}"))
}

/// The index of the item with which a growing list starts to fail. The whole list does.
fn first_to_fail(len: usize, fails: impl Fn(usize) -> bool) -> usize {
    (1..len).collect::<Vec<_>>().partition_point(|&count| !fails(count))
}
