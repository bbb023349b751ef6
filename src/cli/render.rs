//! The service's replies, laid out for a person.

use std::io;

use anstyle::Style;
use reasonix_api::{Move, MoveReply, Reply, ResultReply, ReviewReply, SecondOpinion};
use reasonix_jobs::{Evidence, JobId, Record, Review, Work};
use reasonix_llm::Usage;
use reasonix_ui::terminal::style::{self, progress, state, tokens, verdict};
use reasonix_ui::terminal::{BAD, BOLD, DIM, DOUBTFUL, GOOD, PLAIN, Terminal, clip};
use reasonix_ui::wording::{dollars, duration, for_people, program};

/// A longer diff would push the outcome's reasons off the screen.
const MAX_DIFF_LINES: usize = 120;

pub(super) fn reply(out: &mut Terminal, reply: &Reply) -> io::Result<()> {
    match reply {
        // The id alone is on stdout, for scripts.
        Reply::Started(started) => {
            out.line(PLAIN, &started.job_id)?;
            let mut aside = Terminal::stderr();
            if started.steered {
                aside.line(PLAIN, style::STEERED)?;
            }
            aside.warnings(&started.warnings)?;
            let id = &started.job_id;
            next(&mut aside, [format!("logs -f {id}"), format!("show {id} --wait")])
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

fn ended(out: &mut Terminal, result: &ResultReply) -> io::Result<()> {
    let id = result.record.id();
    let (style, word) = state(&result.record, result.placement);
    out.pieces(&[(style.bold(), &word), (PLAIN, "  "), (PLAIN, &result.summary)])?;
    out.line(DIM, format!("{id}  {}", figures(&result.record, result.usage)))?;
    members(out, result)?;
    if let Some(review) = &result.verdict {
        out.blank()?;
        findings(out, review, Some(result.record.id()))?;
    } else if !result.output.trim().is_empty() {
        out.blank()?;
        out.line(PLAIN, result.output.trim())?;
    }
    if !result.changes.is_empty() {
        out.blank()?;
        match result.diff.lines().count() {
            1..=MAX_DIFF_LINES => out.diff(&result.diff)?,
            _ => out.lines(&style::list(&result.changes))?,
        }
    }
    if let Some(SecondOpinion { verdict, reason, findings: found }) = &result.review {
        out.blank()?;
        let review =
            Review { verdict: *verdict, findings: found.clone(), ..Review::unfinished(reason) };
        findings(out, &review, None)?;
    }
    tests(out, result)?;
    doubts(out, &result.record.evidence)?;
    let failed = result.verify.as_ref().filter(|verify| verify.ran.exit.is_some_and(|it| it != 0));
    if failed.is_some() || result.error.is_some() || !result.warnings.is_empty() {
        out.blank()?;
    }
    failed.iter().try_for_each(|failed| out.lines(&style::verify(failed)))?;
    out.warnings(&result.warnings)?;
    result.error.iter().try_for_each(|error| out.labelled(BAD, "error", for_people(error)))?;

    let has_changes = !result.changes.is_empty();
    let is_in_tree = result.placement.is_in_project();
    let wish = if result.record.spec.work == Work::Review { "A QUESTION" } else { "WHAT TO DO" };
    let steps = [
        (result.diff.lines().count() > MAX_DIFF_LINES, format!("diff {id}")),
        (!result.is_success() && result.can_resume, format!("resume {id} \"{wish}\"")),
        (has_changes, format!("{} {id}", if is_in_tree { "undo" } else { "apply" })),
        (!has_changes, format!("logs {id}")),
    ];
    out.blank()?;
    next(out, steps.into_iter().filter_map(|(fits, step)| fits.then_some(step)))
}

/// The tests behind the proof, by name.
fn tests(out: &mut Terminal, result: &ResultReply) -> io::Result<()> {
    let Evidence { tests: Some(tests), names_tests: true, .. } = &result.record.evidence else {
        return Ok(());
    };
    let lists = [
        (GOOD, "fixed", &tests.fixed),
        (BAD, "broken", &tests.broken),
        (BAD, "still failing", &tests.still_failing),
        (DOUBTFUL, "changed", &tests.changed),
        (DOUBTFUL, "flaky", &tests.flaky),
    ];
    for (colour, title, ids) in lists.into_iter().filter(|(.., ids)| !ids.is_empty()) {
        out.blank()?;
        out.line(colour, format!("Tests {title}:"))?;
        out.lines(&style::list(ids))?;
    }
    Ok(())
}

/// What fails besides `verify`, and what is left to read.
fn doubts(out: &mut Terminal, evidence: &Evidence) -> io::Result<()> {
    let examples = evidence.examples.iter().flat_map(|it| it.failed.clone()).collect();
    let broken = evidence.checks.iter().flat_map(|it| it.broken.clone()).collect();
    // Without a proof, all of the change is unchecked.
    let unchecked = evidence.unchecked.iter().filter(|_| evidence.proven_by.is_some());
    let lists: [(_, _, Vec<String>); 3] = [
        (BAD, "Examples that fail:", examples),
        (BAD, "New failures in the checks:", broken),
        (DOUBTFUL, "Unchecked, so read these lines:", unchecked.map(ToString::to_string).collect()),
    ];
    for (colour, title, lines) in lists.into_iter().filter(|(.., lines)| !lines.is_empty()) {
        out.blank()?;
        out.line(colour, title)?;
        out.lines(&style::list(&lines))?;
    }
    Ok(())
}

/// A line for each attempt or task.
fn members(out: &mut Terminal, result: &ResultReply) -> io::Result<()> {
    let id = |id: &Option<JobId>| id.as_ref().map_or("-", JobId::as_str).to_owned();
    let attempts = result.attempts.iter().map(|it| {
        let mark = if it.kept { "kept" } else { "" };
        (
            it.kept,
            mark,
            it.outcome,
            it.proof,
            format!("{}  {}", id(&it.job_id), dollars(it.cost_usd)),
        )
    });
    let tasks = result.tasks.iter().map(|it| {
        let mark = if it.landed { "landed" } else { "out" };
        (
            it.landed,
            mark,
            it.outcome,
            it.proof,
            format!("{}  {}", id(&it.job_id), for_people(&it.summary)),
        )
    });
    for ((is_kept, mark, outcome, proof, rest), number) in attempts.chain(tasks).zip(1..) {
        if number == 1 {
            out.blank()?;
        }
        let word = match proof {
            Some(proof) => proof.name(),
            None => outcome,
        };
        let style = if is_kept { GOOD } else { DOUBTFUL };
        out.pieces(&[
            (DIM, &format!("{number:>2}  ")),
            (style, &format!("{mark:<8}{word:<15}")),
            (PLAIN, &rest),
        ])?;
    }
    Ok(())
}

/// A job's model, time and tokens.
fn figures(job: &Record, usage: Option<Usage>) -> String {
    let tokens = usage.as_ref().map(tokens).unwrap_or_default();
    format!("{}  {}  {tokens}", job.tier.name(), duration(job.elapsed_ms())).trim_end().into()
}

pub(super) fn running(
    out: &mut Terminal,
    job: &Record,
    usage: Option<Usage>,
    children: &[Record],
) -> io::Result<()> {
    let (id, (style, word)) = (job.id(), progress(job));
    out.pieces(&[(style.bold(), &word), (PLAIN, "  "), (PLAIN, &job.progress.current_action)])?;
    out.line(
        DIM,
        format!("{id}  {}  {}", figures(job, usage), dollars(usage.and_then(|it| it.cost_usd))),
    )?;
    out.labelled(PLAIN, "task", style::title(job))?;
    if !job.progress.touched_files.is_empty() {
        out.labelled(PLAIN, "changed", job.progress.touched_files.join(", "))?;
    }
    for child in children {
        out.labelled(
            PLAIN,
            "child",
            format!("{}  {}  {}", child.id(), progress(child).1, clip(&style::title(child), 36)),
        )?;
    }
    next(out, [format!("logs -f {id}"), format!("cancel {id}")])
}

pub(super) fn review_reply(out: &mut Terminal, reply: &ReviewReply) -> io::Result<()> {
    findings(out, &reply.review, reply.job_id.as_ref())?;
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

fn findings(out: &mut Terminal, review: &Review, id: Option<&JobId>) -> io::Result<()> {
    let (style, word) = verdict(review);
    let show = format!(" show {} --wait`", id.map_or("ID", JobId::as_str));
    out.labelled(style, word, for_people(&review.reason).replace(" show ID --wait`", &show))?;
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
    out.lines(&style::moved(reply))?;
    let command = match action {
        _ if !reply.conflicts.is_empty() => "diff",
        _ if reply.files.is_empty() => return Ok(()),
        Move::Undo => "apply",
        Move::Apply => "undo",
        Move::Commit => return Ok(()),
    };
    next(out, [format!("{command} {}", reply.job_id)])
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
            (PLAIN, &format!("{} {command}", program())),
        ])?;
    }
    Ok(())
}
