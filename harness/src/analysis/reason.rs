//! Why a cell's status is not `ok`.

use std::fmt;

use super::test_result::TestResult;
use crate::run::Test;
use crate::words::{count, group_by, list};

/// How many different failures of the reference a reason quotes. The view `tests` has them all.
const QUOTED_FAILURES: usize = 4;

/// The reason for a status, with one clause for each cause.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Reason {
    pub(crate) clauses: Vec<String>,
}

impl Reason {
    /// Says which of `tests` do not count in a cell with these `results`, and why.
    pub(super) fn of_missing_tests(tests: &[Test], results: &[TestResult], run_is_finished: bool) -> Self {
        let (mut failed_here, mut failed_in_reference, mut without_samples) = (Vec::new(), Vec::new(), Vec::new());
        for (test, result) in tests.iter().zip(results) {
            // A test that fails everywhere is named once, with the reference's message.
            match (&result.reference_failure, &result.failure) {
                (Some(cause), _) => failed_in_reference.push((&test.name, cause)),
                (None, Some(_)) => failed_here.push(&test.name),
                (None, None) if !result.counts() => without_samples.push(&test.name),
                (None, None) => {}
            }
        }
        let named = |names: &[&String]| format!("{} ({})", count(names.len(), "test"), list(names));
        let names_in = |failures: &[(&'_ String, &String)]| named(&failures.iter().map(|it| it.0).collect::<Vec<_>>());

        let mut clauses = Vec::new();
        if !failed_here.is_empty() {
            clauses.push(format!("failed {}", named(&failed_here)));
        }
        if failed_here.len() == tests.len() {
            clauses.extend(results.first().and_then(|first| first.failure.clone()).map(|(_, message)| message));
        }
        let causes = group_by(failed_in_reference, |&(_, cause)| cause);
        let (quoted, others) = causes.split_at(causes.len().min(QUOTED_FAILURES));
        clauses.extend(quoted.iter().map(|(cause, tests)| format!("no result for {}, since {cause}", names_in(tests))));
        if !others.is_empty() {
            let tests: Vec<_> = others.iter().flat_map(|(_, tests)| tests.clone()).collect();
            clauses.push(format!("the reference also failed {}", names_in(&tests)));
        }
        if !without_samples.is_empty() {
            let absent = if run_is_finished { "no result for" } else { "the run has not reached" };
            clauses.push(format!("{absent} {}", named(&without_samples)));
        }
        Self { clauses }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.clauses.join("; "))
    }
}
