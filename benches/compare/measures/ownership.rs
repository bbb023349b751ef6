//! What it costs to watch a job's writes, and to undo them.

use std::time::Instant;

use anyhow::{Result, ensure};
use reasonix_testkit::Scratch;
use serde_json::json;

use super::Bench;
use crate::project::{commit, flush, generated, run, time};
use crate::server::Server;
use crate::session::{Session, millis, shell};
use crate::table::{Pair, Tables, Target, Unit, medians};

const ROUNDS: usize = 3;

/// A command, and the one that puts the project back for its next run.
struct Load<'a> {
    what: &'a str,
    project: &'a Scratch,
    script: String,
    reset: &'a str,
    target: f64,
}

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let (crates, empty, archived) = (rust_workspace(), generated(1, 1), generated(10_000, 3));
    let archive = empty.path("files.tar");
    run(archived.command("tar").arg("-cf").arg(&archive).arg("src"))?;
    let python_path = bench.click.python_path();
    let loads = [
        Load {
            what: "click's test suite",
            project: &bench.project,
            script: format!(
                "PYTHONPATH='{}' python3 -m pytest -q | tail -1",
                python_path.display()
            ),
            reset: "true",
            target: 1.1,
        },
        Load {
            what: "A cargo build of 12 crates",
            project: &crates,
            script: "cargo build --offline --quiet".into(),
            reset: "rm -rf target",
            target: 1.1,
        },
        Load {
            what: "Unpacking 10,000 files",
            project: &empty,
            script: "mkdir unpacked && tar -xf files.tar --no-same-owner -C unpacked".into(),
            reset: "rm -rf unpacked",
            target: 3.0,
        },
    ];
    let ours = &bench.servers.ours;
    let without_namespaces = ours.with_variable("REASONIX_NO_NAMESPACES", "1");
    for load in &loads {
        load.outside()?;
        let round =
            |_| Ok([load.outside()?, load.in_job(ours)?, load.in_job(&without_namespaces)?]);
        let [outside, with, without] =
            medians(&(0..ROUNDS).map(round).collect::<Result<Vec<_>>>()?);
        for (mode, inside) in [("", with), (" without namespaces", without)] {
            let what = format!("{}: a job's turn{mode}, against a plain shell", load.what);
            let pair = Pair::against(inside, outside);
            tables.versus_reference(&what, Unit::Millis, pair, Target::Ratio(load.target));
        }
    }

    let project = generated(5_000, 3);
    let rounds = (0..ROUNDS).map(|_| undo_and_checkout(ours, &project));
    let [undo, checkout] = medians(&rounds.collect::<Result<Vec<_>>>()?);
    let what = "Undoing 5,000 files, against `git checkout` of them";
    tables.versus_reference(what, Unit::Millis, Pair::against(undo, checkout), Target::Ratio(5.0));
    Ok(())
}

impl Load<'_> {
    fn outside(&self) -> Result<f64> {
        time(self.project.command("bash").args(["-c", &self.prepare()?]), "finished")
    }

    fn in_job(&self, server: &Server) -> Result<f64> {
        let script = self.prepare()?;
        let mut session = Session::quick(server, self.project)?;
        let mut job = session.start()?;
        // The first command also probes the system, once for the job.
        session.turn(&mut job, shell("echo ready"), "ready")?;
        let time = session.turn(&mut job, shell(&script), "finished")?;
        session.finish(job).map(|_| time)
    }

    fn prepare(&self) -> Result<String> {
        run(self.project.command("sh").args(["-c", self.reset]))?;
        flush(self.project);
        Ok(format!("{} && echo finished", self.script))
    }
}

/// Crates that need no download, each using the one before.
fn rust_workspace() -> Scratch {
    let project = Scratch::with_git();
    project.write("Cargo.toml", "[workspace]\nmembers = [\"part*\"]\nresolver = \"3\"\n");
    for n in 0..12_usize {
        let uses = n.checked_sub(1).map(|it| format!("part{it} = {{ path = \"../part{it}\" }}"));
        let package = format!("[package]\nname = \"part{n}\"\nedition = \"2024\"\n");
        let manifest = format!("{package}[dependencies]\n{}\n", uses.unwrap_or_default());
        let function = |it| {
            format!(
                "pub fn count{it}(text: &str) -> std::collections::BTreeMap<[u8; {it}], usize> {{\n\
                 text.bytes().map(|byte| [byte; {it}]).zip(0..).collect()\n}}\n"
            )
        };
        project.write(format!("part{n}/Cargo.toml"), manifest);
        project.write(format!("part{n}/src/lib.rs"), (1..4).map(function).collect::<String>());
    }
    commit(&project);
    project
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
