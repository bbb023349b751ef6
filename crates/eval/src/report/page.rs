//! The report as one HTML file, with no script and nothing to fetch.

use std::fmt::{self, Formatter};

use reasonix_base::{count, dollars};
use reasonix_ui::page::{COLOURS, Escaped, document};
use reasonix_ui::units::duration;

use super::plot::Plot;
use super::{COLUMNS, Report, Run, TaskReport, short};

const MAX_DIFF_LINES: usize = 1500;
const MAX_LISTED_TESTS: usize = 12;

pub(crate) fn page(report: &Report) -> String {
    let (tasks, verify) = (count(report.tasks.len(), "task"), Escaped(&report.verify));
    let tests = if report.show_tests { "shown to" } else { "hidden from" };
    let lead = format!(
        "{tasks} from its history, checked with <code>{verify}</code>. Each commit's tests were \
         {tests} the worker."
    );
    document("eval", &report.project, lead, |f| write_body(f, report))
}

fn write_body(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    for note in report.notes.iter().filter(|note| note.is_warning()) {
        writeln!(f, r#"<p class="warning">{}</p>"#, Escaped(&note.to_string()))?;
    }
    if !report.dry_run {
        write_settings(f, report)?;
        writeln!(
            f,
            r#"<h2>Cost against success</h2><div class="card scrolls">{}</div>"#,
            Plot(report)
        )?;
    }
    writeln!(f, r#"<h2>Tasks</h2><div class="card">"#)?;
    report.tasks.iter().try_for_each(|task| write_task(f, report, task))?;
    writeln!(f, r#"</div><h2>Before you trust these figures</h2><ul class="notes">"#)?;
    for note in report.notes.iter().filter(|note| !note.is_warning()) {
        writeln!(f, "<li>{}</li>", Escaped(&note.to_string()))?;
    }
    writeln!(f, "</ul>")?;
    write_skipped(f, report)
}

fn write_settings(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    write!(f, r#"<div class="card scrolls"><table class="figures"><tr><th>Setting</th>"#)?;
    COLUMNS.iter().try_for_each(|title| write!(f, "<th>{title}</th>"))?;
    for (number, setting) in report.settings.iter().enumerate() {
        let (name, model) = (Escaped(&setting.name), Escaped(&setting.model_id));
        let colour = number % COLOURS;
        write!(
            f,
            r#"</tr><tr><td><i class="dot s{colour}"></i>{name}<small>{model}</small></td>"#
        )?;
        setting.cells().iter().try_for_each(|cell| write!(f, "<td>{cell}</td>"))?;
    }
    writeln!(f, "</tr></table></div>")?;
    report
        .comparison()
        .map_or(Ok(()), |it| writeln!(f, r#"<p class="verdict">{}</p>"#, Escaped(&it)))
}

fn write_task(f: &mut Formatter<'_>, report: &Report, task: &TaskReport) -> fmt::Result {
    let (commit, subject) = (short(&task.commit), Escaped(&task.subject));
    write!(
        f,
        r#"<details class="task"><summary><code>{commit}</code><span class="subject">{subject}</span>"#
    )?;
    let settings = if report.dry_run { &[][..] } else { &report.settings };
    for (number, setting) in settings.iter().enumerate() {
        let verdict = task.run(&setting.name).map_or("not run", Run::verdict);
        let (class, name, colour) =
            (verdict.replace(' ', "-"), Escaped(&setting.name), number % COLOURS);
        write!(
            f,
            r#"<span class="pill {class}" title="{name}"><i class="dot s{colour}"></i>{verdict}</span>"#
        )?;
    }
    write!(
        f,
        r#"</summary><div class="body"><pre class="message">{}</pre>"#,
        Escaped(&task.message)
    )?;
    write_names(f, "Fails on the parent", &task.failing)?;
    write_names(f, "New in tests and source, not in the message", &task.unstated_names)?;
    for (number, setting) in settings.iter().enumerate() {
        task.run(&setting.name).map_or(Ok(()), |run| write_run(f, run, number % COLOURS))?;
    }
    write!(f, "<details><summary>The commit's own diff</summary>")?;
    write_diff(f, &task.patch)?;
    writeln!(f, "</details></div></details>")
}

fn write_run(f: &mut Formatter<'_>, run: &Run, colour: usize) -> fmt::Result {
    let (name, verdict) = (Escaped(&run.setting), run.verdict());
    write!(f, r#"<h3><i class="dot s{colour}"></i>{name}: {verdict}</h3><p class="muted">"#)?;
    write!(f, "The job said <b>{}</b>", Escaped(&run.outcome))?;
    run.proof.iter().try_for_each(|proof| write!(f, ", <b>{}</b>", proof.name()))?;
    let (cost, time) = (dollars(run.cost_usd), duration(run.elapsed_ms));
    let (turns, job) = (count(run.usage.requests, "turn"), Escaped(run.job_id.as_str()));
    write!(f, " · {cost} · {turns} · {time} · <code>reasonix logs {job}</code></p>")?;
    run.error
        .iter()
        .try_for_each(|error| write!(f, r#"<p class="warning">{}</p>"#, Escaped(error)))?;
    write_names(f, "Doesn't pass", &run.missed)?;
    write_diff(f, &run.diff)
}

fn write_names(f: &mut Formatter<'_>, title: &str, names: &[String]) -> fmt::Result {
    if names.is_empty() {
        return Ok(());
    }
    write!(f, r#"<p class="names"><span class="muted">{title}:</span>"#)?;
    names
        .iter()
        .take(MAX_LISTED_TESTS)
        .try_for_each(|it| write!(f, " <code>{}</code>", Escaped(it)))?;
    f.write_str(if names.len() > MAX_LISTED_TESTS { " and more</p>" } else { "</p>" })
}

fn write_diff(f: &mut Formatter<'_>, diff: &str) -> fmt::Result {
    if diff.is_empty() {
        return write!(f, r#"<p class="muted">Nothing changed.</p>"#);
    }
    write!(f, r#"<pre class="diff">"#)?;
    let mut lines = diff.lines();
    for line in lines.by_ref().take(MAX_DIFF_LINES) {
        let class = match line.as_bytes() {
            _ if ["+++ ", "--- ", "diff "].iter().any(|header| line.starts_with(header)) => "file",
            [b'+', ..] => "added",
            [b'-', ..] => "removed",
            [b'@', b'@', ..] => "hunk",
            _ => "same",
        };
        writeln!(f, r#"<span class="{class}">{}</span>"#, Escaped(line))?;
    }
    match lines.count() {
        0 => write!(f, "</pre>"),
        rest => write!(f, r#"<span class="hunk">and {}</span></pre>"#, count(rest, "more line")),
    }
}

fn write_skipped(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    if report.skipped.is_empty() {
        return Ok(());
    }
    let commits = count(report.skipped.len(), "commit");
    write!(f, r#"<details><summary>{commits} skipped</summary><div class="card scrolls"><table>"#)?;
    for skipped in &report.skipped {
        let (commit, subject) = (short(&skipped.commit), Escaped(&skipped.subject));
        let reason = Escaped(&skipped.reason);
        writeln!(
            f,
            r#"<tr><td><code>{commit}</code></td><td>{subject}</td><td class="muted">{reason}</td></tr>"#
        )?;
    }
    writeln!(f, "</table></div></details>")
}
