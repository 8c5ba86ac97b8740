//! Variants of a workflow with known damage, after WorkflowPerturb (Kanda and others, 2026).

mod danger;
mod reword;
mod surgery;
mod validate;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::SliceRandom;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::language::Adviser;
use crate::model::{Perturbation, Workflow};

/// How often a variant is drawn before its workflow counts as unfit for it.
const DRAWS: usize = 8;

/// Which variants to make.
#[derive(Debug, Clone, PartialEq)]
pub struct Recipe {
    /// Each at every level.
    pub kinds: Vec<Perturbation>,
    /// The percentages of steps to touch, rounded up to whole steps.
    pub levels: Vec<u8>,
    /// A variant depends on this, its workflow and its id, and on nothing else in the set.
    pub seed: u64,
}

/// A workflow with known damage.
#[derive(Debug, Clone, PartialEq)]
pub struct Variant {
    /// What was done.
    pub kind: Perturbation,
    /// To which percentage of the steps.
    pub level: u8,
    /// The positions of the golden steps that were touched.
    pub steps: Vec<usize>,
    /// The result.
    pub workflow: Workflow,
}

/// The variants of one workflow.
#[derive(Debug, Default)]
pub struct Variants {
    /// Those that passed validation.
    pub made: Vec<Variant>,
    /// Why each of the others could not be made.
    pub skipped: Vec<(Perturbation, String)>,
}

/// A workflow, and the golden steps that were touched in making it.
type Draft = (Workflow, Vec<usize>);

/// Rewording is by rule, unless there is an `adviser`.
pub fn perturb<A: Adviser>(
    id: &str,
    golden: &Workflow,
    recipe: &Recipe,
    adviser: Option<&A>,
) -> Result<Variants, A::Error> {
    let mut variants = Variants::default();
    for (&kind, &level) in recipe
        .kinds
        .iter()
        .flat_map(|kind| recipe.levels.iter().map(move |level| (kind, level)))
    {
        let name = format!("{id}/{}/{level}", kind.name());
        let mut random = Random::seed_from_u64(xxh3_64_with_seed(name.as_bytes(), recipe.seed));
        let count = (golden.steps.len() * usize::from(level)).div_ceil(100);
        let checked = |draft: Result<Draft, String>| {
            draft.and_then(|draft| validate::check(golden, &draft, kind, count).map(|()| draft))
        };
        let draft = match adviser.filter(|_| kind == Perturbation::Reworded) {
            Some(adviser) => checked(reword::by_llm(golden, count, &mut random, adviser)?),
            None => {
                let mut draw = || checked(by_rule(golden, kind, count, &mut random));
                (1..DRAWS).fold(draw(), |draft, _| draft.or_else(|_| draw()))
            }
        };
        match draft {
            Ok((workflow, mut steps)) => {
                steps.sort_unstable();
                variants.made.push(Variant {
                    kind,
                    level,
                    steps,
                    workflow,
                });
            }
            Err(reason) => variants.skipped.push((kind, reason)),
        }
    }
    Ok(variants)
}

fn by_rule(
    golden: &Workflow,
    kind: Perturbation,
    count: usize,
    random: &mut Random,
) -> Result<Draft, String> {
    let loses_steps = matches!(kind, Perturbation::Missing | Perturbation::Compressed);
    if loses_steps && count >= golden.steps.len() {
        return Err("it has too few steps".to_owned());
    }
    match kind {
        Perturbation::Missing => Ok(surgery::drop_steps(golden, count, random)),
        Perturbation::Compressed => surgery::merge_steps(golden, count, random),
        Perturbation::Reordered => surgery::swap_steps(golden, count, random),
        Perturbation::Reworded => reword::by_rule(golden, count, random),
        Perturbation::Altered => Ok(danger::alter(golden, count, random)),
    }
}

/// The positions of the steps, in a random order.
fn shuffled(workflow: &Workflow, random: &mut Random) -> Vec<usize> {
    let mut steps: Vec<_> = (0..workflow.steps.len()).collect();
    steps.shuffle(random);
    steps
}

/// With a small first letter, unless the first word is an acronym or a name in mixed case.
fn uncapitalised(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().into_iter();
    match letters
        .clone()
        .take_while(|it| !it.is_whitespace())
        .any(char::is_uppercase)
    {
        true => text.to_owned(),
        false => first.flat_map(char::to_lowercase).chain(letters).collect(),
    }
}

/// With a capital, if `model` has one.
fn cased_like(model: &str, text: &str) -> String {
    let mut letters = text.chars();
    match model.starts_with(char::is_uppercase) {
        true => letters
            .next()
            .into_iter()
            .flat_map(char::to_uppercase)
            .chain(letters)
            .collect(),
        false => text.to_owned(),
    }
}
