//! A bug report in Markdown. The user's text appears only inside code fences and shell quotes.

use serde_json::{Map, Value, json};

use crate::deployment::serve_line;
use crate::shell::Quoting;
use crate::{Case, Link, Output, Route, Upload};

impl Link {
    /// Markdown with the link, the commands that start the server and send the request, and the selected output.
    /// `summary` says what Maskscope found, and may be empty. Like a link, the report holds no key.
    pub fn bug_report(&self, page: &str, summary: &str) -> String {
        let link = self.redacted();
        let mut parts = vec![match link.url(page) {
            Ok(url) => format!("[Open this case in Maskscope](<{}>)", url.replace('>', "%3E").replace('<', "%3C")),
            Err(_) => "This case is too large for a link.".to_owned(),
        }];
        if !summary.is_empty() {
            parts.push(section("What Maskscope finds", "text", &crate::secret::redact_known(summary)));
        }
        match link.document() {
            Ok(document) => {
                let case = document.case();
                parts.push(server_section(case));
                parts.push(section("Request", "sh", &curl(case)));
            }
            Err(_) => parts.push(section("Request", "text", &link.text)),
        }
        parts.extend(link.outputs.get(link.output).map(|observation| match &observation.output {
            Output::Text(text) => section("Output", "text", text),
            _ => section("Output", "json", &json!(observation).to_string()),
        }));
        parts.join("\n\n") + "\n"
    }
}

fn server_section(case: &Case) -> String {
    if let Some(name) = case.server["other"].as_str() {
        return section("Server", "text", name);
    }
    let is_number = |text: &&str| text.chars().all(|c| c.is_ascii_digit() || c == '.');
    let named = [("vllm", "vLLM"), ("sglang", "SGLang")]
        .iter()
        .find_map(|(key, name)| Some(format!("Server ({name} {})", case.server[key].as_str().filter(is_number)?)));
    section(named.as_deref().unwrap_or("Server"), "sh", &serve_line(model(case), &case.server))
}

fn model(case: &Case) -> &str {
    let tokenizer = case.tokenizer.as_deref().filter(|name| name.contains('/') && Upload::parse(name).is_none());
    case.request["model"].as_str().or(tokenizer.and_then(|name| name.split('@').next())).unwrap_or("MODEL")
}

/// A pasted list of tools has no `model` or `messages`, and the server needs both.
fn curl(case: &Case) -> String {
    let mut body = Map::new();
    body.insert("model".into(), model(case).into());
    let prompt = if case.route == Route::Responses { "input" } else { "messages" };
    body.insert(prompt.into(), json!([{"role": "user", "content": "Hello"}]));
    if case.route == Route::Messages {
        body.insert("max_tokens".into(), 1024.into());
    }
    body.extend(case.request.as_object().cloned().unwrap_or_default());
    let body = Quoting::Bare.escape(&format!("{:#}", Value::Object(body)));
    let path = case.route.path();
    format!("curl http://localhost:8000{path} \\\n  -H 'Content-Type: application/json' \\\n  -d {body}")
}

/// The fence is longer than any run of backticks in the code, so the code cannot close it.
fn section(title: &str, language: &str, code: &str) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    let shown: String = code
        .chars()
        .map(|c| if c.is_control() && !"\n\t".contains(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() })
        .collect();
    format!("**{title}**\n\n{fence}{language}\n{shown}\n{fence}")
}
