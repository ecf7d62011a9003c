//! Grammars that would overflow llguidance's stack or memory, which its own limits miss.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use llguidance::api::TopLevelGrammar;
use serde_json::Value;

/// How far llguidance may have to recurse: through a schema's objects, arrays and `$ref`s, or through rules.
const MAX_DEPTH: usize = 200;

/// llguidance writes out one rule for each item that it counts.
const MAX_ITEMS: f64 = 100_000.0;

pub(crate) fn check(grammar: &TopLevelGrammar) -> Result<(), String> {
    grammar.grammars.iter().try_for_each(|part| {
        part.json_schema.as_ref().map_or(Ok(()), check_schema)?;
        part.lark_grammar.as_deref().map_or(Ok(()), check_lark)
    })
}

fn check_schema(root: &Value) -> Result<(), String> {
    let (mut anchors, mut pending) = (HashMap::new(), vec![root]);
    while let Some(node) = pending.pop() {
        let counts = ["minItems", "maxItems", "minProperties", "maxProperties"];
        if let Some(keyword) =
            counts.iter().find(|keyword| node[keyword].as_f64().is_some_and(|count| count > MAX_ITEMS))
        {
            return Err(format!("`{keyword}` is above {MAX_ITEMS}, which is Maskscope's limit for llguidance"));
        }
        let names = ["$anchor", "$id", "id"].into_iter().filter_map(|keyword| node[keyword].as_str());
        anchors.extend(names.map(|name| (name.trim_start_matches('#'), node)));
        pending.extend(parts(node, |_| true));
    }
    check_depth(
        root,
        |node| std::ptr::from_ref(*node),
        |node| {
            let reference = node["$ref"].as_str().map(|reference| reference.trim_start_matches('#'));
            let target = reference.and_then(|reference| root.pointer(reference).or(anchors.get(reference).copied()));
            parts(node, |keyword| keyword != "$defs" && keyword != "definitions").chain(target).collect()
        },
    )
}

fn parts(node: &Value, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &Value> {
    let members = node.as_object().into_iter().flatten().filter(move |(key, _)| is_wanted(key));
    members.map(|(_, member)| member).chain(node.as_array().into_iter().flatten())
}

/// Any word on a rule's lines counts as a use, which can only overstate the depth.
fn check_lark(lark: &str) -> Result<(), String> {
    let (mut uses, mut rule) = (HashMap::<&str, Vec<&str>>::new(), "");
    for line in lark.lines() {
        let mut words =
            line.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').filter(|word| !word.is_empty());
        if !line.trim_start().starts_with('|') {
            rule = words.next().unwrap_or(rule);
        }
        uses.entry(rule).or_default().extend(words);
    }
    check_depth("start", |name| *name, |name| uses.get(name).cloned().unwrap_or_default())
}

/// Searches depth first, as llguidance does.
fn check_depth<Node, Key: Eq + Hash>(
    start: Node,
    key: impl Fn(&Node) -> Key,
    successors: impl Fn(Node) -> Vec<Node>,
) -> Result<(), String> {
    let (mut seen, mut pending) = (HashSet::new(), vec![(start, 0)]);
    while let Some((node, depth)) = pending.pop() {
        if !seen.insert(key(&node)) {
            continue;
        } else if depth > MAX_DEPTH {
            return Err(format!(
                "its references lead more than {MAX_DEPTH} deep, which is Maskscope's limit for llguidance"
            ));
        }
        pending.extend(successors(node).into_iter().rev().map(|next| (next, depth + 1)));
    }
    Ok(())
}
