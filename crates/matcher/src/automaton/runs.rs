//! Finds runs of one character class: string bodies, whitespace, digits, `.{1,200}`.
//!
//! Most of a vocabulary fits inside such a run, and which tokens do depends only on the class and the run's length.
//! Runs are found by following threads, not by matching shapes of grammar, so every way to write one is covered.

use std::ops::RangeInclusive;

use maskscope_grammar::{Expr, ExprId};

use super::{Automaton, Decoder, StackId, State};

/// A run that changes what may follow it more often than this gains nothing from being prepared.
const MAX_EXITS: usize = 6;

/// Names a class within one automaton. Equal classes have equal ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ClassId(u32);

/// What a thread can read before it leaves its class. Lengths count characters, and stop at 255.
pub(crate) struct Run {
    pub(crate) length: u8,
    /// For each range of lengths, the other threads that are alive after so many characters.
    pub(crate) exits: Vec<(RangeInclusive<u8>, State)>,
}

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

    /// The class of a thread of `state` that can read any number of its characters.
    pub(crate) fn endless_class(&mut self, state: State) -> Option<ClassId> {
        (0..self.threads(state).len()).find_map(|position| {
            let thread = self.threads(state)[position];
            self.class_at_start(thread).filter(|&class| self.link(thread, class).next == Some(thread))
        })
    }

    /// Follows a run for at most `longest` characters.
    pub(crate) fn follow_run(&mut self, mut thread: StackId, class: ClassId, longest: u8) -> Option<Run> {
        let mut exits: Vec<(RangeInclusive<u8>, State)> = Vec::new();
        for count in 1..=longest {
            let link = self.link(thread, class);
            let last = if link.next == Some(thread) { u8::MAX } else { count };
            match exits.last_mut() {
                Some((lengths, exit)) if *exit == link.exit => *lengths = *lengths.start()..=last,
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
