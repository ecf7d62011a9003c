//! Changes to a request that leave the rest of the user's text as it was typed.
//!
//! Each change is made twice: to the request's value, and by splicing the text. The spliced text stands only if
//! it reads back as that value. Otherwise the form cannot say it (a bare list of tools has no `tool_choice`), and
//! the text becomes a chat request, unless that would lose its comments.

mod reorder;

use maskscope_schema::pointer;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::tree::{Kind, Node};
use crate::{Document, Form, Span};

/// A change at a JSON Pointer into the request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Edit {
    /// Replaces the value, or adds it together with any objects that are missing above it.
    Set {
        pointer: String,
        value: Value,
    },
    /// Adds an item to an array, before the index that the pointer ends in, or last for `-`.
    Insert {
        pointer: String,
        value: Value,
    },
    Remove {
        pointer: String,
    },
}

/// The request has no place for an edit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the request cannot be changed at `{pointer}`")]
pub struct EditError {
    pointer: String,
}

impl Document {
    /// The text after the edits, each of which sees the result of the one before.
    pub fn edit(&self, edits: &[Edit]) -> Result<String, EditError> {
        Ok(self.edited(edits)?.text().to_owned())
    }

    /// As [`Document::edit`], read again. The case keeps all but its request, also what was overridden.
    pub fn edited(&self, edits: &[Edit]) -> Result<Self, EditError> {
        let mut document = self.clone();
        let mut edits = edits.iter().peekable();
        while let Some(edit) = edits.next() {
            let moved = edits.peek().and_then(|next| reorder::to_end(&document, edit, next));
            edits.next_if(|_| moved.is_some());
            let changed = moved.or_else(|| edit.apply(&document));
            document = changed.ok_or_else(|| EditError { pointer: edit.pointer().to_owned() })?;
        }
        let request = document.case_mut().request.take();
        *document.case_mut() = self.case().clone();
        document.case_mut().request = request;
        Ok(document)
    }

    /// A changed text, if it is still read for the same route.
    fn reread(&self, text: &str) -> Option<Self> {
        self.reader.document(text).ok().filter(|new| new.case().route == self.case().route)
    }
}

impl Edit {
    fn pointer(&self) -> &str {
        let (Self::Set { pointer, .. } | Self::Insert { pointer, .. } | Self::Remove { pointer }) = self;
        pointer
    }

    /// Makes the change to a request's value.
    pub fn apply_to(&self, request: &mut Value) -> Result<(), EditError> {
        self.change(request).ok_or_else(|| EditError { pointer: self.pointer().to_owned() })
    }

    fn change(&self, request: &mut Value) -> Option<()> {
        let mut steps: Vec<_> = pointer::steps(self.pointer()).collect();
        let last = steps.pop()?;
        let parent = steps.iter().try_fold(request, |value, step| match (value, self) {
            (Value::Array(items), _) => items.get_mut(step.parse::<usize>().ok()?),
            (Value::Object(members), Self::Set { .. }) => Some(members.entry(step).or_insert_with(|| json!({}))),
            (value, _) => value.get_mut(step),
        })?;
        match (self, parent) {
            (Self::Set { value, .. }, Value::Object(members)) => drop(members.insert(last, value.clone())),
            (Self::Set { value, .. }, Value::Array(items)) => {
                *items.get_mut(last.parse::<usize>().ok()?)? = value.clone()
            }
            (Self::Insert { value, .. }, Value::Array(items)) => {
                items.insert(index(&last, items.len())?, value.clone())
            }
            (Self::Remove { .. }, Value::Object(members)) => drop(members.shift_remove(&last)?),
            (Self::Remove { .. }, Value::Array(items)) => {
                drop(items.remove(last.parse().ok().filter(|at| *at < items.len())?))
            }
            _ => return None,
        }
        Some(())
    }

    fn apply(&self, document: &Document) -> Option<Document> {
        let mut wanted = document.case().request.clone();
        self.change(&mut wanted)?;
        let checked = |text: String| document.reread(&text).filter(|new| new.case().request == wanted);
        let in_place = |document: &Document| checked(Splicer::new(document).splice(self)?);
        let rewritten = || {
            let splicer = Splicer::new(document);
            let has_comments = first_comment(&document.text()[document.root.clone()]).is_some();
            (!has_comments && ![Form::ServeCommand, Form::Python].contains(&document.form()))
                .then(|| splicer.replace(&document.root, &format!("{wanted:#}")))
        };
        in_place(document).or_else(|| in_place(&as_request(document)?)).or_else(|| checked(rewritten()?))
    }
}

fn index(step: &str, length: usize) -> Option<usize> {
    if step == "-" { Some(length) } else { step.parse().ok().filter(|index| *index <= length) }
}

/// A bare list of chat tools, wrapped in a request with its comments and layout kept.
fn as_request(document: &Document) -> Option<Document> {
    let tools = &document.text()[document.root.clone()];
    let splicer = Splicer::new(document);
    let (key, end) = (splicer.spell(&"tools".into()), splicer.line_end);
    let request = format!("{{{end}  {key}: {}{end}}}", tools.replace('\n', "\n  "));
    let text = [&document.text()[..document.root.start], &request, &document.text()[document.root.end..]].concat();
    document.reread(&text).filter(|_| document.form() == Form::ChatTools)
}

struct Splicer<'a> {
    document: &'a Document,
    text: &'a str,
    line_end: &'static str,
    /// New values are written `True` and `'text'` where the old ones are, so the text can go back into its program.
    python: bool,
    single_quoted: bool,
}

impl<'a> Splicer<'a> {
    fn new(document: &'a Document) -> Self {
        let text = document.text();
        let written = &text[document.root.clone()];
        let single_quoted = document.quoting.is_none() && written.chars().find(|c| "\"'".contains(*c)) == Some('\'');
        let python = single_quoted
            || document.form() == Form::Python
            || has_python_word(&document.request, text)
            || (document.quoting.is_none() && first_comment(written) == Some('#'));
        Self { document, text, line_end: if text.contains("\r\n") { "\r\n" } else { "\n" }, python, single_quoted }
    }

    fn splice(&self, edit: &Edit) -> Option<String> {
        let steps: Vec<_> = pointer::steps(edit.pointer()).collect();
        let (last, above) = steps.split_last()?;
        let (mut parent, mut depth) = (&self.document.request, 0);
        while let Some(child) = above.get(depth).and_then(|step| parent.child(step)) {
            (parent, depth) = (child, depth + 1);
        }
        let target = parent.child(last).filter(|_| depth == above.len());
        match (edit, target) {
            (Edit::Set { value, .. }, Some(node)) => Some(self.replace(&node.span, &self.spell(value))),
            (Edit::Set { value, .. }, None) => {
                let nested = steps[depth + 1..].iter().rev().fold(value.clone(), |inner, key| json!({key: inner}));
                let key = match self.document.form() {
                    Form::Python if depth == 0 => format!("{}=", steps[0]),
                    _ => format!("{}: ", self.spell(&steps[depth].as_str().into())),
                };
                self.append(parent, &(key + &self.spell(&nested)))
            }
            (Edit::Insert { value, .. }, Some(next)) => {
                let at = next.span.start;
                Some(self.replace(&(at..at), &format!("{},{}", self.spell(value), self.gap_before(next))))
            }
            (Edit::Insert { value, .. }, None) => self.append(parent, &self.spell(value)),
            (Edit::Remove { .. }, node) => Some(self.without(parent, node?)),
        }
    }

    fn replace(&self, span: &Span, new: &str) -> String {
        let new = self.document.quoting.map_or_else(|| new.to_owned(), |quoting| quoting.escape(new));
        [&self.text[..span.start], &new, &self.text[span.end..]].concat()
    }

    /// Adds an entry after the container's last one, and after any comment on that one's line.
    fn append(&self, container: &Node, entry: &str) -> Option<String> {
        let Some(last) = container.children().max_by_key(|node| node.span.end) else {
            let inside = self.text.ceil_char_boundary(container.span.start + 1);
            return container.written.then(|| self.replace(&(inside..inside), entry));
        };
        let (end, gap) = (last.span.end, self.gap_before(last));
        let tail = self.text[end..].lines().next().unwrap_or_default();
        let past_comma = split_trivia(tail).1.strip_prefix(',');
        let ends_in_comment = first_comment(tail).is_some()
            && tail.matches("/*").count() == tail.matches("*/").count()
            && split_trivia(past_comma.unwrap_or(tail)).1.is_empty();
        let has_later_comma = past_comma.is_none() && split_trivia(&self.text[end..]).1.starts_with(',');
        if gap.contains('\n') && self.document.quoting.is_none() && ends_in_comment && !has_later_comma {
            let (before, after) = if past_comma.is_some() { ("", ",") } else { (",", "") };
            return Some(self.replace(&(end..end + tail.len()), &format!("{before}{tail}{gap}{entry}{after}")));
        }
        Some(self.replace(&(end..end), &format!(",{gap}{entry}")))
    }

    /// What parts `node` from the entry before it: a line break with its indentation, or a space.
    fn gap_before(&self, node: &Node) -> String {
        let before = &self.text[..node.extent().start];
        match before[before.trim_end().len()..].rsplit_once('\n') {
            Some((_, indentation)) => format!("{}{indentation}", self.line_end),
            None => " ".to_owned(),
        }
    }

    /// The text without the entry and one comma beside it. Comments around it stay.
    fn without(&self, parent: &Node, node: &Node) -> String {
        let Span { start, end } = node.extent();
        let (before, after) = (self.text[..start].trim_end(), &self.text[end..]);
        let (trivia, next) = split_trivia(after);
        if let Some(rest) = next.strip_prefix(',') {
            let is_alone = self.text[before.len()..start].contains('\n') && rest.starts_with(['\r', '\n']);
            return match trivia.trim() {
                "" if is_alone => [before, rest].concat(),
                _ => [&self.text[..start], [trivia, rest].concat().trim_start()].concat(),
            };
        }
        let previous = parent.children().map(|child| child.span.end).filter(|end| *end <= before.len()).max();
        let (kept, between) = before.split_at(previous.unwrap_or(parent.span.start.min(before.len())));
        // What follows the entry must not slide into a comment on the line above.
        let would_slide = first_comment(between).is_some() && !after.starts_with(['\r', '\n']);
        let gap = if would_slide { &self.text[before.len()..start] } else { "" };
        let (trivia, comma) = split_trivia(between);
        [kept, trivia, comma.strip_prefix(',').unwrap_or(comma), gap, after].concat()
    }

    /// A value on one line.
    fn spell(&self, value: &Value) -> String {
        let list = |parts: Vec<String>| parts.join(", ");
        match value {
            Value::Array(items) => format!("[{}]", list(items.iter().map(|item| self.spell(item)).collect())),
            Value::Object(members) => {
                let member =
                    |(key, value): (&String, _)| format!("{}: {}", self.spell(&key.as_str().into()), self.spell(value));
                format!("{{{}}}", list(members.iter().map(member).collect()))
            }
            Value::Null if self.python => "None".to_owned(),
            Value::Bool(truth) if self.python => if *truth { "True" } else { "False" }.to_owned(),
            Value::String(text) if self.single_quoted && !text.contains(['\'', '"']) => {
                value.to_string().replace('"', "'")
            }
            _ => value.to_string(),
        }
    }
}

/// The whitespace and comments with which `text` starts, and the rest.
fn split_trivia(text: &str) -> (&str, &str) {
    let mut rest = text.trim_start();
    loop {
        let closer = match rest.as_bytes() {
            [b'#', ..] | [b'/', b'/', ..] => "\n",
            [b'/', b'*', ..] => "*/",
            _ => return text.split_at(text.len() - rest.len()),
        };
        rest = rest.split_once(closer).map_or("", |(_, rest)| rest.trim_start());
    }
}

/// The character that opens the first comment in a JSON or Python value.
fn first_comment(value: &str) -> Option<char> {
    let (mut characters, mut quote) = (value.chars(), None);
    while let Some(character) = characters.next() {
        match (quote, character) {
            (_, '\\') => _ = characters.next(),
            (None, '#' | '/') => return Some(character),
            (None, '"' | '\'') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            _ => {}
        }
    }
    None
}

fn has_python_word(node: &Node, text: &str) -> bool {
    match &node.kind {
        Kind::Scalar(_) => node.written && text[node.span.clone()].starts_with(['T', 'F', 'N']),
        _ => node.children().any(|child| has_python_word(child, text)),
    }
}
