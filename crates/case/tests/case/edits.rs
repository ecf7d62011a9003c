//! Edits change one place and leave the rest of the text alone.

use maskscope_case::{Edit, Form};
use serde_json::{Value, json};

use crate::{read, request};

fn set(pointer: &str, value: Value) -> Edit {
    Edit::Set { pointer: pointer.into(), value }
}

fn insert(pointer: &str, value: Value) -> Edit {
    Edit::Insert { pointer: pointer.into(), value }
}

fn remove(pointer: &str) -> Edit {
    Edit::Remove { pointer: pointer.into() }
}

#[track_caller]
fn check(before: &str, edit: Edit, after: &str) {
    assert_eq!(read(before).edit(&[edit]).unwrap(), after);
}

#[test]
fn set_replaces_or_adds() {
    check("{\"model\":  1 /* one */}", set("/model", json!([2, 3])), "{\"model\":  [2, 3] /* one */}");
    check("{\r\n\t\"model\": 1\r\n}", set("/a/b", json!(true)), "{\r\n\t\"model\": 1,\r\n\t\"a\": {\"b\": true}\r\n}");
    check("{\n  \"model\": 1 // one\n}", set("/a", json!(2)), "{\n  \"model\": 1, // one\n  \"a\": 2\n}");
    check("{\n  \"model\": 1, // one\n}", set("/a", json!(2)), "{\n  \"model\": 1, // one\n  \"a\": 2,\n}");
    check("{\"model\": {}}", set("/model/a~1b", json!(1)), "{\"model\": {\"a/b\": 1}}");
}

#[test]
fn insert_and_remove_mind_the_commas() {
    check("{\"model\": [1, 3]}", insert("/model/1", json!(2)), "{\"model\": [1, 2, 3]}");
    check("{\"model\": [1]}", insert("/model/-", json!(2)), "{\"model\": [1, 2]}");
    check("{\"model\": []}", insert("/model/0", json!(2)), "{\"model\": [2]}");
    check("{\"model\": [1, 2]}", remove("/model/0"), "{\"model\": [2]}");
    check("{\"model\": [1, 2]}", remove("/model/1"), "{\"model\": [1]}");
    check(
        "{\n  \"model\": 1, // one\n  \"a\": 2,\n  \"b\": 3\n}",
        remove("/a"),
        "{\n  \"model\": 1, // one\n  \"b\": 3\n}",
    );
    check("{\n  \"model\": 1, // one\n  \"a\": 2\n}", remove("/a"), "{\n  \"model\": 1 // one\n}");
}

#[test]
fn new_values_are_written_in_the_texts_own_dialect() {
    let strict = || set("/tools/0/function/strict", json!(true));
    check("[{'name': 'a', 'input_schema': {}}]", strict(), "[{'name': 'a', 'input_schema': {}, 'strict': True}]");
    check("{\"model\": None}", set("/a", json!(false)), "{\"model\": None, \"a\": False}");
    check(r#"curl h -d '{"model": 1}' -s"#, set("/a", json!("it's")), r#"curl h -d '{"model": 1, "a": "it'\''s"}' -s"#);
    check(r#"curl h -d "{\"model\": 1}""#, set("/a", json!("$x")), r#"curl h -d "{\"model\": 1, \"a\": \"\$x\"}""#);
    check(
        "```\n{\"type\": \"object\"}\n```",
        set("/response_format/json_schema/schema/title", json!("t")),
        "```\n{\"type\": \"object\", \"title\": \"t\"}\n```",
    );
}

#[test]
fn a_form_that_cannot_say_it_becomes_a_request() {
    let choice = || set("/tool_choice", json!("required"));
    check(
        "[\n  {\"function\": {\"name\": \"a\"}} // mine\n]",
        choice(),
        "{\n  \"tools\": [\n    {\"function\": {\"name\": \"a\"}} // mine\n  ],\n  \"tool_choice\": \"required\"\n}",
    );
    let edited = read(r#"{"name": "a", "inputSchema": {}}"#).edit(&[choice()]).unwrap();
    assert_eq!((read(&edited).form(), &request(&edited)["tool_choice"]), (Form::ChatRequest, &json!("required")));
}

#[test]
fn an_edit_without_a_place_is_an_error() {
    for edit in [remove("/a"), insert("/model/5", json!(1)), set("/model/0/x", json!(1)), set("", json!(1))] {
        assert!(read("{\"model\": [1]}").edit(&[edit]).is_err());
    }
}

#[test]
fn comments_stay_wherever_they_stand() {
    let mut random = fastrand::Rng::with_seed(3);
    for comment in ["// it's, kept\n", "# kept, too\n", "/* kept, */"].into_iter().cycle().take(600) {
        let pieces = ["{\"model\": {", "\"a\": 1", ",", "\"b\": [", "2", "]", ["", ","][random.usize(..2)], "}", "}"];
        let mut gap = || ["", " ", "\n  ", comment, &format!("  {comment}  ")][random.usize(..5)].to_owned();
        let text = pieces.map(|piece| piece.to_owned() + &gap()).concat();
        let inner = |text: &str| text.split_once('[').and_then(|(_, rest)| rest.split_once(']')).unwrap().0.to_owned();
        for (edit, lost) in [
            (remove("/model/a"), 0),
            (remove("/model/b"), inner(&text).matches("kept").count()),
            (remove("/model/b/0"), 0),
            (set("/model/c", json!(3)), 0),
            (insert("/model/b/-", json!(3)), 0),
        ] {
            let edited = read(&text).edit(std::slice::from_ref(&edit)).unwrap_or_else(|_| panic!("{edit:?} in {text}"));
            assert_eq!(edited.matches("kept").count() + lost, text.matches("kept").count(), "{edit:?} in {text}");
        }
    }
    assert!(
        read("{\"name\": \"a\", // mine\n\"inputSchema\": {}}").edit(&[set("/tool_choice", json!("none"))]).is_err()
    );
}

#[test]
fn a_member_that_only_moves_keeps_its_text_and_its_comments() {
    let tools =
        |members: &str| format!(r#"{{"tools": [{{"function": {{"name": "t", "parameters": {{{members}}}}}}}]}}"#);
    let at = "/tools/0/function/parameters/a";
    for (before, after) in [
        (r#""a": [1e3, /* x */ 0.10], "b": 2"#, r#""b": 2, "a": [1e3, /* x */ 0.10]"#),
        (
            "\n  // on a\n  \"a\": 1.50, // too\n  \"b\": 2 // on b\n",
            "\n  \"b\": 2, // on b\n  // on a\n  \"a\": 1.50 // too\n",
        ),
        ("\r\n  \"a\": 1.50,\r\n  \"b\": 2,\r\n", "\r\n  \"b\": 2,\r\n  \"a\": 1.50,\r\n"),
    ] {
        let document = read(&tools(before));
        let value = document.case().request.pointer(at).unwrap().clone();
        assert_eq!(document.edit(&[remove(at), set(at, value)]).unwrap(), tools(after));
    }
}
