//! Decides from the history of a test's calls whether it can be timed, and how many calls it takes to know that.
//!
//! Single calls cannot be compared: a collector's cycle falls into one call, and an allocator takes a slow path now and
//! then. So the rules look for a trend over all calls.

use std::time::Duration;

use wasmgauge_harness::run::FailureKind;
use wasmgauge_harness::words::thousands;

use super::history::{CallHistory, CountedBatch};
use crate::measure::expected::{self, Difference};
use crate::measure::protocol::Usage;
use crate::measure::samplers::lockstep::SelectedTest;
use crate::support::fault::Fault;

/// A test is called until it has reached any one of these.
struct Enough {
    /// This many instructions, in at least `least_calls`.
    instructions: u64,
    least_calls: u64,
    calls: u64,
    /// Only work that is not counted, such as the host's, can bring a test here first.
    time: Duration,
}

/// A test is *steady* while its memory does not grow, and its calls differ by at most this factor without a trend.
const STEADY: f64 = 1.001;
const FOR_STEADY: Enough =
    Enough { instructions: 20_000_000, least_calls: 2, calls: 1 << 14, time: Duration::from_secs(1) };
const FOR_VARYING: Enough =
    Enough { instructions: 500_000_000, least_calls: 64, calls: 1 << 20, time: Duration::from_secs(20) };
/// A leak can take long to reach its limit, and a collector's heap can grow for a long time before it levels off.
const FOR_GROWING: Enough = Enough { instructions: 2_000_000_000, calls: 1 << 22, ..FOR_VARYING };
/// Calls that are too long to make 64 of end here, after at least this many. Fewer could show a trend by chance.
const MOST_INSTRUCTIONS: u64 = 10_000_000_000;
const LEAST_LONG_CALLS: u64 = 8;

/// A trend is drift if it has moved the work by this factor.
const DRIFT: f64 = 1.05;
/// Work has collapsed, as onto an error path, if every late call does less than this share of every early one.
const COLLAPSE: f64 = 0.25;
const EARLY_CALLS: usize = 4;
/// A memory seems to leak when it is over twice its size after call 2, plus this.
const LEAK_MARGIN_BYTES: u64 = 16 << 20;
/// A memory that has grown by this much beyond that limit leaks for sure.
const SURE_LEAK_BYTES: u64 = 512 << 20;
/// An export only looks up its result if a warm call has at most the first of these many instructions, and its first
/// call at least the second.
const LOOK_UP_INSTRUCTIONS: f64 = 32.0;
const LEAST_WORK_INSTRUCTIONS: u64 = 1000;
/// The loop of one of criterion's benches takes up to this many instructions for a call that does nothing.
const EMPTY_BENCH_INSTRUCTIONS: f64 = 10.0;

pub(super) fn has_seen_enough(history: &CallHistory, time: Duration) -> bool {
    let enough = if still_grows(history) {
        FOR_GROWING
    } else if is_steady(history) {
        FOR_STEADY
    } else {
        FOR_VARYING
    };
    let (instructions, calls) = (history.instructions(), history.calls());
    (instructions >= enough.instructions && calls >= enough.least_calls)
        || (instructions >= MOST_INSTRUCTIONS && calls >= LEAST_LONG_CALLS)
        || calls >= enough.calls
        || time >= enough.time
}

/// Whether to stop at once, before the test takes all of the machine's memory.
pub(super) fn has_leaked_enough(history: &CallHistory) -> bool {
    let (first, last) = memory_range(history);
    last > leak_limit(first) + SURE_LEAK_BYTES
}

/// The size of the memory after the first warm call, and after the last.
fn memory_range(history: &CallHistory) -> (u64, u64) {
    let bytes = |batch: Option<&CountedBatch>| batch.map_or(0, |batch| batch.memory_bytes);
    (bytes(history.batches.first()), bytes(history.batches.last()))
}

fn leak_limit(first_bytes: u64) -> u64 {
    first_bytes.saturating_mul(2).saturating_add(LEAK_MARGIN_BYTES)
}

/// Whether the memory grew after the first third of the calls.
fn still_grows(history: &CallHistory) -> bool {
    let ((_, last), third) = (memory_range(history), history.calls() / 3);
    numbered(history).any(|(before, batch)| before >= third && batch.memory_bytes < last)
}

fn seems_to_leak(history: &CallHistory) -> bool {
    let (first, last) = memory_range(history);
    last > leak_limit(first) && still_grows(history)
}

fn is_steady(history: &CallHistory) -> bool {
    let (each, (first, last)) = (history.batches.iter().map(CountedBatch::per_call), memory_range(history));
    let (least, most) = (each.clone().fold(f64::INFINITY, f64::min), each.clone().fold(0.0, f64::max));
    most <= STEADY * least && !each.is_sorted_by(|a, b| a < b) && first == last && history.changed_result.is_none()
}

/// Each batch, with the number of warm calls before it.
fn numbered(history: &CallHistory) -> impl Iterator<Item = (u64, &CountedBatch)> {
    history.batches.iter().scan(0, |calls, batch| Some((std::mem::replace(calls, *calls + batch.calls), batch)))
}

/// The instructions of an early call and of a late one, if they drift or [`COLLAPSE`].
///
/// They grow if each quarter's lightest batch is heavier than that of the quarter before, and the last one is [`DRIFT`]
/// over the first quarter's mean. They shrink in the mirror image of that. With under 64 calls, each single call must
/// follow the trend.
fn drift(history: &CallHistory) -> Option<(f64, f64)> {
    let (mut quarters, calls) = ([const { Vec::<&CountedBatch>::new() }; 4], history.calls());
    numbered(history).for_each(|(before, batch)| quarters[(4 * before / calls) as usize].push(batch));
    let extremes = |pick: fn(f64, f64) -> f64| -> Option<Vec<f64>> {
        quarters.iter().map(|quarter| quarter.iter().map(|batch| batch.per_call()).reduce(pick)).collect()
    };
    let (lightest, heaviest) = (extremes(f64::min)?, extremes(f64::max)?);
    let [first, last] = [&quarters[0], &quarters[3]].map(|quarter| {
        quarter.iter().map(|it| it.instructions as f64).sum::<f64>()
            / quarter.iter().map(|it| it.calls as f64).sum::<f64>()
    });
    let each = history.batches.iter().map(CountedBatch::per_call);
    let is_sure = |follows: fn(&f64, &f64) -> bool| {
        calls >= FOR_VARYING.least_calls || (calls >= LEAST_LONG_CALLS && each.clone().is_sorted_by(follows))
    };
    let grows = lightest.is_sorted_by(|a, b| a < b) && lightest[3] > DRIFT * first && is_sure(|a, b| a < b);
    let shrinks = heaviest.is_sorted_by(|a, b| a > b) && DRIFT * heaviest[3] < first && is_sure(|a, b| a > b);
    let early = each.take(EARLY_CALLS).reduce(f64::min)?;
    (heaviest[3] < COLLAPSE * early).then_some((early, last)).or((grows || shrinks).then_some((first, last)))
}

/// Why the test cannot be timed, if it cannot.
pub(super) fn refusal(history: &CallHistory, test: &SelectedTest) -> Option<Fault> {
    let ((first_bytes, last_bytes), calls) = (memory_range(history), history.calls());
    let calls_until_last_growth = numbered(history).find(|(_, batch)| batch.memory_bytes == last_bytes);
    let calls_until_last_growth = calls_until_last_growth.map_or(0, |(before, batch)| before + batch.calls);
    let (growth, advice) = (growth_in_words(first_bytes, last_bytes, calls_until_last_growth), advice(test));
    let of_memory = if last_bytes > first_bytes { format!(", and {growth}") } else { String::new() };
    let mean = history.instructions() as f64 / calls as f64;

    if seems_to_leak(history) || has_leaked_enough(history) {
        let of_result = history.changed_result.as_ref().map(|change| format!(", and {change}")).unwrap_or_default();
        Some(Fault::new(FailureKind::Leak, format!("it leaks: {growth}{of_result}. {advice}")))
    } else if let Some(change) = &history.changed_result {
        Some(Fault::new(FailureKind::Output, format!("{change}{of_memory}. {advice}{}", unless_harmless(test))))
    } else if let Some(breakdown) = &history.breakdown {
        Some(Fault::new(FailureKind::Crash, format!("{breakdown}{of_memory}. {advice}")))
    } else if test.is_criterions && history.batches.last().is_some_and(|it| it.per_call() <= EMPTY_BENCH_INSTRUCTIONS) {
        let why = "it does no measurable work, since the compiler has taken that out of the loop. Pass its input through `black_box`";
        Some(Fault::new(FailureKind::NoWork, why))
    } else if let Some((first, last)) = drift(history) {
        let [first, last, calls] = [first.round() as u64, last.round() as u64, calls].map(thousands);
        let why =
            format!("its work drifts: over {calls} calls, a call goes from {first} instructions to {last}. {advice}");
        Some(Fault::new(FailureKind::Drift, why))
    } else if test.is_export() && mean <= LOOK_UP_INSTRUCTIONS && history.first >= LEAST_WORK_INSTRUCTIONS {
        let why = format!(
            "it does no measurable work: its first call executes {} instructions, and later ones {mean:.0}. {advice}. \
             If later calls are what you measure, make the first one in a --setup",
            thousands(history.first)
        );
        Some(Fault::new(FailureKind::NoWork, why))
    } else {
        None
    }
}

fn growth_in_words(first_bytes: u64, last_bytes: u64, calls: u64) -> String {
    let [first, last] = [first_bytes, last_bytes].map(|bytes| bytes as f64 / f64::from(1 << 20));
    let (each, calls) = (thousands((last_bytes - first_bytes) / calls.max(1)), thousands(calls));
    format!("its memory grows from {first:.1} to {last:.1} MiB in {calls} calls, by about {each} bytes a call")
}

fn advice(test: &SelectedTest) -> &'static str {
    match (test.is_export(), test.takes_file) {
        _ if test.is_criterions => {
            "Give each call a new state with `iter_batched`, and pass a constant input through `black_box`"
        }
        (true, true) => {
            "Export a function that resets its state and frees what it takes, or measure it as a command. If the file is \
             to be freed, pass --free callee or --free NAME"
        }
        (true, false) => "Export a function that resets its state and frees what it takes, or measure it as a command",
        (false, _) => "Make each call start from the same state, and free what it takes",
    }
}

fn unless_harmless(test: &SelectedTest) -> &'static str {
    match () {
        () if test.is_export() => ". If the result may change, as a pointer may, pass --no-verify",
        () if test.is_javascript() => {
            ". If it may change, give the test a `result` function that returns what must not"
        }
        () => "",
    }
}

/// The words for a difference between two results, each of which is given with the number of its call.
pub(super) fn change_in_words(test: &SelectedTest, first: (u64, &[u8]), later: (u64, &[u8])) -> Option<String> {
    let Difference { line, got, wanted } = expected::difference(later.1, first.1)?;
    let has_result = test.is_export() || test.is_javascript();
    let what = if has_result { "its result".to_owned() } else { format!("line {line} of its output") };
    Some(format!("{what} changes: it is {wanted} in call {}, and {got} in call {}", first.0, thousands(later.0)))
}

/// The fault of a timed guest whose `later` output, in the call with this number, is not its `first`.
pub fn changed_output(test: &SelectedTest, first: &[u8], call: u64, later: &[u8]) -> Option<Fault> {
    let change = change_in_words(test, (1, first), (call, later))?;
    Some(Fault::new(FailureKind::Output, format!("{change}. {}{}", advice(test), unless_harmless(test))))
}

/// The fault of a timed guest whose memory has outgrown the limit. `counted_bytes` is a size that counting found sound.
pub fn leak_in_timed_guest(test: &SelectedTest, usage: Usage, counted_bytes: u64) -> Option<Fault> {
    let Usage { calls, first_memory_bytes: first, grown_bytes } = usage;
    let last = first.saturating_add(grown_bytes);
    let why = || format!("it leaks: {}. {}", growth_in_words(first, last, calls), advice(test));
    (last > leak_limit(first.max(counted_bytes))).then(|| Fault::new(FailureKind::Leak, why()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The kind of refusal for 1,024 calls, each of which has these instructions and this memory in MiB.
    fn verdict(call: impl Fn(u64) -> (u64, u64)) -> Option<FailureKind> {
        let batch = |(instructions, mib)| CountedBatch { calls: 1, instructions, memory_bytes: mib << 20 };
        let mut history = CallHistory::default();
        history.batches = (0..1024).map(call).map(batch).collect();
        refusal(&history, &SelectedTest::default()).map(|fault| fault.kind)
    }

    #[test]
    fn counting_goes_on_while_the_memory_grows_though_it_is_under_the_limit() {
        let is_enough = |bytes_a_call: u64| {
            let batch =
                |call| CountedBatch { calls: 1, instructions: 300_000, memory_bytes: (1 << 20) + call * bytes_a_call };
            let mut history = CallHistory::default();
            history.batches = (0..2048).map(batch).collect();
            has_seen_enough(&history, Duration::ZERO)
        };
        assert_eq!([0, 5000].map(is_enough), [true, false]);
    }

    #[test]
    fn a_collector_is_neither_drift_nor_a_leak() {
        assert_eq!(verdict(|call| (if call % 300 == 299 { 900_000 * call } else { 1000 }, 4)), None);
        assert_eq!(verdict(|call| (1000 + call % 200, 4 + call.min(300))), None);
        assert_eq!(verdict(|call| (if call == 0 { 3300 } else { 1000 }, 4)), None);
    }

    #[test]
    fn a_trend_in_either_direction_is_drift_and_endless_growth_is_a_leak() {
        assert_eq!(verdict(|call| (10_000 + call, 4)), Some(FailureKind::Drift));
        assert_eq!(verdict(|call| (10_000 - call, 4)), Some(FailureKind::Drift));
        assert_eq!(verdict(|call| (if call < 99 { 50_000 } else { 200 }, 4)), Some(FailureKind::Drift));
        assert_eq!(verdict(|call| (100_000 + call, 4)), None);
        assert_eq!(verdict(|call| (1000, 4 + call / 40)), Some(FailureKind::Leak));
    }
}
