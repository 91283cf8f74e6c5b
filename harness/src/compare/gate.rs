//! The gate: it passes only on evidence, and trips on a sure slowdown, or on a result that is lost or changed.

use std::fmt;

use super::loss::Loss;
use super::measures::MeasureChange;
use super::pair::Pair;
use super::{Comparison, Options};
use crate::analysis::{Basis, CellResult};
use crate::measure::Measure;
use crate::quantity::{Estimate, Ratio};
use crate::run::Status;
use crate::words::distinct;

/// What a gate says of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gate {
    /// Every pair's mean is surely below the limit, and no test is both surely slower and estimated to be past it.
    Passed,
    /// A pair's mean or one of its tests is surely past the limit, or the instructions of a heavy first call are, or a cell or test has
    /// lost or changed its result.
    Tripped,
    /// Neither is shown: an interval straddles the limit, a pair has none, or the runs have no common yardstick.
    Undecided,
}

/// What the gate finds for one pair of cells.
#[derive(Clone, Copy)]
pub(super) enum PairOutcome<'a> {
    Below(Estimate),
    Slower(Estimate),
    SlowerTest(&'a str, Estimate),
    /// The heavy first call of this test executes so many times the instructions.
    HeavierFirstCall(&'a str, Ratio),
    Lost(&'a Loss<'a>),
    Straddles(Estimate),
    /// The mean is below the limit, but this test is surely slower, and may be past it.
    TestStraddles(&'a str, Estimate),
    NoInterval,
    NoResult,
    LostInStartUp,
    NoBasis,
    /// Another measure than the time, and what the gate says of it. It says nothing if the runtime cannot give it.
    OfMeasure(&'a MeasureChange<'a>, Option<Gate>),
    /// Neither side supports the variant. No measuring could decide such a pair, so it does not hold up the gate.
    Unsupported,
}

/// Judges `pair` against each limit.
fn judge<'a>(pair: &'a Pair<'a>, basis: Option<Basis>, options: &Options) -> Vec<PairOutcome<'a>> {
    if let Some(loss) = &pair.loss {
        return vec![PairOutcome::Lost(loss)];
    }
    if pair.base.status == Status::Unsupported && pair.head.status == Status::Unsupported {
        return vec![PairOutcome::Unsupported];
    }
    let of_time = options.fail_over.map(|limit| judge_speed(pair, basis, limit));
    of_time.into_iter().chain(pair.gated.iter().map(|(change, limit)| judge_measure(pair, change, *limit))).collect()
}

fn judge_measure<'a>(pair: &Pair, measure: &'a MeasureChange<'a>, limit: Ratio) -> PairOutcome<'a> {
    let has_no_file = |cell: &CellResult| cell.is_measured() && !cell.of_module.contains_key(&Measure::CodeSize);
    let needs_file = matches!(measure.measure, Measure::Start | Measure::CodeSize);
    let state = match measure.change {
        Some(change) if change.is_above(limit) => Some(Gate::Tripped),
        // An exact figure may be right at the limit, as with a limit of zero.
        Some(change) if change.interval.is_some_and(|(_, high)| high <= limit) => Some(Gate::Passed),
        None if measure.measure.is_of_cold_start() && pair.head.has_failed_cold && !pair.base.has_failed_cold => {
            Some(Gate::Tripped)
        }
        None if needs_file && has_no_file(pair.base) && has_no_file(pair.head) => None,
        _ => Some(Gate::Undecided),
    };
    PairOutcome::OfMeasure(measure, state)
}

/// Judges the time of `pair` against `limit`, a fraction.
fn judge_speed<'a>(pair: &'a Pair<'a>, basis: Option<Basis>, limit: f64) -> PairOutcome<'a> {
    if let Some(&(test, change)) = pair.first_calls.iter().find(|(_, change)| *change > Ratio(1.0 + limit)) {
        return PairOutcome::HeavierFirstCall(test, change);
    }
    match pair.change {
        None if basis.is_none() => PairOutcome::NoBasis,
        None if pair.base.is_lost_in_start_up || pair.head.is_lost_in_start_up => PairOutcome::LostInStartUp,
        None => PairOutcome::NoResult,
        Some(change) if change.interval.is_none() => PairOutcome::NoInterval,
        Some(change) => judge_times(pair, change, Ratio(1.0 + limit)),
    }
}

/// Judges a pair by its mean `change` and by those of its tests, whose intervals allow for their number.
fn judge_times<'a>(pair: &'a Pair<'a>, change: Estimate, limit: Ratio) -> PairOutcome<'a> {
    let worst_of = |applies: &dyn Fn(&str, Estimate) -> bool| {
        pair.tests.iter().copied().filter(|&(test, change)| applies(test, change)).max_by_key(|(_, it)| it.value)
    };
    if change.is_above(limit) {
        PairOutcome::Slower(change)
    } else if let Some((test, change)) = worst_of(&|test, it| it.is_above(limit) && !pair.unreplicated.contains(&test))
    {
        PairOutcome::SlowerTest(test, change)
    } else if !change.is_below(limit) {
        PairOutcome::Straddles(change)
    } else if let Some((test, change)) = worst_of(&|_, it| it.is_above(Ratio::ONE) && it.value > limit) {
        PairOutcome::TestStraddles(test, change)
    } else {
        PairOutcome::Below(change)
    }
}

impl Pair<'_> {
    /// Whether its allowance for too few layouts alone reaches across `limit`, so that no more rounds could decide.
    pub(super) fn needs_layouts(&self, limit: f64) -> bool {
        let reach = 2.0 * self.head.layout_allowance(self.base, self.tests_in_both);
        self.change.is_some_and(|change| (change.value / Ratio(1.0 + limit)).ln().0.abs() < reach)
    }
}

impl<'a> Comparison<'a> {
    /// What each limit finds for `pair`. Without a gate, that is nothing.
    pub(super) fn outcomes<'p>(&self, pair: &'p Pair<'p>) -> Vec<PairOutcome<'p>> {
        if self.options.has_gate() { judge(pair, self.basis, &self.options) } else { Vec::new() }
    }

    /// The outcome that decides for `pair`.
    pub(super) fn outcome<'p>(&self, pair: &'p Pair<'p>) -> Option<PairOutcome<'p>> {
        let outcomes = self.outcomes(pair);
        let state = Gate::of(outcomes.iter().copied());
        outcomes.iter().copied().find(|it| it.state() == Some(state)).or(outcomes.first().copied())
    }

    /// What the gate says, if [`Options`] set one.
    pub fn gate(&self) -> Option<Gate> {
        self.options.has_gate().then(|| Gate::of(self.pairs.iter().flat_map(|pair| self.outcomes(pair))))
    }

    /// The tests of which a gate that measures needs more rounds. There are none once it is decided, or cannot be.
    ///
    /// A JIT has only two rounds of a test at the first look, which are too few to be sure of anything. So a test that is
    /// estimated to be past the limit then gets a second look, even if the gate would pass.
    pub fn open_tests(&self) -> Vec<&'a str> {
        if self.gate() == Some(Gate::Tripped) {
            return Vec::new();
        }
        let (is_first_look, limit) = (self.matching.look() == Some(1), self.options.fail_over.unwrap_or_default());
        let open_in = |pair: &Pair<'a>| -> Vec<&'a str> {
            let is_open = |outcome: &PairOutcome, place: usize, change: Estimate| match outcome {
                // The rounds of any one test bring new samples of the whole module, but its peak memory is that of all tests.
                PairOutcome::OfMeasure(measure, Some(Gate::Undecided)) if measure.change.is_some() => {
                    if measure.test.is_empty() {
                        place == 0 || measure.measure == Measure::Memory
                    } else {
                        measure.test == pair.tests[place].0
                    }
                }
                _ if pair.needs_layouts(limit) => false,
                PairOutcome::Straddles(_) | PairOutcome::NoInterval => true,
                PairOutcome::TestStraddles(..) => change.value > Ratio(1.0 + limit),
                PairOutcome::Below(_) => is_first_look && change.value > Ratio(1.0 + limit),
                _ => false,
            };
            let (outcomes, tests) = (self.outcomes(pair), pair.tests.iter().enumerate());
            let open = tests.filter(|&(place, &(_, change))| outcomes.iter().any(|it| is_open(it, place, change)));
            open.map(|(_, &(test, _))| test).collect()
        };
        distinct(self.pairs.iter().flat_map(open_in))
    }
}

impl PairOutcome<'_> {
    /// The measure and its change, if one was set against a limit.
    pub fn change(self) -> Option<(Measure, Ratio)> {
        match self {
            Self::Below(change) | Self::Slower(change) | Self::Straddles(change) => Some((Measure::Time, change.value)),
            Self::SlowerTest(_, change) | Self::TestStraddles(_, change) => Some((Measure::Time, change.value)),
            Self::OfMeasure(it, _) => Some((it.measure, it.change?.value)),
            _ => None,
        }
    }

    /// What the gate would say of this pair alone.
    pub fn state(self) -> Option<Gate> {
        match self {
            Self::Below(_) => Some(Gate::Passed),
            Self::Slower(_) | Self::SlowerTest(..) | Self::HeavierFirstCall(..) | Self::Lost(_) => Some(Gate::Tripped),
            Self::Straddles(_)
            | Self::TestStraddles(..)
            | Self::NoInterval
            | Self::NoResult
            | Self::LostInStartUp
            | Self::NoBasis => Some(Gate::Undecided),
            Self::OfMeasure(_, state) => state,
            Self::Unsupported => None,
        }
    }
}

impl Gate {
    fn of<'a>(outcomes: impl Iterator<Item = PairOutcome<'a>>) -> Self {
        let states: Vec<Self> = outcomes.filter_map(PairOutcome::state).collect();
        if states.contains(&Self::Tripped) {
            Self::Tripped
        } else if states.is_empty() || states.contains(&Self::Undecided) {
            Self::Undecided
        } else {
            Self::Passed
        }
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Passed => "passed",
            Self::Tripped => "tripped",
            Self::Undecided => "undecided",
        })
    }
}

/// Words that follow the head's name.
impl fmt::Display for PairOutcome<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Below(change) => write!(f, "is within the limit: {}", change.as_change()),
            Self::Slower(change) => write!(f, "is slower: {}", change.as_change()),
            Self::SlowerTest(test, change) => write!(f, "is slower in {test}: {}", change.as_change()),
            Self::HeavierFirstCall(test, change) => {
                write!(f, "executes {} instructions in the first call of {test}", change.as_change())
            }
            Self::Lost(loss) => loss.fmt(f),
            Self::Straddles(change) => {
                write!(f, "may be on either side of the limit, at {}", change.as_change())
            }
            Self::TestStraddles(test, change) => {
                write!(f, "is slower in {test}, and may be past the limit there, at {}", change.as_change())
            }
            Self::NoInterval => f.write_str("has no interval, which takes 2 rounds of every test"),
            Self::NoResult => f.write_str("has no test that counts on both sides"),
            Self::LostInStartUp => f.write_str("has too little work beside its start-up to be judged"),
            Self::NoBasis => f.write_str("cannot be compared across different native builds"),
            Self::OfMeasure(MeasureChange { measure, test, change, why_missing, .. }, state) => {
                let place = if test.is_empty() { String::new() } else { format!(" of {test}") };
                let Some(change) = change else {
                    let why = why_missing.as_deref().unwrap_or("it is zero on one side");
                    return write!(f, "has no change in {measure}{place} to judge, since {why}");
                };
                let side = match state {
                    Some(Gate::Passed) => "is within the limit",
                    Some(Gate::Tripped) => "is past the limit",
                    _ => "may be on either side of the limit",
                };
                let is_exact = change.interval.is_some_and(|(low, high)| low == high);
                write!(
                    f,
                    "{side} in {measure}{place}: {}",
                    if is_exact { change.value.as_change() } else { change.as_change() }
                )
            }
            Self::Unsupported => f.write_str("is unsupported on both sides"),
        }
    }
}
