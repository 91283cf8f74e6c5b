//! Cells gathered by release: its best build, and its rank among the others.

use super::{Analysis, CellResult};
use crate::run::Status;
use crate::stats::LogMean;
use crate::version_order;
use crate::words::group_by;

/// The cells of one release in one mode.
pub(crate) struct Release<'a> {
    pub cells: Vec<&'a CellResult>,
}

/// What a release can do at best.
pub(crate) struct Best {
    /// With a tie, a blend of the tied builds that owes nothing to the luck of being picked.
    pub result: CellResult,
    /// The variants that no other beats beyond noise, those with one module joined by `=`.
    pub builds: Vec<String>,
}

impl Analysis {
    /// The releases, a runtime's together and from old to new.
    pub(crate) fn releases(&self) -> Vec<Release<'_>> {
        let lines = group_by(self.subjects(), |it| (&it.cell.runtime, &it.cell.mode)).into_iter();
        let of_line = |(_, cells): (_, Vec<_>)| {
            let mut releases = group_by(cells, |it: &&CellResult| it.cell.version.clone());
            releases.sort_by(|a, b| version_order(&a.0, &b.0));
            releases.into_iter().map(|(_, cells)| Release { cells })
        };
        lines.flat_map(of_line).collect()
    }

    /// Each runtime's releases of its last year, and all that belong to no year.
    pub(crate) fn newest(&self) -> Vec<Release<'_>> {
        let last_year =
            |runtime: &str| self.subjects().filter(|it| it.cell.runtime == runtime).filter_map(|it| it.cell.year).max();
        let mut releases = self.releases();
        releases.retain(|release| {
            let cell = &release.first().cell;
            cell.year.is_none() || cell.year == last_year(&cell.runtime)
        });
        releases
    }

    /// The newest releases by their best build, each complete one with the first and last rank that it may have.
    pub(crate) fn ranking(&self) -> Vec<(Best, Option<(usize, usize)>)> {
        let mut bests: Vec<Best> = self.newest().iter().map(Release::best).collect();
        let speed = |best: &Best| best.result.slowdown.map_or(0.0, |slowdown| slowdown.value);
        bests.sort_by(|a, b| b.result.status.cmp(&a.result.status).then(speed(a).total_cmp(&speed(b))));
        let ranked = bests.iter().filter(|best| best.result.status == Status::Ok).count();
        let mut ranks = vec![(1, ranked); ranked];
        for (faster, slower) in (0..ranked).flat_map(|slower| (0..slower).map(move |faster| (faster, slower))) {
            let (a, b) = (&bests[faster].result, &bests[slower].result);
            // Figures without an interval, such as imported ones, can only be taken at their word.
            let apart = |change: crate::Estimate| change.interval.map_or(change.value > 1.0, |(low, _)| low > 1.0);
            // Intervals that do not even touch settle most pairs without a look at their rounds.
            let far_apart = a.slowdown.zip(b.slowdown).is_some_and(|(a, b)| a.is_apart_from(&b));
            if far_apart || b.change_from(a).is_some_and(apart) {
                ranks[faster].1 -= 1;
                ranks[slower].0 += 1;
            }
        }
        bests.into_iter().enumerate().map(|(place, best)| (best, ranks.get(place).copied())).collect()
    }
}

impl<'a> Release<'a> {
    pub fn first(&self) -> &'a CellResult {
        self.cells[0]
    }

    /// The first cell with a figure, which the other variants are set against.
    pub fn plain(&self) -> Option<&'a CellResult> {
        self.cells.iter().copied().find(|cell| cell.slowdown.is_some())
    }

    /// The best among the builds with most tests, so a complete build always comes before a partial one.
    pub fn best(&self) -> Best {
        let most = self.cells.iter().map(|cell| cell.counted()).max().unwrap_or(0);
        if most == 0 {
            let worst = self.cells.iter().rev().max_by_key(|cell| (cell.status != Status::Unsupported, cell.status));
            return Best { result: (*worst.unwrap_or(&self.first())).clone(), builds: Vec::new() };
        }
        let fullest = self.cells.iter().copied().filter(|cell| cell.counted() == most);
        let modules = group_by(fullest, |cell| cell.cell.same_as.as_ref().unwrap_or(&cell.cell.id));
        let beats = |a: &CellResult, b: &CellResult| {
            a.cell.id != b.cell.id && a.difference(b).is_some_and(|it| it.ratio_among(modules.len() - 1).below(1.0))
        };
        let unbeaten: Vec<&Vec<&CellResult>> = modules
            .iter()
            .map(|(_, twins)| twins)
            .filter(|twins| !modules.iter().any(|(_, other)| beats(other[0], twins[0])))
            .collect();
        let name = |twins: &&Vec<&CellResult>| twins.iter().map(|cell| cell.variant()).collect::<Vec<_>>().join(" = ");
        let contenders: Vec<&CellResult> = unbeaten.iter().map(|twins| twins[0]).collect();
        let result = match contenders[..] {
            [winner] => winner.clone(),
            _ => cross_fitted(&modules.iter().map(|(_, twins)| twins[0]).collect::<Vec<_>>()),
        };
        Best { result, builds: unbeaten.iter().map(name).collect() }
    }
}

/// Takes the odd rounds from the build that was fastest in the even ones, and the other way round.
fn cross_fitted(builds: &[&CellResult]) -> CellResult {
    let score = |cell: &CellResult, parity: u32| -> f64 {
        cell.tests.iter().flat_map(|test| &test.ratios).filter(|point| point.0 % 2 == parity).map(|point| point.1).sum()
    };
    let chosen_for = [1, 0].map(|other| {
        builds.iter().copied().min_by(|a, b| score(a, other).total_cmp(&score(b, other))).unwrap_or(builds[0])
    });
    let mut blend = chosen_for[0].clone();
    for (place, test) in blend.tests.iter_mut().enumerate() {
        let half = |parity: u32| {
            chosen_for[parity as usize].tests[place].ratios.iter().filter(move |point| point.0 % 2 == parity)
        };
        test.ratios = half(0).chain(half(1)).copied().collect();
        test.ratios.sort_by_key(|point| point.0);
    }
    blend.group = blend.group.filter(|_| chosen_for[0].group == chosen_for[1].group);
    blend.slowdown = LogMean::of(blend.tests.iter().map(|test| &test.ratios[..])).map(|mean| blend.shown(mean.ratio()));
    blend
}

impl Best {
    /// The winner, or the builds that tie.
    pub fn build(&self) -> String {
        if self.builds.len() > 1 { format!("tie: {}", self.builds.join(", ")) } else { self.builds.concat() }
    }
}
