//! The service's replies, laid out for a person.

use std::io;

use anstyle::Style;
use reasonix_agent::one_line;
use reasonix_jobs::{Conclusion, Halt, Placement, Record, Review, Verdict};
use reasonix_llm::Usage;

use crate::service::{JobResult, Move, MoveReply, Reply, ReviewReply, VerifyReply};
use crate::terminal::{ACCENT, BAD, BOLD, DIM, DOUBTFUL, GOOD, PLAIN, Terminal};
use crate::wording::{count, dollars, duration, hit_rate, quantity};

/// A longer diff would push the outcome's reasons off the screen.
const LONGEST_DIFF_LINES: usize = 120;
const MOST_FILES: usize = 30;

/// A job's state in a word or two, and its colour.
pub(crate) fn state(job: &Record) -> (Style, String) {
    let Some(ending) = job.ending() else { return (ACCENT, job.status().into()) };
    let (style, word) = match (ending.conclusion, &ending.review) {
        (Conclusion::Incomplete(Halt::Cancelled), _) => (DIM, job.phase()),
        (Conclusion::Incomplete(_), _) => (BAD, job.phase()),
        (_, Some(review)) => verdict(review),
        (Conclusion::Verified, _) => (GOOD, "verified"),
        (Conclusion::Unverified, _) => (PLAIN, "unverified"),
        (doubtful @ (Conclusion::Suspect | Conclusion::Blocked), _) => {
            (DOUBTFUL, doubtful.outcome())
        }
        (failed @ Conclusion::VerifyFailed, _) => (BAD, failed.outcome()),
    };
    match job.placement {
        _ if ending.changes.is_empty() => (style, word.into()),
        Placement::Applied => (style, word.into()),
        Placement::Held => (style, format!("{word}, held")),
        Placement::Undone => (DIM, format!("{word}, undone")),
    }
}

fn verdict(review: &Review) -> (Style, &'static str) {
    if review.verdict == Verdict::Allow { (GOOD, "ALLOW") } else { (BAD, "BLOCK") }
}

pub(super) fn reply(out: &mut Terminal, reply: &Reply) -> io::Result<()> {
    match reply {
        // The id alone is on stdout, for scripts.
        Reply::Started(started) => {
            out.line(PLAIN, &started.job_id)?;
            let mut aside = Terminal::stderr();
            aside.warnings(&started.warnings)?;
            next(
                &mut aside,
                ["logs -f", "show --wait 600"].map(|it| format!("{it} {}", started.job_id)),
            )
        }
        Reply::Pending(pending) => {
            let id = &pending.job_id;
            out.warnings(&pending.warnings)?;
            out.line(PLAIN, format!("{id} is still {}.", pending.status))?;
            next(out, [format!("show {id} --wait"), format!("cancel {id}")])
        }
        Reply::Ended(result) => ended(out, result),
    }
}

fn ended(out: &mut Terminal, result: &JobResult) -> io::Result<()> {
    let id = result.record.id();
    let (style, word) = state(&result.record);
    out.pieces(&[(style.bold(), &word), (PLAIN, "  "), (PLAIN, &result.summary)])?;
    out.line(DIM, format!("{id}  {}", figures(&result.record, result.usage)))?;
    if let Some(review) = &result.review {
        out.blank()?;
        findings(out, review)?;
    } else if !result.output.trim().is_empty() {
        out.blank()?;
        out.line(PLAIN, result.output.trim())?;
    }
    if !result.changes.is_empty() {
        out.blank()?;
        match result.diff.lines().count() {
            1..=LONGEST_DIFF_LINES => out.diff(&result.diff)?,
            _ => list(out, &result.changes)?,
        }
    }
    let failed = result.verify.as_ref().filter(|verify| verify.ran.exit.is_some_and(|it| it != 0));
    if failed.is_some() || result.error.is_some() || !result.warnings.is_empty() {
        out.blank()?;
    }
    failed.iter().try_for_each(|failed| verify(out, failed))?;
    out.warnings(&result.warnings)?;
    result.error.iter().try_for_each(|error| out.labelled(BAD, "error", error))?;

    let has_changes = !result.changes.is_empty();
    let is_in_tree = result.record.placement == Placement::Applied;
    let steps = [
        (result.diff.lines().count() > LONGEST_DIFF_LINES, format!("diff {id}")),
        (!result.is_success() && result.can_resume, format!("resume {id} \"WHAT TO DO\"")),
        (has_changes, format!("{} {id}", if is_in_tree { "undo" } else { "apply" })),
        (!has_changes, format!("logs {id}")),
    ];
    out.blank()?;
    next(out, steps.into_iter().filter_map(|(fits, step)| fits.then_some(step)))
}

/// A job's model, time and tokens.
fn figures(job: &Record, usage: Option<Usage>) -> String {
    let tokens = usage.as_ref().map(tokens).unwrap_or_default();
    format!("{}  {}  {tokens}", job.tier.name(), duration(job.elapsed_ms())).trim_end().into()
}

fn tokens(usage: &Usage) -> String {
    format!(
        "{} in ({} cached), {} out",
        quantity(usage.input),
        hit_rate(usage),
        quantity(usage.output)
    )
}

pub(super) fn running(
    out: &mut Terminal,
    job: &Record,
    usage: Option<Usage>,
    children: &[Record],
) -> io::Result<()> {
    let (id, (style, word)) = (job.id(), state(job));
    out.pieces(&[(style.bold(), &word), (PLAIN, "  "), (PLAIN, &job.progress.current_action)])?;
    out.line(
        DIM,
        format!("{id}  {}  {}", figures(job, usage), dollars(usage.and_then(|it| it.cost_usd))),
    )?;
    out.labelled(PLAIN, "task", one_line(&job.spec.prompt, 200))?;
    if !job.progress.touched_files.is_empty() {
        out.labelled(PLAIN, "changed", job.progress.touched_files.join(", "))?;
    }
    for child in children {
        out.labelled(
            PLAIN,
            "child",
            format!("{}  {}  {}", child.id(), state(child).1, one_line(&child.spec.prompt, 40)),
        )?;
    }
    next(out, [format!("logs -f {id}"), format!("cancel {id}")])
}

pub(super) fn review_reply(out: &mut Terminal, reply: &ReviewReply) -> io::Result<()> {
    findings(out, &reply.review)?;
    out.warnings(&reply.warnings)?;
    match &reply.job_id {
        Some(id) if reply.reused => {
            out.line(DIM, format!("\n{id}  an earlier verdict on the same change, at no cost"))
        }
        Some(id) => out.line(
            DIM,
            format!("\n{id}  {}  {}", tokens(&reply.usage), dollars(reply.usage.cost_usd)),
        ),
        None => Ok(()),
    }
}

fn findings(out: &mut Terminal, review: &Review) -> io::Result<()> {
    let (style, word) = verdict(review);
    out.labelled(style, word, &review.reason)?;
    for finding in &review.findings {
        let confidence =
            finding.confidence.map(|it| format!("  (confidence {it:.1})")).unwrap_or_default();
        out.blank()?;
        out.pieces(&[
            (BOLD, &finding.location()),
            (PLAIN, "  "),
            (PLAIN, &finding.risk),
            (DIM, &confidence),
        ])?;
        let details = [("why", &finding.why), ("impact", &finding.impact), ("fix", &finding.fix)];
        for (label, text) in details.into_iter().filter(|(_, text)| !text.is_empty()) {
            out.pieces(&[(DIM, &format!("  {label:<8}")), (PLAIN, text)])?;
        }
    }
    if !review.skipped.is_empty() {
        out.line(
            DIM,
            format!("Binary and lock files, not reviewed: {}", review.skipped.join(", ")),
        )?;
    }
    Ok(())
}

pub(super) fn moved(out: &mut Terminal, reply: &MoveReply, action: Move) -> io::Result<()> {
    let id = &reply.job_id;
    if !reply.conflicts.is_empty() {
        out.labelled(BAD, "conflict", "nothing was written.")?;
        list(out, &reply.warnings)?;
        return next(out, [format!("diff {id}")]);
    }
    let files = count(reply.files.len() as u64, "file");
    out.pieces(&[(GOOD.bold(), reply.status), (PLAIN, &format!("  {id}: {files} written."))])?;
    list(out, &reply.files)?;
    reply.verify.iter().try_for_each(|ran| verify(out, ran))?;
    out.warnings(&reply.warnings)?;
    next(out, [format!("{} {id}", if action == Move::Undo { "apply" } else { "undo" })])
}

fn verify(out: &mut Terminal, VerifyReply { command, ran }: &VerifyReply) -> io::Result<()> {
    match ran.exit {
        Some(0) => out.labelled(GOOD, "verify passed", command),
        exit => {
            out.labelled(BAD, &format!("verify exited {}", exit.unwrap_or(-1)), command)?;
            indented(out, DIM, &ran.tail)
        }
    }
}

fn list(out: &mut Terminal, lines: &[String]) -> io::Result<()> {
    indented(out, PLAIN, &lines[..lines.len().min(MOST_FILES)].join("\n"))?;
    match lines.len().saturating_sub(MOST_FILES) {
        0 => Ok(()),
        rest => out.line(DIM, format!("  and {rest} more")),
    }
}

pub(super) fn indented(out: &mut Terminal, style: Style, text: &str) -> io::Result<()> {
    text.lines().try_for_each(|line| out.line(style, format!("  {line}")))
}

/// The commands that a person is likeliest to want now.
pub(super) fn next(
    out: &mut Terminal,
    commands: impl IntoIterator<Item = String>,
) -> io::Result<()> {
    for (number, command) in commands.into_iter().enumerate() {
        out.pieces(&[
            (DIM, if number == 0 { "Next: " } else { "  or: " }),
            (PLAIN, &format!("reasonix {command}")),
        ])?;
    }
    Ok(())
}
