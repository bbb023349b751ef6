//! Cost against success, as SVG: a point for each setting, with its interval.

use std::fmt::{self, Display, Formatter};

use reasonix_base::one_line;
use reasonix_ui::page::{Axis, COLOURS, Escaped};
use reasonix_ui::units::quantity;

use super::{Report, Summary};

/// The plot's frame, in a picture of 960 by 370. The room on the right is for labels.
const LEFT: f64 = 76.0;
const RIGHT: f64 = 780.0;
const TOP: f64 = 24.0;
const BOTTOM: f64 = 304.0;

const LABEL_HEIGHT: f64 = 18.0;
const LABEL_WIDTH: f64 = 170.0;
const MAX_LABEL_CHARS: usize = 20;

pub(super) struct Plot<'a>(pub(super) &'a Report);

impl Display for Plot<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let settings = || self.0.settings.iter().enumerate().filter(|(_, it)| it.tasks > 0);
        // Where dollars are unknown or all zero, as for a local model, tokens are the cost.
        let in_dollars = settings().all(|(_, it)| it.cost_usd.is_some())
            && settings().any(|(_, it)| it.cost_usd > Some(0.0));
        let cost = |setting: &Summary| match setting.cost_usd {
            Some(dollars) if in_dollars => setting.per_task(dollars),
            _ => setting.per_task((setting.usage.input + setting.usage.output) as f64),
        };
        let axis = Axis::up_to(settings().map(|(_, it)| cost(it)).fold(0.0, f64::max));

        write!(f, r#"<svg viewBox="0 0 960 370" role="img" aria-label="Cost against success">"#)?;
        write_axes(f, &axis, in_dollars)?;
        let mut labels: Vec<(f64, f64)> = Vec::new();
        for (number, setting) in settings() {
            let (x, y) = (across(&axis, cost(setting)), height(setting.share()));
            let [low, high] = setting.interval.map(height);
            let mut label = y;
            while labels
                .iter()
                .any(|it| (it.0 - x).abs() < LABEL_WIDTH && (it.1 - label).abs() < LABEL_HEIGHT)
            {
                label += if setting.share() > 0.5 { 1.0 } else { -1.0 };
            }
            labels.push((x, label));
            write!(
                f,
                r#"<g class="s{}"><path class="interval" d="M{x:.1} {low:.1}V{high:.1}m-5 0h10M{x:.1} {low:.1}m-5 0h10"/><circle cx="{x:.1}" cy="{y:.1}" r="7"/><text class="label" x="{x:.1}" y="{label:.1}" dx="13" dy="4">{}</text></g>"#,
                number % COLOURS,
                Escaped(&one_line(&setting.name, MAX_LABEL_CHARS)),
            )?;
        }
        write!(f, "</svg>")
    }
}

fn across(axis: &Axis, value: f64) -> f64 {
    LEFT + axis.share(value) * (RIGHT - LEFT)
}

fn height(share: f64) -> f64 {
    BOTTOM - share * (BOTTOM - TOP)
}

fn write_axes(f: &mut Formatter<'_>, axis: &Axis, in_dollars: bool) -> fmt::Result {
    for percent in [0, 25, 50, 75, 100] {
        let y = height(f64::from(percent) / 100.0);
        write!(f, r#"<path class="grid" d="M{LEFT} {y}H{RIGHT}"/>"#)?;
        write!(
            f,
            r#"<text x="{LEFT}" y="{y}" dx="-12" dy="4" text-anchor="end">{percent}%</text>"#
        )?;
    }
    for value in axis.ticks() {
        let x = across(axis, value);
        let label = if in_dollars { axis.dollars(value) } else { quantity(value as u64) };
        write!(f, r#"<path class="grid" d="M{x:.1} {BOTTOM}v6"/>"#)?;
        write!(f, r#"<text x="{x:.1}" y="{BOTTOM}" dy="24" text-anchor="middle">{label}</text>"#)?;
    }
    let (unit, middle) = (if in_dollars { "Cost" } else { "Tokens" }, f64::midpoint(LEFT, RIGHT));
    write!(f, r#"<text x="{middle}" y="356" text-anchor="middle">{unit} per task</text>"#)?;
    write!(
        f,
        r#"<text transform="translate(20 {}) rotate(-90)" text-anchor="middle">Solved, with its 95% interval</text>"#,
        f64::midpoint(TOP, BOTTOM)
    )
}
