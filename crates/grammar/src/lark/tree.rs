//! A Lark grammar as it is written.

use std::ops::Range;

use serde_json::Value;

use crate::class::CharSet;
use crate::ebnf::Attributes;
use crate::expr::TokenName;

#[derive(Default)]
pub(super) struct Document<'a> {
    pub(super) definitions: Vec<Definition<'a>>,
    /// What may follow any lexeme.
    pub(super) ignored: Vec<Node<'a>>,
    /// Whether it may also come first.
    pub(super) initial_skip: bool,
}

pub(super) struct Definition<'a> {
    pub(super) name: &'a str,
    pub(super) span: Range<usize>,
    pub(super) body: Node<'a>,
    pub(super) attributes: Attributes,
    /// The `stop` or `suffix` that ends the rule.
    pub(super) suffix: Option<Node<'a>>,
    pub(super) has_temperature: bool,
}

pub(super) struct Node<'a> {
    pub(super) at: usize,
    pub(super) shape: Shape<'a>,
}

pub(super) enum Shape<'a> {
    Text(String),
    /// One character from each set.
    Chars(Vec<CharSet>),
    Regex {
        source: String,
        ignore_case: bool,
        dot_all: bool,
    },
    Substring(Vec<String>),
    Name(&'a str),
    Tokens {
        listed: Vec<TokenName>,
        negated: bool,
    },
    Json(Box<Value>),
    Nested(Box<Document<'a>>),
    Sequence(Vec<Node<'a>>),
    Choice(Vec<Node<'a>>),
    Repeat {
        body: Box<Node<'a>>,
        min: u32,
        max: Option<u32>,
    },
}

impl<'a> Definition<'a> {
    pub(super) fn new(name: &'a str, span: Range<usize>, body: Node<'a>) -> Self {
        Self { name, span, body, attributes: Attributes::default(), suffix: None, has_temperature: false }
    }

    pub(super) fn is_terminal(&self) -> bool {
        self.name.trim_start_matches('_').starts_with(|char: char| char.is_ascii_uppercase())
    }

    /// Whether ignored text comes only after the whole, and never inside.
    pub(super) fn is_lexeme(&self) -> bool {
        self.is_terminal() || self.attributes.lazy || self.has_temperature
    }
}

impl<'a> Node<'a> {
    /// A sequence or a choice, or its only member.
    pub(super) fn of(at: usize, members: Vec<Node<'a>>, shape: fn(Vec<Node<'a>>) -> Shape<'a>) -> Self {
        <[Node; 1]>::try_from(members).map_or_else(|members| Node { at, shape: shape(members) }, |[only]| only)
    }

    /// The parts of a sequence, or else the node alone.
    pub(super) fn parts(&self) -> &[Node<'a>] {
        if let Shape::Sequence(parts) = &self.shape { parts } else { std::slice::from_ref(self) }
    }
}
