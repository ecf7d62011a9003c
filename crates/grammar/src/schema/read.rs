//! Reads a subschema as XGrammar does: one keyword decides what it is, and the others may be dropped.

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::Compiler;
use super::keywords::{Keyword, Keywords, Types};
use super::node::{Count, Kind, Node, Text};
use crate::error::Failure;
use crate::fate::{Departure, Ruling};
use crate::limits::MAX_COUNT;
use crate::origin::Place;
use crate::quirk::Quirk;

/// The keywords that decide what a subschema is, in XGrammar's order of precedence.
const DECIDING: [Keyword; 6] =
    [Keyword::Ref, Keyword::Const, Keyword::Enum, Keyword::AnyOf, Keyword::OneOf, Keyword::AllOf];

impl<'a> Compiler<'a, '_> {
    pub(super) fn read(&mut self, schema: &'a Value, place: Place) -> Result<Node<'a>, Failure> {
        self.read_as(schema, place, Types::ALL)
    }

    /// Reads a subschema that is of the type `assumed` unless it says otherwise.
    pub(super) fn read_as(&mut self, schema: &'a Value, place: Place, assumed: Types) -> Result<Node<'a>, Failure> {
        if self.builder.dialect.has(Quirk::MistakenTwins) {
            self.read_or_twin(schema, place, assumed)
        } else {
            self.read_itself(schema, place, assumed)
        }
    }

    pub(super) fn read_itself(&mut self, schema: &'a Value, place: Place, assumed: Types) -> Result<Node<'a>, Failure> {
        let keywords = match schema {
            Value::Object(members) => Keywords::of(members),
            Value::Bool(true) => return Ok(Node { place, kind: Kind::Any }),
            Value::Bool(false) => return Err(self.builder.refuse(place, "the schema `false` allows no value")),
            _ => return Err(self.builder.refuse(place, "a schema must be an object or a boolean")),
        };
        self.builder.enter(place)?;
        let node = match keywords.first(&DECIDING) {
            Some((keyword, value)) => {
                let node = Node { place, kind: self.read_deciding(keyword, value, place)? };
                self.rule_on_siblings(&keywords, keyword, &node);
                node
            }
            None => {
                let node = Node { place, kind: self.read_typed(&keywords, place, assumed)? };
                self.rule_on_typed(&keywords, &node);
                node
            }
        };
        self.builder.leave();
        Ok(node)
    }

    pub(super) fn read_keyword(
        &mut self,
        keyword: Keyword,
        schema: &'a Value,
        place: Place,
    ) -> Result<Node<'a>, Failure> {
        let place = self.builder.places.key(place, keyword.name());
        self.read(schema, place)
    }

    pub(super) fn read_list(
        &mut self,
        keyword: Keyword,
        list: &'a Value,
        place: Place,
    ) -> Result<Vec<Node<'a>>, Failure> {
        let schemas = list.as_array().ok_or_else(|| self.refuse(place, keyword, "must be a list of schemas"))?;
        let place = self.builder.places.key(place, keyword.name());
        let mut nodes = Vec::with_capacity(schemas.len());
        for (index, schema) in schemas.iter().enumerate() {
            let place = self.builder.places.index(place, index);
            nodes.push(self.read(schema, place)?);
        }
        Ok(nodes)
    }

    fn read_deciding(&mut self, keyword: Keyword, value: &'a Value, place: Place) -> Result<Kind<'a>, Failure> {
        match (keyword, value) {
            (Keyword::Ref, Value::String(uri)) => Ok(Kind::Ref(uri)),
            (Keyword::Ref, _) => Err(self.refuse(place, keyword, "must be a string")),
            (Keyword::Const, _) => Ok(Kind::Const(value)),
            (Keyword::Enum, Value::Array(values)) if !values.is_empty() => Ok(Kind::Enum(values)),
            (Keyword::Enum, _) => Err(self.refuse(place, keyword, "must be a list of at least one value")),
            (Keyword::AllOf, _) => {
                let mark = self.builder.mark();
                Ok(match <[Node; 1]>::try_from(self.read_list(keyword, value, place)?) {
                    Ok([only]) => Kind::Only(Box::new(only)),
                    Err(branches) => {
                        self.builder.disown_since(mark);
                        if !branches.is_empty() {
                            self.depart(place, keyword, Departure::AllOf);
                        }
                        Kind::Any
                    }
                })
            }
            _ => {
                let branches = self.read_list(keyword, value, place)?;
                if keyword == Keyword::OneOf && !self.are_disjoint(&branches) {
                    self.depart(place, keyword, Departure::OneOf);
                }
                Ok(Kind::Union(keyword, branches))
            }
        }
    }

    fn read_typed(&mut self, keywords: &Keywords<'a>, place: Place, assumed: Types) -> Result<Kind<'a>, Failure> {
        use Keyword::{AdditionalProperties, Items, PrefixItems, Properties, UnevaluatedItems, UnevaluatedProperties};
        let Some(stated) = keywords.get(Keyword::Type) else {
            let implied = keywords.first(&[Properties, AdditionalProperties, UnevaluatedProperties]);
            let implied = implied.or(keywords.first(&[Items, PrefixItems, UnevaluatedItems]));
            return match implied.filter(|_| assumed == Types::ALL) {
                Some((keyword, _)) => {
                    self.depart_at(place, Departure::ImpliedType);
                    self.read_type(keyword.applies_to(), keywords, place)
                }
                None => self.read_type(assumed, keywords, place),
            };
        };
        let Value::Array(names) = stated else {
            let only = self.type_named(stated, place)?;
            return self.read_type(only, keywords, place);
        };
        let (mut seen, mut branches) = (Vec::new(), Vec::new());
        for name in names {
            let branch = self.type_named(name, place)?;
            if !seen.contains(&branch) {
                seen.push(branch);
                branches.push(Node { place, kind: self.read_type(branch, keywords, place)? });
            }
        }
        Ok(if branches.is_empty() { Kind::Any } else { Kind::Union(Keyword::Type, branches) })
    }

    fn type_named(&mut self, name: &Value, place: Place) -> Result<Types, Failure> {
        name.as_str().and_then(Types::named).ok_or_else(|| match name.as_str() {
            Some(name) => self.refuse(place, Keyword::Type, &format!("is `{name}`, which is not a JSON type")),
            None => self.refuse(place, Keyword::Type, "must be a string or a list of strings"),
        })
    }

    fn read_type(&mut self, only: Types, keywords: &Keywords<'a>, place: Place) -> Result<Kind<'a>, Failure> {
        Ok(match only {
            Types::NULL => Kind::Null,
            Types::BOOLEAN => Kind::Boolean,
            Types::INTEGER => Kind::Integer(self.read_integers(keywords, place)?),
            Types::NUMBER => Kind::Number(Box::new(self.read_numbers(keywords, place)?)),
            Types::STRING => Kind::String(self.read_text(keywords, place)?),
            Types::ARRAY if keywords.bare => Kind::BareArray,
            Types::ARRAY => Kind::Array(self.read_array(keywords, place)?),
            Types::OBJECT if keywords.bare => Kind::BareObject,
            Types::OBJECT => Kind::Object(self.read_object(keywords, place)?),
            _ => Kind::Any,
        })
    }

    fn read_text(&mut self, keywords: &Keywords<'a>, place: Place) -> Result<Text<'a>, Failure> {
        let [pattern, format] = [Keyword::Pattern, Keyword::Format].map(|keyword| {
            let refusal = || self.refuse(place, keyword, "must be a string");
            keywords.get(keyword).map(|value| value.as_str().ok_or_else(refusal)).transpose()
        });
        // XGrammar checks only that a bound is not too large, and then keeps its low 32 bits.
        let kept = |bound: i64| if bound < 0 { i64::from(bound as i32) } else { bound };
        let min = self.integer(keywords, Keyword::MinLength, place)?.map_or(0, kept);
        let mut max = self.integer(keywords, Keyword::MaxLength, place)?.map(kept);
        let wrapped = max.map(|max| i64::from(max as i32));
        if wrapped != max && wrapped != Some(-1) && self.meet(Quirk::WrappedLength, place, Keyword::MaxLength) {
            max = wrapped;
        }
        let max = max.filter(|&max| max != -1);
        let length = self.count(min, max, Keyword::MinLength, place)?;
        Ok(Text { pattern: pattern?, format: format?, length, has_negative_min: min < 0 })
    }

    pub(super) fn integer(
        &mut self,
        keywords: &Keywords,
        keyword: Keyword,
        place: Place,
    ) -> Result<Option<i64>, Failure> {
        let refusal = || self.refuse(place, keyword, "must be an integer, written without a decimal point");
        keywords.get(keyword).map(|value| value.as_i64().ok_or_else(refusal)).transpose()
    }

    /// Bounds on a number of things. An upper bound past 32 bits is no bound.
    pub(super) fn count(&mut self, min: i64, max: Option<i64>, lower: Keyword, place: Place) -> Result<Count, Failure> {
        if min > MAX_COUNT.into() {
            return Err(self.refuse(place, lower, &format!("must be at most {MAX_COUNT}")));
        }
        if let Some(max) = max.filter(|&max| max < min) {
            return Err(self.refuse(place, lower, &format!("is {min}, above the upper bound of {max}")));
        }
        let max = max.and_then(|max| u32::try_from(max).ok()).filter(|&max| max <= MAX_COUNT);
        Ok(Count { min: min.max(0) as u32, max })
    }

    /// The keywords beside a deciding one are dropped, which is harmless where they could refuse none of its values.
    fn rule_on_siblings(&mut self, keywords: &Keywords, deciding: Keyword, node: &Node) {
        let types = self.types(node);
        for (keyword, value) in keywords.iter().filter(|(keyword, _)| keyword.applies_to().meets(types)) {
            let harmless = keyword == deciding || (keyword == Keyword::Type && types.within(Types::stated(value)));
            self.rule(node.place, Some(keyword), (!harmless).then_some(Departure::Sibling));
        }
    }

    /// Rules on the keywords that no reader looks at. The others are enforced unless their reader or writer says not.
    fn rule_on_typed(&mut self, keywords: &Keywords, node: &Node) {
        use Keyword::*;
        let types = self.types(node);
        for (keyword, value) in keywords.iter().filter(|(keyword, _)| keyword.applies_to().meets(types)) {
            let departure = match keyword {
                UniqueItems if value == false => None,
                Then | Else if !keywords.has(If) => continue,
                MinContains | MaxContains if !keywords.has(Contains) => continue,
                Not | If | Then | Else | DynamicRef | RecursiveRef | Dependencies | DependentRequired
                | DependentSchemas | UniqueItems | Contains | MinContains | MaxContains => Some(Departure::Unsupported),
                _ if matches!(node.kind, Kind::Any) => Some(Departure::Untyped),
                _ => None,
            };
            self.rule(node.place, Some(keyword), departure);
        }
    }

    fn types(&self, node: &Node) -> Types {
        node.types(&|uri| {
            let target = self.find(uri).filter(|target| target.get("$ref").is_none());
            target.and_then(|target| target.get("type")).map_or(Types::ALL, Types::stated)
        })
    }

    /// Whether no value can fit two branches, as far as their types, constants or a shared constant property show.
    fn are_disjoint(&self, branches: &[Node]) -> bool {
        let mut seen = Types::NONE;
        let mut apart = |types: Types| {
            let is_new = !seen.meets(types);
            seen = seen.or(types);
            is_new
        };
        if branches.iter().all(|branch| apart(self.types(branch))) || are_distinct(branches.iter().map(Some)) {
            return true;
        }
        let Some(Kind::Object(first)) = branches.first().map(|branch| &branch.kind) else { return false };
        let mut candidates = first.properties.iter().filter(|property| property.value.constants().is_some()).take(4);
        candidates.any(|tag| {
            are_distinct(branches.iter().map(|branch| {
                let Kind::Object(object) = &branch.kind else { return None };
                let property = object.properties.iter().find(|property| property.required && property.name == tag.name);
                property.map(|property| &property.value)
            }))
        })
    }

    pub(super) fn rule(&mut self, place: Place, keyword: Option<Keyword>, departure: Option<Departure>) {
        self.builder.rulings.push(Ruling { place, keyword: keyword.map(Keyword::name), departure });
    }

    pub(super) fn depart(&mut self, place: Place, keyword: Keyword, departure: Departure) {
        self.rule(place, Some(keyword), Some(departure));
    }

    /// Records a departure that no one keyword of the subschema causes.
    pub(super) fn depart_at(&mut self, place: Place, departure: Departure) {
        self.rule(place, None, Some(departure));
    }

    /// As [`Builder::meet`](crate::builder::Builder::meet), at a keyword of the subschema at `place`.
    pub(super) fn meet(&mut self, quirk: Quirk, place: Place, keyword: Keyword) -> bool {
        let place = self.builder.places.key(place, keyword.name());
        self.builder.meet(quirk, place)
    }

    pub(super) fn refuse(&mut self, place: Place, keyword: Keyword, complaint: &str) -> Failure {
        self.builder.refuse_key(place, keyword.name(), complaint)
    }
}

/// Whether every node is made of constants, and none shares one with another.
fn are_distinct<'n>(mut nodes: impl Iterator<Item = Option<&'n Node<'n>>>) -> bool {
    let mut seen = FxHashSet::default();
    let mut is_new = |value: &'n Value| !value.is_array() && !value.is_object() && seen.insert(value);
    nodes.all(|node| node.and_then(Node::constants).is_some_and(|values| values.iter().all(&mut is_new)))
}
