//! Builders for XGrammar's structural-tag formats that remember where each piece came from.
//!
//! Every field is written out, defaults too, as a server sends it.

use maskscope_schema::pointer;
use serde_json::{Map, Value, json};

use crate::anchor::Anchor;
use crate::{Anchors, Part, Tool};

/// A JSON value, with anchors whose pointers are relative to it.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub value: Value,
    anchors: Vec<(String, Anchor)>,
}

impl Node {
    pub fn plain(value: impl Into<Value>) -> Self {
        Self { value: value.into(), anchors: Vec::new() }
    }

    pub fn object<K: AsRef<str>>(members: impl IntoIterator<Item = (K, Self)>) -> Self {
        let (mut map, mut anchors) = (Map::new(), Vec::new());
        for (key, member) in members {
            let step = pointer::escape(key.as_ref());
            anchors.extend(member.anchors.into_iter().map(|(rest, anchor)| (format!("/{step}{rest}"), anchor)));
            map.insert(key.as_ref().to_owned(), member.value);
        }
        Self { value: map.into(), anchors }
    }

    pub fn array(items: impl IntoIterator<Item = Self>) -> Self {
        let (mut values, mut anchors) = (Vec::new(), Vec::new());
        for (i, item) in items.into_iter().enumerate() {
            anchors.extend(item.anchors.into_iter().map(|(rest, anchor)| (format!("/{i}{rest}"), anchor)));
            values.push(item.value);
        }
        Self { value: values.into(), anchors }
    }

    /// A value copied from the request.
    pub fn copy(value: Value, part: Part, pointer: String) -> Self {
        Self::plain(value).anchored("", Anchor::copy_of(part, pointer))
    }

    pub(crate) fn anchored(mut self, pointer: &str, anchor: Anchor) -> Self {
        self.anchors.push((pointer.to_owned(), anchor));
        self
    }

    /// Names this as a part of the family's format.
    pub fn is(self, part: Part) -> Self {
        self.anchored("", Anchor::new(part, None))
    }

    /// Names this as a part that the server derives from the request's value at `pointer`.
    pub fn derived(self, part: Part, pointer: String) -> Self {
        self.anchored("", Anchor::new(part, Some(pointer)))
    }

    /// The finished document, and the map from it back to the request.
    pub fn finish(self) -> (Value, Anchors) {
        (self.value, Anchors::new(self.anchors))
    }

    pub fn of_tool(mut self, tool: &Tool) -> Self {
        for (_, anchor) in &mut self.anchors {
            anchor.location.tool = Some(tool.index);
        }
        self
    }
}

/// A string made of named parts.
#[derive(Clone, Default)]
pub struct Text {
    text: String,
    anchors: Vec<(String, Anchor)>,
}

pub fn text(part: Part, piece: &str) -> Text {
    Text::default().then(part, piece)
}

impl Text {
    pub fn then(self, part: Part, piece: &str) -> Self {
        self.push(piece, Anchor::new(part, None))
    }

    /// Appends the tool's name, spelled as `name`.
    pub fn name(self, tool: &Tool, name: &str) -> Self {
        self.push(name, Anchor::new(Part::ToolName, Some(tool.name_pointer())))
    }

    fn push(mut self, piece: &str, anchor: Anchor) -> Self {
        if !piece.is_empty() {
            let bytes = Some(self.text.len()..self.text.len() + piece.len());
            self.anchors.push((String::new(), Anchor { bytes, ..anchor }));
            self.text.push_str(piece);
        }
        self
    }
}

impl From<Text> for Node {
    fn from(text: Text) -> Self {
        Self { value: text.text.into(), anchors: text.anchors }
    }
}

fn format<const N: usize>(kind: &str, members: [(&str, Node); N]) -> Node {
    Node::object([("type", Node::plain(kind))].into_iter().chain(members))
}

pub fn structural_tag(content: Node) -> Node {
    format("structural_tag", [("format", content)])
}

pub fn constant(value: impl Into<Node>) -> Node {
    format("const_string", [("value", value.into())])
}

pub fn regex(pattern: &str) -> Node {
    format("regex", [("pattern", Node::plain(pattern))])
}

pub fn grammar(source: &str, syntax: &str) -> Node {
    format("grammar", [("grammar", Node::plain(source)), ("syntax", Node::plain(syntax))])
}

pub fn any_text(excludes: &[&str]) -> Node {
    format(
        "any_text",
        [("excludes", Node::plain(excludes)), ("max_tokens", Node::default()), ("max_chars", Node::default())],
    )
}

pub fn json_schema(schema: Node, style: &str) -> Node {
    format(
        "json_schema",
        [
            ("json_schema", schema),
            ("style", Node::plain(style)),
            ("any_order", Node::plain(false)),
            ("max_whitespace_cnt", Node::default()),
            ("excludes", Node::plain(json!([]))),
        ],
    )
}

pub fn sequence(elements: impl IntoIterator<Item = Node>) -> Node {
    format("sequence", [("elements", Node::array(elements))])
}

pub fn or(elements: impl IntoIterator<Item = Node>) -> Node {
    format("or", [("elements", Node::array(elements))])
}

/// An `or`, unless there is just one element.
pub fn any_of(elements: impl IntoIterator<Item = Node>) -> Node {
    match <[Node; 1]>::try_from(Vec::from_iter(elements)) {
        Ok([only]) => only,
        Err(elements) => or(elements),
    }
}

pub fn optional(content: Node) -> Node {
    format("optional", [("content", content)])
}

pub fn star(content: Node) -> Node {
    format("star", [("content", content)])
}

pub fn plus(content: Node) -> Node {
    format("plus", [("content", content)])
}

pub fn tag(begin: impl Into<Node>, content: Node, end: impl Into<Node>) -> Node {
    format("tag", [("begin", begin.into()), ("content", content), ("end", end.into())])
}

/// How many tags a list takes.
#[derive(Clone, Copy, Default)]
pub struct Count {
    pub at_least_one: bool,
    pub at_most_one: bool,
}

pub fn separated(tags: Vec<Node>, separator: &str, count: Count) -> Node {
    format(
        "tags_with_separator",
        [
            ("tags", Node::array(tags)),
            ("separator", text(Part::Separator, separator).into()),
            ("at_least_one", Node::plain(count.at_least_one)),
            ("stop_after_first", Node::plain(count.at_most_one)),
        ],
    )
}

pub fn triggered(triggers: Node, tags: Vec<Node>, count: Count, excludes: &[&str]) -> Node {
    format(
        "triggered_tags",
        [
            ("triggers", triggers),
            ("tags", Node::array(tags)),
            ("at_least_one", Node::plain(count.at_least_one)),
            ("stop_after_first", Node::plain(count.at_most_one)),
            ("excludes", Node::plain(excludes)),
        ],
    )
}
