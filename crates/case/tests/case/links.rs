//! Permalinks and bug reports.

use std::io::Write;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use flate2::{Compression, write::ZlibEncoder};
use maskscope_case::{LinkError, Output, Permalink, read_cases};
use serde_json::{Value, json};

use crate::read;

const FROZEN: &str = include_str!("samples/link-v1.txt");

fn sample() -> Permalink {
    Permalink {
        text: "// mine\r\n[{'name': 'météo', 'input_schema': {'type': 'object'}},]".into(),
        server: json!({"tool_call_parser": "hermes"}),
        tokenizer: Some("sha256:ab12:tokenizer.json".into()),
        outputs: vec![Output::Text("<tool_call>".into()), Output::TokenIds(vec![1, 2])],
        output: 1,
        step: Some(2),
        view: Some("masks".into()),
    }
}

fn packed(json: &[u8]) -> String {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(json).unwrap();
    format!("#v1={}", URL_SAFE_NO_PAD.encode(encoder.finish().unwrap()))
}

#[test]
fn a_version_1_link_reads_as_it_always_did() {
    assert_eq!(Permalink::parse(FROZEN).unwrap(), sample());
    let case = read_cases(FROZEN).unwrap().remove(0).unwrap().into_case();
    assert_eq!((&case.request["tools"][0]["function"]["name"], case.outputs), (&json!("météo"), sample().outputs));
}

#[test]
fn a_link_survives_the_ways_it_is_passed_on() {
    let url = sample().url("https://example.com/sub/?key=1#old").unwrap();
    assert!(url.starts_with("https://example.com/sub/#v1="));
    let fragment = sample().fragment().unwrap();
    for text in [
        url.clone(),
        format!("<{url}>"),
        format!(" {}\r\n{}.\n", &url[..70], &url[70..]),
        format!("#{fragment}"),
        fragment,
    ] {
        assert!(Permalink::is_link(&text), "{text}");
        assert_eq!(Permalink::parse(&text).unwrap(), sample());
    }
}

#[test]
fn unreadable_text_can_still_be_shared() {
    let link = Permalink { text: "{\"tools\": [".into(), ..Permalink::default() };
    let fragment = link.fragment().unwrap();
    assert_eq!(Permalink::parse(&fragment).unwrap(), link);
    assert!(
        read_cases(&fragment).unwrap_err().message.contains("in this link cannot be read at its line 1, column 11")
    );
}

#[test]
fn a_link_cut_off_anywhere_is_refused() {
    let fragment = sample().fragment().unwrap();
    for end in 3..fragment.len() {
        assert_eq!(Permalink::parse(&fragment[..end]), Err(LinkError::Damaged), "{end}");
    }
}

#[test]
fn other_faults_have_their_own_messages() {
    assert_eq!(Permalink::parse("https://example.com/#about"), Err(LinkError::NotALink));
    assert_eq!(Permalink::parse("#v2=abc"), Err(LinkError::LaterVersion(2)));
    assert_eq!(Permalink::parse(&format!("#v1={}", "A".repeat(1_000_001))), Err(LinkError::TooLong(1_000_001)));
    assert_eq!(Permalink::parse(&packed(&vec![b' '; 20 << 20])), Err(LinkError::TooLarge));
    assert_eq!(
        Permalink::parse(&packed(format!("{{\"server\": {}", "[".repeat(9_000)).as_bytes())),
        Err(LinkError::Damaged)
    );
    assert_eq!(Permalink::parse(&packed(br#"{"text": "x", "later": 1}"#)).unwrap().text, "x");

    let mut random = fastrand::Rng::with_seed(1);
    let noise = Permalink { text: (0..1_100_000).map(|_| random.alphanumeric()).collect(), ..Permalink::default() };
    assert!(matches!(noise.fragment(), Err(LinkError::TooLong(_))));
}

#[test]
fn a_report_reads_back_as_its_case() {
    let mut link = sample();
    link.server = json!({
        "enable_auto_tool_choice": true, "tool_call_parser": "a b'", "enforce_strict_tool_calling": false,
        "structured_outputs_config": {"backend": "guidance"},
    });
    let report = link.bug_report("https://example.com/", "Refused.");
    let blocks: Vec<_> = report.split("```sh\n").skip(1).map(|rest| rest.split("\n```").next().unwrap()).collect();
    let case = read(&blocks.join("\n")).into_case();
    assert_eq!((case.server, &case.request["tools"]), (link.server.clone(), &read(&link.text).case().request["tools"]));
    assert!(report.contains(&link.url("https://example.com/").unwrap()) && report.contains(r#"{"token_ids":[1,2]}"#));
}

#[cfg(unix)]
#[test]
fn a_shell_passes_the_reports_body_on_unchanged() {
    let hostile = "'; echo injected; $(echo sub) `echo tick` \\ \" !x\n````\n# heading";
    let link = Permalink { text: json!({"model": hostile}).to_string(), ..Permalink::default() };
    let report = link.bug_report("http://page/", "");
    let command = report.rsplit("`````sh\n").next().unwrap().strip_suffix("\n`````\n").unwrap();
    let script = format!("curl() {{ printf %s \"$5\"; }}\n{command}");
    let printed = Command::new("sh").args(["-c", &script]).output().unwrap().stdout;
    assert_eq!(serde_json::from_slice::<Value>(&printed).unwrap()["model"], hostile);
}
