//! Small, natural values that fit a schema. They are guesses, which the search checks before it relies on them.

use serde_json::{Map, Value, json};

use super::pattern::{MAX_TEXT_BYTES, Pattern};
use super::shape::Shape;

const MAX_DEPTH: usize = 12;
/// Past this depth, later branches are preferred, since that is where recursive schemas tend to end.
const SHALLOW: usize = 5;
const MAX_VALUES: u32 = 400;
pub(super) const MAX_ITEMS: usize = 120;

const FORMATS: [(&str, &str); 15] = [
    ("date", "2025-03-14"),
    ("date-time", "2025-03-14T09:30:00Z"),
    ("duration", "P3D"),
    ("email", "ada@example.com"),
    ("hostname", "example.com"),
    ("ipv4", "192.0.2.1"),
    ("ipv6", "2001:db8::1"),
    ("json-pointer", "/name"),
    ("relative-json-pointer", "0/name"),
    ("time", "09:30:00Z"),
    ("uri", "https://example.com/"),
    ("uri-reference", "https://example.com/"),
    ("uri-template", "https://example.com/"),
    ("url", "https://example.com/"),
    ("uuid", "123e4567-e89b-42d3-a456-426614174000"),
];

/// Words in a key, each with a text that suits it.
const TEXTS: [(&[&str], &str); 10] = [
    (&["city", "location", "place", "destination"], "Paris"),
    (&["mail"], "ada@example.com"),
    (&["url", "uri", "link"], "https://example.com/"),
    (&["date"], "2025-03-14"),
    (&["path", "file"], "notes.txt"),
    (&["query", "search"], "weather in Paris"),
    (&["name", "user", "author", "who"], "Ada"),
    (&["title", "subject"], "Weekly report"),
    (&["body", "text", "message", "content", "note", "description"], "See you soon"),
    (&["id", "code", "key"], "A12"),
];

/// A value for `shape`, to stand under `key`. Other variants take other branches and other scalars.
pub(crate) fn example(shape: &Shape, key: &str, variant: usize) -> Value {
    Writer { values: 0 }.value(shape, key, variant, 0)
}

struct Writer {
    values: u32,
}

impl Writer {
    fn value(&mut self, shape: &Shape, key: &str, variant: usize, depth: usize) -> Value {
        self.values += 1;
        if depth > MAX_DEPTH || self.values > MAX_VALUES {
            return Value::Null;
        }
        if let Some(constant) = shape.get("const") {
            return constant.clone();
        }
        let type_name = shape.type_name(variant);
        if let Some(listed) = shape.get("enum").and_then(Value::as_array).filter(|listed| !listed.is_empty()) {
            let mut from_here = listed.iter().cycle().skip(variant % listed.len()).take(listed.len());
            let fits = |value: &&Value| shape.get("type").is_none() || (type_name == "string") == value.is_string();
            return from_here.find(fits).unwrap_or(&listed[0]).clone();
        }
        let below = if depth < SHALLOW { variant } else { variant + depth };
        match type_name {
            "object" => self.object(shape, below, depth),
            "array" => self.array(shape, key, below, depth),
            "integer" | "number" => number(shape, type_name == "integer", variant),
            "boolean" => json!(variant.is_multiple_of(2)),
            "null" => Value::Null,
            _ => string(shape, key, variant).into(),
        }
    }

    fn object(&mut self, shape: &Shape, variant: usize, depth: usize) -> Value {
        let (declared, mut wanted) = (shape.keys(), shape.required());
        let dependents = shape.all("dependentRequired").chain(shape.all("dependencies"));
        let dependents = dependents.flat_map(|table| wanted.iter().filter_map(|key| table[key].as_array()).flatten());
        wanted.extend(dependents.filter_map(Value::as_str).collect::<Vec<_>>());
        let missing = shape.sizes("Properties").0.saturating_sub(wanted.len());
        wanted.extend(declared.iter().filter(|key| !wanted.contains(key)).take(missing).collect::<Vec<_>>());

        let undeclared = wanted.iter().filter(|key| !declared.contains(key));
        let mut members = Map::new();
        for &key in declared.iter().filter(|key| wanted.contains(key)).chain(undeclared) {
            members.insert(key.to_owned(), self.value(&shape.member(key, variant), key, variant, depth + 1));
        }
        for n in members.len()..shape.sizes("Properties").0.min(MAX_ITEMS) {
            let (key, member) = extra_member(shape, n);
            members.insert(key, self.value(&member, "", variant, depth + 1));
        }
        members.into()
    }

    fn array(&mut self, shape: &Shape, key: &str, variant: usize, depth: usize) -> Value {
        let (min, max) = shape.sizes("Items");
        let natural = shape.listed_items().max(usize::from(shape.get("contains").is_some()));
        let length = natural.max(min).min(max).min(MAX_ITEMS);
        (0..length).map(|i| self.value(&shape.item(i, variant), key, variant + i, depth + 1)).collect()
    }
}

/// An undeclared key that the object's schema would like, and the shape of its value.
pub(super) fn extra_member<'a>(shape: &Shape<'a>, n: usize) -> (String, Shape<'a>) {
    let fresh = Shape::anything(shape.references);
    let patterned = shape.get("patternProperties").and_then(Value::as_object).and_then(|table| table.iter().next());
    if let Some((key, schema)) =
        patterned.and_then(|(source, schema)| Some((Pattern::parse(source)?.fit(1, 60, n)?, schema)))
    {
        return (key, fresh.and(schema, 0));
    }
    let key = match shape.get("propertyNames") {
        Some(names) => example(&fresh.and(names, 0), "", n).as_str().unwrap_or_default().to_owned(),
        None if n == 0 => "extra".to_owned(),
        None => format!("extra{}", n + 1),
    };
    let member = shape.member(&key, 0);
    (key, member)
}

fn string(shape: &Shape, key: &str, variant: usize) -> String {
    let (min, max) = shape.sizes("Length");
    if let Some(pattern) =
        shape.text("pattern").and_then(Pattern::parse).filter(|_| format_example(shape).is_none() || variant % 2 == 1)
    {
        return pattern.fit(min.max(1).min(max), max, variant).unwrap_or_else(|| pattern.write(3, variant));
    }
    if let Some(text) = format_example(shape) {
        return text.to_owned();
    }
    let key = key.to_lowercase();
    let suited =
        TEXTS.iter().find(|(words, _)| words.iter().any(|word| key.contains(word))).map_or("some text", |it| it.1);
    let text = if variant == 0 { suited.to_owned() } else { format!("{} {suited}", variant + 1) };
    resized(&text, text.len().max(min).min(max))
}

pub(super) fn format_example(shape: &Shape) -> Option<&'static str> {
    let format = shape.text("format")?;
    FORMATS.iter().find(|(name, _)| *name == format).map(|(_, text)| *text)
}

/// `text` cut or padded to `length` characters.
pub(super) fn resized(text: &str, length: usize) -> String {
    text.chars().chain("abcdefghij".chars().cycle()).take(length.min(MAX_TEXT_BYTES)).collect()
}

/// The lower or upper bound, and whether it is exclusive. `side` is `inimum` or `aximum`.
pub(super) fn bound(shape: &Shape, side: &str) -> Option<(f64, bool)> {
    let (plain, exclusive) = (shape.get(&format!("m{side}")), shape.get(&format!("exclusiveM{side}")));
    let strict = exclusive.and_then(Value::as_f64).map(|bound| (bound, true));
    // Draft 4 makes the plain bound exclusive with a flag.
    strict.or(plain.and_then(Value::as_f64).map(|bound| (bound, exclusive.is_some_and(|flag| *flag == true))))
}

fn number(shape: &Shape, is_integer: bool, variant: usize) -> Value {
    let (low, high) = (bound(shape, "inimum"), bound(shape, "aximum"));
    let fits = |x: &f64| {
        low.is_none_or(|(low, open)| *x > low || (!open && *x == low))
            && high.is_none_or(|(high, open)| *x < high || (!open && *x == high))
    };
    let step = shape.get("multipleOf").and_then(Value::as_f64).filter(|step| *step > 0.0);
    let unit = step.unwrap_or(1.0);
    let near = |x: f64, steps: f64| ((x / unit).floor() + steps) * unit;
    let offset = variant as f64;
    let (from_low, from_high) = (low.map_or(0.0, |it| it.0), high.map_or(0.0, |it| it.0));
    let middle = (from_low + from_high) / 2.0;
    let whole = [
        near(3.0, offset),
        near(from_low, offset),
        near(from_low, offset + 1.0),
        near(from_high, -offset),
        near(from_high, -1.0),
    ];
    let fraction = Some(middle).filter(|_| !is_integer && step.is_none());
    json_number(whole.into_iter().chain(fraction).find(fits).unwrap_or(from_low))
}

/// Whole numbers are written without a point, and others without the dust of binary arithmetic.
pub(super) fn json_number(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < 9e15 {
        return json!(number as i64);
    }
    json!(format!("{number:.9}").parse().unwrap_or(number))
}
