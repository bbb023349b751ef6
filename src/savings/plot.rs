//! Spending as stacked bars, in SVG.

use std::fmt::{self, Display, Formatter};

use jiff::ToSpan;
use reasonix_base::count;
use reasonix_ui::page::Axis;

use super::report::{Spent, Split, TURN_LENGTHS, money};

/// The plot's frame, in a picture of 960 by 300.
const LEFT: f64 = 64.0;
const RIGHT: f64 = 924.0;
const TOP: f64 = 16.0;
const BOTTOM: f64 = 250.0;

const MAX_BAR_WIDTH: f64 = 80.0;
const MAX_LABELS: usize = 10;
/// A longer time has several days in a bar.
const MAX_BARS: usize = 180;

/// The colour and the name of each part of a bar, from the bottom.
const PARTS: [(&str, &str); 3] = [
    ("s3", "Turns that delegated"),
    ("s1", "Turns that we estimate would be cheaper delegated"),
    ("s0", "Other turns"),
];

pub(super) struct Bars {
    title: &'static str,
    bars: Vec<(String, Split)>,
}

impl Bars {
    /// From the first day with a request to the last, with a gap for each day off.
    pub(super) fn by_day(spent: &Spent) -> Self {
        let ends = spent.by_day.keys().next().zip(spent.by_day.keys().next_back());
        let days = ends
            .into_iter()
            .flat_map(|(first, last)| first.series(1.day()).take_while(move |day| day <= last));
        let days: Vec<_> = days.collect();
        let days_in_bar = days.len().div_ceil(MAX_BARS).max(1);
        let bar = |days: &[jiff::civil::Date]| {
            let mut sum = Split::default();
            for day in days.iter().filter_map(|day| spent.by_day.get(day)) {
                sum.turns += day.turns;
                sum.cost_usd += day.cost_usd;
                sum.delegated_usd += day.delegated_usd;
                sum.could_delegate_usd += day.could_delegate_usd;
            }
            (days[0].to_string(), sum)
        };
        let title = if days_in_bar == 1 { "Day" } else { "First day of the bar" };
        Self { title, bars: days.chunks(days_in_bar).map(bar).collect() }
    }

    pub(super) fn by_turn_length(spent: &Spent) -> Self {
        let bar = |(index, least): (usize, u64)| {
            let name = match TURN_LENGTHS.get(index + 1) {
                Some(next) => format!("{least} to {}", next - 1),
                None => format!("{least} or more"),
            };
            (name, spent.by_turn_length.get(&least).copied().unwrap_or_default())
        };
        let bars = TURN_LENGTHS.into_iter().enumerate().map(bar).collect();
        Self { title: "Requests in the turn", bars }
    }
}

impl Display for Bars {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, r#"<div class="card scrolls"><p class="legend muted">"#)?;
        PARTS
            .iter()
            .try_for_each(|(colour, name)| write!(f, r#"<i class="dot {colour}"></i>{name}"#))?;
        let title = self.title;
        write!(f, r#"</p><svg viewBox="0 0 960 300" role="img" aria-label="Spending. {title}">"#)?;

        let axis = Axis::up_to(self.bars.iter().map(|(_, bar)| bar.cost_usd).fold(0.0, f64::max));
        let height = |dollars| axis.share(dollars) * (BOTTOM - TOP);
        for value in axis.ticks() {
            let (y, label) = (BOTTOM - height(value), axis.dollars(value));
            write!(f, r#"<path class="grid" d="M{LEFT} {y:.1}H{RIGHT}"/>"#)?;
            write!(
                f,
                r#"<text x="{LEFT}" y="{y:.1}" dx="-10" dy="4" text-anchor="end">{label}</text>"#
            )?;
        }

        let slot = (RIGHT - LEFT) / self.bars.len() as f64;
        let width = (slot * 0.75).min(MAX_BAR_WIDTH);
        let label_every = self.bars.len().div_ceil(MAX_LABELS);
        for (index, (name, bar)) in self.bars.iter().enumerate() {
            let middle = LEFT + slot * (index as f64 + 0.5);
            let (x, mut y) = (middle - width / 2.0, BOTTOM);
            write!(
                f,
                "<g><title>{name}: {} in {}</title>",
                money(bar.cost_usd),
                count(bar.turns, "turn")
            )?;
            let other = bar.cost_usd - bar.delegated_usd - bar.could_delegate_usd;
            let heights = [bar.delegated_usd, bar.could_delegate_usd, other].map(height);
            for ((colour, _), height) in PARTS.iter().zip(heights).filter(|(_, it)| *it > 0.05) {
                y -= height;
                write!(
                    f,
                    r#"<rect class="{colour}" x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}"/>"#
                )?;
            }
            write!(f, "</g>")?;
            if index % label_every == label_every / 2 {
                write!(
                    f,
                    r#"<text x="{middle:.1}" y="{BOTTOM}" dy="20" text-anchor="middle">{name}</text>"#
                )?;
            }
        }
        let middle = f64::midpoint(LEFT, RIGHT);
        writeln!(f, r#"<text x="{middle}" y="295" text-anchor="middle">{title}</text></svg></div>"#)
    }
}
