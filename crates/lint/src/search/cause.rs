//! Which of the compiler's departures explains a leak.
//!
//! The validator says which keyword an output breaks. That is often the very keyword that the compiler dropped, but a
//! union or a reference can stand between the two. So each rule below is looser than the one before it.

use maskscope_grammar::{Departure, Fate};
use maskscope_schema::{Violation, ViolationKind, owner, pointer};

use super::proven::Proven;
use super::site::Site;
use crate::subject::Subject;

/// What is known of one leak. Departures are named by their index in the subject's.
pub(super) struct Evidence<'e> {
    pub(super) subject: &'e Subject<'e>,
    pub(super) proven: &'e Proven,
    /// Where the odd value was put; `None` for a random output.
    pub(super) site: Option<&'e Site<'e>>,
    /// The keyword that the value was made to break.
    pub(super) aimed_at: Option<&'e str>,
    /// Empty if the output is not JSON.
    pub(super) violations: &'e [Violation],
}

impl Evidence<'_> {
    pub(super) fn cause(&self) -> Option<usize> {
        if self.violations.is_empty() {
            return self.breaker_of_json().or_else(|| self.dropped_on_the_way());
        }
        self.broken_keyword()
            .or_else(|| self.dropped_on_the_way())
            .or_else(|| self.aimed_keyword_in_union())
            .or_else(|| self.keyword_around())
            .or_else(|| self.keyword_beside())
            .or_else(|| self.any_here_in_union())
            .or_else(|| self.reference_here())
    }

    fn breaker_of_json(&self) -> Option<usize> {
        self.here().find(|&it| matches!(self.rule(it), Departure::LengthAllowsControls | Departure::PatternUnescaped))
    }

    fn dropped_on_the_way(&self) -> Option<usize> {
        self.site?.dropped_by
    }

    /// The fate of `required` is given for each of its keys. That of `oneOf` explains only an overlap.
    fn broken_keyword(&self) -> Option<usize> {
        let is_same =
            |broken: &str, at: &str| broken == at || (broken.ends_with("/required") && pointer::parent(at) == broken);
        let overlaps = self.violations.iter().any(|violation| violation.kind == ViolationKind::SeveralBranches);
        self.best(is_same).filter(|&it| self.rule(it) != Departure::OneOf || overlaps)
    }

    fn aimed_keyword_in_union(&self) -> Option<usize> {
        let keyword = self.aimed_at.filter(|_| self.breaks_union())?;
        self.here().filter(|&it| self.can_break_schema(it)).find(|&it| self.at(it).ends_with(keyword))
    }

    fn keyword_around(&self) -> Option<usize> {
        self.best(pointer::is_within).filter(|&it| self.rule(it) != Departure::OneOf)
    }

    fn keyword_beside(&self) -> Option<usize> {
        let found = self.best(|broken, at| owner(broken) == owner(at));
        found.filter(|&it| !matches!(self.rule(it), Departure::OneOf | Departure::Unsupported))
    }

    fn any_here_in_union(&self) -> Option<usize> {
        self.here().find(|&it| self.breaks_union() && self.can_break_schema(it) && self.rule(it) != Departure::OneOf)
    }

    /// The broken keyword lies in the target, which the compiler never saw.
    fn reference_here(&self) -> Option<usize> {
        self.here().find(|&it| self.rule(it) == Departure::ExternalRef)
    }

    /// Of the departures so related to a broken keyword, the innermost that has no witness yet.
    fn best(&self, is_related: impl Fn(&str, &str) -> bool) -> Option<usize> {
        let explains =
            |&it: &usize| self.violations.iter().any(|broken| is_related(&broken.schema_pointer, self.at(it)));
        let all = (0..self.subject.departures.len()).filter(|&it| self.can_break_schema(it));
        all.filter(explains).min_by_key(|&it| (self.proven.has(self.subject, it), usize::MAX - self.at(it).len()))
    }

    /// The ignored keywords of the site's own subschema.
    fn here(&self) -> impl Iterator<Item = usize> {
        let own = self.site.into_iter().flat_map(|site| self.subject.departures_at(&site.pointer));
        own.filter(|&it| self.rule(it).fate() == Fate::Ignored)
    }

    /// The validator asserts no format, and never sees a raw control character.
    fn can_break_schema(&self, index: usize) -> bool {
        let rule = self.rule(index);
        rule.fate() == Fate::Ignored && !matches!(rule, Departure::UnknownFormat | Departure::LengthAllowsControls)
    }

    fn breaks_union(&self) -> bool {
        self.violations.iter().any(is_of_union)
    }

    fn rule(&self, index: usize) -> Departure {
        self.subject.departures[index].1
    }

    fn at(&self, index: usize) -> &str {
        &self.subject.departures[index].0
    }
}

pub(super) fn is_of_union(violation: &Violation) -> bool {
    matches!(violation.kind, ViolationKind::NoBranch | ViolationKind::SeveralBranches)
}
