//! The findings that follow from the decision, the schemas' text or the automaton, with no search.

mod cost;
mod decision;
mod keywords;
mod reach;
mod triggers;

use maskscope_schema::subschemas;

pub(super) use self::decision::decision;
pub(super) use self::reach::reach;
pub(super) use self::triggers::triggers;
use super::Linter;
use super::subject::Subject;

pub(super) fn schemas(linter: &mut Linter, subjects: &[Subject]) {
    for subject in subjects {
        let subschemas: Vec<_> = subschemas(subject.schema).collect();
        keywords::check(linter, subject, &subschemas);
        cost::check(linter, subject, &subschemas);
    }
}
