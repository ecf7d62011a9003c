//! One thread of the matcher: a piece that may come next, with everything around it named.

use std::ops::Range;

use maskscope_grammar::{Expr, ExprId, Role};
use maskscope_matcher::{Automaton, Expectation, State};
use maskscope_schema::pointer;
use maskscope_serving::{Part, Place};

use crate::sort::sort_by_rank;
use crate::source::{Segment, Source};
use crate::text::quote;
use crate::{Frame, Origin};

const MAX_THREADS: usize = 500;

/// Of a very deep stack only the two ends are kept, or naming every token would take time by the square of its depth.
const OUTER_PIECES: usize = 256;
const INNER_PIECES: usize = 64;

pub const FREE_TEXT: &str = "free text";

/// An [`Expectation`] beside the source map.
#[derive(Clone)]
pub struct Thread<'a> {
    source: &'a Source,
    pub next: Expectation,
}

/// A declared key within the literal that holds it.
pub struct Key {
    pub name: String,
    pub bytes: Range<usize>,
}

impl Source {
    /// The threads that speak for a state: all of them, unless they are very many.
    pub fn threads(&self, automaton: &Automaton, state: State) -> Vec<Thread<'_>> {
        thinned(self.all_threads(automaton, state))
    }

    pub fn all_threads(&self, automaton: &Automaton, state: State) -> Vec<Thread<'_>> {
        let thread = |mut next: Expectation| {
            if next.stack.len() > OUTER_PIECES + INNER_PIECES {
                let middle = OUTER_PIECES..next.stack.len() - INNER_PIECES;
                next.stack.drain(middle.clone());
                next.progress.drain(middle);
            }
            Thread { source: self, next }
        };
        automaton.expected(state).into_iter().map(thread).collect()
    }

    /// The threads that read `byte`, the most telling first.
    pub fn takers(&self, automaton: &Automaton, state: State, byte: u8) -> Vec<Thread<'_>> {
        let mut takers = self.all_threads(automaton, state);
        takers.retain(|thread| thread.next.bytes.contains(byte));
        let mut takers = thinned(takers);
        sort_by_rank(&mut takers, |thread| 2 * u8::from(thread.is_free_text()) + u8::from(thread.is_whitespace()));
        takers
    }
}

/// Thousands of threads are the names of tools or keys, or the values of an `enum`. Tracing each to its source is slow,
/// and an even spread of them has as much in common as they all do.
fn thinned(threads: Vec<Thread<'_>>) -> Vec<Thread<'_>> {
    let (stride, last) = (threads.len().div_ceil(MAX_THREADS), threads.len().saturating_sub(1));
    let is_listed = |thread: &Thread| {
        matches!(thread.source.role(thread.next.expr), Role::Begin | Role::Key | Role::Constant | Role::Text)
    };
    let kept = threads
        .into_iter()
        .enumerate()
        .filter(|(index, thread)| index % stride == 0 || *index == last || !is_listed(thread));
    kept.map(|(_, thread)| thread).take(2 * MAX_THREADS).collect()
}

/// The threads other than optional whitespace, unless that is all there is.
pub fn telling(mut threads: Vec<Thread<'_>>) -> Vec<Thread<'_>> {
    if !threads.iter().all(Thread::is_whitespace) {
        threads.retain(|thread| !thread.is_whitespace());
    }
    threads
}

/// Whether a piece with this role is, or shapes, one JSON value.
pub fn is_value(role: Role) -> bool {
    use Role::*;
    matches!(
        role,
        Object
            | Array
            | String
            | Integer
            | Number
            | Boolean
            | Null
            | Any
            | Union
            | Enum
            | Constant
            | Reference
            | Pattern
            | Format
            | Length
            | Range
    )
}

impl<'a> Thread<'a> {
    /// The piece itself, then those around it.
    pub fn outwards(&self) -> impl DoubleEndedIterator<Item = ExprId> + Clone {
        std::iter::once(self.next.expr).chain(self.next.stack.iter().rev().copied())
    }

    pub fn innermost(&self, roles: &[Role]) -> Option<ExprId> {
        self.outwards().find(|&expr| roles.contains(&self.source.role(expr)))
    }

    /// The role of the nearest piece that has one.
    pub fn role(&self) -> Role {
        self.outwards().map(|expr| self.source.role(expr)).find(|&role| role != Role::Part).unwrap_or(Role::Part)
    }

    pub fn is_whitespace(&self) -> bool {
        self.role() == Role::Whitespace
    }

    pub fn is_free_text(&self) -> bool {
        self.role() == Role::FreeText
    }

    pub fn literal(&self) -> Option<&'a [u8]> {
        self.source.literal(self.next.expr)
    }

    /// What is left of a literal.
    pub fn rest(&self) -> Option<&'a [u8]> {
        self.literal()?.get(self.next.offset..)
    }

    pub fn segments(&self) -> Vec<Segment> {
        self.source.segments(self.next.expr)
    }

    pub fn place(&self) -> Option<Place> {
        let segment = self.segments().into_iter().find(|segment| segment.bytes.contains(&self.next.offset));
        segment.map(|segment| segment.place).or_else(|| self.outwards().find_map(|expr| self.source.place(expr)))
    }

    pub fn tool(&self) -> Option<usize> {
        self.outwards().find_map(|expr| self.source.place(expr)?.tool)
    }

    /// The declared key that this thread spells.
    pub fn key(&self) -> Option<Key> {
        let literal = self.literal()?;
        let name = match self.role() {
            Role::Key => pointer::steps(&self.source.grammar.pointer(self.innermost(&[Role::Key])?)?).next_back()?,
            Role::Text => self.source.property(*self.next.stack.last()?)?,
            _ => return None,
        };
        let quoted = serde_json::Value::from(name.as_str()).to_string();
        let is_framed = |bytes: &Range<usize>| {
            literal[..bytes.start].last().is_none_or(|byte| b"\"=>".contains(byte))
                && literal.get(bytes.end).is_none_or(|byte| b"\"><".contains(byte))
        };
        let bytes = [&quoted[1..quoted.len() - 1], &name].into_iter().find_map(|spelling| {
            let starts = (0..=literal.len()).filter(|&start| literal[start..].starts_with(spelling.as_bytes()));
            starts.map(|start| start..start + spelling.len()).find(is_framed)
        })?;
        Some(Key { name, bytes })
    }

    /// Whether this is the `{` or `[` of an object or array that has not begun.
    fn opens_container(&self) -> bool {
        let is_bracket = self.next.offset == 0 && matches!(self.literal(), Some([b'{' | b'[', ..]));
        is_bracket && matches!(self.role(), Role::Punctuation | Role::Object | Role::Array)
    }

    /// The pieces that describe the value being read or about to begin, innermost first. There are none between values.
    pub fn value_layers(&self) -> Vec<ExprId> {
        let (mut layers, mut opening) = (Vec::new(), self.opens_container());
        for expr in self.outwards() {
            match self.source.role(expr) {
                Role::Key | Role::ExtraKey => return Vec::new(),
                Role::Object | Role::Array if !std::mem::take(&mut opening) => break,
                Role::Property | Role::ExtraProperty | Role::Schema => break,
                role if is_value(role) => layers.push(expr),
                _ => {}
            }
        }
        layers
    }

    /// The innermost object or array that has begun.
    pub fn container(&self) -> Option<ExprId> {
        let containers = self.outwards().filter(|&expr| matches!(self.source.role(expr), Role::Object | Role::Array));
        containers.into_iter().nth(usize::from(self.opens_container()))
    }

    /// What a sentence calls the value that `inner`, one of this thread's pieces, stands for.
    pub fn subject(&self, inner: ExprId) -> String {
        let owner = self.tool().map(|tool| quote(self.source.tool_name(tool)));
        let part = self.source.place(inner).map(|place| place.part);
        match (self.path_to(inner), owner) {
            _ if self.is_envelope(inner) && part == Some(Part::SectionBegin) => "the list of calls".into(),
            _ if self.is_envelope(inner) && self.source.decision().json_fallback => "a call".into(),
            (path, Some(tool)) if path.is_empty() && self.is_in_any(inner) => {
                format!("a value in the arguments of {tool}")
            }
            (path, Some(tool)) if path.is_empty() => format!("the arguments of {tool}"),
            (path, Some(tool)) => format!("{} of {tool}", quote(path)),
            (path, None) if path.is_empty() => "the answer".into(),
            (path, None) => quote(path),
        }
    }

    /// Such as `address.lines[]`.
    pub fn path_to(&self, inner: ExprId) -> String {
        let around: Vec<_> = self.outwards().skip_while(|&expr| expr != inner).skip(1).collect();
        let mut path = String::new();
        for &expr in around.iter().rev() {
            match (self.source.property(expr), self.source.role(expr)) {
                (Some(key), _) => path += &format!(".{key}"),
                _ if self.source.grammar.pointer(expr).is_none() => {}
                (_, Role::ExtraProperty) => path += ".*",
                (_, Role::Array) if !self.is_envelope(expr) => path += "[]",
                _ => {}
            }
        }
        path.strip_prefix('.').unwrap_or(&path).to_owned()
    }

    /// Whether `inner` is nested in a value that no schema describes.
    fn is_in_any(&self, inner: ExprId) -> bool {
        let mut around = self.outwards().skip_while(|&expr| expr != inner).skip(1);
        self.source.grammar.pointer(inner).is_none()
            && around.any(|expr| matches!(self.source.role(expr), Role::Object | Role::Array))
    }

    fn is_envelope(&self, expr: ExprId) -> bool {
        self.source.place(expr).is_some_and(|place| !matches!(place.part, Part::Arguments | Part::Answer))
    }

    /// The call, the properties and the items around this thread, outermost first.
    pub fn frames(&self) -> Vec<Frame> {
        let mut frames = Vec::new();
        if let Some(tool) = self.tool().and_then(|tool| self.source.decision().tools.get(tool)) {
            frames.push(Frame { label: tool.name.clone(), pointer: Some(tool.pointer()) });
        }
        let place = self.place();
        frames.extend(place.map(|place| Frame { label: place.part.label().into(), pointer: None }));
        let container = self.container();
        let begun = self.outwards().filter(|&expr| self.source.role(expr) != Role::Array || container.is_some());
        for expr in begun.rev() {
            let label = match (self.source.property(expr), self.source.role(expr)) {
                (Some(key), _) => key,
                (_, Role::ExtraProperty) => "other key".into(),
                (_, Role::Array) if !self.is_envelope(expr) => "array".into(),
                (_, Role::Rule) => self.rule_name(expr).unwrap_or("rule").into(),
                _ => continue,
            };
            frames.push(Frame { label, pointer: self.source.request_pointer(expr) });
        }
        frames.dedup_by(|inner, outer| inner == outer && inner.label == "rule");
        frames
    }

    fn rule_name(&self, expr: ExprId) -> Option<&'a str> {
        match self.source.grammar.expr(expr) {
            Expr::Rule { name, .. } => Some(name),
            _ => None,
        }
    }

    pub fn origin(&self) -> Origin {
        let place = self.place();
        let part = place.as_ref().map(|place| place.part);
        let value = self.value_layers().last().map(|&outermost| self.path_to(outermost));
        let label = match (self.key(), value) {
            (Some(key), _) => format!("key {}", quote(key.name)),
            _ if self.is_whitespace() => "whitespace".into(),
            (_, Some(path)) if !path.is_empty() => format!("value of {}", quote(path)),
            _ if self.innermost(&[Role::ExtraKey]).is_some() => "undeclared key".into(),
            _ if self.is_free_text() && part != Some(Part::Reasoning) => self.free_text_label(),
            _ => part.map_or("answer", Part::label).into(),
        };
        Origin { pointer: place.and_then(|place| place.pointer), label }
    }

    fn free_text_label(&self) -> String {
        let property = self.outwards().find_map(|expr| self.source.property(expr));
        property.map_or(FREE_TEXT.into(), |key| format!("value of {}", quote(key)))
    }
}
