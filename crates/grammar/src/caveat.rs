//! Places where a grammar's masks depend on XGrammar's release, or may not be XGrammar's at all.

use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;

use crate::class::LAST_CHAR;
use crate::dialect::Dialect;
use crate::expr::{Expr, ExprId, Grammar};
use crate::origin::Place;
use crate::quirk::Quirk;

/// A reason to take the masks at one place with care.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Caveat {
    /// A JSON Pointer into the compiled document.
    pub pointer: String,
    /// The releases whose masks are as `message` says; those of the others are not. `None` where the masks here are
    /// not modelled.
    pub dialects: Option<RangeInclusive<Dialect>>,
    /// Whether it touches only characters that a model hardly ever writes, such as spaces past ASCII.
    pub is_minor: bool,
    pub message: String,
}

/// What the compiler met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Hazard {
    Quirk(Quirk),
    WideClassAhead,
    RecursiveRoot,
    Lookahead,
    /// A part of the language that is held only to the newest release.
    Unchecked(&'static str),
}

impl Grammar {
    /// The caveats, in the order that they were met.
    pub fn caveats(&self) -> Vec<Caveat> {
        let mut seen = FxHashSet::default();
        let hazards = self.hazards.iter().copied().chain(self.class_hazards());
        let spelled = hazards.map(|(place, hazard)| (self.places.pointer(place), hazard));
        spelled.filter(|met| seen.insert(met.clone())).map(|(pointer, hazard)| self.caveat(pointer, hazard)).collect()
    }

    fn caveat(&self, pointer: String, hazard: Hazard) -> Caveat {
        let message = match hazard {
            Hazard::Quirk(quirk) => format!("In XGrammar {}, {}.", versions(quirk.dialects()), quirk.effect()),
            Hazard::WideClassAhead => "A class with characters past U+00FF, such as `\\s` or `\\S`, follows a group \
                or a repetition. XGrammar can misjudge a token that spans the two; these masks do not."
                .into(),
            Hazard::RecursiveRoot => "The root rule uses itself. XGrammar can mask a few more or fewer of the tokens \
                that run past the end of a nested root."
                .into(),
            Hazard::Lookahead => "If a lookahead assertion is false, XGrammar can mask a few more or fewer of the \
                tokens that run past the end of its rule."
                .into(),
            Hazard::Unchecked(what) => {
                format!(
                    "XGrammar {} may differ on {what}, which is modelled after a later release.",
                    self.dialect.version()
                )
            }
        };
        let dialects = if let Hazard::Quirk(quirk) = hazard { Some(quirk.dialects()) } else { None };
        let is_minor = matches!(hazard, Hazard::Quirk(quirk) if quirk.is_minor());
        Caveat { pointer, dialects, is_minor, message }
    }

    /// The hazards that lie in classes, each at the nearest place around it.
    fn class_hazards(&self) -> Vec<(Place, Hazard)> {
        let is_clipped = |id| matches!(self.expr(id), Expr::Class(class) if class.is_clipped());
        if !self.ids().any(|id| self.is_wide_class(id) || is_clipped(id)) {
            return Vec::new();
        }
        let (mut found, mut seen, mut open) = (Vec::new(), FxHashSet::default(), vec![(self.root, Place::ROOT)]);
        while let Some((id, outer)) = open.pop() {
            let place = self.origins[id.index()].place.unwrap_or(outer);
            found.extend(is_clipped(id).then_some((place, Hazard::Quirk(Quirk::ClippedRanges))));
            found.extend(self.has_wide_class_ahead(id).then_some((place, Hazard::WideClassAhead)));
            open.extend(self.expr(id).children().filter(|&child| seen.insert(child)).map(|child| (child, place)));
        }
        found
    }

    /// XGrammar takes what follows a rule in a sequence for its lookahead, and there compares only the low byte of
    /// each end of a class's ranges.
    fn has_wide_class_ahead(&self, id: ExprId) -> bool {
        let Expr::Sequence(parts) = self.expr(id) else { return false };
        let is_terminal = |part| matches!(self.expr(self.unstarred(part)), Expr::Class(_) | Expr::Literal(_));
        parts.iter().skip_while(|&&part| is_terminal(part)).skip(1).any(|&part| self.holds_wide_class(part))
    }

    /// Whether a piece is a wide class, or a plain group that holds one.
    fn holds_wide_class(&self, id: ExprId) -> bool {
        match self.expr(id) {
            Expr::Sequence(parts) => parts.iter().any(|&part| self.holds_wide_class(part)),
            _ => self.is_wide_class(self.unstarred(id)),
        }
    }

    fn unstarred(&self, id: ExprId) -> ExprId {
        match *self.expr(id) {
            Expr::Repeat { body, min: 0, max: None } if matches!(self.expr(body), Expr::Class(_)) => body,
            _ => id,
        }
    }

    /// The classes of JSON patterns, which are the overlong ones, are not affected.
    fn is_wide_class(&self, id: ExprId) -> bool {
        let is_wide = |range: &RangeInclusive<u32>| *range.start() > 0xff || (0x100..LAST_CHAR).contains(range.end());
        matches!(self.expr(id), Expr::Class(class) if !class.overlong && class.ranges.iter().any(is_wide))
    }
}

fn versions(dialects: RangeInclusive<Dialect>) -> String {
    match dialects.into_inner() {
        (Dialect::V0_2_3, last) => format!("up to {}", last.version()),
        (first, last) if first == last => first.version().to_owned(),
        (first, last) => format!("{} to {}", first.version(), last.version()),
    }
}
