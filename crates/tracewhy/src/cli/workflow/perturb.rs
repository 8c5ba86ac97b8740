//! `workflow perturb`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::workflow::{self, Perturbed, Variant};
use clap::Args;
use tracewhy_model::counted;

use super::VariantFlags;
use crate::cli::answer::{Answer, Of};
use crate::cli::flags::{JsonFlag, OUTPUT, targets};
use crate::cli::llm::LlmFlags;
use crate::cli::output::{self, Failure};

#[derive(Debug, Args)]
pub(crate) struct Perturb {
    /// A workflow, a folder or JSON-lines file of several, or - for standard input
    input: PathBuf,
    /// A folder for one file of each kind and level, or a .jsonl file for all [default: JSON lines
    /// on standard output]
    #[arg(short, long, value_name = "PATH", help_heading = OUTPUT)]
    output: Option<PathBuf>,
    #[command(flatten)]
    printed: JsonFlag,
    #[command(flatten)]
    variants: VariantFlags,
    #[command(flatten)]
    llm: LlmFlags,
}

impl Perturb {
    pub(super) fn run(&self) -> Result<Answer, Failure> {
        let inputs = std::slice::from_ref(&self.input);
        output::check_outside(&targets(&[("--output", &self.output)]), inputs)?;
        let made = workflow::perturb(&self.input, &self.variants.options(&self.llm)?)?;
        let files = self
            .output
            .as_deref()
            .map(|path| files(path, &made))
            .transpose()?
            .unwrap_or_default();
        let targets: Vec<_> = files
            .iter()
            .map(|(path, _)| ("--output", &**path))
            .collect();
        output::check_targets(&targets, inputs)?;
        files
            .iter()
            .try_for_each(|(path, text)| output::write_file(path, text))?;
        let written = self
            .output
            .as_ref()
            .map(|it| tracewhy_report::plain(&it.to_string_lossy()).into_owned());
        let text = move |made: &Perturbed, _| match &written {
            None => lines(&Vec::from_iter(&made.variants)),
            Some(path) => format!(
                "Wrote {} to {path}.",
                counted(made.variants.len() as u64, "variant")
            ),
        };
        Ok(Of::new(made, &self.printed, text).warning(|it| &it.warnings))
    }
}

/// Each file with its text. A folder is made if need be.
fn files(path: &Path, made: &Perturbed) -> Result<Vec<(PathBuf, String)>, Failure> {
    if path
        .extension()
        .is_some_and(|it| it == "jsonl" || it == "json")
    {
        return Ok(vec![(
            path.to_owned(),
            lines(&Vec::from_iter(&made.variants)),
        )]);
    }
    output::create_folder(path, "--output")?;
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    made.variants
        .iter()
        .for_each(|it| groups.entry(it.label()).or_default().push(it));
    let file = |(label, variants): (String, Vec<&Variant>)| match made.is_set {
        true => Ok((path.join(format!("{label}.jsonl")), lines(&variants))),
        false => Ok((
            path.join(format!("{label}.json")),
            output::json(&variants[0].workflow)?,
        )),
    };
    groups.into_iter().map(file).collect()
}

/// Variants of one kind and level keep the golden ids, so that `diff` pairs them.
fn lines(variants: &[&Variant]) -> String {
    let is_mixed = variants.iter().any(|it| it.label() != variants[0].label());
    let id = |it: &Variant| {
        if is_mixed {
            format!("{}/{}", it.id, it.label())
        } else {
            it.id.clone()
        }
    };
    variants
        .iter()
        .map(|it| tracewhy_report::plain_json(&it.record(&id(it)).to_string()) + "\n")
        .collect()
}
