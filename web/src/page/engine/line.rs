//! The page's line to one worker.
//!
//! Only one query is with the worker at a time. The rest wait here, where a newer one can still take the place of a
//! stale one, and where they survive the replacement of a worker that is stuck or has crashed.

use std::time::Duration;

use futures::channel::oneshot;
use gloo_worker::{Spawnable, WorkerBridge};
use leptos::prelude::*;
use maskscope_web::queries::case::Ping;
use maskscope_web::queries::{Failure, Pace, Query};
use maskscope_web::worker::{EngineWorker, Request, Response};
use wasm_bindgen::closure::Closure;

use super::Lane;
use crate::glue;

#[derive(Clone, Copy)]
pub(crate) struct Line {
    is_full: bool,
    queue: StoredValue<Queue, LocalStorage>,
    /// How many queries are unanswered.
    pending: RwSignal<usize>,
    /// Whether the query with the worker has used a tenth of its time.
    pub(super) slow: RwSignal<bool>,
    trouble: RwSignal<Option<String>>,
}

#[derive(Default)]
struct Queue {
    /// Until this is set, queries wait and the worker is not fetched.
    is_started: bool,
    worker: Option<(WorkerBridge<EngineWorker>, web_sys::Worker)>,
    running: Option<Job>,
    timers: Vec<TimeoutHandle>,
    waiting: Vec<Job>,
    /// The latest set-up query of each kind that succeeded, oldest first.
    setup: Vec<Job>,
}

pub(crate) struct Job {
    request: Request,
    pub(crate) pace: Pace,
    seconds: u32,
    lane: Option<Lane>,
    reply: Option<oneshot::Sender<Response>>,
}

impl Job {
    pub(crate) fn new<Q: Query>(query: &Q, lane: Option<Lane>) -> Self {
        Self { request: Request::new(query), pace: Q::PACE, seconds: Q::SECONDS, lane, reply: None }
    }

    fn is_ping(&self) -> bool {
        self.request.query == Ping::name()
    }
}

impl Line {
    pub(super) fn new(is_full: bool, trouble: RwSignal<Option<String>>) -> Self {
        let queue = StoredValue::new_local(Queue::default());
        Self { is_full, queue, pending: RwSignal::new(0), slow: RwSignal::new(false), trouble }
    }

    /// Lets the worker load.
    pub(crate) fn start(self) {
        if !std::mem::replace(&mut self.queue.write_value().is_started, true) {
            self.advance();
        }
    }

    pub(crate) fn is_busy(self) -> bool {
        self.pending.get() > 0
    }

    /// Gives up on the running query, and goes on with a new worker.
    pub(super) fn replace(self, why: &str) {
        let failure = Failure(format!("the engine {why}"));
        let mut failed = Vec::from_iter(self.terminate());
        if failed.iter().any(Job::is_ping) {
            // The next worker would not load either, so wait until the user does something.
            let mut queue = self.queue.write_value();
            let (asked, replayed) = queue.waiting.drain(..).partition(|job| job.reply.is_some());
            failed = asked;
            queue.setup.extend::<Vec<_>>(replayed);
        }
        for reply in failed.into_iter().filter_map(|job| job.reply) {
            let _ = reply.send(Err(failure.clone()));
        }
        self.trouble.set(Some(failure.0));
        self.advance();
    }

    pub(crate) fn submit(self, job: Job) -> oneshot::Receiver<Response> {
        let (sender, receiver) = oneshot::channel();
        self.enqueue(Job { reply: Some(sender), ..job });
        receiver
    }

    pub(super) fn enqueue(self, job: Job) {
        self.queue.update_value(|queue| {
            queue.waiting.retain(|older| job.lane.is_none() || older.lane != job.lane);
            queue.waiting.push(job);
        });
        self.advance();
    }

    /// Hands the worker the next query if it is free.
    fn advance(self) {
        let mut queue = self.queue.write_value();
        if queue.is_started && queue.running.is_none() && !queue.waiting.is_empty() {
            if queue.worker.is_none() {
                queue.worker = self.spawn();
                let replay = std::mem::take(&mut queue.setup);
                queue.waiting.splice(0..0, [Job::new(&Ping, None)].into_iter().chain(replay));
            }
            let next = (0..queue.waiting.len()).min_by_key(|&index| queue.waiting[index].pace).unwrap_or(0);
            let job = queue.waiting.remove(next);
            if let Some((bridge, _)) = &queue.worker {
                bridge.send(job.request.clone());
            }
            queue.timers = self.start_timers(&job);
            queue.running = Some(job);
        }
        self.pending.set(queue.waiting.len() + usize::from(queue.running.is_some()));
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
                let mut queue = self.queue.write_value();
                queue.setup.retain(|older| older.request.query != job.request.query);
                queue.setup.push(Job { lane: None, ..job });
            }
        }
        self.advance();
    }

    fn take_running(self) -> Option<Job> {
        if self.slow.get_untracked() {
            self.slow.set(false);
        }
        let mut queue = self.queue.write_value();
        queue.timers.drain(..).for_each(|timer| timer.clear());
        queue.running.take()
    }

    fn terminate(self) -> Option<Job> {
        if let Some((_, worker)) = self.queue.write_value().worker.take() {
            worker.terminate();
        }
        self.take_running()
    }

    fn spawn(self) -> Option<(WorkerBridge<EngineWorker>, web_sys::Worker)> {
        // Trunk puts no hash in a worker's file name, so the page's date stands in for one.
        let release = js_sys::Date::parse(&document().last_modified());
        let url = format!("worker-loader.js?{release}&{}", if self.is_full { "full" } else { "masks" });
        let (sender, mut bridge) = oneshot::channel();
        let spawn = Closure::once_into_js(move || {
            let mut spawner = EngineWorker::spawner();
            spawner.with_loader(true).as_module(false).callback(move |response| self.receive(response));
            let _ = sender.send(spawner.spawn(&url));
        });
        let on_error = Closure::<dyn Fn(String)>::new(move |error| self.replace(&format!("failed ({error})")));
        let worker = glue::watch_worker(spawn, on_error.into_js_value())?;
        if !self.is_full {
            glue::share_module(&worker, wasm_bindgen::module());
        }
        Some((bridge.try_recv().ok()??, worker))
    }
}
