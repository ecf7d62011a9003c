use maskscope_case::Call;
use maskscope_diagnose::{Answer, Examiner, Symptom};
use maskscope_serving::{AssumeCompiles, Route, Target};
use serde_json::{Value, json};

use crate::{parser, plain};

fn examiner(request: &Value, route: Route) -> Examiner {
    Examiner::new(&Target::read(&parser("hermes")).unwrap().on(route).decide(request, &mut AssumeCompiles))
}

fn symptoms(examiner: &Examiner, arguments: &[&str], content: &str, finish_reason: &str) -> Vec<Symptom> {
    let calls: Vec<_> =
        arguments.iter().map(|it| Call { name: "book".to_owned(), arguments: (*it).to_owned() }).collect();
    examiner
        .examine(&Answer::new(&calls, content, Some(finish_reason)))
        .signs
        .into_iter()
        .map(|sign| sign.symptom)
        .collect()
}

#[test]
fn each_symptom_is_named_on_every_route() {
    let schema = plain()["tools"][0]["function"]["parameters"].clone();
    for examiner in [
        examiner(&plain(), Route::Chat),
        examiner(&json!({"tools": [{"type": "function", "name": "book", "parameters": schema}]}), Route::Responses),
        examiner(&json!({"tools": [{"name": "book", "input_schema": schema}]}), Route::Messages),
    ] {
        let sound = r#"{"port": "A"}"#;
        for (arguments, content, finish_reason, expected) in [
            (&[sound, sound][..], "", "tool_calls", &[][..]),
            (&[], "I can book (later) [or] not.", "stop", &[]),
            (&[r#"{"town": "A"}"#], "", "stop", &[Symptom::MissingArgument, Symptom::InventedArgument]),
            (&[r#"{"port": 1}"#], "", "stop", &[Symptom::SchemaMiss]),
            (&[r#"{"port": "A"#], "", "stop", &[Symptom::MalformedJson]),
            (&[r#"{"port": "A"#], "", "length", &[Symptom::CutOff]),
            (&[sound, sound], "", "repetition", &[Symptom::Repetition, Symptom::RepeatedCall]),
            (&[], "[book(port='A')]", "stop", &[Symptom::UnparsedCall]),
            (
                &[],
                "<tool_call>\n{\"name\": \"book\", \"arguments\": {,}}\n</tool_call>",
                "stop",
                &[Symptom::MalformedJson],
            ),
            (&[], " ", "stop", &[Symptom::EmptyReply]),
        ] {
            assert_eq!(symptoms(&examiner, arguments, content, finish_reason), expected, "{arguments:?} {content}");
        }
    }
}

#[test]
fn an_invalid_schema_gives_no_verdict() {
    let request = crate::request(&json!({"deck": {"type": "floor"}}), &json!({}));
    let calls = [Call { name: "book".to_owned(), arguments: r#"{"port": "A"}"#.to_owned() }];
    assert!(examiner(&request, Route::Chat).examine(&Answer::new(&calls, "", None)).has_no_verdict);
    assert!(!examiner(&plain(), Route::Chat).examine(&Answer::new(&calls, "", None)).has_no_verdict);
}
