//! What `cargo test` prints. Each test binary is a session.

use super::outcome::{Runner, TestStatus};
use super::session::{RunnerSession, counts_in};

/// A binary whose `test result:` has not come yet.
struct OpenBinary<'a> {
    session: RunnerSession,
    announced: usize,
    /// The file of an integration test.
    file: Option<&'a str>,
    /// Names as printed, with their results.
    tests: Vec<(&'a str, TestStatus)>,
    /// A test whose own output came before its result.
    running: Option<&'a str>,
    /// Whether the captured output of the failures has begun.
    in_details: bool,
}

/// A test may print a nested cargo run, with `running N tests` lines of its own. This is how many
/// unfinished ones we look past to find the header that a `test result:` line belongs to.
const MAX_UNCLOSED_HEADERS: usize = 16;

pub(super) fn parse(lines: &[&str]) -> Vec<RunnerSession> {
    let mut sessions: Vec<RunnerSession> = Vec::new();
    let mut stack: Vec<OpenBinary> = Vec::new();
    let mut file = None;
    // The first session that may be of the `cargo test` that is running.
    let mut command_start = 0;
    for (index, &line) in lines.iter().enumerate() {
        if let Some(target) = line.strip_prefix("     Running ") {
            file = target.split(" (").next().filter(|it| it.ends_with(".rs") && !it.contains(' '));
        } else if let Some(announced) = header(line) {
            stack.push(OpenBinary::at(index, announced, file.take()));
        } else if let Some(result) = line.strip_prefix("test result: ") {
            let counts = counts_in(result.split_once(". ").map_or("", |(_, counts)| counts));
            let mut recent = stack.iter().enumerate().rev().take(MAX_UNCLOSED_HEADERS);
            let own = recent.find(|(_, open)| open.announced == counts.total()).map(|(at, _)| at);
            let own = own.and_then(|at| stack.drain(at..).next());
            let mut open = own.unwrap_or_else(|| OpenBinary::at(index, 0, None));
            open.tests.retain(|(_, status)| *status != TestStatus::Failed);
            open.tests.extend(failures(&lines[..index]).map(|name| (name, TestStatus::Failed)));
            sessions.push(open.into_session().end(index, counts));
        } else if let Some(rest) = line.strip_prefix("error: could not compile `") {
            let mut session = RunnerSession::at(Runner::Cargo, index);
            session.add_error(rest.split('`').next().unwrap_or(rest), Some(String::new()));
            session.stopped_early = true;
            sessions.push(session);
        } else if let Some(target) = failed_target(line) {
            let reported =
                |last: &&mut RunnerSession| last.last_line + 2 >= index && last.counts().failed > 0;
            if let Some(last) = sessions.last_mut().filter(reported) {
                last.stopped_early = true;
            } else {
                // The binary crashed, has a harness of its own, or a pipe cut its result off.
                let mut session = RunnerSession::at(Runner::Cargo, index);
                session.add_error(target, None);
                session.stopped_early = true;
                sessions.push(session);
            }
        } else if line.starts_with("error: ")
            && (line.ends_with(" target failed:") || line.ends_with(" targets failed:"))
        {
            // Only `--no-fail-fast` prints this, and then no binary was left out.
            let ended = sessions[command_start..].iter_mut().filter(|it| it.summary.is_some());
            ended.for_each(|session| session.stopped_early = false);
            command_start = sessions.len();
        } else if let Some(open) = stack.last_mut() {
            open.note(index, line);
        }
    }
    let unfinished = stack.into_iter().map(OpenBinary::into_session);
    sessions.extend(unfinished.map(|session| RunnerSession { stopped_early: true, ..session }));
    sessions
}

impl<'a> OpenBinary<'a> {
    fn at(index: usize, announced: usize, file: Option<&'a str>) -> Self {
        let session = RunnerSession::at(Runner::Cargo, index);
        Self { session, announced, file, tests: Vec::new(), running: None, in_details: false }
    }

    fn note(&mut self, index: usize, line: &'a str) {
        self.in_details |= matches!(line, "failures:" | "successes:");
        if self.in_details {
            return;
        }
        let mut result = line;
        if let Some((name, rest)) = line.strip_prefix("test ").and_then(|it| it.split_once(" ..."))
        {
            self.running = Some(name);
            result = rest.trim_start();
        }
        let status = match result.split([',', ' ']).next() {
            Some("ok" | "bench:") => TestStatus::Passed,
            Some("FAILED") => TestStatus::Failed,
            Some("ignored") => TestStatus::Skipped,
            _ => return,
        };
        if let Some(name) = self.running.take() {
            self.tests.push((name, status));
            self.session.last_line = index;
        }
    }

    fn into_session(mut self) -> RunnerSession {
        // The doctests of one item differ only in their line number, which edits move. They are
        // numbered in order instead.
        self.tests.sort_by_key(|(name, _)| split_name(name));
        for (name, status) in self.tests {
            let (id, line) = split_name(name);
            let file = if line.is_some() { id.split(" -").next() } else { self.file };
            self.session.add(id, status, file);
        }
        self.session
    }
}

/// Reads `running 4 tests`.
fn header(line: &str) -> Option<usize> {
    let rest = line.strip_prefix("running ")?;
    rest.strip_suffix(" tests").or(rest.strip_suffix(" test"))?.parse().ok()
}

/// Reads ``error: test failed, to rerun pass `--lib` ``.
fn failed_target(line: &str) -> Option<&str> {
    let (_, target) = line.strip_prefix("error: ")?.split_once("test failed, to rerun pass ")?;
    Some(target.trim_matches(['`', '\'']))
}

/// The list of failures that ends these lines.
fn failures<'a>(lines: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let listed = lines.iter().rev().skip(1).map_while(|line| line.strip_prefix("    "));
    let count = listed.clone().count();
    let heading = lines.len().checked_sub(count + 2).map(|at| lines[at]);
    // A pipe may have cut the heading off. Under `--show-output`, the list may be of successes.
    listed.take(if matches!(heading, Some("failures:") | None) { count } else { 0 })
}

/// Splits `src/lib.rs - add (line 4) - compile` into a stable name and the line.
fn split_name(name: &str) -> (&str, Option<usize>) {
    match name.rsplit_once("(line ") {
        Some((item, rest)) => {
            (item.trim_end(), rest.split(')').next().and_then(|it| it.parse().ok()))
        }
        None => (name.strip_suffix(" - should panic").unwrap_or(name), None),
    }
}
