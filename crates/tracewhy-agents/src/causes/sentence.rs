//! The answer in a sentence, and what limits it.

use tracewhy_explain::{Explanation, Standing, Verdict};

use super::diagnosis::Diagnosis;
use super::report::Reporter;

/// The sentence about the score, followed by the first cause or the plainest difference.
pub(super) fn summary(
    scores: &str,
    explanation: &Explanation,
    diagnosis: &Diagnosis<'_>,
    reporter: &Reporter<'_>,
) -> String {
    let scores = match (explanation.verdict, scores.split_once(':')) {
        (Verdict::Changed, Some((_, rest))) => format!("Changed:{rest}"),
        _ => scores.to_owned(),
    };
    let cause = explanation.root_causes.first();
    let exposure = cause.and_then(|cause| cause.exposure.as_ref());
    let finding = exposure.map_or("", |exposure| &exposure.finding);
    let mut differences = (explanation.agents.iter()).flat_map(|agents| &agents.differences);
    let has_calls = diagnosis.runs.entries().iter().any(|entry| entry.calls > 0);
    let mut metrics = explanation.agents.iter().flat_map(|it| &it.metrics);
    let has_fallen =
        metrics.any(|it| it.outcome.effect.standing == Standing::Established && it.harm() > 0.0);
    let harms = cause.map(|cause| cause.reaches_users);
    let rest = match (explanation.verdict, harms, differences.next()) {
        (Verdict::Worse, Some(true), _) if diagnosis.lacks_contrast() => format!(
            " It may start where {finding}, but too few runs lack that divergence to rule out another change."
        ),
        (Verdict::Worse, Some(true), _) => match (reporter.rival(), diagnosis.partial()) {
            (Some(rival), _) => {
                format!(" It may start where {finding}, but harm shows only when, later, {rival}.")
            }
            (None, Some([some, all])) => {
                format!(" In {some} of the {all} runs that did worse, it starts where {finding}.")
            }
            (None, None) => format!(" It starts where {finding}."),
        },
        (_, Some(true), _) => format!(" But runs do score worse where {finding}."),
        (_, Some(false), _) if !diagnosis.has_outcomes() => format!(" In the candidate {finding}."),
        (Verdict::Worse, Some(false), _) if has_fallen => {
            format!(" No divergence is shown to account for it, though in the candidate {finding}.")
        }
        (_, Some(false), _) => {
            format!(" In the candidate {finding}, with no harm to the score established.")
        }
        (Verdict::Worse, None, _) if has_calls => {
            " No single divergence accounts for it.".to_owned()
        }
        (Verdict::Worse, None, _) => " The logs hold no tool calls that could show why.".to_owned(),
        (Verdict::Changed, None, Some(difference)) => {
            format!(" In the candidate {}.", difference.finding)
        }
        _ => String::new(),
    };
    let earlier = reporter.earlier_change().map_or(String::new(), |finding| {
        format!(" Before that, {finding}, which does no measurable harm by itself.")
    });
    format!("{scores}.{rest}{earlier}")
}
