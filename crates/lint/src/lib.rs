//! Finds what a request's grammar lets through or blocks, and proves it.
//!
//! The compiler says which keywords depart from JSON Schema. `search` then looks for an output that shows each
//! departure, for any that nobody listed, and for calls that the parser mangles. `checks` holds the findings that
//! need no search.
//!
//! ```
//! use maskscope_session::{Session, Tokenizer};
//!
//! let schema = serde_json::json!({"type": "string", "pattern": "^[a-z]+$", "maxLength": 3});
//! let parameters = serde_json::json!({"type": "object", "properties": {"code": schema}});
//! let tool = serde_json::json!({"name": "tag", "strict": true, "parameters": parameters});
//! let request = serde_json::json!({"tools": [{"type": "function", "function": tool}], "tool_choice": "required"});
//! let target = maskscope_serving::Target::read(&serde_json::json!({"tool_call_parser": "hermes"}))?;
//! let mut session = Session::new(&request, &target, &Tokenizer::bytes(), None)?;
//! let lint = maskscope_lint::lint(&mut session, &[]);
//! assert!(lint.findings.iter().any(|finding| finding.code == "length-beside-pattern" && finding.witness.is_some()));
//! # Ok::<(), maskscope_session::Error>(())
//! ```

mod checks;
mod codes;
mod compare;
mod diff;
mod fates;
mod fixes;
mod matrix;
mod pinned;
mod reference;
mod search;
mod subject;
mod view;

use std::sync::Arc;

use maskscope_case::Output;
pub use maskscope_grammar::Fate;
use maskscope_matcher::Automaton;
use maskscope_schema::pointer;
use maskscope_serving::Decision;
use maskscope_session::sort::sort_by_rank;
use maskscope_session::{Backend, Session};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

pub use self::codes::{Code, Kind};
pub use self::compare::{Change, compare};
pub use self::diff::{DiffLine, diff};
pub use self::fixes::{FixError, Fixed, apply};
pub use self::matrix::{Matrix, MatrixCell, MatrixRow, Outcome, Strength, matrix, versions};
pub use self::reference::reference;
use self::subject::Subject;
pub use self::view::{Effect, Finding, Fix, KeywordMark, Lint, Setting, Severity, extent};

/// Lints the request. `outputs` are looked at only for triggers that nearly fired.
pub fn lint(session: &mut Session, outputs: &[Output]) -> Lint {
    let mut lint = check(session, outputs);
    pinned::add_findings(session, &mut lint);
    lint.rank();
    lint
}

fn check(session: &mut Session, outputs: &[Output]) -> Lint {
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
        gravest: FxHashSet::default(),
    };
    let mut subjects = Subject::all(&decision);
    let fates = fates::locate(&decision, fates, &mut subjects);
    // Tools share the search's trials, and what it finds must not depend on their order.
    subjects.sort_by_key(|subject| (subject.tool.is_none(), subject.tool.map(|tool| &tool.name)));

    checks::decision(&mut linter);
    if linter.session.overview().backend != Backend::Error {
        checks::schemas(&mut linter, &subjects);
        checks::reach(&mut linter, &subjects);
        checks::triggers(&mut linter, outputs);
        search::run(&mut linter, &subjects, &fates.strays);
        search::replies(&mut linter, &subjects);
    }
    assign_tools(&mut linter);
    fixes::withdraw_refused(&mut linter.findings, &request, &linter.session.target);
    Lint { findings: linter.findings, fates: fates.marks }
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
    /// The witnesses of findings that do more harm than others of their kind, and so come first among them.
    gravest: FxHashSet<String>,
}

impl Linter<'_> {
    fn report(&mut self, kind: Kind, pointer: impl Into<String>, message: impl Into<String>) -> &mut Finding {
        let code = kind.code();
        self.findings.push_mut(Finding {
            code: code.name.to_owned(),
            effect: code.effect,
            severity: code.severity,
            pointer: pointer.into(),
            tool: None,
            place: String::new(),
            message: message.into(),
            rule: code.rule.to_owned(),
            help: code.cure.to_owned(),
            witness: None,
            witness_calls: Vec::new(),
            witness_chunks: Vec::new(),
            fixes: Vec::new(),
        })
    }
}

/// Gives each finding its tool and its place there. They were found tool by tool in the order of the names, and are
/// put back in the request's order.
fn assign_tools(linter: &mut Linter) {
    let tools: FxHashMap<_, _> = linter.decision.tools.iter().map(|tool| (tool.pointer(), tool)).collect();
    let tool_at = |at: &str| {
        let mut around = std::iter::successors(Some(at), |at| (!at.is_empty()).then(|| pointer::parent(at)));
        around.find_map(|at| tools.get_key_value(at))
    };
    for finding in &mut linter.findings {
        let tool = tool_at(&finding.pointer);
        finding.place = finding.pointer[tool.map_or(0, |(at, _)| at.len())..].to_owned();
        finding.tool = tool.map(|(_, tool)| tool.name.clone());
    }
    sort_by_rank(&mut linter.findings, |finding| match &finding.witness {
        Some(witness) if linter.gravest.contains(witness) => 0,
        _ => tool_at(&finding.pointer).map_or(usize::MAX, |(_, tool)| 1 + tool.index),
    });
}
