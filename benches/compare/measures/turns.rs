//! The overhead of a turn, and how a job grows with its turns.

use anyhow::Result;
use reasonix_testkit::{Reply, Scratch};
use serde_json::json;

use super::{Bench, FLAT, LINEAR, interleave};
use crate::footprint::{disk, memory};
use crate::project::generated;
use crate::server::Server;
use crate::session::{Job, Session};
use crate::table::{Tables, Target, Unit, median, medians};

const FILE: &str = "counter.txt";

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let project = bench.click.checkout()?;
    // The Node server stops at 50 turns.
    let [edit, read] = interleave(&bench.servers, 7, |server| {
        let (mut session, mut job) = begin(server, &project)?;
        let times = (0..20).map(|count| {
            let [edit, read] = edit_and_read(count)
                .map(|(call, expected)| session.turn(&mut job, call, &expected));
            Ok([edit?, read?])
        });
        let times = medians(&times.collect::<Result<Vec<_>>>()?);
        session.finish(job).map(|_| times)
    })?;
    tables.versus_baseline("A turn that reads a small file", Unit::Millis, read, Target::None);
    tables.versus_baseline("A turn that edits it", Unit::Millis, edit, Target::None);

    let server = Server {
        settings: "max_tool_iterations = 2000\nmax_cost = 1000",
        ..bench.servers.ours.clone()
    };
    // A tiny project, so that the size of its snapshot hides no growth.
    let project = generated(1, 1);
    let runs = (0..3).map(|_| long_job(&server, &project)).collect::<Result<Vec<_>>>()?;
    let rows = [
        // Every request holds the whole conversation, so the bytes sent grow with its square.
        ("time for each MB sent", Unit::Millis, FLAT),
        ("the worker's memory", Unit::Bytes, FLAT),
        ("disk", Unit::Bytes, LINEAR),
    ];
    for (column, (what, unit, target)) in rows.into_iter().enumerate() {
        let sizes = [0, 1].map(|size| median(runs.iter().map(|run| run[size][column])));
        tables.growth(&format!("1,000 turns, against 100: {what}"), unit, sizes, target);
    }
    Ok(())
}

/// Time for each MB sent, memory and added disk after 100 turns and after 1,000.
fn long_job(server: &Server, project: &Scratch) -> Result<Vec<[f64; 3]>> {
    let (mut session, mut job) = begin(server, project)?;
    let (mut time, mut sent, mut sizes) = (0.0, 0, Vec::new());
    let used = || disk(&session.place.files());
    let at_first = used();
    for counts in [0..50, 50..500] {
        for count in counts {
            for (call, expected) in edit_and_read(count) {
                time += session.turn(&mut job, call, &expected)?;
                sent += session.model.mock.last_request().body().len();
            }
        }
        sizes.push([time / (sent as f64 / 1e6), memory(&session.workers()), used() - at_first]);
    }
    session.finish(job).map(|_| sizes)
}

fn begin(server: &Server, project: &Scratch) -> Result<(Session, Job)> {
    project.write(FILE, "count = 0;\n");
    let mut session = Session::quick(server, project)?;
    let job = session.start()?;
    Ok((session, job))
}

/// Two turns, each with what its result must hold.
fn edit_and_read(count: usize) -> [(Reply, String); 2] {
    let (old, new) = (format!("count = {count};"), format!("count = {};", count + 1));
    let edit = Reply::call("edit_file", json!({"path": FILE, "search": old, "replace": new}));
    let read = Reply::call("read_file", json!({"path": FILE}));
    [(edit, FILE.into()), (read, new)]
}
