//! What holds for any seed.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tracewhy_rca::results::{FaultType, LabelVerdict};

use crate::rca::check::{check_shape, label};
use crate::rca::sim::{Fault, Plan};

const SERVICES: [&str; 9] = [
    "web", "hub", "store", "ads", "orders", "pay", "bank", "ship", "mail",
];

#[test]
fn a_fault_that_was_never_planted_has_no_path_however_the_load_drifts() {
    let mut paths = 0;
    for seed in 0..10 {
        let mut random = StdRng::seed_from_u64(seed);
        let before = Plan {
            seed: 2 * seed,
            traces: 150,
            ..Plan::baseline()
        };
        let mix = [(); 3].map(|()| random.random_range(1..8));
        let after = Plan {
            seed: 2 * seed + 1,
            traces: random.random_range(80..300),
            mix,
            ..Plan::candidate(&[])
        };
        let sides = [before, after].map(|plan| plan.run().summary());
        for _ in 0..10 {
            let service = SERVICES.choose(&mut random).unwrap();
            let fault_type = FaultType::ALL.choose(&mut random).unwrap().name;
            let label = label(&sides, &format!("{service}:{fault_type}"));
            check_shape(&label);
            paths += usize::from(
                label.verdict == LabelVerdict::Attributed || !label.propagation.is_empty(),
            );
        }
    }
    assert!(paths <= 2, "{paths} of 100");
}

#[test]
fn a_graph_hangs_together_whatever_is_planted_and_claimed() {
    let faults = [
        Fault::Slow(40),
        Fault::Network(40),
        Fault::Database(40),
        Fault::Errors(0.5),
        Fault::Down,
        Fault::Empty,
    ];
    let before = Plan {
        traces: 100,
        ..Plan::baseline()
    }
    .run()
    .summary();
    for seed in 0..15 {
        let mut random = StdRng::seed_from_u64(seed);
        let targets: Vec<_> = SERVICES.sample(&mut random, 2).copied().collect();
        let planted: Vec<_> = targets
            .iter()
            .map(|&it| (it, *faults.choose(&mut random).unwrap()))
            .collect();
        let after = Plan {
            seed: 10 + seed,
            traces: 100,
            ..Plan::candidate(&planted)
        };
        let sides = [before.clone(), after.run().summary()];
        for _ in 0..4 {
            let [one, other] = [0, 1].map(|at| {
                format!(
                    "{}:{}",
                    targets[at],
                    FaultType::ALL.choose(&mut random).unwrap().name
                )
            });
            let (forth, back) = (
                label(&sides, &format!("{one} {other}")),
                label(&sides, &format!("{other} {one}")),
            );
            check_shape(&forth);
            assert_eq!((forth.verdict, &forth.stages), (back.verdict, &back.stages));
        }
    }
}
