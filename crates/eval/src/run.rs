//! Sends a suite's requests, a few at a time, and grades each reply as it arrives.

use std::collections::{BTreeSet, HashSet};

use futures::{StreamExt, stream};
use maskscope_client::{Client, Fault, FaultKind, Generation, Model, ServerInfo};
use maskscope_compare::{Answer, ArmKind, Completion, request, settings};
use maskscope_diagnose::{Examiner, Finding};
use maskscope_serving::{Route, StrictLevel, Target, Version};
use serde_json::Value;

use crate::expect::{Action, Expectation};
use crate::results::{Record, Results, Run, Settings};
use crate::suite::{Item, Suite};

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
    /// The run's model, and then the others that lines may name.
    models: Vec<Model>,
    target: Target,
    results: Results,
}

impl Evaluation {
    /// Without `model`, each line keeps its own if the server has it. [`Run::replaced_models`] names those that do not.
    pub fn new(suite: Suite, server: &ServerInfo, model: Option<&str>, settings: Settings) -> Result<Self, Fault> {
        let wanted = model.or(settings.overrides.get("model").and_then(Value::as_str));
        let named = || suite.items.iter().filter_map(|item| item.request["model"].as_str());
        let model = server.model(wanted, named().next())?.clone();
        let others = server.models.iter().filter(|_| wanted.is_none());
        let models: Vec<_> = [&model].into_iter().chain(others).cloned().collect();
        let replaced: BTreeSet<_> = named().filter(|name| models.iter().all(|model| model.id != *name)).collect();
        let mut target = settings::read(&Value::Object(settings.server.clone()), server)?;
        if settings.arm != ArmKind::Served && target.flags.tool_call_parser.is_none() {
            return Err(settings::parser_needed());
        }
        if settings.arm == ArmKind::Constrained && target.flags.tool_strict_level.is_none() {
            // The server's own release may lack the level, and the grammar is ours to choose.
            (target.release, target.flags.tool_strict_level) = (Version::DEFAULT, Some(StrictLevel::Parameter));
        }
        let run = Run {
            maskscope: env!("CARGO_PKG_VERSION").to_owned(),
            url: server.url.clone(),
            vllm: server.version.clone(),
            model: model.id,
            replaced_models: replaced.into_iter().map(str::to_owned).collect(),
            suite: suite.name,
            suite_digest: suite.digest,
            requests: suite.items.len(),
            settings,
        };
        Ok(Self { items: suite.items, models, target, results: Results { run, records: Vec::new() } })
    }

    /// Takes over an earlier run's replies. Requests that ended in a transport error will be sent again.
    pub fn resume(&mut self, earlier: Results) -> Result<(), Fault> {
        let differences = self.results.run.differences_from(&earlier.run);
        if !differences.is_empty() {
            return Err(Fault::input(
                format!("The earlier run differs from this one ({}).", differences.join("; ")),
                "Their replies cannot be mixed, so resume it with the suite and the settings that it began with.",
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
        let asker = Asker { client, models: &self.models, target: &self.target, settings, retries: pace.retries };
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
    models: &'a [Model],
    target: &'a Target,
    settings: &'a Settings,
    retries: u32,
}

impl Asker<'_> {
    async fn record(&self, item: &Item) -> Record {
        let request = self.request(item);
        let mut attempts = 0;
        loop {
            attempts += 1;
            let generation = self.ask(item, &request).await.unwrap_or_else(Generation::failed);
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
            let is_renamed = field == "max_tokens" && item.route == Route::Responses;
            request[if is_renamed { "max_output_tokens" } else { field }] = value.clone();
        }
        request["model"] = self.model(item).id.clone().into();
        if request["temperature"].is_null() {
            request["temperature"] = 0.into();
        }
        request
    }

    fn model(&self, item: &Item) -> &Model {
        self.models.iter().find(|model| item.request["model"] == model.id).unwrap_or(&self.models[0])
    }

    async fn ask(&self, item: &Item, request: &Value) -> Result<Generation, Fault> {
        let completion = match self.settings.arm {
            ArmKind::Served => return Ok(self.client.generate(item.route.path(), request, &|_| {}).await),
            ArmKind::Unconstrained => Completion::default(),
            ArmKind::Constrained => Completion::constrained(request, &settings::constraining(request, self.target))?,
        };
        Completion::check(request, item.route)?;
        let prompt = self.client.tokenize(request).await?;
        let limit = request::max_tokens(request).unwrap_or_else(|| self.model(item).room_after(&prompt));
        Ok(completion.run(self.client, request, &prompt, limit, &|_| {}).await)
    }

    fn grade(&self, item: &Item, request: &Value, generation: Generation) -> Record {
        let decision = settings::outline(request, &self.target.clone().on(item.route));
        let answer = match self.settings.arm {
            ArmKind::Served => Answer::parsed_by_server(&generation, &generation.content),
            ArmKind::Unconstrained | ArmKind::Constrained => Answer::from_raw(&generation, &decision),
        };
        let expected = item.expectation.as_ref().map(Expectation::action);
        let model = Some(self.model(item).id.clone()).filter(|id| *id != self.models[0].id);
        let mut record = Record { id: item.id.clone(), line: item.line, model, expected, ..Record::default() };
        if generation.fault.is_none() {
            let examination = answer.examine(&Examiner::new(&decision), expected == Some(Action::Call));
            let grading = item.expectation.as_ref().map(|expectation| expectation.grade(&answer)).unwrap_or_default();
            record.schema_valid = examination.schema_valid;
            record.findings = examination.signs.into_iter().map(Finding::from).collect();
            for finding in grading.findings {
                if !record.findings.contains(&finding) {
                    record.findings.push(finding);
                }
            }
            record.arguments = grading.arguments;
            record.passed = record.findings.is_empty();
        }
        let Generation { fault, finish_reason, timing, .. } = generation;
        let (request, route) = (request::grammar_fields(request), item.route);
        Record { fault, finish_reason, timing, request, route, content: answer.content, calls: answer.calls, ..record }
    }
}
