//! What was spent, from the ledger.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use reasonix_jobs::spending::LedgerItem;
use reasonix_llm::{Bill, Prices, Usage};
use serde::Serialize;

use super::Service;

/// The output of `reasonix cost`.
#[derive(Default, Serialize)]
pub struct CostReport {
    pub total: CostRow,
    pub by_day: BTreeMap<String, CostRow>,
    pub by_model: BTreeMap<String, CostRow>,
    pub by_project: BTreeMap<String, CostRow>,
    pub verified_jobs: u64,
    /// All spending, on failed jobs and reviews too, over the jobs that ended as verified.
    /// Unknown if any of it had no price.
    pub cost_per_verified_job_usd: Option<f64>,
    pub bytes_returned_to_hosts: u64,
    pub estimate: Option<Estimate>,
    /// The date of the built-in price table.
    pub prices_as_of: &'static str,
    /// Entries of the ledger that could not be read, and so are missing from the totals.
    pub unreadable_entries: u64,
}

/// A sum of requests.
#[derive(Default, Serialize)]
pub struct CostRow {
    /// Its cost leaves out the unpriced requests, and is unknown if there are no others.
    #[serde(flatten)]
    pub usage: Usage,
    /// The part of the input that was written to a cache at a price of its own.
    pub cache_write: u64,
    pub unpriced_requests: u64,
    /// Requests whose tokens were counted from characters, as the provider reported none.
    pub estimated_requests: u64,
    pub(crate) cache_hit_rate: Option<f64>,
}

/// The workers' tokens at another model's price. It is no measured saving.
#[derive(Serialize)]
pub struct Estimate {
    pub model: String,
    pub cost_usd: f64,
    pub note: &'static str,
}

impl CostRow {
    fn add(&mut self, bill: &Bill) {
        self.cache_write += bill.cache_write;
        self.unpriced_requests += u64::from(bill.cost_usd.is_none());
        self.estimated_requests += u64::from(bill.estimated);
        self.usage.cost_usd.get_or_insert(0.0);
        self.usage.add(&Bill { cost_usd: bill.cost_usd.or(Some(0.0)), ..bill.clone() });
        self.usage.cost_usd.take_if(|_| self.unpriced_requests == self.usage.requests);
        let Usage { input, cached, .. } = self.usage;
        self.cache_hit_rate = (input > 0).then(|| cached as f64 / input as f64);
    }
}

impl Service {
    /// Spending in the last `days` days, today included, or ever.
    pub fn cost(&self, days: Option<u16>, host_model: Option<String>) -> Result<CostReport> {
        let zone = TimeZone::system();
        let first_day = days.map(|days| {
            zone.to_datetime(Timestamp::now()).date().saturating_sub((i32::from(days) - 1).days())
        });
        let mut report = CostReport { prices_as_of: Prices::AS_OF, ..CostReport::default() };
        report.unreadable_entries = self.store().read_ledger(|line| {
            let day = zone.to_datetime(line.at).date();
            match line.item {
                _ if first_day.is_some_and(|first| day < first) => {}
                LedgerItem::Verified => report.verified_jobs += 1,
                LedgerItem::Returned { bytes } => report.bytes_returned_to_hosts += bytes,
                LedgerItem::Billed(bill) => {
                    let project = line.project.unwrap_or_default().display().to_string();
                    report.total.add(&bill);
                    report.by_day.entry(day.to_string()).or_default().add(&bill);
                    report.by_model.entry(bill.model_id().into()).or_default().add(&bill);
                    report.by_project.entry(project).or_default().add(&bill);
                }
            }
        })?;
        let (usage, verified) = (report.total.usage, report.verified_jobs);
        let is_known = verified > 0 && report.total.unpriced_requests == 0;
        report.cost_per_verified_job_usd =
            usage.cost_usd.filter(|_| is_known).map(|cost| cost / verified as f64);
        report.estimate = host_model.map(|model| self.estimate(model, usage)).transpose()?;
        Ok(report)
    }

    fn estimate(&self, model: String, usage: Usage) -> Result<Estimate> {
        let (prices, now) = (self.config()?.settings.flash.prices, Timestamp::now());
        let model = match Prices::host_model_named(&model) {
            Some(id) if prices.of(&model, now).is_none() => id.to_owned(),
            _ => model,
        };
        let price = prices.of(&model, now);
        let price = price.with_context(|| {
            let known = Prices::host_models().collect::<Vec<_>>().join(", ");
            format!("{model} has no known price. Add [reasonix.prices.\"{model}\"] to your config, or use one of: {known}")
        })?;
        Ok(Estimate {
            cost_usd: price.cost(usage.input, usage.cached, usage.output),
            note: "An estimate, not a measured saving: that model would have used other tokens, \
                and what the host spent on delegating is not counted.",
            model,
        })
    }
}
