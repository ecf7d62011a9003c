//! Where each piece of a grammar came from: a place in the compiled document, and the piece's role there.
//!
//! Places form a tree, so naming a child costs one push. A JSON Pointer is only spelled out when someone asks.

use std::num::NonZeroU32;
use std::ops::Range;

use jsonptr::Token;
use serde::{Deserialize, Serialize};

/// What a piece of a grammar is for. Each variant says where its pointer leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Glue with no meaning of its own: see the enclosing piece.
    Part,

    /// A `sequence`, `or`, `optional`, `repeat`, `tags_with_separator` or the like. Points at the format.
    Group,
    /// A `const_string`, or one entry of a choice. Points at the string.
    Text,
    /// Unconstrained text or tokens: `any_text`, `any_tokens`, or the scan for triggers. Points at the format. A
    /// scan reads the trigger itself, then calls the [`Role::Trigger`] piece.
    FreeText,
    /// All that may follow a trigger once it has fired. Points at the trigger.
    Trigger,
    /// A whole tag: begin, content and end. Points at the tag.
    Tag,
    /// A tag's `begin`. After a trigger the literal is only the rest of that string, so align the two at their ends.
    Begin,
    /// A tag's `end`, or one entry of it.
    End,
    /// The `separator` between tags.
    Separator,
    /// A `token` or `exclude_token` format.
    Token,
    /// A whole regex that is not a schema's `pattern`. Points at its string.
    Regex,
    /// A rule of an EBNF or Lark text. Points at the text, and has a span.
    Rule,

    /// A whole JSON Schema: a call's arguments, or an answer. Points at the schema's root.
    Schema,
    /// An object. This and the next seven point at the subschema.
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    Null,
    /// Any value at all.
    Any,
    /// The alternatives of `anyOf`, `oneOf` or a list of types. Points at the keyword.
    Union,
    /// The alternatives of `enum`. Points at the keyword.
    Enum,
    /// A `const`, or one entry of an `enum`. Points at the value.
    Constant,
    /// A `$ref`. Points at the keyword; the pieces inside point into its target.
    Reference,
    /// The characters of a string under `pattern`. Points at the keyword.
    Pattern,
    /// The characters of a string under `format`. Points at the keyword.
    Format,
    /// The characters of a string under a length bound. Points at `maxLength`, or else `minLength`.
    Length,
    /// The digits of a bounded number. Points at the subschema.
    Range,
    /// A declared property, key and value. Points at its entry in `properties`.
    Property,
    /// The literal that holds a declared property's key, with its quotes or markup. Points as the property does.
    Key,
    /// An undeclared property, key and value. Points at the keyword that admits it, or else at the object.
    ExtraProperty,
    /// An undeclared property's key. Points as the property does.
    ExtraKey,
    /// Braces, brackets, commas, colons and quotes, or an XML style's markup.
    Punctuation,
    Whitespace,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    pub(crate) place: Option<Place>,
    pub(crate) role: Role,
}

/// A value in the compiled document, or a span of one of its strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place(NonZeroU32);

impl Place {
    pub(crate) const ROOT: Place = Place(NonZeroU32::MIN);

    /// The origin of a piece that plays `role` here.
    pub(crate) fn with(self, role: Role) -> Origin {
        Origin { place: Some(self), role }
    }
}

impl Role {
    /// The origin of a piece that belongs to whatever encloses it.
    pub(crate) const fn anywhere(self) -> Origin {
        Origin { place: None, role: self }
    }
}

#[derive(Clone, Debug)]
enum Step {
    /// These bytes of [`Places::keys`].
    Key(Range<u32>),
    Index(u32),
    Span(Range<u32>),
}

/// Every place named so far, each as one step from its parent.
#[derive(Clone, Debug, Default)]
pub(crate) struct Places {
    steps: Vec<(Place, Step)>,
    keys: String,
}

impl Places {
    pub(crate) fn key(&mut self, parent: Place, key: &str) -> Place {
        let start = self.keys.len() as u32;
        self.keys.push_str(key);
        self.push(parent, Step::Key(start..self.keys.len() as u32))
    }

    pub(crate) fn index(&mut self, parent: Place, index: usize) -> Place {
        self.push(parent, Step::Index(index as u32))
    }

    pub(crate) fn within(&mut self, text: Place, span: Range<usize>) -> Place {
        self.push(text, Step::Span(span.start as u32..span.end as u32))
    }

    fn push(&mut self, parent: Place, step: Step) -> Place {
        self.steps.push((parent, step));
        Place(Place::ROOT.0.saturating_add(self.steps.len() as u32))
    }

    fn step(&self, place: Place) -> Option<&(Place, Step)> {
        self.steps.get((place.0.get() as usize).checked_sub(2)?)
    }

    pub(crate) fn pointer(&self, place: Place) -> String {
        let steps: Vec<_> = std::iter::successors(self.step(place), |(parent, _)| self.step(*parent)).collect();
        let spelled = steps.iter().rev().map(|(_, step)| match step {
            Step::Key(key) => format!("/{}", Token::new(&self.keys[key.start as usize..key.end as usize]).encoded()),
            Step::Index(index) => format!("/{index}"),
            Step::Span(_) => String::new(),
        });
        spelled.collect()
    }

    pub(crate) fn span(&self, place: Place) -> Option<Range<usize>> {
        match self.step(place)? {
            (_, Step::Span(span)) => Some(span.start as usize..span.end as usize),
            _ => None,
        }
    }
}
