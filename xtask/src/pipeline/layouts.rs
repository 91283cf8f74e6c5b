//! Gives each round of each cell a *layout* of its own: another placement of the same code.
//!
//! Where code lies changes its speed, and any edit moves it. So placement is made a random factor, as in Curtsinger and
//! Berger (2013), "Stabilizer: statistically sound performance evaluation". A figure then describes the code, and its
//! interval covers the luck of placement.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use wasmgauge_harness::run::{Cell, FailureKind, Plan, Role};

use super::workload::Workload;
use crate::measure::cell::ReadyCell;
use crate::measure::schedule;
use crate::module::Module;
use crate::precompile::{Launch, ReadyRelease};
use crate::support::fault::{CannotMeasure, Fault};
use crate::support::{parallel, progress};

/// The CPU time that the further layouts of one cell may take to compile, unless the user names their number.
const COMPILE_BUDGET: Duration = Duration::from_secs(30);
/// The same in a gate, which a cell with few layouts would leave undecided.
const COMPILE_BUDGET_OF_GATE: Duration = Duration::from_secs(120);
/// A gate's many rounds need no more native layouts than this, because native cancels out of a change.
const NATIVE_LAYOUTS_OF_GATE: u32 = 8;

/// What the layouts of a cell are made from.
pub enum MovableCode<'a> {
    Module {
        release: Box<ReadyRelease<'a>>,
        modules: Vec<Module>,
        time_per_layout: Duration,
    },
    /// A native program that we have linked.
    Program(Module),
}

#[derive(Default)]
pub struct LayoutMaker<'a> {
    /// By the cell's id. The control is not among them, since it runs native's layouts.
    pub code: BTreeMap<String, MovableCode<'a>>,
}

impl LayoutMaker<'_> {
    /// Notes in each of `cells` the most layouts that it may have under `plan`.
    pub fn allot(&self, plan: &Plan, cells: &mut [Cell]) {
        let Some(layouts) = plan.layouts else { return };
        let is_gate = !plan.looks.is_empty();
        let budget = if is_gate { COMPILE_BUDGET_OF_GATE } else { COMPILE_BUDGET };
        for cell in cells {
            cell.layouts = self.code.get(&cell.id).map(|code| match (layouts.asked, code) {
                (Some(asked), _) => asked,
                (None, MovableCode::Program(_)) if is_gate => NATIVE_LAYOUTS_OF_GATE,
                (None, MovableCode::Program(_)) => plan.rounds,
                (None, MovableCode::Module { time_per_layout, .. }) => {
                    (budget.div_duration_f64(*time_per_layout) as u32).saturating_add(1).min(schedule::MOST_ROUNDS)
                }
            });
        }
    }

    /// About the CPU time of making the layouts of `round`, for all `cells` together.
    pub fn time_for_round(&self, round: u32, cells: &[Cell]) -> Duration {
        let of_cell = |cell: &Cell| match self.code.get(&cell.id)? {
            MovableCode::Module { time_per_layout, .. } if cell.layouts? >= round => Some(*time_per_layout),
            _ => None,
        };
        cells.iter().filter_map(of_cell).sum()
    }

    /// Gives each `ready` cell the layouts that `plan` needs and that it lacks. A cell whose layout cannot be compiled
    /// keeps those before it, and its entry in `cells` says so.
    pub fn make(
        &self,
        workload: &dyn Workload,
        plan: &Plan,
        cells: &mut [Cell],
        ready: &mut [ReadyCell],
    ) -> Result<()> {
        let Some(layouts) = plan.layouts else { return Ok(()) };
        let mut wanted = Vec::new();
        for (place, cell) in ready.iter().enumerate() {
            let Some(described) = cells.iter().find(|it| it.id == cell.id) else { continue };
            let (made, needed) = (1 + cell.other_layouts.len() as u32, described.layouts.unwrap_or(1).min(plan.rounds));
            // Two cells draw independently even if they have one module, or they could share a run of bad luck.
            let purpose = |number| format!("layout {number} of {} {}", cell.id, described.module_digest);
            wanted.extend((made..needed).map(|number| (place, schedule::rng(layouts.seed, &purpose(number)).u64(..))));
        }
        let is_first_look = plan.looks.len() <= 1 && !wanted.is_empty();
        let _step = is_first_look.then(|| progress::step(&format!("precompiling {} layouts", wanted.len())));
        let make_one = |&(place, seed): &(usize, u64)| Fault::catch(self.launches(workload, &ready[place], seed));
        let made = parallel::map(&wanted, make_one).context(CannotMeasure)?;

        for (place, cell) in ready.iter_mut().enumerate() {
            let its_own = wanted.iter().zip(&made).filter(|((its, _), _)| *its == place).map(|(_, launch)| launch);
            let usable = its_own.clone().map_while(|launch| launch.as_ref().ok());
            cell.other_layouts = cell.other_layouts.iter().chain(usable).cloned().collect();
            if let Some(fault) = its_own.clone().find_map(|launch| launch.as_ref().err()) {
                let count = 1 + cell.other_layouts.len() as u32;
                progress::warn(&format!("{} has only {count} of its layouts, since the next failed: {fault}", cell.id));
                cells.iter_mut().filter(|it| it.id == cell.id).for_each(|it| it.layouts = Some(count));
            }
        }
        if let Some(of_native) = ready.iter().find(|cell| cell.is_native()).map(|it| it.other_layouts.clone()) {
            ready.iter_mut().filter(|it| it.role == Role::Control).for_each(|it| it.other_layouts = of_native.clone());
        }
        Ok(())
    }

    fn launches(&self, workload: &dyn Workload, cell: &ReadyCell, seed: u64) -> Result<Vec<Launch>> {
        let mut launches = match &self.code[&cell.id] {
            MovableCode::Module { release, modules, .. } => {
                modules.iter().map(|it| release.in_layout(it, seed)).collect::<Result<_>>()?
            }
            MovableCode::Program(program) => {
                let of_suite = workload.builder().zip(workload.native_sources());
                let (builder, sources) = of_suite.context("only a suite's program is linked here")?;
                let relinked = builder.relink(sources, program, seed);
                vec![Launch::native(&relinked.map_err(|why| Fault::new(FailureKind::Crash, format!("{why:#}")))?.path)]
            }
        };
        launches.iter_mut().enumerate().for_each(|(program, launch)| workload.provide(&cell.variant, program, launch));
        Ok(launches)
    }
}
