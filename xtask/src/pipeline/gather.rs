//! The fetch stage of a plan: the compiler, the suite, and each release with the tools that its commands name.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::material::Material;
use super::{CannotMeasure, Supplies};
use crate::fetch::Tool;
use crate::fetch::install::{Install, Located};
use crate::plan::{Entrant, Plan};
use crate::support::{parallel, template};

/// Downloads wait for the network more than for the processor.
const AT_ONCE: usize = 4;

/// A release that can be run.
pub struct Equipped<'a> {
    pub located: Located<'a>,
    pub tools: BTreeMap<&'a str, Tool>,
}

pub struct Gathered<'a> {
    pub zig: Tool,
    pub material: Material,
    /// By entrant: the release, or why it cannot be had.
    pub releases: Vec<Result<Equipped<'a>, String>>,
}

pub fn gather<'a>(supplies: Supplies<'a>, plan: &Plan<'a>) -> Result<Gathered<'a>> {
    let Supplies { catalog, fetcher, .. } = supplies;
    // First, so that a mistake in the user's own files is found before anything large is fetched.
    let material = Material::gather(supplies, &plan.workload)?;
    let zig = fetcher.pinned("zig", &catalog.tools["zig"], "").context(CannotMeasure)?;
    let releases = parallel::map_on(AT_ONCE, &plan.entrants, |_, entrant| {
        Ok(equip(supplies, entrant).map_err(|it| format!("{it:#}")))
    })?;
    Ok(Gathered { zig, material, releases })
}

fn equip<'a>(Supplies { catalog, cache, fetcher }: Supplies<'a>, entrant: &Entrant<'a>) -> Result<Equipped<'a>> {
    let install = match &entrant.local {
        Some(local) => Install::local(local, &entrant.release.version),
        None => fetcher.release(entrant.runtime, &entrant.release)?,
    };
    let located = install.locate(entrant, cache)?;
    let named = |name: &str| located.layout.words().any(|word| template::names(word).any(|it| it == name));
    let needed =
        catalog.tools.iter().filter(|(name, _)| named(name) && !located.layout.parts().any(|part| part.0 == *name));
    let tools = needed.map(|(name, pin)| Ok((name.as_str(), fetcher.pinned(name, pin, "")?))).collect::<Result<_>>()?;
    Ok(Equipped { located, tools })
}
