//! Writing one call's keys and values as JSON, with a strike for each that does not arrive as it was meant.

use std::ops::Range;

use indexmap::IndexMap;
use serde_json::Value as Schema;

use crate::classic::cut::{gaps, lose};
use crate::classic::search::Hit;
use crate::python::{self, Value};
use crate::seam::{Context, Log, Text};
use crate::{Rule, typing};

pub(in crate::classic) struct Arguments<'a> {
    /// The tool's schema, or null if the request has no such tool.
    pub(super) parameters: &'a Schema,
    /// Each key with its `"key": value`.
    members: IndexMap<String, Text>,
}

impl<'a> Arguments<'a> {
    pub(in crate::classic) fn of(cx: &'a Context, tool: &str) -> Self {
        Self { parameters: cx.tool(tool).map_or(&Schema::Null, |tool| &tool.parameters), members: IndexMap::new() }
    }

    /// Types a value, and gives its member without keeping it.
    pub(super) fn member(
        &self,
        key: &Text,
        raw: &Text,
        typing: impl Fn(&Schema, &str, &str) -> Value,
        log: &mut Log,
    ) -> Text {
        let value = typing(self.parameters, key, raw);
        let schema = &self.parameters["properties"][key.as_str()];
        let fault = match &value {
            Value::Str(string) if string != raw.as_str() && string == python::strip(raw) => Some(Rule::ValueTrimmed),
            _ => typing::fault_of_text(raw, &value, schema, self.parameters),
        };
        fault.into_iter().for_each(|rule| log.strike(rule, raw.source(..)));
        let mut member = lead(key);
        match value {
            Value::Str(string) => member.push(&quoted(&Text::rewritten(&string, raw.source(..)))),
            value => member.push_rewritten(&python::dumps(&value), raw.source(..)),
        }
        member
    }

    /// A repeated key replaces the earlier value.
    pub(in crate::classic) fn add(
        &mut self,
        key: &Text,
        raw: &Text,
        typing: impl Fn(&Schema, &str, &str) -> Value,
        log: &mut Log,
    ) {
        let member = self.member(key, raw, typing, log);
        if let Some(earlier) = self.members.insert(key.to_string(), member) {
            log.strike(Rule::ArgumentDropped, earlier.source(..));
        }
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.members.contains_key(key)
    }

    pub(in crate::classic) fn json(&self) -> Text {
        let mut json = Text::made("{");
        for (n, member) in self.members.values().enumerate() {
            json.push_made(if n > 0 { ", " } else { "" });
            json.push(member);
        }
        json.push_made("}");
        json
    }
}

pub(super) fn escaped(text: &Text) -> Text {
    Text::rewritten(&python::escaped(text), text.source(..))
}

fn quoted(text: &Text) -> Text {
    let mut quoted = Text::made("\"");
    quoted.push(&escaped(text));
    quoted.push_made("\"");
    quoted
}

/// `"key": `.
pub(super) fn lead(key: &Text) -> Text {
    let mut lead = quoted(key);
    lead.push_made(": ");
    lead
}

/// Strikes what a call's body has besides its pairs. A value's closer there means that a value ended early.
pub(in crate::classic) fn lose_unpaired(
    text: &Text,
    body: Range<usize>,
    pairs: &[Hit],
    closer: &str,
    markup: &[&str],
    log: &mut Log,
) {
    for gap in gaps(body, pairs.iter().map(|pair| pair.all.clone())) {
        let rule = if text[gap.clone()].contains(closer) { Rule::CloserInValue } else { Rule::ArgumentDropped };
        lose(rule, text, gap, markup, log);
    }
}
