//! The words of a command that hold credentials.

use super::words::{self, Quoting, Word};
use crate::Span;
use crate::secret::{MARK, is_secret_name};

/// Any other header may be a gateway's own name for a key.
const HARMLESS_HEADERS: [&str; 5] = ["content-type", "accept", "accept-encoding", "accept-language", "user-agent"];
const CURL_CREDENTIALS: [&str; 5] = ["-u", "-U", "-b", "--user", "--proxy-user"];

/// Each such word in `span`, in order, with the text to put in its place.
pub(crate) fn secrets(text: &str, span: &Span) -> Vec<(Span, String)> {
    let mut found = Vec::new();
    for command in words::split(text, span) {
        let is_curl = super::curl::is_curl(&command);
        let mut option = "";
        for word in &command.words {
            let (name, value) = option_and_value(word).unwrap_or((option, &word.text));
            let cleaned = if ["-H", "--header", "--proxy-header"].contains(&name) {
                header(value)
            } else {
                let is_secret = is_secret_name(name) || (is_curl && CURL_CREDENTIALS.contains(&name));
                (is_secret && !value.is_empty() && !is_variable(value)).then(|| MARK.to_owned())
            };
            if let Some(cleaned) = cleaned {
                let whole = [&word.text[..word.text.len() - value.len()], &cleaned].concat();
                found.push((word.span.clone(), if whole.contains(' ') { Quoting::Bare.escape(&whole) } else { whole }));
            }
            // `--api-key` takes any number of keys.
            option = if value.is_empty() || name.ends_with("key") { name } else { "" };
        }
    }
    found
}

/// Splits `--name=value` and `-nvalue`. The value is empty if it stands in the next word.
fn option_and_value(word: &Word) -> Option<(&str, &str)> {
    match word.text.as_str() {
        long if long.starts_with("--") => Some(long.split_once('=').unwrap_or((long, ""))),
        short if short.starts_with('-') => short.split_at_checked(2),
        _ => None,
    }
}

fn header(header: &str) -> Option<String> {
    let (name, value) = header.split_once(':')?;
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_ ".contains(c));
    let (scheme, key) = value.trim().strip_prefix("Bearer ").map_or(("", value.trim()), |key| ("Bearer ", key));
    let is_harmless = HARMLESS_HEADERS.contains(&name.to_ascii_lowercase().as_str()) || is_variable(key);
    (is_name && !is_harmless).then(|| format!("{name}: {scheme}{MARK}"))
}

/// Whether `value` only names the variable that holds the key.
pub(crate) fn is_variable(value: &str) -> bool {
    let name = value.strip_prefix('$').map(|name| name.trim_matches(['{', '}']));
    name.is_some_and(|name| name.chars().all(|c| c.is_ascii_uppercase() || c == '_'))
}
