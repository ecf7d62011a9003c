//! Runs the arms' tokens through our masks: which are refused, where the arms part, and what each mask removed.

use maskscope_analysis::{Error, Session, TokenId};
use maskscope_client::{Scored, percent};

use crate::removed::{Listed, Removed};
use crate::view::{Candidate, MaskCheck, Parting, Step};

fn tokens(ids: &[u32]) -> Vec<TokenId> {
    ids.iter().copied().map(TokenId).collect()
}

pub(crate) fn check(session: &mut Session, ids: &[u32]) -> Result<MaskCheck, Error> {
    let trace = session.trace(&tokens(ids))?;
    let refused_step = trace.refused_step();
    let message = match (refused_step, trace.explanation) {
        (Some(step), Some(why)) => format!("Our masks refuse token {}. {}", step + 1, why.message),
        _ if ids.len() == 1 => "Our masks allow its one token.".to_owned(),
        _ => format!("Our masks allow all {} tokens.", ids.len()),
    };
    Ok(MaskCheck { refused_step, message })
}

/// Ends early at a token that our masks refuse, since no mask follows it.
pub(crate) fn steps(session: &mut Session, ids: &[u32], scores: &[Scored], top: usize) -> Result<Vec<Step>, Error> {
    let output = tokens(ids);
    let mut mask = vec![0; session.mask_words()];
    let mut steps = Vec::new();
    for (index, (&written, scored)) in output.iter().zip(scores).enumerate() {
        session.fill_mask(&output[..index], &mut mask)?;
        let is_masked = |id: u32| mask.get(id as usize / 32).is_none_or(|word| word >> (id % 32) & 1 == 0);
        let mut wanted: Vec<_> = scored
            .iter()
            .map(|(&id, score)| Candidate::new(session.token(TokenId(id)), score.logprob.exp(), is_masked(id)))
            .collect();
        wanted.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        let Some(written) = wanted.iter().find(|token| token.id == written.0).cloned() else { break };
        let listed: Vec<_> =
            wanted.iter().map(|token| Listed { probability: token.probability, allowed: !token.masked }).collect();
        // The written token is listed even when it is not among the top ones.
        wanted.truncate(top);
        let ceiling = wanted.last().map_or(1.0, |token| token.probability);
        let allowed = mask.iter().map(|word| word.count_ones() as usize).sum();
        let removed = Removed::bound(&listed, ceiling, allowed, session.overview().vocabulary.size);
        let overruled = match wanted.first().filter(|token| token.masked) {
            Some(token) => Some(session.why(&output[..index], TokenId(token.id))?.message),
            None => None,
        };
        let is_last = written.masked;
        steps.push(Step { written, allowed, removed, wanted, overruled });
        if is_last {
            break;
        }
    }
    Ok(steps)
}

/// `None` if one arm is the other, or its beginning.
pub(crate) fn parting(session: Option<&mut Session>, free: &[u32], bound: &[u32], steps: &[Step]) -> Option<Parting> {
    let step = free.iter().zip(bound).position(|(free, bound)| free != bound)?;
    let number = step + 1;
    let Some((why, written)) = session.and_then(|session| {
        let why = session.why(&tokens(&bound[..step]), TokenId(free[step])).ok()?;
        Some((why, session.token(TokenId(bound[step]))))
    }) else {
        let explanation = format!("The arms part at token {number}: id {} against id {}.", free[step], bound[step]);
        return Some(Parting { step, masked: None, explanation });
    };
    let described = |id: u32, display: &str| {
        let listed =
            steps.get(step).and_then(|step| step.wanted.iter().chain([&step.written]).find(|token| token.id == id));
        format!("`{display}`{}", listed.map(|token| format!(" ({})", percent(token.probability))).unwrap_or_default())
    };
    let (wanted, written) = (described(free[step], &why.token.display), described(bound[step], &written.display));
    let explanation = if why.allowed {
        format!(
            "The arms part at token {number}: {wanted} against {written}. The mask allows both, so the cause is \
             sampling, or rounding in a near tie."
        )
    } else {
        format!(
            "The arms part at token {number}: the model wanted {wanted}, which is masked, and wrote {written}. {}",
            why.message
        )
    };
    Some(Parting { step, masked: Some(!why.allowed), explanation })
}
