//! What must hold for every family, checked on seeded random outputs.

use maskscope_analysis::{Cause, Graph, GraphQuery, Rect, Session, TokenId, Verdict};
use maskscope_serving::Parser;
use serde_json::json;

use crate::support::*;

/// One session for each family and tool choice, and for each other kind of constraint.
fn sessions() -> Vec<(String, Session)> {
    let mut parsers: Vec<_> = Parser::all().filter(|parser| parser.family().is_some()).collect();
    parsers.dedup_by_key(|parser| parser.family().map(|family| family.name));
    let with_tools = parsers.iter().map(|parser| parser.name).chain(["pythonic"]).flat_map(|parser| {
        ["auto", "required"].map(|choice| {
            let request = json!({"tools": [weather(), booking(), tree()], "tool_choice": choice});
            (format!("{parser} {choice}"), session(parser, request))
        })
    });
    let others = [
        json!({"regex": "[a-cé]{2,4}(-\\d+)*"}),
        json!({"choice": ["", "é", "è"]}),
        json!({"grammar": "root ::= root \"+\" term | term\nterm ::= [a-z]{2} | \"(\" root \")\""}),
        json!({"json": tree()["function"]["parameters"]}),
    ];
    let others =
        others.map(|constraint| (constraint.to_string(), session("", json!({"structured_outputs": constraint}))));
    with_tools.chain(others).filter(|(_, session)| session.structured_outputs().is_some()).collect()
}

#[test]
fn samples_are_accepted_and_every_step_has_a_place() {
    for (name, mut session) in sessions() {
        let query = GraphQuery { depth: 2, ..GraphQuery::default() };
        for seed in 0..2 {
            let tokens = session.sample(&[], seed).unwrap().token_ids();
            assert_eq!(session.trace(&tokens).unwrap().verdict, Some(Verdict::Accepted), "{name}, seed {seed}");
            for step in (0..=tokens.len()).step_by(23) {
                let position = session.graph_position(&query, &tokens[..step]).unwrap();
                assert!(!position.current.is_empty(), "{name}, seed {seed}, step {step}");
            }
        }
    }
}

#[test]
fn every_token_has_an_explanation_that_agrees_with_the_mask() {
    let mut random = fastrand::Rng::with_seed(1);
    for (name, mut session) in sessions() {
        let sample = session.sample(&[], random.u64(..)).unwrap().token_ids();
        for _ in 0..40 {
            let step = random.usize(..=sample.len());
            let byte = if random.bool() { random.u8(..) } else { *random.choice(b"\",:{}[]<\\ \n0e.-/").unwrap() };
            let (prefix, token) = (&sample[..step], TokenId(byte.into()));
            let why = session.why(prefix, token).unwrap();
            let in_mask = session.mask(prefix).unwrap().bits[usize::from(byte / 8)] >> (byte % 8) & 1 == 1;
            assert_eq!((why.allowed, why.cause == Cause::Allowed), (in_mask, in_mask), "{name}: {why:?}");
            assert!(
                why.message.ends_with('.') && why.message.matches('`').count().is_multiple_of(2),
                "{name}: {why:?}"
            );
            // The text after the token takes other ways through the rules.
            let trace = session.trace(&[prefix, &[token], &sample[step..]].concat()).unwrap();
            assert!(in_mask || trace.refused_step() == Some(step), "{name}: {trace:?}");
        }
    }
}

#[test]
fn nodes_lie_inside_their_parents_and_apart_from_each_other() {
    let holds = |outer: Rect, inner: Rect| {
        outer.x <= inner.x
            && outer.y <= inner.y
            && inner.x + inner.width <= outer.x + outer.width
            && inner.y + inner.height <= outer.y + outer.height
    };
    let overlap =
        |a: Rect, b: Rect| a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
    for (index, (name, mut session)) in sessions().into_iter().enumerate() {
        let query =
            GraphQuery { depth: index % 4, width: Some(400 + 300 * (index as u32 % 3)), ..GraphQuery::default() };
        let Graph { width, height, nodes, .. } = session.graph(&query).unwrap();
        for (index, node) in nodes.iter().enumerate() {
            let around = node.parent.map_or(Rect { x: 0.0, y: 0.0, width, height }, |parent| nodes[parent].rect);
            assert!(holds(around, node.rect), "{name}: {}", node.key);
            let mut earlier = nodes[..index].iter().filter(|other| other.parent == node.parent);
            assert!(
                !earlier.any(|other| overlap(other.rect, node.rect) || other.key == node.key),
                "{name}: {}",
                node.key
            );
        }
    }
}

#[test]
fn whatever_a_reason_expects_or_advises_the_mask_allows() {
    let mut advice = 0;
    for (name, mut session) in sessions().into_iter().step_by(3) {
        for seed in 0..3 {
            let sample = session.sample(&[], seed).unwrap().token_ids();
            for (step, byte) in (0..sample.len()).zip(b" \n\n".iter().cycle()) {
                let why = session.why(&sample[..step], TokenId((*byte).into())).unwrap();
                let advised =
                    why.message.split_once(" must be written as ").and_then(|(_, rest)| rest.strip_suffix('.'));
                advice += usize::from(advised.is_some());
                // Only phrases that are plain text between backticks say what to write.
                let expected = why.expected.iter().map(String::as_str).filter(|phrase| !phrase.contains(['\\', '…']));
                let is_whole = |_: &&str| !why.allowed && !session.token(sample[step]).display.starts_with("\\x");
                let texts = expected.chain(advised).filter_map(|phrase| phrase.strip_prefix('`')?.strip_suffix('`'));
                for text in texts.filter(is_whole).collect::<Vec<_>>() {
                    let tokens = [&sample[..step], &session.encode(&text.replace('ˋ', "`")).unwrap()[..]].concat();
                    let (last, prefix) = tokens.split_last().unwrap();
                    assert_eq!(session.allows(prefix, *last), Ok(true), "{name}: {text} after {why:?}");
                }
            }
        }
    }
    assert!(advice > 0);
}

#[test]
fn a_refused_blank_is_part_of_the_value_that_a_reason_quotes() {
    let mut session = session("", json!({"structured_outputs": {"json": {"enum": ["up", "down"]}}}));
    let why = session.why(&session.encode("\"up").unwrap(), TokenId(b' '.into())).unwrap();
    assert!(why.message.contains("starts with `\"up `"), "{why:?}");
}

#[test]
fn a_call_in_the_generic_json_shape_is_drawn_under_its_tools_name() {
    let mut session = session("pythonic", json!({"tools": [weather(), tree()], "tool_choice": "required"}));
    let graph = session.graph(&GraphQuery { depth: 2, ..GraphQuery::default() }).unwrap();
    let labels = Vec::from_iter(graph.nodes.iter().map(|node| &*node.label));
    assert!(labels.contains(&"get_weather") && labels.contains(&"put_tree"), "{labels:?}");
}
