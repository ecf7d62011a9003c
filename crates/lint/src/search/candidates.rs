//! Values that test one place in a schema: just past each bound, without each key, in each awkward spelling.
//!
//! These say nothing of what XGrammar does. The grammar and the validator judge each, and the fates name the cause.

use maskscope_grammar::Departure;
use maskscope_session::sort::sort_by_rank;
use serde_json::{Map, Value, json};

use super::example::{MAX_ITEMS, bound, example, extra_member, format_example, json_number, resized};
use super::pattern::Pattern;
use super::shape::Shape;

/// How many of a list's entries, or of an object's keys, get a candidate each.
const MAX_EACH: usize = 8;
const MAX_FULL_OBJECT: usize = 40;
const UNANCHORED: Aim = Aim::Suffers(&[Departure::UnanchoredPattern]);

pub(super) struct Candidate {
    pub(super) value: Spelling,
    pub(super) aim: Aim,
}

#[derive(Clone)]
pub(super) enum Spelling {
    Value(Value),
    /// JSON text that a writer would not choose, or that is not JSON at all.
    Raw(String),
}

/// What a candidate is meant to show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Aim {
    /// It breaks this keyword, so it shows a leak if it passes.
    Breaks(&'static str),
    /// It is probably valid. If it is refused, the cause is one of these departures, where the place has them.
    Suffers(&'static [Departure]),
    /// It has an optional key after the required ones, though that is declared earlier.
    OptionalLast,
    /// It is an ordinary valid value, whose refusal is worth a finding whatever the cause.
    Plain,
}

pub(super) fn candidates(shape: &Shape, key: &str, sound: &Value) -> Vec<Candidate> {
    let mut list = List { shape, key, items: Vec::new() };
    if let Some(listed) = shape.get("enum").and_then(Value::as_array) {
        listed.iter().take(3 * MAX_EACH).for_each(|value| list.constant(value));
    } else if let Some(constant) = shape.get("const") {
        list.constant(constant);
    } else {
        match sound {
            Value::String(text) => list.string(text),
            Value::Number(number) => list.number(number.as_f64().unwrap_or_default()),
            Value::Array(items) => list.array(items),
            Value::Object(members) => list.object(members),
            Value::Bool(_) | Value::Null => {}
        }
    }
    for keyword in ["not", "if"] {
        if let Some(schema) = shape.get(keyword) {
            list.add(Aim::Breaks(keyword), example(&shape.and(schema, 0), key, 0));
        }
    }
    for other in
        [json!("other"), json!(7), json!(2.5), json!(true), Value::Null, json!({}), json!([]), json!(["other"])]
    {
        list.add(Aim::Suffers(&[Departure::ImpliedType]), other);
    }
    list.items
}

/// The sound object, with the optional `key` written last.
pub(super) fn optional_last(shape: &Shape, key: &str, sound: &Value) -> Option<Candidate> {
    let mut members = sound.as_object()?.clone();
    members.shift_remove(key);
    // The second example, so that this is not also the witness for the order of keys in general.
    members.insert(key.to_owned(), example(&shape.member(key, 0), key, 1));
    Some(Candidate { value: Spelling::Value(members.into()), aim: Aim::OptionalLast })
}

struct List<'a> {
    shape: &'a Shape<'a>,
    key: &'a str,
    items: Vec<Candidate>,
}

impl List<'_> {
    fn add(&mut self, aim: Aim, value: impl Into<Value>) {
        self.items.push(Candidate { value: Spelling::Value(value.into()), aim });
    }

    fn raw(&mut self, aim: Aim, text: String) {
        self.items.push(Candidate { value: Spelling::Raw(text), aim });
    }

    fn constant(&mut self, value: &Value) {
        const SPELLING: Aim = Aim::Suffers(&[Departure::LiteralSpelling]);
        self.add(if value.is_object() || value.is_array() { SPELLING } else { Aim::Plain }, value.clone());
        if let Some(text) = value.as_str().filter(|text| !text.is_ascii()) {
            let escape =
                |unit: u16| if unit < 0x7f { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
            self.raw(SPELLING, Value::from(text).to_string().encode_utf16().map(escape).collect());
        }
    }

    fn string(&mut self, sound: &str) {
        let (min, max) = self.shape.sizes("Length");
        let pattern = self.shape.text("pattern").and_then(Pattern::parse);
        let format = format_example(self.shape);
        let mut too_long = Vec::from_iter(max.checked_add(1).map(|length| (length, usize::MAX, length, "maxLength")));
        too_long.extend(min.checked_sub(1).map(|length| (0, length, length, "minLength")));
        for (least, most, length, keyword) in too_long {
            let by_pattern = pattern.as_ref().and_then(|pattern| pattern.fit(least.max(1).min(most), most, 0));
            let by_format = format.map(|text| padded(text, length));
            for text in by_pattern.into_iter().chain(by_format).chain([resized(sound, length), String::new()]) {
                self.add(Aim::Breaks(keyword), text);
            }
        }
        if let Some(pattern) = &pattern {
            let strays =
                pattern.past_lookaheads().into_iter().chain(format.map(str::to_owned)).chain(pattern.with_gaps());
            strays
                .chain(["no match!".to_owned(), String::new(), format!("{sound}\nmore")])
                .for_each(|text| self.add(Aim::Breaks("pattern"), text));
        }
        // Anything else would break the format, which no user would call valid.
        if format.is_some() {
            return;
        }
        if pattern.is_some() {
            let more = if sound.ends_with("//") { "example.com/" } else { " and more" };
            for text in [
                "Weekly report".to_owned(),
                format!("{sound}{more}"),
                format!("see {sound}"),
                format!("{sound}x"),
                format!("x{sound}"),
            ] {
                self.add(UNANCHORED, text);
            }
        }
        let with = |odd: &str| {
            let plain: Vec<char> = sound.chars().collect();
            // A word or an address reads best whole, so the odd character takes a space's place, or goes last.
            let end = if plain.len() < max { plain.len() } else { plain.len() / 2 };
            let cut = plain.iter().position(|&character| character == ' ').unwrap_or(end);
            let (before, after) = (plain[..cut].iter(), plain[cut..].iter().skip(1));
            format!("{}{odd}{}", before.collect::<String>(), after.collect::<String>())
        };
        for odd in ["\n", "\"", "\\", "\t"] {
            self.add(Aim::Suffers(&[Departure::LengthMasksEscapes, Departure::PatternMasksEscapes]), with(odd));
        }
        self.add(if pattern.is_some() { UNANCHORED } else { Aim::Plain }, with("é"));
        if let Some(quoted) =
            Some(Value::from(with("\u{1}")).to_string()).filter(|_| min > 0 || max < usize::MAX || pattern.is_some())
        {
            for odd in ["\t", "\"", "\\"] {
                self.raw(Aim::Breaks("type"), quoted.replace("\\u0001", odd));
            }
            for escape in ["\\n", "\\t", "\\b", "\\\\"] {
                self.raw(Aim::Breaks("pattern"), quoted.replace("\\u0001", escape));
            }
        }
    }

    fn number(&mut self, sound: f64) {
        let sides = [("inimum", "minimum", -1.0), ("aximum", "maximum", 1.0)];
        for (side, keyword, outwards) in sides {
            let Some((edge, _)) = bound(self.shape, side) else { continue };
            for past in [0.0, 1.0, 0.5] {
                self.add(
                    if past == 0.0 { Aim::Plain } else { Aim::Breaks(keyword) },
                    json_number(edge + outwards * past),
                );
            }
            self.add(Aim::Suffers(&[Departure::NumberPrecision]), json_number(edge - outwards * 0.1234567));
            self.add(Aim::Suffers(&[Departure::NumberPrecision]), json_number(edge - outwards * 0.0000001));
        }
        if let Some(step) = self.shape.get("multipleOf").and_then(Value::as_f64) {
            for change in [1.0, -1.0, step * 0.6, step * -0.6] {
                self.add(Aim::Breaks("multipleOf"), json_number(sound + change));
            }
        }
    }

    fn array(&mut self, sound: &[Value]) {
        let (shape, key) = (self.shape, self.key);
        let (min, max) = shape.sizes("Items");
        let of_length = |length: usize| -> Vec<Value> {
            let item = |i| sound.get(i).cloned().unwrap_or_else(|| example(&shape.item(i, 0), key, i));
            (0..length).map(item).collect()
        };
        if let Some(length) = min.checked_sub(1).filter(|length| *length <= MAX_ITEMS) {
            self.add(Aim::Breaks("minItems"), of_length(length));
        }
        if max < MAX_ITEMS {
            self.add(Aim::Breaks("maxItems"), of_length(max + 1));
        }
        if shape.get("uniqueItems").is_some() {
            let mut twins = of_length(sound.len().max(2));
            twins[1] = twins[0].clone();
            self.add(Aim::Breaks("uniqueItems"), twins);
        }
        self.add(
            Aim::Suffers(&[Departure::ClosedArray]),
            of_length(sound.len().max(shape.listed_items()).min(MAX_ITEMS) + 1),
        );
        for odd in [json!("other"), json!(7)] {
            self.add(Aim::Breaks("items"), [sound, &[odd]].concat());
        }
    }

    fn object(&mut self, sound: &Map<String, Value>) {
        let shape = self.shape;
        let declared = shape.keys();
        let required = shape.required();
        // Undeclared keys come first here, since those are the ones that a grammar forgets.
        let mut droppable: Vec<_> = sound.keys().collect();
        sort_by_rank(&mut droppable, |key| declared.contains(&key.as_str()));
        for key in droppable.into_iter().take(MAX_EACH) {
            let keyword = if required.contains(&key.as_str()) { "required" } else { "minProperties" };
            self.add(Aim::Breaks(keyword), Map::from_iter(sound.clone().into_iter().filter(|(other, _)| other != key)));
        }
        let undeclared = |key: &String| !declared.contains(&key.as_str());
        self.add(
            Aim::Breaks("required"),
            Map::from_iter(sound.clone().into_iter().filter(|(key, _)| !undeclared(key))),
        );

        let with_keys = |keys: &[&str]| {
            let member = |members, key: &&str| placed(shape, members, key, example(&shape.member(key, 0), key, 0));
            keys.iter().filter(|key| !sound.contains_key(**key)).fold(sound.clone(), member)
        };
        let mut swapped: Vec<_> =
            (if sound.len() < 2 { with_keys(&declared[..declared.len().min(2)]) } else { sound.clone() })
                .into_iter()
                .collect();
        if swapped.len() > 1 {
            swapped.swap(0, 1);
            self.add(Aim::Suffers(&[Departure::KeyOrder]), Map::from_iter(swapped));
        }
        self.add(Aim::Breaks("maxProperties"), with_keys(&declared[..declared.len().min(MAX_FULL_OBJECT)]));
        self.extra_keys(sound);
    }

    fn extra_keys(&mut self, sound: &Map<String, Value>) {
        const CLOSED: Aim = Aim::Suffers(&[Departure::ClosedObject, Departure::AdditionalBesidePatterns]);
        let shape = self.shape;
        let with = |key: &str, value: Value| Map::from_iter(sound.clone().into_iter().chain([(key.to_owned(), value)]));
        let other = |key| example(&shape.member(key, 0), key, 0);
        self.add(CLOSED, with("extra", other("extra")));
        self.add(Aim::Suffers(&[Departure::ExtraKeyNames]), with("X-Trace-Id", other("X-Trace-Id")));
        self.add(Aim::Breaks("propertyNames"), with("No match!", other("extra")));
        let (key, member) = extra_member(shape, 0);
        for value in [example(&member, &key, 0), json!(7), json!("other")] {
            self.add(Aim::Breaks("patternProperties"), with(&key, value));
        }
        // A reader keeps the last of two equal keys.
        if let Some((last, value)) = sound.iter().next_back().filter(|_| shape.get("minProperties").is_some()) {
            let repeated = format!("{}: {value}", Value::from(last.as_str()));
            self.raw(Aim::Breaks("minProperties"), format!("{{{}}}", vec![repeated; sound.len()].join(", ")));
        }
    }
}

/// `members` with `key` set, in the order of declaration.
pub(super) fn placed(shape: &Shape, mut members: Map<String, Value>, key: &str, value: Value) -> Map<String, Value> {
    if members.insert(key.to_owned(), value).is_some() {
        return members;
    }
    let mut ordered = Map::from_iter(shape.keys().into_iter().filter_map(|key| members.shift_remove_entry(key)));
    ordered.append(&mut members);
    ordered
}

/// A text of the same format and at least `length` characters, for formats that can grow.
fn padded(text: &str, length: usize) -> String {
    let padding = resized("", length.saturating_sub(text.len()));
    if text.contains('/') { format!("{text}{padding}") } else { format!("{padding}{text}") }
}
