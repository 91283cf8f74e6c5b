//! The questions that a run answers, each as a table.

pub(crate) mod cold_start;
mod columns;
pub(crate) mod commits;
pub(crate) mod history;
mod measures;
mod outliers;
mod overheads;
mod published;
mod released;
pub(crate) mod results;
pub(crate) mod sizes;
pub(crate) mod study;
pub(crate) mod trends;

use anyhow::{Result, bail};

use crate::analysis::{Analysis, CellResult};
use crate::measure::Measure;
use crate::note::Note;
use crate::run::Status;
use crate::table::Table;

/// Which table to make.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum View {
    /// Each cell's slowdown
    #[default]
    Cells,
    /// Each test's time and slowdown in each cell
    Tests,
    /// Each cell's slowdown by family of tests
    Families,
    /// The tests in which each runtime trails the others most
    Outliers,
    /// Cold start, compile time, sizes, start-up and memory
    Costs,
    /// Every measure of each cell and test, in its own unit
    Measures,
    /// How long tests took to settle
    Warmup,
    /// The releases by year
    Versions,
    /// The baseline variant's slowdown by year
    Baseline,
    /// Each release's best build
    Best,
    /// The newest releases, ranked by their best build
    Ranking,
    /// The newest releases by variant
    Features,
    /// What failed or did not run, and why
    Failures,
    /// Each release, or each commit, against the one before it
    History,
}

impl Analysis {
    /// The table of `view`, with the study's own figures beside ours if `published`.
    pub fn table(&self, view: View, published: bool) -> Table {
        let table = match view {
            View::Tests => results::tests(self),
            View::Families => results::families(self),
            View::Outliers => outliers::table(self),
            View::Costs => overheads::costs(self),
            View::Measures => measures::by_test(self, &[]),
            View::Warmup => overheads::warmup(self),
            View::Failures => overheads::failures(self),
            View::Cells => results::cells(self, published),
            View::Versions => study::versions(self, published),
            View::Baseline => study::baseline(self, published),
            View::Best => study::best(self, published),
            View::Ranking => study::ranking(self, published),
            View::Features => study::features(self, published),
            View::History => history::table(self, Measure::Time),
        };
        self.annotated(table, view, published)
    }

    /// The table of `view` for some `measures`. With none, or with the time alone, it is that of [`Self::table`].
    pub fn table_of_measures(&self, view: View, measures: &[Measure], published: bool) -> Result<Table> {
        let measures = self.manifest.timing.resolve(measures);
        let table = match view {
            View::Measures => measures::by_test(self, &measures),
            _ if measures.iter().all(|measure| *measure == self.manifest.timing.measure) => {
                return Ok(self.table(view, published));
            }
            View::Cells => measures::by_cell(self, &measures),
            View::Tests => measures::by_test(self, &measures),
            View::History if measures.len() == 1 => history::table(self, measures[0]),
            View::History => bail!("a history shows one measure at a time"),
            _ => {
                bail!("that view shows only the time: for other measures, use --view cells, tests, measures or history")
            }
        };
        Ok(self.annotated(table, View::Measures, published))
    }

    /// Adds what every table says besides its rows.
    fn annotated(&self, mut table: Table, view: View, published: bool) -> Table {
        table.meaning = Some(self.meaning(view));
        table.has_details = matches!(view, View::Tests | View::Versions);
        table.notes.extend(self.manifest.warnings.iter().cloned().map(Note::Warning));
        if published {
            use View::{Baseline, Best, Cells, Features, Ranking, Versions};
            let has_figures = matches!(view, Cells | Versions | Baseline | Best | Ranking | Features);
            table.notes.push(Note::Own(self.credit(has_figures)));
        }
        table
    }

    fn meaning(&self, view: View) -> String {
        match view {
            View::Costs => "What each cell costs besides the time of its tests.".to_owned(),
            View::Measures => "Each figure is in its own unit, and holds for this machine.".to_owned(),
            View::Outliers => "A ratio of 2 means twice the time of the other runtimes.".to_owned(),
            View::Warmup => "How long tests ran before they were measured.".to_owned(),
            View::Versions => "Which release stands for each year.".to_owned(),
            View::Failures => "What failed or did not run, and why.".to_owned(),
            _ => self.meaning_of_slowdown(),
        }
    }

    fn title(&self, subject: &str) -> String {
        format!("{subject} ({} = 1, lower is better): {}", self.reference(), self.workload())
    }

    /// The notes of a table of the slowdowns of `cells`.
    fn notes(&self, cells: &[&CellResult]) -> Vec<Note> {
        [self.score_notes(), CellResult::mark_notes(cells), CellResult::status_notes(cells)].concat()
    }

    /// The same for a summary, which leaves the reasons to the view `failures`.
    fn brief_notes(&self, cells: &[&CellResult]) -> Vec<Note> {
        let mut notes = [self.score_notes(), CellResult::mark_notes(cells)].concat();
        if cells.iter().any(|cell| cell.status == Status::Partial) {
            notes.push(Note::PartialNotRanked);
        }
        if cells.iter().any(|cell| cell.status != Status::Ok) {
            notes.push(Note::SeeFailures);
        }
        notes
    }
}
