//! The idioms for free text with triggers, which XGrammar recognizes and turns into a scan:
//!
//! ```text
//! start: (tool_a | tool_b)* tail
//! tool_a: head "..."
//! head[lazy]: TEXT "<trigger>"
//! tail: TEXT
//! ```

use super::tree::{Definition, Node, Shape};
use super::{Compiler, Within};
use crate::builder::EMPTY;
use crate::error::Fault;
use crate::expr::{ExprId, TokenName};
use crate::origin::Role;
use crate::regex::expanded;
use crate::scan::{Scan, TokenScan};

const ANY_TEXT: [&str; 5] = [r"(.|\n)*", r"(\n|.)*", r"(?:.|\n)*", r"(?:\n|.)*", r"[\s\S]*"];

enum Trigger {
    Text(String),
    Tokens(Vec<TokenName>),
}

/// Whether a regex is one of the spellings of any text.
fn is_any_text(source: &str, dot_all: bool) -> bool {
    ANY_TEXT.contains(&source) || (dot_all && source == ".*")
}

impl<'d> Compiler<'d, '_> {
    /// The scan that stands for a rule, if it is the whole idiom or a head on its own.
    pub(super) fn dispatch(&mut self, definition: &'d Definition<'d>) -> Result<Option<ExprId>, Fault> {
        if let Some(trigger) = self.trigger_after_text(definition.body.parts()).filter(|_| definition.attributes.lazy) {
            return self.scan(vec![(trigger, EMPTY)], false).map(Some);
        }
        let Some(tools) = self.tools(definition) else { return Ok(None) };
        let mut calls = Vec::new();
        for (trigger, rest) in tools {
            let parts = self.all(rest, Within::Rule)?;
            calls.push((trigger, self.builder.join(parts)));
        }
        self.scan(calls, true).map(Some)
    }

    fn tools(&self, start: &'d Definition<'d>) -> Option<Vec<(Trigger, &'d [Node<'d>])>> {
        let [Node { shape: Shape::Repeat { body, min: 0, max: None }, .. }, tail] = start.body.parts() else {
            return None;
        };
        if start.name != "start" || !self.is_text(&self.rule(tail)?.body) {
            return None;
        }
        let names = if let Shape::Choice(names) = &body.shape { names } else { std::slice::from_ref(&**body) };
        let tools = names.iter().map(|name| {
            let parts = self.rule(name)?.body.parts();
            let inline = parts.get(..2).and_then(|head| self.trigger_after_text(head));
            match inline {
                Some(tokens @ Trigger::Tokens(_)) => Some((tokens, &parts[2..])),
                _ => Some((self.head(self.rule(parts.first()?)?)?, &parts[1..])),
            }
        });
        tools.collect()
    }

    fn head(&self, head: &Definition) -> Option<Trigger> {
        match (&head.suffix, &head.body.shape) {
            _ if !head.attributes.lazy => None,
            (Some(suffix), _) => self.is_text(&head.body).then(|| trigger(suffix))?,
            (_, Shape::Regex { source, ignore_case: false, .. }) => {
                let literal = ANY_TEXT.iter().find_map(|text| source.strip_prefix(text))?;
                expanded::parse(literal, Default::default())
                    .ok()?
                    .literal()
                    .filter(|text| !text.is_empty())
                    .map(Trigger::Text)
            }
            _ => self.trigger_after_text(head.body.parts()),
        }
    }

    fn trigger_after_text(&self, parts: &[Node]) -> Option<Trigger> {
        let [text, last] = parts else { return None };
        self.is_text(text).then(|| trigger(last))?
    }

    fn rule(&self, node: &Node) -> Option<&'d Definition<'d>> {
        let Shape::Name(name) = node.shape else { return None };
        Some(self.rules.get(name)?.1)
    }

    /// Follows terminals, which are known not to be circular.
    fn is_text<'n>(&'n self, mut node: &'n Node<'n>) -> bool {
        while let Some(terminal) = self.rule(node).filter(|definition| definition.is_terminal()) {
            node = &terminal.body;
        }
        matches!(&node.shape, Shape::Regex { source, dot_all, .. } if is_any_text(source, *dot_all))
    }

    fn scan(&mut self, calls: Vec<(Trigger, ExprId)>, looping: bool) -> Result<ExprId, Fault> {
        let (mut texts, mut tokens) = (Vec::new(), Vec::new());
        for (trigger, body) in &calls {
            match trigger {
                Trigger::Text(text) => texts.push((text.as_bytes(), *body)),
                Trigger::Tokens(listed) => tokens.extend(listed.iter().map(|token| (token.clone(), *body))),
            }
        }
        let origin = Role::FreeText.anywhere();
        match (texts.is_empty(), tokens.is_empty()) {
            (false, false) => Err(Fault::at(0, "the triggers of `start` must be all strings or all tokens")),
            (true, _) => Ok(TokenScan { triggers: tokens, excludes: Vec::new(), looping }.write(self.builder, origin)),
            _ => Scan { triggers: texts, excludes: Vec::new(), looping }
                .write(self.builder, origin)
                .map_err(|_| Fault::too_big()),
        }
    }
}

fn trigger(node: &Node) -> Option<Trigger> {
    match &node.shape {
        Shape::Text(text) if !text.is_empty() => Some(Trigger::Text(text.clone())),
        Shape::Tokens { listed, negated: false } => Some(Trigger::Tokens(listed.clone())),
        _ => None,
    }
}
