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

pub(crate) mod bench;
mod case;
pub(crate) mod curate;
mod cut;
mod investigate;
mod score;
mod workers;

use std::path::Path;

use tracewhy_rca::cases::Reader;

use crate::{Error, Options};

pub use tracewhy_rca::Criteria;
pub use tracewhy_rca::cases::{GradeOptions, Injected, grade, rules};
pub use tracewhy_rca::results::{
    Curation, Graded, Investigation, Label, LabelVerdict, Leaderboard, Mode, Rule, Scored,
};

pub use self::bench::{BenchOptions, bench};
pub(crate) use self::case::unlabelled;
pub use self::curate::{CurateOptions, curate};
pub use self::cut::{Cut, cut};
pub use self::investigate::investigate;
pub use self::score::{ScoreOptions, score};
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
    let case = options.case(input, injection, injected.before, false)?;
    injected.check_peers(input, &case.sides, &case.injection)?;
    case.label(rules)
}
