//! Brings the jobs of formats 1 and 2 up to format 3, once, on disk. No other code knows them.
//!
//! Those formats copied steps from job to job, and noted in each journal where its changes were.
//! Here each step stays with the job that made it, the others are noted as building on that job, and
//! the project's log is told where each patch is. That takes a whole project at once.
//!
//! A kill at any point is harmless. The log is written first, from files that are still as they
//! were, and then each job is [rewritten](files) in one step.

mod fields;
mod files;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use jiff::Timestamp;
use reasonix_base::Lock;
use reasonix_changes::{Action, Position, Side};

use self::files::OldJob;
use crate::error::Result;
use crate::{BasePatch, JobId, Origin, Record, Store, Work};

impl Store {
    /// Migrates the project of this job, but for what an older release is still at work on.
    pub(crate) fn migrate(&self, id: &JobId) -> Result<()> {
        let _alone = Lock::take(&self.path().join("migrate.lock"))?;
        let Some(asked) = files::read(&self.job(id))?.filter(|job| job.is_old) else {
            return Ok(());
        };
        if asked.is_busy {
            return Ok(());
        }
        let mut jobs = BTreeMap::new();
        for id in self.ids(Some(&asked.record.spec.project)) {
            // A job that cannot be read says so when it is asked for.
            jobs.extend(files::read(&self.job(&id)).ok().flatten().map(|job| (id, job)));
        }
        jobs.insert(id.clone(), asked);
        let project = ProjectJobs { jobs };

        let busy = project.jobs.values().filter(|job| job.is_old && job.is_busy);
        let in_use: BTreeSet<_> = busy.flat_map(|job| project.relatives(&job.record)).collect();
        let is_due = |id: &JobId| project.jobs[id].is_old && !in_use.contains(id);
        for (id, (position, by)) in project.positions().into_iter().filter(|(id, _)| is_due(id)) {
            let spec = &project.jobs[id].record.spec;
            let (log, patch) = (self.log(&spec.project), self.patch(spec));
            if log.history(&patch)?.next().is_none() {
                let action = if position.side == Side::In { Action::Apply } else { Action::Undo };
                log.declare(action, by.as_str(), &[(&patch, position)])?;
            }
        }
        for (id, job) in project.jobs.iter().filter(|(id, _)| is_due(id)) {
            let base = project
                .base(job)
                .map(|job| BasePatch { job: job.clone(), without: BTreeSet::new() });
            files::rewrite(
                &self.job(id),
                &base.collect::<Vec<_>>(),
                project.own_steps(job).as_ref(),
            )?;
        }
        Ok(())
    }
}

struct ProjectJobs {
    jobs: BTreeMap<JobId, OldJob>,
}

impl ProjectJobs {
    /// A job, and all below it.
    fn family<'a>(&'a self, id: &JobId) -> Vec<&'a JobId> {
        let Some((id, job)) = self.jobs.get_key_value(id) else { return Vec::new() };
        job.record.children.iter().flat_map(|child| self.family(child)).chain([id]).collect()
    }

    /// The jobs that this one resumes, directly or not, with all their descendants.
    fn ancestors<'a>(&'a self, job: &Record) -> BTreeSet<&'a JobId> {
        let from = job.spec.resumed_from().and_then(|from| self.jobs.get(from));
        let root = from.and_then(|from| self.jobs.get(from.record.spec.root()));
        root.map_or_else(BTreeSet::new, |OldJob { record, .. }| {
            self.ancestors(record).into_iter().chain(self.family(record.id())).collect()
        })
    }

    /// All that the worker of a job may still read or write.
    fn relatives<'a>(&'a self, job: &'a Record) -> BTreeSet<&'a JobId> {
        let root = self.jobs.get(job.spec.root()).map_or(job, |root| &root.record);
        self.ancestors(root).into_iter().chain(self.family(root.id())).chain([job.id()]).collect()
    }

    /// The steps in a job's log that it made itself. `None` for a batch, whose log only repeats
    /// what its tasks did, unless clean-up has removed one of those.
    fn own_steps(&self, job: &OldJob) -> Option<HashSet<u64>> {
        let OldJob { record, steps, .. } = job;
        if matches!(record.spec.work, Work::Batch(_))
            && record.kept_members().all(|task| self.jobs.contains_key(task))
        {
            return None;
        }
        let sources = self.ancestors(record).into_iter().chain(self.family(record.id()));
        let sources: Vec<_> =
            sources.filter(|id| *id != record.id()).map(|id| &self.jobs[id]).collect();
        let is_own = |step: &&u64| !sources.iter().any(|source| source.steps.contains(step));
        Some(steps.iter().filter(is_own).copied().collect())
    }

    /// The jobs whose steps were copied into this one's log when it began.
    fn base<'a>(&'a self, job: &'a OldJob) -> impl Iterator<Item = &'a JobId> {
        self.ancestors(&job.record).into_iter().filter(|id| {
            self.own_steps(&self.jobs[*id]).is_some_and(|own| !own.is_disjoint(&job.steps))
        })
    }

    /// The jobs whose patches an undo or an apply of this one moved.
    fn moved_with<'a>(&'a self, id: &JobId) -> Vec<&'a JobId> {
        let Some((id, job)) = self.jobs.get_key_value(id) else { return Vec::new() };
        let shares_tree = |child: &&JobId| {
            self.jobs
                .get(child)
                .is_some_and(|it| matches!(it.record.spec.origin, Origin::Child { .. }))
        };
        let below = job.record.children.iter().filter(shares_tree).chain(job.record.kept_members());
        below.flat_map(|it| self.moved_with(it)).chain(self.base(job)).chain([id]).collect()
    }

    /// Replays every undo and apply. Returns where each patch that moved is, and who put it there.
    fn positions(&self) -> BTreeMap<&JobId, (Position, &JobId)> {
        let mut moves: Vec<(Timestamp, bool, &JobId)> = Vec::new();
        for (id, job) in &self.jobs {
            moves.extend(job.moves.iter().map(|(at, is_applied)| (*at, *is_applied, id)));
        }
        moves.sort();
        let mut positions: BTreeMap<&JobId, (Position, &JobId)> = BTreeMap::new();
        for (_, is_applied, by) in moves {
            let side_of = |id: &JobId| match positions.get(id) {
                Some((position, _)) => position.side,
                None if self.jobs[id].record.spec.is_isolated() => Side::Held,
                None => Side::In,
            };
            // Discarding a job that was held took nothing out of the project.
            let was_in = side_of(by) == Side::In;
            let moved = self.moved_with(by).into_iter().filter_map(|id| {
                let side = match side_of(id) {
                    Side::In if !is_applied && was_in => Side::Undone,
                    Side::Held if !is_applied => Side::Discarded,
                    Side::Held | Side::Undone | Side::Discarded if is_applied => Side::In,
                    _ => return None,
                };
                Some((id, (Position::of(side), by)))
            });
            positions.extend(moved.collect::<Vec<_>>());
        }
        for (by, _) in self.jobs.iter().filter(|(_, job)| job.is_half_moved) {
            let doubtful = Position { is_doubtful: true, ..Position::of(Side::In) };
            positions
                .extend(self.moved_with(by).into_iter().map(|id| (id, (doubtful.clone(), by))));
        }
        positions
    }
}
