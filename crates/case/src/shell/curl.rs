//! The body of a curl command. Its address gives the route, and is never contacted.

use super::words::{Command, Quoting, Word};
use crate::error::{Fault, excerpt};
use crate::tree::Node;
use crate::{Route, syntax};

const DATA_OPTIONS: [&str; 6] = ["-d", "--data", "--data-raw", "--data-binary", "--data-ascii", "--json"];

pub(crate) struct Body {
    pub(crate) root: Node,
    pub(crate) quoting: Quoting,
    pub(crate) route: Option<Route>,
}

pub(crate) fn is_curl(command: &Command) -> bool {
    let program = command
        .words
        .iter()
        .map(|word| word.text.as_str())
        .find(|word| !["$", "%", ">", "sudo", "time"].contains(word) && !word.contains('='));
    program.and_then(|path| path.rsplit('/').next()).is_some_and(|name| ["curl", "curl.exe", "!curl"].contains(&name))
}

pub(crate) fn body(command: &Command) -> Result<Body, Fault> {
    let Some((mut word, mut skip)) = data(&command.words) else {
        return Err(Fault::new(
            command.words[0].span.clone(),
            "this curl command sends no body; it needs -d or --json",
        ));
    };
    let given = &word.text[skip..];
    if let Some(document) = command.here_document.as_ref().filter(|_| given == "@-") {
        (word, skip) = (document, 0);
    } else if given.starts_with(['@', '$']) {
        let message = format!("the body is not in this command but in `{}`; paste the body itself", excerpt(given));
        return Err(Fault::new(word.span.clone(), message));
    } else if given.starts_with('^') {
        return Err(Fault::new(word.span.clone(), "this is quoted for cmd.exe; copy it \"as cURL (bash)\" instead"));
    }
    let root = syntax::parse(&word.text[skip..], &|span| word.source(span.start + skip..span.end + skip))?;
    let mut paths = command.words.iter().filter_map(|word| word.text.split('?').next());
    let route = paths.find_map(|path| {
        Route::ALL
            .iter()
            .copied()
            .find(|route| path.trim_end_matches('/').ends_with(route.path().trim_start_matches("/v1")))
    });
    Ok(Body { root, quoting: word.quoting, route })
}

pub(crate) fn sends_body(command: &Command) -> bool {
    data(&command.words).is_some()
}

/// The word that holds the body, and the length of the option that precedes the body within it.
fn data(words: &[Word]) -> Option<(&Word, usize)> {
    words.iter().enumerate().find_map(|(index, word)| {
        let option = word.text.as_str();
        let flags = option.strip_prefix('-').and_then(|rest| rest.strip_suffix('d'));
        let ends_flags = flags.is_some_and(|flags| flags.chars().all(|flag| "sSviLkNf".contains(flag)));
        if DATA_OPTIONS.contains(&option) || ends_flags {
            return Some((words.get(index + 1)?, 0));
        }
        match option.split_once('=') {
            Some((name, _)) if DATA_OPTIONS.contains(&name) => Some((word, name.len() + 1)),
            _ => option.starts_with("-d").then_some((word, 2)),
        }
    })
}
