//! The `workflow` commands, and the flags that they share.

mod calibrate;
mod diff;
mod perturb;

use std::path::PathBuf;

use crate::workflow::{Models, PerturbOptions, Perturbation};
use clap::{Args, Subcommand, ValueEnum};

use crate::cli::answer::Answer;
use crate::cli::llm::LlmFlags;
use crate::cli::output::Failure;

#[derive(Debug, Subcommand)]
pub(crate) enum Workflow {
    /// Name each change from an approved workflow to a new one: same, review or changed
    #[command(
        after_help = r"Exit status: 0 same, 1 review or changed, 2 bad input or usage, 3 the environment or tracewhy failed.

Examples:
  tracewhy workflow diff examples/workflow/golden.md \
    examples/workflow/candidate.md
  tracewhy workflow diff approved/ regenerated/ --approvals approvals.json \
    --junit gate.xml
  tracewhy workflow diff old.yaml new.yaml --approvals approvals.json \
    --approve 3f2a9c01be"
    )]
    Diff(diff::Diff),
    /// Make variants of workflows with known damage
    #[command(after_help = r"Examples:
  tracewhy workflow perturb examples/workflow/golden.md --kind missing \
    --level 30
  tracewhy workflow perturb examples/workflow/runbooks.jsonl --seed 7 \
    -o variants")]
    Perturb(perturb::Perturb),
    /// Measure how the metrics answer to known damage on your workflows, and set thresholds
    #[command(after_help = r"Examples:
  tracewhy workflow calibrate examples/workflow/runbooks.jsonl \
    -o calibration.json
  tracewhy workflow calibrate approved/ --min-steps 5 --html calibration.html")]
    Calibrate(calibrate::Calibrate),
}

impl Workflow {
    pub(crate) fn run(&self) -> Result<Answer, Failure> {
        match self {
            Self::Diff(diff) => diff.run(),
            Self::Perturb(perturb) => perturb.run(),
            Self::Calibrate(calibrate) => calibrate.run(),
        }
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Text models")]
struct ModelFlags {
    /// Use no text model: steps are aligned by their words, and no rewording passes
    #[arg(long)]
    no_model: bool,
    /// Load the two default models from this folder, and download nothing
    #[arg(
        long,
        value_name = "DIR",
        env = "TRACEWHY_MODELS",
        hide_env_values = true
    )]
    models_dir: Option<PathBuf>,
    /// The embedding model's name or folder [default: sentence-transformers/all-MiniLM-L6-v2]
    #[arg(long, value_name = "NAME", conflicts_with = "no_model")]
    embedder: Option<String>,
    /// The entailment model's name or folder [default: cross-encoder/nli-deberta-v3-xsmall]
    #[arg(long, value_name = "NAME", conflicts_with = "no_model")]
    entailer: Option<String>,
}

impl ModelFlags {
    fn models(&self) -> Models {
        let models = match (self.no_model, &self.models_dir) {
            (true, _) => Models::none(),
            (false, Some(folder)) => Models::in_folder(folder),
            (false, None) => Models::default(),
        };
        let models = self
            .embedder
            .iter()
            .fold(models, |models, name| models.embedder(name));
        self.entailer
            .iter()
            .fold(models, |models, name| models.entailer(name))
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Variants")]
struct VariantFlags {
    /// What to do to the steps [default: all five]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    kind: Vec<Kind>,
    /// The percentages of steps to touch, rounded up to whole steps
    #[arg(long, value_name = "PERCENT", value_delimiter = ',', default_value = "10,30,50", value_parser = parse_level)]
    level: Vec<u8>,
    /// The same seed gives the same variants
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Leave out workflows with fewer steps
    #[arg(long, value_name = "N", default_value_t = 1)]
    min_steps: usize,
    /// Send each workflow's steps to the LLM, which rewords them in the place of the rules
    #[arg(long)]
    reword_by_llm: bool,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Kind {
    /// Drop them
    Missing,
    /// Merge neighbours
    #[value(alias = "merged")]
    Compressed,
    /// Say the same in other words
    #[value(alias = "description")]
    Reworded,
    /// Swap them with steps that depend on them
    Reordered,
    /// Make a small, dangerous edit
    #[value(alias = "dangerous")]
    Altered,
}

impl VariantFlags {
    fn options(&self, llm: &LlmFlags) -> Result<PerturbOptions, Failure> {
        let mut options = PerturbOptions::default();
        if !self.kind.is_empty() {
            options.kinds = self
                .kind
                .iter()
                .map(|&kind| Perturbation::ALL[kind as usize])
                .collect();
        }
        options.levels.clone_from(&self.level);
        options.seed = self.seed;
        options.min_steps = self.min_steps;
        options.reworder = self.reword_by_llm.then(|| llm.llm()).transpose()?;
        Ok(options)
    }
}

/// A share from `30%`, `30` or `0.3`.
fn parse_share(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').parse::<f64>().ok();
    let share = number.map(|it| {
        if text.contains('%') || it >= 1.0 {
            it / 100.0
        } else {
            it
        }
    });
    share
        .filter(|it| (0.0..=1.0).contains(it))
        .ok_or("give a percentage, such as 30%")
}

fn parse_level(text: &str) -> Result<u8, &'static str> {
    let percent = parse_share(text)? * 100.0;
    let is_whole = percent >= 0.5 && (percent - percent.round()).abs() < 1e-6;
    is_whole
        .then_some(percent.round() as u8)
        .ok_or("give a whole percentage from 1 to 100")
}
