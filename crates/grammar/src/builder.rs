//! The arena that every front end writes into. It keeps the size and the depth within the limits.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::caveat::Hazard;
use crate::class::{CharClass, CharSet};
use crate::dialect::Dialect;
use crate::error::{Error, ErrorKind, Failure, Fault};
use crate::expr::{Expr, ExprId, Grammar, Machine, MachineSource, MachineState, TokenName, TokenSet};
use crate::fate::Ruling;
use crate::limits::{MAX_DEPTH, MAX_SIZE};
use crate::origin::{Origin, Place, Places, Role};
use crate::quirk::Quirk;

pub(crate) const PART: Origin = Role::Part.anywhere();

/// The first expression of every grammar, which matches no bytes.
pub(crate) const EMPTY: ExprId = ExprId(0);

#[derive(Default)]
pub(crate) struct Builder {
    pub(crate) dialect: Dialect,
    exprs: Vec<Expr>,
    origins: Vec<Origin>,
    pub(crate) places: Places,
    pub(crate) rulings: Vec<Ruling>,
    pub(crate) hazards: Vec<(Place, Hazard)>,
    pub(crate) lookaheads: Vec<(ExprId, ExprId)>,
    pub(crate) token_budgets: Vec<(ExprId, u32)>,
    pub(crate) char_budgets: Vec<(ExprId, Vec<u32>)>,
    pub(crate) sources: FxHashMap<ExprId, MachineSource>,
    size: usize,
    depth: usize,
    /// The depth at which the count towards the limit last started.
    base: usize,
}

/// How much has been written.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    exprs: usize,
    rulings: usize,
    hazards: usize,
}

impl Builder {
    /// Makes a grammar of the expression that `root` writes.
    pub(crate) fn build(
        dialect: Dialect,
        root: impl FnOnce(&mut Builder) -> Result<ExprId, Failure>,
    ) -> Result<Grammar, Error> {
        let mut builder = Builder { dialect, ..Builder::default() };
        builder.exprs.reserve(128);
        builder.origins.reserve(128);
        builder.literal("", PART);
        let root = root(&mut builder).map_err(|failure| *failure)?;
        builder.spend(0, Place::ROOT).map_err(|failure| *failure)?;
        if !builder.char_budgets.is_empty() {
            let used = builder.descendants(root);
            builder.char_budgets.retain(|(id, _)| *id == root || used.contains(id));
        }
        let Builder {
            dialect,
            exprs,
            origins,
            places,
            rulings,
            hazards,
            lookaheads,
            token_budgets,
            char_budgets,
            sources,
            ..
        } = builder;
        Ok(Grammar {
            dialect,
            exprs,
            origins,
            places,
            rulings,
            hazards,
            lookaheads,
            token_budgets,
            char_budgets,
            sources,
            root,
        })
    }

    pub(crate) fn push(&mut self, expr: Expr, origin: Origin) -> ExprId {
        self.size += 1;
        self.exprs.push(expr);
        self.origins.push(origin);
        ExprId(self.exprs.len() as u32 - 1)
    }

    pub(crate) fn literal(&mut self, text: impl Into<Vec<u8>>, origin: Origin) -> ExprId {
        let bytes = text.into().into_boxed_slice();
        self.size += bytes.len() / 64;
        self.push(Expr::Literal(bytes), origin)
    }

    pub(crate) fn class(&mut self, set: &CharSet, origin: Origin) -> ExprId {
        // Where negation matters, one range, such as that of `.`, is taken to be written as a range.
        let is_listed = self.dialect.has(Quirk::LooseUtf8) && set.ranges().len() == 1;
        self.push(Expr::Class(if is_listed { CharClass::listing(set) } else { CharClass::of(set, false) }), origin)
    }

    /// Every character but these.
    pub(crate) fn negated_class(&mut self, set: &CharSet) -> ExprId {
        self.push(Expr::Class(CharClass::of(&set.complement(), false)), PART)
    }

    pub(crate) fn tokens(&mut self, tokens: Vec<TokenName>, negated: bool, origin: Origin) -> ExprId {
        self.size += tokens.len();
        self.unchecked_before(Dialect::V0_2_9, "whole tokens", origin.place.unwrap_or(Place::ROOT));
        self.push(Expr::Token(TokenSet { negated, tokens: tokens.into() }), origin)
    }

    pub(crate) fn sequence(&mut self, parts: impl Into<Box<[ExprId]>>, origin: Origin) -> ExprId {
        self.push(Expr::Sequence(parts.into()), origin)
    }

    pub(crate) fn choice(&mut self, alternatives: impl Into<Box<[ExprId]>>, origin: Origin) -> ExprId {
        self.push(Expr::Choice(alternatives.into()), origin)
    }

    /// A sequence with no origin, or its only part.
    pub(crate) fn join(&mut self, parts: Vec<ExprId>) -> ExprId {
        match parts[..] {
            [] => EMPTY,
            [only] => only,
            _ => self.sequence(parts, PART),
        }
    }

    /// A choice with no origin, or its only alternative.
    pub(crate) fn either(&mut self, alternatives: Vec<ExprId>) -> ExprId {
        if let [only] = alternatives[..] { only } else { self.choice(alternatives, PART) }
    }

    pub(crate) fn repeat(&mut self, body: ExprId, min: u32, max: Option<u32>, origin: Origin) -> ExprId {
        self.push(Expr::Repeat { body, min, max }, origin)
    }

    pub(crate) fn star(&mut self, body: ExprId) -> ExprId {
        self.repeat(body, 0, None, PART)
    }

    pub(crate) fn optional(&mut self, body: ExprId) -> ExprId {
        self.repeat(body, 0, Some(1), PART)
    }

    /// Gives a shared piece an origin at one of its uses.
    pub(crate) fn label(&mut self, piece: ExprId, origin: Origin) -> ExprId {
        self.sequence([piece], origin)
    }

    pub(crate) fn machine(&mut self, states: Vec<MachineState>, origin: Origin) -> ExprId {
        self.size += states.iter().map(|state| 1 + state.bytes.len() / 4 + state.calls.len() / 4).sum::<usize>();
        self.push(Expr::Machine(Box::new(Machine { states })), origin)
    }

    /// A rule that may be used before [`Builder::define`] gives it a body.
    pub(crate) fn declare(&mut self, name: &str, origin: Origin) -> ExprId {
        self.push(Expr::Rule { name: name.into(), body: EMPTY }, origin)
    }

    pub(crate) fn define(&mut self, rule: ExprId, definition: ExprId) {
        if let Expr::Rule { body, .. } = &mut self.exprs[rule.index()] {
            *body = definition;
        }
    }

    pub(crate) fn rule(&mut self, name: &str, body: ExprId, origin: Origin) -> ExprId {
        self.push(Expr::Rule { name: name.into(), body }, origin)
    }

    pub(crate) fn set_origin(&mut self, id: ExprId, origin: Origin) {
        self.origins[id.index()] = origin;
    }

    /// Notes that a quirk changes the masks at `place`, and says whether this dialect has it.
    pub(crate) fn meet(&mut self, quirk: Quirk, place: Place) -> bool {
        self.hazards.push((place, Hazard::Quirk(quirk)));
        self.dialect.has(quirk)
    }

    /// Notes a part of the language that is modelled only from the release `since` on.
    pub(crate) fn unchecked_before(&mut self, since: Dialect, what: &'static str, place: Place) {
        self.hazards.extend((self.dialect < since).then_some((place, Hazard::Unchecked(what))));
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark { exprs: self.exprs.len(), rulings: self.rulings.len(), hazards: self.hazards.len() }
    }

    /// Drops the places and fates of what was written since `mark` as a schema that the document does not hold.
    pub(crate) fn disown_since(&mut self, mark: Mark) {
        self.origins[mark.exprs..].iter_mut().for_each(|origin| origin.place = None);
        self.rulings.truncate(mark.rulings);
        self.hazards.truncate(mark.hazards);
    }

    pub(crate) fn role(&self, id: ExprId) -> Role {
        self.origins[id.index()].role
    }

    pub(crate) fn expr(&self, id: ExprId) -> &Expr {
        &self.exprs[id.index()]
    }

    /// The pieces inside `from`, at any depth.
    pub(crate) fn descendants(&self, from: ExprId) -> FxHashSet<ExprId> {
        self.descendants_through(from, |_| usize::MAX)
    }

    /// As [`Builder::descendants`], but only through as many of each piece's first children as `wanted` says.
    pub(crate) fn descendants_through(&self, from: ExprId, wanted: impl Fn(&Expr) -> usize) -> FxHashSet<ExprId> {
        let (mut seen, mut open) = (FxHashSet::default(), vec![from]);
        while let Some(expr) = open.pop().map(|id| self.expr(id)) {
            open.extend(expr.children().take(wanted(expr)).filter(|&child| seen.insert(child)));
        }
        seen
    }

    /// Counts work that is about to be done against the size limit.
    pub(crate) fn spend(&mut self, amount: usize, place: Place) -> Result<(), Failure> {
        self.grow(amount).map_err(|fault| self.error(place, fault))
    }

    /// As [`Builder::spend`], for callers that know no place.
    pub(crate) fn grow(&mut self, amount: usize) -> Result<(), Fault> {
        self.size = self.size.saturating_add(amount);
        if self.size > MAX_SIZE { Err(Fault::too_big()) } else { Ok(()) }
    }

    /// Goes one level deeper. Pair it with [`Builder::leave`], except on the way out with an error.
    pub(crate) fn enter(&mut self, place: Place) -> Result<(), Failure> {
        self.depth += 1;
        if self.depth - self.base > MAX_DEPTH {
            Err(self.error(place, Fault::too_deep()))
        } else {
            self.spend(1, place)
        }
    }

    pub(crate) fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Starts the count towards the depth limit afresh. The caller keeps the stack bounded, and passes the result to
    /// [`Builder::resume_depth`].
    pub(crate) fn restart_depth(&mut self) -> usize {
        std::mem::replace(&mut self.base, self.depth)
    }

    pub(crate) fn resume_depth(&mut self, base: usize) {
        self.base = base;
    }

    pub(crate) fn depth(&self) -> usize {
        self.depth
    }

    pub(crate) fn error(&self, place: Place, Fault { kind, offset, message }: Fault) -> Failure {
        let offset = self.places.span(place).map(|span| span.start).or(offset);
        Box::new(Error { kind, pointer: self.places.pointer(place), offset, message })
    }

    pub(crate) fn refuse(&self, place: Place, message: impl Into<String>) -> Failure {
        self.error(place, Fault::new(ErrorKind::Refused, message))
    }

    /// Refuses the member `key` of the object at `place`.
    pub(crate) fn refuse_key(&mut self, place: Place, key: &str, complaint: &str) -> Failure {
        let place = self.places.key(place, key);
        self.refuse(place, format!("`{key}` {complaint}"))
    }
}
