//! What it costs to undo a job that changed many files, and one in a project with a long log.

use std::time::Instant;

use anyhow::{Result, ensure};
use reasonix_testkit::Scratch;
use serde_json::json;

use super::{Bench, FLAT, repeat};
use crate::project::{flush, generated, run, time};
use crate::server::Server;
use crate::session::{Session, millis, shell};
use crate::table::{Pair, Tables, Target, Unit, medians};

const ROUNDS: usize = 3;
const SAMPLES: usize = 15;

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let project = generated(5_000, 3);
    let rounds = (0..ROUNDS).map(|_| undo_and_checkout(&bench.servers.ours, &project));
    let [undo, checkout] = medians(&rounds.collect::<Result<Vec<_>>>()?);
    let what = "Undoing 5,000 files, against `git checkout` of them";
    tables.versus_reference(what, Unit::Millis, Pair::against(undo, checkout), Target::Ratio(5.0));

    let times = undo_after(&bench.servers.ours, [10, 10_000])?;
    tables.growth(
        "An undo with 10,000 operations in the log, against 10",
        Unit::Millis,
        times,
        FLAT,
    );
    Ok(())
}

/// The time of an undo once the log has each number of operations. All are of the job that is undone.
fn undo_after(server: &Server, sizes: [usize; 2]) -> Result<[f64; 2]> {
    let project = generated(20, 3);
    let mut session = Session::quick(server, &project)?;
    let mut job = session.start()?;
    session.turn(&mut job, shell("echo x > added && echo finished"), "finished")?;
    let id = job.id.clone();
    session.finish(job)?;
    let mut undo_and_apply = |_| {
        let mut timed = |action: &str| {
            let started = Instant::now();
            let moved =
                session.host.call("reasonix_changes", json!({"job_id": id, "action": action}));
            ensure!(moved["files"] == json!(["added"]), "The {action} failed: {}", moved.text);
            Ok(millis(started.elapsed()))
        };
        let undo = timed("undo")?;
        timed("apply").map(|_| undo)
    };
    let (mut times, mut logged) = ([0.0; 2], 0);
    for (time, size) in times.iter_mut().zip(sizes) {
        repeat((size - logged) / 2, &mut undo_and_apply)?;
        *time = repeat(SAMPLES, &mut undo_and_apply)?;
        logged = size + 2 * SAMPLES;
    }
    Ok(times)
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
