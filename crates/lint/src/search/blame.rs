//! Turns a disagreement between the grammar and the schema into a finding, naming its cause from the fates.

use maskscope_grammar::{Departure, Fate};
use maskscope_schema::{Violation, pointer};
use maskscope_serving::{Enforcement, JsonTypes, model_json};
use maskscope_session::text;
use serde_json::Value;

use super::candidates::{Aim, Spelling};
use super::site::Site;
use super::{RAW, Search, Trial, Visit};
use crate::subject::{Run, Subject};
use crate::{Effect, Kind, Severity, fixes};

const MAX_SHOWN: usize = 70;
const MAX_UNLISTED: usize = 2;

/// The subschema that a fate belongs to. A fate points at a keyword or at the subschema itself.
pub(crate) fn owner(inner: &str) -> &str {
    let (mut end, mut steps) = (0, inner.split('/').skip(1).peekable());
    while let Some(keyword) = steps.next() {
        let is_table =
            matches!(keyword, "properties" | "patternProperties" | "$defs" | "definitions" | "dependentSchemas");
        let is_indexed = steps.peek().is_some_and(|next| next.parse::<usize>().is_ok());
        let name = if is_table || is_indexed { steps.next() } else { None };
        let holds_schema = match name {
            Some(_) => !matches!(keyword, "enum" | "required" | "type"),
            None => steps.peek().is_some(),
        };
        if !holds_schema {
            break;
        }
        end += 1 + keyword.len() + name.map_or(0, |name| 1 + name.len());
    }
    &inner[..end]
}

/// Departures with one cause at one place, such as all the keywords beside an `anyOf`, need only one witness.
pub(super) fn group<'a>(subject: &'a Subject, index: usize) -> (&'a str, Departure) {
    let (inner, departure) = &subject.departures[index];
    (if *departure == Departure::Unsupported { inner } else { owner(inner) }, *departure)
}

/// Such as "`maxLength` on `code` in `tag_item`".
pub(super) fn keyword_of(subject: &Subject, inner: &str) -> String {
    let keyword = pointer::steps(&inner[owner(inner).len()..]).next();
    format!("{} on {}", keyword.map_or("The schema".to_owned(), text::quote), subject.describe(inner))
}

fn shown(value: &Value) -> String {
    text::quote(text::shorten(&model_json(value), MAX_SHOWN))
}

fn what_passes(trial: &Trial) -> String {
    let Some((first, instance)) = trial.violations.first().zip(trial.instance.as_ref()) else {
        return "the model can write text that is not JSON".to_owned();
    };
    match first.message.strip_suffix("\" is a required property").and_then(|key| key.strip_prefix('"')) {
        Some(key) => format!("the model can leave out {}", text::quote(key)),
        None => format!("the model can write {}", shown(instance.pointer(&first.instance).unwrap_or(instance))),
    }
}

/// Python's `$` also matches before a last line feed, so validators disagree on such a string.
fn is_disputed(trial: &Trial) -> bool {
    trial.violations.iter().any(|violation| {
        let value = trial.instance.as_ref().and_then(|instance| instance.pointer(&violation.instance));
        violation.keyword == "pattern" && value.and_then(Value::as_str).is_some_and(|text| text.ends_with('\n'))
    })
}

impl Search<'_, '_> {
    pub(super) fn judge_leak(&mut self, site: Option<&Site>, keyword: Option<&str>, trial: &Trial) {
        let first = trial.violations.first();
        let is_one_place = trial.violations.iter().all(|other| Some(&other.instance) == first.map(|it| &it.instance));
        if trial.run != Run::Accepted || trial.is_valid() || !is_one_place || is_disputed(trial) {
            return;
        }
        let subject = self.subject;
        let direct = self.cause_of_leak(site, keyword, &trial.violations);
        let cause = direct.or_else(|| self.overrun(trial));
        let broken = first.map(|first| &first.schema_pointer).filter(|inner| subject.schema.pointer(inner).is_some());
        let broken = broken.or(site.map(|site| &site.pointer)).cloned().unwrap_or_default();
        let (code, inner, reported_at) = match (cause, subject.enforcement) {
            (Some(index), _) if self.is_shown(index) => return,
            (Some(index), _) => (Kind::Keyword(subject.departures[index].1), subject.departures[index].0.clone(), None),
            (None, Enforcement::Free) => (Kind::FreeArguments, broken, Some(String::new())),
            (None, Enforcement::Shallow) => (Kind::OutlinedArguments, broken, Some(String::new())),
            (None, _) if self.is_bare_string(trial) => (Kind::AmbiguousValue, broken, Some("/".to_owned())),
            (None, _) if self.has_leak && self.may_lie_deeper(&trial.violations) => return,
            // One unknown cause can show at every property, and a few of them make the point.
            (None, _) if self.reported.len() >= MAX_UNLISTED => return,
            (None, _) => (Kind::UnlistedLeak, broken.clone(), Some(owner(&broken).to_owned())),
        };
        let key = reported_at.map(|inner| (Effect::Leak, inner));
        if key.as_ref().is_some_and(|key| self.reported.contains(key)) {
            return;
        }
        let Some(witness) = self.linter.confirm(subject, &trial.output, true) else { return };
        self.proven.extend(cause);
        self.reported.extend(key);
        self.has_leak = true;

        let passes = what_passes(trial);
        let (pointer, message, fixes) = match (subject.tool, code) {
            (Some(tool), Kind::FreeArguments | Kind::OutlinedArguments) => {
                let extent = if code == Kind::FreeArguments { "not enforced" } else { "enforced only in outline" };
                let message = format!("The schema of {} is {extent}, so {passes}.", text::quote(&tool.name));
                (
                    if tool.held_strict { subject.locate(&inner) } else { tool.pointer() },
                    message,
                    fixes::enforce(self.linter, Some(tool)),
                )
            }
            _ => {
                let what = match first {
                    _ if direct != cause => {
                        format!("{} lets the text run past its closing tag, so", keyword_of(subject, &inner))
                    }
                    Some(_) if code != Kind::AmbiguousValue => {
                        format!("{} is not enforced, so", keyword_of(subject, &inner))
                    }
                    _ => format!("For {},", subject.describe(&inner)),
                };
                let fixes = cause.map(|index| fixes::for_departure(subject, index)).unwrap_or_default();
                (subject.locate(&inner), format!("{what} {passes}."), fixes)
            }
        };
        let finding = self.linter.report(code, pointer, message);
        (finding.witness, finding.fixes) = (Some(witness), fixes);
    }

    /// A bare string that the grammar lets swallow its closing tag, and with it every later argument.
    fn overrun(&self, trial: &Trial) -> Option<usize> {
        let members = trial.instance.as_ref()?.as_object().filter(|_| self.subject.has_elements())?;
        self.subject.departures.iter().position(|(inner, departure)| {
            let is_earlier = |key: String| members.keys().rev().skip(1).any(|other| *other == key);
            matches!(departure, Departure::LengthCountsFraming | Departure::PatternTakesMarker)
                && pointer::steps(inner).nth(1).is_some_and(is_earlier)
        })
    }

    /// Whether the fault is an argument that the grammar took as a string, and that reads as another type.
    fn is_bare_string(&self, trial: &Trial) -> bool {
        let (root, at) = (self.subject.schema, trial.violations.first().map_or("", |first| &first.instance));
        let is_text = |key: String| JsonTypes::of_member(root, &key).has_string();
        let is_other = trial.instance.as_ref().and_then(|it| it.pointer(at)).is_some_and(|value| !value.is_string());
        self.subject.has_elements() && is_other && pointer::steps(at).count() == 1 && pointer::steps(at).all(is_text)
    }

    fn is_shown(&self, index: usize) -> bool {
        let (inner, _) = &self.subject.departures[index];
        let is_alike = |other: &usize| group(self.subject, *other) == group(self.subject, index);
        self.subject.departures_at(owner(inner)).filter(is_alike).any(|other| self.proven.contains(&other))
    }

    /// The ignored keyword that explains these violations, from the surest match to the loosest.
    fn cause_of_leak(&self, site: Option<&Site>, keyword: Option<&str>, violations: &[Violation]) -> Option<usize> {
        let subject = self.subject;
        let ignored =
            || (0..subject.departures.len()).filter(|&index| subject.departures[index].1.fate() == Fate::Ignored);
        let at = |index: usize| subject.departures[index].0.as_str();
        let breaks_json = |index: &usize| {
            matches!(subject.departures[*index].1, Departure::LengthAllowsControls | Departure::PatternUnescaped)
        };
        let here = |index: &usize| site.is_some_and(|site| owner(at(*index)) == site.pointer);
        if violations.is_empty() {
            return ignored().filter(breaks_json).find(here).or(site?.dropped_by);
        }
        // An unknown format explains no violation, since the validator asserts none.
        let usable = || {
            ignored().filter(|&index| {
                !matches!(subject.departures[index].1, Departure::UnknownFormat | Departure::LengthAllowsControls)
            })
        };
        let violated = |holds: &dyn Fn(&str, &str) -> bool| {
            let explains =
                |index: &usize| violations.iter().any(|violation| holds(&violation.schema_pointer, at(*index)));
            usable().filter(explains).min_by_key(|&index| (self.is_shown(index), usize::MAX - at(index).len()))
        };
        let is_union = |broken: &str| broken.ends_with("/anyOf") || broken.ends_with("/oneOf");
        let in_union = violations.iter().any(|violation| is_union(&violation.schema_pointer));
        let aimed = || usable().filter(here).find(|&index| keyword.is_some_and(|keyword| at(index).ends_with(keyword)));
        let is_overlap = |violation: &Violation| violation.message.contains("valid under more than one");
        let one_of = |index: &usize| subject.departures[*index].1 == Departure::OneOf;
        let exact = violated(&|broken, inner| {
            broken == inner || pointer::parent(inner) == broken && broken.ends_with("/required")
        });
        exact
            .filter(|index| !one_of(index) || violations.iter().any(is_overlap))
            .or_else(|| site?.dropped_by)
            .or_else(|| aimed().filter(|_| in_union))
            .or_else(|| violated(&|broken, inner| pointer::is_within(broken, inner)).filter(|index| !one_of(index)))
            .or_else(|| {
                violated(&|broken, inner| owner(broken) == owner(inner))
                    .filter(|index| !one_of(index) && subject.departures[*index].1 != Departure::Unsupported)
            })
            .or_else(|| usable().filter(|index| !one_of(index)).find(here).filter(|_| in_union))
    }

    /// A union or a reference hides which keyword failed, so the cause may be one that is reported already.
    fn may_lie_deeper(&self, violations: &[Violation]) -> bool {
        let drops_schemas = |&index: &usize| {
            matches!(
                self.subject.departures[index].1,
                Departure::Sibling | Departure::AllOf | Departure::Unsupported | Departure::Untyped
            )
        };
        let hides = |violation: &Violation| matches!(violation.keyword.as_str(), "anyOf" | "oneOf");
        violations.is_empty() || violations.iter().any(hides) || self.proven.iter().any(drops_schemas)
    }

    pub(super) fn judge_block(&mut self, visit: &Visit, aim: Aim, value: &Spelling, trial: &Trial) {
        let (subject, site) = (self.subject, &visit.site);
        let Run::Refused { at } = trial.run else { return };
        if !trial.is_valid() || at == 0 || !(visit.is_sound || self.is_at(site, aim, &trial.output, at)) {
            return;
        }
        let narrowed =
            subject.departures_at(&site.pointer).filter(|&index| subject.departures[index].1.fate() == Fate::Narrowed);
        let cause = match aim {
            Aim::Breaks(_) => return,
            Aim::Suffers(suspects) => {
                match narrowed.clone().find(|&index| suspects.contains(&subject.departures[index].1)) {
                    None => return,
                    found => found,
                }
            }
            Aim::Plain => None,
        };
        let is_delegated = ["$ref", "anyOf", "oneOf", "allOf"].iter().any(|keyword| site.schema.get(keyword).is_some());
        let key = (Effect::Block, site.pointer.clone());
        let is_known = cause.map_or(is_delegated || self.reported.contains(&key), |index| self.is_shown(index));
        if is_known {
            return;
        }
        let Some(witness) = self.linter.confirm(subject, &trial.output, false) else { return };
        let (code, inner) = match cause {
            Some(index) => (Kind::Keyword(subject.departures[index].1), subject.departures[index].0.as_str()),
            None => (Kind::UnlistedBlock, site.pointer.as_str()),
        };
        self.proven.extend(cause);
        self.reported.extend(cause.is_none().then_some(key));
        let written = match value {
            Spelling::Value(value) => shown(value),
            Spelling::Raw(raw) => text::quote(text::shorten(raw, MAX_SHOWN)),
        };
        let message =
            format!("The model cannot write {written} for {}, though the schema allows it.", subject.describe(inner));
        let finding = self.linter.report(code, subject.locate(inner), message);
        finding.witness = Some(witness);
        finding.fixes = cause.map(|index| fixes::for_departure(subject, index)).unwrap_or_default();
        // A container that can only ever be empty is no small matter, unless it is a tool that takes no arguments.
        let is_sealed = |keyword: &str| {
            site.depth() > 0
                && site.schema.get(keyword).is_none_or(|inner| inner.as_object().is_some_and(|it| it.is_empty()))
        };
        if (code == Kind::Keyword(Departure::ClosedObject)
            && is_sealed("properties")
            && site.schema.get("patternProperties").is_none())
            || (code == Kind::Keyword(Departure::ClosedArray) && is_sealed("prefixItems") && is_sealed("items"))
        {
            finding.severity = Severity::Warning;
        }
    }

    /// Whether byte `at` of `output` lies in the value at `site`.
    fn is_at(&self, site: &Site, aim: Aim, output: &str, at: usize) -> bool {
        if site.depth() == 0 {
            let (head, tail) = self.subject.frame();
            return (head.len()..=output.len() - tail.len()).contains(&at);
        }
        let around = self.subject.wrap(&self.subject.spell(&site.embed(RAW.into())));
        let Some((before, after)) = around.split_once(&RAW.to_string()) else { return false };
        // What follows a value can be refused for other reasons, so that counts only with a fate to explain it.
        let slack = usize::from(aim != Aim::Plain);
        (before.len().saturating_sub(slack)..output.len().saturating_sub(after.len()) + slack).contains(&at)
    }
}
