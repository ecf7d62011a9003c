//! A response as a Python client prints it, such as `ChatCompletion(id='…', choices=[Choice(…)])`.

use serde_json::Value;

use crate::Span;
use crate::error::Fault;
use crate::syntax::expression::Expressions;

/// Classes that only a client prints. Other names may be a model's own call in Python's syntax.
const SURE_STARTS: [&str; 2] = ["ChatCompletion", "ModelResponse"];

/// The objects, one for each `print`. `None` if the text is something else.
pub(super) fn objects(text: &str, span: &Span) -> Option<Result<Vec<Value>, Fault>> {
    let start = text[span.clone()].trim_start_matches('[').trim_start();
    let class = start.split_once('(')?.0;
    if !class.starts_with(|c: char| c.is_ascii_uppercase()) || !class.chars().all(char::is_alphanumeric) {
        return None;
    }
    let mut source = Expressions::printed(text, span);
    let next = || {
        source.skip_blanks();
        (!source.rest().is_empty()).then(|| source.value(0).map(|node| node.to_value()))
    };
    let objects: Result<Vec<_>, _> = std::iter::from_fn(next).collect();
    (objects.is_ok() || SURE_STARTS.iter().any(|sure| class.starts_with(sure))).then_some(objects)
}
