//! llguidance's second opinion: one schema under both engines, and where they differ.
//!
//! Each engine gets a session of its own for the schema alone, so a tool's arguments are compared as plain JSON.
//!
//! ```
//! use maskscope_session::{Session, Tokenizer};
//!
//! let request = serde_json::json!({"structured_outputs": {"json": {"type": "integer"}}});
//! let session = Session::new(&request, &Default::default(), &Tokenizer::bytes(), None)?;
//! // Each subject can go to `second_opinion`, with llguidance from `maskscope-guidance`.
//! assert_eq!(maskscope_opinion::subjects(&session)[0].pointer, "/structured_outputs/json");
//! # Ok::<(), maskscope_session::Error>(())
//! ```

mod search;
mod steps;
mod view;

use maskscope_serving::{Constraint, Target, Written};
use maskscope_session::{Error, Guidance, Session, Tokenizer, text};
use maskscope_vocab::Vocabulary;
use serde_json::{Value, json};

pub use self::view::{Comparison, Difference, Opinion, SecondOpinion, Side, StepPair, Subject, TokenSample};

/// How many calls of one output are compared step by step.
const MAX_TEXTS: usize = 4;

thread_local! {
    /// Kept, so that llguidance prepares it once.
    static BYTES: Tokenizer = Tokenizer::new(Vocabulary::builtin(&[]));
}

/// One constraint under both engines.
struct Pair {
    xgrammar: Session,
    llguidance: Session,
}

/// What a second opinion can be asked on: the output format, and each tool that has a schema.
pub fn subjects(session: &Session) -> Vec<Subject> {
    let decision = session.traced();
    let answer = decision.answer.iter().filter(|answer| !matches!(answer.constraint, Constraint::StructuralTag(_)));
    let answer =
        answer.map(|answer| Subject { label: answer.field().to_owned(), pointer: answer.pointer.clone(), tool: None });
    let tools = decision.tools.iter().filter(|tool| tool.parameters.is_some());
    let tools = tools.map(|tool| Subject {
        label: tool.name.clone(),
        pointer: tool.parameters_pointer(),
        tool: Some(tool.index),
    });
    answer.chain(tools).collect()
}

/// Compares the engines on one subject, and on what `outputs` hold for it. `tokenizer` is the session's.
pub fn second_opinion(
    session: &Session,
    subject: &Subject,
    outputs: &[&str],
    tokenizer: &Tokenizer,
    guidance: &dyn Guidance,
) -> Result<SecondOpinion, Error> {
    let constraint =
        constraint_of(session, subject).ok_or_else(|| Error::NoGrammar("there is no such schema".into()))?;
    let mut on_bytes = BYTES.with(|bytes| pair(session, subject, &constraint, bytes, json!({}), guidance))?;
    let xgrammar = opinion_of(&on_bytes.xgrammar, on_bytes.xgrammar.source.is_some());
    let llguidance = opinion_of(&on_bytes.llguidance, true);
    let (mut differences, mut comparisons) = (Vec::new(), Vec::new());
    if xgrammar.compiles && llguidance.compiles {
        differences = search::differences(&mut on_bytes, subject, &constraint)?;
        let texts: Vec<_> =
            outputs.iter().flat_map(|output| texts_of(session, subject, output)).take(MAX_TEXTS).collect();
        if !texts.is_empty() {
            let binding = &session.cursor.binding;
            let server = json!({"vocab_size": binding.vocab_size, "stop_token_ids": binding.stop_tokens});
            let server = if tokenizer.vocabulary().is_some() { server } else { json!({}) };
            let mut pair = pair(session, subject, &constraint, tokenizer, server, guidance)?;
            comparisons = texts.into_iter().map(|text| steps::compare(&mut pair, text)).collect::<Result<_, _>>()?;
        }
    }
    let mut summary = summary(&constraint, &xgrammar, &llguidance, &differences);
    if matches!(constraint, Constraint::Lark(_)) {
        summary += " vLLM gives Lark to XGrammar, so llguidance's masks are only an approximation.";
    }
    Ok(SecondOpinion { subject: subject.clone(), summary, xgrammar, llguidance, differences, comparisons })
}

fn constraint_of(session: &Session, subject: &Subject) -> Option<Constraint> {
    match subject.tool {
        None => Some(session.traced().answer.as_ref()?.constraint.clone()),
        Some(tool) => {
            Some(Constraint::Json { schema: session.traced().tools.get(tool)?.parameters.clone()?, compact: false })
        }
    }
}

/// The answer, or the arguments of each call to the subject's tool.
fn texts_of(session: &Session, subject: &Subject, output: &str) -> Vec<String> {
    let reading = session.traced().read(output);
    if subject.tool.is_none() {
        let answer = reading.answer.map_or(output, |(span, _)| &output[span]);
        return Vec::from_iter((reading.calls.is_empty() && !answer.is_empty()).then(|| answer.to_owned()));
    }
    let calls = reading.calls.iter().filter(|call| call.tool == subject.tool);
    let as_json = calls.filter_map(|call| match (output.get(call.arguments_span.clone())?.trim(), &call.arguments) {
        (written, _) if written.starts_with('{') => Some(written.to_owned()),
        (_, Written::Value(value)) => Some(maskscope_serving::model_json(value)),
        _ => None,
    });
    as_json.collect()
}

fn pair(
    session: &Session,
    subject: &Subject,
    constraint: &Constraint,
    tokenizer: &Tokenizer,
    server: Value,
    guidance: &dyn Guidance,
) -> Result<Pair, Error> {
    let under = |backend: &str, constraint: &Constraint| {
        let mut server = server.clone();
        server["structured_outputs_config"] = json!({
            "backend": backend,
            "disable_any_whitespace": matches!(constraint, Constraint::Json { compact: true, .. }),
        });
        let request = json!({"structured_outputs": constraint.to_structured_outputs()});
        Session::new(&request, &Target::read(&server)?, tokenizer, Some(guidance))
    };
    // vLLM keeps some plain schemas from XGrammar, but none that stands in a tag, as a tool's does.
    let xgrammar = match constraint {
        Constraint::Json { schema, .. }
            if subject.tool.is_some() || session.traced().backend != maskscope_serving::Backend::Xgrammar =>
        {
            let tag = json!({"type": "structural_tag", "format": {"type": "json_schema", "json_schema": schema}});
            under("xgrammar", &Constraint::StructuralTag(tag))?
        }
        _ => under("xgrammar", constraint)?,
    };
    Ok(Pair { xgrammar, llguidance: under("guidance", constraint)? })
}

/// `has_engine` is false where another engine's masks stand in.
fn opinion_of(session: &Session, has_engine: bool) -> Opinion {
    let overview = session.overview();
    let compiles = overview.has_masks && has_engine;
    let refusal = overview.error.as_ref().map(|error| &error.message);
    let problem = refusal.or(overview.not_modelled.first()).or(overview.warnings.last().map(|note| &note.text));
    Opinion { compiles, problem: problem.filter(|_| !compiles).cloned() }
}

fn summary(constraint: &Constraint, xgrammar: &Opinion, llguidance: &Opinion, differences: &[Difference]) -> String {
    let noun = constraint.noun();
    let leaks =
        |side| differences.iter().filter(|found| found.allowed_by == side && found.schema_valid == Some(false)).count();
    match (xgrammar.compiles, llguidance.compiles) {
        (false, false) => format!("Neither engine gives masks for this {noun}."),
        (true, false) => format!("Only XGrammar gives masks for this {noun}."),
        (false, true) => format!("Only llguidance gives masks for this {noun}."),
        _ if differences.is_empty() => format!("The search found no text on which the engines differ for this {noun}."),
        _ => {
            let leaky: Vec<_> =
                [Side::Xgrammar, Side::Llguidance].into_iter().filter(|side| leaks(*side) > 0).collect();
            let named =
                leaky.iter().map(|side| format!(" In {} of them, {} allows invalid text.", leaks(*side), side.name()));
            format!(
                "The engines differ in {}.{}",
                text::count(differences.len() as u64, "way"),
                named.collect::<String>()
            )
        }
    }
}
