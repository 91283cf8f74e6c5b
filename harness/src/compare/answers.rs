//! Whether the head gives the base's results. A build that answers differently is not the same work done faster.

use super::matching::{Matching, SharedTest};
use crate::analysis::{Analysis, CellResult};
use crate::run::{FailureKind, Method, NO_RESULT};

/// What the results of one pair of cells show.
#[derive(Default)]
pub(super) struct AnswerCheck<'a> {
    /// The tests in which the head answers differently.
    pub different: Vec<&'a str>,
    /// The tests that count on both sides, though nothing shows that both did the same work.
    pub unchecked: Vec<&'a str>,
}

impl<'a> AnswerCheck<'a> {
    pub fn new(base: &CellResult, head: &CellResult, matching: &Matching<'a>) -> Self {
        let (old, new) = (matching.base_run, matching.head_run);
        // Runs of earlier releases store no digests. But each checked its own results, which is enough for one workload.
        let lacks_digests = [old, new].iter().any(|run| run.manifest.answers.is_empty());
        let were_checked_before = lacks_digests && old.manifest.suite.digest == new.manifest.suite.digest;

        let mut check = Self::default();
        for test in matching.tests.iter().filter(|test| head.tests[test.in_head].counts()) {
            if base.tests[test.in_base].counts() {
                match digest(old, base, test.in_base).zip(digest(new, head, test.in_head)) {
                    Some((before, after)) if before != after => check.different.push(test.name),
                    Some((NO_RESULT, _)) => check.unchecked.push(test.name),
                    None if !were_checked_before => check.unchecked.push(test.name),
                    _ => {}
                }
            } else if was_held_to_the_head(base, head, test, matching) {
                check.different.push(test.name);
            }
        }
        check
            .different
            .extend(matching.tests.iter().filter(|it| is_disputed(base, head, it, matching)).map(|it| it.name));
        check
    }
}

/// The digest of the result that `cell` gave in the test at this `index`, if that was checked.
fn digest<'r>(run: &'r Analysis, cell: &CellResult, index: usize) -> Option<&'r str> {
    run.manifest.answers.get(&cell.cell.variant)?.get(&run.tests[index].name)?.as_deref()
}

/// Measuring holds a user's modules to one result: that of the user's native build, which may be of either version, or else
/// that of the first cell. If that was the head's, it is the base that has failed. But the base is the reference.
fn was_held_to_the_head(base: &CellResult, head: &CellResult, test: &SharedTest, matching: &Matching) -> bool {
    let run = matching.base_run;
    // Only a user's own modules have a digest of their inputs.
    let are_own_builds = run.tests[test.in_base].inputs.is_some() && base.cell.module_digest != head.cell.module_digest;
    let native_knows_better = run.native.is_some() && !are_own_builds;
    let gave_other_output = matches!(base.tests[test.in_base].failure, Some((FailureKind::Output, _)));
    gave_other_output && matching.is_one_run && !native_knows_better
}

/// Two builds of a command that print different things both fail, if there is no native build to say which is right.
fn is_disputed(base: &CellResult, head: &CellResult, test: &SharedTest, matching: &Matching) -> bool {
    let is_command = matching.base_run.manifest.plan.method == Method::Process;
    let has_no_right_output = matching.base_run.manifest.answers.values().flatten().all(|(_, digest)| digest.is_none());
    let gave_other_output = matches!(head.tests[test.in_head].failure, Some((FailureKind::Output, _)));
    is_command && has_no_right_output && gave_other_output && was_held_to_the_head(base, head, test, matching)
}
