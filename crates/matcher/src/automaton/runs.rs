//! Finds runs of one character class: string bodies, whitespace, digits, `.{1,200}`.
//!
//! Most of a vocabulary fits inside such a run, and which tokens do depends only on the class and the run's length.
//! Runs are found by following threads, not by matching shapes of grammar, so every way to write one is covered.

use std::ops::RangeInclusive;

use maskscope_grammar::{Expr, ExprId};

use super::stack::Frame;
use super::{Automaton, Decoder, StackId, State};

/// A run that changes what may follow it more often than this gains nothing from being prepared.
const MAX_EXITS: usize = 6;

/// Names a class within one automaton. Equal classes have equal ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ClassId(u32);

/// What a thread can read before it leaves its class. Lengths count characters, and stop at 255.
pub(crate) struct Run {
    pub(crate) length: u8,
    pub(crate) exits: Vec<Exit>,
}

/// A range of lengths, and the other threads that are alive after so many characters.
pub(crate) type Exit = (RangeInclusive<u8>, State);

/// What follows one character of a run.
#[derive(Clone, Copy)]
pub(super) struct Link {
    next: Option<StackId>,
    exit: State,
}

impl Automaton {
    /// The class of a thread that is about to read two or more characters of it.
    pub(crate) fn run_class(&mut self, thread: StackId) -> Option<ClassId> {
        let class = self.class_at_start(thread)?;
        self.link(thread, class).next.map(|_| class)
    }

    /// The run of a state that has nothing else to read but what may follow the run, none of which is of its class.
    /// Its lengths start at 0 if the state can leave it at once.
    pub(crate) fn lone_run(&mut self, state: State, longest: u8) -> Option<(ClassId, u8, Exit)> {
        let (thread, class) = (0..self.threads(state).len()).find_map(|position| {
            let thread = self.threads(state)[position];
            Some((thread, self.run_class(thread)?))
        })?;
        let Run { length, exits } = self.follow_run(thread, class, longest)?;
        let [(lengths, exit)] = <[Exit; 1]>::try_from(exits).ok()?;
        let others = self.threads(state).iter().filter(|&&other| other != thread);
        let first = match self.threads(state).len() {
            1 => *lengths.start(),
            _ if *lengths.start() == 1 && others.eq(self.threads(exit)) => 0,
            _ => return None,
        };
        let is_clear = (self.next_bytes(exit) & self.decoder(class).state(0).first).is_empty();
        is_clear.then_some((class, length, (first..=*lengths.end(), exit)))
    }

    /// Follows a run for at most `longest` characters.
    pub(crate) fn follow_run(&mut self, mut thread: StackId, class: ClassId, longest: u8) -> Option<Run> {
        if let Some(run) = self.counted_run(thread, class) {
            return Some(run);
        }
        let mut exits: Vec<Exit> = Vec::new();
        for count in 1..=longest {
            let link = self.link(thread, class);
            let last = if link.next == Some(thread) { u8::MAX } else { count };
            match exits.last_mut() {
                _ if link.exit == State::STUCK => {}
                Some((lengths, exit)) if *exit == link.exit && *lengths.end() == count - 1 => {
                    *lengths = *lengths.start()..=last
                }
                _ => exits.push((count..=last, link.exit)),
            }
            if exits.len() > MAX_EXITS {
                return None;
            }
            match link.next {
                Some(next) if next != thread => thread = next,
                _ => return Some(Run { length: last, exits }),
            }
        }
        Some(Run { length: u8::MAX, exits })
    }

    /// Reads a repeat of the class off its counter, where following it would build a state for each count.
    fn counted_run(&mut self, thread: StackId, class: ClassId) -> Option<Run> {
        let character = self.frame(thread);
        // The count includes the character that the thread is about to read.
        let Frame { expr, at: count, parent } = self.stacks.top(character.parent)?;
        let &Expr::Repeat { body, min, max } = self.grammar.expr(expr) else { return None };
        let exit = (body == character.expr && max.unwrap_or(min) > 1).then(|| self.resume(parent))?;
        if self.threads(exit).iter().any(|&next| self.class_at_start(next) == Some(class)) {
            return None;
        }
        let until = |bound: u32| u8::try_from(bound.saturating_sub(count) + 1).unwrap_or(u8::MAX);
        let length = max.map_or(u8::MAX, until);
        Some(Run { length, exits: vec![(until(min)..=length, exit)] })
    }

    pub(crate) fn decoder(&self, class: ClassId) -> &Decoder {
        &self.decoders[class.0 as usize]
    }

    /// The decoder of a class that some state has reached.
    #[inline]
    pub(super) fn decoder_of(&self, expr: ExprId) -> &Decoder {
        self.decoder(self.class_of_expr[expr.index()].expect("a state loads its classes"))
    }

    #[inline]
    pub(super) fn load_class(&mut self, expr: ExprId) {
        if let (Expr::Class(class), slot @ None) = (self.grammar.expr(expr), &mut self.class_of_expr[expr.index()]) {
            *slot = Some(self.class_ids.get(class).copied().unwrap_or_else(|| {
                let id = ClassId(self.decoders.len() as u32);
                self.decoders.push(Decoder::new(class, self.grammar.dialect()));
                self.class_ids.insert(class.clone(), id);
                id
            }));
        }
    }

    fn class_at_start(&self, thread: StackId) -> Option<ClassId> {
        let frame = self.frame(thread);
        self.class_of_expr[frame.expr.index()].filter(|_| frame.at == 0)
    }

    fn link(&mut self, thread: StackId, class: ClassId) -> Link {
        if let Some(&known) = self.run_links.get(&thread) {
            return known;
        }
        let after = self.resume(self.frame(thread).parent);
        let mut others = std::mem::take(&mut self.advanced);
        others.clear();
        others.extend_from_slice(self.threads(after));
        let next = others.iter().position(|&other| self.class_at_start(other) == Some(class));
        let link = Link { next: next.map(|index| others.remove(index)), exit: self.subset(&others) };
        self.advanced = others;
        self.run_links.insert(thread, link);
        link
    }
}
