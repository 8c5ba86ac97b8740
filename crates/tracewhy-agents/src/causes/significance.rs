//! The tests of one divergence: whether the candidate shows it more, and whether it goes with harm.

use std::collections::BTreeSet;
use std::f64::consts::LN_10;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use tracewhy_stats::{
    Rise, Share, clustered_rise, fisher_min_p_value, fisher_rise, stratified_rise,
};
use tracewhy_summary::Runs;

use super::block::{Block, Loss, Pairs, RunOutcome};
use super::scan::{Hit, Scan};

/// How alike the repeats of one task are taken to be, where runs are counted as trials.
const REPEAT_CORRELATION: f64 = 0.5;
/// The level of a test that only qualifies a finding which passed a corrected one.
pub(super) const LENIENT: f64 = 0.05;
/// Runs without the divergence are spared if they lose less than this share of what the others lose.
const SPARED: f64 = 1.0 / 3.0;
/// With fewer runs at risk than this, or a smaller share of them, there is nothing to contrast.
const FEWEST_UNEXPOSED: (u64, f64) = (3, 0.1);
/// Nor is there if the runs with the divergence bear this share of all that is lost.
const NEARLY_ALL_LOSS: f64 = 0.85;
/// Below this, a p-value's decimal places are worked out from its z-score.
const TINY: f64 = 1e-30;
/// How much a deviation counts for beyond its tie to harm, which only breaks ties.
const BY_ITSELF: f64 = 1.0 / 30.0;

/// Candidate runs, and how they fared.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct RunCounts {
    pub runs: u64,
    pub harmed: u64,
    pub failed: u64,
    /// The harmed among those at risk.
    pub risked: Share,
}

impl RunCounts {
    fn add(&mut self, run_outcome: &RunOutcome) {
        self.runs += 1;
        self.harmed += u64::from(run_outcome.harmed);
        self.failed += u64::from(run_outcome.failed);
        self.risked =
            self.risked + Share::new(run_outcome.harmed.into(), run_outcome.at_risk.into());
    }

    pub(super) fn failures(self) -> Share {
        Share::new(self.failed, self.runs)
    }

    fn less(self, part: Self) -> Self {
        Self {
            runs: self.runs - part.runs,
            harmed: self.harmed - part.harmed,
            failed: self.failed - part.failed,
            risked: Share::new(
                self.risked.hits - part.risked.hits,
                self.risked.total - part.risked.total,
            ),
        }
    }
}

/// Whether harm is concentrated in the runs that show a divergence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Focus {
    Concentrated,
    /// Runs without it fare as badly.
    Spread,
    /// Nearly every run shows it.
    Unknown,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Tests {
    /// Candidates show it against the baseline more than any run does against another.
    pub deviation: Rise,
    /// The same, counting only where the run that shows it did worse.
    pub harmful_deviation: Rise,
    /// Where runs differ in it, the candidate is the one that did worse.
    pub harm: Rise,
    /// Of the candidate runs at risk, those that show it are harmed more often.
    pub contrast: Rise,
    /// Of all candidate runs, those that show it fail more often.
    pub failure: Rise,
    /// The pairs that show it, on either side, and those whose run failed. No relabelling changes it.
    pub in_failures: Share,
    pub exposed: RunCounts,
    pub unexposed: RunCounts,
    /// The baseline runs that show it.
    pub in_baseline: u64,
    /// Over the pairs of runs that differ in it, and over the others.
    losses: [Loss; 2],
    /// Divergences that show in the very same pairs have the same, and are one test. One for
    /// `deviation`, and one for `harmful_deviation`.
    pub fingerprints: [u64; 2],
}

impl Tests {
    pub(super) fn focus(&self) -> Focus {
        let (outside, all) = (
            self.unexposed.risked,
            self.exposed.risked + self.unexposed.risked,
        );
        let (count, share) = FEWEST_UNEXPOSED;
        let [with, without] = self.losses;
        if self.contrast.p <= LENIENT {
            Focus::Concentrated
        } else if outside.total < count || (outside.total as f64) < share * all.total as f64 {
            Focus::Unknown
        } else if without.mean() < SPARED * with.mean() {
            Focus::Concentrated
        } else if with.sum > NEARLY_ALL_LOSS * (with.sum + without.sum) && with.sum > 0.0 {
            Focus::Unknown
        } else {
            Focus::Spread
        }
    }

    /// Whether the runs that show it bear less than half of all that is lost.
    pub(super) fn is_partial(&self) -> bool {
        self.losses[0].sum < self.losses[1].sum
    }

    /// How much speaks for it as a cause: mostly its tie to harm, since agents vary harmlessly.
    pub(super) fn weight(&self) -> f64 {
        let places = |rise: Rise| match rise.p < TINY {
            true => (rise.z.powi(2) / 2.0 / LN_10).max(-TINY.log10()),
            false => -rise.p.log10(),
        };
        let tie = places(self.harm) + places(self.contrast);
        let deviation = places(self.deviation).max(places(self.harmful_deviation));
        tie + deviation.min(1.0 + 2.0 * tie) / 2.0 + BY_ITSELF * deviation
    }
}

pub(super) struct Tester<'a> {
    scan: &'a Scan,
    all: RunCounts,
    loss: Loss,
    design_effect: f64,
    dependence: Dependence,
}

/// How the blocks depend on one another.
enum Dependence {
    None,
    /// Each block lies in this cluster.
    Clusters(Vec<usize>),
    /// Blocks are dealt across tasks, of which a cluster has this many on average.
    Mixed(f64),
}

impl<'a> Tester<'a> {
    /// `clusters` has each task's cluster, if tasks are not independent.
    pub(super) fn new(scan: &'a Scan, runs: &Runs, clusters: Option<&[usize]>) -> Self {
        let task_of = |run| {
            runs.tasks()
                .partition_point(|task| task.candidate.end <= run)
        };
        let candidates = scan.blocks.iter().flat_map(|it| &it.runs[it.candidate()]);
        let tasks = BTreeSet::from_iter(candidates.map(|&run| task_of(run)));
        let size = clusters.map_or(1.0, |clusters| {
            let distinct = BTreeSet::from_iter(tasks.iter().map(|&task| clusters[task]));
            tasks.len().max(1) as f64 / distinct.len().max(1) as f64
        });
        let dependence = match clusters {
            None => Dependence::None,
            Some(_) if !runs.are_paired() => Dependence::Mixed(size),
            Some(clusters) => {
                let blocks = scan.blocks.iter();
                Dependence::Clusters(blocks.map(|it| clusters[task_of(it.runs[0])]).collect())
            }
        };
        let mut all = RunCounts::default();
        scan.blocks
            .iter()
            .flat_map(|block| &block.run_outcomes)
            .for_each(|run_outcome| all.add(run_outcome));
        let repeats = all.runs as f64 / tasks.len().max(1) as f64;
        let losses = scan
            .blocks
            .iter()
            .map(|block| block.loss(!Pairs::default()));
        Self {
            scan,
            all,
            loss: losses.fold(Loss::default(), |all, loss| all.plus(loss, 1.0)),
            design_effect: size * (1.0 + (repeats - 1.0).max(0.0) * REPEAT_CORRELATION),
            dependence,
        }
    }

    pub(super) fn test(&self, hits: &[Hit]) -> Tests {
        let (mut exposed, mut in_baseline) = (RunCounts::default(), 0);
        let (mut loss, mut fingerprints) = (Loss::default(), [0_u64; 2]);
        let mut in_failures = Share::default();
        for hit in hits {
            let block = &self.scan.blocks[hit.block as usize];
            let failing = hit.pairs & block.failing;
            in_failures = in_failures + Share::new(failing.count(), hit.pairs.count());
            loss = loss.plus(block.loss(hit.pairs), 1.0);
            for (fingerprint, pairs) in fingerprints
                .iter_mut()
                .zip([hit.pairs, hit.pairs & block.worse])
            {
                if pairs != Pairs::default() {
                    *fingerprint = FixedState::default().hash_one((*fingerprint, hit.block, pairs));
                }
            }
            let shows = |place: &usize| hit.exposed >> place & 1 == 1;
            in_baseline += block.baseline().filter(shows).count() as u64;
            let run_outcomes = block.candidate().zip(&block.run_outcomes);
            run_outcomes
                .filter(|(place, _)| shows(place))
                .for_each(|(_, run_outcome)| exposed.add(run_outcome));
        }
        let unexposed = self.all.less(exposed);
        Tests {
            deviation: self.rise(hits, |pairs, _| pairs),
            harmful_deviation: self.rise(hits, |pairs, block| pairs & block.worse),
            harm: self.rise(hits, |pairs, block| pairs.both_ways() & block.worse),
            contrast: self.contrast(unexposed.risked, exposed.risked),
            failure: self.contrast(unexposed.failures(), exposed.failures()),
            in_failures,
            exposed,
            unexposed,
            in_baseline,
            losses: [loss, self.loss.plus(loss, -1.0)],
            fingerprints,
        }
    }

    /// Whether the second share of runs is the higher.
    pub(super) fn contrast(&self, without: Share, with: Share) -> Rise {
        let [low, high] = [without, with].map(|share| share.deflate(self.design_effect));
        let (rate, sizes) = (
            (low + high).rate(),
            [low, high].map(|share| share.total as f64),
        );
        let variance = rate * (1.0 - rate) * (1.0 / sizes[0] + 1.0 / sizes[1]);
        Rise {
            z: (high.rate() - low.rate()) / variance.sqrt(),
            p: fisher_rise(low, high),
            min_p_value: fisher_min_p_value(low, high),
            excess: (with.rate() - without.rate()) * with.total as f64,
        }
    }

    pub(super) fn candidates(&self) -> u64 {
        self.all.runs
    }

    fn rise(&self, hits: &[Hit], counted: impl Fn(Pairs, &Block) -> Pairs) -> Rise {
        let stratum = |hit: &Hit| {
            let block = &self.scan.blocks[hit.block as usize];
            let pairs = counted(hit.pairs, block);
            (block.tested && pairs != Pairs::default()).then(|| block.stratum(pairs))
        };
        let independent = || stratified_rise(&Vec::from_iter(hits.iter().filter_map(stratum)));
        match &self.dependence {
            Dependence::None => independent(),
            Dependence::Mixed(size) => independent().deflate(*size),
            Dependence::Clusters(clusters) => {
                let clustered = |hit: &Hit| Some((clusters[hit.block as usize], stratum(hit)?));
                clustered_rise(&Vec::from_iter(hits.iter().filter_map(clustered)))
            }
        }
    }
}
