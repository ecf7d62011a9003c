//! Finding markers and patterns in a text that grows, without reading any of it twice.

use std::ops::Range;

use crate::python::is_space;

/// Remembers how far it has looked for each marker. It is quick while the places asked for do not move back.
#[derive(Default)]
pub(super) struct Marks(Vec<Mark>);

struct Mark {
    marker: &'static str,
    from: usize,
    resume: usize,
    found: Option<usize>,
}

impl Marks {
    pub(super) fn find(&mut self, text: &str, marker: &'static str, from: usize) -> Option<usize> {
        let n = self.0.iter().position(|mark| mark.marker == marker).unwrap_or_else(|| {
            self.0.push(Mark { marker, from, resume: from, found: None });
            self.0.len() - 1
        });
        let mark = &mut self.0[n];
        if from < mark.from || mark.found.is_some_and(|at| at < from) {
            (mark.found, mark.resume) = (None, from);
        }
        (mark.from, mark.resume) = (from, mark.resume.max(from));
        if mark.found.is_none() {
            mark.found = seek(text, marker, &mut mark.resume);
        }
        mark.found
    }

    /// Where the marker ends.
    pub(super) fn after(&mut self, text: &str, marker: &'static str, from: usize) -> Option<usize> {
        self.find(text, marker, from).map(|at| at + marker.len())
    }
}

/// Finds `marker` from `at`. Failing that, moves `at` to where it could still begin.
fn seek(text: &str, marker: &str, at: &mut usize) -> Option<usize> {
    let rest = text.get(*at..)?;
    let found = rest.find(marker).map(|offset| *at + offset);
    *at = found.unwrap_or(text.len() - overlap(rest, &[marker]));
    found
}

/// The length of the longest end of `text` that starts one of the markers, without being all of it.
pub(super) fn overlap(text: &str, markers: &[&str]) -> usize {
    let of = |marker: &&str| (1..marker.len()).rev().find(|&n| text.as_bytes().ends_with(&marker.as_bytes()[..n]));
    markers.iter().filter_map(of).max().unwrap_or(0)
}

/// A step of a pattern. The first is always `Is`.
#[derive(Clone, Copy)]
pub(super) enum Piece {
    Is(&'static str),
    /// Any whitespace, or none.
    Space,
    /// One whitespace character or more.
    Gap,
    /// A part: one character or more, up to any of these.
    Before(&'static str),
    /// A part: as little text as lets the rest match, and then this marker.
    Until(&'static str),
    /// A part: from `{` to its `}`, two deep at most, counting the braces in strings too.
    Braces,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Hit {
    pub(super) all: Range<usize>,
    parts: [Range<usize>; 3],
}

impl Hit {
    pub(super) fn part(&self, n: usize) -> Range<usize> {
        self.parts[n].clone()
    }
}

/// The matches of a pattern in a finished text, from `range.start` to `range.end`.
pub(super) fn hits(text: &str, range: Range<usize>, pattern: &'static [Piece]) -> impl Iterator<Item = Hit> {
    let mut search = Search::new(pattern, range.start);
    std::iter::from_fn(move || search.next(&text[..range.end]))
}

pub(super) fn first_hit(text: &str, from: usize, pattern: &'static [Piece]) -> Option<Hit> {
    Search::new(pattern, from).next(text)
}

/// A search that waits where the text ends.
pub(super) struct Search {
    pattern: &'static [Piece],
    hit: Hit,
    /// The piece that is being matched, where it began and how far it has come.
    piece: usize,
    began: usize,
    at: usize,
    braces: usize,
    /// The last `Until` that matched, which takes more text if a later piece fails.
    retry: Option<usize>,
}

impl Search {
    pub(super) fn new(pattern: &'static [Piece], from: usize) -> Self {
        Self { pattern, hit: Hit::default(), piece: 0, began: from, at: from, braces: 0, retry: None }
    }

    /// The first match. It is the same each time, until [`next`](Self::next) moves on.
    pub(super) fn peek(&mut self, text: &str) -> Option<&Hit> {
        while self.piece < self.pattern.len() {
            if self.advance(text)? {
                (self.piece, self.began, self.hit.all.end) = (self.piece + 1, self.at, self.at);
            } else if let Some(piece) = self.retry {
                let part = self.hit.part(self.part_of(piece));
                (self.piece, self.began, self.at) = (piece, part.start, text.ceil_char_boundary(part.end + 1));
            } else {
                *self = Self::new(self.pattern, text.ceil_char_boundary(self.hit.all.start + 1));
            }
        }
        Some(&self.hit)
    }

    pub(super) fn next(&mut self, text: &str) -> Option<Hit> {
        let hit = self.peek(text)?.clone();
        *self = Self::new(self.pattern, hit.all.end);
        Some(hit)
    }

    /// Where the match starts, or else the earliest place where one still could.
    pub(super) fn start(&self) -> usize {
        if self.piece == 0 { self.at } else { self.hit.all.start }
    }

    /// Passes over any match that starts before `from`.
    pub(super) fn from(&mut self, from: usize) -> &mut Self {
        if self.start() < from {
            *self = Self::new(self.pattern, from);
        }
        self
    }

    fn part_of(&self, piece: usize) -> usize {
        self.pattern[..piece]
            .iter()
            .filter(|it| matches!(it, Piece::Before(_) | Piece::Until(_) | Piece::Braces))
            .count()
    }

    /// Whether the current piece matches, or `None` if the text ends too soon to tell.
    fn advance(&mut self, text: &str) -> Option<bool> {
        let rest = text.get(self.at..)?;
        let part = self.part_of(self.piece);
        let mut run = |ends: &dyn Fn(char) -> bool| {
            let length = rest.find(ends);
            self.at += length.unwrap_or(rest.len());
            length.map(|_| self.began..self.at)
        };
        match self.pattern[self.piece] {
            Piece::Space => return run(&|next| !is_space(next)).map(|_| true),
            Piece::Gap => return Some(!run(&|next| !is_space(next))?.is_empty()),
            Piece::Before(ends) => {
                self.hit.parts[part] = run(&|next| ends.contains(next))?;
                return Some(self.began < self.at);
            }
            Piece::Is(marker) if self.piece == 0 => {
                self.hit.all.start = seek(text, marker, &mut self.at)?;
                self.at += marker.len();
            }
            Piece::Is(marker) if rest.starts_with(marker) => self.at += marker.len(),
            Piece::Is(marker) => return (!marker.starts_with(rest)).then_some(false),
            Piece::Until(marker) => {
                self.hit.parts[part] = self.began..seek(text, marker, &mut self.at)?;
                (self.at, self.retry) = (self.at + marker.len(), Some(self.piece));
            }
            Piece::Braces => loop {
                self.braces = match (text.as_bytes().get(self.at)?, self.braces) {
                    (b'{', depth @ (0 | 1)) => depth + 1,
                    (b'{', _) | (_, 0) => return Some(false),
                    (b'}', depth) => depth - 1,
                    (_, depth) => depth,
                };
                self.at += 1;
                if self.braces == 0 {
                    self.hit.parts[part] = self.began..self.at;
                    break;
                }
            },
        }
        Some(true)
    }
}
