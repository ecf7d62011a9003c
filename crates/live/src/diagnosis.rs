//! Names what is wrong with a reply, knowing only the request.

use maskscope_analysis::{Schema, Violation};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::answer::{Answer, Stray};
use crate::client::Call;
use crate::request;
use crate::text::excerpt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Symptom {
    MalformedJson,
    /// The model wrote a sound call, and the server's parser returned none.
    UnparsedCall,
    SchemaMiss,
    MissingArgument,
    InventedArgument,
    UnknownTool,
    NoCall,
    CutOff,
    WrongValue,
    WrongTool,
    UnwantedCall,
    NoQuestion,
    EmptyReply,
}

impl Symptom {
    pub(crate) const ALL: [Self; 13] = [
        Self::MalformedJson,
        Self::UnparsedCall,
        Self::SchemaMiss,
        Self::MissingArgument,
        Self::InventedArgument,
        Self::UnknownTool,
        Self::NoCall,
        Self::CutOff,
        Self::WrongValue,
        Self::WrongTool,
        Self::UnwantedCall,
        Self::NoQuestion,
        Self::EmptyReply,
    ];

    /// The name in result files and thresholds.
    pub fn code(self) -> &'static str {
        self.names().0
    }

    pub fn label(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::MalformedJson => ("malformed_json", "malformed JSON"),
            Self::UnparsedCall => ("unparsed_call", "call not parsed"),
            Self::SchemaMiss => ("schema_miss", "schema miss"),
            Self::MissingArgument => ("missing_argument", "missing argument"),
            Self::InventedArgument => ("invented_argument", "invented argument"),
            Self::UnknownTool => ("unknown_tool", "unknown tool"),
            Self::NoCall => ("no_call", "silent no-tool reply"),
            Self::CutOff => ("cut_off", "cut off by length"),
            Self::WrongValue => ("wrong_value", "wrong value"),
            Self::WrongTool => ("wrong_tool", "wrong tool"),
            Self::UnwantedCall => ("unwanted_call", "unwanted call"),
            Self::NoQuestion => ("no_question", "no question asked"),
            Self::EmptyReply => ("empty_reply", "empty reply"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub symptom: Symptom,
    /// A sentence on this instance of it.
    pub detail: String,
}

impl Finding {
    pub(crate) fn missing_argument(tool: &str, name: &str) -> Self {
        Self { symptom: Symptom::MissingArgument, detail: format!("The call to `{tool}` lacks `{name}`.") }
    }

    pub(crate) fn invented_argument(tool: &str, name: &str) -> Self {
        let detail = format!("The call to `{tool}` adds `{}`.", excerpt(name, 80));
        Self { symptom: Symptom::InventedArgument, detail }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Examination {
    pub findings: Vec<Finding>,
    /// Whether every call names a tool and fits its schema; `None` without calls.
    pub schema_valid: Option<bool>,
}

/// `call_is_due`: something beyond `tool_choice` says that a reply without a call is wrong.
pub(crate) fn examine(request: &Value, answer: &Answer, call_is_due: bool) -> Examination {
    let mut examination = Examination::default();
    if answer.cut_off {
        examination.find(Symptom::CutOff, "The token limit ended the reply.");
    }
    for call in &answer.calls {
        let is_valid = examination.call(request, call, answer.cut_off);
        *examination.schema_valid.get_or_insert(true) &= is_valid;
    }
    // Whatever else a cut-off reply lacks, it might have come next.
    if !answer.cut_off {
        examination.remainder(request, answer, call_is_due || request::demands_call(request));
    }
    examination
}

impl Examination {
    fn find(&mut self, symptom: Symptom, detail: impl Into<String>) {
        self.findings.push(Finding { symptom, detail: detail.into() });
    }

    /// Returns JSON Schema's verdict.
    fn call(&mut self, request: &Value, call: &Call, cut_off: bool) -> bool {
        let name = excerpt(&call.name, 80);
        let Some(tool) = request::tool(request, &call.name) else {
            self.find(Symptom::UnknownTool, format!("`{name}` is not among the request's tools."));
            return false;
        };
        if let Some(named) = request::named_tool(request).filter(|named| *named != call.name) {
            self.find(Symptom::WrongTool, format!("It called `{name}`, not `{named}`."));
        }
        match request::parse_arguments(&call.arguments) {
            Ok(arguments) if arguments.is_object() => {
                return self.arguments(&call.name, &tool["parameters"], &arguments);
            }
            Ok(_) => self.find(Symptom::SchemaMiss, format!("The arguments of `{name}` are not an object.")),
            Err(error) if cut_off && error.is_eof() => {}
            Err(error) => {
                self.find(Symptom::MalformedJson, format!("The arguments of `{name}` are not JSON: {error}."))
            }
        }
        false
    }

    fn arguments(&mut self, tool: &str, schema: &Value, arguments: &Value) -> bool {
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let missing: Vec<_> = required.filter(|name| arguments.get(name).is_none()).collect();
        let invented = undeclared(schema, arguments);
        self.findings.extend(missing.iter().map(|name| Finding::missing_argument(tool, name)));
        self.findings.extend(invented.iter().map(|name| Finding::invented_argument(tool, name)));
        if schema.is_null() {
            return true;
        }
        let violations = violations(schema, arguments);
        let is_named = |keyword: &str| match keyword {
            "/required" => !missing.is_empty(),
            "/additionalProperties" => !invented.is_empty(),
            _ => false,
        };
        for (_, problem) in violations.iter().filter(|(keyword, _)| !is_named(keyword)) {
            self.find(Symptom::SchemaMiss, format!("In the call to `{tool}`, {problem}."));
        }
        violations.is_empty()
    }

    /// What the reply holds besides its calls.
    fn remainder(&mut self, request: &Value, answer: &Answer, call_is_due: bool) {
        match &answer.stray {
            Some(Stray::Broken(why)) => {
                return self.find(Symptom::MalformedJson, format!("The call cannot be read: {why}."));
            }
            Some(Stray::Unparsed(name)) => {
                let detail = format!("The text holds a call to `{}` that vLLM did not return.", excerpt(name, 80));
                return self.find(Symptom::UnparsedCall, detail);
            }
            None if !answer.calls.is_empty() => return,
            None => {}
        }
        if call_is_due {
            self.find(Symptom::NoCall, "The reply ends normally, with no call.");
        } else if answer.content.trim().is_empty() {
            self.find(Symptom::EmptyReply, "The reply has neither text nor a call.");
        } else if let Some(schema) = request::answer_schema(request) {
            match serde_json::from_str(&answer.content) {
                Ok(value) => violations(&schema, &value)
                    .into_iter()
                    .for_each(|(_, problem)| self.find(Symptom::SchemaMiss, format!("In the answer, {problem}."))),
                Err(error) => self.find(Symptom::MalformedJson, format!("The answer is not JSON: {error}.")),
            }
        }
    }
}

/// The arguments that the schema does not mention. Leaving an object open, as most schemas do, invites none.
fn undeclared<'a>(schema: &Value, arguments: &'a Value) -> Vec<&'a str> {
    const MAY_DECLARE_MORE: [&str; 8] =
        ["patternProperties", "allOf", "anyOf", "oneOf", "$ref", "if", "dependentSchemas", "unevaluatedProperties"];
    let invites_more = schema.get("additionalProperties").is_some_and(|more| more != false)
        || MAY_DECLARE_MORE.iter().any(|keyword| schema.get(keyword).is_some());
    let Some(declared) = schema["properties"].as_object().filter(|_| !invites_more) else { return Vec::new() };
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|each| each == name));
    let names = arguments.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    names.filter(|name| !declared.contains_key(*name) && !is_required(name)).collect()
}

/// Each failing keyword's pointer, with a clause on it. Nothing fits a schema that is itself invalid.
fn violations(schema: &Value, value: &Value) -> Vec<(String, String)> {
    match Schema::new(schema).map(|schema| schema.check(value)) {
        Ok(violations) => {
            let describe = |each: Violation| {
                let place = if each.instance.is_empty() { String::new() } else { format!("at `{}`, ", each.instance) };
                (each.schema_pointer, format!("{place}{}", excerpt(&each.message, 200)))
            };
            violations.into_iter().take(10).map(describe).collect()
        }
        Err(error) => vec![(String::new(), format!("the schema itself is invalid: {}", excerpt(&error.message, 200)))],
    }
}
