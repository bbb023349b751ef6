//! Starting a server, and starting a job.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use reasonix_testkit::{Reply, Scratch};
use serde_json::json;

use super::{Bench, interleave};
use crate::project::flush;
use crate::server::Server;
use crate::session::{Place, Session, millis};
use crate::table::{Pair, Tables, Target, Unit};

const OLD_JOBS: usize = 5_000;

pub(super) fn measure(bench: &Bench, tables: &mut Tables) -> Result<()> {
    let mut row = |what, pair, most| tables.versus_baseline(what, Unit::Millis, pair, most);
    let open = |server| Used::open(bench, server);
    let Pair { ours, other } = &bench.servers;
    let mut used = Pair { ours: open(ours)?, other: other.as_ref().map(open).transpose()? };
    let spawn = |used: &Used| Ok([spawn_to_tools(&used.session.place)?]);

    let [fresh] = interleave(&used, 31, spawn)?;
    row("Spawn to `tools/list`", fresh, Target::Ratio(0.1));
    for used in [&mut used.ours].into_iter().chain(&mut used.other) {
        used.age()?;
    }
    let [aged] = interleave(&used, 15, spawn)?;
    row("The same with 5,000 old jobs", aged, Target::Ratio(0.03));
    drop(used);

    let [first_request] = interleave(&bench.servers, 21, |server| {
        let mut session = Session::quick(server, &bench.project)?;
        let job = session.start()?;
        let time = job.first_request;
        session.finish(job).map(|_| [time])
    })?;
    row("`start_task` to the first model request", first_request, Target::Ratio(0.25));
    Ok(())
}

fn spawn_to_tools(place: &Place) -> Result<f64> {
    let mut command = place.command();
    let started = Instant::now();
    let mut host = place.connect(&mut command);
    let tools = host.tools();
    let time = millis(started.elapsed());
    ensure!(!tools.is_empty(), "The server lists no tools.");
    Ok(time)
}

/// A server with a project of its own, which it can fill with old jobs.
struct Used {
    session: Session,
    project: Scratch,
}

impl Used {
    fn open(bench: &Bench, server: &Server) -> Result<Self> {
        let project = bench.click.checkout()?;
        Ok(Self { session: Session::quick(server, &project)?, project })
    }

    /// Runs one small job and copies its files, so that the old jobs are in the server's own format.
    fn age(&mut self) -> Result<()> {
        let session = &mut self.session;
        let mut job = session.start()?;
        let id = job.id.clone();
        session.turn(&mut job, Reply::call("read_file", json!({"path": "README.md"})), "Click")?;
        session.finish(job)?;
        session.wait_for_workers_to_exit();

        let is_of_job = |file: &PathBuf| file.to_string_lossy().contains(&id);
        for file in session.place.files().into_iter().filter(is_of_job) {
            multiply(&file, &id, 1..OLD_JOBS)?;
        }
        let last = json!({"job_id": numbered(&id, OLD_JOBS - 1)});
        let status = session.host.call("reasonix_get_status", last);
        ensure!(
            status.json["status"] == "completed",
            "A copied job is unreadable: {}",
            status.text
        );
        flush(&self.project);
        Ok(())
    }
}

fn multiply(file: &Path, id: &str, numbers: Range<usize>) -> Result<()> {
    let text = String::from_utf8_lossy(&fs::read(file)?).into_owned();
    for copy in numbers.map(|number| numbered(id, number)) {
        let path = PathBuf::from(file.to_string_lossy().replace(id, &copy));
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        fs::write(path, text.replace(id, &copy))?;
    }
    Ok(())
}

fn numbered(id: &str, number: usize) -> String {
    format!("{id}{number:04}")
}
