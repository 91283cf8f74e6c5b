//! Makes a run of imported results: chooses the tests that compare, and makes their samples.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use wasmgauge_harness::run::{
    Block, Cell, Failure, FailureKind, FailureScope, Manifest, Method, Origin, Plan, Role, Run, Sample, Suite, Test,
};
use wasmgauge_harness::words::list;
use wasmgauge_harness::{Amount, Measure, Warning};

use crate::names::NATIVE;
use crate::results::{Outcome, Results};

/// Every table has a place for each cell and test, with or without a result.
const MAX_CELLS_TIMES_TESTS: usize = 2_000_000;
/// More rounds would narrow an interval by less than 5%.
const MOST_ROUNDS: usize = 30;

/// One test in all cells.
#[derive(Default)]
struct TestResults<'a> {
    name: &'a str,
    /// By cell, one time for each round. All cells have the same rounds.
    times: BTreeMap<&'a str, Vec<f64>>,
    failures: Vec<(&'a str, FailureKind, &'a str)>,
}

pub(crate) fn run(name: String, results: Results) -> Result<Run> {
    let cells: Vec<&str> = results.cells().collect();
    ensure!(!cells.is_empty(), "{name} holds no results: no sheet, no log with a time, and no export");
    ensure!(cells != [NATIVE], "{name} has results for native only");
    let (tests, left_out): (Vec<_>, Vec<_>) = by_test(&results).into_iter().partition(|it| it.compares(&cells));
    if tests.is_empty() {
        bail!(nothing_compares(&cells, &left_out));
    }
    ensure!(
        cells.len() * tests.len() <= MAX_CELLS_TIMES_TESTS,
        "the input is over the limit of {MAX_CELLS_TIMES_TESTS} cells times tests: import it in parts"
    );

    let mut warnings = results.all_warnings();
    if !left_out.is_empty() {
        let tests = left_out.iter().map(TestResults::name_with_failure).collect();
        warnings.push(if cells.contains(&NATIVE) {
            Warning::NoTimeToCompare { tests }
        } else {
            Warning::InOneCell { tests }
        });
    }
    let mut run = Run { manifest: manifest(name, &cells, &tests, warnings), ..Run::default() };
    run.manifest.timing = results.timing();
    tests.iter().for_each(|test| test.add_to(&mut run));
    Ok(run)
}

fn by_test(results: &Results) -> Vec<TestResults<'_>> {
    let mut tests: BTreeMap<&str, TestResults> = BTreeMap::new();
    for (cell, name, outcome) in results.outcomes() {
        let test = tests.entry(name).or_insert_with(|| TestResults { name, ..TestResults::default() });
        match outcome {
            Outcome::Values(repeats) => drop(test.times.insert(cell, repeats.clone())),
            Outcome::Failed(kind, message) => test.failures.push((cell, *kind, message)),
        }
    }
    for test in tests.values_mut() {
        let rounds = test.times.values().map(Vec::len).min().unwrap_or(0).min(MOST_ROUNDS);
        test.times.values_mut().for_each(|times| *times = pool(times, rounds));
    }
    tests.into_values().collect()
}

/// One time for each of `rounds`: the geometric mean of some consecutive `repeats`, so that all of them count.
fn pool(repeats: &[f64], rounds: usize) -> Vec<f64> {
    let of_round = |round: usize| match &repeats[round * repeats.len() / rounds..(round + 1) * repeats.len() / rounds] {
        [only] => *only,
        several => (several.iter().map(|time| time.ln()).sum::<f64>() / several.len() as f64).exp(),
    };
    (0..rounds).map(of_round).collect()
}

fn nothing_compares(cells: &[&str], tests: &[TestResults]) -> String {
    let problem = match cells.contains(&NATIVE) {
        true => "no test has a time both in native's file and in another",
        false => "no test has a time in two cells",
    };
    let failure = tests.iter().find_map(|test| Some((test.name, test.failures.first()?)));
    match failure {
        Some((test, (cell, _, message))) => format!("{problem}: {cell} failed {test}: {message}"),
        None => format!(
            "{problem}. The cells are {}, and the tests {}: call a test the same in each cell. \
             A file of hyperfine's is one test, so run it with all commands that are to be compared",
            list(cells),
            list(tests.iter().map(|test| test.name))
        ),
    }
}

fn manifest(name: String, cells: &[&str], tests: &[TestResults], warnings: Vec<Warning>) -> Manifest {
    let cell = |&name: &&str| Cell {
        id: name.to_owned(),
        role: if name == NATIVE { Role::Native } else { Role::Runtime },
        runtime: name.to_owned(),
        origin: Origin { source: "imported".into(), ..Origin::default() },
        ..Cell::default()
    };
    let test = |it: &TestResults| Test { name: it.name.into(), rounds: (1..=it.rounds()).collect(), ..Test::default() };
    let rounds = tests.iter().map(TestResults::rounds).max().unwrap_or(1);
    let members: Vec<String> = cells.iter().filter(|&&cell| cell != NATIVE).map(|&cell| cell.to_owned()).collect();
    let groups = [(1, members)].into();
    Manifest {
        wasmgauge: env!("CARGO_PKG_VERSION").to_owned(),
        finished: true,
        suite: Suite { name, total_tests: tests.len(), ..Suite::default() },
        plan: Plan { method: Method::Imported, rounds, groups, ..Plan::default() },
        tests: tests.iter().map(test).collect(),
        cells: cells.iter().map(cell).collect(),
        warnings,
        ..Manifest::default()
    }
}

impl TestResults<'_> {
    /// Whether it gives a ratio, or shows that a cell fails where another does not.
    /// A cell that is imported alone keeps its tests, for `compare` to set against another run.
    fn compares(&self, cells: &[&str]) -> bool {
        let lacks_native = cells.contains(&NATIVE) && !self.times.contains_key(NATIVE);
        let tried = self.times.len() + self.true_failures().count();
        !lacks_native && !self.times.is_empty() && tried >= cells.len().min(2)
    }

    /// A time of zero is none: it is how some suites mark a test that they do not time.
    fn true_failures(&self) -> impl Iterator<Item = &(&str, FailureKind, &str)> {
        self.failures.iter().filter(|(_, kind, _)| *kind != FailureKind::Clock)
    }

    fn rounds(&self) -> u32 {
        self.times.values().next().map_or(0, |times| times.len() as u32)
    }

    fn name_with_failure(&self) -> String {
        match self.true_failures().next() {
            Some((cell, _, message)) => format!("{} ({cell}: {message})", self.name),
            None => self.name.to_owned(),
        }
    }

    fn add_to(&self, run: &mut Run) {
        for &(cell, kind, message) in &self.failures {
            let (cell, test, message) = (cell.to_owned(), self.name.to_owned(), message.to_owned());
            run.failures.push(Failure { round: 1, group: 1, cell, test, kind, scope: FailureScope::Run, message });
        }
        let measure = run.manifest.timing.measure;
        for round in 1..=self.rounds() {
            let sample = |(cell, times): (&&str, &Vec<f64>)| {
                let time = times[round as usize - 1];
                Sample::new(cell, measure, Amount(if measure == Measure::Rate { time.recip() } else { time }))
            };
            let samples = self.times.iter().map(sample).collect();
            run.blocks.push(Block { round, group: 1, test: self.name.to_owned(), samples, ..Block::default() });
        }
    }
}
