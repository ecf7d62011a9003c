//! The pieces that every schema shares. Sharing keeps grammars small, and lets the matcher reuse what it has learnt.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::Compiler;
use super::formats::Format;
use super::node::{Array, Kind, Node, Object};
use super::style::{GEMMA_QUOTE, Style, Syntax};
use crate::Whitespace;
use crate::builder::{EMPTY, PART};
use crate::class::CharSet;
use crate::error::Failure;
use crate::expr::ExprId;
use crate::origin::{Place, Role};
use crate::quirk::Quirk;
use crate::regex::Regex;
use crate::regex::filter::Filter;
use crate::scan::Scan;

static INTEGER: LazyLock<Regex> = LazyLock::new(|| Regex::fixed(r"0|-?[1-9]\d*"));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::fixed(r"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?"));
static BOOLEAN: LazyLock<Regex> = LazyLock::new(|| Regex::fixed("true|false"));
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::fixed(r#"["\\/bfnrt]|u[0-9A-Fa-f]{4}"#));
pub(super) static IDENTIFIER: LazyLock<Regex> = LazyLock::new(|| Regex::fixed(r"[A-Za-z_]\w*"));
pub(super) static JSON_TEXT: LazyLock<Regex> =
    LazyLock::new(|| Regex::fixed(r#"([^\0-\x1f"\\]|\\(["\\/bfnrt]|u[0-9A-Fa-f]{4}))*"#));

#[derive(Default)]
pub(crate) struct Pieces(FxHashMap<Piece, ExprId>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Piece {
    Mark(&'static str),
    /// A mark with whitespace on both sides.
    Spaced(&'static str),
    Space,
    Integer,
    Number,
    Boolean,
    Identifier,
    /// A backslash and what follows it.
    Escape,
    /// The inside of a JSON string.
    JsonText,
    /// Text up to the style's closing marker.
    RawText,
    Format(Format, Syntax),
    /// A string that nothing constrains.
    String(Syntax),
    Any(Syntax),
    AnyArray(Syntax),
    AnyObject(Syntax),
    /// Any value, in [`Form::Typed`](super::Form::Typed).
    AnyTyped(Syntax),
}

impl Compiler<'_, '_> {
    /// A shared piece, as the value of the subschema at `place`.
    pub(super) fn shared(&mut self, piece: Piece, place: Place, role: Role) -> Result<ExprId, Failure> {
        if piece == Piece::Any(Syntax::Minimax) {
            return Err(self.builder.refuse(place, "the `minimax_m3_xml` style needs a `type` on every subschema"));
        }
        if matches!(role, Role::Any | Role::Array | Role::Object) && self.options.whitespace == Whitespace::Compact {
            self.builder.meet(Quirk::SpacedCompactAny, place);
        }
        let piece = self.piece(piece)?;
        Ok(self.builder.label(piece, place.with(role)))
    }

    pub(super) fn mark(&mut self, text: &'static str) -> ExprId {
        let literal = || self.builder.literal(text, Role::Punctuation.anywhere());
        *self.pieces.0.entry(Piece::Mark(text)).or_insert_with(literal)
    }

    pub(super) fn space(&mut self) -> ExprId {
        *self.pieces.0.entry(Piece::Space).or_insert_with(|| {
            let max = match self.options.whitespace {
                Whitespace::Compact | Whitespace::Spaced => return EMPTY,
                Whitespace::AtMost(max) => Some(max),
                Whitespace::Any => None,
            };
            let blanks = if self.builder.dialect.has(Quirk::NoCarriageReturn) { " \t\n" } else { " \t\n\r" };
            let blank = self.builder.class(&CharSet::of(blanks), PART);
            self.builder.repeat(blank, 0, max, Role::Whitespace.anywhere())
        })
    }

    pub(super) fn piece(&mut self, piece: Piece) -> Result<ExprId, Failure> {
        if let Some(&known) = self.pieces.0.get(&piece) {
            return Ok(known);
        }
        let name = match piece {
            Piece::Any(_) | Piece::AnyTyped(_) => "any",
            Piece::AnyArray(_) => "any_array",
            Piece::AnyObject(_) => "any_object",
            _ => {
                let expr = self.make(piece)?;
                self.pieces.0.insert(piece, expr);
                return Ok(expr);
            }
        };
        let rule = self.builder.declare(name, Role::Any.anywhere());
        self.pieces.0.insert(piece, rule);
        let (depth, mark) = (self.builder.restart_depth(), self.builder.mark());
        let outer = std::mem::replace(&mut self.in_any, true);
        let body = self.make(piece)?;
        self.in_any = outer;
        self.builder.disown_since(mark);
        self.builder.resume_depth(depth);
        self.builder.define(rule, body);
        Ok(rule)
    }

    fn make(&mut self, piece: Piece) -> Result<ExprId, Failure> {
        let anything = || Some(Node { place: Place::ROOT, kind: Kind::Any });
        Ok(match piece {
            Piece::Mark(text) => self.mark(text),
            Piece::Space => self.space(),
            Piece::Spaced(text) => {
                let after = if self.options.whitespace == Whitespace::Spaced { self.mark(" ") } else { self.space() };
                let parts = [self.space(), self.mark(text), after];
                self.builder.sequence(parts, PART)
            }
            Piece::Integer => INTEGER.write(self.builder),
            Piece::Number => NUMBER.write(self.builder),
            Piece::Boolean => BOOLEAN.write(self.builder),
            Piece::Identifier => self.filtered(&IDENTIFIER, Vec::new(), Place::ROOT)?,
            Piece::Escape => {
                let code = ESCAPE.write(self.builder);
                let parts = [self.builder.literal("\\", PART), self.builder.rule("escape", code, PART)];
                self.builder.sequence(parts, PART)
            }
            Piece::JsonText if self.options.excludes.is_empty() => {
                let char = [self.builder.class(&CharSet::unescaped(), PART), self.piece(Piece::Escape)?];
                let char = self.builder.choice(char, PART);
                self.builder.star(char)
            }
            Piece::JsonText => self.filtered(&JSON_TEXT, Vec::new(), Place::ROOT)?,
            Piece::RawText => {
                let excludes = self.options.excludes.iter().copied().chain([self.options.style.closer()]);
                Scan::avoiding(excludes).write(self.builder, PART)?
            }
            Piece::Format(format, syntax) => self.format(format, syntax)?,
            Piece::String(syntax) => self.free_string(syntax)?,
            Piece::Any(syntax) => self.any(syntax)?,
            Piece::AnyArray(syntax) => {
                self.array(&Array { rest: anything(), ..Array::default() }, Place::ROOT, syntax)?
            }
            Piece::AnyObject(syntax) => {
                self.object(&Object { extra: anything(), ..Object::default() }, Place::ROOT, syntax)?
            }
            Piece::AnyTyped(syntax) => self.any_typed(syntax)?,
        })
    }

    /// A regex less the excluded strings and the `reserved` words.
    pub(super) fn filtered(&mut self, regex: &Regex, reserved: Vec<String>, place: Place) -> Result<ExprId, Failure> {
        let mut excludes = self.options.excludes.clone();
        excludes.extend((self.options.style == Style::Gemma).then_some(GEMMA_QUOTE));
        if excludes.is_empty() && reserved.is_empty() {
            return Ok(regex.write(self.builder));
        }
        Filter { excludes, reserved, overlong: false }.write(regex, self.builder, place)
    }

    fn free_string(&mut self, syntax: Syntax) -> Result<ExprId, Failure> {
        let parts = match syntax {
            Syntax::EmbeddedJson if self.options.excludes.is_empty() => vec![self.mark("\""), self.embedded_tail()?],
            Syntax::Json | Syntax::EmbeddedJson => vec![self.mark("\""), self.piece(Piece::JsonText)?, self.mark("\"")],
            Syntax::Gemma => vec![self.mark(GEMMA_QUOTE), self.piece(Piece::RawText)?, self.mark(GEMMA_QUOTE)],
            _ => vec![self.piece(Piece::RawText)?],
        };
        Ok(self.builder.join(parts))
    }

    /// XGrammar asserts that a comma, a colon or a closing bracket follows every JSON string. When the string is the
    /// whole value that is false, and tokens that run from the string into the text after it are masked.
    fn embedded_tail(&mut self) -> Result<ExprId, Failure> {
        let tail = [self.piece(Piece::JsonText)?, self.mark("\"")];
        let tail = self.builder.sequence(tail, PART);
        let rule = self.builder.rule("string_tail", tail, PART);
        let ahead = [self.space(), self.builder.class(&CharSet::of(",:]}"), PART)];
        let ahead = self.builder.sequence(ahead, PART);
        self.builder.lookaheads.push((rule, ahead));
        Ok(rule)
    }

    fn any(&mut self, syntax: Syntax) -> Result<ExprId, Failure> {
        let [array, object] = [Piece::AnyArray(syntax.inner()), Piece::AnyObject(syntax.of_objects())];
        let pieces = match syntax {
            Syntax::Arguments | Syntax::Cohere => vec![object],
            Syntax::Parameter => vec![Piece::String(syntax), array, object],
            _ => vec![Piece::String(syntax), Piece::Number, Piece::Boolean, Piece::Mark("null"), array, object],
        };
        self.any_of(&pieces)
    }

    pub(super) fn any_of(&mut self, pieces: &[Piece]) -> Result<ExprId, Failure> {
        let alternatives = pieces.iter().map(|&piece| self.piece(piece)).collect::<Result<_, _>>()?;
        Ok(self.builder.either(alternatives))
    }
}
