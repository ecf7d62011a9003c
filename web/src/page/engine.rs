//! The page's line to the worker.
//!
//! Only one query is with the worker at a time. The rest wait here, where a newer one can still take the place of a
//! stale one, and where they survive the replacement of a worker that is stuck or has crashed.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures::channel::oneshot;
use gloo_worker::{Spawnable, WorkerBridge};
use leptos::prelude::*;
use maskscope_web::queries::case::Ping;
use maskscope_web::queries::{Failure, Pace, Query};
use maskscope_web::worker::{EngineWorker, Request, Response};
use wasm_bindgen::closure::Closure;

use crate::glue;

#[derive(Clone, Copy)]
pub(crate) struct Engine {
    line: StoredValue<Line, LocalStorage>,
    /// How many queries are unanswered.
    pub(crate) pending: RwSignal<usize>,
    /// How many queries wait for a pause in the typing.
    pub(crate) paused: RwSignal<usize>,
    /// Whether the query with the worker has used a tenth of its time.
    pub(crate) slow: RwSignal<bool>,
    /// Why the worker was last replaced.
    pub(crate) trouble: RwSignal<Option<String>>,
    /// Whether the worker is the one with llguidance.
    pub(crate) has_guidance: RwSignal<bool>,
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

#[derive(Default)]
struct Line {
    worker: Option<(WorkerBridge<EngineWorker>, web_sys::Worker)>,
    running: Option<Job>,
    timers: Vec<TimeoutHandle>,
    waiting: Vec<Job>,
    /// The latest set-up query of each kind that succeeded, oldest first.
    setup: Vec<Job>,
}

struct Job {
    request: Request,
    pace: Pace,
    seconds: u32,
    lane: Option<Lane>,
    reply: Option<oneshot::Sender<Response>>,
}

impl Job {
    fn new<Q: Query>(query: &Q) -> Self {
        Self { request: Request::new(query), pace: Q::PACE, seconds: Q::SECONDS, lane: None, reply: None }
    }

    fn is_ping(&self) -> bool {
        self.request.query == Ping::name()
    }
}

impl Engine {
    pub(crate) fn new() -> Self {
        Self {
            line: StoredValue::new_local(Line::default()),
            pending: RwSignal::new(0),
            paused: RwSignal::new(0),
            slow: RwSignal::new(false),
            trouble: RwSignal::new(None),
            has_guidance: RwSignal::new(false),
        }
    }

    /// Asks a question that is never dropped.
    pub(crate) fn ask<Q: Query>(self, query: Q) -> impl Future<Output = Result<Q::Reply, Failure>> {
        let response = self.submit(Job::new(&query));
        async { decode(response.await?) }
    }

    /// Asks a question in a lane. Gives `None` if a newer one takes its place before the worker gets to it.
    pub(crate) fn ask_latest<Q: Query>(
        self,
        lane: Lane,
        query: Q,
    ) -> impl Future<Output = Option<Result<Q::Reply, Failure>>> {
        let response = self.submit(Job { lane: Some(lane), ..Job::new(&query) });
        async { response.await.ok().map(decode) }
    }

    /// Moves to the worker that has llguidance. Every watched query is then asked again.
    pub(crate) fn load_guidance(self) {
        if self.has_guidance.get_untracked() {
            return;
        }
        self.has_guidance.set(true);
        if let Some(interrupted) = self.terminate() {
            self.line.write_value().waiting.insert(0, interrupted);
        }
        self.advance();
    }

    /// Gives up on the running query, and goes on with a new worker.
    pub(crate) fn replace(self, why: &str) {
        let failure = Failure(format!("the engine {why}"));
        let mut failed = Vec::from_iter(self.terminate());
        if failed.iter().any(Job::is_ping) {
            // The next worker would not load either, so wait until the user does something.
            let mut line = self.line.write_value();
            let (asked, replayed) = line.waiting.drain(..).partition(|job| job.reply.is_some());
            failed = asked;
            line.setup.extend::<Vec<_>>(replayed);
        }
        for reply in failed.into_iter().filter_map(|job| job.reply) {
            let _ = reply.send(Err(failure.clone()));
        }
        self.trouble.set(Some(failure.0));
        self.advance();
    }

    fn submit(self, job: Job) -> oneshot::Receiver<Response> {
        let (sender, receiver) = oneshot::channel();
        self.line.update_value(|line| {
            line.waiting.retain(|older| job.lane.is_none() || older.lane != job.lane);
            line.waiting.push(Job { reply: Some(sender), ..job });
        });
        self.advance();
        receiver
    }

    /// Hands the worker the next query if it is free.
    fn advance(self) {
        let mut line = self.line.write_value();
        if line.running.is_none() && !line.waiting.is_empty() {
            if line.worker.is_none() {
                line.worker = self.spawn();
                let replay = std::mem::take(&mut line.setup);
                line.waiting.splice(0..0, [Job::new(&Ping)].into_iter().chain(replay));
            }
            let next = (0..line.waiting.len()).min_by_key(|&index| line.waiting[index].pace).unwrap_or(0);
            let job = line.waiting.remove(next);
            if let Some((bridge, _)) = &line.worker {
                bridge.send(job.request.clone());
            }
            line.timers = self.start_timers(&job);
            line.running = Some(job);
        }
        self.pending.set(line.waiting.len() + usize::from(line.running.is_some()));
    }

    fn start_timers(self, job: &Job) -> Vec<TimeoutHandle> {
        let seconds = job.seconds;
        let give_up = move || self.replace(&format!("gave no answer in {seconds} seconds"));
        let limit = Duration::from_secs(seconds.into());
        let slow = set_timeout_with_handle(move || self.slow.set(true), limit / 10);
        [slow, set_timeout_with_handle(give_up, limit)].into_iter().flatten().collect()
    }

    fn receive(self, response: Response) {
        if let Some(mut job) = self.take_running() {
            let is_setup = response.is_ok() && job.pace == Pace::Setup && !job.is_ping();
            if let Some(reply) = job.reply.take() {
                let _ = reply.send(response);
            }
            if is_setup {
                let mut line = self.line.write_value();
                line.setup.retain(|older| older.request.query != job.request.query);
                line.setup.push(Job { lane: None, ..job });
            }
        }
        self.advance();
    }

    fn take_running(self) -> Option<Job> {
        if self.slow.get_untracked() {
            self.slow.set(false);
        }
        let mut line = self.line.write_value();
        line.timers.drain(..).for_each(|timer| timer.clear());
        line.running.take()
    }

    fn terminate(self) -> Option<Job> {
        if let Some((_, worker)) = self.line.write_value().worker.take() {
            worker.terminate();
        }
        self.take_running()
    }

    fn spawn(self) -> Option<(WorkerBridge<EngineWorker>, web_sys::Worker)> {
        // Trunk puts no hash in a worker's file name, so the page's date stands in for one.
        let release = js_sys::Date::parse(&document().last_modified());
        let guidance = if self.has_guidance.get_untracked() { "&guidance" } else { "" };
        let url = format!("worker-loader.js?{release}{guidance}");
        let (sender, mut bridge) = oneshot::channel();
        let spawn = Closure::once_into_js(move || {
            let mut spawner = EngineWorker::spawner();
            spawner.with_loader(true).as_module(false).callback(move |response| self.receive(response));
            let _ = sender.send(spawner.spawn(&url));
        });
        let on_error = Closure::<dyn Fn(String)>::new(move |error| self.replace(&format!("failed ({error})")));
        let worker = glue::watch_worker(spawn, on_error.into_js_value())?;
        Some((bridge.try_recv().ok()??, worker))
    }
}

fn decode<Reply: serde::de::DeserializeOwned>(response: Response) -> Result<Reply, Failure> {
    Ok(serde_json::from_str(&response?)?)
}
