//! Streams a call whose whole reply is right, a token at a time and in larger chunks.

use maskscope_reply::{Parsed, Reply, Rule};
use maskscope_session::text;

use super::{AT_ONCE, Search, Spot, Trial, cause};
use crate::Kind;

/// Tokens in a chunk. Speculative decoding gives the smaller ones, and a slow reader or `--stream-interval` any.
const CHUNKS: [usize; 5] = [2, 3, 5, 16, AT_ONCE];
/// How many outputs of a request are tried in all those chunks.
const MAX_CHUNKED: usize = 4;
/// The most characters of a stream's arguments that a message quotes.
const MAX_SHOWN: usize = 70;

impl Search<'_, '_> {
    /// For a trial that was parsed a token at a time.
    pub(super) fn test_stream(&mut self, spot: &Spot, trial: &Trial) {
        if !self.spoils_stream(trial, &trial.parsed) {
            self.test_chunks(spot, trial);
        } else if !self.general.reported.contains(&Kind::StreamDiffers) {
            let message = self.describe_stream(trial, &trial.parsed, "a token at a time");
            self.prove(Kind::StreamDiffers, self.subject.locate(&spot.pointer), message, trial, Some(1));
        }
    }

    /// For a trial that streams well a token at a time.
    pub(super) fn test_chunks(&mut self, spot: &Spot, trial: &Trial) {
        if self.general.outputs_chunked == MAX_CHUNKED || self.general.reported.contains(&Kind::ChunksChangeReply) {
            return;
        }
        self.general.outputs_chunked += 1;
        let spoiled = CHUNKS.into_iter().find_map(|chunk| {
            let chunk = chunk.min(trial.parsed.token_ids.len());
            Some((chunk, self.receiver.parse(&trial.output, chunk).filter(|it| self.spoils_stream(trial, it))?))
        });
        if let Some((chunk, parsed)) = spoiled {
            let message = self.describe_stream(trial, &parsed, &format!("{chunk} tokens at a time"));
            self.prove(Kind::ChunksChangeReply, self.subject.locate(&spot.pointer), message, trial, Some(chunk));
        }
    }

    /// Whether the whole reply has the trial's calls, and the stream has other calls or other words.
    pub(super) fn spoils_stream(&self, trial: &Trial, Parsed { whole, streamed, .. }: &Parsed) -> bool {
        let has_model_tokens =
            self.receiver.streams && streamed.strikes.iter().all(|it| it.rule != Rule::MarkerSpelled);
        let is_alike = self.delivers(trial, streamed) && words(whole) == words(streamed);
        has_model_tokens && self.delivers(trial, whole) && !is_alike
    }

    pub(super) fn describe_stream(&self, trial: &Trial, Parsed { streamed, .. }: &Parsed, pace: &str) -> String {
        let quote = |sent: &str| text::quote(text::shorten(sent, MAX_SHOWN));
        let is_meant = |sent: &str| serde_json::from_str(sent).is_ok_and(|it| super::is_same(&it, &trial.arguments));
        let odd = streamed.calls.iter().find(|call| call.name != self.tool.name || !is_meant(&call.arguments));
        let outcome = match odd {
            _ if streamed.error.is_some() => "an error".to_owned(),
            _ if streamed.calls.len() != trial.times => text::count(streamed.calls.len() as u64, "call"),
            Some(call) if call.name != self.tool.name => format!("a call to {}", quote(&call.name)),
            Some(call) if call.arguments.is_empty() => "a call with empty arguments".to_owned(),
            Some(call) => format!("the arguments {}", quote(&call.arguments)),
            None => format!("the content {}", quote(words(streamed))),
        };
        let (calls, name) = (text::count(trial.times as u64, "sound call"), text::quote(&self.tool.name));
        format!("When an output with {calls} to {name} streams {pace}, the client gets {outcome}.{}", cause(streamed))
    }
}

fn words(reply: &Reply) -> &str {
    reply.content.as_deref().unwrap_or_default().trim()
}
