//! The arguments that name cases, and the way from them to a session.

mod server;

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, anyhow, bail, ensure};
use maskscope_analysis::{Session, Tokenizer};
use maskscope_case::{Case, Document, Link, Observation, Output, ReadError, Route};
use maskscope_guidance::Llguidance;
use maskscope_outlines::WithOutlines;
use maskscope_vocab::BUILTIN_NAME;
use serde_json::Value;

pub(crate) use self::server::ServerArgs;
use crate::excerpt::Excerpt;
use crate::terminal;
use crate::tokenizers::Tokenizers;

/// The most that is read from one file or from standard input. JSON Lines may hold many cases.
const MAX_INPUT_BYTES: u64 = 512 << 20;

thread_local! {
    /// Shared by all cases, since it prepares each vocabulary once.
    pub(crate) static LLGUIDANCE: WithOutlines<Llguidance> = WithOutlines::default();
}

#[derive(clap::Args)]
pub(crate) struct CaseArgs {
    /// A case, JSON Lines of cases, a request, tools, a schema or a Python call; `-` for standard input; or a permalink
    pub(crate) file: String,

    /// A hub name, a file, a folder, or `bytes` [default: the case's, else bytes]
    #[arg(long, short)]
    pub(crate) tokenizer: Option<String>,

    #[command(flatten)]
    pub(crate) server: ServerArgs,
}

/// Outputs that replace the case's own.
#[derive(clap::Args)]
pub(crate) struct OutputArgs {
    /// Use this text instead of the case's outputs
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    output: Vec<String>,

    /// Use this file instead: the model's text, {"token_ids": [...]}, or a saved response, whole or streamed
    #[arg(long, value_name = "FILE")]
    output_file: Vec<String>,
}

impl OutputArgs {
    pub(crate) fn read(&self) -> Result<Vec<Observation>> {
        let mut outputs: Vec<_> = self.output.iter().map(|text| Output::Text(text.clone()).into()).collect();
        for path in &self.output_file {
            outputs.extend(Observation::parse(&read_text(path)?).with_context(|| path.clone())?);
        }
        Ok(outputs)
    }
}

/// What the `file` argument held.
pub(crate) struct Input {
    /// What messages call it.
    pub(crate) name: String,
    pub(crate) text: String,
    /// Each case, with the flags applied. A text that is unusable as a whole gives one error.
    pub(crate) cases: Vec<Result<Document, ReadError>>,
}

impl Input {
    /// The error with the line that it is about.
    pub(crate) fn excerpt<'a>(&'a self, error: &'a ReadError) -> Excerpt<'a> {
        Excerpt::new(&self.name, &self.text, error.span.clone())
    }
}

impl CaseArgs {
    pub(crate) fn read(&self) -> Result<Input> {
        let (name, text) = match self.file.as_str() {
            "-" => ("<stdin>".to_owned(), read_text("-")?),
            link if self.is_link() => ("<link>".to_owned(), link.to_owned()),
            path => (path.to_owned(), read_text(path)?),
        };
        let mut cases = self.server.reader().cases(&text).unwrap_or_else(|error| vec![Err(error)]);
        let mut said = HashSet::new();
        for document in cases.iter_mut().flatten() {
            self.server.apply(&mut document.case_mut().server);
            for note in document.notes().iter().filter(|note| said.insert((*note).clone())) {
                terminal::note(format!("{name}: {note}"));
            }
        }
        Ok(Input { name, text, cases })
    }

    /// For subcommands that take exactly one case.
    pub(crate) fn read_one(&self) -> Result<Document> {
        let Input { name, mut cases, .. } = self.read()?;
        match (cases.pop(), cases.len()) {
            (Some(case), 0) => case.map_err(|error| anyhow!("{name}: {error}")),
            (_, others) => bail!("{name} holds {} cases, and this command takes one", others + 1),
        }
    }

    fn is_link(&self) -> bool {
        Link::is_link(&self.file) && !Path::new(&self.file).exists()
    }

    pub(crate) fn given_tokenizer(&self) -> Option<&str> {
        self.tokenizer.as_deref().or(self.server.tokenizer())
    }

    pub(crate) fn tokenizer_name<'a>(&'a self, case: &'a Case) -> &'a str {
        self.given_tokenizer().or(case.tokenizer.as_deref()).unwrap_or(BUILTIN_NAME)
    }

    /// A path in a case file starts from that file's folder.
    pub(crate) fn tokenizer_folder(&self) -> &Path {
        let beside_case =
            Path::new(&self.file).parent().filter(|_| self.given_tokenizer().is_none() && !self.is_link());
        beside_case.unwrap_or(Path::new(""))
    }

    pub(crate) fn load_tokenizer(&self, case: &Case, tokenizers: &mut Tokenizers) -> Result<Tokenizer> {
        tokenizers.get(self.tokenizer_name(case), self.tokenizer_folder())
    }

    pub(crate) fn session(&self, case: &Case, tokenizers: &mut Tokenizers) -> Result<Session> {
        session(case, &self.load_tokenizer(case, tokenizers)?)
    }
}

/// The case's settings with its route among them, which is how a `Target` is spelled.
pub(crate) fn settings(case: &Case) -> Value {
    let mut settings = case.server.clone();
    if case.route != Route::Chat {
        settings["route"] = case.route.name().into();
    }
    settings
}

pub(crate) fn session(case: &Case, tokenizer: &Tokenizer) -> Result<Session> {
    Ok(session_with(&case.request, &settings(case), tokenizer)?)
}

pub(crate) fn session_with(
    request: &Value,
    server: &Value,
    tokenizer: &Tokenizer,
) -> Result<Session, maskscope_analysis::Error> {
    LLGUIDANCE.with(|engine| Session::with_guidance(request, server, tokenizer, Some(engine)))
}

/// Reads a file, or standard input for `-`.
pub(crate) fn read_text(path: &str) -> Result<String> {
    let unreadable = || format!("cannot read {path}");
    let source: Box<dyn Read> = match path {
        "-" => Box::new(io::stdin()),
        _ => Box::new(fs::File::open(path).with_context(unreadable)?),
    };
    let mut bytes = Vec::new();
    source.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes).with_context(unreadable)?;
    ensure!(bytes.len() as u64 <= MAX_INPUT_BYTES, "{path} is over the limit of {} MB", MAX_INPUT_BYTES >> 20);
    String::from_utf8(bytes).with_context(|| format!("{path} is not UTF-8 text; save it as UTF-8"))
}
