//! `workflow perturb`: variants with known damage.

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use tracewhy_model::counted;
use tracewhy_model::workflow::{Perturbation, Workflow};
use tracewhy_workflow::{Recipe, Variants};

use crate::{Error, Llm};

/// What is asked of [`perturb`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PerturbOptions {
    /// All five by default.
    pub kinds: Vec<Perturbation>,
    /// The percentages of steps to touch: 10, 30 and 50 by default.
    pub levels: Vec<u8>,
    /// The same seed gives the same variants.
    pub seed: u64,
    /// Workflows with fewer steps are left out.
    pub min_steps: usize,
    /// An LLM that is sent each workflow's steps, and rewords them in the place of the rules.
    pub reworder: Option<Llm>,
}

impl Default for PerturbOptions {
    fn default() -> Self {
        Self {
            kinds: Perturbation::ALL.into(),
            levels: vec![10, 30, 50],
            seed: 0,
            min_steps: 1,
            reworder: None,
        }
    }
}

/// The result of [`perturb`].
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Perturbed {
    /// `tracewhy.workflow-perturb/1`.
    pub schema: &'static str,
    /// Whether the input was a set of workflows.
    #[serde(skip)]
    pub(crate) is_set: bool,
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

/// Makes seeded, validated variants of each workflow in `input`.
pub fn perturb(input: impl AsRef<Path>, options: &PerturbOptions) -> Result<Perturbed, Error> {
    let Made {
        is_set,
        workflows,
        warnings,
    } = make(input.as_ref(), options)?;
    let variants = workflows.into_iter().flat_map(|(id, _, variants)| {
        variants.made.into_iter().map(move |it| Variant {
            id: id.clone(),
            kind: it.kind,
            level: f64::from(it.level) / 100.0,
            touched: it.steps,
            workflow: tracewhy_ingest::workflow_json(&it.workflow),
        })
    });
    Ok(Perturbed {
        schema: "tracewhy.workflow-perturb/1",
        is_set,
        variants: variants.collect(),
        warnings,
    })
}

impl Variant {
    /// The kind and the level, such as `missing-30`.
    pub(crate) fn label(&self) -> String {
        format!("{}-{:.0}", self.kind.name(), self.level * 100.0)
    }

    /// As a record of a set that `diff` reads, under this id.
    pub(crate) fn record(&self, id: &str) -> Value {
        let perturbation = json!({"golden": self.id, "kind": self.kind, "level": self.level, "touched": self.touched});
        json!({"id": id, "perturbation": perturbation, "workflow": self.workflow})
    }
}

pub(super) struct Made {
    is_set: bool,
    pub workflows: Vec<(String, Workflow, Variants)>,
    pub warnings: Vec<String>,
}

pub(super) fn make(input: &Path, options: &PerturbOptions) -> Result<Made, Error> {
    let recipe = recipe(options)?;
    let asker = options.reworder.as_ref().map(Llm::connect).transpose()?;
    let mut read = tracewhy_ingest::read_workflows(input).map_err(Error::reading)?;
    tracewhy_workflow::mask_credentials(std::slice::from_mut(&mut read));
    let (mut warnings, mut goldens, mut short) = (read.warnings, Vec::new(), 0);
    for entry in read.entries {
        match entry.workflow {
            Ok(workflow) if workflow.steps.len() < options.min_steps => short += 1,
            Ok(workflow) => goldens.push((entry.id, workflow)),
            Err(cause) => warnings.push(format!("left out: {cause}")),
        }
    }
    if short > 0 {
        warnings.push(format!(
            "left out {} of fewer than {} steps",
            counted(short, "workflow"),
            options.min_steps
        ));
    }
    let vary = |(id, golden): (String, Workflow)| {
        // A lone workflow's id is its file's name, which should not change its variants.
        let name = if read.is_set { &id } else { "" };
        let variants = tracewhy_workflow::perturb(name, &golden, &recipe, asker.as_ref())?;
        Ok((id, golden, variants))
    };
    let workflows: Vec<_> = match asker {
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
        workflows,
        warnings,
    })
}

fn recipe(options: &PerturbOptions) -> Result<Recipe, Error> {
    let (mut kinds, mut levels) = (options.kinds.clone(), options.levels.clone());
    if levels.iter().any(|level| !(1..=100).contains(level)) {
        return Err(Error::bad_input(
            "a level is out of range".to_owned(),
            "give percentages from 1 to 100",
        ));
    }
    kinds.sort_unstable();
    kinds.dedup();
    levels.sort_unstable();
    levels.dedup();
    Ok(Recipe {
        kinds,
        levels,
        seed: options.seed,
    })
}
