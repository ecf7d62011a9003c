//! Queries about the case as a whole.

use maskscope_analysis::{Overview, Tokenizer, Trace};
use maskscope_case::{Document, Output, Position};
use maskscope_vocab::{Vocabulary, content_hash};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::source::{Utf16Range, utf16_ranges};
use super::{Failure, Pace, Query, TokenizerUse};
use crate::worker::Desk;

/// Answered as soon as the worker has loaded.
#[derive(Serialize, Deserialize)]
pub struct Ping;

impl Query for Ping {
    type Reply = ();
    const PACE: Pace = Pace::Setup;
    /// This includes the worker's download.
    const SECONDS: u32 = 600;

    fn answer(self, _: &mut Desk) -> Result<(), Failure> {
        Ok(())
    }
}

/// Loads a tokenizer from its files. If that fails, the one before it stays.
#[derive(Serialize, Deserialize)]
pub struct LoadTokenizer {
    pub files: Vec<(String, String)>,
    /// Whether to reply with the files' hash, which takes a while.
    pub hash: bool,
}

impl Query for LoadTokenizer {
    type Reply = Option<String>;
    const PACE: Pace = Pace::Setup;
    const SECONDS: u32 = 180;

    fn answer(self, desk: &mut Desk) -> Result<Option<String>, Failure> {
        let files = std::mem::take(&mut desk.files);
        desk.set_loaded(Tokenizer::new(Vocabulary::from_files(&files)?));
        Ok(self.hash.then(|| content_hash(&files)))
    }

    fn files(&self) -> Vec<(String, String)> {
        self.files.clone()
    }
}

/// Reads the request, compiles it and traces every output.
#[derive(Serialize, Deserialize)]
pub struct Open {
    pub text: String,
    pub server: Value,
    pub tokenizer: TokenizerUse,
    pub outputs: Vec<Output>,
}

#[derive(Serialize, Deserialize)]
pub struct Opened {
    /// What the text was recognized as, or why it cannot be read.
    pub reading: Result<String, SyntaxError>,
    /// Of the last text that could be read.
    pub analysis: Result<Analysis, Failure>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SyntaxError {
    pub message: String,
    pub position: Position,
    pub range: Utf16Range,
}

#[derive(Serialize, Deserialize)]
pub struct Analysis {
    pub overview: Overview,
    /// What the tokenizer's files leave open and the settings do not settle.
    pub caveats: Vec<String>,
    /// One for each output, or none while the tokenizer is missing.
    pub traces: Vec<Result<Trace, Failure>>,
}

impl Query for Open {
    type Reply = Opened;
    const PACE: Pace = Pace::Setup;

    fn answer(mut self, desk: &mut Desk) -> Result<Opened, Failure> {
        let reading = read(&self.text, desk);
        desk.stale = reading.is_err();
        if let (TokenizerUse::Missing, Some(server)) = (self.tokenizer, self.server.as_object_mut()) {
            server.retain(|field, _| field != "vocab_size" && field != "stop_token_ids");
        }
        let is_settled = !self.server["vocab_size"].is_null() && !self.server["stop_token_ids"].is_null();
        desk.update(self.server, self.tokenizer, self.outputs);
        let overview = desk.session().map(|session| session.overview().clone());
        let vocabulary = desk.tokenizer().vocabulary().filter(|_| !is_settled);
        let caveats = vocabulary.iter().flat_map(|vocabulary| vocabulary.caveats()).map(|&text| text.into()).collect();
        Ok(Opened { reading, analysis: overview.map(|overview| Analysis { overview, caveats, traces: desk.traces() }) })
    }
}

fn read(text: &str, desk: &mut Desk) -> Result<String, SyntaxError> {
    if let Some(known) = desk.document().ok().filter(|known| known.text() == text) {
        return Ok(known.recognized());
    }
    let document = Document::parse(text).map_err(|error| SyntaxError {
        range: utf16_ranges(text, std::slice::from_ref(&error.span)).remove(0),
        message: error.message,
        position: error.position,
    })?;
    let recognized = document.recognized();
    desk.set_document(document);
    Ok(recognized)
}

/// The grammar as text, where it has that form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Export {
    /// The structural tag, as vLLM builds it.
    Tag,
    Ebnf,
    /// The request field that gives the same constraint.
    StructuredOutputs,
}

impl Query for Export {
    type Reply = Option<String>;

    fn answer(self, desk: &mut Desk) -> Result<Option<String>, Failure> {
        let session = desk.session()?;
        let pretty = |value: Value| format!("{value:#}");
        Ok(match self {
            Self::Tag => session.export_tag().map(pretty),
            Self::Ebnf => session.export_ebnf().ok(),
            Self::StructuredOutputs => session.structured_outputs().map(pretty),
        })
    }
}
