//! Names the cells of a plan for the manifest.

use wasmgauge_harness::run::{Cell, Problem, Role, Status};

use crate::fetch::install::InstalledRelease;
use crate::plan::PlannedRelease;
use crate::support::scrub;

pub fn problem(status: Status, reason: &str) -> Problem {
    Problem { status, reason: scrub::for_run(reason) }
}

/// What the cells of one release share, or `None` if `earlier` already holds this very build.
pub fn release(planned: &PlannedRelease, installed: Option<&InstalledRelease>, earlier: &[&Cell]) -> Option<Cell> {
    let mut cell = Cell {
        runtime: planned.runtime.name.clone(),
        version: installed.map_or(&planned.wanted.version, |installed| &installed.version).clone(),
        mode: planned.mode_name.clone(),
        other_mode: planned.mode_name != planned.runtime.modes[0].name,
        has_back_ends: planned.runtime.has_back_ends,
        interpreter: planned.mode.interpreter,
        origin: installed.map(|installed| installed.origin.clone()).unwrap_or_default(),
        extras: planned.extras.words().iter().map(|word| scrub::for_run(word)).collect(),
        ..Cell::default()
    };
    cell.origin.note = cell.origin.note.map(|note| scrub::for_run(&note));
    cell.year = planned.wanted.year.or_else(|| planned.runtime.year_of(&cell.version));
    if planned.local.is_some() {
        let replaced = planned.runtime.releases.iter().find(|release| release.stand_in.as_ref() == Some(&cell.version));
        cell.origin.stands_in_for = replaced.map(|release| release.version.clone());
    }
    while let Some(namesake) =
        earlier.iter().find(|it| (&it.runtime, &it.version, &it.mode) == (&cell.runtime, &cell.version, &cell.mode))
    {
        if namesake.origin.digest == cell.origin.digest && planned.local.is_none() {
            return None;
        }
        cell.version = format!("{}+{}", cell.version, cell.origin.source);
    }
    Some(cell)
}

/// The cell of `release` on a variant.
pub fn on_variant(release: &Cell, variant: &str) -> Cell {
    let Cell { runtime, version, mode, .. } = release;
    Cell { id: format!("{runtime}@{version}:{mode}/{variant}"), variant: variant.to_owned(), ..release.clone() }
}

/// The cell of a native program with this digest.
pub fn native(role: Role, digest: &str) -> Cell {
    let is_portable = role == Role::Portable;
    Cell {
        id: if is_portable { format!("{}:{role}", Role::Native) } else { role.to_string() },
        role,
        runtime: Role::Native.to_string(),
        mode: role.to_string(),
        other_mode: is_portable,
        variant: Role::Native.to_string(),
        module_digest: digest.to_owned(),
        ..Cell::default()
    }
}
