//! A text, the case that it means, and the map between the two.

use maskscope_schema::pointer;
use serde::{Deserialize, Serialize};

use crate::deployment::Deployment;
use crate::error::{Fault, Position, ReadError};
use crate::form::{self, Form, Normalized};
use crate::limits::{MAX_TEXT_BYTES, megabytes};
use crate::shell::Quoting;
use crate::tree::Node;
use crate::{Case, Reader, Route, Span, override_settings, syntax};

/// A case together with the text that it was read from.
#[derive(Clone, Debug)]
pub struct Document {
    pub(crate) text: String,
    /// What read `text`, and must read it again after an edit.
    pub(crate) reader: Reader,
    /// Lines of the file that precede `text`.
    pub(crate) lines_before: usize,
    pub(crate) form: Form,
    /// What the settings were read from, if not from a case file.
    pub(crate) deployment: Option<String>,
    pub(crate) notes: Vec<String>,
    pub(crate) case: Case,
    pub(crate) request: Node,
    /// The JSON value within `text`.
    pub(crate) root: Span,
    /// The shell quotes around that value, if it is part of a command.
    pub(crate) quoting: Option<Quoting>,
}

/// Where a part of the request was written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Location {
    /// The key with its quotes, if the value is a member of an object.
    pub key: Option<Span>,
    pub value: Span,
    /// False if the text does not spell this part, and the spans are those of the nearest part around it.
    pub exact: bool,
}

impl Location {
    /// From the start of the key to the end of the value.
    pub fn whole(&self) -> Span {
        self.key.as_ref().map_or(self.value.start, |key| key.start)..self.value.end
    }
}

impl Document {
    /// Reads one case file, or a text in any other [`Form`]. A [`Reader`] also reads YAML.
    pub fn parse(text: &str) -> Result<Self, ReadError> {
        Reader::default().document(text)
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
        let request = match self.case.request["tools"].as_array().map(Vec::len) {
            Some(1) if self.form != Form::Tool => format!("{form} (1 tool)"),
            Some(count @ 2..) => format!("{form} ({count} tools)"),
            _ => form.to_owned(),
        };
        match &self.deployment {
            Some(deployment) if self.form == Form::ServeCommand => deployment.clone(),
            Some(deployment) => format!("{request}, with {deployment}"),
            None => request,
        }
    }

    /// A sentence on each part of the text that the case does not hold, and on each thing that was assumed.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Whether the text itself starts a server, so that the case's `server` and `tokenizer` are the text's.
    pub fn has_deployment(&self) -> bool {
        self.deployment.is_some()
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
    pub fn locate(&self, pointer: &str) -> Location {
        let mut node = &self.request;
        let found = pointer::steps(pointer).all(|step| node.child(&step).map(|child| node = child).is_some());
        Location { key: node.key.clone(), value: node.span.clone(), exact: found && node.written }
    }

    /// The JSON Pointer to the innermost part of the request whose key or value covers byte `offset`.
    pub fn pointer_at(&self, offset: usize) -> Option<String> {
        self.request.steps_to(offset).map(|steps| pointer::from_steps(steps.into_iter().rev()))
    }

    /// The line and column of byte `offset`, counting the lines of a JSON Lines file before this case.
    pub fn position(&self, offset: usize) -> Position {
        let position = Position::of(&syntax::with_line_feeds(&self.text), offset);
        Position { line: position.line + self.lines_before, ..position }
    }

    /// The text for a request editor: of a case file only its `request`, and any other form as it is.
    pub fn request_text(&self) -> String {
        if self.form == Form::ServeCommand && Self::parse(&self.text).is_err() {
            return "{}".to_owned();
        }
        if self.form != Form::Case {
            return self.text.clone();
        }
        let written = &self.text[self.request.span.clone()];
        let alone = match written.rsplit_once('\n') {
            Some((_, last)) => written.replace(&format!("\n{}", &last[..last.len() - last.trim_start().len()]), "\n"),
            None => format!("{:#}", self.case.request),
        };
        // Alone, an odd request could be taken for another form and be changed.
        let is_same = |read: Self| (read.case.route, &read.case.request) == (self.case.route, &self.case.request);
        match self.case.route {
            _ if Self::parse(&alone).is_ok_and(is_same) => alone,
            Route::Chat => format!("{{\"request\": {alone}}}"),
            route => format!("{{\"route\": \"{route}\", \"request\": {alone}}}"),
        }
    }
}

/// Each of these leaves the text for [`Reader::document`] to fill in.
impl Document {
    pub(crate) fn of_tree(tree: Node, route: Option<Route>) -> Result<Self, Fault> {
        let root = tree.span.clone();
        if !form::is_case(&tree) {
            return Ok(Self::new(form::normalize(tree, route)?, root));
        }
        let (mut case, request) = Case::read(tree)?;
        case.route = route.unwrap_or(case.route);
        let likely = form::request::route_of(&request);
        let notes = Vec::from_iter((case.route == Route::Chat && likely != Route::Chat).then(|| {
            format!("This case goes to the chat route. Its request looks like one for `\"route\": \"{likely}\"`.")
        }));
        Ok(Self { case, ..Self::new(Normalized { form: Form::Case, route: Route::Chat, request, notes }, root) })
    }

    pub(crate) fn of_request(request: Node, route: Route) -> Result<Self, Fault> {
        let root = request.span.clone();
        Ok(Self::new(form::request::normalize(request, Some(route))?, root))
    }

    pub(crate) fn of_deployment(deployment: Deployment, span: &Span) -> Self {
        let (form, request) = (Form::ServeCommand, Node::implied_object(span, []));
        let mut document = Self::new(Normalized { form, route: Route::Chat, request, notes: Vec::new() }, span.clone());
        document.deploy(deployment);
        document
    }

    pub(crate) fn deploy(&mut self, Deployment { source, server, tokenizer, notes }: Deployment) {
        override_settings(&mut self.case.server, &server);
        self.case.tokenizer = tokenizer.or(self.case.tokenizer.take());
        self.notes.extend(notes);
        self.deployment = Some(source);
    }

    fn new(Normalized { form, route, request, notes }: Normalized, root: Span) -> Self {
        let mut case = Case::new(request.to_value());
        case.route = route;
        let (text, reader) = (String::new(), Reader::default());
        Self { text, reader, lines_before: 0, form, deployment: None, notes, case, request, root, quoting: None }
    }
}

pub(crate) fn check_size(text: &str) -> Result<(), ReadError> {
    if text.len() <= MAX_TEXT_BYTES {
        return Ok(());
    }
    let message = format!("the text has {}, and the limit is {}", megabytes(text.len()), megabytes(MAX_TEXT_BYTES));
    Err(Fault::past_limit(0..0, message).within(text))
}
