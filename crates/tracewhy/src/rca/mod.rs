//! From fault injections to verified propagation graphs, and to a benchmark of them.
//!
//! ```
//! use tracewhy::Options;
//! use tracewhy::rca::{self, Injected, LabelVerdict};
//!
//! let case = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/incident");
//! let mut injected = Injected::default();
//! injected.services.push("payment".into());
//! injected.faults.push("NetworkDelay".into());
//! let label = rca::label(case, &injected, &rca::rules(None)?, &Options::default())?;
//! assert_eq!(label.verdict, LabelVerdict::Attributed);
//! assert_eq!(label.faults[0].path, ["payment", "checkout", "frontend"]);
//! # Ok::<(), tracewhy::Error>(())
//! ```

mod attempts;
pub(crate) mod bench;
mod case;
pub(crate) mod curate;
mod cut;
mod files;
mod grade;
mod injected;
mod investigate;
mod known;
mod pool;
mod score;
mod window;
mod workers;

use std::path::Path;

pub use tracewhy_model::rca::{
    Curation, Graded, Investigation, Label, LabelVerdict, Leaderboard, Mode, Rule, Scored,
};
pub use tracewhy_rca::Criteria;

pub use self::bench::{BenchOptions, bench};
use self::case::Case;
pub(crate) use self::case::unlabelled;
pub use self::curate::{CurateOptions, curate};
pub use self::cut::{Cut, cut};
pub use self::grade::{GradeOptions, grade};
pub use self::injected::Injected;
pub use self::investigate::investigate;
pub use self::score::{ScoreOptions, score};
use crate::{Error, Options};
pub use tracewhy_rca::agent::Settings as InvestigateOptions;

/// Follows injected faults from their targets to users. `input` is a case folder or a
/// continuous recording.
pub fn label(
    input: impl AsRef<Path>,
    injected: &Injected,
    rules: &[Rule],
    options: &Options,
) -> Result<Label, Error> {
    let input = input.as_ref();
    let injection = injected.injection(input)?;
    let case = Case::read(input, injection, injected.before, options, false)?;
    injected.check_peers(input, &case.sides, &case.injection)?;
    case.label(rules)
}

/// The propagation rules: those built in, and those of `file`. One of the file's replaces the
/// built-in rule with the same id.
pub fn rules(file: Option<&Path>) -> Result<Vec<Rule>, Error> {
    let mut rules = tracewhy_services::default_rules();
    let added = file.map(tracewhy_ingest::rca::read_rules).transpose();
    for rule in added.map_err(Error::reading)?.into_iter().flatten() {
        match rules.iter_mut().find(|known| known.id == rule.id) {
            Some(known) => *known = rule,
            None if rule.to.is_empty() => {
                return Err(Error::bad_input(
                    format!("--rules: there is no rule {} to turn off", rule.id),
                    "`tracewhy rca rules` lists them",
                ));
            }
            None => rules.push(rule),
        }
    }
    Ok(rules)
}
