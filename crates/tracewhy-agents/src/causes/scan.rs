//! One pass over all blocks, which keeps only where each divergence shows.

use std::collections::BTreeMap;
use std::io;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use tracewhy_summary::Runs;

use super::block::{Block, CANDIDATES, Pairs, WIDTH, blocks};
use super::detect::{Finding, detect};
use super::divergence_kind::{DivergenceKind, Key, Scope};
use crate::index::{IndexedRun, Pair};
use crate::scores::Scale;

/// Blocks scanned at a time, so that their results are not held twice.
const BATCH: usize = 1024;
/// A tool has state if a repeated call gets another result in this share of the runs that repeat one.
const STATEFUL_SHARE: f64 = 0.2;
/// After this many calls, a wording that a tool has not returned is unusual for it.
const WELL_KNOWN: u64 = 10;

/// Where a divergence shows in one block.
#[derive(Debug, Clone, Copy)]
pub(super) struct Hit {
    pub block: u32,
    pub pairs: Pairs,
    /// The runs that show it, as bits.
    pub exposed: u8,
    /// For each exposed candidate run, the first step at which it shows.
    pub steps: [u32; CANDIDATES],
}

/// One candidate run that shows a divergence.
#[derive(Debug, Clone, Copy)]
pub(super) struct Exposed {
    pub block: usize,
    /// Its place in the block.
    pub place: usize,
    pub run: usize,
    pub step: u32,
    pub harmed: bool,
}

pub(super) struct Scan {
    pub blocks: Vec<Block>,
    /// In order of key, then block.
    hits: Vec<(Key, Hit)>,
    tools: BTreeMap<u64, Tool>,
}

#[derive(Debug, Default)]
struct Tool {
    name: String,
    /// The baseline's calls to it, and the wordings of their results.
    calls: u64,
    wordings: HashSet<u64>,
    /// The baseline runs that repeat a call to it.
    repeating: u32,
    /// Those of them in which the result changes.
    changing: u32,
}

/// What one block shows of one divergence.
pub(super) struct Seen<'a> {
    pub finding: Finding<'a>,
    pub pairs: Pairs,
    pub steps: [u32; WIDTH],
}

/// Compares every run of a block with every other.
pub(super) fn observe<'a>(
    block: &Block,
    indexed_runs: &'a [IndexedRun<'a>],
    paired: bool,
) -> Vec<Seen<'a>> {
    let mut seen = HashMap::<Key, Seen<'_>>::default();
    for (i, run) in indexed_runs.iter().enumerate() {
        for (j, reference) in indexed_runs.iter().enumerate().filter(|&(j, _)| j != i) {
            let findings = detect(&Pair::new(run, reference));
            for finding in findings
                .into_iter()
                .filter(|finding| paired || finding.kind.scope == Scope::AnyTask)
            {
                let entry = seen.entry(finding.key()).or_insert(Seen {
                    finding,
                    pairs: Pairs::default(),
                    steps: [u32::MAX; WIDTH],
                });
                entry.pairs = entry.pairs | Pairs::of(i, j);
                if block.baseline().contains(&i) || block.baseline().contains(&j) {
                    entry.steps[i] = entry.steps[i].min(finding.step as u32);
                }
            }
        }
    }
    let mut seen: Vec<_> = seen.into_values().collect();
    seen.sort_unstable_by_key(|seen| seen.finding.key());
    seen
}

impl Scan {
    pub(super) fn new(runs: &Runs, scale: Scale) -> io::Result<Self> {
        let (blocks, paired) = (blocks(runs, scale), runs.are_paired());
        let (mut hits, mut tools) = (Vec::new(), BTreeMap::<u64, Tool>::new());
        for start in (0..blocks.len()).step_by(BATCH) {
            let batch = (start..blocks.len().min(start + BATCH)).into_par_iter();
            let scanned = batch.map(|index| scan_block(runs, &blocks[index], index as u32, paired));
            for (its_hits, its_tools) in scanned.collect::<io::Result<Vec<_>>>()? {
                hits.extend(its_hits);
                for (hash, tool) in its_tools {
                    let all = tools.entry(hash).or_default();
                    all.calls += tool.calls;
                    all.wordings.extend(tool.wordings);
                    all.repeating += tool.repeating;
                    all.changing += tool.changing;
                    all.name = tool.name;
                }
            }
        }
        hits.par_sort_unstable_by_key(|(key, hit)| (*key, hit.block));
        Ok(Self {
            blocks,
            hits,
            tools,
        })
    }

    /// Applies `test` to every divergence at every tool and detail, and to their pools.
    pub(super) fn each<T: Send>(&self, test: impl Fn(Key, &[Hit]) -> Option<T> + Sync) -> Vec<T> {
        let mut judged = Vec::new();
        for of_kind in self.hits.chunk_by(|a, b| a.0.kind == b.0.kind) {
            let mut groups = BTreeMap::<Key, Vec<&[(Key, Hit)]>>::new();
            for group in of_kind.chunk_by(|a, b| a.0 == b.0) {
                let key = group[0].0;
                let pools = key.kind.pools.iter().map(|&pool| key.pooled(pool));
                for key in pools.chain([key]) {
                    groups.entry(key).or_default().push(group);
                }
            }
            groups.retain(|key, members| members.len() > 1 || !key.is_pool());
            let groups: Vec<_> = groups.into_iter().collect();
            let one = |(key, members): &(Key, Vec<&[(Key, Hit)]>)| {
                test(*key, &merge(members.iter().copied().flatten()))
            };
            judged.par_extend(groups.par_iter().filter_map(one));
        }
        judged
    }

    /// Where a divergence, or any divergence of a pool, shows.
    pub(super) fn hits(&self, key: Key) -> Vec<Hit> {
        merge(
            self.of_kind(key.kind)
                .iter()
                .filter(|(member, _)| key.includes(*member)),
        )
    }

    /// The divergences of a pool, each with where it shows.
    pub(super) fn members(&self, key: Key) -> impl Iterator<Item = (Key, Vec<Hit>)> {
        let groups = self.of_kind(key.kind).chunk_by(|a, b| a.0 == b.0);
        let included = groups.filter(move |group| key.includes(group[0].0));
        included.map(|group| (group[0].0, merge(group)))
    }

    fn of_kind(&self, kind: DivergenceKind) -> &[(Key, Hit)] {
        let start = self.hits.partition_point(|(key, _)| key.kind < kind);
        &self.hits[start..self.hits.partition_point(|(key, _)| key.kind <= kind)]
    }

    /// The candidate runs that show a divergence, in order.
    pub(super) fn exposed<'a>(&'a self, hits: &'a [Hit]) -> impl Iterator<Item = Exposed> + 'a {
        hits.iter().flat_map(|hit| {
            let block = &self.blocks[hit.block as usize];
            let places = block.candidate().enumerate();
            places
                .filter(|(_, place)| hit.exposed >> place & 1 == 1)
                .map(|(nth, place)| Exposed {
                    block: hit.block as usize,
                    place,
                    run: block.runs[place],
                    step: hit.steps[nth],
                    harmed: block.run_outcomes[nth].harmed,
                })
        })
    }

    /// The name of a tool or an agent.
    pub(super) fn name(&self, tool: u64) -> &str {
        self.tools.get(&tool).map_or("", |tool| &tool.name)
    }

    /// Whether the baseline calls a divergence's tools often, and never gets the wording in its
    /// detail.
    pub(super) fn is_unseen(&self, key: Key) -> bool {
        let tools = self
            .members(key)
            .filter_map(|(member, _)| self.tools.get(&member.tool));
        let (calls, is_seen) = tools.fold((0, false), |(calls, is_seen), tool| {
            (
                calls + tool.calls,
                is_seen || tool.wordings.contains(&key.detail),
            )
        });
        calls >= WELL_KNOWN && !is_seen
    }

    /// Whether a tool's results are seen to depend on what was done before.
    pub(super) fn has_state(&self, tool: u64) -> bool {
        self.tools.get(&tool).is_some_and(|tool| {
            tool.changing > 1
                && f64::from(tool.changing) >= STATEFUL_SHARE * f64::from(tool.repeating)
        })
    }
}

type Scanned = (Vec<(Key, Hit)>, HashMap<u64, Tool>);

fn scan_block(runs: &Runs, block: &Block, index: u32, paired: bool) -> io::Result<Scanned> {
    let loaded = block.load(runs)?;
    let indexed_runs = IndexedRun::all(&loaded);
    let mut tools = HashMap::<u64, Tool>::default();
    for (place, indexed) in indexed_runs.iter().enumerate() {
        for label in indexed
            .calls
            .iter()
            .map(|call| &call.tool)
            .chain([&indexed.agent])
        {
            tools.entry(label.hash).or_insert_with(|| Tool {
                name: label.text.clone(),
                ..Tool::default()
            });
        }
        if block.baseline().contains(&place) {
            learn(indexed, &mut tools);
        }
    }
    let hit = |seen: Seen<'_>| {
        let exposed = block.exposed(seen.pairs, seen.finding.kind.is_mutual());
        let mut steps = [u32::MAX; CANDIDATES];
        for (nth, place) in block.candidate().enumerate() {
            if exposed >> place & 1 == 1 {
                steps[nth] = seen.steps[place];
            }
        }
        let (block, pairs) = (index, seen.pairs);
        (
            seen.finding.key(),
            Hit {
                block,
                pairs,
                exposed,
                steps,
            },
        )
    };
    Ok((
        observe(block, &indexed_runs, paired)
            .into_iter()
            .map(hit)
            .collect(),
        tools,
    ))
}

/// Notes how the tools behave in a baseline run.
fn learn(indexed: &IndexedRun<'_>, tools: &mut HashMap<u64, Tool>) {
    let mut results = HashMap::default();
    let (mut repeating, mut changing) = (HashSet::default(), HashSet::default());
    for call in indexed.calls.iter().filter(|call| !call.failed) {
        let tool = tools.entry(call.tool.hash).or_default();
        tool.calls += 1;
        tool.wordings.insert(call.wording().hash);
        if let Some(earlier) =
            results.insert((call.tool.hash, call.arguments_hash), call.result_hash())
        {
            tool.repeating += u32::from(repeating.insert(call.tool.hash));
            tool.changing +=
                u32::from(earlier != call.result_hash() && changing.insert(call.tool.hash));
        }
    }
}

/// One hit for each block.
fn merge<'a>(hits: impl IntoIterator<Item = &'a (Key, Hit)>) -> Vec<Hit> {
    let mut hits: Vec<_> = hits.into_iter().map(|(_, hit)| *hit).collect();
    hits.sort_by_key(|hit| hit.block);
    hits.dedup_by(|next, kept| {
        let is_same = next.block == kept.block;
        if is_same {
            kept.pairs = kept.pairs | next.pairs;
            kept.exposed |= next.exposed;
            kept.steps = std::array::from_fn(|nth| kept.steps[nth].min(next.steps[nth]));
        }
        is_same
    });
    hits
}

/// `hits` without the pairs and runs in which `other` shows too.
pub(super) fn without(hits: &[Hit], other: &[Hit]) -> Vec<Hit> {
    let rest = |hit: &Hit| match other.binary_search_by_key(&hit.block, |other| other.block) {
        Ok(found) => Hit {
            pairs: hit.pairs & !other[found].pairs.both_ways(),
            exposed: hit.exposed & !other[found].exposed,
            ..*hit
        },
        Err(_) => *hit,
    };
    hits.iter().map(rest).collect()
}
