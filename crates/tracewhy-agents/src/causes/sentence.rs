//! The answer in a sentence, and what limits it.

use tracewhy_model::{Explanation, RootCause, Standing, Verdict};

use super::diagnosis::Diagnosis;
use super::tell::Teller;

/// The sentence about the score, followed by the first cause or the plainest difference.
pub(super) fn summary(
    scores: &str,
    explanation: &Explanation,
    diagnosis: &Diagnosis<'_>,
    teller: &Teller<'_>,
) -> String {
    let scores = match (explanation.verdict, scores.split_once(':')) {
        (Verdict::Changed, Some((_, rest))) => format!("Changed:{rest}"),
        _ => scores.to_owned(),
    };
    let finding = |cause: &RootCause| {
        cause
            .exposure
            .as_ref()
            .map(|it| it.finding.clone())
            .unwrap_or_default()
    };
    let differences = explanation
        .agents
        .iter()
        .flat_map(|agents| &agents.differences);
    let has_calls = diagnosis.runs.entries().iter().any(|entry| entry.calls > 0);
    let mut metrics = explanation.agents.iter().flat_map(|it| &it.metrics);
    let has_fallen =
        metrics.any(|it| it.outcome.effect.standing == Standing::Established && it.harm() > 0.0);
    let rest = match (
        explanation.verdict,
        explanation.root_causes.first(),
        differences.into_iter().next(),
    ) {
        (Verdict::Worse, Some(cause), _) if cause.reaches_users && diagnosis.lacks_contrast() => {
            format!(
                " It may start where {}, but too few runs are without that to rule out another change.",
                finding(cause)
            )
        }
        (Verdict::Worse, Some(cause), _) if cause.reaches_users => {
            match (teller.rival(), diagnosis.partial()) {
                (Some(rival), _) => format!(
                    " It may start where {}, but harm shows only when, later, {rival}.",
                    finding(cause)
                ),
                (None, Some([some, all])) => {
                    format!(
                        " In {some} of the {all} runs that did worse, it starts where {}.",
                        finding(cause)
                    )
                }
                (None, None) => format!(" It starts where {}.", finding(cause)),
            }
        }
        (_, Some(cause), _) if cause.reaches_users => {
            format!(" But runs do score worse where {}.", finding(cause))
        }
        (_, Some(cause), _) if !diagnosis.has_outcomes() => {
            format!(" In the candidate {}.", finding(cause))
        }
        (Verdict::Worse, Some(cause), _) if has_fallen => format!(
            " No divergence is shown to account for it, though in the candidate {}.",
            finding(cause)
        ),
        (_, Some(cause), _) => {
            format!(
                " In the candidate {}, with no harm to the score established.",
                finding(cause)
            )
        }
        (Verdict::Worse, None, _) if has_calls => " No one divergence accounts for it.".to_owned(),
        (Verdict::Worse, None, _) => " The logs hold no tool calls that could show why.".to_owned(),
        (Verdict::Changed, None, Some(difference)) => {
            format!(" In the candidate {}.", difference.finding)
        }
        _ => String::new(),
    };
    let earlier = teller.forerunner().map_or(String::new(), |finding| {
        format!(" Before that, {finding}, which shows no harm alone.")
    });
    format!("{scores}.{rest}{earlier}")
}
