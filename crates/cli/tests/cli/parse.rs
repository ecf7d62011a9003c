use expect_test::expect;
use serde_json::{Value, json};

use crate::support::{Sandbox, weather_call, weather_case};

fn codes(reply: &Value) -> Vec<&str> {
    reply["strikes"].as_array().unwrap().iter().map(|strike| strike["code"].as_str().unwrap()).collect()
}

#[test]
fn the_example_reads_as_the_manual_shows_it() {
    let sandbox = Sandbox::with_case(&weather_case(&[r#"{"location": "</tool_call>"}"#]));
    let outcome = sandbox.run(&["parse", "case.json"]);
    assert_eq!(outcome.status, 1);
    assert!(include_str!("../../../../docs/reply.md").contains(&outcome.stdout), "{}", outcome.stdout);
    assert!(outcome.stdout.contains("closer-in-value"));
}

#[test]
fn deltas_follow_the_chunks() {
    let sandbox = Sandbox::with_case(&weather_case(&[r#"{"location": "東京"}"#]));
    let outcome = sandbox.run(&["parse", "case.json", "--chunks", "1,24", "--deltas"]);
    assert_eq!(outcome.status, 0);
    expect![[r#"
        output 1: the client gets a sound reply

          the model wrote                      │ whole                                │ streamed, in uneven chunks
          <tool_call>⏎                         │ call 1: get_weather                  │ call 1: get_weather
          {"name": "get_weather", "arguments": │   {"location": "東京"}               │   {"location": "東京"}
           {"location": "東京"}}⏎              │ finish: tool_calls                   │ finish: tool_calls
          </tool_call><|stop|>                 │                                      │

          chunk  the model wrote              the stream sends
              1  `<tool_call>`
              2  `\n{"name": "get_weather",`  name `get_weather`
              3  ` "arguments": {"location`   arguments `{"location`
              4  `": "東京"}}\n</tool_call><|stop|>` arguments `": "東京"}`

        note: Without the model's tokenizer, each marker is taken to be one ordinary token.
    "#]]
    .assert_eq(&outcome.stdout);
}

#[test]
fn json_has_both_replies_and_a_line_for_each_case() {
    let sandbox = Sandbox::with_case(&json!({}));
    let mut unmodelled = weather_case(&["{}"]);
    unmodelled["server"]["tool_call_parser"] = json!("cohere_command4");
    sandbox.write("cases.jsonl", format!("{unmodelled}\n{}\n", weather_case(&[r#"{"unit": "kelvin"}"#])));
    let outcome = sandbox.run(&["parse", "cases.jsonl", "--json"]);
    let [refused, parsed] = &outcome.json_lines()[..] else { panic!("{}", outcome.stdout) };
    assert_eq!(outcome.status, 2);
    assert!(refused["error"]["message"].as_str().unwrap().contains("parser `cohere_command4` is not modelled"));
    for mode in ["whole", "streamed"] {
        let reply = &parsed["outputs"][0][mode];
        assert_eq!(reply["calls"], json!([{"name": "get_weather", "arguments": r#"{"unit": "kelvin"}"#}]));
        assert_eq!((&reply["content"], &reply["finish_reason"]), (&Value::Null, &json!("tool_calls")));
    }
}

#[test]
fn another_release_gets_the_parser_of_the_modelled_one_and_is_told_so() {
    let sandbox = Sandbox::with_case(&weather_case(&["{}"]));
    let says_so =
        |release| sandbox.run(&["parse", "case.json", "--vllm", release]).stdout.contains("0.35's parsers are assumed");
    assert_eq!(["0.28", "0.35", "0.36"].map(says_so), [true, false, true]);
}

#[test]
fn a_call_that_arrives_intact_and_breaks_its_schema_is_faulty() {
    let outcome = Sandbox::with_case(&weather_case(&[r#"{"unit": "rankine"}"#])).run(&["parse", "case.json"]);
    assert!(outcome.status == 1 && outcome.stdout.contains("break its schema at /unit"), "{}", outcome.stdout);
}

#[test]
fn odd_outputs_give_a_reply_or_a_clear_error() {
    let sandbox = Sandbox::with_case(&weather_case(&[]));
    let parsed = |arguments: &[&str]| {
        sandbox.run(&[&["parse", "case.json", "--json"], arguments].concat()).json_lines().remove(0)
    };
    let cut = parsed(&["--cut-off", "-o", "<tool_call>\n{\"name\": \"get_w"]);
    assert!(
        cut["outputs"][0]["whole"]["finish_reason"] == "length"
            && codes(&cut["outputs"][0]["whole"]).contains(&"cut-off")
    );

    sandbox.write("ids.json", json!({"token_ids": [72, 0xFF, 105, 0xE6]}).to_string());
    assert_eq!(codes(&parsed(&["--output-file", "ids.json"])["outputs"][0]["whole"])[0], "bad-utf8");
    assert_eq!(sandbox.run(&["parse", "case.json", "--output-file", "ids.json", "--deltas"]).status, 1);
    sandbox.write("ids.json", json!({"token_ids": [900_000]}).to_string());
    assert!(
        parsed(&["--output-file", "ids.json"])["error"]["message"]
            .as_str()
            .unwrap()
            .contains("outside this vocabulary")
    );

    sandbox.write("deep.txt", weather_call(&format!("{{\"location\": {}{}}}", "[".repeat(5_000), "]".repeat(5_000))));
    let deep = sandbox.run(&["parse", "case.json", "--output-file", "deep.txt"]);
    assert!(deep.status == 1 && deep.stdout.lines().count() < 150, "{}{}", deep.stdout, deep.stderr);

    let shown = sandbox.run(&["parse", "case.json", "--deltas", "-o", "\u{1b}[2J\u{9b}</tool_call>"]).stdout;
    assert!(shown.contains(r"\u{1b}[2J") && !shown.contains(['\u{1b}', '\u{9b}']), "{shown}");
}
