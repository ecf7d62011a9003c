//! Looks for outputs on which the grammar and the schema disagree. `replies` does so for the parser.
//!
//! From the schema's side, each place gets a sound instance and then awkward values in that one place. From the
//! grammar's side, random outputs are validated. Work is counted in trials, so the result is the same on any machine.

mod blocks;
mod candidates;
mod cause;
mod example;
mod leaks;
mod pattern;
mod proven;
mod replies;
mod sample;
mod shape;
mod site;

use std::collections::VecDeque;

use maskscope_grammar::{Departure, Fate};
use maskscope_schema::{Schema, Violation, pointer};
use maskscope_serving::{Enforcement, model_json};
use maskscope_session::text;
use rustc_hash::FxHashSet;
use serde_json::Value;

use self::candidates::{Aim, Candidate, Spelling, candidates, optional_last};
use self::example::example;
pub(super) use self::pattern::Pattern;
use self::proven::{Proven, report_unproven};
pub(super) use self::replies::run as replies;
use self::site::Site;
use super::subject::{self, Run, Subject};
use super::{Kind, Linter};

/// The trials for a whole request lie between these. One that writes a long output counts for more.
const MIN_TRIALS: usize = 24_000;
const MAX_TRIALS: usize = 96_000;
const USUAL_TRIALS_EACH: usize = 800;
const MIN_TRIALS_EACH: usize = 24;
const BYTES_A_TRIAL: usize = 300;
/// Both judges slow down as a schema grows, so each trial counts once more for this many of its bytes.
const SCHEMA_BYTES_A_TRIAL: usize = 30_000;
/// How many guesses a place gets at a sound value.
const VARIANTS: usize = 4;
const MAX_DEPTH: usize = 16;
const MAX_CHILDREN: usize = 300;
/// The most characters of a value that a message quotes.
const MAX_SHOWN: usize = 70;
/// Stands for raw text. It is a number so that no family takes it for a string.
const RAW: i64 = -9_007_199_254_740_881;

pub(super) fn run(linter: &mut Linter, subjects: &[Subject], strays: &[(String, Departure)]) {
    if linter.automaton.is_none() {
        return;
    }
    let searched: Vec<_> = subjects.iter().filter(|subject| subject.enforcement != Enforcement::Absent).collect();
    let (mut trials, mut unfinished) = ((searched.len() * USUAL_TRIALS_EACH).clamp(MIN_TRIALS, MAX_TRIALS), 0);
    for (done, subject) in searched.iter().enumerate() {
        let Ok(validator) = subject.validator() else {
            Proven::default().report_the_rest(linter, subject);
            continue;
        };
        let share = (trials / (searched.len() - done)).max(MIN_TRIALS_EACH);
        let weight = 1 + subject.schema.to_string().len() / SCHEMA_BYTES_A_TRIAL;
        let mut search = Search {
            linter,
            subject,
            validator,
            trials: share,
            proven: Proven::default(),
            overruns: FxHashSet::default(),
            reported: FxHashSet::default(),
            has_leak: false,
            weight,
            is_cut_short: false,
        };
        search.schema_first();
        unfinished += usize::from(search.trials == 0 || search.is_cut_short);
        search.grammar_first();
        trials = trials.saturating_sub(share - search.trials);
        let proven = search.proven;
        proven.report_the_rest(linter, subject);
    }
    if unfinished > 0 {
        let schemas = text::count(unfinished as u64, "schema");
        linter.report(Kind::SearchCutShort, "", format!("The search for witnesses ran out of trials in {schemas}."));
    }
    for (pointer, departure) in strays.iter().filter(|(_, departure)| departure.fate() == Fate::Ignored) {
        let keyword = pointer::steps(pointer).next_back().unwrap_or_default();
        let message =
            format!("{} is not enforced. Witnesses are only sought for tools and JSON answers.", text::quote(keyword));
        report_unproven(linter, *departure, pointer.clone(), message);
    }
}

/// The least value that `subject`'s schema probably takes.
pub(super) fn plain_instance(subject: &Subject) -> Value {
    example(&Site::root(&subject.references).shape(0), "", 0)
}

fn shown(value: &Value) -> String {
    text::quote(text::shorten(&model_json(value), MAX_SHOWN))
}

/// The search in one schema.
struct Search<'a, 'l> {
    linter: &'a mut Linter<'l>,
    subject: &'a Subject<'a>,
    validator: &'a Schema,
    trials: usize,
    proven: Proven,
    /// The departures that are shown to swallow later arguments, by their index in the subject's.
    overruns: FxHashSet<usize>,
    /// The subschemas that have a finding which no departure explains.
    reported: FxHashSet<(Kind, String)>,
    has_leak: bool,
    /// How many trials one counts for.
    weight: usize,
    is_cut_short: bool,
}

/// One output, judged.
struct Trial {
    output: String,
    run: Run,
    /// `None` if it is not JSON.
    instance: Option<Value>,
    violations: Vec<Violation>,
}

impl Trial {
    fn is_valid(&self) -> bool {
        self.instance.is_some() && self.violations.is_empty()
    }

    fn is_sound(&self) -> bool {
        self.run == Run::Accepted && self.is_valid()
    }
}

/// A site with the best value found for it.
struct Visit<'a> {
    site: Site<'a>,
    variant: usize,
    value: Value,
    is_sound: bool,
}

impl<'a> Search<'a, '_> {
    fn schema_first(&mut self) {
        // A tool that is not pinned has one cause for all its leaks, so the first will do.
        let stops_early = self.subject.enforcement == Enforcement::Free;
        let mut queue = VecDeque::from([Site::root(&self.subject.references)]);
        let (mut seen, mut later) = (FxHashSet::from_iter([String::new()]), Vec::new());
        while let Some(site) = queue.pop_front().filter(|_| self.trials > 0) {
            let visit = self.visit(site);
            self.test_order(&visit);
            if visit.site.depth() < MAX_DEPTH {
                let children =
                    visit.site.children(&visit.value).filter(|(_, child)| seen.insert(child.pointer.clone()));
                let children: Vec<_> = children.take(self.trials.min(MAX_CHILDREN)).collect();
                self.is_cut_short |= children.len() == MAX_CHILDREN;
                queue.extend(children.into_iter().map(|(keyword, child)| self.inherit(&visit.site, keyword, child)));
            }
            // Places that the compiler suspects come first, in case the trials run out.
            if stops_early || self.is_suspect(&visit.site) {
                self.test(&visit);
            } else {
                later.push(visit);
            }
            if stops_early && self.has_leak {
                return;
            }
        }
        for visit in &later {
            self.test(visit);
        }
    }

    fn inherit(&self, parent: &Site, keyword: &str, mut child: Site<'a>) -> Site<'a> {
        let way = format!("{}/{keyword}", parent.pointer);
        let drops = |&index: &usize| {
            let (inner, departure) = &self.subject.departures[index];
            *inner == way && departure.fate() == Fate::Ignored && *departure != Departure::OneOf
        };
        child.dropped_by = parent.dropped_by.or_else(|| self.subject.departures_at(&parent.pointer).find(drops));
        child
    }

    fn is_suspect(&self, site: &Site) -> bool {
        let is_rare =
            |index: usize| !matches!(self.subject.departures[index].1, Departure::KeyOrder | Departure::ClosedObject);
        site.dropped_by.is_some() || self.subject.departures_at(&site.pointer).any(is_rare)
    }

    /// Finds a value for the site that the schema and the grammar both take, or failing that, one of them.
    fn visit(&mut self, site: Site<'a>) -> Visit<'a> {
        let mut best: Option<(u8, usize, Value)> = None;
        let mut refused = None;
        for variant in 0..VARIANTS {
            let value = example(&site.shape(variant), &site.key, variant);
            let Some(trial) = self.trial(&site, Spelling::Value(value.clone())) else { break };
            if trial.is_sound() {
                return Visit { site, variant, value, is_sound: true };
            }
            self.judge_leak(Some(&site), None, &trial);
            let score = 2 * u8::from(trial.run == Run::Accepted) + u8::from(trial.is_valid());
            if best.as_ref().is_none_or(|(known, ..)| score > *known) {
                best = Some((score, variant, value.clone()));
            }
            refused = refused.or(trial.is_valid().then_some((value, trial)));
        }
        let (_, variant, value) = best.unwrap_or_default();
        let visit = Visit { site, variant, value, is_sound: false };
        if let Some((value, trial)) = refused.filter(|(value, _)| !value.is_object() && !value.is_array()) {
            self.judge_block(&visit, Aim::Plain, &Spelling::Value(value), &trial);
        }
        visit
    }

    /// This takes one trial, so it does not wait with the site's other candidates.
    fn test_order(&mut self, visit: &Visit) {
        let site = &visit.site;
        let optional = site.optional_before_required().filter(|_| self.subject.enforcement != Enforcement::Free);
        let candidate = optional.and_then(|(key, _)| optional_last(&site.shape(visit.variant), key, &visit.value));
        if let Some(Candidate { value, aim }) = candidate
            && let Some(trial) = self.trial(site, value.clone())
        {
            self.judge_block(visit, aim, &value, &trial);
        }
    }

    fn test(&mut self, visit: &Visit) {
        if self.trials == 0 || visit.site.dropped_by.is_some_and(|index| self.proven.has(self.subject, index)) {
            return;
        }
        for Candidate { value, aim } in candidates(&visit.site.shape(visit.variant), &visit.site.key, &visit.value) {
            if self.has_leak && self.subject.enforcement == Enforcement::Free {
                return;
            }
            let Some(trial) = self.trial(&visit.site, value.clone()) else { continue };
            let keyword = if let Aim::Breaks(keyword) = aim { Some(keyword) } else { None };
            self.judge_leak(Some(&visit.site), keyword, &trial);
            self.judge_block(visit, aim, &value, &trial);
        }
    }

    /// `None` once the trials are spent, and for a value that the family cannot write there.
    fn trial(&mut self, site: &Site, spelling: Spelling) -> Option<Trial> {
        let bare_depth = self.subject.has_elements().then(|| site.depth());
        let (content, instance) = match spelling {
            Spelling::Value(value) if bare_depth == Some(0) && !value.is_object() => return None,
            Spelling::Value(value) => {
                let instance = site.embed(value);
                (self.subject.spell(&instance), Some(instance))
            }
            Spelling::Raw(_) if bare_depth.is_some_and(|depth| depth < 2) => return None,
            Spelling::Raw(text) => {
                let content = self.subject.spell(&site.embed(RAW.into())).replace(&RAW.to_string(), &text);
                (content, serde_json::from_str(&text).ok().map(|value| site.embed(value)))
            }
        };
        self.judge(self.subject.wrap(&content), instance)
    }

    fn judge(&mut self, output: String, instance: Option<Value>) -> Option<Trial> {
        if self.trials == 0 {
            return None;
        }
        let run = subject::run(self.linter.automaton.as_mut()?, &output);
        let violations = instance.as_ref().map(|instance| self.validator.check(instance)).unwrap_or_default();
        let is_too_much = violations.iter().any(Violation::is_limit);
        let cost = self.weight + output.len() / BYTES_A_TRIAL + violations.len().saturating_sub(1);
        self.trials = if is_too_much { 0 } else { self.trials.saturating_sub(cost) };
        (!is_too_much).then_some(Trial { output, run, instance, violations })
    }
}
