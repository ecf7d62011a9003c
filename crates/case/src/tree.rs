//! A JSON value in which every node remembers where it was written.
//!
//! Turning a pasted form into a chat request only moves and wraps nodes, so the spans survive it.

use std::collections::HashMap;

use serde_json::Value;

use crate::Span;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    pub(crate) span: Span,
    /// Where the node's key stands, if it is a member of a written object.
    pub(crate) key: Option<Span>,
    /// False for a node that the form implies. Its span is that of whatever implies it.
    pub(crate) written: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Scalar(Value),
    Array(Vec<Node>),
    /// Keys are unique.
    Object(Vec<(String, Node)>),
}

impl Kind {
    /// As in Python, a repeated key keeps its first place and takes its last value.
    pub(crate) fn object(entries: Vec<(String, Node)>) -> Self {
        let mut members: Vec<(String, Node)> = Vec::with_capacity(entries.len());
        let mut seen = HashMap::new();
        for (key, node) in entries {
            let index = *seen.entry(key.clone()).or_insert(members.len());
            match members.get_mut(index) {
                Some((_, earlier)) => *earlier = node,
                None => members.push((key, node)),
            }
        }
        Self::Object(members)
    }
}

impl Node {
    pub(crate) fn implied(span: &Span, kind: Kind) -> Self {
        Self { kind, span: span.clone(), key: None, written: false }
    }

    pub(crate) fn implied_text(span: &Span, text: &str) -> Self {
        Self::implied(span, Kind::Scalar(text.into()))
    }

    pub(crate) fn implied_object<const N: usize>(span: &Span, members: [(&str, Node); N]) -> Self {
        Self::implied(span, Kind::Object(members.into_iter().map(|(key, node)| (key.to_owned(), node)).collect()))
    }

    /// This node as the only member of an implied object.
    pub(crate) fn under(self, key: &str) -> Self {
        Self::implied_object(&self.span.clone(), [(key, self)])
    }

    pub(crate) fn members(&self) -> &[(String, Node)] {
        if let Kind::Object(members) = &self.kind { members } else { &[] }
    }

    pub(crate) fn items(&self) -> Option<&[Node]> {
        if let Kind::Array(items) = &self.kind { Some(items) } else { None }
    }

    pub(crate) fn children(&self) -> impl Iterator<Item = &Node> {
        self.items().unwrap_or_default().iter().chain(self.members().iter().map(|(_, node)| node))
    }

    pub(crate) fn is_object(&self) -> bool {
        matches!(self.kind, Kind::Object(_))
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Scalar(Value::Null))
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        if let Kind::Scalar(value) = &self.kind { value.as_str() } else { None }
    }

    /// A string as it is, and any other value as JSON.
    pub(crate) fn plain_text(&self) -> String {
        self.as_str().map_or_else(|| self.to_value().to_string(), str::to_owned)
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        self.members().iter().find(|(name, _)| name == key).map(|(_, node)| node)
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub(crate) fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    /// The member or item that one step of a JSON Pointer names.
    pub(crate) fn child(&self, step: &str) -> Option<&Node> {
        match self.items() {
            Some(items) => items.get(step.parse::<usize>().ok()?),
            None => self.get(step),
        }
    }

    pub(crate) fn take(&mut self, key: &str) -> Option<Node> {
        let Kind::Object(members) = &mut self.kind else { return None };
        let index = members.iter().position(|(name, _)| name == key)?;
        Some(members.remove(index).1)
    }

    pub(crate) fn put(&mut self, key: &str, node: Node) {
        let Kind::Object(members) = &mut self.kind else { return };
        match members.iter_mut().find(|(name, _)| name == key) {
            Some((_, old)) => *old = node,
            None => members.push((key.to_owned(), node)),
        }
    }

    /// From the start of the key, if there is one, to the end of the value.
    pub(crate) fn extent(&self) -> Span {
        self.key.as_ref().map_or(self.span.start, |key| key.start)..self.span.end
    }

    pub(crate) fn to_value(&self) -> Value {
        match &self.kind {
            Kind::Scalar(value) => value.clone(),
            Kind::Array(items) => items.iter().map(Node::to_value).collect(),
            Kind::Object(members) => members.iter().map(|(key, node)| (key.clone(), node.to_value())).collect(),
        }
    }

    /// The pointer to the innermost written node at `offset`, with its steps reversed.
    pub(crate) fn steps_to(&self, offset: usize) -> Option<Vec<String>> {
        let inner = match &self.kind {
            Kind::Scalar(_) => None,
            Kind::Array(items) => {
                items.iter().enumerate().find_map(|(index, item)| Some((item.steps_to(offset)?, index.to_string())))
            }
            Kind::Object(members) => members.iter().find_map(|(key, node)| Some((node.steps_to(offset)?, key.clone()))),
        };
        match inner {
            Some((mut steps, step)) => {
                steps.push(step);
                Some(steps)
            }
            None => (self.written && self.extent().contains(&offset)).then(Vec::new),
        }
    }
}
