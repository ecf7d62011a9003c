//! An output's third verdict, after the grammar's and the schema's: whether what the client gets is sound.

use maskscope_case::{Observation, Output, Response, Source};
use maskscope_reply::{Generation, Handler, Harm, Parsed, Reply, Rule};
use maskscope_session::{Session, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Schema, TokenId, Trace, Verdict};

const OTHER_TEXT: &str = "The model cannot have written just this text, or the server's parser is not the one modelled. \
                          Only the pasted reply is judged.";
const OTHER_PARSER: &str = "The pasted reply is not the one predicted for its tokens, so the server's parser is not the \
                            one modelled. Check its release and flags. Only the pasted reply is judged.";

/// What a client gets for one output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Received {
    /// Whether the parsers do no harm, whole or streamed, and what arrives fits its schema. Of a pasted response,
    /// only the reply that the client saw counts.
    pub sound: bool,
    pub parsed: Parsed,
    /// What is wrong with the reply beyond the parsers' rules, such as a value that breaks its schema. A sentence each.
    #[serde(default)]
    pub faults: Vec<String>,
    /// For a pasted response, whether `parsed` accounts for it. If not, `parsed` has no rule but the token limit's.
    #[serde(default)]
    pub reproduced: Option<bool>,
}

impl crate::Session {
    /// What the server's parsers make of an output. It fails with [`Error::Settings`] if they are not modelled.
    ///
    /// A saved response is held to what it says itself, since the text that is rebuilt from it is a guess.
    pub fn parse_output(&mut self, observation: &Observation) -> Result<Received, Error> {
        let session = self.compiled();
        let handler =
            Handler::decided(&session.request, &session.target, session.decision(), session.vocabulary().clone());
        let handler = handler.map_err(|error| Error::Settings(error.to_string()))?;
        let (tokens, trace) = match (&observation.source, &observation.output) {
            (Source::Model, Output::Text(text)) => (session.encode(text)?, None),
            (Source::Model, Output::TokenIds(ids)) => (ids.iter().copied().map(TokenId).collect(), None),
            _ => session.trace_observation(observation).map(|trace| (trace.token_ids.clone(), Some(trace)))?,
        };
        let generation =
            Generation::new(tokens).in_chunks(&observation.chunks).cut_off(observation.is_cut_off(&session.request));
        let parsed = handler.parse(&generation).map_err(|error| Error::Output(error.to_string()))?;
        Ok(match observation.response().zip(trace) {
            Some((response, trace)) => as_pasted(session, parsed, observation, response, trace),
            None => {
                let faults =
                    schema_faults(session, parsed.whole.calls.iter().map(|call| (&call.name, &call.arguments)));
                Received { sound: parsed.sound && faults.is_empty(), parsed, faults, reproduced: None }
            }
        })
    }
}

fn as_pasted(
    session: &Session,
    mut parsed: Parsed,
    observation: &Observation,
    response: &Response,
    trace: Trace,
) -> Received {
    let (pasted, is_exact) = (&response.reply, matches!(observation.output, Output::TokenIds(_)));
    // The grammar lets no output stop short, so a text that does was not all that the model wrote.
    let is_credible = is_exact || trace.cut_off || trace.verdict != Some(Verdict::Incomplete);
    let modes = if response.streamed { [&parsed.streamed, &parsed.whole] } else { [&parsed.whole, &parsed.streamed] };
    let twin = modes.into_iter().find(|predicted| is_credible && is_alike(predicted, pasted));
    let is_harmed = twin.is_some_and(|twin| twin.strikes.iter().any(|strike| strike.harm != Harm::None));
    let is_reproduced = twin.is_some();

    let mut faults = schema_faults(session, pasted.calls.iter().map(|call| (&call.name, &call.arguments)));
    if !is_reproduced {
        faults.extend(plain_faults(session, pasted, &parsed.whole, trace.cut_off));
        for reply in [&mut parsed.whole, &mut parsed.streamed] {
            reply.strikes.retain(|strike| strike.rule == Rule::CutOff);
        }
    }
    parsed.assumed.extend(trace.notes);
    parsed.assumed.extend((!is_reproduced).then(|| if is_exact { OTHER_PARSER } else { OTHER_TEXT }.to_owned()));
    parsed.sound = !is_harmed && faults.is_empty() && !trace.cut_off && response.error.is_none();
    Received { sound: parsed.sound, parsed, faults, reproduced: Some(is_reproduced) }
}

/// Whitespace is the first thing that a rebuilt text gets wrong, so it does not count.
fn is_alike(predicted: &Reply, pasted: &maskscope_case::Reply) -> bool {
    let read = |arguments: &str| serde_json::from_str::<Value>(arguments).map_err(|_| arguments.trim().to_owned());
    let ours = predicted.calls.iter().map(|call| (&call.name, read(&call.arguments)));
    let has_calls = ours.eq(pasted.calls.iter().map(|call| (&call.name, read(&call.arguments))));
    predicted.error.is_none()
        && has_calls
        && predicted.content.as_deref().unwrap_or_default().trim() == pasted.content.trim()
}

/// What the parsers' rules would say of a pasted reply, had they produced it.
fn plain_faults(session: &Session, pasted: &maskscope_case::Reply, predicted: &Reply, is_cut_off: bool) -> Vec<String> {
    let mut faults = Vec::new();
    for call in &pasted.calls {
        let name = text::quote(&call.name);
        if session.decision().tools.iter().all(|tool| tool.name != call.name) {
            faults.push(format!("The client got a call to {name}, which the request does not declare."));
        }
        if !is_cut_off && !matches!(serde_json::from_str(&call.arguments), Ok(Value::Object(_))) {
            faults.push(format!("The arguments of {name} are not a JSON object."));
        }
    }
    if pasted.calls.is_empty() && !predicted.calls.is_empty() {
        faults.push("The client got a call's markup as text, and no call.".to_owned());
    }
    faults
}

/// The first way in which each call breaks its schema. Broken JSON and unknown tools have rules of their own.
fn schema_faults<'a>(session: &Session, calls: impl Iterator<Item = (&'a String, &'a String)>) -> Vec<String> {
    let mut schemas = std::collections::HashMap::new();
    let fault = |(name, arguments): (&'a String, &'a String)| {
        let compile =
            || Schema::new(session.decision().tools.iter().find(|tool| tool.name == *name)?.parameters.as_ref()?).ok();
        let violations =
            schemas.entry(name).or_insert_with(compile).as_ref()?.check(&serde_json::from_str(arguments).ok()?);
        let violation = violations.into_iter().find(|violation| !violation.is_limit())?;
        let place = if violation.instance.is_empty() { String::new() } else { format!(" at {}", violation.instance) };
        Some(format!("The arguments of {} break its schema{place}: {}", text::quote(name), violation.message))
    };
    calls.filter_map(fault).collect()
}
