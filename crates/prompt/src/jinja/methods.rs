//! Python's methods on strings, lists and dicts, beyond those that `minijinja-contrib` has.

use minijinja::value::{Object, ObjectRepr, ValueKind, from_args};
use minijinja::{Error, ErrorKind, State, Value};

use super::UNSUPPORTED;
use super::python::{Dict, is_space};

/// The methods of a dict that are also likely keys.
pub(super) const DICT_METHODS: [&str; 3] = ["items", "keys", "values"];

/// What `.name` and `['name']` are rewritten to, for those names.
pub(super) const ATTRIBUTE: &str = "__attribute__";
pub(super) const ITEM: &str = "__item__";

/// Jinja's sandbox forbids these, so they fail on the server too.
const MUTATING: [&str; 8] = ["append", "extend", "insert", "pop", "remove", "clear", "update", "setdefault"];

/// A method that was looked up and not called: true, and nothing else.
#[derive(Debug)]
struct Method;

impl Object for Method {
    fn repr(self: &std::sync::Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }
}

pub(super) fn call(state: &mut State, value: &Value, method: &str, arguments: &[Value]) -> Result<Value, Error> {
    if let (ATTRIBUTE | ITEM, [name]) = (method, arguments) {
        let item = value.get_item(name)?;
        let is_method = value.downcast_object_ref::<Dict>().is_some() && (method == ATTRIBUTE || item.is_undefined());
        return Ok(if is_method { Value::from_object(Method) } else { item });
    }
    if let Some(text) = value.as_str()
        && let Some(result) = of_string(text, method, arguments)?
    {
        return Ok(result);
    }
    match (value.kind(), method, arguments) {
        (ValueKind::Seq | ValueKind::Map, "copy", []) => return Ok(value.clone()),
        (ValueKind::Seq, "index", [wanted]) => {
            let index = value.try_iter()?.position(|item| item == *wanted);
            return index.map(Value::from).ok_or_else(|| Error::new(ErrorKind::InvalidOperation, "no such item"));
        }
        _ => {}
    }
    minijinja_contrib::pycompat::unknown_method_callback(state, value, method, arguments).map_err(|error| {
        let is_for_other_type = MUTATING.contains(&method) || method == "get" || DICT_METHODS.contains(&method);
        match value.as_str() {
            Some(_) if error.kind() == ErrorKind::UnknownMethod && !is_for_other_type => {
                Error::new(UNSUPPORTED, format!("the string method `{method}` is not modelled"))
            }
            _ => error,
        }
    })
}

fn of_string(text: &str, method: &str, arguments: &[Value]) -> Result<Option<Value>, Error> {
    let one = || from_args::<(&str,)>(arguments).map(|(argument,)| argument);
    Ok(Some(match method {
        "strip" if arguments.is_empty() => text.trim_matches(is_space).into(),
        "lstrip" if arguments.is_empty() => text.trim_start_matches(is_space).into(),
        "rstrip" if arguments.is_empty() => text.trim_end_matches(is_space).into(),
        "removeprefix" => text.strip_prefix(one()?).unwrap_or(text).into(),
        "removesuffix" => text.strip_suffix(one()?).unwrap_or(text).into(),
        "partition" | "rpartition" => {
            let separator = one()?;
            let (parts, otherwise) = match method {
                "partition" => (text.split_once(separator), (text, "", "")),
                _ => (text.rsplit_once(separator), ("", "", text)),
            };
            parts.map_or(otherwise, |(before, after)| (before, separator, after)).into()
        }
        "rsplit" if arguments.first().is_some_and(|separator| separator.as_str().is_some()) => {
            let (separator, splits): (&str, Option<i64>) = from_args(arguments)?;
            let count =
                splits.and_then(|splits| usize::try_from(splits).ok()).map_or(usize::MAX, |n| n.saturating_add(1));
            text.rsplitn(count, separator).collect::<Vec<_>>().into_iter().rev().collect()
        }
        "index" => match text.find(one()?) {
            Some(at) => text[..at].chars().count().into(),
            None => return Err(Error::new(ErrorKind::InvalidOperation, "substring not found")),
        },
        _ => return Ok(None),
    }))
}
