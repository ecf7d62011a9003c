//! A regex as an automaton with the same states as XGrammar's, where the states decide the language.
//!
//! XGrammar makes `x?` by joining the first state of `x` to its last with no new state. If `x` starts or ends with a
//! repetition, the join leaks into that loop: `(a+b)?` also matches `a`, and `(\.\d+)?` also matches `5`. Likewise `x{n,}`
//! loops back from every branch of `x` to the end of its first.

use super::Regex;
use crate::builder::{Builder, EMPTY, PART};
use crate::error::Fault;
use crate::expr::{ExprId, MachineState};
use crate::limits::MAX_SIZE;

/// XGrammar copies the body of a repetition up to this count, and keeps a counter past it.
pub(super) const MOST_COPIES: u32 = 128;

#[derive(Clone, Copy)]
pub(super) enum Edge<'r> {
    Empty,
    /// A set of characters, or a repetition that is not copied out.
    Read(&'r Regex),
    /// Part of such a repetition: at least one round of the body, and at most this many.
    Rounds(&'r Regex, Option<u32>),
}

/// Starts at state 0 and ends at state 1.
pub(super) struct Nfa<'r> {
    pub(super) edges: Vec<Vec<(Edge<'r>, usize)>>,
    most_copies: u32,
}

struct Fragment<'r> {
    start: usize,
    /// In the order that XGrammar numbers them.
    ends: Vec<usize>,
    /// A counter at the start, which returns there after each round.
    counter: Option<Edge<'r>>,
}

impl<'r> Nfa<'r> {
    /// With `unrolled`, every edge reads at most one character.
    pub(super) fn new(regex: &'r Regex, unrolled: bool) -> Result<Self, Fault> {
        let most_copies = if unrolled { u32::MAX } else { MOST_COPIES };
        let mut nfa = Nfa { edges: vec![Vec::new(), Vec::new()], most_copies };
        let whole = nfa.fragment(regex)?;
        nfa.join(&[0], whole.start);
        nfa.join(&whole.ends, 1);
        Ok(nfa)
    }

    pub(super) fn write(&self, builder: &mut Builder) -> Result<ExprId, Fault> {
        let mut states = Vec::with_capacity(self.edges.len());
        for (index, edges) in self.edges.iter().enumerate() {
            let mut calls = Vec::with_capacity(edges.len());
            for &(edge, target) in edges {
                let read = match edge {
                    Edge::Empty => EMPTY,
                    Edge::Read(regex) => regex.write_automaton(builder)?,
                    Edge::Rounds(body, max) => {
                        let body = body.write_automaton(builder)?;
                        builder.repeat(body, 1, max, PART)
                    }
                };
                calls.push((read, target as u32));
            }
            builder.grow(1)?;
            states.push(MachineState { accepting: index == 1, bytes: Vec::new(), calls });
        }
        Ok(builder.machine(states, PART))
    }

    fn state(&mut self) -> usize {
        self.edges.push(Vec::new());
        self.edges.len() - 1
    }

    fn join(&mut self, from: &[usize], to: usize) {
        from.iter().for_each(|&state| self.edges[state].push((Edge::Empty, to)));
    }

    fn nothing(&mut self) -> Fragment<'r> {
        let only = self.state();
        Fragment { start: only, ends: vec![only], counter: None }
    }

    fn single(&mut self, regex: &'r Regex, counter: Option<Edge<'r>>) -> Fragment<'r> {
        let (start, end) = (self.state(), self.state());
        self.edges[start].push((Edge::Read(regex), end));
        Fragment { start, ends: vec![end], counter }
    }

    fn fragment(&mut self, regex: &'r Regex) -> Result<Fragment<'r>, Fault> {
        if self.edges.len() > MAX_SIZE / 8 {
            return Err(Fault::too_big());
        }
        Ok(match regex {
            Regex::Chars(_) => self.single(regex, None),
            Regex::Sequence(parts) => {
                let Some((first, others)) = parts.split_first() else { return Ok(self.nothing()) };
                let mut whole = self.fragment(first)?;
                for part in others {
                    let next = self.fragment(part)?;
                    self.join(&std::mem::replace(&mut whole.ends, next.ends), next.start);
                }
                whole
            }
            Regex::Choice(branches) => {
                let mut whole = Fragment { start: self.state(), ends: Vec::new(), counter: None };
                for branch in branches {
                    let branch = self.fragment(branch)?;
                    self.join(&[whole.start], branch.start);
                    whole.ends.extend(branch.ends);
                }
                whole
            }
            Regex::Repeat { body, min, max, counted: true } if max.unwrap_or(*min) > self.most_copies => {
                self.single(regex, Some(Edge::Rounds(body, *max)))
            }
            Regex::Repeat { body, min, max, counted: true } => self.copies(body, *min, *max)?,
            Regex::Repeat { body, min, max, counted: false } => {
                let body = self.fragment(body)?;
                self.operator(body, *min, *max)
            }
        })
    }

    fn operator(&mut self, body: Fragment<'r>, min: u32, max: Option<u32>) -> Fragment<'r> {
        match (min, max) {
            (0, None) => {
                let hub = self.nothing();
                self.join(&[hub.start], body.start);
                self.join(&body.ends, hub.start);
                return hub;
            }
            (_, None) => self.join(&body.ends, body.start),
            _ => self.edges[body.start]
                .extend([Edge::Empty].into_iter().chain(body.counter).map(|edge| (edge, body.ends[0]))),
        }
        body
    }

    fn copies(&mut self, body: &'r Regex, min: u32, max: Option<u32>) -> Result<Fragment<'r>, Fault> {
        if max == Some(0) {
            return Ok(self.nothing());
        }
        let mut whole = self.fragment(body)?;
        let mut last = whole.ends.clone();
        let count = max.unwrap_or(min.max(1) + 1);
        for number in 2..=count {
            let copy = self.fragment(body)?;
            self.join(&last, copy.start);
            if number <= min {
                whole.ends.clear();
            }
            if number == count && max.is_none() {
                self.join(&copy.ends, last[0]);
            }
            whole.ends.extend(&copy.ends);
            last = copy.ends;
        }
        if min == 0 {
            let start = self.state();
            self.join(&[start], whole.start);
            whole.ends.push(start);
            whole = Fragment { start, counter: None, ..whole };
        }
        Ok(whole)
    }
}

impl Regex {
    /// Whether this is an `x?` or an `x{n,}` that may match more than it says.
    pub(super) fn is_leaky(&self) -> bool {
        let body = match self {
            Regex::Repeat { body, max: Some(1), counted: false, .. } => body,
            Regex::Repeat { body, min: ..=MOST_COPIES, max: None, counted: true } => {
                return body.has_several_ends() && body.continues_from_end();
            }
            _ => return false,
        };
        let mut inner = &**body;
        while let Regex::Sequence(parts) = inner
            && let [only] = &parts[..]
        {
            inner = only;
        }
        let is_run = matches!(inner, Regex::Repeat { body, min: 0 | 1, .. } if matches!(**body, Regex::Chars(_)));
        !is_run && (inner.loops_to_start() || inner.continues_from_end())
    }

    /// Whether any part is leaky.
    pub(crate) fn leaks(&self) -> bool {
        match self {
            Regex::Chars(_) => false,
            Regex::Sequence(parts) | Regex::Choice(parts) => parts.iter().any(Regex::leaks),
            Regex::Repeat { body, .. } => self.is_leaky() || body.leaks(),
        }
    }

    fn has_several_ends(&self) -> bool {
        match self {
            Regex::Chars(_) | Regex::Repeat { min: 0, max: None, counted: false, .. } => false,
            Regex::Sequence(parts) => parts.last().is_some_and(Regex::has_several_ends),
            Regex::Choice(_) => true,
            Regex::Repeat { body, min, max, counted } => (*counted && *max != Some(*min)) || body.has_several_ends(),
        }
    }

    fn loops_to_start(&self) -> bool {
        match self {
            Regex::Chars(_) | Regex::Choice(_) => false,
            Regex::Sequence(parts) => parts.first().is_some_and(Regex::loops_to_start),
            Regex::Repeat { body, max, counted: false, .. } => max.is_none() || body.loops_to_start(),
            Regex::Repeat { body, min, max, .. } => {
                max.unwrap_or(*min) > MOST_COPIES || (*min > 0 && body.loops_to_start())
            }
        }
    }

    fn continues_from_end(&self) -> bool {
        match self {
            Regex::Chars(_) | Regex::Repeat { max: Some(0), .. } => false,
            Regex::Sequence(parts) => parts.last().is_some_and(Regex::continues_from_end),
            Regex::Choice(branches) => branches.first().is_some_and(Regex::continues_from_end),
            Regex::Repeat { min, max, .. } if max.unwrap_or(*min) > MOST_COPIES => false,
            Regex::Repeat { body, min, max, .. } => {
                max.is_none_or(|max| max > 1.max(*min)) || body.continues_from_end()
            }
        }
    }
}
