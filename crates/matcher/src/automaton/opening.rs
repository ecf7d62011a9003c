//! Finds the states at which a small recursive rule opens, as any JSON value does after a colon.
//!
//! Such a rule is the same in many grammars, and each place that holds it needs dozens of states of its own. Which
//! tokens stay inside it, and what is left of the others, depends on the rule alone.

use maskscope_grammar::{Dialect, Expr, ExprId};
use rustc_hash::FxHashMap;

use super::stack::Frame;
use super::{Automaton, State};

/// A larger rule is unlikely to be met in another grammar.
const MAX_PIECES: usize = 128;

/// The rest of a sequence, which may be empty, and then a piece that may not.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Opening {
    sequence: ExprId,
    at: u32,
    piece: ExprId,
}

/// An opening written out, so that equal outlines match the same texts, whatever their grammars.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Outline(Dialect, Vec<u32>);

impl Automaton {
    /// The opening that a state starts with.
    pub(crate) fn opening(&self, state: State) -> Option<Opening> {
        let (inner, outer) = self.top_frames(state)?;
        let mut piece = *self.rest_of(outer.expr, outer.at)?.first()?;
        // A sequence of one only gives its part another origin.
        while let Some(&[only]) = self.rest_of(piece, 0) {
            piece = only;
        }
        let fits = self.shape.of(piece).shared
            && !self.shape.of(piece).nullable
            && self.rest_of(inner.expr, inner.at)?.iter().all(|&part| self.shape.of(part).nullable);
        fits.then_some(Opening { sequence: inner.expr, at: inner.at, piece })
    }

    /// What follows a state's opening.
    pub(crate) fn after_opening(&mut self, state: State) -> Option<State> {
        let (_, Frame { expr, at, parent }) = self.top_frames(state)?;
        let stack = self.stacks.push(expr, at + 1, parent);
        Some(self.resume(stack))
    }

    /// A state that matches the opening alone, and accepts where that may end.
    pub(crate) fn start_of_opening(&mut self, Opening { sequence, at, piece }: Opening) -> Option<State> {
        let piece = self.stack_of(piece)?;
        let stack = self.stacks.push(sequence, at, piece);
        Some(self.resume(stack))
    }

    /// `None` unless the opening is small, reads only bytes, and its piece holds itself.
    pub(crate) fn outline(&self, Opening { sequence, at, piece }: Opening) -> Option<Outline> {
        let mut writer =
            Writer { pieces: vec![piece], numbers: FxHashMap::default(), words: Vec::new(), recurs: false };
        writer.numbers.reserve(MAX_PIECES);
        writer.numbers.insert(piece, 0);
        writer.parts(self.rest_of(sequence, at)?);
        let mut next = 0;
        while let Some(&id) = writer.pieces.get(next) {
            writer.piece(self.grammar.expr(id)).filter(|()| writer.pieces.len() <= MAX_PIECES)?;
            next += 1;
        }
        writer.recurs.then(|| Outline(self.grammar.dialect(), writer.words))
    }

    fn top_frames(&self, state: State) -> Option<(Frame, Frame)> {
        let inner = self.stacks.top(self.states[state.index()].origin)?;
        Some((inner, self.stacks.top(inner.parent)?))
    }

    fn rest_of(&self, sequence: ExprId, at: u32) -> Option<&[ExprId]> {
        if let Expr::Sequence(parts) = self.grammar.expr(sequence) { parts.get(at as usize..) } else { None }
    }
}

impl Outline {
    pub(crate) fn bytes_used(&self) -> usize {
        size_of_val(&self.1[..])
    }
}

/// Numbers pieces as they are met. Each is written as its kind and its fields, and each list after its length.
struct Writer {
    pieces: Vec<ExprId>,
    numbers: FxHashMap<ExprId, u32>,
    words: Vec<u32>,
    /// Whether some part is the first piece.
    recurs: bool,
}

impl Writer {
    fn piece(&mut self, expr: &Expr) -> Option<()> {
        match expr {
            Expr::Literal(bytes) => {
                self.words.extend([0, bytes.len() as u32]);
                self.words.extend(bytes.iter().copied().map(u32::from));
            }
            Expr::Class(class) => {
                self.words.extend([1, class.negated.into(), class.overlong.into(), class.ranges.len() as u32]);
                self.words.extend(class.ranges.iter().flat_map(|range| [*range.start(), *range.end()]));
            }
            Expr::Sequence(parts) | Expr::Choice(parts) => {
                self.words.push(2 + u32::from(matches!(expr, Expr::Choice(_))));
                self.parts(parts);
            }
            Expr::Repeat { body, min, max } => {
                self.words.extend([4, *min, max.is_some().into(), max.unwrap_or(0)]);
                self.parts(&[*body]);
            }
            Expr::Rule { body, .. } => {
                self.words.push(5);
                self.parts(&[*body]);
            }
            Expr::Token(_) | Expr::Machine(_) => return None,
        }
        Some(())
    }

    fn parts(&mut self, parts: &[ExprId]) {
        self.words.push(parts.len() as u32);
        for &part in parts {
            let number = *self.numbers.entry(part).or_insert_with(|| {
                self.pieces.push(part);
                self.pieces.len() as u32 - 1
            });
            self.recurs |= number == 0;
            self.words.push(number);
        }
    }
}
