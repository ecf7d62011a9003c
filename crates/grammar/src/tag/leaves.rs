//! The formats that hold no other format.

use serde_json::Value;

use super::fields::{self, Fields, Placed};
use super::{Compiler, Ends, Extent, Format};
use crate::builder::{EMPTY, PART};
use crate::class::CharSet;
use crate::error::Failure;
use crate::expr::{Cutoff, ExprId};
use crate::origin::Role;
use crate::quirk::Quirk;
use crate::scan::Scan;
use crate::schema::{self, Options, Style};
use crate::{Dialect, Whitespace, ebnf, lark, regex};

impl<'a> Compiler<'a, '_> {
    pub(super) fn leaf(&mut self, kind: &str, fields: Fields<'a>, ends: &Ends<'a>) -> Result<Format, Failure> {
        let builder = &mut *self.builder;
        let expr = match kind {
            "any_text" => return self.any_text(fields, ends),
            "any_tokens" | "exclude_token" => {
                let mut excluded = fields.exclude_tokens(builder)?;
                let extent = if kind == "any_tokens" { Extent::free_text(&excluded) } else { Extent::Bounded };
                excluded.retain(|_| !self.in_repeat);
                excluded.extend(ends.token.clone());
                let mut expr = builder.tokens(excluded, true, fields.place.with(Role::Token));
                if kind == "any_tokens" {
                    let max = fields.budget(builder, "max_tokens")?;
                    expr = builder.repeat(expr, 0, max, fields.place.with(Role::FreeText));
                }
                return Ok(Format { expr, extent });
            }
            "const_string" => {
                let (text, place) = fields.read(builder, "value", "a string", Value::as_str)?;
                builder.literal(text, place.with(Role::Text))
            }
            "token" => {
                let token = fields.token(builder, self.in_repeat)?;
                builder.tokens(vec![token], false, fields.place.with(Role::Token))
            }
            "regex" => {
                let (pattern, place) = fields.read(builder, "pattern", "a string that is not empty", fields::text)?;
                regex::compile(builder, pattern, place)?
            }
            "grammar" => {
                let (text, place) = fields.read(builder, "grammar", "a string that is not empty", fields::text)?;
                let read = |syntax: &Value| (syntax == "lark" || syntax == "ebnf").then(|| syntax == "lark");
                match fields.optional(builder, "syntax", "\"ebnf\" or \"lark\"", read)? {
                    Some(true) if !builder.meet(Quirk::NoLarkFormat, place) => lark::compile(builder, text, place)?,
                    _ => ebnf::compile(builder, text, place)?,
                }
            }
            "json_schema" | "qwen_xml_parameter" => {
                let options = self.schema_options(fields, kind == "qwen_xml_parameter")?;
                let schema = fields.field(self.builder, "json_schema")?;
                self.schema(schema, options)?
            }
            _ => return Err(builder.refuse_key(fields.place, "type", &format!("is `{kind}`, which is not a format"))),
        };
        Ok(Format { expr, extent: Extent::Bounded })
    }

    fn schema_options(&mut self, fields: Fields<'a>, always_qwen: bool) -> Result<Options<'a>, Failure> {
        let builder = &mut *self.builder;
        let name = if always_qwen { "qwen_xml" } else { fields.get("style").and_then(Value::as_str).unwrap_or("json") };
        let style = Style::named(name)
            .ok_or_else(|| builder.refuse_key(fields.place, "style", &format!("is `{name}`, which is not a style")))?;
        if builder.dialect < style.since() {
            let complaint = format!("is `{name}`, which needs XGrammar {}", style.since().version());
            return Err(builder.refuse_key(fields.place, "style", &complaint));
        }
        if style == Style::Cohere {
            builder.unchecked_before(Dialect::V0_2_8, "the `cohere_xml` style", fields.place);
        }
        let read = |count: &Value| match count {
            Value::Null => Some(Whitespace::Any),
            _ => count
                .as_i64()
                .map(|count| count as i32)
                .filter(|&count| count > 0)
                .map(|count| Whitespace::AtMost(count as u32)),
        };
        let whitespace = match fields.is_ignored(builder, "max_whitespace_cnt", Quirk::NoWhitespaceLimit) {
            true => None,
            false => fields.optional(builder, "max_whitespace_cnt", "null or a positive integer", read)?,
        };
        let is_ignored = fields.is_ignored(builder, "excludes", Quirk::NoSchemaExcludes);
        let excludes = if is_ignored { Vec::new() } else { fields.excludes(builder)? };
        if let Some(complaint) = style.refuses_excludes(&excludes) {
            return Err(builder.refuse_key(fields.place, "excludes", complaint));
        }
        let any_order = fields.flag(builder, "any_order")?.unwrap_or(false);
        Ok(Options { style, whitespace: whitespace.unwrap_or_default(), any_order, excludes, embedded: true })
    }

    pub(super) fn schema(&mut self, (schema, place): Placed<&Value>, options: Options<'a>) -> Result<ExprId, Failure> {
        let pieces = self.pieces.entry(options.clone()).or_default();
        schema::compile(self.builder, &options, pieces, schema, place)
    }

    /// Text with nothing to exclude is read as characters, and any other as bytes.
    fn any_text(&mut self, fields: Fields<'a>, ends: &Ends<'a>) -> Result<Format, Failure> {
        let builder = &mut *self.builder;
        let read = |list: &'a Value| list.as_array()?.iter().map(Value::as_str).collect::<Option<Vec<_>>>();
        let mut excludes = fields.optional(builder, "excludes", "a list of strings", read)?.unwrap_or_default();
        let extent = Extent::free_text(&excludes);
        excludes.extend(&ends.texts);
        let origin = fields.place.with(Role::FreeText);
        let max_chars = fields.budget(builder, "max_chars")?;
        let max_tokens = fields.budget(builder, "max_tokens")?;
        let expr = if excludes.is_empty() {
            let char = builder.class(&CharSet::all(), PART);
            let text = builder.repeat(char, 0, max_chars, origin);
            builder.char_budgets.extend(max_chars.map(|_| (text, Vec::new())));
            text
        } else {
            let text = match self.texts.get(&excludes) {
                Some(&text) => text,
                None => Scan::avoiding(excludes.iter().copied()).write(builder, PART)?,
            };
            self.texts.insert(excludes, text);
            let cutoff = max_chars.map(|max| Cutoff { lazy: false, max_chars: Some(max.into()) }.write(builder, text));
            let text = cutoff.transpose().map_err(|fault| builder.error(fields.place, fault))?.unwrap_or(text);
            builder.label(text, origin)
        };
        let expr = match max_tokens {
            None => expr,
            Some(0) => EMPTY,
            Some(max) => {
                let rule = builder.rule("any_text", expr, origin);
                builder.token_budgets.push((rule, max));
                rule
            }
        };
        Ok(Format { expr, extent })
    }
}
