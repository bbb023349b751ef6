//! From `cancel_task` until it has replied and every process of the job is gone.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use reasonix_testkit::wait_until;
use serde_json::json;

use super::{Bench, interleave};
use crate::footprint::is_running;
use crate::session::{Job, Session, millis, shell};
use crate::table::{Tables, Target, Unit};

/// A process that lasts this long was left running. The command ends by itself a little later.
const MAX_WAIT: Duration = Duration::from_secs(1);
const TARGET: Target = Target::AtMost(100.0);

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let project = bench.click.checkout()?;
    let [waiting] = interleave(&bench.servers, 9, |server| {
        let mut session = Session::quick(server, &project)?;
        let job = session.start()?;
        cancel(&mut session, &job)
    })?;
    tables.versus_baseline("Cancel while the model thinks", Unit::Millis, waiting, TARGET);

    let [running] = interleave(&bench.servers, 5, |server| {
        let mut session = Session::quick(server, &project)?;
        let job = session.start()?;
        let marker = format!("{}.started", job.id);
        job.reply(shell(&format!(": > {marker}; sleep 1.5")));
        wait_until("the command starts", || project.exists(&marker));
        cancel(&mut session, &job)
    })?;
    tables.versus_baseline("Cancel while a command runs", Unit::Millis, running, TARGET);
    Ok(())
}

fn cancel(session: &mut Session, job: &Job) -> Result<[f64; 1]> {
    // Let the job reach its wait.
    thread::sleep(Duration::from_millis(50));
    let mut processes = session.workers();
    ensure!(!processes.is_empty(), "Cannot find the job's worker in /proc.");
    let started = Instant::now();
    let reply = session.host.call("reasonix_cancel_task", json!({"job_id": job.id}));
    ensure!(reply.json["status"] == "cancelled", "The job was not cancelled: {}", reply.text);
    while started.elapsed() < MAX_WAIT {
        processes.retain(|&pid| is_running(pid));
        if processes.is_empty() {
            return Ok([millis(started.elapsed())]);
        }
        thread::sleep(Duration::from_micros(500));
    }
    Ok([f64::INFINITY])
}
