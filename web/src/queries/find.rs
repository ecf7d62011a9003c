//! Finding a tool or a property in the automaton, by as much of its name as the user typed.

use maskscope_analysis::{GraphQuery, Node};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Failure, Query};
use crate::worker::Workspace;

const DEEPEST: usize = 6;

/// Takes a name, a part of one, or a path such as `contact.email`, in any case. Gives the node's key, then those of
/// the nodes around it.
#[derive(Serialize, Deserialize)]
pub struct Find(pub String);

impl Query for Find {
    type Reply = Vec<String>;
    const IS_FULL: bool = true;

    fn answer(self, workspace: &mut Workspace) -> Result<Vec<String>, Failure> {
        let Self(typed) = self;
        let mut paths = Vec::new();
        let decision = workspace.session()?.decision();
        for tool in &decision.tools {
            paths.push(vec![tool.name.clone()]);
            tool.parameters.iter().for_each(|schema| gather(schema, std::slice::from_ref(&tool.name), &mut paths));
        }
        if let Some(field) = decision.answer.as_ref().map(|answer| answer.field().to_owned()) {
            gather(&workspace.case()?.request[field], &[], &mut paths);
        }
        let ranked = paths.into_iter().filter_map(|path| Some((distance(&typed, &path)?, path)));
        let path = ranked.min_by_key(|(distance, _)| *distance).map_or_else(|| vec![typed.clone()], |(_, path)| path);

        // Among many tools the picture stops growing, so the way is opened by name.
        let session = workspace.session()?;
        let name = &path[path.len() - 1];
        for depth in 0..=DEEPEST {
            let nodes = session.graph(&GraphQuery { open: path.clone(), depth, ..GraphQuery::default() })?.nodes;
            let around = |node| std::iter::successors(Some(node), |node: &&Node| nodes.get(node.parent?));
            let named = nodes.iter().filter(|node| node.label == *name || (depth == DEEPEST && node.detail == *name));
            let on_path = |node| around(node).filter(|outer| path.contains(&outer.label)).count();
            if let Some(node) = named.min_by_key(|node| std::cmp::Reverse(on_path(node))) {
                return Ok(around(node).map(|node| node.key.clone()).collect());
            }
        }
        Err(Failure(format!("the automaton has no tool or property named `{typed}`")))
    }
}

/// Adds the path of each property within `value`.
fn gather(value: &Value, path: &[String], paths: &mut Vec<Vec<String>>) {
    value.as_array().into_iter().flatten().for_each(|item| gather(item, path, paths));
    for (key, inner) in value.as_object().into_iter().flatten() {
        let Some(properties) = inner.as_object().filter(|_| key == "properties") else {
            gather(inner, path, paths);
            continue;
        };
        for (name, schema) in properties {
            let path = [path, std::slice::from_ref(name)].concat();
            paths.push(path.clone());
            gather(schema, &path, paths);
        }
    }
}

/// Less for a better match.
fn distance(typed: &str, path: &[String]) -> Option<usize> {
    let (whole, end) = (format!(".{}", path.join(".")), format!(".{typed}"));
    let (small_whole, small_end) = (whole.to_ascii_lowercase(), end.to_ascii_lowercase());
    let matches = [
        whole.ends_with(&end),
        small_whole.ends_with(&small_end),
        small_whole.contains(&small_end),
        small_whole.contains(&small_end[1..]),
    ];
    matches.iter().position(|holds| *holds)
}
