//! Reads calls out of a model's output, and writes them, in the markup that a decision calls for.

use std::ops::Range;

use maskscope_formats::Markup;
use serde_json::Value;

use crate::{Call, Constraint, Decision, ReasoningGate, ToolChoice, Written};

impl Decision {
    /// Reads the calls or the answer out of `output`, whatever the grammar said of it. Spans count its bytes.
    ///
    /// This reader forgives stray text and whitespace. It is no model of a server's parsers.
    pub fn read(&self, output: &str) -> Reading {
        let (markup, start) = (self.markup(), self.after_reasoning(output));
        let calls = markup.read_calls(output, start, &self.tools);
        let reply = markup.reply_span(output, start);
        let answer = reply.clone().filter(|_| self.wants_json() && calls.iter().all(|call| call.tool.is_none()));
        let mut prose = reply.map(|span| markup.prose(output, span, &calls)).unwrap_or_default();
        if self.json_fallback && !calls.is_empty() {
            prose = prose.replace(['[', ',', ']'], "").trim().to_owned();
        }
        Reading { answer: answer.map(|span| (span.clone(), Written::json(&output[span]))), prose, calls }
    }

    /// A whole output that calls `name` with `arguments`.
    pub fn write_call(&self, name: &str, arguments: &Value) -> String {
        self.write_calls(&[(name, &self.write_arguments(arguments))])
    }

    /// The arguments alone: JSON, or one element for each where the family has elements.
    pub fn write_arguments(&self, arguments: &Value) -> String {
        if self.writes_elements() { self.markup().write_arguments(arguments) } else { self.write_json(arguments) }
    }

    /// A whole output with these calls, each given as a name and the text of its arguments.
    pub fn write_calls(&self, calls: &[(&str, &str)]) -> String {
        self.opening.to_owned() + &self.markup().write_calls(calls)
    }

    /// A whole output whose answer is `text`.
    pub fn write_answer(&self, text: &str) -> String {
        self.opening.to_owned() + &self.markup().write_answer(text, self.wants_json())
    }

    /// JSON with the usual spaces, unless the server forbids them.
    pub fn write_json(&self, value: &Value) -> String {
        Markup::Json { compact: self.is_compact() }.write_json(value)
    }

    /// Whether arguments are written as elements with bare strings, rather than as JSON.
    pub fn writes_elements(&self) -> bool {
        self.markup().has_elements()
    }

    fn markup(&self) -> Markup {
        let compact = self.is_compact();
        match (self.family, self.tool_choice) {
            (_, ToolChoice::Named(tool)) if self.arguments_alone => Markup::Arguments { tool, compact },
            (Some(family), _) if !self.json_fallback => Markup::Family(family),
            _ => Markup::Json { compact },
        }
    }

    fn is_compact(&self) -> bool {
        matches!(self.constraint, Some(Constraint::Json { compact: true, .. }))
    }

    fn wants_json(&self) -> bool {
        self.answer.as_ref().is_some_and(|answer| answer.schema().is_some())
    }

    fn after_reasoning(&self, output: &str) -> usize {
        match self.reasoning {
            Some(gate) => {
                ReasoningGate { drops_opener: false, ..gate }.grammar_start(output.as_bytes()).unwrap_or(output.len())
            }
            None if !self.opening.is_empty() || output.trim_start().starts_with("<think>") => {
                output.find("</think>").map_or(0, |at| at + "</think>".len())
            }
            None => 0,
        }
    }
}

/// What an output holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reading {
    pub calls: Vec<Call>,
    /// The bytes and value of the JSON answer, for an output without calls to a request with a JSON format.
    pub answer: Option<(Range<usize>, Written)>,
    /// The text outside reasoning, calls and their markers, trimmed.
    pub prose: String,
}

/// Something in an output that a schema in the request has a verdict on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instance<'a> {
    /// The index of the tool called, or `None` for the answer.
    pub tool: Option<usize>,
    /// `None` for a tool without parameters, which takes anything.
    pub schema: Option<&'a Value>,
    /// `None` for broken JSON.
    pub value: Option<&'a Value>,
}

impl Reading {
    /// Each complete call to a declared tool, or else the answer. With none, a schema has no verdict on the output.
    pub fn instances<'a>(&'a self, decision: &'a Decision) -> Vec<Instance<'a>> {
        let value = |written: &'a Written| if let Written::Value(value) = written { Some(value) } else { None };
        let calls = self
            .calls
            .iter()
            .filter(|call| call.arguments != Written::Unfinished && !call.arguments.is_too_deep())
            .filter_map(|call| {
                let schema = decision.tools.get(call.tool?)?.parameters.as_ref();
                Some(Instance { tool: call.tool, schema, value: value(&call.arguments) })
            });
        let answer = self.answer.iter().filter(|(_, written)| !written.is_too_deep()).map(|(_, written)| Instance {
            tool: None,
            schema: decision.answer.as_ref().and_then(|answer| answer.schema()),
            value: value(written),
        });
        calls.chain(answer).collect()
    }
}
