//! Finds which cell and test of the base goes with which of the head, and what is left over.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};

use crate::analysis::{Analysis, CellResult};
use crate::run::{Cell, Method, Test};
use crate::selection::{Spec, unknown};
use crate::words::{distinct, group_by, list};

/// What the base, which is the old side, and the head have in common, and what they have not.
#[derive(Clone)]
pub(super) struct Matching<'a> {
    pub base_run: &'a Analysis,
    pub head_run: &'a Analysis,
    /// Whether the two sides were measured together.
    pub is_one_run: bool,
    /// Each as base and head.
    pub cells: Vec<(&'a CellResult, &'a CellResult)>,
    pub only_base: Vec<&'a CellResult>,
    pub only_head: Vec<&'a CellResult>,
    pub tests: Vec<SharedTest<'a>>,
    /// Those that the new run's workload no longer has, each with its place among the old run's tests.
    pub tests_gone: Vec<(&'a str, usize)>,
    /// Those that the new run did not select.
    pub tests_only_base: Vec<&'a str>,
}

/// A test that both sides selected, with its place among the tests of each.
#[derive(Clone)]
pub(super) struct SharedTest<'a> {
    pub name: &'a str,
    pub in_base: usize,
    pub in_head: usize,
}

impl<'a> Matching<'a> {
    /// By runtime, mode and variant, and by version too where that is ambiguous.
    pub fn of_runs(old: &'a Analysis, new: &'a Analysis) -> Self {
        let (bases, heads): (Vec<_>, Vec<_>) = (old.runtime_cells().collect(), new.runtime_cells().collect());
        let key = |it: &&'a CellResult| (&it.cell.runtime, &it.cell.mode, &it.cell.variant);
        let bases_by_key: HashMap<_, _> = group_by(bases.iter().copied(), key).into_iter().collect();
        let mut cells = Vec::new();
        for (key, heads) in group_by(heads.iter().copied(), key) {
            let Some(bases) = bases_by_key.get(&key) else { continue };
            match (&bases[..], &heads[..]) {
                (&[base], &[head]) => cells.push((base, head)),
                _ => cells.extend(heads.iter().filter_map(|&head| Some((same_release(bases, head)?, head)))),
            }
        }
        Self::new(cells, bases, heads, old, Some(new))
    }

    /// By variant.
    pub fn within(analysis: &'a Analysis, base: &Spec, head: &Spec) -> Result<Self> {
        let (mut bases, mut heads) = (named(analysis, base)?, named(analysis, head)?);
        // In `--base wasmtime --head wasmtime@patched`, the looser side means the other cells.
        let (looser, tighter) = if bases.len() > heads.len() { (&mut bases, &heads) } else { (&mut heads, &bases) };
        looser.retain(|cell| !tighter.iter().any(|other| other.cell.id == cell.cell.id));
        let mut cells = Vec::new();
        for &head in &heads {
            let on_variant: Vec<_> = bases.iter().copied().filter(|it| it.cell.variant == head.cell.variant).collect();
            if on_variant.len() > 1 {
                bail!("--base {base} names {}: add a version or a mode", list(on_variant.iter().map(|it| it.release())))
            }
            cells.extend(on_variant.first().map(|&base| (base, head)));
        }
        Ok(Self::new(cells, bases, heads, analysis, None))
    }

    /// By release and mode.
    pub fn of_variants(analysis: &'a Analysis, base: &str, head: &str) -> Result<Self> {
        let (bases, heads) = (on_variant(analysis, base)?, on_variant(analysis, head)?);
        ensure!(bases[0].0.cell.id != heads[0].0.cell.id, "the base and the head are the same variant");
        let key = |&(it, name): &(&'a CellResult, &'a str)| (&it.cell.runtime, &it.cell.version, &it.cell.mode, name);
        let with_base =
            |head: &(&'a CellResult, &'a str)| Some((bases.iter().find(|base| key(base) == key(head))?.0, head.0));
        let cells = heads.iter().filter_map(with_base).collect();
        let [bases, heads] = [bases, heads].map(|side| side.into_iter().map(|(cell, _)| cell).collect());
        Ok(Self::new(cells, bases, heads, analysis, None))
    }

    /// Within one run there is no `new_run`.
    fn new(
        cells: Vec<(&'a CellResult, &'a CellResult)>,
        mut bases: Vec<&'a CellResult>,
        mut heads: Vec<&'a CellResult>,
        base_run: &'a Analysis,
        new_run: Option<&'a Analysis>,
    ) -> Self {
        let head_run = new_run.unwrap_or(base_run);
        // A command's only test is named after its file, which may be called anything.
        let is_command = |run: &Analysis| run.manifest.plan.method == Method::Process && run.tests.len() == 1;
        let head_tests = &head_run.tests;
        let base_tests = if is_command(base_run) && is_command(head_run) { head_tests } else { &base_run.tests };
        bases.retain(|it| !cells.iter().any(|(base, _)| base.cell.id == it.cell.id));
        heads.retain(|it| !cells.iter().any(|(_, head)| head.cell.id == it.cell.id));
        let places = |tests: &'a [Test]| tests.iter().map(|test| test.name.as_str()).zip(0..);
        let (in_base, in_head): (HashMap<_, usize>, HashMap<_, usize>) =
            (places(base_tests).collect(), places(head_tests).collect());
        let shared = |(name, in_head)| Some(SharedTest { name, in_base: *in_base.get(name)?, in_head });
        let not_in_head = places(base_tests).filter(|(name, _)| !in_head.contains_key(name));
        let (tests_gone, unselected): (Vec<_>, Vec<_>) =
            not_in_head.partition(|(name, _)| head_run.manifest.lacks_test(name));
        Self {
            base_run,
            head_run,
            is_one_run: new_run.is_none(),
            tests_gone,
            cells,
            only_base: bases,
            only_head: heads,
            tests: places(head_tests).filter_map(shared).collect(),
            tests_only_base: unselected.into_iter().map(|(name, _)| name).collect(),
        }
    }

    /// The number of the look that a gate last took, if both sides are of a run whose end it decided.
    pub fn look(&self) -> Option<usize> {
        Some(self.base_run.manifest.plan.looks.len()).filter(|&looks| self.is_one_run && looks > 0)
    }

    /// The shared tests that the two runs are known to have given different inputs.
    pub fn tests_with_other_inputs(&self) -> Vec<String> {
        let differs = |test: &&SharedTest| {
            let (before, after) =
                (&self.base_run.tests[test.in_base].inputs, &self.head_run.tests[test.in_head].inputs);
            before.is_some() && after.is_some() && before != after
        };
        self.tests.iter().filter(differs).map(|test| test.name.to_owned()).collect()
    }
}

/// The base of the same version as `head`, or else the one that was asked for by the same version:
/// a release that could not be had bears the catalog's version, not that of its stand-in.
fn same_release<'a>(bases: &[&'a CellResult], head: &CellResult) -> Option<&'a CellResult> {
    fn asked_for(cell: &Cell) -> &str {
        cell.origin.stands_in_for.as_ref().unwrap_or(&cell.version)
    }
    let exact = bases.iter().find(|base| base.cell.version == head.cell.version);
    exact.or_else(|| bases.iter().find(|base| asked_for(&base.cell) == asked_for(&head.cell))).copied()
}

/// The cells on the variant `wanted`, or else on those with that label, each with what follows the label.
fn on_variant<'a>(analysis: &'a Analysis, wanted: &str) -> Result<Vec<(&'a CellResult, &'a str)>> {
    let is_wanted = |name: &str| name.eq_ignore_ascii_case(wanted.trim());
    let mut cells: Vec<_> =
        analysis.runtime_cells().filter(|it| is_wanted(&it.cell.variant)).map(|it| (it, "")).collect();
    if cells.is_empty() {
        let labelled = analysis.runtime_cells().filter_map(|it| Some((it, it.cell.labelled.as_ref()?)));
        cells = labelled.filter(|(_, parts)| is_wanted(&parts.label)).map(|(it, parts)| (it, &*parts.build)).collect();
    }
    ensure!(
        !cells.is_empty(),
        unknown("variant", wanted, distinct(analysis.runtime_cells().map(|it| &it.cell.variant)))
    );
    Ok(cells)
}

/// The cells that `spec` names; of several modes, the default one.
fn named<'a>(analysis: &'a Analysis, spec: &Spec) -> Result<Vec<&'a CellResult>> {
    let all: Vec<&Cell> = analysis.runtime_cells().map(|it| &it.cell).collect();
    let mut cells = spec.find(&all)?;
    if cells.iter().any(|cell| !cell.other_mode) {
        cells.retain(|cell| !cell.other_mode);
    }
    Ok(analysis.runtime_cells().filter(|it| cells.iter().any(|cell| cell.id == it.cell.id)).collect())
}
