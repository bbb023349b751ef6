//! The scale of a plot.

/// An axis from zero, in round steps.
pub struct Axis {
    step: f64,
    steps: u32,
}

impl Axis {
    pub fn up_to(most: f64) -> Self {
        let rough = if most > 0.0 { most / 5.0 } else { 1.0 };
        let power = 10_f64.powf(rough.log10().floor());
        let round = [1.0, 2.0, 5.0].into_iter().find(|round| round * power >= rough);
        let step = round.unwrap_or(10.0) * power;
        Self { step, steps: (most / step) as u32 + 1 }
    }

    /// The values that get a label.
    pub fn ticks(&self) -> impl Iterator<Item = f64> {
        (0..=self.steps).map(|tick| f64::from(tick) * self.step)
    }

    /// How far along the axis a value is, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        value / (self.step * f64::from(self.steps))
    }

    /// A tick as an amount, with as many places as the step needs.
    pub fn dollars(&self, value: f64) -> String {
        let places =
            if self.step < 1.0 { (-self.step.log10()).ceil().max(2.0) as usize } else { 0 };
        format!("${value:.places$}")
    }
}
