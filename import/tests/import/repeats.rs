use wasmgauge_harness::run::Run;

use crate::analyse;
use crate::imported::{self, hyperfine, interval, slowdowns, text};

fn run(commands: &[(&str, &[f64])]) -> Run {
    imported::run(&[("app.json", &hyperfine(commands))])
}

/// Half an interval's width, on the log scale.
fn reach((low, high): (f64, f64)) -> f64 {
    (high / low).ln() / 2.0
}

#[test]
fn repeats_that_rise_alike_are_not_taken_for_pairs() {
    let times = |scale: f64| [-0.02, -0.01, 0.0, 0.01, 0.02].map(|log: f64| scale * log.exp());
    let run = run(&[("native", &times(1.0)), ("a", &times(2.0)), ("b", &times(3.0))]);
    assert_eq!(slowdowns(&run), ["a 2.0000 ok", "b 3.0000 ok"]);
    // Each mean has the variance 0.00025 / 5, so their difference has the deviation 0.01. Student's t is 2.306
    // for Welch's eight degrees of freedom.
    assert!((reach(interval(&run, "a").unwrap()) - 0.02306).abs() < 1e-4);
    let analysis = analyse(&run);
    let change = analysis.cells()[1].change_from(&analysis.cells()[0]).unwrap();
    assert!((reach(change.interval.map(|(low, high)| (low.0, high.0)).unwrap()) - 0.02306).abs() < 1e-4, "{change:?}");
}

#[test]
fn the_noise_of_one_test_does_not_cancel_that_of_another() {
    let file = |times: &[f64]| hyperfine(&[("native", &[1.0; 3]), ("a", times)]);
    let (rising, falling) = ([-0.01, 0.0, 0.01].map(f64::exp), [0.01, 0.0, -0.01].map(f64::exp));
    let run = imported::run(&[("sort.json", &file(&rising)), ("zip.json", &file(&falling))]);
    // The mean of two means of three values with the deviation 0.01, and Student's t for four degrees of freedom.
    assert!((reach(interval(&run, "a").unwrap()) - 2.776 * 0.01 / 6f64.sqrt()).abs() < 1e-4);
}

#[test]
fn every_repeat_counts_when_cells_have_different_numbers_of_them() {
    let run = run(&[("native", &[1.0, 1.0, 1.0, 1.0, 1.0, 64.0]), ("a", &[4.0, 9.0])]);
    assert_eq!(slowdowns(&run), ["a 3.0000 ok"]);
}

#[test]
fn a_single_value_gives_no_interval() {
    let run = run(&[("native", &[1.0, 4.0]), ("a", &[6.0])]);
    assert_eq!((slowdowns(&run), interval(&run, "a")), (vec!["a 3.0000 ok".to_owned()], None));
    assert!(text(&run).contains("no interval"));
}

#[test]
fn intervals_hold_the_true_ratio_as_often_as_they_claim() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut times = |count: usize, scale: f64| -> Vec<f64> {
        let mut times: Vec<f64> = (0..count).map(|_| scale * (0.1 * (random.f64() - random.f64())).exp()).collect();
        times.sort_by(f64::total_cmp);
        times
    };
    let holds = |_: &u32| {
        let (low, high) = interval(&run(&[("native", &times(10, 1.0)), ("a", &times(10, 1.5))]), "a").unwrap();
        low < 1.5 && 1.5 < high
    };
    let held = (0..100).filter(holds).count();
    assert!(held >= 91, "{held}");
}
