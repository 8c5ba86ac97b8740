//! What holds for any workflow, with loops, branches and repeated steps.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tracewhy_workflow::model::{Edge, Node, Perturbation, Verdict, Workflow};
use tracewhy_workflow::{Recipe, perturb};

use crate::check::{CREDULOUS, Nobody, compare, compare_with, relisted};

const TEXTS: [&str; 5] = [
    "open the valve",
    "wait 5 minutes",
    "read the gauge",
    "call `reset`",
    "log the value",
];

/// A workflow, and another order in which to list it.
fn any_workflow() -> impl Strategy<Value = (Workflow, Vec<usize>)> {
    (1..9_usize).prop_flat_map(|size| {
        let label = prop::sample::select(vec![None, None, None, Some("yes"), Some("no")]);
        let edge = (0..size, 0..size, label).prop_map(|(from, to, label)| Edge {
            label: label.map(Into::into),
            ..Edge::between(from, to)
        });
        let texts = prop::collection::vec(prop::sample::select(&TEXTS[..]), size);
        let places = Just(Vec::from_iter(0..size)).prop_shuffle();
        (
            texts,
            prop::collection::btree_set(edge, 0..2 * size),
            places,
        )
            .prop_map(|(texts, edges, places)| {
                (
                    Workflow {
                        edges: edges.into_iter().collect(),
                        ..Workflow::chain(texts)
                    },
                    places,
                )
            })
    })
}

/// Each step's text with those of its successors by labelled edges, which no listing changes.
fn branches(workflow: &Workflow) -> Vec<(&str, &str, &str)> {
    let text = |node| {
        if let Node::Step(at) = node {
            &*workflow.steps[at].text
        } else {
            ""
        }
    };
    let mut all: Vec<_> = workflow
        .edges
        .iter()
        .filter_map(|it| Some((text(it.from), it.label.as_deref()?, text(it.to))))
        .collect();
    all.extend(workflow.steps.iter().map(|it| (&*it.text, "", "")));
    all.sort_unstable();
    all
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn another_listing_is_the_same((golden, places) in any_workflow()) {
        let found = compare(&golden, &relisted(&golden, &places));
        prop_assert_eq!(found.changes, []);
        prop_assert_eq!([found.metrics.graph_f1, found.metrics.chain_f1, found.metrics.kendall_tau, found.metrics.bleu], [Some(1.0); 4]);
    }

    #[test]
    fn other_steps_or_branches_never_pass((golden, places) in any_workflow(), from in 0..9_usize, to in 0..9_usize, text in 0..5_usize) {
        let size = golden.steps.len();
        let mut edited = [golden.clone(), golden.clone(), golden.clone()];
        edited[0].edges.push(Edge { label: Some("yes".into()), ..Edge::between(from % size, to % size) });
        edited[0].edges.sort();
        edited[0].edges.dedup();
        edited[1].steps.swap(from % size, to % size);
        edited[2].steps[from % size].text = TEXTS[text].into();
        for candidate in edited.iter().filter(|it| branches(it) != branches(&golden)) {
            prop_assert_ne!(compare(&golden, &relisted(candidate, &places)).verdict, Verdict::Same);
        }
    }

    #[test]
    fn a_pair_passes_only_with_full_structural_scores((golden, _) in any_workflow(), (other, _) in any_workflow()) {
        let size = golden.steps.len();
        let within = |it: &&Edge| [it.from, it.to].iter().all(|end| *end < Node::Step(size));
        let candidate = Workflow { edges: other.edges.iter().filter(within).cloned().collect(), ..golden.clone() };
        let found = compare(&golden, &candidate);
        prop_assert!(found.verdict != Verdict::Same || found.metrics.graph_f1 == Some(1.0));
        prop_assert_eq!(found.verdict, compare(&candidate, &golden).verdict);
    }

    #[test]
    fn no_harmful_variant_passes_and_a_reworded_one_keeps_its_shape((golden, _) in any_workflow(), seed in 0..99_u64) {
        let recipe = Recipe { kinds: Perturbation::ALL.into(), levels: vec![30], seed };
        let made = perturb::<Nobody>("id", &golden, &recipe, None).unwrap().made;
        prop_assert_eq!(&made, &perturb::<Nobody>("id", &golden, &recipe, None).unwrap().made);
        for variant in made {
            match variant.kind {
                Perturbation::Reworded => prop_assert_eq!(&variant.workflow.edges, &golden.edges),
                _ => prop_assert_ne!(compare(&golden, &variant.workflow).verdict, Verdict::Same, "{:?}", variant),
            }
        }
    }

    #[test]
    fn any_text_is_compared_without_a_panic(golden in "[ -~\u{e9}\u{201c}\u{201d}\u{2019}\u{4e2d}\u{130}]{1,30}", tail in "([`'\"().,/$%-]|[0-9]| |a|not|one|\u{b0}|\u{2019}s){0,12}") {
        let [golden, candidate] = [golden.clone() + &tail, tail + &golden].map(|it| Workflow::chain([it]));
        prop_assert!(compare_with(Some(&CREDULOUS), &golden, &candidate).changes.len() <= 2);
        let recipe = Recipe { kinds: vec![Perturbation::Reworded, Perturbation::Altered], levels: vec![50], seed: 1 };
        let variants = perturb::<Nobody>("id", &candidate, &recipe, None).unwrap();
        prop_assert_eq!(variants.made.len() + variants.skipped.len(), 2);
    }
}
