//! A slow matcher that is the definition of a grammar, written out: for each piece and each start, the set of places
//! where the piece can end, grown until nothing changes.

use maskscope_grammar::{Expr, ExprId, Grammar, Machine, TokenName};
use maskscope_vocab::{TokenId, Vocabulary};

/// A set of byte offsets into the output.
type Places = u64;

/// Reached by whatever reads the output's last byte. Every piece passes it on.
const READ_ALL: Places = 1 << 63;

pub(crate) struct Verdict {
    pub(crate) is_prefix: bool,
    pub(crate) is_complete: bool,
}

struct Chart<'a> {
    text: Vec<u8>,
    /// Each token with its start and end.
    tokens: Vec<(TokenId, usize, usize)>,
    grammar: &'a Grammar,
    ends: Vec<Vec<Places>>,
}

pub(crate) fn judge(grammar: &Grammar, vocabulary: &Vocabulary, output: &[TokenId]) -> Verdict {
    let (mut text, mut tokens) = (Vec::new(), Vec::new());
    for &token in output {
        let start = text.len();
        text.extend(vocabulary.bytes(token));
        tokens.push((token, start, text.len()));
    }
    let length = text.len();
    assert!(length < 63);
    let mut chart = Chart { text, tokens, grammar, ends: vec![vec![0; length + 1]; grammar.ids().len()] };
    // A piece depends only on its own start and later ones.
    for start in (0..=length).rev() {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for id in grammar.ids() {
                let ends = chart.ends_of(id, start);
                changed |= std::mem::replace(&mut chart.ends[id.index()][start], ends) != ends;
            }
        }
    }
    let ends = chart.ends[grammar.root().index()][0];
    Verdict { is_prefix: length == 0 || ends & READ_ALL != 0, is_complete: ends >> length & 1 != 0 }
}

impl Chart<'_> {
    fn ends_of(&self, id: ExprId, start: usize) -> Places {
        let here = 1 << start;
        match self.grammar.expr(id) {
            Expr::Literal(bytes) => bytes.iter().fold(here, |places, byte| self.read(places, |next| next == byte)),
            Expr::Class(class) => class.spellings().iter().fold(0, |ends, spelling| {
                ends | spelling.iter().fold(here, |places, range| self.read(places, |next| range.contains(next)))
            }),
            Expr::Token(set) => {
                let listed = |token: TokenId| set.tokens.contains(&TokenName::Id(token.0));
                let found = self.tokens.iter().find(|&&(token, from, _)| from == start && listed(token) != set.negated);
                found.map_or(0, |&(_, _, end)| self.arrive(end))
            }
            Expr::Sequence(parts) => parts.iter().fold(here, |places, &part| self.after(places, part)),
            Expr::Choice(parts) => parts.iter().fold(0, |ends, &part| ends | self.after(here, part)),
            Expr::Rule { body, .. } => self.after(here, *body),
            Expr::Repeat { body, min, max } => {
                let rounds = std::iter::successors(Some(here), |&places| Some(self.after(places, *body)));
                let useful = max.unwrap_or(u32::MAX).min(min + self.text.len() as u32);
                rounds.take(useful as usize + 1).skip(*min as usize).fold(0, |ends, places| ends | places)
            }
            Expr::Machine(machine) => self.cross(machine, here),
        }
    }

    fn cross(&self, machine: &Machine, start: Places) -> Places {
        let mut places = vec![0; machine.states.len()];
        places[0] = start;
        loop {
            let before = places.clone();
            for (state, &from) in machine.states.iter().zip(&before) {
                for (range, to) in &state.bytes {
                    places[*to as usize] |= self.read(from, |next| range.contains(next));
                }
                for &(callee, to) in &state.calls {
                    places[to as usize] |= self.after(from, callee);
                }
            }
            if places == before {
                let ends = machine.states.iter().zip(places);
                return ends.fold(0, |ends, (state, at)| ends | if state.accepting { at } else { at & READ_ALL });
            }
        }
    }

    fn after(&self, starts: Places, id: ExprId) -> Places {
        let ends = self.ends[id.index()].iter().enumerate().filter(|(start, _)| starts >> start & 1 != 0);
        ends.fold(starts & READ_ALL, |all, (_, ends)| all | ends)
    }

    fn read(&self, starts: Places, accepts: impl Fn(&u8) -> bool) -> Places {
        let read = self.text.iter().enumerate().filter(|(at, byte)| starts >> at & 1 != 0 && accepts(byte));
        read.fold(starts & READ_ALL, |ends, (at, _)| ends | self.arrive(at + 1))
    }

    fn arrive(&self, end: usize) -> Places {
        1 << end | if end == self.text.len() { READ_ALL } else { 0 }
    }
}
