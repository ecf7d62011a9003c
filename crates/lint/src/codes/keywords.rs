//! What each of the compiler's departures from JSON Schema means to a user.

use maskscope_grammar::Departure;

use super::example::Example::{self, Case, Parameters, Property};
use crate::Severity::{self, Note, Warning};

const VALIDATE: &str = "Validate the arguments before you use them.";

/// The severity, the harm, the cure and an example.
pub(super) fn advice(departure: Departure) -> (Severity, &'static str, &'static str, Example) {
    match departure {
        Departure::KeyOrder => (
            Note,
            "A model that writes a later key first can never go back, so an earlier optional key is lost.",
            "Declare properties in the order in which the model should write them.",
            Parameters(
                "hermes",
                r#"{"type": "object", "properties": {"room": {"type": "string"}, "guests": {"type": "integer"}}}"#,
            ),
        ),
        Departure::ClosedObject => (
            Note,
            "Usually none. But an object meant to hold any keys stays empty, which is a warning.",
            "Say `\"additionalProperties\": true` to allow other keys, or `false` to match the grammar.",
            Property("hermes", r#"{"type": "object", "properties": {}}"#),
        ),
        Departure::ClosedArray => (
            Note,
            "The list cannot grow. With no `prefixItems` either it stays empty, which is a warning.",
            "Give the array an `items` schema.",
            Property("hermes", r#"{"type": "array", "prefixItems": [{"type": "integer"}]}"#),
        ),
        Departure::RequiredUndeclared => (
            Warning,
            "The key can be missing, and in a closed object it always is.",
            "List every required key in `properties`.",
            Parameters(
                "hermes",
                r#"{"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a", "b"]}"#,
            ),
        ),
        Departure::AnyOrder => (
            Warning,
            "A call can lack a required key.",
            "Turn `any_order` off, or validate the arguments.",
            Case(
                r#"{"request": {"response_format": {"type": "structural_tag", "format": {
  "type": "json_schema", "any_order": true,
  "json_schema": {"type": "object", "properties": {"a": {}, "b": {}}, "required": ["a"]}}}}}"#,
            ),
        ),
        Departure::RepeatedKeys => (
            Note,
            "The parsed object can have fewer keys than `minProperties` asks for.",
            VALIDATE,
            Property(
                "hermes",
                r#"{"type": "object", "additionalProperties": {"type": "integer"}, "minProperties": 2}"#,
            ),
        ),
        Departure::ExtraKeyNames => (
            Note,
            "Keys with a hyphen, a dot or a space cannot be written.",
            "Nest the free-form keys in an object, which is written as JSON.",
            Parameters("qwen3_coder", r#"{"type": "object", "additionalProperties": {"type": "string"}}"#),
        ),
        Departure::AdditionalBesidePatterns => (
            Note,
            "Keys that `additionalProperties` allows cannot be written.",
            "Add a pattern for the other keys.",
            Property(
                "hermes",
                r#"{"type": "object", "patternProperties": {"^x_[a-z]+$": {}}, "additionalProperties": true}"#,
            ),
        ),
        Departure::PatternPropertiesOverlap => (
            Warning,
            "A key that matches a pattern can have a value that the pattern's schema forbids.",
            "Say `\"additionalProperties\": false`, and keep patterns from matching declared keys.",
            Property(
                "hermes",
                r#"{"type": "object", "properties": {"id": {}},
 "patternProperties": {"^n_[a-z]+$": {"type": "integer"}}, "additionalProperties": true}"#,
            ),
        ),
        Departure::PropertyNames => (
            Warning,
            "A key can have a forbidden name.",
            "Put the rule for names into the patterns of `patternProperties`.",
            Property(
                "hermes",
                r#"{"type": "object", "patternProperties": {"^[a-z]+$": {}}, "propertyNames": {"maxLength": 3}}"#,
            ),
        ),
        Departure::AdditionalBesideNames => (
            Warning,
            "The object takes keys although the schema allows none.",
            "Drop one of the two keywords.",
            Property(
                "hermes",
                r#"{"type": "object", "propertyNames": {"pattern": "^[a-z]+$"}, "additionalProperties": false}"#,
            ),
        ),
        Departure::LengthMasksEscapes => (
            Warning,
            "The model cannot write a line break, a quote or a backslash, so code and long text come out mangled.",
            "Remove the length bounds, and check the length yourself.",
            Property("hermes", r#"{"type": "string", "minLength": 1}"#),
        ),
        Departure::LengthAllowsControls => (
            Note,
            "With `\\t` masked, a model may write a real tab, and the call then fails to parse.",
            "Remove the length bounds, and check the length yourself.",
            Property("hermes", r#"{"type": "string", "maxLength": 80}"#),
        ),
        Departure::LengthCountsFraming => (
            Warning,
            "A value can break its bounds. Worse, a long one can swallow its closing tag, and then no later argument is \
             checked at all.",
            "Remove the length bounds, and check the length yourself.",
            Property("qwen3_coder", r#"{"type": "string", "minLength": 2}"#),
        ),
        Departure::LengthBesidePattern => (
            Warning,
            "The string can have any length.",
            "Count inside the pattern, as in `^[A-Z]{2,4}$`.",
            Property("hermes", r#"{"type": "string", "pattern": "^[A-Z]+$", "minLength": 2, "maxLength": 4}"#),
        ),
        Departure::LengthDropped => (
            Warning,
            "The string can have any length.",
            VALIDATE,
            Case(
                r#"{"request": {"response_format": {"type": "structural_tag", "format": {
  "type": "json_schema", "excludes": ["</a>"], "json_schema": {"type": "string", "maxLength": 4}}}}}"#,
            ),
        ),
        Departure::PatternBesideFormat => (
            Warning,
            "Any string of that format passes.",
            "Keep only the pattern.",
            Property("hermes", r#"{"type": "string", "format": "email", "pattern": "^[a-z]+@corp\\.com$"}"#),
        ),
        Departure::UnanchoredPattern => (
            Warning,
            "The string ends where the match does: `^https://` allows that exact text, and `\\S` one character.",
            "Make the pattern describe the whole string, from `^` to `$`. Users report that llama.cpp demands that too.",
            Property("hermes", r#"{"type": "string", "pattern": "^https://"}"#),
        ),
        Departure::PatternMasksEscapes => (
            Note,
            "Text with a line break, a quote or a backslash cannot be written, though the pattern allows it.",
            "For free text, remove the pattern and check it yourself.",
            Property("hermes", r#"{"type": "string", "pattern": "^[^<>]+$"}"#),
        ),
        Departure::PatternUnescaped => (
            Warning,
            "The model can write arguments that are not JSON.",
            "Keep the pattern to ASCII classes, or validate the arguments.",
            Property("hermes", r#"{"type": "string", "pattern": "^[^é]+$"}"#),
        ),
        Departure::PatternTakesMarker => (
            Warning,
            "The value can break its pattern, and the grammar can take later arguments for more of it, unchecked.",
            "Use a class without `<`, such as `[^<\\n]`, or validate the arguments.",
            Property("qwen3_coder", r#"{"type": "string", "pattern": "^file:.+$"}"#),
        ),
        Departure::Lookahead => (
            Warning,
            "Whatever the lookahead rules out or demands is not checked.",
            "Say it without a lookahead, or validate the arguments.",
            Property("hermes", r#"{"type": "string", "pattern": "^(?!admin)[a-z]+$"}"#),
        ),
        Departure::OptionalGroup => (
            Warning,
            "A part of the group passes without the rest, such as a name that ends in a hyphen.",
            "Write the group as two alternatives, one with it and one without.",
            Property("hermes", r#"{"type": "string", "pattern": "^[a-z]([-a-z]*[a-z])?$"}"#),
        ),
        Departure::UnknownFormat => (
            Note,
            "The string is free. Validators do not assert formats by default, so this never has a witness.",
            "Use a `pattern` instead.",
            Property("hermes", r#"{"type": "string", "format": "phone"}"#),
        ),
        Departure::NumberPrecision => (
            Note,
            "Small or precise numbers, such as `1e-5` or a seven-place latitude, are cut short.",
            "Where precision matters, remove the bounds and check them yourself.",
            Property("hermes", r#"{"type": "number", "minimum": 0, "maximum": 1}"#),
        ),
        Departure::MultipleOf => (
            Warning,
            "Numbers between the steps pass.",
            "List the values in an `enum`, or count whole steps in an integer.",
            Property("hermes", r#"{"type": "number", "multipleOf": 0.5, "minimum": 0, "maximum": 2}"#),
        ),
        Departure::LiteralSpelling => (
            Note,
            "A model that is used to another spelling is pushed off it, and may end up with another value.",
            "Prefer plain ASCII strings as constants.",
            Property("hermes", r#"{"enum": ["brûlé", "cru"]}"#),
        ),
        Departure::Sibling => (
            Warning,
            "Most of the schema can vanish: with `anyOf` beside `properties`, any JSON at all may pass.",
            "Make each branch, or the `$ref`'s target, say everything itself.",
            Parameters(
                "hermes",
                r#"{"type": "object", "properties": {"id": {"type": "integer"}, "handle": {"type": "string"}},
 "anyOf": [{"required": ["id"]}, {"required": ["handle"]}]}"#,
            ),
        ),
        Departure::OneOf => (
            Warning,
            "A value can fit two branches, which the schema forbids.",
            "Give each branch its own `const` tag, or use `anyOf` if overlap is fine.",
            Property("hermes", r#"{"oneOf": [{"type": "integer"}, {"type": "number"}]}"#),
        ),
        Departure::AllOf => (
            Warning,
            "Nothing at all is enforced for that value.",
            "Merge the parts into one schema.",
            Property("hermes", r#"{"allOf": [{"type": "integer"}, {"minimum": 1}]}"#),
        ),
        Departure::Untyped => {
            (Warning, "Any value passes.", "Add the `type`.", Property("hermes", r#"{"minimum": 1}"#))
        }
        Departure::ImpliedType => (
            Note,
            "Usually none, since that type is what was meant.",
            "Add the `type`.",
            Property("hermes", r#"{"properties": {"a": {"type": "string"}}}"#),
        ),
        Departure::ExternalRef => (
            Warning,
            "Nothing at all is enforced for that value.",
            "Copy the schema into `$defs`, and refer to it as `#/$defs/NAME`.",
            Property("hermes", r#"{"$ref": "address.json"}"#),
        ),
        Departure::Unsupported => (
            Warning,
            "Values that the keyword forbids pass. In a tool, vLLM gives no sign of it.",
            VALIDATE,
            Property("hermes", r#"{"type": "array", "items": {"type": "integer"}, "uniqueItems": true}"#),
        ),
        _ => (Warning, "The grammar and the schema disagree on some values.", VALIDATE, Example::Missing),
    }
}
