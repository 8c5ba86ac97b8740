//! The matrix in a sentence, and what to do about it.

use tracewhy_explain::{AgentFindings, ComponentShare, Matrix, RunCount};
use tracewhy_model::{Component, Direction, Notation, counted};

/// The component that goes wrong first in the most failures, of those that go with failure at all.
fn leader(matrix: &Matrix) -> Option<&ComponentShare> {
    let goes_with_failure = |wrong: RunCount, fine: RunCount| match (wrong.passed, fine.passed) {
        (0, 0) => true,
        _ if fine.failed + fine.passed == 0 => wrong.failed > wrong.passed,
        _ => wrong.failed * fine.passed > fine.failed * wrong.passed,
    };
    let mut shares = matrix.components.iter();
    shares.find(|share| share.first_in_failures > 0 && goes_with_failure(share.wrong, share.fine))
}

/// Whether crashes that no wrong step came before outnumber the failures of any component.
fn crashes_lead(matrix: &Matrix) -> bool {
    matrix.unexplained_crashes > leader(matrix).map_or(0, |share| share.first_in_failures)
}

pub(super) fn summary(findings: &AgentFindings, matrix: &Matrix) -> String {
    let (set, failed) = (&findings.sides.candidate, matrix.failed);
    let runs = counted(set.runs, "run");
    let outcome = match (&set.score, failed) {
        (None, 0) => return format!("No baseline, and none of the {runs} has a score."),
        (None, _) => format!("{failed} of {runs} crashed or hit a limit, and none has a score"),
        _ => format!(
            "{failed} of {} failed",
            counted(failed + matrix.passed, "run")
        ),
    };
    let mark = match findings.notation {
        Notation::Percent => String::new(),
        plain => format!(
            ", taking a score {} {} as a pass",
            if findings.direction == Direction::Lower {
                "below"
            } else {
                "above"
            },
            plain.value(matrix.pass_mark)
        ),
    };
    let rest = match leader(matrix) {
        _ if crashes_lead(matrix) => {
            format!(
                " Of those, {} crashed with no wrong step before.",
                matrix.unexplained_crashes
            )
        }
        Some(share) => format!(
            " In {} of them the first thing wrong is {}{}. That is an association, not a proven cause.",
            share.first_in_failures,
            share.component.phrase(),
            (share.tool.as_ref())
                .map_or(String::new(), |it| format!(", most often at {}", it.tool)),
        ),
        None if failed > 0 => " No component is associated with the failures.".to_owned(),
        None => String::new(),
    };
    format!("No baseline: {outcome}{mark}.{rest}")
}

pub(super) fn next_step(matrix: &Matrix) -> Option<String> {
    if crashes_lead(matrix) {
        let step = "Start with the crashes: the reason column of the runs view has the logged reason for each.";
        return Some(step.to_owned());
    }
    let share = leader(matrix)?;
    let tool = share.tool.as_ref().map(|it| it.tool.as_str());
    let named = tool.unwrap_or("each tool");
    let step = match (share.component, tool) {
        (Component::ToolChoice, _) => format!(
            "Check whether the descriptions of {named} and of the tools like it say when each is the right one"
        ),
        (Component::Arguments, _) => format!(
            "Check whether the schema of {named} or the prompt says which values it needs, and in what format"
        ),
        (Component::Plan, _) => format!("Check whether the prompt says when {named} must be called"),
        (Component::Answer, _) => "Check whether the prompt says what the answer must contain".to_owned(),
        (Component::Efficiency, Some(_)) => format!(
            "Check why the agent repeats {named}, and whether the prompt says when to stop or to merge steps"
        ),
        (Component::Efficiency, None) => {
            "Check whether the prompt asks for a short plan with merged steps, and whether the limit is high enough".to_owned()
        }
    };
    Some(format!(
        "{step}. Then run again, with these runs as the baseline."
    ))
}

pub(super) fn needed(
    findings: &AgentFindings,
    failed_without_reference: u64,
    failed: u64,
) -> Option<String> {
    let needed = if findings.sides.candidate.score.is_none() {
        "A score for each run, in the log or in a table beside it."
    } else if 2 * failed_without_reference > failed {
        "Expected calls for each task, or repeats of which some pass. Most failed runs have nothing \
         to be compared with, so their tool choice and plan cannot be judged."
    } else {
        return None;
    };
    Some(needed.to_owned())
}
