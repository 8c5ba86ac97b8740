//! The metrics against brute force.

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use tracewhy_workflow::model::{Edge, Metric, Node, Workflow};

use crate::check::{CREDULOUS, compare, compare_with, letters, workflow};

/// Some of `names` steps, listed in a valid order, with random edges.
fn random_graph(random: &mut Random, names: usize, keep: f64, density: f64) -> Workflow {
    let mut kept: Vec<_> = (0..names)
        .filter(|&name| name == 0 || random.random_bool(keep))
        .collect();
    kept.shuffle(random);
    let mut workflow = Workflow::chain(kept.iter().map(|name| format!("s{name}x")));
    let pairs = (0..kept.len()).flat_map(|to| (0..to).map(move |from| Edge::between(from, to)));
    workflow.edges = pairs.filter(|_| random.random_bool(density)).collect();
    workflow
}

fn reaches(workflow: &Workflow, from: usize, to: usize) -> bool {
    let mut leaving = workflow
        .edges
        .iter()
        .filter(|it| it.from == Node::Step(from));
    leaving.any(|it| matches!(it.to, Node::Step(next) if next == to || reaches(workflow, next, to)))
}

fn valid_orders(workflow: &Workflow, done: &[usize]) -> Vec<Vec<usize>> {
    let left: Vec<_> = (0..workflow.steps.len())
        .filter(|it| !done.contains(it))
        .collect();
    if left.is_empty() {
        return vec![done.to_vec()];
    }
    let ready = left
        .iter()
        .filter(|&&step| left.iter().all(|&other| !reaches(workflow, other, step)));
    ready
        .flat_map(|&step| valid_orders(workflow, &[done, &[step]].concat()))
        .collect()
}

#[test]
fn the_structural_metrics_equal_brute_force() {
    let mut random = Random::seed_from_u64(1);
    for round in 0..400 {
        let density = [0.15, 0.4, 0.8][round % 3];
        let [golden, candidate] = [(); 2].map(|()| random_graph(&mut random, 7, 0.85, density));
        let partner = |step: usize| {
            candidate
                .steps
                .iter()
                .position(|it| it.text == golden.steps[step].text)
        };
        let pairs: Vec<_> = (0..golden.steps.len())
            .filter_map(|step| Some((step, partner(step)?)))
            .collect();
        let subsets = (0..1_u32 << pairs.len()).map(|mask| {
            (0..pairs.len())
                .filter(|at| mask >> at & 1 == 1)
                .map(|at| pairs[at])
                .collect::<Vec<_>>()
        });
        let largest = |fits: &dyn Fn((usize, usize), (usize, usize)) -> bool| {
            let fitting = subsets.clone().filter(|set| {
                set.iter()
                    .all(|&one| set.iter().all(|&other| fits(one, other)))
            });
            fitting.map(|set| set.len()).max().unwrap()
        };
        let f1 = |shared: usize| {
            Some(2.0 * shared as f64 / (golden.steps.len() + candidate.steps.len()) as f64)
        };
        let metrics = compare(&golden, &candidate).metrics;

        let induced = largest(&|one, other| {
            reaches(&golden, one.0, other.0) == reaches(&candidate, one.1, other.1)
        });
        assert_eq!(metrics.graph_f1, f1(induced), "{golden:?} {candidate:?}");

        let rising = |order: &Vec<usize>| {
            let listed: Vec<_> = order.iter().filter_map(|&step| partner(step)).collect();
            let mut longest = vec![1; listed.len()];
            for at in 0..listed.len() {
                longest[at] += (0..at)
                    .filter(|&it| listed[it] < listed[at])
                    .map(|it| longest[it])
                    .max()
                    .unwrap_or(0);
            }
            longest.into_iter().max().unwrap()
        };
        assert_eq!(
            metrics.chain_f1,
            f1(valid_orders(&golden, &[]).iter().map(rising).max().unwrap())
        );

        let steps = 0..golden.steps.len();
        let ordered: Vec<_> = steps
            .clone()
            .flat_map(|a| steps.clone().map(move |b| (a, b)))
            .filter(|&(a, b)| reaches(&golden, a, b))
            .collect();
        let sign = |&(a, b): &(usize, usize)| {
            partner(a).zip(partner(b)).map_or(0.0, |(a, b)| {
                f64::from(reaches(&candidate, a, b)) - f64::from(reaches(&candidate, b, a))
            })
        };
        if !ordered.is_empty() {
            assert_eq!(
                metrics.kendall_tau,
                Some(ordered.iter().map(sign).sum::<f64>() / ordered.len() as f64)
            );
        }
    }
}

#[test]
fn workflows_with_nothing_in_common_score_nothing() {
    let metrics = compare(&workflow("a1; b1"), &workflow("c2; d2")).metrics;
    assert_eq!(
        [
            metrics.graph_f1,
            metrics.chain_f1,
            metrics.kendall_tau,
            metrics.bleu,
            metrics.gleu
        ],
        [Some(0.0); 5]
    );
}

#[test]
fn a_search_that_reaches_its_limit_gives_bounds() {
    let mut random = Random::seed_from_u64(2);
    let [golden, candidate] = [(); 2].map(|()| random_graph(&mut random, 400, 1.0, 0.008));
    let found = compare(&golden, &candidate);
    let [least, most] = found.bounds[&Metric::GraphF1];
    assert!(0.0 < least && least < most && most < 1.0 && found.metrics.graph_f1 == Some(least));
}

#[test]
fn bertscore_is_the_f1_of_the_best_cosines() {
    let texts = [
        "stop the app; copy all files; start it",
        "halt the app; start it",
    ];
    let [golden, candidate] = texts.map(|it| {
        it.split([' ', ';'])
            .filter(|it| !it.is_empty())
            .map(letters)
            .collect::<Vec<_>>()
    });
    let mean_best = |ones: &[Vec<f32>], others: &[Vec<f32>]| {
        let cosine = |one: &[f32], other: &[f32]| {
            one.iter()
                .zip(other)
                .map(|(a, b)| f64::from(a * b))
                .sum::<f64>()
        };
        ones.iter()
            .map(|one| others.iter().map(|it| cosine(one, it)).fold(0.0, f64::max))
            .sum::<f64>()
            / ones.len() as f64
    };
    let (recall, precision) = (
        mean_best(&golden, &candidate),
        mean_best(&candidate, &golden),
    );
    let found = compare_with(Some(&CREDULOUS), &workflow(texts[0]), &workflow(texts[1]))
        .metrics
        .bertscore
        .unwrap();
    assert!((found - 2.0 * recall * precision / (recall + precision)).abs() < 1e-4);
}
