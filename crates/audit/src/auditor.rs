//! Takes a log line by line, and keeps the judges that it has compiled.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use maskscope_analysis::{Error, Session};
use maskscope_case::Observation;
use maskscope_serving::Target;
use serde_json::Value;

use crate::batch::{Halves, Joined};
use crate::judge::{Judge, Judgement, Opener};
use crate::log::{self, Entry, Reason, Request};
use crate::{Line, Report, Tally, Threshold};

/// The longest line that is read. Whoever splits the log may cut a longer one short, anywhere past this.
pub const MAX_LINE_BYTES: usize = 32 << 20;

/// One auditor keeps this many compiled requests, with this much JSON in all.
const MAX_JUDGES: usize = 1024;
const MAX_JUDGED_BYTES: usize = 4 << 20;

/// The settings that a log is judged against. Clones belong to the same audit.
#[derive(Clone)]
pub struct Audit {
    pub(crate) target: Target,
    pub(crate) before: Option<Target>,
    halves: Arc<Mutex<Halves>>,
}

impl Audit {
    pub fn new(target: Target) -> Self {
        Self { target, before: None, halves: Arc::default() }
    }

    /// Also reports what changes on the way from the settings `before` to these.
    #[must_use]
    pub fn since(self, before: Target) -> Self {
        Self { before: Some(before), ..self }
    }

    /// `open` compiles a request, with whichever tokenizer and engines the caller has.
    pub fn auditor<'a>(&self, open: impl Fn(&Value, &Target) -> Result<Session, Error> + 'a) -> Auditor<'a> {
        let (judges, tally) = (HashMap::new(), Tally::default());
        Auditor { audit: self.clone(), open: Box::new(open), judges, judged_bytes: 0, tally }
    }

    /// Sums up, once every auditor has finished.
    pub fn report(&self, tallies: impl IntoIterator<Item = Tally>, thresholds: &[Threshold]) -> Report {
        self.sum(tallies).into_report(self, thresholds)
    }

    /// One tally for all that this audit has read, once every auditor has finished. An audit with the same settings
    /// can take it among its own, in another process too.
    pub fn sum(&self, tallies: impl IntoIterator<Item = Tally>) -> Tally {
        let mut all = Tally::default();
        tallies.into_iter().for_each(|tally| all.merge(tally));
        for (line, reason) in self.halves().alone() {
            all.unread(line.clone(), reason.to_owned());
        }
        all
    }

    fn halves(&self) -> MutexGuard<'_, Halves> {
        self.halves.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One thread's share of an [`Audit`].
pub struct Auditor<'a> {
    audit: Audit,
    open: Box<Opener<'a>>,
    judges: HashMap<Request, Result<Judges, Reason>>,
    judged_bytes: usize,
    tally: Tally,
}

/// One request's judges, for the audit's settings and for those before them.
struct Judges {
    now: Judge,
    before: Option<Judge>,
}

impl Auditor<'_> {
    pub fn read(&mut self, line: Line, bytes: &[u8]) {
        if bytes.len() > MAX_LINE_BYTES {
            return self.skip(line, &format!("it is over the limit of {} MB", MAX_LINE_BYTES >> 20));
        }
        for entry in log::read(bytes) {
            let line = line.clone();
            let joined = match entry {
                Entry::Exchange(request, replies) => Joined::Both(line, request, Ok(replies)),
                Entry::BatchRequest(id, request) => self.audit.halves().request(&id, line, request),
                Entry::BatchReply(id, replies) => self.audit.halves().reply(&id, line, replies),
                Entry::Unread(reason) => {
                    self.tally.unread(line, reason);
                    continue;
                }
            };
            match joined {
                Joined::Both(line, request, replies) => {
                    if let Err(reason) = replies.and_then(|replies| self.judge(&line, &request, &replies)) {
                        self.tally.unread(line, reason);
                    }
                }
                Joined::Ambiguous(lines) => {
                    let reason = "another line has its `custom_id`; audit one batch at a time";
                    lines.into_iter().for_each(|line| self.skip(line, reason));
                }
                Joined::Waiting => {}
            }
        }
    }

    /// Counts a line that the caller could not read.
    pub fn skip(&mut self, line: Line, reason: &str) {
        self.tally.unread(line, reason.to_owned());
    }

    pub fn finish(self) -> Tally {
        self.tally
    }

    /// A response with several choices counts as its worst.
    fn judge(&mut self, line: &Line, request: &Request, replies: &[Observation]) -> Result<(), Reason> {
        let Judges { now, before } = self.judges(request)?;
        let judged = replies.iter().map(|seen| Ok((now.judge(seen)?, seen))).collect::<Result<Vec<_>, Reason>>()?;
        let worst = judged.into_iter().min_by_key(|(Judgement { class, .. }, _)| *class);
        let (judgement, seen) = worst.ok_or("its response has no choices")?;
        let earlier = before.as_mut().map(|before| before.judge(seen)).transpose()?;
        self.tally.count(line, request, seen, &judgement, earlier.as_ref());
        Ok(())
    }

    fn judges(&mut self, request: &Request) -> Result<&mut Judges, Reason> {
        if !self.judges.contains_key(request) {
            self.judged_bytes += request.text.len();
            // The map's order is random, so a log that cycles through too many lists still finds some of them.
            while (self.judges.len() >= MAX_JUDGES || self.judged_bytes > MAX_JUDGED_BYTES)
                && let Some(evicted) = self.judges.keys().next().cloned()
            {
                self.judges.remove(&evicted);
                self.judged_bytes -= evicted.text.len();
            }
        }
        let Self { audit, open, judges, .. } = self;
        let compile = || {
            let judge = |target| Judge::new(request, target, open);
            let earlier = |target| judge(target).map_err(|reason| format!("with the earlier settings, {reason}"));
            Ok(Judges { now: judge(&audit.target)?, before: audit.before.as_ref().map(earlier).transpose()? })
        };
        judges.entry(request.clone()).or_insert_with(compile).as_mut().map_err(|reason| reason.clone())
    }
}
