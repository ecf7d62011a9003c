//! Reads the fields of one format, refusing what XGrammar refuses.

use serde_json::{Map, Value};

use crate::builder::Builder;
use crate::error::Failure;
use crate::expr::TokenName;
use crate::origin::Place;
use crate::quirk::Quirk;

#[derive(Clone, Copy)]
pub(super) struct Fields<'a> {
    map: &'a Map<String, Value>,
    pub(super) place: Place,
}

/// A value with its place.
pub(super) type Placed<T> = (T, Place);

impl<'a> Fields<'a> {
    pub(super) fn of(builder: &Builder, (value, place): Placed<&'a Value>, what: &str) -> Result<Self, Failure> {
        let map = value.as_object().ok_or_else(|| builder.refuse(place, format!("{what} must be an object")))?;
        Ok(Self { map, place })
    }

    pub(super) fn get(&self, key: &str) -> Option<&'a Value> {
        // A format has a few keys, so comparing them is quicker than hashing one.
        self.map.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub(super) fn field(&self, builder: &mut Builder, key: &str) -> Result<Placed<&'a Value>, Failure> {
        let value = self.get(key).ok_or_else(|| builder.refuse(self.place, format!("`{key}` is missing")))?;
        Ok((value, builder.places.key(self.place, key)))
    }

    /// A field that `read` must accept, or else it "must be `wanted`".
    pub(super) fn read<T>(
        &self,
        builder: &mut Builder,
        key: &str,
        wanted: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Placed<T>, Failure> {
        let (value, place) = self.field(builder, key)?;
        Ok((read(value).ok_or_else(|| builder.refuse(place, format!("`{key}` must be {wanted}")))?, place))
    }

    /// As [`Fields::read`], for a field that may be absent.
    pub(super) fn optional<T>(
        &self,
        builder: &mut Builder,
        key: &str,
        wanted: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, Failure> {
        let refusal = || builder.refuse_key(self.place, key, &format!("must be {wanted}"));
        self.get(key).map(|value| read(value).ok_or_else(refusal)).transpose()
    }

    pub(super) fn flag(&self, builder: &mut Builder, key: &str) -> Result<Option<bool>, Failure> {
        self.optional(builder, key, "true or false", Value::as_bool)
    }

    /// Whether a field is set, in a dialect that does not know it yet.
    pub(super) fn is_ignored(&self, builder: &mut Builder, key: &str, quirk: Quirk) -> bool {
        let is_set = |value: &Value| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty());
        self.get(key).is_some_and(is_set) && {
            let place = builder.places.key(self.place, key);
            builder.meet(quirk, place)
        }
    }

    /// A budget, which may be null.
    pub(super) fn budget(&self, builder: &mut Builder, key: &str) -> Result<Option<u32>, Failure> {
        if self.is_ignored(builder, key, Quirk::NoBudgets) {
            return Ok(None);
        }
        let read = |value: &Value| if value.is_null() { Some(None) } else { whole(value).map(Some) };
        Ok(self.optional(builder, key, "null or a 32-bit integer that is not negative", read)?.flatten())
    }

    pub(super) fn list(&self, builder: &mut Builder, key: &str) -> Result<Vec<Placed<&'a Value>>, Failure> {
        let read = |value: &'a Value| value.as_array().filter(|entries| !entries.is_empty());
        let (entries, place) = self.read(builder, key, "a list of at least one entry", read)?;
        Ok(entries.iter().enumerate().map(|(index, entry)| (entry, builder.places.index(place, index))).collect())
    }

    pub(super) fn excludes(&self, builder: &mut Builder) -> Result<Vec<&'a str>, Failure> {
        let read = |value: &'a Value| value.as_array()?.iter().map(text).collect();
        Ok(self.optional(builder, "excludes", "a list of strings that are not empty", read)?.unwrap_or_default())
    }

    pub(super) fn exclude_tokens(&self, builder: &mut Builder) -> Result<Vec<TokenName>, Failure> {
        let read = |value: &Value| value.as_array()?.iter().map(token).collect();
        Ok(self.optional(builder, "exclude_tokens", "a list of token ids or texts", read)?.unwrap_or_default())
    }

    pub(super) fn token(&self, builder: &mut Builder, only_ids: bool) -> Result<TokenName, Failure> {
        let wanted = if only_ids { "an id, inside `repeat`" } else { "a token's id or text" };
        Ok(self.read(builder, "token", wanted, |value| token(value).filter(|_| !(only_ids && value.is_string())))?.0)
    }
}

pub(super) fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

pub(super) fn token(value: &Value) -> Option<TokenName> {
    text(value).map(|text| TokenName::Text(text.into())).or_else(|| whole(value).map(TokenName::Id))
}

fn whole(value: &Value) -> Option<u32> {
    let fits = |number: &f64| number.fract() == 0.0 && (0.0..=f64::from(i32::MAX)).contains(number);
    value.as_f64().filter(fits).map(|number| number as u32)
}
