//! Gates changes to a workflow or runbook.
//!
//! ```
//! use tracewhy::workflow::{self, ChangeKind, DiffOptions, Models, Verdict};
//!
//! let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/workflow");
//! let mut options = DiffOptions::default();
//! options.models = Models::none();
//! let diff = workflow::diff(format!("{example}/golden.md"), format!("{example}/candidate.md"), &options)?;
//! assert_eq!(diff.whole.verdict, Verdict::Changed);
//! assert!(diff.whole.changes.iter().any(|change| change.kind == ChangeKind::Missing));
//! # Ok::<(), tracewhy::Error>(())
//! ```

mod commands;
mod models;

pub use commands::{CalibrateOptions, DiffOptions, PerturbOptions, calibrate, diff, perturb};
pub use models::Models;
pub use tracewhy_workflow::files::{Perturbed, Variant, approve};
pub use tracewhy_workflow::model::{Calibration, ChangeKind, Diff, Perturbation, Verdict};
