//! Runs one request unconstrained, constrained, and as the server runs it, and explains the differences.
//!
//! The first two arms are completions of the same prompt tokens. Toggling `strict` or `tool_choice` instead would
//! change the prompt along with the grammar.

mod checks;
mod layer;
mod masks;
mod removed;
mod review;
mod tag;
mod view;

use futures::join;
use maskscope_analysis::{Error, Session, Tokenizer};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub use self::checks::check_vocabulary;
pub use self::removed::Removed;
use self::review::Reviewer;
pub use self::view::*;
use crate::arm::{self, ArmKind};
use crate::client::{CHAT, COMPLETIONS, Client, Fault, FaultKind, Generation, Model, ServerInfo};
use crate::request;

pub const MAX_SAMPLES: u32 = 100;
const DEFAULT_MAX_TOKENS: u64 = 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub model: Option<String>,
    /// A user message to add to the request's own.
    pub message: Option<String>,
    /// If absent: 0 for one sample; for several, the request's own if above 0, else 1.
    pub temperature: Option<f64>,
    pub samples: u32,
    /// The first sample's seed; each next one adds 1.
    pub seed: i64,
    /// If absent: the request's own, else 1,024.
    pub max_tokens: Option<u64>,
    /// How many of the model's top tokens to ask for at each step. With 0, no probabilities are asked for.
    pub top_tokens: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self { model: None, message: None, temperature: None, samples: 1, seed: 0, max_tokens: None, top_tokens: 20 }
    }
}

/// Text that one arm has just added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub sample: u32,
    pub arm: ArmKind,
    pub text: String,
}

/// The case to compare.
pub struct Subject<'a> {
    pub request: &'a Value,
    /// The case's `server`.
    pub settings: &'a Value,
    pub tokenizer: &'a Tokenizer,
    /// Opens a session on `request` and `tokenizer`, under the given settings.
    pub open_session: &'a dyn Fn(&Value) -> Result<Session, Error>,
}

/// An error means that no arm could start. Later faults stand in their arms, beside the partial output.
pub async fn compare(
    client: &Client<'_>,
    server: &ServerInfo,
    subject: &Subject<'_>,
    options: &Options,
    on_progress: &dyn Fn(Progress),
) -> Result<Comparison, Fault> {
    let model = server.model(options.model.as_deref(), subject.request["model"].as_str())?;
    let mut request = prepare(subject.request, model, options)?;
    let mut checks = Vec::new();
    let stated = settle(client, server, model, subject, &mut checks).await?;
    let settings = arm::constraining(&request, &stated);
    let session = (subject.open_session)(&settings).map_err(arm::unusable_settings)?;
    let constraint = arm::constraint(&request, &settings)?;

    let prompt_ids = client.tokenize(&request).await?;
    let prompt = client.detokenize(&model.id, &prompt_ids).await?;
    let limit = options.max_tokens.or(request::max_tokens(subject.request)).unwrap_or(DEFAULT_MAX_TOKENS);
    let max_tokens = limit.min(model.room_after(&prompt_ids));
    request["max_tokens"] = max_tokens.into();
    let (vocabulary, template, rendered) = join!(
        check_vocabulary(client, model, subject.tokenizer.vocabulary().map(AsRef::as_ref)),
        checks::check_template(client, &request, &prompt_ids, &prompt),
        async { Ok(tag::essence(Some(&client.render(&request).await?))) },
    );
    let summary = describe(&session, settings != stated, constraint.is_some());
    let masks = checks::check_masks(session.overview()).filter(|_| vocabulary.holds == Some(true));
    let mut reviewer = Reviewer {
        request: &request,
        settings: &settings,
        session,
        shares_vocabulary: vocabulary.holds == Some(true),
        tools_dropped: template.as_ref().is_some_and(|check| check.holds == Some(false)),
        rendered: rendered_serving(&rendered, constraint.as_ref()),
        top_tokens: options.top_tokens as usize,
        trouble: None,
    };
    checks.extend(
        [Some(vocabulary), template, Some(tag::check(&request, &stated, &rendered)), masks].into_iter().flatten(),
    );

    let arms =
        Arms { client, model, request: &request, prompt: &prompt_ids, constraint, max_tokens, options, on_progress };
    let mut samples = Vec::new();
    for index in 0..options.samples {
        let sample = arms.sample(index, &mut reviewer, &mut checks).await;
        let is_lost = sample.arms.iter().all(|arm| arm.fault.is_some());
        samples.push(sample);
        if is_lost || client.is_cancelled() {
            break;
        }
    }
    checks.extend(
        reviewer.trouble.map(|error| Check::new(Topic::Masks, None, format!("Some masks are missing: {error}."))),
    );
    Ok(Comparison {
        server: server.clone(),
        model: model.id.clone(),
        temperature: request["temperature"].as_f64().unwrap_or_default(),
        max_tokens,
        constraint: summary,
        checks,
        prompt,
        prompt_tokens: prompt_ids.len(),
        samples,
        settings: settings.clone(),
    })
}

/// The user's request, less the fields that a comparison sets itself.
fn prepare(request: &Value, model: &Model, options: &Options) -> Result<Value, Fault> {
    let ours = ["n", "stream", "stream_options", "logprobs", "top_logprobs", "max_tokens", "max_completion_tokens"];
    let mut request = request::without(request, &ours);
    if let Some(message) = options.message.as_ref().filter(|message| !message.trim().is_empty()) {
        let earlier = request["messages"].as_array().into_iter().flatten().cloned();
        request["messages"] = earlier.chain([json!({"role": "user", "content": message})]).collect();
    }
    if !request::has_messages(&request) {
        return Err(Fault::input(
            "The request has no `messages`, so there is nothing to ask the model.",
            "Give a message, such as: What is the weather in Paris?",
        ));
    }
    arm::check_prompt_is_text(&request)?;
    if !(1..=MAX_SAMPLES).contains(&options.samples) {
        return Err(Fault::input("The number of samples is out of range.", format!("Ask for 1 to {MAX_SAMPLES}.")));
    }
    let own = request["temperature"].as_f64().filter(|temperature| *temperature > 0.0);
    let temperature = options.temperature.unwrap_or(if options.samples > 1 { own.unwrap_or(1.0) } else { 0.0 });
    if !(0.0..).contains(&temperature) {
        return Err(Fault::input("The temperature is out of range.", "Give 0 or more."));
    }
    (request["model"], request["temperature"]) = (json!(model.id), json!(temperature));
    Ok(request)
}

/// The case's settings, with what they leave open taken from the server.
async fn settle(
    client: &Client<'_>,
    server: &ServerInfo,
    model: &Model,
    subject: &Subject<'_>,
    checks: &mut Vec<Check>,
) -> Result<Value, Fault> {
    let mut settings = arm::with_version(subject.settings, server);
    arm::check_settings(&settings)?;
    checks.extend(
        arm::version_mismatch(&settings, server).map(|message| Check::new(Topic::Settings, Some(false), message)),
    );
    if settings["tool_call_parser"].is_null() && request::offers_tools(subject.request) {
        let parser = tag::detect_parser(client, &model.id, &settings).await.ok_or_else(arm::parser_needed)?;
        let message = format!("The case names no tool-call parser; the server's tags are those of `{parser}`.");
        checks.push(Check::new(Topic::Settings, Some(true), message));
        settings["tool_call_parser"] = parser.into();
    }
    if request::offers_tools(subject.request) && arm::outline(subject.request, &settings).family.is_none() {
        let message =
            "This parser's own format is not modelled, so in the first two arms only calls in JSON are found.";
        checks.push(Check::new(Topic::Settings, None, message));
    }
    Ok(settings)
}

fn describe(session: &Session, is_lifted: bool, has_constraint: bool) -> String {
    let summary = &session.overview().summary;
    match (has_constraint, is_lifted) {
        (false, _) => format!("{summary} The first two arms are therefore the same."),
        (true, true) => "The case builds no grammar, so the constrained arm uses the one that `--tool-strict-level \
                         parameter` would build."
            .to_owned(),
        (true, false) => summary.clone(),
    }
}

fn rendered_serving(rendered: &Result<Value, Fault>, constraint: Option<&Value>) -> Serving {
    match rendered {
        Ok(theirs) if theirs.as_object().is_some_and(Map::is_empty) => Serving::Unconstrained,
        Ok(theirs) if *theirs == tag::essence(constraint) => Serving::Constrained,
        Ok(_) => Serving::OtherGrammar,
        Err(_) => Serving::Unknown,
    }
}

/// What every sample shares.
struct Arms<'a> {
    client: &'a Client<'a>,
    model: &'a Model,
    request: &'a Value,
    prompt: &'a [u32],
    constraint: Option<Value>,
    max_tokens: u64,
    options: &'a Options,
    on_progress: &'a dyn Fn(Progress),
}

impl Arms<'_> {
    async fn sample(&self, index: u32, reviewer: &mut Reviewer<'_>, checks: &mut Vec<Check>) -> Sample {
        let seed = self.options.seed.wrapping_add(index.into());
        let [free, bound, served] = ArmKind::ALL.map(|arm| self.run(arm, index, seed, reviewer));
        let runs: [_; 3] = join!(free, bound, served).into();
        let mut note = |check: Check| {
            if !checks.iter().any(|earlier| earlier.topic == check.topic) {
                checks.push(check);
            }
        };
        checks::check_prompt(self.prompt, runs[2].0.prompt_ids.as_ref()).into_iter().for_each(&mut note);
        let (written, top) = (&runs[1].0.token_ids, self.options.top_tokens);
        let mut scores = Vec::new();
        if reviewer.has_masks() && top > 0 && !written.is_empty() {
            match self.client.rescore(self.model, self.prompt, written, top).await {
                Ok(scored) => scores = scored,
                Err(fault) if fault.kind == FaultKind::Cancelled => {}
                Err(fault) => note(checks::probabilities_missing(&fault)),
            }
        }
        reviewer.review(seed, runs, &scores)
    }

    /// Returns the generation and its raw text.
    async fn run(&self, arm: ArmKind, sample: u32, seed: i64, reviewer: &Reviewer<'_>) -> (Generation, String) {
        let mut chat = self.request.clone();
        (chat["stream"], chat["seed"], chat["return_token_ids"]) = (json!(true), json!(seed), json!(true));
        let completion =
            |constraint| (COMPLETIONS, request::as_completion(&chat, self.prompt, self.max_tokens, constraint));
        let (route, body) = match arm {
            ArmKind::Unconstrained => completion(None),
            ArmKind::Constrained => completion(self.constraint.as_ref()),
            ArmKind::Served if self.options.top_tokens == 0 => (CHAT, chat),
            ArmKind::Served => {
                (chat["logprobs"], chat["top_logprobs"]) = (json!(true), json!(self.options.top_tokens));
                (CHAT, chat)
            }
        };
        let on_text = |text: &str| (self.on_progress)(Progress { sample, arm, text: text.to_owned() });
        let generation = self.client.generate(route, &body, &on_text).await;
        let text = match reviewer.spell(&generation.token_ids) {
            None if generation.fault.is_none() => {
                self.client.detokenize(&self.model.id, &generation.token_ids).await.ok()
            }
            spelled => spelled,
        };
        let text = text.filter(|text| !text.is_empty()).unwrap_or_else(|| generation.text.clone());
        (generation, text)
    }
}
