//! Linting an MCP server's tools.

use std::path::Path;

use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox};

const PINNED: [&str; 5] = ["--tool-call-parser", "hermes", "--tool-strict-level", "parameter", "--json"];

/// Each warning's tool and code.
fn warnings(outcome: &Outcome) -> Value {
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    let findings = outcome.json_lines()[0]["findings"].as_array().unwrap().clone();
    findings.iter().filter(|it| it["severity"] == "warning").map(|it| json!([it["tool"], it["code"]])).collect()
}

/// A server that wants a token, and lists one tool on each of two pages.
async fn answer(headers: HeaderMap, body: String) -> axum::response::Response {
    if headers.get("authorization").is_none_or(|given| given != "Bearer open-sesame") {
        return StatusCode::FORBIDDEN.into_response();
    }
    let request: Value = serde_json::from_str(&body).unwrap();
    let schema = json!({"type": "object", "properties": {"a": {"type": "array", "uniqueItems": true, "items": {}}}});
    let result = match (request["method"].as_str().unwrap(), request["params"]["cursor"].as_str()) {
        ("initialize", _) => {
            let (version, info) = (&request["params"]["protocolVersion"], json!({"name": "shed", "version": "1"}));
            json!({"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info})
        }
        ("tools/list", None) => json!({"tools": [{"name": "rake", "inputSchema": schema}], "nextCursor": "2"}),
        ("tools/list", Some(_)) => json!({"tools": [{"name": "hoe", "inputSchema": schema}]}),
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    let reply = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
    ([("content-type", "application/json")], reply.to_string()).into_response()
}

#[test]
fn a_url_gives_every_page_of_tools_and_its_key_is_never_shown() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp?key=hush", listener.local_addr().unwrap());
    listener.set_nonblocking(true).unwrap();
    std::thread::spawn(|| {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let routes = axum::Router::new().route("/mcp", axum::routing::post(answer));
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), routes).await
        })
    });
    let mut command = Sandbox::with_case(&Value::Null).command(&[&["lint", "--mcp", &url], &PINNED[..]].concat());
    let refused = Outcome::of(&mut command);
    assert!(
        refused.status == 2 && refused.stderr.contains("403") && !refused.stderr.contains("hush"),
        "{}",
        refused.stderr
    );

    let outcome = Outcome::of(command.env("MASKSCOPE_MCP_TOKEN", "open-sesame"));
    assert_eq!(warnings(&outcome), json!([["rake", "unsupported-keyword"], ["hoe", "unsupported-keyword"]]));
    assert_eq!(outcome.json_lines()[0]["file"], "<mcp shed>");
}

#[test]
fn a_command_that_is_no_server_is_an_error() {
    let sandbox = Sandbox::with_case(&Value::Null);
    for command in ["./absent", &format!("'{}' --version", env!("CARGO_BIN_EXE_maskscope")), "'", ""] {
        let outcome = sandbox.run(&["lint", "--mcp", command]);
        assert!(outcome.status == 2 && outcome.stderr.contains("cannot list the tools"), "{}", outcome.stderr);
    }
}

#[test]
#[ignore = "needs a server from npm, which scripts/test-mcp installs"]
fn the_reference_filesystem_server_is_linted() {
    let sandbox = Sandbox::with_case(&Value::Null);
    let program =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/mcp/node_modules/.bin/mcp-server-filesystem");
    let server = format!("'{}' .", program.display());
    let mut command = sandbox.command(&[&["lint", "--mcp", &server], &PINNED[..]].concat());
    let outcome = Outcome::of(command.env("PATH", std::env::var_os("PATH").unwrap()));
    assert_eq!(outcome.json_lines()[0]["file"], "<mcp secure-filesystem-server>", "{}", outcome.stderr);
    let findings = outcome.json_lines()[0]["findings"].as_array().unwrap().clone();
    let is_order = |it: &Value| it["tool"] == "edit_file" && it["code"] == "key-order" && it["witness"].is_string();
    assert!(findings.iter().any(is_order), "{findings:#?}");
}
