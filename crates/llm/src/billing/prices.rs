//! What tokens cost: a dated table, and the user's own prices over it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::{Date, Weekday, date};
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use crate::Price;
use crate::model::ids::{self, FLASH, PRO};

const fn price(input: f64, cached: f64, output: f64) -> Price {
    Price { input, cached, output }
}

/// At peak hours. Any other time is half price.
const DEEPSEEK: [(&str, Price); 2] =
    [(FLASH, price(0.30, 0.006, 1.20)), (PRO, price(1.32, 0.044, 3.96))];

/// Models that host agents run on, at the standard tier. Cache-write fees and surcharges for long
/// prompts are left out.
const HOSTS: [(&str, Price); 23] = [
    ("claude-fable-5-2", price(8.0, 0.20, 40.0)),
    ("claude-opus-5-5", price(4.0, 0.20, 20.0)),
    ("claude-opus-5", price(5.0, 0.50, 25.0)),
    ("claude-opus-4-8", price(5.0, 0.50, 25.0)),
    ("claude-opus-4-7", price(5.0, 0.50, 25.0)),
    ("claude-opus-4-6", price(5.0, 0.50, 25.0)),
    ("claude-opus-4-5", price(5.0, 0.50, 25.0)),
    ("claude-sonnet-5-5", price(2.0, 0.10, 10.0)),
    ("claude-sonnet-5", price(2.0, 0.20, 10.0)),
    ("claude-sonnet-4-6", price(3.0, 0.30, 15.0)),
    ("claude-haiku-5-5", price(0.10, 0.01, 0.50)),
    ("gpt-6.2-astra", price(8.0, 0.40, 40.0)),
    ("gpt-6.2-sol", price(2.0, 0.10, 10.0)),
    ("gpt-6.1-sol", price(2.0, 0.10, 10.0)),
    ("gpt-6.1-terra", price(1.0, 0.05, 5.0)),
    ("gpt-6-luna", price(0.10, 0.01, 0.50)),
    ("gpt-5.6-sol", price(5.0, 0.50, 30.0)),
    ("gpt-5.5", price(5.0, 0.50, 30.0)),
    ("gpt-5.4", price(2.50, 0.25, 15.0)),
    ("gpt-5.3-codex", price(1.75, 0.175, 14.0)),
    ("kimi-k3.1-pro", price(2.0, 0.20, 10.0)),
    ("kimi-k3", price(3.0, 0.30, 15.0)),
    ("kimi-k2.7-code", price(0.95, 0.19, 4.0)),
];

/// China's public holidays, first day to last, with the days off that bridge them. One of a later
/// year is billed at the peak rate, so never too low.
const HOLIDAYS: [(Date, Date); 14] = [
    (date(2026, 1, 1), date(2026, 1, 3)),
    (date(2026, 2, 15), date(2026, 2, 23)),
    (date(2026, 4, 4), date(2026, 4, 6)),
    (date(2026, 5, 1), date(2026, 5, 5)),
    (date(2026, 6, 19), date(2026, 6, 21)),
    (date(2026, 9, 25), date(2026, 9, 27)),
    (date(2026, 10, 1), date(2026, 10, 7)),
    (date(2027, 1, 1), date(2027, 1, 1)),
    (date(2027, 2, 5), date(2027, 2, 12)),
    (date(2027, 4, 5), date(2027, 4, 5)),
    (date(2027, 5, 1), date(2027, 5, 5)),
    (date(2027, 6, 9), date(2027, 6, 9)),
    (date(2027, 9, 15), date(2027, 9, 15)),
    (date(2027, 10, 1), date(2027, 10, 7)),
];

/// The built-in prices with the user's over them. The serde form is the user's alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Prices {
    overrides: BTreeMap<String, Price>,
}

impl Prices {
    /// The day on which the built-in table was checked.
    pub const AS_OF: &str = "2026-12-25";

    /// The user's prices, by model id, hold at every hour.
    pub fn new(overrides: BTreeMap<String, Price>) -> Self {
        Self { overrides }
    }

    /// The price of a request made at that time. A reseller's id has none: its prices are its own.
    pub fn of(&self, model: &str, at: Timestamp) -> Option<Price> {
        if let Some(&price) = self.overrides.get(model) {
            return Some(price);
        }
        let Some(id) = ids::deepseek_id(model) else { return find(&HOSTS, model) };
        let mut overrides = self.overrides.iter();
        if let Some((_, &price)) = overrides.find(|(name, _)| ids::deepseek_id(name) == Some(id)) {
            return Some(price);
        }
        let peak = find(&DEEPSEEK, id)?;
        let share = if is_peak(at) { 1.0 } else { 0.5 };
        Some(price(peak.input * share, peak.cached * share, peak.output * share))
    }

    /// The host models with a built-in price.
    pub fn host_models() -> impl Iterator<Item = &'static str> {
        HOSTS.iter().map(|&(name, _)| name)
    }
}

fn find(table: &[(&str, Price)], model: &str) -> Option<Price> {
    table.iter().find(|(name, _)| name.eq_ignore_ascii_case(model)).map(|&(_, price)| price)
}

/// Peak is office hours in Beijing: 9 to 12 and 14 to 18 on a working day.
fn is_peak(at: Timestamp) -> bool {
    let beijing = Offset::constant(8).to_datetime(at);
    matches!(beijing.hour(), 9..12 | 14..18)
        && !matches!(beijing.weekday(), Weekday::Saturday | Weekday::Sunday)
        && !HOLIDAYS.iter().any(|&(first, last)| (first..=last).contains(&beijing.date()))
}
