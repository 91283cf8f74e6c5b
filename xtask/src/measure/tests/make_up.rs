use std::collections::HashMap;
use std::time::Duration;

use wasmgauge_harness::{Format, View};

use super::luck::Luck;
use super::script::{Core, Measured, Neighbour, Script, records, short_tests};

/// A JIT has two rounds of each of these tests, and each test's time varies by this much between its processes.
fn with_jit(of_test_in_process: f64, neighbour: Neighbour, wait: Duration) -> Measured {
    let (luck, core) = (Luck { of_test_in_process, ..Luck::default() }, Core::new(1.1, neighbour, 1));
    Script { tests: short_tests(16), rounds: 8, jit: Some("touchy"), luck, wait, ..Script::on(core) }.measure()
}

/// The number of rounds of each of the JIT's tests, and the upper end of its interval over the lower.
fn rounds_and_widths(measured: &Measured) -> Vec<(f64, f64)> {
    let rows = records(&measured.analysis.table(View::Tests, false).render(Format::Csv));
    let number = |row: &HashMap<String, String>, column: &str| row[column].parse::<f64>().unwrap();
    let of_jit = rows.iter().filter(|row| row["runtime"] == "touchy");
    of_jit.map(|row| (number(row, "rounds"), number(row, "high") / number(row, "low"))).collect()
}

#[test]
fn a_test_with_a_wide_interval_gets_skipped_rounds_back_until_it_is_narrow() {
    let hasty = rounds_and_widths(&with_jit(0.12, Neighbour::Absent, Duration::ZERO));
    assert!(hasty.iter().all(|&(rounds, _)| rounds == 2.0) && hasty.iter().any(|&(_, width)| width > 1.5), "{hasty:?}");

    let measured = with_jit(0.12, Neighbour::Absent, Duration::from_secs(600));
    let patient = rounds_and_widths(&measured);
    assert!(patient.iter().all(|&(rounds, width)| rounds <= 8.0 && width <= 1.5), "{patient:?}");
    assert!(patient.iter().any(|&(rounds, _)| rounds < 8.0), "it stops when the interval is narrow: {patient:?}");
    let made_up = measured.run.blocks.iter().filter(|block| block.makes_up_for.is_some());
    assert!(made_up.flat_map(|block| &block.samples).all(|sample| sample.cell != "mild"));
    assert_eq!(measured.run.manifest.plan.rounds, 8);
}

#[test]
fn no_round_is_made_up_if_all_intervals_are_narrow_or_the_waiting_is_spent() {
    for (noise, neighbour) in [(0.01, Neighbour::Absent), (0.12, Neighbour::Busy(0.5))] {
        let measured = with_jit(noise, neighbour, Duration::from_secs(5));
        assert!(measured.run.blocks.iter().all(|block| block.makes_up_for.is_none()));
    }
}
