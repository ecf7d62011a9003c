use futures::executor::block_on;
use futures::{StreamExt, stream};
use maskscope_live::eval::Record;
use maskscope_live::{ApiKey, Client, Fault, FaultKind, HttpResponse};
use serde_json::json;

use crate::script::*;

const HALF: &str = "data: {\"choices\": [{\"delta\": {\"content\": \"Il fait très \"}}]}\n\n";
const REST: &str =
    "data: {\"choices\": [{\"delta\": {\"content\": \"beau\"}, \"finish_reason\": \"stop\"}]}\n\ndata: [DONE]\n\n";

fn streamed(respond: impl Fn() -> Reply) -> Record {
    Script::new(|_| respond()).one(request("?", json!({"stream": true})))
}

fn connect_in_browser(is_listening: bool, version_loads: bool) -> Fault {
    let mut script = Script::routes(|route, _| match route {
        "/version" if version_loads => status(200, r#"{"version": "0.35.0"}"#),
        _ => Err("Failed to fetch".to_owned()),
    });
    (script.origin, script.is_listening) = (Some("https://page.example".to_owned()), is_listening);
    block_on(script.client().connect()).unwrap_err()
}

#[test]
fn a_stream_reads_the_same_however_it_is_split() {
    let mut random = fastrand::Rng::with_seed(1);
    let whole = format!(": keep-alive\n\n{HALF}{REST}");
    for text in [whole.clone(), whole.replace('\n', "\r\n"), whole.replace("data: ", "data:")] {
        for _ in 0..20 {
            let size = random.usize(1..30);
            let record = streamed(|| chunks(text.as_bytes().chunks(size).map(|chunk| Ok(chunk.to_vec())).collect()));
            assert_eq!((record.content.as_str(), record.fault), ("Il fait très beau", None));
        }
    }
}

#[test]
fn a_stream_cut_anywhere_is_a_broken_stream_that_keeps_its_start() {
    for cut in 0..REST.find("\n\n").unwrap() {
        let record = streamed(|| status(200, &format!("{HALF}{}", &REST[..cut])));
        assert_eq!(record.fault.unwrap().kind, FaultKind::BrokenStream, "cut at {cut}");
        assert_eq!(record.content, "Il fait très ");
    }
    let reset = streamed(|| chunks(vec![Ok(HALF.into()), Err("connection reset".to_owned())]));
    assert!(reset.fault.unwrap().message.contains("connection reset"));
}

#[test]
fn silence_is_a_time_out_that_keeps_what_came() {
    let body = || stream::iter([Ok(HALF.into())]).chain(stream::pending()).boxed_local();
    let record = streamed(|| Ok(HttpResponse { status: 200, retry_after: None, body: body() }));
    assert_eq!((record.fault.unwrap().kind, record.content.as_str()), (FaultKind::Timeout, "Il fait très "));
}

#[test]
fn an_error_with_status_200_is_a_refusal() {
    let error = r#"{"error": {"message": "Invalid grammar specification: 'triggers'", "code": 400}}"#;
    for body in [format!("data: {error}\n\ndata: [DONE]\n\n"), error.to_owned()] {
        let fault = streamed(|| status(200, &body)).fault.unwrap();
        assert_eq!(fault.kind, FaultKind::Refused);
        assert!(fault.message.contains("'triggers'") && fault.cure.contains("lint"), "{fault}");
    }
}

#[test]
fn a_page_that_is_not_vllm_is_named_as_such() {
    let script = Script::routes(|_, _| status(200, "<html>Sign in</html>"));
    assert_eq!(block_on(script.client().connect()).unwrap_err().kind, FaultKind::Protocol);
}

#[test]
fn an_error_never_repeats_the_key() {
    let echo = json!({"error": {"message": format!("no quota for {KEY}")}}).to_string();
    for code in [200, 400, 429] {
        let results = Script::new(|_| status(code, &echo)).run(&numbered(1)).to_json_lines();
        assert!(results.contains("no quota for [key]") && !results.contains(KEY), "{results}");
    }
}

#[test]
fn a_browsers_one_network_error_is_told_apart() {
    let origin = connect_in_browser(true, false);
    assert_eq!(origin.kind, FaultKind::Origin);
    assert!(origin.cure.contains(r#"--allowed-origins '["https://page.example"]'"#), "{origin}");
    assert!(origin.cure.contains("maskscope proxy http://localhost:8000 --origin https://page.example"), "{origin}");
    assert_eq!(connect_in_browser(true, true).kind, FaultKind::Unauthorized);
    assert_eq!(connect_in_browser(false, false).kind, FaultKind::Unreachable);
}

#[test]
fn mixed_content_is_refused_before_anything_is_sent() {
    let mut script = Script::routes(|_, _| panic!("nothing may be sent"));
    script.origin = Some("https://page.example".to_owned());
    let fault = Client::new(&script, "http://gpu.example:8000", ApiKey::default(), TIMEOUT).err().unwrap();
    assert_eq!(fault.kind, FaultKind::MixedContent);
}

#[test]
fn a_server_behind_a_gateway_needs_no_version() {
    let models = r#"{"data": [{"id": "alias", "root": "Qwen/Qwen3-8B"}, {"id": "local", "root": "/models/a"}]}"#;
    let script = Script::routes(|route, _| if route == "/v1/models" { status(200, models) } else { status(404, "") });
    let server = block_on(script.client().connect()).unwrap();
    assert_eq!(server.version, None);
    assert_eq!(server.model(None, Some("gpt-4o")).unwrap().suggested_tokenizer(), Some("Qwen/Qwen3-8B"));
    assert_eq!(server.model(None, Some("local")).unwrap().suggested_tokenizer(), None);
    assert!(server.model(Some("nope"), None).unwrap_err().cure.contains("`alias`, `local`"));
}
