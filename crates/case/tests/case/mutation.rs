//! Seeded mutations of sound input. `MASKSCOPE_FUZZ_ROUNDS` and `MASKSCOPE_FUZZ_SEED` lengthen and vary the run.

use maskscope_case::{Document, Edit, Output, Permalink, Reader, redact};
use serde_json::{Value, json};

const SEEDS: [&str; 15] = [
    include_str!("samples/case-v1.json"),
    include_str!("samples/link-v1.txt"),
    "\u{feff}```json\r\n[{'name': 'é\\x41\\u00e9', 'input_schema': {'enum': (True, None, -1.5e3,)}}, # c\r\n]\r\n```",
    "{\"result\": {\"tools\": [{\"name\": \"😀\", /* c */ \"inputSchema\": {}}], \"tool_choice\": {\"type\": \"any\"}}}",
    "curl https://u:p@h -H 'Authorization: Bearer é' \\\n -d '{\"model\": \"it'\\''s\", \"tools\": []}'",
    "curl -u a:b -d $'{\"model\": \"\\u00e9\\x41\"}' <<EOF\n{}\nEOF\ncurl -d \"{\\\"model\\\": [1, 2]}\"",
    "KEY=x vllm serve a/b --api-key 'a' b --tool-call-parser=hermes --structured-outputs-config.backend x",
    "data: {\"choices\": [{\"delta\": {\"tool_calls\": [{\"function\": {\"name\": \"f\"}}]}, \"token_ids\": [1]}]}\n\ndata: [DONE]",
    "{\"type\": \"object\"}\n{\"request\": {}}\n",
    "x: &x {image: 'vllm/vllm-openai:v0.30.0'}\nservices:\n  é:\n    <<: *x\n    command: sh -c \"vllm serve ${M:-é}\"\n",
    "INFO 02-03 04:05:06 [a.py:1] non-default args: {'model': 'é', 'a': <B.C: 1>, 'd': E(f=(1,))} █  version 0.30",
    "t = [{'name': r'é' \"b\"}]\nc.responses.create(\n  input=f(x), # é\n  tools=t, **{'n': 1})",
    "ChatCompletion(choices=[Choice(message=M(content='''é\\x41''', role='assistant'))], a=<é>)",
    "docker run -it --rm -e A=é vllm/vllm-tpu:v0.30.0 --config a\n[{\"name\": \"é\"}]\nmodel: é",
    "event: a\ndata: {\"type\": \"content_block_delta\", \"index\": 0, \"delta\": {\"type\": \"text_delta\"}}\n: é\n",
];

const PIECES: [&str; 24] = [
    "\"", "'", "\\", "\n", "\r", "é", "😀", "\u{feff}", "{", "}", "[", "]", ",", ":", "#", "/*", "//", "```", "\\u",
    "$'", "<<", "=", " ", "-d",
];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn mutate(random: &mut fastrand::Rng) -> String {
    let mut text = random.choice(SEEDS).unwrap().to_owned();
    for _ in 0..random.usize(1..4) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let end = text.floor_char_boundary(start + random.usize(..8));
        match random.u8(..8) {
            0 => text.truncate(start),
            1 | 2 => text.replace_range(start..end, ""),
            3 => text.insert_str(start, random.choice(SEEDS).unwrap()),
            _ => text.insert_str(start, random.choice(PIECES).unwrap()),
        }
    }
    text
}

/// Every offset maps to a pointer whose place covers it, and an edit there does what it says.
fn check_document(document: &Document, random: &mut fastrand::Rng) {
    let (text, offset) = (document.text(), random.usize(..document.text().len()));
    let Some(pointer) = document.pointer_at(offset).filter(|pointer| !pointer.is_empty()) else { return };
    let place = document.locate(&pointer);
    assert!(place.exact && place.whole().contains(&offset) && text.get(place.whole()).is_some());
    let edit = match random.u8(..3) {
        0 => Edit::Remove { pointer },
        1 => Edit::Set { pointer, value: json!({"it's": ["$é\\", null]}) },
        _ => Edit::Set { pointer: pointer + "/new", value: Value::Bool(true) },
    };
    if let Ok(edited) = document.edit(std::slice::from_ref(&edit)) {
        let mut expected = document.case().request.clone();
        edit.apply_to(&mut expected).unwrap();
        assert_eq!(Reader::default().with_yaml().document(&edited).unwrap().case().request, expected);
    }
}

#[test]
fn mutated_input_is_read_or_refused_in_place() {
    let mut random = fastrand::Rng::with_seed(setting("MASKSCOPE_FUZZ_SEED", 1));
    let mut read = 0;
    for round in 0..setting("MASKSCOPE_FUZZ_ROUNDS", 5_000) {
        let text = mutate(&mut random);
        let mut random = random.fork();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            for case in Reader::default().with_yaml().cases(&text).unwrap_or_else(|error| vec![Err(error)]) {
                match case {
                    Ok(document) => {
                        check_document(&document, &mut random);
                        read += 1;
                    }
                    Err(error) => assert!(text.get(error.span).is_some()),
                }
            }
            for error in [Output::parse(&text).err(), Output::parse_token_ids(&text).err()].into_iter().flatten() {
                assert!(text.get(error.span).is_some());
            }
            let shared = redact(&text);
            if round % 10 == 0 {
                let link = Permalink { text: text.clone(), ..Permalink::default() };
                assert_eq!(Permalink::parse(&link.fragment().unwrap()).unwrap().text, shared);
                assert!(link.bug_report("http://page/", "").contains("**Request**"));
            }
        }));
        assert!(outcome.is_ok(), "round {round}: {text:?}");
    }
    assert!(read > 100, "the mutations leave too little readable");
}
