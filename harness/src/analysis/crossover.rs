//! Finds the size of its input from which a variant is faster than its baseline.

use super::Analysis;
use super::cell_result::CellResult;
use crate::quantity::Ratio;
use crate::words::group_by;

/// How one cell fares against its baseline in the tests of one family, which differ only in their size.
pub(crate) struct Crossover<'a> {
    pub cell: &'a CellResult,
    pub family: &'a str,
    /// The indices of those tests, from the smallest size to the largest.
    pub tests: Vec<usize>,
    /// Those of them in which it or its baseline has no figure. They say nothing of who wins.
    pub unmeasured: Vec<usize>,
    pub wins: Wins,
}

/// The tests of a family in which a cell is faster beyond noise.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Wins {
    All,
    /// This one and every larger one.
    From(usize),
    /// Not the largest, but these.
    Only(Vec<usize>),
    /// It is slower beyond noise in all of them.
    Loses,
    None,
}

impl Analysis {
    /// One for each family that has several sizes, in each cell that is no baseline and has a slowdown in it.
    pub(crate) fn crossovers(&self) -> Vec<Crossover<'_>> {
        let with_size = (0..self.tests.len()).filter(|&test| self.tests[test].size.is_some());
        let mut crossovers = Vec::new();
        for (family, mut tests) in group_by(with_size, |&test| self.tests[test].family.as_str()) {
            tests.sort_by_key(|&test| self.tests[test].size);
            for cell in self.runtime_cells().filter(|it| it.baseline.is_some() && !it.is_reference && tests.len() > 1) {
                let (measured, unmeasured): (Vec<usize>, _) =
                    tests.iter().partition(|&&test| cell.slowdown_on([test]).is_some());
                crossovers.extend(wins(cell, &measured).map(|wins| Crossover {
                    cell,
                    family,
                    tests: tests.clone(),
                    unmeasured,
                    wins,
                }));
            }
        }
        crossovers
    }
}

impl Crossover<'_> {
    /// The test from which on the cell wins.
    pub fn first_win(&self) -> Option<usize> {
        match self.wins {
            Wins::All => self.tests.iter().copied().find(|test| !self.unmeasured.contains(test)),
            Wins::From(test) => Some(test),
            _ => None,
        }
    }
}

fn wins(cell: &CellResult, tests: &[usize]) -> Option<Wins> {
    let slowdowns: Vec<_> = tests.iter().map(|&test| cell.slowdown_on([test])).collect::<Option<_>>()?;
    slowdowns.first().filter(|_| cell.has_interval())?;
    let is_faster: Vec<bool> = slowdowns.iter().map(|it| it.is_below(Ratio::ONE)).collect();
    let won: Vec<usize> = tests.iter().zip(&is_faster).filter(|(_, won)| **won).map(|(&test, _)| test).collect();
    Some(match is_faster.iter().rposition(|&won| !won) {
        None => Wins::All,
        Some(last_other) if last_other + 1 < tests.len() => Wins::From(tests[last_other + 1]),
        _ if !won.is_empty() => Wins::Only(won),
        _ if slowdowns.iter().all(|it| it.is_above(Ratio::ONE)) => Wins::Loses,
        _ => Wins::None,
    })
}
