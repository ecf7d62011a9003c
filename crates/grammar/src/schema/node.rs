//! What XGrammar understands of a subschema, whatever style will write it.

use serde_json::Value;

use super::keywords::{Keyword, Types};
use super::number::{Integers, Numbers};
use crate::origin::Place;

pub(super) struct Node<'a> {
    pub(super) place: Place,
    pub(super) kind: Kind<'a>,
}

pub(super) enum Kind<'a> {
    Any,
    Null,
    Boolean,
    Integer(Integers),
    Number(Box<Numbers>),
    String(Text<'a>),
    Array(Box<Array<'a>>),
    Object(Box<Object<'a>>),
    /// `{"type": "array"}`, with at most annotations beside it.
    BareArray,
    BareObject,
    Const(&'a Value),
    Enum(&'a [Value]),
    /// The branches of the keyword.
    Union(Keyword, Vec<Node<'a>>),
    /// An `allOf` of one.
    Only(Box<Node<'a>>),
    Ref(&'a str),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Count {
    pub(super) min: u32,
    pub(super) max: Option<u32>,
}

impl Count {
    pub(super) fn is_free(self) -> bool {
        self.min == 0 && self.max.is_none()
    }

    /// What is left of the bounds after `done` of the things counted.
    pub(super) fn after(self, done: u32) -> Count {
        Count { min: self.min.saturating_sub(done), max: self.max.map(|max| max.saturating_sub(done)) }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Text<'a> {
    pub(super) pattern: Option<&'a str>,
    pub(super) format: Option<&'a str>,
    pub(super) length: Count,
    pub(super) has_negative_min: bool,
}

#[derive(Default)]
pub(super) struct Array<'a> {
    pub(super) prefix: Vec<Node<'a>>,
    /// The items after the prefix, if any are allowed.
    pub(super) rest: Option<Node<'a>>,
    pub(super) count: Count,
}

#[derive(Default)]
pub(super) struct Object<'a> {
    pub(super) properties: Vec<Property<'a>>,
    /// How many keys `required` lists, declared or not.
    pub(super) required: usize,
    pub(super) patterns: Vec<(&'a str, Node<'a>)>,
    pub(super) names: Option<Node<'a>>,
    /// The values of undeclared keys, if any are allowed.
    pub(super) extra: Option<Node<'a>>,
    pub(super) count: Count,
}

pub(super) struct Property<'a> {
    pub(super) name: &'a str,
    pub(super) required: bool,
    pub(super) value: Node<'a>,
}

impl Node<'_> {
    /// The constants that are the node's only values, if it is made so.
    pub(super) fn constants(&self) -> Option<&[Value]> {
        match self.kind {
            Kind::Const(value) => Some(std::slice::from_ref(value)),
            Kind::Enum(values) => Some(values),
            _ => None,
        }
    }

    /// The types that the node's values may have. `target` answers for a `$ref`.
    pub(super) fn types(&self, target: &impl Fn(&str) -> Types) -> Types {
        match &self.kind {
            Kind::Any => Types::ALL,
            Kind::Null => Types::NULL,
            Kind::Boolean => Types::BOOLEAN,
            Kind::Integer(_) => Types::INTEGER,
            Kind::Number(_) => Types::NUMBER,
            Kind::String(_) => Types::STRING,
            Kind::Array(_) | Kind::BareArray => Types::ARRAY,
            Kind::Object(_) | Kind::BareObject => Types::OBJECT,
            Kind::Const(value) => Types::of(value),
            Kind::Enum(values) => values.iter().map(Types::of).fold(Types::NONE, Types::or),
            Kind::Union(_, branches) => branches.iter().map(|branch| branch.types(target)).fold(Types::NONE, Types::or),
            Kind::Only(node) => node.types(target),
            Kind::Ref(uri) => target(uri),
        }
    }
}
