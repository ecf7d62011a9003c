//! The web worker. It answers one query at a time, and the page sends the next only after that.

mod desk;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use gloo_worker::{HandlerId, Registrable, Worker, WorkerScope};
use maskscope_analysis::Guidance;
use serde::{Deserialize, Serialize};

pub use desk::Desk;

use crate::queries::{self, Failure, Query};

thread_local! {
    static GUIDANCE: Cell<Option<&'static dyn Guidance>> = const { Cell::new(None) };
}

/// Starts answering the page.
pub fn run(guidance: Option<&'static dyn Guidance>) {
    console_error_panic_hook::set_once();
    GUIDANCE.set(guidance);
    EngineWorker::registrar().register();
}

/// A query on its way to the worker. The body is JSON, since gloo's own codec cannot carry a `serde_json::Value`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub query: String,
    pub body: String,
    /// The names and object URLs of files that the query reads. Their bytes never pass through the page.
    pub files: Vec<(String, String)>,
}

impl Request {
    pub fn new<Q: Query>(query: &Q) -> Self {
        let body = serde_json::to_string(query).unwrap_or_default();
        Self { query: Q::name().to_owned(), body, files: query.files() }
    }
}

/// A query's reply as JSON.
pub type Response = Result<String, Failure>;

pub struct EngineWorker(Rc<RefCell<Desk>>);

impl Worker for EngineWorker {
    type Message = ();
    type Input = Request;
    type Output = Response;

    fn create(_: &WorkerScope<Self>) -> Self {
        Self(Rc::new(RefCell::new(Desk::new(GUIDANCE.get()))))
    }

    fn update(&mut self, _: &WorkerScope<Self>, (): ()) {}

    fn received(&mut self, scope: &WorkerScope<Self>, request: Request, page: HandlerId) {
        let (desk, scope) = (Rc::clone(&self.0), scope.clone());
        wasm_bindgen_futures::spawn_local(async move { scope.respond(page, answer(&desk, request).await) });
    }
}

async fn answer(desk: &RefCell<Desk>, request: Request) -> Response {
    let mut files = Vec::new();
    for (name, url) in request.files {
        let read = async { gloo_net::http::Request::get(&url).send().await?.binary().await };
        let bytes = read.await.map_err(|error| Failure(format!("{name} could not be read: {error}")))?;
        files.push((name, bytes));
    }
    let mut desk = desk.borrow_mut();
    desk.files = files;
    queries::dispatch(&request.query, &request.body, &mut desk)
}
