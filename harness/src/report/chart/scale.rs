//! The axis of a chart. `script/scale.js` does the same for the charts that a reader selects.

use crate::quantity::{Estimate, Ratio};

/// Ratios that span more than this factor get a logarithmic axis, so that an interpreter does not flatten the rest.
const MOST_LINEAR_SPAN: f64 = 12.0;

/// An axis that holds every interval and, so that no difference is blown up, also 1.
pub(super) struct Scale {
    pub ticks: Vec<f64>,
    pub is_logarithmic: bool,
}

impl Scale {
    pub fn new(estimates: impl IntoIterator<Item = Estimate>) -> Self {
        let (mut low, mut high) = (1.0_f64, 1.0_f64);
        for Estimate { value, interval } in estimates {
            let (Ratio(from), Ratio(to)) = interval.unwrap_or((value, value));
            // One wild interval must not squeeze all the others.
            (low, high) = (low.min(from.max(value.0 / 2.0)), high.max(to.min(2.0 * value.0)));
        }
        let is_logarithmic = high / low > MOST_LINEAR_SPAN;
        Self { ticks: if is_logarithmic { powers(low, high) } else { round_steps(low, high) }, is_logarithmic }
    }

    /// Where `value` lies, on an axis that is drawn `from` one coordinate `to` another.
    pub fn place(&self, value: f64, from: f64, to: f64) -> f64 {
        let bent = |value: f64| if self.is_logarithmic { value.ln() } else { value };
        let (low, high) = (bent(self.ticks[0]), bent(self.ticks[self.ticks.len() - 1]));
        from + (to - from) * ((bent(value) - low) / (high - low)).clamp(0.0, 1.0)
    }
}

fn multiples(step: f64, low: f64, high: f64) -> impl Iterator<Item = f64> {
    let (first, last) = ((low / step + 1e-9).floor() as i32, (high / step - 1e-9).ceil() as i32);
    (first..=last.max(first + 1)).map(move |tick| f64::from(tick) * step)
}

fn round_steps(low: f64, high: f64) -> Vec<f64> {
    let rough = (high - low).max(0.04) / 5.0;
    let unit = 10_f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().map(|times| times * unit).find(|&step| step >= rough).unwrap_or(10.0 * unit);
    multiples(step, low, high).map(|tick| if low >= 1.0 { tick.max(1.0) } else { tick }).collect()
}

/// Powers of 2, or of 10 where those would be too many.
fn powers(low: f64, high: f64) -> Vec<f64> {
    let base: f64 = if high / low > 200.0 { 10.0 } else { 2.0 };
    multiples(1.0, low.log(base), high.log(base)).map(|power| base.powf(power)).collect()
}
