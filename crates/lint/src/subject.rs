//! A schema that the output should fit, and the two judges of an output: the grammar and the schema.

use std::cell::OnceCell;

use maskscope_grammar::Departure;
use maskscope_matcher::Automaton;
use maskscope_schema::{References, Schema, Violation, owner, pointer};
use maskscope_serving::{Decision, Enforcement, Tool, Written};
use maskscope_session::text;
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::Linter;

/// Stands where a call's arguments go.
const HOLE: &str = "\u{1}";
static ANYTHING: Value = Value::Bool(true);

/// A tool's parameters, or the answer's schema.
pub(crate) struct Subject<'a> {
    pub(crate) decision: &'a Decision,
    /// `None` for the answer.
    pub(crate) tool: Option<&'a Tool>,
    pub(crate) schema: &'a Value,
    pub(crate) references: References<'a>,
    /// Where the schema is in the request.
    pub(crate) pointer: String,
    /// Whether pointers into the schema carry over to the request.
    pub(crate) is_inline: bool,
    pub(crate) enforcement: Enforcement,
    /// The compiler's departures, with pointers into the schema.
    pub(crate) departures: Vec<(String, Departure)>,
    /// The indices of the departures, by the subschema that they belong to.
    by_owner: OnceCell<FxHashMap<String, Vec<usize>>>,
    validator: OnceCell<Result<Schema, Violation>>,
}

impl<'a> Subject<'a> {
    /// One for each tool, at the tool's index, and then one for a JSON answer.
    pub(crate) fn all(decision: &'a Decision) -> Vec<Self> {
        let subject = |tool, schema, pointer, is_inline, enforcement| Self {
            decision,
            tool,
            schema,
            references: References::new(schema),
            pointer,
            is_inline,
            enforcement,
            departures: Vec::new(),
            by_owner: OnceCell::new(),
            validator: OnceCell::new(),
        };
        let tools = decision.tools.iter().map(|tool| {
            let schema = tool.parameters.as_ref().unwrap_or(&ANYTHING);
            subject(Some(tool), schema, tool.parameters_pointer(), tool.declares_parameters(), tool.enforcement)
        });
        let answer = decision.answer.iter().filter_map(|answer| {
            let enforcement = if answer.enforced { Enforcement::Pinned } else { Enforcement::Absent };
            Some(subject(None, answer.schema()?, answer.pointer.clone(), answer.inline, enforcement))
        });
        tools.chain(answer).collect()
    }

    pub(crate) fn validator(&self) -> &Result<Schema, Violation> {
        self.validator.get_or_init(|| Schema::new(self.schema))
    }

    /// The departures of the subschema at `inner` and of its own keywords, by index.
    pub(crate) fn departures_at(&self, inner: &str) -> impl Iterator<Item = usize> + Clone {
        let by_owner = self.by_owner.get_or_init(|| {
            let mut by_owner: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for (index, (at, _)) in self.departures.iter().enumerate() {
                by_owner.entry(owner(at).to_owned()).or_default().push(index);
            }
            by_owner
        });
        by_owner.get(inner).into_iter().flatten().copied()
    }

    /// The request's pointer for `inner`, a pointer into the schema.
    pub(crate) fn locate(&self, inner: &str) -> String {
        if self.is_inline { format!("{}{inner}", self.pointer) } else { self.pointer.clone() }
    }

    /// The subschema or keyword at `inner` as a sentence would name it, such as "`unit` in `get_weather`".
    pub(crate) fn describe(&self, inner: &str) -> String {
        let steps: Vec<_> = pointer::steps(inner).collect();
        let names_next = |step: &str| matches!(step, "properties" | "$defs" | "definitions");
        let (mut name, mut rest) = (None, &steps[..]);
        while let [step, later @ ..] = rest {
            (name, rest) = match later {
                [next, later @ ..] if names_next(step) => (Some(next), later),
                _ => (name, later),
            };
        }
        let quote = |name: &str| text::quote(text::shorten(name, 60));
        match (name, self.tool) {
            (Some(name), Some(tool)) => format!("{} in {}", quote(name), quote(&tool.name)),
            (Some(name), None) => format!("{} in the answer", quote(name)),
            (None, Some(tool)) => format!("the arguments of {}", quote(&tool.name)),
            (None, None) => "the answer".to_owned(),
        }
    }

    /// Such as "`maxLength` on `code` in `tag_item`".
    pub(crate) fn describe_keyword(&self, inner: &str) -> String {
        let keyword = pointer::steps(&inner[owner(inner).len()..]).next();
        format!("{} on {}", keyword.map_or("The schema".to_owned(), text::quote), self.describe(inner))
    }

    /// Whether the subschema at `inner` describes one whole element, rather than something nested in one.
    pub(crate) fn is_element(&self, inner: &str) -> bool {
        let steps: Vec<_> = inner.split('/').skip(1).collect();
        self.has_elements() && matches!(steps[..], ["properties", _] | ["properties", _, "anyOf" | "oneOf", _])
    }

    /// Whether the root's members are written as elements, with bare strings.
    pub(crate) fn has_elements(&self) -> bool {
        self.tool.is_some() && self.decision.writes_elements()
    }

    /// The arguments or the answer alone.
    pub(crate) fn spell(&self, value: &Value) -> String {
        if self.tool.is_some() { self.decision.write_arguments(value) } else { self.decision.write_json(value) }
    }

    /// A whole output around `content`.
    pub(crate) fn wrap(&self, content: &str) -> String {
        match self.tool {
            Some(tool) => self.decision.write_calls(&[(&tool.name, content)]),
            None => self.decision.write_answer(content),
        }
    }

    /// What an output has before and after its content.
    pub(crate) fn frame(&self) -> (String, String) {
        let whole = self.wrap(HOLE);
        let (head, tail) = whole.rsplit_once(HOLE).unwrap_or_default();
        (head.to_owned(), tail.to_owned())
    }
}

/// The grammar's verdict on a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Run {
    Accepted,
    Refused {
        at: usize,
    },
    /// The text may go on, or the automaton is past its limits.
    Undecided,
}

pub(crate) fn run(automaton: &mut Automaton, text: &str) -> Run {
    match automaton.run(automaton.start(), text.as_bytes()) {
        Ok(state) if automaton.is_accepting(state) => Run::Accepted,
        Err(refusal) if automaton.check_limits().is_ok() => Run::Refused { at: refusal.offset },
        _ => Run::Undecided,
    }
}

impl Linter<'_> {
    /// `output` as the model must write it: after the end of its reasoning, if the grammar waits for that.
    pub(crate) fn after_reasoning(&self, output: &str) -> String {
        format!("{}{output}", self.decision.reasoning.map_or("", |gate| gate.end))
    }

    /// Turns `output` into a witness if a trace would show a leak (`accepted`) or a block (not `accepted`).
    ///
    /// The search judges bytes and values. This goes the way a user's trace does, through tokens and the reader.
    pub(crate) fn confirm(&mut self, subject: &Subject, output: &str, accepted: bool) -> Option<String> {
        let witness = self.after_reasoning(output);
        let tokens = self.session.encode(&witness).ok()?;
        let cursor = &mut self.session.cursor;
        let is_whole = cursor.follow(&tokens).ok()? == tokens.len();
        let shown = if accepted { is_whole && cursor.may_stop().ok()? } else { !is_whole };
        let is_intact = self.session.bytes_of(&tokens) == witness.as_bytes();
        let is_fresh = !self.witnesses.contains(&witness);
        (shown && is_intact && is_fresh && schema_valid(subject, &witness)? != accepted).then(|| {
            self.witnesses.insert(witness.clone());
            witness
        })
    }
}

/// The schema's verdict on what `output` says, if that is about `subject` alone.
fn schema_valid(subject: &Subject, output: &str) -> Option<bool> {
    let validator = subject.validator().as_ref().ok()?;
    let reading = subject.decision.read(output);
    let instances = reading.instances(subject.decision);
    let is_cut = reading.answer.as_ref().is_some_and(|(_, written)| *written == Written::Unfinished);
    let is_ours = instances.iter().all(|instance| instance.tool == subject.tool.map(|tool| tool.index));
    let mut valid = (is_ours && !is_cut && !instances.is_empty()).then_some(true)?;
    for instance in &instances {
        let violations = instance.value.map(|value| validator.check(value));
        if violations.iter().flatten().any(Violation::is_limit) {
            return None;
        }
        valid &= violations.is_some_and(|violations| violations.is_empty());
    }
    Some(valid)
}
