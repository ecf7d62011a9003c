//! The grammar that every front end compiles to: an arena of expressions over bytes and whole tokens.
//!
//! Its meaning is plain. XGrammar's departures from the standards are settled before an expression is built.

use std::ops::{Range, RangeInclusive};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::caveat::Hazard;
use crate::class::CharClass;
use crate::dialect::Dialect;
use crate::fate::{KeywordFate, Ruling};
use crate::origin::{Origin, Place, Places, Role};
use crate::quirk::Quirk;

/// An expression's place in its [`Grammar`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExprId(pub(crate) u32);

impl ExprId {
    /// A dense index, for tables kept beside the grammar.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One piece of a grammar. Pieces may be shared; a cycle always passes through an [`Expr::Rule`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr {
    /// Exactly these bytes, which may be none.
    Literal(Box<[u8]>),
    /// One character.
    Class(CharClass),
    /// One whole token, whatever its bytes.
    Token(TokenSet),
    Sequence(Box<[ExprId]>),
    /// Any one alternative. With none, nothing matches.
    Choice(Box<[ExprId]>),
    /// `body` from `min` to `max` times. Bounds are kept in a counter, so their size costs nothing.
    Repeat {
        body: ExprId,
        min: u32,
        max: Option<u32>,
    },
    /// A named expression, which may refer to itself.
    Rule {
        name: Box<str>,
        body: ExprId,
    },
    /// An explicit automaton, such as the scan of free text for triggers.
    Machine(Box<Machine>),
}

impl Expr {
    pub(crate) fn children(&self) -> impl Iterator<Item = ExprId> {
        let (parts, states): (&[ExprId], &[MachineState]) = match self {
            Expr::Literal(_) | Expr::Class(_) | Expr::Token(_) => (&[], &[]),
            Expr::Sequence(parts) | Expr::Choice(parts) => (parts, &[]),
            Expr::Repeat { body, .. } | Expr::Rule { body, .. } => (std::slice::from_ref(body), &[]),
            Expr::Machine(machine) => (&[], &machine.states),
        };
        parts.iter().copied().chain(states.iter().flat_map(|state| &state.calls).map(|call| call.0))
    }
}

/// Tokens named in a grammar, which a vocabulary later gives ids.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TokenSet {
    /// Whether the set holds every token except those listed.
    pub negated: bool,
    pub tokens: Box<[TokenName]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TokenName {
    Id(u32),
    Text(Box<str>),
}

/// An automaton that starts in state 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    pub states: Vec<MachineState>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MachineState {
    /// Whether the machine may end here.
    pub accepting: bool,
    /// Disjoint byte ranges, each with the state it leads to.
    pub bytes: Vec<(RangeInclusive<u8>, u32)>,
    /// Expressions that may be matched from here, each with the state that follows it.
    pub calls: Vec<(ExprId, u32)>,
}

/// What a machine that reads single bytes was made from. A grammar text cannot spell the machine, but can spell this.
#[derive(Clone, Debug)]
pub(crate) enum MachineSource {
    Scan {
        triggers: Vec<(Box<[u8]>, ExprId)>,
        excludes: Vec<Box<[u8]>>,
        looping: bool,
    },
    Cutoff(Cutoff, ExprId),
    /// A lazy rule that XGrammar takes from Lark only.
    Unspellable,
}

/// The attributes that make a rule end early.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cutoff {
    pub(crate) lazy: bool,
    pub(crate) max_chars: Option<u64>,
}

/// A compiled grammar.
#[derive(Clone, Debug)]
pub struct Grammar {
    pub(crate) dialect: Dialect,
    pub(crate) exprs: Vec<Expr>,
    pub(crate) origins: Vec<Origin>,
    pub(crate) places: Places,
    pub(crate) rulings: Vec<Ruling>,
    pub(crate) hazards: Vec<(Place, Hazard)>,
    pub(crate) lookaheads: Vec<(ExprId, ExprId)>,
    pub(crate) token_budgets: Vec<(ExprId, u32)>,
    pub(crate) char_budgets: Vec<(ExprId, Vec<u32>)>,
    pub(crate) sources: FxHashMap<ExprId, MachineSource>,
    pub(crate) root: ExprId,
}

impl Grammar {
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub fn root(&self) -> ExprId {
        self.root
    }

    pub fn expr(&self, id: ExprId) -> &Expr {
        &self.exprs[id.index()]
    }

    /// Every expression, in the order of [`ExprId::index`].
    pub fn ids(&self) -> impl ExactSizeIterator<Item = ExprId> + use<> {
        (0..self.exprs.len() as u32).map(ExprId)
    }

    /// Rules with a lookahead assertion, each with the expression that is said to follow it.
    ///
    /// XGrammar trusts the assertion when it computes a mask: a token that starts directly in the rule, and not in a
    /// rule nested in it, may run past the rule's end only with bytes that agree with the expression. Where it is
    /// false, such a token is masked although its bytes are in the language.
    pub fn lookaheads(&self) -> &[(ExprId, ExprId)] {
        &self.lookaheads
    }

    /// Rules with `max_tokens`, each with its limit. Once so many tokens have started inside the rule, no more may,
    /// unless nothing else can come next.
    pub fn token_budgets(&self) -> &[(ExprId, u32)] {
        &self.token_budgets
    }

    /// The pieces in use that have `max_chars`, each with its machine's states that are out of characters, in order.
    /// From such a state a token may still finish its last character, and the machine then ends with the token.
    pub fn char_budgets(&self) -> &[(ExprId, Vec<u32>)] {
        &self.char_budgets
    }

    /// Whether a stop token is also allowed where reading it, like any other token, would complete the grammar.
    pub fn reads_stop_tokens(&self) -> bool {
        !self.dialect.has(Quirk::StopsOnlyAtEnd)
    }

    /// Whether some token is named by its text, which XGrammar refuses unless it is given a tokenizer.
    pub fn names_tokens_by_text(&self) -> bool {
        let by_text = |set: &TokenSet| set.tokens.iter().any(|token| matches!(token, TokenName::Text(_)));
        self.exprs.iter().any(|expr| matches!(expr, Expr::Token(set) if by_text(set)))
    }

    /// What the expression is for.
    pub fn role(&self, id: ExprId) -> Role {
        self.origins[id.index()].role
    }

    /// The JSON Pointer, into the compiled document, of what the expression came from. A bare regex or EBNF text is
    /// the pointer `""`.
    ///
    /// Pieces that many places share, such as whitespace or the inside of a plain string, have none: they belong to
    /// the nearest enclosing piece that has one.
    pub fn pointer(&self, id: ExprId) -> Option<String> {
        self.origins[id.index()].place.map(|place| self.places.pointer(place))
    }

    /// For a piece of a regex or a grammar text, its bytes within the string at [`Grammar::pointer`].
    pub fn span(&self, id: ExprId) -> Option<Range<usize>> {
        self.places.span(self.origins[id.index()].place?)
    }

    /// The expressions directly inside this one, in order.
    pub fn children(&self, id: ExprId) -> Vec<ExprId> {
        let (expr, mut seen) = (self.expr(id), FxHashSet::default());
        expr.children().filter(|&child| !matches!(expr, Expr::Machine(_)) || seen.insert(child)).collect()
    }

    /// What became of each schema keyword. One that departs from JSON Schema in several ways is listed once for each.
    /// Annotations, such as `description`, and keywords inside an ignored subschema are not listed.
    pub fn fates(&self) -> Vec<KeywordFate> {
        crate::fate::list(&self.rulings, &self.places)
    }
}
