//! Each expected text is what Transformers renders.

use maskscope_prompt::{FailureKind, MAX_TEMPLATE_BYTES};
use serde_json::json;

use crate::{render, user};

fn outcome(template: &str) -> Result<String, FailureKind> {
    let value = json!({"b": [1e-7, 2.0, null, true], "a": "é\u{a0}'\n", "keys": {}});
    let request = json!({"messages": [user("Hi")], "chat_template_kwargs": {"v": value}});
    render(template, &request).map(|prompt| prompt.text).map_err(|failure| failure.kind)
}

#[test]
fn values_print_as_in_python() {
    for (template, expected) in [
        ("{{ v }}", r#"{'b': [1e-07, 2.0, None, True], 'a': "é\xa0'\n", 'keys': {}}"#),
        ("{{ v | tojson }}", "{\"b\": [1e-07, 2.0, null, true], \"a\": \"é\u{a0}'\\n\", \"keys\": {}}"),
        ("{{ v.a | tojson(ensure_ascii=true) }}", r#""\u00e9\u00a0'\n""#),
        ("{{ {'b': [], 'a': [1]} | tojson(indent=1, sort_keys=true) }}", "{\n \"a\": [\n  1\n ],\n \"b\": []\n}"),
        ("{{ v.b | tojson(separators=(',', ':')) }}", "[1e-07,2.0,null,true]"),
        ("{{ 'x' ~ v.b[0] ~ v.b }}", "x1e-07[1e-07, 2.0, None, True]"),
        ("{{ strftime_now('%A %-d %b %Y, %H:%M') }}", "Tuesday 29 Feb 2028, 07:05"),
    ] {
        assert_eq!(outcome(template).as_deref(), Ok(expected), "{template}");
    }
}

#[test]
fn jinja_has_its_own_habits() {
    for (template, expected) in [
        ("{% if true %}\r\n  a\r\n  {% endif %}\r\n", "  a\n"),
        ("{%- generation -%} a {%- endgeneration %}", "a"),
        ("{{ none is iterable }} {{ 'a' is sequence }} {{ v is sequence }}", "False True True"),
        (
            "{{ 'y' if v['items'] else 'n' }} {{ 'items' in v }} {{ v['keys'] }} {{ v.keys is mapping }}",
            "y False {} False",
        ),
        (
            "{{ 'a.b.c'.rsplit('.', 1) }} {{ 'a=b'.partition('=') }} {{ ' \u{1f}a '.strip() }}",
            "['a.b', 'c'] ('a', '=', 'b') a",
        ),
    ] {
        assert_eq!(outcome(template).as_deref(), Ok(expected), "{template}");
    }
}

#[test]
fn what_fails_in_python_is_a_refusal_and_what_we_lack_is_not() {
    for template in
        ["{{ raise_exception('no') }}", "{{ 'a' + none }}", "{{ v.b.append(1) }}", "{% for x in none %}{% endfor %}"]
    {
        assert_eq!(outcome(template), Err(FailureKind::Raised), "{template}");
    }
    for template in ["{{ 'a'.zfill(3) }}", "{{ 'a' | wordwrap }}", "{% include 'other' %}"] {
        assert_eq!(outcome(template), Err(FailureKind::NotModelled), "{template}");
    }
}

#[test]
fn work_and_size_are_bounded() {
    for template in [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% for a in range(99999) %}{{ 'x' * 9999 }}{% endfor %}",
        "{% set n = namespace(s='x') %}{% for a in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
        "{% set n = namespace(s=[]) %}{% for a in range(99) %}{% set n.s = [n.s, n.s] %}{% endfor %}{{ n.s | tojson }}",
        "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
        &"{}".repeat(MAX_TEMPLATE_BYTES),
    ] {
        assert_eq!(outcome(template), Err(FailureKind::TooLarge), "{template:.80}");
    }
}
