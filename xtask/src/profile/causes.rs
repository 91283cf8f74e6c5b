//! The sentences of `data/causes.toml` that apply to a profile.

use anyhow::{Context, Result};
use regex::Regex;
use serde::Deserialize;
use wasmgauge_harness::profile::Gap;

use crate::catalog;

/// A cause is named if its functions have this share of the gap.
const LEAST_SHARE: f64 = 0.05;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cause {
    functions: String,
    rivals: Option<String>,
    sentence: String,
}

/// The largest first. There are none unless the cell is slower than native.
pub fn of(gap: &Gap) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for Cause { functions, rivals, sentence } in catalog::shipped_list("causes.toml")? {
        let share_of = |pattern: &str| {
            let pattern = Regex::new(pattern).context("causes.toml has a pattern that is not valid")?;
            anyhow::Ok(
                gap.shares_of_slowness()
                    .filter(|(name, _)| pattern.is_match(name))
                    .map(|(_, share)| share.0)
                    .sum::<f64>(),
            )
        };
        let with_rivals = rivals.map_or(functions.clone(), |rivals| format!("(?:{functions})|(?:{rivals})"));
        let share = share_of(&functions)?.min(share_of(&with_rivals)?);
        found.extend((share >= LEAST_SHARE).then_some((share, sentence)));
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(found.into_iter().map(|(share, sentence)| format!("{:.0}% of the gap: {sentence}", 100.0 * share)).collect())
}
