//! The map from a constraint back to the request and to the family's format.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A named part of a model's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    FreeText,
    Reasoning,
    /// A marker that opens or closes a message or a channel.
    Channel,
    SectionBegin,
    CallBegin,
    ToolName,
    CallIndex,
    ArgumentMarker,
    Arguments,
    CallEnd,
    Separator,
    SectionEnd,
    /// What `response_format` or `structured_outputs` describes.
    Answer,
}

impl Part {
    pub fn label(self) -> &'static str {
        match self {
            Self::FreeText => "free text",
            Self::Reasoning => "reasoning",
            Self::Channel => "channel marker",
            Self::SectionBegin => "section begin",
            Self::CallBegin => "begin tag",
            Self::ToolName => "tool name",
            Self::CallIndex => "index",
            Self::ArgumentMarker => "argument marker",
            Self::Arguments => "arguments",
            Self::CallEnd => "end tag",
            Self::Separator => "separator",
            Self::SectionEnd => "section end",
            Self::Answer => "answer",
        }
    }
}

/// Where a piece of the constraint comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    pub part: Part,
    /// The index of the tool whose call this belongs to.
    pub tool: Option<usize>,
    /// A JSON Pointer into the request, unless the piece is the family's own.
    pub pointer: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Anchor {
    /// For a string made of several parts, the bytes that this anchor covers.
    pub(crate) bytes: Option<Range<usize>>,
    pub(crate) location: Location,
    /// Whether the value was copied from the request, so that pointers below it carry over.
    pub(crate) copied: bool,
}

impl Anchor {
    pub(crate) fn new(part: Part, pointer: Option<String>) -> Self {
        Self { bytes: None, location: Location { part, tool: None, pointer }, copied: false }
    }

    pub(crate) fn copy_of(part: Part, pointer: String) -> Self {
        Self { copied: true, ..Self::new(part, Some(pointer)) }
    }
}

/// Maps JSON Pointers into a constraint's document to [`Location`]s.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Anchors(HashMap<String, Vec<Anchor>>);

impl Anchors {
    pub(crate) fn new(anchors: Vec<(String, Anchor)>) -> Self {
        let mut by_pointer: HashMap<_, Vec<_>> = HashMap::new();
        for (pointer, anchor) in anchors {
            by_pointer.entry(pointer).or_default().push(anchor);
        }
        Self(by_pointer)
    }

    /// The location of the value at `pointer`, by its nearest anchored ancestor.
    ///
    /// If that value is a string of several parts, such as a tag's `begin`, `offset` picks one by byte.
    pub fn resolve(&self, pointer: &str, offset: usize) -> Option<Location> {
        let ends = std::iter::once(pointer.len()).chain(pointer.rmatch_indices('/').map(|(at, _)| at));
        let (anchors, rest) = ends.into_iter().find_map(|end| Some((self.0.get(&pointer[..end])?, &pointer[end..])))?;
        let covers = |anchor: &&Anchor| anchor.bytes.as_ref().is_none_or(|bytes| bytes.contains(&offset));
        let anchor = anchors.iter().find(covers).or(anchors.last())?;
        let mut location = anchor.location.clone();
        if let (true, Some(pointer)) = (anchor.copied, &mut location.pointer) {
            pointer.push_str(rest);
        }
        Some(location)
    }

    /// The parts of the string at `pointer`, in order. Empty for any value that the family did not spell out.
    pub fn parts(&self, pointer: &str) -> impl Iterator<Item = (Range<usize>, &Location)> {
        self.0.get(pointer).into_iter().flatten().filter_map(|anchor| Some((anchor.bytes.clone()?, &anchor.location)))
    }
}
