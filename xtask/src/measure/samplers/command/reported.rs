//! Reads the figure that a command prints of its own speed.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::Regex;
use wasmgauge_harness::run::FailureKind::Output;
use wasmgauge_harness::run::{TimeSource, Timing};
use wasmgauge_harness::{Amount, Measure, Nanos};
use wasmgauge_import::time_in;

use crate::plan::own::Reported;
use crate::support::fault::Fault;

/// A number, perhaps with commas between thousands, and then the word after it as its `unit`.
/// If `more` digits follow, as in `1,5`, `1:30` or `1m30s`, it is only a part of something else.
static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
    let number = r"(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+|\B)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?";
    Regex::new(&format!(r"^[ \t]*(?<number>{number})\.?[ \t]*(?<unit>[^\s0-9.,;:()\[\]]*)(?<more>[.,:]?[0-9])?"))
        .expect("the pattern is a constant")
});

/// Matches a text that ends in the middle of a number, so that digits after it are only the rest of one, as in
/// `1.2e+06`, `1,234` or `1m 30s`.
static START_OF_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\.|[0-9]([,:]|[eE][-+]?|(h|m|min|s) ?)?)$").expect("the pattern is a constant"));

/// What one process printed of its own speed.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    /// As it was printed, except that a time is converted to nanoseconds.
    pub amount: Amount,
    /// Its measure and its unit. Only figures with the same timing compare.
    pub timing: Timing,
}

fn fault(why: String) -> Fault {
    Fault::new(Output, why)
}

/// Finds the one figure in `printed`.
pub fn read(Reported { pattern, is_rate }: &Reported, printed: &str) -> Result<Figure> {
    let groups: Vec<_> = pattern.captures_iter(printed).filter_map(|found| found.get(1)).take(2).collect();
    let group = match groups[..] {
        [group] => group,
        [] => bail!(fault(format!("it printed nothing that matches `{pattern}`"))),
        _ => bail!(fault(format!("it printed several figures that match `{pattern}`: make that match only one"))),
    };
    // The pattern's group may hold only the digits, so the unit is looked for in the rest of its line.
    let line = printed[group.start()..].lines().next().unwrap_or_default();
    let unreadable = || fault(format!("its figure `{line:.40}` is not one number from 1e-9 to 1e15"));
    let found = FIGURE.captures(line).filter(|found| found.name("more").is_none()).ok_or_else(unreadable)?;
    let (digits, unit) = (&found["number"], &found["unit"]);
    let number = digits.replace(',', "").parse::<f64>().ok();
    let number = number.filter(|number| (1e-9..=1e15).contains(number)).ok_or_else(unreadable)?;

    let is_end_of_number = START_OF_NUMBER.is_match(&printed[..group.start()]);
    ensure!(!is_end_of_number, fault(format!("the group of `{pattern}` takes only the end of a number, `{digits}`")));
    // A time in two parts, such as `1s 950ms`, would be read as its first part.
    let next_is_time = FIGURE.captures(&line[found[0].len()..]).is_some_and(|next| time_in(&next["unit"]).is_some());
    ensure!(!(time_in(unit).is_some() && next_is_time), unreadable());

    let stated = Some(unit.to_owned()).filter(|unit| !unit.is_empty());
    let (measure, amount, unit) = match time_in(unit) {
        _ if *is_rate => (Measure::Rate, number, stated),
        Some(Nanos(nanos)) => (Measure::Time, number * nanos, None),
        None => (Measure::Figure, number, stated),
    };
    Ok(Figure { amount: Amount(amount), timing: Timing { source: TimeSource::Reported, measure, unit } })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn figure(pattern: &str, is_rate: bool, printed: &str) -> Result<Figure> {
        read(&Reported::new("--flag", pattern, is_rate)?, printed)
    }

    #[test]
    fn a_time_is_read_in_the_unit_that_follows_it() {
        for (pattern, printed, nanos) in [
            ("took ([0-9.]+)", "took 1.5s\n", 1.5e9),
            ("took ([0-9.]+)", "first\r\ntook 900 ms.\r\n", 9e8),
            ("took (.*)", "took 12.5µs (best)", 12_500.0),
            (r"took (\d+)", "took 1,234.5 ms", 1.2345e9),
            (r"took (\S+)", "took .5e-3 Seconds", 5e5),
        ] {
            let Figure { amount, timing } = figure(pattern, false, printed).unwrap();
            assert_eq!((amount, timing.measure), (Amount(nanos), Measure::Time), "{printed}");
        }
        let bare = figure("ticks: ([0-9]+)", false, "ticks: 40\n7").unwrap();
        assert_eq!((bare.amount, bare.timing.measure), (Amount(40.0), Measure::Figure));
    }

    #[test]
    fn a_rate_is_kept_as_printed_and_another_unit_is_another_timing() {
        let [slow, quick, other] = ["4 MB/s", "8 MB/s", "8 GB/s"].map(|text| figure("([0-9]+)", true, text).unwrap());
        assert_eq!(
            (quick.amount, slow.timing == quick.timing, quick.timing == other.timing),
            (Amount(8.0), true, false)
        );
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        for (pattern, printed, words) in [
            ("took ([0-9]+)", "nothing", "printed nothing that matches"),
            ("took ([0-9]+)", "took 1 s, took 2 s", "several figures"),
            ("took (.*)", "took 1,5 s", "not one number"),
            ("took (.*)", "took 1m30s", "not one number"),
            ("took (.*)", "took 0.000 s", "not one number"),
            ("took (.*)", "took -3 s", "not one number"),
            ("([0-9]+) s", "took 1.25 s", "only the end of a number"),
            ("([0-9.]+) ops", "1.2e+06 ops/s", "only the end of a number"),
            ("([0-9.]+) ms", "took 1,234.5 ms", "only the end of a number"),
            ("([0-9.]+)s", "took 1m30.5s", "only the end of a number"),
            ("took ([0-9]+)", "took 1s 950ms", "not one number"),
            ("took", "took 1 s", "needs a group"),
        ] {
            let message = figure(pattern, false, printed).unwrap_err().to_string();
            assert!(message.contains(words), "{printed}: {message}");
        }
    }
}
