use maskscope_case::{Case, Document, Link};
use maskscope_diagnose::{Diagnosis, report};
use serde_json::{Value, json};

use crate::{case, diagnose, hermes, parser, request};

/// The report, and the case in its link.
fn reported(case: &Case, with_messages: bool) -> (String, Case) {
    let link = Link::of(&Document::parse(&case.to_json().to_string()).unwrap());
    let text = report(&link, "https://example.org/", &diagnose(case), with_messages);
    let url = text.split_once("](<").unwrap().1.split_once(">)").unwrap().0;
    let shared = Link::parse(url).unwrap().document().unwrap().into_case();
    (text, shared)
}

#[test]
fn a_report_has_the_cause_the_fix_and_a_link_without_messages() {
    let request = request(&json!({}), &json!({"messages": [{"role": "user", "content": "My card is 4111."}]}));
    let case = case(request, parser("hermes"), &[&hermes(r#"{"port": "A", "``` # heading": 1}"#)]);
    let (text, shared) = reported(&case, false);
    assert!(
        text.contains("**Cause** (model, `invented-argument`)\n\n`````text\n")
            && text.contains("Fix: Mark `book` strict."),
        "{text}"
    );
    assert_eq!(shared.request["messages"], Value::Null);
    assert_eq!(diagnose(&shared).outputs[0].causes, diagnose(&case).outputs[0].causes);
    assert_eq!(reported(&case, true).1.request, case.request);
}

#[test]
fn a_cause_in_the_history_keeps_its_outline_and_none_of_its_words() {
    let call =
        json!({"id": "a", "type": "function", "function": {"name": "book", "arguments": r#"{"port": "secret"}"#}});
    let messages = json!([{"role": "user", "content": "secret"}, {"role": "assistant", "reasoning": "secret", "tool_calls": [call, call]}]);
    let template = "{% for m in messages if m.tool_calls %}{{ raise_exception('Cannot take ' ~ m.reasoning) }}{% endfor %}{{ tools }}";
    let case = case(
        request(&json!({}), &json!({"messages": messages})),
        json!({"tool_call_parser": "hermes", "chat_template": template}),
        &[],
    );
    let (text, shared) = reported(&case, false);
    assert!(!format!("{text}{}", shared.to_json()).contains("secret"), "{text}");
    assert_eq!(diagnose(&shared).causes[0].pointer.as_deref(), Some("/messages/1/tool_calls"));
}

#[test]
fn the_first_json_of_a_diagnosis_still_reads() {
    let frozen = include_str!("diagnosis-v1.json");
    let diagnosis: Diagnosis = serde_json::from_str(frozen).unwrap();
    assert_eq!(diagnosis.leading().unwrap().remedy.as_ref().unwrap().fix.edits.len(), 1);
    let (written, frozen) = (serde_json::to_value(&diagnosis).unwrap(), serde_json::from_str::<Value>(frozen).unwrap());
    for (field, value) in
        frozen["outputs"][0]["causes"][0].as_object().unwrap().iter().filter(|(field, _)| *field != "remedy")
    {
        assert_eq!(&written["outputs"][0]["causes"][0][field], value, "{field}");
    }
}
