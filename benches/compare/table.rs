//! The figures, as Markdown.

use std::fmt;

/// What a figure counts.
#[derive(Clone, Copy)]
pub(crate) enum Unit {
    Count,
    Bytes,
    Cents,
    Millis,
}

/// What a figure should be.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    None,
    /// The row's ratio is at most this.
    Ratio(f64),
    /// Our figure is at most this.
    AtMost(f64),
}

/// Our figure and the one that it is held against, if there is one.
#[derive(Clone, Copy)]
pub(crate) struct Pair<T = f64> {
    pub(crate) ours: T,
    pub(crate) other: Option<T>,
}

impl<T> Pair<T> {
    pub(crate) fn against(ours: T, other: T) -> Self {
        Self { ours, other: Some(other) }
    }

    pub(crate) fn map<U>(&self, part: impl Fn(&T) -> U) -> Pair<U> {
        Pair { ours: part(&self.ours), other: self.other.as_ref().map(part) }
    }
}

#[derive(Default)]
pub(crate) struct Tables {
    baseline: Vec<String>,
    tools: Vec<String>,
    growth: Vec<String>,
    notes: Vec<String>,
}

impl Tables {
    /// Ours beside the baseline.
    pub(crate) fn versus_baseline(&mut self, what: &str, unit: Unit, pair: Pair, target: Target) {
        self.baseline.push(row(what, unit, pair, target));
    }

    /// Ours beside something else, which `what` names.
    pub(crate) fn versus_reference(&mut self, what: &str, unit: Unit, pair: Pair, target: Target) {
        self.tools.push(row(what, unit, pair, target));
    }

    /// Ours at two sizes, the second ten times the first.
    pub(crate) fn growth(&mut self, what: &str, unit: Unit, sizes: [f64; 2], target: Target) {
        self.growth.push(row(what, unit, Pair::against(sizes[1], sizes[0]), target));
    }

    pub(crate) fn note(&mut self, note: &str) {
        self.notes.push(note.into());
    }
}

impl fmt::Display for Tables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tables = [
            ("Beside the baseline", "Ours | Baseline", &self.baseline),
            ("Beside a reference", "Ours | Reference", &self.tools),
            ("At ten times the size", "Large | Small", &self.growth),
        ];
        for (title, columns, rows) in tables.iter().filter(|(.., rows)| !rows.is_empty()) {
            writeln!(f, "\n### {title}\n\n| Measure | {columns} | Ratio | Target | Met |")?;
            writeln!(f, "|---|--:|--:|--:|--:|---|")?;
            rows.iter().try_for_each(|row| writeln!(f, "{row}"))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "\n{note}"))
    }
}

fn row(what: &str, unit: Unit, Pair { ours, other }: Pair, target: Target) -> String {
    let ratio = other.map(|other| ours / other).filter(|ratio| ratio.is_finite() && *ratio > 0.0);
    let (target, is_met) = match target {
        Target::None => (String::new(), None),
        Target::Ratio(most) => (format!("≤ {most}"), ratio.map(|ratio| ratio <= most)),
        Target::AtMost(most) => (format!("≤ {}", unit.show(most)), Some(ours <= most)),
    };
    let cells = [
        what.to_owned(),
        unit.show(ours),
        other.map(|other| unit.show(other)).unwrap_or_default(),
        ratio.map(rounded).unwrap_or_default(),
        target,
        is_met.map_or("", |is_met| if is_met { "yes" } else { "**no**" }).to_owned(),
    ];
    format!("| {} |", cells.join(" | "))
}

impl Unit {
    fn show(self, value: f64) -> String {
        match self {
            _ if value.is_infinite() => "left running".into(),
            Self::Count => format!("{value}"),
            Self::Bytes if value >= 1e6 => format!("{} MB", rounded(value / 1e6)),
            Self::Bytes if value >= 1e3 => format!("{} KB", rounded(value / 1e3)),
            Self::Bytes => format!("{value:.0} B"),
            Self::Cents => format!("{} ¢", rounded(value)),
            Self::Millis if value >= 1e3 => format!("{} s", rounded(value / 1e3)),
            Self::Millis => format!("{} ms", rounded(value)),
        }
    }
}

/// Two or three digits that matter.
fn rounded(value: f64) -> String {
    match value.abs() {
        10.0.. => format!("{value:.0}"),
        2.0.. => format!("{value:.1}"),
        0.1.. => format!("{value:.2}"),
        _ => format!("{value:.3}"),
    }
}

/// The middle sample. There must be one.
pub(crate) fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The median of each column.
pub(crate) fn medians<const N: usize>(samples: &[[f64; N]]) -> [f64; N] {
    std::array::from_fn(|column| median(samples.iter().map(|sample| sample[column])))
}
