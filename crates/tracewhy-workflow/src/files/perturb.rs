//! `workflow perturb`: variants with known damage.

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use tracewhy_command::Error;
use tracewhy_model::counted;

use crate::model::{Perturbation, Workflow};
use crate::{Adviser, Recipe, Variants};

/// The result of [`perturb`].
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Perturbed {
    /// `tracewhy.workflow-perturb/1`.
    pub schema: &'static str,
    /// Whether the input was a set of workflows.
    #[serde(skip)]
    #[doc(hidden)]
    pub is_set: bool,
    /// By workflow, kind and level.
    pub variants: Vec<Variant>,
    /// What could not be made, and why.
    pub warnings: Vec<String>,
}

/// A workflow with known damage.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Variant {
    /// The golden workflow's id.
    pub id: String,
    /// What was done.
    pub kind: Perturbation,
    /// To which share of the steps, from 0 to 1.
    pub level: f64,
    /// The positions of the golden steps that were touched, from 0.
    pub touched: Vec<usize>,
    /// In the plain JSON format.
    pub workflow: Value,
}

impl Perturbed {
    #[doc(hidden)]
    pub fn of(made: Made) -> Self {
        let variants = made.workflows.into_iter().flat_map(|(id, _, variants)| {
            variants.made.into_iter().map(move |variant| Variant {
                id: id.clone(),
                kind: variant.kind,
                level: f64::from(variant.level) / 100.0,
                touched: variant.steps,
                workflow: crate::workflow_json(&variant.workflow),
            })
        });
        Self {
            schema: "tracewhy.workflow-perturb/1",
            is_set: made.is_set,
            variants: variants.collect(),
            warnings: made.warnings,
        }
    }
}

#[doc(hidden)]
impl Variant {
    /// The kind and the level, such as `missing-30`.
    pub fn label(&self) -> String {
        format!("{}-{:.0}", self.kind.name(), self.level * 100.0)
    }

    /// As a record of a set that `diff` reads, under this id.
    pub fn record(&self, id: &str) -> Value {
        let perturbation = json!({"golden": self.id, "kind": self.kind, "level": self.level, "touched": self.touched});
        json!({"id": id, "perturbation": perturbation, "workflow": self.workflow})
    }
}

/// Golden workflows, each with its id and its variants.
pub struct Made {
    is_set: bool,
    pub(super) seed: u64,
    pub(super) workflows: Vec<(String, Workflow, Variants)>,
    pub(super) warnings: Vec<String>,
}

/// Makes variants of each workflow in `input` that has `min_steps` or more. A `reworder` takes the
/// place of the rules for rewording.
pub fn make(
    input: &Path,
    mut recipe: Recipe,
    min_steps: usize,
    reworder: Option<&(impl Adviser<Error = Error> + Sync)>,
) -> Result<Made, Error> {
    if recipe.levels.iter().any(|level| !(1..=100).contains(level)) {
        return Err(Error::bad_input(
            "a level is out of range".to_owned(),
            "give percentages from 1 to 100",
        ));
    }
    recipe.kinds.sort_unstable();
    recipe.kinds.dedup();
    recipe.levels.sort_unstable();
    recipe.levels.dedup();
    let mut read = crate::read_workflows(input).map_err(Error::reading)?;
    crate::mask_credentials(std::slice::from_mut(&mut read));
    let (mut warnings, mut goldens, mut short) = (read.warnings, Vec::new(), 0);
    for entry in read.entries {
        match entry.workflow {
            Ok(workflow) if workflow.steps.len() < min_steps => short += 1,
            Ok(workflow) => goldens.push((entry.id, workflow)),
            Err(cause) => warnings.push(format!("left out: {cause}")),
        }
    }
    if short > 0 {
        warnings.push(format!(
            "left out {} of fewer than {} steps",
            counted(short, "workflow"),
            min_steps
        ));
    }
    let vary = |(id, golden): (String, Workflow)| {
        // A lone workflow's id is its file's name, which should not change its variants.
        let name = if read.is_set { &id } else { "" };
        let variants = crate::perturb(name, &golden, &recipe, reworder)?;
        Ok((id, golden, variants))
    };
    let workflows: Vec<_> = match reworder {
        Some(_) => goldens
            .into_iter()
            .map(vary)
            .collect::<Result<_, Error>>()?,
        None => goldens
            .into_par_iter()
            .map(vary)
            .collect::<Result<_, Error>>()?,
    };
    let mut skipped = BTreeMap::new();
    for (id, _, variants) in &workflows {
        variants
            .skipped
            .iter()
            .for_each(|it| skipped.entry(it).or_insert((0, id)).0 += 1);
    }
    warnings.extend(skipped.into_iter().map(|((kind, reason), (count, id))| {
        format!(
            "{} could not be made, the first of {id}: {reason}",
            counted(count, &format!("{} variant", kind.name()))
        )
    }));
    if workflows.iter().all(|it| it.2.made.is_empty()) {
        let message = format!(
            "{}: no variant can be made\n{}",
            input.display(),
            warnings.join("\n")
        );
        return Err(Error::bad_input(
            message,
            "give longer workflows, a lower --level or another --kind",
        ));
    }
    Ok(Made {
        is_set: read.is_set,
        seed: recipe.seed,
        workflows,
        warnings,
    })
}
