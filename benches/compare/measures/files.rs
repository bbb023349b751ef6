//! Snapshots of a large tree.

use anyhow::Result;
use reasonix_testkit::Scratch;
use serde_json::json;

use super::commands::echoes;
use super::{Bench, LINEAR, repeat};
use crate::footprint::{disk, memory};
use crate::project::{generated, time};
use crate::server::Server;
use crate::session::{Session, shell};
use crate::table::{Pair, Tables, Target, Unit, medians};

const ROUNDS: usize = 3;
const COMMANDS: usize = 5;

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let projects = [generated(5_000, 3), generated(50_000, 3)];
    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (project, samples) in projects.iter().zip(&mut samples) {
            samples.push(sample(&bench.servers.ours, project)?);
        }
    }
    let [small, large] = samples.map(|samples| medians(&samples));

    let [first_request, first_command, snapshot, _, _, git_status] = large;
    let what = "50,000 files: the first model request, against the first command, which waits for the snapshot";
    let pair = Pair::against(first_request, first_command);
    tables.versus_reference(what, Unit::Millis, pair, Target::Ratio(0.1));
    let what = "50,000 files: a later snapshot, against `git status`";
    let pair = Pair::against(snapshot, git_status);
    tables.versus_reference(what, Unit::Millis, pair, Target::Ratio(2.0));

    let rows = [
        ("the first model request", Unit::Millis),
        ("the first command", Unit::Millis),
        ("a later snapshot", Unit::Millis),
        ("the worker's memory", Unit::Bytes),
        ("disk", Unit::Bytes),
    ];
    for (n, (what, unit)) in rows.into_iter().enumerate() {
        let what = format!("50,000 files, against 5,000: {what}");
        tables.growth(&what, unit, [small[n], large[n]], LINEAR);
    }
    Ok(())
}

/// The five figures of the growth rows and the time of `git status`, with no earlier job's cache.
fn sample(server: &Server, project: &Scratch) -> Result<[f64; 6]> {
    let mut session = Session::quick(server, project)?;
    let mut job = session.start()?;
    let first_request = job.first_request;
    let first_command = first_request + session.turn(&mut job, shell("echo ready"), "ready")?;
    let tracked = echoes(&session, &mut job, COMMANDS)?;
    let (memory, disk) = (memory(&session.workers()), disk(&session.place.files()));
    session.finish(job)?;

    // A read-only job takes no snapshots, and any other takes two for each command.
    let mut job = session.start_with(json!({"read_only": true}))?;
    let snapshot = (tracked - echoes(&session, &mut job, COMMANDS)?) / 2.0;
    session.finish(job)?;

    let git_status = repeat(COMMANDS, |_| time(project.command("git").arg("status"), "clean"))?;
    Ok([first_request, first_command, snapshot, memory, disk, git_status])
}
