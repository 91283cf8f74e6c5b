//! Turns the rows of sheets into results. A sheet holds the tests of one runtime, or else the runtimes of one test,
//! and is named after that one.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use wasmgauge_harness::Warning;

use crate::numbers::{self, Notation};
use crate::results::{ONLY_TEST, Results, Source};
use crate::sheet::Sheet;
use crate::{files, header};

/// What a spreadsheet's last row is called when it sums up the others.
const SUMMARIES: [&str; 6] = ["total", "totals", "grand total", "average", "geomean", "geometric mean"];

pub(crate) fn add(sheets: &[Sheet], results: &mut Results) -> Result<()> {
    let all_rows = sheets.iter().flat_map(|sheet| &sheet.rows);
    let everywhere = Notation::of(all_rows.clone().map(|row| &*row.time));
    let tests: BTreeSet<&String> = all_rows.map(|row| &row.test).collect();
    let mut names = BTreeSet::new();
    for sheet in sheets {
        let name = files::stem(&sheet.path);
        ensure!(names.insert(name.clone()), "two files hold the results of {name}: remove or rename one");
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
        for (row, value) in values(sheet, everywhere)? {
            let (cell, test) = match sheet.lists_runtimes {
                true => (row, if sheets.len() == 1 { ONLY_TEST } else { &name }),
                false => (&*name, row),
            };
            results.add_values(Source { file: &sheet.path, cell, test }, &[value], &unit)?;
        }
        if sheet.rows.iter().any(|row| numbers::is_rounded(&row.time)) {
            results.warnings.push(Warning::Rounded { runtime: name });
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
