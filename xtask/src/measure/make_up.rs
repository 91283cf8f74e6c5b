//! Gives a test back the rounds that it skipped, if its interval is too wide to be of use.
//!
//! Long tests and a JIT's tests skip most rounds, which is enough for nearly all of them. But two rounds that disagree, or
//! that had no quiet core, leave a test's figure open. Each *make-up round* runs in the layouts of a skipped round, and
//! counts as that round. They are paid for with what is left of the waiting budget, so they never make a run longer
//! than a busy machine would.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use wasmgauge_harness::run::{Manifest, Role, Run};
use wasmgauge_harness::{Analysis, Ratio, Selection};

use super::round_loop::RoundLoop;
use super::sample_writer::BlockId;

/// An interval is too wide if its upper end is over this many times its lower end. A shared core's always is.
const WIDEST_INTERVAL: Ratio = Ratio(1.5);
/// A test needs two quiet rounds, so fewer than this could not mend one that has none.
const LEAST_ROUNDS: usize = 2;

/// A block of a make-up round.
pub(super) struct MakeUp<'a> {
    pub id: BlockId<'a>,
    /// The cells that take turns with native.
    pub cells: Vec<String>,
}

/// Makes up rounds of the run in `folder` until no interval needs one, or the budget is spent. Returns how long that took.
pub fn skipped_rounds(rounds: RoundLoop, folder: &Path, cores: &[usize]) -> Result<Duration> {
    // Without native, a cell cannot be measured apart from the others.
    let has_native = rounds.manifest.cells.iter().any(|cell| cell.role == Role::Native);
    let mut spent = Duration::ZERO;
    loop {
        let rounds = RoundLoop { wait: rounds.wait.saturating_sub(spent), ..rounds };
        let wanted =
            if has_native && rounds.can_wait() { plan(&Run::open(folder)?, rounds.manifest)? } else { Vec::new() };
        if wanted.is_empty() {
            return Ok(spent);
        }
        spent += rounds.make_up(&wanted, cores)?;
    }
}

/// The blocks that double the rounds of each test with a wide interval, as far as it has skipped any.
///
/// The builds and modes of one runtime compare most closely in the same rounds, so those in one group are measured together.
fn plan<'a>(run: &Run, manifest: &'a Manifest) -> Result<Vec<MakeUp<'a>>> {
    let analysis = Analysis::new(run, &Selection::default())?;
    let is_wide = |(low, high): (Ratio, Ratio)| high / low > WIDEST_INTERVAL;
    let wide = analysis.test_slowdowns().filter(|(.., slowdown)| slowdown.interval.is_some_and(is_wide));
    let measured_rounds = measured_rounds(run);
    let planned_rounds = manifest.plan.rounds;
    // The make-up rounds get numbers that no block has yet.
    let rounds_before = run.blocks.iter().map(|block| block.round).max().unwrap_or(0).max(planned_rounds);

    let mut cells_by_block = BTreeMap::<(u32, u32, usize), BTreeSet<String>>::new();
    for (cell, test, _) in wide {
        let Some((&group, ids)) = manifest.plan.groups.iter().find(|(_, ids)| ids.contains(&cell.id)) else { continue };
        let Some(test_index) = manifest.tests.iter().position(|it| it.name == test.name) else { continue };
        let rounds_of = |id: &str| measured_rounds.get(&*test.name)?.get(id);
        let has_skipped = |id: &str, round: u32| rounds_of(id).is_some_and(|rounds| !rounds.contains(&round));
        let is_of_runtime = |id: &&String| manifest.cell(id).is_some_and(|it| it.runtime == cell.runtime);

        let skipped = (1..=planned_rounds).filter(|&round| has_skipped(&cell.id, round));
        for round in skipped.take(rounds_of(&cell.id).map_or(0, BTreeSet::len).max(LEAST_ROUNDS)) {
            let together = ids.iter().filter(is_of_runtime).filter(|id| has_skipped(id, round));
            cells_by_block.entry((round, group, test_index)).or_default().extend(together.cloned());
        }
    }
    let make_up = |((skipped, group, test_index), cells): ((u32, u32, usize), BTreeSet<String>)| {
        let (round, test) = (rounds_before + skipped, &manifest.tests[test_index]);
        MakeUp {
            id: BlockId { round, group, test, test_index, makes_up_for: Some(skipped) },
            cells: Vec::from_iter(cells),
        }
    };
    Ok(cells_by_block.into_iter().map(make_up).collect())
}

/// The planned rounds in which a cell has samples of a test, by the test's name and then the cell's id.
fn measured_rounds(run: &Run) -> HashMap<&str, HashMap<&str, BTreeSet<u32>>> {
    let mut rounds = HashMap::<_, HashMap<_, BTreeSet<u32>>>::new();
    for block in &run.blocks {
        let by_cell = rounds.entry(&*block.test).or_default();
        for sample in &block.samples {
            by_cell.entry(&*sample.cell).or_default().insert(block.planned_round());
        }
    }
    rounds
}
