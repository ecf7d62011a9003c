//! One request and its outputs under every release and strict level, and what changes from each release to the next.

mod changes;

use std::rc::Rc;

use maskscope_case::Output;
use maskscope_grammar::Caveat;
use maskscope_serving::{Backend, Decision, Enforcement, ServerKind, StrictLevel, Target, ToolChoice, Version};
use maskscope_session::view::Verdict;
use maskscope_session::{Compiler, Error, Guidance, Session, Tokenizer};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What is enforced, by release and strict level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Matrix {
    /// The oldest release first.
    pub rows: Vec<MatrixRow>,
    /// Whose releases these are: `vLLM` or `SGLang`.
    #[serde(default)]
    pub server: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MatrixRow {
    pub version: String,
    /// One for each level, or a single one for a release without the flag.
    pub cells: Vec<MatrixCell>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MatrixCell {
    pub level: Option<String>,
    /// Whether this is the release's default level for the parser.
    pub is_default: bool,
    /// Whether these are the case's own settings.
    pub is_current: bool,
    pub strength: Strength,
    /// A few words, such as "names only".
    pub label: String,
    /// The decision in one line.
    pub summary: String,
    /// Whether the decision rests on an assumption.
    #[serde(default)]
    pub is_assumed: bool,
    /// A sentence for each way in which verdicts or masks differ from the release before, at the same level.
    #[serde(default)]
    pub changes: Vec<String>,
    /// What the masks make of each output.
    #[serde(default)]
    pub outputs: Vec<Outcome>,
}

/// What one cell's masks make of one output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "verdict")]
#[non_exhaustive]
pub enum Outcome {
    /// No grammar applies, so nothing stops it.
    Unconstrained,
    Accepted,
    Incomplete,
    Rejected {
        at_byte: usize,
    },
    /// The request is refused, or its masks are not known.
    Unknown,
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Unconstrained => f.write_str("unconstrained"),
            Self::Accepted => f.write_str("accepted"),
            Self::Incomplete => f.write_str("incomplete"),
            Self::Rejected { at_byte } => write!(f, "rejected at byte {at_byte}"),
            Self::Unknown => f.write_str("without a verdict"),
        }
    }
}

/// How much of what the request describes is enforced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strength {
    Full,
    Partial,
    None,
    /// The request is refused, or its tools cannot be called.
    Broken,
}

/// [`versions`] for a request alone. `request` and `server` are a case's fields.
pub fn matrix(request: &Value, server: &Value, guidance: Option<&dyn Guidance>) -> Result<Matrix, Error> {
    Ok(versions(request, &Target::read(server)?, &[], &Tokenizer::bytes(), guidance))
}

/// The request and its outputs on each release of the target's server, or of vLLM if that server is not modelled.
///
/// The target's release and strict level only say which cell is current.
pub fn versions(
    request: &Value,
    given: &Target,
    outputs: &[Output],
    tokenizer: &Tokenizer,
    guidance: Option<&dyn Guidance>,
) -> Matrix {
    let server = if given.server == ServerKind::Sglang { ServerKind::Sglang } else { ServerKind::Vllm };
    let releases = server.releases();
    let nearest = releases.iter().rfind(|release| **release <= given.release).or(releases.first());
    let current = nearest.copied().filter(|_| server == given.server);
    let mut trials =
        Trials { request, outputs, tokenizer, guidance, compiler: Compiler::new(guidance), seen: Vec::new() };
    let (mut rows, mut before) = (Vec::new(), Vec::<Rc<Trial>>::new());
    for release in releases {
        let mut target = given.clone();
        (target.server, target.release) = (server.clone(), release);
        // The XGrammar that is installed today goes with the next upgrade.
        target.flags.xgrammar = given.flags.xgrammar.filter(|_| current == Some(release));
        let default = target.default_strict_level();
        let (mut cells, mut now) = (Vec::new(), Vec::new());
        for (column, level) in levels(&server, release).into_iter().enumerate() {
            target.flags.tool_strict_level = level;
            let trial = trials.run(&target);
            let (strength, label) = assess(&trial.decision);
            let is_level = level.is_none_or(|level| level == given.flags.tool_strict_level.unwrap_or(default));
            let earlier = before.get(column).or(before.first());
            cells.push(MatrixCell {
                level: level.map(|level| level.to_string()),
                is_default: level.is_none_or(|level| level == default),
                is_current: is_level && current == Some(release),
                strength,
                label,
                summary: trial.decision.summary.clone(),
                is_assumed: trial.decision.is_assumed(),
                changes: earlier.map(|earlier| changes::between(earlier, &trial)).unwrap_or_default(),
                outputs: trial.masks.outputs.clone(),
            });
            now.push(trial);
        }
        rows.push(MatrixRow { version: release.to_string(), cells });
        before = now;
    }
    Matrix { rows, server: server.to_string() }
}

fn levels(server: &ServerKind, release: Version) -> Vec<Option<StrictLevel>> {
    if *server == ServerKind::Sglang || release.has_strict_level() {
        StrictLevel::ALL.map(Some).to_vec()
    } else {
        vec![None]
    }
}

/// The request on one target.
struct Trial {
    target: Target,
    decision: Decision,
    masks: Rc<Masks>,
}

struct Masks {
    /// Where the grammar meets a fault that only some releases of XGrammar have, this one among them.
    faults: Vec<Caveat>,
    outputs: Vec<Outcome>,
}

struct Trials<'a> {
    request: &'a Value,
    outputs: &'a [Output],
    tokenizer: &'a Tokenizer,
    guidance: Option<&'a dyn Guidance>,
    compiler: Compiler<'a>,
    seen: Vec<Rc<Trial>>,
}

impl Trials<'_> {
    fn run(&mut self, target: &Target) -> Rc<Trial> {
        let decision = self.compiler.decide(self.request, target);
        // Most cells share their masks with an earlier one.
        let is_same =
            |known: &&Rc<Trial>| mask_inputs(&known.target, &known.decision) == mask_inputs(target, &decision);
        let masks = self
            .seen
            .iter()
            .find(is_same)
            .map_or_else(|| Rc::new(self.masks(target, &decision)), |known| known.masks.clone());
        let trial = Rc::new(Trial { target: target.clone(), decision, masks });
        self.seen.push(trial.clone());
        trial
    }

    fn masks(&self, target: &Target, decision: &Decision) -> Masks {
        let all = |outcome| Masks { faults: Vec::new(), outputs: vec![outcome; self.outputs.len()] };
        if decision.backend == Backend::None {
            return all(Outcome::Unconstrained);
        }
        let Ok(mut session) = Session::new(self.request, target, self.tokenizer, self.guidance) else {
            return all(Outcome::Unknown);
        };
        let outcome = |output| match session.trace_output(output).map(|trace| (trace.verdict, trace.rejected_at_byte)) {
            Ok((Some(Verdict::Accepted), _)) => Outcome::Accepted,
            Ok((Some(Verdict::Incomplete), _)) => Outcome::Incomplete,
            Ok((_, Some(at_byte))) => Outcome::Rejected { at_byte },
            _ => Outcome::Unknown,
        };
        let outputs = self.outputs.iter().map(outcome).collect();
        let Some(grammar) = session.source.as_ref().map(|source| &source.grammar) else {
            return Masks { faults: Vec::new(), outputs };
        };
        let applies = |caveat: &Caveat| caveat.dialects.as_ref().is_some_and(|all| all.contains(&grammar.dialect()));
        Masks { faults: grammar.caveats().into_iter().filter(applies).collect(), outputs }
    }
}

/// All that a release has a say in and that the masks turn on.
fn mask_inputs<'a>(target: &Target, decision: &'a Decision) -> impl PartialEq + use<'a> {
    let Decision { backend, constraint, reasoning, specials_are_text, request_stop_tokens, .. } = decision;
    (
        target.xgrammar(),
        target.spaces_compact_json(),
        backend,
        constraint,
        reasoning,
        specials_are_text,
        request_stop_tokens,
    )
}

fn assess(decision: &Decision) -> (Strength, String) {
    let count = |enforcement| decision.tools.iter().filter(|tool| tool.enforcement == enforcement).count();
    let (pinned, shallow, free) = (count(Enforcement::Pinned), count(Enforcement::Shallow), count(Enforcement::Free));
    let (strength, calls) = match (decision.backend, pinned, shallow, free) {
        (Backend::Error, ..) => return (Strength::Broken, "refused".to_owned()),
        (Backend::NotModelled, ..) => return (Strength::None, "not modelled".to_owned()),
        (Backend::None, ..) => return (Strength::None, "no grammar".to_owned()),
        (_, 0, 0, 0) if decision.tool_choice == ToolChoice::None => return (Strength::Full, "the format".to_owned()),
        (_, 0, 0, 0) => return (Strength::Broken, "format only, no calls".to_owned()),
        (_, _, 0, 0) => (Strength::Full, "names and arguments".to_owned()),
        (_, 0, 0, _) => (Strength::Partial, "names only".to_owned()),
        (_, 0, ..) => (Strength::Partial, "names and outline".to_owned()),
        _ => (Strength::Partial, format!("names, {pinned} of {} schemas", pinned + shallow + free)),
    };
    let calls = if decision.masks_second_call { format!("{calls}, one call") } else { calls };
    match &decision.answer {
        Some(answer) if answer.enforced => (strength, format!("{calls}, or format")),
        Some(_) => (Strength::Partial, format!("{calls}, format dropped")),
        None => (strength, calls),
    }
}
