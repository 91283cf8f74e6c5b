//! The notes for a terminal: one sentence a cause, and the command that tells more.

use super::{Note, Score, Sign};
use crate::analysis::Reason;
use crate::run::Status;
use crate::words::{count, distinct, group_by, list, shortened};

/// Each clause of a reason is cut to this many characters. A runtime's own error can fill a screen.
const MOST_LETTERS: usize = 240;
/// The same where a feature is lacking, which is no news, and which the variant's name tells.
const MOST_LETTERS_IF_UNSUPPORTED: usize = 100;
const MOST_CAUSES: usize = 6;

/// A release that has one status on some variants.
struct Case<'a> {
    status: Status,
    release: &'a str,
    variants: &'a [String],
    /// `None` if it is left to the view `failures`.
    reason: Option<&'a Reason>,
}

/// A gate's sentence is left out, because a terminal shows that right above the table.
pub(crate) fn briefly(notes: &[Note]) -> Vec<String> {
    let (mut lines, mut signs, mut views) = (Vec::new(), Vec::new(), Vec::new());
    for note in notes {
        match note {
            Note::Sign(Sign::StandIn, _) => {
                signs.push("* Stands in for another release.");
                views.push("versions");
            }
            Note::Sign(Sign::ThirdParty, _) => {
                signs.push("† Not the maker's build.");
                views.push("versions");
            }
            Note::Sign(Sign::SharedCore, _) => signs.push("≈ On a shared core."),
            Note::Sign(Sign::UsersNote, cases) if cases.len() > 2 => views.push("versions"),
            Note::Score(Score::BeatsNative { .. }) => views.push("tests"),
            Note::Score(Score::TwoSpeeds(cells)) => {
                let tests = distinct(cells.iter().flat_map(|(_, tests)| tests).map(|(test, _)| test));
                lines.push(format!(
                    "The placement of the code gives {} two speeds, which are averaged.",
                    count(tests.len(), "test")
                ));
                views.push("tests");
            }
            Note::Reason { .. } | Note::SeeFailures => views.push("failures"),
            Note::Gate(_) => {}
            other => lines.push(other.to_string()),
        }
    }
    lines.extend((!signs.is_empty()).then(|| signs.join(" ")));
    lines.extend(causes(notes));
    if let Some((first, others)) = distinct(views).split_first() {
        let others: String = others.iter().map(|view| format!(", `--view {view}`")).collect();
        lines.push(format!("For more: `table RUN --view {first}`{others}."));
    }
    lines
}

fn causes(notes: &[Note]) -> Vec<String> {
    let mut cases = Vec::new();
    for note in notes {
        let Note::Reason { status, cells, reason } = note else { continue };
        let is_told =
            *status != Status::Unsupported || reason.to_string().chars().count() <= MOST_LETTERS_IF_UNSUPPORTED;
        let reason = Some(reason).filter(|_| is_told);
        cases.extend(cells.iter().map(|(release, variants)| Case { status: *status, release, variants, reason }));
    }
    let causes = group_by(cases, |case| (case.status, case.variants, case.reason));
    let mut lines: Vec<String> = causes.iter().take(MOST_CAUSES).map(|(_, cases)| sentence(cases)).collect();
    if causes.len() > MOST_CAUSES {
        lines.push(format!("And {}.", count(causes.len() - MOST_CAUSES, "more cause")));
    }
    lines
}

fn sentence(alike: &[Case]) -> String {
    let Case { status, variants, reason, .. } = alike[0];
    let variants = list(variants);
    let place = if variants.is_empty() { variants } else { format!(" on {variants}") };
    let why = reason.map_or(".".to_owned(), |reason| format!(": {}", cut(reason)));
    format!("{status}: {}{place}{why}", list(distinct(alike.iter().map(|case| case.release))))
}

/// Cuts each clause by itself, so that one test's name is never joined to the end of another's cause.
fn cut(reason: &Reason) -> String {
    Reason { clauses: reason.clauses.iter().map(|clause| shortened(clause, MOST_LETTERS)).collect() }.to_string()
}
