//! Gathers cells by release, and ranks the releases.

use std::cmp::Reverse;

use super::Analysis;
use super::best_build::Best;
use super::cell_result::CellResult;
use crate::run::Status;
use crate::selection::version_order;
use crate::words::group_by;

/// The cells of one release in one mode: one for each variant.
pub(crate) struct ReleaseResults<'a> {
    pub cells: Vec<&'a CellResult>,
}

/// A release in the ranking.
pub(crate) struct RankedRelease {
    pub best: Best,
    /// `None` unless every test counts in it, and all releases have one reference.
    pub ranks: Option<Ranks>,
}

/// The ranks that a release may have. They are a range where it cannot be told apart from others.
#[derive(Clone, Copy)]
pub(crate) struct Ranks {
    pub first: usize,
    pub last: usize,
}

impl<'a> ReleaseResults<'a> {
    pub fn first(&self) -> &'a CellResult {
        self.cells[0]
    }

    /// The first cell with a slowdown. Variants are listed from the plainest up, so the others are set against it.
    pub fn plainest(&self) -> Option<&'a CellResult> {
        self.cells.iter().copied().find(|cell| cell.slowdown.is_some())
    }

    pub fn best(&self) -> Best {
        Best::among(&self.cells)
    }
}

impl Analysis {
    /// The releases, those of one runtime and mode together and from old to new.
    pub(crate) fn releases(&self) -> Vec<ReleaseResults<'_>> {
        let mut all = Vec::new();
        for (_, cells) in group_by(self.runtime_cells(), |it| (&it.cell.runtime, &it.cell.mode)) {
            let mut by_version = group_by(cells, |it| &it.cell.version);
            by_version.sort_by(|(a, _), (b, _)| version_order(a, b));
            all.extend(by_version.into_iter().map(|(_, cells)| ReleaseResults { cells }));
        }
        all
    }

    /// Each runtime's releases of its last year, and all releases that belong to no year.
    pub(crate) fn newest(&self) -> Vec<ReleaseResults<'_>> {
        let last_year = |runtime: &str| {
            self.runtime_cells().filter(|it| it.cell.runtime == runtime).filter_map(|it| it.cell.year).max()
        };
        let mut releases = self.releases();
        releases.retain(|release| {
            let cell = &release.first().cell;
            cell.year.is_none() || cell.year == last_year(&cell.runtime)
        });
        releases
    }

    /// The newest releases from the fastest best build to the slowest, and then those that lack tests.
    pub(crate) fn ranking(&self) -> Vec<RankedRelease> {
        let mut bests: Vec<Best> = self.newest().iter().map(ReleaseResults::best).collect();
        bests.sort_by_key(|Best { result, .. }| (Reverse(result.status), result.slowdown.map(|it| it.value)));
        let ranked = bests.iter().filter(|best| best.result.status == Status::Ok && !self.has_baselines()).count();

        // Each release starts with every rank. A sure lead takes one from each end of the two ranges.
        let mut ranks = vec![Ranks { first: 1, last: ranked }; ranked];
        for slower in 0..ranked {
            for faster in (0..slower).filter(|&faster| bests[faster].is_ahead_of(&bests[slower])) {
                ranks[faster].last -= 1;
                ranks[slower].first += 1;
            }
        }
        bests
            .into_iter()
            .zip(0..)
            .map(|(best, index)| RankedRelease { best, ranks: ranks.get(index).copied() })
            .collect()
    }
}
