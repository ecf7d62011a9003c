//! Looks for sound calls that the grammar accepts and the server's parser delivers as something else.
//!
//! Each place in a tool's schema gets a value of each of its types, in a whole call. `values` judges the whole reply,
//! `strings` tries awkward text, and `streams` tries chunk sizes.

mod receiver;
mod streams;
mod strings;
mod values;

use std::collections::VecDeque;
use std::mem::Discriminant;

use maskscope_reply::{Harm, Parsed, Reply};
use maskscope_schema::Schema;
use maskscope_serving::{Tool, ToolChoice};
use maskscope_session::text;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use self::receiver::Receiver;
use super::site::Site;
use super::{BYTES_A_TRIAL, MAX_CHILDREN, MAX_DEPTH, SCHEMA_BYTES_A_TRIAL};
use crate::subject::{self, Run, Subject};
use crate::{Finding, Kind, Linter};

/// The trials for a whole request, and the least for each tool.
const TRIALS: usize = 6_000;
const MIN_TRIALS_EACH: usize = 8;
/// The chunk that holds a whole output, which is the quickest to parse.
const AT_ONCE: usize = usize::MAX;

pub(crate) fn run(linter: &mut Linter, subjects: &[Subject]) {
    let Some(receiver) = Receiver::of(linter, subjects) else { return };
    let choice = linter.decision.tool_choice;
    let may_be_called = |tool: &&Tool| !matches!(choice, ToolChoice::Named(index) if index != tool.index);
    let callable =
        subjects.iter().filter_map(|it| Some((it, it.tool.filter(may_be_called)?, it.validator().as_ref().ok()?)));
    let callable: Vec<_> = callable.collect();
    let (mut trials, mut unfinished, mut general) = (TRIALS, 0, General::default());
    for (done, &(subject, tool, validator)) in callable.iter().enumerate() {
        let share = (trials / (callable.len() - done)).max(MIN_TRIALS_EACH);
        let weight = 1 + subject.schema.to_string().len() / SCHEMA_BYTES_A_TRIAL;
        let (receiver, general) = (&receiver, &mut general);
        let mut search = Search { linter, receiver, general, subject, tool, validator, trials: share, weight };
        unfinished += u64::from(!search.walk());
        trials = trials.saturating_sub(share - search.trials);
    }
    if unfinished > 0 && linter.findings.iter().all(|finding| finding.kind() != Some(Kind::SearchCutShort)) {
        let tools = text::count(unfinished, "tool");
        linter.report(Kind::SearchCutShort, "", format!("The search for parser faults ran out of trials in {tools}."));
    }
}

/// The search for faults that are the parser's whatever the tool, so that one finding speaks for the request.
#[derive(Default)]
struct General {
    reported: FxHashSet<Kind>,
    /// The sorts of value that have been streamed: each one's type, its depth, and whether it is empty.
    streamed: FxHashSet<(Discriminant<Value>, usize, bool)>,
    strings_tried: usize,
    outputs_chunked: usize,
}

/// The search in one tool.
struct Search<'a, 'l> {
    linter: &'a mut Linter<'l>,
    receiver: &'a Receiver,
    general: &'a mut General,
    subject: &'a Subject<'a>,
    tool: &'a Tool,
    validator: &'a Schema,
    trials: usize,
    /// How many trials one counts for.
    weight: usize,
}

/// A site, with the outermost subschema that speaks of the same value. A parser looks there, so findings go there.
struct Spot<'a> {
    site: Site<'a>,
    pointer: String,
    schema: &'a Value,
}

/// An output that the schema and the grammar both take, and its replies.
struct Trial {
    output: String,
    arguments: Value,
    /// How many times it makes the call.
    times: usize,
    parsed: Parsed,
}

impl<'a> Search<'a, '_> {
    /// Says whether the trials lasted.
    fn walk(&mut self) -> bool {
        let own = |site: Site<'a>| Spot { pointer: site.pointer.clone(), schema: site.schema, site };
        let mut queue = VecDeque::from([own(Site::root(&self.subject.references))]);
        let (mut seen, mut faulty) = (FxHashSet::from_iter([String::new()]), FxHashSet::default());
        while let Some(spot) = queue.pop_front() {
            if self.trials == 0 {
                return false;
            }
            if faulty.contains(&spot.pointer) {
                continue;
            }
            let Some(sound) = self.test_values(&spot) else {
                faulty.insert(spot.pointer);
                continue;
            };
            let children = spot.site.children(&sound).map(|(_, child)| child);
            let children = children.filter(|child| child.depth() <= MAX_DEPTH && seen.insert(child.pointer.clone()));
            queue.extend(children.take(MAX_CHILDREN).map(|site| match site.depth() == spot.site.depth() {
                true => Spot { site, pointer: spot.pointer.clone(), schema: spot.schema },
                false => own(site),
            }));
        }
        true
    }

    /// `None` once the trials are spent, and for a call that the schema or the grammar refuses.
    fn trial(&mut self, arguments: Value, times: usize, chunk: usize) -> Option<Trial> {
        let output = self.receiver.write(self.subject, &arguments, times).filter(|_| self.trials > 0)?;
        self.trials = self.trials.saturating_sub(self.weight + output.len() / BYTES_A_TRIAL);
        let is_refused = self.linter.automaton.as_mut().is_some_and(|it| subject::run(it, &output) != Run::Accepted);
        if is_refused || !self.validator.check(&arguments).is_empty() {
            return None;
        }
        let output = format!("{}{output}", self.receiver.lead);
        Some(Trial { parsed: self.receiver.parse(&output, chunk)?, output, arguments, times })
    }

    /// Reports a fault if the masks allow its witness token by token. `chunk` is set for a fault of the stream.
    fn prove(
        &mut self,
        kind: Kind,
        pointer: String,
        message: String,
        trial: &Trial,
        chunk: Option<usize>,
    ) -> Option<&mut Finding> {
        let tokens = self.linter.session.encode(&trial.output).ok()?;
        let cursor = &mut self.linter.session.cursor;
        if cursor.follow(&tokens).ok()? < tokens.len() || !cursor.may_stop().ok()? {
            return None;
        }
        self.general.reported.insert(kind);
        let finding = self.linter.report(kind, pointer, message + &self.receiver.caveat);
        finding.witness = Some(trial.output.clone());
        finding.witness_calls = vec![json!({"name": self.tool.name, "arguments": trial.arguments}); trial.times];
        finding.witness_chunks = Vec::from_iter(chunk);
        Some(finding)
    }

    /// Whether `reply` has the trial's calls, and no others.
    fn delivers(&self, trial: &Trial, reply: &Reply) -> bool {
        let is_meant = |text| serde_json::from_str(text).is_ok_and(|sent| is_same(&sent, &trial.arguments));
        reply.calls.len() == trial.times
            && reply.calls.iter().all(|it| it.name == self.tool.name && is_meant(&it.arguments))
    }
}

/// The parser's own rule behind a fault in `reply`, as a sentence to append.
fn cause(reply: &Reply) -> String {
    let strike = reply.strikes.first().filter(|strike| strike.harm != Harm::None);
    strike.map(|strike| format!(" {}", strike.message)).unwrap_or_default()
}

/// Whether two values are equal as JSON, in which `2.0` is `2`.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
        }
        _ => a == b,
    }
}
