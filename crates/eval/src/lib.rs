//! `reasonix eval`: replays a repository's history as tasks, and scores the results.
//!
//! `select` finds the commits that make tasks. `runs` gives each to an ordinary job in the
//! `replica`, a stand-in for the checkout that lacks the answer. `score` runs the commit's tests on
//! the job's work and compares them with the `standard`, which is how they do on the real commit.
//! `report` sums it up.

mod account;
mod archive;
mod case;
mod evaluate;
mod history;
mod lab;
mod options;
mod progress;
mod replica;
mod report;
mod runs;
mod score;
mod select;
mod setting;
mod standard;

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result};
use reasonix_base::{Context, create_private_dir};
use reasonix_jobs::Store;
use reasonix_service::Service;
use reasonix_ui::terminal::{DIM, Terminal};

use self::account::Account;
use self::archive::{Archive, Bucket};
use self::case::Sides;
use self::history::UserRepository;
use self::lab::{Interrupt, Lab};
pub use self::options::EvalOptions;
use self::replica::Replica;
use self::report::{Note, Report};

/// Evaluates and reports. Returns false if something other than the budget cut it short.
pub fn run(
    service: &Service,
    options: &EvalOptions,
    out: &mut Terminal,
    json: bool,
) -> Result<bool> {
    let page = options.report.as_deref().map(reasonix_ui::page::checked_path).transpose()?;
    let interrupt = Interrupt::watch()?;
    let report = open_and_evaluate(service, options, page.as_deref(), &interrupt);
    // Ctrl-C also ends a running git, whose failure would be a misleading error.
    let report = report.or_else(|error| {
        interrupt.check()?;
        Err(error)
    })?;

    if json {
        out.json(&report)?;
    } else {
        report::write_table(&report, out)?;
    }
    if let Some(page) = page {
        fs::write(&page, report::page(&report)).doing("write", &page)?;
        Terminal::stderr().line(DIM, format!("Wrote {}", page.display()))?;
    }
    Ok(!report.notes.iter().any(|note| matches!(note, Note::Interrupted | Note::Stopped { .. })))
}

/// Whether each task that `eval` has scored was solved, in one project or in all.
pub fn solved_tasks(store: &Store, project: Option<&Path>) -> Vec<bool> {
    let all = || fs::read_dir(store.path().join("projects")).into_iter().flatten().flatten();
    let folders = match project {
        Some(project) => vec![store.project_dir(project)],
        None => all().map(|entry| entry.path()).collect(),
    };
    let accounts =
        folders.iter().flat_map(|it| Archive::peek::<Account>(&it.join("eval"), Bucket::Runs));
    accounts.filter_map(|account| Some(account.run?.solved)).collect()
}

fn open_and_evaluate(
    service: &Service,
    options: &EvalOptions,
    page: Option<&Path>,
    interrupt: &Interrupt,
) -> Result<Report> {
    let directory = service.directory(None)?;
    let repository = UserRepository::open(&directory.project, &directory.cwd)?;
    let settings = setting::load(service, &directory.project, &options.compare)?;
    let config = &settings[0].config;
    if !options.dry_run {
        settings.iter().try_for_each(|setting| setting.config.ensure_key())?;
    }
    let mut warnings: Vec<_> = settings.iter().flat_map(|it| it.config.warnings.clone()).collect();
    warnings.sort();
    warnings.dedup();
    Terminal::stderr().warnings(&warnings)?;
    let verify =
        reasonix_service::checked_verify(Some(options.verify.clone()), &directory, config)?
            .context("--verify is empty. eval needs a command that runs the tests, or \"auto\".")?;

    let dir = service.store().project_dir(&directory.project).join("eval");
    create_private_dir(&dir)?;
    let dir = dunce::canonicalize(&dir).doing("find", &dir)?;
    let archive = Archive::open(&dir)?;
    if options.fresh {
        archive.clear(Bucket::Checks)?;
        if !options.dry_run {
            archive.clear(Bucket::Runs)?;
        }
    }
    let root = replica::root_in(&dir, &repository);
    runs::take_over(service, &archive, &root, &|| interrupt.has_come())?;

    let sides = Sides { subdirectory: repository.subdirectory.clone(), verify };
    let replica = Replica::new(service, &repository, &dir, sides.clone(), page)?;
    let config = config.clone();
    let mut lab = Lab { service, repository, sides, replica, archive, config, interrupt };
    let report = evaluate::evaluate(&mut lab, &settings, options);
    if let Err(error) = lab.replica.discard() {
        Terminal::stderr().warnings(&[format!("{error:#}")])?;
    }
    report
}
