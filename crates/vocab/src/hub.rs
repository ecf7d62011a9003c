//! Which files make up a tokenizer, where the Hugging Face hub keeps them, and a model to try for each family.

/// The files that can hold the tokens. Fetch the first that exists, from the hub or from a folder.
pub const VOCABULARY_FILES: &[&str] = &["tokenizer.json", "tiktoken.model", "tokenizer.model"];

/// The files that give special tokens, stop tokens and the padded size. Fetch each that exists.
pub const CONFIG_FILES: &[&str] =
    &["tokenizer_config.json", "special_tokens_map.json", "generation_config.json", "config.json"];

/// The files that hold a chat template outside `tokenizer_config.json`. Fetch each that exists.
pub const TEMPLATE_FILES: &[&str] = &["chat_template.jinja", "chat_template.json"];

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

const fn gated(name: &'static str, parsers: &'static [&'static str]) -> Preset {
    Preset { name, parsers, gated: true }
}

/// The presets, the preferred one first where a parser has several.
pub const PRESETS: &[Preset] = &[
    open("Qwen/Qwen3-8B", &["hermes", "qwen3_json"]),
    open("HuggingFaceTB/SmolLM2-135M-Instruct", &["hermes"]),
    open("Qwen/Qwen3-Coder-30B-A3B-Instruct", &["qwen3_coder", "qwen3_xml"]),
    open("moonshotai/Kimi-K2-Instruct", &["kimi_k2"]),
    open("moonshotai/Kimi-K3", &["kimi_k3"]),
    open("deepseek-ai/DeepSeek-R1-0528", &["deepseek_v3"]),
    open("deepseek-ai/DeepSeek-V3.1", &["deepseek_v31"]),
    open("deepseek-ai/DeepSeek-V3.2", &["deepseek_v32"]),
    open("deepseek-ai/DeepSeek-V4-Flash", &["deepseek_v4"]),
    open("deepseek-ai/DeepSeek-V4.1-Flash", &["deepseek_v41"]),
    open("openai/gpt-oss-20b", &["openai"]),
    open("zai-org/GLM-4.5", &["glm45"]),
    open("zai-org/GLM-4.7", &["glm47"]),
    open("inclusionAI/Ling-3.0-Flash", &["ling3"]),
    open("MiniMaxAI/MiniMax-M2", &["minimax_m2"]),
    open("XiaomiMiMo/MiMo-V2-Flash", &["mimo"]),
    open("meituan-longcat/LongCat-Flash-Chat", &["longcat"]),
    open("stepfun-ai/Step-3.5-Flash", &["step3p5"]),
    open("tencent/Hy4-preview", &["hy_v4"]),
    gated("meta-llama/Llama-3.1-8B-Instruct", &["llama3_json", "pythonic"]),
    gated("meta-llama/Llama-4-Scout-17B-16E-Instruct", &["llama4_json", "llama4_pythonic"]),
    gated("google/functiongemma-270m-it", &["functiongemma"]),
];

/// The preferred preset for a `--tool-call-parser`.
pub fn preset_for(parser: &str) -> Option<&'static Preset> {
    PRESETS.iter().find(|preset| preset.parsers.contains(&parser))
}

/// Whether `name` has the form `owner/model` or `owner/model@revision`, and so is safe to put in a URL or a cache path.
pub fn is_name(name: &str) -> bool {
    let is_part = |part: &str| {
        (1..=96).contains(&part.len())
            && !part.starts_with(['.', '-'])
            && !part.contains("..")
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    let (model, revision) = split_revision(name);
    model.split_once('/').is_some_and(|(owner, model)| is_part(owner) && is_part(model))
        && revision.split('/').all(is_part)
}

/// The model, and its branch, tag or commit. That is `main` unless the name has an `@`.
pub fn split_revision(name: &str) -> (&str, &str) {
    name.split_once('@').unwrap_or((name, "main"))
}

/// The address of one of a model's files. `name` must pass [`is_name`].
pub fn file_url(endpoint: &str, name: &str, file: &str) -> String {
    let (model, revision) = split_revision(name);
    format!("{}/{model}/resolve/{}/{file}", endpoint.trim_end_matches('/'), revision.replace('/', "%2F"))
}
