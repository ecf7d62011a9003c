//! The second opinion, with both real engines.

use maskscope_analysis::{Backend, SecondOpinion, Side, Tokenizer, Verdict};
use maskscope_guidance::Llguidance;
use serde_json::{Value, json};

use crate::session;

fn tool_opinion(parameters: &Value, output: &str) -> SecondOpinion {
    let request = json!({"tools": [{"type": "function", "function": {"name": "f", "parameters": parameters}}]});
    let engine = Llguidance::default();
    let session = session(&request, &json!({"tool_call_parser": "hermes"}), &Tokenizer::bytes(), &engine);
    session.second_opinion(&session.opinion_subjects()[0], &[output], &Tokenizer::bytes(), &engine).unwrap()
}

fn object(property: Value) -> Value {
    json!({"type": "object", "properties": {"a": property}, "required": ["a"], "additionalProperties": false})
}

#[test]
fn finds_the_keyword_that_one_engine_ignores() {
    let opinion = tool_opinion(&object(json!({"type": "string", "pattern": "^[a-z]+$", "maxLength": 2})), "");
    let leak = &opinion.differences[0];
    assert_eq!((leak.allowed_by, leak.schema_valid), (Side::Xgrammar, Some(false)));
    assert_eq!(
        (&*leak.pointer, &leak.text[leak.span.clone()]),
        ("/tools/0/function/parameters/properties/a/maxLength", "a")
    );
}

#[test]
fn the_search_reaches_later_properties() {
    let mut schema = object(json!({"type": "integer"}));
    for name in ["b", "c", "d"] {
        schema["properties"][name] = json!({"type": "boolean"});
    }
    schema["properties"]["last"] = json!({"type": "string", "pattern": "^x+$", "maxLength": 1});
    assert!(tool_opinion(&schema, "").differences[0].pointer.ends_with("/properties/last/maxLength"));
}

#[test]
fn every_difference_is_accepted_by_its_engine_alone() {
    let (engine, bytes) = (Llguidance::default(), Tokenizer::bytes());
    let mut seen = 0;
    for schema in [
        json!({"type": "object", "properties": {"a": {"type": "string"}, "b": {"type": "number", "minimum": 1.5}}}),
        json!({"type": "array", "items": {"anyOf": [{"$ref": "#"}, {"type": "string", "format": "date"}]}}),
        object(json!({"type": "integer", "multipleOf": 7})),
    ] {
        let tag = json!({"response_format": {"type": "structural_tag", "format": {"type": "json_schema", "json_schema": schema}}});
        let plain = json!({"structured_outputs": {"json": schema}});
        let mut xgrammar = session(&tag, &json!({}), &bytes, &engine);
        let mut llguidance =
            session(&plain, &json!({"structured_outputs_config": {"backend": "guidance"}}), &bytes, &engine);
        for difference in tool_opinion(&schema, "").differences {
            let accepts = [&mut xgrammar, &mut llguidance]
                .map(|session| session.trace_text(&difference.text).unwrap().verdict == Some(Verdict::Accepted));
            assert_eq!(
                accepts,
                [Side::Xgrammar, Side::Llguidance].map(|side| side == difference.allowed_by),
                "{difference:?}"
            );
            seen += 1;
        }
    }
    assert!(seen >= 6, "{seen}");
}

#[test]
fn says_which_engine_refuses_a_schema() {
    let opinion = tool_opinion(&object(json!({"type": "array", "uniqueItems": true})), "");
    assert_eq!((opinion.xgrammar.compiles, opinion.llguidance.compiles), (true, false));
    assert!(opinion.llguidance.problem.unwrap().contains("uniqueItems"));
}

#[test]
fn compares_a_calls_arguments_step_by_step() {
    let call = "<tool_call>\n{\"name\": \"f\", \"arguments\": {\"a\": 8}}\n</tool_call>";
    let opinion = tool_opinion(&object(json!({"type": "integer", "multipleOf": 7, "allOf": [{}]})), call);
    let comparison = &opinion.comparisons[0];
    assert_eq!((&*comparison.text, comparison.llguidance), ("{\"a\": 8}", Verdict::Rejected));
    assert_eq!(comparison.steps.last().unwrap().refused_by, [Side::Llguidance]);
}

#[test]
fn on_lark_llguidance_is_labelled_an_approximation() {
    let request = json!({"structured_outputs": {"grammar": "start: WORD \"a\"\nWORD: /[ab]+/"}});
    let (engine, bytes) = (Llguidance::default(), Tokenizer::bytes());
    let session = session(&request, &json!({}), &bytes, &engine);
    assert_eq!(session.overview().backend, Backend::Xgrammar);
    let opinion = session.second_opinion(&session.opinion_subjects()[0], &["ba"], &bytes, &engine).unwrap();
    assert!(opinion.summary.contains("approximation"));
    let comparison = &opinion.comparisons[0];
    assert_eq!((comparison.xgrammar, comparison.llguidance), (Verdict::Accepted, Verdict::Incomplete));
}
