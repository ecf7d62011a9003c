//! Lookahead assertions, which say what follows a rule: see [`Grammar::lookaheads`](crate::Grammar::lookaheads).
//!
//! An assertion binds only the tokens that start directly in its rule. XGrammar moves groups and repetitions into
//! helper rules, out of its reach, so the same pieces get helper rules here.

use crate::builder::{Builder, PART};
use crate::caveat::Hazard;
use crate::class::CharSet;
use crate::expr::{Expr, ExprId};
use crate::origin::Place;

/// What becomes of the first element of each of a rule's alternatives.
#[derive(Clone, Copy, PartialEq)]
enum First {
    LikeTheRest,
    Unbound,
}

impl Builder {
    /// Asserts that `ahead` follows a rule of a grammar text.
    pub(crate) fn assert_lookahead(&mut self, rule: ExprId, ahead: ExprId, place: Place) {
        self.hazards.push((place, Hazard::Lookahead));
        self.extract_helpers(rule, First::LikeTheRest);
        self.lookaheads.push((rule, ahead));
    }

    /// Asserts that nothing follows `root`. XGrammar takes the end of the root rule for the end of the output, even
    /// where the root recurses.
    pub(crate) fn assert_end(&mut self, root: ExprId) {
        let nothing = self.class(&CharSet::default(), PART);
        self.lookaheads.retain(|&(rule, _)| rule != root);
        self.lookaheads.push((root, nothing));
    }

    /// [`Builder::assert_end`] for the root of a grammar text, if anything refers to it.
    pub(crate) fn end_recursive_root(&mut self, root: ExprId) {
        if self.descendants(root).contains(&root) {
            // From its start, a left-recursive root is followed through any number of its own ends.
            let first = if self.is_left_recursive(root) { First::Unbound } else { First::LikeTheRest };
            self.extract_helpers(root, first);
            self.assert_end(root);
            self.hazards.push((Place::ROOT, Hazard::RecursiveRoot));
        }
    }

    /// Puts a piece out of reach of the assertion of the rule around it.
    pub(crate) fn helper_rule(&mut self, piece: ExprId) -> ExprId {
        self.rule("part", piece, PART)
    }

    fn is_left_recursive(&self, rule: ExprId) -> bool {
        let may_be_empty = |part: &&ExprId| match self.expr(**part) {
            Expr::Literal(bytes) => bytes.is_empty(),
            expr => matches!(expr, Expr::Repeat { min: 0, .. }),
        };
        let may_come_first = |expr: &Expr| match expr {
            Expr::Sequence(parts) => 1 + parts.iter().take_while(may_be_empty).count(),
            _ => usize::MAX,
        };
        self.descendants_through(rule, may_come_first).contains(&rule)
    }

    fn extract_helpers(&mut self, rule: ExprId, first: First) {
        if let Expr::Rule { body, .. } = *self.expr(rule) {
            let body = self.extract_from_alternatives(body, first);
            self.define(rule, body);
        }
    }

    fn extract_from_alternatives(&mut self, id: ExprId, first: First) -> ExprId {
        let Expr::Choice(branches) = self.expr(id).clone() else { return self.extract_from_elements(id, first) };
        let branches = Vec::from_iter(branches.iter().map(|&branch| self.extract_from_alternatives(branch, first)));
        self.choice(branches, PART)
    }

    fn extract_from_elements(&mut self, id: ExprId, first: First) -> ExprId {
        match self.expr(id).clone() {
            Expr::Sequence(parts) if parts.len() > 1 => {
                let mut extracted = vec![self.extract_from_elements(parts[0], first)];
                extracted.extend(parts[1..].iter().map(|&part| self.extract_from_elements(part, First::LikeTheRest)));
                self.sequence(extracted, PART)
            }
            Expr::Rule { .. } => id,
            element if first == First::LikeTheRest && self.is_terminal(&element) => id,
            _ => self.helper_rule(id),
        }
    }

    /// XGrammar counts a starred class as one terminal.
    fn is_terminal(&self, element: &Expr) -> bool {
        match *element {
            Expr::Literal(_) | Expr::Class(_) | Expr::Token(_) => true,
            Expr::Repeat { body, min: 0, max: None } => matches!(self.expr(body), Expr::Class(_)),
            _ => false,
        }
    }
}
