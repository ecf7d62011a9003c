//! The server's settings that shape a prompt, and the template that they select.

use maskscope_vocab::Chat;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Failure, FailureKind};

/// Named after vLLM's flags, so that they deserialize from a case's `server`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// The Jinja source, or the name of one of the tokenizer's templates.
    pub chat_template: Option<String>,
    pub chat_template_content_format: Option<ContentFormat>,
    pub default_chat_template_kwargs: Option<Map<String, Value>>,
    pub exclude_tools_when_tool_choice_none: Option<bool>,
    pub trust_request_chat_template: Option<bool>,
    pub tokenizer_mode: Option<String>,
    /// Stands in for the model's architecture when its `config.json` is not at hand.
    pub tool_call_parser: Option<String>,
    /// The server's local time, in seconds since 1970, for templates that print the date.
    #[serde(skip)]
    pub now: i64,
}

/// How a message's content is handed to the template.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ContentFormat {
    /// As parts if the template loops over them, else as a string.
    Auto,
    String,
    /// As a list of parts.
    Openai,
}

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

impl Settings {
    /// The source of the template that vLLM would render.
    pub(crate) fn source<'a>(
        &'a self,
        request: &'a Value,
        chat: &'a Chat,
        has_tools: bool,
    ) -> Result<&'a str, Failure> {
        let named = |name: &str| chat.templates.iter().find(|(each, _)| each == name).map(|(_, source)| &**source);
        let own = named("tool_use").filter(|_| has_tools).or_else(|| named("default"));
        let given = self.of_request(request)?.or(self.chat_template.as_deref());
        if let Some(Coded { title, .. }) = self.coded(chat, given.or(own).is_some()) {
            let message = format!("vLLM builds the prompt for {title} with its own code, and uses no Jinja template.");
            return Err(Failure::new(FailureKind::NotJinja, message));
        }
        let missing = |message: String| Failure::new(FailureKind::NoTemplate, message);
        match given {
            Some(source) if source.contains(['{', '}', '\n']) => Ok(source),
            Some(name) => named(name).ok_or_else(|| {
                missing(format!("The server reads its chat template from `{name}`: give that file's text."))
            }),
            None => own.ok_or_else(|| {
                missing("There is no chat template: give the model's tokenizer, or its template.".into())
            }),
        }
    }

    fn of_request<'a>(&self, request: &'a Value) -> Result<Option<&'a str>, Failure> {
        let mut fields = ["/chat_template", "/chat_template_kwargs/chat_template"].into_iter();
        match fields.find_map(|pointer| Some((pointer, request.pointer(pointer)?.as_str()?))) {
            Some((pointer, _)) if self.trust_request_chat_template != Some(true) => {
                Err(Failure::invalid(pointer, "a request's own template needs `--trust-request-chat-template`"))
            }
            found => Ok(found.map(|(_, source)| source).filter(|source| !source.is_empty())),
        }
    }

    fn coded(&self, chat: &Chat, has_template: bool) -> Option<&'static Coded> {
        let mode = self.tokenizer_mode.as_deref().filter(|mode| *mode != "auto");
        CODED.iter().find(|family| {
            let is_harmony = family.tokenizer_mode == GPT_OSS;
            let by_files = family.architectures.iter().any(|start| chat.architecture.starts_with(start));
            let by_parser = chat.architecture.is_empty()
                && family.parser.is_some_and(|parser| self.tool_call_parser.as_deref() == Some(parser));
            match mode {
                // Harmony is chosen by the model alone, and ignores any template.
                _ if is_harmony => by_files || by_parser || chat.model_type == GPT_OSS,
                Some(mode) => mode == family.tokenizer_mode,
                None => by_files || (by_parser && !has_template),
            }
        })
    }

    /// The request's variables for the template, over the server's.
    pub(crate) fn variables(&self, request: &Value) -> Result<Map<String, Value>, Failure> {
        let mut own = request["chat_template_kwargs"].as_object().cloned().unwrap_or_default();
        if let Some(name) = SERVER_OWNED.iter().find(|name| own.contains_key(**name)) {
            let pointer = format!("/chat_template_kwargs/{name}");
            return Err(Failure::invalid(pointer, format!("`{name}` is the server's to set")));
        }
        if let Some(effort) = request["reasoning_effort"].as_str() {
            own.entry("enable_thinking").or_insert((effort != "none").into());
        }
        for (name, default) in [("add_generation_prompt", true), ("continue_final_message", false)] {
            own.insert(name.to_owned(), request[name].as_bool().unwrap_or(default).into());
        }
        let fields = ["documents", "reasoning_effort"].map(|name| (name.to_owned(), request[name].clone()));
        let is_set = |(_, value): &(String, Value)| !value.is_null() && value != "auto";
        let mut variables = self.default_chat_template_kwargs.clone().unwrap_or_default();
        variables.extend(own.into_iter().chain(fields).filter(is_set));
        Ok(variables)
    }
}

/// Options of the tokenizer that a request may not pass as variables.
const SERVER_OWNED: [&str; 6] =
    ["tokenize", "padding", "max_length", "tokenizer_kwargs", "return_dict", "return_tensors"];
