//! How a server grows with the jobs that it has run.

use std::time::Instant;

use anyhow::Result;

use super::{Bench, FLAT, LINEAR};
use crate::footprint::{disk, memory};
use crate::project::generated;
use crate::session::{Session, millis, shell};
use crate::table::{Tables, Unit};

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    // A tiny project, so that the size of its snapshot hides no growth.
    let project = generated(1, 1);
    let mut session = Session::quick(&bench.servers.ours, &project)?;
    let (mut time, mut sizes) = (0.0, Vec::new());
    for jobs in [0..20, 20..200] {
        let started = Instant::now();
        for _ in jobs {
            let mut job = session.start()?;
            session.turn(&mut job, shell("echo ready"), "ready")?;
            session.finish(job)?;
        }
        time += millis(started.elapsed());
        session.wait_for_workers_to_exit();
        sizes.push([time, memory(&[session.host.pid()]), disk(&session.place.files())]);
    }
    let rows = [
        ("time", Unit::Millis, LINEAR),
        ("the server's memory", Unit::Bytes, FLAT),
        ("disk", Unit::Bytes, LINEAR),
    ];
    for (n, (what, unit, target)) in rows.into_iter().enumerate() {
        let what = format!("200 jobs in a row, against 20: {what}");
        tables.growth(&what, unit, [sizes[0][n], sizes[1][n]], target);
    }
    Ok(())
}
