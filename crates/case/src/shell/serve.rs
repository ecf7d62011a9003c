//! `vllm serve …` lines <-> a case's `server` settings.

use serde_json::{Map, Value, json};

use super::words::{Command, Quoting, Word};
use crate::error::Fault;
use crate::syntax;

/// Flags with a value that bear on the grammar, as `server` names them.
const VALUED: [&str; 3] = ["tool_call_parser", "tool_strict_level", "reasoning_parser"];
const AUTO_TOOLS: &str = "enable_auto_tool_choice";
const CONFIG: &str = "structured_outputs_config";
const ENFORCE_VARIABLE: &str = "VLLM_ENFORCE_STRICT_TOOL_CALLING=";
const ENFORCE: &str = "enforce_strict_tool_calling";
const IMAGE: &str = "vllm/vllm-openai";

pub(crate) struct Settings {
    pub(crate) server: Value,
    pub(crate) tokenizer: Option<String>,
}

pub(super) fn is_serve(command: &Command) -> bool {
    arguments(command).is_some()
}

/// The words after whatever starts the server: `vllm serve`, its Python module or its image.
fn arguments(command: &Command) -> Option<&[Word]> {
    let words = &command.words;
    let starts = |index: &usize| {
        let word = &words[*index].text;
        let follows_vllm =
            index.checked_sub(1).is_some_and(|before| words[before].text.rsplit('/').next() == Some("vllm"));
        (word == "serve" && follows_vllm) || word.starts_with("vllm.entrypoints.") || word.contains(IMAGE)
    };
    Some(&words[(0..words.len()).rfind(starts)? + 1..])
}

pub(super) fn settings(commands: &[Command]) -> Result<Option<Settings>, Fault> {
    let Some(arguments) = commands.iter().rev().find_map(arguments) else { return Ok(None) };
    let mut server = json!({AUTO_TOOLS: false});
    let mut model = arguments.first().map(|word| word.text.as_str()).filter(|word| !word.starts_with('-'));
    let mut tokenizer = None;
    for (index, word) in arguments.iter().enumerate() {
        let Some(flag) = word.text.strip_prefix("--") else { continue };
        let next = || arguments.get(index + 1).map(|word| word.text.as_str()).filter(|word| !word.starts_with("--"));
        let (name, value) = flag.split_once('=').map_or_else(|| (flag, next()), |(name, value)| (name, Some(value)));
        let fault = |problem: &str| Fault::new(word.span.clone(), format!("--{name} {problem}"));
        let value = || value.ok_or_else(|| fault("needs a value"));
        let name = name.replace('-', "_");
        match name.split_once('.').unwrap_or((&name, "")) {
            ("model", "") => model = Some(value()?),
            ("tokenizer", "") => tokenizer = Some(value()?),
            ("config", "") => return Err(fault("keeps settings in a file; give them as flags instead")),
            (AUTO_TOOLS, "") => server[AUTO_TOOLS] = true.into(),
            (CONFIG, "") => {
                let config = syntax::parse(value()?, &|span| span).ok().filter(|config| config.is_object());
                for (key, node) in config.ok_or_else(|| fault("needs a JSON object"))?.members() {
                    server[CONFIG][key] = node.to_value();
                }
            }
            (CONFIG, key) => {
                let value = value()?;
                server[CONFIG][key] = value.to_ascii_lowercase().parse::<bool>().map_or(value.into(), Value::Bool);
            }
            (name, "") if VALUED.contains(&name) => server[name] = value()?.into(),
            _ => {}
        }
    }
    for word in commands.iter().flat_map(|command| &command.words) {
        if let Some(value) = word.text.strip_prefix("--env=").unwrap_or(&word.text).strip_prefix(ENFORCE_VARIABLE) {
            server[ENFORCE] = (value == "1" || value.eq_ignore_ascii_case("true")).into();
        } else if let Some(version) = image_version(&word.text) {
            server["vllm"] = version.into();
        }
    }
    let tokenizer = tokenizer.or(model).filter(|name| !name.contains('$')).map(str::to_owned);
    Ok(Some(Settings { server, tokenizer }))
}

/// `0.31` from `vllm/vllm-openai:v0.31.1`.
fn image_version(word: &str) -> Option<String> {
    let mut numbers = word.split_once(IMAGE)?.1.split_once(":v")?.1.split('.').map(str::parse::<u32>);
    Some(format!("{}.{}", numbers.next()?.ok()?, numbers.next()?.ok()?))
}

/// The line that starts a server with these settings.
pub(crate) fn command(model: &str, server: &Value) -> String {
    let mut words = vec![format!("vllm serve {}", quote(model))];
    if server[ENFORCE] == false {
        words.insert(0, format!("{ENFORCE_VARIABLE}0"));
    }
    let flag = |name: &str| format!("--{}", name.replace('_', "-"));
    if server[AUTO_TOOLS].as_bool().unwrap_or(server["tool_call_parser"].is_string()) {
        words.push(flag(AUTO_TOOLS));
    }
    words.extend(VALUED.iter().filter_map(|name| Some(format!("{} {}", flag(name), quote(server[name].as_str()?)))));
    let mut config = server[CONFIG].as_object().cloned().unwrap_or_else(Map::new);
    config.retain(|_, value| !value.is_null());
    if !config.is_empty() {
        words.push(format!("{} {}", flag(CONFIG), quote(&Value::Object(config).to_string())));
    }
    words.join(" ")
}

fn quote(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    if is_plain { word.to_owned() } else { Quoting::Bare.escape(word) }
}
