//! Makes runs with known slowdowns on a machine that drifts, flips speed and has outliers.

use fastrand::Rng;
use wasmgauge_harness::run::{Block, Cell, Manifest, Role, Run, Sample, Test};
use wasmgauge_harness::{Amount, Measure};

pub struct Simulation {
    /// Each as `runtime version variant`, with its true slowdown. Native is added.
    pub cells: Vec<(String, f64)>,
    pub short_tests: usize,
    /// These get one sample in each of two rounds.
    pub long_tests: usize,
    pub rounds: u32,
    pub sweeps: usize,
    /// Scales every kind of noise; 1 is a busy shared machine.
    pub noise: f64,
}

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

impl Simulation {
    pub fn of(cells: &[(&str, f64)]) -> Self {
        let cells = cells.iter().map(|&(name, slowdown)| (name.to_owned(), slowdown)).collect();
        Self { cells, short_tests: 8, long_tests: 0, rounds: 6, sweeps: 3, noise: 0.2 }
    }

    fn manifest(&self) -> Manifest {
        let cell = |name: &str| {
            let words: Vec<&str> = name.split(' ').chain(["", ""]).collect();
            let (runtime, version, variant) = (words[0].into(), words[1].into(), words[2].into());
            Cell {
                id: name.into(),
                role: if name == "native" { Role::Native } else { Role::Runtime },
                runtime,
                version,
                variant,
                mode: "m".into(),
                year: words[1].parse().ok(),
                ..Cell::default()
            }
        };
        let test = |number: usize| {
            let pair = [0, 1].map(|which| (2 * number as u32 + which) % self.rounds + 1);
            let rounds = if number < self.short_tests { (1..=self.rounds).collect() } else { pair.into() };
            Test { name: format!("t{number}"), family: format!("f{}", number % 2), rounds, ..Test::default() }
        };
        let mut manifest = Manifest { finished: true, ..Manifest::default() };
        manifest.cells = ["native"].into_iter().chain(self.cells.iter().map(|it| &*it.0)).map(cell).collect();
        manifest.tests = (0..self.short_tests + self.long_tests).map(test).collect();
        manifest.plan.rounds = self.rounds;
        // No noise of this machine lasts through a run.
        (manifest.parameters.slowdown_allowance.shared, manifest.parameters.time_allowance.shared) = (0.0, 0.0);
        manifest.plan.groups =
            (1..).zip(self.cells.chunks(8).map(|group| group.iter().map(|it| it.0.clone()).collect())).collect();
        manifest
    }

    pub fn run(&self, seed: u64) -> Run {
        let (mut rng, manifest, mut blocks) = (Rng::with_seed(seed), self.manifest(), Vec::new());
        let (mut drift, mut slow) = (0.0, false);
        for (round, (group, cells)) in
            (1..=self.rounds).flat_map(|round| (1..).zip(self.cells.chunks(8)).map(move |it| (round, it)))
        {
            // Each process has a luck of its own, which all tests of the round share.
            let native = ("native".to_owned(), 1.0);
            let guests: Vec<_> = [&native]
                .into_iter()
                .chain(cells)
                .map(|it| (&it.0, it.1.ln() + 0.006 * self.noise * normal(&mut rng)))
                .collect();
            for (number, test) in manifest.tests.iter().enumerate().filter(|(_, test)| test.rounds.contains(&round)) {
                let long = number >= self.short_tests;
                let mut block = Block { round, group, test: test.name.clone(), ..Block::default() };
                let mut turns = vec![0];
                for _ in 0..if long { 1 } else { self.sweeps } {
                    let mut others: Vec<usize> = (1..guests.len()).collect();
                    rng.shuffle(&mut others);
                    turns.extend(others.chunks(3).flat_map(|chunk| chunk.iter().copied().chain([0])));
                }
                for turn in turns {
                    drift = 0.99 * drift + 0.01 * normal(&mut rng);
                    slow ^= rng.f64() < if long { 0.2 } else { 0.01 };
                    let outlier = if rng.f64() < 0.03 && !long { 1.5 * rng.f64() } else { 0.0 };
                    let noise = drift + f64::from(u8::from(slow)) * 1.7_f64.ln() + outlier + 0.02 * normal(&mut rng);
                    let nanos = (1e6 * (guests[turn].1 + self.noise * noise).exp()).round();
                    block.samples.push(Sample::new(guests[turn].0, Measure::Time, Amount(nanos)));
                }
                blocks.push(block);
            }
        }
        Run { manifest, blocks, ..Run::default() }
    }
}
