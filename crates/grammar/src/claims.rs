//! Rules whose masks trust a claim about what follows them: see [`Grammar::lookaheads`](crate::Grammar::lookaheads).
//!
//! A claim binds only the tokens that start directly in its rule. XGrammar splits groups and repetitions off into
//! rules of their own, so the same pieces are given their own rules here.

use rustc_hash::FxHashSet;

use crate::builder::{Builder, PART};
use crate::class::CharSet;
use crate::expr::{Expr, ExprId};

impl Builder {
    /// Claims that `ahead` follows a rule of a grammar text.
    pub(crate) fn claim(&mut self, rule: ExprId, ahead: ExprId) {
        self.split_rule(rule, false);
        self.lookaheads.push((rule, ahead));
    }

    /// XGrammar takes the end of the root rule for the end of the output, even where the root recurses.
    pub(crate) fn claim_end(&mut self, root: ExprId) {
        let nothing = self.class(&CharSet::default(), PART);
        self.lookaheads.retain(|&(rule, _)| rule != root);
        self.lookaheads.push((root, nothing));
    }

    /// [`Builder::claim_end`] for the root of a grammar text, if anything refers to it.
    pub(crate) fn claim_end_of_text(&mut self, root: ExprId) {
        if self.inside(root, false).contains(&root) {
            // From its start, a left-recursive root is followed through any number of its own ends.
            let left_recursive = self.inside(root, true).contains(&root);
            self.split_rule(root, left_recursive);
            self.claim_end(root);
        }
    }

    /// Puts a piece out of reach of the claim of the rule around it.
    pub(crate) fn shield(&mut self, piece: ExprId) -> ExprId {
        self.rule("part", piece, PART)
    }

    /// The pieces inside `from` at any depth, or with `leftmost`, only those that may come first in their sequences.
    pub(crate) fn inside(&self, from: ExprId, leftmost: bool) -> FxHashSet<ExprId> {
        let (mut seen, mut open) = (FxHashSet::default(), vec![from]);
        while let Some(id) = open.pop() {
            let may_be_empty = |part: &&ExprId| match self.expr(**part) {
                Expr::Literal(bytes) => bytes.is_empty(),
                expr => matches!(expr, Expr::Repeat { min: 0, .. }),
            };
            let wanted = match self.expr(id) {
                Expr::Sequence(parts) if leftmost => 1 + parts.iter().take_while(may_be_empty).count(),
                _ => usize::MAX,
            };
            open.extend(self.expr(id).children().take(wanted).filter(|&child| seen.insert(child)));
        }
        seen
    }

    fn split_rule(&mut self, rule: ExprId, free_start: bool) {
        if let Expr::Rule { body, .. } = *self.expr(rule) {
            let body = self.split_off(body, true, free_start);
            self.define(rule, body);
        }
    }

    fn split_off(&mut self, id: ExprId, outermost: bool, free_start: bool) -> ExprId {
        match self.expr(id).clone() {
            Expr::Choice(branches) if outermost => {
                let branches = Vec::from_iter(branches.iter().map(|&branch| self.split_off(branch, true, free_start)));
                self.choice(branches, PART)
            }
            Expr::Sequence(parts) if parts.len() > 1 => {
                let parts =
                    parts.iter().enumerate().map(|(at, &part)| self.split_off(part, false, free_start && at == 0));
                let parts = Vec::from_iter(parts);
                self.sequence(parts, PART)
            }
            Expr::Rule { .. } => id,
            Expr::Literal(_) | Expr::Class(_) | Expr::Token(_) if !free_start => id,
            Expr::Repeat { body, min: 0, max: None } if !free_start && matches!(self.expr(body), Expr::Class(_)) => id,
            _ => self.shield(id),
        }
    }
}
