//! The chart of a variant's slowdown by the size of its input, with a line for each runtime.

use anyhow::Result;

use super::drawing::{self, Chart, Frame, Series};
use super::{fit_for_a_file, slowdowns};
use crate::analysis::{Analysis, CellResult, Crossover};
use crate::views::sizes::size_in_words;
use crate::words::group_by;

/// One chart for each family of tests and each variant that is set against a baseline.
pub(crate) fn crossovers(analysis: &Analysis) -> Result<Vec<Chart>> {
    let crossovers = analysis.crossovers();
    let rivalries = group_by(&crossovers, |it| (it.family, it.cell.variant(), it.cell.baseline_variant()));
    let mut charts = Vec::new();
    for (((family, variant, baseline), lines), number) in rivalries.into_iter().zip(1..) {
        let cells: Vec<&CellResult> = lines.iter().map(|it| it.cell).collect();
        let series = |it: &&Crossover| Series {
            label: it.cell.marked_release(),
            estimates: it.tests.iter().map(|&test| it.cell.slowdown_on([test])).collect(),
        };
        let sizes: Vec<String> = lines[0].tests.iter().map(|&test| size_in_words(&analysis.tests[test])).collect();
        // Two names can differ only in what a file's name cannot hold, so each chart has a number too.
        let name = format!("sizes-{number}-{:.80}", fit_for_a_file(&format!("{family}-{variant}")));
        let subtitles = vec![format!("Times the time of {baseline} on the same runtime; under 1, {variant} is faster")];
        let frame = Frame { subtitles, ..slowdowns(analysis, &name, format!("{family}: {variant} by size"), &cells) };
        charts.extend(drawing::lines(&frame, &sizes, &lines.iter().map(series).collect::<Vec<_>>())?);
    }
    Ok(charts)
}
