//! A few runs of both sides that are compared with one another, and relabelled together.

use std::io;
use std::ops::{BitAnd, BitOr, Not, Range};
use std::sync::LazyLock;

use tracewhy_model::Side;
use tracewhy_model::run::{Ending, Run};
use tracewhy_stats::Stratum;
use tracewhy_summary::Runs;

use crate::scores::Scale;

/// The most runs in a block. Every pair in it is aligned, so this keeps many repeats linear.
pub(super) const WIDTH: usize = 8;
/// The most candidate runs in a block.
pub(super) const CANDIDATES: usize = WIDTH / 2;
/// Scores closer than this are the same. The claims' queries use it too.
pub(super) const SAME_SCORE: f64 = 1e-9;

/// A set of ordered pairs of a block's runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Pairs(u64);

impl Pairs {
    pub(super) fn of(run: usize, reference: usize) -> Self {
        Self(1 << (run * WIDTH + reference))
    }

    fn all(holds: impl Fn(usize, usize) -> bool) -> Self {
        let pairs = (0..WIDTH * WIDTH).filter(|bit| holds(bit / WIDTH, bit % WIDTH));
        Self(pairs.fold(0, |bits, bit| bits | 1 << bit))
    }

    pub(super) fn has(self, run: usize, reference: usize) -> bool {
        self.0 & Self::of(run, reference).0 != 0
    }

    pub(super) fn count(self) -> u64 {
        self.0.count_ones().into()
    }

    /// With each pair also the other way round.
    pub(super) fn both_ways(self) -> Self {
        let (mut left, mut all) = (self.0, self);
        while left != 0 {
            let bit = left.trailing_zeros() as usize;
            all = all | Self::of(bit % WIDTH, bit / WIDTH);
            left &= left - 1;
        }
        all
    }
}

impl BitOr for Pairs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Pairs {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for Pairs {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}

/// By the number of runs and of candidates: for each way to choose the candidates, the pairs of a
/// candidate and a baseline run. The true labelling comes last.
static LABELLINGS: LazyLock<Vec<Vec<Vec<Pairs>>>> = LazyLock::new(|| {
    let ways = |runs: usize, candidates: usize| {
        let chosen = (0_u32..1 << runs).filter(|set| set.count_ones() as usize == candidates);
        let across = |set: u32| Pairs::all(|i, j| j < runs && set >> i & 1 > set >> j & 1);
        chosen.map(across).collect()
    };
    let by_candidates = |runs| (0..=CANDIDATES).map(|count| ways(runs, count)).collect();
    (0..=WIDTH).map(by_candidates).collect()
});

#[derive(Debug)]
pub(super) struct Block {
    /// Indexes of runs: the baseline's, then the candidate's.
    pub runs: Vec<usize>,
    baseline: usize,
    /// Whether the tests use it. They do not if it shares runs or tasks with a block that they use.
    pub tested: bool,
    /// The pairs whose first run did worse.
    pub worse: Pairs,
    /// The pairs whose first run failed.
    pub failing: Pairs,
    outcomes: Vec<Option<f64>>,
    /// For each candidate run, how it fared against the baseline.
    pub run_outcomes: Vec<RunOutcome>,
}

/// How a candidate run fared against the baseline's mean on its task.
#[derive(Debug, Clone, Copy)]
pub(super) struct RunOutcome {
    /// It crashed, or scored below that mean.
    pub harmed: bool,
    /// The baseline had something to lose.
    pub at_risk: bool,
    /// Whatever the baseline did.
    pub failed: bool,
}

/// How much lower candidate runs score than baseline runs, summed over some pairs of them.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Loss {
    pub sum: f64,
    /// The pairs, counted so that those of one candidate run make 1.
    pub weight: f64,
}

impl Loss {
    pub(super) fn plus(self, other: Self, factor: f64) -> Self {
        Self {
            sum: self.sum + factor * other.sum,
            weight: self.weight + factor * other.weight,
        }
    }

    pub(super) fn mean(self) -> f64 {
        self.sum / self.weight.max(SAME_SCORE)
    }
}

impl Block {
    pub(super) fn baseline(&self) -> Range<usize> {
        0..self.baseline
    }

    pub(super) fn candidate(&self) -> Range<usize> {
        self.baseline..self.runs.len()
    }

    pub(super) fn load(&self, runs: &Runs) -> io::Result<Vec<Run>> {
        self.runs
            .iter()
            .map(|&index| runs.load_bare(index))
            .collect()
    }

    /// How many of `pairs` set a candidate against a baseline run, and how many could have.
    pub(super) fn stratum(&self, pairs: Pairs) -> Stratum {
        let labellings = &LABELLINGS[self.runs.len()][self.candidate().len()];
        let count = |&across: &Pairs| (pairs & across).0.count_ones();
        Stratum::new(
            labellings.last().map_or(0, count),
            labellings.iter().map(count),
        )
    }

    /// The loss over those of `pairs` that set a candidate against a baseline run.
    pub(super) fn loss(&self, pairs: Pairs) -> Loss {
        let weight = 1.0 / self.baseline as f64;
        let across = self
            .candidate()
            .flat_map(|i| self.baseline().map(move |j| (i, j)));
        let falls = across
            .filter(|&(i, j)| pairs.has(i, j))
            .filter_map(|(i, j)| Some(self.outcomes[j]? - self.outcomes[i]?));
        falls.fold(Loss::default(), |all, fall| Loss {
            sum: all.sum + fall * weight,
            weight: all.weight + weight,
        })
    }

    /// The runs that show a divergence, as bits. A candidate is set against the baseline's runs. A
    /// baseline run is against the candidate's or, if the divergence holds both ways, its own
    /// repeats. It must show against most of those runs, or against any if they do not differ so
    /// themselves.
    pub(super) fn exposed(&self, pairs: Pairs, is_mutual: bool) -> u8 {
        let shows = |&run: &usize| {
            let side = match run < self.baseline && !is_mutual {
                true => self.candidate(),
                false => self.baseline(),
            };
            let others = side.clone().filter(|&other| other != run);
            let against = |run| side.clone().filter(|&other| pairs.has(run, other)).count();
            let agree = side.clone().all(|other| against(other) == 0);
            2 * against(run) > others.count() || (against(run) > 0 && agree)
        };
        let counted = if self.tested {
            0..self.runs.len()
        } else {
            self.candidate()
        };
        counted.filter(shows).fold(0, |bits, run| bits | 1 << run)
    }
}

/// Divides the runs into blocks: within each task if the sides are paired, and else across tasks.
pub(super) fn blocks(runs: &Runs, scale: Scale) -> Vec<Block> {
    let builder = BlockBuilder {
        runs,
        scale,
        worst: scale.direction().sign() * scale.worst(),
    };
    let mut blocks = Vec::new();
    if runs.are_paired() {
        for task in runs.tasks().iter().filter(|task| task.is_paired()) {
            let sides =
                [&task.baseline, &task.candidate].map(|side| side.clone().collect::<Vec<_>>());
            let mean = builder.mean(task.baseline.clone());
            blocks.extend(builder.blocks(&sides[0], &sides[1], mean));
        }
        return blocks;
    }
    let [baseline, candidate] = [Side::Baseline, Side::Candidate].map(|side| {
        let tasks = runs.tasks().iter();
        Vec::from_iter(tasks.filter_map(|task| task.side(side).next()))
    });
    let all = 0..runs.entries().len();
    let mean = builder.mean(all.filter(|&run| runs.entries()[run].side == Side::Baseline));
    let repeats: Vec<_> = runs
        .tasks()
        .iter()
        .flat_map(|t| t.candidate.clone().skip(1))
        .collect();
    blocks.extend(builder.blocks(&baseline, &candidate, mean));
    let untested = |block| Block {
        tested: false,
        ..block
    };
    blocks.extend(builder.blocks(&baseline, &repeats, mean).map(untested));
    blocks
}

struct BlockBuilder<'a> {
    runs: &'a Runs,
    scale: Scale<'a>,
    /// The merit of a crash that has no score.
    worst: f64,
}

impl BlockBuilder<'_> {
    fn mean(&self, runs: impl Iterator<Item = usize>) -> Option<f64> {
        let scores = runs.filter_map(|run| self.scale.merit(&self.runs.entries()[run].head));
        let (sum, count) = scores.fold((0.0, 0), |(sum, count), score| (sum + score, count + 1));
        (count > 0).then(|| sum / f64::from(count))
    }

    fn outcome(&self, run: usize) -> Option<f64> {
        let head = &self.runs.entries()[run].head;
        let crash = (head.ending == Ending::Crashed).then_some(self.worst);
        self.scale.merit(head).or(crash)
    }

    fn has_failed(&self, run: usize) -> bool {
        self.scale.has_passed(&self.runs.entries()[run].head) == Some(false)
    }

    fn run_outcome(&self, run: usize, mean: Option<f64>) -> RunOutcome {
        let head = &self.runs.entries()[run].head;
        let is_lower = self
            .scale
            .merit(head)
            .zip(mean)
            .is_some_and(|(s, m)| s < m - SAME_SCORE);
        RunOutcome {
            harmed: is_lower || head.ending == Ending::Crashed,
            failed: self.has_failed(run),
            at_risk: self.outcome(run).is_some()
                && mean.is_some_and(|mean| mean > self.worst + SAME_SCORE),
        }
    }

    fn blocks(
        &self,
        baseline: &[usize],
        candidate: &[usize],
        mean: Option<f64>,
    ) -> impl Iterator<Item = Block> {
        let count = candidate.len().div_ceil(CANDIDATES) * usize::from(!baseline.is_empty());
        (0..count).map(move |index| {
            let ours: Vec<_> = candidate
                .iter()
                .skip(index)
                .step_by(count)
                .copied()
                .collect();
            let theirs = baseline.iter().skip(index % baseline.len()).step_by(count);
            let mut runs: Vec<_> = theirs.take(WIDTH - ours.len()).copied().collect();
            runs.extend(&ours);
            let outcomes: Vec<_> = runs.iter().map(|&run| self.outcome(run)).collect();
            let outcome = |run: usize| outcomes.get(run).copied().flatten();
            let is_worse = |i, j| {
                outcome(i)
                    .zip(outcome(j))
                    .is_some_and(|(a, b)| a < b - SAME_SCORE)
            };
            Block {
                baseline: runs.len() - ours.len(),
                tested: index < baseline.len(),
                worse: Pairs::all(is_worse),
                failing: Pairs::all(|i, _| runs.get(i).is_some_and(|&run| self.has_failed(run))),
                run_outcomes: ours
                    .iter()
                    .map(|&run| self.run_outcome(run, mean))
                    .collect(),
                outcomes,
                runs,
            }
        })
    }
}
