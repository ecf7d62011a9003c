//! The page's two workers.
//!
//! One makes XGrammar's masks, and needs no download of its own, so the first mask comes soon. The full one loads after that, and
//! does the slow work beside it: validation, lint, the other stages and the other backends. Both hold the case.

mod line;

use std::sync::atomic::{AtomicU32, Ordering};

use leptos::prelude::*;
use maskscope_web::queries::{Failure, Query};
use maskscope_web::worker::Response;

pub(crate) use self::line::Job;
use self::line::Line;

#[derive(Clone, Copy)]
pub(crate) struct Engine {
    pub(crate) masks: Line,
    pub(crate) full: Line,
    /// Whether the masks on show are another backend's, so that the full worker answers for them too.
    pub(crate) has_other_backend: StoredValue<bool>,
    /// How many queries wait for a pause in the typing.
    pub(crate) paused: RwSignal<usize>,
    /// Why a worker was last replaced.
    pub(crate) trouble: RwSignal<Option<String>>,
}

/// A series of queries of which only the latest matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Lane(u32);

impl Lane {
    pub(crate) fn new() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl Engine {
    pub(crate) fn new() -> Self {
        let trouble = RwSignal::new(None);
        let (masks, full) = (Line::new(false, trouble), Line::new(true, trouble));
        masks.start();
        Self { masks, full, has_other_backend: StoredValue::new(false), paused: RwSignal::new(0), trouble }
    }

    /// Asks a question that is never dropped. The user waits for it, so its worker loads now if it has not yet.
    pub(crate) fn ask<Q: Query>(self, query: Q) -> impl Future<Output = Result<Q::Reply, Failure>> {
        let line = self.line_for::<Q>();
        line.start();
        line.ask(query)
    }

    /// Asks a question in a lane. Gives `None` if a newer one takes its place before the worker gets to it.
    pub(crate) fn ask_latest<Q: Query>(
        self,
        lane: Lane,
        query: Q,
    ) -> impl Future<Output = Option<Result<Q::Reply, Failure>>> {
        self.line_for::<Q>().ask_latest(lane, query)
    }

    pub(crate) fn is_busy(self) -> bool {
        self.masks.is_busy() || self.full.is_busy() || self.paused.get() > 0
    }

    pub(crate) fn is_slow(self) -> bool {
        self.masks.slow.get() || self.full.slow.get()
    }

    /// Gives up on whichever query is slow.
    pub(crate) fn stop(self) {
        let slow = [self.masks, self.full].into_iter().filter(|line| line.slow.get_untracked());
        slow.for_each(|line| line.replace("was stopped"));
    }

    pub(crate) fn line_for<Q: Query>(self) -> Line {
        self.line(Q::IS_FULL)
    }

    pub(crate) fn line(self, is_full: bool) -> Line {
        if is_full || self.has_other_backend.get_value() { self.full } else { self.masks }
    }
}

impl Line {
    pub(crate) fn ask<Q: Query>(self, query: Q) -> impl Future<Output = Result<Q::Reply, Failure>> {
        let response = self.submit(Job::new(&query, None));
        async { decode(response.await?) }
    }

    pub(crate) fn ask_latest<Q: Query>(
        self,
        lane: Lane,
        query: Q,
    ) -> impl Future<Output = Option<Result<Q::Reply, Failure>>> {
        let response = self.submit(Job::new(&query, Some(lane)));
        async { response.await.ok().map(decode) }
    }

    /// Sends a set-up query whose reply nobody needs. It is kept for the next worker if this one does not load.
    pub(crate) fn tell<Q: Query>(self, lane: Lane, query: Q) {
        self.enqueue(Job::new(&query, Some(lane)));
    }
}

fn decode<Reply: serde::de::DeserializeOwned>(response: Response) -> Result<Reply, Failure> {
    Ok(maskscope_web::json::read(&response?)?)
}
