//! The report on one screen. Measured and estimated amounts have a column each.

use std::io;

use reasonix_base::{count, one_line};
use reasonix_ui::terminal::{Align, BAD, BOLD, DIM, DOUBTFUL, GOOD, PLAIN, Table, Terminal};
use reasonix_ui::units::quantity;

use super::report::{Report, money};

const MAX_TURNS_SHOWN: usize = 3;
const MAX_PROMPT_CHARS: usize = 100;

pub(super) fn write(report: &Report, out: &mut Terminal) -> io::Result<()> {
    if report.is_empty() {
        out.line(PLAIN, report.why_empty())?;
    } else {
        let (sessions, days) = (count(report.spent.sessions, "session"), count(report.days, "day"));
        out.line(BOLD, format!("{}: {sessions} in the last {days}", report.subject()))?;
        figures(report).write(out)?;
        out.blank()?;
        out.line(DIM, report.note_on_prices())?;
        out.line(DIM, report.note_on_success())?;
    }
    let gaps = report.gaps().join(" ");
    if !gaps.is_empty() {
        out.line(DOUBTFUL, &gaps)?;
    }
    for (advice, number) in report.advice.iter().zip(1..) {
        let saving = money(advice.estimated_saving_usd);
        out.line(PLAIN, format!("{number}. {} Estimated saving: {saving}.", advice.action))?;
    }
    Ok(())
}

fn figures(report: &Report) -> Table {
    let columns = [("MEASURED", Align::Right), ("ESTIMATED", Align::Right), ("", Align::Left)];
    let mut table = Table::new(&columns);
    let mut row = |style, measured: Option<f64>, estimated: Option<f64>, what: String| {
        let cell = |amount: Option<f64>| (style, amount.map(money).unwrap_or_default());
        table.push([cell(measured), cell(estimated), (style, what)]);
    };

    let (spent, tokens) = (&report.spent.total, report.spent.total.tokens);
    row(
        BOLD,
        Some(spent.cost_usd),
        None,
        format!("Spent by hosts, in {}", count(spent.requests, "request")),
    );
    let [input, cached, written, output] =
        [tokens.input, tokens.cached, tokens.cache_write, tokens.output].map(quantity);
    row(
        DIM,
        None,
        None,
        format!("  {input} in ({cached} cached, {written} written), {output} out"),
    );

    let done = &report.delegated;
    if done.jobs == 0 {
        row(BOLD, None, None, "Delegated: nothing yet".into());
    } else {
        let what = format!("Delegated: {}, {} not kept", count(done.jobs, "job"), done.lost_jobs);
        row(BOLD, Some(done.host_usd + done.worker_usd), None, what);
        let requests = count(done.host_requests, "request");
        row(PLAIN, Some(done.host_usd), None, format!("  the host's {requests} in those turns"));
        row(PLAIN, Some(done.worker_usd), None, "  the workers".into());
        row(PLAIN, None, Some(done.estimated_alone_usd), "  the host alone".into());
        let (style, verdict) =
            if done.estimated_saved_usd < 0.0 { (BAD, "  lost") } else { (GOOD, "  saved") };
        row(style, None, Some(done.estimated_saved_usd.abs()), verdict.into());
    }

    let could = &report.could_delegate;
    if could.turns == 0 {
        row(BOLD, None, None, "Cheaper if delegated: no turn".into());
    } else {
        let what = format!("Cheaper if delegated: {}. The dearest:", count(could.turns, "turn"));
        row(BOLD, Some(could.cost_usd), Some(could.estimated_usd), what);
    }
    for turn in could.dearest.iter().take(MAX_TURNS_SHOWN) {
        let prompt = format!("  {}", one_line(&turn.prompt.text, MAX_PROMPT_CHARS));
        row(PLAIN, Some(turn.cost_usd), Some(turn.estimated_usd), prompt);
    }
    table
}
