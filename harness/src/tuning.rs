//! Sets the builds of one run against each other on time, size and cold start together.
//!
//! A build is *beaten* if another on the same runtime is as good in all three, and better in one. Those that are not beaten are
//! the *front*.

use crate::analysis::{Analysis, CellResult, DEFAULT_MARGIN};
use crate::measure::Measure;
use crate::quantity::{Amount, Estimate, Ratio};
use crate::run::Status;
use crate::table::{Builder, Table, Value};
use crate::words::{distinct, group_by};

/// The measures, each with its word in the column `best`, and the factor within which two figures count as equal.
const CRITERIA: [(Measure, &str, f64); 3] =
    [(Measure::Time, "time", 1.02), (Measure::SizeBrotli, "size", 1.01), (Measure::Cold, "cold", 1.1)];
const TIME: usize = 0;
const SIZE: usize = 1;
const AS_GIVEN: &str = "as given";

/// The builds of a run that started from one variant.
pub struct Standings<'a> {
    analysis: &'a Analysis,
    base: &'a str,
    /// Those in which the same tests count as in the base, in the run's order.
    builds: Vec<Build<'a>>,
}

struct Build<'a> {
    cell: &'a CellResult,
    /// The build as it was given, on the same runtime.
    given: &'a CellResult,
    /// Its figure for each criterion over that of `given`.
    changes: [Option<Estimate>; CRITERIA.len()],
}

impl Build<'_> {
    /// A figure that is missing counts as unchanged.
    fn cost(&self, criterion: usize) -> Ratio {
        self.changes[criterion].map_or(Ratio::ONE, |change| change.value)
    }

    fn is_better_in(&self, criterion: usize, other: &Self) -> bool {
        (other.cost(criterion) / self.cost(criterion)).0 > CRITERIA[criterion].2
    }

    /// Of two that are equal in all three, the `earlier` has fewer settings, and wins.
    fn beats(&self, other: &Self, is_earlier: bool) -> bool {
        let is_ahead = |a: &Self, b: &Self| (0..CRITERIA.len()).any(|criterion| a.is_better_in(criterion, b));
        self.cell.cell.has_release_of(&other.cell.cell)
            && !is_ahead(other, self)
            && (is_earlier || is_ahead(self, other))
    }

    fn is_given(&self) -> bool {
        std::ptr::eq(self.cell, self.given)
    }

    /// Times are set against each other round by round, so a build's is that of the given one times its change.
    fn figure(&self, criterion: usize) -> Option<Value> {
        let measure = CRITERIA[criterion].0;
        let of = |cell: &CellResult| Some(cell.overall(measure, Measure::Time)?.value);
        let amount = if criterion == TIME { Amount(of(self.given)?.0 * self.cost(TIME).0) } else { of(self.cell)? };
        Some(Value::of(measure, amount))
    }
}

impl<'a> Standings<'a> {
    /// `base` is the variant as it was given. Each other is named by that, a comma, and its settings.
    pub fn new(analysis: &'a Analysis, base: &'a str) -> Self {
        let build = |cell: &'a CellResult| {
            let given =
                analysis.runtime_cells().find(|it| it.cell.has_release_of(&cell.cell) && it.variant() == base)?;
            let has_its_tests = given.tests.iter().zip(&cell.tests).all(|(its, own)| own.counts() || !its.counts());
            let change = |(measure, ..): (Measure, &str, f64)| {
                cell.change_in(measure, given, 1).filter(|_| !std::ptr::eq(cell, given))
            };
            (cell.is_measured() && given.is_measured() && has_its_tests).then(|| Build {
                cell,
                given,
                changes: CRITERIA.map(change),
            })
        };
        Self {
            analysis,
            base,
            builds: analysis.runtime_cells().filter(|cell| cell.twin.is_none()).filter_map(build).collect(),
        }
    }

    /// For each runtime, the first build that is the best in a criterion, or equal to the best.
    fn best(&self, criterion: usize) -> Vec<&Build<'a>> {
        let best = |(_, builds): (_, Vec<&'_ Build<'a>>)| -> Option<usize> {
            let lowest = builds.iter().min_by_key(|build| build.cost(criterion))?;
            let equal = builds.iter().filter(|build| !lowest.is_better_in(criterion, build));
            let chosen = equal.clone().find(|build| !self.is_beaten(build)).unwrap_or(lowest);
            self.builds.iter().position(|build| std::ptr::eq(build, *chosen))
        };
        group_by(&self.builds, |build| &build.given.cell.id)
            .into_iter()
            .filter_map(best)
            .map(|place| &self.builds[place])
            .collect()
    }

    fn is_beaten(&self, build: &Build) -> bool {
        let place = self.builds.iter().position(|it| std::ptr::eq(it, build));
        self.builds.iter().enumerate().any(|(its, other)| Some(its) != place && other.beats(build, Some(its) < place))
    }

    fn is_best_in(&self, criterion: usize, build: &Build) -> bool {
        self.best(criterion).iter().any(|best| std::ptr::eq(*best, build))
    }

    fn is_in_front(&self, build: &Build) -> bool {
        !self.is_beaten(build) || (0..CRITERIA.len()).any(|criterion| self.is_best_in(criterion, build))
    }

    /// The variants of the front, on any runtime.
    pub fn front(&self) -> Vec<String> {
        distinct(
            self.builds.iter().filter(|build| self.is_in_front(build)).map(|build| build.cell.variant().to_owned()),
        )
    }

    /// The variants that are the fastest or the smallest, on any runtime.
    pub fn leaders(&self) -> Vec<String> {
        distinct(
            [TIME, SIZE]
                .into_iter()
                .flat_map(|criterion| self.best(criterion))
                .map(|build| build.cell.variant().to_owned()),
        )
    }

    /// A sentence for each build that was dropped, because it fails or answers differently.
    pub fn dropped(&self) -> Vec<String> {
        let is_kept = |cell: &CellResult| self.builds.iter().any(|build| std::ptr::eq(build.cell, cell));
        let dropped = self.analysis.runtime_cells().filter(|cell| cell.status != Status::Ok && !is_kept(cell));
        dropped.filter_map(|cell| Some(format!("dropped {}: {}", cell.label(), cell.reason.as_ref()?))).collect()
    }

    fn settings<'b>(&self, build: &Build<'b>) -> &'b str {
        build.cell.variant().strip_prefix(self.base).and_then(|rest| rest.strip_prefix(',')).unwrap_or(AS_GIVEN)
    }

    /// A row for each build of the front, and for the one that was given.
    pub fn table(&self) -> Table {
        let mut rows: Vec<&Build> =
            self.builds.iter().filter(|build| build.is_given() || self.is_in_front(build)).collect();
        rows.sort_by_key(|build| (&build.given.cell.id, build.cost(TIME)));
        let best = |build: &&Build| {
            let criteria = (0..CRITERIA.len()).filter(|&it| self.is_best_in(it, build) && build.figure(it).is_some());
            criteria.map(|criterion| CRITERIA[criterion].1).collect::<Vec<_>>().join(" ")
        };
        let cells: Vec<&CellResult> = rows.iter().map(|build| build.cell).collect();
        Builder::new(
            format!("Builds that no other beats on time, size and cold start: {}", self.analysis.workload()),
            &rows,
        )
        .both("settings", |build| self.settings(build))
        .shown("runtime", |build| build.cell.marked_release())
        .data("runtime", |build| &*build.cell.cell.runtime)
        .shown("time", |build| build.figure(TIME))
        .data("time_nanos", |build| build.figure(TIME))
        .data("size_brotli", |build| build.figure(SIZE))
        .data("cold_nanos", |build| build.figure(2))
        .data("best", best)
        .change(|build| build.changes[TIME])
        .shown("Brotli size", |build| build.figure(SIZE))
        .shown("cold start", |build| build.figure(2))
        .shown("best", best)
        .data("version", |build| &*build.cell.cell.version)
        .data("mode", |build| &*build.cell.cell.mode)
        .data("variant", |build| build.cell.variant())
        .meaning("A time is the geometric mean over the tests, and its change is against the build as given.")
        .notes(self.dropped())
        .notes(CellResult::mark_notes(&cells))
        .notes(self.analysis.manifest.warnings.iter().cloned().map(crate::note::Note::Warning))
        .finish()
    }

    /// What to ship for speed and for size: a sentence each, with the variant if that is surely better than the given one.
    pub fn advice(&self) -> Vec<(Option<&str>, String)> {
        let in_words = |build: &Build| {
            let time = build.changes[TIME].map_or("unknown".to_owned(), |change| change.as_change());
            format!("Its time is {time}, and its size {}.", build.cost(SIZE).as_change())
        };
        let fastest = self.best(TIME).into_iter().map(|build| {
            let runtime = build.cell.release();
            match build.changes[TIME].is_some_and(|change| change.differs(DEFAULT_MARGIN) && change.value < Ratio::ONE)
            {
                true => (
                    Some(build.cell.variant()),
                    format!("The fastest on {runtime} is {}. {}", self.settings(build), in_words(build)),
                ),
                false => (None, format!("On {runtime}, no build is surely faster than the one that was given.")),
            }
        });
        let smallest = self.best(SIZE).into_iter().take(1).map(|build| match build.is_given() {
            false => {
                (Some(build.cell.variant()), format!("The smallest is {}. {}", self.settings(build), in_words(build)))
            }
            true => (None, "No build is smaller than the one that was given.".to_owned()),
        });
        fastest.chain(smallest).collect()
    }
}
