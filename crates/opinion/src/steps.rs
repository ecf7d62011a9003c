//! Both engines' masks along one text.

use maskscope_matcher::Mask;
use maskscope_session::{Error, Session, Verdict};

use crate::{Comparison, Pair, Side, StepPair, TokenSample};

const MAX_STEPS: usize = 200;
const SAMPLED_TOKENS: usize = 4;

pub(crate) fn compare(pair: &mut Pair, text: String) -> Result<Comparison, Error> {
    let tokens = pair.xgrammar.encode(&text)?;
    let mut steps = Vec::new();
    for step in 0..=tokens.len().min(MAX_STEPS - 1) {
        let mask = |session: &mut Session| session.cursor.seek(&tokens[..step]).and_then(|()| session.cursor.mask());
        let (first, second) = (mask(&mut pair.xgrammar)?, mask(&mut pair.llguidance)?);
        let token = tokens.get(step).copied();
        let sides = [(Side::Xgrammar, &first), (Side::Llguidance, &second)];
        let refuses = |mask: &Mask| token.is_some_and(|token| !mask.contains(token));
        let refused_by: Vec<_> = sides.into_iter().filter(|(_, mask)| refuses(mask)).map(|(side, _)| side).collect();
        let ends = !refused_by.is_empty() || token.is_some_and(|token| pair.xgrammar.cursor.is_stop(token));
        let only_xgrammar = only(&pair.xgrammar, &first, &second);
        steps.push(StepPair {
            token: token.map(|token| pair.xgrammar.token(token)),
            refused_by,
            shared: first.count() - only_xgrammar.count,
            only_xgrammar,
            only_llguidance: only(&pair.xgrammar, &second, &first),
        });
        if ends {
            break;
        }
    }
    let verdict = |session: &mut Session| Ok::<_, Error>(session.trace(&tokens)?.verdict.unwrap_or(Verdict::Rejected));
    Ok(Comparison { text, xgrammar: verdict(&mut pair.xgrammar)?, llguidance: verdict(&mut pair.llguidance)?, steps })
}

fn only(session: &Session, mine: &Mask, other: &Mask) -> TokenSample {
    let words = mine.words().iter().zip(other.words()).map(|(mine, other)| mine & !other).collect();
    let rest = Mask::from_words(words, session.cursor.binding.vocab_size);
    TokenSample { count: rest.count(), tokens: rest.iter().take(SAMPLED_TOKENS).map(|id| session.token(id)).collect() }
}
