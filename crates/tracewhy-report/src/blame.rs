//! The words and tables of a blame, for the terminal and the page.

use tracewhy_model::Notation::{Percent, Plain};
use tracewhy_model::blame::{Blame, BlamedRun, Candidate};
use tracewhy_model::counted;

/// Ascending steps, with runs of them as ranges.
pub(crate) fn steps(steps: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, _, .., last] => format!("{first}–{last}"),
        _ => run
            .iter()
            .map(u32::to_string)
            .collect::<Vec<_>>()
            .join(", "),
    };
    let ranges: Vec<_> = steps.chunk_by(|a, b| a + 1 == *b).map(range).collect();
    format!(
        "{} {}",
        if steps.len() == 1 { "step" } else { "steps" },
        ranges.join(", ")
    )
}

pub(crate) fn name(run: &BlamedRun) -> String {
    match &run.trial {
        Some(trial) => format!("{} (trial {trial})", run.id),
        None => run.id.clone(),
    }
}

pub(crate) fn heading(candidate: &Candidate) -> String {
    let tool = candidate
        .tool
        .iter()
        .filter(|tool| **tool != candidate.agent);
    let who: Vec<_> = [&candidate.agent]
        .into_iter()
        .chain(tool)
        .map(String::as_str)
        .collect();
    format!(
        "Step {}, {}: {}",
        candidate.step,
        who.join(", "),
        Percent.value(candidate.score)
    )
}

/// What is known beside the candidates, each with its label.
pub(crate) fn facts(run: &BlamedRun) -> Vec<(&'static str, String)> {
    let mut facts = Vec::new();
    if !run.region.is_empty() {
        let [part, whole] = [run.tokens.region, run.tokens.whole];
        let share = Percent.value(part / whole.max(f64::MIN_POSITIVE));
        let size = format!(
            "{share} of the run ({} of {})",
            Plain.value(part),
            Plain.value(whole)
        );
        facts.push(("Redo", format!("{}: {size}", steps(&run.region))));
    }
    if let Some(repair) = &run.wm_sar {
        let [before, after] =
            Plain.pair([repair.before, repair.after].map(|it| it.spectral_radius));
        facts.push((
            "Stability",
            format!("the spectral radius goes from {before} to {after}; above 1, error grows"),
        ));
    }
    if let Some(decision) = &run.repair {
        facts.push((
            "LLM's root",
            format!("step {}: {}", decision.root_step, decision.why),
        ));
        facts.push((
            "LLM's change",
            format!("{} Then redo {}.", decision.change, steps(&decision.redo)),
        ));
    }
    if let Some(prompt) = &run.prompt {
        let counted = run.repair.iter().map(|it| {
            format!(
                "; the server counted {} in and {} out",
                it.input_tokens, it.output_tokens
            )
        });
        let (sent, whole) = (prompt.tokens, prompt.whole_trace_tokens);
        facts.push((
            "Prompt",
            format!(
                "about {sent} tokens, against {whole} for the whole trace{}",
                String::from_iter(counted)
            ),
        ));
    }
    if run.llm_error.is_some() {
        facts.push(("LLM", "it failed, so its part is missing".to_owned()));
    }
    facts
}

/// For each group: its cause, its component, its size and its first runs.
pub(crate) fn groups(blame: &Blame, named: usize) -> impl Iterator<Item = [String; 4]> {
    blame.groups.iter().map(move |group| {
        let runs = group.runs.iter().map(|&run| &blame.runs[run]);
        let example =
            |run: &BlamedRun| format!("{} at {}", name(run), run.step.unwrap_or_default());
        let examples: Vec<_> = runs.take(named).map(example).collect();
        [
            group.cause.replace('_', " "),
            group.component.clone(),
            counted(group.runs.len() as u64, "run"),
            examples.join(", "),
        ]
    })
}
