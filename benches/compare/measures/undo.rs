//! What it costs to undo a job that changed many files.

use std::time::Instant;

use anyhow::{Result, ensure};
use reasonix_testkit::Scratch;
use serde_json::json;

use super::Bench;
use crate::project::{flush, generated, run, time};
use crate::server::Server;
use crate::session::{Session, millis, shell};
use crate::table::{Pair, Tables, Target, Unit, medians};

const ROUNDS: usize = 3;

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let project = generated(5_000, 3);
    let rounds = (0..ROUNDS).map(|_| undo_and_checkout(&bench.servers.ours, &project));
    let [undo, checkout] = medians(&rounds.collect::<Result<Vec<_>>>()?);
    let what = "Undoing 5,000 files, against `git checkout` of them";
    tables.versus_reference(what, Unit::Millis, Pair::against(undo, checkout), Target::Ratio(5.0));
    Ok(())
}

fn undo_and_checkout(server: &Server, project: &Scratch) -> Result<[f64; 2]> {
    const EDIT: &str = "find src -name '*.py' | xargs sed -i s/retries/tries/ && echo finished";
    let mut session = Session::quick(server, project)?;
    let mut job = session.start()?;
    session.turn(&mut job, shell(EDIT), "finished")?;
    let id = job.id.clone();
    session.finish(job)?;
    flush(project);
    let started = Instant::now();
    let undone = session.host.call("reasonix_changes", json!({"job_id": id, "action": "undo"}));
    let undo = millis(started.elapsed());
    ensure!(project.git(&["status", "--porcelain"]).is_empty(), "Undo failed: {}", undone.text);

    run(project.command("sh").args(["-c", EDIT]))?;
    flush(project);
    Ok([undo, time(project.command("git").args(["checkout", "--", "src"]), "")?])
}
