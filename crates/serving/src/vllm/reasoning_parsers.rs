//! vLLM's values of `--reasoning-parser`. A row holds all that is known of one.

use crate::reasoning::{Ends, Switch};
use crate::{ReasoningKind as K, ReasoningParser, Version};

const ENABLE_THINKING: Switch = Switch { keys: &["enable_thinking"], ..Switch::ALWAYS };
const EITHER_KEY: Switch = Switch { keys: &["thinking", "enable_thinking"], ..Switch::ALWAYS };
const FIRST_KEY: Switch = Switch { first_wins: true, ..EITHER_KEY };
const KEY_OR_EFFORT: Switch = Switch { off_efforts: &["none"], ..EITHER_KEY };
const ON_REQUEST: Switch = Switch { by_default: false, ..EITHER_KEY };
const NO_THINK: Switch = Switch { off_efforts: &["no_think"], ..Switch::ALWAYS };
const CHAT_ML: &[&str] = &["<|im_start|>", "<|im_end|>"];

const fn row(name: &'static str, kind: K) -> ReasoningParser {
    ReasoningParser::new(name, kind)
}

const fn like_qwen(name: &'static str, kind: K) -> ReasoningParser {
    row(name, kind).or_at("<tool_call>").switch(ENABLE_THINKING).turns(CHAT_ML)
}

const fn like_glm(name: &'static str, kind: K) -> ReasoningParser {
    let turns = &["<|system|>", "<|user|>", "<|assistant|>", "<|observation|>"];
    row(name, kind).or_at("<tool_call>").switch(EITHER_KEY).turns(turns)
}

const fn cohere(name: &'static str, kind: K) -> ReasoningParser {
    let row = row(name, kind).between("<|START_THINKING|>", "<|END_THINKING|>");
    row.turns(&["<|CHATBOT_TOKEN|>"]).own_constraints()
}

const fn unknown(name: &'static str, kind: K) -> ReasoningParser {
    row(name, kind).ends(Ends::Unknown)
}

pub(super) static REASONING_PARSERS: &[ReasoningParser] = &[
    like_qwen("qwen3", K::Qwen3),
    like_qwen("qwen4", K::Other).since(36).switch(Switch { off_efforts: &["none", "off"], ..FIRST_KEY }),
    like_qwen("mimo", K::Mimo),
    like_qwen("nemotron_v3", K::NemotronV3),
    like_qwen("granite_thinking_parser", K::GraniteThinking).since(31),
    like_qwen("minicpmv", K::MiniCpmV).since(32).turns(&[]).opened_by_prompt(),
    like_qwen("step3p5", K::Step3p5).switch(Switch::ALWAYS).before(32, Ends::after("</think>")),
    like_qwen("zaya", K::Zaya).since(34).or_at("<zyphra_tool_call>"),
    like_qwen("seed_oss", K::SeedOss)
        .between("<seed:think>", "</seed:think>")
        .or_at("<seed:tool_call>")
        .turns(&["<seed:bos>", "<seed:eos>"]),
    like_glm("glm45", K::Glm),
    like_glm("glm47", K::Glm),
    like_glm("ling3", K::Ling3).since(28),
    row("deepseek_r1", K::DeepSeekR1),
    row("deepseek_v3", K::DeepSeekV3).switch(ON_REQUEST),
    row("deepseek_v4", K::DeepSeekV4).or_at("<｜DSML｜tool_calls>").switch(KEY_OR_EFFORT).opened_by_prompt(),
    row("deepseek_v41", K::DeepSeekV41)
        .since(30)
        .or_at("<｜DSML｜ calls>")
        .switch(KEY_OR_EFFORT)
        .opened_by_prompt()
        .turns(&["<｜User｜>", "<｜Assistant｜>"]),
    row("ernie45", K::Ernie45),
    row("gemma4", K::Gemma4)
        .between("<|channel>", "<channel|>")
        .or_at("<|tool_call>")
        .switch(Switch { by_default: false, ..ENABLE_THINKING })
        .opened_by_prompt()
        .turns(&["<|turn>", "<|tool_response>"]),
    row("granite", K::Granite).ends(Ends::Never),
    row("holo2", K::Holo2).switch(EITHER_KEY),
    row("hunyuan_a13b", K::HunyuanA13b).between("<think>\n", "</think>\n<answer>\n"),
    row("hy_v3", K::HyV3).switch(Switch { by_default: false, on_by_effort: true, ..NO_THINK }),
    row("hy_v4", K::HyV4).since(29).switch(NO_THINK),
    row("k2_horizon", K::K2Horizon).since(30).between("<ifm|think>", "</ifm|think>"),
    row("kimi_k2", K::KimiK2).or_at("<|tool_calls_section_begin|>").switch(EITHER_KEY),
    row("kimi_k3", K::KimiK3).since(27).between("<|open|>think<|sep|>", "<|close|>think<|sep|>").switch(FIRST_KEY),
    row("minimax_m2", K::MinimaxM2).or_at("<minimax:tool_call>"),
    row("minimax_m2_append_think", K::MinimaxM2AppendThink),
    row("minimax_m3", K::MinimaxM3).between("<mm:think>", "</mm:think>"),
    row("olmo3", K::Olmo3),
    row("openai_gptoss", K::GptOss).ends(Ends::AtOnce).before(27, Ends::after("<|channel|>final<|message|>")),
    row("plamo3", K::Plamo3)
        .since(32)
        .between("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>")
        .switch(ENABLE_THINKING),
    row("poolside_v1", K::PoolsideV1).switch(ON_REQUEST).turns(&["<assistant>"]),
    row("ripple", K::Ripple).since(34).ends(Ends::AtOnce),
    row("step3", K::Step3),
    row("step5", K::DeepSeekR1).since(33),
    cohere("cohere_command3", K::CohereCommand3),
    cohere("cohere_command4", K::CohereCommand4),
    unknown("beam", K::Beam).since(33).own_constraints(),
    unknown("ergo", K::Other).since(36),
    unknown("hf", K::Hf).since(32).own_constraints(),
    unknown("inkling", K::Inkling).since(26),
    unknown("mistral", K::Mistral).own_constraints(),
    unknown("muse", K::Muse).since(33),
    unknown("muse_glimmer", K::MuseGlimmer).since(28),
    unknown("musespark", K::Muse).since(34),
    unknown("musespark1x", K::Other).since(33).gone_in(34),
];

pub(crate) fn reasoning_parsers(release: Version) -> impl Iterator<Item = ReasoningParser> {
    REASONING_PARSERS.iter().filter_map(move |parser| parser.in_release(release))
}
