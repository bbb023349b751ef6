//! Internal to reasonix-mcp-server: what a job's tests show. Nothing here does any I/O.
//!
//! Four runs of the host's command tell the story: old or new source, with old or new tests.
//! [`results`] reads one run, [`sides`] says how to lay out the two crossed runs, [`compare`] sets
//! the runs against each other, and [`Verdict`] draws the conclusion. [`signals`] and [`patterns`]
//! read code for what no run can show, and [`probes`] plans the runs that find what no test needs.

/// A regular expression that is compiled once, when it is first needed.
macro_rules! pattern {
    ($source:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($source).expect("the pattern is a valid literal")
        });
        &*PATTERN
    }};
}

mod change;
pub mod citations;
mod code;
mod command;
mod compare;
mod control;
mod leave;
mod meanwhile;
mod paths;
pub mod patterns;
pub mod probes;
mod proof;
pub mod results;
mod run;
pub mod sides;
pub mod signals;
mod verdict;

pub use change::Change;
pub use compare::{Comparison, Crossed, Runs, compare, newly_failing};
pub use control::{Probed, worsened};
pub use leave::{Leave, names_tests};
pub use proof::{CheckResult, Lines, Proof, ProvenBy, Tests};
pub use run::Run;
pub use verdict::{Confirmation, Facts, Outcome, Rank, Verdict};
