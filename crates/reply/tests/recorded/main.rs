//! Replies that vLLM 0.35 gave for seeded outputs under every parser. `tests/replies/record.py` records them anew.

mod mutation;

use std::sync::Arc;

use maskscope_reply::{Generation, Handler, Parsed, Reply};
use maskscope_serving::Target;
use maskscope_vocab::Vocabulary;
use serde_json::{Value, json};

fn vocabulary() -> Arc<Vocabulary> {
    let files = [
        ("tokenizer.json", include_str!("tokenizer.json")),
        ("tokenizer_config.json", include_str!("tokenizer_config.json")),
    ];
    Arc::new(Vocabulary::from_files(&files).unwrap())
}

/// Each case, with its handler and its one output.
fn cases(vocabulary: &Arc<Vocabulary>) -> impl Iterator<Item = (Value, Handler, Generation)> {
    include_str!("answers.jsonl").lines().map(|line| {
        let case: Value = serde_json::from_str(line).unwrap();
        let handler =
            Handler::new(&case["request"], &Target::read(&case["server"]).unwrap(), vocabulary.clone()).unwrap();
        let output = &case["outputs"][0];
        let tokens = match output["text"].as_str() {
            Some(text) => vocabulary.encode(text).unwrap(),
            None => serde_json::from_value(output["token_ids"].clone()).unwrap(),
        };
        let chunks: Vec<usize> = serde_json::from_value(output["chunks"].clone()).unwrap();
        let generation = Generation::new(tokens).in_chunks(&chunks).cut_off(output["finish_reason"] == "length");
        (case, handler, generation)
    })
}

/// What a client can tell. An error is only an error, since we give its cause in our own words.
fn seen(reply: &Reply) -> Value {
    let Reply { error, reasoning, content, calls, finish_reason, .. } = reply;
    match error {
        Some(_) => json!("error"),
        None => json!({"reasoning": reasoning, "content": content, "calls": calls, "finish_reason": finish_reason}),
    }
}

#[test]
fn each_reply_is_the_one_that_vllm_sent() {
    let mut parsers = std::collections::BTreeSet::new();
    for (case, handler, generation) in cases(&vocabulary()) {
        let parsed = handler.parse(&generation).unwrap();
        for (mode, reply) in [("whole", &parsed.whole), ("streamed", &parsed.streamed)] {
            let sent = &case["outputs"][0]["expect"][mode];
            let sent = if sent.get("error").is_some() { json!("error") } else { sent.clone() };
            assert_eq!(seen(reply), sent, "{} {mode}, {}: {:?}", case["name"], case["server"], parsed.text);
        }
        parsers.insert(case["server"]["tool_call_parser"].to_string());
    }
    assert_eq!(parsers.len(), 57);
}

#[test]
fn mistral_without_the_args_token_reads_a_list() {
    let files = [
        ("tokenizer.json", include_str!("tokenizer.json").replace("[ARGS]", "[UNUSED]")),
        ("tokenizer_config.json", include_str!("tokenizer_config.json").to_owned()),
    ];
    let vocabulary = Arc::new(Vocabulary::from_files(&files).unwrap());
    let request = json!({"tools": [{"type": "function", "function": {"name": "rank"}}]});
    let target = Target::read(&json!({"tool_call_parser": "mistral"})).unwrap();
    let tokens = vocabulary.encode(r#"[TOOL_CALLS] [{"name": "rank", "arguments": {"n":1}}] Done"#).unwrap();
    let handler = Handler::new(&request, &target, vocabulary).unwrap();
    let Parsed { whole, streamed, .. } = handler.parse(&Generation::new(tokens).in_chunks(&[999])).unwrap();

    assert_eq!((whole.calls[0].arguments.as_str(), whole.content), (r#"{"n": 1}"#, None));
    assert_eq!((streamed.calls[0].arguments.as_str(), streamed.content.as_deref()), (r#"{"n":1}"#, Some(" Done")));
}

#[test]
fn hunyuan_reasoning_streams_only_single_tokens() {
    let spelled = ["<th", "ink", ">\n", "Hm", "\n", "</", "think", "<", "answer", "Hi", ">"];
    // The parser has the id of `<th` written into it.
    let unused = (0..14023).map(|n| format!("#{n}#").into_bytes());
    let vocabulary = Arc::new(Vocabulary::from_pieces(unused.chain(spelled.map(Vec::from)).collect()));
    let tokens = vocabulary.encode("<think>\nHm\n</think>\n<answer>\nHi\n</answer>").unwrap();
    let target = Target::read(&json!({"reasoning_parser": "hunyuan_a13b"})).unwrap();
    let handler = Handler::new(&json!({}), &target, vocabulary).unwrap();
    let parse = |chunk| handler.parse(&Generation::new(tokens.clone()).in_chunks(&[chunk])).unwrap();
    let texts = |reply: Reply| [reply.reasoning, reply.content].map(Option::unwrap);

    assert_eq!(texts(parse(1).whole), ["Hm", "Hi"]);
    assert_eq!(texts(parse(1).streamed), ["Hm", "Hi\n</answer>"]);
    assert!(parse(2).streamed.error.is_some());
}

#[test]
fn each_parser_reads_the_call_that_is_written_for_it() {
    let (vocabulary, mut writers) = (vocabulary(), 0);
    for (case, handler, _) in cases(&vocabulary).filter(|(case, ..)| case["name"] == "number") {
        let Some(call) = handler.write_call("rank", &json!({"count": 2048})) else { continue };
        let whole = handler.parse(&Generation::new(vocabulary.encode(&call).unwrap())).unwrap().whole;
        assert_eq!(seen(&whole)["calls"][0]["name"], "rank", "{call}");
        assert_eq!(
            serde_json::from_str::<Value>(&whole.calls[0].arguments).unwrap(),
            json!({"count": 2048}),
            "{}",
            case["server"]
        );
        writers += 1;
    }
    assert_eq!(writers, 30);
}
