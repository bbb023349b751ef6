//! The memory of a server and its jobs while they wait for the model.

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::{Bench, LINEAR, interleave};
use crate::footprint::memory;
use crate::server::Server;
use crate::session::Session;
use crate::table::{Tables, Target, Unit};

/// Time for whatever a worker does in the background at first.
const SETTLE: Duration = Duration::from_millis(500);

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    // By default 12 of our 20 would wait in the queue, where they take less.
    let servers =
        bench.servers.map(|it| Server { settings: "max_parallel_jobs = 20", ..it.clone() });
    let [two, twenty] = interleave(&servers, 3, |server| {
        let mut session = Session::quick(server, &bench.project)?;
        let (mut jobs, mut sizes) = (Vec::new(), [0.0; 2]);
        for (count, size) in [2, 20].into_iter().zip(&mut sizes) {
            while jobs.len() < count {
                jobs.push(session.start()?);
            }
            thread::sleep(SETTLE);
            let processes = session.place.processes();
            ensure!(processes.contains(&session.host.pid()), "Cannot find the server in /proc.");
            *size = memory(&processes);
        }
        jobs.into_iter().try_for_each(|job| session.finish(job).map(drop))?;
        Ok(sizes)
    })?;
    let what = "Memory (PSS) of a server with 20 waiting jobs";
    tables.versus_baseline(what, Unit::Bytes, twenty, Target::Ratio(0.2));
    tables.growth(
        "20 waiting jobs, against 2: memory",
        Unit::Bytes,
        [two.ours, twenty.ours],
        LINEAR,
    );
    Ok(())
}
