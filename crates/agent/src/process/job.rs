//! What every part of a worker shares: the job's spec, its journal and its limits.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use reasonix_changes::Tracker;
use reasonix_control::{Settings, Stop, deadline};
use reasonix_jobs::{
    Event, Halt, Inbox, JobDir, JobWriter, Record, Remark, RemarkKind, Spec, Store,
};
use reasonix_secrets::{ProjectRedactor, SecretRules};

use crate::process::redact;

/// A job, as its own worker sees it.
pub(crate) struct Job {
    pub(crate) spec: Spec,
    pub(crate) settings: Settings,
    pub(crate) store: Store,
    pub(crate) dir: JobDir,
    pub(crate) inbox: Inbox,
    pub(crate) writer: JobWriter,
    pub(crate) redactor: ProjectRedactor,
    /// The thread that takes the first snapshot.
    pub(crate) warming: OnceLock<JoinHandle<()>>,
    /// Looks after the project while commands run in temporary copies of it.
    pub(crate) lookout: OnceLock<Result<Arc<Tracker>, Stop>>,
    /// A command has run in a temporary copy since the last check in the job's own tree.
    pub(crate) has_run_in_copy: AtomicBool,
    /// Set to stop all of the job's threads: its parent or host has gone, or its work is done.
    dismissed: Arc<AtomicBool>,
    started: OnceLock<Instant>,
    /// The time limit is lifted, for a command that must run.
    is_in_overtime: AtomicBool,
}

impl Job {
    pub(crate) fn create(store: Store, mut spec: Spec, settings: Settings) -> Result<Self, Stop> {
        let dir = store.job(&spec.id);
        let redactor = ProjectRedactor::new(SecretRules {
            cwd: spec.cwd.clone(),
            copy: spec.is_isolated().then(|| store.tree_of(&spec)),
            searches_lazily: true,
            ..settings.secret_rules(&store, &spec.project)
        });
        redact::terms(&mut spec, &redactor);
        Ok(Self {
            writer: JobWriter::create(&store, spec.clone())?,
            redactor,
            inbox: dir.inbox(),
            warming: OnceLock::new(),
            lookout: OnceLock::new(),
            has_run_in_copy: AtomicBool::new(false),
            dismissed: Arc::default(),
            started: OnceLock::new(),
            is_in_overtime: AtomicBool::new(false),
            spec,
            settings,
            store,
            dir,
        })
    }

    /// Starts the job's clock.
    pub(crate) fn start(&self) -> Result<(), Stop> {
        self.started.get_or_init(Instant::now);
        deadline::keep(&self.dir, self.time_limit())?;
        self.emit(Event::Started)?;
        self.act("Starting".into())
    }

    /// Records an event, without any secret that it holds.
    pub(crate) fn emit(&self, event: Event) -> Result<(), Stop> {
        Ok(self.writer.emit(&redact::event(event, &self.redactor))?)
    }

    pub(crate) fn act(&self, action: String) -> Result<(), Stop> {
        self.emit(Event::Acting(action))
    }

    pub(crate) fn warn(&self, about: impl Into<RemarkKind>) -> Result<(), Stop> {
        self.remark(Remark::warning(about))
    }

    /// Records a remark, unless the job has made it already.
    pub(crate) fn remark(&self, remark: Remark) -> Result<(), Stop> {
        let remark = redact::fields(remark, &self.redactor);
        if self.writer.record().remarks.contains(&remark) {
            return Ok(());
        }
        self.emit(Event::Remark(remark))
    }

    /// Returns a function that stops whatever the job is doing, from any thread.
    pub(crate) fn dismisser(&self) -> impl Fn() + Send + 'static {
        let dismissed = self.dismissed.clone();
        move || dismissed.store(true, Ordering::Relaxed)
    }

    /// Whether the job must drop what it is doing. Whatever blocks asks this every few milliseconds.
    pub(crate) fn must_stop(&self) -> bool {
        self.ensure_running().is_err()
    }

    pub(crate) fn ensure_running(&self) -> Result<(), Stop> {
        if self.dismissed.load(Ordering::Relaxed) || self.inbox.is_cancelled() {
            return Err(Stop::CANCELLED);
        }
        if matches!(self.spec.project.try_exists(), Ok(false)) {
            return Err(Stop::failed(format!(
                "{} was deleted or moved while the job ran. Put it back, then resume the job.",
                self.spec.project.display()
            )));
        }
        let limit = self.time_limit();
        let is_over = self.started.get().is_some_and(|started| started.elapsed() >= limit);
        if is_over && !self.is_in_overtime.load(Ordering::Relaxed) {
            let error = format!(
                "The job reached its time limit of {limit:?}. Resume it, or raise worker_timeout_ms."
            );
            return Err(Stop::new(Halt::Timeout, error));
        }
        Ok(())
    }

    /// Does `work` whatever the job's time limit. A cancel still stops it.
    pub(crate) fn in_overtime<T>(&self, work: impl FnOnce() -> T) -> T {
        self.is_in_overtime.store(true, Ordering::Relaxed);
        let done = work();
        self.is_in_overtime.store(false, Ordering::Relaxed);
        done
    }

    /// Each member has its own limit, and they may have to run one after another.
    fn time_limit(&self) -> Duration {
        self.settings.timeout.saturating_mul(self.spec.work.members() as u32 + 1)
    }

    /// The host's job at the top of this job's tree, and every job below it.
    pub(crate) fn family(&self) -> Result<Vec<Record>, Stop> {
        let root = match self.spec.parent() {
            Some(_) => self.store.job(self.spec.root()).record()?.ok_or(Stop::CANCELLED)?,
            None => self.writer.record(),
        };
        Ok(self.store.descendants(&root).into_iter().chain([root]).collect())
    }

    /// Stops the job once its whole tree has spent the budget.
    pub(crate) fn ensure_budget(&self) -> Result<(), Stop> {
        let family = self.family()?;
        let spent: f64 = family.iter().map(|job| job.known_cost).sum();
        if spent < self.spec.max_cost {
            return Ok(());
        }
        let is_priced = family.iter().all(|job| job.usage.cost_usd.is_some());
        let basis = if is_priced { "" } else { ", by a stand-in price," };
        let error = format!(
            "The job has spent ${spent:.4}{basis} and max_cost is ${}. Resume it to spend more.",
            self.spec.max_cost
        );
        Err(Stop::new(Halt::Budget, error))
    }
}
