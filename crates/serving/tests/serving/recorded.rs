//! Compares constraints with those that real vLLM built. `record.py` writes the file.

use maskscope_serving::Constraint;
use serde_json::{Value, json};

#[test]
fn constraints_equal_vllms_key_for_key() {
    let default = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recorded.jsonl");
    let path = std::env::var("MASKSCOPE_RECORDED").unwrap_or_else(|_| default.to_owned());
    let records = std::fs::read_to_string(path).unwrap();
    let misses: Vec<_> = records.lines().filter_map(|line| miss(&serde_json::from_str(line).unwrap())).collect();
    assert!(records.lines().count() > 100);
    assert!(misses.is_empty(), "{} differ, first:\n{}", misses.len(), misses[..misses.len().min(8)].join("\n"));
}

fn miss(record: &Value) -> Option<String> {
    let decision = crate::decide(&record["request"], record["server"].clone());
    let built = decision.constraint.as_ref().filter(|_| decision.refusal().is_none()).map(|built| match built {
        Constraint::StructuralTag(tag) => json!({"structural_tag": tag}),
        other => other.to_structured_outputs(),
    });
    // Compared as text, since key order decides the grammar.
    let (ours, theirs) = (json!([decision.backend, built]), json!([record["backend"], record["constraint"]]));
    let (ours, theirs) = (ours.to_string(), theirs.to_string());
    let same = ours.chars().zip(theirs.chars()).take_while(|(a, b)| a == b).count();
    let excerpt = |text: &str| text.chars().skip(same.saturating_sub(60)).take(160).collect::<String>();
    (ours != theirs).then(|| {
        let (server, request, error) = (&record["server"], record["request"].to_string(), &record["error"]);
        format!("{server} {request:.600}\n  ours: {}\n  vLLM: {} {error}", excerpt(&ours), excerpt(&theirs))
    })
}
