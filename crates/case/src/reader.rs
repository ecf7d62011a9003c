//! Tells what a pasted text holds: a request, a deployment, what came back, or all of them.

use crate::deployment::{self, Deployment, yaml};
use crate::document::check_size;
use crate::error::{Fault, Position, ReadError};
use crate::incident::{self, Incident};
use crate::shell::{self, Command};
use crate::tree::Node;
use crate::{Document, Form, Link, Observation, Route, Source, Span, log, snippet, syntax};

type YamlParser = fn(&str, &Span) -> Result<Vec<Node>, Fault>;

/// Reads text with choices that [`Document::parse`] and [`read_cases`](crate::read_cases) leave at their defaults.
///
/// ```
/// use maskscope_case::Reader;
///
/// let values = "image: vllm/vllm-openai:v0.30.0\nextraArgs: [--tool-call-parser, hermes]";
/// let server = Reader::default().with_yaml().document(values)?.into_case().server;
/// assert_eq!((&server["vllm"], &server["tool_call_parser"]), (&"0.30".into(), &"hermes".into()));
/// # Ok::<(), maskscope_case::ReadError>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Reader {
    pub(crate) route: Option<Route>,
    yaml: Option<YamlParser>,
}

impl Reader {
    /// Also reads Compose, Kubernetes, Helm and `--config` files. Without this they give an error with
    /// [`ReadError::needs_yaml`], and the program does not carry a YAML parser.
    #[must_use]
    pub fn with_yaml(self) -> Self {
        Self { yaml: Some(yaml::parse), ..self }
    }

    /// Sends the request to this route, whatever it looks like. Bare tools and schemas are put in its dialect.
    #[must_use]
    pub fn on(self, route: Route) -> Self {
        Self { route: Some(route), ..self }
    }

    /// Reads one case file, or a text in any other [`Form`].
    pub fn document(self, text: &str) -> Result<Document, ReadError> {
        check_size(text)?;
        let plain = syntax::with_line_feeds(text);
        // An issue often has the command in one fence and the request in the next.
        let joined = syntax::all_fenced(&plain);
        let mut document = match joined.as_deref().map(|joined| self.read_incident(joined)) {
            Some(Ok(document)) => document,
            several => {
                let mut document = self.read_incident(&plain).map_err(|fault| fault.within(&plain))?;
                document.notes.extend(several.map(|_| "Only the first fenced block was read.".to_owned()));
                document
            }
        };
        (document.text, document.reader) = (text.to_owned(), self);
        Ok(document)
    }

    /// A request, with any response or log that was pasted beside it.
    fn read_incident(self, text: &str) -> Result<Document, Fault> {
        let Some(Incident { rest, mut observations, log }) = incident::split(text) else { return self.read(text) };
        let mut document = match self.read(&rest) {
            Ok(document) if document.form != Form::Case => document,
            // A log that is read alone would hide the request that cannot be.
            Err(fault)
                if !log.is_empty() && rest.lines().any(|line| line.starts_with('{') || line.starts_with("curl ")) =>
            {
                return Err(fault);
            }
            Err(_) if deployment::from_log(&log, &(0..log.len())).is_ok() => {
                return Ok(Document::of_deployment(deployment::from_log(text, &(0..text.len()))?, &(0..text.len())));
            }
            _ => return self.read(text),
        };
        if !log.is_empty() {
            let start_up = deployment::from_log(&log, &(0..log.len())).ok().filter(|_| !document.has_deployment());
            // A log that shows the start may go on to an error.
            let is_evidence = start_up.is_none() || log.contains("ERROR");
            observations.extend(is_evidence.then(|| Observation::of_text(&log, Source::Log)));
            start_up.into_iter().for_each(|deployment| document.deploy(deployment));
        }
        document.case.set_observations(observations);
        Ok(document)
    }

    fn read(self, text: &str) -> Result<Document, Fault> {
        let span = syntax::unwrap(text);
        let body = &text[span.clone()];
        if Link::is_link(body) {
            return Err(Fault::new(span, "this is a link; open it in the browser's address bar"));
        }
        if log::is_log(body) {
            return Ok(Document::of_deployment(deployment::from_log(text, &span)?, &span));
        }
        if syntax::starts_value(body) {
            return self.read_value(text, &span);
        }
        if let Some(document) = self.read_yaml(text, &span)? {
            return Ok(document);
        }
        self.read_script(text, &span)?.map_or_else(|| self.read_value(text, &span), Ok)
    }

    fn read_value(self, text: &str, span: &Span) -> Result<Document, Fault> {
        match syntax::parse_part(text, span) {
            Ok(root) if deployment::is_manifest(&root) => {
                let found = deployment::from_documents(&[root], |_| None)?;
                manifest(found, text, span)
            }
            Ok(root) => Document::of_tree(root, self.route),
            // The value may be one of a program's variables, or have a command beneath it.
            Err(fault) => {
                let whole = syntax::unfenced(text);
                let has_more = text[whole.clone()].lines().any(|line| line.starts_with(char::is_alphabetic));
                if has_more { self.read_script(text, &whole)?.ok_or(fault) } else { Err(fault) }
            }
        }
    }

    /// `None` if the text is not YAML that starts a server. Prose such as `Command: vllm serve …` is no fault of YAML.
    fn read_yaml(self, text: &str, span: &Span) -> Result<Option<Document>, Fault> {
        let mut lines =
            text[span.clone()].lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'));
        let Some(first) = lines.next().filter(|line| yaml::is_yaml_line(line) || line.starts_with("- ")) else {
            return Ok(None);
        };
        let is_prose = first.starts_with(char::is_uppercase);
        if is_prose || lines.next().is_some_and(|line| !line.starts_with([' ', '-']) && !yaml::is_yaml_line(line)) {
            return Ok(None);
        }
        let parse = self.yaml_parser(span)?;
        let config = |text: &str| parse(text, &(0..text.len())).ok()?.pop();
        let found = deployment::from_documents(&parse(text, span)?, config)?;
        manifest(found, text, span).map(Some)
    }

    fn yaml_parser(self, span: &Span) -> Result<YamlParser, Fault> {
        self.yaml.ok_or_else(|| Fault {
            needs_yaml: true,
            ..Fault::new(span.clone(), "this is YAML, which is not read here")
        })
    }

    /// Commands, with any request that is sent by `curl`, sent by Python, or written above or beneath them.
    fn read_script(self, text: &str, span: &Span) -> Result<Option<Document>, Fault> {
        let commands = shell::split(text, span);
        let mut notes = Vec::new();
        let curls: Vec<_> = commands.iter().filter(|command| shell::is_curl(command)).collect();
        let program = if curls.is_empty() { snippet::read(text, span).transpose()? } else { None };
        let value = if program.is_none() { value_among(text, &commands, span) } else { None };
        let is_outside =
            |command: &&Command| value.as_ref().is_none_or(|value| !value.contains(&command.words[0].span.start));
        let outside: Vec<_> = commands.iter().filter(is_outside).cloned().collect();
        let deployment = self.read_launch(text, &outside, span)?;
        if let Some(at) = outside.iter().find_map(|command| command.open_quote)
            && program.is_none()
            && (deployment.is_some() || !curls.is_empty())
        {
            return Err(Fault::new(
                at..at + 1,
                r"this quote is never closed; within '…', an apostrophe is written '\''",
            ));
        }
        let mut document = if let Some(curl) = curls.iter().rfind(|curl| shell::sends_body(curl)).or(curls.last()) {
            notes.extend(
                (curls.len() > 1).then(|| format!("Of {} curl commands, the last with a body was read.", curls.len())),
            );
            notes.extend(value.map(|value| {
                format!("The value on line {} is no response, and was not read.", Position::of(text, value.start).line)
            }));
            let body = shell::body(curl)?;
            Document {
                form: Form::Curl,
                quoting: Some(body.quoting),
                ..Document::of_tree(body.root, self.route.or(body.route))?
            }
        } else if let Some(program) = program {
            notes = program.notes;
            Document {
                form: Form::Python,
                ..Document::of_request(program.request, self.route.unwrap_or(program.route))?
            }
        } else {
            match (value, deployment) {
                (_, None) => return Ok(None),
                (None, Some(deployment)) => return Ok(Some(Document::of_deployment(deployment, span))),
                (Some(value), Some(deployment)) => {
                    let mut document = Document::of_tree(syntax::parse_part(text, &value)?, self.route)?;
                    document.deploy(deployment);
                    return Ok(Some(document));
                }
            }
        };
        document.notes.extend(notes);
        deployment.into_iter().for_each(|deployment| document.deploy(deployment));
        Ok(Some(document))
    }

    /// The server that the commands start. The content of its `--config` file may stand among them.
    fn read_launch(self, text: &str, commands: &[Command], span: &Span) -> Result<Option<Deployment>, Fault> {
        let mut launches = deployment::launches(commands);
        if let Some(launch) = launches.iter_mut().rfind(|launch| launch.has("config")) {
            let written = commands.iter().find_map(|command| Some(command.here_document.as_ref()?.span.clone()));
            let beneath = || {
                let first = text[span.clone()]
                    .lines()
                    .find(|line| !line.starts_with([' ', '-']) && yaml::is_yaml_line(line))?;
                Some(syntax::span_in(text, first).start..span.end)
            };
            if let Some(config) = written.or_else(beneath) {
                self.yaml_parser(&config)?(text, &config)?.iter().for_each(|config| launch.add_config(config));
            }
        }
        Ok(deployment::choose(launches, None)?.map(|found| found.checked_against(&text[span.clone()])))
    }
}

fn manifest(found: Option<Deployment>, text: &str, span: &Span) -> Result<Document, Fault> {
    let message = "this starts no server that Maskscope knows: it has no vLLM or SGLang image, command or flags";
    let deployment = found.ok_or_else(|| Fault::new(span.clone(), message))?;
    Ok(Document::of_deployment(deployment.checked_against(&text[span.clone()]), span))
}

/// The JSON value that starts a line of its own among commands. It reaches to the next command that we know.
fn value_among(text: &str, commands: &[Command], span: &Span) -> Option<Span> {
    let start_of = |command: &Command| command.words[0].span.start;
    let first = commands.iter().position(|command| {
        let line = text[start_of(command)..span.end].lines().next().unwrap_or_default();
        let value = syntax::assigned(line).unwrap_or(line);
        // A shell's test and a systemd unit's heading start with a bracket too.
        let is_list = value
            .strip_prefix('[')
            .is_some_and(|rest| rest.trim_start().chars().next().is_none_or(|c| "{]#/".contains(c)));
        value.starts_with('{') || is_list
    })?;
    let starts_line = |command: &&Command| {
        text[..start_of(command)].ends_with('\n')
            && text[start_of(command)..].starts_with(|c: char| c.is_alphabetic() || c == '$')
    };
    let end = commands[first + 1..].iter().find(starts_line).map_or(span.end, start_of);
    let value = text[start_of(&commands[first])..end].trim_end();
    Some(syntax::span_in(text, syntax::assigned(value).unwrap_or(value)))
}
