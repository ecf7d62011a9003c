//! Splits shell text into commands and words. It runs and expands nothing.
//!
//! Libraries for this drop the offsets, and a finding has to point into a quoted request body.

use crate::Span;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Quoting {
    #[default]
    Bare,
    Single,
    Double,
    /// `$'…'`, which browsers' "Copy as cURL" writes.
    Escapes,
    HereDocument,
}

impl Quoting {
    /// Spells `text` so that it stands for itself within these quotes.
    pub(crate) fn escape(self, text: &str) -> String {
        let with_backslashes = |special: &str| {
            text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
        };
        match self {
            Self::Bare => format!("'{}'", Self::Single.escape(text)),
            Self::Single => text.replace('\'', r"'\''"),
            Self::Double => with_backslashes("\\\"$`"),
            Self::Escapes => with_backslashes("\\'"),
            Self::HereDocument => text.to_owned(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Word {
    pub(crate) text: String,
    pub(crate) span: Span,
    /// The first kind of quotes in the word.
    pub(crate) quoting: Quoting,
    /// Runs of `text` with their sources. Within a run of equal lengths the bytes correspond one to one.
    runs: Vec<(Span, Span)>,
}

impl Word {
    fn push(&mut self, character: char, source: Span) {
        let start = self.text.len();
        self.text.push(character);
        let verbatim = source.len() == character.len_utf8();
        match self.runs.last_mut() {
            Some((run, from)) if verbatim && run.len() == from.len() && from.end == source.start => {
                (run.end, from.end) = (self.text.len(), source.end);
            }
            _ => self.runs.push((start..self.text.len(), source)),
        }
    }

    /// The source of a span of the word's text.
    pub(crate) fn source(&self, span: Span) -> Span {
        let byte = |offset: usize| match self.runs.get(self.runs.partition_point(|(run, _)| run.end <= offset)) {
            Some((run, from)) if run.len() == from.len() => {
                from.start + offset - run.start..from.start + offset - run.start + 1
            }
            Some((_, from)) => from.clone(),
            None => self.span.end..self.span.end,
        };
        let start = byte(span.start).start;
        start..if span.is_empty() { start } else { byte(span.end - 1).end }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Command {
    pub(crate) words: Vec<Word>,
    pub(crate) here_document: Option<Word>,
    /// Where a quote opens that never closes.
    pub(crate) open_quote: Option<usize>,
}

pub(crate) fn split(text: &str, span: &Span) -> Vec<Command> {
    let mut lexer = Lexer { text: &text[..span.end], at: span.start };
    std::iter::from_fn(|| lexer.peek().map(|_| lexer.command())).filter(|command| !command.words.is_empty()).collect()
}

struct Lexer<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn bump(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.at += c.len_utf8())
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest().starts_with(prefix).then(|| self.at += prefix.len()).is_some()
    }

    fn line(&self) -> &'a str {
        self.rest().split('\n').next().unwrap_or_default()
    }

    /// Skips the mark that joins two lines in sh, cmd or PowerShell, forgiving spaces after it.
    fn continuation(&mut self) -> bool {
        let after = self.rest().strip_prefix(['\\', '^', '`']).map(|rest| rest.trim_start_matches([' ', '\t', '\r']));
        after.and_then(|rest| rest.strip_prefix('\n')).map(|rest| self.at = self.text.len() - rest.len()).is_some()
    }

    fn command(&mut self) -> Command {
        let mut command = Command::default();
        let mut delimiter = None;
        while let Some(next) = self.peek() {
            if self.continuation() {
                continue;
            }
            match next {
                '\n' => break,
                ';' | '|' | '&' if delimiter.is_none() => break,
                '#' => self.at += self.line().len(),
                _ if next.is_whitespace() || ";|&".contains(next) => self.at += next.len_utf8(),
                _ if self.eat("<<-") || self.eat("<<") => {
                    while self.eat(" ") {}
                    delimiter = Some(self.word(&mut command));
                }
                _ => {
                    let word = self.word(&mut command);
                    command.words.push(word);
                }
            }
        }
        self.bump();
        command.here_document = delimiter.map(|delimiter| self.here_document(&delimiter.text));
        command
    }

    fn here_document(&mut self, delimiter: &str) -> Word {
        let start = self.at;
        while self.peek().is_some() && self.line().trim() != delimiter {
            self.at += self.line().len();
            self.bump();
        }
        let span = start..self.at;
        self.at += self.line().len();
        let runs = vec![(0..span.len(), span.clone())];
        Word { text: self.text[span.clone()].to_owned(), span, quoting: Quoting::HereDocument, runs }
    }

    fn word(&mut self, command: &mut Command) -> Word {
        let mut word = Word { span: self.at..self.at, ..Word::default() };
        while let Some(next) = self.peek().filter(|c| !c.is_whitespace() && !";|&".contains(*c)) {
            let start = self.at;
            let quotes = [("'", Quoting::Single), ("\"", Quoting::Double), ("$'", Quoting::Escapes)];
            if let Some((_, quoting)) = quotes.into_iter().find(|(opening, _)| self.eat(opening)) {
                if word.quoting == Quoting::Bare {
                    word.quoting = quoting;
                }
                if self.quoted(&mut word, quoting).is_none() {
                    command.open_quote = Some(start);
                }
            } else if !self.continuation() {
                self.bump();
                let character = if next == '\\' { self.bump().unwrap_or(next) } else { next };
                word.push(character, start..self.at);
            }
        }
        word.span.end = self.at;
        word
    }

    /// Reads up to the closing quote, or returns `None` at the end of the text.
    fn quoted(&mut self, word: &mut Word, quoting: Quoting) -> Option<()> {
        let closing = if quoting == Quoting::Double { '"' } else { '\'' };
        loop {
            let start = self.at;
            let character = match (self.bump()?, quoting) {
                (character, _) if character == closing => return Some(()),
                ('\\', Quoting::Double) if self.eat("\n") || self.eat("\r\n") => continue,
                ('\\', Quoting::Double) if self.rest().starts_with(['"', '\\', '$', '`']) => self.bump()?,
                ('\\', Quoting::Escapes) => self.escape().unwrap_or('\\'),
                (character, _) => character,
            };
            word.push(character, start..self.at);
        }
    }

    fn escape(&mut self) -> Option<char> {
        let hex = |digits: usize| char::from_u32(u32::from_str_radix(self.rest().get(1..=digits)?, 16).ok()?);
        let (character, length) = match self.peek()? {
            'n' => ('\n', 1),
            'r' => ('\r', 1),
            't' => ('\t', 1),
            same @ ('\\' | '\'' | '"') => (same, 1),
            'x' => (hex(2)?, 3),
            'u' => (hex(4)?, 5),
            _ => return None,
        };
        self.at += length;
        Some(character)
    }
}
