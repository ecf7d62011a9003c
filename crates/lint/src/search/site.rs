//! The places in a schema, each with a whole instance around it in which one value can be tried.

use std::rc::Rc;

use maskscope_schema::{References, pointer};
use serde_json::Value;

use super::candidates::placed;
use super::example::{MAX_ITEMS, example, extra_member};
use super::shape::Shape;

/// How many branches of a union, and items of a tuple, are visited.
const MAX_BRANCHES: usize = 40;

/// One subschema, at one place in an instance.
#[derive(Clone)]
pub(super) struct Site<'a> {
    /// A pointer into the subject's schema.
    pub(super) pointer: String,
    pub(super) schema: &'a Value,
    /// What the enclosing schemas say of the same value.
    outer: Shape<'a>,
    /// The nearest key above, which suggests natural values.
    pub(super) key: String,
    context: Option<Rc<Context>>,
    /// The departure that drops a keyword on the way here, by its index in the subject's.
    pub(super) dropped_by: Option<usize>,
}

/// An object or array with a slot for the value.
struct Context {
    container: Value,
    /// A one-step JSON Pointer.
    slot: String,
    parent: Option<Rc<Context>>,
}

impl<'a> Site<'a> {
    pub(super) fn root(references: &'a References<'a>) -> Self {
        let (schema, outer) = (references.root(), Shape::anything(references));
        Self { pointer: String::new(), schema, outer, key: String::new(), context: None, dropped_by: None }
    }

    pub(super) fn shape(&self, variant: usize) -> Shape<'a> {
        self.outer.and(self.schema, variant)
    }

    /// The first optional key that is declared before a required one, and that one.
    pub(super) fn optional_before_required(&self) -> Option<(&'a str, &'a str)> {
        let required = self.schema["required"].as_array()?;
        let is_required = |key: &&String| required.iter().any(|other| other == *key);
        let mut keys = self.schema["properties"].as_object()?.keys();
        Some((keys.find(|key| !is_required(key))?, keys.find(is_required)?))
    }

    fn contexts(&self) -> impl Iterator<Item = &Context> {
        std::iter::successors(self.context.as_deref(), |context| context.parent.as_deref())
    }

    /// How many objects and arrays enclose the value.
    pub(super) fn depth(&self) -> usize {
        self.contexts().count()
    }

    /// The value's JSON Pointer within the instance.
    pub(super) fn place(&self) -> String {
        self.contexts().fold(String::new(), |below, context| format!("{}{below}", context.slot))
    }

    /// The whole instance, with `value` here.
    pub(super) fn embed(&self, value: Value) -> Value {
        self.contexts().fold(value, |value, context| {
            let mut container = context.container.clone();
            if let Some(slot) = container.pointer_mut(&context.slot) {
                *slot = value;
            }
            container
        })
    }

    /// The sites directly below, given a `sound` value for this one. Each comes with the keyword that leads to it.
    pub(super) fn children(&self, sound: &Value) -> impl Iterator<Item = (&'static str, Self)> {
        let schema = self.schema;
        let same_value = move |pointer: String, inner| Self {
            pointer,
            schema: inner,
            outer: self.outer.beside(schema),
            ..self.clone()
        };
        let referred = self
            .outer
            .references
            .follow(schema)
            .map(|referent| ("$ref", same_value(referent.pointer, referent.schema)));
        let branches = ["anyOf", "oneOf", "allOf"].into_iter().flat_map(move |keyword| {
            let listed = schema[keyword].as_array().into_iter().flatten().enumerate().take(MAX_BRANCHES);
            listed.map(move |(i, inner)| (keyword, same_value(format!("{}/{keyword}/{i}", self.pointer), inner)))
        });
        let conditional = ["then", "else"].into_iter().filter_map(move |keyword| {
            Some((keyword, same_value(format!("{}/{keyword}", self.pointer), schema.get(keyword)?)))
        });
        referred.into_iter().chain(branches).chain(conditional).chain(self.members(sound)).chain(self.items(sound))
    }

    fn inside(&self, path: &str, schema: &'a Value, key: &str, container: Value, slot: &str) -> Self {
        let context = Context { container, slot: format!("/{}", pointer::escape(slot)), parent: self.context.clone() };
        Self {
            pointer: format!("{}/{path}", self.pointer),
            schema,
            outer: Shape::anything(self.outer.references),
            key: key.to_owned(),
            context: Some(Rc::new(context)),
            dropped_by: self.dropped_by,
        }
    }

    /// `sound` if it is of this type, else an example that is: a nullable object's sound value may well be null.
    fn container(&self, sound: &Value, is_wanted: fn(&Value) -> bool) -> Option<Value> {
        let others = (0..2).map(|variant| example(&self.shape(variant), &self.key, variant));
        std::iter::once(sound.clone()).chain(others).find(is_wanted)
    }

    fn members(&self, sound: &Value) -> impl Iterator<Item = (&'static str, Self)> {
        let (schema, shape) = (self.schema, self.shape(0));
        let table = |keyword: &'static str| {
            schema[keyword].as_object().into_iter().flatten().map(move |entry| (keyword, entry))
        };
        let declared = table("properties").map(|(keyword, (key, inner))| {
            (keyword, format!("{keyword}/{}", pointer::escape(key)), key.clone(), inner)
        });
        let patterned = table("patternProperties").filter_map(|(keyword, (source, inner))| {
            let key = super::pattern::Pattern::parse(source)?.fit(1, 60, 0)?;
            Some((keyword, format!("{keyword}/{}", pointer::escape(source)), key, inner))
        });
        let extra_key =
            if schema.get("patternProperties").is_some() { "extra".to_owned() } else { extra_member(&shape, 0).0 };
        let additional = ["additionalProperties", "unevaluatedProperties"].into_iter().filter_map(move |keyword| {
            Some((
                keyword,
                keyword.to_owned(),
                extra_key.clone(),
                schema.get(keyword).filter(|inner| inner.is_object())?,
            ))
        });
        let mut slots = declared.chain(patterned).chain(additional).peekable();
        let base = slots.peek().and_then(|_| self.container(sound, Value::is_object));
        slots.filter_map(move |(keyword, path, key, inner)| {
            let container = placed(&shape, base.as_ref()?.as_object()?.clone(), &key, Value::Null);
            Some((keyword, self.inside(&path, inner, &key, container.into(), &key)))
        })
    }

    fn items(&self, sound: &Value) -> impl Iterator<Item = (&'static str, Self)> {
        let (schema, shape) = (self.schema, self.shape(0));
        let listed = ["prefixItems", "items"].into_iter().flat_map(move |keyword| {
            let inner = schema[keyword].as_array().into_iter().flatten().enumerate().take(MAX_BRANCHES);
            inner.map(move |(i, inner)| (keyword, format!("{keyword}/{i}"), i, inner))
        });
        let first_free = shape.listed_items().min(MAX_ITEMS);
        let others = ["items", "additionalItems"].into_iter().filter_map(move |keyword| {
            Some((keyword, keyword.to_owned(), first_free, schema.get(keyword).filter(|inner| inner.is_object())?))
        });
        let mut slots = listed.chain(others).peekable();
        let base = slots.peek().and_then(|_| self.container(sound, Value::is_array));
        slots.filter_map(move |(keyword, path, index, inner)| {
            let mut items = base.as_ref()?.as_array()?.clone();
            items.extend((items.len()..=index).map(|i| example(&shape.item(i, 0), &self.key, i)));
            Some((keyword, self.inside(&path, inner, &self.key, items.into(), &index.to_string())))
        })
    }
}
