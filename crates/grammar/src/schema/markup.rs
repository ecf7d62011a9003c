//! The parameters of the XML styles: a key in its markup, perhaps a type, the value, and a closing marker.

use serde_json::Value;

use super::keywords::{Keyword, Types};
use super::node::{Kind, Node};
use super::pieces::Piece;
use super::style::{Style, Syntax};
use super::{Compiler, Form};
use crate::builder::PART;
use crate::dialect::Dialect;
use crate::error::{ErrorKind, Failure, Fault};
use crate::expr::ExprId;
use crate::origin::Role;
use crate::quirk::Quirk;

pub(super) enum Key<'a> {
    Declared(&'a str),
    Other(ExprId),
}

/// Kimi K3's attributes. An integer is a `number`, and `integer` appears only where the type is not known.
const KIMI_TYPES: [(Types, &str); 7] = [
    (Types::STRING, " type=\"string\"<|sep|>"),
    (Types::NUMBER, " type=\"number\"<|sep|>"),
    (Types::INTEGER, " type=\"integer\"<|sep|>"),
    (Types::BOOLEAN, " type=\"boolean\"<|sep|>"),
    (Types::OBJECT, " type=\"object\"<|sep|>"),
    (Types::ARRAY, " type=\"array\"<|sep|>"),
    (Types::NULL, " type=\"null\"<|sep|>"),
];

/// The markers around one of MiniMax M3's elements.
pub(super) fn element(name: &str) -> Result<(String, String), Fault> {
    if name.trim().is_empty() || name.starts_with('/') || name.contains('>') {
        return Err(Fault::new(ErrorKind::Refused, format!("`{name}` cannot name an element of `minimax_m3_xml`")));
    }
    let namespace = Style::MinimaxM3.closer();
    Ok((format!("{namespace}<{name}>"), format!("{namespace}</{name}>")))
}

impl<'a> Compiler<'a, '_> {
    /// The parts of one parameter, whose value is in `syntax`.
    pub(super) fn parameter(&mut self, key: Key, value: &Node<'a>, syntax: Syntax) -> Result<Vec<ExprId>, Failure> {
        let style = self.options.style;
        let (before, after) = style.around_key();
        let is_extra = matches!(key, Key::Other(_));
        let mut parts = match key {
            Key::Declared(name) if style == Style::MinimaxM3 => {
                let (open, close) = element(name).map_err(|fault| self.builder.error(value.place, fault))?;
                let open = self.builder.literal(open, value.place.with(Role::Key));
                let close = self.builder.literal(close, Role::Punctuation.anywhere());
                return Ok(vec![open, self.write(value, syntax, Form::Value)?, close]);
            }
            Key::Declared(name) if name.contains(['"', '\\']) && self.builder.dialect < Dialect::V0_2_6 => {
                let fault = Fault::not_modelled("some keys with a quote or a backslash");
                return Err(self.builder.error(value.place, fault));
            }
            Key::Declared(name) => vec![self.declared_key((before, &style.escape_key(name), after), value.place)],
            Key::Other(key) => vec![self.mark(before), key, self.mark(after)],
        };
        match style {
            Style::DeepSeek if self.builder.dialect.has(Quirk::UntypedDeepSeek) => {
                let attributes = [self.mark(" string=\"true\">"), self.mark(" string=\"false\">")];
                parts.push(self.builder.choice(attributes, PART));
            }
            Style::DeepSeek | Style::DeepSeek41 | Style::Cohere => {
                parts.push(self.write(value, syntax, Form::Typed)?);
                return Ok(parts);
            }
            Style::Glm => parts.extend([self.space(), self.mark("<arg_value>")]),
            Style::KimiK3
                if is_extra && self.builder.dialect.has(Quirk::UntypedKimiExtras) && !self.is_patterned(value) =>
            {
                parts.push(self.kimi_type(&Node { place: value.place, kind: Kind::Any }));
            }
            Style::KimiK3 => parts.push(self.kimi_type(value)),
            _ => {}
        }
        let written = self.write(value, syntax, Form::Value)?;
        parts.extend(self.closed_value(written, !is_free_string(value)));
        Ok(parts)
    }

    fn is_patterned(&self, value: &Node) -> bool {
        self.builder.places.pointer(value.place).rsplit('/').nth(1) == Some(Keyword::PatternProperties.name())
    }

    fn closed_value(&mut self, value: ExprId, padded: bool) -> Vec<ExprId> {
        let (space, closer) = (self.space(), self.mark(self.options.style.closer()));
        if padded { vec![space, value, space, closer] } else { vec![value, closer] }
    }

    fn kimi_type(&mut self, value: &Node) -> ExprId {
        let types = match value.kind {
            Kind::Union(..) | Kind::Only(_) => Types::ALL,
            _ => value.types(&|_| Types::ALL),
        };
        if let Some(&(_, attribute)) = KIMI_TYPES.iter().find(|entry| types.within(entry.0)) {
            return self.mark(attribute);
        }
        let attributes = KIMI_TYPES.map(|(_, attribute)| self.mark(attribute));
        self.builder.choice(attributes, PART)
    }

    /// A value in [`Form::Typed`], other than a union or a `$ref`.
    pub(super) fn typed(&mut self, node: &Node<'a>, syntax: Syntax) -> Result<ExprId, Failure> {
        if let Kind::Any = node.kind {
            return self.shared(Piece::AnyTyped(syntax), node.place, Role::Any);
        }
        let Some(constants) = node.constants() else {
            let value = self.write(node, syntax, Form::Value)?;
            return Ok(self.with_type(node.types(&|_| Types::ALL), value, is_free_string(node)));
        };
        let mut groups = Vec::new();
        for (types, strings) in [(Types::STRING, true), (Types::NULL, false)] {
            let wanted = |value: &Value| value.is_string() == strings;
            if constants.iter().any(wanted) {
                let values = self.constants(node, syntax, wanted)?;
                groups.push(self.with_type(types, values, false));
            }
        }
        Ok(self.builder.either(groups))
    }

    pub(super) fn any_typed(&mut self, syntax: Syntax) -> Result<ExprId, Failure> {
        let text = self.piece(Piece::RawText)?;
        let scalars = self.any_of(&[Piece::Number, Piece::Boolean, Piece::Mark("null")])?;
        let (array, object) =
            (self.piece(Piece::AnyArray(syntax.inner()))?, self.piece(Piece::AnyObject(syntax.inner()))?);
        let values = [(Types::STRING, text), (Types::NULL, scalars), (Types::ARRAY, array), (Types::OBJECT, object)];
        let typed = values.map(|(types, value)| self.with_type(types, value, types == Types::STRING));
        Ok(self.builder.choice(typed, PART))
    }

    /// DeepSeek pads no string. Cohere pads all, which changes nothing for a free one.
    fn with_type(&mut self, types: Types, value: ExprId, free_string: bool) -> ExprId {
        let (attribute, padded) = match (self.options.style, types) {
            (Style::Cohere, Types::STRING) => (" type=\"raw\">", !free_string),
            (Style::Cohere, Types::OBJECT) => (" type=\"dict\">", true),
            (Style::Cohere, Types::ARRAY) => (" type=\"list\">", true),
            (Style::Cohere, _) => (" type=\"json\">", true),
            (_, Types::STRING) => (" string=\"true\">", false),
            _ => (" string=\"false\">", true),
        };
        let mut parts = vec![self.mark(attribute)];
        parts.extend(self.closed_value(value, padded));
        self.builder.sequence(parts, PART)
    }
}

fn is_free_string(node: &Node) -> bool {
    matches!(&node.kind, Kind::String(text) if Compiler::is_free(text))
}
