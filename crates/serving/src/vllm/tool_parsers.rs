//! vLLM's values of `--tool-call-parser`. A row holds all that is known of one.

use maskscope_formats::Family;
use maskscope_formats::family::*;

use crate::Conversion::{FromText, Retypes};
use crate::parser::Quirk::{BuildsEmptyTag, ChatToolsOnly, NamedNeedsTag, NoTagForAuto, SwallowsTagErrors};
use crate::parser::Untagged;
use crate::{Parser, ReasoningKind as R, StrictLevel, Support, ToolParserKind as K, Version};

const fn tag(name: &'static str, family: &'static Family) -> Parser {
    Parser::new(name, Support::Tag(family))
}

const fn json(name: &'static str) -> Parser {
    Parser::new(name, Support::JsonFallback)
}

const fn free(name: &'static str) -> Parser {
    Parser::new(name, Support::NoGrammar)
}

const fn own(name: &'static str) -> Parser {
    Parser::new(name, Support::OwnRules)
}

// Rows that several names share.
const HERMES: Parser = tag("hermes", &hermes::HERMES).kind(K::Hermes).quirks(&[BuildsEmptyTag]);
const QWEN_XML: Parser = tag("", &qwen::QWEN3_CODER).converts(FromText);
const QWEN3: Parser =
    QWEN_XML.kind(K::Qwen3).same_engine(&[R::Qwen3, R::Mimo]).preset("Qwen/Qwen3-Coder-30B-A3B-Instruct");
const GLM_PAIRS: Parser = tag("", &glm::GLM).converts(FromText).untagged(Untagged::OwnFormat);
const GLM: Parser = GLM_PAIRS.kind(K::Glm).level(StrictLevel::Function).same_engine(&[R::Glm]);
const LLAMA: Parser = tag("", &llama::LLAMA).kind(K::LlamaJson).converts(Retypes);
const LLAMA_3: &str = "meta-llama/Llama-3.1-8B-Instruct";
const LLAMA_4: &str = "meta-llama/Llama-4-Scout-17B-16E-Instruct";

pub(super) static TOOL_PARSERS: &[Parser] = &[
    HERMES.preset("Qwen/Qwen3-8B"),
    HERMES.alias("qwen3_json").since(32).preset("Qwen/Qwen3-8B"),
    HERMES.alias("ripple").kind(K::Ripple).since(34).converts(Retypes),
    QWEN3.alias("qwen3_coder"),
    QWEN3.alias("qwen3_xml"),
    QWEN_XML.alias("step3p5").kind(K::Step3p5).before(32, Support::JsonFallback).preset("stepfun-ai/Step-3.5-Flash"),
    QWEN_XML.alias("step5").kind(K::Step5).since(33),
    QWEN_XML.alias("granite_toolcall_parser").kind(K::GraniteToolCall).since(34),
    tag("qwen4", &qwen::QWEN3_CODER).since(36),
    tag("kimi_k2", &kimi_k2::KIMI_K2)
        .kind(K::KimiK2)
        .converts(Retypes)
        .untagged(Untagged::ParsedAsJson)
        .same_engine(&[R::KimiK2])
        .preset("moonshotai/Kimi-K2-Instruct"),
    tag("kimi_k3", &kimi_k3::KIMI_K3)
        .kind(K::KimiK3)
        .since(27)
        .untagged(Untagged::NoGrammar)
        .quirks(&[NamedNeedsTag, BuildsEmptyTag])
        .preset("moonshotai/Kimi-K3"),
    tag("deepseek_v3", &deepseek::V3).kind(K::DeepSeekV3).preset("deepseek-ai/DeepSeek-R1-0528"),
    tag("deepseek_v31", &deepseek::V3_1).kind(K::DeepSeekV31).preset("deepseek-ai/DeepSeek-V3.1"),
    tag("deepseek_v32", &dsml::V3_2).kind(K::DeepSeekV32).converts(Retypes).preset("deepseek-ai/DeepSeek-V3.2"),
    tag("deepseek_v4", &dsml::V4)
        .kind(K::DeepSeekV4)
        .converts(Retypes)
        .same_engine(&[R::DeepSeekV4])
        .preset("deepseek-ai/DeepSeek-V4-Flash"),
    tag("deepseek_v41", &dsml::V4_1)
        .kind(K::DeepSeekV41)
        .since(30)
        .converts(Retypes)
        .preset("deepseek-ai/DeepSeek-V4.1-Flash"),
    GLM.alias("glm45").preset("zai-org/GLM-4.5"),
    GLM.alias("glm47").preset("zai-org/GLM-4.7"),
    GLM_PAIRS.alias("ling3").kind(K::Ling3).since(28).same_engine(&[R::Ling3]).preset("inclusionAI/Ling-3.0-Flash"),
    tag("openai", &harmony::HARMONY).kind(K::GptOss).before(27, Support::NoGrammar).preset("openai/gpt-oss-20b"),
    LLAMA.alias("llama3_json").preset(LLAMA_3),
    LLAMA.alias("llama4_json").preset(LLAMA_4),
    tag("minimax_m2", &minimax::MINIMAX)
        .kind(K::MinimaxM2)
        .converts(FromText)
        .same_engine(&[R::MinimaxM2])
        .quirks(&[BuildsEmptyTag])
        .preset("MiniMaxAI/MiniMax-M2"),
    tag("mimo", &qwen::MIMO)
        .kind(K::Mimo)
        .before(32, Support::Tag(&qwen::QWEN3_CODER))
        .converts(FromText)
        .same_engine(&[R::Qwen3, R::Mimo])
        .preset("XiaomiMiMo/MiMo-V2-Flash"),
    tag("longcat", &hermes::LONGCAT)
        .kind(K::Longcat)
        .before(32, Support::Tag(&hermes::HERMES))
        .quirks(&[BuildsEmptyTag])
        .preset("meituan-longcat/LongCat-Flash-Chat"),
    tag("hy_v4", &hunyuan::HUNYUAN)
        .kind(K::HyV4)
        .since(29)
        .untagged(Untagged::OwnFormat)
        .quirks(&[NoTagForAuto, SwallowsTagErrors, ChatToolsOnly])
        .preset("tencent/Hy4-preview"),
    tag("plamo3", &plamo::PLAMO).kind(K::Plamo3).since(32).untagged(Untagged::OwnFormat),
    json("apertus").kind(K::Apertus),
    json("ernie45").kind(K::Ernie45),
    json("functiongemma").kind(K::FunctionGemma).preset("google/functiongemma-270m-it"),
    json("gigachat3").kind(K::GigaChat3),
    json("granite").kind(K::Granite),
    json("granite-20b-fc").kind(K::Granite20bFc),
    json("granite4").kind(K::Granite4),
    json("hunyuan_a13b").kind(K::HunyuanA13b),
    json("hy_v3").kind(K::HyV3),
    json("internlm").kind(K::Internlm),
    json("jamba").gone_in(35),
    json("lfm2").kind(K::Lfm2),
    json("llama4_pythonic").kind(K::Llama4Pythonic).preset(LLAMA_4),
    json("minicpm5").kind(K::MiniCpm5),
    json("olmo3").kind(K::Olmo3),
    json("phi4_mini_json").kind(K::Phi4MiniJson),
    json("pythonic").kind(K::Pythonic).preset(LLAMA_3),
    json("seed_oss").kind(K::SeedOss).same_engine(&[R::SeedOss]),
    json("step3").kind(K::Step3),
    json("xlam").kind(K::Xlam),
    json("zaya").kind(K::Zaya).since(34),
    json("zaya_xml").kind(K::Zaya).since(34),
    free("dots").kind(K::Dots).since(28).before(32, Support::JsonFallback),
    free("gemma4").kind(K::Gemma4),
    free("inkling").kind(K::Inkling).since(26).before(32, Support::JsonFallback).same_engine(&[R::Inkling]),
    free("k2_horizon").kind(K::K2Horizon).since(30),
    free("minimax_m3").kind(K::MinimaxM3),
    free("muse").kind(K::Muse).since(33),
    free("muse_glimmer").kind(K::MuseGlimmer).since(28),
    free("musespark").kind(K::Muse).since(34),
    free("musespark1x").since(33).gone_in(34),
    free("poolside_v1").kind(K::PoolsideV1),
    own("beam").kind(K::Beam).since(33),
    own("cohere_command3").kind(K::CohereCommand3),
    own("cohere_command4").kind(K::CohereCommand4),
    own("ergo").since(36),
    own("hf").kind(K::Hf).since(32),
    own("mistral").kind(K::Mistral),
];

pub(crate) fn tool_parsers(release: Version) -> impl Iterator<Item = Parser> {
    TOOL_PARSERS.iter().filter_map(move |parser| parser.in_release(release))
}
