//! Lets any reader enforce the time limit of a worker that is too frozen to do so itself.
//!
//! The modification time of a file says when the job's time is up. A healthy worker keeps moving
//! it, since its own clock stops while the machine sleeps, and since ending a job takes time too.

use std::fs::{self, File};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use reasonix_base::replace_private_file;
use reasonix_jobs::{JobDir, Result};

const FILE: &str = "deadline";
const RENEWAL: Duration = Duration::from_millis(250);

/// File systems cannot store every time, and a renewal moves it on anyway.
const MAX_TIME_AHEAD: Duration = Duration::from_hours(24);

/// Keeps the deadline true for as long as this process runs.
pub fn keep(dir: &JobDir, limit: Duration) -> Result<()> {
    let (path, started) = (dir.file(FILE), Instant::now());
    replace_private_file(&path, b"")?;
    let renew = move || {
        let deadline =
            SystemTime::now() + limit.saturating_sub(started.elapsed()).min(MAX_TIME_AHEAD);
        File::options().write(true).open(&path)?.set_modified(deadline)
    };
    if renew().is_err() {
        // A deadline that cannot be moved would get a healthy worker killed.
        let _ = fs::remove_file(dir.file(FILE));
        return Ok(());
    }
    thread::spawn(move || {
        loop {
            thread::sleep(RENEWAL);
            let _ = renew();
        }
    });
    Ok(())
}

/// Whether the job's time has been up for a while, with no word from its worker.
pub(crate) fn has_lapsed(dir: &JobDir) -> bool {
    let deadline = fs::metadata(dir.file(FILE)).and_then(|file| file.modified());
    deadline.is_ok_and(|deadline| deadline.elapsed().is_ok_and(|since| since > 4 * RENEWAL))
}
