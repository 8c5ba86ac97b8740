//! The report of a blame.

mod comparison;
mod steps;

use tracewhy_model::Notation::{Percent, Plain};
use tracewhy_model::counted;
use tracewhy_report::{Format, Grid, Report, plain};

use crate::results::{Blame, BlamedRun, Candidate};

pub use self::comparison::comparison;

/// How many candidates a terminal shows, and the least share of the blame that is worth their lines.
const CANDIDATES: usize = 3;
const LEAST_SCORE: f64 = 0.01;
/// Outside a page, more blamed runs than this are shown only by cause.
const IN_FULL: usize = 3;
const GROUPS: usize = 15;
/// The most runs on a page, and how many runs of a group it names.
const MOST_RUNS: usize = 50;
const NAMED: usize = 5;

/// Lays out a blame. A page draws the runs that have their graph.
pub fn blame_report(blame: &Blame, format: Format) -> Report {
    let (is_page, is_single) = (format == Format::Html, blame.runs.len() == 1);
    let blamed = Vec::from_iter(
        blame
            .runs
            .iter()
            .filter(|run| is_single || run.step.is_some()),
    );
    let is_in_full = !is_page && (1..=IN_FULL).contains(&blamed.len());
    let named = |run: &BlamedRun| format!("{}: {}", name(run), run.summary);
    let summary = match blamed[..] {
        [run] if is_single && !is_page => &run.summary,
        [run, ..] if is_in_full => &named(run),
        _ => &blame.summary,
    };
    let mut report = Report::new("blame", summary, &blame.warnings);
    report.footer = "Arrows run from a step to those that depend on it. A step's blame is an estimate from signals in the log; no step was replayed.";
    if is_in_full {
        for (index, run) in blamed.iter().enumerate() {
            if index > 0 {
                report.card("", "").paragraph(&named(run));
            }
            candidates(&mut report, run, CANDIDATES / blamed.len(), LEAST_SCORE);
        }
        return report;
    }
    let groups = groups(blame, format.pick(1, 1, NAMED)).filter(|_| !is_single);
    let has_groups = groups.is_some();
    report.section("Failures by cause", "");
    report.table(groups.map(|grid| grid.top(format.pick(GROUPS, GROUPS, usize::MAX))));
    if is_page {
        report.section(if is_single { "" } else { "Runs" }, "");
        for (index, run) in blamed.iter().take(MOST_RUNS).enumerate() {
            match is_single {
                true => report.card(&name(run), ""),
                false => report.card(&named(run), "").foldable(false),
            };
            candidates(&mut report, run, usize::MAX, 0.0);
            steps::draw(&mut report, run, index);
        }
        report.more(blamed.len(), MOST_RUNS);
    } else if has_groups {
        report.paragraph("For one run, add --task ID. For all of them, add --json or --html FILE.");
    }
    report
}

/// Each run's repair prompt, as it would be sent.
pub fn prompt_text(blame: &Blame) -> String {
    let prompts = blame.runs.iter().filter_map(|run| run.prompt.as_ref());
    let lines = prompts.flat_map(|prompt| {
        [prompt.system.as_str(), ""]
            .into_iter()
            .chain(prompt.user.lines())
            .chain([""])
    });
    lines
        .map(|line| format!("{}\n", tracewhy_io::ci::defuse(&plain(line))))
        .collect()
}

/// The first candidate and up to `most` in all that score `least` or more, and then the facts.
fn candidates(report: &mut Report, run: &BlamedRun, most: usize, least: f64) {
    let shown = run.candidates.iter().enumerate().take(most);
    for (_, candidate) in shown.filter(|(rank, candidate)| *rank == 0 || candidate.score >= least) {
        let quoted = (!candidate.text.is_empty()).then(|| format!("> {}", candidate.text));
        report
            .heading(&heading(candidate))
            .code(Vec::from_iter(quoted))
            .list([candidate.reason.clone()]);
    }
    facts(report, run);
}

/// For each group: its cause, its component, its size and its first `named` runs.
fn groups(blame: &Blame, named: usize) -> Option<Grid> {
    let rows = blame.groups.iter().map(|group| {
        let runs = group.runs.iter().map(|&run| &blame.runs[run]);
        let example =
            |run: &BlamedRun| format!("{} at {}", name(run), run.step.unwrap_or_default());
        vec![
            group.cause.replace('_', " "),
            group.component.clone(),
            counted(group.runs.len() as u64, "run"),
            Vec::from_iter(runs.take(named).map(example)).join(", "),
        ]
    });
    Grid::of_cells(&["Cause", "At", "Failed", "Such as"], rows).map(Grid::of_prose)
}

/// Ascending steps, with runs of them as ranges.
fn ranges(steps: &[u32]) -> String {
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

fn name(run: &BlamedRun) -> String {
    match &run.trial {
        Some(trial) => format!("{} (trial {trial})", run.id),
        None => run.id.clone(),
    }
}

fn heading(candidate: &Candidate) -> String {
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
fn facts(report: &mut Report, run: &BlamedRun) {
    if !run.region.is_empty() {
        let [part, whole] = [run.tokens.region, run.tokens.whole];
        let share = Percent.value(part / whole.max(f64::MIN_POSITIVE));
        let size = format!(
            "{share} of the run ({} of {})",
            Plain.value(part),
            Plain.value(whole)
        );
        report.fact("Redo", format!("{}: {size}", ranges(&run.region)));
    }
    if let Some(repair) = &run.wm_sar {
        let [before, after] =
            Plain.pair([repair.before, repair.after].map(|it| it.spectral_radius));
        report.fact(
            "Stability",
            format!("the spectral radius goes from {before} to {after}; above 1, error grows"),
        );
    }
    if let Some(decision) = &run.repair {
        report.fact(
            "LLM's root",
            format!("step {}: {}", decision.root_step, decision.why),
        );
        report.fact(
            "LLM's change",
            format!("{} Then redo {}.", decision.change, ranges(&decision.redo)),
        );
    }
    if let Some(prompt) = &run.prompt {
        let counted = run.repair.iter().map(|it| {
            format!(
                "; the server counted {} in and {} out",
                it.input_tokens, it.output_tokens
            )
        });
        let (sent, whole) = (prompt.tokens, prompt.whole_trace_tokens);
        report.fact(
            "Prompt",
            format!(
                "about {sent} tokens, against {whole} for the whole trace{}",
                String::from_iter(counted)
            ),
        );
    }
    if run.llm_error.is_some() {
        report.fact("LLM", "it failed, so its part is missing".to_owned());
    }
}
