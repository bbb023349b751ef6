//! What every step of an evaluation works with.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};
use reasonix_agent::{InfraFailure, run_verify};
use reasonix_base::{create_private_dir, remove_tree};
use reasonix_config::Config;
use reasonix_jobs::Spec;
use reasonix_service::{Directory, Service};
use signal_hook::consts::SIGINT;
use signal_hook::flag;

use super::archive::Archive;
use super::case::Sides;
use super::history::UserRepository;
use super::replica::Replica;
use super::standard::SuiteRun;

/// The person pressed Ctrl-C.
#[derive(Debug, thiserror::Error)]
#[error("Interrupted. The same command goes on from here.")]
pub(super) struct Interrupted;

/// Notices Ctrl-C. A second one ends the process.
pub(super) struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub(super) fn watch() -> Result<Self> {
        let pressed = Arc::new(AtomicBool::new(false));
        flag::register_conditional_shutdown(SIGINT, 130, pressed.clone())?;
        flag::register(SIGINT, pressed.clone())?;
        Ok(Self(pressed))
    }

    pub(super) fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub(super) fn check(&self) -> Result<(), Interrupted> {
        if self.has_come() { Err(Interrupted) } else { Ok(()) }
    }
}

pub(super) struct Lab<'a> {
    pub(super) service: &'a Service,
    pub(super) repository: UserRepository,
    pub(super) sides: Sides,
    pub(super) replica: Replica,
    pub(super) archive: Archive,
    /// The user's own configuration. The tests that judge run under it, whatever is compared.
    pub(super) config: Config,
    pub(super) interrupt: &'a Interrupt,
}

impl Lab<'_> {
    /// Runs the test command on the replica as it stands, in the sandbox.
    pub(super) fn run_suite(&self) -> Result<SuiteRun> {
        self.run(&self.config, self.replica.verify())
    }

    /// Whether a command under this configuration can read the real repository, by trying it.
    pub(super) fn can_reach_answers(&self, config: &Config) -> Result<bool> {
        if !reasonix_sandbox::probe(config.settings.sandbox).is_confined() {
            return Ok(true);
        }
        let git = self.repository.root.join(".git");
        let file = if git.is_dir() { git.join("HEAD") } else { git };
        let quoted = file.to_string_lossy().replace('\'', r"'\''");
        Ok(self.run(config, format!("read -r line < '{quoted}'"))?.exit == Some(0))
    }

    fn run(&self, config: &Config, command: String) -> Result<SuiteRun> {
        let Directory { project, cwd } = self.replica.directory();
        let store = self.service.store();
        let _cache = store.hold_cache(&project)?;
        let spec = Spec { verify: Some(command), ..Spec::new(String::new(), project, cwd, 0.0) };
        let (settings, scratch) = (self.replica.confine(config).settings, self.replica.scratch());
        remove_tree(&scratch)?;
        // If every check was cached, nothing has been laid out yet.
        create_private_dir(&spec.cwd)?;
        let stop = || self.interrupt.has_come();
        let checked = run_verify(store, &spec, &settings, &scratch, &stop);
        self.interrupt.check()?;
        let (mut exit, mut tail) = (Some(checked.run.exit), checked.tail);
        match checked.infra_failure {
            Some(InfraFailure::Refused(cause)) => bail!("Cannot run the tests: {cause}"),
            Some(InfraFailure::TimedOut) => exit = None,
            Some(infra_failure @ InfraFailure::Sandbox(_)) => tail += &format!("\n{infra_failure}"),
            _ => {}
        }
        Ok(SuiteRun { exit, results: checked.run.results, tail })
    }
}
