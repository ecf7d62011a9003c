//! Where each byte of the output went.

use crate::seam::{Message, Text};
use crate::{Fate, Link, Part, Stretch, Strike};

pub(super) fn links(message: &Message) -> Vec<Link> {
    let of_calls = message.calls.iter().enumerate();
    let of_calls = of_calls.flat_map(|(n, call)| [(Part::Name(n), &call.name), (Part::Arguments(n), &call.arguments)]);
    let parts = [(Part::Reasoning, &message.reasoning), (Part::Content, &message.content)].into_iter().chain(of_calls);
    let link = |(part, text): (Part, &Text)| -> Vec<_> {
        text.runs().iter().map(|run| Link { part, text: run.text.clone(), span: run.source.clone() }).collect()
    };
    parts.flat_map(link).collect()
}

/// A byte has the fate of the part that links to it. Failing that, it is dropped if a rule says so, or else markup.
pub(super) fn stretches(length: usize, links: &[Link], strikes: &[Strike]) -> Vec<Stretch> {
    let mut fates = vec![Fate::Markup; length];
    for strike in strikes.iter().filter(|strike| strike.rule.drops_bytes()) {
        fates[strike.span.clone()].fill(Fate::Dropped);
    }
    // Arguments that were written anew may stand for a whole call, name and all.
    let (names, others): (Vec<_>, Vec<_>) = links.iter().partition(|link| matches!(link.part, Part::Name(_)));
    for link in others.into_iter().chain(names) {
        fates[link.span.clone()].fill(match link.part {
            Part::Reasoning => Fate::Reasoning,
            Part::Content => Fate::Content,
            Part::Name(_) => Fate::Name,
            Part::Arguments(_) => Fate::Argument,
        });
    }
    let mut at = 0;
    let stretch = |run: &[Fate]| {
        at += run.len();
        Stretch { span: at - run.len()..at, fate: run[0] }
    };
    fates.chunk_by(PartialEq::eq).map(stretch).collect()
}
