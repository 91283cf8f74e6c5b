//! Reads the figure that a command prints of its own speed.
//!
//! The pattern's group is the figure. A unit of time beside it is understood. Any other word on its line may be a unit
//! too, so those words must be the same in every run.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::Regex;
use wasmgauge_harness::run::FailureKind::Output;
use wasmgauge_harness::run::{TimeSource, Timing};
use wasmgauge_harness::{Amount, Measure, Nanos};
use wasmgauge_import::{is_rate, time_in};

use crate::plan::own::Reported;
use crate::support::fault::Fault;
use crate::support::scrub;

fn constant(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}

/// The number that a group starts with, perhaps with commas between thousands.
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| constant(r"^\s*((?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+|\B)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)"));
/// What shows that a number goes on after a place, or began before it. A `separator` may also stand between two numbers.
static MORE_AFTER: LazyLock<Regex> = LazyLock::new(|| constant(r"^(?:\.|[eE][-+]?|(?<separator>[,:]))?[0-9]"));
static MORE_BEFORE: LazyLock<Regex> = LazyLock::new(|| constant(r"(?:\.|[0-9](?:[eE][-+]?|(?<separator>[,:]))?)$"));
/// The unit that follows a number, perhaps in brackets.
static UNIT_AFTER: LazyLock<Regex> =
    LazyLock::new(|| constant(r"^\.?\s*[(\[]?([^\s0-9.,;:|()\[\]]+(?:(?:\s/\s|\sper\s)[^\W\d]+)?)"));
/// Another way to write the slash of a unit.
static PER: LazyLock<Regex> = LazyLock::new(|| constant(r"\s(?:/|per)\s"));
/// The last word before a number, unless that belongs to an earlier number.
static UNIT_BEFORE: LazyLock<Regex> =
    LazyLock::new(|| constant(r"(?:^\s*|[^0-9\s]\s+|[(\[_])([^\s0-9(\[_:=)\]]+)[)\]:=\s]*$"));
/// The two parts of a time such as `1m 30s`.
static TWO_PARTS: LazyLock<Regex> = LazyLock::new(|| {
    constant(
        r"^(?<whole>[0-9]+)\s?(?<larger>[^\W\d]+)(?<gap>[,+]?\s?(?:and\s|\+\s)?)(?<rest>[0-9][0-9.]*)\s?(?<smaller>[^\W\d]*)",
    )
});
/// A word, which may have digits in it, or a number with the word after it.
static WORD_OR_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| constant(r"(?<word>[^\W\d][\w/]*)|[0-9](?:(?:[.,]|[eE][-+]?)?[0-9])*\s?(?<after>[^\W\d][\w/]*)?"));

/// What one process printed of its own speed.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    /// As it was printed, except that a time is converted to nanoseconds.
    pub amount: Amount,
    /// Its measure and its unit.
    pub timing: Timing,
    /// The words on its line, without numbers and without its own unit.
    words: String,
}

impl Figure {
    /// Why it does not compare with the `usual` figure, if it does not.
    pub fn mismatch(&self, usual: &Self) -> Option<String> {
        let unit = |figure: &Self| match (&figure.timing.unit, figure.timing.measure) {
            (Some(unit), _) => format!("`{unit}`"),
            (None, Measure::Time) => "a unit of time".to_owned(),
            (None, _) => "no stated unit".to_owned(),
        };
        if unit(self) != unit(usual) {
            return Some(format!("its figure is in {}, and that of other runs in {}", unit(self), unit(usual)));
        }
        let (own, usual) = (&self.words, &usual.words);
        (own != usual).then(|| {
            format!(
                "the words around its figure are `{own:.80}`, and in other runs `{usual:.80}`, so its unit may differ"
            )
        })
    }
}

fn fault(why: String) -> Fault {
    Fault::new(Output, why)
}

/// Finds the one figure in `printed`.
pub fn read(Reported { pattern, is_rate: wants_rate }: &Reported, printed: &str) -> Result<Figure> {
    let (line, place) = find(pattern, printed)?;
    let number =
        line[place.clone()].replace(',', "").parse::<f64>().ok().filter(|number| (1e-9..=1e15).contains(number));
    let Some(number) = number.filter(|_| !is_part_of_time(line, place.start)) else { bail!(unreadable(line)) };

    let place_of_unit = place_of_unit(line, &place);
    let unit = place_of_unit.clone().map(|place| with_slash(&line[place]));
    let unit = unit.as_deref();
    if let Some(unit) = unit.filter(|unit| is_rate(unit) == Some(!wants_rate)) {
        let (kind, flag) = if *wants_rate { ("a time", "--reported-time") } else { ("a rate", "--reported-rate") };
        bail!(fault(format!("its figure is in `{unit}`, which is {kind}: pass {flag} instead")));
    }
    let (Range { start, end }, is_understood) = (place_of_unit.unwrap_or_default(), unit.and_then(is_rate).is_some());
    let words = scrub::quoted(&words_of(&format!("{}|{}", &line[..start], &line[end..]), is_understood));
    let stated = unit.map(scrub::quoted);
    let label = Some(format!("{words:.200}"));
    let (measure, amount, unit, label) = match unit.and_then(time_in) {
        _ if *wants_rate => (Measure::Rate, number, stated, label),
        Some(Nanos(nanos)) => (Measure::Time, number * nanos, None, None),
        None => (Measure::Figure, number, stated, label),
    };
    Ok(Figure { amount: Amount(amount), timing: Timing { source: TimeSource::Reported, measure, unit, label }, words })
}

fn unreadable(line: &str) -> Fault {
    fault(format!("its figure in `{:.60}` is not one number from 1e-9 to 1e15", scrub::quoted(line.trim())))
}

/// The line of the figure, and the place of its number in that.
fn find<'a>(pattern: &Regex, printed: &'a str) -> Result<(&'a str, Range<usize>)> {
    let matches: Vec<_> = pattern.captures_iter(printed).filter_map(|it| it.get(0).zip(it.get(1))).take(2).collect();
    let (whole, group) = match matches[..] {
        [found] => found,
        [] => bail!(fault(format!("it printed nothing that matches `{pattern}`"))),
        _ => bail!(fault(format!("it printed several figures that match `{pattern}`: make that match only one"))),
    };
    let number = NUMBER.captures(group.as_str()).and_then(|found| found.get(1)).map_or(0..0, |it| it.range());
    let (start, end) = (group.start() + number.start, group.start() + number.end);
    let line_start = printed[..start].rfind('\n').map_or(0, |at| at + 1);
    let line = printed[line_start..].split('\n').next().unwrap_or_default();
    ensure!(start < end && !MORE_AFTER.is_match(&printed[end..group.end()]), unreadable(line));

    // A comma or a colon ends the number only if the pattern says so, by matching it too.
    let goes_on = |more: Option<regex::Captures>, is_matched: bool| {
        more.is_some_and(|more| !(is_matched && more.name("separator").is_some()))
    };
    let is_cut = goes_on(MORE_BEFORE.captures(&printed[line_start..start]), whole.start() < start)
        || goes_on(MORE_AFTER.captures(&printed[end..]), whole.end() > end);
    let why = format!(
        "the group of `{pattern}` takes only a part of a number, `{}`: widen it, or match the separator beside it too",
        &printed[start..end]
    );
    ensure!(!is_cut, fault(why));
    Ok((line, start - line_start..end - line_start))
}

fn with_slash(unit: &str) -> String {
    PER.replace(unit, "/").into_owned()
}

/// The unit of the `number` in `line` is a known unit after it or before it, or else the word after it.
fn place_of_unit(line: &str, number: &Range<usize>) -> Option<Range<usize>> {
    let after = UNIT_AFTER.captures(&line[number.end..]).and_then(|found| found.get(1));
    let after = after.map(|word| number.end + word.start()..number.end + word.end());
    let before = UNIT_BEFORE.captures(&line[..number.start]).and_then(|found| Some(found.get(1)?.range()));
    let is_known = |place: &Range<usize>| is_rate(&with_slash(&line[place.clone()])).is_some();
    [after.clone(), before].into_iter().flatten().find(is_known).or(after)
}

/// Whether the number that starts at `place` is one of the two parts of a time, as in `1m 30s` or `1s 950ms`.
fn is_part_of_time(line: &str, place: usize) -> bool {
    let length = |word: &str| if matches!(word, "m" | "min") { Some(Nanos(60e9)) } else { time_in(word) };
    let starts_number = |&(at, _): &(usize, &str)| !line[..at].ends_with(|it: char| it.is_ascii_digit() || it == '.');
    let starts = line.match_indices(|it: char| it.is_ascii_digit()).filter(starts_number);
    starts.filter_map(|(at, _)| Some((at, TWO_PARTS.captures(&line[at..])?))).any(|(at, parts)| {
        let is_ours = at == place || parts.name("rest").is_some_and(|rest| at + rest.start() == place);
        let is_smaller = |larger| length(&parts["smaller"]).map_or(parts["gap"].is_empty(), |smaller| smaller < larger);
        is_ours && length(&parts["larger"]).is_some_and(is_smaller)
    })
}

/// The words of `line`, without those that have a digit in them, as a checksum has.
///
/// If the figure has a unit that `is_understood`, other numbers may change theirs. If not, theirs may be its own, as in
/// `900 ± 3 ms`.
fn words_of(line: &str, is_understood: bool) -> String {
    let words = WORD_OR_NUMBER.captures_iter(line).filter_map(|found| {
        let word =
            found.name("word").or(found.name("after").filter(|it| !is_understood || is_rate(it.as_str()).is_none()))?;
        Some(word.as_str()).filter(|word| !word.contains(|it: char| it.is_ascii_digit()))
    });
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn figure(pattern: &str, is_rate: bool, printed: &str) -> Result<Figure> {
        read(&Reported::new("--flag", pattern, is_rate)?, printed)
    }

    #[test]
    fn a_time_is_read_in_the_unit_beside_it() {
        for (pattern, printed, nanos) in [
            ("took ([0-9.]+)", "took 1.5s\n", 1.5e9),
            ("took ([0-9.]+)", "first\r\ntook 900 ms.\r\n", 9e8),
            ("took (.*)", "took 12.5µs (best)", 12_500.0),
            (r"took ([\d,.]+)", "took 1,234.5 ms", 1.2345e9),
            (r"took (\S+)", "took .5e-3 Seconds", 5e5),
            (r"loop\s+([0-9]+)", "loop     310 ns     309 ns     2000000", 310.0),
            (r"\[\S+ \S+ (\S+ \S+)", "fib   time:   [998.1 ns 1.25 µs 1.5 µs]", 1250.0),
            ("took ([0-9]+)", "took 7 [ms]", 7e6),
            ("took ([0-9]+)", "took 7\u{a0}ms", 7e6),
            (": ([0-9]+)", "time (ms): 7", 7e6),
            ("=([0-9]+)", "elapsed_us=7", 7e3),
        ] {
            let Figure { amount, timing, .. } = figure(pattern, false, printed).unwrap();
            assert_eq!((amount, timing.measure), (Amount(nanos), Measure::Time), "{printed}");
        }
    }

    #[test]
    fn the_group_is_the_figure() {
        for (pattern, printed, number) in [
            ("ticks: ([0-9]+)", "ticks: 40\n7", 40.0),
            ("loop,([0-9]+),", "loop,12,500", 12.0),
            ("loop,12,([0-9]+)", "loop,12,500", 500.0),
            (r"Scale:\s+([0-9.]+)", "Scale:     2500.5     0.125     0.120", 2500.5),
        ] {
            let Figure { amount, timing, .. } = figure(pattern, false, printed).unwrap();
            assert_eq!((amount, timing.measure), (Amount(number), Measure::Figure), "{printed}");
        }
    }

    #[test]
    fn figures_compare_only_among_the_same_words() {
        let compare = |is_rate, one, other| {
            let [one, other] = [one, other].map(|text| figure("= ?([0-9]+)", is_rate, text).unwrap());
            one.mismatch(&other).is_none()
        };
        assert!(compare(true, "=4 MB/s", "=8 MB/s") && !compare(true, "=8 MB/s", "=8 GB/s"));
        assert!(compare(false, "wasm32 took = 900 ms (1.5 GB/s)", "x86_64 took = 2 s (900 MB/s)"));
        for (one, other) in [
            ("millis = 900", "ticks = 2"),
            ("= 900 milli seconds", "= 900 milli fortnights"),
            ("loop,=900,ms", "loop,=2,s"),
            ("= 900 ± 3 ms", "= 2 ± 1 s"),
            ("= 9 {ms}", "= 9 {s}"),
            ("in ms, run 1 = 9", "in s, run 1 = 9"),
        ] {
            assert!(!compare(false, one, other), "{one}");
        }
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
            ("([0-9]+) s", "took 1.25 s", "only a part of a number"),
            ("took ([0-9]+)", "took 1.25 s", "only a part of a number"),
            ("loop,([0-9]+)", "loop,12,500", "only a part of a number"),
            ("([0-9.]+) ops", "1.2e+06 ops/s", "only a part of a number"),
            ("([0-9.]+) ms", "took 1,234.5 ms", "only a part of a number"),
            ("([0-9.]+)s", "took 1m30.5s", "not one number"),
            ("([0-9.]+) s", "took 1 min 30 s", "not one number"),
            ("([0-9]+) seconds", "took 1 minute, 30 seconds", "not one number"),
            ("([0-9]+)", "900 ops per second", "pass --reported-rate"),
            ("([0-9]+)", "900 MB / s", "pass --reported-rate"),
            (": ([0-9]+)", "ops/s: 900 (best of 3)", "pass --reported-rate"),
            ("took ([0-9]+)", "took 1s 950ms", "not one number"),
            ("([0-9]+)", "900 ops/s", "which is a rate: pass --reported-rate"),
            ("([0-9]+)", "ops/s: 900", "which is a rate: pass --reported-rate"),
            ("took", "took 1 s", "needs a group"),
        ] {
            let message = figure(pattern, false, printed).unwrap_err().to_string();
            assert!(message.contains(words), "{printed}: {message}");
        }
        assert!(figure("([0-9]+)", true, "9 ms").unwrap_err().to_string().contains("pass --reported-time"));
    }
}
