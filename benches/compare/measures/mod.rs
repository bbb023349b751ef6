//! What is measured: a file for each.

mod cancel;
mod commands;
mod eval;
mod files;
mod jobs;
mod memory;
mod plans;
mod proof;
mod search;
mod secrets;
mod sessions;
mod start;
mod tasks;
mod turns;
mod undo;

use anyhow::Result;
use reasonix_testkit::Scratch;

use crate::click::Click;
use crate::server::Server;
use crate::table::{Pair, Tables, Target, medians};

/// Ten times the work may take half as much again for each part of it.
const LINEAR: Target = Target::Ratio(15.0);
const FLAT: Target = Target::Ratio(1.5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Measure {
    /// The host's calls and reading for a fix that takes 55 s
    Host,
    /// The same for five bugs in one batch
    Batch,
    /// The worker's bill for a fix, a rename and an investigation
    Bill,
    /// Starting the server, with and without old jobs, and starting a job
    Start,
    /// The memory of waiting jobs
    Memory,
    /// search_content over 10,000 files
    Search,
    /// The overhead of a turn, and a job of 1,000 turns
    Turns,
    /// A turn with 1,000 known secrets, and with none
    Secrets,
    /// What the sandbox adds to a command, a test suite, a build and an unpacking
    Commands,
    /// What the memory limit adds to a cargo build
    MemoryLimit,
    /// How soon a cancelled job is gone
    Cancel,
    /// A command and a first edit, on 500 and on 50,000 files
    Files,
    /// 200 jobs on one server
    Jobs,
    /// Undoing 5,000 files
    Undo,
    /// The runs of verify that a proof takes
    Proof,
    /// Batches of 1 to 50 tasks, and five attempts on 50,000 files
    Plans,
    /// `reasonix eval` on 2 and on 20 tasks
    Eval,
    /// Hooks with nothing to do, and the conversation in logs of 10 and 100 MB
    Hooks,
    /// `reasonix savings` on 35 and on 350 MB of logs
    Savings,
}

impl Measure {
    pub(crate) fn run(self, bench: &Bench, tables: &mut Tables) -> Result<()> {
        let measure = match self {
            Self::Host => tasks::host,
            Self::Batch => plans::host,
            Self::Plans => plans::measure,
            Self::Bill => tasks::bill,
            Self::Start => start::measure,
            Self::Memory => memory::measure,
            Self::Search => search::measure,
            Self::Turns => turns::measure,
            Self::Secrets => secrets::measure,
            Self::Commands => commands::measure,
            Self::MemoryLimit => commands::memory_limit,
            Self::Cancel => cancel::measure,
            Self::Files => files::measure,
            Self::Jobs => jobs::measure,
            Self::Undo => undo::measure,
            Self::Proof => proof::measure,
            Self::Eval => eval::measure,
            Self::Hooks => sessions::hooks,
            Self::Savings => sessions::savings,
        };
        measure(bench, tables)
    }
}

/// What the measures share.
pub(crate) struct Bench {
    servers: Pair<Server>,
    click: Click,
    /// A checkout of click for jobs that change nothing, one at a time.
    project: Scratch,
}

impl Bench {
    pub(crate) fn new(ours: Server, other: Option<Server>) -> Result<Self> {
        let click = Click::download()?;
        let servers =
            Pair { ours, other }.map(|it| it.with_variable("PYTHONPATH", click.python_path()));
        Ok(Self { servers, project: click.checkout()?, click })
    }
}

/// Samples both in turn, so that a change in the machine's load hits both, and takes medians.
fn interleave<T, const N: usize>(
    subjects: &Pair<T>,
    rounds: usize,
    mut sample: impl FnMut(&T) -> Result<[f64; N]>,
) -> Result<[Pair; N]> {
    let (mut ours, mut others) = (Vec::new(), Vec::new());
    for _ in 0..rounds {
        ours.push(sample(&subjects.ours)?);
        others.extend(subjects.other.as_ref().map(&mut sample).transpose()?);
    }
    let (ours, other) = (medians(&ours), subjects.other.as_ref().map(|_| medians(&others)));
    Ok(std::array::from_fn(|n| Pair { ours: ours[n], other: other.map(|other| other[n]) }))
}

/// The median of so many samples.
fn repeat(times: usize, sample: impl FnMut(usize) -> Result<f64>) -> Result<f64> {
    Ok(crate::table::median((0..times).map(sample).collect::<Result<Vec<_>>>()?))
}
