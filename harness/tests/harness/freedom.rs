//! The degrees of freedom where tests skip rounds.

use wasmgauge_harness::View;

use crate::simulation::Simulation;
use crate::{analyse, records, samples_of};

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

/// Each test has the log ratios -d and d in two of six rounds, so its own s² / n is d², with one degree of freedom.
///
/// Where all are alike, the peers count for the four rounds that a test skips. The logarithm of such a variance is 1.2704
/// too low on average, so they suggest 3.5621 d². Together that is 3.0497 d², and t is 2.5706 for five degrees of freedom.
/// Where the variances lie far apart, the peers count for one round, and t is 4.3027.
#[test]
fn a_test_that_skips_rounds_borrows_from_its_peers_as_far_as_they_are_alike() {
    let reach_of_t0 = |d_of_test: fn(usize) -> f64| {
        let shape = Simulation { short_tests: 0, long_tests: 9, noise: 0.0, ..Simulation::of(&[("a", 1.0)]) };
        let mut run = shape.run(1);
        for (round, test, sample) in samples_of(&mut run, "a") {
            let d = d_of_test(test[1..].parse().unwrap());
            sample.total.0 = 1e6 * f64::exp(if round % 2 == 0 { d } else { -d });
        }
        let rows = records(&analyse(&run).table(View::Tests, false));
        let row = rows.iter().find(|row| row["test"] == "t0" && row["runtime"] == "a").unwrap();
        row["high"].parse::<f64>().unwrap().ln()
    };
    let alike = reach_of_t0(|_| 0.1);
    assert!((alike - 2.5706 * 0.1 * 3.0497_f64.sqrt()).abs() < 1e-3, "{alike}");
    assert_eq!(reach_of_t0(|test| if test == 8 { 0.0 } else { 0.1 }), alike, "a tie says nothing");
    // The geometric mean of these is 0.1 too.
    let apart = reach_of_t0(|test| [0.1, 0.005, 2.0][test % 3]);
    assert!((apart - 4.3027 * 0.1 * 2.2811_f64.sqrt()).abs() < 1e-3, "{apart}");
}
