//! The values of `--tool-call-parser`.

use crate::Family;
use crate::family::{deepseek, dsml, glm, harmony, hermes, hunyuan, kimi_k2, kimi_k3, llama, minimax, plamo, qwen};
use Support::{JsonFallback, NoGrammar, OwnRules, Tag};

/// One of vLLM's tool-call parsers.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Parser {
    pub name: &'static str,
    pub support: Support,
}

/// The grammar that a parser can ask for.
#[derive(Clone, Copy, Debug)]
pub enum Support {
    /// A structural tag in the model's own format.
    Tag(&'static Family),
    /// A plain JSON schema, for `required` and named choices only.
    JsonFallback,
    NoGrammar,
    /// Something else, which is not modelled.
    OwnRules,
}

static PARSERS: [(Support, &[&str]); 20] = [
    (Tag(&hermes::HERMES), &["hermes", "qwen3_json", "ripple"]),
    (Tag(&qwen::QWEN3_CODER), &["qwen3_coder", "qwen3_xml", "step3p5", "step5", "granite_toolcall_parser"]),
    (Tag(&kimi_k2::KIMI_K2), &["kimi_k2"]),
    (Tag(&kimi_k3::KIMI_K3), &["kimi_k3"]),
    (Tag(&deepseek::V3), &["deepseek_v3"]),
    (Tag(&deepseek::V3_1), &["deepseek_v31"]),
    (Tag(&dsml::V3_2), &["deepseek_v32"]),
    (Tag(&dsml::V4), &["deepseek_v4"]),
    (Tag(&dsml::V4_1), &["deepseek_v41"]),
    (Tag(&glm::GLM), &["glm45", "glm47", "ling3"]),
    (Tag(&harmony::HARMONY), &["openai"]),
    (Tag(&llama::LLAMA), &["llama3_json", "llama4_json"]),
    (Tag(&minimax::MINIMAX), &["minimax_m2"]),
    (Tag(&qwen::MIMO), &["mimo"]),
    (Tag(&hermes::LONGCAT), &["longcat"]),
    (Tag(&hunyuan::HUNYUAN), &["hy_v4"]),
    (Tag(&plamo::PLAMO), &["plamo3"]),
    (
        JsonFallback,
        &[
            "apertus",
            "ernie45",
            "functiongemma",
            "gigachat3",
            "granite",
            "granite-20b-fc",
            "granite4",
            "hunyuan_a13b",
            "hy_v3",
            "internlm",
            "lfm2",
            "llama4_pythonic",
            "minicpm5",
            "olmo3",
            "phi4_mini_json",
            "pythonic",
            "seed_oss",
            "step3",
            "xlam",
            "zaya",
            "zaya_xml",
        ],
    ),
    (
        NoGrammar,
        &["dots", "gemma4", "inkling", "k2_horizon", "minimax_m3", "muse", "muse_glimmer", "musespark", "poolside_v1"],
    ),
    (OwnRules, &["beam", "cohere_command3", "cohere_command4", "hf", "mistral"]),
];

impl Parser {
    /// Every parser of vLLM 0.35, those with a structural tag first.
    pub fn all() -> impl Iterator<Item = Self> {
        PARSERS.iter().flat_map(|&(support, names)| names.iter().map(move |&name| Self { name, support }))
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|parser| parser.name == name)
    }

    pub fn family(self) -> Option<&'static Family> {
        match self.support {
            Tag(family) => Some(family),
            JsonFallback | NoGrammar | OwnRules => None,
        }
    }

    /// Whether a forced call gets the JSON fallback when there is no tag.
    pub(crate) fn falls_back_to_json(self) -> bool {
        match self.support {
            Tag(_) => !matches!(self.name, "glm45" | "glm47" | "ling3" | "plamo3" | "kimi_k2" | "kimi_k3" | "hy_v4"),
            JsonFallback => true,
            NoGrammar | OwnRules => false,
        }
    }
}
