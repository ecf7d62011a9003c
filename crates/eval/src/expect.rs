//! The right action for a request, and how a reply measures up to it.

use std::collections::BTreeMap;

use maskscope_client::{Call, excerpt, name_list};
use maskscope_compare::Answer;
use maskscope_diagnose::{Finding, Symptom};
use maskscope_serving::Tool;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Phrases that ask for something without a question mark.
const REQUESTS: [&str; 7] = ["please", "provide", "specify", "tell me", "let me know", "i need", "i'll need"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    Call,
    /// Ask for a parameter that the user left out.
    Ask,
    /// Make no call, because no tool fits.
    Decline,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Expectation {
    /// These calls and no others, in any order.
    Call {
        calls: Vec<ExpectedCall>,
    },
    /// `about` lists words for the missing parameter, one of which the question must use.
    Ask {
        #[serde(default)]
        about: Vec<String>,
    },
    Decline {},
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExpectedCall {
    name: String,
    #[serde(default)]
    arguments: Map<String, Value>,
    /// Arguments that may be left out, with the value they must have if they are not.
    #[serde(default)]
    optional: Map<String, Value>,
    /// Other right values, by argument.
    #[serde(default)]
    accept: BTreeMap<String, Vec<Value>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GradedArgument {
    pub tool: String,
    pub name: String,
    pub grade: Grade,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Grade {
    Right,
    Wrong,
    Missing,
    Invented,
}

#[derive(Debug, Default)]
pub(crate) struct Grading {
    pub findings: Vec<Finding>,
    pub arguments: Vec<GradedArgument>,
}

impl Expectation {
    pub(crate) fn read(label: &Value, tools: &[Tool]) -> Result<Self, String> {
        let mut label = label.clone();
        // One call may stand in the label itself.
        if let Some(fields) = label.as_object_mut().filter(|fields| fields.contains_key("name")) {
            let action = fields.shift_remove("action").unwrap_or_else(|| "call".into());
            label = serde_json::json!({"action": action, "calls": [fields]});
        }
        let expectation = Self::deserialize(&label).map_err(|error| format!("`expect` is unusable: {error}"))?;
        if let Self::Call { calls } = &expectation {
            if !(1..=100).contains(&calls.len()) {
                return Err("`expect` must list from 1 to 100 calls".to_owned());
            }
            if let Some(call) = calls.iter().find(|call| tools.iter().all(|tool| tool.name != call.name)) {
                return Err(format!("`expect` names `{}`, which is not among the request's tools", call.name));
            }
        }
        Ok(expectation)
    }

    pub(crate) fn action(&self) -> Action {
        match self {
            Self::Call { .. } => Action::Call,
            Self::Ask { .. } => Action::Ask,
            Self::Decline {} => Action::Decline,
        }
    }

    pub(crate) fn grade(&self, answer: &Answer) -> Grading {
        let mut grading = Grading::default();
        let called = name_list(answer.calls.iter().map(|call| call.name.as_str()));
        match self {
            Self::Call { calls } => grading.calls(calls, &answer.calls),
            Self::Ask { .. } if !answer.calls.is_empty() => {
                grading
                    .find(Symptom::UnwantedCall, format!("It called {called} instead of asking for what is missing."));
            }
            Self::Decline {} if !answer.calls.is_empty() => {
                grading.find(Symptom::UnwantedCall, format!("It called {called}, though no tool fits."));
            }
            Self::Ask { about } if !asks(&answer.content, about) => {
                grading.find(Symptom::NoQuestion, "The reply does not ask for the missing parameter.".to_owned());
            }
            Self::Ask { .. } | Self::Decline {} => {}
        }
        grading
    }
}

impl Grading {
    fn find(&mut self, symptom: Symptom, detail: String) {
        self.findings.push(Finding { symptom, detail });
    }

    fn calls(&mut self, expected: &[ExpectedCall], made: &[Call]) {
        let partners = pair(expected, made);
        let mut spare =
            (0..made.len()).filter(|index| !partners.contains(&Some(*index))).map(|index| &made[index].name);
        for (wanted, partner) in expected.iter().zip(&partners) {
            self.arguments(wanted, partner.and_then(|index| arguments_of(&made[index])));
            if partner.is_none() && !made.is_empty() {
                match spare.next() {
                    Some(name) => self.find(Symptom::WrongTool, format!("It called `{name}`, not `{}`.", wanted.name)),
                    None => self.find(Symptom::NoCall, format!("A call to `{}` is missing.", wanted.name)),
                }
            }
        }
        for name in spare {
            self.find(Symptom::UnwantedCall, format!("It made an extra call to `{name}`."));
        }
    }

    /// With no readable call every argument is missing, and the cause has a finding of its own.
    fn arguments(&mut self, wanted: &ExpectedCall, given: Option<Map<String, Value>>) {
        let (tool, is_readable, given) = (&wanted.name, given.is_some(), given.unwrap_or_default());
        let extra = given.keys().filter(|name| !wanted.arguments.contains_key(*name));
        for name in wanted.arguments.keys().chain(extra) {
            let grade = wanted.grade(name, given.get(name));
            let shown = |value: Option<&Value>| excerpt(&value.map(Value::to_string).unwrap_or_default(), 80);
            match grade {
                Grade::Missing if is_readable => self.findings.push(Finding::missing_argument(tool, name)),
                Grade::Invented => self.findings.push(Finding::invented_argument(tool, name)),
                Grade::Wrong => self.find(
                    Symptom::WrongValue,
                    format!("`{name}` of `{tool}` is {}, not {}.", shown(given.get(name)), shown(wanted.value(name))),
                ),
                Grade::Right | Grade::Missing => {}
            }
            self.arguments.push(GradedArgument { tool: tool.clone(), name: name.clone(), grade });
        }
    }
}

impl ExpectedCall {
    fn value(&self, name: &str) -> Option<&Value> {
        self.arguments.get(name).or_else(|| self.optional.get(name))
    }

    fn grade(&self, name: &str, given: Option<&Value>) -> Grade {
        let (Some(given), Some(right)) = (given, self.value(name)) else {
            return if given.is_none() { Grade::Missing } else { Grade::Invented };
        };
        let mut accepted = self.accept.get(name).into_iter().flatten().chain([right]);
        if accepted.any(|right| same_value(given, right)) { Grade::Right } else { Grade::Wrong }
    }

    fn is_met_by(&self, call: &Call) -> bool {
        call.name == self.name
            && arguments_of(call).is_some_and(|given| {
                self.arguments.keys().chain(given.keys()).all(|name| self.grade(name, given.get(name)) == Grade::Right)
            })
    }
}

fn arguments_of(call: &Call) -> Option<Map<String, Value>> {
    // Several of vLLM's parsers write nothing for a call with no arguments.
    if call.arguments.trim().is_empty() { Some(Map::new()) } else { serde_json::from_str(&call.arguments).ok() }
}

/// For each expected call, the index of the call that answers it: as many right ones as possible, then any by name.
fn pair(expected: &[ExpectedCall], made: &[Call]) -> Vec<Option<usize>> {
    let meets = |wanted: &ExpectedCall| (0..made.len()).filter(|&index| wanted.is_met_by(&made[index])).collect();
    let candidates: Vec<Vec<usize>> = expected.iter().map(meets).collect();
    let mut owners = vec![None; made.len()];
    for wanted in 0..expected.len() {
        augment(wanted, &candidates, &mut owners, &mut vec![false; made.len()]);
    }
    let partner = |wanted: usize| {
        let index = owners.iter().position(|owner| *owner == Some(wanted)).or_else(|| {
            (0..made.len()).find(|&index| owners[index].is_none() && made[index].name == expected[wanted].name)
        })?;
        owners[index] = Some(wanted);
        Some(index)
    };
    (0..expected.len()).map(partner).collect()
}

/// One augmenting path of a bipartite matching: a call that suits two labels must go to the one with no other.
fn augment(wanted: usize, candidates: &[Vec<usize>], owners: &mut [Option<usize>], tried: &mut [bool]) -> bool {
    for &index in &candidates[wanted] {
        if !std::mem::replace(&mut tried[index], true)
            && owners[index].is_none_or(|owner| augment(owner, candidates, owners, tried))
        {
            owners[index] = Some(wanted);
            return true;
        }
    }
    false
}

/// JSON equality, in which 2 and 2.0 are one number.
fn same_value(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_value(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same_value(a, b)))
        }
        _ => a == b,
    }
}

fn asks(reply: &str, about: &[String]) -> bool {
    let reply = reply.to_lowercase();
    let requests = reply.contains(['?', '？', '؟']) || REQUESTS.iter().any(|phrase| reply.contains(phrase));
    requests && (about.is_empty() || about.iter().any(|word| reply.contains(&word.to_lowercase())))
}
