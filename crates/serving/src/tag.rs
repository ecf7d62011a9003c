//! The pieces that most families build their tags from.

use serde_json::Value;

use crate::format::{self, Count, Node, Text, constant, json_schema, sequence, tag, text};
use crate::syntax::{Arguments, Syntax};
use crate::{Part, Tool, ToolChoice, Version};

pub(crate) const THINK: [&str; 2] = ["<think>", "</think>"];

/// The calls that a tag must describe.
pub(crate) struct Calls<'a> {
    pub(crate) syntax: &'static Syntax,
    /// The tools that may be called; just one for a named choice.
    pub(crate) tools: &'a [Tool],
    pub(crate) choice: ToolChoice,
    /// Whether every list of calls stops after its first.
    pub(crate) single: bool,
    pub(crate) version: Version,
}

impl Calls<'_> {
    pub(crate) fn is_auto(&self) -> bool {
        self.choice == ToolChoice::Auto
    }

    pub(crate) fn is_named(&self) -> bool {
        matches!(self.choice, ToolChoice::Named(_))
    }

    /// A call's text up to its arguments.
    pub(crate) fn begin(&self, lead: Text, tool: &Tool) -> Text {
        let opened = lead.then(Part::CallBegin, self.syntax.before_name);
        opened.name(tool, &tool.name).then(Part::ArgumentMarker, self.syntax.after_name)
    }

    pub(crate) fn end(&self) -> Text {
        text(Part::CallEnd, self.syntax.call_end)
    }

    /// The tool's schema if it is held strict, else any arguments.
    pub(crate) fn arguments(&self, tool: &Tool) -> Node {
        let style = match &self.syntax.arguments {
            Arguments::Pairs(pairs) => pairs.style,
            Arguments::Json | Arguments::Enveloped => "json",
        };
        match tool.parameters.as_ref().filter(|_| tool.held_strict) {
            Some(schema) => json_schema(Node::copy(schema.clone(), Part::Arguments, tool.parameters_pointer()), style)
                .derived(Part::Arguments, tool.parameters_pointer()),
            None => json_schema(Node::plain(Value::Bool(true)), style).derived(Part::Arguments, tool.pointer()),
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
        format::separated(calls, self.syntax.separator, count)
    }

    /// [`Self::list`], but the bare call if the choice is named.
    pub(crate) fn list_or_named(&self, mut calls: Vec<Node>) -> Node {
        if self.is_named() { calls.swap_remove(0) } else { self.list(calls) }
    }

    /// Free text in which `trigger` commits the model to one of `tags`.
    pub(crate) fn in_text(&self, trigger: &str, tags: Vec<Node>, excludes: &[&str]) -> Node {
        let count = Count { at_least_one: !self.is_auto(), at_most_one: self.single };
        format::triggered(Node::plain(vec![trigger]), tags, count, excludes).is(Part::FreeText)
    }

    /// The shape of families whose calls stand anywhere in the text, with no section around them.
    pub(crate) fn scattered(&self, trigger: &str, excludes: &[&str]) -> Node {
        if self.is_named() { self.call(&self.tools[0]) } else { self.in_text(trigger, self.each_call(), excludes) }
    }

    pub(crate) fn section(&self, calls: Node) -> Node {
        tag(text(Part::SectionBegin, self.syntax.section_begin), calls, text(Part::SectionEnd, self.syntax.section_end))
    }

    /// Free text with sections of calls in it.
    pub(crate) fn sections_in_text(&self, calls: Vec<Node>, excludes: &[&str]) -> Node {
        self.in_text(self.syntax.section_begin.trim_end(), vec![self.section(self.list(calls))], excludes)
    }

    /// A section that is the whole output, the template's lead included.
    pub(crate) fn only_section(&self, calls: Node) -> Node {
        let Syntax { lead, section_begin, section_end, .. } = self.syntax;
        let begin = text(Part::SectionBegin, &format!("{lead}{section_begin}"));
        sequence([constant(begin), calls, constant(text(Part::SectionEnd, section_end))])
    }
}
