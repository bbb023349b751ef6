//! What a command costs beyond the shell's own time, and whose cost that is.

use std::fs;

use anyhow::{Context, Result};
use reasonix_testkit::{Reply, Scratch};
use serde_json::{Value, json};

use super::{Bench, interleave, repeat};
use crate::project::time;
use crate::server::{Server, find_program};
use crate::session::{Job, Session, shell};
use crate::table::{Pair, Tables, Target, Unit, medians};

const ROUNDS: usize = 5;
const COMMANDS: usize = 15;
const SANDBOX: Target = Target::AtMost(15.0);

/// Median milliseconds in one job.
struct Sample {
    command: f64,
    /// A turn that runs nothing.
    turn: f64,
    has_namespaces: bool,
}

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let (project, ours) = (&bench.project, &bench.servers.ours);
    let whole = |server: &Server| Ok([sample(server, project, json!({}))?.command]);
    let [whole] = interleave(&bench.servers, ROUNDS, whole)?;
    let what = "A turn that runs `echo`; ours has a sandbox and two snapshots";
    tables.versus_baseline(what, Unit::Millis, whole, Target::None);

    let bash = find_program("bash").context("bash is not on the PATH.")?;
    let plain = ours.with_variable("REASONIX_NO_NAMESPACES", "1");
    let (mut rounds, mut has_namespaces) = (Vec::new(), false);
    for _ in 0..ROUNDS {
        let bare = repeat(COMMANDS, |_| time(project.command(&bash).args(["-c", "echo 1"]), "1"))?;
        let full = sample(ours, project, json!({}))?;
        let without = sample(&plain, project, json!({}))?;
        // A read-only job takes no snapshots.
        let snapshots = full.command - sample(ours, project, json!({"read_only": true}))?.command;
        let sandbox = |it: &Sample| it.command - it.turn - snapshots - bare;
        rounds.push([bare, sandbox(&full), sandbox(&without), snapshots]);
        has_namespaces = full.has_namespaces;
    }
    let [bare, with, without, snapshots] = medians(&rounds);
    let mut row = |what, added, target| {
        tables.versus_reference(what, Unit::Millis, Pair::against(added, bare), target);
    };
    if has_namespaces {
        row("What the sandbox adds to a bare `bash -c`, with namespaces", with, SANDBOX);
    }
    row("What the sandbox adds to a bare `bash -c`, without namespaces", without, SANDBOX);
    row("What the two snapshots add to it, in click", snapshots, Target::None);
    if !has_namespaces {
        tables.note("The sandbox with namespaces was skipped: this system forbids them.");
    }
    Ok(())
}

fn sample(server: &Server, project: &Scratch, arguments: Value) -> Result<Sample> {
    let mut session = Session::quick(server, project)?;
    let mut job = session.start_with(arguments)?;
    // The first command also probes the system, once for the job.
    session.turn(&mut job, shell("readlink /proc/self/ns/mnt"), "mnt:")?;
    let own = fs::read_link("/proc/self/ns/mnt")?;
    let has_namespaces = !job.last_result().contains(&*own.to_string_lossy());
    let command = echoes(&session, &mut job, COMMANDS)?;
    let turn = repeat(COMMANDS, |n| {
        let line = json!({"path": "README.md", "head": n + 1});
        session.turn(&mut job, Reply::call("read_file", line), "click")
    })?;
    session.finish(job).map(|_| Sample { command, turn, has_namespaces })
}

/// The median time of a turn whose command does next to nothing.
pub(super) fn echoes(session: &Session, job: &mut Job, count: usize) -> Result<f64> {
    repeat(count, |n| {
        session.turn(job, shell(&format!("echo $((1000 + {n}))")), &(1000 + n).to_string())
    })
}
