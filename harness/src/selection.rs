//! Which cells and tests of a run a command is about.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, anyhow, ensure};
use glob::{MatchOptions, Pattern};
use serde::{Deserialize, Serialize};

use crate::run::{Cell, Test};
use crate::words::distinct;

/// A filter on each axis. An empty axis lets everything through.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    /// Keeps the cells that any of these names.
    pub runtimes: Vec<Spec>,
    /// Keeps the releases that fill the slot of any of these years.
    pub years: Vec<u16>,
    /// Keeps the cells on any of these variants.
    pub variants: Vec<String>,
    /// Keeps the tests whose name matches any of these, in any letter case.
    pub tests: Vec<Pattern>,
}

/// `NAME[@VERSION][:MODE]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Spec {
    /// The runtime's name, in lower case.
    pub runtime: String,
    /// A version, its first numbers, or the label of a local install. `None` names every version.
    pub version: Option<String>,
    /// A mode, in lower case. `None` leaves it open.
    pub mode: Option<String>,
}

impl FromStr for Spec {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (rest, mode) = text.rsplit_once(':').map_or((text, None), |(rest, mode)| (rest, Some(mode.trim())));
        let (name, version) = rest.split_once('@').map_or((rest, None), |(name, version)| (name, Some(version.trim())));
        let name = name.trim();
        let usable = |part: &str| !part.is_empty() && !part.contains(['@', ':']);
        ensure!(
            usable(name) && version.is_none_or(usable) && mode.is_none_or(usable),
            "`{text}` is not of the form NAME[@VERSION][:MODE]"
        );
        Ok(Self {
            runtime: name.to_lowercase(),
            version: version.map(str::to_owned),
            mode: mode.map(str::to_lowercase),
        })
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.runtime)?;
        self.version.iter().try_for_each(|version| write!(f, "@{version}"))?;
        self.mode.iter().try_for_each(|mode| write!(f, ":{mode}"))
    }
}

impl Spec {
    /// The cells that this names. `46` stands for `46.0.1` unless a version is exactly `46`, and `latest` for
    /// the newest release among them.
    pub fn find<'a>(&self, cells: &[&'a Cell]) -> Result<Vec<&'a Cell>> {
        let mut found = keep(cells, "runtime", &self.runtime, |cell| &cell.runtime)?;
        if let Some(version) = &self.version {
            let kind = format!("{} version", self.runtime);
            found = keep(&found, &kind, version, |cell| &cell.version).or_else(|error| {
                let prefix = version.strip_suffix(".x").unwrap_or(version);
                let begins = |full: &String| format!("{full}.").starts_with(&format!("{prefix}."));
                let fetched = found.iter().filter(|cell| !cell.origin.is_local()).map(|cell| &cell.version);
                let latest =
                    fetched.max_by(|a, b| version_order(a, b)).filter(|_| version.eq_ignore_ascii_case("latest"));
                let near = |cell: &&Cell| {
                    begins(&cell.version)
                        || cell.origin.stands_in_for.iter().any(begins)
                        || Some(&cell.version) == latest
                };
                Some(found.iter().copied().filter(near).collect::<Vec<_>>())
                    .filter(|near| !near.is_empty())
                    .ok_or(error)
            })?;
        }
        match &self.mode {
            Some(mode) => keep(&found, &format!("{} mode", self.runtime), mode, |cell| &cell.mode),
            None => Ok(found),
        }
    }
}

fn keep<'a>(cells: &[&'a Cell], kind: &str, given: &str, field: fn(&Cell) -> &String) -> Result<Vec<&'a Cell>> {
    let wanted = given.to_lowercase();
    let kept: Vec<_> = cells.iter().copied().filter(|cell| field(cell).to_lowercase() == wanted).collect();
    ensure!(!kept.is_empty(), unknown(kind, given, cells.iter().map(|cell| field(cell))));
    Ok(kept)
}

impl Selection {
    /// The cells that pass every axis.
    pub(crate) fn cells<'a>(&self, cells: &[&'a Cell]) -> Result<Vec<&'a Cell>> {
        let of_year = |year: &u16| {
            let kept: Vec<_> = cells.iter().copied().filter(|cell| cell.year == Some(*year)).collect();
            let years = cells.iter().filter_map(|cell| cell.year).map(|year| year.to_string());
            ensure!(!kept.is_empty(), unknown("year", &year.to_string(), years));
            Ok(kept)
        };
        let of_variant = |variant: &String| keep(cells, "variant", variant, |cell| &cell.variant);
        let axes: [Vec<Vec<&Cell>>; 3] = [
            self.runtimes.iter().map(|spec| spec.find(cells)).collect::<Result<_>>()?,
            self.years.iter().map(of_year).collect::<Result<_>>()?,
            self.variants.iter().map(of_variant).collect::<Result<_>>()?,
        ];
        let passes = |cell: &&Cell| {
            axes.iter().all(|axis| axis.is_empty() || axis.iter().flatten().any(|other| other.id == cell.id))
        };
        let kept: Vec<_> = cells.iter().copied().filter(passes).collect();
        ensure!(
            !kept.is_empty() || cells.is_empty(),
            "no cell of this run matches --runtime, --year and --variant together: leave one of them out"
        );
        Ok(kept)
    }

    /// The tests that match any pattern.
    pub fn tests(&self, tests: &[Test]) -> Result<Vec<Test>> {
        if let Some(idle) = self.tests.iter().find(|pattern| !tests.iter().any(|test| matches(pattern, &test.name))) {
            return Err(unknown("test", idle.as_str(), tests.iter().map(|test| &test.name)));
        }
        Ok(tests.iter().filter(|test| self.keeps_test(&test.name)).cloned().collect())
    }

    /// Whether a test of this name matches any pattern, or there is none.
    pub fn keeps_test(&self, name: &str) -> bool {
        self.tests.is_empty() || self.tests.iter().any(|pattern| matches(pattern, name))
    }
}

fn matches(pattern: &Pattern, name: &str) -> bool {
    pattern.matches_with(name, MatchOptions { case_sensitive: false, ..MatchOptions::new() })
}

/// The error for a name that is not among `valid`, with the closest one if any is close.
pub fn unknown(kind: &str, given: &str, valid: impl IntoIterator<Item = impl AsRef<str>>) -> anyhow::Error {
    let valid = distinct(valid.into_iter().map(|name| name.as_ref().to_owned()).filter(|name| !name.is_empty()));
    if valid.is_empty() {
        return anyhow!("unknown {kind} `{given}`: there is none to choose from");
    }
    let likeness = |name: &String| strsim::jaro_winkler(&given.to_lowercase(), &name.to_lowercase());
    let closest = valid.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|name| likeness(name) > 0.8);
    let hint = closest.map_or(".".to_owned(), |name| format!("; did you mean `{name}`?"));
    anyhow!("unknown {kind} `{given}`{hint} Valid: {}", valid.join(", "))
}

/// Orders versions by their numbers, so that 9.0.0 comes before 10.0.0.
pub fn version_order(a: &str, b: &str) -> std::cmp::Ordering {
    natord::compare(a.trim_start_matches('v'), b.trim_start_matches('v'))
}
