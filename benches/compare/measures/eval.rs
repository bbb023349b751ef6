//! How `reasonix eval` grows with its tasks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use anyhow::{Result, ensure};
use reasonix_testkit::{MockModel, Reply, Scratch};
use serde_json::{Value, json};

use super::{Bench, LINEAR};
use crate::footprint::{disk, files_in};
use crate::project::generated;
use crate::session::millis;
use crate::table::{Tables, Unit};

const TASKS: [usize; 2] = [2, 20];

const SUITE: &str = "for test in tests/test_*.sh; do . ./$test || exit; done";

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let project = generated(200, 3);
    for package in 0..200 {
        project
            .write(format!("node_modules/package{package}/index.js"), "// A module.\n".repeat(100));
    }
    project.write(".git/info/exclude", "node_modules\n");
    for task in 0..TASKS[1] {
        project.write(format!("features/{task}"), "on\n");
        project.write(format!("tests/test_{task}.sh"), format!("test -s features/{task}\n"));
        project.commit(&format!("Turn on <{task}>"));
    }
    let (small, large) = (sample(bench, &project, TASKS[0])?, sample(bench, &project, TASKS[1])?);
    let rows =
        [("time", Unit::Millis), ("disk at its peak", Unit::Bytes), ("disk kept", Unit::Bytes)];
    for (n, (what, unit)) in rows.into_iter().enumerate() {
        let what = format!("An eval of 20 tasks, against 2: {what}");
        tables.growth(&what, unit, [small[n], large[n]], LINEAR);
    }
    Ok(())
}

/// The time and the disk of an evaluation with nothing cached, in which every task is solved.
fn sample(bench: &Bench, project: &Scratch, tasks: usize) -> Result<[f64; 3]> {
    let home = Scratch::without_git();
    let (state, peak) = (home.home(), Arc::new(AtomicU64::new(0)));
    let (seen, watched) = (peak.clone(), state.clone());
    let model = MockModel::with(move |request| {
        if request.turn() > 0 {
            seen.fetch_max(disk(&files_in(&watched)) as u64, Ordering::Relaxed);
            return Reply::text("Done.");
        }
        let asked = request.task().split_once("Turn on <").and_then(|(_, it)| it.split_once('>'));
        let path = format!("features/{}", asked.map_or("", |(task, _)| task));
        Reply::call("write_file", json!({"path": path, "content": "on\n"}))
    })
    .without_checks();
    let home = home.using(&model);
    let mut eval = home.command(&bench.servers.ours.program);
    eval.args(["eval", "--json", "--verify", SUITE, "--last", &tasks.to_string()]);

    let started = Instant::now();
    let output = eval.current_dir(project.project()).output()?;
    let time = millis(started.elapsed());

    ensure!(output.status.success(), "eval failed: {}", String::from_utf8_lossy(&output.stderr));
    let report: Value = serde_json::from_slice(&output.stdout)?;
    ensure!(report["settings"][0]["solved"] == tasks, "Not all were solved: {report}");
    Ok([time, peak.load(Ordering::Relaxed) as f64, disk(&files_in(&state))])
}
