//! `reasonix savings`: what the hosts' sessions cost, and what delegation did and could do about it.
//!
//! `scan` reads the logs, `tally` adds each turn to the `report`, and `estimate` has all that is
//! modelled. Nothing is sent, and the hosts' files are only read.

mod advice;
mod estimate;
mod jobs;
mod page;
mod plot;
mod report;
mod scan;
mod scope;
mod table;
mod tally;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use reasonix_base::{Context, private_file};
use reasonix_service::Service;
use reasonix_ui::terminal::{DIM, Terminal};

use self::jobs::Jobs;
use self::report::Report;
use self::scope::ReportScope;
use self::tally::Tally;

/// What to count, and where to report it.
#[derive(clap::Args)]
pub(crate) struct Options {
    /// Count the last N days, today included
    #[arg(long, value_name = "N", default_value = "30", value_parser = clap::value_parser!(u16).range(1..))]
    days: u16,
    /// Count the sessions of every project
    #[arg(long, short)]
    all: bool,
    /// Also write a page, with plots, to this HTML file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

pub(crate) fn run(
    service: &Service,
    options: &Options,
    out: &mut Terminal,
    json: bool,
) -> Result<bool> {
    let page = options.report.as_deref().map(reasonix_ui::page::checked_path).transpose()?;
    let (zone, days) = (TimeZone::system(), options.days);
    let today = zone.to_datetime(Timestamp::now()).date();
    let first_day = today.saturating_sub((i32::from(days) - 1).days());
    let since = zone.to_timestamp(first_day.into())?.max(Timestamp::UNIX_EPOCH);
    let scope =
        ReportScope { project: service.project().filter(|_| !options.all), days, since, zone };

    let config = service.config()?;
    let mut sessions = service.host_folders().sessions(since.try_into()?);
    sessions.retain(|session| scope.includes(session.cwd.as_deref()));
    let mut tally = Tally::new(&scope, &config, Jobs::load(service, &scope));
    scan::each(&sessions, |session, turns, gaps| tally.add_session(session, turns, gaps));
    let mut report = tally.finish();
    redact_prompts(service, &mut report);

    if json {
        out.json(&report)?;
    } else {
        table::write(&report, out)?;
    }
    if let Some(path) = page {
        // It quotes the user's prompts.
        let mut file = private_file().truncate(true).open(&path).doing("write", &path)?;
        std::io::Write::write_all(&mut file, page::page(&report).as_bytes())
            .doing("write", &path)?;
        Terminal::stderr().line(DIM, format!("Wrote {}", path.display()))?;
    }
    Ok(true)
}

/// Each prompt loses the secrets of its own project.
fn redact_prompts(service: &Service, report: &mut Report) {
    let mut redactors = HashMap::new();
    report.redact_prompts(|directory, prompt| {
        let project = directory.and_then(|it| service.in_directory(it.into()).project());
        // Where the project is gone, a folder with no files leaves our keys and the usual shapes.
        let project = project.unwrap_or_else(|| service.store().path().join("no-project"));
        let redactor =
            redactors.entry(project).or_insert_with_key(|it| service.sources.redactor(it, it));
        redactor.apply(prompt)
    });
}
