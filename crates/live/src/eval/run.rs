//! Sends a suite's requests, a few at a time, and grades each reply as it arrives.

use std::collections::HashSet;

use futures::{StreamExt, stream};
use maskscope_serving::Version;
use serde_json::{Value, json};

use super::expect::{Action, Expectation};
use super::results::{Record, Results, Run, Settings};
use super::suite::{Item, Suite};
use crate::answer::Answer;
use crate::arm::{self, ArmKind};
use crate::client::{CHAT, COMPLETIONS, Client, Fault, FaultKind, Generation, Model, ServerInfo};
use crate::diagnosis::examine;
use crate::request;

/// After this many requests in a row find no server, the rest are left for a resumed run.
const PATIENCE: usize = 8;

/// The choices that change how long a run takes, and none of its replies.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub concurrency: usize,
    /// Further attempts after a 429, a 5xx, a time-out or a broken connection.
    pub retries: u32,
}

/// A run in progress.
pub struct Evaluation {
    items: Vec<Item>,
    model: Model,
    /// The flags in `settings`, with the server's version.
    server: Value,
    results: Results,
}

impl Evaluation {
    pub fn new(suite: Suite, server: &ServerInfo, model: Option<&str>, settings: Settings) -> Result<Self, Fault> {
        let wanted = model.or(settings.overrides.get("model").and_then(Value::as_str));
        let requested = suite.items.first().and_then(|item| item.request["model"].as_str());
        let model = server.model(wanted, requested)?.clone();
        let mut flags = arm::with_version(&Value::Object(settings.server.clone()), server);
        arm::check_settings(&flags)?;
        if settings.arm != ArmKind::Served && flags["tool_call_parser"].is_null() {
            return Err(arm::parser_needed());
        }
        if settings.arm == ArmKind::Constrained && flags["tool_strict_level"].is_null() {
            // Only this release is sure to have the level, and the grammar is ours to choose.
            (flags["vllm"], flags["tool_strict_level"]) = (json!(Version::LATEST), json!("parameter"));
        }
        let run = Run {
            maskscope: env!("CARGO_PKG_VERSION").to_owned(),
            url: server.url.clone(),
            vllm: server.version.clone(),
            model: model.id.clone(),
            suite: suite.name,
            suite_digest: suite.digest,
            requests: suite.items.len(),
            settings,
        };
        Ok(Self { items: suite.items, model, server: flags, results: Results { run, records: Vec::new() } })
    }

    /// Takes over an earlier run's replies. Requests that ended in a transport error will be sent again.
    pub fn resume(&mut self, earlier: Results) -> Result<(), Fault> {
        let differences = self.results.run.differences_from(&earlier.run);
        if !differences.is_empty() {
            return Err(Fault::input(
                format!("The earlier run differs from this one ({}).", differences.join("; ")),
                "Their replies cannot be mixed.",
            ));
        }
        self.results.records = earlier.records.into_iter().filter(Record::is_settled).collect();
        Ok(())
    }

    pub fn results(&self) -> &Results {
        &self.results
    }

    /// Sends every request that has no record, and hands each new record to `keep`. Returns what stopped the run early.
    pub async fn run<E>(
        &mut self,
        client: &Client<'_>,
        pace: Pace,
        mut keep: impl FnMut(&Record) -> Result<(), E>,
    ) -> Result<Option<Fault>, E> {
        let done: HashSet<_> = self.results.records.iter().map(|record| record.id.clone()).collect();
        let settings = &self.results.run.settings;
        let asker = Asker { client, model: &self.model, server: &self.server, settings, retries: pace.retries };
        let mut replies = stream::iter(self.items.iter().filter(|item| !done.contains(&item.id)))
            .map(|item| asker.record(item))
            .buffer_unordered(pace.concurrency.max(1));
        let (mut stopped, mut unheard) = (None, 0);
        while stopped.is_none()
            && let Some(record) = replies.next().await
        {
            let kind = record.fault.as_ref().map(|fault| fault.kind);
            if matches!(kind, Some(FaultKind::Cancelled | FaultKind::Unauthorized | FaultKind::NoRoute)) {
                stopped = record.fault;
                break;
            }
            unheard = if matches!(kind, Some(FaultKind::Unreachable | FaultKind::Timeout)) { unheard + 1 } else { 0 };
            stopped = record.fault.clone().filter(|_| unheard == PATIENCE);
            keep(&record)?;
            self.results.records.push(record);
        }
        self.results.records.sort_by_key(|record| record.line);
        Ok(stopped)
    }
}

struct Asker<'a> {
    client: &'a Client<'a>,
    model: &'a Model,
    server: &'a Value,
    settings: &'a Settings,
    retries: u32,
}

impl Asker<'_> {
    async fn record(&self, item: &Item) -> Record {
        let request = self.request(item);
        let mut attempts = 0;
        loop {
            attempts += 1;
            let generation = self.ask(&request).await.unwrap_or_else(Generation::failed);
            let Some(fault) =
                generation.fault.as_ref().filter(|fault| fault.kind.is_transient() && attempts <= self.retries)
            else {
                return Record { attempts, ..self.grade(item, &request, generation) };
            };
            if let Err(cancelled) = self.client.back_off(fault, attempts, item.line).await {
                return self.grade(item, &request, Generation::failed(cancelled));
            }
        }
    }

    fn request(&self, item: &Item) -> Value {
        let overrides = &self.settings.overrides;
        // It would win over `max_tokens`.
        let shadowing: &[&str] = if overrides.contains_key("max_tokens") { &["max_completion_tokens"] } else { &[] };
        let mut request = request::without(&item.request, shadowing);
        for (field, value) in overrides {
            request[field] = value.clone();
        }
        request["model"] = self.model.id.clone().into();
        if request["temperature"].is_null() {
            request["temperature"] = 0.into();
        }
        request
    }

    async fn ask(&self, request: &Value) -> Result<Generation, Fault> {
        let constraint = match self.settings.arm {
            ArmKind::Served => return Ok(self.client.generate(CHAT, request, &|_| {}).await),
            ArmKind::Unconstrained => None,
            ArmKind::Constrained => arm::constraint(request, &arm::constraining(request, self.server))?,
        };
        arm::check_prompt_is_text(request)?;
        let prompt = self.client.tokenize(request).await?;
        let limit = request::max_tokens(request).unwrap_or_else(|| self.model.room_after(&prompt));
        let body = request::as_completion(request, &prompt, limit, constraint.as_ref());
        Ok(self.client.generate(COMPLETIONS, &body, &|_| {}).await)
    }

    fn grade(&self, item: &Item, request: &Value, generation: Generation) -> Record {
        let answer = match self.settings.arm {
            ArmKind::Served => Answer::parsed_by_server(&generation, &generation.content, request, self.server),
            ArmKind::Unconstrained | ArmKind::Constrained => Answer::from_raw(&generation, request, self.server),
        };
        let expected = item.expectation.as_ref().map(Expectation::action);
        let mut record = Record { id: item.id.clone(), line: item.line, expected, ..Record::default() };
        if generation.fault.is_none() {
            let examination = examine(request, &answer, expected == Some(Action::Call));
            let grading = item.expectation.as_ref().map(|expectation| expectation.grade(&answer)).unwrap_or_default();
            (record.schema_valid, record.findings) = (examination.schema_valid, examination.findings);
            for finding in grading.findings {
                if !record.findings.contains(&finding) {
                    record.findings.push(finding);
                }
            }
            record.arguments = grading.arguments;
            record.passed = record.findings.is_empty();
        }
        let Generation { fault, finish_reason, timing, .. } = generation;
        Record { fault, finish_reason, timing, content: answer.content, calls: answer.calls, ..record }
    }
}
