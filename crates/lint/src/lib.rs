//! Finds what a request's grammar lets through or blocks, and proves it.
//!
//! The compiler says which keywords depart from JSON Schema. `search` then looks for an output that shows each
//! departure, and for any that nobody listed. `checks` holds the findings that need no search.
//!
//! ```
//! use maskscope_session::{Session, Tokenizer};
//!
//! let schema = serde_json::json!({"type": "string", "pattern": "^[a-z]+$", "maxLength": 3});
//! let tool = serde_json::json!({"name": "tag", "parameters": {"type": "object", "properties": {"code": schema}}});
//! let request = serde_json::json!({"tools": [{"type": "function", "function": tool}], "tool_choice": "required"});
//! let target = maskscope_serving::Target::read(&serde_json::json!({"tool_call_parser": "hermes"}))?;
//! let mut session = Session::new(&request, &target, &Tokenizer::bytes(), None)?;
//! let lint = maskscope_lint::lint(&mut session, &[]);
//! assert!(lint.findings.iter().any(|finding| finding.code == "length-beside-pattern" && finding.witness.is_some()));
//! # Ok::<(), maskscope_session::Error>(())
//! ```

mod checks;
mod codes;
mod diff;
mod fixes;
mod matrix;
mod reference;
mod search;
mod subject;
mod view;

use std::sync::Arc;

use maskscope_case::Output;
use maskscope_grammar::Departure;
pub use maskscope_grammar::Fate;
use maskscope_matcher::Automaton;
use maskscope_serving::{Decision, Enforcement};
use maskscope_session::{Backend, Session};
use rustc_hash::FxHashSet;
use serde_json::Value;

pub use self::codes::{Code, Kind};
pub use self::diff::{DiffLine, diff};
pub use self::matrix::{Matrix, MatrixCell, MatrixRow, Strength, matrix};
pub use self::reference::reference;
use self::subject::Subject;
pub use self::view::{Effect, Finding, Fix, KeywordMark, Lint, Setting, Severity};

/// Lints the request. `outputs` are looked at only for triggers that nearly fired.
pub fn lint(session: &mut Session, outputs: &[Output]) -> Lint {
    let (decision, request) = (session.decision.clone(), session.request.clone());
    let has_grammar = session.overview().backend == Backend::Xgrammar;
    let grammar = session.grammar().ok().filter(|_| has_grammar).cloned();
    let fates = grammar.as_ref().map(|grammar| grammar.fates()).unwrap_or_default();
    let mut linter = Linter {
        automaton: grammar.map(Automaton::new),
        session,
        decision: &decision,
        request: &request,
        findings: Vec::new(),
        witnesses: FxHashSet::default(),
    };
    let mut subjects = Subject::all(&decision);
    let (marks, strays) = place_fates(&decision, fates, &mut subjects);

    checks::decision(&mut linter);
    if linter.session.overview().backend != Backend::Error {
        checks::schemas(&mut linter, &subjects);
        checks::reach(&mut linter, &subjects);
        checks::triggers(&mut linter, outputs);
        search::run(&mut linter, &subjects, &strays);
    }
    let mut lint = Lint { findings: linter.findings, fates: marks };
    lint.rank();
    lint
}

/// What every check works with.
struct Linter<'a> {
    session: &'a mut Session,
    decision: &'a Arc<Decision>,
    request: &'a Value,
    /// The grammar over bytes, where the masks are XGrammar's. It is apart from the stepper's, which it would bloat.
    automaton: Option<Automaton>,
    findings: Vec<Finding>,
    /// Those in use, since a witness must single out one place.
    witnesses: FxHashSet<String>,
}

impl Linter<'_> {
    fn report(&mut self, kind: Kind, pointer: impl Into<String>, message: impl Into<String>) -> &mut Finding {
        let code = kind.code();
        self.findings.push_mut(Finding {
            code: code.name.to_owned(),
            effect: code.effect,
            severity: code.severity,
            pointer: pointer.into(),
            message: message.into(),
            rule: code.rule.to_owned(),
            help: code.cure.to_owned(),
            witness: None,
            fixes: Vec::new(),
        })
    }
}

/// Moves the compiler's fates from the constraint into the request, and gives each departure to its subject.
/// Also returns the departures in schemas that belong to none, such as those in a structural tag of the user's.
fn place_fates(
    decision: &Decision,
    fates: Vec<maskscope_grammar::KeywordFate>,
    subjects: &mut [Subject],
) -> (Vec<KeywordMark>, Vec<(String, Departure)>) {
    let (mut marks, mut strays, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
    for fate in fates {
        let Some(place) = decision.anchors.resolve(&fate.pointer, 0) else { continue };
        let Some(pointer) = place.pointer else { continue };
        let subject = subjects.get_mut(place.tool.unwrap_or(decision.tools.len()));
        // A schema that arrived inside a string has no pointers in the request, but is still searched.
        let is_hidden = subject.as_ref().is_some_and(|subject| !subject.is_inline);
        let inner = match &subject {
            Some(_) if is_hidden => Some(fate.pointer.rsplit_once("/json_schema").map_or(&*fate.pointer, |it| it.1)),
            Some(subject) => pointer.strip_prefix(&subject.pointer),
            None => None,
        };
        if (place.tool.is_some() && inner.is_none())
            || !seen.insert((pointer.clone(), inner.map(str::to_owned), fate.departure))
        {
            continue;
        }
        match (fate.departure, subject, inner) {
            (Some(departure), Some(subject), Some(inner)) => subject.departures.push((inner.to_owned(), departure)),
            (Some(departure), ..) => strays.push((pointer.clone(), departure)),
            (None, ..) => {}
        }
        if !is_hidden {
            let rule = fate.departure.map(|departure| departure.summary().to_owned());
            marks.push(KeywordMark { pointer, fate: fate.fate, rule });
        }
    }
    let unused = |enforcement| match enforcement {
        Enforcement::Absent if decision.backend == maskscope_serving::Backend::None => Some("No grammar applies."),
        Enforcement::Free => Some("The tool is not strict, so its schema is left out of the grammar."),
        _ => None,
    };
    for tool in decision.tools.iter().filter(|tool| tool.parameters.is_some()) {
        if let Some(rule) = unused(tool.enforcement).filter(|_| !tool.held_strict) {
            marks.push(KeywordMark {
                pointer: tool.parameters_pointer(),
                fate: Fate::Ignored,
                rule: Some(rule.to_owned()),
            });
        }
    }
    (marks, strays)
}
