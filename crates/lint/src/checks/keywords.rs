//! Schemas that are invalid, or that do not say what their author meant.

use serde_json::Value;

use crate::subject::Subject;
use crate::{Kind, Linter, fixes};

pub(super) fn check(linter: &mut Linter, subject: &Subject, subschemas: &[(String, &Value)]) {
    if let Some(fault) = subject.validator().as_ref().err().filter(|fault| fault.is_limit()) {
        let message =
            format!("No witness can be checked for {}: {}.", subject.describe(""), fault.message.trim_end_matches('.'));
        linter.report(Kind::NotModelled, &subject.pointer, message);
    } else if let Err(fault) = subject.validator() {
        let message = format!(
            "The schema for {} is invalid: {}.",
            subject.describe(&fault.instance),
            fault.message.trim_end_matches('.')
        );
        linter.report(Kind::InvalidSchema, subject.locate(&fault.instance), message);
    }
    for (inner, schema) in subschemas {
        let lists = |keyword: &str, value: &Value| schema[keyword].as_array().map(|listed| listed.contains(value));
        let null_typed = lists("type", &"null".into()) == Some(true) || schema["type"] == "null";
        let (keyword, why) = if schema["nullable"] == true && schema.get("type").is_some() && !null_typed {
            ("nullable", "`nullable` is OpenAPI's keyword and means nothing in JSON Schema")
        } else if null_typed && lists("enum", &Value::Null) == Some(false) {
            ("enum", "its `type` lists null, but its `enum` does not")
        } else {
            continue;
        };
        let message = format!("The model cannot write `null` for {}: {why}.", subject.describe(inner));
        linter.report(Kind::NullNotAllowed, subject.locate(&format!("{inner}/{keyword}")), message).fixes =
            fixes::allow_null(subject, inner, schema);
    }
}
