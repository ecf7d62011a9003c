//! Names what is wrong with a reply, knowing only the request.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use maskscope_case::Call;
use maskscope_schema::{Schema, Violation, ViolationKind, pointer};
use maskscope_serving::{Decision, Tool, ToolChoice};
use serde_json::{Value, json};

use crate::cause::excerpt;
use crate::{Finding, Stray, Symptom, stray};

/// How many of a value's violations are named.
const MAX_VIOLATIONS: usize = 10;

/// A reply as the client got it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Answer<'a> {
    pub calls: &'a [Call],
    /// The text outside calls and reasoning.
    pub content: &'a str,
    /// In the chat route's words, such as `length`.
    pub finish_reason: Option<&'a str>,
    /// Where to look for a call that the server did not return: the content, unless the model's own text is known.
    pub raw: &'a str,
    /// Whether something beyond `tool_choice` says that a reply without a call is wrong.
    pub call_is_due: bool,
}

impl<'a> Answer<'a> {
    pub fn new(calls: &'a [Call], content: &'a str, finish_reason: Option<&'a str>) -> Self {
        Self { calls, content, finish_reason, raw: content, call_is_due: false }
    }
}

/// What is wrong with one reply.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Examination {
    pub signs: Vec<Sign>,
    /// Whether every call names a tool and fits its schema; `None` without calls.
    pub schema_valid: Option<bool>,
    /// Whether a schema that was needed is itself invalid, or is past the validator's limits.
    pub has_no_verdict: bool,
    /// Call markup that became no call.
    pub stray: Option<Stray>,
}

/// A [`Finding`], with its place.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sign {
    pub symptom: Symptom,
    /// A sentence on this instance of it.
    pub detail: String,
    /// The name of the tool that was called.
    pub tool: Option<String>,
    /// The position of the call in the reply.
    pub call: Option<usize>,
    /// The keyword that is broken, in the request.
    pub pointer: Option<String>,
}

impl From<Sign> for Finding {
    fn from(Sign { symptom, detail, .. }: Sign) -> Self {
        Self { symptom, detail }
    }
}

/// Examines any number of replies to one request. Each schema is compiled when it is first needed.
pub struct Examiner {
    decision: Decision,
    by_name: HashMap<String, usize>,
    /// One for each tool, and then the answer's.
    schemas: Vec<OnceLock<Result<Schema, Violation>>>,
}

impl Examiner {
    pub fn new(decision: &Decision) -> Self {
        let by_name = decision.tools.iter().enumerate().rev().map(|(index, tool)| (tool.name.clone(), index)).collect();
        let schemas = (0..=decision.tools.len()).map(|_| OnceLock::new()).collect();
        Self { decision: decision.clone(), by_name, schemas }
    }

    pub fn examine(&self, answer: &Answer<'_>) -> Examination {
        let mut found = Examination::default();
        match answer.finish_reason {
            Some("length") => found.sign(Symptom::CutOff, "The token limit ended the reply."),
            Some("repetition") => found.sign(Symptom::Repetition, "The server ended the reply for repeating itself."),
            _ => {}
        }
        let is_cut_off = !found.signs.is_empty();
        let mut seen = HashSet::new();
        let mut repeated = HashSet::new();
        for (index, call) in answer.calls.iter().enumerate() {
            let first = found.signs.len();
            let is_valid = self.call(&mut found, call, is_cut_off);
            *found.schema_valid.get_or_insert(true) &= is_valid;
            // Asking twice can be meant, as for two dice, so only a reply that had to be ended counts as stuck.
            if is_cut_off && !seen.insert((&call.name, &call.arguments)) && repeated.insert(&call.name) {
                let times = answer.calls.iter().filter(|other| *other == call).count();
                let detail = format!("The same call to `{}` comes {times} times.", excerpt(&call.name));
                found.sign(Symptom::RepeatedCall, detail);
            }
            for sign in &mut found.signs[first..] {
                (sign.tool, sign.call) = (Some(call.name.clone()), Some(index));
            }
        }
        if answer.calls.is_empty() && self.decision.tool_choice != ToolChoice::None {
            found.stray = stray::find(&self.decision, answer.raw);
        }
        // Whatever else a cut-off reply lacks, it might have come next.
        if !is_cut_off && answer.calls.is_empty() {
            self.without_calls(&mut found, answer);
        }
        found
    }

    pub(crate) fn tool(&self, name: &str) -> Option<&Tool> {
        self.by_name.get(name).map(|&index| &self.decision.tools[index])
    }

    /// Returns JSON Schema's verdict.
    fn call(&self, found: &mut Examination, call: &Call, is_cut_off: bool) -> bool {
        let name = excerpt(&call.name);
        let Some(&index) = self.by_name.get(&call.name) else {
            found.sign(Symptom::UnknownTool, format!("`{name}` is not among the request's tools."));
            return false;
        };
        if let ToolChoice::Named(named) = self.decision.tool_choice
            && let Some(named) = self.decision.tools.get(named).filter(|named| named.name != call.name)
        {
            found.sign(Symptom::WrongTool, format!("It called `{name}`, not `{}`.", named.name));
        }
        match parse_arguments(&call.arguments) {
            Ok(arguments) if arguments.is_object() => {
                if let Some((key, markup)) = stray::markup_in_value(&self.decision, &arguments) {
                    let detail =
                        format!("In the call to `{name}`, `{}` holds `{markup}`, a piece of markup.", excerpt(key));
                    found.sign(Symptom::MarkupInValue, detail);
                }
                return self.arguments(found, index, &arguments);
            }
            Ok(_) => found.sign(Symptom::SchemaMiss, format!("The arguments of `{name}` are not an object.")),
            Err(error) if is_cut_off && error.is_eof() => {}
            Err(error) => {
                found.sign(Symptom::MalformedJson, format!("The arguments of `{name}` are not JSON: {error}."))
            }
        }
        false
    }

    fn arguments(&self, found: &mut Examination, index: usize, arguments: &Value) -> bool {
        let tool = &self.decision.tools[index];
        let Some(schema) = &tool.parameters else { return true };
        let base = tool.parameters_pointer();
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let missing: Vec<_> = required.filter(|name| arguments.get(name).is_none()).collect();
        let invented = undeclared(schema, arguments);
        for name in &missing {
            found.at(Finding::missing_argument(&tool.name, name), format!("{base}/required"));
        }
        for name in &invented {
            found.at(Finding::invented_argument(&tool.name, name), format!("{base}/properties"));
        }
        let violations = self.violations(found, index, schema, arguments);
        let is_named = |violation: &Violation| match violation.kind {
            ViolationKind::MissingKey(_) => violation.schema_pointer == "/required",
            ViolationKind::UnexpectedKeys(_) => violation.instance.is_empty() && !invented.is_empty(),
            _ => false,
        };
        for (violation, problem) in violations.iter().filter(|(violation, _)| !is_named(violation)) {
            let detail = format!("In the call to `{}`, {problem}.", tool.name);
            found.at(Finding { symptom: Symptom::SchemaMiss, detail }, format!("{base}{}", violation.schema_pointer));
        }
        violations.is_empty()
    }

    fn without_calls(&self, found: &mut Examination, answer: &Answer<'_>) {
        let demands_call = matches!(self.decision.tool_choice, ToolChoice::Required | ToolChoice::Named(_));
        let format = self.decision.answer.as_ref().and_then(|format| Some((format, format.schema()?)));
        match (found.stray.clone(), format) {
            (Some(Stray::Broken(why)), _) => {
                found.sign(Symptom::MalformedJson, format!("The call cannot be read: {why}."))
            }
            (Some(Stray::Unparsed(name)), _) => {
                let detail = format!("The text holds a call to `{}` that the server did not return.", excerpt(&name));
                found.sign(Symptom::UnparsedCall, detail);
            }
            _ if demands_call || answer.call_is_due => {
                found.sign(Symptom::NoCall, "The reply ends normally, with no call.")
            }
            _ if answer.content.trim().is_empty() => {
                found.sign(Symptom::EmptyReply, "The reply has neither text nor a call.")
            }
            (None, Some((format, schema))) => match serde_json::from_str(answer.content) {
                Ok(value) => {
                    for (violation, problem) in self.violations(found, self.decision.tools.len(), schema, &value) {
                        let keyword = if format.inline { &*violation.schema_pointer } else { "" };
                        let finding =
                            Finding { symptom: Symptom::SchemaMiss, detail: format!("In the answer, {problem}.") };
                        found.at(finding, format!("{}{keyword}", format.pointer));
                    }
                }
                Err(error) => found.sign(Symptom::MalformedJson, format!("The answer is not JSON: {error}.")),
            },
            (None, None) => {}
        }
    }

    /// Each violation, with a clause on it. Nothing fits a schema that is itself invalid.
    fn violations(
        &self,
        found: &mut Examination,
        slot: usize,
        schema: &Value,
        value: &Value,
    ) -> Vec<(Violation, String)> {
        let describe = |violation: Violation| {
            let path: Vec<_> = pointer::steps(&violation.instance).collect();
            let place = if path.is_empty() { String::new() } else { format!("at `/{}`, ", excerpt(&path.join("/"))) };
            let problem = format!("{place}{:.200}", violation.message);
            (violation, problem)
        };
        let compiled = self.schemas[slot].get_or_init(|| Schema::new(schema));
        let violations: Vec<_> = match compiled {
            Ok(schema) => schema.check(value).into_iter().take(MAX_VIOLATIONS).map(describe).collect(),
            Err(error) => vec![(error.clone(), format!("the schema itself is invalid: {:.200}", error.message))],
        };
        found.has_no_verdict |= compiled.is_err() || violations.iter().any(|(violation, _)| violation.is_limit());
        violations
    }
}

impl Examination {
    fn sign(&mut self, symptom: Symptom, detail: impl Into<String>) {
        self.signs.push(Sign { symptom, detail: detail.into(), tool: None, call: None, pointer: None });
    }

    fn at(&mut self, Finding { symptom, detail }: Finding, pointer: String) {
        self.signs.push(Sign { symptom, detail, tool: None, call: None, pointer: Some(pointer) });
    }
}

/// Several of vLLM's parsers write nothing for a call with no arguments.
pub(crate) fn parse_arguments(text: &str) -> serde_json::Result<Value> {
    if text.trim().is_empty() { Ok(json!({})) } else { serde_json::from_str(text) }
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
