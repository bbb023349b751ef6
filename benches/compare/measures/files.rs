//! What the size of the tree costs a job.

use anyhow::Result;
use reasonix_testkit::{Reply, Scratch};
use serde_json::json;

use super::{Bench, FLAT, repeat};
use crate::footprint::{disk, memory};
use crate::project::{generated, time};
use crate::server::Server;
use crate::session::{Job, Session, shell};
use crate::table::{Pair, Tables, Target, Unit, medians};

const ROUNDS: usize = 9;
const COMMANDS: usize = 9;
const NAMES_A_TEST: &str = "printf 'TAP version 13\\n1..1\\nok 1 - passes\\n'";

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let projects = [generated(500, 3), generated(50_000, 3)];
    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (project, samples) in projects.iter().zip(&mut samples) {
            samples.push(sample(&bench.servers.ours, project)?);
        }
    }
    let [small, large] = samples.map(|samples| medians(&samples));
    let rows = [
        ("the first model request", Unit::Millis, FLAT),
        ("the first edit", Unit::Millis, FLAT),
        ("the same after a `verify` that names no test", Unit::Millis, Target::None),
        ("a turn whose command writes a file", Unit::Millis, FLAT),
        ("the worker's memory", Unit::Bytes, FLAT),
        ("disk", Unit::Bytes, FLAT),
    ];
    for (n, (what, unit, target)) in rows.into_iter().enumerate() {
        let what = format!("50,000 files, against 500: {what}");
        tables.versus_reference(&what, unit, Pair::against(large[n], small[n]), target);
    }

    let project = &projects[1];
    let git_status = repeat(COMMANDS, |_| time(project.command("git").arg("status"), "clean"))?;
    let pair = Pair::against(unwatched_turn(&bench.servers.ours, project)?, git_status);
    let what = "50,000 files where writes can't be watched: a command's turn, against `git status`";
    tables.versus_reference(what, Unit::Millis, pair, Target::Ratio(3.0));
    let unconfined = Server { settings: "sandbox = \"off\"", ..bench.servers.ours.clone() };
    let pair = Pair::against(unwatched_turn(&unconfined, project)?, git_status);
    let what = "The same without a sandbox, as on Windows, where the project is backed up too";
    tables.versus_reference(what, Unit::Millis, pair, Target::None);
    Ok(())
}

/// The figures of the rows, with no earlier job's cache.
fn sample(server: &Server, project: &Scratch) -> Result<[f64; 6]> {
    let (mut session, job, unnamed) = first_edit(server, project, "true")?;
    session.finish(job)?;
    drop(session);
    project.git(&["checkout", "--", "src/part0/group0"]);

    let (mut session, mut job, named) = first_edit(server, project, NAMES_A_TEST)?;
    let first_request = job.first_request;
    let command = writing_turn(&session, &mut job)?;
    let (memory, disk) = (memory(&session.workers()), disk(&session.place.files()));
    session.finish(job)?;
    project.git(&["checkout", "--", "src/part0/group0"]);
    Ok([first_request, named, unnamed, command, memory, disk])
}

/// An edit waits for the check that runs first, and for the search for secrets.
fn first_edit(server: &Server, project: &Scratch, verify: &str) -> Result<(Session, Job, f64)> {
    let mut session = Session::quick(server, project)?;
    let mut job = session.start_with(json!({"verify": verify}))?;
    let edit =
        json!({"path": "src/part0/group0/m0.py", "search": "module_0_name", "replace": "edited"});
    let time = session.turn(&mut job, Reply::call("edit_file", edit), "m0.py")?;
    Ok((session, job, time))
}

/// A turn whose command writes a file, after a first that waits for the shadow to be filled.
fn unwatched_turn(server: &Server, project: &Scratch) -> Result<f64> {
    let mut session = Session::quick(&server.unwatched(), project)?;
    let mut job = session.start_with(json!({}))?;
    session.turn(&mut job, shell("echo $((6 * 7))"), "42")?;
    let time = writing_turn(&session, &mut job)?;
    session.finish(job).map(|_| time)
}

fn writing_turn(session: &Session, job: &mut Job) -> Result<f64> {
    repeat(COMMANDS, |n| {
        let script = format!("echo $((1000 + {n})) | tee -a src/part0/group0/m1.py");
        session.turn(job, shell(&script), &(1000 + n).to_string())
    })
}
