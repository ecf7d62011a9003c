//! The arguments that name cases, and the way from them to a session.

use std::io::Read;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, anyhow, bail, ensure};
use maskscope_analysis::{Session, Tokenizer};
use maskscope_case::{Case, Document, Form, Permalink, ReadError, read_cases};
use maskscope_guidance::Llguidance;
use maskscope_vocab::BUILTIN_NAME;
use serde_json::{Value, json};

use crate::excerpt::Excerpt;
use crate::tokenizers::Tokenizers;

/// The most that is read from one file or from standard input. JSON Lines may hold many cases.
const MAX_INPUT_BYTES: u64 = 512 << 20;

thread_local! {
    /// Shared by all cases, since it prepares each vocabulary once.
    pub(crate) static LLGUIDANCE: Llguidance = Llguidance::default();
}

#[derive(clap::Args)]
pub(crate) struct CaseArgs {
    /// A case, JSON Lines of cases, a request, tools or a schema; `-` for standard input; or a permalink
    pub(crate) file: String,

    /// A hub name, a file, a folder, or `bytes` [default: the case's, else bytes]
    #[arg(long, short)]
    pub(crate) tokenizer: Option<String>,

    #[command(flatten)]
    pub(crate) server: ServerArgs,
}

/// Overrides for a case's `server`, named after vLLM's flags.
#[derive(clap::Args)]
#[command(next_help_heading = "Server settings (override the case's)")]
pub(crate) struct ServerArgs {
    /// Take the settings, and the model's tokenizer, from a `vllm serve ...` line
    #[arg(long, value_name = "COMMAND", value_parser = read_serve_line)]
    serve: Option<Case>,

    /// The vLLM release whose rules decide
    #[arg(long, value_name = "VERSION")]
    vllm: Option<String>,

    /// The model family, such as hermes or kimi_k2
    #[arg(long, value_name = "NAME")]
    tool_call_parser: Option<String>,

    /// How much is enforced for tools that are not marked strict
    #[arg(long, value_name = "LEVEL", value_parser = ["auto", "function", "parameter"])]
    tool_strict_level: Option<String>,

    /// Holds the grammar back until reasoning ends
    #[arg(long, value_name = "NAME")]
    reasoning_parser: Option<String>,

    /// The width of the model's mask [default: from the tokenizer's files]
    #[arg(long, value_name = "N")]
    vocab_size: Option<u32>,

    /// The tokens that end an output [default: from the tokenizer's files]
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    stop_token_ids: Option<Vec<u32>>,
}

impl ServerArgs {
    /// Writes the given flags into a `server` object.
    pub(crate) fn apply(&self, server: &mut Value) {
        for (name, value) in self.serve.iter().filter_map(|case| case.server.as_object()).flatten() {
            server[name] = value.clone();
        }
        let flags = [
            ("vllm", json!(self.vllm)),
            ("tool_call_parser", json!(self.tool_call_parser)),
            ("tool_strict_level", json!(self.tool_strict_level)),
            ("reasoning_parser", json!(self.reasoning_parser)),
            ("vocab_size", json!(self.vocab_size)),
            ("stop_token_ids", json!(self.stop_token_ids)),
        ];
        for (name, value) in flags.into_iter().filter(|(_, value)| !value.is_null()) {
            server[name] = value;
        }
    }
}

fn read_serve_line(line: &str) -> Result<Case> {
    let document = Document::parse(line)?;
    ensure!(document.form() == Form::ServeCommand, "this is {}, not a `vllm serve` line", document.recognized());
    Ok(document.into_case())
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
        let mut cases = read_cases(&text).unwrap_or_else(|error| vec![Err(error)]);
        for document in cases.iter_mut().flatten() {
            self.server.apply(&mut document.case_mut().server);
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
        Permalink::is_link(&self.file) && !Path::new(&self.file).exists()
    }

    fn given_tokenizer(&self) -> Option<&str> {
        self.tokenizer.as_deref().or_else(|| self.server.serve.as_ref()?.tokenizer.as_deref())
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

pub(crate) fn session(case: &Case, tokenizer: &Tokenizer) -> Result<Session> {
    Ok(session_with(&case.request, &case.server, tokenizer)?)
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
