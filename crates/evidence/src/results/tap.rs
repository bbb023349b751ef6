//! The Test Anything Protocol, as `node --test`, tape, bats and Perl print it.

use super::node::{self, NodeEntry};
use super::outcome::{Runner, TestStatus};
use super::session::{RunnerSession, Titles, indented};

/// A stream whose end has not come yet.
#[derive(Default)]
struct OpenStream<'a> {
    start: usize,
    end: usize,
    has_version: bool,
    plan: Option<usize>,
    /// How many outermost results have come.
    count: usize,
    bailed_out: bool,
    /// Whether a line that is not TAP has come since the latest result.
    strayed: bool,
    titles: Titles<'a>,
    entries: Vec<NodeEntry>,
    /// The latest comment, and for each entry the one before it. Tape names its tests there.
    comment: &'a str,
    comments: Vec<&'a str>,
    /// Whether a result has had a dash before its title, as none of tape's do.
    has_dash: bool,
}

const SUBTEST_COLUMNS: usize = 4;

pub(super) fn parse(lines: &[&str]) -> Vec<RunnerSession> {
    let mut sessions = Vec::new();
    let mut open: Option<OpenStream> = None;
    let mut index = 0;
    while let Some(&line) = lines.get(index) {
        let plan = line.strip_prefix("1..").and_then(|it| it.split(' ').next()?.parse().ok());
        let is_full =
            open.as_ref().is_none_or(|open| open.plan.is_some_and(|plan| open.count >= plan));
        let is_version = line.starts_with("TAP version ");
        let is_first =
            |at: usize| lines.get(at).and_then(|it| result(it)).is_some_and(|it| it.0 == Some(1));
        let is_doubtful = open.as_ref().is_some_and(|open| open.strayed && !open.has_version);
        let starts = if is_full {
            plan.is_some() || is_first(index)
        } else {
            is_doubtful && plan.is_some() && is_first(index + 1)
        };
        if let Some(summary) = node::summary(lines, index, "# ") {
            let OpenStream { start, entries, .. } =
                open.take().unwrap_or(OpenStream { start: index, ..OpenStream::default() });
            sessions.push(node::session(start, index, entries.into_iter(), Some(summary.counts)));
        } else if is_version || starts {
            sessions.extend(open.take().and_then(|open| open.finish(lines)));
            open = Some(OpenStream {
                start: index,
                end: index,
                has_version: is_version,
                ..OpenStream::default()
            });
        }
        if let Some(open) = &mut open {
            // A plan comes first or last. Any other was printed by a test.
            let is_last = plan == Some(open.count) && !is_doubtful;
            if plan.is_some() && open.plan.is_none() && (open.count == 0 || is_last) {
                (open.plan, open.end) = (plan, index);
            } else if open.plan.is_none_or(|plan| open.count < plan) {
                index += open.note(lines, index);
            }
        }
        index += 1;
    }
    sessions.extend(open.and_then(|open| open.finish(lines)));
    sessions
}

impl<'a> OpenStream<'a> {
    /// Takes in a line, and returns how many more lines belong to it.
    fn note(&mut self, lines: &[&'a str], index: usize) -> usize {
        let (spaces, text) = indented(lines[index]);
        let depth = spaces / SUBTEST_COLUMNS;
        if let Some(title) = text.strip_prefix("# Subtest: ") {
            self.titles.open(depth, title);
        } else if let Some(comment) = lines[index].strip_prefix("# ") {
            self.comment = comment;
        } else if lines[index].starts_with("Bail out!") {
            self.bailed_out = true;
        } else if let Some((number, title, status)) = result(text)
            && spaces.is_multiple_of(SUBTEST_COLUMNS)
            && (depth > 0 || number.is_none_or(|number| number == self.count + 1))
        {
            if self.entries.is_empty() && !self.has_version {
                self.start = index;
            }
            self.count += usize::from(depth == 0);
            self.strayed = false;
            self.has_dash |=
                text.strip_prefix("not ").unwrap_or(text).split(' ').nth(2) == Some("-");
            let block = yaml_block(&lines[index + 1..], spaces + 2);
            let field = |name: &str| {
                let mut fields = block.iter().filter_map(|line| line.get(spaces + 2..));
                fields.find_map(|line| Some(line.strip_prefix(name)?.trim_matches('\'')))
            };
            let untitled = format!("test {}", number.unwrap_or(self.count));
            let id = self.titles.id(depth, if title.is_empty() { &untitled } else { title });
            self.entries.push(NodeEntry {
                id: id.replace("\\#", "#").replace("\\\\", "\\"),
                status,
                file: field("location: ")
                    .and_then(|it| it.rsplitn(3, ':').last())
                    .map(str::to_owned),
                is_suite: field("type: ") == Some("suite"),
                inherited: field("failureType: ") == Some("subtestsFailed"),
            });
            self.comments.push(self.comment);
            self.end = index + block.len();
            return block.len();
        } else if spaces == 0 && !text.is_empty() {
            self.strayed = true;
        }
        0
    }

    /// Ends a stream that doesn't have Node's summary.
    fn finish(self, lines: &[&str]) -> Option<RunnerSession> {
        // A bare `ok 1` or `1..3` may be anything.
        if !self.has_version && (self.plan.is_none() || self.count == 0) {
            return None;
        }
        let mut session =
            RunnerSession { last_line: self.end, ..RunnerSession::at(Runner::Tap, self.start) };
        session.stopped_early = self.plan != Some(self.count);
        if self.bailed_out {
            session.add_error("Bail out!", Some(String::new()));
        }
        // An exception ends tape before it prints its plan and summary. It must still be recognised
        // as tape, or its tests would get other ids than in a complete run.
        let first_comment = self.comments.first().unwrap_or(&self.comment);
        let is_cut_tape = self.plan.is_none() && !self.has_dash && !first_comment.is_empty();
        let from_tape =
            is_cut_tape || lines.get(self.end + 2).is_some_and(|line| line.starts_with("# pass  "));
        if is_cut_tape && self.strayed {
            session.add(self.comment, TestStatus::Failed, None);
        }
        for (entry, comment) in self.entries.into_iter().zip(self.comments) {
            // Tape reports assertions, most titled `should be equal`, so the comment before them is
            // the test's id.
            match (from_tape && !comment.is_empty(), entry.status) {
                (true, TestStatus::Failed) => {
                    session.add_failed_part(comment, &format!("({})", entry.id), None)
                }
                (true, status) => session.add(comment, status, None),
                (false, status) => session.add(entry.id, status, None),
            }
        }
        if from_tape {
            session.merge_repeats();
        }
        Some(session)
    }
}

/// Reads `not ok 3 - divides # TODO later` as its number, title and status.
fn result(text: &str) -> Option<(Option<usize>, &str, TestStatus)> {
    let (status, rest) = match text.strip_prefix("not ok") {
        Some(rest) => (TestStatus::Failed, rest),
        None => (TestStatus::Passed, text.strip_prefix("ok")?),
    };
    let rest = if rest.is_empty() { rest } else { rest.strip_prefix(' ')? };
    let (first, after) = rest.split_once(' ').unwrap_or((rest, ""));
    let number = first.parse().ok();
    if number.is_none() && first != "-" {
        return None;
    }
    let described = after.strip_prefix("- ").unwrap_or(after);
    let split = described.strip_prefix("# ").map(|it| ("", it)).or(described.split_once(" # "));
    let (title, directive) = split.unwrap_or((described, ""));
    let is = |word: &str| directive.get(..4).is_some_and(|it| it.eq_ignore_ascii_case(word));
    Some((number, title, if is("skip") || is("todo") { TestStatus::Skipped } else { status }))
}

/// The block of details, indented by `spaces`, that these lines start with.
fn yaml_block<'a, 'b>(lines: &'b [&'a str], spaces: usize) -> &'b [&'a str] {
    if lines.first().is_none_or(|line| indented(line) != (spaces, "---")) {
        return &[];
    }
    let end = lines.iter().position(|line| {
        let (indent, text) = indented(line);
        (indent, text) == (spaces, "...") || (indent < spaces && !text.is_empty())
    });
    &lines[..end.unwrap_or(lines.len())]
}
