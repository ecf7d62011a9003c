//! Keeps the reply to a query up to date.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_web::queries::{Failure, Pace, Query};

use crate::engine::Lane;
use crate::state::App;

/// The pause in the typing after which [`Pace::Idle`] queries are asked.
const PAUSE: Duration = Duration::from_millis(250);

/// The latest reply to a query. An earlier reply stays until the next arrives, so that views do not flicker.
pub(crate) struct Watch<T> {
    pub(crate) value: RwSignal<Option<T>>,
    /// Set while the latest question has failed.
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

impl App {
    /// Asks `query()` again whenever the case, or a signal that it reads, changes. `None` clears the value.
    pub(crate) fn watch<Q: Query>(self, query: impl Fn() -> Option<Q> + 'static) -> Watch<Q::Reply>
    where
        Q::Reply: PartialEq + Send + Sync,
    {
        let answered = RwSignal::new(0);
        let is_behind = Memo::new(move |_| answered.get() != self.edition.get());
        let watch = Watch { value: RwSignal::new(None), failure: RwSignal::new(None), is_behind };
        let lane = Lane::new();
        let is_wanted = StoredValue::new(false);
        let ask = move |query: Q| {
            let (edition, reply) = (self.analysed.get_value(), self.engine.ask_latest(lane, query));
            spawn_local(async move {
                if let Some(reply) = reply.await.filter(|_| is_wanted.try_get_value() == Some(true)) {
                    answered.set(edition);
                    watch.take(reply.map(Some));
                }
            });
        };
        Effect::new(move || {
            let query = (self.revision.get() > 0).then(&query).flatten();
            is_wanted.set_value(query.is_some());
            match query {
                None => watch.take(Ok(None)),
                Some(query) if Q::PACE == Pace::Idle => self.after_pause(move || ask(query)),
                Some(query) => ask(query),
            }
        });
        watch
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

impl<T: PartialEq + Send + Sync + 'static> Watch<T> {
    fn take(self, reply: Result<Option<T>, Failure>) {
        let failure = reply.as_ref().err().cloned();
        if *self.failure.read_untracked() != failure {
            self.failure.set(failure);
        }
        if let Ok(value) = reply
            && *self.value.read_untracked() != value
        {
            self.value.set(value);
        }
    }
}
