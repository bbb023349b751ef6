//! Internal to reasonix-mcp-server: what a job's tests show. Nothing here does any I/O.
//!
//! Four runs of the host's command tell the story: old or new source, with old or new tests.
//! [`results`] reads one run, [`sides`] says how to lay out the two crossed runs, [`compare`] sets
//! the runs against each other, and [`Assessment`] draws the conclusion. [`signals`] and [`patterns`]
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

mod assessment;
mod change;
pub mod citations;
mod code;
mod command;
mod compare;
mod control;
mod meanwhile;
mod paths;
pub mod patterns;
mod permission;
pub mod probes;
mod proof;
pub mod results;
mod run;
pub mod sides;
pub mod signals;

pub use assessment::{Assessment, Confirmation, Facts, Grade, Rank};
pub use change::FileDelta;
pub use compare::{Comparison, Crossed, Runs, compare, newly_failing};
pub use control::{Probed, worsened};
pub use permission::{TestPermission, names_tests};
pub use proof::{CheckResult, LineRange, Proof, ProvenBy, Tests};
pub use run::Run;
