//! A reply's calls and text, in one shape whether vLLM parsed them or we did.

use maskscope_serving::{Parser, Reading, Written};
use serde_json::Value;

use crate::arm::outline;
use crate::client::{Call, Generation};
use crate::request;

#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub calls: Vec<Call>,
    /// The text outside calls and reasoning.
    pub content: String,
    pub cut_off: bool,
    pub stray: Option<Stray>,
}

/// Call markup that became no call.
#[derive(Debug)]
pub(crate) enum Stray {
    /// With the reason.
    Broken(String),
    /// A sound call to the named tool, which the server's parser did not return.
    Unparsed(String),
}

impl Answer {
    /// Reads the calls out of a completion.
    pub(crate) fn from_raw(generation: &Generation, request: &Value, settings: &Value) -> Self {
        let reading = outline(request, settings).read(&generation.text);
        Self {
            calls: sound_calls(&reading),
            stray: broken_call(&reading),
            content: reading.prose,
            cut_off: is_cut_off(generation),
        }
    }

    /// Takes the server's word for the calls, and looks in `raw` for any that its parser dropped.
    pub(crate) fn parsed_by_server(generation: &Generation, raw: &str, request: &Value, settings: &Value) -> Self {
        let calls = generation.calls();
        let stray = (calls.is_empty() && request::offers_tools(request)).then(|| stray_in(raw, request, settings));
        Self { calls, content: generation.content.clone(), cut_off: is_cut_off(generation), stray: stray.flatten() }
    }

    pub(crate) fn tries_to_call(&self) -> bool {
        !self.calls.is_empty() || self.stray.is_some()
    }
}

fn is_cut_off(generation: &Generation) -> bool {
    generation.finish_reason.as_deref() == Some("length")
}

fn sound_calls(reading: &Reading) -> Vec<Call> {
    let sound = reading.calls.iter().filter_map(|call| match (&call.name, &call.arguments) {
        (Some(name), Written::Value(arguments)) => Some(Call { name: name.clone(), arguments: arguments.to_string() }),
        _ => None,
    });
    sound.collect()
}

fn broken_call(reading: &Reading) -> Option<Stray> {
    reading.calls.iter().find_map(|call| match &call.arguments {
        Written::Malformed(why) => Some(Stray::Broken(why.clone())),
        Written::Unfinished => Some(Stray::Broken("it is never closed".to_owned())),
        Written::Value(_) => call.name.is_none().then(|| Stray::Broken("it names no tool".to_owned())),
    })
}

/// Tries the named parser's format, then every other whose opening marker is in the text.
fn stray_in(text: &str, request: &Value, settings: &Value) -> Option<Stray> {
    let is_opened = |parser: &Parser| {
        let mut openers = parser.family().into_iter().flat_map(|family| family.openers());
        openers.any(|opener| !opener.starts_with('{') && text.contains(opener))
    };
    let parsers = settings["tool_call_parser"]
        .as_str()
        .into_iter()
        .chain(Parser::all().filter(is_opened).map(|parser| parser.name));
    let mut trial = settings.clone();
    let mut broken = None;
    for parser in parsers {
        trial["tool_call_parser"] = parser.into();
        let reading = outline(request, &trial).read(text);
        match (broken_call(&reading), sound_calls(&reading).pop()) {
            (None, Some(call)) => return Some(Stray::Unparsed(call.name)),
            (stray, _) => broken = broken.or(stray),
        }
    }
    broken
}
