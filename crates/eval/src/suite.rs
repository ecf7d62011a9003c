//! A suite: JSON Lines of requests to any route, each of which may state the right action.

use std::collections::HashMap;
use std::hash::Hasher;

use fnv::FnvHasher;
use maskscope_case::{Document, read_cases};
use maskscope_client::Fault;
use maskscope_compare::{request, settings};
use maskscope_serving::{Route, Target};
use serde_json::Value;

use crate::expect::Expectation;

const STARTER: &str = include_str!("../suites/starter.jsonl");

#[derive(Debug)]
pub struct Suite {
    pub(crate) name: String,
    /// Changes with any request or label, and not with the file's layout.
    pub(crate) digest: String,
    pub(crate) items: Vec<Item>,
}

#[derive(Debug)]
pub(crate) struct Item {
    /// Pairs this request across runs: its own `id`, or else a hash of it.
    pub id: String,
    pub line: usize,
    pub route: Route,
    pub request: Value,
    pub expectation: Option<Expectation>,
}

impl Suite {
    /// The small, model-labelled suite that ships with Maskscope.
    pub fn starter() -> Self {
        Self::parse("starter", STARTER).expect("a test reads the starter suite")
    }

    /// Any bad line refuses the whole suite, since skipping it would change the figures silently.
    pub fn parse(name: &str, text: &str) -> Result<Self, Fault> {
        let refuse =
            |problem: String| Fault::input(format!("{name}: {problem}."), "A suite has one request on each line.");
        let mut items = Vec::new();
        let mut seen: HashMap<String, usize> = HashMap::new();
        let mut digest = FnvHasher::default();
        for document in read_cases(text).map_err(|error| refuse(error.to_string()))? {
            let document = document.map_err(|error| refuse(error.to_string()))?;
            let line = document.position(0).line;
            let route: Route = document.case().route.name().parse().unwrap_or_default();
            let (id, label, request) = split(document);
            let at_line = |problem: String| refuse(format!("line {line}: {problem}"));
            let prompt = if route == Route::Responses { "input" } else { "messages" };
            if request[prompt][0].is_null() && !request[prompt].is_string() {
                return Err(at_line(format!("the request has no `{prompt}`")));
            }
            let read =
                |label| Expectation::read(label, &settings::outline(&request, &Target::default().on(route)).tools);
            let expectation = label.as_ref().map(read).transpose().map_err(at_line)?;
            let named = id.is_some();
            let id = id.unwrap_or_else(|| hash_of(&request));
            let repeats = seen.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1);
            let id = match *repeats {
                1 => id,
                _ if named => return Err(at_line(format!("the id `{id}` is used twice"))),
                nth => format!("{id}-{nth}"),
            };
            digest.write(format!("{id}{request}{}", label.unwrap_or_default()).as_bytes());
            items.push(Item { id, line, route, request, expectation });
        }
        Ok(Self { name: name.to_owned(), digest: format!("{:016x}", digest.finish()), items })
    }
}

/// Takes our own fields, `id` and `expect`, out of the request. In a case they may stand beside it.
fn split(document: Document) -> (Option<String>, Option<Value>, Value) {
    let outer: Value = serde_json::from_str(document.text()).unwrap_or_default();
    let mut request = document.into_case().request;
    let mut take = |field: &str| {
        let inner = request.as_object_mut().and_then(|request| request.shift_remove(field));
        inner.or_else(|| outer.get(field).cloned()).filter(|value| !value.is_null())
    };
    let id = take("id").map(|id| id.as_str().map_or_else(|| id.to_string(), str::to_owned));
    let label = take("expect");
    // The K2 Vendor Verifier's samples have this role of their own for system messages.
    let roles = request.get_mut("messages").and_then(Value::as_array_mut).into_iter().flatten();
    for role in roles.filter_map(|message| message.get_mut("role")).filter(|role| *role == "_input") {
        *role = "system".into();
    }
    (id, label, request)
}

/// Leaves out `model`, so that runs on different models can be paired.
fn hash_of(request: &Value) -> String {
    let mut hasher = FnvHasher::default();
    hasher.write(request::without(request, &["model"]).to_string().as_bytes());
    format!("{:016x}", hasher.finish())
}
