//! Finds the best of a release's builds, without letting the luck of being picked flatter its figure.

use super::cell_result::CellResult;
use super::core_state::CoreState;
use super::test_result::RoundValues;
use crate::quantity::{Estimate, Log, Ratio};
use crate::run::Status;
use crate::stats::{RoundLog, Series};
use crate::words::group_by;

/// What a release can do at best.
pub(crate) struct Best {
    /// The best build's result. In a tie it is a blend of builds: see [`cross_fitted`].
    pub result: CellResult,
    /// The builds that no other beats beyond noise. Variants that share one module are one build, named `a = b`.
    pub builds: Vec<String>,
    /// How the builds were picked. `None` if no build has a slowdown.
    pub choice: Option<Choice>,
}

/// How sure it is that a build is the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Choice {
    /// It beats every other beyond noise, or there is no other.
    Sure,
    /// Several builds cannot be told apart.
    Tie,
    /// It had the lowest figure, and there is no interval to tell whether by chance.
    Unsure,
}

/// One distinct module of a release.
struct Build<'a> {
    result: &'a CellResult,
    name: String,
}

impl Best {
    /// The best of those `cells` that have the most tests, so that a complete build always comes before a partial one.
    pub(super) fn among(cells: &[&CellResult]) -> Self {
        let most_tests = cells.iter().map(|cell| cell.counted()).max().unwrap_or(0);
        if most_tests == 0 {
            // The release then shows the status that says most. That a variant is unsupported says least.
            let telling = cells.iter().rev().max_by_key(|cell| (cell.status != Status::Unsupported, cell.status));
            return Self { result: (*telling.unwrap_or(&cells[0])).clone(), builds: Vec::new(), choice: None };
        }
        let fullest = cells.iter().copied().filter(|cell| cell.counted() == most_tests);
        let modules = group_by(fullest, |cell| cell.measured_as());
        let builds: Vec<Build> = modules.iter().map(|(_, twins)| Build::of(twins)).collect();

        if builds.len() > 1 && !builds.iter().all(|build| build.result.has_interval()) {
            let fastest = builds.iter().min_by_key(|build| build.result.slowdown.map(|it| it.value));
            return fastest.unwrap_or(&builds[0]).as_best(Choice::Unsure);
        }
        let rivals = builds.len() - 1;
        let unbeaten: Vec<&Build> =
            builds.iter().filter(|build| !builds.iter().any(|other| other.beats(build, rivals))).collect();
        match unbeaten[..] {
            [winner] => winner.as_best(Choice::Sure),
            _ => Self {
                result: cross_fitted(&builds),
                builds: unbeaten.iter().map(|build| build.name.clone()).collect(),
                choice: Some(Choice::Tie),
            },
        }
    }

    /// Whether it is faster beyond noise than `other`, which must have the higher slowdown.
    pub fn is_ahead_of(&self, other: &Self) -> bool {
        let (own, other) = (&self.result, &other.result);
        // Without an interval, as in imported results, the figure itself has to decide.
        let is_slower = |change: Estimate| change.interval.map_or(change.value, |(low, _)| low) > Ratio::ONE;
        // Intervals that do not overlap settle most pairs, and save working out the change from the rounds.
        let are_far_apart = own.slowdown.zip(other.slowdown).is_some_and(|(a, b)| a.is_apart_from(&b));
        are_far_apart || other.change_from(own).is_some_and(is_slower)
    }
}

impl<'a> Build<'a> {
    /// The build that these cells all have.
    fn of(twins: &[&'a CellResult]) -> Self {
        Self { result: twins[0], name: twins.iter().map(|it| &*it.cell.variant).collect::<Vec<_>>().join(" = ") }
    }

    /// Whether it is faster beyond noise, allowing for the number of `rivals` that a build is set against.
    fn beats(&self, other: &Self, rivals: usize) -> bool {
        self.result.cell.id != other.result.cell.id
            && self.result.change_among(other.result, rivals).is_some_and(|change| change.is_below(Ratio::ONE))
    }

    fn as_best(&self, choice: Choice) -> Best {
        Best { result: self.result.clone(), builds: vec![self.name.clone()], choice: Some(choice) }
    }
}

/// One half of the rounds.
#[derive(Clone, Copy, PartialEq)]
enum Half {
    Odd,
    Even,
}

impl Half {
    /// This half of a test's values.
    fn of(self, series: &Series) -> impl Iterator<Item = RoundLog> {
        series.iter().copied().filter(move |it| it.round.is_multiple_of(2) == (self == Self::Even))
    }

    /// The build that was fastest in this half, on the tests and rounds that all builds have.
    fn winner<'a>(self, builds: &[Build<'a>]) -> &'a CellResult {
        let ratios = |build: &Build<'a>, test: usize| &build.result.tests[test].values().ratios;
        let all_have = |test, round| builds.iter().all(|build| ratios(build, test).iter().any(|it| it.round == round));
        let total = |build: &&Build<'a>| {
            let of_test = |test| self.of(ratios(build, test)).filter(move |it| all_have(test, it.round));
            Log((0..build.result.tests.len()).flat_map(of_test).map(|it| it.log.0).sum())
        };
        builds.iter().min_by_key(total).unwrap_or(&builds[0]).result
    }
}

/// The result of the best build when several tie. All builds compete, even beaten ones, because dropping those would
/// use every round to pick.
///
/// The lowest of several equal figures is low by luck. So the rounds that pick a build are never those that measure it
/// (two-fold cross-fitting): the even rounds are taken from the winner of the odd ones, and the other way round.
fn cross_fitted(builds: &[Build]) -> CellResult {
    let (gives_even_rounds, gives_odd_rounds) = (Half::Odd.winner(builds), Half::Even.winner(builds));

    let mut blend = gives_even_rounds.clone();
    for (test, other) in blend.tests.iter_mut().zip(&gives_odd_rounds.tests) {
        test.all = blended(&test.all, &other.all);
        test.set_quiet(test.quiet.as_ref().zip(other.quiet.as_ref()).map(|(even, odd)| blended(even, odd)));
        // `Shared` is the greater state, so the blend is quiet only if both builds are.
        test.core = test.core.max(other.core).map(|core| if test.quiet.is_some() { core } else { CoreState::Shared });
    }
    blend.core = blend.core.max(gives_odd_rounds.core);
    // Rounds from two groups cannot be paired with those of a cell in either.
    blend.group = blend.group.filter(|_| gives_even_rounds.group == gives_odd_rounds.group);
    blend.slowdown = blend.slowdown_on(0..blend.tests.len());
    blend
}

fn blended(gives_even_rounds: &RoundValues, gives_odd_rounds: &RoundValues) -> RoundValues {
    let mut ratios: Vec<_> =
        Half::Even.of(&gives_even_rounds.ratios).chain(Half::Odd.of(&gives_odd_rounds.ratios)).collect();
    ratios.sort_by_key(|it| it.round);
    RoundValues { ratios, ..gives_even_rounds.clone() }
}
