//! Turns the rows of sheets into results. Each sheet is one runtime's, and is named after it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use wasmgauge_harness::Warning;

use crate::numbers::{self, Notation};
use crate::results::{Results, Source};
use crate::sheet::Sheet;
use crate::{files, header};

/// What a spreadsheet's last row is called when it sums up the others.
const SUMMARIES: [&str; 6] = ["total", "totals", "grand total", "average", "geomean", "geometric mean"];

pub(crate) fn add(sheets: &[Sheet], results: &mut Results) -> Result<()> {
    let all_rows = sheets.iter().flat_map(|sheet| &sheet.rows);
    let everywhere = Notation::of(all_rows.clone().map(|row| &*row.time));
    let tests: BTreeSet<&String> = all_rows.map(|row| &row.test).collect();
    let mut runtimes = BTreeSet::new();
    for sheet in sheets {
        let runtime = files::stem(&sheet.path);
        ensure!(runtimes.insert(runtime.clone()), "two files hold the results of {runtime}: remove or rename one");
        // A first row whose time is damaged looks like a header. The other sheets show that it is a test's.
        if let Some(row) = sheet.headers.iter().find(|row| tests.contains(&row.test)) {
            let (path, line) = (sheet.path.display(), row.line);
            bail!("{path}, line {line}: the time of {} is `{}`, which is not a number", row.test, row.time);
        }
        if let [_, _, .., last] = &sheet.rows[..] {
            ensure!(
                !SUMMARIES.contains(&last.test.trim_end_matches(':')),
                "{}, line {}: `{}` seems to sum up the tests, and would count as one: remove it, or rename it",
                sheet.path.display(),
                last.line,
                last.test
            );
        }
        let unit = header::unit(&sheet.heading).with_context(|| sheet.path.display().to_string())?;
        for (test, value) in values(sheet, everywhere)? {
            results.add_values(Source { file: &sheet.path, cell: &runtime, test }, &[value], &unit)?;
        }
        if sheet.rows.iter().any(|row| numbers::is_rounded(&row.time)) {
            results.warnings.push(Warning::Rounded { runtime });
        }
    }
    Ok(())
}

fn values(sheet: &Sheet, everywhere: Notation) -> Result<BTreeMap<&str, f64>> {
    let notation = Notation::of(sheet.rows.iter().map(|row| &*row.time)).or(everywhere);
    let mut values = BTreeMap::new();
    for row in &sheet.rows {
        let place = || format!("{}, line {}", sheet.path.display(), row.line);
        let value = notation.read(&row.time).with_context(place)?;
        let clash = values.insert(&*row.test, value).is_some_and(|earlier| earlier != value);
        ensure!(!clash, "{}: {} has a second, different time; keep one", place(), row.test);
    }
    Ok(values)
}
