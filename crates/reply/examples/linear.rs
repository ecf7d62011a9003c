//! Times each parser on one argument of 100 KB and of 1 MB, whole and streamed a token at a time.
//!
//! `cargo run --release -p maskscope-reply --example linear [PARSER...]` fails if the larger takes over twelve times as
//! long.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use maskscope_reply::{Generation, Handler};
use maskscope_serving::{AssumeCompiles, Target};
use maskscope_vocab::Vocabulary;
use serde_json::json;

const SIZES: [usize; 2] = [100_000, 1_000_000];
const MAX_RATIO: f64 = 12.0;
const RUNS: usize = 5;

/// The tokens of which the argument is made. They hold what parsers watch for: brackets, quotes and newlines.
const WORDS: [&str; 10] = ["<li>", "if", " (a", " > b)", " {", "say", " 'hi'", "},", " [1]", "</li>\n"];

/// A call in the formats that neither `serving` nor the handler writes. `$` is the argument as a JSON string.
const CALLS: [(&str, &str); 5] = [
    ("pythonic", "[save(text=$)]"),
    ("llama4_pythonic", "[save(text=$)]"),
    ("olmo3", "<function_calls>save(text=$)</function_calls>"),
    ("xlam", r#"[{"name": "save", "arguments": {"text": $}}]"#),
    ("granite4", r#"<tool_call>{"name": "save", "arguments": {"text": $}}</tool_call>"#),
];

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let only: Vec<_> = std::env::args().skip(1).collect();
    let vocabulary = Arc::new(Vocabulary::builtin(&WORDS));
    let parameters = json!({"type": "object", "properties": {"text": {"type": "string"}}});
    let request = json!({"tools": [{"type": "function", "function": {"name": "save", "parameters": parameters}}]});
    let mut worst = 0.0_f64;
    println!("{:<24} {:>9} {:>9} {:>6}", "parser", "100 KB", "1 MB", "ratio");
    for parser in Target::default().tool_parsers() {
        let target = Target::read(&json!({"tool_call_parser": parser.name}))?;
        let handler = Handler::new(&request, &target, vocabulary.clone());
        let (Ok(handler), true) = (handler, only.is_empty() || only.iter().any(|name| name == parser.name)) else {
            continue;
        };
        let decision = target.decide(&request, &mut AssumeCompiles);
        let call = |size: usize| {
            let arguments = json!({"text": WORDS.concat().repeat(size / WORDS.concat().len())});
            let listed = CALLS.iter().find(|(name, _)| *name == parser.name);
            let of_family =
                || parser.family().map(|_| decision.write_calls(&[("save", &decision.write_arguments(&arguments))]));
            let listed = listed.map(|(_, call)| call.replace('$', &arguments["text"].to_string()));
            listed.or_else(|| handler.write_call("save", &arguments)).or_else(of_family)
        };
        let [Some(small), Some(large)] = SIZES.map(call) else { continue };
        let outputs = [Generation::new(vocabulary.encode(&small)?), Generation::new(vocabulary.encode(&large)?)];
        let mut best = [Duration::MAX; 2];
        for run in 0..RUNS * 2 {
            let start = Instant::now();
            let parsed = handler.parse(&outputs[run % 2])?;
            best[run % 2] = best[run % 2].min(start.elapsed());
            let arrived = parsed.whole.calls.first().map_or(0, |call| call.arguments.len());
            assert!(arrived > SIZES[run % 2] * 9 / 10, "{}: the argument does not arrive", parser.name);
        }
        let ratio = best[1].div_duration_f64(best[0]);
        println!("{:<24} {:>9.1?} {:>9.1?} {ratio:>6.1}", parser.name, best[0], best[1]);
        worst = worst.max(ratio);
    }
    println!("worst ratio: {worst:.1}");
    Ok(if worst <= MAX_RATIO { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
