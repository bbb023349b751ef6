//! What a result says of the job's checks.

use std::collections::BTreeMap;

use reasonix_base::{count, one_line};
use reasonix_evidence::{Proof, Tests};
use reasonix_jobs::{Conclusion, Ending, Evidence, Record, Verification};
use serde::Serialize;

/// A host needs a few ids to see what happened, and pays for each one.
const MAX_LISTED_TESTS: usize = 10;
const MAX_LIST_BYTES: usize = 700;
const MAX_ID_CHARS: usize = 200;

/// What `verify` said. `exit` is null if it never ran after an attempt.
#[derive(Serialize)]
pub(crate) struct VerifyReply {
    pub(crate) command: String,
    #[serde(flatten)]
    pub(crate) ran: Verification,
}

/// The fields of a result that say what the tests show.
#[derive(Clone, Serialize)]
pub(crate) struct EvidenceReply {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) proof: Option<Proof>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tests: Option<Tests>,
    /// The full length of each list that was cut, such as `tests.fixed`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    more: BTreeMap<String, usize>,
}

impl EvidenceReply {
    pub(crate) fn of(job: &Record) -> Self {
        let (mut tests, mut more) = (job.evidence.tests.clone(), BTreeMap::new());
        for (name, ids) in tests.iter_mut().flat_map(Tests::lists_mut) {
            let mut bytes = 0;
            let shown =
                ids.iter().take(MAX_LISTED_TESTS).map(|id| shortened(id)).take_while(|id| {
                    let fits = bytes < MAX_LIST_BYTES;
                    bytes += id.len();
                    fits
                });
            let shown: Vec<_> = shown.collect();
            if shown.len() < ids.len() {
                more.insert(format!("tests.{name}"), ids.len());
            }
            *ids = shown;
        }
        Self { proof: job.proof(), tests, more }
    }

    /// Leaves out the last fixed test, unless it is the only one. Returns whether it did.
    pub(super) fn list_one_less(&mut self) -> bool {
        let Some(Tests { fixed, .. }) = self.tests.as_mut().filter(|it| it.fixed.len() > 1) else {
            return false;
        };
        self.more.entry("tests.fixed".into()).or_insert(fixed.len());
        fixed.pop().is_some()
    }
}

/// An id stays exact where it can, so that a host can run that test.
fn shortened(id: &str) -> String {
    let is_fine = id.chars().count() <= MAX_ID_CHARS && !id.contains(char::is_control);
    if is_fine { id.into() } else { one_line(id, MAX_ID_CHARS) }
}

/// A result's `summary`. `changed` says what became of the files, and `bill` what it cost.
pub(crate) fn summary(job: &Record, ending: &Ending, changed: &str, bill: &str) -> String {
    let facts = format!("{changed}; {}; {bill}.", verified(job, ending));
    match shown_by_tests(job, ending) {
        Some(shown) => format!("{shown}. {facts}"),
        None => facts,
    }
}

/// The evidence in one clause, such as `Proven: 3 tests fail without this change; 224 pass`.
pub(crate) fn headline(job: &Record, ending: &Ending) -> String {
    shown_by_tests(job, ending).unwrap_or_else(|| verified(job, ending))
}

fn verified(job: &Record, ending: &Ending) -> String {
    let Verification { exit, attempts, .. } = job.verification;
    let after = count(attempts, "attempt");
    match exit {
        None if job.spec.verify.is_none() => "no verify".into(),
        None => "verify not run".into(),
        Some(0) if ending.conclusion == Conclusion::VerifyFailed => {
            format!("verify exited 0 but showed a failure after {after}")
        }
        Some(0) if !ending.conclusion.is_completed() => "verify passed earlier".into(),
        Some(0) if attempts == 1 => "verify passed".into(),
        Some(0) => format!("verify passed on attempt {attempts}"),
        Some(exit) => format!("verify exited {exit} after {after}"),
    }
}

/// A sentence that a host can repeat to its user, without its full stop.
fn shown_by_tests(job: &Record, ending: &Ending) -> Option<String> {
    let Evidence { tests, names_tests, .. } = &job.evidence;
    let tests = tests.as_ref()?;
    let with_verb = |number: usize, subject: String, one: &str, many: &str| {
        format!("{subject} {}", if number == 1 { one } else { many })
    };
    let some =
        |ids: &[String], one, many| with_verb(ids.len(), count(ids.len(), "test"), one, many);
    let pass = with_verb(tests.passed, tests.passed.to_string(), "passes", "pass");
    Some(match (job.proof(), names_tests) {
        (Some(Proof::Proven), true) => {
            format!("Proven: {} without this change; {pass}", some(&tests.fixed, "fails", "fail"))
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
        (None, true) if ending.conclusion == Conclusion::VerifyFailed && tests.failed > 0 => {
            let fail = with_verb(tests.failed, count(tests.failed, "test"), "fails", "fail");
            format!("Failed: {fail}, {} of them new; {pass}", tests.broken.len())
        }
        (None, _) => return None,
    })
}
