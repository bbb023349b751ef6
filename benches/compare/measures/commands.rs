//! What the sandbox adds to a command: to one that does nothing, and to real work whose writes it watches.

use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result};
use reasonix_testkit::{Reply, Scratch};
use serde_json::json;

use super::{Bench, interleave, repeat};
use crate::project::{commit, flush, run, time};
use crate::server::{Server, find_program};
use crate::session::{Job, Session, shell};
use crate::table::{Pair, Tables, Target, Unit, medians};

const ROUNDS: usize = 3;
/// Real work varies by more than the tenth that its target allows.
const WORK_ROUNDS: usize = 9;
const LIMIT_ROUNDS: usize = 21;
const COMMANDS: usize = 15;
const SANDBOX: Target = Target::AtMost(15.0);

/// Median milliseconds in one job.
struct Sample {
    command: f64,
    /// A turn that runs nothing.
    turn: f64,
    has_namespaces: bool,
}

/// A command that is timed in a job and outside one.
struct Work {
    what: &'static str,
    script: &'static str,
    /// Run outside the job before each timing.
    reset: &'static str,
    target: Target,
}

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let (project, ours) = (&bench.project, &bench.servers.ours);
    let whole = |server: &Server| Ok([sample(server, project)?.command]);
    let [whole] = interleave(&bench.servers, ROUNDS, whole)?;
    tables.versus_baseline(
        "A turn that runs `echo`; ours has a sandbox",
        Unit::Millis,
        whole,
        Target::None,
    );

    let mut sandboxes = vec![("without", ours.with_variable("REASONIX_NO_NAMESPACES", "1"))];
    if sample(ours, project)?.has_namespaces {
        sandboxes.insert(0, ("with", ours.clone()));
    } else {
        tables.note("The sandbox with namespaces was skipped: this system forbids them.");
    }
    let bash = find_program("bash").context("bash is not on the PATH.")?;
    for (with, server) in &sandboxes {
        let rounds = (0..ROUNDS).map(|_| {
            let bare =
                repeat(COMMANDS, |_| time(project.command(&bash).args(["-c", "echo 1"]), "1"))?;
            let ours = sample(server, project)?;
            Ok([ours.command - ours.turn - bare, bare])
        });
        let [added, bare] = medians(&rounds.collect::<Result<Vec<_>>>()?);
        let what = format!("What the sandbox adds to a bare `bash -c`, {with} namespaces");
        tables.versus_reference(&what, Unit::Millis, Pair::against(added, bare), SANDBOX);
    }

    for (project, work) in [unpacking()?, cargo_build(), click_suite(bench)?] {
        for (with, server) in &sandboxes {
            let rounds = (0..WORK_ROUNDS).map(|_| inside_and_outside(server, &project, &work));
            let [inside, outside] = medians(&rounds.collect::<Result<Vec<_>>>()?);
            let what = format!("{} in a job, {with} namespaces, and outside", work.what);
            tables.versus_reference(
                &what,
                Unit::Millis,
                Pair::against(inside, outside),
                work.target,
            );
        }
    }
    Ok(())
}

/// What measuring a command's memory adds. A limit above the machine's memory is never measured.
pub(super) fn memory_limit(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let (project, work) = cargo_build();
    // Without namespaces each sample reads all of /proc, so this is the dearer case.
    let limited = bench.servers.ours.with_variable("REASONIX_NO_NAMESPACES", "1");
    let unlimited = Server { settings: "command_memory_mb = 4000000000", ..limited.clone() };
    let servers = Pair { ours: limited, other: Some(unlimited) };
    let [build] = interleave(&servers, LIMIT_ROUNDS, |it| Ok([inside(it, &project, &work)?]))?;
    let what = "A cargo build under the default `command_memory_mb`, and with no limit";
    tables.versus_reference(what, Unit::Millis, build, Target::Ratio(1.02));
    Ok(())
}

impl Work {
    /// Resets the project, and returns the script, which says when it has succeeded.
    fn prepare(&self, project: &Scratch) -> Result<String> {
        run(project.command("bash").args(["-c", self.reset]))?;
        flush(project);
        Ok(format!("{} && echo finished", self.script))
    }
}

/// Milliseconds in a job, and for the bare command.
fn inside_and_outside(server: &Server, project: &Scratch, work: &Work) -> Result<[f64; 2]> {
    let script = work.prepare(project)?;
    let mut bare = project.command("bash");
    // A job's commands always get these, and the first decides whether Python compiles anew.
    bare.env("PYTHONDONTWRITEBYTECODE", "1")
        .env("CI", "true")
        .envs(server.variables.iter().cloned());
    let outside = time(bare.args(["-c", &script]), "finished")?;
    Ok([inside(server, project, work)?, outside])
}

/// Milliseconds for the whole turn, with the recording of what changed.
fn inside(server: &Server, project: &Scratch, work: &Work) -> Result<f64> {
    let script = work.prepare(project)?;
    let mut session = Session::quick(server, project)?;
    let mut job = session.start()?;
    // The first command also probes the system, once for the job.
    echoes(&session, &mut job, 1)?;
    let inside = session.turn(&mut job, shell(&script), "finished")?;
    session.finish(job).map(|_| inside)
}

fn unpacking() -> Result<(Scratch, Work)> {
    let project = Scratch::with_git();
    for file in 0..10_000 {
        project.write(format!("data/group{}/{file}.txt", file / 50), file.to_string().repeat(200));
    }
    run(project.command("bash").args(["-c", "tar -cf ../data.tar data && rm -r data"]))?;
    commit(&project);
    let (script, reset) = ("tar -xf ../data.tar", "rm -rf data");
    Ok((
        project,
        Work { what: "Unpacking 10,000 files", script, reset, target: Target::Ratio(3.0) },
    ))
}

/// A workspace of eight generated crates, built from nothing.
fn cargo_build() -> (Scratch, Work) {
    let project = Scratch::with_git();
    project.write("Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['crates/*']\n");
    for name in (0..8).map(|number| format!("part{number}")) {
        let mut source = String::new();
        for n in 0..40 {
            let _ = writeln!(
                source,
                "#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)] pub struct Key{n}(String);\n\
                 pub fn largest{n}(keys: &[Key{n}]) -> String {{ format!(\"{{:?}}\", keys.iter().cloned().max()) }}"
            );
        }
        let manifest = format!("[package]\nname = '{name}'\nedition = '2021'\n");
        project.write(format!("crates/{name}/Cargo.toml"), manifest);
        project.write(format!("crates/{name}/src/lib.rs"), source);
    }
    commit(&project);
    project.write(".git/info/exclude", "target/\nCargo.lock\n");
    let (script, reset) = ("cargo build --quiet --offline", "rm -rf target");
    (project, Work { what: "A cargo build", script, reset, target: Target::Ratio(1.1) })
}

fn click_suite(bench: &Bench) -> Result<(Scratch, Work)> {
    // The pager's tests need `less`.
    let script = "python3 -m pytest -q -k 'not test_echo_via_pager'";
    let work =
        Work { what: "click's test suite", script, reset: "true", target: Target::Ratio(1.1) };
    Ok((bench.click.checkout()?, work))
}

fn sample(server: &Server, project: &Scratch) -> Result<Sample> {
    let mut session = Session::quick(server, project)?;
    let mut job = session.start()?;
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
