//! The degrees of freedom where tests skip rounds.

use crate::simulation::Simulation;
use crate::{analyse, samples_of};

/// One test has the log ratios -d, -d, d, d in four rounds, so s² = 4d²/3. The other has -e, e in the first two,
/// so s² = 2e². Each has the weight 1/2.
///
/// The residuals' covariance is C = aP + bQ, with a = d²/36 and b = e²/4, where P and Q centre four and two rounds.
/// Q lies within P, so the eigenvalues of C are a + b, a and a. With e² = 2d²/9 they are 3a, a and a, and the
/// degrees of freedom are (3 + 1 + 1)² / (9 + 1 + 1) = 2.27. Rounded down to 2.2, Student's t is 3.9487, by integrating its density.
#[test]
fn tests_that_skip_rounds_get_satterthwaites_degrees_of_freedom() {
    const T: f64 = 3.9487;
    let d = 0.3;
    let e = d * 2_f64.sqrt() / 3.0;
    let shape = Simulation { short_tests: 2, rounds: 4, noise: 0.0, ..Simulation::of(&[("a", 1.0)]) };
    let mut run = shape.run(1);
    run.blocks.retain(|block| block.test == "t0" || block.round <= 2);
    for (round, test, sample) in samples_of(&mut run, "a") {
        let log_ratios = if test == "t0" { &[-d, -d, d, d][..] } else { &[-e, e] };
        sample.total.0 = (1e6 * f64::exp(log_ratios[round as usize - 1])).round();
    }
    let (long, short) = (d / 2.0 / 12_f64.sqrt(), e / 2.0 / 2_f64.sqrt());
    let residuals = [-long - short, -long + short, long, long];
    let standard_error = residuals.iter().map(|residual| residual * residual).sum::<f64>().sqrt();

    let (low, high) = analyse(&run).cells()[0].slowdown.unwrap().interval.unwrap();
    let t = (high / low).0.ln() / 2.0 / standard_error;
    assert!((t - T).abs() < 1e-3, "{t}");
}
