//! A text, the case that it means, and the map between the two.

use serde::{Deserialize, Serialize};

use crate::error::{Fault, Position, ReadError};
use crate::form::{self, Form};
use crate::limits::{MAX_TEXT_BYTES, megabytes};
use crate::shell::{self, Quoting};
use crate::tree::{self, Node};
use crate::{Case, Link, Span, syntax};

/// A case together with the text that it was read from.
#[derive(Clone, Debug)]
pub struct Document {
    text: String,
    /// Lines of the file that precede `text`.
    pub(crate) lines_before: usize,
    form: Form,
    case: Case,
    pub(crate) request: Node,
    /// The JSON value within `text`.
    pub(crate) root: Span,
    /// The shell quotes around that value, if it is part of a command.
    pub(crate) quoting: Option<Quoting>,
}

/// Where a part of the request was written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// The key with its quotes, if the value is a member of an object.
    pub key: Option<Span>,
    pub value: Span,
    /// False if the text does not spell this part, and the spans are those of the nearest part around it.
    pub exact: bool,
}

impl Place {
    /// From the start of the key to the end of the value.
    pub fn whole(&self) -> Span {
        self.key.as_ref().map_or(self.value.start, |key| key.start)..self.value.end
    }
}

impl Document {
    /// Reads one case file, or a text in any other [`Form`].
    pub fn parse(text: &str) -> Result<Self, ReadError> {
        check_size(text)?;
        let plain = syntax::with_line_feeds(text);
        read(&plain).map(|document| Self { text: text.to_owned(), ..document }).map_err(|fault| fault.within(&plain))
    }

    /// The text as it was given; for a file of JSON Lines, this case's line. Every span counts its bytes.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn form(&self) -> Form {
        self.form
    }

    /// What was recognized, such as "an MCP tools/list reply (3 tools)".
    pub fn recognized(&self) -> String {
        let form = self.form.describe();
        match self.case.request["tools"].as_array().map(Vec::len) {
            Some(1) if self.form != Form::Tool => format!("{form} (1 tool)"),
            Some(count @ 2..) => format!("{form} ({count} tools)"),
            _ => form.to_owned(),
        }
    }

    pub fn case(&self) -> &Case {
        &self.case
    }

    /// To override settings, the tokenizer or outputs. Spans do not follow a change to `request`.
    pub fn case_mut(&mut self) -> &mut Case {
        &mut self.case
    }

    pub fn into_case(self) -> Case {
        self.case
    }

    /// Where the part of the request at a JSON Pointer was written.
    pub fn locate(&self, pointer: &str) -> Place {
        let mut node = &self.request;
        let found = tree::steps(pointer).iter().all(|step| node.child(step).map(|child| node = child).is_some());
        Place { key: node.key.clone(), value: node.span.clone(), exact: found && node.written }
    }

    /// The JSON Pointer to the innermost part of the request whose key or value covers byte `offset`.
    pub fn pointer_at(&self, offset: usize) -> Option<String> {
        self.request.steps_to(offset).map(|steps| tree::pointer(steps.into_iter().rev()))
    }

    /// The line and column of byte `offset`, counting the lines of a JSON Lines file before this case.
    pub fn position(&self, offset: usize) -> Position {
        let position = Position::of(&syntax::with_line_feeds(&self.text), offset);
        Position { line: position.line + self.lines_before, ..position }
    }

    /// The text for a request editor: of a case file only its `request`, and any other form as it is.
    pub fn request_text(&self) -> String {
        if self.form != Form::Case {
            return self.text.clone();
        }
        let written = &self.text[self.request.span.clone()];
        let alone = match written.rsplit_once('\n') {
            Some((_, last)) => written.replace(&format!("\n{}", &last[..last.len() - last.trim_start().len()]), "\n"),
            None => format!("{:#}", self.case.request),
        };
        // Alone, an odd request could be taken for another form and be changed.
        let is_same = Self::parse(&alone).is_ok_and(|read| read.case.request == self.case.request);
        if is_same { alone } else { format!("{{\"request\": {alone}}}") }
    }
}

/// The document, less its copy of the text.
fn read(text: &str) -> Result<Document, Fault> {
    let span = syntax::unwrap(text);
    if Link::is_link(&text[span.clone()]) {
        return Err(Fault::new(span, "this is a link; open it in the browser's address bar"));
    }
    let Some(script) = shell::read(text, &span)? else { return from_tree(syntax::parse_part(text, &span)?) };
    let mut document = match script.body {
        Some(body) => Document { form: Form::Curl, quoting: Some(body.quoting), ..from_tree(body.root)? },
        None => Document { form: Form::ServeCommand, ..from_tree(Node::implied_object(&span, []))? },
    };
    if let Some(settings) = script.settings {
        document.case.server = settings.server;
        document.case.tokenizer = settings.tokenizer;
    }
    Ok(document)
}

fn from_tree(tree: Node) -> Result<Document, Fault> {
    let root = tree.span.clone();
    let (form, case, request) = if form::is_case(&tree) {
        Case::read(tree).map(|(case, request)| (Form::Case, case, request))?
    } else {
        form::normalize(tree).map(|(form, request)| (form, Case::new(request.to_value()), request))?
    };
    Ok(Document { text: String::new(), lines_before: 0, form, case, request, root, quoting: None })
}

pub(crate) fn check_size(text: &str) -> Result<(), ReadError> {
    if text.len() <= MAX_TEXT_BYTES {
        return Ok(());
    }
    let message = format!("the text has {}, and the limit is {}", megabytes(text.len()), megabytes(MAX_TEXT_BYTES));
    Err(Fault::new(0..0, message).within(text))
}
