//! Which files make up a tokenizer, where the Hugging Face hub keeps them, and a model to try for each family.

/// The files that can hold the tokens. Fetch the first that exists, from the hub or from a folder.
pub const VOCABULARY_FILES: &[&str] = &["tokenizer.json", "tiktoken.model", "tokenizer.model"];

/// The files that give special tokens, stop tokens and the padded size. Fetch each that exists.
pub const CONFIG_FILES: &[&str] =
    &["tokenizer_config.json", "special_tokens_map.json", "generation_config.json", "config.json"];

/// The public hub.
pub const ENDPOINT: &str = "https://huggingface.co";

/// A model on the hub whose tokenizer suits a tool-call parser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Preset {
    /// The hub name, `owner/model`.
    pub name: &'static str,
    /// The values of `--tool-call-parser` that the model is served with.
    pub parsers: &'static [&'static str],
    /// Whether the hub asks for a token and an accepted licence.
    pub gated: bool,
}

const fn open(name: &'static str, parsers: &'static [&'static str]) -> Preset {
    Preset { name, parsers, gated: false }
}

/// The presets, the preferred one first where a parser has several.
pub const PRESETS: &[Preset] = &[
    open("Qwen/Qwen3-8B", &["hermes"]),
    open("HuggingFaceTB/SmolLM2-135M-Instruct", &["hermes"]),
    open("moonshotai/Kimi-K2-Instruct", &["kimi_k2"]),
];

/// The preferred preset for a `--tool-call-parser`.
pub fn preset_for(parser: &str) -> Option<&'static Preset> {
    PRESETS.iter().find(|preset| preset.parsers.contains(&parser))
}

/// Whether `name` has the form `owner/model`, and so is safe to put in a URL or a cache path.
pub fn is_name(name: &str) -> bool {
    let is_part = |part: &str| {
        (1..=96).contains(&part.len())
            && !part.starts_with(['.', '-'])
            && !part.contains("..")
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    name.split_once('/').is_some_and(|(owner, model)| is_part(owner) && is_part(model))
}

/// The address of one of a model's files. `name` must pass [`is_name`].
pub fn file_url(endpoint: &str, name: &str, file: &str) -> String {
    format!("{}/{name}/resolve/main/{file}", endpoint.trim_end_matches('/'))
}
