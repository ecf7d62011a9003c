//! Turns an output that the grammar accepts and the schema forbids into a finding.

use maskscope_grammar::Departure;
use maskscope_schema::{ViolationKind, owner, pointer};
use maskscope_serving::{Enforcement, JsonTypes};
use maskscope_session::text;
use serde_json::{Map, Value};

use super::cause::{Evidence, is_of_union};
use super::site::Site;
use super::{Search, Trial, shown};
use crate::subject::Run;
use crate::{Finding, Kind, fixes};

/// One unknown cause can show at every property, and a few of them make the point.
const MAX_UNLISTED: usize = 2;

/// Why an output leaks. Numbers index the subject's departures.
#[derive(Clone, Copy)]
enum Leak {
    /// The keyword is not enforced.
    Keyword(usize),
    /// An earlier bare string swallows its closing tag, and with it every later argument.
    Overrun(usize),
    /// The tool is not pinned.
    Loose,
    /// The grammar took an argument as a string, and it reads as another type.
    BareString,
    Unlisted,
}

impl Search<'_, '_> {
    pub(super) fn judge_leak(&mut self, site: Option<&Site>, aimed_at: Option<&str>, trial: &Trial) {
        if !is_clear_leak(trial) {
            return;
        }
        let subject = self.subject;
        let evidence = Evidence { subject, proven: &self.proven, site, aimed_at, violations: &trial.violations };
        let leak = match evidence.cause().map(Leak::Keyword).or_else(|| self.overrun(trial)) {
            Some(leak) => leak,
            None if matches!(subject.enforcement, Enforcement::Free | Enforcement::Shallow) => Leak::Loose,
            None if self.is_bare_string(trial) => Leak::BareString,
            None => Leak::Unlisted,
        };
        let broken = trial.violations.first().map(|first| &first.schema_pointer);
        let broken = broken.filter(|inner| subject.schema.pointer(inner).is_some()).or(site.map(|site| &site.pointer));
        let broken = broken.map_or("", String::as_str);
        if self.is_known(leak, broken, trial) {
            return;
        }
        if let Some(witness) = self.linter.confirm(subject, &trial.output, true) {
            self.has_leak = true;
            if let Leak::Overrun(_) = leak {
                self.linter.gravest.insert(witness.clone());
            }
            self.report_leak(leak, broken, &what_passes(trial)).witness = Some(witness);
        }
    }

    fn is_known(&self, leak: Leak, broken: &str, trial: &Trial) -> bool {
        match leak {
            Leak::Keyword(index) => self.proven.has(self.subject, index),
            Leak::Overrun(index) => self.overruns.contains(&index),
            Leak::Loose | Leak::BareString => self.reported.contains(&unexplained(leak, broken)),
            Leak::Unlisted => {
                // A union or a dropped subschema hides which keyword failed, so that may be one that is reported.
                let may_lie_deeper = trial.violations.is_empty()
                    || trial.violations.iter().any(is_of_union)
                    || self.proven.drops_a_subschema();
                (self.has_leak && may_lie_deeper)
                    || self.reported.len() >= MAX_UNLISTED
                    || self.reported.contains(&unexplained(leak, broken))
            }
        }
    }

    fn report_leak(&mut self, leak: Leak, broken: &str, passes: &Passes) -> &mut Finding {
        let subject = self.subject;
        let (Leak::Keyword(index) | Leak::Overrun(index)) = leak else {
            self.reported.insert(unexplained(leak, broken));
            return self.report_unexplained(leak, broken, passes);
        };
        let (inner, departure) = &subject.departures[index];
        let (kind, at, keyword) = (Kind::Keyword(*departure), subject.locate(inner), subject.describe_keyword(inner));
        let message = match (leak, passes) {
            (Leak::Overrun(_), _) => {
                self.overruns.insert(index);
                // It says more than the leak that was found here before.
                self.linter.findings.retain(|other| other.pointer != at || other.code != departure.name());
                format!("{keyword} lets the text run past its closing tag, so {passes}.")
            }
            (_, Passes::NotJson) => format!("For {}, {passes}.", subject.describe(inner)),
            _ => format!("{keyword} is not enforced, so {passes}."),
        };
        self.proven.add(subject, index);
        let finding = self.linter.report(kind, at, message);
        finding.fixes = fixes::for_departure(subject, index);
        finding
    }

    fn report_unexplained(&mut self, leak: Leak, broken: &str, passes: &Passes) -> &mut Finding {
        let subject = self.subject;
        if let (Leak::Loose, Some(tool)) = (leak, subject.tool) {
            let (kind, extent) = match subject.enforcement {
                Enforcement::Free => (Kind::FreeArguments, "not enforced"),
                _ => (Kind::OutlinedArguments, "enforced only in outline"),
            };
            let message = format!("The schema of {} is {extent}, so {passes}.", text::quote(&tool.name));
            let at = if tool.held_strict { subject.locate(broken) } else { tool.pointer() };
            let fixes = fixes::enforce(self.linter, Some(tool));
            let finding = self.linter.report(kind, at, message);
            finding.fixes = fixes;
            return finding;
        }
        let message = match (leak, passes) {
            (Leak::BareString, _) | (_, Passes::NotJson) => format!("For {}, {passes}.", subject.describe(broken)),
            _ => format!("{} is not enforced, so {passes}.", subject.describe_keyword(broken)),
        };
        let kind = if let Leak::BareString = leak { Kind::AmbiguousValue } else { Kind::UnlistedLeak };
        self.linter.report(kind, subject.locate(broken), message)
    }

    /// Of the earlier strings that can hold all that follows them, the last that is not yet shown to.
    fn overrun(&self, trial: &Trial) -> Option<Leak> {
        let subject = self.subject;
        let members = trial.instance.as_ref()?.as_object().filter(|_| subject.has_elements())?;
        let earlier = members.keys().enumerate().rev().skip(1).filter_map(|(position, key)| {
            let at = pointer::join("/properties", key);
            let runs_over = |(inner, departure): &(String, Departure)| {
                matches!(departure, Departure::LengthCountsFraming | Departure::PatternTakesMarker)
                    && pointer::is_within(inner, &at)
            };
            // Of two bounds, it is the upper one that says how much can be swallowed.
            let own = (0..subject.departures.len()).filter(|&index| runs_over(&subject.departures[index]));
            let index = own.max_by_key(|&index| subject.departures[index].0.ends_with("/maxLength"))?;
            let room = subject.schema.pointer(owner(&subject.departures[index].0))?["maxLength"].as_u64();
            let rest = subject.spell(&Map::from_iter(members.clone().into_iter().skip(position + 1)).into());
            room.is_none_or(|room| rest.chars().count() as u64 <= room).then_some(index)
        });
        let earlier = earlier.filter(|_| !self.is_bare_string(trial));
        earlier.min_by_key(|index| self.overruns.contains(index)).map(Leak::Overrun)
    }

    fn is_bare_string(&self, trial: &Trial) -> bool {
        let at = trial.violations.first().map_or("", |first| &first.instance);
        let is_text = |key: String| JsonTypes::of_member(self.subject.schema, &key).has_string();
        let is_other = trial.instance.as_ref().and_then(|it| it.pointer(at)).is_some_and(|value| !value.is_string());
        self.subject.has_elements() && is_other && pointer::steps(at).count() == 1 && pointer::steps(at).all(is_text)
    }
}

/// What a leak with no departure is remembered by. A loose tool and a bare string are each said once for a schema.
fn unexplained(leak: Leak, broken: &str) -> (Kind, String) {
    match leak {
        Leak::Loose => (Kind::FreeArguments, String::new()),
        Leak::BareString => (Kind::AmbiguousValue, String::new()),
        _ => (Kind::UnlistedLeak, owner(broken).to_owned()),
    }
}

/// Whether the output is accepted, and wrong in one place on which all validators agree.
fn is_clear_leak(trial: &Trial) -> bool {
    let is_one_place = trial.violations.windows(2).all(|pair| pair[0].instance == pair[1].instance);
    // Python's `$` also matches before a last line feed.
    let is_disputed = trial.violations.iter().any(|violation| {
        let value = trial.instance.as_ref().and_then(|instance| instance.pointer(&violation.instance));
        violation.keyword == "pattern" && value.and_then(Value::as_str).is_some_and(|text| text.ends_with('\n'))
    });
    trial.run == Run::Accepted && !trial.is_valid() && is_one_place && !is_disputed
}

/// What gets through, as a clause.
enum Passes {
    NotJson,
    Without(String),
    Value(String),
}

fn what_passes(trial: &Trial) -> Passes {
    match trial.violations.first().zip(trial.instance.as_ref()) {
        None => Passes::NotJson,
        Some((first, instance)) => match &first.kind {
            ViolationKind::MissingKey(key) => Passes::Without(text::quote(&**key)),
            _ => Passes::Value(shown(instance.pointer(&first.instance).unwrap_or(instance))),
        },
    }
}

impl std::fmt::Display for Passes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NotJson => write!(f, "the model can write text that is not JSON"),
            Self::Without(key) => write!(f, "the model can leave out {key}"),
            Self::Value(value) => write!(f, "the model can write {value}"),
        }
    }
}
