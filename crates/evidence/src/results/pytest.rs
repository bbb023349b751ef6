//! What pytest prints. Its report, which names every test, is read in `junit`.

use super::outcome::{Counts, Runner, TestStatus};
use super::session::{Marks, RunnerSession, counts_in, tallies};

/// A session whose summary has not come yet.
struct OpenSession<'a> {
    session: RunnerSession,
    /// False under `-q`.
    has_header: bool,
    part: OutputPart,
    /// The lines of the latest short summary. An earlier one was in a test's captured output.
    short_summary: Vec<&'a str>,
}

#[derive(PartialEq)]
enum OutputPart {
    Progress,
    Details,
    ShortSummary,
}

pub(super) fn parse(lines: &[&str]) -> Vec<RunnerSession> {
    let mut sessions = Vec::new();
    let mut stack: Vec<OpenSession> = Vec::new();
    let mut marks = Marks::new();
    for (index, &line) in lines.iter().enumerate() {
        let heading = between(line, '=');
        if heading == Some("test session starts") {
            stack.push(OpenSession::at(index, true, OutputPart::Progress));
        } else if let Some(counts) = summary(heading.unwrap_or(line)) {
            // Under `-q` there is neither a header nor a rule around the summary.
            let open = stack.pop_if(|open| !open.has_header || heading.is_some());
            let mut open =
                open.unwrap_or_else(|| OpenSession::at(index, false, OutputPart::ShortSummary));
            if heading.is_none() {
                let start = marks.start(counts.total()).unwrap_or(index);
                open.session.first_line = open.session.first_line.min(start);
            }
            sessions.push(open.end(index, counts));
        } else if let Some(conftest) = line.strip_prefix("ImportError while loading conftest '") {
            let mut session = RunnerSession::at(Runner::Pytest, index);
            session.add_error(conftest.trim_end_matches(['\'', '.']), Some(String::new()));
            session.stopped_early = true;
            sessions.push(session);
        } else {
            let is_progress = line.ends_with("%]");
            let starts = match stack.last() {
                Some(open) => is_progress && open.part != OutputPart::Progress,
                None => {
                    is_progress || matches!(heading, Some("FAILURES" | "ERRORS" | SHORT_SUMMARY))
                }
            };
            if starts && (heading.is_some() || is_progress_line(line)) {
                stack.push(OpenSession::at(index, false, OutputPart::Progress));
            } else if stack.is_empty() && line.contains(".py::") && listed(line).is_some() {
                stack.push(OpenSession::at(index, false, OutputPart::ShortSummary));
            }
            match stack.last_mut() {
                Some(open) => open.note(index, line, heading),
                None => marks.push_dots(index, line),
            }
        }
    }
    sessions.extend(stack.into_iter().filter_map(OpenSession::abandon));
    sessions
}

const SHORT_SUMMARY: &str = "short test summary info";

impl<'a> OpenSession<'a> {
    fn at(index: usize, has_header: bool, part: OutputPart) -> Self {
        let session = RunnerSession::at(Runner::Pytest, index);
        Self { session, has_header, part, short_summary: Vec::new() }
    }

    fn note(&mut self, index: usize, line: &'a str, heading: Option<&str>) {
        if heading == Some(SHORT_SUMMARY) {
            self.part = OutputPart::ShortSummary;
            self.short_summary.clear();
        } else if heading.is_some() {
            self.part = OutputPart::Details;
        } else if between(line, '!').is_some() && self.part != OutputPart::Details {
            self.session.stopped_early = true;
        } else if self.part == OutputPart::ShortSummary
            && (listed(line).is_some() || subtest(line).is_some())
        {
            self.short_summary.push(line);
            self.session.last_line = index;
        } else if let (OutputPart::Progress, Some((id, status))) = (&self.part, verbose(line)) {
            self.session.add(id, status, id.split("::").next());
            self.session.last_line = index;
        }
    }

    fn add_short_summary(&mut self) {
        for (id, part) in self.short_summary.iter().filter_map(|line| subtest(line)) {
            self.session.add_failed_part(id, part, id.split("::").next());
        }
        for (id, status) in self.short_summary.drain(..).filter_map(listed) {
            match id.split_once("::") {
                Some((file, _)) => self.session.add(id, status, Some(file)),
                None => self.session.add_error(id, Some(format!("{id}::"))),
            }
        }
    }

    fn end(mut self, index: usize, mut counts: Counts) -> RunnerSession {
        self.add_short_summary();
        if counts.failed == 0 {
            self.session.errors.clear();
        }
        counts.failed = counts.failed.saturating_sub(self.session.errors.len());
        // The summary counts a test twice if it ran and then its teardown failed.
        let mut session = self.session.end(index, counts);
        session.merge_repeats();
        session
    }

    /// Ends a session that has no summary: it crashed, or ran under `-qq`.
    fn abandon(mut self) -> Option<RunnerSession> {
        self.add_short_summary();
        self.session.merge_repeats();
        self.session.stopped_early = true;
        let says_something = !self.session.tests.is_empty() || !self.session.errors.is_empty();
        (self.has_header || says_something).then_some(self.session)
    }
}

/// The title in a line such as `==== FAILURES ====`.
fn between(line: &str, rule: char) -> Option<&str> {
    let inner = line.strip_prefix(rule)?.strip_suffix(rule)?.trim_matches(rule);
    inner.strip_prefix(' ')?.strip_suffix(' ')
}

/// Reads `2 failed, 4 passed in 0.03s`.
fn summary(line: &str) -> Option<Counts> {
    if !line.starts_with(|c: char| c.is_ascii_digit() || c == 'n') || !line.contains(" in ") {
        return None;
    }
    let whole = pattern!(
        r"^(no tests ran|[0-9]+ [a-z ]+(?:, [0-9]+ [a-z ]+)*) in [0-9]+\.[0-9]{2}s(?: \(.+\))?$"
    );
    let text = whole.captures(line)?.get(1)?.as_str();
    let counts = counts_in(text);
    let is_empty_run = text == "no tests ran"
        || tallies(text).any(|(_, word)| matches!(word, "deselected" | "warning" | "warnings"));
    (counts.total() > 0 || is_empty_run).then_some(counts)
}

fn is_progress_line(line: &str) -> bool {
    line.contains(".py")
        || line.split(' ').next().is_some_and(|marks| {
            !marks.is_empty() && marks.bytes().all(|byte| b".FEsxXR,u".contains(&byte))
        })
}

fn status(word: &str) -> Option<TestStatus> {
    match word {
        "PASSED" | "XPASS" => Some(TestStatus::Passed),
        "FAILED" | "ERROR" => Some(TestStatus::Failed),
        "SKIPPED" | "XFAIL" => Some(TestStatus::Skipped),
        _ => None,
    }
}

/// Reads `FAILED tests/test_calc.py::test_adds - assert 1 == 2`.
fn listed(line: &str) -> Option<(&str, TestStatus)> {
    let (word, rest) = line.split_once(' ')?;
    let status = status(word)?;
    let plain = rest.split(" - ").next()?;
    // A parameter may itself hold the dash.
    let in_parameter = plain.split_once("::").is_some_and(|(_, name)| name.contains('['));
    let id = if in_parameter { rest.find("] - ").map_or(rest, |end| &rest[..=end]) } else { plain };
    let is_id = id.contains("::") && !id.starts_with('[');
    (is_id || (word == "ERROR" && !id.contains(' '))).then_some((id, status))
}

/// Reads `SUBFAILED(i=2) tests/test_calc.py::test_adds - assert 1 == 2` as its test and `(i=2)`.
fn subtest(line: &str) -> Option<(&str, &str)> {
    let failed = || pattern!(r"^SUBFAIL(?:ED)? ?(.*?) ?(\S+\.py::.+?)(?: - .*)?$").captures(line);
    let [part, id] = line.starts_with("SUBFAIL").then(failed)??.extract().1;
    Some((id, part))
}

/// Reads `tests/test_calc.py::test_adds PASSED [ 12%]`, and xdist's `[gw0] [ 12%] PASSED tests/...`.
fn verbose(line: &str) -> Option<(&str, TestStatus)> {
    if !line.contains("::") {
        return None;
    }
    if line.starts_with("[gw") {
        return listed(line.split_once("%] ")?.1);
    }
    let result =
        pattern!(r"^(\S+::.+?)(?: <- \S+)? (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)(?: |$)");
    let [id, word] = result.captures(line)?.extract().1;
    Some((id, status(word)?))
}
