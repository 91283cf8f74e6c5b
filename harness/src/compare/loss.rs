//! How a head can be worse than its base in other ways than time. Each trips a gate.

use std::fmt;

use super::matching::Matching;
use crate::analysis::CellResult;
use crate::run::Status;
use crate::words::list;

pub(super) enum Loss<'a> {
    TurnedSuspect,
    /// The head was not measured at all.
    NotMeasured(Status),
    Tests(LostTests<'a>),
}

/// The tests that work in the base, by what became of them in the head.
#[derive(Default, PartialEq)]
pub(super) struct LostTests<'a> {
    failing: Vec<&'a str>,
    /// The cell itself did not fail these: native did, or the run did not get to them.
    missing: Vec<&'a str>,
    /// These were removed or renamed.
    gone: Vec<&'a str>,
    answered_differently: Vec<&'a str>,
}

impl<'a> Loss<'a> {
    pub fn of(base: &CellResult, head: &CellResult, matching: &Matching<'a>, different: &[&'a str]) -> Option<Self> {
        if head.status == Status::Suspect && base.status != Status::Suspect {
            return Some(Self::TurnedSuspect);
        }
        let mut lost = LostTests { answered_differently: different.to_vec(), ..LostTests::default() };
        let only_in_base = work_only_in_base(base, head, matching);
        for test in matching.tests.iter().filter(|test| !head.tests[test.in_head].counts()) {
            if base.tests[test.in_base].counts() {
                let has_failed = head.tests[test.in_head].failure.is_some();
                if has_failed { &mut lost.failing } else { &mut lost.missing }.push(test.name);
            } else if only_in_base.contains(&test.name) {
                lost.failing.push(test.name);
            }
        }
        // Between two runs, a test that is gone has a result in the old one. Within one run, it was never measured.
        let had_result = matching.tests_gone.iter().filter(|&&(_, place)| base.tests[place].counts());
        lost.gone.extend(had_result.map(|&(name, _)| name));
        let run = matching.base_run;
        let is_left_out = |name: &str| run.selection.keeps_test(name) && run.tests.iter().all(|test| test.name != name);
        lost.gone.extend(only_in_base.iter().filter(|name| is_left_out(name)));

        if lost == LostTests::default() {
            None
        } else if matches!(head.status, Status::Unavailable | Status::Unsupported) || head.cell.problem.is_some() {
            Some(Self::NotMeasured(head.status))
        } else {
            Some(Self::Tests(lost))
        }
    }
}

/// Within one run, the tests that work in the base's build and not in the head's. A run times a test only
/// if every build can, so the base may have no time for these either.
fn work_only_in_base<'a>(base: &CellResult, head: &CellResult, matching: &Matching<'a>) -> Vec<&'a str> {
    let answers = &matching.base_run.manifest.answers;
    let sides = answers.get(&base.cell.variant).zip(answers.get(&head.cell.variant)).filter(|_| matching.is_one_run);
    let Some((of_base, of_head)) = sides else { return Vec::new() };
    of_base.keys().filter(|&name| !of_head.contains_key(name)).map(String::as_str).collect()
}

/// Words that follow the head's name.
impl fmt::Display for Loss<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TurnedSuspect => f.write_str("turned suspect"),
            Self::NotMeasured(Status::Failed) => f.write_str("newly fails every test"),
            Self::NotMeasured(status) => write!(f, "is now {status}"),
            Self::Tests(LostTests { failing, missing, gone, answered_differently }) => {
                let kinds = [
                    ("newly fails", failing),
                    ("has lost its result for", missing),
                    ("no longer has", gone),
                    ("answers differently in", answered_differently),
                ];
                let found = kinds.into_iter().filter(|(_, tests)| !tests.is_empty());
                let clauses: Vec<String> = found.map(|(words, tests)| format!("{words} {}", list(tests))).collect();
                f.write_str(&clauses.join(", and "))
            }
        }
    }
}
