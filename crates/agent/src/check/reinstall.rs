//! Without a sandbox, a command such as `pip install . && pytest` puts whatever its copy holds in the
//! user's environment. So the last run must be on the job's own files, and not on old or altered ones.

use reasonix_control::Stop;
use reasonix_jobs::AboutCheck;

use super::run::Checked;
use crate::process::job::Job;

/// Makes that last `run`, whose result doesn't count, even if the job's time is up. A cancel must end
/// every command at once, so then the host is told.
pub(super) fn after_altered_runs(
    job: &Job,
    run: impl FnOnce() -> Result<Checked, Stop>,
) -> Result<(), Stop> {
    if reasonix_sandbox::probe(job.settings.sandbox).is_confined() {
        return Ok(());
    }
    let is_finished = job.in_overtime(|| {
        let checked = job.ensure_running().and_then(|()| run());
        checked.is_ok_and(|it| it.infra_failure.is_none()) && !job.must_stop()
    });
    if is_finished { Ok(()) } else { job.warn(AboutCheck::NotReinstalled) }
}
