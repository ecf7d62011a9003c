//! Objects.

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::array::Frame;
use super::constant::escape;
use super::keywords::{Keyword, Keywords, Types};
use super::markup::Key;
use super::members::Members;
use super::node::{Count, Kind, Node, Object, Property, Text};
use super::pieces::Piece;
use super::style::Syntax;
use super::{Compiler, Form, pattern};
use crate::builder::{EMPTY, PART};
use crate::dialect::Dialect;
use crate::error::Failure;
use crate::expr::ExprId;
use crate::fate::Departure;
use crate::origin::{Place, Role};
use crate::quirk::Quirk;

const UNDECLARED: [Keyword; 2] = [Keyword::AdditionalProperties, Keyword::UnevaluatedProperties];

impl<'a> Compiler<'a, '_> {
    pub(super) fn read_object(&mut self, keywords: &Keywords<'a>, place: Place) -> Result<Box<Object<'a>>, Failure> {
        let mut object = Box::<Object>::default();
        let required = self.read_required(keywords, place)?;
        object.required = required.len();
        let properties = self.read_map(keywords, Keyword::Properties, place)?.into_iter();
        object.properties =
            properties.map(|(name, value)| Property { name, required: required.contains(name), value }).collect();
        object.patterns = self.read_map(keywords, Keyword::PatternProperties, place)?;
        if let Some(names) = keywords.get(Keyword::PropertyNames) {
            if !names.is_object() || names.get("type").and_then(Value::as_str).is_some_and(|name| name != "string") {
                return Err(self.refuse(place, Keyword::PropertyNames, "must be an object that describes strings"));
            }
            let place = self.builder.places.key(place, Keyword::PropertyNames.name());
            object.names = Some(self.read_as(names, place, Types::STRING)?);
        }
        if let Some((keyword, schema)) = keywords.first(&UNDECLARED).filter(|(_, schema)| **schema != false) {
            object.extra = Some(self.read_keyword(keyword, schema, place)?);
        }
        object.count = self.read_property_count(keywords, &object, place)?;
        self.rule_on_object(keywords, &object, place);
        Ok(object)
    }

    fn read_required(&mut self, keywords: &Keywords<'a>, place: Place) -> Result<FxHashSet<&'a str>, Failure> {
        let Some(required) = keywords.get(Keyword::Required) else { return Ok(FxHashSet::default()) };
        let names = required.as_array().and_then(|names| names.iter().map(Value::as_str).collect());
        names.ok_or_else(|| {
            self.refuse(place, Keyword::Required, "must be a list of keys, on the object that holds them")
        })
    }

    fn read_map(
        &mut self,
        keywords: &Keywords<'a>,
        keyword: Keyword,
        place: Place,
    ) -> Result<Vec<(&'a str, Node<'a>)>, Failure> {
        let Some(map) = keywords.get(keyword) else { return Ok(Vec::new()) };
        let map = map.as_object().ok_or_else(|| self.refuse(place, keyword, "must be an object"))?;
        let place = self.builder.places.key(place, keyword.name());
        let mut nodes = Vec::with_capacity(map.len());
        for (name, schema) in map {
            let place = self.builder.places.key(place, name);
            nodes.push((name.as_str(), self.read(schema, place)?));
        }
        Ok(nodes)
    }

    fn read_property_count(&mut self, keywords: &Keywords, object: &Object, place: Place) -> Result<Count, Failure> {
        let min = self.integer(keywords, Keyword::MinProperties, place)?.unwrap_or(0);
        let max = self.integer(keywords, Keyword::MaxProperties, place)?;
        if max.is_some_and(|max| (max as i32) < 0 && max > 0) {
            return Err(self.refuse(place, Keyword::MaxProperties, "is so large that XGrammar reads it as negative"));
        }
        let (declared, required) = (object.properties.len() as i64, object.required as i64);
        if min < 0 {
            return Err(self.refuse(place, Keyword::MinProperties, "must not be negative"));
        }
        if max.is_some_and(|max| max < required) {
            return Err(self.refuse(
                place,
                Keyword::MaxProperties,
                &format!("is below the {required} keys that are required"),
            ));
        }
        if object.extra.is_none() && object.patterns.is_empty() && object.names.is_none() && min > declared {
            let complaint = format!("is {min}, but without `additionalProperties` only {declared} keys are allowed");
            return Err(self.refuse(place, Keyword::MinProperties, &complaint));
        }
        self.count(min, max, Keyword::MinProperties, place)
    }

    fn rule_on_object(&mut self, keywords: &Keywords, object: &Object, place: Place) {
        let undeclared = keywords.first(&UNDECLARED).map(|(keyword, _)| keyword);
        let (declares, has_patterns) = (!object.properties.is_empty(), !object.patterns.is_empty());
        let by_names = object.names.is_some() && !declares && !has_patterns;
        let open = object.extra.is_some() || has_patterns || by_names;
        let required = object.properties.iter().filter(|property| property.required).count();
        let any_order = self.options.any_order && declares;
        let rules = [
            (undeclared.is_none() && !by_names, None, Departure::ClosedObject),
            (
                !any_order && object.properties.len() + usize::from(open) > 1,
                Some(Keyword::Properties),
                Departure::KeyOrder,
            ),
            (any_order && required > 0, Some(Keyword::Required), Departure::AnyOrder),
            (required < object.required, Some(Keyword::Required), Departure::RequiredUndeclared),
            (object.count.min > 1 && (open || any_order), Some(Keyword::MinProperties), Departure::RepeatedKeys),
            (has_patterns && !declares && object.extra.is_some(), undeclared, Departure::AdditionalBesidePatterns),
            (
                has_patterns && (declares || object.patterns.len() > 1),
                Some(Keyword::PatternProperties),
                Departure::PatternPropertiesOverlap,
            ),
            (object.names.is_some() && !by_names, Some(Keyword::PropertyNames), Departure::PropertyNames),
            (by_names && undeclared.is_some() && object.extra.is_none(), undeclared, Departure::AdditionalBesideNames),
        ];
        for (_, keyword, departure) in rules.into_iter().filter(|rule| rule.0) {
            self.rule(place, keyword, Some(departure));
        }
    }

    pub(super) fn object(&mut self, object: &Object<'a>, place: Place, syntax: Syntax) -> Result<ExprId, Failure> {
        let syntax = syntax.of_objects();
        if syntax == Syntax::Minimax {
            self.check_fixed_keys(object, place)?;
        }
        let frame = self.object_frame(syntax)?;
        let (members, may_be_empty) = if object.count.max == Some(0) {
            (None, true)
        } else if object.properties.is_empty() {
            (self.undeclared_only(object, &frame, syntax)?, object.count.min == 0)
        } else {
            (self.declared(object, frame.separator, place, syntax)?, object.count.min == 0 && object.required == 0)
        };
        Ok(self.framed(&frame, members, may_be_empty, place, Role::Object))
    }

    fn check_fixed_keys(&mut self, object: &Object, place: Place) -> Result<(), Failure> {
        if object.extra.is_some() || object.names.is_some() || !object.patterns.is_empty() {
            return Err(self.builder.refuse(place, "`minimax_m3_xml` takes only the keys in `properties`"));
        }
        if object.properties.iter().filter(|property| property.required).count() < object.required {
            return Err(self.refuse(place, Keyword::Required, "names a key that is not in `properties`"));
        }
        Ok(())
    }

    fn object_frame(&mut self, syntax: Syntax) -> Result<Frame, Failure> {
        if !syntax.has_raw_strings() {
            return self.brackets("{", "}");
        }
        let space = self.space();
        let vacancy = if syntax == Syntax::Minimax { EMPTY } else { space };
        Ok(Frame { open: None, close: None, separator: space, padding: space, vacancy })
    }

    fn declared(
        &mut self,
        object: &Object<'a>,
        separator: ExprId,
        place: Place,
        syntax: Syntax,
    ) -> Result<Option<ExprId>, Failure> {
        let extra = self.undeclared(object, syntax)?;
        let mut declared = Vec::with_capacity(object.properties.len());
        for property in &object.properties {
            let parts = self.member(Key::Declared(property.name), &property.value, syntax)?;
            declared.push((self.builder.sequence(parts, property.value.place.with(Role::Property)), property.required));
        }
        if !self.options.any_order {
            return self.members(
                Members { declared, extra, separator, count: object.count, declared_first: object.required > 0 },
                place,
            );
        }
        let any = self.builder.either(declared.into_iter().map(|(property, _)| property).chain(extra).collect());
        let count = Count { min: object.count.min.max(object.required as u32), ..object.count };
        Ok(Some(self.run(any, separator, count)))
    }

    fn undeclared_only(
        &mut self,
        object: &Object<'a>,
        frame: &Frame,
        syntax: Syntax,
    ) -> Result<Option<ExprId>, Failure> {
        let Some(member) = self.undeclared(object, syntax)? else { return Ok(None) };
        let mut separator = frame.separator;
        // Here each member brings its own padding, which doubles a bounded run of whitespace after a separator.
        if (object.names.is_some() || !object.patterns.is_empty()) && self.options.whitespace != crate::Whitespace::Any
        {
            separator = self.builder.sequence([separator, frame.padding], PART);
        }
        Ok(Some(self.run(member, separator, object.count)))
    }

    /// One member that is not in `properties`, if any is allowed.
    fn undeclared(&mut self, object: &Object<'a>, syntax: Syntax) -> Result<Option<ExprId>, Failure> {
        let (declares, has_patterns) = (!object.properties.is_empty(), !object.patterns.is_empty());
        let mut kinds = Vec::new();
        for (pattern, value) in &object.patterns {
            if pattern::branches(pattern).len() > 1 {
                self.builder.unchecked_before(Dialect::V0_2_6, "a key's pattern with a `|` in no group", value.place);
            }
            let chars = self.pattern(pattern, value.place, syntax)?;
            let key = if syntax == Syntax::Json { self.quoted(chars, syntax) } else { vec![chars] };
            kinds.push(if self.has_json_keys(syntax, value.place) {
                let key = self.quoted(chars, Syntax::Json);
                self.json_member_in_xml(key, value)?
            } else {
                self.extra_member(key, value, syntax)?
            });
        }
        match (&object.names, &object.extra) {
            (_, Some(value)) if has_patterns && declares => {
                let key = self.extra_key(&[], value.place, syntax)?;
                kinds.push(self.extra_member(vec![key], value, syntax)?);
            }
            _ if has_patterns => {}
            (Some(names), value) if value.is_some() || !declares => {
                let key = self.named_key(names, syntax)?;
                let anything = Node { place: names.place, kind: Kind::Any };
                let is_typed = |value: &&Node| !matches!(value.kind, Kind::Any);
                let typed = value.as_ref().filter(is_typed).filter(|_| !declares);
                let is_dropped = typed.is_some_and(|value| self.builder.meet(Quirk::NamesDropValues, value.place));
                let value = value.as_ref().filter(|_| !is_dropped).unwrap_or(&anything);
                kinds.push(if self.has_json_keys(syntax, names.place) {
                    self.json_member_in_xml(vec![key], value)?
                } else {
                    self.extra_member(vec![key], value, syntax)?
                });
            }
            (_, Some(value)) => {
                let key = self.extra_key(&object.properties, value.place, syntax)?;
                kinds.push(self.extra_member(vec![key], value, syntax)?);
            }
            (_, None) => {}
        }
        Ok((!kinds.is_empty()).then(|| self.builder.either(kinds)))
    }

    /// A key under `propertyNames`, which is written as a value would be, except that Gemma's has no quotes.
    fn named_key(&mut self, names: &Node<'a>, syntax: Syntax) -> Result<ExprId, Failure> {
        if syntax != Syntax::Gemma {
            return self.write(names, syntax.inner(), Form::Value);
        }
        let key = match (&names.kind, names.constants()) {
            (&Kind::String(text), _) => self.constrained(&Text { format: None, ..text }, names.place, syntax)?,
            (_, Some(_)) => Some(self.constants(names, Syntax::Parameter, Value::is_string)?),
            _ => None,
        };
        key.map_or_else(|| self.piece(Piece::Identifier), Ok)
    }

    fn extra_member(&mut self, key: Vec<ExprId>, value: &Node<'a>, syntax: Syntax) -> Result<ExprId, Failure> {
        let key = self.builder.sequence(key, value.place.with(Role::ExtraKey));
        let parts = self.member(Key::Other(key), value, syntax)?;
        Ok(self.builder.sequence(parts, value.place.with(Role::ExtraProperty)))
    }

    fn has_json_keys(&mut self, syntax: Syntax, place: Place) -> bool {
        syntax == Syntax::Arguments && self.builder.meet(Quirk::JsonKeysInXml, place)
    }

    fn json_member_in_xml(&mut self, key: Vec<ExprId>, value: &Node<'a>) -> Result<ExprId, Failure> {
        let key = self.builder.sequence(key, value.place.with(Role::ExtraKey));
        let parts = [key, self.piece(Piece::Spaced(":"))?, self.write(value, Syntax::Parameter, Form::Value)?];
        Ok(self.builder.sequence(parts, value.place.with(Role::ExtraProperty)))
    }

    fn member(&mut self, key: Key, value: &Node<'a>, syntax: Syntax) -> Result<Vec<ExprId>, Failure> {
        if syntax.has_raw_strings() {
            return self.parameter(key, value, syntax.inner());
        }
        let key = match key {
            Key::Declared(name) if syntax == Syntax::Gemma => self.declared_key(("", name, ""), value.place),
            Key::Declared(name) => self.declared_key(("\"", &escape(name), "\""), value.place),
            Key::Other(key) => key,
        };
        Ok(vec![key, self.piece(Piece::Spaced(":"))?, self.write(value, syntax, Form::Value)?])
    }

    /// A key that holds an excluded string stays in the grammar as a dead end.
    pub(super) fn declared_key(&mut self, (before, name, after): (&str, &str, &str), place: Place) -> ExprId {
        let in_gemma = self.options.style == super::Style::Gemma && name.contains(self.options.style.closer());
        if in_gemma || self.options.excludes.iter().any(|exclude| name.contains(exclude)) {
            return self.builder.choice([], place.with(Role::Key));
        }
        self.builder.literal([before, name, after].concat(), place.with(Role::Key))
    }
}
