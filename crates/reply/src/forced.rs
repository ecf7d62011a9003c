//! Forced calls under a parser without a grammar of its own. The server then has the model write plain JSON, and
//! reads that itself: the arguments alone for a named tool, a list of calls for `required`.

use std::ops::Range;

use crate::Rule;
use crate::python::{self, Value};
use crate::scan::{Members, Nesting};
use crate::seam::{Call, Choice, Context, Habits, Log, Message, Outcome, Step, Text, ToolParser};

pub(crate) struct Forced<'a> {
    /// The parser that is passed over still decides whether special tokens show.
    habits: Habits,
    name: Option<&'a str>,
    name_is_sent: bool,
    list: List,
}

impl<'a> Forced<'a> {
    /// The parser that reads this request's calls: `own`, unless the server reads them itself.
    pub(crate) fn instead_of(own: Box<dyn ToolParser + 'a>, cx: &'a Context) -> Box<dyn ToolParser + 'a> {
        let name = match &cx.choice {
            Choice::Named(name) if cx.forces_json => Some(name.as_str()),
            Choice::Required if cx.forces_json => None,
            _ => return own,
        };
        Box::new(Self {
            habits: Habits { is_machine: false, ..own.habits() },
            name,
            name_is_sent: false,
            list: List::default(),
        })
    }
}

impl ToolParser for Forced<'_> {
    fn habits(&self) -> Habits {
        self.habits
    }

    fn whole(&mut self, text: &Text, log: &mut Log) -> Outcome<Option<Message>> {
        if python::strip(text).is_empty() {
            return Ok(Some(Message::default()));
        }
        if let Some(name) = self.name {
            return Ok(Some(Message::call(0, Text::made(name), text.clone())));
        }
        self.list.scan(text, 0);
        let calls = read_list(text, &self.list.entries).unwrap_or_else(|| {
            log.strike(Rule::ForcedCallUnread, text.source(..));
            Vec::new()
        });
        Ok(Some(Message { calls, ..Message::default() }))
    }

    fn step(&mut self, step: Step, _: &mut Log) -> Outcome<Message> {
        if let Some(name) = self.name {
            let name = if std::mem::replace(&mut self.name_is_sent, true) { "" } else { name };
            return Ok(Message::call(0, Text::made(name), step.new_text()));
        }
        self.list.scan(step.text, step.from);
        Ok(Message { calls: self.list.unsent(step.text), ..Message::default() })
    }
}

/// The calls of a complete list. One faulty entry spoils them all.
fn read_list(text: &Text, entries: &[Entry]) -> Option<Vec<Call>> {
    let Value::List(items) = python::loads(text).ok()? else { return None };
    let call = |(item, entry): (&Value, &Entry)| {
        let Value::Str(name) = item.get("name")? else { return None };
        let parameters = item.get("parameters").unwrap_or(&Value::Null);
        let describes = matches!(item.get("description"), None | Some(Value::Null | Value::Str(_)));
        (describes && matches!(parameters, Value::Null | Value::Dict(_))).then_some(())?;
        let source = |range: Option<Range<usize>>| text.source(range.unwrap_or_default());
        let name = Text::rewritten(name, source(entry.name.as_ref().map(|(_, range)| range.clone())));
        let arguments = source(entry.arguments.map(|start| start..entry.arguments_end.unwrap_or(start)));
        Some(Call { index: 0, name, arguments: Text::rewritten(&python::dumps(parameters), arguments) })
    };
    (items.len() == entries.len()).then(|| items.iter().zip(entries).map(call).collect())?
}

/// A list of calls as far as it has come. It is found by its brackets alone, and never checked.
#[derive(Default)]
struct List {
    nesting: Nesting,
    members: Members,
    entries: Vec<Entry>,
    /// The entries before this one have been sent in full.
    first_open: usize,
    is_over: bool,
}

#[derive(Default)]
struct Entry {
    name: Option<(String, Range<usize>)>,
    arguments: Option<usize>,
    arguments_end: Option<usize>,
    /// Where what has been sent of the arguments ends, once the call is announced.
    sent: Option<usize>,
}

impl List {
    fn scan(&mut self, text: &str, from: usize) {
        for (at, character) in text[from..].char_indices().map(|(at, character)| (from + at, character)) {
            if self.is_over {
                return;
            }
            let before = self.nesting;
            self.nesting.step(character);
            match (before.depth, self.nesting.depth, character) {
                (0, 0, _) | (1, 1, _) | (0, 1, '[') => {}
                (1, 2, '{') => {
                    self.entries.push(Entry::default());
                    self.members = Members::new(2);
                }
                (..=1, _, _) => self.is_over = true,
                _ => {
                    let (Some(entry), Some(member)) =
                        (self.entries.last_mut(), self.members.step(at, character, before))
                    else {
                        continue;
                    };
                    match (&text[member.key], member.end) {
                        ("parameters", None) => entry.arguments = Some(member.start),
                        ("parameters", end) => entry.arguments_end = end,
                        ("name", Some(end)) if text[member.start..].starts_with('"') => {
                            entry.name = match python::loads(&text[member.start..end]) {
                                Ok(Value::Str(name)) => Some((name, member.start + 1..end - 1)),
                                _ => None,
                            };
                        }
                        _ => {}
                    }
                }
            }
        }
    }

    /// A call waits for its name and the start of its arguments, and holds up the calls behind it.
    fn unsent(&mut self, text: &Text) -> Vec<Call> {
        let mut calls = Vec::new();
        for (index, entry) in self.entries.iter_mut().enumerate().skip(self.first_open) {
            let (Some((name, place)), Some(start)) = (&entry.name, entry.arguments) else { break };
            self.first_open = index;
            let end = entry.arguments_end.unwrap_or(text.len());
            let arguments = text.slice(entry.sent.unwrap_or(start).min(end)..end);
            match entry.sent.replace(text.len()) {
                None => calls.push(Call {
                    index: index as isize,
                    name: Text::rewritten(name, text.source(place.clone())),
                    arguments,
                }),
                Some(_) if arguments.is_empty() => {}
                Some(_) => calls.push(Call { index: index as isize, name: Text::default(), arguments }),
            }
        }
        calls
    }
}
