//! Internal to reasonix-mcp-server: what a job's tests show. Nothing here does any I/O.
//!
//! Four runs of the host's command tell the story: old or new source, with old or new tests.
//! [`results`] reads one run, [`sides`] says how to lay out the two crossed runs, [`compare`] sets
//! the runs against each other, and [`Verdict`] draws the conclusion. [`signals`] and [`patterns`]
//! read code for what no run can show.

mod change;
pub mod citations;
mod code;
mod command;
mod compare;
mod leave;
mod meanwhile;
mod paths;
pub mod patterns;
mod proof;
pub mod results;
mod run;
pub mod sides;
pub mod signals;
mod verdict;

pub use change::Change;
pub use compare::{Comparison, Crossed, Runs, compare, newly_failing};
pub use leave::{Leave, names_tests};
pub use proof::{CheckResult, Lines, Proof, ProvenBy, Tests};
pub use run::Run;
pub use verdict::{Facts, Outcome, Rank, Verdict};
