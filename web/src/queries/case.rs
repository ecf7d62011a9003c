//! Queries about the case as a whole.

use maskscope_analysis::{Overview, Tokenizer, Trace};
use maskscope_case::{Document, Form, Link, Observation, Position, Reader, Route};
use maskscope_vocab::{Vocabulary, content_hash};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::source::{Utf16Range, utf16_ranges};
use super::{Failure, Pace, Query, TokenizerUse};
use crate::worker::Workspace;

/// Answered as soon as the worker has loaded.
#[derive(Serialize, Deserialize)]
pub struct Ping;

impl Query for Ping {
    type Reply = ();
    const PACE: Pace = Pace::Setup;
    /// This includes the worker's download.
    const SECONDS: u32 = 600;

    fn answer(self, _: &mut Workspace) -> Result<(), Failure> {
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

    fn answer(self, workspace: &mut Workspace) -> Result<Option<String>, Failure> {
        let files = std::mem::take(&mut workspace.files);
        workspace.set_loaded(Tokenizer::new(Vocabulary::from_files(&files)?));
        Ok(self.hash.then(|| content_hash(&files)))
    }

    fn files(&self) -> Vec<(String, String)> {
        self.files.clone()
    }
}

/// Reads the request, compiles it and traces every output.
#[derive(Clone, Serialize, Deserialize)]
pub struct Open {
    pub text: String,
    pub server: Value,
    pub tokenizer: TokenizerUse,
    pub outputs: Vec<Observation>,
}

#[derive(Serialize, Deserialize)]
pub struct Opened {
    /// What the text was read as, in sentences, or why it cannot be read.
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

    fn answer(mut self, workspace: &mut Workspace) -> Result<Opened, Failure> {
        let reading = read(&self.text, self.server["route"].as_str().and_then(|route| route.parse().ok()), workspace);
        workspace.stale = reading.is_err();
        if let (TokenizerUse::Missing, Some(server)) = (self.tokenizer, self.server.as_object_mut()) {
            server.retain(|field, _| field != "vocab_size" && field != "stop_token_ids");
        }
        let is_settled = !self.server["vocab_size"].is_null() && !self.server["stop_token_ids"].is_null();
        workspace.update(self.server, self.tokenizer, self.outputs);
        let overview = workspace.session().map(|session| session.overview().clone());
        let vocabulary = workspace.tokenizer().vocabulary().filter(|_| !is_settled);
        let caveats = vocabulary.iter().flat_map(|vocabulary| vocabulary.caveats()).map(|&text| text.into()).collect();
        Ok(Opened {
            reading,
            analysis: overview.map(|overview| Analysis { overview, caveats, traces: workspace.traces() }),
        })
    }
}

fn read(text: &str, route: Option<Route>, workspace: &mut Workspace) -> Result<String, SyntaxError> {
    if let Some(known) = workspace.document().ok().filter(|known| known.text() == text && workspace.route == route) {
        return Ok(account(known));
    }
    let reader = route.map_or_else(Reader::default, |route| Reader::default().on(route));
    let document = reader.document(text).map_err(|error| SyntaxError {
        range: utf16_ranges(text, std::slice::from_ref(&error.span)).remove(0),
        message: error.message,
        position: error.position,
    })?;
    let recognized = account(&document);
    workspace.route = route;
    workspace.set_document(document);
    Ok(recognized)
}

/// What a text was read as, and what of it was not used.
fn account(document: &Document) -> String {
    [&[format!("Read as {}.", document.recognized())], document.notes()].concat().join(" ")
}

/// A text that the user gave, taken apart.
#[derive(Serialize, Deserialize)]
pub struct Pasted {
    pub link: Link,
    pub about: Option<String>,
    pub is_case: bool,
    pub has_request: bool,
    /// The settings, if the text starts a server. Unlike the link's, they name a release only if the text does.
    pub deployment: Option<Value>,
    pub account: String,
}

impl Pasted {
    pub fn of(document: &Document) -> Self {
        Self {
            link: Link::of(document),
            about: document.case().about.clone(),
            is_case: document.form() == Form::Case,
            has_request: document.form() != Form::ServeCommand,
            deployment: document.has_deployment().then(|| document.case().server.clone()),
            account: account(document),
        }
    }
}

/// Reads a text with YAML in it, for which only the full worker has a parser.
#[derive(Serialize, Deserialize)]
pub struct ReadYaml(pub String);

impl Query for ReadYaml {
    type Reply = Pasted;
    const IS_FULL: bool = true;

    fn answer(self, _: &mut Workspace) -> Result<Pasted, Failure> {
        let document = Reader::default().with_yaml().document(&self.0)?;
        let mut pasted = Pasted::of(&document);
        pasted.link.text = format!("{:#}", document.case().request);
        Ok(pasted)
    }
}

/// The grammar as text, where it has that form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Export {
    /// The structural tag, as vLLM builds it.
    #[default]
    Tag,
    Ebnf,
    /// The request field that gives the same constraint.
    StructuredOutputs,
}

impl Query for Export {
    type Reply = Option<String>;
    const IS_FULL: bool = true;

    fn answer(self, workspace: &mut Workspace) -> Result<Option<String>, Failure> {
        let session = workspace.session()?;
        let pretty = |value: Value| format!("{value:#}");
        Ok(match self {
            Self::Tag => session.export_tag().map(pretty),
            Self::Ebnf => session.export_ebnf().ok(),
            Self::StructuredOutputs => session.structured_outputs().map(pretty),
        })
    }
}
