//! Turns an output that the schema allows and the grammar refuses into a finding.

use maskscope_grammar::{Departure, Fate};
use maskscope_schema::pointer;
use maskscope_session::text;
use serde_json::Map;

use super::candidates::{Aim, Spelling};
use super::site::Site;
use super::{MAX_SHOWN, RAW, Search, Trial, Visit, shown};
use crate::subject::Run;
use crate::{Kind, Severity, fixes};

impl Search<'_, '_> {
    pub(super) fn judge_block(&mut self, visit: &Visit, aim: Aim, value: &Spelling, trial: &Trial) {
        let (subject, site) = (self.subject, &visit.site);
        let Run::Refused { at } = trial.run else { return };
        if !trial.is_valid() || at == 0 || !(visit.is_sound || self.is_at(site, aim, &trial.output, at)) {
            return;
        }
        let narrowing = |suspects: &[Departure]| {
            let is_suspect = |rule: Departure| rule.fate() == Fate::Narrowed && suspects.contains(&rule);
            subject.departures_at(&site.pointer).find(|&index| is_suspect(subject.departures[index].1))
        };
        match aim {
            Aim::Suffers(suspects) => {
                if let Some(index) = narrowing(suspects).filter(|&index| !self.proven.has(subject, index)) {
                    self.report_narrowed(site, index, value, trial);
                }
            }
            Aim::OptionalLast if narrowing(&[Departure::KeyOrder]).is_some() => self.report_order(site, trial),
            Aim::Plain => self.report_unlisted(site, value, trial),
            Aim::OptionalLast | Aim::Breaks(_) => {}
        }
    }

    fn report_narrowed(&mut self, site: &Site, index: usize, value: &Spelling, trial: &Trial) {
        let subject = self.subject;
        let Some(witness) = self.linter.confirm(subject, &trial.output, false) else { return };
        self.proven.add(subject, index);
        let (inner, departure) = &subject.departures[index];
        let message = cannot_write(value, &subject.describe(inner));
        let finding = self.linter.report(Kind::Keyword(*departure), subject.locate(inner), message);
        (finding.witness, finding.fixes) = (Some(witness), fixes::for_departure(subject, index));
        if stays_empty(site, *departure) {
            finding.severity = Severity::Warning;
        }
    }

    fn report_order(&mut self, site: &Site, trial: &Trial) {
        let subject = self.subject;
        let Some((optional, required)) = site.optional_before_required() else { return };
        let Some(witness) = self.linter.confirm(subject, &trial.output, false) else { return };
        let inner = pointer::join(&format!("{}/properties", site.pointer), optional);
        let (optional, required) = (subject.describe(&inner), text::quote(required));
        let message = format!("A model that starts with the required {required} can no longer write {optional}.");
        let finding = self.linter.report(Kind::OptionalBeforeRequired, subject.locate(&inner), message);
        (finding.witness, finding.fixes) = (Some(witness), fixes::required_first(subject, &site.pointer));
    }

    fn report_unlisted(&mut self, site: &Site, value: &Spelling, trial: &Trial) {
        let subject = self.subject;
        // The subschema that really refuses the value has a site of its own.
        let is_delegated = ["$ref", "anyOf", "oneOf", "allOf"].iter().any(|keyword| site.schema.get(keyword).is_some());
        let key = (Kind::UnlistedBlock, site.pointer.clone());
        if is_delegated || self.reported.contains(&key) {
            return;
        }
        let Some(witness) = self.linter.confirm(subject, &trial.output, false) else { return };
        self.reported.insert(key);
        let message = cannot_write(value, &subject.describe(&site.pointer));
        self.linter.report(Kind::UnlistedBlock, subject.locate(&site.pointer), message).witness = Some(witness);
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

fn cannot_write(value: &Spelling, place: &str) -> String {
    let written = match value {
        Spelling::Value(value) => shown(value),
        Spelling::Raw(raw) => text::quote(text::shorten(raw, MAX_SHOWN)),
    };
    format!("The model cannot write {written} for {place}, though the schema allows it.")
}

/// A container that can only ever be empty is no small matter, unless it is a tool that takes no arguments.
fn stays_empty(site: &Site, departure: Departure) -> bool {
    let lacks = |keyword| site.schema.get(keyword).is_none_or(|inner| inner.as_object().is_some_and(Map::is_empty));
    site.depth() > 0
        && match departure {
            Departure::ClosedObject => lacks("properties") && site.schema.get("patternProperties").is_none(),
            Departure::ClosedArray => lacks("prefixItems") && lacks("items"),
            _ => false,
        }
}
