//! What each release enforces, and what it changes.

use std::io::{self, Write};

use anstyle::Style;
use maskscope_analysis::lint::{Matrix, MatrixCell, Strength};

use crate::terminal::{BAD, BOLD, DIM, GOOD, WARNING, escape};

pub(super) fn print(out: &mut impl Write, matrix: &Matrix) -> io::Result<()> {
    let label = |cell: &MatrixCell| format!("{}{}", cell.label, if cell.is_current { " *" } else { "" });
    let title = |cell: &MatrixCell| format!("level {}", cell.level.as_deref().unwrap_or_default());
    let with_levels = matrix.rows.iter().filter(|row| row.cells.len() > 1);
    let width =
        with_levels.flat_map(|row| &row.cells).map(|cell| label(cell).len().max(title(cell).len())).max().unwrap_or(0)
            + 3;
    let titles: String =
        matrix.rows.last().iter().flat_map(|row| &row.cells).map(|cell| format!("{:width$}", title(cell))).collect();
    writeln!(out, "{BOLD}{:7}{}{BOLD:#}", matrix.server, titles.trim_end())?;
    let column = matrix.rows.iter().find_map(|row| row.cells.iter().position(|cell| cell.is_current)).unwrap_or(0);
    for row in &matrix.rows {
        write!(out, "{:7}", row.version)?;
        for (index, cell) in row.cells.iter().enumerate() {
            let style = match cell.strength {
                Strength::Full => GOOD,
                Strength::Partial => WARNING,
                Strength::None => Style::new(),
                Strength::Broken => BAD,
            };
            let width = if index + 1 < row.cells.len() { width } else { 0 };
            write!(out, "{style}{:width$}{style:#}", label(cell))?;
        }
        writeln!(out, "{DIM}{}{DIM:#}", if row.cells.len() == 1 { " (has no levels)" } else { "" })?;
        for change in &row.cells.get(column).unwrap_or(&row.cells[0]).changes {
            writeln!(out, "{DIM}         {}{DIM:#}", escape(change))?;
        }
    }
    writeln!(out, "{DIM}* this case's settings; beneath a release, what it changes at this level{DIM:#}\n")
}
