//! An ended job, laid out for a person. A terminal shows only the end of a long text, so the details
//! come first, and the verdict and the next step last.

use std::io;

use reasonix_api::{ResultReply, SecondOpinion};
use reasonix_base::dollars;
use reasonix_jobs::{Evidence, Outcome, Review};
use reasonix_service::{Service, checked_verify};
use reasonix_ui::members;
use reasonix_ui::steps::{self, Step};
use reasonix_ui::terminal::{BAD, DIM, DOUBTFUL, GOOD, PLAIN, Terminal, style};

use super::render::{figures, findings, verdict_line};

/// In place of a longer diff, the changed files are listed.
const MAX_DIFF_LINES: usize = 120;

pub(super) fn print(out: &mut Terminal, service: &Service, result: &ResultReply) -> io::Result<()> {
    let (job, id) = (&result.record, result.record.id());
    if let Some(review) = &result.verdict {
        findings(out, review)?;
    } else if !result.output.trim().is_empty() {
        out.line(PLAIN, result.output.trim())?;
        out.blank()?;
    }
    changes(out, result)?;
    if let Some(SecondOpinion { verdict, reason, findings: found }) = &result.review {
        let review =
            Review { verdict: *verdict, findings: found.clone(), ..Review::unfinished(reason) };
        findings(out, &review)?;
        verdict_line(out, &review)?;
        out.blank()?;
    }
    evidence(out, &job.evidence)?;
    if let Some(failed) = result.verify.iter().find(|it| it.ran.exit.is_some_and(|exit| exit != 0))
    {
        out.lines(&style::verify(failed))?;
        out.blank()?;
    }
    tasks_and_attempts(out, service, result)?;
    out.warnings(&result.warnings)?;

    out.line(DIM, format!("{id}  {}", figures(job, result.usage)))?;
    let (colour, word) = style::state(job, result.placement);
    let reason = result.verdict.iter().filter(|_| result.error.is_none());
    let summary: String =
        reason.map(|it| format!("{} ", it.reason)).chain([result.summary.clone()]).collect();
    out.hanging(2, &[(colour.bold(), &word), (PLAIN, "  "), (PLAIN, &summary)])?;
    result.error.iter().try_for_each(|error| out.labelled(BAD, "error", error))?;
    out.steps(steps::after(result).into_iter().chain(offer_tests(service, result)))
}

fn changes(out: &mut Terminal, result: &ResultReply) -> io::Result<()> {
    if result.changes.is_empty() {
        return Ok(());
    }
    // The reply to a host may hold only the start of the diff.
    let is_whole = !result.evidence.more.contains_key("diff");
    if is_whole && (1..=MAX_DIFF_LINES).contains(&result.diff.lines().count()) {
        out.diff(&result.diff)?;
    } else {
        out.lines(&style::list(&result.changes))?;
        out.steps([Step::new("To read the diff", format!("diff {}", result.job_id))])?;
    }
    out.blank()
}

/// The tests behind the proof, what else fails, and what is left to read.
fn evidence(out: &mut Terminal, evidence: &Evidence) -> io::Result<()> {
    let mut lists = Vec::new();
    if let Evidence { tests: Some(tests), names_tests: true, .. } = evidence.clone() {
        lists.extend([
            (GOOD, "Tests fixed:", tests.fixed),
            (BAD, "Tests broken:", tests.broken),
            (BAD, "Tests still failing:", tests.still_failing),
            (DOUBTFUL, "Tests changed:", tests.changed),
            (DOUBTFUL, "Tests flaky:", tests.flaky),
        ]);
    }
    let examples = evidence.examples.iter().flat_map(|it| it.failed.clone()).collect();
    let broken = evidence.checks.iter().flat_map(|it| it.broken.clone()).collect();
    // Without a proof, all of the change is unchecked.
    let unchecked = evidence.unchecked.iter().filter(|_| evidence.proven_by.is_some());
    lists.extend([
        (BAD, "Examples that fail:", examples),
        (BAD, "New failures in the checks:", broken),
        (DOUBTFUL, "Unchecked, so read these lines:", unchecked.map(ToString::to_string).collect()),
    ]);
    for (colour, title, lines) in lists.into_iter().filter(|(.., lines)| !lines.is_empty()) {
        out.line(colour, title)?;
        out.lines(&style::list(&lines))?;
        out.blank()?;
    }
    Ok(())
}

/// A line for each task or attempt, and below a task that is in trouble, the reason.
fn tasks_and_attempts(
    out: &mut Terminal,
    service: &Service,
    result: &ResultReply,
) -> io::Result<()> {
    let rows = members::rows(service, &result.record);
    if rows.is_empty() {
        return Ok(());
    }
    let all_ids = service.store().ids(None);
    for (index, (row, member)) in rows.iter().zip(&result.record.members).enumerate() {
        let id = member.job.as_ref().map_or("", |id| style::short_id(id, &all_ids));
        let word = member.proof.map(|it| it.name()).or(member.outcome.map(Outcome::label));
        let mut detail = if id.is_empty() {
            String::new()
        } else {
            format!("{:13}  {id}", word.unwrap_or_default())
        };
        let mut line = row.line(&detail, out.width());
        if let Some(attempt) = result.attempts.get(index) {
            detail = format!("{}  {detail}", dollars(attempt.cost_usd));
            line = row.line(&detail, None);
        }
        out.unwrapped(&line)?;
        let task = result.tasks.get(index);
        if let Some(task) =
            task.filter(|it| !it.landed || member.outcome != Some(Outcome::Verified))
        {
            out.line(PLAIN, format!("    {}", task.summary))?;
        }
    }
    out.blank()
}

/// For changes that nothing has checked, although the project has tests.
fn offer_tests(service: &Service, result: &ResultReply) -> Option<Step> {
    let spec = &result.record.spec;
    let is_unchecked = spec.verify.is_none()
        && result.record.result()?.outcome == Outcome::Unverified
        && result.record.members.is_empty()
        && !result.changes.is_empty();
    let directory = is_unchecked.then(|| service.directory(spec.cwd.to_str()))?.ok()?;
    let config = service.config_for_job(&directory).ok()?;
    let command = checked_verify(Some("auto".into()), &directory, &config).ok()??;
    let purpose = format!("To test it with `{command}`");
    Some(Step::new(purpose, format!("resume {} --verify auto", spec.id)))
}
