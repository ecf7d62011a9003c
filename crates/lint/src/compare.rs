//! What changes for one request between two targets.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::{Effect, Finding, Kind, Lint, Severity};

/// The harm in one request, sorted by what a change of settings does to it. Notes of mere advice are left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    pub introduced: Vec<Finding>,
    pub removed: Vec<Finding>,
    /// Found under both, or found under one and possible under the other, as any leak is where no grammar applies.
    pub unchanged: Vec<Finding>,
}

/// Compares what lint says of one request under two targets.
pub fn compare(before: &Lint, after: &Lint) -> Change {
    let (old, new) = (Side::of(before), Side::of(after));
    let (mut unchanged, introduced): (Vec<_>, _) = harm(after).cloned().partition(|it| old.has(it) || old.hides(it));
    let (hidden, removed): (Vec<_>, _) = harm(before).filter(|it| !new.has(it)).cloned().partition(|it| new.hides(it));
    unchanged.extend(hidden);
    Change { introduced, removed, unchanged }
}

fn harm(lint: &Lint) -> impl Iterator<Item = &Finding> {
    let is_aside = |it: &Finding| it.effect == Effect::Advice && it.severity == Severity::Note;
    lint.findings.iter().filter(move |it| !is_aside(it) || it.kind() == Some(Kind::NotModelled))
}

/// The findings under one of the two targets.
struct Side<'a> {
    found: FxHashSet<(&'a str, &'a str)>,
    /// The kinds of finding for each tool, and under `None` for the request.
    kinds: FxHashSet<(Option<&'a str>, Kind)>,
    is_refused: bool,
}

impl<'a> Side<'a> {
    fn of(lint: &'a Lint) -> Self {
        let findings = || lint.findings.iter();
        Self {
            found: findings().map(|it| (&*it.code, &*it.pointer)).collect(),
            kinds: findings().filter_map(|it| Some((it.tool.as_deref(), it.kind()?))).collect(),
            is_refused: findings().any(|it| it.effect == Effect::Error),
        }
    }

    fn has(&self, finding: &Finding) -> bool {
        self.found.contains(&(&*finding.code, &*finding.pointer))
    }

    /// Whether this side lacks the finding only because something larger stands in its place.
    fn hides(&self, finding: &Finding) -> bool {
        let (tool, kind) = (finding.tool.as_deref(), finding.kind());
        if finding.effect == Effect::Error || kind == Some(Kind::NotModelled) {
            return false;
        }
        // These are things that the model can write, and so can write wherever it is freer.
        let is_freedom = matches!(finding.effect, Effect::Leak | Effect::Unproven | Effect::Parser)
            || kind == Some(Kind::WhitespaceLoop);
        let is_freer = self.kinds.contains(&(None, Kind::NoGrammar))
            || self.kinds.contains(&(tool, Kind::FreeArguments))
            || (self.kinds.contains(&(tool, Kind::OutlinedArguments)) && kind != Some(Kind::FreeArguments));
        self.is_refused || self.kinds.contains(&(None, Kind::NotModelled)) || (is_freedom && is_freer)
    }
}
