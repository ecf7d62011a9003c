//! The attributes that may follow a rule's name, as in `word[lazy, max_chars=8] ::= ...`.

use super::terminals;
use crate::builder::Builder;
use crate::cursor::Cursor;
use crate::cutoff::Cutoff;
use crate::error::Fault;
use crate::expr::{Expr, ExprId};

/// Those that change masks. Captures and temperatures do not.
#[derive(Clone, Copy, Default)]
pub(crate) struct Attributes {
    pub(crate) lazy: bool,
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

    /// Restricts a rule, once every rule that it uses is defined.
    pub(crate) fn apply(self, builder: &mut Builder, rule: ExprId) -> Result<(), Fault> {
        builder.token_budgets.extend(self.max_tokens.map(|max| (rule, max.try_into().unwrap_or(u32::MAX))));
        if let (true, &Expr::Rule { body, .. }) = (self.lazy || self.max_chars.is_some(), builder.expr(rule)) {
            let body = Cutoff { lazy: self.lazy, max_chars: self.max_chars }.write(builder, body)?;
            builder.define(rule, body);
        }
        Ok(())
    }
}
