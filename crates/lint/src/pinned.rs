//! What holds for a tool wherever its schema is pinned, for a user whose server gives no grammar to search.
//!
//! That is one who has named no parser yet, or whose parser or server is not modelled. The tools are linted under a
//! stand-in, and whatever depends on the stand-in's format is left out.

use maskscope_grammar::Departure;
use maskscope_serving::{Backend, Cause, ServerKind, StrictLevel, Target};
use maskscope_session::{Session, Tokenizer};

use crate::{Effect, Finding, Kind, Lint, Severity};

/// It writes arguments as plain JSON, and every release has it.
const STAND_IN: &str = "hermes";
/// What could keep the tools out of the grammar, on any route.
const OTHER_WISHES: [&str; 6] =
    ["tool_choice", "response_format", "structured_outputs", "text", "output_config", "output_format"];

const ASK_FOR_PARSER: &str = "Name your model's tool-call parser, as in `--tool-call-parser hermes`.";

pub(crate) fn add_findings(session: &Session, lint: &mut Lint) {
    let (target, decision) = (&session.target, &session.decision);
    let has_no_parser = target.flags.tool_call_parser.is_none() && !matches!(target.server, ServerKind::Other(_));
    let lacks_parser = has_no_parser
        && match decision.refusal() {
            Some(reason) => reason.cause == Cause::InvalidServer && reason.pointer.as_deref() == Some("/tools"),
            None => decision.backend == Backend::None && decision.reason(Cause::Parser).is_some(),
        };
    if lacks_parser {
        let about_it =
            lint.findings.iter_mut().filter(|it| matches!(it.kind(), Some(Kind::RequestRefused | Kind::NoGrammar)));
        about_it.for_each(|finding| finding.help = ASK_FOR_PARSER.to_owned());
    } else if decision.backend != Backend::NotModelled {
        return;
    }
    let is_new = |found: &Finding| !lint.findings.iter().any(|it| it.code == found.code && it.pointer == found.pointer);
    let found = under_stand_in(session).into_iter().filter(|finding| finding.tool.is_some()).filter(is_new);
    let found: Vec<_> = found.filter_map(generalized).collect();
    lint.findings.extend(found);
}

fn under_stand_in(session: &Session) -> Vec<Finding> {
    let Some(mut request) = session.request.as_object().filter(|it| it.contains_key("tools")).cloned() else {
        return Vec::new();
    };
    request.retain(|field, _| !OTHER_WISHES.contains(&field.as_str()));
    let mut target = Target::default().on(session.target.route);
    target.flags.tool_call_parser = Some(STAND_IN.to_owned());
    target.flags.tool_strict_level = Some(StrictLevel::Parameter);
    let stand_in = Session::new(&request.into(), &target, &Tokenizer::bytes(), None);
    stand_in.map(|mut stand_in| crate::check(&mut stand_in, &[]).findings).unwrap_or_default()
}

/// The finding as advice, since no output shows it on the user's own server. `None` if other formats differ.
fn generalized(finding: Finding) -> Option<Finding> {
    use Departure::{LengthAllowsControls, LengthMasksEscapes, PatternMasksEscapes, PatternUnescaped};
    let condition = match finding.kind()? {
        Kind::Keyword(LengthMasksEscapes | LengthAllowsControls | PatternMasksEscapes | PatternUnescaped) => {
            return None;
        }
        Kind::InvalidSchema | Kind::NullNotAllowed | Kind::DuplicateTool => "",
        Kind::Keyword(_)
        | Kind::OptionalBeforeRequired
        | Kind::Uncompilable
        | Kind::DeadEnd
        | Kind::SlowPattern
        | Kind::SlowObject => "Wherever vLLM enforces this schema: ",
        _ => return None,
    };
    let (message, severity) = (format!("{condition}{}", finding.message), finding.severity.max(Severity::Warning));
    Some(Finding { message, severity, effect: Effect::Advice, witness: None, ..finding })
}
