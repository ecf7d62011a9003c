//! Findings as a SARIF 2.1.0 log, which code scanning services read.

use std::collections::BTreeSet;
use std::path::Path;

use maskscope_analysis::lint::{Code, Finding};
use maskscope_case::Document;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Report, project};

const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Default)]
pub(super) struct Sarif {
    codes: BTreeSet<String>,
    results: Vec<Value>,
    failures: Vec<Value>,
}

impl Sarif {
    pub(super) fn add(&mut self, document: &Document, report: &Report) {
        for finding in report.at_issue() {
            self.codes.insert(finding.code.clone());
            self.results.push(result(document, report, finding));
        }
    }

    pub(super) fn add_failure(&mut self, file: &str, line: usize, message: &str) {
        let locations = [location(file, json!({"startLine": line}))];
        self.failures.push(json!({"level": "error", "message": {"text": plain(message)}, "locations": locations}));
    }

    pub(super) fn into_log(self) -> Value {
        let rules = Value::from_iter(self.codes.iter().filter_map(|name| Code::named(name)).map(rule));
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "maskscope", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
                "columnKind": "unicodeCodePoints",
                "invocations": [{
                    "executionSuccessful": self.failures.is_empty(),
                    "toolExecutionNotifications": self.failures,
                }],
                "results": self.results,
            }],
        })
    }
}

fn rule(code: Code) -> Value {
    json!({
        "id": code.name,
        "shortDescription": {"text": code.rule},
        "fullDescription": {"text": code.harm},
        "help": {"text": code.cure},
        "defaultConfiguration": {"level": code.severity.name()},
    })
}

fn result(document: &Document, report: &Report, finding: &Finding) -> Value {
    let span = document.locate(&finding.pointer).whole();
    let (start, end) = (document.position(span.start), document.position(span.end));
    let region =
        json!({"startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column});
    let mut location = location(&report.file, region);
    if let Some(tool) = &finding.tool {
        location["logicalLocations"] =
            json!([{"name": tool, "fullyQualifiedName": format!("{tool}{}", finding.place)}]);
    }
    let target = report.target.as_ref().map(|name| format!("For {name}: ")).unwrap_or_default();
    let identity = json!([report.target, finding.tool, finding.place, finding.code]).to_string();
    json!({
        "ruleId": finding.code,
        "level": finding.severity.name(),
        "message": {"text": plain(&format!("{target}{}", finding.message))},
        "locations": [location],
        "partialFingerprints": {"toolAndPlace/v1": identity},
        "properties": {"effect": finding.effect, "pointer": finding.pointer, "witness": finding.witness},
    })
}

/// Standard input, a link and a server are no file. Code scanning demands one, so the project file stands in.
fn location(file: &str, region: Value) -> Value {
    let path = Path::new(file);
    if !path.is_file() {
        let has_project = Path::new(project::USUAL_NAME).is_file();
        let mut location = if has_project { location(project::USUAL_NAME, json!({"startLine": 1})) } else { json!({}) };
        location["message"] = json!({"text": plain(file)});
        return location;
    }
    let relative = std::env::current_dir().ok().and_then(|folder| path.strip_prefix(folder).ok()).unwrap_or(path);
    let scheme = if relative.is_absolute() { "file://" } else { "" };
    let slashed = relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let uri = format!("{scheme}{}", utf8_percent_encode(slashed.trim_start_matches("./"), ESCAPED_IN_URI));
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}})
}

/// In a message, brackets make a link and braces a placeholder. A user's text must be neither.
fn plain(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}").replace("](", "\\](")
}
