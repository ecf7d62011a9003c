use serde_json::json;

use crate::support::{Sandbox, weather_call, weather_case};

const TEMPLATE: &str = "{% for t in tools %}{{ t.function.name }}\n{% endfor %}{{ messages[0].content }}";

fn sandbox() -> Sandbox {
    let mut case = weather_case(&[r#"{"location": "Oslo"}"#]);
    case["request"]["messages"] = json!([{"role": "user", "content": "Cold\u{1b}[2J?"}]);
    case["request"]["tools"][0]["function"]["strict"] = false.into();
    let sandbox = Sandbox::with_case(&case);
    sandbox.write("request.json", case["request"].to_string());
    sandbox
}

#[test]
fn the_files_of_an_incident_come_in_any_order() {
    let sandbox = sandbox();
    sandbox.write("serve.sh", "vllm serve m/m --enable-auto-tool-choice --tool-call-parser hermes\r\n");
    sandbox.write("raw.txt", weather_call(r#"{"unit": "rankine"}"#));
    sandbox.write("call.json", r#"{"name": "get_weather", "parameters": {}}"#);
    for (output, code) in [("raw.txt", "schema-miss"), ("call.json", "wrong-parser")] {
        for files in [["request.json", output, "serve.sh"], [output, "serve.sh", "request.json"]] {
            let outcome = sandbox.run(&[&["diagnose", "--json", "-t", "bytes"], &files[..]].concat());
            let causes = &outcome.json_lines()[0]["outputs"][0]["causes"];
            assert_eq!((outcome.status, causes[0]["code"].as_str()), (1, Some(code)), "{files:?}: {}", outcome.stderr);
        }
    }
    assert_eq!(sandbox.run(&["diagnose", "case.json"]).status, 0);

    sandbox.write("broken.json", "{\"tools\": [");
    let outcome = sandbox.run(&["diagnose", "broken.json", "--json"]);
    assert_eq!((outcome.status, outcome.json_lines()[0]["outputs"].clone()), (2, json!([])));
}

#[test]
fn the_example_incident_reads_as_the_manual_shows_it() {
    let sandbox = sandbox();
    sandbox.write("incident.json", include_str!("../../../../public/examples/incident.json"));
    let printed = sandbox.run(&["diagnose", "incident.json"]).stdout;
    assert!(
        printed.contains("Checked") && include_str!("../../../../docs/diagnose.md").contains(&printed),
        "{printed}"
    );
}

#[test]
fn only_a_template_that_is_named_here_is_opened() {
    let sandbox = sandbox();
    sandbox.write("tools.jinja", TEMPLATE);
    let outcome = sandbox.run(&["prompt", "case.json", "--chat-template", "tools.jinja", "--text"]);
    assert_eq!((outcome.status, &*outcome.stdout), (0, "get_weather\nCold\u{1b}[2J?"));
    let shown = sandbox.run(&["prompt", "case.json", "--chat-template", "tools.jinja"]).stdout;
    assert!(shown.contains("11  the tool get_weather") && shown.contains(r"Cold\u{1b}[2J?"), "{shown}");

    let outcome = sandbox.run(&[
        "prompt",
        "request.json",
        "-t",
        "bytes",
        "--serve",
        "vllm serve m/m --chat-template tools.jinja",
    ]);
    assert!(outcome.status == 2 && outcome.stdout.contains("give that file's text"), "{}", outcome.stdout);
}
