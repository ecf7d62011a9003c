//! Streams that close the unfinished JSON at each chunk, and send what two dumps in a row agree on.

use super::object::ends_early;
use super::whole::second_action;
use super::{GRANITE_OPENER, INTERNLM_MARKERS, INTERNLM_OPENER};
use crate::Rule;
use crate::classic::cut::{content_to, lose, more, only, opening, skip_space};
use crate::classic::row::Stream;
use crate::classic::search::Marks;
use crate::classic::sent::Sent;
use crate::python::{self, Member, PartialJson, Sketch, Value};
use crate::seam::{Context, Log, Message, Outcome, Step, Text};

/// The first of `keys` that the object has.
fn member<'a>(json: &'a PartialJson, keys: &[&str]) -> Option<&'a Member> {
    let members = json.items().first().filter(|_| !json.is_list())?;
    keys.iter().find_map(|key| members.iter().rfind(|member| member.key == *key))
}

fn name(json: &PartialJson, text: &Text) -> Option<Text> {
    let member = member(json, &["name"])?;
    let Value::Str(name) = python::loads(&json.sketch_of_whole_strings(member)?.json).ok()? else { return None };
    let source = json.source(member);
    (!name.is_empty()).then(|| Text::rewritten(&name, text.source(source.start + 1..source.end - 1)))
}

fn is_truthy(json: &str) -> bool {
    !["", "{}", "[]", "\"\"", "null", "false", "0", "0.0"].contains(&json)
}

/// Whether a bracket closes nothing, which fails the parser even after the value has ended.
pub(super) fn has_stray_closer(junk: &str) -> bool {
    junk.find(['"', '[', '{', ']', '}']).is_some_and(|at| junk[at..].starts_with([']', '}']))
}

/// The arguments of one call.
#[derive(Default)]
struct Dumps {
    is_named: bool,
    last: Sent,
    sent: Sent,
}

impl Dumps {
    /// Until the name is sent, a string that is still open does not count.
    fn remember(&mut self, json: &PartialJson, arguments: Option<&Member>) {
        let sketch = arguments
            .and_then(|it| if self.is_named { Some(json.sketch(it)) } else { json.sketch_of_whole_strings(it) });
        let sketch = sketch.unwrap_or(Sketch::loose(String::new()));
        self.last.copy(&sketch, sketch.json.len());
    }

    /// How much of `sketch` is safe to send, if it has changed.
    fn agreed(&mut self, sketch: &Sketch) -> Option<usize> {
        let shared = self.last.shared(sketch);
        (is_truthy(self.last.as_str()) && shared < self.last.as_str().len().max(sketch.json.len())).then_some(shared)
    }

    fn strike_empty(&self, json: &PartialJson, arguments: Option<&Member>, text: &Text, log: &mut Log) {
        if let Some(empty) =
            arguments.filter(|it| self.is_named && json.value_end().is_some() && json.sketch(it).json == "{}")
        {
            log.strike(Rule::EmptyArgumentsLost, text.source(json.source(empty)));
        }
    }

    fn unsent(&self, missing: &str) -> Text {
        match python::loads(self.last.as_str()) {
            Ok(Value::Str(string)) => self.sent.rest_of(&string),
            Ok(_) => self.sent.rest_of(self.last.as_str()),
            Err(_) => self.sent.rest_of(missing),
        }
    }
}

/// Granite 20B: objects in a row. It skips an opener's length between two, whatever stands there.
#[derive(Default)]
pub(super) struct Series {
    objects: Vec<PartialJson>,
    /// The call that it follows, and how many times it has moved on, which is fewer if it has jumped over one.
    current: Option<usize>,
    moves: usize,
    dumps: Dumps,
    is_stuck: bool,
}

impl Series {
    fn read(&mut self, text: &str) -> Option<()> {
        loop {
            let gap = match self.objects.last_mut().map(|last| last.read(text).value_end()) {
                None => 0,
                Some(Some(end)) => skip_space(text, end),
                Some(None) => break,
            };
            let end = text[gap..].char_indices().nth(GRANITE_OPENER.len()).map_or(text.len(), |(at, _)| gap + at);
            self.is_stuck |= has_stray_closer(&text[gap..end]);
            match skip_space(text, end) {
                start if start < text.len() => self.objects.push(PartialJson::new(start)),
                _ => break,
            }
        }
        let last = self.objects.last_mut()?;
        self.is_stuck |= last.is_broken();
        (!self.is_stuck && last.close(text, true)).then_some(())
    }

    fn follow(&mut self, text: &Text, log: &mut Log) -> Option<Message> {
        self.read(text)?;
        let newest = self.objects.len() - 1;
        let (index, json) = (self.current.unwrap_or(newest), &self.objects[self.current.unwrap_or(newest)]);
        let arguments = member(json, &["arguments"]);
        let moves_on = self.current != Some(newest);
        self.dumps.strike_empty(json, arguments, text, log);
        let mut piece = None;
        if !moves_on && !self.dumps.is_named {
            piece = name(json, text).map(|name| opening(index, name));
        } else if let Some(arguments) =
            arguments.filter(|it| self.current.is_some() && is_truthy(&json.sketch(it).json))
        {
            (index < self.moves).then_some(())?;
            let sketch = json.sketch(arguments);
            let end = if json.value_end().is_some() { Some(sketch.json.len()) } else { self.dumps.agreed(&sketch) };
            piece = end.map(|end| more(index, self.dumps.sent.send(&sketch, end, text.source(json.source(arguments)))));
        }
        if moves_on {
            (self.current, self.moves, self.dumps) = (Some(newest), self.moves + 1, Dumps::default());
            // What it remembers is still the call before, all of which it has just sent.
            self.dumps.last.copy(&Sketch::loose("\"\"".to_owned()), 2);
        } else {
            self.dumps.remember(json, arguments);
            self.dumps.is_named |= piece.is_some();
        }
        piece.map(only)
    }
}

impl Stream for Series {
    fn step(&mut self, _: &Context, step: Step, log: &mut Log) -> Outcome<Message> {
        if step.text.starts_with(GRANITE_OPENER) || GRANITE_OPENER.starts_with(step.text.as_str()) {
            return Ok(self.follow(step.text, log).unwrap_or_default());
        }
        Ok(Message::content(step.new_text()))
    }

    fn unsent(&mut self, _: &Text) -> Text {
        self.dumps.unsent("{}")
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        match text.find(GRANITE_OPENER) {
            Some(0) if self.is_stuck => log.strike(Rule::StreamStuck, text.source(..)),
            Some(at @ 1..) => log.strike(Rule::CallNotAtStart, text.source(at..)),
            _ => {}
        }
        Message::default()
    }
}

/// InternLM: one object. Its first piece of arguments ends with the chunk's text, wherever the dump has that.
#[derive(Default)]
pub(super) struct Action {
    marks: Marks,
    later: Marks,
    at: usize,
    json: Option<PartialJson>,
    dumps: Dumps,
}

impl Action {
    fn follow(&mut self, step: Step, start: usize, log: &mut Log) -> Option<Message> {
        let text = step.text;
        let body = &text[..self.marks.find(text, INTERNLM_MARKERS[2], start).unwrap_or(text.len())];
        let json = self.json.get_or_insert_with(|| PartialJson::new(start)).read(body);
        (json.close(body, true) && (json.is_whole() || json.value_end().is_none())).then_some(())?;
        let arguments = member(json, &["parameters", "arguments"]);
        self.dumps.strike_empty(json, arguments, text, log);
        let mut piece = None;
        if !self.dumps.is_named {
            piece = name(json, text).map(|name| opening(0, name));
        } else if let Some(arguments) = arguments.filter(|it| is_truthy(&json.sketch(it).json)) {
            let (sketch, new) = (json.sketch(arguments), &text[step.from..]);
            let all = json.is_whole().then_some(sketch.json.len());
            let end = match is_truthy(self.dumps.last.as_str()) {
                true => all.or_else(|| self.dumps.agreed(&sketch)).unwrap_or(0),
                false => sketch.json.find(new).map(|at| at + new.len()).or(all)?,
            };
            piece = Some(more(0, self.dumps.sent.send(&sketch, end, text.source(json.source(arguments)))));
        }
        self.dumps.remember(json, arguments);
        self.dumps.is_named |= piece.is_some();
        piece.map(only)
    }
}

impl Stream for Action {
    fn step(&mut self, _: &Context, step: Step, log: &mut Log) -> Outcome<Message> {
        let text = step.text;
        if self.marks.find(text, INTERNLM_MARKERS[0], 0).is_none() {
            return Ok(Message::content(content_to(text, &mut self.at, text.len())));
        }
        let Some(opener) = self.marks.find(text, INTERNLM_OPENER, self.at) else { return Ok(Message::default()) };
        let start = opener + INTERNLM_OPENER.len();
        if self.later.find(text, INTERNLM_OPENER, start).is_some() {
            return Err(second_action());
        }
        if self.at < opener {
            return Ok(Message::content(content_to(text, &mut self.at, opener)));
        }
        Ok(self.follow(step, start, log).unwrap_or_default())
    }

    fn unsent(&mut self, _: &Text) -> Text {
        self.dumps.unsent("null")
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        if self.json.as_ref().map_or(!text[self.at..].contains(INTERNLM_OPENER), PartialJson::is_broken) {
            lose(Rule::StreamStuck, text, self.at..text.len(), &INTERNLM_MARKERS, log);
        } else if let Some((body, tail)) = text[self.at..].split_once(INTERNLM_MARKERS[2]) {
            let is_cut = body.strip_prefix(INTERNLM_OPENER).is_some_and(|body| ends_early(text, body));
            let (rule, from) =
                if is_cut { (Rule::CloserInValue, self.at) } else { (Rule::TextDropped, text.len() - tail.len()) };
            lose(rule, text, from..text.len(), &INTERNLM_MARKERS, log);
        }
        Message::default()
    }
}
