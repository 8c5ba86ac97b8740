//! A closer look at a few of the runs that show each divergence: what they say, and what values pass.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use rayon::prelude::*;
use tracewhy_summary::Runs;

use super::detect::{Finding, detect};
use super::divergence_kind::Key;
use super::scan::Scan;
use super::select::Node;
use crate::index::text::{QUOTED, SHORTEST_VALUE, differing_parts, excerpt};
use crate::index::{Call, IndexedRun, Pair};

/// The runs looked at for each divergence.
const SAMPLE: usize = 24;

/// A candidate run beside a baseline run.
#[derive(Debug)]
pub(super) struct SampledPair {
    pub candidate: usize,
    pub baseline: usize,
    pub harmed: bool,
    /// How many calls the baseline run and the candidate run make.
    pub calls: [usize; 2],
    /// By node.
    pub occurrences: BTreeMap<usize, Occurrence>,
    /// By the nodes at either end.
    pub flows: BTreeMap<(usize, usize), Flow>,
}

/// The first place at which a sampled pair shows a divergence.
#[derive(Debug)]
pub(super) struct Occurrence {
    pub step: usize,
    pub against: Option<usize>,
    /// Whether the step is the call that shows it, and not the place of a missing one.
    pub at_call: bool,
    pub tool: String,
    pub detail: String,
    /// The start of the result of the call.
    pub result: Option<String>,
    /// Whether that is all of it, unaltered.
    pub is_whole: bool,
    /// Whether the call had its counterpart's arguments, if it has one.
    pub same_arguments: Option<bool>,
    /// Whether the result repeats an argument's name or value.
    pub echoes_argument: bool,
    /// Whether the result has every word of its counterpart's, in their order.
    pub only_adds: bool,
    /// The baseline's and the candidate's arguments and results, where they differ.
    pub arguments: Option<[String; 2]>,
    pub results: Option<[String; 2]>,
}

/// A value that goes from one step's result into a later step.
#[derive(Debug, Clone)]
pub(super) struct Flow {
    pub value: String,
    /// It does so in the baseline run, and the candidate lacks it.
    pub is_lost: bool,
}

pub(super) fn samples(runs: &Runs, scan: &Scan, nodes: &[Node]) -> io::Result<Vec<SampledPair>> {
    let mut chosen = BTreeSet::new();
    for node in nodes {
        let mut exposed: Vec<_> = scan.exposed(&node.hits).collect();
        exposed.sort_by_key(|run| (!run.harmed, (run.run as u32).reverse_bits()));
        for run in exposed.into_iter().take(SAMPLE) {
            let block = &scan.blocks[run.block];
            let hit = &node.hits[node
                .hits
                .partition_point(|hit| (hit.block as usize) < run.block)];
            let others = block
                .baseline()
                .rev()
                .filter(|&other| hit.pairs.has(run.place, other));
            let best = others.max_by_key(|&other| block.worse.has(run.place, other));
            chosen.extend(best.map(|other| (run.run, block.runs[other], run.harmed)));
        }
    }
    let keys: Vec<_> = nodes.iter().map(|node| node.key).collect();
    chosen
        .into_par_iter()
        .map(|pair| sample(runs, pair, &keys))
        .collect()
}

fn sample(
    runs: &Runs,
    (candidate, baseline, harmed): (usize, usize, bool),
    keys: &[Key],
) -> io::Result<SampledPair> {
    let loaded = [runs.load_bare(candidate)?, runs.load_bare(baseline)?];
    let indexed_runs = IndexedRun::all(&loaded);
    let pair = Pair::new(&indexed_runs[0], &indexed_runs[1]);
    let findings = detect(&pair);
    let first = |(node, key): (usize, &Key)| {
        Some((
            node,
            findings
                .iter()
                .find(|finding| key.includes(finding.key()))?,
        ))
    };
    let firsts: Vec<_> = keys.iter().enumerate().filter_map(first).collect();
    let mut flows = BTreeMap::new();
    for &(from, cause) in &firsts {
        for &(to, effect) in &firsts {
            flows.extend(flow(&pair, cause, effect).map(|flow| ((from, to), flow)));
        }
    }
    Ok(SampledPair {
        candidate,
        baseline,
        harmed,
        calls: [indexed_runs[1].calls.len(), indexed_runs[0].calls.len()],
        occurrences: firsts
            .iter()
            .map(|&(node, it)| (node, occurrence(&pair, it)))
            .collect(),
        flows,
    })
}

/// The run's call at which a finding shows. A missing call has none.
fn call_of<'a>(pair: &Pair<'a>, finding: &Finding<'_>) -> Option<&'a Call<'a>> {
    pair.run
        .call_at(finding.step)
        .filter(|call| call.tool == *finding.tool)
}

fn flow(pair: &Pair<'_>, cause: &Finding<'_>, effect: &Finding<'_>) -> Option<Flow> {
    let ours = call_of(pair, cause);
    let theirs = cause.against.and_then(|step| pair.reference.call_at(step));
    // A value that both results hold was not changed by the cause.
    let lacks = |call: Option<&Call<'_>>, value: &str| {
        !call
            .and_then(|call| call.result)
            .is_some_and(|result| result.contains(value))
    };
    let lost = theirs.zip(effect.against).into_iter();
    let mut lost = lost.flat_map(|(from, to)| pair.reference.passed(from.step, to));
    let is_there = call_of(pair, effect).is_some() || effect.step == pair.run.end();
    let new = ours.filter(|_| is_there).into_iter();
    let mut new = new.flat_map(|from| pair.run.passed(from.step, effect.step));
    let (value, is_lost) = match new.find(|value| lacks(theirs, value)) {
        Some(value) => (value, false),
        None => (lost.find(|value| lacks(ours, value))?, true),
    };
    let value = value.to_owned();
    Some(Flow { value, is_lost })
}

fn occurrence(pair: &Pair<'_>, finding: &Finding<'_>) -> Occurrence {
    let ours = call_of(pair, finding);
    let both = ours.zip(ours.and_then(|call| pair.counterpart(call.step)));
    let parts = |old: Option<&str>, new: Option<&str>| {
        let (old, new) = old.zip(new).filter(|(old, new)| old != new)?;
        Some(differing_parts(old, new, QUOTED))
    };
    let result = ours.and_then(|call| call.result);
    let mut arguments = ours.iter().flat_map(|call| call.arguments());
    let echoes =
        |text: &str| text.len() >= SHORTEST_VALUE && result.is_some_and(|r| r.contains(text));
    Occurrence {
        step: finding.step,
        against: finding.against,
        at_call: ours.is_some(),
        tool: finding.tool.text.clone(),
        detail: finding.detail.text.clone(),
        result: result.map(|result| excerpt(result, 2 * QUOTED)),
        is_whole: result.is_some_and(|result| excerpt(result, 2 * QUOTED) == result),
        same_arguments: both.map(|(ours, theirs)| ours.arguments_hash == theirs.arguments_hash),
        echoes_argument: arguments
            .any(|it| echoes(&it.name.text) || it.parts.iter().any(|part| echoes(&part.value))),
        only_adds: (both.and_then(|(ours, theirs)| ours.result.zip(theirs.result)))
            .is_some_and(|(new, old)| extends(new, old)),
        arguments: both.and_then(|(ours, theirs)| parts(theirs.text, ours.text)),
        results: both.and_then(|(ours, theirs)| parts(theirs.result, ours.result)),
    }
}

fn extends(new: &str, old: &str) -> bool {
    let has_words = old.contains(char::is_alphanumeric);
    let [mut new, mut old] = [new, old].map(|text| {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
    });
    has_words && old.all(|word| new.any(|other| other == word))
}
