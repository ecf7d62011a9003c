//! The routes that we call, and what each needs to give a true answer.

use std::collections::BTreeMap;

use maskscope_vocab::hub;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Client, Fault, FaultKind, Generation, name_list};

const VERSION: &str = "/version";
const MODELS: &str = "/v1/models";
const TOKENIZE: &str = "/tokenize";
const DETOKENIZE: &str = "/detokenize";
const RENDER: &str = "/v1/chat/completions/render";
const DERENDER: &str = "/v1/chat/completions/derender";
const RESPONSES: &str = "/v1/responses";
const MESSAGES: &str = "/v1/messages";
pub const CHAT: &str = "/v1/chat/completions";
pub const COMPLETIONS: &str = "/v1/completions";

/// Every route that a client calls.
pub const ALL_ROUTES: &[&str] =
    &[VERSION, MODELS, TOKENIZE, DETOKENIZE, RENDER, DERENDER, CHAT, COMPLETIONS, RESPONSES, MESSAGES];

/// The routes that run chat requests. This array's length is fixed, so prefer [`ALL_ROUTES`].
pub const ROUTES: [&str; 7] = [VERSION, MODELS, TOKENIZE, DETOKENIZE, RENDER, CHAT, COMPLETIONS];

/// The fields of a chat request that reach the chat template.
const PROMPT_FIELDS: [&str; 11] = [
    "model",
    "messages",
    "tools",
    "response_format",
    "documents",
    "reasoning_effort",
    "chat_template",
    "chat_template_kwargs",
    "add_generation_prompt",
    "continue_final_message",
    "add_special_tokens",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServerInfo {
    pub url: String,
    /// Absent behind a gateway that passes only `/v1`.
    pub version: Option<String>,
    pub models: Vec<Model>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub id: String,
    /// The hub name or path that the model was loaded from.
    pub root: Option<String>,
    pub max_model_len: Option<usize>,
}

impl ServerInfo {
    /// The model named `wanted`, which must exist, or else the request's own if it is served here, or else the first.
    pub fn model(&self, wanted: Option<&str>, requested: Option<&str>) -> Result<&Model, Fault> {
        let named = |name: &str| self.models.iter().find(|model| model.id == name);
        let found = match wanted {
            Some(name) => named(name),
            None => requested.and_then(named).or(self.models.first()),
        };
        found.ok_or_else(|| match wanted.filter(|_| !self.models.is_empty()) {
            Some(name) => Fault::input(
                format!("The server has no model `{name}`."),
                format!("Choose one of {}.", name_list(self.models.iter().map(|model| model.id.as_str()))),
            ),
            None => Fault::input("The server lists no model.", "Wait until vLLM has loaded one."),
        })
    }
}

impl Model {
    /// The hub name of the tokenizer that the server most likely uses.
    pub fn suggested_tokenizer(&self) -> Option<&str> {
        self.root.iter().chain([&self.id]).map(String::as_str).find(|name| name.contains('/') && hub::is_name(name))
    }

    /// How many tokens fit after `prompt`. Left alone, the completions route would stop at 16.
    #[doc(hidden)]
    pub fn room_after(&self, prompt: &[u32]) -> u64 {
        self.max_model_len.map_or(4096, |length| length.saturating_sub(prompt.len()).max(1) as u64)
    }
}

/// The model's own probabilities at one position, by token id: its top tokens, and the one written there.
pub type Scored = BTreeMap<u32, Logprob>;

#[derive(Debug, Deserialize)]
#[non_exhaustive]
pub struct Logprob {
    pub logprob: f64,
}

#[derive(Deserialize)]
struct Tokens {
    tokens: Vec<u32>,
}

impl Client<'_> {
    /// Reads the server's version and models.
    pub async fn connect(&self) -> Result<ServerInfo, Fault> {
        self.connect_patiently(0).await
    }

    /// As [`Self::connect`], trying again after a 429 or a 5xx.
    pub async fn connect_patiently(&self, retries: u32) -> Result<ServerInfo, Fault> {
        #[derive(Deserialize)]
        struct Version {
            version: String,
        }
        #[derive(Deserialize)]
        struct Models {
            data: Vec<Model>,
        }
        let version = match self.get::<Version>(VERSION, retries).await {
            Ok(answer) => Some(answer.version),
            Err(fault) if fault.kind == FaultKind::Timeout => return Err(fault),
            Err(_) => None,
        };
        match self.get::<Models>(MODELS, retries).await {
            Ok(models) => Ok(ServerInfo { url: self.endpoint().to_string(), version, models: models.data }),
            Err(fault) => Err(self.explain_in_browser(fault, version.is_some()).await),
        }
    }

    async fn get<T: DeserializeOwned>(&self, route: &str, retries: u32) -> Result<T, Fault> {
        for attempt in 1..=retries {
            match self.fetch(route, None).await {
                Err(fault) if fault.kind == FaultKind::Unavailable => self.back_off(&fault, attempt, 0).await?,
                outcome => return outcome,
            }
        }
        self.fetch(route, None).await
    }

    /// A browser reports a refused origin, a 401 and a dead server alike, so tell them apart by what else loads.
    async fn explain_in_browser(&self, fault: Fault, version_loads: bool) -> Fault {
        let Some(origin) = self.transport.page_origin().filter(|_| fault.kind == FaultKind::Unreachable) else {
            return fault;
        };
        if version_loads {
            return Fault::unauthorized(self.key.header().is_some(), true);
        }
        match self.in_time(self.transport.answers_opaquely(self.endpoint().url(VERSION))).await {
            Ok(true) => Fault::origin(self.endpoint(), &origin),
            _ => fault,
        }
    }

    /// The prompt that the chat route builds for `request`.
    #[doc(hidden)]
    pub async fn tokenize(&self, request: &Value) -> Result<Vec<u32>, Fault> {
        let fields = PROMPT_FIELDS.iter().filter_map(|&name| Some((name.to_owned(), request.get(name)?.clone())));
        let body = Value::Object(fields.collect());
        Ok(self.fetch::<Tokens>(TOKENIZE, Some(&body)).await?.tokens)
    }

    /// The tokens of a bare text.
    #[doc(hidden)]
    pub async fn encode(&self, model: &str, text: &str) -> Result<Vec<u32>, Fault> {
        let body = json!({"model": model, "prompt": text, "add_special_tokens": false});
        Ok(self.fetch::<Tokens>(TOKENIZE, Some(&body)).await?.tokens)
    }

    #[doc(hidden)]
    pub async fn detokenize(&self, model: &str, ids: &[u32]) -> Result<String, Fault> {
        #[derive(Deserialize)]
        struct Text {
            prompt: String,
        }
        Ok(self.fetch::<Text>(DETOKENIZE, Some(&json!({"model": model, "tokens": ids}))).await?.prompt)
    }

    /// The `structured_outputs` that the server builds for `request`, or null.
    #[doc(hidden)]
    pub async fn render(&self, request: &Value) -> Result<Value, Fault> {
        #[derive(Deserialize)]
        struct Rendered {
            sampling_params: Map<String, Value>,
        }
        let mut rendered: Rendered = self.fetch(RENDER, Some(request)).await?;
        Ok(rendered.sampling_params.remove("structured_outputs").unwrap_or_default())
    }

    /// The whole reply that the server's own parsers make of `output`, had the model written it after `prompt`.
    #[doc(hidden)]
    pub async fn derender(
        &self,
        request: &Value,
        prompt: &[u32],
        output: &[u32],
        finish_reason: &str,
    ) -> Result<Generation, Fault> {
        let choice = json!({"index": 0, "token_ids": output, "finish_reason": finish_reason});
        let generated = json!({"request_id": "maskscope", "prompt_token_ids": prompt, "choices": [choice]});
        let body = json!({"model": request["model"], "chat_request": request, "generate_response": generated});
        let mut generation = Generation::default();
        generation.absorb(&self.fetch(DERENDER, Some(&body)).await?, None);
        Ok(generation)
    }

    /// Probabilities before any mask, for each token of `output`. Those sent with generated tokens come after it.
    #[doc(hidden)]
    pub async fn rescore(&self, model: &Model, prompt: &[u32], output: &[u32], top: u32) -> Result<Vec<Scored>, Fault> {
        #[derive(Deserialize)]
        struct Choice {
            prompt_logprobs: Vec<Option<Scored>>,
        }
        #[derive(Deserialize)]
        struct Completion {
            choices: [Choice; 1],
        }
        let mut ids = [prompt, output].concat();
        // The route insists on generating a token, which needs room.
        ids.truncate(model.max_model_len.unwrap_or(usize::MAX).saturating_sub(1));
        let body = json!({"model": model.id, "prompt": ids, "max_tokens": 1, "temperature": 0, "prompt_logprobs": top});
        let Completion { choices: [choice] } = self.fetch(COMPLETIONS, Some(&body)).await?;
        Ok(choice.prompt_logprobs.into_iter().skip(prompt.len()).map_while(|scored| scored).collect())
    }
}
