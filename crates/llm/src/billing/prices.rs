//! What tokens cost: a dated table, and the user's own prices over it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::{Date, Weekday, date};
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use super::usage::Price;
use crate::model_ids::{self, FLASH, PRO};

const fn price(input: f64, cached: f64, output: f64) -> Price {
    Price { input, cached, output, cache_write: None }
}

/// Anthropic, and OpenAI since GPT-5.6, charge a quarter more for input that enters the cache.
const fn with_write_fee(input: f64, cached: f64, output: f64) -> Price {
    Price { input, cached, output, cache_write: Some(input * 1.25) }
}

/// At peak hours. Any other time is half price.
const DEEPSEEK: [(&str, Price); 2] =
    [(FLASH, price(0.30, 0.006, 1.20)), (PRO, price(1.32, 0.044, 3.96))];

/// Models that host agents run on, at the standard tier. The newest of a family comes first.
const HOSTS: [(&str, Price); 34] = [
    ("claude-fable-5-2", with_write_fee(8.0, 0.2, 40.0)),
    ("claude-fable-5-1", with_write_fee(10.0, 0.25, 50.0)),
    ("claude-fable-5", with_write_fee(10.0, 1.0, 50.0)),
    ("claude-opus-5-6", with_write_fee(4.0, 0.2, 20.0)),
    ("claude-opus-5-5", with_write_fee(4.0, 0.2, 20.0)),
    ("claude-opus-5", with_write_fee(5.0, 0.5, 25.0)),
    ("claude-opus-4-8", with_write_fee(5.0, 0.5, 25.0)),
    ("claude-opus-4-7", with_write_fee(5.0, 0.5, 25.0)),
    ("claude-opus-4-6", with_write_fee(5.0, 0.5, 25.0)),
    ("claude-opus-4-5", with_write_fee(5.0, 0.5, 25.0)),
    ("claude-sonnet-5-6", with_write_fee(2.0, 0.1, 10.0)),
    ("claude-sonnet-5-5", with_write_fee(2.0, 0.1, 10.0)),
    ("claude-sonnet-5", with_write_fee(2.0, 0.2, 10.0)),
    ("claude-sonnet-4-6", with_write_fee(3.0, 0.3, 15.0)),
    ("claude-sonnet-4-5", with_write_fee(3.0, 0.3, 15.0)),
    ("claude-haiku-5-5", with_write_fee(0.1, 0.01, 0.5)),
    ("claude-haiku-4-5", with_write_fee(1.0, 0.1, 5.0)),
    ("gpt-6.3-astra", with_write_fee(8.0, 0.4, 40.0)),
    ("gpt-6.2-astra", with_write_fee(8.0, 0.4, 40.0)),
    ("gpt-6.2-sol", with_write_fee(2.0, 0.1, 10.0)),
    ("gpt-6.1-sol", with_write_fee(2.0, 0.1, 10.0)),
    ("gpt-6.1-terra", with_write_fee(1.0, 0.05, 5.0)),
    ("gpt-6-astra", with_write_fee(10.0, 1.0, 50.0)),
    ("gpt-6-sol", with_write_fee(2.0, 0.2, 10.0)),
    ("gpt-6-luna", with_write_fee(0.1, 0.01, 0.5)),
    ("gpt-5.6-sol", with_write_fee(5.0, 0.5, 30.0)),
    ("gpt-5.6-terra", with_write_fee(2.0, 0.2, 12.0)),
    ("gpt-5.6-luna", with_write_fee(0.2, 0.02, 1.2)),
    ("gpt-5.5", price(5.0, 0.5, 30.0)),
    ("gpt-5.4", price(2.5, 0.25, 15.0)),
    ("gpt-5.3-codex", price(1.75, 0.175, 14.0)),
    ("kimi-k3.1-pro", price(2.0, 0.2, 10.0)),
    ("kimi-k3", price(3.0, 0.3, 15.0)),
    ("kimi-k2.7-code", price(0.95, 0.19, 4.0)),
];

/// What a model with no known price counts for in a budget. It is above what cheap models cost, so
/// that the cap errs on the safe side.
const STAND_IN: Price = with_write_fee(2.0, 0.2, 10.0);

/// A long prompt makes its whole request dearer: the start of the model's id, the most tokens at
/// the usual price, and the factors for input and for output.
const LONG_PROMPTS: [(&str, u64, f64, f64); 5] = [
    ("claude-haiku-5", 100_000, 5.0, 5.0),
    ("gpt-6", 272_000, 2.0, 1.5),
    ("gpt-5.6", 272_000, 2.0, 1.5),
    ("gpt-5.5", 272_000, 2.0, 1.5),
    ("gpt-5.4", 272_000, 2.0, 1.5),
];

/// China's public holidays, first day to last, with the days off that bridge them. A holiday that
/// isn't listed is billed at the peak rate, so a bill is never too low.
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

    /// The price of a request with a short prompt, made at that time. A reseller's id has none:
    /// its prices are its own.
    pub fn of(&self, model: &str, at: Timestamp) -> Option<Price> {
        self.for_prompt(model, 0, at)
    }

    /// The same for a prompt of this many tokens.
    pub fn for_prompt(&self, model: &str, tokens: u64, at: Timestamp) -> Option<Price> {
        if let Some(price) = self.own(model) {
            return Some(price);
        }
        if let Some(id) = model_ids::deepseek_id(model) {
            let share = if is_peak(at) { 1.0 } else { 0.5 };
            return Some(scaled(find(&DEEPSEEK, id)?, share, share));
        }
        let id = undated(model).to_ascii_lowercase();
        let long =
            LONG_PROMPTS.iter().find(|(start, most, ..)| id.starts_with(start) && tokens > *most);
        let (input, output) = long.map_or((1.0, 1.0), |&(.., input, output)| (input, output));
        Some(scaled(find(&HOSTS, &id)?, input, output))
    }

    /// The user's price for a model, under any of DeepSeek's names for it.
    pub(super) fn own(&self, model: &str) -> Option<Price> {
        let by_alias = || {
            let id = model_ids::deepseek_id(model)?;
            let mut overrides = self.overrides.iter();
            overrides.find(|(name, _)| model_ids::deepseek_id(name) == Some(id)).map(|it| it.1)
        };
        self.overrides.get(model).or_else(by_alias).copied()
    }

    /// The host models with a built-in price.
    pub fn host_models() -> impl Iterator<Item = &'static str> {
        HOSTS.iter().map(|&(name, _)| name)
    }

    /// The id behind a name as hosts show it: `opus`, `Sonnet 5.5` or `claude-opus-5-5[1m]`.
    pub fn host_model_named(name: &str) -> Option<&'static str> {
        let spelled = |name: &str| name.trim().to_ascii_lowercase().replace([' ', '.'], "-");
        let name = spelled(undated(name.split('[').next().unwrap_or(name)));
        let name = name.trim_start_matches("claude-");
        let is_it = |id: &&str| spelled(id).trim_start_matches("claude-") == name;
        let is_of_family =
            |id: &&str| id.starts_with("claude-") && id.split('-').nth(1) == Some(name);
        Self::host_models().find(is_it).or_else(|| Self::host_models().find(is_of_family))
    }
}

/// The price at which a model with no known price counts toward a budget. A dearer model under a
/// reseller's name, such as `anthropic/claude-opus-5.5`, counts at its maker's price.
pub(super) fn stand_in(model: &str) -> Price {
    let spelled = |id: &str| id.to_ascii_lowercase().replace('.', "-");
    let model = spelled(model);
    let listed = HOSTS.iter().find(|(id, _)| model.contains(&spelled(id)));
    listed.map(|&(_, price)| price).filter(|it| it.output > STAND_IN.output).unwrap_or(STAND_IN)
}

fn find(table: &[(&str, Price)], model: &str) -> Option<Price> {
    table.iter().find(|(name, _)| *name == model).map(|&(_, price)| price)
}

fn scaled(price: Price, input: f64, output: f64) -> Price {
    Price {
        input: price.input * input,
        cached: price.cached * input,
        output: price.output * output,
        cache_write: price.cache_write.map(|write| write * input),
    }
}

/// Replies name a snapshot, such as `claude-opus-4-5-20251101` or `gpt-5.4-2026-03-05`.
fn undated(model: &str) -> &str {
    let is_date = |rest: &str| {
        rest.replace('-', "").len() == 6 && rest.replace('-', "").parse::<u32>().is_ok()
    };
    let dated = model.match_indices("-20").find(|&(at, start)| is_date(&model[at + start.len()..]));
    dated.map_or(model, |(at, _)| &model[..at])
}

/// Peak is office hours in Beijing: 9 to 12 and 14 to 18 on a working day.
fn is_peak(at: Timestamp) -> bool {
    let beijing = Offset::constant(8).to_datetime(at);
    matches!(beijing.hour(), 9..12 | 14..18)
        && !matches!(beijing.weekday(), Weekday::Saturday | Weekday::Sunday)
        && !HOLIDAYS.iter().any(|&(first, last)| (first..=last).contains(&beijing.date()))
}
