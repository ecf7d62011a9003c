//! The pieces that most families build their tags from.

use serde_json::json;

use crate::syntax::{Arguments, Syntax};
use crate::tag::{Count, Node, Text, any_text, constant, json_schema, separated, sequence, tag, text, triggered};
use crate::{Departures, Family, Part, Tool, ToolChoice};

pub(crate) const THINK: [&str; 2] = ["<think>", "</think>"];

/// The calls that a tag must describe.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Calls<'a> {
    family: &'static Family,
    pub(crate) syntax: &'static Syntax,
    /// The tools that may be called; just one for a named choice.
    pub(crate) tools: &'a [&'a Tool],
    choice: ToolChoice,
    /// Whether every list of calls stops after its first.
    pub single: bool,
    /// Whether the model may also call tools that the server runs itself, which have no schema.
    pub built_in_tools: bool,
    pub departures: Departures,
}

/// Why a tool's schema cannot go into a family's tag.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unbuildable {
    /// A pointer into the request.
    pub pointer: String,
    /// A clause, such as "this property's schema is not an object".
    pub problem: &'static str,
}

impl<'a> Calls<'a> {
    /// Calls to `tools`, which for a named choice is just the chosen one.
    pub fn new(family: &'static Family, tools: &'a [&'a Tool], choice: ToolChoice) -> Self {
        let departures = Departures::default();
        Self { family, syntax: &family.syntax, tools, choice, single: false, built_in_tools: false, departures }
    }

    /// The format of the family's tag for these calls.
    pub fn build(&self) -> Result<Node, Unbuildable> {
        (self.family.build)(self)
    }

    pub(crate) fn is_auto(&self) -> bool {
        self.choice == ToolChoice::Auto
    }

    pub(crate) fn is_named(&self) -> bool {
        matches!(self.choice, ToolChoice::Named(_))
    }

    /// A call's text up to its arguments.
    pub(crate) fn begin(&self, before: Text, tool: &Tool) -> Text {
        let opened = before.then(Part::CallBegin, self.syntax.before_name);
        opened.name(tool, &tool.name).then(Part::ArgumentMarker, self.syntax.after_name)
    }

    pub(crate) fn end(&self) -> Text {
        text(Part::CallEnd, self.syntax.call_end)
    }

    /// The tool's schema if it is held strict, else any arguments.
    pub(crate) fn arguments(&self, tool: &Tool) -> Node {
        let style = match &self.syntax.arguments {
            Arguments::Pairs(pairs) => pairs.style,
            Arguments::Json | Arguments::Enveloped | Arguments::Message => "json",
        };
        match tool.parameters.as_ref().filter(|_| tool.held_strict) {
            Some(schema) => json_schema(tool.schema_node(schema.clone(), ""), style)
                .derived(Part::Arguments, tool.parameters_pointer()),
            None => {
                let is_object = self.departures.free_arguments_are_objects && !tool.held_strict;
                let any = if is_object { json!({"type": "object"}) } else { json!(true) };
                json_schema(Node::plain(any), style).derived(Part::Arguments, tool.pointer())
            }
        }
    }

    pub(crate) fn call_with(&self, tool: &Tool, arguments: Node) -> Node {
        tag(self.begin(Text::default(), tool), arguments, self.end()).of_tool(tool)
    }

    pub(crate) fn call(&self, tool: &Tool) -> Node {
        self.call_with(tool, self.arguments(tool))
    }

    pub(crate) fn each_call(&self) -> Vec<Node> {
        self.tools.iter().map(|tool| self.call(tool)).collect()
    }

    /// One or more calls with nothing but the family's separator between them; one if the choice is named.
    pub(crate) fn list(&self, calls: Vec<Node>) -> Node {
        let count = Count { at_least_one: true, at_most_one: self.single || self.is_named() };
        separated(calls, self.syntax.separator, count)
    }

    /// [`Self::list`], but the bare call if the choice is named.
    pub(crate) fn list_or_named(&self, mut calls: Vec<Node>) -> Node {
        if self.is_named() { calls.swap_remove(0) } else { self.list(calls) }
    }

    /// Free text in which `trigger` commits the model to one of `tags`, if there is a tool to call.
    pub(crate) fn in_text(&self, trigger: &str, tags: Vec<Node>, excludes: &[&str]) -> Node {
        if self.tools.is_empty() {
            return any_text(excludes).is(Part::FreeText);
        }
        let count = Count { at_least_one: !self.is_auto(), at_most_one: self.single };
        triggered(Node::plain(vec![trigger]), tags, count, excludes).is(Part::FreeText)
    }

    /// The shape of families whose calls stand anywhere in the text, with no section around them.
    pub(crate) fn scattered(&self, trigger: &str, excludes: &[&str]) -> Node {
        if self.is_named() || (!self.is_auto() && self.departures.required_takes_no_text) {
            return self.list_or_named(self.each_call());
        }
        self.in_text(trigger, self.each_call(), excludes)
    }

    /// The simplest shape: free text in which the opener starts a call to any of the tools, whatever the choice.
    pub(crate) fn anywhere(&self) -> Node {
        self.in_text(self.syntax.opener, self.each_call(), &[])
    }

    pub(crate) fn section(&self, calls: Node) -> Node {
        tag(text(Part::SectionBegin, self.syntax.section_begin), calls, text(Part::SectionEnd, self.syntax.section_end))
    }

    /// Free text with sections of calls in it.
    pub(crate) fn sections_in_text(&self, calls: Vec<Node>, excludes: &[&str]) -> Node {
        self.in_text(self.syntax.section_begin.trim_end(), vec![self.section(self.list(calls))], excludes)
    }

    /// A section that is the whole output, the template's prefix included.
    pub(crate) fn only_section(&self, calls: Node) -> Node {
        let Syntax { prefix, section_begin, section_end, .. } = self.syntax;
        let begin = text(Part::SectionBegin, &format!("{prefix}{section_begin}"));
        sequence([constant(begin), calls, constant(text(Part::SectionEnd, section_end))])
    }
}
