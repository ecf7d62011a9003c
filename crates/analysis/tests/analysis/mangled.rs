//! Lint's parser findings, replayed through the public trace and parse.

use maskscope_analysis::lint::{Finding, Severity};
use maskscope_analysis::{Session, Tokenizer, Verdict};
use maskscope_case::{Observation, Output};
use serde_json::{Value, json};

use crate::lint::{linted, tool_case, with_property};

const PARAMETERS: &str = "/tools/0/function/parameters";

/// Fails unless the grammar accepts the witness, and the reply in question has other calls than it makes.
pub(crate) fn replay(session: &mut Session, finding: &Finding) {
    let witness = finding.witness.clone().unwrap();
    assert!(matches!(session.trace_text(&witness).unwrap().verdict, None | Some(Verdict::Accepted)), "{finding:?}");
    let mut observation = Observation::from(Output::Text(witness));
    observation.chunks.clone_from(&finding.witness_chunks);
    let parsed = session.parse_output(&observation).unwrap().parsed;
    let [whole, streamed] = [parsed.whole, parsed.streamed].map(|reply| {
        let read = |arguments: &str| serde_json::from_str::<Value>(arguments).unwrap_or_default();
        let calls = reply.calls.iter().map(|call| json!({"name": call.name, "arguments": read(&call.arguments)}));
        (calls.collect::<Vec<_>>(), reply.content.unwrap_or_default().trim().to_owned())
    });
    match finding.witness_chunks.is_empty() {
        true => assert_ne!(whole.0, finding.witness_calls, "{finding:?}"),
        false => assert!(whole.0 == finding.witness_calls && streamed != whole, "{finding:?}"),
    }
}

/// The code and place of each parser fault that is no mere note.
fn faults(case: &Value) -> Vec<String> {
    let findings = linted(case).findings.into_iter();
    let proved = findings.filter(|it| !it.witness_calls.is_empty() && it.severity != Severity::Note);
    proved.map(|it| format!("{} {}", it.code, it.pointer.trim_start_matches(PARAMETERS))).collect()
}

fn behind_reference(schema: Value) -> Value {
    let mut parameters = with_property(json!({"$ref": "#/$defs/It"}));
    parameters["$defs"] = json!({"It": schema});
    parameters
}

#[test]
fn a_type_is_lost_only_under_the_parsers_that_lose_it() {
    let lost = ["type-lost /properties/value"];
    for (parser, of_number, of_object) in
        [("qwen3_coder", true, true), ("glm47", true, true), ("kimi_k2", true, false), ("hermes", false, false)]
    {
        for (schema, is_lost) in
            [(json!({"type": "integer"}), of_number), (with_property(json!({"type": "string"})), of_object)]
        {
            assert_eq!(faults(&tool_case(parser, behind_reference(schema))), lost[..usize::from(is_lost)], "{parser}");
        }
    }
}

#[test]
fn a_lost_type_is_placed_at_its_own_property_however_deep() {
    let item = json!({"type": "object", "properties": {"name": {"type": "string"}, "version": {"const": 2}}});
    let case = tool_case("kimi_k2", with_property(json!({"type": "array", "items": item})));
    assert_eq!(faults(&case), ["type-lost /properties/value/items/properties/version"]);
}

#[test]
fn a_schema_without_properties_at_its_top_gets_one_finding() {
    let members = json!({"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "boolean"}}});
    let case = tool_case("qwen3_coder", json!({"$ref": "#/$defs/It", "$defs": {"It": members}}));
    assert_eq!(faults(&case), ["type-lost "]);
}

#[test]
fn a_bare_value_that_may_be_a_string_is_no_fault() {
    let either = json!({"anyOf": [{"const": 7}, {"type": "string"}]});
    assert_eq!(faults(&tool_case("qwen3_coder", with_property(either))), [""; 0]);
}

#[test]
fn a_parser_with_no_grammar_is_searched_after_its_reasoning() {
    for (parser, reasoning) in [("qwen3_coder", Some("qwen3")), ("qwen3_coder", None), ("gemma4", None)] {
        let mut case = tool_case(parser, behind_reference(json!({"type": "integer"})));
        case["request"]["tools"][0]["function"]["strict"] = Value::Null;
        case["server"]["reasoning_parser"] = json!(reasoning);
        assert_eq!(faults(&case), ["type-lost /properties/value"], "{parser}");
    }
}

#[test]
fn only_the_named_tool_is_searched_and_only_where_its_parser_is_known() {
    let mut case = tool_case("qwen3_coder", behind_reference(json!({"type": "integer"})));
    for (release, found) in [("0.28", 0), ("0.35", 1), ("0.36", 1)] {
        case["server"]["vllm"] = json!(release);
        assert_eq!(faults(&case).len(), found, "{release}");
    }
    assert!(linted(&case).findings.iter().any(|it| it.code == "type-lost" && it.message.contains("is assumed")));

    let tool = |name| json!({"type": "function", "function": {"name": name, "parameters": {"type": "object"}}});
    let request =
        json!({"tools": [tool("a"), tool("b")], "tool_choice": {"type": "function", "function": {"name": "b"}}});
    assert_eq!(faults(&json!({"request": request, "server": {"tool_call_parser": "pythonic"}})), [""; 0]);
}

#[test]
fn a_chunk_witness_is_sound_a_token_at_a_time() {
    let case = tool_case("deepseek_v31", with_property(json!({"type": "string"})));
    let finding = linted(&case).findings.into_iter().find(|it| it.code == "chunks-change-reply").unwrap();
    let mut session = Session::new(&case["request"], &case["server"], &Tokenizer::bytes()).unwrap();
    assert!(finding.witness_chunks[0] > 1);
    assert!(session.parse_output(&Output::Text(finding.witness.unwrap()).into()).unwrap().sound);
}
