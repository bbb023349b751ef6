//! The report as a page. Each estimate is headed as one, and set in italics.

use std::fmt::{self, Formatter};

use jiff::tz::TimeZone;
use reasonix_base::count;
use reasonix_ui::page::{Escaped, document};
use reasonix_ui::units::quantity;

use super::plot::Bars;
use super::report::{Prompt, Report, money};

const MAX_DELEGATIONS: usize = 200;

/// What the estimates assume, and get wrong.
const CAUTIONS: [&str; 3] = [
    "Measured figures are the token counts in the hosts' own logs and in our jobs, at list price. \
     Requests that a host doesn't log, such as those for titles, are missing.",
    "\"The host alone\" has the host make the worker's requests on its own context, with a third \
     of the output. A host that needs fewer steps would have paid less. A job that was not kept \
     spares it nothing.",
    "\"If delegated\" hands the turn over at its first request, and adds the whole turn again for \
     each job that fails. It cannot see whether a turn needed your judgement or the host's other \
     tools.",
];

pub(super) fn page(report: &Report) -> String {
    let lead = format!(
        "{} of Claude Code and Codex in the last {}. {}",
        count(report.spent.sessions, "session"),
        count(report.days, "day"),
        report.note_on_prices()
    );
    document("savings", &report.subject(), lead, |f| write_body(f, report))
}

fn write_body(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let gaps = report.gaps();
    if report.is_empty() {
        writeln!(f, r#"<div class="card tile">{}</div>"#, Escaped(&report.why_empty()))?;
    } else {
        write_tiles(f, report)?;
    }
    gaps.iter().try_for_each(|gap| writeln!(f, r#"<p class="warning">{}</p>"#, Escaped(gap)))?;
    if report.is_empty() {
        return Ok(());
    }
    if report.spent.total.cost_usd > 0.0 {
        write!(f, "<h2>Spending by day, measured</h2>{}", Bars::by_day(&report.spent))?;
        write!(
            f,
            "<h2>Spending by length of turn, measured</h2>{}",
            Bars::by_turn_length(&report.spent)
        )?;
    }
    write_models(f, report)?;
    write_delegations(f, report)?;
    write_candidates(f, report)?;
    if !report.advice.is_empty() {
        write!(f, r#"<h2>What would save you most</h2><ol class="advice">"#)?;
        for advice in &report.advice {
            let saving = money(advice.estimated_saving_usd);
            writeln!(
                f,
                "<li>{} <i>Estimated saving: {saving}.</i></li>",
                with_code(advice.action)
            )?;
        }
        write!(f, "</ol>")?;
    }
    write!(f, r#"<h2>Before you trust these figures</h2><ul class="notes">"#)?;
    let success = report.note_on_success();
    let mut notes = CAUTIONS.into_iter().chain([success.as_str()]);
    notes.try_for_each(|note| writeln!(f, "<li>{}</li>", with_code(note)))?;
    writeln!(f, "</ul>")
}

/// One of our own sentences, with what it has in backticks as code.
fn with_code(text: &str) -> String {
    let piece = |(index, piece)| match index % 2 {
        0 => Escaped(piece).to_string(),
        _ => format!("<code>{}</code>", Escaped(piece)),
    };
    text.split('`').enumerate().map(piece).collect()
}

fn write_tiles(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let (spent, done, could) = (&report.spent.total, &report.delegated, &report.could_delegate);
    let verdict =
        if done.estimated_saved_usd < 0.0 { "Lost by delegating" } else { "Saved by delegating" };
    let jobs =
        format!("{}, {} not kept; host and workers", count(done.jobs, "job"), done.lost_jobs);
    let alone = format!("against {} for the host alone", money(done.estimated_alone_usd));
    let turns = format!("by delegating {}", count(could.turns, "more turn"));
    write!(f, r#"<div class="tiles">"#)?;
    let tiles = [
        ("measured", "Spent by hosts", spent.cost_usd, count(spent.requests, "request")),
        ("measured", "Spent on delegating", done.host_usd + done.worker_usd, jobs),
        ("estimated", verdict, done.estimated_saved_usd.abs(), alone),
        ("estimated", "Could be saved", could.cost_usd - could.estimated_usd, turns),
    ];
    // The middle two would only be zeros for someone who has never delegated.
    let shown: &[usize] = if done.jobs == 0 { &[0, 3] } else { &[0, 1, 2, 3] };
    for (kind, title, amount, detail) in shown.iter().map(|index| &tiles[*index]) {
        let amount = money(*amount);
        writeln!(
            f,
            r#"<div class="card tile {kind}">{title}<small>{kind}</small><b>{amount}</b><small>{detail}</small></div>"#
        )?;
    }
    writeln!(f, "</div>")
}

fn open_table(f: &mut Formatter<'_>, title: &str, columns: &[&str]) -> fmt::Result {
    write!(f, r#"<h2>{title}</h2><div class="card scrolls"><table class="amounts"><tr>"#)?;
    columns.iter().try_for_each(|column| write!(f, "<th>{column}</th>"))?;
    writeln!(f, "</tr>")
}

fn write_models(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let columns = [
        "Model",
        "Requests",
        "Input",
        "Read from the cache",
        "Written to it",
        "Of that, for an hour",
        "Output",
        "Cost",
    ];
    open_table(f, "Spending by model, measured", &columns)?;
    let mut models: Vec<_> = report.spent.by_model.iter().collect();
    models.sort_by(|a, b| b.1.cost_usd.total_cmp(&a.1.cost_usd));
    for (model, sum) in models {
        write!(f, "<tr><td>{}</td><td>{}</td>", Escaped(model), sum.requests)?;
        let it = sum.tokens;
        let counts = [it.input, it.cached, it.cache_write, it.cache_write_1h, it.output];
        counts.into_iter().try_for_each(|tokens| write!(f, "<td>{}</td>", quantity(tokens)))?;
        let has_price = !report.spent.unpriced_models.contains(model);
        writeln!(
            f,
            "<td>{}</td></tr>",
            if has_price { money(sum.cost_usd) } else { "no price".into() }
        )?;
    }
    writeln!(f, "</table></div>")
}

fn write_prompt(f: &mut Formatter<'_>, prompt: &Prompt, detail: &str) -> fmt::Result {
    let at = TimeZone::system().to_datetime(prompt.at).strftime("%Y-%m-%d %H:%M");
    write!(f, "<tr><td>{}<small>{at}{}</small></td>", Escaped(&prompt.text), Escaped(detail))
}

fn write_delegations(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let turns = &report.delegated.turns;
    if turns.is_empty() {
        return writeln!(
            f,
            r#"<h2>What delegation did</h2><p class="muted">Nothing was delegated.</p>"#
        );
    }
    let columns = [
        "Prompt",
        "Host's requests",
        "Cache misses",
        "Host, measured",
        "Worker, measured",
        "Host alone, estimated",
        "Saved, estimated",
    ];
    open_table(f, "What delegation did", &columns)?;
    for turn in turns.iter().take(MAX_DELEGATIONS) {
        let jobs = turn.jobs.iter().map(|job| format!(" · {} {}", job.job_id, job.result.name()));
        write_prompt(f, &turn.prompt, &jobs.collect::<String>())?;
        let loss = if turn.estimated_saved_usd() < 0.0 { " loss" } else { "" };
        let [host, worker, alone, saved] =
            [turn.host_usd, turn.worker_usd, turn.estimated_alone_usd, turn.estimated_saved_usd()]
                .map(money);
        writeln!(
            f,
            r#"<td>{}</td><td>{}</td><td>{host}</td><td>{worker}</td><td class="estimated">{alone}</td><td class="estimated{loss}">{saved}</td></tr>"#,
            turn.host_requests, turn.cache_misses
        )?;
    }
    writeln!(f, "</table></div>")?;
    write_rest(f, turns.len().saturating_sub(MAX_DELEGATIONS) as u64, "earlier turn")
}

fn write_candidates(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let could = &report.could_delegate;
    if could.turns == 0 {
        return writeln!(
            f,
            r#"<h2>What it could do</h2><p class="muted">No turn would have been cheaper delegated.</p>"#
        );
    }
    open_table(
        f,
        "What it could do",
        &["Prompt", "Requests", "Cost, measured", "If delegated, estimated"],
    )?;
    for turn in &could.dearest {
        write_prompt(f, &turn.prompt, "")?;
        let (requests, cost, estimate) =
            (turn.requests, money(turn.cost_usd), money(turn.estimated_usd));
        writeln!(
            f,
            r#"<td>{requests}</td><td>{cost}</td><td class="estimated">{estimate}</td></tr>"#
        )?;
    }
    writeln!(f, "</table></div>")?;
    write_rest(f, could.turns - could.dearest.len() as u64, "cheaper turn")
}

fn write_rest(f: &mut Formatter<'_>, rest: u64, noun: &str) -> fmt::Result {
    if rest == 0 {
        Ok(())
    } else {
        writeln!(f, r#"<p class="muted">And {}.</p>"#, count(rest, noun))
    }
}
