//! The service's replies, laid out for a person. An ended job's is in `result`.

use std::io;

use anstyle::Style;
use reasonix_api::{Reply, ReviewReply};
use reasonix_base::dollars;
use reasonix_jobs::{JobId, Record, Review};
use reasonix_llm::Usage;
use reasonix_service::Service;
use reasonix_ui::members;
use reasonix_ui::steps::Step;
use reasonix_ui::terminal::style::{self, progress, tokens, verdict};
use reasonix_ui::terminal::{BOLD, DIM, PLAIN, Terminal, clip};
use reasonix_ui::units::{duration, hit_rate, quantity};

pub(super) fn reply(out: &mut Terminal, service: &Service, reply: &Reply) -> io::Result<()> {
    match reply {
        // The id alone is on stdout, for scripts.
        Reply::Started(started) => {
            out.line(PLAIN, &started.job_id)?;
            let mut aside = Terminal::stderr();
            if started.steered {
                aside.line(PLAIN, style::STEERED)?;
            }
            aside.warnings(&started.warnings)?;
            aside.steps([follow(&started.job_id), Step::wait(&started.job_id)])
        }
        Reply::Pending(pending) => {
            let id = &pending.job_id;
            out.warnings(&pending.warnings)?;
            out.line(PLAIN, format!("{id} is still {}.", pending.status))?;
            out.steps([Step::cancel(id), Step::wait(id)])
        }
        Reply::Ended(result) => super::result::print(out, service, result),
    }
}

fn follow(id: &JobId) -> Step {
    Step::new("To follow it", format!("logs -f {id}"))
}

/// A job's model, time and tokens.
pub(super) fn figures(job: &Record, usage: Option<Usage>) -> String {
    let tokens = usage.map_or(String::new(), |usage| match usage.input + usage.output {
        0 => "no tokens".into(),
        total => format!("{} tokens ({} cached)", quantity(total), hit_rate(&usage)),
    });
    format!("{}  {}  {tokens}", job.tier.name(), duration(job.elapsed_ms())).trim_end().into()
}

pub(super) fn running(out: &mut Terminal, service: &Service, job: &Record) -> io::Result<()> {
    out.labelled(PLAIN, "task", style::title(job))?;
    if !job.progress.touched_files.is_empty() {
        out.labelled(PLAIN, "changed", job.progress.touched_files.join(", "))?;
    }
    for row in members::rows(service, job) {
        out.unwrapped(&row.line(&row.activity, out.width()))?;
    }
    for child in service.children(job).iter().filter(|_| job.members.is_empty()) {
        let title = style::title(child);
        let text = format!("{}  {}  {}", child.id(), progress(child).1, clip(&title, 36));
        out.labelled(PLAIN, "child", text)?;
    }
    let (id, usage, (style, word)) = (job.id(), service.usage(job), progress(job));
    out.line(DIM, format!("{id}  {}", figures(job, usage)))?;
    let cost = dollars(usage.and_then(|it| it.cost_usd));
    let now = format!("  {}; {cost} so far.", job.progress.current_action);
    out.hanging(2, &[(style.bold(), &word), (PLAIN, &now)])?;
    out.steps([Step::cancel(id), follow(id)])
}

pub(super) fn review_reply(out: &mut Terminal, reply: &ReviewReply) -> io::Result<()> {
    findings(out, &reply.review)?;
    out.warnings(&reply.warnings)?;
    if let Some(id) = &reply.job_id {
        let bill = if reply.reused {
            "an earlier verdict on the same change, at no cost".into()
        } else {
            format!("{}  {}", tokens(&reply.usage), dollars(reply.usage.cost_usd))
        };
        out.line(DIM, format!("{id}  {bill}"))?;
    }
    verdict_line(out, &reply.review)
}

pub(super) fn verdict_line(out: &mut Terminal, review: &Review) -> io::Result<()> {
    let (style, word) = verdict(review);
    out.labelled(style, word, &review.reason)
}

pub(super) fn findings(out: &mut Terminal, review: &Review) -> io::Result<()> {
    for finding in &review.findings {
        let confidence =
            finding.confidence.map(|it| format!("  (confidence {it:.1})")).unwrap_or_default();
        let place = finding.location();
        out.hanging(
            2,
            &[(BOLD, &place), (PLAIN, "  "), (PLAIN, &finding.risk), (DIM, &confidence)],
        )?;
        let details = [("why", &finding.why), ("impact", &finding.impact), ("fix", &finding.fix)];
        for (label, text) in details.into_iter().filter(|(_, text)| !text.is_empty()) {
            let label = format!("  {label:<8}");
            out.hanging(label.len(), &[(DIM, &label), (PLAIN, text)])?;
        }
        out.blank()?;
    }
    if !review.skipped.is_empty() {
        out.line(
            DIM,
            format!("Binary and lock files, not reviewed: {}", review.skipped.join(", ")),
        )?;
    }
    Ok(())
}

pub(super) fn indented(out: &mut Terminal, style: Style, text: &str) -> io::Result<()> {
    text.lines().try_for_each(|line| out.line(style, format!("  {line}")))
}
