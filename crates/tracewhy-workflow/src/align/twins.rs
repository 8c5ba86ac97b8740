//! Tells repeated steps apart by their place, when the two workflows are one graph.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{CANDIDATE, GOLDEN};
use crate::model::Workflow;
use crate::shape::{Link, Shape};

/// The most nodes and edges that are visited. Past it the steps are aligned like any others, which
/// may report a change that is none, but hides none.
const MOST_VISITS: usize = 100_000_000;

/// For each golden step a candidate step with the same print, such that all edges agree.
///
/// Colours are refined by those of the neighbours (Weisfeiler and Leman, 1968), and a tie that
/// remains is broken by choice.
pub(super) fn isomorphism(
    workflows: [&Workflow; 2],
    shapes: &[Shape; 2],
    prints: &[Vec<u64>; 2],
) -> Option<Vec<usize>> {
    let sides = [GOLDEN, CANDIDATE];
    let mut colours = sides.map(|side| {
        let later = shapes[side]
            .later
            .iter()
            .map(|row| row.count_ones(..) as u64);
        let own = prints[side].iter().copied().chain([0, 1]);
        // The order within a loop can depend on the listing, so it is no part of a colour.
        let is_ordered = shapes[side].back.is_empty();
        own.zip(later)
            .map(|(own, later)| mix(own, later * u64::from(is_ordered)))
            .collect::<Vec<_>>()
    });
    let mut order = ranked(&colours)?;
    let ties = sides.map(|side| ties(workflows[side], &shapes[side]));
    let (steps, mut classes) = (shapes[GOLDEN].steps, 0);
    for round in 0..MOST_VISITS / (steps + ties[GOLDEN].len()).max(1) / 16 {
        let mut partner = vec![0; steps + 2];
        order[GOLDEN]
            .iter()
            .zip(&order[CANDIDATE])
            .for_each(|(&g, &c)| partner[g] = c);
        partner.truncate(steps);
        if shapes[GOLDEN].equals(&shapes[CANDIDATE], |step| partner[step])
            && refer_alike(workflows, &partner)
        {
            return Some(partner);
        }
        let is_tie = |&at: &usize| {
            colours[GOLDEN][order[GOLDEN][at]] == colours[GOLDEN][order[GOLDEN][at + 1]]
        };
        let tied: Vec<_> = (0..=steps).filter(is_tie).collect();
        let first = *tied.first()?;
        if classes == steps + 2 - tied.len() {
            for side in sides {
                let colour = &mut colours[side][order[side][first]];
                *colour = mix(*colour, round as u64);
            }
        }
        classes = steps + 2 - tied.len();
        colours = sides.map(|side| refined(&colours[side], &ties[side]));
        order = ranked(&colours)?;
    }
    None
}

fn mix(one: u64, other: u64) -> u64 {
    xxh3_64_with_seed(&other.to_le_bytes(), one)
}

/// The edges and the references of settings, each with a hash of its kind.
fn ties(workflow: &Workflow, shape: &Shape) -> Vec<(usize, usize, u64)> {
    let label = |link: &Link| link.label.as_ref().map_or(0, |it| xxh3_64(it.as_bytes()));
    let mut ties: Vec<_> = shape
        .links
        .iter()
        .map(|it| (it.from, it.to, label(it)))
        .collect();
    for (from, step) in workflow.steps.iter().enumerate() {
        let references = step.settings.values().flat_map(|it| &it.references);
        ties.extend(references.zip(1..).map(|(&to, nth)| (from, to, nth)));
    }
    ties
}

fn refer_alike(workflows: [&Workflow; 2], partner: &[usize]) -> bool {
    let references = |side: usize, step: usize| {
        workflows[side].steps[step]
            .settings
            .values()
            .flat_map(|it| &it.references)
            .copied()
    };
    let mut pairs = partner.iter().enumerate();
    pairs.all(|(g, &c)| {
        references(GOLDEN, g)
            .map(|to| partner[to])
            .eq(references(CANDIDATE, c))
    })
}

fn refined(colours: &[u64], ties: &[(usize, usize, u64)]) -> Vec<u64> {
    let mut around = vec![0_u64; colours.len()];
    for &(from, to, kind) in ties {
        around[from] = around[from].wrapping_add(mix(colours[to], kind));
        around[to] = around[to].wrapping_add(mix(colours[from], !kind));
    }
    colours
        .iter()
        .zip(around)
        .map(|(&own, around)| mix(own, around))
        .collect()
}

/// The nodes of each side by colour, if both have the same colours.
fn ranked(colours: &[Vec<u64>; 2]) -> Option<[Vec<usize>; 2]> {
    let sum = |side: usize| {
        colours[side]
            .iter()
            .fold(0_u64, |sum, &it| sum.wrapping_add(it))
    };
    if colours[GOLDEN].len() != colours[CANDIDATE].len() || sum(GOLDEN) != sum(CANDIDATE) {
        return None;
    }
    let order = [GOLDEN, CANDIDATE].map(|side| {
        let mut order: Vec<_> = (0..colours[side].len()).collect();
        order.sort_by_key(|&node| colours[side][node]);
        order
    });
    let sorted = |side: usize| order[side].iter().map(move |&node| colours[side][node]);
    let is_same = sorted(GOLDEN).eq(sorted(CANDIDATE));
    is_same.then_some(order)
}
