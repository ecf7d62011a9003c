use maskscope_analysis::{Backend, Enforcement, Error, Gate, Session, TokenId, Tokenizer, Verdict};
use maskscope_case::{Call, Output, Reply};
use serde_json::json;

use crate::support::*;

fn choice() -> Session {
    session("", json!({"structured_outputs": {"choice": ["ab", "ac"]}}))
}

#[test]
fn steps_end_with_the_refusal_the_stop_token_or_one_past_the_end() {
    let mut session = choice();
    let mut outline = |text| {
        let trace = session.trace_text(text).unwrap();
        let allowed: Vec<_> = trace.steps.iter().map(|step| step.allowed).collect();
        (trace.verdict.unwrap(), trace.rejected_at_byte, allowed)
    };
    assert_eq!(outline("ab"), (Verdict::Accepted, None, vec![1, 2, 1]));
    assert_eq!(outline("a"), (Verdict::Incomplete, None, vec![1, 2]));
    assert_eq!(outline("axyz"), (Verdict::Rejected, Some(1), vec![1, 2]));
    assert_eq!(outline("ab<|stop|>more"), (Verdict::Accepted, None, vec![1, 2, 1]));
    assert_eq!(outline("a<|stop|>"), (Verdict::Rejected, Some(1), vec![1, 2]));
}

#[test]
fn a_grammar_that_reads_whole_tokens_says_where_its_masks_can_differ() {
    assert!(choice().overview().not_modelled.is_empty());
    let session = session("", json!({"structured_outputs": {"grammar": "root ::= ExcludeToken(1)* \"end\""}}));
    assert!(session.overview().not_modelled[0].contains("XGrammar can lose one of the two readings"));
}

#[test]
fn a_step_has_the_checksum_of_its_bits() {
    let steps = choice().trace_text("a").unwrap().steps;
    // Python: zlib.crc32(bytes(12) + b"\x02" + bytes(20)), which is 257 bits with only that of `a` set.
    assert_eq!(steps[0].mask_crc32, 2_662_874_096);
    assert_eq!((steps[0].forced, steps[1].forced), (true, false));
}

#[test]
fn the_refused_byte_may_lie_inside_a_token() {
    let mut session = smollm2("", json!({"structured_outputs": {"choice": ["weapon"]}}));
    let trace = session.trace_text("weather").unwrap();
    assert_eq!((trace.token_ids.len(), trace.rejected_at_byte), (1, Some(3)));
}

#[test]
fn the_schema_gives_its_verdict_whatever_the_grammar_said() {
    let mut session = session("hermes", json!({"tools": [loose(weather())]}));
    assert_eq!(session.overview().backend, Backend::None);
    assert_eq!(session.overview().tools[0].enforcement, Enforcement::Unconstrained);
    let sound = hermes_call("get_weather", r#"{"location": "Oslo"}"#);
    let wrong = hermes_call("get_weather", r#"{"location": "Oslo", "days": 10}"#);
    let mut verdict = |text: &str| session.trace_text(text).unwrap().schema_valid;
    assert_eq!(verdict(&sound), Some(true));
    assert_eq!(verdict(&format!("{sound}{wrong}")), Some(false));
    assert_eq!(verdict(&hermes_call("get_weather", "{location: 1}")), Some(false));
    assert_eq!(verdict(&hermes_call("other", "{}")), None);
    assert_eq!(verdict("No call."), None);
    let trace = session.trace_text(&wrong).unwrap();
    let error = &trace.schema_errors[0];
    assert_eq!(trace.verdict, None);
    assert_eq!((&*error.pointer, &*error.instance), ("/tools/0/function/parameters/properties/days/maximum", "/days"));
}

#[test]
fn a_stop_token_is_no_part_of_the_answer() {
    let mut session = session("", json!({"response_format": {"type": "json_object"}}));
    assert_eq!(session.trace_text("{}<|stop|>").unwrap().schema_valid, Some(true));
}

#[test]
fn the_grammar_starts_where_reasoning_ends() {
    let request = json!({"tools": [weather()], "tool_choice": "required"});
    let server = json!({"tool_call_parser": "hermes", "reasoning_parser": "qwen3"});
    let mut session = Session::new(&request, &server, &Tokenizer::bytes()).unwrap();
    let call = hermes_call("get_weather", r#"{"location": ""}"#);
    let mut outline = |text: &str| session.trace_text(text).map(|trace| (trace.gate.unwrap(), trace.verdict.unwrap()));
    assert_eq!(outline(&format!("hm</think>{call}")), Ok((Gate::StartsAt(3), Verdict::Accepted)));
    assert_eq!(outline(&format!("hm{call}")), Ok((Gate::StartsAt(2), Verdict::Accepted)));
    assert_eq!(outline("hm</think>No."), Ok((Gate::StartsAt(3), Verdict::Rejected)));
    assert_eq!(outline("hm"), Ok((Gate::NeverStarts, Verdict::Accepted)));
}

#[test]
fn an_opener_that_cannot_start_the_grammar_is_masked_during_reasoning() {
    let request = json!({"response_format": {"type": "json_object"}});
    let mut session = Session::new(&request, &json!({"reasoning_parser": "qwen3"}), &Tokenizer::bytes()).unwrap();
    let trace = session.trace_text("hm<tool_call>").unwrap();
    assert_eq!(trace.rejected_at_byte, Some(2));
    assert_eq!(trace.steps[0].allowed as usize, session.overview().vocabulary.size - 1);
}

#[test]
fn a_compile_error_names_the_tool_and_the_keyword() {
    let broken = tool("grep", json!({"word": {"type": "string", "pattern": r"\bx"}}), &[]);
    let mut session = session("hermes", json!({"tools": [weather(), broken]}));
    let error = session.overview().error.clone().unwrap();
    assert_eq!(session.overview().backend, Backend::Error);
    assert_eq!((error.tool.as_deref(), error.keyword.as_deref()), (Some("grep"), Some("pattern")));
    assert_eq!(error.pointer, "/tools/1/function/parameters/properties/word/pattern");
    assert!(matches!(session.step(&[]), Err(Error::NoMasks(_))));
}

#[test]
fn markers_say_how_many_tokens_they_take() {
    let request = json!({"tools": [weather()]});
    let lengths = |session: Session| session.overview().markers.iter().map(|marker| marker.tokens).collect::<Vec<_>>();
    assert_eq!(lengths(session("hermes", request.clone())), [1, 1]);
    assert_eq!(lengths(smollm2("hermes", request)), [5, 5]);
}

#[test]
fn an_ignored_guided_field_is_traced_with_a_warning() {
    let mut session = session("", json!({"guided_choice": ["yes"]}));
    assert_eq!(session.overview().backend, Backend::None);
    assert!(session.overview().warnings.iter().any(|warning| warning.text.contains("guided_choice")));
    assert_eq!(session.trace_text("no").unwrap().verdict, Some(Verdict::Rejected));
}

#[test]
fn a_request_for_llguidance_asks_for_it() {
    let session = session("", json!({"structured_outputs": {"json": {"type": "integer", "multipleOf": 5}}}));
    let overview = session.overview();
    assert_eq!((overview.backend, overview.needs_guidance, overview.has_masks), (Backend::Guidance, true, false));
}

#[test]
fn a_parsed_reply_is_rebuilt_in_the_familys_format() {
    let call = Call { name: "get_weather".into(), arguments: r#"{"location": "Oslo", "days": 2}"#.into() };
    let reply = Output::Reply(Reply { calls: vec![call], ..Reply::default() });
    let trace = session("qwen3_coder", json!({"tools": [weather()]})).trace_output(&reply).unwrap();
    assert!(trace.text.contains("<parameter=days>\n2\n</parameter>"), "{}", trace.text);
    assert_eq!((trace.verdict, trace.schema_valid, trace.notes.len()), (Some(Verdict::Accepted), Some(true), 1));
}

#[test]
fn unusable_settings_and_ids_are_named() {
    let failure = |server| Session::new(&json!({}), &server, &SMOLLM2).err().unwrap().to_string();
    assert!(failure(json!({"tool_strict_level": "all"})).contains("in `tool_strict_level`"));
    assert!(failure(json!({"vocab_size": 0})).contains("`vocab_size`"));
    assert!(failure(json!({"stop_token_ids": [151_645]})).contains("stop token 151645"));
    assert!(choice().trace(&[TokenId(9999)]).unwrap_err().to_string().contains("token id 9999"));
}

#[test]
fn a_long_output_is_traced_whole() {
    let mut session = smollm2("hermes", json!({"tools": [weather()]}));
    let start = session.encode("<tool_call>\n{\"name\": \"get_weather\", \"arguments\": {\"location\": \"").unwrap();
    let tokens = [start, session.encode(" far").unwrap().repeat(100_000), session.encode("\n").unwrap()].concat();
    let trace = session.trace(&tokens).unwrap();
    assert_eq!((trace.steps.len(), trace.refused_step()), (tokens.len(), Some(tokens.len() - 1)));
}
