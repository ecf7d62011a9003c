use maskscope_analysis::{Session, Tokenizer, Verdict};
use maskscope_audit::{Audit, Class, at_most};
use maskscope_case::Document;
use serde_json::{Value, json};

use crate::planted::{PLANTS, Plant, call, run, strictly, target, text, traffic};

fn pairs(seed: u64) -> Vec<Value> {
    traffic(seed).iter().map(Plant::pair).collect()
}

#[test]
fn the_report_does_not_depend_on_how_lines_are_shared_out() {
    let audit = Audit::new(target("hermes", "parameter")).since(target("hermes", "function"));
    for seed in 0..3 {
        assert_eq!(run(&audit, &pairs(seed), 1, &[]), run(&audit, &pairs(seed), 2 + seed as usize, &[]));
    }
}

#[test]
fn a_change_counts_the_harm_each_way() {
    let (loose, strict) = (target("hermes", "auto"), target("hermes", "parameter"));
    let planted = strictly(&pairs(1)).totals;
    let up = run(&Audit::new(strict.clone()).since(loose.clone()), &pairs(1), 1, &[]).change.unwrap();
    let unchanged = planted.sound + planted.not_prevented;
    assert_eq!((up.introduced, up.removed, up.unchanged), (planted.valid_but_blocked, planted.prevented, unchanged));
    let down = run(&Audit::new(loose).since(strict), &pairs(1), 1, &[]).change.unwrap();
    assert_eq!((down.introduced, down.removed), (up.removed, up.introduced));
}

#[test]
fn each_example_opens_as_a_case_that_shows_its_verdict_and_holds_no_message() {
    for group in strictly(&pairs(2)).groups {
        assert!(!group.examples.is_empty());
        for example in group.examples {
            let text = example.case.to_string();
            assert!(!text.contains("private"));
            let case = Document::parse(&text).unwrap().into_case();
            let mut session = Session::new(&case.request, &case.server, &Tokenizer::bytes()).unwrap();
            let verdict = session.trace_observation(&case.observations()[0]).unwrap().verdict;
            assert_eq!(verdict == Some(Verdict::Rejected), group.class != Class::NotPrevented, "{text}");
        }
    }
}

#[test]
fn other_families_and_a_reasoning_parser_give_the_same_classes() {
    for parser in ["kimi_k2", "qwen3_coder", "deepseek_v31", "glm47", "openai"] {
        for reasoning in [None, Some("deepseek_r1")].into_iter().take(if parser == "openai" { 1 } else { 2 }) {
            let mut target = target(parser, "parameter");
            target.flags.reasoning_parser = reasoning.map(str::to_owned);
            for plant in [0, 2, 3, 5, 9, 10].map(|index| PLANTS[index]) {
                let report = run(&Audit::new(target.clone()), &[plant.pair()], 1, &[]);
                assert_eq!(report.totals.of(plant.class), 1, "{parser} {reasoning:?} {:?}: {report:#?}", plant.call);
            }
        }
    }
}

#[test]
fn a_forced_choice_prevents_a_reply_without_a_call() {
    let mut line = text(Class::Prevented, "no_call", "I would rather not.", "stop").pair();
    line["request"]["tool_choice"] = json!("required");
    assert_eq!(strictly(&[line]).by_cause[0].totals.prevented, 1);
}

#[test]
fn a_schema_that_does_not_compile_blocks_every_call() {
    let mut line = call(Class::Sound, "", "fire_kiln", r#"{"cone": 6}"#).pair();
    line["request"]["tools"][1]["function"]["parameters"]["properties"]["oxides"] = json!({"enum": []});
    let group = &strictly(&[line]).groups[0];
    assert_eq!((group.class, group.cause.as_deref()), (Class::ValidButBlocked, Some("request_refused")));
}

#[test]
fn unread_lines_fail_a_gate_unless_they_have_a_bound() {
    let audit = Audit::new(target("hermes", "parameter"));
    let lines = [PLANTS[0].pair().to_string(), "?".to_owned()];
    let failures = |bounds: &[&str]| {
        let thresholds: Vec<_> = bounds.iter().map(|bound| at_most(bound).unwrap()).collect();
        run(&audit, &lines, 1, &thresholds).failures.len()
    };
    assert_eq!(failures(&[]), 0);
    assert_eq!(failures(&["broken=1%"]), 1);
    assert_eq!(failures(&["broken=1%", "unread_lines=50%"]), 0);
}
