//! What a host is told when a session starts.

use jiff::{SignedDuration, Timestamp};
use reasonix_base::one_line;
use reasonix_service::Service;

const MAX_JOBS_READ: usize = 50;
const MAX_JOBS_NAMED: usize = 10;
const MAX_AGE: SignedDuration = SignedDuration::from_hours(7 * 24);

/// What the host should know at the start of a session, if anything. It reads only local files.
pub(super) fn gather(service: &Service) -> Option<String> {
    let usable = service.config().and_then(|it| it.ensure_trusted().and_then(|()| it.ensure_key()));
    let mut news: Vec<_> =
        usable.err().map(|it| format!("reasonix cannot run jobs: {it:#}")).into_iter().collect();
    let project = service.project();
    let jobs = project.iter().flat_map(|project| service.roots(Some(project)).take(MAX_JOBS_READ));
    let unseen = jobs.filter(|job| {
        job.ended().is_some_and(|at| Timestamp::now().duration_since(at) < MAX_AGE)
            && !(job.is_legacy() || job.spec.is_review())
            && !service.store().job(job.id()).is_delivered()
    });
    for job in unseen.take(MAX_JOBS_NAMED) {
        let (id, task) = (job.id(), one_line(&job.spec.prompt, 80));
        news.extend(job.result().map(|result| {
            format!(
                "The reasonix job {id} ({task:?}) ended unseen, as {}. reasonix_get_result has its \
                 result.",
                result.outcome.name()
            )
        }));
        service.store().job(id).mark_delivered();
    }
    (!news.is_empty()).then(|| news.join("\n"))
}
