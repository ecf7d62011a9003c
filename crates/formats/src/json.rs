//! JSON as Python writes it, which is how chat templates show it to models.

use std::io;

use maskscope_schema::pointer::join;
use serde::Serialize;
use serde_json::ser::Formatter;
use serde_json::{Serializer, Value};

/// JSON on one line with a space after each `,` and `:`, the spelling that models are trained on.
pub fn model_json(value: &Value) -> String {
    let mut bytes = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut bytes, Spaced)).expect("writing to memory cannot fail");
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

/// [`model_json`] with everything past ASCII escaped, as `json.dumps` does by default.
pub(crate) fn ascii_json(value: &Value) -> String {
    let unit = |unit: u16| if unit < 0x7f { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
    model_json(value).encode_utf16().map(unit).collect()
}

/// Every object and array in `root`, parents first, with its pointer and its depth counted from 1.
pub fn containers(root: &Value) -> impl Iterator<Item = (String, usize, &Value)> {
    let nests = |value: &Value| value.is_object() || value.is_array();
    let mut pending = Vec::from_iter(nests(root).then(|| (String::new(), 1, root)));
    std::iter::from_fn(move || {
        let (pointer, depth, value) = pending.pop()?;
        let members = value.as_object().into_iter().flatten().rev().filter(|(_, child)| nests(child));
        pending.extend(members.map(|(key, child)| (join(&pointer, key), depth + 1, child)));
        let items = value.as_array().map_or(&[][..], Vec::as_slice).iter().enumerate().rev();
        pending
            .extend(items.filter(|(_, item)| nests(item)).map(|(i, item)| (format!("{pointer}/{i}"), depth + 1, item)));
        Some((pointer, depth, value))
    })
}

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + io::Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        writer.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + io::Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        self.begin_array_value(writer, first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }

    // Rust and Python switch to an exponent at the same sizes, but Python signs and pads it.
    fn write_f64<W: ?Sized + io::Write>(&mut self, writer: &mut W, number: f64) -> io::Result<()> {
        let text = format!("{number:?}");
        match text.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
            Some((digits, power)) => write!(writer, "{digits}e{power:+03}"),
            None => writer.write_all(text.as_bytes()),
        }
    }
}
