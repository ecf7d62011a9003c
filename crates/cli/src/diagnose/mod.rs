//! `maskscope diagnose`

mod files;
pub(crate) mod readable;

use std::io::Write;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use annotate_snippets::Level;
use anyhow::Result;
use maskscope_analysis::Tokenizer;
use maskscope_case::{Document, Link};
use maskscope_diagnose::Incident;
use serde_json::{Value, json};

use self::files::Files;
use crate::input::{CaseArgs, Input, LLGUIDANCE, OutputArgs, read_text};
use crate::tokenizers::Tokenizers;
use crate::{Status, excerpt, terminal, tokenizers};

const EXAMPLES: &str = "\
Examples:
  maskscope diagnose request.json reply.json serve.sh
  maskscope diagnose request.json server.log --serve 'vllm serve Qwen/Qwen3-8B --reasoning-parser qwen3'
  maskscope diagnose case.json --report > incident.md

Exit status:
  0  no fault was found
  1  a cause was found
  2  the call or a file is unusable";

/// Name the stage at fault for a broken call, with the proof and a checked fix
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Print one line of JSON for each case
    #[arg(long)]
    json: bool,

    /// Print an incident report in Markdown: the cause, the fix and a link to the case
    #[arg(long, conflicts_with = "json")]
    report: bool,

    /// Keep the request's messages in the report's link
    #[arg(long, requires = "report")]
    with_messages: bool,

    /// Where the playground is served, for the report's link
    #[arg(long, value_name = "URL", env = "MASKSCOPE_PAGE", default_value = "http://127.0.0.1:8080/")]
    page: String,

    #[command(flatten)]
    outputs: OutputArgs,

    #[command(flatten)]
    incident: IncidentArgs,

    /// Whatever else is at hand, in any order: replies, the model's output, error bodies, the log or the deployment
    #[arg(value_name = "MORE", help_heading = None)]
    more: Vec<String>,
}

/// What `diagnose` and `prompt` share.
#[derive(clap::Args)]
pub(crate) struct IncidentArgs {
    /// The server's time, for a template that prints the date, in seconds since 1970 [default: now, in UTC]
    #[arg(long, value_name = "SECONDS")]
    now: Option<i64>,

    #[command(flatten)]
    pub(crate) case: CaseArgs,
}

pub(crate) fn run(mut args: Args) -> Result<Status> {
    let case = &mut args.incident.case;
    let mut files = Files::sort(&[std::slice::from_ref(&case.file), &args.more].concat(), case.server.reader())?;
    files.observations.extend(args.outputs.read()?);
    let mut input = match &files.request {
        Some(path) => {
            case.file = path.clone();
            case.read()?
        }
        None => {
            Input { name: case.file.clone(), text: String::new(), cases: vec![Document::parse(r#"{"request": {}}"#)] }
        }
    };
    for given in input.cases.iter_mut().flatten().map(Document::case_mut) {
        files.add_to(given);
        case.server.apply(&mut given.server);
    }
    let failed = args.json.then(|| json!({"causes": [], "outputs": []}));
    args.incident.each(input, failed, |mut out, name, document, incident, _| {
        let mut diagnosis = incident.diagnose()?;
        // The request's own notes have gone to the terminal, which a report's reader does not see.
        let unseen = if args.report { document.notes() } else { &[] };
        diagnosis.notes.extend(files.notes.iter().chain(unseen).cloned());
        if args.json {
            terminal::json_line(&mut out, &diagnosis)?;
        } else if args.report {
            let (mut link, case) = (Link::of(document), &args.incident.case);
            link.tokenizer =
                Some(tokenizers::shared_name(case.tokenizer_name(document.case()), case.tokenizer_folder())?);
            let report = maskscope_diagnose::report(&link, &args.page, &diagnosis, args.with_messages);
            write!(out, "{}", terminal::escape_lines(&report))?;
        } else {
            readable::diagnosis(out, &diagnosis, name, document)?;
        }
        Ok(if diagnosis.leading().is_some() { Status::Failed } else { Status::Fine })
    })
}

impl IncidentArgs {
    /// Answers each case. With `--json`, a case that fails gets the line `failed`.
    pub(crate) fn each(
        &self,
        mut input: Input,
        failed: Option<Value>,
        answer: impl Fn(&mut dyn Write, &str, &Document, Incident<'_>, &Tokenizer) -> Result<Status>,
    ) -> Result<Status> {
        // Only a path that was typed here is opened. One in a case or a deployment is the server's.
        if let Some(path) = self.case.server.chat_template.as_deref().filter(|path| Path::new(path).is_file()) {
            let template = Value::from(read_text(path)?);
            input
                .cases
                .iter_mut()
                .flatten()
                .for_each(|case| case.case_mut().server["chat_template"] = template.clone());
        }
        let clock = || SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs() as i64);
        let now = self.now.unwrap_or_else(clock);

        let (mut tokenizers, mut out, mut worst) = (Tokenizers::default(), terminal::stdout(), Status::Fine);
        for (index, case) in input.cases.iter().enumerate() {
            if index > 0 && failed.is_none() {
                writeln!(out)?;
            }
            let outcome = match case {
                Ok(document) => self.case.load_tokenizer(document.case(), &mut tokenizers).and_then(|tokenizer| {
                    LLGUIDANCE.with(|engine| {
                        let incident = Incident::new(document.case(), &tokenizer).with_guidance(engine).at_time(now);
                        answer(&mut out, &input.name, document, incident, &tokenizer)
                    })
                }),
                Err(error) => Err(anyhow::anyhow!("{error}")),
            };
            worst = worst.max(match (outcome, case) {
                (Ok(status), _) => status,
                (Err(error), _) if error.is::<std::io::Error>() => return Err(error),
                (Err(error), case) => {
                    match case {
                        Ok(_) => terminal::error(format!("{}: {error:#}", input.name)),
                        Err(error) => anstream::eprintln!(
                            "{}",
                            excerpt::render(Level::ERROR, &error.message, &[input.excerpt(error)], None)
                        ),
                    }
                    if let Some(mut line) = failed.clone() {
                        line["error"] = json!({"message": format!("{error:#}")});
                        terminal::json_line(&mut out, &line)?;
                    }
                    Status::Unusable
                }
            });
        }
        Ok(worst)
    }
}
