//! What a table says of tests that have sizes: how much they get through, and from which size a variant wins.

use crate::analysis::{Analysis, Basis, CellResult, Crossover, Wins};
use crate::measure::Measure;
use crate::run::Test;
use crate::table::Value;
use crate::words::{distinct, group_by, list, thousands};

/// A test's size in words, as in `64 KiB` or `1,000 rows`.
pub(crate) fn size_in_words(test: &Test) -> String {
    let size = test.size.unwrap_or_default();
    match &test.unit {
        Some(unit) => format!("{} {unit}", thousands(size)),
        None if size > 0 && size.is_multiple_of(1 << 20) => format!("{} MiB", thousands(size >> 20)),
        None if size > 0 && size.is_multiple_of(1 << 10) => format!("{} KiB", thousands(size >> 10)),
        None => format!("{} B", thousands(size)),
    }
}

/// How many bytes, or other units, a test gets through in a second.
pub(super) fn per_second(analysis: &Analysis, cell: &CellResult, test: usize) -> Option<f64> {
    let time = cell.tests[test].values().cost.filter(|_| analysis.manifest.timing.measure == Measure::Time)?;
    Some(1e9 * analysis.tests[test].size? as f64 / time.0)
}

/// The same for people, in powers of 1,000.
pub(super) fn throughput(analysis: &Analysis, cell: &CellResult, test: usize) -> Option<Value> {
    let rate = per_second(analysis, cell, test)?;
    let words = match &analysis.tests[test].unit {
        Some(unit) => format!("{} {unit}/s", Value::scaled(rate, 1000.0, ["", "k", "M", "G"]).trim_end()),
        None => Value::scaled(rate, 1000.0, ["B/s", "kB/s", "MB/s", "GB/s"]),
    };
    Some(Value::Figure(words, rate))
}

/// The number of calls of `test` that repay what `cell` takes longer to load than its baseline.
pub(super) fn ahead_after(analysis: &Analysis, cell: &CellResult, test: usize) -> Option<u64> {
    let baseline =
        analysis.runtime_cells().find(|it| it.is_reference && it.baseline.is_some() && it.has_reference_of(cell))?;
    analysis.call_costs_of(cell, test)?.ahead_after(&analysis.call_costs_of(baseline, test)?, Basis::OneRun)
}

/// A sentence for each family and variant, on the sizes at which that variant is faster than its baseline.
pub(crate) fn winners(analysis: &Analysis) -> Vec<String> {
    let size = |&test: &usize| size_in_words(&analysis.tests[test]);
    let clause = |((wins, unmeasured), crossovers): ((&Wins, &Vec<usize>), Vec<&Crossover>)| {
        let outcome = match wins {
            Wins::All => "is faster at every size".to_owned(),
            Wins::From(test) => format!("is faster from {} on", size(test)),
            Wins::Only(tests) => format!("is surely faster only at {}", list(tests.iter().map(size))),
            Wins::Loses => "is slower at every size".to_owned(),
            Wins::None => "is surely faster at no size".to_owned(),
        };
        let gaps = match unmeasured.is_empty() {
            true => String::new(),
            false => {
                format!(" (leaving out {}, where one of the two has no figure)", list(unmeasured.iter().map(size)))
            }
        };
        format!("with {} it {outcome}{gaps}", list(crossovers.iter().map(|it| it.cell.release())))
    };
    let crossovers = analysis.crossovers();
    let rivalries = group_by(&crossovers, |it| (it.family, it.cell.variant(), it.cell.baseline_variant()));
    let sentence = |((family, variant, baseline), crossovers): ((&str, &str, &str), Vec<&Crossover>)| {
        let clauses: Vec<String> =
            group_by(crossovers, |it| (&it.wins, &it.unmeasured)).into_iter().map(clause).collect();
        format!("{variant} against {baseline} in {family}: {}.", clauses.join("; "))
    };
    rivalries.into_iter().map(sentence).collect()
}

/// One sentence on what each variant of a JavaScript benchmark ships.
pub(crate) fn shipped(analysis: &Analysis) -> Option<String> {
    let of_cell = |cell: &CellResult| {
        let compressed = cell.figure(Measure::SizeBrotli).map(|it| format!(" ({} with Brotli)", it.for_people()));
        Some(format!(
            "{} {}{}",
            cell.variant(),
            cell.figure(Measure::Size)?.for_people(),
            compressed.unwrap_or_default()
        ))
    };
    let sizes = distinct(analysis.runtime_cells().filter(|_| analysis.has_baselines()).filter_map(of_cell));
    (!sizes.is_empty()).then(|| format!("What each variant ships: {}.", sizes.join(", ")))
}
