use serde_json::{Value, json};

use super::server::{Server, status};
use super::{maskscope, printed, scratch};
use crate::support::{weather_call, weather_case};

const DERENDER: &str = "/v1/chat/completions/derender";

/// A server whose parser makes a call with these arguments of anything, or that lacks the route.
fn server(arguments: Option<&'static str>) -> Server {
    Server::with_faults(move |exchange| match (exchange.route.as_str(), arguments) {
        ("/tokenize", _) => Some(status(200, r#"{"tokens": [5, 6]}"#)),
        (DERENDER, None) => Some(status(404, r#"{"detail": "Not Found"}"#)),
        (DERENDER, Some(arguments)) => {
            let message = json!({"tool_calls": [{"function": {"name": "get_weather", "arguments": arguments}}]});
            Some(status(200, &json!({"choices": [{"message": message, "finish_reason": "tool_calls"}]}).to_string()))
        }
        _ => None,
    })
}

#[test]
fn the_server_parses_the_output_too() {
    let path = scratch("parse").join("case.json");
    std::fs::write(&path, weather_case(&["{}"]).to_string()).unwrap();
    let run = |server: &Server, flags: &[&str], status| {
        printed(maskscope("parse").arg(&path).args(["--url", &server.url]).args(flags), status)
    };

    let agreeing = server(Some("{}"));
    assert!(run(&agreeing, &[], 0).0.contains("gives the predicted whole reply"));
    let encoded: Value = serde_json::from_str(&agreeing.requests("/tokenize")[1]).unwrap();
    let parsed: Value = serde_json::from_str(&agreeing.requests(DERENDER)[0]).unwrap();
    assert_eq!(encoded["prompt"], weather_call("{}"));
    assert_eq!(parsed["generate_response"]["choices"][0]["token_ids"], json!([5, 6]));

    assert!(run(&server(Some("{")), &[], 1).0.contains(r#"arguments of call 1: predicted "{}", the server has "{""#));
    assert!(run(&server(None), &[], 2).1.contains("--enable-scale-out"));

    let unmodelled = run(&agreeing, &["--tool-call-parser", "cohere_command4", "--json"], 0).0;
    let output = &serde_json::from_str::<Value>(&unmodelled).unwrap()["outputs"][0];
    assert_eq!(output["server"]["calls"][0]["name"], "get_weather");
    assert!(output["not_predicted"].as_str().unwrap().contains("`cohere_command4`"));
}
