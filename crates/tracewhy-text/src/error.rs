//! Why a model cannot be used.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::options::{EMBEDDER, ENTAILER, last_part};

/// Why a model cannot be used. No text in it holds a token or a login.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say what the fields are")]
pub enum Error {
    /// The model is neither a folder nor a name that the hub could have.
    #[error("there is no model folder {0}")]
    NoFolder(String),
    /// The model is not on disk, and downloads are turned off.
    #[error("{0} has not been downloaded, and HF_HUB_OFFLINE is set")]
    Offline(String),
    /// The model is not on disk, and cannot be fetched.
    #[error("{model} cannot be downloaded from {hub}: {cause}")]
    Download {
        model: String,
        hub: String,
        cause: String,
        status: Option<u16>,
    },
    /// A file of the model is missing or damaged.
    #[error("{} cannot be read: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    /// The model is of a kind that cannot be run, or not for this job.
    #[error("the model of {} cannot be used: {cause}", path.display())]
    Unsupported { path: PathBuf, cause: String },
    /// The arithmetic failed, which is our fault.
    #[error("the model failed to run: {0}")]
    Run(String),
}

impl Error {
    pub(crate) fn file(path: &Path, cause: impl Display) -> Self {
        Self::File {
            path: path.into(),
            cause: cause.to_string(),
        }
    }

    pub(crate) fn run(cause: impl Display) -> Self {
        Self::Run(cause.to_string())
    }

    /// What to do next.
    pub fn hint(&self) -> Option<String> {
        let layout = format!(
            "DIR holds {}/ and {}/, each with config.json, tokenizer.json and model.safetensors",
            last_part(EMBEDDER),
            last_part(ENTAILER)
        );
        let offline =
            format!("to work offline, give --no-model, or --models-dir DIR, where {layout}");
        Some(match self {
            Self::NoFolder(_) => format!("with --models-dir DIR, {layout}"),
            Self::Offline(_) => offline,
            Self::Download { cause, .. } if tracewhy_io::says_disk_full(cause) => {
                format!("the disk is full, so free some space or set HF_HOME; {offline}")
            }
            Self::Download { status, .. } => match status {
                Some(401 | 403 | 404) => format!("check the model's name and HF_TOKEN; {offline}"),
                _ => format!("check the network and try again; {offline}"),
            },
            Self::File { .. } => format!(
                "replace the file, or delete it if it was downloaded; with --models-dir DIR, {layout}"
            ),
            Self::Unsupported { .. } => format!(
                "embed with a BERT model such as {EMBEDDER}, and read entailment with a \
                 DeBERTa-v3 model such as {ENTAILER}"
            ),
            Self::Run(_) => "report this as a bug; --no-model works without a model".into(),
        })
    }

    /// Whether the model's name or files are at fault, rather than the network or this program.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::NoFolder(_) | Self::File { .. } | Self::Unsupported { .. } => true,
            // The hub answers 401 for a name that it does not know.
            Self::Download { status, .. } => matches!(status, Some(401 | 404)),
            Self::Offline(_) | Self::Run(_) => false,
        }
    }
}
