//! Strings. A known `format` wins over `pattern`, which wins over the length bounds.

use super::Compiler;
use super::formats::{Escaping, Format};
use super::keywords::Keyword;
use super::node::{Count, Text};
use super::pieces::Piece;
use super::style::{GEMMA_QUOTE, Syntax};
use crate::builder::PART;
use crate::class::CharSet;
use crate::dialect::Dialect;
use crate::error::Failure;
use crate::expr::ExprId;
use crate::fate::Departure;
use crate::origin::{Place, Role};
use crate::quirk::Quirk;

impl Compiler<'_, '_> {
    pub(super) fn string(&mut self, text: &Text, place: Place, syntax: Syntax) -> Result<ExprId, Failure> {
        if let Some(string) = self.split_string(text, place, syntax)? {
            return Ok(string);
        }
        let Some(inside) = self.constrained(text, place, syntax)? else {
            return self.shared(Piece::String(syntax), place, Role::String);
        };
        if syntax == Syntax::Minimax {
            return Err(self.builder.refuse(place, "`minimax_m3_xml` takes no `pattern`, `format` or length bound"));
        }
        let parts = self.quoted(inside, syntax);
        Ok(self.builder.sequence(parts, place.with(Role::String)))
    }

    pub(super) fn quoted(&mut self, inside: ExprId, syntax: Syntax) -> Vec<ExprId> {
        if syntax.has_raw_strings() {
            return vec![inside];
        }
        let quote = self.mark(if syntax == Syntax::Gemma { GEMMA_QUOTE } else { "\"" });
        vec![quote, inside, quote]
    }

    /// Whether the string is any text up to the style's closing marker.
    pub(super) fn is_free(text: &Text) -> bool {
        text.pattern.is_none() && text.format.is_none() && text.length.is_free() && !text.has_negative_min
    }

    /// The characters of a string, unless it is a free one.
    pub(super) fn constrained(&mut self, text: &Text, place: Place, syntax: Syntax) -> Result<Option<ExprId>, Failure> {
        let format = text.format.and_then(Format::named);
        if text.format.is_some() && format.is_none() {
            self.depart(place, Keyword::Format, Departure::UnknownFormat);
        }
        if format.is_some() || text.pattern.is_some() {
            self.depart_length(text.length, place, Departure::LengthBesidePattern);
        }
        if let Some(format) = format {
            if text.pattern.is_some() {
                self.depart(place, Keyword::Pattern, Departure::PatternBesideFormat);
            }
            let place = self.builder.places.key(place, Keyword::Format.name());
            if format.needs_escapes() {
                self.builder.meet(Quirk::UnescapedFormats, place);
            }
            return self.shared(Piece::Format(format, syntax), place, Role::Format).map(Some);
        }
        if let Some(pattern) = text.pattern {
            let place = self.builder.places.key(place, Keyword::Pattern.name());
            return self.pattern(pattern, place, syntax).map(Some);
        }
        if syntax == Syntax::Gemma || !self.options.excludes.is_empty() {
            self.depart_length(text.length, place, Departure::LengthDropped);
            return Ok(None);
        }
        if text.has_negative_min {
            let place = self.builder.places.key(place, Keyword::MinLength.name());
            return Err(self.builder.refuse(place, "`minLength` must not be negative"));
        }
        let falls_back = text.format.is_some() && text.length.is_free() && syntax.has_raw_strings();
        if falls_back && (syntax == Syntax::Cohere || self.meet(Quirk::QuotedUnknownFormat, place, Keyword::Format)) {
            // Cohere's style falls back on a JSON string here, quotes and all.
            return self.piece(Piece::String(Syntax::EmbeddedJson)).map(Some);
        }
        // An unknown format takes a raw string off the path that watches for the closing marker.
        let unwatched = text.format.is_some() && syntax.has_raw_strings() && syntax != Syntax::Minimax;
        Ok((unwatched || !text.length.is_free()).then(|| self.counted(text.length, place, syntax)))
    }

    fn counted(&mut self, length: Count, place: Place, syntax: Syntax) -> ExprId {
        let chars = if syntax.has_raw_strings() {
            self.depart_length(length, place, Departure::LengthCountsFraming);
            CharSet::all()
        } else {
            self.depart_length(length, place, Departure::LengthMasksEscapes);
            self.depart_length(length, place, Departure::LengthAllowsControls);
            CharSet::of("\"\\\r\n").complement()
        };
        let (keyword, role) = match length {
            Count { max: Some(_), .. } => (Keyword::MaxLength, Role::Length),
            Count { min: 1.., .. } => (Keyword::MinLength, Role::Length),
            _ => (Keyword::Format, Role::Format),
        };
        let is_negated = self.builder.dialect < Dialect::V0_2_6;
        let char =
            if is_negated { self.builder.negated_class(&chars.complement()) } else { self.builder.class(&chars, PART) };
        let place = self.builder.places.key(place, keyword.name());
        self.builder.repeat(char, length.min, length.max, place.with(role))
    }

    pub(super) fn depart_length(&mut self, length: Count, place: Place, departure: Departure) {
        if length.min > 0 {
            self.depart(place, Keyword::MinLength, departure);
        }
        if length.max.is_some() {
            self.depart(place, Keyword::MaxLength, departure);
        }
    }

    pub(super) fn format(&mut self, format: Format, syntax: Syntax) -> Result<ExprId, Failure> {
        match syntax {
            Syntax::Gemma => self.filtered(format.regex(Escaping::None), Vec::new(), Place::ROOT),
            _ if self.builder.dialect.has(Quirk::UnescapedFormats) => {
                Ok(format.regex(Escaping::Mixed).write(self.builder))
            }
            _ if syntax.has_raw_strings() => Ok(format.regex(Escaping::None).write(self.builder)),
            _ => Ok(format.regex(Escaping::Json).write(self.builder)),
        }
    }
}
