//! What a result says of the job's checks.

use std::collections::BTreeMap;

use reasonix_base::{count, one_line};
use reasonix_evidence::{CheckResult, LineRange, Proof, ProvenBy, Tests};
use reasonix_jobs::{CheckRun, Evidence, Examples, JobResult, Outcome, Record, Verification};
use serde::Serialize;

/// A host needs a few ids to see what happened, and pays for each one.
const MAX_LISTED_TESTS: usize = 10;
const MAX_LIST_BYTES: usize = 700;
const MAX_ID_CHARS: usize = 200;
/// A host that has more than these to read will read the whole diff.
const MAX_LISTED_RANGES: usize = 40;

/// What `verify` said. `exit` is null if it never ran after an attempt.
#[derive(Serialize)]
pub struct VerifyReply {
    pub command: String,
    #[serde(flatten)]
    pub ran: Verification,
}

/// The fields of a result that say what the tests show.
#[derive(Serialize)]
pub struct EvidenceReply {
    #[serde(skip_serializing_if = "Option::is_none")]
    proof: Option<Proof>,
    #[serde(skip_serializing_if = "Option::is_none")]
    proven_by: Option<ProvenBy>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unchecked: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tests: Option<Tests>,
    #[serde(skip_serializing_if = "Option::is_none")]
    examples: Option<ExamplesReply>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<CheckRun>,
    /// The full length of each list that was cut, such as `tests.fixed`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub more: BTreeMap<String, usize>,
}

#[derive(Serialize)]
struct ExamplesReply {
    passed: usize,
    failed: Vec<String>,
    shown: usize,
}

impl EvidenceReply {
    pub fn of(job: &Record) -> Self {
        let Evidence { mut tests, proven_by, examples, mut checks, unchecked, .. } =
            job.evidence.clone();
        let mut more = BTreeMap::new();
        for (name, ids) in tests.iter_mut().flat_map(Tests::lists_mut) {
            more.extend(cut(ids).map(|length| (format!("tests.{name}"), length)));
        }
        for check in &mut checks {
            more.extend(cut(&mut check.broken).map(|length| ("checks.broken".into(), length)));
        }
        if unchecked.len() > MAX_LISTED_RANGES {
            more.insert("unchecked".into(), unchecked.len());
        }
        let examples = examples.filter(|it| *it != Examples::default()).map(|it| ExamplesReply {
            passed: it.passed,
            // A resume may have replaced those that were shown.
            shown: it.shown.iter().filter(|shown| job.spec.examples.contains(shown)).count(),
            failed: it.failed,
        });
        let proof = job.proof();
        let proven_by = proven_by.filter(|_| proof == Some(Proof::Proven));
        let unchecked = ranges(&unchecked, MAX_LISTED_RANGES);
        Self { proof, proven_by, unchecked, tests, examples, checks, more }
    }

    /// Whether a host may accept the result without reading its diff, by the rule in the server's
    /// instructions.
    pub fn may_be_accepted_unread(&self) -> bool {
        self.proven_by > Some(ProvenBy::OwnTest) && self.unchecked.is_empty()
    }
}

pub fn ranges(lines: &[LineRange], most: usize) -> Vec<String> {
    lines.iter().take(most).map(LineRange::to_string).collect()
}

/// Shortens a list of ids, and returns its full length if that left some out.
fn cut(ids: &mut Vec<String>) -> Option<usize> {
    let (length, mut bytes) = (ids.len(), 0);
    let shown = ids.iter().take(MAX_LISTED_TESTS).map(|id| shortened(id)).take_while(|id| {
        let fits = bytes < MAX_LIST_BYTES;
        bytes += id.len();
        fits
    });
    *ids = shown.collect();
    (ids.len() < length).then_some(length)
}

/// An id stays exact where it can, so that a host can run that test.
fn shortened(id: &str) -> String {
    let is_fine = id.chars().count() <= MAX_ID_CHARS && !id.contains(char::is_control);
    if is_fine { id.into() } else { one_line(id, MAX_ID_CHARS) }
}

/// A result's `summary`. `changed` says what became of the files, and `bill` what it cost.
pub fn summary(job: &Record, result: &JobResult, changed: &str, bill: &str) -> String {
    let facts = format!("{changed}; {}; {bill}.", verified(job, result));
    let sentences = shown_by_tests(job, result).into_iter().chain(caveats(job));
    sentences.chain([facts]).collect::<Vec<_>>().join(". ")
}

/// What a host should know beside the proof, in sentences without their full stops.
pub fn caveats(job: &Record) -> Vec<String> {
    let Evidence { examples, checks, unchecked, proven_by, .. } = &job.evidence;
    let is_proven = job.proof() == Some(Proof::Proven);
    let mut sentences = Vec::new();
    if is_proven && *proven_by == Some(ProvenBy::OwnTest) {
        sentences
            .push("The proof rests on tests that the worker wrote or examples that it saw".into());
    }
    match examples {
        Some(Examples { passed, failed, .. }) if !failed.is_empty() => {
            let some = format!("{} of {}", failed.len(), count(passed + failed.len(), "example"));
            sentences.push(with_verb(failed.len(), some, "fails", "fail"));
        }
        Some(Examples { passed: passed @ 1.., .. }) => {
            sentences.push(with_verb(*passed, count(*passed, "example"), "passes", "pass"));
        }
        _ => {}
    }
    for CheckRun { command, result, .. } in checks {
        let what = match result {
            CheckResult::Passed | CheckResult::NoWorse => continue,
            CheckResult::Worse => "is worse than before",
            CheckResult::Unfinished => "did not finish",
            CheckResult::Unavailable => "could not be judged",
        };
        sentences.push(format!("`{}` {what}", one_line(command, 60)));
    }
    let lines: usize = unchecked.iter().map(|it| it.to + 1 - it.from).sum();
    if is_proven && lines > 0 {
        sentences.push(with_verb(
            lines,
            count(lines, "changed line"),
            "is unchecked",
            "are unchecked",
        ));
    }
    sentences
}

fn with_verb(number: usize, subject: String, one: &str, many: &str) -> String {
    format!("{subject} {}", if number == 1 { one } else { many })
}

/// The evidence in one clause, such as `Proven: 3 tests fail without this change; 224 pass`.
pub fn headline(job: &Record, result: &JobResult) -> String {
    shown_by_tests(job, result).unwrap_or_else(|| verified(job, result))
}

fn verified(job: &Record, result: &JobResult) -> String {
    let Verification { exit, attempts, .. } = job.verification;
    let after = count(attempts, "attempt");
    match exit {
        None if job.spec.verify.is_none() => "no verify".into(),
        None => "verify not run".into(),
        Some(0) if job.evidence.other_failures() > 0 => "verify passed".into(),
        Some(0) if result.outcome == Outcome::VerifyFailed => {
            format!("verify exited 0 but showed a failure after {after}")
        }
        Some(0) if !result.outcome.is_completed() => "verify passed earlier".into(),
        Some(0) if attempts == 1 => "verify passed".into(),
        Some(0) => format!("verify passed on attempt {attempts}"),
        Some(exit) => format!("verify exited {exit} after {after}"),
    }
}

/// A sentence that a host can repeat to its user, without its full stop.
fn shown_by_tests(job: &Record, result: &JobResult) -> Option<String> {
    let Evidence { tests, names_tests, .. } = &job.evidence;
    if job.proof() == Some(Proof::Proven) && tests.as_ref().is_none_or(|it| it.fixed.is_empty()) {
        return Some("Proven: an example fails without this change".into());
    }
    let tests = tests.as_ref()?;
    let some =
        |ids: &[String], one, many| with_verb(ids.len(), count(ids.len(), "test"), one, many);
    let pass = with_verb(tests.passed, tests.passed.to_string(), "passes", "pass");
    Some(match (job.proof(), names_tests) {
        (Some(Proof::Proven), true) => {
            format!("Proven: {} without this change; {pass}", some(&tests.fixed, "fails", "fail"))
        }
        // As after a rename under a type checker, which passes with all of the change or none.
        (Some(Proof::Proven), false) if job.verification.exit_before == Some(0) => {
            "Proven: verify passed before, and fails with the job's tests on the old source".into()
        }
        (Some(Proof::Proven), false) => "Proven: verify fails without this change".into(),
        (Some(Proof::NoRegression), true) => {
            format!("No regression: no test is known to need this change; {pass}")
        }
        (Some(Proof::NoRegression), false) => {
            "No regression: verify is not known to need this change".into()
        }
        (Some(Proof::TestsChanged), true) if !tests.changed.is_empty() => {
            let changed = some(&tests.changed, "was", "were");
            format!("Tests changed: {changed} rewritten, skipped or removed; {pass}")
        }
        (Some(Proof::TestsChanged), _) => {
            "Tests changed: they no longer check what they did".into()
        }
        (Some(Proof::Partial), _) => format!(
            "Partial: {} fixed and none broken; {} as before",
            some(&tests.fixed, "is", "are"),
            some(&tests.still_failing, "fails", "fail")
        ),
        (None, true) if result.outcome == Outcome::VerifyFailed && tests.failed > 0 => {
            let fail = with_verb(tests.failed, count(tests.failed, "test"), "fails", "fail");
            format!("Failed: {fail}, {} of them new; {pass}", tests.broken.len())
        }
        (None, _) => return None,
    })
}
