use maskscope_analysis::{Session, Tokenizer, Verdict};
use serde_json::json;

use crate::support::*;

#[test]
fn forced_text_runs_to_the_next_choice() {
    let mut session = smollm2("kimi_k2", json!({"tools": [weather()], "tool_choice": "required"}));
    let forced = session.forced(&[]).unwrap();
    assert_eq!((&forced.text, forced.complete), (&kimi_start("get_weather"), false));
    assert_eq!(forced.token_ids(), session.encode(&forced.text).unwrap());
    assert_eq!(session.forced(&forced.token_ids()).unwrap().text, "");
}

#[test]
fn forced_text_never_ends_in_half_a_character() {
    let mut session = session("", json!({"structured_outputs": {"choice": ["cé", "cè"]}}));
    assert_eq!(session.forced(&[]).unwrap().text, "c");
}

#[test]
fn the_shortest_finish_has_only_what_is_required() {
    let mut session = smollm2("hermes", json!({"tools": [weather()]}));
    let prefix = session.encode("<tool_call>\n{\"name\": \"get").unwrap();
    let rest = session.finish(&prefix).unwrap();
    assert_eq!((&*rest.text, rest.complete), ("_weather\", \"arguments\": {\"location\":\"\"}}\n</tool_call>", true));
}

#[test]
fn text_that_encodes_to_a_masked_token_is_spelled_out() {
    let mut session = smollm2("", json!({"structured_outputs": {"choice": ["a<|im_start|>b<|im_end|>"]}}));
    let rest = session.finish(&[]).unwrap();
    assert_eq!(rest.text, "a<|im_start|>b<|im_end|>");
    assert_eq!(session.trace(&rest.token_ids()).unwrap().verdict, Some(Verdict::Accepted));
    assert_eq!(session.trace_text(&rest.text).unwrap().verdict, Some(Verdict::Rejected));
}

#[test]
fn finishing_ends_reasoning_first() {
    let request = json!({"structured_outputs": {"choice": ["yes"]}});
    let mut session = Session::new(&request, &json!({"reasoning_parser": "deepseek_r1"}), &Tokenizer::bytes()).unwrap();
    assert_eq!(session.finish(&[]).unwrap().text, "</think>yes");
}

#[test]
fn a_seed_decides_the_sample() {
    let request = json!({"tools": [weather(), booking()]});
    let samples = || {
        let mut session = smollm2("hermes", request.clone());
        (0..12).map(|seed| session.sample(&[], seed).unwrap().text).collect::<Vec<_>>()
    };
    let texts = samples();
    assert_eq!(texts, samples());
    for name in ["get_weather", "book"] {
        assert!(texts.iter().any(|text| text.contains(name)), "no sample calls {name}");
    }
}

#[test]
fn an_absurd_minimum_is_refused() {
    let schema = json!({"type": "string", "minLength": 500_000});
    let mut session = session("", json!({"structured_outputs": {"json": schema}}));
    assert!(session.finish(&[]).unwrap_err().to_string().contains("the limit is"));
}
