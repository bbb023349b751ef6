//! Output for people. All text is made harmless here, as much of it is a model's or a command's.

mod columns;
pub mod style;
mod table;

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

pub use self::columns::{clip, wrap};
pub use self::table::{Align, Table};
use crate::steps::Step;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const ACCENT: Style = AnsiColor::Cyan.on_default();

/// Stdout or stderr. Text is coloured where that is wanted, and wrapped where the width is known.
///
/// A reader that has gone away is no error: the command goes on to its true exit code.
pub struct Terminal {
    stream: Box<dyn Write>,
    width: Option<usize>,
    is_closed: bool,
}

impl Terminal {
    pub fn stdout() -> Self {
        Self::over(AutoStream::auto(io::stdout()), width_of(&io::stdout()))
    }

    pub fn stderr() -> Self {
        Self::over(AutoStream::auto(io::stderr()), width_of(&io::stderr()))
    }

    fn over(stream: impl Write + 'static, screen_width: Option<usize>) -> Self {
        let asked = || std::env::var("COLUMNS").ok()?.parse().ok().filter(|columns| *columns > 0);
        Self { stream: Box::new(stream), width: screen_width.or_else(asked), is_closed: false }
    }

    /// The screen's width. In a pipe or a file there is none, unless `COLUMNS` gives one.
    pub fn width(&self) -> Option<usize> {
        self.width
    }

    /// Whether the reader has gone away.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn write(&mut self, text: &str) -> io::Result<()> {
        match self.stream.write_all(text.as_bytes()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.is_closed = true,
            written => written?,
        }
        Ok(())
    }

    /// Writes styled pieces, and leaves the line open.
    pub fn part(&mut self, pieces: &[(Style, impl AsRef<str>)]) -> io::Result<()> {
        let styled = pieces
            .iter()
            .map(|(style, text)| format!("{style}{}{style:#}", harmless(text.as_ref())));
        self.write(&styled.collect::<String>())
    }

    /// Writes a line that must not be wrapped, such as a table's row or something to copy.
    pub fn unwrapped(&mut self, pieces: &[(Style, impl AsRef<str>)]) -> io::Result<()> {
        self.part(pieces).and_then(|()| self.blank())
    }

    /// Writes prose made of styled pieces. A wrapped line keeps its indentation.
    pub fn pieces(&mut self, pieces: &[(Style, &str)]) -> io::Result<()> {
        self.hanging(0, pieces)
    }

    /// The same, where the rest of a wrapped line is indented by at least `indent` columns.
    pub fn hanging(&mut self, indent: usize, pieces: &[(Style, &str)]) -> io::Result<()> {
        let Some(width) = self.width else { return self.unwrapped(pieces) };
        let (mut text, mut spans) = (String::new(), Vec::new());
        for (style, piece) in pieces {
            let start = text.len();
            text += &measurable(piece);
            spans.push((*style, start..text.len()));
        }
        let mut offset = 0;
        for line in text.split('\n') {
            let indent = indent.max(columns::margin(line)).min(width / 2);
            for (number, part) in columns::wrap_words(line, width, indent).into_iter().enumerate() {
                let start = offset + part.start;
                let end = start + line[part].trim_end().len();
                // A long path gives up its indentation rather than overflow.
                let room = width.saturating_sub(text[start..end].width());
                let mut shown =
                    vec![(PLAIN, " ".repeat(if number == 0 { 0 } else { indent.min(room) }))];
                let inside = spans.iter().filter(|(_, span)| span.start < end && span.end > start);
                shown.extend(inside.map(|(style, span)| {
                    (*style, text[span.start.max(start)..span.end.min(end)].into())
                }));
                self.unwrapped(&shown)?;
            }
            offset += line.len() + 1;
        }
        Ok(())
    }

    /// Writes a line for each step. A command that doesn't fit beside its purpose goes below it.
    pub fn steps(&mut self, steps: impl IntoIterator<Item = Step>) -> io::Result<()> {
        for step in steps {
            let fits = self.width.is_none_or(|width| step.to_string().width() <= width);
            let gap = if fits { ": " } else { ":\n  " };
            self.unwrapped(&[(DIM, step.purpose + gap), (PLAIN, step.command)])?;
        }
        Ok(())
    }

    pub fn lines(&mut self, lines: &[(Style, String)]) -> io::Result<()> {
        lines.iter().try_for_each(|(style, text)| self.line(*style, text))
    }

    pub fn line(&mut self, style: Style, text: impl Display) -> io::Result<()> {
        self.pieces(&[(style, &text.to_string())])
    }

    /// Writes `label: text`, as compilers do.
    pub fn labelled(&mut self, style: Style, label: &str, text: impl Display) -> io::Result<()> {
        self.hanging(2, &[(style.bold(), label), (PLAIN, &format!(": {text}"))])
    }

    pub fn warnings(&mut self, warnings: &[String]) -> io::Result<()> {
        warnings.iter().try_for_each(|warning| self.labelled(DOUBTFUL, "warning", warning))
    }

    pub fn blank(&mut self) -> io::Result<()> {
        self.write("\n")
    }

    pub fn diff(&mut self, diff: &str) -> io::Result<()> {
        for line in diff.split_terminator('\n') {
            // A patch for a CRLF file must keep its CRs, which are harmless at the end of a line.
            let (text, end) = line.strip_suffix('\r').map_or((line, ""), |text| (text, "\r"));
            let style = diff_style(text);
            self.write(&format!("{style}{}{style:#}{end}\n", harmless(text)))?;
        }
        Ok(())
    }

    /// Writes a reply as the MCP tool would return it.
    pub fn reply(&mut self, reply: &impl Serialize) -> anyhow::Result<()> {
        self.json_text(&reasonix_api::to_json(reply, Vec::new())?)
    }

    pub fn json(&mut self, value: &impl Serialize) -> anyhow::Result<()> {
        self.json_text(&serde_json::to_string(value)?)
    }

    /// JSON escapes the ASCII control codes only. The rest can be escaped with no change of meaning.
    fn json_text(&mut self, json: &str) -> anyhow::Result<()> {
        let escape =
            |c: char| if is_harmful(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
        Ok(self.write(&(json.chars().map(escape).collect::<String>() + "\n"))?)
    }
}

/// The colour of a line of a unified diff.
pub fn diff_style(line: &str) -> Style {
    match line.as_bytes() {
        _ if ["+++ ", "--- ", "diff "].iter().any(|header| line.starts_with(header)) => BOLD,
        [b'+', ..] => GOOD,
        [b'-', ..] => BAD,
        [b'@', b'@', ..] => ACCENT,
        _ => PLAIN,
    }
}

/// Control codes, and the marks that make text read in another order than it has.
fn is_harmful(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with a visible stand-in for each character that a terminal would obey.
pub fn harmless(text: &str) -> Cow<'_, str> {
    if !text.contains(is_harmful) {
        return text.into();
    }
    let picture = |c: char| match c {
        '\0'..' ' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER),
        _ => char::REPLACEMENT_CHARACTER,
    };
    let text = text.replace("\r\n", "\n");
    text.chars().map(|c| if is_harmful(c) { picture(c) } else { c }).collect::<String>().into()
}

/// A line as a terminal will lay it out, so that its width can be known.
pub fn measurable(line: &str) -> String {
    harmless(line).replace('\t', "    ")
}

/// Whether a stream goes to a terminal that can move its cursor.
pub fn is_screen(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// The width of the screen that a stream goes to, or `None` when it goes elsewhere.
pub fn width_of(stream: &impl IsTerminal) -> Option<usize> {
    let (columns, _) =
        is_screen(stream).then(ratatui::crossterm::terminal::size)?.unwrap_or_default();
    // A terminal that no window is attached to has no size.
    Some(if columns == 0 { 80 } else { columns.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_become_visible() {
        assert_eq!(harmless("a\x1b]0;t\x07\r\n\tb\r\u{9b}\u{202e}文"), "a␛]0;t␇\n\tb␍��文");
    }
}
