//! When each release came out.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::analysis::CellResult;

/// By runtime and version, the month in which a package registry published the maker's package of that release.
static MONTHS: LazyLock<HashMap<(String, String), String>> = LazyLock::new(|| {
    let rows = csv::Reader::from_reader(&include_bytes!("../../data/release-months.csv")[..]).into_deserialize();
    let rows = rows.map(|row| row.map(|(runtime, version, month)| ((runtime, version), month)));
    rows.collect::<Result<_, _>>().expect("the embedded months are valid CSV")
});

impl CellResult {
    /// The month of its release, as in `2026-06`, or else the year that it stands for in the catalog.
    pub(crate) fn released(&self) -> Option<String> {
        let month = MONTHS.get(&(self.cell.runtime.clone(), self.cell.version.clone()));
        month.cloned().or(self.cell.year.map(|year| year.to_string()))
    }
}
