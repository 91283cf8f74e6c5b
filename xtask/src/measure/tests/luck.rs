//! What makes the times of a simulated guest differ on a quiet core.

use crate::measure::schedule;

/// The first three are standard deviations of a time's logarithm.
#[derive(Default)]
pub struct Luck {
    pub seed: u64,
    /// Lasts through the run.
    pub of_run: f64,
    /// Is the same in all tests of one process.
    pub of_process: f64,
    pub of_test_in_process: f64,
    /// Whether each process has a layout of its own, with heavy tails as libsodium's have.
    pub has_layouts: bool,
}

impl Luck {
    /// The factor on a time of `cell`, in its process of this number. Native has only the luck of its layouts.
    pub fn factor(&self, cell: &str, is_native: bool, process: usize, test: usize) -> f64 {
        let of_runtime = self.of_run * self.normal(cell)
            + self.of_process * self.normal(&format!("{cell} {process}"))
            + self.of_test_in_process * self.normal(&format!("{cell} {process} {test}"));
        let of_layout = if self.has_layouts { self.of_layout(&format!("layout {cell} {process}"), test) } else { 0.0 };
        (of_layout + if is_native { 0.0 } else { of_runtime }).exp()
    }

    /// A family of four tests is 50% slower in one layout of eight, and two tests have two speeds that are 20% apart.
    fn of_layout(&self, layout: &str, test: usize) -> f64 {
        let happens = |what: String, chance: f64| f64::from(schedule::rng(self.seed, &what).f64() < chance);
        let jump = match test {
            0..4 => 1.5_f64.ln() * happens(layout.to_owned(), 1.0 / 8.0),
            4..6 => 1.2_f64.ln() * happens(format!("{layout} speed {test}"), 0.5),
            _ => 0.0,
        };
        jump + 0.016 * self.normal(&format!("{layout} {test}"))
    }

    fn normal(&self, purpose: &str) -> f64 {
        let mut rng = schedule::rng(self.seed, purpose);
        (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
    }
}
