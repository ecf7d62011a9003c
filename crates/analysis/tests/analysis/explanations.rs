//! Each refusal, with `▶` before the refused byte, its cause, its place in the request and its sentence.

use expect_test::{Expect, expect};
use maskscope_analysis::{Cause, Session, TokenId, Tokenizer};
use serde_json::json;

use crate::support::*;

fn check(mut session: Session, outputs: &[impl AsRef<str>], expected: Expect) {
    let mut report = String::new();
    for output in outputs.iter().map(AsRef::as_ref) {
        let trace = session.trace_text(output).unwrap();
        let why = trace.explanation.unwrap_or_else(|| panic!("{output} is accepted"));
        let at = output.floor_char_boundary(trace.rejected_at_byte.unwrap_or(output.len()));
        let (start, end) = (output.floor_char_boundary(at.saturating_sub(14)), output.floor_char_boundary(at + 8));
        let place = why.origin.and_then(|origin| origin.pointer).unwrap_or("-".into());
        let place = place.replace("/function/parameters", "/…");
        let excerpt = format!("{}▶{}", &output[start..at], &output[at..end]).replace('\n', "⏎");
        report += &format!("{excerpt}   {:?} at {place}\n  {}\n", why.cause, why.message);
        report.extend(why.hint.map(|hint| format!("  ({hint})\n")));
    }
    expected.assert_eq(&report);
}

fn check_arguments(tool: serde_json::Value, arguments: &[&str], expected: Expect) {
    let calls = arguments.iter().map(|json| hermes_call(tool["function"]["name"].as_str().unwrap(), json));
    check(session("hermes", json!({"tools": [tool], "tool_choice": "required"})), &calls.collect::<Vec<_>>(), expected);
}

#[test]
fn a_wrong_key_names_the_right_ones() {
    let tool = tool("get_weather", json!({"location": {"type": "string"}, "unit": {"type": "string"}}), &[]);
    let mut session = smollm2("hermes", json!({"tools": [tool]}));
    let trace = session.trace_text(&hermes_call("get_weather", r#"{"city_name": "Oslo"}"#)).unwrap();
    let why = trace.explanation.unwrap();
    assert_eq!(why.message, "`city_name` is not a property of `get_weather`; expected `location` or `unit`.");
    assert_eq!(why.origin.unwrap().pointer.unwrap(), "/tools/0/function/parameters/properties");
    assert_eq!(&trace.text[trace.refused_span.unwrap()], "city");
}

#[test]
fn keys() {
    let arguments = [
        "{}",
        r#"{"locations": "x"}"#,
        r#"{"unit": "kelvin"}"#,
        r#"{"unit": "kelvin", "location": "x"}"#,
        r#"{"location": "x", "days": 2, "unit": "kelvin"}"#,
        r#"{"location": "x", "location": "y"}"#,
        r#"{"location": "x", "days": 2, "zip": 1}"#,
        r#"{"location": "x",}"#,
        "{'location': 'x'}",
    ];
    check_arguments(
        weather(),
        &arguments,
        expect![[r#"
        "arguments": {▶}}⏎</too   MissingKey at /tools/0/…/required/0
          `location` is required by `get_weather` and still missing, so `}` is masked.
        s": {"location▶s": "x"}   UnknownKey at /tools/0/…/properties
          `locations` is not a property of `get_weather`; expected `location`.
          (Did the model mean `location`?)
        arguments": {"▶unit": "   MissingKey at /tools/0/…/required/0
          `location` is required by `get_weather`, and must come before `unit`.
        arguments": {"▶unit": "   KeyOrder at /tools/0/…/properties/location
          `location` must come before `unit` in `get_weather`.
          (JSON Schema allows any order, but XGrammar takes keys only in the order of `properties`.)
        "x", "days": 2▶, "unit"   KeyOrder at /tools/0/…/properties/unit
          `unit` must come before `days` in `get_weather`.
          (JSON Schema allows any order, but XGrammar takes keys only in the order of `properties`.)
        ation": "x", "▶location   RepeatedKey at /tools/0/…/properties/location
          `location` is already written in `get_weather`.
        "x", "days": 2▶, "zip":   UnknownKey at /tools/0/…/properties
          `zip` is not a property of `get_weather`; expected no more keys.
          (It declares `location`, `unit` and `days`.)
        ocation": "x",▶}}⏎</too   Syntax at /tools/0/…/properties
          Expected the key `unit` or the key `days` in the arguments of `get_weather`, not `}`.
          (JSON has no trailing commas.)
        "arguments": {▶'locatio   Syntax at /tools/0/…/properties/location
          Expected the key `location` in the arguments of `get_weather`, not `'`.
          (JSON takes only double quotes.)
    "#]],
    );
}

#[test]
fn nested_keys() {
    let arguments = [
        r#"{"guest": {"name": "ab"}}"#,
        r#"{"rooms": [{"quiet": true}, {"floor": 1, "quiet": true}]}"#,
        r#"{"headers": {"Accept": "text/csv"}}"#,
    ];
    check_arguments(
        booking(),
        &arguments,
        expect![[r#"
         {"name": "ab"▶}}}⏎</to   MissingKey at /tools/0/…/properties/guest/required/1
          `age` is required by `guest` of `book` and still missing, so `}` is masked.
          (A model that has nothing to say for it may write whitespace instead, which is unbounded here.)
        }, {"floor": 1▶, "quiet   KeyOrder at /tools/0/…/properties/rooms/items/properties/quiet
          `quiet` must come before `floor` in `rooms[]` of `book`.
          (JSON Schema allows any order, but XGrammar takes keys only in the order of `properties`.)
         {"headers": {▶"Accept"   UnknownKey at /tools/0/…/properties/headers/properties
          `headers` of `book` declares no properties, so it takes no key, not even `Accept`.
          (JSON Schema allows undeclared keys, but XGrammar takes none without `additionalProperties`.)
    "#]],
    );
}

#[test]
fn types_and_enums() {
    let arguments = [
        r#""text""#,
        r#"{"guest": None}"#,
        r#"{"guest": {"name": 5}}"#,
        r#"{"rooms": [{"quiet": True}]}"#,
        r#"{"rooms": []}"#,
        r#"{"rooms": [{}, {}, {}]}"#,
        r#"{"view": "land"}"#,
        r#"{"view": "c\u00f4te"}"#,
    ];
    check_arguments(
        booking(),
        &arguments,
        expect![[r#"
         "arguments": ▶"text"}⏎   Type at /tools/0/…/type
          The arguments of `book` must be an object, not `"text"`.
        s": {"guest": ▶None}}⏎<   Type at /tools/0/…/properties/guest/type
          `guest` of `book` must be an object, not `None`.
          (That is Python's spelling; the grammar takes JSON's `null`, `true` and `false`.)
        st": {"name": ▶5}}}⏎</t   Type at /tools/0/…/properties/guest/properties/name/type
          `guest.name` of `book` must be a string, not `5`.
        ": [{"quiet": ▶True}]}}   Type at /tools/0/…/properties/rooms/items/properties/quiet/type
          `rooms[].quiet` of `book` must be `true` or `false`, not `True`.
          (That is Python's spelling; the grammar takes JSON's `null`, `true` and `false`.)
        ": {"rooms": [▶]}}⏎</to   ItemCount at /tools/0/…/properties/rooms/minItems
          `rooms` of `book` needs at least 1 item, so `]` is masked.
        ooms": [{}, {}▶, {}]}}⏎   ItemCount at /tools/0/…/properties/rooms/maxItems
          `rooms` of `book` takes at most 2 items, so `,` is masked.
        s": {"view": "▶land"}}⏎   Enum at /tools/0/…/properties/view/anyOf/0/enum
          `"land"` is not a value of `view` of `book`; expected `"sea"` or `"côte"`.
        ": {"view": "c▶\u00f4te   Escape at /tools/0/…/properties/view/anyOf/0/enum
          `"c\u00f4te"` is a value of `view` of `book`, but XGrammar takes only one spelling of it: `"côte"`.
    "#]],
    );
}

#[test]
fn strings() {
    let arguments = [
        r#"{"guest": {"name": "a"}}"#,
        r#"{"guest": {"name": "abcdefg"}}"#,
        r#"{"guest": {"name": "a\nb"}}"#,
        r#"{"when": "2020-13-01"}"#,
        r#"{"url": "https://example.com"}"#,
        r#"{"url": "ftp://"}"#,
    ];
    check_arguments(
        booking(),
        &arguments,
        expect![[r#"
        ": {"name": "a▶"}}}⏎</t   Length at /tools/0/…/properties/guest/properties/name/minLength
          `guest.name` of `book` needs at least 2 characters, so it cannot end yet.
        "name": "abcde▶fg"}}}⏎<   Length at /tools/0/…/properties/guest/properties/name/maxLength
          `guest.name` of `book` takes at most 5 characters, so `"` must follow.
        ": {"name": "a▶\nb"}}}⏎   Escape at /tools/0/…/properties/guest/properties/name/maxLength
          `guest.name` of `book` has `maxLength`, so XGrammar masks the backslash: the model can write no newline, quote or backslash in it.
          (Remove the length bound, and check the length after generation.)
        when": "2020-1▶3-01"}}⏎   Format at /tools/0/…/properties/when/format
          `"2020-13-01"` does not fit the format `date` of `when` of `book`: expected one of `[0-2]`, not `3`.
        rl": "https://▶example.   Pattern at /tools/0/…/properties/url/pattern
          `"https://example.com"` does not fit the pattern `^https://` of `url` of `book`: expected `"`, not `example`.
          (JSON Schema accepts this value, but XGrammar makes a pattern match the whole string. Add `.*` where more may stand.)
        ts": {"url": "▶ftp://"}   Pattern at /tools/0/…/properties/url/pattern
          `"ftp://"` does not fit the pattern `^https://` of `url` of `book`: expected `https://`, not `ftp`.
    "#]],
    );
    check_arguments(
        weather(),
        &["{\"location\": \"a\nb\"}", r#"{"location": "a\qb"}"#],
        expect![[r#"
        "location": "a▶⏎b"}}⏎</   Escape at /tools/0/…/properties/location
          In `location` of `get_weather`, a newline must be written as `\n`.
        location": "a\▶qb"}}⏎</   Escape at /tools/0/…/properties/location
          `\q` in `location` of `get_weather` is not a JSON escape.
    "#]],
    );
    check_arguments(
        loose(weather()),
        &["{\"any\": \"a\nb\"}"],
        expect![[r#"
        s": {"any": "a▶⏎b"}}⏎</   Escape at -
          In a value in the arguments of `get_weather`, a newline must be written as `\n`.
    "#]],
    );
}

#[test]
fn numbers() {
    let arguments = [
        r#"{"rate": 1.5}"#,
        r#"{"rate": -1}"#,
        r#"{"rate": 1e-5}"#,
        r#"{"rate": 0.1234567}"#,
        r#"{"guest": {"name": "ab", "age": 2.5}}"#,
        r#"{"guest": {"name": "ab", "age": 07}}"#,
    ];
    check_arguments(
        booking(),
        &arguments,
        expect![[r#"
        ": {"rate": 1.▶5}}⏎</to   Range at /tools/0/…/properties/rate/maximum
          `rate` of `book` must be at least 0 and at most 1, not `1.5`.
        ts": {"rate": ▶-1}}⏎</t   Range at /tools/0/…/properties/rate/minimum
          `rate` of `book` must be at least 0 and at most 1, not `-1`.
        s": {"rate": 1▶e-5}}⏎</   Range at /tools/0/…/properties/rate/minimum
          `rate` of `book` has a range, so XGrammar masks an exponent, as in `1e-5`.
          (The model is left with `1`, which may be a very different value.)
        ate": 0.123456▶7}}⏎</to   Range at /tools/0/…/properties/rate/minimum
          `rate` of `book` has a range, so XGrammar masks a seventh decimal, as in `0.1234567`.
        "ab", "age": 2▶.5}}}⏎</   Type at /tools/0/…/properties/guest/properties/age/type
          `guest.age` of `book` must be an integer, with no fraction or exponent, not `2.5`.
        "ab", "age": 0▶7}}}⏎</t   Syntax at /tools/0/…/properties/guest/properties/age
          `guest.age` of `book` must be a number as JSON writes it, not `07`.
    "#]],
    );
}

#[test]
fn tool_names_and_markers() {
    let outputs = [
        kimi_start("weather_get"),
        kimi_start("search"),
        kimi_start("book") + "first",
        "<|tool_calls_section_begin|><|tool_call_begin|>call_7".into(),
        "<think>".into(),
        "Use <|tool_call_begin|>".into(),
    ];
    check(
        session("kimi_k2", json!({"tools": [weather(), booking()]})),
        &outputs,
        expect![[r#"
        in|>functions.▶weather_   ToolName at /tools/0/function/name
          `weather_get` is not a declared tool; expected `get_weather` or `book`.
          (Did the model mean `get_weather`?)
        in|>functions.▶search:   ToolName at /tools
          `search` is not a declared tool; expected `get_weather` or `book`.
        unctions.book:▶first   Marker at -
          Expected a digit in Kimi K2's index, not `first`.
        l_call_begin|>▶call_7   Marker at -
          Expected `functions.get_weather:` or `functions.book:` in Kimi K2's begin tag, not `call_7`.
          (The format is fixed, down to its whitespace: `<|tool_call_begin|>functions.get_weather:`.)
        <think▶>   Reasoning at -
          `>` would complete `<think>`, which the free text may not hold.
          (Start vLLM with `--reasoning-parser`, so that the grammar starts only after reasoning.)
        ol_call_begin|▶>   Excluded at -
          `>` would complete `<|tool_call_begin|>`, which the free text may not hold.
    "#]],
    );
}

#[test]
fn tool_choice_and_output_format() {
    let call = hermes_call("book", "{}");
    let named =
        json!({"tools": [weather(), booking()], "tool_choice": {"type": "function", "function": {"name": "book"}}});
    check(
        session("hermes", named),
        &[hermes_call("get_weather", "{}"), format!("Sure. {call}")],
        expect![[r#"
        ll>⏎{"name": "▶get_weat   ToolName at /tool_choice
          `get_weather` is declared, but `tool_choice` allows only `book`.
        ▶Sure. <t   Marker at /tool_choice
          The output must begin with `<tool_call>`, not `Sure`.
          (`tool_choice` forces a call, and leaves no room for text before it.)
    "#]],
    );
    let required = json!({"tools": [booking()], "tool_choice": "required"});
    check(
        session("hermes", required),
        &[format!("{call}\n{call}"), "<think>".into()],
        expect![[r#"
        }⏎</tool_call>▶⏎<tool_c   Whitespace at -
          After a call only `<tool_call>` or a stop token may follow, not a newline.
          (If the model writes this between calls, the mask may cost it the later ones.)
        <t▶hink>   Reasoning at -
          The grammar applies from the first token and cannot begin with `<think>`, so the model cannot reason.
          (Start vLLM with `--reasoning-parser`, so that the grammar starts only after reasoning.)
    "#]],
    );
    let with_format = |tool| json!({"tools": [tool], "response_format": {"type": "json_object"}});
    check(
        session("hermes", with_format(loose(booking()))),
        &[&call, "{} ", "{"],
        expect![[r#"
        ▶<tool_ca   Suppressed at /response_format
          No tool can be called: the grammar is `response_format` alone, so the output must begin with `{`, not `<tool_call>`.
          (Mark a tool `strict` or raise `--tool-strict-level`, and the grammar allows a call or the answer.)
        {}▶    Finished at -
          The output is complete, so only a stop token may follow, not a space.
        {▶   StopToken at /response_format
          The output is not complete, so the stop token `<|stop|>` is masked; the shortest way to finish is `}`.
    "#]],
    );
    check(
        session("hermes", with_format(booking())),
        &["On it."],
        expect![[r#"
        ▶On it.   Marker at /response_format
          The output must begin with `<tool_call>` or `{`, not `On`.
          (With `response_format`, the output is a call or the answer, and has no free text.)
    "#]],
    );
}

#[test]
fn arguments_written_as_elements() {
    let call = |elements: &[(&str, &str)]| {
        let element = |(key, value): &(&str, &str)| format!("<parameter={key}>\n{value}\n</parameter>\n");
        format!(
            "<tool_call>\n<function=get_weather>\n{}</function>\n</tool_call>",
            elements.iter().map(element).collect::<String>()
        )
    };
    let outputs = [
        call(&[]),
        call(&[("city", "x")]),
        call(&[("location", "x"), ("unit", "hot")]),
        call(&[("location", "x"), ("days", "2"), ("unit", "kelvin")]),
        call(&[("location", "a </parameter> b")]),
    ];
    check(
        session("qwen3_coder", json!({"tools": [weather()]})),
        &outputs,
        expect![[r#"
        get_weather>⏎<▶/functio   MissingKey at /tools/0/…/required/0
          `location` is required by `get_weather` and still missing, so the end of the call is masked.
        r>⏎<parameter=▶city>⏎x⏎   UnknownKey at /tools/0/…/properties
          `city` is not a property of `get_weather`; expected `location`.
          (It declares `location`, `unit` and `days`.)
        rameter=unit>⏎▶hot⏎</pa   Enum at /tools/0/…/properties/unit/enum
          `hot` is not a value of `unit` of `get_weather`; expected `celsius` or `kelvin`.
        </parameter>⏎<▶paramete   KeyOrder at /tools/0/…/properties/unit
          `unit` must come before `days` in `get_weather`.
          (JSON Schema allows any order, but XGrammar takes keys only in the order of `properties`.)
         </parameter> ▶b⏎</para   Marker at -
          The first `</parameter>` closed the value, so `\n</function>\n</tool_call>`, the key `unit` or the key `days` must follow, not `b`.
          (This format has no escape for its own closing marker, so a value can never hold it.)
    "#]],
    );
    let deepseek = "<｜DSML｜tool_calls>\n<｜DSML｜invoke name=\"get_weather\">\n<｜DSML｜parameter name=\"location\" string=\"false\">";
    check(
        session("deepseek_v4", json!({"tools": [weather()]})),
        &[deepseek],
        expect![[r#"
        tion" string="▶false">   Type at /tools/0/…/properties/location/type
          `location` of `get_weather` is a string, so its markup must say `string="true"`.
    "#]],
    );
    let glm = |key, value| format!("<tool_call>get_weather<arg_key>{key}</arg_key><arg_value>{value}</arg_value>");
    let outputs = [glm("city", "x"), glm("unit", "hot"), glm("days", "two")];
    check(
        session("glm47", json!({"tools": [loose(weather())]})),
        &outputs,
        expect![[r#"
        ather<arg_key>▶city</ar   UnknownKey at /tools/0/…/properties
          `city` is not a property of `get_weather`; expected `location`, `unit` or `days`.
          (JSON Schema allows undeclared keys, but XGrammar takes none without `additionalProperties`.)
        ey><arg_value>▶hot</arg   Enum at /tools/0/…/properties/unit/enum
          `hot` is not a value of `unit` of `get_weather`; expected `celsius` or `kelvin`.
        ey><arg_value>▶two</arg   Type at /tools/0/…/properties/days/type
          `days` of `get_weather` must be an integer, not `two`.
    "#]],
    );
}

#[test]
fn generic_json_regexes_and_choices() {
    let outputs =
        [r#"[{"name": "get_wether""#, r#"[{"name": "get_weather", "parameters": {"city": 1"#, "[get_weather()]"];
    check(
        session("pythonic", json!({"tools": [weather()], "tool_choice": "required"})),
        &outputs,
        expect![[r#"
        name": "get_we▶ther"   ToolName at /tools/0/function/name
          `get_wether` is not a declared tool; expected `get_weather`.
          (Did the model mean `get_weather`?)
        arameters": {"▶city": 1   UnknownKey at /tools/0/…/properties
          `city` is not a property of `get_weather`; expected `location`.
          (It declares `location`, `unit` and `days`.)
        [▶get_weat   Type at -
          A call must be an object, not `get_weather()`.
          (This parser has no structural tag, so vLLM forces calls into plain JSON, whatever the model's own format.)
    "#]],
    );
    check(
        session("", json!({"structured_outputs": {"regex": r"\d{3}-\d+"}})),
        &["12a"],
        expect![[r#"
        12▶a   Syntax at /structured_outputs/regex
          The regex `\d{3}-\d+` wants a digit after `12`, not `a`.
    "#]],
    );
    check(
        session("", json!({"structured_outputs": {"choice": ["red", "green"]}})),
        &["gray"],
        expect![[r#"
        gr▶ay   Enum at /structured_outputs/choice
          No choice starts with `gray`; expected `red` or `green`.
    "#]],
    );
}

#[test]
fn whole_tokens() {
    let request = json!({"response_format": {"type": "json_object"}});
    let mut session = Session::new(&request, &json!({"vocab_size": 49_200}), &SMOLLM2).unwrap();
    let prefix = session.encode("{\"a\": \"").unwrap();
    let token = |text| session.vocabulary().find(text).unwrap();
    let (special, stop) = (token("<|im_start|>"), token("<|im_end|>"));
    for (token, cause) in [(special, Cause::SpecialToken), (stop, Cause::StopToken), (TokenId(49_199), Cause::Padding)]
    {
        let why = session.why(&prefix, token).unwrap();
        assert_eq!((why.allowed, why.cause, why.refused_byte), (false, cause, None));
    }
}

#[test]
fn allowed_tokens_say_what_reads_them() {
    let mut session = smollm2("hermes", json!({"tools": [weather()]}));
    let mut why = |before: &str, text: &str| {
        let (prefix, token) = (session.encode(before).unwrap(), session.vocabulary().find(text).unwrap());
        let why = session.why(&prefix, token).unwrap();
        assert!(why.allowed);
        why.message + "\n"
    };
    let start = "<tool_call>\n{\"name\": \"get_weather\", \"arguments\": {\"";
    let messages = [
        why("Hi", " there"),
        why("<tool_call", ">"),
        why(start, "loc"),
        why(&format!("{start}location\": \"x"), "\","),
    ];
    expect![[r#"
        ` there` is read as free text.
        It completes the trigger `<tool_call>`, so free text ends and a call begins.
        `loc` is read as part of the key `location`.
        `",` is read as part of the value of `location`, then part of the arguments.
    "#]]
    .assert_eq(&messages.concat());
}

#[test]
fn every_token_of_a_trigger_belongs_to_the_call() {
    let request = json!({"tools": [weather()]});
    let mut session = Session::new(&request, &json!({"tool_call_parser": "llama3_json"}), &Tokenizer::bytes()).unwrap();
    let tokens = session.encode("ok{\"name\": \"g").unwrap();
    let labels: Vec<_> = session.origins(&tokens).unwrap().into_iter().map(|origin| origin.unwrap().label).collect();
    assert_eq!(labels, [vec!["free text"; 2], vec!["begin tag"; 10], vec!["tool name"]].concat());
}
