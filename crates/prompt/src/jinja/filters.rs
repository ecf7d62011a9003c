//! Transformers' `tojson`, and the filters and tests where minijinja's own differ from Jinja's.

use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs, from_args};
use minijinja::{Environment, Error, ErrorKind, State, Value, tests};

use super::python::{self, Style};

/// Wider indents would let a small template print without bound.
const MAX_INDENT: usize = 64;

pub(super) fn add(environment: &mut Environment<'_>) {
    environment.add_filter("tojson", tojson);
    environment.add_filter("string", |value: &Value| python::str(value));
    environment.add_filter("trim", |value: &Value, characters: Option<&str>| {
        let is_trimmed = |each: char| characters.map_or(python::is_space(each), |characters| characters.contains(each));
        python::str(value).map(|text| text.trim_matches(is_trimmed).to_owned())
    });
    environment.add_test("iterable", |value: &Value| is_sequence(value) || value.kind() == ValueKind::Iterable);
    environment.add_test("number", |value: &Value| tests::is_number(value) || python::is_exponent(value));
    environment.add_test("float", |value: &Value| tests::is_float(value) || python::is_exponent(value));
    environment.add_test("sequence", is_sequence);
}

/// Anything with a length and a subscript. minijinja's slices are lazy, where Python's are lists.
fn is_sequence(value: &Value) -> bool {
    matches!(value.kind(), ValueKind::Undefined | ValueKind::String | ValueKind::Seq | ValueKind::Map)
        || (value.kind() == ValueKind::Iterable && value.len().is_some())
}

fn tojson(state: &State, value: &Value, arguments: Rest<ValueOrKwargs>) -> Result<String, Error> {
    let arguments = arguments.into_values();
    let (positional, named): (&[Value], Kwargs) = from_args(&arguments)?;
    let argument = |index: usize, name: &str| -> Result<Value, Error> {
        Ok(named.get::<Option<Value>>(name)?.or_else(|| positional.get(index).cloned()).unwrap_or_else(|| ().into()))
    };
    let (ensure_ascii, sort_keys) = (argument(0, "ensure_ascii")?.is_true(), argument(3, "sort_keys")?.is_true());
    let indent = argument(1, "indent")?;
    let indent =
        indent.as_usize().map(|width| " ".repeat(width.min(MAX_INDENT + 1))).or(indent.as_str().map(str::to_owned));
    if indent.as_ref().is_some_and(|indent| indent.len() > MAX_INDENT) {
        return Err(ErrorKind::OutOfFuel.into());
    }
    let mut style = Style { is_json: true, ensure_ascii, sort_keys, indent, ..Style::repr() };
    let separators = argument(2, "separators")?;
    if !separators.is_none() {
        style.comma = python::str(&separators.get_item_by_index(0)?)?;
        style.colon = python::str(&separators.get_item_by_index(1)?)?;
    } else if style.indent.is_some() {
        style.comma = ",".to_owned();
    }
    named.assert_all_used()?;
    let text = style.print(value)?;
    state.consume_fuel(text.len() as u64 / 16)?;
    Ok(text)
}
