//! From what the model wrote.

use maskscope_case::{Observation, Output};
use maskscope_diagnose::{Mark, Stage};
use serde_json::json;

use crate::{case, causes, diagnose, fixed, hermes, outline, parser, plain, request, strict};

#[test]
fn the_masks_decide_whose_fault_a_broken_call_is() {
    let bad_seats = hermes(r#"{"port": "A", "seats": "two"}"#);
    assert_eq!(outline(&causes(plain(), parser("hermes"), &bad_seats)), ["model schema-miss: Mark `book` strict"]);

    let after = diagnose(&fixed(&case(plain(), parser("hermes"), &[&bad_seats]))).outputs.remove(0);
    assert!(after.causes[0].prevented && after.causes[0].step.is_some(), "{after:?}");
    assert_eq!(after.stages.masks, Mark::Sound);

    let unique = strict(request(
        &json!({"decks": {"type": "array", "items": {"type": "integer"}, "uniqueItems": true}}),
        &json!({}),
    ));
    let leak = causes(unique, parser("hermes"), &hermes(r#"{"port": "A", "decks": [1, 1]}"#));
    assert_eq!(outline(&leak), ["grammar schema-miss"]);
    assert_eq!(leak[0].pointer.as_deref(), Some("/tools/0/function/parameters/properties/decks/uniqueItems"));

    let out_of_order = hermes(r#"{"seats": 2, "port": "A"}"#);
    assert_eq!(causes(strict(plain()), parser("hermes"), &out_of_order)[0].code, "blocked");
    assert_eq!(causes(plain(), parser("hermes"), &out_of_order), []);
}

#[test]
fn a_forced_choice_can_go_unenforced() {
    let request = request(&json!({}), &json!({"tool_choice": {"type": "function", "function": {"name": "book"}}}));
    let server = json!({"vllm": "0.28", "tool_call_parser": "glm47", "reasoning_parser": "glm47"});
    assert_eq!(
        outline(&causes(request, server, "Why not.</think>Ahoy.")),
        ["request choice-not-enforced: Upgrade to vLLM 0.35"]
    );
}

#[test]
fn bare_arguments_are_read_as_a_call() {
    let arguments = r#"{"port": "Bodø"}}"#;
    let ollama =
        json!({"error": format!("error parsing tool call: raw='{arguments}', err=invalid character")}).to_string();
    for pasted in [arguments, &ollama] {
        assert_eq!(
            outline(&causes(plain(), parser("openai"), pasted)),
            ["model malformed-json: Mark `book` strict"],
            "{pasted}"
        );
    }
}

#[test]
fn a_stop_string_inside_a_call_is_the_requests_fault() {
    let request = request(&json!({}), &json!({"stop": ["\"seats"]}));
    let case = case(request, parser("hermes"), &[&hermes(r#"{"port": "A", "seats": 2}"#)]);
    assert_eq!(outline(&diagnose(&case).outputs[0].causes)[0], "request stop-string: Remove `stop`");
    assert_eq!(diagnose(&fixed(&case)).leading(), None);
}

#[test]
fn the_parsers_own_rules_are_causes() {
    let closer =
        "<tool_call>\n<function=book>\n<parameter=port>\na</parameter>b\n</parameter>\n</function>\n</tool_call>";
    assert_eq!(outline(&causes(plain(), parser("qwen3_coder"), closer))[0], "parser closer-in-value");

    let unclosed = format!("Let me see. {}", hermes(r#"{"port": "A"}"#));
    let server = json!({"tool_call_parser": "hermes", "reasoning_parser": "deepseek_r1"});
    assert_eq!(causes(plain(), server, &unclosed)[0].code, "call-in-reasoning");
}

#[test]
fn a_loop_is_named_before_the_limit() {
    let cut_off = |request, text: String| {
        let mut case = case(request, parser("hermes"), &[]);
        let mut observation = Observation::from(Output::Text(text));
        observation.finish_reason = Some("length".to_owned());
        case.set_observations(vec![observation]);
        outline(&diagnose(&case).outputs[0].causes)
    };
    let answer =
        json!({"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": {"type": "object"}}}});
    let spaces = cut_off(answer, format!("{{\"a\": 1{}", "\n ".repeat(100)));
    assert_eq!(spaces, ["grammar whitespace-loop: Forbid whitespace in JSON", "limit cut-off"]);
    assert_eq!(cut_off(plain(), "and so on, ".repeat(40)), ["model repetition", "limit cut-off"]);
}

#[test]
fn any_damage_gets_an_answer_that_holds_together() {
    let mut rng = fastrand::Rng::with_seed(14);
    let xml = "<tool_call>\n<function=book>\n<parameter=port>\nBodø\n</parameter>\n</function>\n</tool_call>";
    let samples = [
        ("hermes", hermes(r#"{"port": "Bodø", "seats": 2}"#)),
        ("qwen3_coder", xml.to_owned()),
        ("pythonic", r#"[book(port="Bodø")]"#.to_owned()),
    ];
    for round in 0..150 {
        let (name, sound) = &samples[round % samples.len()];
        let mut characters: Vec<char> = sound.chars().collect();
        let start = rng.usize(..characters.len());
        let is_cut_off = rng.bool();
        characters.drain(start..if is_cut_off { characters.len() } else { rng.usize(start..characters.len()) });
        let mut observation = Observation::from(Output::Text(characters.into_iter().collect()));
        observation.finish_reason = is_cut_off.then(|| "length".to_owned());
        let mut case = case(if rng.bool() { plain() } else { strict(plain()) }, parser(name), &[]);
        case.set_observations(vec![observation]);

        let output = diagnose(&case).outputs.remove(0);
        assert_eq!(output.causes.iter().any(|cause| cause.stage == Stage::Limit), is_cut_off, "{output:?}");
        for cause in &output.causes {
            assert!(
                cause.span.clone().is_none_or(|span| output.text.as_ref().unwrap().get(span).is_some()),
                "{output:?}"
            );
            assert!(cause.pointer.as_ref().is_none_or(|pointer| case.request.pointer(pointer).is_some()), "{output:?}");
        }
    }
}

#[test]
fn what_leaves_the_call_intact_is_a_note() {
    let spaced = "<tool_call>book\n<arg_key>port</arg_key>\n<arg_value>A</arg_value>\n</tool_call>";
    let output = diagnose(&case(plain(), parser("glm45"), &[spaced])).outputs.remove(0);
    assert_eq!(output.causes, []);
    assert!(output.notes.iter().any(|note| note.contains("space this call differently")), "{output:?}");
}

#[test]
fn calls_that_differ_in_the_stream_have_a_parser_cause() {
    let escaped = causes(plain(), parser("hermes"), &hermes(r#"{"port":"Bod\u00f8"}"#));
    assert_eq!(outline(&escaped), ["parser spacing-differs-in-stream"]);
}
