//! What an audit found, as plain values.

use std::fmt;
use std::sync::Arc;

use maskscope_eval::Metric;
use maskscope_serving::Target;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The settings that were judged.
    pub target: Target,
    #[serde(flatten)]
    pub totals: Totals,
    /// The lines that could not be read or judged, which are in no other total.
    pub unread_lines: usize,
    pub by_tool: Vec<Row>,
    pub by_cause: Vec<Row>,
    /// The replies that are not simply sound, the worst class first.
    pub groups: Vec<Group>,
    pub unread: Vec<Unread>,
    /// What differs from the earlier settings, if some were given.
    pub change: Option<Change>,
    pub metrics: Vec<Metric>,
    /// How the thresholds are missed.
    pub failures: Vec<String>,
}

impl Report {
    /// The judged settings, in a few words.
    pub fn settings(&self) -> String {
        describe(&self.target)
    }
}

impl Change {
    /// The earlier settings, in a few words.
    pub fn settings(&self) -> String {
        describe(&self.before)
    }
}

fn describe(target: &Target) -> String {
    let parser = target.flags.tool_call_parser.as_ref().map(|parser| format!(", {parser}"));
    let level =
        target.flags.tool_strict_level.filter(|_| target.has_strict_level()).map(|level| format!(", level {level}"));
    target.title() + &parser.unwrap_or_default() + &level.unwrap_or_default()
}

/// What a reply is, and what the settings would do to it. The worst is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    ValidButBlocked,
    NotPrevented,
    Prevented,
    Sound,
}

impl Class {
    pub const ALL: [Self; 4] = [Self::ValidButBlocked, Self::NotPrevented, Self::Prevented, Self::Sound];

    /// The name in JSON and in thresholds.
    pub fn name(self) -> &'static str {
        ["valid_but_blocked", "not_prevented", "prevented", "sound"][self as usize]
    }

    pub fn label(self) -> &'static str {
        ["Sound, but would be blocked", "Broken, and could still happen", "Broken, and would be prevented", "Sound"]
            [self as usize]
    }

    /// Whether a user is the worse for it.
    pub fn is_harm(self) -> bool {
        matches!(self, Self::ValidButBlocked | Self::NotPrevented)
    }
}

/// How many replies are in each [`Class`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Totals {
    pub sound: usize,
    pub valid_but_blocked: usize,
    pub prevented: usize,
    pub not_prevented: usize,
}

impl Totals {
    pub fn of(&self, class: Class) -> usize {
        [self.valid_but_blocked, self.not_prevented, self.prevented, self.sound][class as usize]
    }

    pub fn judged(&self) -> usize {
        Class::ALL.into_iter().map(|class| self.of(class)).sum()
    }

    pub(crate) fn add(&mut self, group: &Group) {
        *[&mut self.valid_but_blocked, &mut self.not_prevented, &mut self.prevented, &mut self.sound]
            [group.class as usize] += group.count;
    }
}

/// The totals of one tool or one cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Row {
    pub name: String,
    #[serde(flatten)]
    pub totals: Totals,
}

/// The replies that share a class, a tool and a cause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Group {
    pub class: Class,
    /// `None` for replies without a call to a declared tool.
    pub tool: Option<String>,
    /// A broken reply's first symptom, or the kind of reason for which a sound one is masked.
    pub cause: Option<String>,
    pub count: usize,
    pub examples: Vec<Example>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Example {
    #[serde(flatten)]
    pub line: Line,
    /// A sentence on this reply.
    pub message: String,
    /// A case file with the tools, the settings and the reply, but no messages.
    pub case: Value,
}

/// The lines that were left out for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Unread {
    pub reason: String,
    pub count: usize,
    /// The first few.
    pub lines: Vec<Line>,
}

/// The way from earlier settings to the judged ones, counted in replies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    pub before: Target,
    /// Sound replies that are now blocked, and broken ones that are no longer prevented.
    pub introduced: usize,
    pub removed: usize,
    pub unchanged: usize,
    /// The replies that changed, under their new class.
    pub groups: Vec<Group>,
}

/// A line of a log.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Line {
    pub file: Arc<str>,
    /// From 1.
    #[serde(rename = "line")]
    pub number: u64,
}

impl Line {
    pub fn new(file: impl Into<Arc<str>>, number: u64) -> Self {
        Self { file: file.into(), number }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.number)
    }
}
