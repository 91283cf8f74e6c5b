//! Verdicts on two runs, or on two selections within one run, and a gate on them.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};

use crate::analysis::{Basis, Verdict};
use crate::run::{Cell, Manifest, Status};
use crate::table::{Builder, Table, Value};
use crate::words::{count, distinct, group_by, list, percent};
use crate::{Analysis, CellResult, Estimate, Spec};

const BETWEEN_RUNS: &str = "two runs can differ by a few percent for reasons that no interval sees; \
                            to judge so small a change, measure both builds in one run";

/// Both are fractions: 0.05 is 5%.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// A change whose whole interval lies within this is `same`.
    pub margin: f64,
    /// The gate trips when a cell's whole interval is above this.
    pub fail_over: Option<f64>,
}

/// Matched cells, and how each pair differs.
pub struct Comparison<'a> {
    pairs: Vec<Pair<'a>>,
    options: Options,
    workload: String,
    warnings: Vec<String>,
}

struct Pair<'a> {
    base: &'a CellResult,
    head: &'a CellResult,
    change: Option<Estimate>,
    /// The shared tests, with intervals that allow for their number.
    tests: Vec<(&'a str, Estimate)>,
    newly_failing: Vec<&'a str>,
}

/// Matches cells by runtime, mode and variant, and by version too where that is ambiguous.
pub fn runs<'a>(old: &'a Analysis, new: &'a Analysis, options: Options) -> Result<Comparison<'a>> {
    let key = |it: &&'a CellResult| (&it.cell.runtime, &it.cell.mode, &it.cell.variant);
    let olds: HashMap<_, _> = group_by(old.subjects(), key).into_iter().collect();
    let mut matched = Vec::new();
    for (key, heads) in group_by(new.subjects(), key) {
        match (olds.get(&key).map_or(&[][..], |bases| bases), &heads[..]) {
            (&[base], &[head]) => matched.push((base, head)),
            (bases, heads) => {
                let namesake =
                    |head: &CellResult| bases.iter().copied().find(|base| base.cell.version == head.cell.version);
                matched.extend(heads.iter().filter_map(|&head| Some((namesake(head)?, head))));
            }
        }
    }
    let mut warnings = mismatches(&old.manifest, &new.manifest);
    for (side, analysis) in [("old", old), ("new", new)] {
        warnings.extend(analysis.warnings().iter().map(|warning| format!("in the {side} run, {warning}")));
        let alone =
            |cell: &&CellResult| !matched.iter().any(|pair| std::ptr::eq(pair.0, *cell) || std::ptr::eq(pair.1, *cell));
        let alone: Vec<String> = analysis.subjects().filter(alone).map(CellResult::label).collect();
        warnings.extend(
            (!alone.is_empty()).then(|| format!("only in the {side} run, and so not compared: {}", list(alone))),
        );
    }
    let basis = if old.fastest.is_some() || new.fastest.is_some() { Basis::Times } else { Basis::Slowdowns };
    if basis == Basis::Slowdowns {
        warnings.push(BETWEEN_RUNS.to_owned());
    } else {
        warnings.push(
            "without a native build, plain times are compared, and the machine's drift between the runs is in them"
                .to_owned(),
        );
    }
    Comparison::new([old, new], &matched, basis, options, warnings)
}

/// Sets each cell of `head` against the cell of `base` on the same variant.
pub fn within<'a>(analysis: &'a Analysis, base: &Spec, head: &Spec, options: Options) -> Result<Comparison<'a>> {
    let all: Vec<&Cell> = analysis.subjects().map(|it| &it.cell).collect();
    let find = |spec: &Spec| -> Result<Vec<&'a CellResult>> {
        let mut cells = spec.find(&all)?;
        if cells.iter().any(|cell| !cell.other_mode) {
            cells.retain(|cell| !cell.other_mode);
        }
        Ok(analysis.subjects().filter(|it| cells.iter().any(|cell| cell.id == it.cell.id)).collect())
    };
    let (mut bases, mut heads) = (find(base)?, find(head)?);
    // In `--base wasmtime --head wasmtime@patched`, the looser side means the other cells.
    let (looser, tighter) = if bases.len() > heads.len() { (&mut bases, &heads) } else { (&mut heads, &bases) };
    looser.retain(|cell| !tighter.iter().any(|other| other.cell.id == cell.cell.id));
    let mut matched = Vec::new();
    for &head in &heads {
        match bases.iter().filter(|base| base.cell.variant == head.cell.variant).collect::<Vec<_>>()[..] {
            [] => {}
            [&base] => matched.push((base, head)),
            ref several => {
                bail!("--base {base} names {}: add a version or a mode", list(several.iter().map(|it| it.release())))
            }
        }
    }
    Comparison::new([analysis, analysis], &matched, Basis::OneRun, options, analysis.warnings())
}

/// The conditions in which two runs differ, each as a warning.
pub(crate) fn mismatches(a: &Manifest, b: &Manifest) -> Vec<String> {
    let conditions = |it: &Manifest| {
        let tools = it.toolchains.iter().map(|(name, version)| format!("{name} {version}"));
        [
            ("CPUs", it.host.cpu.clone()),
            ("suites", format!("{} {} [{:.8}]", it.suite.name, it.suite.version, it.suite.digest)),
            ("toolchains", list(tools)),
            (
                "methods",
                format!("{:?}{}", it.plan.method, it.plan.iterations.map(|n| format!(" × {n}")).unwrap_or_default())
                    .to_lowercase(),
            ),
            ("memory caps", it.plan.max_memory_mib.map_or("none".to_owned(), |mib| format!("{mib} MiB"))),
        ]
    };
    let differing = conditions(a).into_iter().zip(conditions(b)).filter(|(a, b)| a != b);
    differing.map(|((what, a), (_, b))| format!("the runs have different {what}: {a} and {b}")).collect()
}

impl<'a> Comparison<'a> {
    fn new(
        [old, new]: [&'a Analysis; 2],
        matched: &[(&'a CellResult, &'a CellResult)],
        basis: Basis,
        options: Options,
        mut warnings: Vec<String>,
    ) -> Result<Self> {
        let old_places: HashMap<&str, usize> = old.tests.iter().map(|test| test.name.as_str()).zip(0..).collect();
        let shared =
            new.tests.iter().enumerate().filter_map(|(here, test)| Some((*old_places.get(&*test.name)?, here)));
        let shared: Vec<(usize, usize)> = shared.collect();
        ensure!(!shared.is_empty(), "nothing to compare: the runs share no test");
        ensure!(
            !matched.is_empty(),
            "nothing to compare: no two cells match in runtime, mode, variant and, where there are several, version"
        );
        if shared.len() < old.tests.len().max(new.tests.len()) {
            warnings.push(format!("the runs share only {}, and the change is over those", count(shared.len(), "test")));
        }
        let pair = |&(base, head): &(&'a CellResult, &'a CellResult)| {
            let name = |here: usize| new.tests[here].name.as_str();
            let of_test = |&places: &(usize, usize)| {
                Some((
                    name(places.1),
                    head.difference_on(base, [places], basis)?.ratio_among(shared.len() * matched.len()),
                ))
            };
            let refused =
                head.cell.problem.as_ref().is_some_and(|it| matches!(it.status, Status::Failed | Status::Unsupported));
            let broke = |&&(there, here): &&(usize, usize)| {
                base.tests[there].counts() && (refused || head.tests[here].failure.is_some())
            };
            Pair {
                base,
                head,
                change: head.difference_on(base, shared.iter().copied(), basis).map(|difference| difference.ratio()),
                tests: shared.iter().filter_map(of_test).collect(),
                newly_failing: shared.iter().filter(broke).map(|places| name(places.1)).collect(),
            }
        };
        let pairs: Vec<Pair> = matched.iter().map(pair).collect();
        ensure!(
            pairs.iter().any(|it| it.change.is_some() || it.breakage().is_some()),
            "nothing to compare: no cell was measured on both sides"
        );
        let decidable = |pair: &Pair| pair.change.is_some_and(|it| it.interval.is_some()) || pair.breakage().is_some();
        ensure!(
            options.fail_over.is_none() || pairs.iter().any(decidable),
            "a gate needs intervals, and so runs of at least 2 rounds"
        );
        let lost =
            pairs.iter().filter(|it| it.base.slowdown.is_some() && it.change.is_none() && it.breakage().is_none());
        warnings.extend(lost.map(|it| format!("{} was not measured, and so not judged", it.head.label())));
        Ok(Self { pairs, options, workload: new.workload(), warnings })
    }

    /// Reasons to distrust the verdicts. The tables repeat them.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether there is a gate, and a cell fails it.
    pub fn tripped(&self) -> bool {
        self.pairs.iter().any(|pair| self.offence(pair).is_some())
    }

    fn offence(&self, pair: &Pair) -> Option<String> {
        let limit = 1.0 + self.options.fail_over?;
        let slower =
            pair.change.filter(|change| change.above(limit)).map(|change| format!("is slower: {}", change.as_change()));
        pair.breakage().or(slower)
    }

    fn verdict(&self, change: Estimate) -> Verdict {
        Verdict::of(change, self.options.margin)
    }

    /// A row for each pair of cells.
    pub fn cells(&self) -> Table {
        let verdict = |pair: &Pair| pair.change.map_or(pair.head.status.to_string(), |it| self.verdict(it).to_string());
        let moved = self.pairs.iter().filter_map(|pair| {
            let mut moved: Vec<_> = pair.tests.iter().filter(|(_, change)| self.verdict(*change).is_step()).collect();
            moved.sort_by(|a, b| b.1.value.ln().abs().total_cmp(&a.1.value.ln().abs()));
            let named = moved.iter().map(|(test, change)| format!("{test} {}", percent(change.value)));
            (!moved.is_empty() && pair.tests.len() > 1)
                .then(|| format!("Tests that changed in {}: {}.", pair.head.label(), list(named)))
        });
        names(Builder::new(format!("Change in time (lower is better): {}", self.workload), &self.pairs), |pair| pair)
            .both("before", |pair| Some(Value::Ratio(pair.base.slowdown?.value)))
            .both("after", |pair| Some(Value::Ratio(pair.head.slowdown?.value)))
            .change(|pair| pair.change)
            .both("verdict", verdict)
            .both("tests", |pair| pair.tests.len())
            .data("status", |pair| pair.head.status.to_string())
            .data("gate", |pair| self.offence(pair))
            .notes(self.notes())
            .notes(moved)
            .finish()
    }

    /// A row for each test of each pair. These verdicts only inform: the gate ignores them.
    pub fn tests(&self) -> Table {
        let rows: Vec<_> = self.pairs.iter().flat_map(|pair| pair.tests.iter().map(move |test| (pair, test))).collect();
        names(Builder::new(format!("Change in time by test (lower is better): {}", self.workload), &rows), |row| row.0)
            .both("test", |row| row.1.0)
            .change(|row| Some(row.1.1))
            .both("verdict", |row| self.verdict(row.1.1).to_string())
            .notes(self.notes())
            .notes([format!("Intervals are widened to allow for {}.", count(rows.len(), "comparison"))])
            .finish()
    }

    fn notes(&self) -> Vec<String> {
        let offences: Vec<String> = self
            .pairs
            .iter()
            .filter_map(|pair| Some(format!("{} {}", pair.head.label(), self.offence(pair)?)))
            .collect();
        let gate = self.options.fail_over.map(|limit| match &offences[..] {
            [] => format!("The gate at {} passed.", percent(1.0 + limit)),
            _ => format!("The gate at {} tripped: {}.", percent(1.0 + limit), offences.join("; ")),
        });
        let ungated = self.pairs.iter().filter(|_| gate.is_none());
        let broken = ungated.filter_map(|pair| Some(format!("{} {}.", pair.head.label(), pair.breakage()?))).collect();
        let margin =
            format!("`same` means that the whole 95% interval lies within ±{:.1}%.", 100.0 * self.options.margin);
        let cells: Vec<&CellResult> = self.pairs.iter().flat_map(|pair| [pair.base, pair.head]).collect();
        let warnings = self.warnings.iter().map(|warning| format!("Warning: {warning}.")).collect();
        distinct([Vec::from_iter(gate), broken, warnings, vec![margin], CellResult::mark_notes(&cells)].concat())
    }
}

impl Pair<'_> {
    /// How the head stopped working, if it did.
    fn breakage(&self) -> Option<String> {
        if self.head.status == Status::Suspect && self.base.status != Status::Suspect {
            return Some("turned suspect".to_owned());
        }
        (!self.newly_failing.is_empty()).then(|| format!("newly fails {}", list(&self.newly_failing)))
    }
}

fn names<'a, 'p: 'a, Item>(table: Builder<'a, Item>, pair: impl Fn(&'a Item) -> &'a Pair<'p>) -> Builder<'a, Item> {
    table
        .cell(|item| pair(item).head)
        .shown("against", |item| {
            Some(pair(item).base.marked_release()).filter(|base| *base != pair(item).head.marked_release())
        })
        .data("base_runtime", |item| &*pair(item).base.cell.runtime)
        .data("base_version", |item| &*pair(item).base.cell.version)
        .data("base_mode", |item| &*pair(item).base.cell.mode)
}
