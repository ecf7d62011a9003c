//! Python expressions made of literals: the arguments of an SDK call, or an object as `print` shows it.
//!
//! A call with keyword arguments reads as an object of them. Nothing is run.

use std::collections::HashMap;

use serde_json::Value;

use super::{literal, python};
use crate::Span;
use crate::error::{Fault, excerpt};
use crate::limits::MAX_NESTING;
use crate::tree::{Kind, Node};

/// How many values variables may stand for in all. Each use is a copy, so a few lines could fill any memory.
const MAX_COPIES: usize = 1_000_000;

/// A keyword argument or a dict's entry.
pub(crate) struct Entry {
    /// Empty for a positional argument, and `**` for unpacked ones.
    pub(crate) name: String,
    pub(crate) value: Result<Node, Fault>,
}

pub(crate) struct Expressions<'a> {
    text: &'a str,
    pub(crate) at: usize,
    pub(crate) variables: HashMap<&'a str, Result<Node, Fault>>,
    /// A printed object may hold things such as `<Color.RED: 1>`, which then read as null.
    printed: bool,
    copies: usize,
}

impl<'a> Expressions<'a> {
    pub(crate) fn of_source(text: &'a str, span: &Span) -> Self {
        Self { text: &text[..span.end], at: span.start, variables: HashMap::new(), printed: false, copies: 0 }
    }

    pub(crate) fn printed(text: &'a str, span: &Span) -> Self {
        Self { printed: true, ..Self::of_source(text, span) }
    }

    pub(crate) fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Skips whitespace and comments.
    pub(crate) fn skip_blanks(&mut self) {
        loop {
            self.at = self.text.len() - self.rest().trim_start().len();
            if !self.rest().starts_with('#') {
                return;
            }
            self.at += python::line(self.rest()).len();
        }
    }

    pub(crate) fn eat(&mut self, mark: &str) -> bool {
        self.skip_blanks();
        self.rest().starts_with(mark).then(|| self.at += mark.len()).is_some()
    }

    /// A name, with any dots in it.
    pub(crate) fn name(&self) -> &'a str {
        let rest = self.rest();
        &rest[..rest.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.').unwrap_or(rest.len())]
    }

    /// Skips a name, a string, a comment or one other character.
    pub(crate) fn skip_token(&mut self) {
        let rest = self.rest();
        self.at += match rest.chars().next() {
            Some('"' | '\'') => string_length(rest).0,
            Some('#') => python::line(rest).len(),
            Some(other) => self.name().len().max(other.len_utf8()),
            None => 0,
        };
    }

    pub(crate) fn value(&mut self, depth: usize) -> Result<Node, Fault> {
        self.skip_blanks();
        let (start, name) = (self.at, self.name());
        if depth > MAX_NESTING {
            return Err(Fault::past_limit(
                start..start,
                format!("values nest more than {MAX_NESTING} deep, which is the limit"),
            ));
        }
        let after_name = &self.rest()[name.len()..];
        let kind = match name {
            "" | "r" | "u" if after_name.starts_with(['"', '\'']) => Kind::Scalar(self.strings()?.into()),
            "" if self.eat("[") => Kind::Array(self.items("]", depth)?),
            "" if self.eat("(") => match self.items(")", depth)? {
                mut one if one.len() == 1 && !self.text[..self.at - 1].trim_end().ends_with(',') => {
                    return Ok(one.remove(0));
                }
                tuple => Kind::Array(tuple),
            },
            "" if self.eat("{") => object(self.entries("}", depth)?)?,
            _ if after_name.starts_with('(') && (self.printed || name == "dict") => {
                self.at += name.len() + 1;
                let mut entries = self.entries(")", depth)?;
                entries.retain(|entry| !self.printed || !entry.name.is_empty());
                object(entries)?
            }
            _ if self.variables.contains_key(name) => return self.variable(name, depth),
            _ => Kind::Scalar(self.scalar()?),
        };
        Ok(Node { kind, span: start..self.at, key: None, written: true })
    }

    /// The entries up to `closer`, whose opener has been read. One that is no literal does not spoil the others.
    pub(crate) fn entries(&mut self, closer: &str, depth: usize) -> Result<Vec<Entry>, Fault> {
        let mut entries = Vec::new();
        while !self.eat(closer) {
            let (start, word) = (self.at, self.name());
            let after_word = self.rest()[word.len()..].trim_start();
            let (name, key) = if self.eat("**") {
                ("**".to_owned(), None)
            } else if closer == "}" {
                let key = self.value(depth + 1)?;
                let span = start..self.at;
                if !self.eat(":") {
                    return Err(self.no_literal(start));
                }
                (key.plain_text(), Some(span))
            } else if !word.is_empty() && after_word.starts_with('=') && !after_word.starts_with("==") {
                self.at = self.text.len() - after_word.len() + 1;
                (word.to_owned(), Some(start..start + word.len()))
            } else {
                (String::new(), None)
            };
            entries.push(Entry { name, value: self.element(closer, depth)?.map(|node| Node { key, ..node }) });
        }
        Ok(entries)
    }

    fn items(&mut self, closer: &str, depth: usize) -> Result<Vec<Node>, Fault> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            items.push(self.element(closer, depth)??);
        }
        Ok(items)
    }

    /// A value and the comma after it. The outer error means that its container never closes.
    fn element(&mut self, closer: &str, depth: usize) -> Result<Result<Node, Fault>, Fault> {
        self.skip_blanks();
        let start = self.at;
        let value = self.value(depth + 1);
        if value.is_ok() && (self.eat(",") || self.rest().starts_with(closer)) {
            return Ok(value);
        }
        let fault = value.err().unwrap_or_else(|| self.no_literal(start));
        self.at = start;
        let mut open = 0_usize;
        while open > 0 || !self.rest().starts_with([',', ')', ']', '}']) {
            match self.rest().chars().next() {
                Some('(' | '[' | '{') => open += 1,
                Some(')' | ']' | '}') => open -= 1,
                Some(_) => {}
                None => {
                    return Err(Fault::new(start..start, format!("the text ends before the `{closer}` after this")));
                }
            }
            self.skip_token();
        }
        let skipped = Node::implied(&(start..self.at), Kind::Scalar(Value::Null));
        if !self.eat(",") && !self.rest().starts_with(closer) {
            return Err(Fault::new(self.at..self.at + 1, format!("this bracket does not match; expected `{closer}`")));
        }
        Ok(if self.printed { Ok(skipped) } else { Err(fault) })
    }

    fn variable(&mut self, name: &'a str, depth: usize) -> Result<Node, Fault> {
        let span = self.at..self.at + name.len();
        let node = self.variables[name].as_ref().map_err(Fault::clone)?;
        let (size, height) = if self.copies > MAX_COPIES { (0, 0) } else { measure(node) };
        self.copies += size;
        if self.copies > MAX_COPIES || depth + height > MAX_NESTING {
            return Err(Fault::past_limit(span, "these variables stand for more than can be read"));
        }
        self.at = span.end;
        Ok(node.clone())
    }

    fn scalar(&mut self) -> Result<Value, Fault> {
        let (start, rest) = (self.at, self.rest());
        let word = &rest[..rest.find(|c: char| !c.is_alphanumeric() && !"_.+-".contains(c)).unwrap_or(rest.len())];
        let value = match word {
            "True" => true.into(),
            "False" => false.into(),
            "None" => Value::Null,
            _ if word.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()) => {
                literal::number(&word.replace('_', ""), &(start..start + word.len()))?.into()
            }
            _ => return Err(self.no_literal(start)),
        };
        self.at += word.len();
        Ok(value)
    }

    /// Strings side by side are one.
    fn strings(&mut self) -> Result<String, Fault> {
        let mut value = String::new();
        loop {
            let prefix = self.name();
            let quoted = &self.rest()[prefix.len()..];
            let (length, Some(inner)) = string_length(quoted) else {
                return Err(Fault::new(self.at..self.at + 1, "this string is never closed"));
            };
            value += &if prefix == "r" { inner.to_owned() } else { literal::python_string(inner) };
            self.at += prefix.len() + length;
            let end = self.at;
            self.skip_blanks();
            let is_near = !self.text[end..self.at].contains('\n') || self.text[..self.at].ends_with([' ', '\t']);
            if !is_near || !self.rest().strip_prefix('r').unwrap_or(self.rest()).starts_with(['"', '\'']) {
                self.at = end;
                return Ok(value);
            }
        }
    }

    pub(crate) fn no_literal(&self, start: usize) -> Fault {
        let rest = &self.text[start..];
        let code = python::line(&rest[..rest.floor_char_boundary(200)]).trim_end_matches([',', ' ']);
        let message = format!("`{}` is computed when the program runs; print its value and paste that", excerpt(code));
        Fault::new(start..start + code.len(), message)
    }
}

/// The entries as an object, with dicts unpacked. The first that is no literal is the error.
pub(crate) fn object(entries: Vec<Entry>) -> Result<Kind, Fault> {
    let mut members = Vec::new();
    for Entry { name, value } in entries {
        match (value?, name.as_str()) {
            (Node { kind: Kind::Object(unpacked), .. }, "**" | "") => members.extend(unpacked),
            (node, "**" | "") => return Err(Fault::new(node.span, "this needs a name, or must be a dict")),
            (node, _) => members.push((name, node)),
        }
    }
    Ok(Kind::object(members))
}

/// How many values a node holds, and how deep.
pub(crate) fn measure(node: &Node) -> (usize, usize) {
    let own = 1 + node.as_str().map_or(0, str::len) / 64;
    node.children().map(measure).fold((own, 1), |(size, height), child| (size + child.0, height.max(child.1 + 1)))
}

/// The length of the string that `text` starts with, and its inside if it is closed.
fn string_length(text: &str) -> (usize, Option<&str>) {
    let quotes = ["\"\"\"", "'''"].into_iter().find(|quotes| text.starts_with(quotes)).unwrap_or(&text[..1]);
    let mut at = quotes.len();
    while let Some(&byte) = text.as_bytes().get(at) {
        if text.as_bytes()[at..].starts_with(quotes.as_bytes()) {
            return (at + quotes.len(), Some(&text[quotes.len()..at]));
        } else if byte == b'\n' && quotes.len() == 1 {
            return (at, None);
        }
        at += if byte == b'\\' { 2 } else { 1 };
    }
    (text.len(), None)
}
