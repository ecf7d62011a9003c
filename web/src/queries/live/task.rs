//! The one piece of live work that the worker is running.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use maskscope_analysis::{Guidance, Session, Target, Tokenizer};
use maskscope_live::compare::{self, Check, Comparison, Subject, Topic};
use maskscope_live::eval::{Evaluation, Pace, Record, Results, Settings, Suite};
use maskscope_live::{ArmKind, CancelOnDrop, Client, Fault, FaultKind, Model, ServerInfo};
use serde_json::Value;

use super::fetch::Fetch;
use super::{Event, Start, Work};
use crate::queries::Failure;
use crate::worker::Workspace;

const RETRIES: u32 = 4;

thread_local! {
    static CURRENT: RefCell<Option<Rc<Task>>> = const { RefCell::new(None) };
}

#[derive(Default)]
struct Task {
    events: RefCell<Vec<Event>>,
    running: RefCell<Option<CancelOnDrop>>,
}

/// The workspace as it was when the work started, so that typing does not disturb it.
struct Snapshot {
    request: Value,
    settings: Value,
    tokenizer: Tokenizer,
    guidance: Option<&'static dyn Guidance>,
}

pub(super) fn start(start: Start, workspace: &Workspace) -> Result<(), Failure> {
    if let Work::Compare(_) = start.work {
        workspace.current_document()?;
    }
    let (request, settings) =
        workspace.case().map(|case| (case.request.clone(), case.server.clone())).unwrap_or_default();
    let snapshot =
        Snapshot { request, settings, tokenizer: workspace.tokenizer().clone(), guidance: workspace.guidance() };
    let task = Rc::new(Task::default());
    if let Some(previous) = CURRENT.replace(Some(Rc::clone(&task))) {
        previous.running.take();
    }
    wasm_bindgen_futures::spawn_local(async move {
        let fault = task.run(start, snapshot).await.err();
        task.tell(Event::Ended(fault));
    });
    Ok(())
}

/// `None` if this worker has run nothing.
pub(super) fn poll(cancel: bool) -> Option<Vec<Event>> {
    let task = CURRENT.with_borrow(Clone::clone)?;
    if cancel {
        task.running.take();
    }
    Some(task.events.take())
}

impl Task {
    fn tell(&self, event: Event) {
        self.events.borrow_mut().push(event);
    }

    async fn run(&self, start: Start, workspace: Snapshot) -> Result<(), Fault> {
        let transport = Fetch { page_origin: start.page_origin, has_failed: Cell::new(false) };
        let timeout = Duration::from_secs(start.timeout_seconds.into());
        let mut client = Client::new(&transport, &start.url, start.key, timeout)?;
        self.running.replace(Some(client.cancel_handle()));
        let server = client.connect().await?;
        // The page's choice may be left over from another server.
        let model = server.model(None, start.model.as_deref().or(workspace.request["model"].as_str()))?;
        self.tell(Event::Connected(server.clone(), model.id.clone()));
        let outcome = self.work(start.work, &client, &server, model, &workspace).await;
        // A key that is refused midway looks like a lost connection, and connecting again tells the two apart.
        if transport.has_failed.get() && !client.is_cancelled() {
            client.connect().await?;
        }
        outcome
    }

    async fn work(
        &self,
        work: Work,
        client: &Client<'_>,
        server: &ServerInfo,
        model: &Model,
        workspace: &Snapshot,
    ) -> Result<(), Fault> {
        let Snapshot { request, settings, tokenizer, guidance } = workspace;
        let tell_tokenizer = |check: Check| {
            let better = model.suggested_tokenizer().filter(|_| check.holds == Some(false)).map(str::to_owned);
            self.tell(Event::TokenizerChecked(check, better));
        };
        match work {
            Work::Connect => {
                tell_tokenizer(
                    compare::check_vocabulary(client, model, tokenizer.vocabulary().map(AsRef::as_ref)).await,
                );
            }
            Work::Compare(options) => {
                let open_session = |settings: &Value| Session::with_guidance(request, settings, tokenizer, *guidance);
                let subject = Subject { request, settings, tokenizer, open_session: &open_session };
                let options = compare::Options { model: Some(model.id.clone()), ..options };
                let stream = |progress| self.tell(Event::Streamed(progress));
                let publish = |mut comparison: Comparison| {
                    comparison.checks.extract_if(.., |check| check.topic == Topic::Vocabulary).for_each(tell_tokenizer);
                    let json = serde_json::to_string(&comparison).unwrap_or_default();
                    self.tell(Event::Compared { json, step_ms: comparison.step_ms() });
                };
                let on_part = |part: &Comparison| publish(part.clone());
                let comparison =
                    compare::compare_in_parts(client, server, &subject, &options, &stream, &on_part).await?;
                // A run in which no token came has nothing to set above an earlier result.
                let is_empty = comparison.arms().all(|arm| arm.token_ids.is_empty());
                if let Some(fault) = comparison.arms().find_map(|arm| arm.fault.clone()).filter(|_| is_empty) {
                    return Err(fault);
                }
                publish(comparison);
            }
            Work::Evaluate { suite, arm, max_tokens, concurrency, earlier } => {
                let suite = suite.map_or_else(|| Ok(Suite::starter()), |file| Suite::parse(&file.name, &file.text))?;
                let overrides = max_tokens.map(|limit| ("max_tokens".to_owned(), limit.into())).into_iter().collect();
                if arm != ArmKind::Served {
                    check_parser(client, model, settings).await?;
                }
                let flags = settings.as_object().filter(|_| arm != ArmKind::Served);
                let settings = Settings { arm, overrides, server: flags.cloned().unwrap_or_default() };
                let mut evaluation = Evaluation::new(suite, server, Some(&model.id), settings)?;
                if let Some(earlier) = earlier {
                    evaluation.resume(Results::parse("The earlier run", &earlier)?)?;
                }
                self.evaluate(client, evaluation, concurrency).await?;
            }
        }
        Ok(())
    }

    async fn evaluate(&self, client: &Client<'_>, mut evaluation: Evaluation, concurrency: usize) -> Result<(), Fault> {
        let results = evaluation.results();
        self.tell(Event::Began {
            file: results.to_json_lines(),
            done: results.records.len(),
            total: results.run.requests,
        });
        let keep = |record: &Record| {
            self.tell(Event::Recorded(record.to_line()));
            Ok::<_, Infallible>(())
        };
        let Ok(stopped) = evaluation.run(client, Pace { concurrency, retries: RETRIES }, keep).await;
        stopped.map_or(Ok(()), Err)
    }
}

/// A suite is not the editor's request, so the editor's parser may be left over from another model.
async fn check_parser(client: &Client<'_>, model: &Model, settings: &Value) -> Result<(), Fault> {
    let target = Target::read(settings).unwrap_or_default();
    let Some(ours) = &target.flags.tool_call_parser else { return Ok(()) };
    match compare::detect_parser(client, &model.id, &target).await {
        Some(theirs) if theirs != *ours => Err(Fault::new(
            FaultKind::Input,
            format!("The settings name the parser `{ours}`, and the server's tags are those of `{theirs}`."),
            format!("Choose `{theirs}` as the tool call parser, and run again."),
        )),
        _ => Ok(()),
    }
}
