//! What a model's files say about its prompts.

use serde_json::Value;

use crate::config::Config;
use crate::files::{File, template_file};

/// A model's chat templates, and what they may refer to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Chat {
    /// Each template's name and Jinja source. A model's only template is named `default`.
    pub templates: Vec<(String, String)>,
    /// The tokens with a role, such as `bos_token`, each with its text.
    pub named_tokens: Vec<(String, String)>,
    /// From `config.json`; empty without one.
    pub model_type: String,
    /// The first of `config.json`'s `architectures`; empty without one.
    pub architecture: String,
}

impl Chat {
    pub(crate) fn read(files: &[File<'_>], config: &Config, named_tokens: Vec<(String, String)>) -> Self {
        let text = |name| template_file(files, name).map(|file| String::from_utf8_lossy(file.bytes).into_owned());
        let of_processor = || {
            let file: Value = serde_json::from_str(text("chat_template.json")?.trim_start_matches('\u{feff}')).ok()?;
            file.get("chat_template").cloned()
        };
        let of_tokenizer = || config.tokenizer.get("chat_template").filter(|value| !value.is_null()).cloned();
        let found = text("chat_template.jinja").map(Value::from).or_else(of_tokenizer).or_else(of_processor);
        let named = |entry: &Value| Some((entry["name"].as_str()?.to_owned(), entry["template"].as_str()?.to_owned()));
        let templates = match found {
            Some(Value::String(source)) => vec![("default".to_owned(), source)],
            Some(Value::Array(entries)) => entries.iter().filter_map(named).collect(),
            _ => Vec::new(),
        };
        let (model_type, architecture) = (config.model_type().to_owned(), config.architecture().to_owned());
        Self { templates, named_tokens, model_type, architecture }
    }
}
