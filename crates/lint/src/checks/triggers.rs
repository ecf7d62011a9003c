//! Outputs in which the model began a call that the grammar did not notice.

use maskscope_case::Output;
use maskscope_serving::Constraint;
use maskscope_session::text;
use maskscope_vocab::TokenId;
use serde_json::Value;

use crate::subject::{self, Run};
use crate::{Kind, Linter};

const MAX_OUTPUTS: usize = 100;
const MAX_PLACES: usize = 400;
const MAX_TRIGGER_BYTES: usize = 80;
/// The share of a trigger that a near miss has right.
const LIKENESS: f64 = 0.7;

pub(crate) fn triggers(linter: &mut Linter, outputs: &[Output]) {
    let Some(Constraint::StructuralTag(tag)) = &linter.decision.constraint else { return };
    let listed = [&tag["triggers"], &tag["format"]["triggers"]].into_iter().filter_map(Value::as_array).flatten();
    let triggers: Vec<_> =
        listed.filter_map(Value::as_str).filter(|it| (3..=MAX_TRIGGER_BYTES).contains(&it.len())).take(8).collect();
    for (index, output) in outputs.iter().enumerate().take(MAX_OUTPUTS) {
        let whole = match output {
            Output::Text(text) => text.clone(),
            Output::TokenIds(ids) => {
                let tokens: Vec<_> = ids.iter().map(|&id| TokenId(id)).collect();
                String::from_utf8_lossy(&linter.session.bytes_of(&tokens)).into_owned()
            }
            Output::Reply(reply) => reply.content.clone(),
        };
        let start = linter.decision.reasoning.map_or(Some(0), |gate| gate.grammar_start(whole.as_bytes()));
        let Some(body) = start.and_then(|start| whole.get(start..)) else { continue };
        if triggers.iter().any(|trigger| body.contains(trigger)) {
            continue;
        }
        let Some((trigger, near)) = triggers.iter().find_map(|trigger| Some((trigger, near_miss(body, trigger)?)))
        else {
            continue;
        };
        let up_to_it = &body[..body.find(near).unwrap_or(0) + near.len()];
        if linter.automaton.as_mut().is_some_and(|automaton| subject::run(automaton, up_to_it) == Run::Accepted) {
            let (number, near, trigger) = (index + 1, text::quote(near), text::quote(trigger));
            let message = format!(
                "Output {number} has {near}, and the trigger is {trigger}, so what follows is not constrained."
            );
            linter.report(Kind::TriggerMissed, "", message).witness = Some(whole);
        }
    }
}

/// The piece of `text` that is most like `trigger`, or that is the trigger's last line.
fn near_miss<'a>(text: &'a str, trigger: &str) -> Option<&'a str> {
    let (first, last) = (trigger.chars().next()?, trigger.chars().next_back()?);
    let length = trigger.chars().count();
    let pieces = text.match_indices(first).take(MAX_PLACES).flat_map(|(at, _)| {
        let rest = &text[at..];
        let ends = rest.char_indices().take(length + length / 2).enumerate();
        let ends = ends.filter(move |&(count, (_, end))| end == last || count + 2 == length);
        ends.map(move |(_, (at, end))| &rest[..at + end.len_utf8()])
    });
    // A closing tag is like its opening tag, but begins nothing.
    let scored = pieces
        .filter(|piece| !piece.starts_with("</"))
        .map(|piece| (strsim::normalized_levenshtein(piece, trigger), piece));
    let best =
        scored.filter(|(score, _)| *score >= LIKENESS).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, piece)| piece);
    best.or_else(|| {
        let (_, line) = trigger.trim_end().rsplit_once('\n')?;
        text.find(line).map(|at| &text[at..at + line.len()])
    })
}
