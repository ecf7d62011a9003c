//! Applies fixes to the user's own text. The page's Apply and the command's `--fix` both come here.

use maskscope_case::{Case, Document, EditError};
use maskscope_schema::pointer;
use maskscope_serving::Target;
use maskscope_session::{Guidance, Session, Tokenizer};

use super::pointer_of;
use crate::{Effect, Finding, Fix, Kind, Lint, Severity, compare};

/// A text after some fixes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fixed {
    /// Its case has the new server settings.
    pub document: Document,
    pub lint: Lint,
}

/// Why fixes were not applied.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum FixError {
    #[error("{0} without rewriting the rest of the text, so make this change by hand")]
    Text(#[from] EditError),
    /// The message of the finding that they would bring.
    #[error("it would do new harm: {0}")]
    Harm(String),
    #[error(transparent)]
    Session(#[from] maskscope_session::Error),
}

/// Applies `fixes` in place and lints the result. `before` is what lint says of the document as it is.
///
/// It refuses if the server would then refuse the request, if a call could no longer be made or finished, or if a
/// rewritten subschema would leak where it did not. Other findings that a stricter grammar uncovers are no obstacle.
pub fn apply(
    document: &Document,
    fixes: &[Fix],
    before: &Lint,
    tokenizer: &Tokenizer,
    guidance: Option<&dyn Guidance>,
) -> Result<Fixed, FixError> {
    let edits: Vec<_> = fixes.iter().flat_map(|fix| fix.edits.clone()).collect();
    let mut document = document.edited(&edits)?;
    fixes.iter().try_for_each(|fix| fix.apply_settings(&mut document.case_mut().server))?;
    let case = document.case();
    let lint = crate::lint(&mut Session::new(&case.request, &target_of(case)?, tokenizer, guidance)?, &case.outputs);

    let rewritten: Vec<_> = edits.iter().map(|edit| pointer::parent(pointer_of(edit))).collect();
    let is_new = |finding: &&Finding| {
        !before.findings.iter().any(|it| (&it.code, &it.pointer) == (&finding.code, &finding.pointer))
    };
    let fatal = lint.findings.iter().filter(|finding| is_fatal(finding)).find(is_new).cloned();
    let leak = || compare(before, &lint).introduced.into_iter().find(|it| opens_leak(it, &rewritten, before));
    match fatal.or_else(leak) {
        Some(harm) => Err(FixError::Harm(harm.message)),
        None => Ok(Fixed { document, lint }),
    }
}

fn target_of(case: &Case) -> Result<Target, maskscope_session::Error> {
    Ok(Target::read(&case.server)?.on(case.route.name().parse()?))
}

fn is_fatal(finding: &Finding) -> bool {
    finding.severity == Severity::Error || matches!(finding.kind(), Some(Kind::Uncompilable | Kind::DeadEnd))
}

fn opens_leak(finding: &Finding, rewritten: &[&str], before: &Lint) -> bool {
    let leaked_before = before.findings.iter().any(|old| {
        matches!(old.effect, Effect::Leak | Effect::Unproven)
            && pointer::is_within(&finding.pointer, pointer::parent(&old.pointer))
    });
    let is_in_rewritten = rewritten.iter().any(|place| pointer::is_within(&finding.pointer, place));
    finding.effect == Effect::Leak && finding.severity != Severity::Note && is_in_rewritten && !leaked_before
}
