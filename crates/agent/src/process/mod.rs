//! A worker process, from its order to its exit.

pub(crate) mod children;
pub(crate) mod inherit;
pub(crate) mod job;
pub(crate) mod redact;

use std::io::{self, BufRead, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::thread::JoinHandle;
use std::{env, process, thread};

use reasonix_base::Lock;
use reasonix_control::{
    Acknowledgement, Order, Stop, WORKER_MODE, note_worker, record_result, settle,
};
use reasonix_jobs::{AboutJob, Follows, JobResult, Origin, Retention, Store, Ticket};

use self::inherit::{Inheritance, inherit};
use self::job::Job;
use crate::work::{self, Input};

/// Runs a job and exits, if the process was started as a worker.
pub fn run_worker_if_asked() {
    if env::args_os().nth(1).is_none_or(|mode| mode != WORKER_MODE) {
        return;
    }
    let accepted = accept();
    let answer: Acknowledgement = accepted.as_ref().map(drop).map_err(ToString::to_string);
    // The job goes on even if whoever asked for it is no longer listening.
    let _ = writeln!(io::stdout(), "{}", serde_json::json!(answer));
    let Ok((job, input, ticket)) = accepted else { process::exit(1) };

    let store = job.store.clone();
    let warming = run(job, input, ticket);
    if store.is_sweep_due() {
        // A first snapshot that is still being written would bring back a cache that has gone.
        let _ = warming.map(JoinHandle::join);
        let _ = store.sweep(Retention::AUTOMATIC, false, |id| settle(&store, id, None));
    }
    process::exit(0);
}

/// Reads the order and puts the job on disk.
fn accept() -> Result<(Job, Input, Ticket), Stop> {
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    let (state, order): (PathBuf, Order) = serde_json::from_str(&line)?;
    let Order { spec, settings, remarks, tethered, shared, material } = order;

    let job = Job::create(Store::at(state), spec, settings)?;
    note_worker(&job.dir)?;
    remarks.into_iter().try_for_each(|remark| job.remark(remark))?;
    if !tethered && job.spec.parent().is_none() && reasonix_sandbox::may_end_with_host() {
        job.warn(AboutJob::MayEndWithHost)?;
    }
    let mut no_sweep = None;
    let inheritance = match &job.spec.origin {
        Origin::Resume { from, instruction }
        | Origin::Member { follows: Some(Follows { from, instruction }), .. } => {
            // Until this job is published, nothing says that the earlier ones are still needed.
            no_sweep = job.spec.resumed_from().map(|_| job.store.hold_off_sweeps()).transpose()?;
            inherit(&job, from, instruction)?
        }
        _ => Inheritance::default(),
    };
    let ticket = job.store.enqueue(&job.spec, job.settings.max_parallel_jobs)?;
    job.writer.publish()?;
    drop(no_sweep);
    if tethered {
        let dismiss = job.dismisser();
        thread::spawn(move || {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            dismiss();
        });
    }
    Ok((job, Input { shared, inheritance, material }, ticket))
}

/// Returns the thread that took the first snapshot, which the job's end doesn't wait for.
fn run(mut job: Job, input: Input, ticket: Ticket) -> Option<JoinHandle<()>> {
    // The slot is kept until the job has ended, so that no more than the limit ever read as running.
    let mut slot = None;
    let worked = catch_unwind(AssertUnwindSafe(|| work(&job, input, ticket, &mut slot)))
        .unwrap_or_else(|_| {
            let log = job.dir.worker_log();
            Err(Stop::failed(format!("A bug in reasonix stopped the job. See {}.", log.display())))
        });
    let mut result = worked.unwrap_or_else(|stop| stop.into_result(String::new()));
    result.output = job.redactor.apply(result.output);
    result.error = result.error.map(|error| job.redactor.apply(error));
    // Only the log of a tracker that is gone can be closed, if it left a step open.
    job.lookout.take();
    record_result(&job.store, &job.writer, result);
    job.warming.into_inner()
}

fn work(
    job: &Job,
    input: Input,
    ticket: Ticket,
    slot: &mut Option<Lock>,
) -> Result<JobResult, Stop> {
    *slot = Some(ticket.wait(&|| job.must_stop())?.ok_or(Stop::CANCELLED)?);
    job.start()?;
    work::run(job, input)
}
