"""A case for each way in which XGrammar's releases differ: see `crates/grammar/src/quirk.rs`."""

from typing import Any

from cases import Case, Json, styled

NULL = {"type": "null"}
TEXT = {"type": "string"}


def holding(**properties: Any) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


def text(**keywords: Any) -> Json:
    return TEXT | keywords


def tag(**fields: Any) -> Json:
    return {"type": "structural_tag", "format": fields}


SCHEMAS = {
    "whole-tuple": {"type": "array", "prefixItems": [NULL, NULL], "items": False},
    "multiple-of": {"type": "integer", "multipleOf": 5, "minimum": 0, "maximum": 20},
    "wrapped-length": text(maxLength=2**32 + 2),
    "raw-pattern": text(pattern="^.{2}$"),
    "lookahead": text(pattern="^(?!b)[a-c]$"),
    "alternation": text(pattern="^a|b|c$"),
    "clipped-range": text(pattern="^[\u0e00-\u1049]$"),
    "fraction": {"enum": [0.1, 0.5]},
    "wide-key": holding(é=NULL) | {"additionalProperties": NULL},
    "long-repeat": text(pattern="^.{1,200}$"),
    "space": text(pattern=r"^\s[\s]$"),
    "no-space": text(pattern=r"^\S$"),
    "email": text(format="email"),
    "pointer": text(format="json-pointer"),
    "names": {"type": "object", "propertyNames": {"enum": ["a"]}, "additionalProperties": NULL, "minProperties": 1},
    "escaped-ref": {"$ref": "#/$defs/a~1b", "$defs": {"a/b": NULL}},
    "ref-into-list": {"anyOf": [NULL, {"type": "array", "items": {"$ref": "#/anyOf/0"}}]},
    "twins-by-order": holding(a={"properties": {"x": NULL, "y": NULL}}, b={"properties": {"y": NULL, "x": NULL}}),
    "twins-by-title": holding(a={"properties": {"x": NULL}}, b={"properties": {"x": NULL, "title": NULL}}),
}
LETTER = {"$ref": "#/$defs/letter"}
ARGUMENTS: dict[str, tuple[Any, str]] = {
    "deepseek": (holding(a=NULL), "deepseek_xml"),
    "kimi-extras": ({"type": "object", "additionalProperties": NULL, "minProperties": 1}, "kimi_k3_xml"),
    "first-syntax": (holding(a=LETTER, b=holding(c=LETTER)) | {"$defs": {"letter": {"const": "x"}}}, "qwen_xml"),
    "bare-arguments": ({"type": "object"}, "qwen_xml"),
    "any-arguments": ({}, "qwen_xml"),
    "nested-parameters": (holding(a={"type": "object"}), "glm_xml"),
    "unknown-format": (holding(a=text(format="colour")), "qwen_xml"),
    "xml-email": (holding(a=text(format="email")), "qwen_xml"),
    "pattern-keys": ({"type": "object", "patternProperties": {"^a$": NULL}, "minProperties": 1}, "qwen_xml"),
    "constant-list": (holding(a={"const": ["x"]}), "qwen_xml"),
    "constant-arguments": ({"const": {"a": 1}}, "qwen_xml"),
}
QUIRKS = [
    *(Case(name, "schema", schema) for name, schema in SCHEMAS.items()),
    *(Case(name, "tag", styled(schema, style)) for name, (schema, style) in ARGUMENTS.items()),
    Case("compact-any", "compact_schema", {"type": "array"}),
    Case("spaced", "spaced_schema", holding(a=NULL, b={"type": "array"})),
    Case("whitespace-limit", "tag", styled(holding(a=NULL), "json", max_whitespace_cnt=1)),
    Case("excludes", "tag", styled(holding(a=TEXT), "json", excludes=["ab"])),
    Case("stop-as-text", "tag", tag(type="const_string", value="a<stop>")),
    Case("budget", "tag", tag(type="any_text", max_chars=2)),
    Case("lark-format", "tag", tag(type="grammar", syntax="lark", grammar='start: "a"')),
]
