//! What a table says of cold starts: which cell to take for few calls, and which for many.

use crate::analysis::{Analysis, Basis, CallCosts, CellResult};
use crate::measure::Measure;
use crate::quantity::Amount;
use crate::run::Method;
use crate::table::Value;
use crate::words::{group_by, list, thousands};

const MANY_CALLS: u64 = 1_000_000;

/// The cell that is done first with this many `calls`.
fn first_done<'a>(costs: &[CallCosts<'a>], calls: u64) -> Option<CallCosts<'a>> {
    costs.iter().copied().min_by_key(|it| it.total(calls).value)
}

/// The number of calls from which `cell` is ahead of the quickest starter.
pub(super) fn ahead_after(analysis: &Analysis, cell: &CellResult) -> Option<Value> {
    let quickest = first_done(&analysis.call_costs_beside(cell), 1)?;
    let calls = analysis.call_costs(cell)?.ahead_after(&quickest, Basis::OneRun)?;
    Some(Value::calls(calls))
}

/// Which cell to take for one call and which for a million. There is advice for each reference.
pub(crate) fn advice(analysis: &Analysis) -> Vec<String> {
    let measured = analysis.runtime_cells().filter(|cell| cell.is_measured());
    let rivals = group_by(measured, |cell| cell.baseline.as_ref().map(|it| &it.id));
    rivals.iter().filter_map(|(_, cells)| advice_among(analysis, cells)).collect()
}

/// It names any cells that cannot be told apart from those that it advises.
fn advice_among(analysis: &Analysis, cells: &[&CellResult]) -> Option<String> {
    let costs = Some(analysis.call_costs_beside(cells[0])).filter(|costs| costs.len() > 1)?;
    let choice = |calls: u64| {
        let best = first_done(&costs, calls)?;
        let total = best.total(calls);
        let tied =
            costs.iter().filter(|it| it.cell.cell.id != best.cell.cell.id && !it.total(calls).is_apart_from(&total));
        let tied: Vec<String> = tied.map(|it| it.cell.label()).collect();
        let ties = if tied.is_empty() { String::new() } else { format!(", which ties with {}", list(tied)) };
        Some((best, format!("{} ({}){ties}", best.cell.label(), Value::of(Measure::Cold, total.value).for_people())))
    };
    let ((starter, for_one), (stayer, for_many)) = (choice(1)?, choice(MANY_CALLS)?);
    let crossing = stayer
        .ahead_after(&starter, Basis::OneRun)
        .map(|calls| format!(" It starts slower, and is ahead after about {} calls.", thousands(calls)));
    let test = analysis.manifest.plan.cold_test.as_ref()?;
    let without_figure = cells.iter().copied().filter(|it| analysis.call_costs(it).is_none());
    let without_figure: Vec<String> = without_figure.map(CellResult::label).collect();
    let caveat = (!without_figure.is_empty()).then(|| {
        format!(" That leaves out {}, for want of a figure, though it may start sooner.", list(without_figure))
    });
    let rest: String = crossing.into_iter().chain(caveat).collect();
    // The figure of a command has its runtime's start in it, and a package's engine is a given.
    let leaves_out_start = analysis.manifest.plan.method != Method::Process && !analysis.has_baselines();
    let premise = if leaves_out_start { in_new_process(cells) } else { String::new() };
    Some(format!("For one call of {test}, take {for_one}. For a million, take {for_many}.{rest}{premise}"))
}

/// Says that the advice assumes a running runtime, and which cell is quickest if a process must be started first.
fn in_new_process(cells: &[&CellResult]) -> String {
    let total = |cell: &CellResult| {
        let figure = |measure| Some(cell.of_module.get(&measure)?.value);
        Some(Amount(figure(Measure::EmptyStart)?.0 + figure(Measure::Start).or(figure(Measure::Cold))?.0))
    };
    let least = cells.iter().filter_map(|&cell| Some((total(cell)?, cell))).min_by_key(|&(total, _)| total);
    let least = least.map(|(total, cell)| {
        let time = Value::of(Measure::Cold, total).for_people();
        format!(" In a new process, precompiled if it can be, one call took the least on {} ({time}).", cell.label())
    });
    format!(" That is for a runtime that is running already, and must compile the module.{}", least.unwrap_or_default())
}

pub(super) fn notes(analysis: &Analysis) -> Vec<String> {
    let Some(test) = &analysis.manifest.plan.cold_test else { return Vec::new() };
    let start = if analysis.has_baselines() { "the call of the variant's function" } else { "the module's bytes" };
    let meaning = format!(
        "`cold` is the time from {start} to the first result of {test}, on one core, without the runtime's own \
         `empty-start`."
    );
    let has_crossing = analysis.runtime_cells().any(|cell| ahead_after(analysis, cell).is_some());
    let crossing = has_crossing.then(|| "`ahead after` is against the quickest starter.".to_owned());
    advice(analysis).into_iter().chain([meaning]).chain(crossing).collect()
}
