//! The template that a server picks for a request, and the variables that it passes.

use maskscope_serving::{Route, ServerKind, Target};
use maskscope_vocab::Chat;
use serde_json::{Map, Value};

use crate::{Failure, FailureKind};

/// A family whose prompts vLLM builds with code.
struct Coded {
    title: &'static str,
    tokenizer_mode: &'static str,
    architectures: &'static [&'static str],
    parser: Option<&'static str>,
}

const fn coded(
    title: &'static str,
    tokenizer_mode: &'static str,
    architectures: &'static [&'static str],
    parser: Option<&'static str>,
) -> Coded {
    Coded { title, tokenizer_mode, architectures, parser }
}

const GPT_OSS: &str = "gpt_oss";

const CODED: [Coded; 9] = [
    coded("gpt-oss", GPT_OSS, &["GptOss"], Some("openai")),
    coded("DeepSeek V3.2", "deepseek_v32", &["DeepseekV32For"], Some("deepseek_v32")),
    coded("DeepSeek V4", "deepseek_v4", &["DeepseekV4For"], Some("deepseek_v4")),
    coded("DeepSeek V4.1", "deepseek_v41", &["DeepseekV41For"], Some("deepseek_v41")),
    coded("Kimi K3", "kimi_k3", &["KimiK3For", "KimiK31For"], Some("kimi_k3")),
    coded("Inkling", "inkling", &["Inkling"], Some("inkling")),
    coded("Hy4 VL", "hy_v4", &["HYV4VL"], None),
    coded("a Mistral tokenizer", "mistral", &[], None),
    coded("a Cohere tokenizer", "cohere", &[], None),
];

/// The source of the template that vLLM would render.
pub(crate) fn source<'a>(
    target: &'a Target,
    request: &'a Value,
    chat: &'a Chat,
    has_tools: bool,
) -> Result<&'a str, Failure> {
    let named = |name: &str| chat.templates.iter().find(|(each, _)| each == name).map(|(_, source)| &**source);
    let own = named("tool_use").filter(|_| has_tools).or_else(|| named("default"));
    let given = of_request(target, request)?.or(target.flags.chat_template.as_deref());
    if let Some(Coded { title, .. }) = by_code(target, chat, given.or(own).is_some()) {
        let message = format!("vLLM builds the prompt for {title} with its own code, and uses no Jinja template.");
        return Err(Failure::new(FailureKind::NotJinja, message));
    }
    if target.server != ServerKind::Vllm || target.route != Route::Chat {
        let message = "Prompts are modelled for vLLM's chat route only.";
        return Err(Failure::new(FailureKind::NotModelled, message));
    }
    let missing = |message: String| Failure::new(FailureKind::NoTemplate, message);
    match given {
        Some(source) if source.contains(['{', '}', '\n']) => Ok(source),
        Some(name) => named(name).ok_or_else(|| {
            missing(format!("The server reads its chat template from `{name}`: give that file's text."))
        }),
        None => {
            own.ok_or_else(|| missing("There is no chat template: give the model's tokenizer, or its template.".into()))
        }
    }
}

fn of_request<'a>(target: &Target, request: &'a Value) -> Result<Option<&'a str>, Failure> {
    let mut fields = ["/chat_template", "/chat_template_kwargs/chat_template"].into_iter();
    match fields.find_map(|pointer| Some((pointer, request.pointer(pointer)?.as_str()?))) {
        Some((pointer, _)) if target.flags.trust_request_chat_template != Some(true) => {
            Err(Failure::invalid(pointer, "a request's own template needs `--trust-request-chat-template`"))
        }
        found => Ok(found.map(|(_, source)| source).filter(|source| !source.is_empty())),
    }
}

fn by_code(target: &Target, chat: &Chat, has_template: bool) -> Option<&'static Coded> {
    let mode = target.flags.tokenizer_mode.as_deref().filter(|mode| *mode != "auto");
    CODED.iter().find(|family| {
        let is_harmony = family.tokenizer_mode == GPT_OSS;
        let by_files = family.architectures.iter().any(|start| chat.architecture.starts_with(start));
        let by_parser = chat.architecture.is_empty()
            && family.parser.is_some_and(|parser| target.flags.tool_call_parser.as_deref() == Some(parser));
        match mode {
            // Harmony is chosen by the model alone, and ignores any template.
            _ if is_harmony => {
                by_files
                    || by_parser
                    || chat.model_type == GPT_OSS
                    || target.flags.model_type.as_deref() == Some(GPT_OSS)
            }
            Some(mode) => mode == family.tokenizer_mode,
            None => by_files || (by_parser && !has_template),
        }
    })
}

/// The request's variables for the template, over the server's.
pub(crate) fn variables(target: &Target, request: &Value) -> Result<Map<String, Value>, Failure> {
    if let Some(name) = SERVER_OWNED.iter().find(|name| request["chat_template_kwargs"].get(name).is_some()) {
        return Err(Failure::invalid(
            format!("/chat_template_kwargs/{name}"),
            format!("`{name}` is the server's to set"),
        ));
    }
    let mut variables = target.template_kwargs(request);
    for (name, default) in [("add_generation_prompt", true), ("continue_final_message", false)] {
        variables.insert(name.to_owned(), request[name].as_bool().unwrap_or(default).into());
    }
    if !request["documents"].is_null() {
        variables.insert("documents".to_owned(), request["documents"].clone());
    }
    Ok(variables)
}

/// Options of the tokenizer that a request may not pass as variables.
const SERVER_OWNED: [&str; 6] =
    ["tokenize", "padding", "max_length", "tokenizer_kwargs", "return_dict", "return_tensors"];
