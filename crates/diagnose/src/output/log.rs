//! The server's log: above all, the lines in which the grammar refuses a token that was already sampled.

use maskscope_serving::Version;
use maskscope_vocab::TokenId;

use super::{Known, error_body};
use crate::cause::listed;
use crate::prompt::REASONING;
use crate::run::Run;
use crate::{Cause, Stage};

/// Up to some release, the backend names the one token that it refuses.
const ONE_TOKEN: &str = "Failed to advance FSM for request";

/// The scheduler names all the tokens of that step.
const WHOLE_STEP: &str = "grammar rejected tokens";

pub(super) fn causes(run: &Run<'_>, log: &str, known: &Known<'_>) -> Vec<Cause> {
    let mut causes = Vec::from_iter(refused_tokens(run, log));
    let is_complaint = |line: &&str| ["ERROR", "WARNING", "Error"].iter().any(|level| line.contains(level));
    for cause in
        log.lines().filter(is_complaint).filter_map(|line| error_body::recognized(run, message_of(line), known))
    {
        if !causes.iter().any(|known| known.code == cause.code) {
            causes.push(cause);
        }
    }
    causes
}

/// A line without its process, time and place in the source.
fn message_of(line: &str) -> &str {
    line.split_once(".py:").and_then(|(_, rest)| rest.split_once("] ")).map_or(line, |(_, message)| message)
}

fn refused_tokens(run: &Run<'_>, log: &str) -> Option<Cause> {
    let ids = |text: &str| {
        text.split(|c: char| !c.is_ascii_digit()).filter_map(|id| id.parse().ok()).map(TokenId).collect::<Vec<_>>()
    };
    let one = log.split_once(ONE_TOKEN).map(|(_, rest)| rest.lines().next().unwrap_or_default());
    let refused = one.and_then(|line| ids(line.split_once("for tokens")?.1).first().copied());
    let step = log.split_once(WHOLE_STEP).and_then(|(_, rest)| Some(ids(rest.split_once(']')?.0)));
    one.map(drop).or(step.as_ref().map(drop))?;
    let step = step.unwrap_or_else(|| refused.into_iter().collect());

    let vocabulary =
        run.tools.tokenizer.vocabulary().filter(|it| step.iter().all(|token| (token.0 as usize) < it.model_size()));
    let spell = |token: TokenId| vocabulary.map(|it| String::from_utf8_lossy(it.bytes(token)).into_owned());
    let texts: Option<Vec<_>> = step.iter().map(|&token| spell(token)).collect();
    let gate = run.decision().reasoning;
    let ends_reasoning = |text: &&String| {
        gate.is_some_and(|gate| gate.end.trim() == *text || gate.implied_end == Some(text))
            || REASONING.iter().any(|(_, closer)| closer == text)
    };
    let marker = texts.iter().flatten().find(ends_reasoning);
    let is_speculative = step.len() > 1 || !run.server["speculative_config"].is_null();
    let latest = Version::LATEST;

    let mut cause = match (marker, is_speculative) {
        (Some(marker), true) => Cause::new(
            Stage::Grammar,
            "step-crosses-reasoning",
            format!(
                "One speculative step crossed the end of reasoning. Its tokens were sampled with no mask, and the grammar \
                 was then given `{marker}` too, and refused it. The schema is not at fault."
            ),
            format!("Upgrade to vLLM {latest}, which gives the grammar only the tokens after the marker, or drop `--speculative-config`."),
        ),
        (Some(marker), false) => Cause::new(
            Stage::Grammar,
            "marker-given-to-grammar",
            format!("The grammar was given `{marker}`, which belongs to the reasoning, and refused it. The schema is not at fault."),
            format!("Check that `--reasoning-parser` fits the model, and upgrade to vLLM {latest}."),
        ),
        (None, true) => Cause::new(
            Stage::Grammar,
            "draft-not-masked",
            "A speculative step produced a token that the grammar refuses, so the server ended the request.",
            format!("Drop `--speculative-config` for requests with a grammar, or upgrade to vLLM {latest}."),
        )
        .unless("Send the same request to a server without `--speculative-config`."),
        (None, false) => Cause::new(
            Stage::Grammar,
            "masked-token-sampled",
            "The sampler picked a masked token, as it does when no token is left or the logits are not numbers.",
            "Remove `logit_bias`, `bad_words`, `allowed_token_ids` and `min_tokens`, and check the model's quantisation.",
        )
        .unless("Send the same request with `logprobs`, and look for NaN."),
    };
    cause.evidence.extend(match texts.as_deref() {
        Some([]) => None,
        Some(texts) => Some(format!("The step's tokens spell {}.", listed(texts))),
        None => None,
    });
    cause.evidence.extend(
        refused
            .and_then(spell)
            .filter(|_| step.len() > 1)
            .map(|text| format!("The one that the grammar refuses is `{text}`.")),
    );
    let is_latest = run.target.release >= latest;
    cause.evidence.extend(
        one.filter(|_| is_latest)
            .map(|_| format!("vLLM {latest} no longer logs \"Failed to advance FSM\", so this server is older.")),
    );
    Some(if texts.is_none() {
        cause.unless("Give the model's tokenizer, which spells the token ids in the log.")
    } else {
        cause
    })
}
