//! The web workers. Each answers one query at a time, and the page sends the next only after that.
//!
//! Both are built from this library. The linker leaves out of each whatever its [`Build`] does not lead to.

mod workspace;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use gloo_worker::{HandlerId, Registrable, Worker, WorkerScope};
use maskscope_analysis::{Error, Guidance, Session, Target, Tokenizer};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wasm_bindgen_futures::JsFuture;

pub use workspace::Workspace;

use crate::queries::{self, Failure, Query};

thread_local! {
    static BUILD: Cell<Option<Build>> = const { Cell::new(None) };
}

type Compile = fn(&Value, &Target, &Tokenizer, Option<&dyn Guidance>) -> Result<Session, Error>;

/// What sets the two workers apart.
#[derive(Clone, Copy)]
struct Build {
    dispatch: fn(&str, &str, &mut Workspace) -> Response,
    compile: Compile,
    guidance: Option<&'static dyn Guidance>,
}

/// Starts answering the queries about XGrammar's masks.
pub fn run_masks() {
    run(Build { dispatch: queries::dispatch::<false>, compile: Session::without_validator, guidance: None });
}

/// Starts answering every query.
pub fn run_full(guidance: &'static dyn Guidance) {
    run(Build { dispatch: queries::dispatch::<true>, compile: Session::for_target, guidance: Some(guidance) });
}

fn run(build: Build) {
    console_error_panic_hook::set_once();
    BUILD.set(Some(build));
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

pub struct EngineWorker(Rc<RefCell<Workspace>>);

impl Worker for EngineWorker {
    type Message = ();
    type Input = Request;
    type Output = Response;

    fn create(_: &WorkerScope<Self>) -> Self {
        Self(Rc::new(RefCell::new(Workspace::new(BUILD.get().expect("`run` names the build first")))))
    }

    fn update(&mut self, _: &WorkerScope<Self>, (): ()) {}

    fn received(&mut self, scope: &WorkerScope<Self>, request: Request, page: HandlerId) {
        let (workspace, scope) = (Rc::clone(&self.0), scope.clone());
        wasm_bindgen_futures::spawn_local(async move { scope.respond(page, answer(&workspace, request).await) });
    }
}

async fn answer(workspace: &RefCell<Workspace>, request: Request) -> Response {
    let mut files = Vec::new();
    for (name, url) in request.files {
        let bytes = read(&url).await.ok_or_else(|| Failure(format!("{name} could not be read")))?;
        files.push((name, bytes));
    }
    let mut workspace = workspace.borrow_mut();
    workspace.files = files;
    (workspace.build.dispatch)(&request.query, &request.body, &mut workspace)
}

/// A blob knows its size, so it is read in a third of the time that its response would be.
async fn read(url: &str) -> Option<Vec<u8>> {
    let response = web_sys::Response::from(gloo_net::http::Request::get(url).send().await.ok()?);
    let blob = web_sys::Blob::from(JsFuture::from(response.blob().ok()?).await.ok()?);
    Some(js_sys::Uint8Array::new(&JsFuture::from(blob.array_buffer()).await.ok()?).to_vec())
}
