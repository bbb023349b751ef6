//! Internal to reasonix-mcp-server: what a job's tests show. Nothing here does any I/O.
//!
//! The evidence is up to four runs of `verify`: old or new source, with old or new tests.
//! [`results`] reads one run, [`sides`] says how to lay out the two crossed runs, [`compare`]
//! compares the runs, and [`Assessment`] grades the job. [`signals`] and [`patterns`] read code for
//! what no run can show, and [`probes`] plans the runs that find the lines that no test needs.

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
pub use command::has_one_step;
pub use compare::{Comparison, Crossed, Runs, compare, newly_failing};
pub use control::{Probed, worsened};
pub use permission::{TestPermission, names_tests};
pub use proof::{CheckResult, LineRange, Proof, ProvenBy, Tests};
pub use run::Run;
