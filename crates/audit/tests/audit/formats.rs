use std::collections::BTreeMap;

use maskscope_audit::Class;
use maskscope_eval::Record;
use serde_json::{Value, json};

use crate::planted::{PLANTS, Plant, functions, request, strictly, traffic};

#[track_caller]
fn check(plants: &[Plant], lines: &[Value]) {
    let report = strictly(lines);
    assert_eq!(report.unread, []);
    let (mut planted, mut found) = (BTreeMap::new(), BTreeMap::from([((Class::Sound, ""), report.totals.sound)]));
    plants.iter().for_each(|plant| *planted.entry((plant.class, plant.cause)).or_default() += 1);
    for group in &report.groups {
        *found.entry((group.class, group.cause.as_deref().unwrap())).or_default() += group.count;
    }
    assert_eq!(found, planted);
}

#[track_caller]
fn check_each(seed: u64, line: impl Fn(&Plant) -> Value) {
    let plants = traffic(seed);
    check(&plants, &plants.iter().map(line).collect::<Vec<_>>());
}

#[test]
fn pairs_whole_wrapped_or_streamed() {
    check_each(1, Plant::pair);
    check_each(
        2,
        |it| json!({"request": {"body": request().to_string()}, "response": {"status": 200, "body": it.response()}}),
    );
    check_each(3, |it| {
        let event = it.response().to_string().replace("\"message\"", "\"delta\"");
        json!({"request": request(), "response": format!("data: {event}\n\ndata: [DONE]\n\n")})
    });
}

#[test]
fn pairs_of_the_responses_route() {
    let tools = functions().map(|mut function| {
        function["type"] = json!("function");
        function
    });
    check_each(4, |plant| {
        let item = match plant.call {
            Some((name, arguments)) => json!({"type": "function_call", "name": name, "arguments": arguments}),
            None => json!({"type": "message", "content": [{"type": "output_text", "text": plant.content}]}),
        };
        let status = if plant.finish_reason == "length" { "incomplete" } else { "completed" };
        let response = json!({"object": "response", "status": status, "error": null, "output": [item]});
        json!({"request": {"input": "Go", "tools": tools}, "response": response})
    });
}

fn litellm(response: &Value) -> Value {
    let parameters = json!({"temperature": 0, "extra_body": {}, "tools": request()["tools"]});
    json!({"call_type": "acompletion", "status": "success", "messages": [], "model_parameters": parameters, "response": response})
}

#[test]
fn litellm_payloads() {
    check_each(5, |plant| litellm(&plant.response()));
    check_each(6, |plant| json!({"standard_logging_object": litellm(&plant.response().to_string().into())}));
    let plants = traffic(7);
    check(&plants, &[plants.iter().map(|plant| litellm(&plant.response())).collect()]);
}

fn span_attributes(plant: &Plant) -> [(&'static str, Value); 3] {
    let part = match plant.call {
        Some((name, text)) => {
            json!({"type": "tool_call", "name": name, "arguments": text.parse().unwrap_or(json!(text))})
        }
        None => json!({"type": "text", "content": plant.content}),
    };
    let reason = plant.finish_reason.replace("tool_calls", "tool_call");
    [
        ("gen_ai.operation.name", json!("chat")),
        ("gen_ai.tool.definitions", json!(functions())),
        ("gen_ai.output.messages", json!([{"role": "assistant", "parts": [part], "finish_reason": reason}])),
    ]
}

fn any_value(value: &Value) -> Value {
    match value {
        Value::Array(items) => json!({"arrayValue": {"values": items.iter().map(any_value).collect::<Value>()}}),
        Value::Object(members) => {
            let pairs = members.iter().map(|(key, value)| json!({"key": key, "value": any_value(value)}));
            json!({"kvlistValue": {"values": pairs.collect::<Value>()}})
        }
        Value::Number(number) => json!({"intValue": number.to_string()}),
        Value::Bool(_) => json!({"boolValue": value}),
        _ => json!({"stringValue": value}),
    }
}

#[test]
fn spans_flat_or_exported() {
    let as_text = |value: Value| if value.is_string() { value } else { value.to_string().into() };
    check_each(
        8,
        |plant| json!({"attributes": Value::from_iter(span_attributes(plant).map(|(key, it)| (key, as_text(it))))}),
    );
    check_each(9, |plant| {
        let attributes = span_attributes(plant).map(|(key, value)| json!({"key": key, "value": any_value(&value)}));
        let mut agent = attributes.clone();
        agent[0]["value"] = any_value(&json!("invoke_agent"));
        let spans = json!([{"name": "POST", "attributes": []}, {"attributes": agent}, {"attributes": attributes}]);
        json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
    });
}

#[test]
fn a_batch_in_any_order() {
    let plants = traffic(10);
    let halves = |(id, plant): (usize, &Plant)| {
        let (id, response) = (format!("job-{id}"), json!({"status_code": 200, "body": plant.response()}));
        [
            json!({"custom_id": id, "method": "POST", "url": "/v1/chat/completions", "body": request()}),
            json!({"id": "batch_req", "custom_id": id, "response": response, "error": null}),
        ]
    };
    let mut lines: Vec<_> = plants.iter().enumerate().flat_map(halves).collect();
    fastrand::Rng::with_seed(10).shuffle(&mut lines);
    check(&plants, &lines);
}

#[test]
fn batches_that_share_an_id_are_not_joined() {
    let asked = json!({"custom_id": "1", "body": request()});
    let answered = json!({"custom_id": "1", "response": {"body": PLANTS[0].response()}});
    let report = strictly(&[&asked, &asked, &answered, &answered]);
    assert_eq!((report.totals.judged(), report.unread_lines), (0, 4));
}

#[test]
fn results_of_an_evaluation() {
    let plants = traffic(11);
    let record = |plant: &Plant| {
        let mut record = json!(Record::default());
        record["calls"] =
            plant.call.iter().map(|(name, arguments)| json!({"name": name, "arguments": arguments})).collect();
        (record["content"], record["finish_reason"]) = (json!(plant.content), json!(plant.finish_reason));
        record["request"] = json!({"tools": request()["tools"]});
        record
    };
    let header = json!({"format": "maskscope-results", "version": 1, "run": {}});
    check(&plants, &[header].into_iter().chain(plants.iter().map(record)).collect::<Vec<_>>());
}

#[test]
fn a_line_that_cannot_be_judged_is_named_and_never_misread() {
    let sound = PLANTS[0];
    let redacted = Plant { content: "redacted-by-litellm", ..PLANTS[2] };
    let mut invalid = sound.pair();
    invalid["request"]["tools"][0]["function"]["parameters"]["required"] = json!("cone");
    let lines = [
        ("{\"request\": {".to_owned(), "breaks off"),
        ("INFO starting".to_owned(), "not JSON"),
        (request().to_string(), "no request and reply"),
        (json!({"request": request(), "response": {"error": {"message": "busy"}}}).to_string(), "failed"),
        (json!({"request": request(), "response": "OK"}).to_string(), "not one of"),
        (json!({"request": request(), "response": {"text": "OK"}}).to_string(), "not one of"),
        (json!({"request": {}, "response": sound.response()}).to_string(), "does not hold the request's tools"),
        (litellm(&redacted.response()).to_string(), "redacted"),
        (json!({"attributes": {"gen_ai.operation.name": "chat"}}).to_string(), "capture"),
        (json!({"attributes": {"gen_ai.output.messages": "[{\"role"}}).to_string(), "attribute's length"),
        (json!({"custom_id": "a", "response": {"body": sound.response()}}).to_string(), "input file"),
        (json!(Record::default()).to_string(), "does not hold"),
        (invalid.to_string(), "invalid"),
        (json!({"attributes": {"gen_ai.request.model": "m"}}).to_string(), "capture"),
        (
            json!({"request": request(), "response": [{"choices": [{"delta": {"content": "Co"}}]}]}).to_string(),
            "breaks off",
        ),
        (json!({"request": {}, "response": {"object": "response", "status": "queued"}}).to_string(), "breaks off"),
    ];
    for (line, words) in lines {
        let report = strictly(&[format!("\u{feff}{}\r\n", sound.pair()), " \r\n".to_owned(), line]);
        assert_eq!((report.totals.sound, report.totals.judged(), report.unread_lines), (1, 1, 1), "{words}");
        assert!(report.unread[0].reason.contains(words), "{words}: {:?}", report.unread);
        assert_eq!(report.unread[0].lines[0].number, 3);
    }
}
