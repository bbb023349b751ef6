//! `reasonix cost`.

use std::collections::BTreeMap;
use std::io;

use anyhow::Result;
use reasonix_base::{count, dollars};
use reasonix_service::{CostReport, CostRow};
use reasonix_ui::terminal::{Align, BOLD, DIM, PLAIN, Table, Terminal};
use reasonix_ui::units::{bytes, hit_rate, quantity};

use super::Console;

impl Console {
    pub(super) fn cost(&mut self, days: Option<u16>, host_model: Option<String>) -> Result<bool> {
        let report = self.service.cost(days, host_model)?;
        if self.json {
            self.out.json(&report)?;
        } else {
            render(&mut self.out, &report)?;
        }
        Ok(true)
    }
}

fn render(out: &mut Terminal, report: &CostReport) -> io::Result<()> {
    let usage = &report.total.usage;
    if usage.requests == 0 {
        out.line(PLAIN, "No spending is on record.")?;
        return out.warnings(&gaps(report));
    }
    for (title, rows) in
        [("DAY", &report.by_day), ("MODEL", &report.by_model), ("PROJECT", &report.by_project)]
    {
        table(title, rows).write(out)?;
        out.blank()?;
    }
    let (requests, cached) = (count(usage.requests, "request"), hit_rate(usage));
    let rest = format!(" for {requests}; {cached} of the input hit the cache.");
    out.pieces(&[(BOLD, &dollars(usage.cost_usd)), (PLAIN, &rest)])?;
    let jobs = count(report.verified_jobs, "verified job");
    let each = report.cost_per_verified_job_usd.map_or(String::new(), |each| {
        format!(", at {} each when all spending is counted", dollars(Some(each)))
    });
    out.line(PLAIN, format!("{jobs}{each}."))?;
    out.line(PLAIN, format!("{} returned to hosts.", bytes(report.bytes_returned_to_hosts)))?;
    match &report.estimate {
        Some(estimate) => {
            let cost = dollars(Some(estimate.cost_usd));
            out.line(PLAIN, format!("The same tokens at {}'s price: {cost}.", estimate.model))?;
            out.line(DIM, estimate.note)?;
        }
        None => out.line(DIM, "--host-model MODEL prices the same tokens at your host's model.")?,
    }
    out.line(DIM, format!("The built-in prices are those of {}.", report.prices_as_of))?;
    out.warnings(&gaps(report))
}

/// Where the figures are less than the whole truth.
fn gaps(report: &CostReport) -> Vec<String> {
    [
        (report.total.unpriced_requests, "request", "had no known price: the cost leaves that out"),
        (
            report.total.estimated_requests,
            "request",
            "broke off or came without usage: the tokens are estimated",
        ),
        (report.unreadable_entries, "ledger line", "could not be read"),
    ]
    .into_iter()
    .filter(|(number, ..)| *number > 0)
    .map(|(number, noun, what)| format!("{} {what}.", count(number, noun)))
    .collect()
}

fn table(title: &str, rows: &BTreeMap<String, CostRow>) -> Table {
    let figures =
        ["COST", "REQUESTS", "INPUT", "CACHED", "OUTPUT"].map(|name| (name, Align::Right));
    let mut table = Table::new(&[&figures[..], &[(title, Align::Left)]].concat());
    for (name, CostRow { usage, unpriced_requests, .. }) in rows {
        let cost = match usage.cost_usd {
            None => "unknown".into(),
            cost if *unpriced_requests > 0 => dollars(cost) + "+",
            cost => dollars(cost),
        };
        let cells = [
            cost,
            usage.requests.to_string(),
            quantity(usage.input),
            hit_rate(usage),
            quantity(usage.output),
            name.clone(),
        ];
        table.push(cells.map(|cell| (PLAIN, cell)));
    }
    table
}
