//! Strings that fit a `pattern`, and what else lint needs to know of one.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};

const MAX_PATTERN_BYTES: usize = 2_000;
const MAX_NESTING: u32 = 40;
const MAX_GAPS: usize = 8;
const MAX_RUN: usize = 70;
pub(super) const MAX_TEXT_BYTES: usize = 6_000;
/// Characters are drawn from the first of these that the class touches, so that examples look like words and numbers.
const ALPHABETS: [&str; 4] = ["example", "EXAMPLE", "1234567890", "abcdefghijklmnopqrstuvwxyzABCDFZ_-. /:@#"];

/// A pattern without its lookarounds.
pub(crate) struct Pattern {
    hir: Hir,
    /// The bodies of its lookaheads, and whether each is negative.
    lookaheads: Vec<(String, bool)>,
}

/// A repetition with a numeric bound, such as `.{1,200}`.
pub(crate) struct Counted {
    pub(crate) bound: u32,
    /// Whether it takes spaces as well as letters, and so most of a vocabulary.
    pub(crate) is_wide: bool,
}

impl Pattern {
    pub(crate) fn parse(source: &str) -> Option<Self> {
        if source.len() > MAX_PATTERN_BYTES {
            return None;
        }
        let (plain, lookaheads) = without_lookaheads(source);
        // JSON Schema's `\w` and `\d` are ASCII, which is also far quicker to build.
        let parse = |unicode| {
            ParserBuilder::new().nest_limit(MAX_NESTING).unicode(unicode).utf8(false).build().parse(&plain).ok()
        };
        Some(Self { hir: parse(false).or_else(|| parse(true))?, lookaheads })
    }

    /// A whole match, in which each repetition runs as near `rounds` times as it may. `variant` varies the rest.
    pub(super) fn write(&self, rounds: u32, variant: usize) -> String {
        let mut text = String::new();
        write(&self.hir, rounds, variant, &mut text);
        text
    }

    /// A match of `min` to `max` characters, if one is easily found.
    pub(super) fn fit(&self, min: usize, max: usize, variant: usize) -> Option<String> {
        let aims = [min, min.saturating_sub(self.write(1, variant).len()) + 1, min / 2 + 1, max];
        let rounds = [7, 3, 2, 1, 0, 4, 5].into_iter().chain(aims.map(|aim| aim.min(MAX_TEXT_BYTES) as u32));
        let mut matches = rounds.map(|rounds| self.write(rounds, variant));
        let fitting = matches.find(|text| (min..=max).contains(&text.chars().count()))?;
        // Lookaheads mostly ask for a capital, a digit and a sign somewhere.
        let demands =
            self.lookaheads.iter().filter(|(_, negative)| !negative).filter_map(|(body, _)| Self::parse(body));
        let demanded: String = demands.map(|demand| demand.write(0, 0)).collect();
        Some(demanded.chars().chain(fitting.chars().skip(demanded.chars().count())).collect())
    }

    /// Matches of the pattern alone that its lookaheads probably forbid.
    pub(super) fn past_lookaheads(&self) -> Vec<String> {
        let plain = self.write(8, 0);
        let forbidden =
            self.lookaheads.iter().filter(|(_, negative)| *negative).filter_map(|(body, _)| Self::parse(body));
        let forbidden =
            forbidden.map(|body| body.write(1, 0)).flat_map(|text| [text.clone(), format!("{text}{plain}")]);
        forbidden.chain([plain.clone(), self.write(1, 0)]).collect()
    }

    /// Matches with one character left out, or a separator added, which is how half of an optional group looks.
    pub(super) fn with_gaps(&self) -> Vec<String> {
        let (whole, least) = (self.write(1, 0), self.write(0, 0));
        let cuts =
            whole.char_indices().take(MAX_GAPS).map(|(at, cut)| [&whole[..at], &whole[at + cut.len_utf8()..]].concat());
        cuts.chain(["-", "."].map(|separator| format!("{least}{separator}"))).collect()
    }

    /// The largest counted repetition of a class that takes letters.
    pub(crate) fn largest_count(&self) -> Option<Counted> {
        let mut pending = vec![(&self.hir, 1u32)];
        let mut found = Vec::new();
        while let Some((hir, bound)) = pending.pop() {
            match hir.kind() {
                HirKind::Class(class) if bound > 1 && "aez".chars().all(|letter| contains(class, letter)) => {
                    found.push(Counted { bound, is_wide: contains(class, ' ') });
                }
                HirKind::Repetition(repeat) => {
                    pending.push((&repeat.sub, bound.saturating_mul(repeat.max.unwrap_or(repeat.min).max(1))));
                }
                kind => pending.extend(kind.subs().iter().map(|sub| (sub, bound))),
            }
        }
        found.into_iter().max_by_key(|counted| u64::from(counted.bound) * if counted.is_wide { 5 } else { 1 })
    }
}

fn write(hir: &Hir, rounds: u32, variant: usize, text: &mut String) {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => text.push_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(class) => {
            // Counting from the last sign makes each run of letters begin its word afresh.
            let run = text.bytes().rev().take_while(u8::is_ascii_alphanumeric).take(MAX_RUN).count();
            text.extend(pick(class, run + variant));
        }
        HirKind::Capture(group) => write(&group.sub, rounds, variant, text),
        HirKind::Concat(parts) => parts.iter().for_each(|part| write(part, rounds, variant, text)),
        HirKind::Alternation(branches) => write(&branches[variant % branches.len()], rounds, variant, text),
        HirKind::Repetition(repeat) => {
            // A repeated group would multiply the length, so only single characters stretch.
            let is_single = matches!(repeat.sub.kind(), HirKind::Class(_));
            let wanted = if is_single || rounds > 7 { rounds } else { rounds.min(1) };
            for _ in 0..wanted.min(repeat.max.unwrap_or(u32::MAX)).max(repeat.min) {
                let before = text.len();
                write(&repeat.sub, rounds, variant, text);
                if text.len() == before || text.len() > MAX_TEXT_BYTES {
                    break;
                }
            }
        }
    }
}

fn pick(class: &Class, position: usize) -> Option<char> {
    let liked = ALPHABETS.iter().find_map(|alphabet| {
        let mut from_here = alphabet.chars().cycle().skip(position % alphabet.len()).take(alphabet.len());
        from_here.find(|&character| contains(class, character))
    });
    liked.or_else(|| ('!'..='~').find(|&character| contains(class, character))).or(match class {
        Class::Unicode(class) => class.ranges().last().map(|range| range.start()),
        Class::Bytes(class) => class.ranges().last().map(|range| char::from(range.start())),
    })
}

fn contains(class: &Class, character: char) -> bool {
    match class {
        Class::Unicode(class) => class.iter().any(|range| (range.start()..=range.end()).contains(&character)),
        Class::Bytes(class) => class.iter().any(|range| (range.start()..=range.end()).contains(&(character as u8))),
    }
}

/// Rust's regex parser knows no lookaheads, so they are cut out and kept aside.
fn without_lookaheads(source: &str) -> (String, Vec<(String, bool)>) {
    let (mut plain, mut lookaheads) = (String::new(), Vec::new());
    let (mut depth, mut open, mut in_class, mut escaped) = (0, None, false, false);
    for (at, character) in source.char_indices() {
        let is_syntax = !std::mem::replace(&mut escaped, false);
        match character {
            '\\' if is_syntax => escaped = true,
            '[' | ']' if is_syntax => in_class = character == '[',
            '(' if is_syntax && !in_class => {
                if open.is_none() && (source[at..].starts_with("(?=") || source[at..].starts_with("(?!")) {
                    open = Some((at, depth));
                }
                depth += 1;
            }
            ')' if is_syntax && !in_class => {
                depth -= 1;
                if let Some((start, _)) = open.take_if(|(_, outer)| *outer == depth) {
                    lookaheads.push((source[start + 3..at].to_owned(), source[start..].starts_with("(?!")));
                    continue;
                }
            }
            _ => {}
        }
        plain.extend(open.is_none().then_some(character));
    }
    (plain, lookaheads)
}
