//! Keeps the reply to a query up to date.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_web::json;
use maskscope_web::queries::{Failure, Pace, Query};

use crate::engine::{Job, Lane};
use crate::state::App;

/// The pause in the typing after which [`Pace::Idle`] queries are asked.
const PAUSE: Duration = Duration::from_millis(250);

/// The latest reply to a query. An earlier reply stays until the next arrives, so that views do not flicker.
pub(crate) struct Watch<T> {
    pub(crate) value: RwSignal<Option<T>>,
    /// Set while the latest question has failed. There is then no value.
    pub(crate) failure: RwSignal<Option<Failure>>,
    /// Whether the case has changed since the reply was made.
    pub(crate) is_behind: Memo<bool>,
}

impl<T> Clone for Watch<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Watch<T> {}

type Take = Box<dyn Fn(Option<&str>) -> Result<(), Failure>>;

impl App {
    /// Asks `query()` again whenever the case, or a signal that it reads, changes. `None` clears the value.
    pub(crate) fn watch<Q: Query>(self, query: impl Fn() -> Option<Q> + 'static) -> Watch<Q::Reply>
    where
        Q::Reply: Send + Sync,
    {
        let (value, lane) = (RwSignal::new(None), Lane::new());
        let job = Box::new(move || query().map(|query| Job::new(&query, Some(lane))));
        let take = Box::new(move |reply: Option<&str>| {
            value.set(reply.map(json::read).transpose()?);
            Ok(())
        });
        let (failure, is_behind) = self.keep_asking(Q::IS_FULL, job, take);
        Watch { value, failure, is_behind }
    }

    /// What all queries share, so that it is compiled once. `take` gets each reply that differs from the one before.
    fn keep_asking(
        self,
        is_full: bool,
        job: Box<dyn Fn() -> Option<Job>>,
        take: Take,
    ) -> (RwSignal<Option<Failure>>, Memo<bool>) {
        let (answered, failure) = (RwSignal::new(0), RwSignal::new(None));
        let (is_wanted, latest, take) = (StoredValue::new(false), StoredValue::new(None), StoredValue::new_local(take));
        let settle = move |edition: u32, reply: Result<Option<String>, Failure>| {
            answered.set(edition);
            let taken = reply.and_then(|reply| {
                if *latest.read_value() != reply {
                    take.read_value()(reply.as_deref())?;
                    latest.set_value(reply);
                }
                Ok(())
            });
            let now = taken.err();
            if now.is_some() && latest.write_value().take().is_some() {
                let _ = take.read_value()(None);
            }
            if *failure.read_untracked() != now {
                failure.set(now);
            }
        };
        let ask = move |job: Job| {
            let (edition, reply) = (self.analysed.get_value(), self.engine.line(is_full).submit(job));
            spawn_local(async move {
                if let (Ok(reply), Some(true)) = (reply.await, is_wanted.try_get_value()) {
                    settle(edition, reply.map(Some));
                }
            });
        };
        Effect::new(move || {
            let job = (self.revision.get() > 0).then(&job).flatten();
            is_wanted.set_value(job.is_some());
            match job {
                None => settle(self.analysed.get_value(), Ok(None)),
                Some(job) if job.pace == Pace::Idle => self.after_pause(move || ask(job)),
                Some(job) => ask(job),
            }
        });
        (failure, Memo::new(move |_| answered.get() != self.edition.get()))
    }

    /// Runs `action` unless the effect that calls this runs again first.
    fn after_pause(self, action: impl FnOnce() + 'static) {
        let waiting = StoredValue::new(true);
        let done = move || {
            if waiting.try_update_value(std::mem::take) == Some(true) {
                self.engine.paused.update(|count| *count -= 1);
            }
        };
        self.engine.paused.update(|count| *count += 1);
        let fire = move || {
            action();
            done();
        };
        let timer = set_timeout_with_handle(fire, PAUSE).ok();
        on_cleanup(move || {
            timer.inspect(|timer| timer.clear());
            done();
        });
    }
}
