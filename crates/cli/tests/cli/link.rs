//! `maskscope link`, and links in place of files.

use maskscope_case::Permalink;
use serde_json::{Value, json};

use crate::support::{Sandbox, smollm2_folder, weather_case};

fn sandbox() -> Sandbox {
    Sandbox::with_case(&weather_case(&[r#"{"location": "Oslo"}"#, r#"{"city": 1}"#]))
}

#[test]
fn every_command_reads_a_link_as_it_reads_the_file() {
    let sandbox = sandbox();
    let link = sandbox.run(&["link", "case.json"]).stdout;
    assert!(link.starts_with("http://127.0.0.1:8080/#v1="));
    sandbox.write("link.txt", &link);
    for command in [&["trace", "--json"][..], &["lint", "--json"], &["graph"], &["sample"], &["opinion"], &["link"]] {
        let run = |source| sandbox.run(&[command, &[source]].concat());
        let expected = run("case.json");
        assert!(expected.status <= 1 && !expected.stdout.is_empty(), "{command:?}: {}", expected.stderr);
        for (source, name) in [(link.trim(), "<link>"), ("link.txt", "link.txt")] {
            assert_eq!(run(source).stdout.replace(name, "case.json"), expected.stdout, "{command:?}");
        }
    }
}

#[test]
fn a_link_holds_the_place_the_flags_and_the_hash_of_a_local_tokenizer() {
    let (sandbox, folder) = (sandbox(), smollm2_folder());
    let place = ["--select", "2", "--step", "7", "--view", "grammar", "--tool-strict-level", "parameter"];
    let url =
        sandbox.run(&[&["link", "case.json", "--tokenizer", folder.to_str().unwrap()][..], &place].concat()).stdout;
    let link = Permalink::parse(&url).unwrap();
    assert_eq!((link.output, link.step, link.view.as_deref()), (1, Some(7), Some("grammar")));
    assert_eq!(link.server["tool_strict_level"], "parameter");
    assert!(link.tokenizer.unwrap().starts_with("sha256:"));
    assert!(sandbox.run(&["trace", url.trim()]).stderr.contains("--tokenizer"));
    assert_eq!(sandbox.run(&["link", "case.json", "--select", "3"]).status, 2);
}

#[test]
fn a_link_unpacks_to_its_case() {
    let sandbox = sandbox();
    let link = sandbox.run(&["link", "case.json"]).stdout;
    let mut expected = weather_case(&[r#"{"location": "Oslo"}"#, r#"{"city": 1}"#]);
    expected["version"] = json!(1);
    expected["server"]["vllm"] = json!("0.35");
    assert_eq!(serde_json::from_str::<Value>(&sandbox.run(&["link", link.trim(), "--case"]).stdout).unwrap(), expected);

    let cut = sandbox.run(&["trace", &link[..link.len() - 20]]);
    assert!(cut.status == 2 && cut.stderr.contains("cut off"), "{}", cut.stderr);
}

#[test]
fn a_report_of_pasted_commands_holds_no_key() {
    let sandbox = sandbox();
    let request = &weather_case(&[])["request"];
    let serve = "vllm serve a/b --api-key S3CRET --enable-auto-tool-choice --tool-call-parser hermes";
    sandbox.write("run.sh", format!("{serve}\ncurl localhost -H 'Authorization: Bearer S3CRET' -d '{request}'"));
    let report = sandbox.run(&["link", "run.sh", "--report"]);
    assert!(report.stdout.contains("vllm serve a/b --enable-auto-tool-choice --tool-call-parser hermes"));
    assert!(report.stderr.contains("REDACTED") && !report.stdout.contains("S3CRET"));
    assert!(!Permalink::parse(&sandbox.run(&["link", "run.sh"]).stdout).unwrap().text.contains("S3CRET"));
}
