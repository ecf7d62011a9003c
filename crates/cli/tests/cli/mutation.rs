//! Seeded mutations of schemas, tags, grammars and outputs, run through the whole engine and the parsers.
//!
//! `MASKSCOPE_FUZZ_ROUNDS` and `MASKSCOPE_FUZZ_SEED` lengthen and vary the run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use maskscope_analysis::{Backend, GraphQuery, Session, Tokenizer, Verdict};
use maskscope_case::{Observation, Output};
use maskscope_guidance::Llguidance;
use serde_json::{Value, json};

const PARSERS: &str = "hermes kimi_k2 kimi_k3 qwen3_coder llama3_json deepseek_v3 deepseek_v31 deepseek_v4 glm47 \
    minimax_m2 mimo openai longcat plamo3 hy_v4 pythonic gemma4";

const REGEXES: [&str; 3] =
    [r"^(?:[a-f\d]{2,3}|\u00e9+?)(x|)\.[^\s\]]*$", r"(a|b\x41)*é{1,}\w?", r"(?=a)[\-\\]\/.{0,4}"];

const GRAMMARS: [&str; 3] = [
    "root ::= a{1,2} (\",\" root)? # c\na ::= [^a-c\\n]+ | \"\\u00e9\" | a \"+\" (=\"x\")",
    "root ::= TagDispatch((\"<a>\", b), loop_after_dispatch=true, excludes=(\"x\"))\nb ::= \"1\"* Token(3)",
    "start: item (\",\" item)*\nitem: NUMBER | \"(\" start \")\"\nNUMBER: /[0-9]+/",
];

const KEYWORDS: &str = "type properties required items prefixItems enum const anyOf oneOf allOf not $ref $defs pattern \
    format minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems \
    minProperties maxProperties additionalProperties patternProperties propertyNames unevaluatedItems $schema $id \
    begin end content triggers tags elements excludes min max style separator value";

const PIECES: &str = "\" \\ [ ] ( ) { } | * + ? ^ $ - , . 0 99999999999 é 😀 \\u \\x \\d ::= < > </ = : \n \0 {0} (?";

fn schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "s": {"type": "string", "minLength": 1, "maxLength": 4},
            "p": {"type": "string", "pattern": "^[a-c]{2}é$"},
            "n": {"anyOf": [{"type": "integer", "minimum": -3, "maximum": 120}, {"type": "number", "exclusiveMinimum": 0.5}]},
            "l": {"type": "array", "prefixItems": [{"enum": ["a", 1, null]}], "items": {"$ref": "#/$defs/t"}, "maxItems": 3},
        },
        "required": ["s"],
        "$defs": {"t": {"type": ["object", "null"], "additionalProperties": {"$ref": "#/$defs/t"}}},
    })
}

fn tag() -> Value {
    let call = json!({"type": "tag", "begin": "<f=a>", "content": {"type": "json_schema", "json_schema": schema(), "style": "qwen_xml"}, "end": ["</f>", "."]});
    let word =
        json!({"type": "or", "elements": [{"type": "const_string", "value": "é"}, {"type": "regex", "pattern": "a+"}]});
    json!({"type": "structural_tag", "format": {"type": "sequence", "elements": [
        {"type": "tag", "begin": "<t>", "content": {"type": "any_text", "excludes": ["x"]}, "end": "</t>"},
        {"type": "repeat", "min": 1, "max": 2, "content": word},
        {"type": "optional", "content": {"type": "tags_with_separator", "tags": [call], "separator": ",", "at_least_one": true}},
        {"type": "star", "content": {"type": "token", "token": 65}},
        {"type": "triggered_tags", "triggers": ["<f"], "tags": [call], "stop_after_first": true},
    ]}})
}

fn pick(list: &'static str, random: &mut Rng) -> &'static str {
    random.choice(list.split(' ').collect::<Vec<_>>()).unwrap()
}

fn mutate_text(text: &str, random: &mut Rng) -> String {
    let mut text = text.to_owned();
    for _ in 0..random.usize(1..3) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let end = text.floor_char_boundary(start + random.usize(..4));
        text.replace_range(start..end, if random.bool() { "" } else { pick(PIECES, random) });
    }
    text
}

fn odd_value(random: &mut Rng) -> Value {
    let values = json!([
        null, true, false, 0, 1, 3, -1, 1.5, 1e-9, 1e300, -1e300, 1_000_000_000, i64::MAX, i64::MIN, u64::MAX, "", "#",
        "#/properties/s", "string", "array", "integer", "date", "é\"\\\n", [], {}, [{}], [""], ["a", "a"], {"$ref": "#"},
        [{"$ref": "#"}], {"": false},
    ]);
    random.choice(values.as_array().unwrap()).unwrap().clone()
}

/// Changes one place, chosen by a random walk from the root.
fn mutate(value: &mut Value, random: &mut Rng) {
    let descend = random.u8(..6) > 0;
    match value {
        Value::Object(members) if descend && !members.is_empty() => {
            let index = random.usize(..members.len());
            mutate(members.values_mut().nth(index).unwrap(), random);
        }
        Value::Array(items) if descend && !items.is_empty() => {
            let index = random.usize(..items.len());
            mutate(&mut items[index], random);
        }
        Value::Object(members) => drop(members.insert(pick(KEYWORDS, random).into(), odd_value(random))),
        Value::String(text) if random.bool() => *text = mutate_text(text, random),
        _ => *value = odd_value(random),
    }
}

fn mutated(mut value: Value, random: &mut Rng) -> Value {
    (0..random.u8(1..4)).for_each(|_| mutate(&mut value, random));
    value
}

fn case(random: &mut Rng) -> (Value, Value) {
    let tool =
        |parameters| json!({"type": "function", "function": {"name": "f", "strict": true, "parameters": parameters}});
    let request = match random.u8(..8) {
        0 => json!({"structured_outputs": {"regex": mutate_text(random.choice(REGEXES).unwrap(), random)}}),
        1 => json!({"structured_outputs": {"grammar": mutate_text(random.choice(GRAMMARS).unwrap(), random)}}),
        2 => json!({"structured_outputs": {"json": mutated(schema(), random)}}),
        3 | 4 => json!({"response_format": mutated(tag(), random)}),
        5 => mutated(
            json!({"tools": [tool(schema())], "tool_choice": {"type": "function", "function": {"name": "f"}}}),
            random,
        ),
        _ => json!({"tools": [tool(mutated(schema(), random))], "tool_choice": "required"}),
    };
    (request, json!({"tool_call_parser": pick(PARSERS, random)}))
}

/// Whatever the text, its chunks and its end, both replies give each byte one fate.
fn parse(session: &mut Session, text: &str, random: &mut Rng) {
    let mut observation = Observation::from(Output::Text(text.to_owned()));
    observation.chunks = vec![random.usize(1..20), random.usize(1..6)];
    observation.finish_reason = (random.u8(..4) == 0).then(|| "length".to_owned());
    let parsed = session.parse_output(&observation).unwrap().parsed;
    for reply in [&parsed.whole, &parsed.streamed] {
        let end = reply.fates.iter().try_fold(0, |at, it| (it.span.start == at).then_some(it.span.end));
        assert_eq!(end, Some(parsed.text.len()), "{text:?}");
    }
}

/// Any question may be refused, but an output that the engine wrote itself must pass. Says whether it wrote one.
fn exercise(request: &Value, server: &Value, engine: &Llguidance, random: &mut Rng) -> bool {
    let Ok(mut session) = Session::with_guidance(request, server, &Tokenizer::bytes(), Some(engine)) else {
        return false;
    };
    assert!(session.overview().backend != Backend::Error || session.overview().error.is_some());
    let _ = (session.export_ebnf(), session.graph(&GraphQuery::default()));
    let Some(sample) = session.sample(&[], random.u64(..)).ok().filter(|sample| sample.complete) else { return false };
    let Ok(trace) = session.trace(&sample.token_ids()) else { return false };
    assert_eq!(trace.verdict, Some(Verdict::Accepted), "{}", sample.text);
    parse(&mut session, &sample.text, random);
    for _ in 0..3 {
        let text = mutate_text(&sample.text, random);
        parse(&mut session, &text, random);
        if let Ok(trace) = session.trace_text(&text) {
            assert_eq!(
                trace.verdict == Some(Verdict::Rejected),
                trace.rejected_at_byte.is_some_and(|at| at <= text.len())
            );
        }
    }
    true
}

#[test]
fn mutated_requests_and_outputs_never_panic() {
    let setting = |name, default: u64| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (first, rounds) = (setting("MASKSCOPE_FUZZ_SEED", 0), setting("MASKSCOPE_FUZZ_ROUNDS", 300));
    let (mut written, mut faults) = (0, Vec::new());
    let engine = Llguidance::default();
    for seed in first..first + rounds {
        let mut random = Rng::with_seed(seed);
        let (request, server) = case(&mut random);
        // Shown only on failure; after an abort, the last line names the input.
        println!("seed {seed}: {}", json!({"request": request, "server": server}));
        match catch_unwind(AssertUnwindSafe(|| exercise(&request, &server, &engine, &mut random))) {
            Ok(wrote) => written += u64::from(wrote),
            Err(_) => faults.push(seed),
        }
    }
    assert!(faults.is_empty(), "these seeds fail: {faults:?}");
    assert!(written >= rounds / 5, "only {written} mutants compile");
}
