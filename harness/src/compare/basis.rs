//! Chooses what two runs are compared by.

use crate::analysis::{Analysis, Basis};
use crate::run::Method;
use crate::warning::Warning;

/// What the cells of two runs can be compared by, if anything, and what a reader must know of that choice.
pub(super) fn between(old: &Analysis, new: &Analysis) -> (Option<Basis>, Option<Warning>) {
    let share_a_yardstick = old.has_readings() && new.has_readings() && old.manifest.host.cpu == new.manifest.host.cpu;
    let lacks_native = old.lacks_native() || new.lacks_native();
    // A slowdown moves with native: a slower native build would read as a faster runtime.
    let natives = old.manifest.native().zip(new.manifest.native());
    let has_other_native = natives.is_some_and(|(old, new)| old.module_digest != new.module_digest);
    // Only imported figures have no allowance for what changes between runs.
    let is_imported = [old, new].iter().any(|run| run.manifest.plan.method == Method::Imported);

    if !lacks_native && !has_other_native {
        (Some(Basis::Slowdowns), is_imported.then_some(Warning::BetweenRuns))
    } else if share_a_yardstick {
        (Some(Basis::TimesInYardsticks), None)
    } else if lacks_native {
        (Some(Basis::Times), Some(Warning::NoNative))
    } else {
        (None, Some(Warning::OtherNative))
    }
}
