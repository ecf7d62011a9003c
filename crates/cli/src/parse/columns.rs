//! Texts side by side, wrapped to fit a terminal.

use std::io::{self, Write};

use anstyle::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::terminal::{BOLD, DIM, escape};

const WIDTH: usize = 36;
/// A longer text keeps its first and last lines, since faults gather at the ends.
const MAX_LINES: usize = 24;

pub(super) struct Column(Vec<(Style, String)>);

impl Column {
    pub(super) fn new(title: &str) -> Self {
        Self(vec![(BOLD, title.to_owned())])
    }

    pub(super) fn label(&mut self, style: Style, label: &str) {
        self.0.extend(wrapped(label, WIDTH).into_iter().map(|line| (style, line)));
    }

    /// Adds a text after `indent`. Each of its own line breaks shows as `⏎`.
    pub(super) fn text(&mut self, indent: &str, text: &str) {
        let shown = |line: &str| line.strip_suffix('\n').map_or_else(|| line.to_owned(), |line| format!("{line}⏎"));
        let lines = text.split_inclusive('\n').flat_map(|line| wrapped(&shown(line), WIDTH - indent.len()));
        let mut lines: Vec<_> = lines.map(|line| (Style::new(), format!("{indent}{line}"))).collect();
        if lines.len() > MAX_LINES {
            let hidden = MAX_LINES / 2..lines.len() - MAX_LINES / 2 + 1;
            let mark = (DIM, format!("{indent}… {} lines …", hidden.len()));
            lines.splice(hidden, [mark]);
        }
        self.0.extend(lines);
    }
}

fn wrapped(text: &str, width: usize) -> Vec<String> {
    let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0);
    for character in escape(text).chars() {
        let cells = character.width().unwrap_or(0);
        if used + cells > width {
            lines.push(std::mem::take(&mut line));
            used = 0;
        }
        line.push(character);
        used += cells;
    }
    lines.push(line);
    lines
}

pub(super) fn print(out: &mut impl Write, columns: &[Column]) -> io::Result<()> {
    for row in 0..columns.iter().map(|column| column.0.len()).max().unwrap_or(0) {
        let cell = |column: &Column| match column.0.get(row) {
            Some((style, text)) => format!("{style}{text}{style:#}{}", " ".repeat(WIDTH.saturating_sub(text.width()))),
            None => " ".repeat(WIDTH),
        };
        writeln!(out, "  {}", columns.iter().map(cell).collect::<Vec<_>>().join(" │ ").trim_end())?;
    }
    Ok(())
}
