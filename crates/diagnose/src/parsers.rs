//! Finds the parsers that read a text.

use maskscope_reply::{Generation, Handler};
use maskscope_serving::Route;
use serde_json::{Value, json};

use crate::examine::parse_arguments;
use crate::run::Run;

pub(crate) const SUGGESTED: &str = "parser-suggested";

/// The parsers that give calls to declared tools for `text`, the best fit first.
pub(crate) fn reading(run: &Run<'_>, text: &str) -> Vec<&'static str> {
    let tools = run
        .decision()
        .tools
        .iter()
        .map(|tool| json!({"type": "function", "function": {"name": tool.name, "parameters": tool.parameters}}));
    // A forced choice would have some parsers take any text for the arguments.
    let request = json!({"tools": tools.collect::<Value>(), "tool_choice": "auto"});
    let Ok(tokens) = run.session.encode(text) else { return Vec::new() };
    let generation = Generation::new(tokens);
    let mut target = run.target.clone().on(Route::Chat);
    (target.flags.reasoning_parser, target.flags.enable_auto_tool_choice) = (None, None);

    let mut readers = Vec::new();
    for parser in run.target.tool_parsers() {
        target.flags.tool_call_parser = Some(parser.name.to_owned());
        let handler = Handler::new(&request, &target, run.session.vocabulary().clone());
        let Ok(parsed) = handler.and_then(|handler| handler.parse(&generation)) else { continue };
        let arguments = parsed.whole.calls.iter().map(|call| {
            run.examiner.tool(&call.name)?;
            Some(parse_arguments(&call.arguments).ok()?.as_object()?.len())
        });
        if let Some(count) = arguments.sum::<Option<usize>>().filter(|_| !parsed.whole.calls.is_empty()) {
            // `llama4_json` is the likelier twin of `llama4_pythonic`.
            let kinship =
                parser.name.bytes().zip(run.parser_name().unwrap_or_default().bytes()).take_while(|(a, b)| a == b);
            let leftover = parsed.whole.content.as_deref().map_or(0, |content| content.trim().len());
            readers.push((parser.name, count, (leftover, !parsed.sound, usize::MAX - kinship.count().max(3))));
        }
    }
    // A parser that finds the name and none of the arguments does not read the call.
    let most = readers.iter().map(|(_, count, _)| *count).max();
    readers.retain(|(_, count, _)| Some(*count) == most);
    readers.sort_by_key(|(_, _, rank)| *rank);
    readers.into_iter().map(|(name, _, _)| name).collect()
}

/// A sentence that names the best few of `readers`.
pub(crate) fn sentence(readers: &[&str]) -> String {
    let shown = crate::cause::listed(&readers[..readers.len().min(4)]);
    format!("{shown} {} it as a call.", if readers.len() == 1 { "reads" } else { "read" })
}
