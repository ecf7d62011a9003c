//! Styles and escaping for output that people read. `anstream` drops the styles where there is no terminal.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();

/// Standard output for a command that has an exit status to give.
///
/// A reader such as `head` may leave early. The rest is then written to nowhere, and the command runs to its end, so
/// that a failed gate still fails.
pub(crate) fn stdout() -> impl Write {
    Tolerant(anstream::stdout().lock())
}

struct Tolerant<W>(W);

impl<W: Write> Write for Tolerant<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(self.0.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.0.flush())
    }
}

fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Escapes whatever a terminal would obey or hide, newlines included. All text from a case or a server passes here.
pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || reorders {
            let _ = write!(escaped, "{}", character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// As [`escape`], but keeps line breaks and tabs.
pub(crate) fn escape_lines(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(escape).collect::<Vec<_>>().join("\t");
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

/// JSON that a terminal cannot take for a command. `serde_json` escapes only ASCII's first 32 controls.
pub(crate) fn json(value: &impl Serialize, pretty: bool) -> io::Result<String> {
    let text = if pretty { serde_json::to_string_pretty(value) } else { serde_json::to_string(value) }?;
    let is_raw_control = |character: char| ('\u{7F}'..='\u{9F}').contains(&character);
    if !text.contains(is_raw_control) {
        return Ok(text);
    }
    let spell = |character: char| match is_raw_control(character) {
        true => format!("\\u{:04x}", u32::from(character)),
        false => character.to_string(),
    };
    Ok(text.chars().map(spell).collect())
}

/// Writes one line of JSON.
pub(crate) fn json_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    writeln!(out, "{}", json(value, false)?)
}

/// Reports a failure on stderr.
pub(crate) fn error(message: impl Display) {
    anstream::eprintln!("{BAD}error{BAD:#}: {}", escape_lines(&format!("{message:#}")));
}

/// Says something on stderr that is no part of the result.
pub(crate) fn note(message: impl Display) {
    anstream::eprintln!("{BOLD}note{BOLD:#}: {}", escape_lines(&message.to_string()));
}
