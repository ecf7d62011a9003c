//! Our prediction of what the client gets, against the server's own parsers.

use maskscope_client::{Call, Client, Fault, FaultKind, Generation, ServerInfo, excerpt};
use maskscope_reply::{Parsed, Reply};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Check, Topic, request};

/// How much of two differing texts is shown, before and after the place where they part.
const CONTEXT: usize = 24;

/// What a server's own parsers made of an output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ServerReply {
    pub reasoning: Option<String>,
    pub content: Option<String>,
    pub calls: Vec<Call>,
    pub finish_reason: Option<String>,
    /// Where the predicted whole reply differs, a sentence each. Empty too if there is no prediction.
    pub differences: Vec<String>,
}

/// Has the server parse `output` with its own release and parsers, which needs `--enable-scale-out`.
///
/// The server tokenizes the text itself. Without messages, a stand-in prompt comes before it.
pub async fn parse_on_server(
    client: &Client<'_>,
    server: &ServerInfo,
    request: &Value,
    output: &str,
    is_cut_off: bool,
    predicted: Option<&Reply>,
) -> Result<ServerReply, Fault> {
    let model = server.model(None, request["model"].as_str())?;
    let mut request = request::without(request, &["stream", "stream_options"]);
    request["model"] = json!(model.id);
    if !request::has_messages(&request) {
        request["messages"] = json!([{"role": "user", "content": "Hello"}]);
    }
    let (prompt, tokens) = (client.tokenize(&request).await?, client.encode(&model.id, output).await?);
    let reason = if is_cut_off { "length" } else { "stop" };
    let reply = client.derender(&request, &prompt, &tokens, reason).await.map_err(with_flag)?;
    let text = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    Ok(ServerReply {
        reasoning: text(&reply.reasoning),
        content: text(&reply.content),
        calls: reply.calls(),
        differences: predicted.map(|predicted| differences(predicted, &reply)).unwrap_or_default(),
        finish_reason: reply.finish_reason,
    })
}

fn with_flag(fault: Fault) -> Fault {
    match fault.kind {
        FaultKind::NoRoute => Fault::new(fault.kind, fault.message, "Start vLLM with `--enable-scale-out`."),
        _ => fault,
    }
}

/// Gathers the replies of a comparison that could be held against a prediction.
#[derive(Default)]
pub(crate) struct Tally {
    replies: usize,
    differences: Vec<String>,
    /// What the prediction takes for granted, or why there is none.
    caveats: Vec<String>,
}

impl Tally {
    pub(crate) fn add(&mut self, label: &str, predicted: &Parsed, streamed: bool, theirs: &Generation) {
        let (ours, mode) = if streamed { (&predicted.streamed, "streamed") } else { (&predicted.whole, "whole") };
        self.replies += 1;
        self.differences.extend(differences(ours, theirs).iter().map(|line| format!("{label}, {mode}: {line}")));
        self.caveats.clone_from(&predicted.assumed);
    }

    pub(crate) fn cannot_predict(&mut self, why: String) {
        self.caveats = vec![why];
    }

    pub(crate) fn check(self) -> Option<Check> {
        let (holds, verdict) = match (self.replies, self.differences.len()) {
            (0, _) if self.caveats.is_empty() => return None,
            (0, _) => (None, "The replies were not predicted."),
            (_, 0) => (Some(true), "The server's parser gives the predicted replies."),
            _ => (Some(false), "The server's parser gives another reply than the predicted one."),
        };
        let message = [verdict.to_owned()].into_iter().chain(self.caveats).collect::<Vec<_>>().join(" ");
        Some(Check { details: self.differences, ..Check::new(Topic::Reply, holds, message) })
    }
}

fn differences(ours: &Reply, theirs: &Generation) -> Vec<String> {
    if let Some(error) = &ours.error {
        return vec![format!("predicted an error ({}), and the server sent a reply", excerpt(error, 80))];
    }
    let calls = theirs.calls();
    let mut parts = vec![
        ("reasoning".to_owned(), ours.reasoning.clone().unwrap_or_default(), theirs.reasoning.clone()),
        ("content".to_owned(), ours.content.clone().unwrap_or_default(), theirs.content.clone()),
        ("number of calls".to_owned(), ours.calls.len().to_string(), calls.len().to_string()),
    ];
    for (number, (ours, theirs)) in (1..).zip(ours.calls.iter().zip(calls)) {
        parts.push((format!("name of call {number}"), ours.name.clone(), theirs.name));
        parts.push((format!("arguments of call {number}"), ours.arguments.clone(), theirs.arguments));
    }
    let reason = ours.finish_reason.map(|reason| reason.name().to_owned());
    parts.push((
        "finish reason".to_owned(),
        reason.unwrap_or_default(),
        theirs.finish_reason.clone().unwrap_or_default(),
    ));
    let describe = |(part, ours, theirs): (String, String, String)| {
        let shared = ours.chars().zip(theirs.chars()).take_while(|(a, b)| a == b).count();
        let around =
            |text: &str| text.chars().skip(shared.saturating_sub(CONTEXT)).take(2 * CONTEXT).collect::<String>();
        (ours != theirs).then(|| format!("{part}: predicted {:?}, the server has {:?}", around(&ours), around(&theirs)))
    };
    parts.into_iter().filter_map(describe).collect()
}
