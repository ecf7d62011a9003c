//! Holds our picture of the server against the server itself.

use maskscope_analysis::Overview;
use maskscope_client::{Client, Fault, FaultKind, Model, excerpt, name_list};
use maskscope_vocab::{TokenId, Vocabulary};
use serde_json::Value;

use crate::{Check, Topic, request};

/// How many ordinary tokens, spread over the vocabulary, the server is asked to spell.
const PROBES: usize = 64;

/// Whether the server spells token ids as `vocabulary` does. `None` stands for the `bytes` vocabulary.
pub async fn check_vocabulary(client: &Client<'_>, model: &Model, vocabulary: Option<&Vocabulary>) -> Check {
    let differs = |how: &str| {
        let advice = model.suggested_tokenizer().map_or("the model's own".to_owned(), |name| format!("`{name}`"));
        let message = format!("The tokenizer is not the server's: {how}. Masks are left out until you use {advice}.");
        Check::new(Topic::Vocabulary, Some(false), message)
    };
    let Some(vocabulary) = vocabulary else { return differs("`bytes` is a stand-in") };
    let ids = probe_ids(vocabulary);
    let ours: Vec<u8> = ids.iter().flat_map(|&id| vocabulary.bytes(TokenId(id))).copied().collect();
    match client.detokenize(&model.id, &ids).await {
        // Decoders differ in the spaces that they put around tokens.
        Ok(theirs) if without_spaces(&theirs) == without_spaces(&String::from_utf8_lossy(&ours)) => {}
        Ok(_) => return differs("the same ids spell other text"),
        Err(fault) if fault.kind == FaultKind::Refused => return differs("it has ids that the server refuses"),
        Err(fault) => return Check::new(Topic::Vocabulary, None, format!("The tokenizer was not checked. {fault}")),
    }
    match client.detokenize(&model.id, &[vocabulary.len() as u32]).await {
        Ok(beyond) if !beyond.is_empty() => differs(&format!("it lacks `{}`", excerpt(&beyond, 40))),
        _ => Check::new(
            Topic::Vocabulary,
            Some(true),
            format!("The tokenizer matches the server's on {} tokens.", ids.len()),
        ),
    }
}

/// The stop tokens, the last ids, where added tokens live, and a spread of the rest; only those that are whole text.
fn probe_ids(vocabulary: &Vocabulary) -> Vec<u32> {
    let size = vocabulary.len() as u32;
    let spread = (0..size).step_by((vocabulary.len() / PROBES).max(1));
    let ids = vocabulary.stop_tokens().iter().map(|token| token.0).chain(spread).chain(size.saturating_sub(32)..size);
    ids.filter(|&id| str::from_utf8(vocabulary.bytes(TokenId(id))).is_ok_and(|text| !text.trim().is_empty())).collect()
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Whether the tools reached the prompt. Their names alone prove nothing, since the messages may mention them.
pub(crate) async fn check_template(client: &Client<'_>, request: &Value, ids: &[u32], prompt: &str) -> Option<Check> {
    if !request::offers_tools(request) {
        return None;
    }
    let bare = client.tokenize(&request::without(request, &["tools"])).await;
    let absent: Vec<_> = request::tool_names(request).filter(|name| !prompt.contains(name)).collect();
    let loss = match bare {
        Ok(bare) if bare == ids => {
            "The chat template dropped the tools: the prompt is the same without them.".to_owned()
        }
        _ if !absent.is_empty() => {
            format!("The chat template dropped tools: the prompt never names {}.", name_list(absent))
        }
        _ => return Some(Check::new(Topic::Template, Some(true), "The prompt holds every tool.")),
    };
    let message = format!("{loss} Start vLLM with a `--chat-template` that prints them.");
    Some(Check::new(Topic::Template, Some(false), message))
}

/// Whether the chat route built the prompt that the other two arms were given.
pub(crate) fn check_prompt(shared: &[u32], served: Option<&Vec<u32>>) -> Option<Check> {
    let served = served.filter(|served| *served != shared)?;
    let at = shared.iter().zip(served).take_while(|(a, b)| a == b).count();
    let message = format!(
        "The chat route built another prompt than /tokenize ({} tokens against {}, differing from token {at}), so the \
         third arm is not comparable with the other two.",
        served.len(),
        shared.len(),
    );
    Some(Check::new(Topic::Prompt, Some(false), message))
}

/// Says why there are no masks, or where they stop being exact.
pub(crate) fn check_masks(overview: &Overview) -> Option<Check> {
    let verdict = if overview.has_masks { "Our masks may differ from the server's." } else { "There are no masks." };
    let is_exact = overview.has_masks && overview.not_modelled.is_empty();
    let message = format!("{verdict} {}", overview.not_modelled.join(" "));
    (!is_exact && overview.error.is_none()).then(|| Check::new(Topic::Masks, None, message.trim_end()))
}

pub(crate) fn format_unknown() -> Check {
    let message = "In the first two arms only calls in JSON are found. With `--enable-scale-out`, the server's own \
                   parser would read them.";
    Check::new(Topic::Settings, None, message)
}

pub(crate) fn probabilities_missing(fault: &Fault) -> Check {
    Check::new(Topic::Probabilities, None, format!("What the model wanted is unknown, since rescoring failed. {fault}"))
}
