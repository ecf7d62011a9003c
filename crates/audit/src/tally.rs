//! Counts that merge. Each keeps its earliest lines as examples, so the order of merging does not show.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use maskscope_case::{Case, Observation, Output};
use maskscope_serving::Target;
use serde::{Deserialize, Serialize};

use crate::judge::{Judgement, Why, as_written};
use crate::log::{Reason, Request};
use crate::{Audit, Change, Class, Example, Group, Line, Report, Row, Threshold, Totals, Unread, gate};

const EXAMPLES: usize = 3;

/// Past this many groups, further tools and reasons are counted together, which bounds the memory.
const MAX_GROUPS: usize = 2000;

/// What one [`Auditor`](crate::Auditor) counted. Its serialized form may change with each release.
#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    #[serde(with = "pairs")]
    groups: BTreeMap<Key, Counted<Kept>>,
    /// The replies that the earlier settings class otherwise, each under the cause of its harm.
    #[serde(with = "pairs")]
    changed: BTreeMap<Key, Counted<Kept>>,
    unread: BTreeMap<Reason, Counted<()>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Key {
    class: Class,
    tool: Option<String>,
    cause: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    message: String,
    request: Request,
    seen: Observation,
}

#[derive(Serialize, Deserialize)]
struct Counted<T> {
    count: usize,
    #[serde(with = "pairs", bound(serialize = "T: Serialize", deserialize = "T: Deserialize<'de>"))]
    earliest: BTreeMap<Line, T>,
}

impl<T> Default for Counted<T> {
    fn default() -> Self {
        Self { count: 0, earliest: BTreeMap::new() }
    }
}

impl<T> Counted<T> {
    fn add(&mut self, line: &Line, keep: impl FnOnce() -> Option<T>) {
        self.count += 1;
        let is_early =
            self.earliest.len() < EXAMPLES || self.earliest.keys().next_back().is_some_and(|last| line < last);
        if is_early && !self.earliest.contains_key(line) {
            self.keep(keep().map(|kept| (line.clone(), kept)));
        }
    }

    fn keep(&mut self, examples: impl IntoIterator<Item = (Line, T)>) {
        self.earliest.extend(examples);
        while self.earliest.len() > EXAMPLES {
            self.earliest.pop_last();
        }
    }
}

impl Tally {
    pub(crate) fn count(
        &mut self,
        line: &Line,
        request: &Request,
        seen: &Observation,
        now: &Judgement,
        before: Option<&Judgement>,
    ) {
        let add = |groups: &mut BTreeMap<Key, Counted<Kept>>, Judgement { tool, why, .. }: &Judgement| {
            let mut key = Key { class: now.class, tool: tool.clone(), cause: why.as_ref().map(|why| why.code.clone()) };
            if groups.len() >= MAX_GROUPS && !groups.contains_key(&key) {
                key.tool = None;
            }
            groups.entry(key).or_default().add(line, || {
                let Why { message, masked, .. } = why.clone()?;
                // No client would get a blocked reply, so its example is what the model would have tried to write.
                let seen = match masked {
                    Some(text) => Output::Text(text).into(),
                    None => as_written(seen, &seen.response()?.reply),
                };
                Some(Kept { message, request: request.clone(), seen })
            });
        };
        add(&mut self.groups, now);
        if let Some(before) = before.filter(|before| before.class != now.class) {
            add(&mut self.changed, if now.why.is_some() { now } else { before });
        }
    }

    pub(crate) fn unread(&mut self, line: Line, mut reason: Reason) {
        if self.unread.len() >= MAX_GROUPS && !self.unread.contains_key(&reason) {
            "it has yet another fault".clone_into(&mut reason);
        }
        self.unread.entry(reason).or_default().add(&line, || Some(()));
    }

    pub(crate) fn merge(&mut self, other: Self) {
        fn merge<K: Ord, T>(ours: &mut BTreeMap<K, Counted<T>>, theirs: BTreeMap<K, Counted<T>>) {
            for (key, Counted { count, earliest }) in theirs {
                let ours = ours.entry(key).or_default();
                ours.count += count;
                ours.keep(earliest);
            }
        }
        merge(&mut self.groups, other.groups);
        merge(&mut self.changed, other.changed);
        merge(&mut self.unread, other.unread);
    }

    pub(crate) fn into_report(self, audit: &Audit, thresholds: &[Threshold]) -> Report {
        let mut groups = listed(self.groups, &audit.target);
        let mut totals = Totals::default();
        groups.iter().for_each(|group| totals.add(group));
        let (by_tool, by_cause) = (rows(&groups, |it| it.tool.as_ref()), rows(&groups, |it| it.cause.as_ref()));
        groups.retain(|group| group.class != Class::Sound);
        let unread = self.unread.into_iter().map(|(reason, Counted { count, earliest })| Unread {
            reason,
            count,
            lines: earliest.into_keys().collect(),
        });
        let mut unread: Vec<_> = unread.collect();
        unread.sort_by_key(|unread| Reverse(unread.count));
        let change = audit.before.clone().map(|before| {
            let groups = listed(self.changed, &audit.target);
            let sum = |harm| groups.iter().filter(|it| it.class.is_harm() == harm).map(|it| it.count).sum::<usize>();
            let (introduced, removed) = (sum(true), sum(false));
            Change { before, introduced, removed, unchanged: totals.judged() - introduced - removed, groups }
        });
        let mut report = Report {
            target: audit.target.clone(),
            totals,
            unread_lines: unread.iter().map(|unread| unread.count).sum(),
            by_tool,
            by_cause,
            groups,
            unread,
            change,
            metrics: Vec::new(),
            failures: Vec::new(),
        };
        report.metrics = gate::measure(&report);
        report.failures = gate::failures(&report, thresholds);
        report
    }
}

/// The worst class first, and within it the largest group.
fn listed(groups: BTreeMap<Key, Counted<Kept>>, target: &Target) -> Vec<Group> {
    let example = |(line, Kept { message, request, seen }): (Line, Kept)| {
        let mut case = Case::new(request.to_value());
        case.name = Some(line.to_string());
        case.route = request.route.name().parse().unwrap_or_default();
        case.server = target.to_value();
        case.set_observations(vec![seen]);
        Example { line, message, case: case.to_json() }
    };
    let group = |(Key { class, tool, cause }, Counted { count, earliest }): (Key, Counted<Kept>)| Group {
        class,
        tool,
        cause,
        count,
        examples: earliest.into_iter().map(example).collect(),
    };
    let mut groups: Vec<_> = groups.into_iter().map(group).collect();
    groups.sort_by_key(|group| (group.class, Reverse(group.count)));
    groups
}

/// Totals for each name, those with the most harm first.
fn rows(groups: &[Group], name: fn(&Group) -> Option<&String>) -> Vec<Row> {
    let mut totals: BTreeMap<&String, Totals> = BTreeMap::new();
    for (name, group) in groups.iter().filter_map(|group| Some((name(group)?, group))) {
        totals.entry(name).or_default().add(group);
    }
    let mut rows: Vec<_> = totals.into_iter().map(|(name, totals)| Row { name: name.clone(), totals }).collect();
    rows.sort_by_key(|Row { totals, .. }| Reverse((totals.valid_but_blocked, totals.not_prevented, totals.prevented)));
    rows
}

/// A map as a list of pairs, since JSON's keys can only be strings.
mod pairs {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(super) fn serialize<S: Serializer>(
        map: &BTreeMap<impl Serialize, impl Serialize>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(map)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>, K: Deserialize<'de> + Ord, V: Deserialize<'de>>(
        deserializer: D,
    ) -> Result<BTreeMap<K, V>, D::Error> {
        Vec::<(K, V)>::deserialize(deserializer).map(BTreeMap::from_iter)
    }
}
