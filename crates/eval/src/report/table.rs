//! The report in a terminal.

use std::io;

use reasonix_base::{count, one_line};
use reasonix_ui::terminal::{Align, BAD, BOLD, DIM, DOUBTFUL, GOOD, PLAIN, Table, Terminal};

use super::{COLUMNS, Report, Run, short, tally};

const MAX_SUBJECT_CHARS: usize = 100;

pub(crate) fn write_table(report: &Report, out: &mut Terminal) -> io::Result<()> {
    if report.dry_run {
        write_skipped(report, out)?;
    }
    write_tasks(report, out)?;
    out.blank()?;
    let tasks = count(report.tasks.len(), "task");
    out.line(PLAIN, format!("{tasks}, checked with `{}`.", report.verify))?;
    if !report.dry_run && !report.skipped.is_empty() {
        out.line(PLAIN, format!("Skipped:{}", tally(&report.skipped)))?;
    }
    for note in &report.notes {
        let text = note.to_string();
        if note.is_warning() {
            out.labelled(DOUBTFUL, "warning", text)?;
        } else {
            out.line(DIM, text)?;
        }
    }
    if !report.dry_run {
        out.blank()?;
        write_settings(report, out)?;
    }
    report.comparison().map_or(Ok(()), |comparison| out.line(BOLD, comparison))
}

fn write_skipped(report: &Report, out: &mut Terminal) -> io::Result<()> {
    if report.skipped.is_empty() {
        return Ok(());
    }
    let mut table = Table::new(&["SKIPPED", "BECAUSE", "SUBJECT"].map(|it| (it, Align::Left)));
    for skipped in &report.skipped {
        let subject = one_line(&skipped.subject, MAX_SUBJECT_CHARS);
        let cells = [short(&skipped.commit).into(), one_line(&skipped.reason, 50), subject];
        table.push(cells.map(|cell| (DIM, cell)));
    }
    table.write(out)?;
    out.blank()
}

fn write_tasks(report: &Report, out: &mut Terminal) -> io::Result<()> {
    let settings = if report.dry_run { &[][..] } else { &report.settings };
    let mut columns = vec![("TASK", Align::Left), ("TO FIX", Align::Right)];
    columns.extend(settings.iter().map(|setting| (setting.name.as_str(), Align::Left)));
    columns.push(("SUBJECT", Align::Left));
    let mut table = Table::new(&columns);
    for task in &report.tasks {
        let mut cells =
            vec![(PLAIN, short(&task.commit).into()), (PLAIN, count(task.failing.len(), "test"))];
        cells.extend(settings.iter().map(|setting| match task.run(&setting.name) {
            Some(run @ Run { solved: true, .. }) => (GOOD, run.verdict().into()),
            Some(run) => (BAD, run.verdict().into()),
            None => (DIM, "not run".into()),
        }));
        cells.push((PLAIN, one_line(&task.subject, MAX_SUBJECT_CHARS)));
        table.push(cells);
    }
    table.write(out)
}

/// A column for each setting, as there are fewer settings than figures and a terminal is narrow.
fn write_settings(report: &Report, out: &mut Terminal) -> io::Result<()> {
    let mut columns = vec![("SETTING", Align::Left)];
    columns.extend(report.settings.iter().map(|setting| (setting.name.as_str(), Align::Right)));
    let mut table = Table::new(&columns);
    let figures: Vec<_> = report.settings.iter().map(|setting| setting.cells()).collect();
    for (row, title) in COLUMNS.into_iter().enumerate() {
        let style = if row == 0 { BOLD } else { PLAIN };
        let cells = figures.iter().map(|cells| (style, cells[row].clone()));
        table.push([(style, title.into())].into_iter().chain(cells));
    }
    table.write(out)
}
