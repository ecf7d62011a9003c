//! Which departures have a witness, and the findings for those that never get one.

use maskscope_grammar::{Departure, Fate};
use maskscope_schema::owner;
use rustc_hash::FxHashSet;

use crate::subject::Subject;
use crate::{Effect, Kind, Linter, Severity};

/// One subject's departures that have a witness.
#[derive(Default)]
pub(super) struct Proven(FxHashSet<(String, Departure)>);

impl Proven {
    pub(super) fn has(&self, subject: &Subject, index: usize) -> bool {
        self.0.contains(&group(subject, index))
    }

    /// Says whether it is new.
    pub(super) fn add(&mut self, subject: &Subject, index: usize) -> bool {
        self.0.insert(group(subject, index))
    }

    /// Whether one of them drops a whole subschema, within which anything can go wrong.
    pub(super) fn drops_a_subschema(&self) -> bool {
        use Departure::{AllOf, ExternalRef, Sibling, Unsupported, Untyped};
        self.0.iter().any(|(_, rule)| matches!(rule, Sibling | AllOf | Unsupported | Untyped | ExternalRef))
    }

    pub(super) fn report_the_rest(mut self, linter: &mut Linter, subject: &Subject) {
        for (index, (inner, departure)) in subject.departures.iter().enumerate() {
            // Raw control characters are a footnote to the masked escapes, and no matter of enforcement.
            let is_ignored = departure.fate() == Fate::Ignored && *departure != Departure::LengthAllowsControls;
            if is_ignored && self.add(subject, index) {
                let what = subject.describe_keyword(inner);
                let message = format!("{what} is not fully enforced, though no output was found that shows it.");
                report_unproven(linter, *departure, subject.locate(inner), message);
            }
        }
    }
}

pub(super) fn report_unproven(linter: &mut Linter, departure: Departure, pointer: String, message: String) {
    let finding = linter.report(Kind::Keyword(departure), pointer, message);
    (finding.effect, finding.severity) = (Effect::Unproven, Severity::Note);
}

/// Departures with one cause at one place, such as all the keywords beside an `anyOf`, need only one witness.
fn group(subject: &Subject, index: usize) -> (String, Departure) {
    let (inner, departure) = &subject.departures[index];
    (if *departure == Departure::Unsupported { inner } else { owner(inner) }.to_owned(), *departure)
}
