//! Times each parser on one argument of 100 KB and of 1 MB, whole and streamed a token at a time.
//!
//! `cargo run --release --example linear [PARSER...]` fails if the larger takes over twelve times as long.

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use cpu_time::ThreadTime;
use maskscope_reply::{Generation, Handler};
use maskscope_serving::Target;
use maskscope_vocab::Vocabulary;
use serde_json::{Value, json};

const MAX_RATIO: f64 = 12.0;
const RUNS: usize = 3;

/// The tokens of which the argument is made. They hold what parsers watch for: brackets, quotes and newlines.
const WORDS: [&str; 10] = ["<li>", "if", " (a", " > b)", " {", "say", " 'hi'", "},", " [1]", "</li>\n"];

/// For each parser, the case named `number` there calls `rank` with a `count` of 2048 in that parser's format.
const RECORDED: &str = include_str!("../tests/recorded/answers.jsonl");

/// The ways in which formats write a string.
const SPELLINGS: [fn(&str) -> String; 4] = [
    |text| json!(text).to_string(),
    |text| format!("<|\"|>{text}<|\"|>"),
    |text| format!("<escape>{text}<escape>"),
    str::to_owned,
];

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let only: Vec<_> = std::env::args().skip(1).collect();
    let vocabulary = Arc::new(Vocabulary::builtin(&WORDS));
    let parameters = json!({"type": "object", "properties": {"count": {"type": "string"}}});
    let request = json!({"tools": [{"type": "function", "function": {"name": "rank", "parameters": parameters}}]});
    let mut worst = 0.0_f64;
    println!("{:<24} {:>9} {:>9} {:>6}", "parser", "100 KB", "1 MB", "ratio");
    for line in RECORDED.lines() {
        let case: Value = serde_json::from_str(line)?;
        let parser = case["server"]["tool_call_parser"].as_str().unwrap_or_default();
        if case["name"] != "number" || !only.is_empty() && only.iter().all(|name| name != parser) {
            continue;
        }
        let handler = Handler::new(&request, &Target::read(&json!({"tool_call_parser": parser}))?, vocabulary.clone())?;
        // This parser ends its calls at the first `]`.
        let words = if parser == "phi4_mini_json" { WORDS.concat().replace(" [1]", "") } else { WORDS.concat() };
        let text = |size: usize| words.repeat(size / words.len()) + "end";
        let call = case["outputs"][0]["text"].as_str().unwrap_or_default();
        let call = call.replace(r#"string="false""#, r#"string="true""#);
        let output = |spelled: String| vocabulary.encode(&call.replace("2048", &spelled)).map(Generation::new);
        let arrives = |output: &Generation, size| {
            let sent = handler.parse(output).ok().and_then(|parsed| parsed.whole.calls.into_iter().next());
            sent.is_some_and(|call| serde_json::from_str(&call.arguments).ok() == Some(json!({"count": text(size)})))
        };
        let spell = SPELLINGS.into_iter().find(|spell| output(spell(&text(100))).is_ok_and(|it| arrives(&it, 100)));
        let spell = spell.ok_or_else(|| format!("{parser}: the argument does not arrive"))?;

        let outputs = [output(spell(&text(100_000)))?, output(spell(&text(1_000_000)))?];
        let mut best = [Duration::MAX; 2];
        for run in 0..RUNS * 2 {
            let start = ThreadTime::now();
            std::hint::black_box(handler.parse(&outputs[run % 2])?);
            best[run % 2] = best[run % 2].min(start.elapsed());
        }
        let ratio = best[1].div_duration_f64(best[0]);
        println!("{parser:<24} {:>9.1?} {:>9.1?} {ratio:>6.1}", best[0], best[1]);
        worst = worst.max(ratio);
    }
    println!("worst ratio: {worst:.1}");
    Ok(if worst <= MAX_RATIO { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
