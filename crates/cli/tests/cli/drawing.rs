//! `graph`, `sample`, `export` and `completions`.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn graph_writes_svg_or_dot() {
    let sandbox = Sandbox::with_case(&weather_case(&[]));
    let svg = sandbox.run(&["graph", "case.json"]).stdout;
    assert!(svg.starts_with("<svg ") && svg.contains(">tool name<") && !svg.contains(">unit<"), "{svg}");
    let dot = sandbox.run(&["graph", "case.json", "--format", "dot", "--open", "get_weather"]).stdout;
    assert!(dot.starts_with("digraph ") && dot.contains("subgraph cluster") && dot.contains("label=\"unit"), "{dot}");
}

#[test]
fn without_a_grammar_there_is_nothing_to_draw_sample_or_export() {
    let sandbox = Sandbox::with_case(&json!({"request": {}}));
    for command in ["graph", "sample", "export"] {
        let outcome = sandbox.run(&[command, "case.json"]);
        assert_eq!((outcome.status, &*outcome.stdout), (2, ""));
        assert!(outcome.stderr.contains("No grammar applies"), "{}", outcome.stderr);
    }
}

#[test]
fn samples_follow_their_seeds() {
    let sandbox = Sandbox::with_case(&weather_case(&[]));
    let samples = sandbox.run(&["sample", "case.json", "-n", "4", "--json", "--prefix", "<tool_call>"]).json_lines();
    assert_eq!(samples.len(), 4);
    assert!(samples.iter().all(|sample| sample["verdict"] == "accepted" && sample["schema_valid"] == true));
    let third = sandbox.run(&["sample", "case.json", "-n", "1", "--seed", "2", "--json", "--prefix", "<tool_call>"]);
    assert_eq!(third.json_lines(), [samples[2].clone()]);
    assert_eq!(sandbox.run(&["sample", "case.json", "--prefix", "<tool_call>x"]).status, 1);
}

#[test]
fn llguidance_is_sampled_and_explained_too() {
    let schema =
        json!({"type": "object", "properties": {"n": {"type": "integer", "multipleOf": 5}}, "required": ["n"]});
    let sandbox = Sandbox::with_case(&json!({"request": {"structured_outputs": {"json": schema}}}));
    let samples = sandbox.run(&["sample", "case.json", "--json"]).json_lines();
    assert!(samples.len() == 3 && samples.iter().all(|sample| sample["schema_valid"] == true), "{samples:?}");
    let report = &sandbox.run(&["trace", "case.json", "--json", "-o", r#"{"n":7}"#]).json_lines()[0];
    assert_eq!(json!([report["backend"], report["outputs"][0]["rejected_at_byte"]]), json!(["guidance", 6]));
}

#[test]
fn each_export_gives_the_same_masks_back() {
    let sandbox = Sandbox::with_case(&weather_case(&[]));
    let tokenizer = smollm2_folder();
    let call = weather_call(r#"{"unit": "kelvin"}"#);
    let steps = |file| {
        let outcome = sandbox.run(&["trace", file, "--json", "-o", &call, "-t", tokenizer.to_str().unwrap()]);
        outcome.json_lines()[0]["outputs"][0]["steps"].clone()
    };
    let export = |format| sandbox.run(&["export", "case.json", "--format", format]).stdout;
    let field: Value = serde_json::from_str(&export("structured-outputs")).unwrap();
    let as_format = json!({"type": "structural_tag", "format": {"type": "grammar", "grammar": export("ebnf")}});
    sandbox.write("tag.json", export("tag"));
    sandbox.write("field.json", json!({"request": {"structured_outputs": field}}).to_string());
    sandbox.write("ebnf.json", as_format.to_string());
    let expected = steps("case.json");
    assert!(expected.as_array().unwrap().len() > 20);
    for file in ["tag.json", "field.json", "ebnf.json"] {
        assert_eq!(steps(file), expected, "{file}");
    }
}

#[test]
fn help_has_examples_and_shells_have_completions() {
    let sandbox = Sandbox::with_case(&json!({}));
    for command in ["trace", "graph", "sample", "export", "completions"] {
        assert!(sandbox.run(&[command, "--help"]).stdout.contains(&format!("\n  maskscope {command} ")), "{command}");
    }
    for shell in ["bash", "zsh", "fish"] {
        assert!(sandbox.run(&["completions", shell]).stdout.contains("tool-strict-level"), "{shell}");
    }
}
