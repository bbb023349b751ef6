//! `read_file`.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range, RangeInclusive};

use reasonix_workspace::{Error, Line, MAX_EDIT_BYTES, Result, Scanned, TextFile};

use crate::files::outline::Outline;
use crate::output::page::{MAX_BODY_BYTES, OutputPage, count, numbered, path_line};
use crate::{FilePart, Toolbox};

/// The reply for a file that is too large to show whole. It is billed again on every later turn.
const MAX_OVERVIEW_BYTES: usize = 10_000;
const MAX_OUTLINE_BYTES: usize = 7_000;
/// The first part of a file with an outline is mostly imports, so it gets less room.
const MAX_FIRST_PART_BYTES: usize = 4_000;
const MAX_LINE_BYTES: usize = 2_000;
/// A line that is asked for by itself may fill the reply.
const MAX_LONE_LINE_BYTES: usize = MAX_BODY_BYTES - 200;
/// Below this, repeating the text costs no more than saying that it is unchanged.
const MAX_REPEATED_BYTES: usize = 200;

/// Numbered lines that fit a reply.
#[derive(Default)]
struct SelectedLines {
    rows: VecDeque<NumberedLine>,
    bytes: usize,
    /// Some requested lines didn't fit.
    overflowed: bool,
}

struct NumberedLine {
    number: usize,
    text: String,
    cut: bool,
}

impl SelectedLines {
    fn add(&mut self, line: Line, columns: &Range<usize>) {
        let mut text = numbered(line.number, line.text);
        if line.length > columns.end {
            let (more, number) = (line.length - columns.end, line.number);
            text += &format!("… [{more} more bytes: range=\"{number}\", column={}]", columns.end);
        }
        self.bytes += text.len() + 1;
        self.rows.push_back(NumberedLine {
            number: line.number,
            text,
            cut: line.length > line.text.len(),
        });
    }

    /// Drops rows from one end until the rest fit.
    fn shrink(
        &mut self,
        limit: usize,
        pop: fn(&mut VecDeque<NumberedLine>) -> Option<NumberedLine>,
    ) {
        while self.bytes > limit
            && let Some(row) = pop(&mut self.rows)
        {
            self.bytes -= row.text.len() + 1;
            self.overflowed = true;
        }
    }

    fn span(&self) -> Option<RangeInclusive<usize>> {
        Some(self.rows.front()?.number..=self.rows.back()?.number)
    }
}

impl Toolbox {
    pub(crate) fn read_file(&self, path: &str, part: FilePart, column: usize) -> Result<String> {
        let file = match self.workspace.open_text(path) {
            Err(Error::IsDirectory(name)) => {
                return Ok(format!("{name} is a directory:\n{}", self.list_directory(path)?));
            }
            opened => opened?,
        };
        let (mut selection, scanned) = select(&file, part, column)?;
        let mut outline = None;
        if part == FilePart::Whole && selection.overflowed {
            outline = outline_of(&file);
            let room = outline.as_ref().map_or(MAX_OVERVIEW_BYTES, |outline| {
                MAX_FIRST_PART_BYTES.min(MAX_OVERVIEW_BYTES - outline.len())
            });
            selection.shrink(room, VecDeque::pop_back);
        }

        let name = path_line(&file.path);
        let total = scanned
            .lines
            .map_or_else(|| format!("{} MB", file.size / 1_000_000), |lines| count(lines, "line"));
        let encoding = file.encoding().map(|name| format!(", {name}")).unwrap_or_default();
        let kind = if file.is_notebook() {
            ", a notebook shown as its cells; edit their text as shown"
        } else {
            ""
        };
        let mut page = OutputPage::new(usize::MAX);
        page.note(&format!("{name} ({total}{encoding}{kind})"));
        if let Some(outline) = &outline {
            page.note(&format!("Too large to show whole. Outline:\n{outline}\nFirst part:"));
        }
        page.fill(selection.rows.iter().map(|row| &row.text));
        let span = selection.span();
        match (&span, part) {
            (None, FilePart::Lines { from, .. }) if from > 1 => {
                page.note(&format!("[There is no line {from}.]"))
            }
            (Some(span), _) if selection.overflowed => {
                page.note(&how_to_read_on(span, part, scanned.lines))
            }
            _ => {}
        }
        let reply = page.finish();

        let Some(fingerprint) = &scanned.fingerprint else { return Ok(reply) };
        let is_cut = selection.rows.iter().any(|row| row.cut);
        let plain = if outline.is_none() && !is_cut { span.clone() } else { None };
        let whole = part == FilePart::Whole || Some(selection.rows.len()) == scanned.lines;
        let mut memory = self.memory();
        // Reading a few lines of a file that has changed doesn't show the model the change, so the
        // file stays stale.
        if whole || !memory.seen.0.contains_key(&file.path) {
            memory.saw(&file.path, fingerprint);
        }
        if is_cut || Some(selection.rows.len()) != scanned.lines {
            memory.glimpsed.insert(file.path.clone());
        } else {
            memory.glimpsed.remove(&file.path);
        }
        let repeated = memory.repeats(&file.path, fingerprint, &reply, plain);
        let Some(span) = span else { return Ok(reply) };
        if !repeated || reply.len() <= MAX_REPEATED_BYTES {
            return Ok(reply);
        }
        let (from, to) = (span.start(), span.end());
        let mut note =
            format!("{name} is unchanged, and lines {from}-{to} are already shown above.");
        if selection.overflowed {
            note += &format!(" {}", how_to_read_on(&span, part, scanned.lines));
        }
        Ok(note)
    }
}

fn outline_of(file: &TextFile) -> Option<String> {
    if file.size > MAX_EDIT_BYTES {
        return None;
    }
    let mut outline = Outline::for_path(&file.path)?;
    let scanned = file.scan(0..MAX_LINE_BYTES, |line| {
        outline.feed(line.number, line.text);
        ControlFlow::Continue(())
    });
    scanned.ok().and_then(|_| outline.render(MAX_OUTLINE_BYTES))
}

fn select(file: &TextFile, part: FilePart, column: usize) -> Result<(SelectedLines, Scanned)> {
    let width = match part {
        FilePart::Lines { from, to } if from == to => MAX_LONE_LINE_BYTES,
        // Prose has long lines, and a small file fits however they fall.
        _ if file.size < MAX_OVERVIEW_BYTES as u64 * 2 => MAX_OVERVIEW_BYTES - 200,
        _ => MAX_LINE_BYTES,
    };
    let columns = column..column.saturating_add(width);
    let (from, to) =
        if let FilePart::Lines { from, to } = part { (from, to) } else { (1, usize::MAX) };

    let mut selection = SelectedLines::default();
    let scanned = file.scan(columns.clone(), |line| {
        if let FilePart::Tail(wanted) = part {
            selection.add(line, &columns);
            if selection.rows.len() > wanted {
                selection.bytes -= selection.rows.pop_front().map_or(0, |row| row.text.len() + 1);
                selection.overflowed = false;
            }
            selection.shrink(MAX_BODY_BYTES, VecDeque::pop_front);
            return ControlFlow::Continue(());
        }
        if line.number >= from {
            selection.add(line, &columns);
            selection.shrink(MAX_BODY_BYTES, VecDeque::pop_back);
        }
        if selection.overflowed || line.number >= to {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })?;
    Ok((selection, scanned))
}

fn how_to_read_on(shown: &RangeInclusive<usize>, part: FilePart, total: Option<usize>) -> String {
    let (first, last) = (*shown.start(), *shown.end());
    let (from, to) = match part {
        FilePart::Tail(_) => {
            (first.saturating_sub(last - first + 1).max(1), first.saturating_sub(1))
        }
        FilePart::Lines { to, .. } => (last + 1, to.min(total.unwrap_or(last + 500))),
        FilePart::Whole => (last + 1, total.unwrap_or(usize::MAX).min(last + 200)),
    };
    format!(
        "[Lines {first}-{last} shown. Read more with a range, such as \"{from}-{to}\", or use search_content.]"
    )
}
