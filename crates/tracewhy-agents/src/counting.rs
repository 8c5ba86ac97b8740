//! What the reader should know about how runs were counted and assigned to tasks.

use tracewhy_explain::{Explanation, Tolerances};
use tracewhy_model::{Unchecked, counted};
use tracewhy_summary::{CopyOf, Runs};

/// The runs that were skipped as copies, but may be identical repeats.
pub(crate) fn possible_repeats(runs: &Runs) -> Option<Unchecked> {
    let skipped = runs.with_possible_repeats()?.entries().len() - runs.entries().len();
    Some(Unchecked::new(
        format!("{} in skipped copies", counted(skipped as u64, "run")),
        "a copy cannot be told from an identical repeat without a trial number, a run id or times",
    ))
}

/// Marks the possible repeats as hiding harm if counting them fails a check that otherwise passes.
/// That withholds an all-clear, and leaves every figure as it is without them.
pub(crate) fn judge_repeats(
    repeats: Unchecked,
    without: &Explanation,
    with: &Explanation,
) -> Unchecked {
    let [without, with] = [without, with].map(|result| result.gate(&Tolerances::default()));
    let mut checks = without.iter().zip(&with);
    repeats.hiding_harm_if(
        checks.any(|(without, with)| without.passed && !with.passed),
        "A trial number in each run if they are repeats, or else the removal of the copies. \
         Counted as repeats, they trip the gate.",
    )
}

/// How runs were told apart and named.
pub(crate) fn warnings(runs: &Runs) -> Vec<String> {
    const IDS: &str = "--field task=KEY or --side-table FILE gives ids";
    let naming = runs.naming();
    let notes = [
        (
            runs.duplicates(),
            "run",
            "given more than once: each counts once".to_owned(),
        ),
        (
            naming.by_prompt,
            "run",
            format!("without a task id: the first user message names the task; {IDS}"),
        ),
        (
            naming.unnamed,
            "run",
            format!("without a task id or a user message: each is a task of its own; {IDS}"),
        ),
    ];
    let note =
        |(count, noun, what)| (count > 0).then(|| format!("{} {what}", counted(count, noun)));
    let copies = runs.copies().first().map(|CopyOf { copy, original }| {
        let more = match runs.copies().len() - 1 {
            0 => String::new(),
            more => format!(", like {}", counted(more as u64, "other path")),
        };
        format!("{copy}: skipped{more}: it holds the runs of {original} again; true repeats need a trial number")
    });
    copies
        .into_iter()
        .chain(notes.into_iter().filter_map(note))
        .collect()
}
