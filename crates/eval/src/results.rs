//! The result file: a header line, then one line for each request as it finishes.
//!
//! Lines are only ever appended, so a run that is killed leaves at worst one torn line at the end.

use std::collections::HashSet;

use maskscope_client::{Call, Fault, FaultKind, Timing, name_list};
use maskscope_compare::ArmKind;
use maskscope_diagnose::Finding;
use maskscope_serving::Route;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::expect::{Action, GradedArgument};

/// The version of the result and summary formats.
pub(crate) const VERSION: u64 = 1;
const FORMAT: &str = "maskscope-results";

/// What was run against what. It never holds the key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    pub maskscope: String,
    pub url: String,
    pub vllm: Option<String>,
    pub model: String,
    /// The models that lines of the suite name, and that `model` stood in for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaced_models: Vec<String>,
    pub suite: String,
    pub suite_digest: String,
    pub requests: usize,
    pub settings: Settings,
}

/// The choices that can change a reply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub arm: ArmKind,
    /// Fields that replace those of every request.
    pub overrides: Map<String, Value>,
    /// The server's flags, as in a case.
    pub server: Map<String, Value>,
}

/// One request's outcome.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    pub id: String,
    /// The request's line in the suite.
    pub line: usize,
    /// The model that the line named and got, where that is not the run's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub expected: Option<Action>,
    pub passed: bool,
    /// Set if there is no whole reply to grade. `content` and `calls` then hold what did arrive.
    pub fault: Option<Fault>,
    pub finish_reason: Option<String>,
    pub content: String,
    pub calls: Vec<Call>,
    /// Whether all calls fit their schemas; absent if there is no call.
    pub schema_valid: Option<bool>,
    pub findings: Vec<Finding>,
    pub arguments: Vec<GradedArgument>,
    pub attempts: u32,
    pub timing: Timing,
    /// The request's tools, and whatever else bears on its grammar, so that the results can be audited.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub request: Value,
    #[serde(default, skip_serializing_if = "is_chat")]
    pub route: Route,
}

impl Record {
    pub(crate) fn is_answered(&self) -> bool {
        self.fault.is_none()
    }

    pub(crate) fn is_refused(&self) -> bool {
        self.fault.as_ref().is_some_and(|fault| matches!(fault.kind, FaultKind::Refused | FaultKind::Input))
    }

    /// Whether asking again would give nothing new.
    pub(crate) fn is_settled(&self) -> bool {
        self.is_answered() || self.is_refused()
    }

    pub fn to_line(&self) -> String {
        line(self)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Results {
    pub run: Run,
    /// At most one for each id.
    pub records: Vec<Record>,
}

#[derive(Serialize, Deserialize)]
struct Header<R> {
    format: String,
    version: u64,
    run: R,
}

impl Results {
    /// Whether `text` starts as a result file does.
    pub fn is_result_file(text: &str) -> bool {
        header(text)["format"] == FORMAT
    }

    pub fn parse(name: &str, text: &str) -> Result<Self, Fault> {
        let refuse = |problem: String| {
            Fault::input(format!("{name}: {problem}."), "Give a `results.jsonl` that `maskscope eval` wrote.")
        };
        let header = header(text);
        if header["format"] != FORMAT {
            return Err(refuse("this is not a result file".to_owned()));
        }
        check_version(name, &header)?;
        let Header { run, .. } = Header::deserialize(header).map_err(|error| refuse(format!("line 1: {error}")))?;
        let mut lines = lines(text).skip(1).peekable();
        let mut records: Vec<Record> = Vec::new();
        while let Some((number, line)) = lines.next() {
            match serde_json::from_str(line) {
                Ok(record) => records.push(record),
                Err(_) if lines.peek().is_none() && !text.ends_with('\n') => break,
                Err(error) => return Err(refuse(format!("line {number} is damaged ({error})"))),
            }
        }
        // A later line for an id replaces an earlier one.
        let mut seen = HashSet::new();
        records.reverse();
        records.retain(|record| seen.insert(record.id.clone()));
        records.sort_by_key(|record| record.line);
        Ok(Self { run, records })
    }

    pub fn to_json_lines(&self) -> String {
        let header = line(&Header { format: FORMAT.to_owned(), version: VERSION, run: &self.run });
        self.records.iter().fold(header, |text, record| text + &record.to_line())
    }
}

impl Run {
    /// One line on what was run against what.
    pub fn title(&self) -> String {
        let Self { suite, model, settings, .. } = self;
        let vllm = self.vllm.as_deref().unwrap_or("of unknown version");
        let fields = settings.server.iter().chain(&settings.overrides);
        let fields: String = fields.map(|(field, value)| format!(", {field} {value}")).collect();
        let replaced = match self.replaced_models.is_empty() {
            true => String::new(),
            false => format!(" (in place of {})", name_list(self.replaced_models.iter().map(String::as_str))),
        };
        format!("{suite} on {model}{replaced}, vLLM {vllm}, {} arm{fields}", settings.arm.name())
    }

    /// What differs from an earlier run, each as "what: then -> now". The address may change freely.
    pub(crate) fn differences_from(&self, earlier: &Self) -> Vec<String> {
        let facts = |run: &Self| {
            [
                ("vLLM", run.vllm.clone().unwrap_or_else(|| "unknown".to_owned())),
                ("model", run.model.clone()),
                ("arm", run.settings.arm.name().to_owned()),
                ("overrides", sorted(&run.settings.overrides)),
                ("server flags", sorted(&run.settings.server)),
            ]
        };
        let pairs = facts(earlier).into_iter().zip(facts(self)).filter(|(then, now)| then != now);
        let suite = (self.suite_digest != earlier.suite_digest).then(|| match self.suite == earlier.suite {
            true => format!("suite: {} was edited", self.suite),
            false => format!("suite: {} -> {}", earlier.suite, self.suite),
        });
        suite.into_iter().chain(pairs.map(|((what, then), (_, now))| format!("{what}: {then} -> {now}"))).collect()
    }
}

pub(crate) fn check_version(name: &str, header: &Value) -> Result<(), Fault> {
    if header["version"] == VERSION {
        return Ok(());
    }
    Err(Fault::input(
        format!("{name} has format version {}, and this Maskscope reads version {VERSION}.", header["version"]),
        "Update Maskscope.",
    ))
}

fn is_chat(route: &Route) -> bool {
    *route == Route::Chat
}

fn sorted(fields: &Map<String, Value>) -> String {
    let mut fields = fields.clone();
    fields.sort_keys();
    Value::Object(fields).to_string()
}

fn header(text: &str) -> Value {
    lines(text).next().and_then(|(_, first)| first.parse().ok()).unwrap_or_default()
}

/// The lines that are not blank, with their numbers.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.trim_start_matches('\u{feff}').lines()).filter(|(_, line)| !line.trim().is_empty())
}

fn line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("results have only string keys") + "\n"
}
