//! What each flag means for a case's `server`, and back.

use serde_json::{Map, Value, json};

use super::Deployment;
use super::launch::{Flag, Launch};
use super::program::Program;
use crate::case::UNNAMED_RELEASE;
use crate::error::{Fault, excerpt};
use crate::syntax;

/// Flags that `server` holds under their own names, by the kind of their value.
const TEXTS: [&str; 8] = [
    "tool_call_parser",
    "tool_strict_level",
    "reasoning_parser",
    "tool_parser_plugin",
    "reasoning_parser_plugin",
    "chat_template",
    "chat_template_content_format",
    "tokenizer_mode",
];
const SWITCHES: [&str; 3] = [AUTO_TOOLS, "exclude_tools_when_tool_choice_none", "trust_request_chat_template"];
const OBJECTS: [&str; 2] = [CONFIG, "default_chat_template_kwargs"];

const AUTO_TOOLS: &str = "enable_auto_tool_choice";
const CONFIG: &str = "structured_outputs_config";
const ENFORCE: &str = "enforce_strict_tool_calling";
const ENFORCE_VARIABLE: &str = "VLLM_ENFORCE_STRICT_TOOL_CALLING";
const SGLANG_LEVEL_VARIABLE: &str = "SGLANG_TOOL_STRICT_LEVEL";
/// By the value of that variable.
const LEVELS: [&str; 3] = ["auto", "function", "parameter"];
const SGLANG_RELEASE: &str = "1.0";

/// Common flags that have no part in a prompt, a mask or a reply. Any other that is not modelled gets a note.
const UNRELATED: &str = "host port api_key served_model_name dtype quantization q seed tp tp_size dp dp_size pp \
    tensor_parallel_size pipeline_parallel_size data_parallel_size enable_expert_parallel gpu_memory_utilization \
    mem_fraction_static max_model_len context_length max_num_seqs max_num_batched_tokens kv_cache_dtype enforce_eager \
    enable_prefix_caching enable_chunked_prefill trust_remote_code download_dir hf_token load_format swap_space \
    allowed_origins enable_scale_out uvicorn_log_level disable_log_requests enable_log_requests disable_log_stats";

/// How many flags a note lists.
const LISTED: usize = 8;

/// Whether `server` has a field of this name.
pub(super) fn is_setting(name: &str) -> bool {
    TEXTS.contains(&name) || SWITCHES.contains(&name) || OBJECTS.contains(&name)
}

pub(super) fn is_switch(flag: &str) -> bool {
    let name = flag.replace('-', "_");
    SWITCHES.contains(&name.trim_start_matches("no_"))
}

/// Whether `word` is a flag that shows a command to start a server, whatever the command is called.
pub(super) fn is_telling(word: &str) -> bool {
    let name = word.strip_prefix("--").and_then(|flag| flag.split(['=', '.']).next());
    name.is_some_and(|name| is_setting(&name.replace('-', "_")))
}

/// An environment file starts no server, but may hold one of its settings.
pub(super) fn of_variables_alone(launch: Launch) -> Option<Launch> {
    let programs = [(ENFORCE_VARIABLE, Program::Vllm), (SGLANG_LEVEL_VARIABLE, Program::Sglang)];
    let (_, program) = programs.into_iter().find(|(name, _)| launch.variables.contains_key(*name))?;
    Some(Launch { program: Some(program), is_partial: true, ..launch })
}

pub(super) fn of(launch: Launch, source: Option<&str>) -> Result<Deployment, Fault> {
    let is_sglang = launch.program.is_none() && launch.has("model_path");
    let program = launch.program.unwrap_or(if is_sglang { Program::Sglang } else { Program::Vllm });
    let source = match (source, program) {
        (Some(source), _) => format!("{source} for {}", program.name()),
        (None, Program::Vllm) => crate::Form::ServeCommand.describe().to_owned(),
        (None, _) => format!("a command that starts {}", program.name()),
    };
    if let Program::Other(name) = program {
        return Ok(Deployment { source, server: json!({"other": name}), tokenizer: None, notes: Vec::new() });
    }
    let mut server =
        if program == Program::Vllm && !launch.is_partial { json!({AUTO_TOOLS: false}) } else { json!({}) };
    let mut unknown = Vec::new();
    for flag in &launch.flags {
        if !set(&mut server, flag)? && !unknown.contains(&&flag.name) && unknown.len() <= LISTED {
            unknown.push(&flag.name);
        }
    }
    let mut notes = launch.notes.clone();
    if !unknown.is_empty() {
        let names: Vec<_> = unknown.iter().take(LISTED).map(|name| spelled(&excerpt(name))).collect();
        let more = if unknown.len() > LISTED { " and more" } else { "" };
        notes.push(format!("Not modelled, and left out: {}{more}.", names.join(", ")));
    }
    set_variables(&mut server, &launch, program, &mut notes);
    set_release(&mut server, &launch, program, &mut notes);
    let last =
        |names: &[&str]| launch.flags.iter().rev().find(|flag| names.contains(&flag.name.as_str()))?.value.as_str();
    let model = last(&["model", "model_tag", "model_path"]);
    if model.is_some_and(|model| model.to_ascii_lowercase().replace('_', "-").contains("gpt-oss")) {
        server["model_type"] = "gpt_oss".into();
    }
    let tokenizer = last(&["tokenizer", "tokenizer_path"]).or(model).filter(|name| !name.contains('$'));
    let revision = last(&["tokenizer_revision"]).or(last(&["revision"])).filter(|revision| !revision.contains('$'));
    let tokenizer = tokenizer.map(|name| match revision.filter(|_| !name.starts_with(['/', '.'])) {
        Some(revision) => format!("{name}@{revision}"),
        None => name.to_owned(),
    });
    Ok(Deployment { source, server, tokenizer, notes })
}

/// Writes one flag into `server`, and says whether it is known.
fn set(server: &mut Value, Flag { name, value, span }: &Flag) -> Result<bool, Fault> {
    let fault = |problem: &str| Fault::new(span.clone(), format!("{} {problem}", spelled(name)));
    let text = || match value.as_str() {
        Some(unset) if unset.starts_with('$') => {
            Err(fault(&format!("is `{}`, which is not set here; write its value", excerpt(unset))))
        }
        text => text.ok_or_else(|| fault("needs a value")),
    };
    match name.split_once('.').unwrap_or((name, "")) {
        ("config", "") => return Err(fault("keeps settings in a file; paste that file's content beneath this")),
        ("model" | "model_tag" | "model_path" | "tokenizer" | "tokenizer_path", "") if value.is_null() => {
            return Err(fault("needs a value"));
        }
        (
            "model" | "model_tag" | "model_path" | "tokenizer" | "tokenizer_path" | "revision" | "tokenizer_revision",
            "",
        ) => {}
        ("grammar_backend", "") => server[CONFIG]["backend"] = text()?.trim_start_matches("ll").into(),
        (name, "") if TEXTS.contains(&name) && value == "" => {}
        (name, "") if TEXTS.contains(&name) => server[name] = text()?.into(),
        (name, "") if is_switch(name) => {
            let is_on = value.is_null() || typed(value) == true;
            server[name.trim_start_matches("no_")] = (is_on != name.starts_with("no_")).into();
        }
        (name, "") if OBJECTS.contains(&name) => {
            let parsed =
                value.as_str().and_then(|text| syntax::parse(text, &|span| span).ok()).map(|node| node.to_value());
            let object = parsed.as_ref().unwrap_or(value).as_object().ok_or_else(|| fault("needs a JSON object"))?;
            // A log prints every field, with null or "" for those that are not set.
            for (key, value) in object.iter().filter(|(_, value)| name != CONFIG || !(value.is_null() || *value == ""))
            {
                server[name][key] = value.clone();
            }
        }
        (name, key) if OBJECTS.contains(&name) => {
            server[name][key] = typed(&if value.is_null() { text()?.into() } else { value.clone() })
        }
        (name, _) => return Ok(UNRELATED.split(' ').any(|unrelated| unrelated == name.trim_start_matches("no_"))),
    }
    Ok(true)
}

/// A command line has only text.
fn typed(value: &Value) -> Value {
    let parsed = value.as_str().and_then(|text| serde_json::from_str(&text.to_ascii_lowercase()).ok());
    parsed.filter(|parsed: &Value| parsed.is_boolean() || parsed.is_number()).unwrap_or_else(|| value.clone())
}

fn set_variables(server: &mut Value, launch: &Launch, program: Program, notes: &mut Vec<String>) {
    let name = if program == Program::Sglang { SGLANG_LEVEL_VARIABLE } else { ENFORCE_VARIABLE };
    let Some(value) = launch.variables.get(name).map(|value| &**value) else { return };
    let level = value.parse().ok().and_then(|number: usize| LEVELS.get(number));
    match (program, level) {
        (Program::Sglang, Some(level)) => server["tool_strict_level"] = (*level).into(),
        (Program::Vllm, _) if !value.contains('$') => {
            server[ENFORCE] = (value == "1" || value.eq_ignore_ascii_case("true")).into();
        }
        _ => notes.push(format!("The value of {name} cannot be told from this, so its default is assumed.")),
    }
}

fn set_release(server: &mut Value, launch: &Launch, program: Program, notes: &mut Vec<String>) {
    let (key, assumed) =
        if program == Program::Sglang { ("sglang", SGLANG_RELEASE) } else { ("vllm", UNNAMED_RELEASE) };
    if let (None, Some(image)) = (&launch.release, &launch.image) {
        let (image, name) = (excerpt(image), program.name());
        notes.push(format!(
            "The image `{image}` names no release of {name}; {assumed} is assumed unless you choose one."
        ));
    }
    if let Some(release) = launch.release.as_deref().or((program == Program::Sglang).then_some(assumed)) {
        server[key] = release.into();
    }
}

fn spelled(name: &str) -> String {
    format!("--{}", name.replace('_', "-"))
}

/// The variable to set, if any, and the words of the command that starts a server with these settings.
pub(super) fn words(model: &str, server: &Value) -> (Option<String>, Vec<String>) {
    let is_sglang = !server["sglang"].is_null();
    let start: &[&str] =
        if is_sglang { &["python3", "-m", "sglang.launch_server", "--model-path"] } else { &["vllm", "serve"] };
    let mut words: Vec<_> = start.iter().chain([&model]).map(|word| (*word).to_owned()).collect();
    let is_on =
        |name: &&str| server[name].as_bool().unwrap_or(*name == AUTO_TOOLS && server["tool_call_parser"].is_string());
    words.extend(SWITCHES.into_iter().filter(is_on).filter(|_| !is_sglang).map(spelled));
    for name in TEXTS.into_iter().filter(|name| !is_sglang || *name != "tool_strict_level") {
        words.extend(server[name].as_str().into_iter().flat_map(|text| [spelled(name), text.to_owned()]));
    }
    if is_sglang {
        let backend = server[CONFIG]["backend"].as_str().filter(|backend| *backend != "auto");
        words.extend(
            backend.into_iter().flat_map(|name| [spelled("grammar_backend"), name.replace("guidance", "llguidance")]),
        );
        let level = LEVELS.iter().position(|level| server["tool_strict_level"] == *level);
        return (level.map(|level| format!("{SGLANG_LEVEL_VARIABLE}={level}")), words);
    }
    for name in OBJECTS {
        let mut object = server[name].as_object().cloned().unwrap_or_else(Map::new);
        object.retain(|_, value| !value.is_null());
        if !object.is_empty() {
            words.extend([spelled(name), Value::Object(object).to_string()]);
        }
    }
    ((server[ENFORCE] == false).then(|| format!("{ENFORCE_VARIABLE}=0")), words)
}
