//! Runs one request unconstrained, constrained, and as the server runs it, and explains the differences.
//!
//! The first two arms are completions of the same prompt tokens. Toggling `strict` or `tool_choice` instead would
//! change the prompt along with the grammar.
//!
//! Programs use this crate through `maskscope-live`.
//!
//! ```
//! use maskscope_compare::settings;
//! use maskscope_serving::{StrictLevel, Target};
//! use serde_json::json;
//!
//! // With no strict tool vLLM builds no grammar, so the constrained arm raises the level.
//! let request = json!({"tools": [{"type": "function", "function": {"name": "ping"}}]});
//! let target = Target::read(&json!({"tool_call_parser": "hermes"}))?;
//! assert_eq!(settings::constraining(&request, &target).flags.tool_strict_level, Some(StrictLevel::Parameter));
//! # Ok::<(), maskscope_serving::InvalidTarget>(())
//! ```

mod answer;
mod arm;
mod checks;
mod masks;
mod removed;
mod replies;
pub mod request;
mod review;
mod sample;
pub mod settings;
mod tag;
mod view;

use futures::join;
use maskscope_analysis::{Error, Session, Tokenizer};
use maskscope_client::{Client, Fault, Model, ServerInfo};
use maskscope_diagnose::Examiner;
use maskscope_serving::Target;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub use crate::answer::Answer;
pub use crate::arm::{ArmKind, Completion};
pub use crate::checks::check_vocabulary;
pub use crate::removed::Removed;
pub use crate::replies::{ServerReply, parse_on_server};
use crate::review::Reviewer;
use crate::sample::Arms;
pub use crate::tag::detect_parser;
pub use crate::view::*;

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
    compare_in_parts(client, server, subject, options, on_progress, &|_| ()).await
}

/// As [`compare`], for a caller that may not see the end: between samples, `on_part` gets the comparison so far.
pub async fn compare_in_parts(
    client: &Client<'_>,
    server: &ServerInfo,
    subject: &Subject<'_>,
    options: &Options,
    on_progress: &dyn Fn(Progress),
    on_part: &dyn Fn(&Comparison),
) -> Result<Comparison, Fault> {
    let model = server.model(options.model.as_deref(), subject.request["model"].as_str())?;
    let mut stated = settings::read(subject.settings, server)?;
    Completion::check(subject.request, stated.route)?;
    let mut request = prepare(subject.request, model, options)?;
    let mut checks = settle(client, server, model, subject.request, &mut stated).await?;
    let target = settings::constraining(&request, &stated);
    let session = (subject.open_session)(&target.to_value()).map_err(settings::unusable)?;
    let constrained = Completion::constrained(&request, &target)?;
    let constraint = constrained.constraint.as_ref();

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
    let summary = describe(&session, target != stated, constraint.is_some());
    let masks = checks::check_masks(session.overview()).filter(|_| vocabulary.holds == Some(true));
    let mut reviewer = Reviewer {
        request: &request,
        stated: &stated,
        examiner: Examiner::new(session.decision()),
        replies: replies::Tally::default(),
        session,
        shares_vocabulary: vocabulary.holds == Some(true),
        tools_dropped: template.as_ref().is_some_and(|check| check.holds == Some(false)),
        rendered: rendered_serving(&rendered, constraint),
        top_tokens: options.top_tokens as usize,
        trouble: None,
    };
    checks.extend(
        [Some(vocabulary), template, Some(tag::check(&request, &stated, &rendered)), masks].into_iter().flatten(),
    );

    let arms =
        Arms { client, model, request: &request, prompt: &prompt_ids, constrained, max_tokens, options, on_progress };
    let mut comparison = Comparison {
        server: server.clone(),
        model: model.id.clone(),
        temperature: request["temperature"].as_f64().unwrap_or_default(),
        max_tokens,
        constraint: summary,
        checks,
        prompt,
        prompt_tokens: prompt_ids.len(),
        samples: Vec::new(),
        settings: target.to_value(),
    };
    for index in 0..options.samples {
        if index > 0 {
            let message = format!("The run stopped after {index} of {} samples.", options.samples);
            comparison.checks.push(Check::new(Topic::Settings, Some(false), message));
            on_part(&comparison);
            comparison.checks.pop();
        }
        let sample = arms.sample(index, &mut reviewer, &mut comparison.checks).await;
        let is_lost = sample.arms.iter().all(|arm| arm.fault.is_some());
        comparison.samples.push(sample);
        if is_lost || client.is_cancelled() {
            break;
        }
    }
    let missing = |error| Check::new(Topic::Masks, None, format!("Some masks are missing: {error}."));
    comparison.checks.extend(reviewer.replies.check().into_iter().chain(reviewer.trouble.map(missing)));
    Ok(comparison)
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

/// Takes from the server what the settings leave open, and says where they do not fit it.
async fn settle(
    client: &Client<'_>,
    server: &ServerInfo,
    model: &Model,
    request: &Value,
    target: &mut Target,
) -> Result<Vec<Check>, Fault> {
    let mismatch = settings::release_mismatch(target, server);
    let mut checks = Vec::from_iter(mismatch.map(|message| Check::new(Topic::Settings, Some(false), message)));
    if target.flags.tool_call_parser.is_none() && request::offers_tools(request) {
        let parser = tag::detect_parser(client, &model.id, target).await.ok_or_else(settings::parser_needed)?;
        let message = format!("The case names no tool-call parser; the server's tags are those of `{parser}`.");
        checks.push(Check::new(Topic::Settings, Some(true), message));
        target.flags.tool_call_parser = Some(parser);
    }
    Ok(checks)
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
