//! The sampling plan: which cells share a core, which rounds measure a test, and in what order guests take turns.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use wasmgauge_harness::run::{Cell, Manifest, Role, Shard, Test};

use super::sampler::Placement;
use crate::support::digest;

/// The most rounds of a run.
pub const MOST_ROUNDS: u32 = 1000;
/// The most cells in a group, besides native. This bounds the live guests on a core, and so the memory of a run.
const GROUP_SIZE: usize = 8;
/// The same for commits. Each is set against the one before, which is far closer if the two take turns.
const GROUP_SIZE_OF_COMMITS: usize = 16;
/// Native takes a turn after at most this many others.
const NATIVE_EVERY: usize = 3;
/// A test is very long if it takes this many times the limit of a long one.
const VERY_LONG_FACTOR: u32 = 10;
/// Long tests only skip rounds if one iteration of each adds up to this. Below it there is little time to save.
const WORTH_SAVING: Duration = Duration::from_millis(500);
/// With fewer tests than this, there is little to average over, so each test and each cell is in every round.
const MANY_TESTS: usize = 16;
/// Rounds that run at the same time share their noise. So no more cores are used than spread a group's rounds over
/// about this many waves.
const LEAST_WAVES: u32 = 3;

/// A generator for one purpose, so that a resumed run draws the same orders.
pub fn rng(seed: u64, purpose: &str) -> Rng {
    let digest = digest::of_parts([&seed.to_string(), purpose]);
    Rng::with_seed(u64::from_str_radix(&digest[..16], 16).expect("a digest is hexadecimal"))
}

/// Divides the cells that will be measured into numbered groups. A runtime's cells stay together where they fit, since
/// cells of one group compare most closely.
pub fn groups(
    cells: &[Cell],
    shard: Option<Shard>,
    placement: Placement,
    are_commits: bool,
) -> BTreeMap<u32, Vec<String>> {
    // Cells of different groups compare only through native, so without it there must be a single group.
    let has_native = cells.iter().any(|cell| cell.role == Role::Native);
    let most = if are_commits { GROUP_SIZE_OF_COMMITS } else { GROUP_SIZE };
    let size = if has_native && matches!(placement, Placement::Groups { .. }) { most } else { usize::MAX };
    let is_measured = |it: &&Cell| it.problem.is_none() && it.same_as.is_none() && it.role != Role::Native;
    let measured: Vec<&Cell> = cells.iter().filter(is_measured).collect();

    // This is first-fit bin packing, largest first. The control goes last, and fills a gap.
    let mut by_runtime: Vec<&[&Cell]> = measured.chunk_by(|a, b| a.runtime == b.runtime).collect();
    by_runtime.sort_by_key(|cells| (cells[0].role == Role::Control, std::cmp::Reverse(cells.len())));
    let mut groups: Vec<Vec<String>> = Vec::new();
    for cells in by_runtime {
        // A runtime with too many cells for one group is cut into equal parts.
        let parts = cells.len().div_ceil(size);
        for part in cells.chunks(cells.len().div_ceil(parts)) {
            let ids = part.iter().map(|cell| cell.id.clone());
            match groups.iter_mut().find(|group| group.len() + part.len() <= size) {
                Some(group) => group.extend(ids),
                None => groups.push(ids.collect()),
            }
        }
    }
    numbered(groups, shard)
}

/// The same where each release has a baseline of its own, with which its cells must take turns. Releases share a group
/// while they fit.
pub fn groups_of_releases(cells: &[Cell], shard: Option<Shard>) -> BTreeMap<u32, Vec<String>> {
    let measured: Vec<&Cell> = cells.iter().filter(|cell| cell.problem.is_none()).collect();
    let mut groups: Vec<Vec<String>> = Vec::new();
    for release in measured.chunk_by(|a, b| a.has_release_of(b)) {
        let ids = release.iter().map(|cell| cell.id.clone());
        match groups.last_mut().filter(|group| group.len() + release.len() <= GROUP_SIZE) {
            Some(group) => group.extend(ids),
            None => groups.push(ids.collect()),
        }
    }
    numbered(groups, shard)
}

/// Orders are drawn by the group's number, so each shard has numbers of its own.
fn numbered(groups: Vec<Vec<String>>, shard: Option<Shard>) -> BTreeMap<u32, Vec<String>> {
    (shard.map_or(0, |shard| shard.index * 1000) + 1..).zip(groups).collect()
}

/// Gives each test its rounds. Tests over `long` take most of a run's time, so they get fewer rounds, and those in
/// which the least work is planned so far.
pub fn assign_rounds(tests: &mut [Test], rounds: u32, long: Duration) {
    let time_of_long_tests: Duration = tests.iter().map(|test| test.planned).filter(|&time| time > long).sum();
    let may_skip = tests.len() >= MANY_TESTS && time_of_long_tests >= WORTH_SAVING;
    let mut work_by_round: Vec<(Duration, u32)> = (1..=rounds).map(|round| (Duration::ZERO, round)).collect();
    let mut longest_first: Vec<&mut Test> = tests.iter_mut().collect();
    longest_first.sort_by_key(|test| std::cmp::Reverse(test.planned));
    for test in longest_first {
        let count = if may_skip { rounds_for(test.planned, rounds, long) } else { rounds };
        work_by_round.sort_unstable();
        let lightest = &mut work_by_round[..count as usize];
        lightest.iter_mut().for_each(|(work, _)| *work += test.planned);
        test.rounds = lightest.iter().map(|&(_, round)| round).collect();
        test.rounds.sort_unstable();
    }
}

/// How many of `rounds` a test gets whose iteration takes `time`. Of eight rounds, a long test gets two and a very long
/// one gets one.
///
/// For a fixed total time, the error is least when a test's rounds go with the inverse square root of its time (Neyman's
/// allocation). A test with a single round shows no spread, and the analysis gives it that of the other tests.
fn rounds_for(time: Duration, rounds: u32, long: Duration) -> u32 {
    if time > VERY_LONG_FACTOR * long {
        (rounds / 6).max(1)
    } else if time > long {
        (rounds / 3).max(2).min(rounds)
    } else {
        rounds
    }
}

/// The rounds in which JITs take part in a test.
///
/// Warming up is most of a JIT's time. So among many tests, a JIT joins 30% of each test's rounds, and at least two. Each
/// test draws other rounds, so the JIT still has a new process in every round, and its mean over the tests still rests
/// on all of them. A JIT joins every round that a gate adds, because those are for what is still open. It also joins
/// every round of a JavaScript benchmark, whose answer is in its single tests.
pub fn rounds_of_jits(test: &Test, Manifest { plan, tests, suite, .. }: &Manifest) -> Vec<u32> {
    let is_added = |round: &u32| plan.looks.first().is_some_and(|first_look| round > first_look);
    let (added, mut rounds): (Vec<u32>, Vec<u32>) = test.rounds.iter().copied().partition(is_added);
    if tests.len() >= MANY_TESTS && !suite.is_javascript {
        rng(plan.seed, &format!("rounds of {}", test.name)).shuffle(&mut rounds);
        rounds.truncate((3 * rounds.len() / 10).max(2));
    }
    [rounds, added].concat()
}

/// The most cores that may measure at once, in a run of this many `groups` and `rounds`.
pub fn most_at_once(groups: usize, rounds: u32) -> usize {
    (groups * rounds.div_ceil(LEAST_WAVES) as usize).max(1)
}

/// The order of turns in a block: `turns_each` for each of `others`, shuffled, with `native` first, last and between.
/// For three others and two turns each, that can be `N b a c N c a b N`.
pub fn turns(others: &[usize], native: Option<usize>, turns_each: u64, rng: &mut Rng) -> Vec<usize> {
    let mut shuffled = Vec::new();
    for _ in 0..turns_each {
        let mut one_each = others.to_vec();
        rng.shuffle(&mut one_each);
        shuffled.extend(one_each);
    }
    let mut turns = Vec::from_iter(native);
    for between in shuffled.chunks(others.len().clamp(1, NATIVE_EVERY)) {
        turns.extend(between.iter().copied().chain(native));
    }
    turns
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_are_bounded_and_keep_a_runtime_together() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..200 {
            let sizes: Vec<usize> = (0..rng.usize(1..12)).map(|_| rng.usize(1..20)).collect();
            let cell = |runtime: usize, n: usize| Cell {
                id: format!("{runtime}/{n}"),
                runtime: runtime.to_string(),
                ..Cell::default()
            };
            let cells: Vec<Cell> =
                sizes.iter().enumerate().flat_map(|(r, &size)| (0..size).map(move |n| cell(r, n))).collect();
            let with_native = [&cells[..], &[Cell { role: Role::Native, ..Cell::default() }]].concat();
            assert_eq!(groups(&cells, None, Placement::Groups { bytes_each: 0 }, false).len(), 1);
            let groups = groups(&with_native, None, Placement::Groups { bytes_each: 0 }, false);
            assert!(groups.values().all(|group| group.len() <= GROUP_SIZE));
            assert_eq!(groups.values().map(Vec::len).sum::<usize>(), cells.len());
            for (runtime, size) in sizes.iter().enumerate() {
                let homes =
                    groups.values().filter(|group| group.iter().any(|id| id.starts_with(&format!("{runtime}/"))));
                assert_eq!(homes.count(), size.div_ceil(GROUP_SIZE));
            }
        }
    }

    #[test]
    fn the_longer_a_test_the_fewer_its_rounds() {
        let millis = [2000, 80, 1].into_iter().chain([1; 20]);
        let mut tests: Vec<Test> =
            millis.map(|ms| Test { planned: Duration::from_millis(ms), ..Test::default() }).collect();
        assign_rounds(&mut tests, 6, Duration::from_millis(20));
        assert_eq!(
            tests[..3].iter().map(|test| &test.rounds[..]).collect::<Vec<_>>(),
            [&[1][..], &[2, 3], &[1, 2, 3, 4, 5, 6]]
        );
    }

    #[test]
    fn a_big_machine_still_spreads_a_groups_rounds_over_time() {
        assert_eq!(
            [(1, 6), (1, 1), (10, 6), (0, 6)].map(|(groups, rounds)| most_at_once(groups, rounds)),
            [2, 1, 20, 1]
        );
    }

    #[test]
    fn native_is_never_far_away() {
        let turns = turns(&[1, 2, 3, 4, 5, 6, 7, 8], Some(0), 3, &mut Rng::with_seed(2));
        assert!(turns.split(|&guest| guest == 0).all(|between| between.len() <= NATIVE_EVERY));
        assert_eq!((turns[0], turns[turns.len() - 1]), (0, 0));
        assert!((1..9).all(|guest| turns.iter().filter(|&&turn| turn == guest).count() == 3));
    }
}
