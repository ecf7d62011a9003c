//! The grammar's caveats, at their places in the request. Each is given once, at the first place that meets it.

use maskscope_grammar::{Caveat, Grammar};
use maskscope_serving::{Decision, Target};

use crate::Note;

/// Where the target's XGrammar differs from later ones, or may, since the server's release does not fix it.
pub fn of_release(grammar: &Grammar, decision: &Decision, target: &Target) -> Vec<Note> {
    let (dialect, is_known) = (grammar.dialect(), target.knows_xgrammar());
    let text = |caveat: &Caveat| match (caveat.dialects.as_ref()?.contains(&dialect), is_known) {
        (false, true) => None,
        (true, true) => Some(caveat.message.clone()),
        (_, false) => Some(format!(
            "{} {} does not fix XGrammar's version, and these masks are {}'s: set `xgrammar` to the one installed.",
            caveat.message,
            target.title(),
            dialect.version(),
        )),
    };
    notes(grammar, decision, text)
}

/// Where XGrammar's masks may not be these.
pub fn not_modelled(grammar: &Grammar, decision: &Decision) -> Vec<Note> {
    notes(grammar, decision, |caveat| caveat.dialects.is_none().then(|| caveat.message.clone()))
}

fn notes(grammar: &Grammar, decision: &Decision, text: impl Fn(&Caveat) -> Option<String>) -> Vec<Note> {
    let mut notes = Vec::<Note>::new();
    for caveat in grammar.caveats().into_iter().filter(|caveat| !caveat.is_minor) {
        if let Some(text) = text(&caveat).filter(|text| notes.iter().all(|note| note.text != *text)) {
            let pointer = decision.anchors.resolve(&caveat.pointer, 0).and_then(|place| place.pointer);
            notes.push(Note { text, pointer });
        }
    }
    notes
}
