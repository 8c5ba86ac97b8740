//! A folder of workflows, as a set.

use std::path::Path;

use tracewhy_input::{Error, Source};

use super::file::{self, Holding};
use super::formats::runs;
use super::syntax::Syntax;
use super::{WorkflowError, set};
use crate::model::Collection;

/// Stems of files whose lists are no steps.
const NEVER_WORKFLOWS: &[&str] = &["license", "licence", "copying", "notice", "changelog"];
/// Stems of files that are workflows only if they have steps.
const PAPERWORK: &[&str] = &["readme", "index", "_index", "contributing"];

pub(super) fn read(root: &Path) -> Result<Collection, Error> {
    let (mut members, mut logs, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
    for source in tracewhy_input::every_file(root)? {
        let name = source.lower_name();
        let stem = name.split('.').next().unwrap_or_default();
        let never = stem.is_empty() || NEVER_WORKFLOWS.contains(&stem);
        let holding = (!never).then(|| file::read(&source, &mut warnings));
        match holding.filter(|holding| !is_unrelated(holding, &source, stem)) {
            Some(Holding::Runs) => logs.push(source),
            Some(holding) => members.extend(holding.members(&source, &id(&source), &mut warnings)),
            None => warnings.push(format!(
                "{}: left out, as it is no workflow",
                source.shown.display()
            )),
        }
    }
    // Together, since one run may lie in several files.
    if !logs.is_empty() {
        members.extend(runs::read(&logs, id, &mut warnings)?);
    }
    if members.is_empty() {
        return Err(Error::new(root.display(), WorkflowError::EmptyFolder));
    }
    set::collect(members, true, warnings)
}

/// The path within the folder, without its ending, and with `/` on every system.
fn id(source: &Source) -> String {
    let path = (source.shown.strip_prefix(&source.input)).unwrap_or(&source.shown);
    let mut parts = Vec::from_iter(path.iter().map(|part| part.to_string_lossy()));
    if let Some(name) = parts.last_mut() {
        *name = file::stem(name).to_owned().into();
    }
    parts.join("/")
}

/// A file whose ending promises a workflow is never left out: a gate would pass on it unread.
fn is_unrelated(holding: &Holding, source: &Source, stem: &str) -> bool {
    let Holding::One(Err(error)) = holding else {
        return false;
    };
    let has_no_steps = matches!(
        error.cause.downcast(),
        Some(WorkflowError::NoSteps | WorkflowError::Foreign(_) | WorkflowError::Binary)
    );
    has_no_steps && (PAPERWORK.contains(&stem) || Syntax::named(&file::ending(source)).is_none())
}
