//! An output's third verdict, after the grammar's and the schema's: whether what the client gets is sound.

use maskscope_case::{Observation, Output, Source};
use maskscope_reply::{Generation, Handler, Parsed, Reply};
use maskscope_session::Session;
use serde::{Deserialize, Serialize};

use crate::{Error, TokenId};

/// What a client gets for one output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Received {
    /// Whether the parsers do no harm, whole or streamed, and what arrives fits its schema.
    pub sound: bool,
    pub parsed: Parsed,
}

impl crate::Session {
    /// What the server's parsers make of an output. It fails with [`Error::Settings`] if they are not modelled.
    ///
    /// A saved response is also held to what it says itself, since the text that is rebuilt from it is a guess.
    pub fn parse_output(&mut self, observation: &Observation) -> Result<Received, Error> {
        let session = self.compiled();
        let handler =
            Handler::decided(&session.request, &session.target, session.decision(), session.vocabulary().clone());
        let handler = handler.map_err(|error| Error::Settings(error.to_string()))?;
        let (tokens, notes) = match (&observation.source, &observation.output) {
            (Source::Model, Output::Text(text)) => (session.encode(text)?, Vec::new()),
            (Source::Model, Output::TokenIds(ids)) => (ids.iter().copied().map(TokenId).collect(), Vec::new()),
            _ => session.trace_output(&observation.output).map(|trace| (trace.token_ids, trace.notes))?,
        };
        let generation =
            Generation::new(tokens).in_chunks(&observation.chunks).cut_off(observation.is_cut_off(&session.request));
        let mut parsed = handler.parse(&generation).map_err(|error| Error::Output(error.to_string()))?;
        parsed.assumed.extend(notes);
        Ok(Received { sound: parsed.sound && fits(session, &parsed.whole), parsed })
    }
}

/// Arguments that are not JSON, and calls to unknown tools, have rules of their own.
fn fits(session: &Session, reply: &Reply) -> bool {
    let breaks = |call: &maskscope_reply::Call| {
        let tool = session.decision().tools.iter().find(|tool| tool.name == call.name)?;
        let violations =
            crate::Schema::new(tool.parameters.as_ref()?).ok()?.check(&serde_json::from_str(&call.arguments).ok()?);
        violations.into_iter().find(|violation| !violation.is_limit())
    };
    reply.calls.iter().all(|call| breaks(call).is_none())
}
