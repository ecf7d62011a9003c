//! Which server a command or an image starts, and of which release.

/// Servers that are not modelled, each with the commands, modules and parts of image names that start it.
const OTHERS: [(&str, &[&str]); 13] = [
    ("llama.cpp", &["llama-server", "llama-server.exe", "llama-cli", "llama.cpp", "llama_cpp.server", "llamafile"]),
    ("Ollama", &["ollama"]),
    ("Text Generation Inference", &["text-generation-launcher", "text-generation-inference"]),
    ("TensorRT-LLM", &["trtllm-serve", "tensorrt-llm"]),
    ("Triton", &["tritonserver"]),
    ("LMDeploy", &["lmdeploy"]),
    ("LM Studio", &["lms"]),
    ("MLX", &["mlx_lm.server", "mlx_lm"]),
    ("Aphrodite", &["aphrodite", "aphrodite-openai"]),
    ("KoboldCpp", &["koboldcpp", "koboldcpp.py"]),
    ("LocalAI", &["local-ai", "localai"]),
    ("mistral.rs", &["mistralrs-server", "mistralrs"]),
    ("Xinference", &["xinference", "xinference-local"]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Program {
    Vllm,
    Sglang,
    Other(&'static str),
}

impl Program {
    /// The modelled server that `word` starts, where `before` is the word before it.
    pub(super) fn started_by(before: &str, word: &str) -> Option<Self> {
        let tool = file_name(before.trim_start_matches("ExecStart=")).split(['@', '=']).next().unwrap_or_default();
        match (tool, word) {
            ("vllm", "serve") => Some(Self::Vllm),
            ("sglang", "serve") | (_, "sglang.launch_server") => Some(Self::Sglang),
            _ => word.starts_with("vllm.entrypoints.").then_some(Self::Vllm),
        }
    }

    /// The other server whose command is `word`.
    pub(super) fn other(word: &str) -> Option<Self> {
        OTHERS.iter().find(|(_, marks)| marks.contains(&file_name(word))).map(|(name, _)| Self::Other(name))
    }

    pub(super) fn of_image(image: &str) -> Option<Self> {
        let name = split_image(image).0.to_ascii_lowercase();
        if name.contains("sglang") {
            Some(Self::Sglang)
        } else if name.contains("vllm")
            && !["router", "proxy", "operator"].iter().any(|helper| file_name(&name).contains(helper))
        {
            Some(Self::Vllm)
        } else {
            name.split('/').find_map(Self::other)
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Vllm => "vLLM",
            Self::Sglang => "SGLang",
            Self::Other(name) => name,
        }
    }
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// An image's name and tag, without its digest.
fn split_image(image: &str) -> (&str, &str) {
    let image = image.split('@').next().unwrap_or(image);
    image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, ""))
}

/// `0.31` from `vllm/vllm-openai:v0.31.1` or `rocm/vllm:rocm7.0_vllm_0.31.1`. Vendors and users number their own
/// images too, as in `nvidia/vllm:26.01`, so a number that is no release of the program is not taken.
pub(super) fn image_release(image: &str) -> Option<String> {
    let (name, tag) = split_image(image);
    let is_official = name.contains("vllm/vllm-") || name.contains("lmsysorg/sglang");
    let tag = tag.split_once("vllm").map_or(tag, |(_, rest)| rest.trim_start_matches(['_', '-']));
    release(tag).filter(|release| is_official || (release.starts_with("0.") && release.len() > 3))
}

/// `0.31` from `v0.31.1rc1`.
pub(super) fn release(version: &str) -> Option<String> {
    let (major, rest) = version.trim_start_matches('v').split_once('.')?;
    let minor = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    Some(format!("{}.{}", major.parse::<u32>().ok()?, minor.parse::<u32>().ok()?))
}
