//! How often two sets of runs of one agent are called worse or better.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tracewhy_agents::{Grouping, Scores, compare_scores};
use tracewhy_explain::Verdict;
use tracewhy_model::run::{Ending, Run};

use crate::outcome::check::{collect, run};

const TRIALS: usize = 500;

#[derive(Debug, Clone, Copy)]
struct Suite {
    tasks: usize,
    repeats: [usize; 2],
    /// The share of runs that crash, hit a limit or get no score.
    mishaps: f64,
    /// The tasks of one cluster share much of their luck.
    cluster_size: usize,
    is_graded: bool,
    is_paired: bool,
}

const PLAIN: Suite = Suite {
    tasks: 50,
    repeats: [1, 1],
    mishaps: 0.0,
    cluster_size: 1,
    is_graded: false,
    is_paired: true,
};

impl Suite {
    fn side(self, random: &mut StdRng, side: usize, rates: &[f64]) -> Vec<Run> {
        let first = if self.is_paired { 0 } else { side * self.tasks };
        let shared: Vec<f64> = rates.iter().map(|_| random.random()).collect();
        let attempt = |index: usize| {
            let task = first + index % self.tasks;
            let cluster = task / self.cluster_size;
            let luck = match self.cluster_size > 1 && random.random_bool(0.7) {
                true => shared[cluster],
                false => random.random(),
            };
            let rate = rates[cluster];
            let mut run = run(
                task,
                if self.is_graded {
                    rate * luck
                } else {
                    f64::from(luck < rate)
                },
            );
            run.head
                .fields
                .insert("cluster".into(), cluster.to_string());
            if random.random_bool(self.mishaps) {
                let endings = [Ending::Crashed, Ending::Finished, Ending::Limit];
                run.head.ending = endings[random.random_range(0..3)];
                run.head.score = None;
            }
            run
        };
        (0..self.tasks * self.repeats[side]).map(attempt).collect()
    }

    fn compare(self, random: &mut StdRng) -> Scores {
        let rates: Vec<f64> = (0..2 * self.tasks).map(|_| random.random()).collect();
        let runs = collect([0, 1].map(|side| self.side(random, side, &rates)));
        let cluster = (self.cluster_size > 1).then(|| "cluster".to_owned());
        let scores = compare_scores(
            &runs,
            &Grouping {
                cluster,
                by: vec![],
            },
        );
        scores.expect("the field is there")
    }
}

#[test]
fn one_agent_differs_from_itself_at_most_one_time_in_twenty() {
    let mut random = StdRng::seed_from_u64(4);
    let mut all = Vec::new();
    for suite in [
        PLAIN,
        Suite {
            tasks: 300,
            mishaps: 0.1,
            ..PLAIN
        },
        Suite {
            repeats: [2, 2],
            ..PLAIN
        },
        Suite {
            tasks: 30,
            repeats: [3, 1],
            ..PLAIN
        },
        Suite {
            tasks: 14,
            is_graded: true,
            ..PLAIN
        },
        Suite {
            mishaps: 0.2,
            ..PLAIN
        },
        Suite {
            repeats: [2, 2],
            mishaps: 0.1,
            is_graded: true,
            ..PLAIN
        },
        Suite {
            tasks: 80,
            cluster_size: 5,
            ..PLAIN
        },
        Suite {
            is_paired: false,
            mishaps: 0.2,
            ..PLAIN
        },
        Suite {
            is_paired: false,
            cluster_size: 5,
            ..PLAIN
        },
    ] {
        let alarms = (0..TRIALS)
            .filter(|_| {
                matches!(
                    suite.compare(&mut random).verdict,
                    Verdict::Worse | Verdict::Better
                )
            })
            .count();
        println!("{suite:?}: {alarms} of {TRIALS}");
        // 5%, and two standard errors of the simulation.
        assert!(alarms <= 35, "{suite:?}: {alarms}");
        all.push(alarms);
    }
    assert!(
        20 * all.iter().sum::<usize>() <= all.len() * TRIALS,
        "{all:?}"
    );
}
