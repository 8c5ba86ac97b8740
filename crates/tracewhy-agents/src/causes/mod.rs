//! Why an agent's score moved: where its runs part ways, and how that reached the answer.

mod block;
mod detect;
mod diagnosis;
mod divergence_kind;
mod links;
mod report;
mod samples;
mod scan;
mod select;
mod sentence;
mod setup;
mod significance;

use std::io;

use diagnosis::Diagnosis;
use rayon::prelude::*;
use report::Reporter;
use tracewhy_explain::{Explanation, Verdict};
use tracewhy_model::{Divergence, Side};
use tracewhy_summary::Runs;

use crate::index::IndexedRun;
use crate::scores::Scale;
use crate::{Scores, counting};

/// Adds to what the scores show where the candidate's runs depart from the baseline's.
pub fn explain_runs(runs: &Runs, mut scores: Scores) -> io::Result<Explanation> {
    let with_repeats = (runs.with_possible_repeats()).zip(scores.with_possible_repeats.take());
    let mut explanation = explain_counted(runs, scores)?;
    if let Some(((all, scores), repeats)) = with_repeats.zip(counting::possible_repeats(runs)) {
        let with_repeats = explain_counted(all, *scores)?;
        let repeats = counting::judge_repeats(repeats, &explanation, &with_repeats);
        explanation.leave_unchecked([repeats]);
    }
    Ok(explanation)
}

fn explain_counted(runs: &Runs, mut scores: Scores) -> io::Result<Explanation> {
    let mut candidates = runs
        .entries()
        .iter()
        .map(|entry| entry.side == Side::Candidate);
    let first = runs.load(candidates.position(|is| is).unwrap_or_default())?;
    let agent = IndexedRun::new(&first).agent.text;
    let diagnosis = Diagnosis::new(runs, &scores)?;
    let reporter = Reporter::new(&diagnosis, &agent);
    let mut explanation = Explanation::default();
    explanation.setup_changes = setup::setup_changes(runs, &agent)?;
    // Harm is told by the scores, so no cause is named from scores that are in question.
    let is_traceable = !(scores.is_outside_agent || scores.findings.is_incomparable);
    if is_traceable {
        (explanation.root_causes, explanation.propagation) =
            reporter.causes(&explanation.setup_changes)?;
        explanation.suspects = reporter.suspects();
    }
    if explanation.root_causes.iter().any(|it| it.reaches_users) {
        scores.doubt_harm();
    }
    let mut findings = scores.findings;
    findings.differences = reporter.differences();
    let deviates = !(explanation.root_causes.is_empty() && findings.differences.is_empty());
    explanation.verdict = match scores.verdict {
        Verdict::NoChange if deviates => Verdict::Changed,
        verdict => verdict,
    };
    explanation.agents = Some(findings);
    explanation.summary = match is_traceable {
        true => sentence::summary(&scores.sentence, &explanation, &diagnosis, &reporter),
        false => format!("{}.", scores.sentence),
    };
    explanation.needed = scores.needed;
    explanation.warnings = scores.warnings;
    explanation.warnings.extend(counting::warnings(runs));
    explanation.leave_unchecked(scores.unchecked);
    Ok(explanation)
}

/// Every divergence that a run shows against the runs that it is compared with, in order of task.
pub fn divergences(runs: &Runs) -> io::Result<Vec<Divergence>> {
    let paired = runs.are_paired();
    let of_block = |block: &block::Block| {
        let loaded = block.load(runs)?;
        let indexed_runs = IndexedRun::all(&loaded);
        let mut rows = Vec::new();
        for scan::Seen {
            finding,
            pairs,
            steps,
        } in scan::observe(block, &indexed_runs, paired)
        {
            let exposed = block.exposed(pairs, finding.kind.is_mutual());
            let places = (0..loaded.len()).filter(|place| exposed >> place & 1 == 1);
            rows.extend(places.map(|place| Divergence {
                run: block.runs[place],
                kind: finding.kind.fault_kind,
                sign: finding.kind.name,
                tool: finding.tool.text.clone(),
                detail: finding.detail.text.clone(),
                step: steps[place],
            }));
        }
        rows.sort_by_key(|row| (row.run, row.step));
        Ok(rows)
    };
    let rows: io::Result<Vec<_>> = block::blocks(runs, Scale::of(runs))
        .par_iter()
        .map(of_block)
        .collect();
    Ok(rows?.concat())
}
