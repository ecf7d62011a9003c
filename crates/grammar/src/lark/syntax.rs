//! Reads Lark text into a tree. A newline ends a definition unless the next line starts with `|`.

use serde_json::Value;

use super::common;
use super::terminals;
use super::tree::{Definition, Document, Node, Shape};
use crate::cursor::Cursor;
use crate::ebnf::{self, Attributes};
use crate::error::Fault;
use crate::limits::MAX_DEPTH;

struct Parser<'a> {
    cursor: Cursor<'a>,
    depth: usize,
}

pub(super) fn parse(text: &str) -> Result<Document<'_>, Fault> {
    let mut parser = Parser { cursor: Cursor::new(text), depth: 0 };
    let document = parser.document()?;
    if parser.cursor.peek().is_some() { Err(parser.cursor.fault("this `}` closes nothing")) } else { Ok(document) }
}

impl<'a> Parser<'a> {
    fn document(&mut self) -> Result<Document<'a>, Fault> {
        let mut document = Document::default();
        loop {
            self.skip_lines();
            if matches!(self.cursor.peek(), None | Some('}')) {
                return Ok(document);
            }
            if self.eat("%ignore") {
                document.ignored.push(self.alternatives()?);
            } else if self.eat("%import") {
                self.import(&mut document)?;
            } else if self.eat("%grammar_options") {
                self.options(&mut document)?;
            } else {
                document.definitions.push(self.definition()?);
            }
            if !matches!(self.cursor.peek(), None | Some('\n' | '\r' | '}')) {
                return Err(self.cursor.fault("expected the end of the line"));
            }
        }
    }

    fn import(&mut self, document: &mut Document<'a>) -> Result<(), Fault> {
        self.expect("common")?;
        let is_list = self.eat("(");
        if !is_list {
            self.expect(".")?;
        }
        loop {
            let start = self.cursor.at;
            let imported = self.name()?;
            let source =
                common::pattern(imported).ok_or_else(|| Fault::at(start, format!("`common` has no `{imported}`")))?;
            let name = if !is_list && self.eat("->") { self.name()? } else { imported };
            let body =
                Node { at: start, shape: Shape::Regex { source: source.into(), ignore_case: false, dot_all: false } };
            document.definitions.push(Definition::new(name, start..self.cursor.at, body));
            if !(is_list && self.eat(",")) {
                return if is_list { self.expect(")") } else { Ok(()) };
            }
        }
    }

    fn options(&mut self, document: &mut Document) -> Result<(), Fault> {
        let start = self.cursor.at;
        let options = self.json()?;
        for (name, value) in options.as_object().ok_or_else(|| Fault::at(start, "the options must be an object"))? {
            match (name.as_str(), value) {
                ("allow_initial_skip", &Value::Bool(allowed)) => document.initial_skip |= allowed,
                ("no_forcing" | "allow_invalid_utf8", Value::Bool(false)) => {}
                _ => return Err(Fault::at(start, format!("the option `{name}` is not supported with this value"))),
            }
        }
        Ok(())
    }

    fn definition(&mut self) -> Result<Definition<'a>, Fault> {
        let start = self.cursor.at;
        let _ = self.eat("?") || self.eat("!");
        let mut definition =
            Definition::new(self.name()?, start..start, Node { at: start, shape: Shape::Text(String::new()) });
        if self.eat("[") {
            if definition.is_terminal() {
                return Err(Fault::at(start, "a terminal cannot have attributes"));
            }
            while {
                self.attribute(&mut definition)?;
                self.eat(",")
            } {}
            self.expect("]")?;
        }
        self.expect(":")?;
        definition.body = self.alternatives()?;
        definition.span.end = self.cursor.at;
        Ok(definition)
    }

    fn attribute(&mut self, definition: &mut Definition<'a>) -> Result<(), Fault> {
        let start = self.cursor.at;
        let Attributes { lazy, has_suffix, max_chars, max_tokens } = &mut definition.attributes;
        match (self.name()?, self.eat("=")) {
            ("lazy", false) => *lazy = true,
            ("capture", false) => {}
            ("max_chars", true) => *max_chars = Some(self.number()?),
            ("max_tokens", true) => *max_tokens = Some(self.number()?),
            ("capture" | "stop_capture", true) => drop(self.atom()?),
            ("stop" | "suffix", true) => (*lazy, *has_suffix, definition.suffix) = (true, true, Some(self.atom()?)),
            ("temperature", true) => {
                self.cursor.take_while(|char| char.is_ascii_digit() || "+-.eE".contains(char));
                self.skip();
                definition.has_temperature = true;
            }
            (name, _) => return Err(Fault::at(start, format!("the attribute `{name}` is not supported in this form"))),
        }
        Ok(())
    }

    fn alternatives(&mut self) -> Result<Node<'a>, Fault> {
        self.depth += 1;
        if self.depth > MAX_DEPTH / 2 {
            return Err(Fault::too_deep());
        }
        let (at, mut branches) = (self.cursor.at, Vec::new());
        while branches.is_empty() || self.eat_bar() {
            let (at, mut parts) = (self.cursor.at, Vec::new());
            while !matches!(self.cursor.peek(), None | Some('\n' | '\r' | '|' | ')' | ']' | '}')) {
                if self.eat("->") {
                    self.name()?;
                    break;
                }
                parts.push(self.repeated()?);
            }
            branches.push(Node::of(at, parts, Shape::Sequence));
        }
        self.depth -= 1;
        Ok(Node::of(at, branches, Shape::Choice))
    }

    fn eat_bar(&mut self) -> bool {
        let before = self.cursor;
        self.skip_lines();
        let found = self.eat("|");
        if !found {
            self.cursor = before;
        }
        found
    }

    fn repeated(&mut self) -> Result<Node<'a>, Fault> {
        let body = self.atom()?;
        let start = self.cursor.at;
        let (min, max) = if self.eat("*") {
            (0, None)
        } else if self.eat("+") {
            (1, None)
        } else if self.eat("?") {
            (0, Some(1))
        } else if self.eat("~") {
            let min = self.number()?;
            ebnf::counts(min, Some(if self.eat("..") { self.number()? } else { min }), start)?
        } else if self.eat("{") {
            let min = if self.cursor.peek() == Some(',') { 0 } else { self.number()? };
            let max = if self.eat(",") { self.number().ok() } else { Some(min) };
            self.expect("}")?;
            ebnf::counts(min, max, start)?
        } else {
            return Ok(body);
        };
        Ok(Node { at: body.at, shape: Shape::Repeat { body: Box::new(body), min, max } })
    }

    fn atom(&mut self) -> Result<Node<'a>, Fault> {
        let at = self.cursor.at;
        let shape = if self.eat("(") {
            let group = self.alternatives()?;
            return self.expect(")").map(|()| group);
        } else if self.eat("[") {
            let body = Box::new(self.alternatives()?);
            self.expect("]")?;
            Shape::Repeat { body, min: 0, max: Some(1) }
        } else if self.eat("%json") {
            Shape::Json(Box::new(self.json()?))
        } else if self.eat("%regex") {
            terminals::substring(&self.json()?)
                .ok_or_else(|| Fault::at(at, "`%regex` takes `substring_chars` or `substring_chunks`"))?
        } else if self.eat("%lark") {
            self.expect("{")?;
            let document = self.document()?;
            self.expect("}")?;
            Shape::Nested(Box::new(document))
        } else {
            match self.cursor.peek() {
                Some('"') => self.string_or_range()?,
                Some('/') => terminals::regex(&mut self.cursor)?,
                Some('<') => terminals::tokens(&mut self.cursor)?,
                _ => Shape::Name(self.name()?),
            }
        };
        self.skip();
        Ok(Node { at, shape })
    }

    fn string_or_range(&mut self) -> Result<Shape<'a>, Fault> {
        let start = self.cursor.at;
        let first = terminals::string(&mut self.cursor)?;
        self.skip();
        if !self.eat("..") {
            return Ok(first);
        }
        terminals::range(&first, &terminals::string(&mut self.cursor)?)
            .ok_or_else(|| Fault::at(start, "a range needs two single characters, in order and with no flags"))
    }

    fn json(&mut self) -> Result<Value, Fault> {
        let value = terminals::json(&mut self.cursor)?;
        self.skip();
        Ok(value)
    }

    fn name(&mut self) -> Result<&'a str, Fault> {
        let rest = self.cursor.rest();
        if !rest.starts_with(|char: char| char.is_ascii_alphabetic() || char == '_') {
            return Err(self.cursor.fault("expected a name, a string, a regex or a group"));
        }
        let run = { self.cursor }.take_while(|char| char.is_ascii_alphanumeric() || matches!(char, '_' | '-'));
        let name = run.strip_suffix('-').filter(|name| rest[name.len()..].starts_with("->")).unwrap_or(run);
        self.eat(name);
        Ok(name)
    }

    fn number(&mut self) -> Result<u64, Fault> {
        let number = self.cursor.decimal().ok_or_else(|| self.cursor.fault("expected a number"))?;
        self.skip();
        Ok(number)
    }

    /// Skips spaces and a comment, up to the end of the line.
    fn skip(&mut self) {
        self.cursor.take_while(|char| matches!(char, ' ' | '\t' | '\x0c'));
        if self.cursor.eat("#") || self.cursor.eat("//") {
            self.cursor.take_while(|char| !matches!(char, '\n' | '\r'));
        }
    }

    fn skip_lines(&mut self) {
        self.skip();
        while self.eat("\n") || self.eat("\r") {}
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.cursor.eat(token);
        if found {
            self.skip();
        }
        found
    }

    fn expect(&mut self, token: &str) -> Result<(), Fault> {
        self.cursor.expect(token).map(|()| self.skip())
    }
}
