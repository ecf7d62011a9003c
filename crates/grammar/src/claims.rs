//! Rules whose masks trust a claim about what follows them: see [`Grammar::lookaheads`](crate::Grammar::lookaheads).
//!
//! A claim binds only the tokens that start directly in its rule. XGrammar splits groups and repetitions off into
//! rules of their own, so the same pieces are given their own rules here.

use crate::builder::{Builder, PART};
use crate::class::CharSet;
use crate::expr::{Expr, ExprId};

impl Builder {
    /// Claims that `ahead` follows a rule of a grammar text.
    pub(crate) fn claim(&mut self, rule: ExprId, ahead: ExprId) {
        self.split_rule(rule);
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
        if self.is_used(root) {
            self.split_rule(root);
            self.claim_end(root);
        }
    }

    /// Puts a piece out of reach of the claim of the rule around it.
    pub(crate) fn shield(&mut self, piece: ExprId) -> ExprId {
        self.rule("part", piece, PART)
    }

    fn split_rule(&mut self, rule: ExprId) {
        if let Expr::Rule { body, .. } = *self.expr(rule) {
            let body = self.split_off(body, true);
            self.define(rule, body);
        }
    }

    fn split_off(&mut self, id: ExprId, outermost: bool) -> ExprId {
        let each = |builder: &mut Self, parts: Vec<ExprId>, outermost| {
            Vec::from_iter(parts.into_iter().map(|part| builder.split_off(part, outermost)))
        };
        match self.expr(id) {
            Expr::Literal(_) | Expr::Class(_) | Expr::Token(_) | Expr::Rule { .. } => id,
            Expr::Repeat { body, min: 0, max: None } if matches!(self.expr(*body), Expr::Class(_)) => id,
            Expr::Choice(branches) if outermost => {
                let branches = each(self, branches.to_vec(), true);
                self.choice(branches, PART)
            }
            Expr::Sequence(parts) if parts.len() > 1 => {
                let parts = each(self, parts.to_vec(), false);
                self.sequence(parts, PART)
            }
            _ => self.shield(id),
        }
    }
}
