//! Results by test, read from what a command printed and from the reports that it wrote.

mod naming;
mod outcome;

use std::path::{Path, PathBuf};

pub use naming::Naming;
pub use outcome::{Counts, Results, Runner, Seen, Status, SuiteError, Test};

/// A file that the run wrote.
#[derive(Clone, Debug)]
pub struct Report {
    pub path: PathBuf,
    pub text: String,
}

/// Whether a file that the run wrote in the project is worth passing to [`read`].
pub fn may_be_report(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "xml")
}

/// The results of a command that ran in `dir`. `output` is its stdout and stderr, in the order
/// written. What we cannot read gives results that are not [readable](Results::is_readable).
pub fn read(_output: &str, _reports: &[Report], _dir: &Path) -> Results {
    Results::default()
}

/// Whether a line of output says only that a test started or passed.
pub fn is_passing_line(_line: &str) -> bool {
    false
}
