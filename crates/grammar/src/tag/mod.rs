//! Structural tags: a tree of formats, compiled in one pass.

mod fields;
mod leaves;
mod triggered;

use rustc_hash::FxHashMap;
use serde_json::Value;

use self::fields::{Fields, Placed};
use crate::builder::{Builder, PART};
use crate::error::Failure;
use crate::expr::{ExprId, TokenName};
use crate::limits::MAX_COUNT;
use crate::origin::{Place, Role};
use crate::schema;

struct Compiler<'a, 'b> {
    builder: &'b mut Builder,
    /// The pieces that schemas with the same options share.
    pieces: FxHashMap<schema::Options<'a>, schema::Pieces>,
    /// Free text, by the strings it excludes.
    texts: FxHashMap<Vec<&'a str>, ExprId>,
    /// Whether a `repeat` encloses the current format. XGrammar forgets to look up the tokens inside one: lists of
    /// tokens come out empty, and only a single token given by its id works.
    in_repeat: bool,
}

/// How the innermost tag ends. Free text anywhere in its content excludes that.
#[derive(Default)]
struct Ends<'a> {
    texts: Vec<&'a str>,
    token: Option<TokenName>,
}

/// A compiled format.
struct Format {
    expr: ExprId,
    extent: Extent,
}

/// How far XGrammar takes a format to run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Bounded,
    /// Free text that excludes something.
    Fenced,
    /// A tag around it needs an end that is not empty.
    Endless,
}

impl Extent {
    fn free_text<T>(excludes: &[T]) -> Self {
        if excludes.is_empty() { Self::Endless } else { Self::Fenced }
    }
}

/// The parts of a tag, which a trigger joins in its own way.
struct Tag<'a> {
    place: Place,
    begin: Placed<Begin<'a>>,
    content: ExprId,
    end: ExprId,
}

enum Begin<'a> {
    Text(&'a str),
    Token(TokenName),
}

/// The fields that give away a format with no `type`, in the order that XGrammar tries them.
const UNTYPED: [(&str, &str); 9] = [
    ("value", "const_string"),
    ("json_schema", "json_schema"),
    ("excludes", "any_text"),
    ("elements", "sequence"),
    ("begin", "tag"),
    ("triggers", "triggered_tags"),
    ("separator", "tags_with_separator"),
    ("content", "optional"),
    ("rules", "dispatch"),
];

pub(crate) fn compile(builder: &mut Builder, tag: &Value) -> Result<ExprId, Failure> {
    let fields = Fields::of(builder, (tag, Place::ROOT), "a structural tag")?;
    let mut compiler =
        Compiler { builder, pieces: FxHashMap::default(), texts: FxHashMap::default(), in_repeat: false };
    if fields.get("structures").is_some() {
        return compiler.legacy(fields);
    }
    fields.optional(compiler.builder, "type", "\"structural_tag\"", |kind| (kind == "structural_tag").then_some(()))?;
    let format = fields.field(compiler.builder, "format")?;
    Ok(compiler.format(format, &Ends::default())?.expr)
}

impl<'a> Compiler<'a, '_> {
    fn format(&mut self, format: Placed<&'a Value>, ends: &Ends<'a>) -> Result<Format, Failure> {
        let fields = Fields::of(self.builder, format, "a format")?;
        self.builder.enter(fields.place)?;
        let format = match self.kind(fields)? {
            kind @ ("sequence" | "or") => self.combine(fields, kind == "or", ends),
            "optional" => self.repeat(fields, 0, Some(1), ends),
            "star" => self.repeat(fields, 0, None, ends),
            "plus" => self.repeat(fields, 1, None, ends),
            "repeat" => self.counted(fields, ends),
            "tag" => self.whole_tag(format).map(|expr| Format { expr, extent: Extent::Bounded }),
            "tags_with_separator" => self.separated(fields),
            "triggered_tags" => self.triggered_tags(fields, ends),
            kind @ ("token_triggered_tags" | "token_dispatch") if self.in_repeat => {
                Err(self.builder.refuse(fields.place, format!("`{kind}` fails inside `repeat`; use `star` or `plus`")))
            }
            "token_triggered_tags" => self.token_triggered_tags(fields, ends),
            "dispatch" => self.dispatch(fields, ends),
            "token_dispatch" => self.token_dispatch(fields, ends),
            kind => self.leaf(kind, fields, ends),
        };
        self.builder.leave();
        format
    }

    fn kind(&mut self, fields: Fields<'a>) -> Result<&'a str, Failure> {
        let stated = fields.optional(self.builder, "type", "a string", Value::as_str)?;
        let implied = || UNTYPED.iter().find(|(key, _)| fields.get(key).is_some()).map(|&(_, kind)| kind);
        stated.or_else(implied).ok_or_else(|| self.builder.refuse(fields.place, "`type` is missing"))
    }

    fn combine(&mut self, fields: Fields<'a>, any_one: bool, ends: &Ends<'a>) -> Result<Format, Failure> {
        let (mut parts, mut endless) = (Vec::new(), false);
        for element in fields.list(self.builder, "elements")? {
            let format = self.format(element, ends)?;
            parts.push(format.expr);
            endless |= format.extent == Extent::Endless;
        }
        let origin = fields.place.with(Role::Group);
        let expr = if any_one { self.builder.choice(parts, origin) } else { self.builder.sequence(parts, origin) };
        Ok(Format { expr, extent: if endless { Extent::Endless } else { Extent::Bounded } })
    }

    fn counted(&mut self, fields: Fields<'a>, ends: &Ends<'a>) -> Result<Format, Failure> {
        let fits = |min: &i64| (0..=MAX_COUNT.into()).contains(min);
        let (min, _) = fields.read(self.builder, "min", "an integer from 0 up", |min| min.as_i64().filter(fits))?;
        let read = |max: &Value| max.as_i64().filter(|&max| max == -1 || max >= min);
        let (max, _) = fields.read(self.builder, "max", "-1, or an integer from `min` up", read)?;
        let outer = std::mem::replace(&mut self.in_repeat, true);
        let format = self.repeat(fields, min as u32, fits(&max).then_some(max as u32), ends);
        self.in_repeat = outer;
        format
    }

    fn repeat(&mut self, fields: Fields<'a>, min: u32, max: Option<u32>, ends: &Ends<'a>) -> Result<Format, Failure> {
        let content = fields.field(self.builder, "content")?;
        let content = self.format(content, ends)?;
        let expr = self.builder.repeat(content.expr, min, max, fields.place.with(Role::Group));
        // XGrammar does not look for exclusions through a repetition.
        let endless = max.is_none() || (content.extent != Extent::Bounded && max != Some(0));
        Ok(Format { expr, extent: if endless { Extent::Endless } else { Extent::Bounded } })
    }

    fn separated(&mut self, fields: Fields<'a>) -> Result<Format, Failure> {
        let mut tags = Vec::new();
        for tag in fields.list(self.builder, "tags")? {
            tags.push(self.whole_tag(tag)?);
        }
        let builder = &mut *self.builder;
        let (separator, place) = fields.read(builder, "separator", "a string", Value::as_str)?;
        let at_least_one = fields.flag(builder, "at_least_one")?.unwrap_or(false);
        let mut list = builder.either(tags);
        if fields.flag(builder, "stop_after_first")? != Some(true) {
            let separator = builder.literal(separator, place.with(Role::Separator));
            let another = builder.sequence([separator, list], PART);
            let others = builder.star(another);
            list = builder.sequence([list, others], PART);
        }
        let origin = fields.place.with(Role::Group);
        let expr = if at_least_one { builder.label(list, origin) } else { builder.repeat(list, 0, Some(1), origin) };
        Ok(Format { expr, extent: Extent::Endless })
    }

    fn whole_tag(&mut self, tag: Placed<&'a Value>) -> Result<ExprId, Failure> {
        let tag = self.tag(tag)?;
        Ok(tag.write(self.builder))
    }

    fn tag(&mut self, tag: Placed<&'a Value>) -> Result<Tag<'a>, Failure> {
        let fields = Fields::of(self.builder, tag, "a tag")?;
        fields.optional(self.builder, "type", "\"tag\"", |kind| (kind == "tag").then_some(()))?;
        let (begin, begin_place) = fields.field(self.builder, "begin")?;
        let begin = match begin {
            Value::String(text) => Begin::Text(text),
            _ => Begin::Token(
                Fields::of(self.builder, (begin, begin_place), "`begin` must be a string, or")?
                    .token(self.builder, self.in_repeat)?,
            ),
        };
        let (end, ends) = self.end(fields)?;
        let content = fields.field(self.builder, "content")?;
        let content = self.format(content, &ends)?;
        if content.extent == Extent::Endless && ends.texts.is_empty() && ends.token.is_none() {
            return Err(self.builder.refuse_key(
                fields.place,
                "end",
                "cannot be empty, since nothing else ends the content",
            ));
        }
        Ok(Tag { place: fields.place, begin: (begin, begin_place), content: content.expr, end })
    }

    fn end(&mut self, fields: Fields<'a>) -> Result<(ExprId, Ends<'a>), Failure> {
        let builder = &mut *self.builder;
        let (end, place) = fields.field(builder, "end")?;
        let entries = match end {
            Value::Object(_) => {
                let token = Fields::of(builder, (end, place), "`end`")?.token(builder, self.in_repeat)?;
                let expr = builder.tokens(vec![token.clone()], false, place.with(Role::End));
                return Ok((expr, Ends { texts: Vec::new(), token: Some(token) }));
            }
            Value::Array(_) => fields.list(builder, "end")?,
            _ => vec![(end, place)],
        };
        let (mut texts, mut literals) = (Vec::new(), Vec::new());
        for (entry, place) in entries {
            let complaint = "`end` must be a string, a list of strings or a token";
            let text = entry.as_str().ok_or_else(|| builder.refuse(place, complaint))?;
            literals.push(builder.literal(text, place.with(Role::End)));
            texts.extend(fields::text(entry));
        }
        Ok((builder.either(literals), Ends { texts, token: None }))
    }
}

impl Tag<'_> {
    fn write(&self, builder: &mut Builder) -> ExprId {
        let origin = self.begin.1.with(Role::Begin);
        let begin = match &self.begin.0 {
            Begin::Text(text) => builder.literal(*text, origin),
            Begin::Token(token) => builder.tokens(vec![token.clone()], false, origin),
        };
        builder.sequence([begin, self.content, self.end], self.place.with(Role::Tag))
    }

    /// The tag after a trigger, which has read all of its begin but `rest`.
    fn write_rest(&self, builder: &mut Builder, rest: &str) -> ExprId {
        let begin = builder.literal(rest, self.begin.1.with(Role::Begin));
        builder.sequence([begin, self.content, self.end], self.place.with(Role::Tag))
    }
}
