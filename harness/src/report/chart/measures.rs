//! The charts of other measures than the time. They share one axis by giving each figure as a multiple of another.

use anyhow::Result;

use super::drawing::{self, Chart, Emphasis, Frame, Point};
use super::{release, slowdowns};
use crate::analysis::{Analysis, CellResult};
use crate::measure::Measure;
use crate::quantity::{Amount, Estimate};
use crate::table::Value;
use crate::views::history::Step;
use crate::views::results::by_speed;
use crate::words::distinct;

/// More cells would make a chart that no screen holds.
const MOST_CELLS: usize = 12;

fn relative(Estimate { value, interval }: Estimate<Amount>, unit: Amount) -> Estimate {
    Estimate { value: value / unit, interval: interval.map(|(low, high)| (low / unit, high / unit)) }
}

/// The slowdown, the cold start and the size of the fastest cells, each as a multiple of the lowest among them.
pub(crate) fn tradeoffs(analysis: &Analysis) -> Result<Option<Chart>> {
    let mut cells = by_speed(analysis);
    cells.retain(|cell| cell.is_complete() && cell.twin.is_none() && cell.of_module.contains_key(&Measure::Cold));
    let left_out = cells.len().saturating_sub(MOST_CELLS);
    cells.truncate(MOST_CELLS);
    let size = if cells.iter().all(|it| it.of_module.contains_key(&Measure::SizeBrotli)) {
        Measure::SizeBrotli
    } else {
        Measure::Size
    };
    let figure = |cell: &CellResult, measure: Measure| match measure {
        Measure::Time => cell.slowdown.map(|Estimate { value, interval }| {
            let amounts = interval.map(|(low, high)| (Amount(low.0), Amount(high.0)));
            (Estimate { value: Amount(value.0), interval: amounts }, value.to_string())
        }),
        _ => cell.of_module.get(&measure).map(|it| (it.estimate(), Value::of(measure, it.value).for_people())),
    };
    // One module has one size, which needs no row in every cell.
    let sizes = distinct(cells.iter().filter_map(|cell| Some(figure(cell, size)?.1)));
    let measures = [Measure::Time, Measure::Cold, size].into_iter().filter(|&it| it != size || sizes.len() > 1);
    let mut points = Vec::new();
    for (cell, measure) in cells.iter().flat_map(|cell| measures.clone().map(move |measure| (cell, measure))) {
        let rivals = cells.iter().filter(|other| other.has_reference_of(cell));
        let lowest = rivals.filter_map(|other| Some(figure(other, measure)?.0.value)).min();
        let is_time = measure == Measure::Time;
        points.extend(figure(cell, measure).zip(lowest).map(|((estimate, figure), lowest)| Point {
            label: if is_time { cell.marked_label() } else { String::new() },
            detail: if is_time { "slowdown".to_owned() } else { measure.to_string() },
            figure,
            estimate: Some(relative(estimate, lowest)),
            emphasis: if measure == Measure::Cold { Emphasis::Strong } else { Emphasis::Plain },
            limit: None,
        }));
    }
    let place = if analysis.has_baselines() { " on the same runtime" } else { "" };
    let mut subtitles = vec![format!("Times the lowest of each measure{place}; lower is better")];
    subtitles.extend(sizes.first().filter(|_| sizes.len() == 1).map(|only| format!("The {size} is {only} in all")));
    let mut frame =
        Frame { subtitles, ..slowdowns(analysis, "tradeoffs", "Speed, cold start and size".to_owned(), &cells) };
    frame.caption.extend((left_out > 0).then(|| format!("The {left_out} slower cells are left out.")));
    drawing::rows(&frame, &points)
}

/// The releases of one runtime, each as a multiple of the first.
pub(super) fn history(analysis: &Analysis, measure: Measure, steps: &[Step]) -> Result<Option<Chart>> {
    let measured: Vec<_> =
        steps.iter().filter_map(|step| Some((step, step.cell.overall(measure, Measure::Time)?))).collect();
    let Some((first, of_first)) = measured.first() else { return Ok(None) };
    let points = measured.iter().map(|(step, result)| Point {
        estimate: Some(relative(result.estimate(), of_first.value)),
        ..release(analysis, step, false)
    });
    let cells: Vec<&CellResult> = measured.iter().map(|(step, _)| step.cell).collect();
    let unit = Value::of(measure, of_first.value).for_people();
    let subtitles =
        vec![format!("Times the {unit} of {}; lower is better. Orange is a step beyond noise", first.cell.label())];
    let title = format!(
        "{measure} of {} by {}",
        first.cell.line_name(),
        if analysis.commit_of(first.cell).is_some() { "commit" } else { "release" }
    );
    drawing::line(&Frame { subtitles, ..slowdowns(analysis, "history", title, &cells) }, &points.collect::<Vec<_>>())
}
