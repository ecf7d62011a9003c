//! The attributes that may follow a rule's name, as in `word[lazy, max_chars=8] ::= ...`.

use super::terminals;
use crate::builder::Builder;
use crate::cursor::Cursor;
use crate::error::{ErrorKind, Fault};
use crate::expr::{Cutoff, Expr, ExprId, MachineSource};
use crate::origin::Role;

/// Those that change masks. Captures and temperatures do not.
#[derive(Clone, Copy, Default)]
pub(crate) struct Attributes {
    pub(crate) lazy: bool,
    /// Whether Lark's `stop` or `suffix` made it lazy, which XGrammar allows on any regular rule.
    pub(crate) has_suffix: bool,
    pub(crate) max_chars: Option<u64>,
    pub(crate) max_tokens: Option<u64>,
}

impl Attributes {
    /// Reads a list if there is one. `None` means that the bracket starts something else.
    pub(super) fn read(cursor: &mut Cursor) -> Option<Self> {
        let mut attributes = Self::default();
        if !cursor.eat("[") {
            return Some(attributes);
        }
        let spaces = |cursor: &mut Cursor| cursor.take_while(|char| matches!(char, ' ' | '\t')).len();
        loop {
            spaces(cursor);
            let name = cursor.take_while(|char| char.is_ascii_lowercase() || char == '_');
            spaces(cursor);
            let has_value = cursor.eat("=");
            spaces(cursor);
            match (name, has_value) {
                ("lazy", false) => attributes.lazy = true,
                ("max_chars", true) => attributes.max_chars = Some(cursor.decimal()?),
                ("max_tokens", true) => attributes.max_tokens = Some(cursor.decimal()?),
                ("capture", false) => {}
                ("capture" | "stop_capture", true) if cursor.eat("\"") => drop(terminals::string(cursor).ok()?),
                (_, true) if name == "temperature" || name.starts_with("capture_hidden_") => {
                    cursor.take_while(|char| char.is_ascii_digit() || "+-.eE".contains(char)).parse::<f64>().ok()?;
                }
                _ => return None,
            }
            spaces(cursor);
            if !cursor.eat(",") {
                return cursor.eat("]").then_some(attributes);
            }
        }
    }

    /// Restricts the rules that `root` uses, once all are defined. XGrammar drops the others unchecked.
    pub(crate) fn apply_all(builder: &mut Builder, root: ExprId, rules: Vec<(ExprId, Self)>) -> Result<(), Fault> {
        let used = builder.descendants(root);
        let mut rules = rules.into_iter().filter(|(rule, _)| *rule == root || used.contains(rule));
        rules.try_for_each(|(rule, attributes)| attributes.apply(builder, rule))
    }

    fn apply(self, builder: &mut Builder, rule: ExprId) -> Result<(), Fault> {
        builder.token_budgets.extend(self.max_tokens.map(|max| (rule, max.try_into().unwrap_or(u32::MAX))));
        if let (true, &Expr::Rule { body, .. }) = (self.lazy || self.max_chars.is_some(), builder.expr(rule)) {
            let fits = !self.lazy || builder.role(body) == Role::Regex || is_flat(builder, body, true, 0);
            if !fits && !self.has_suffix {
                let message = "XGrammar refuses most `lazy` rules that hold more than strings, classes and loops over \
                               one character, and which it takes is not modelled";
                return Err(Fault::new(ErrorKind::NotModelled, message));
            }
            let body = Cutoff { lazy: self.lazy, max_chars: self.max_chars }.write(builder, body)?;
            builder.define(rule, body);
            if !fits {
                builder.sources.insert(body, MachineSource::Unspellable);
            }
        }
        Ok(())
    }
}

/// How far the parts of a lazy rule are followed. Real ones are a few levels deep.
const FLAT_DEPTH: usize = 8;

/// Whether XGrammar is sure to fit a lazy body into one automaton. Only the `whole` body may be a choice of words.
fn is_flat(builder: &Builder, id: ExprId, whole: bool, depth: usize) -> bool {
    let all = |parts: &[ExprId], whole| {
        depth < FLAT_DEPTH && parts.iter().all(|&part| is_flat(builder, part, whole, depth + 1))
    };
    match builder.expr(id) {
        _ if builder.role(id) == Role::Regex => false,
        Expr::Literal(_) => true,
        Expr::Sequence(parts) => all(parts, false),
        Expr::Choice(parts) if whole => all(parts, true),
        Expr::Rule { body, .. } => all(&[*body], whole),
        Expr::Repeat { body, min: 0 | 1, max: None } => is_one_char(builder, *body, depth),
        _ => is_one_char(builder, id, depth),
    }
}

fn is_one_char(builder: &Builder, id: ExprId, depth: usize) -> bool {
    match builder.expr(id) {
        _ if depth >= FLAT_DEPTH => false,
        Expr::Literal(bytes) => bytes.len() == 1,
        Expr::Class(_) => true,
        Expr::Choice(parts) => parts.iter().all(|&part| is_one_char(builder, part, depth + 1)),
        Expr::Rule { body, .. } => is_one_char(builder, *body, depth + 1),
        _ => false,
    }
}
