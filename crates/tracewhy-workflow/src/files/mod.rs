//! The `workflow` commands, from the files that they are given to their results.

mod calibrate;
mod diff;
mod perturb;
mod stored;

pub use self::calibrate::calibrate;
pub use self::diff::{approve, diff};
pub use self::perturb::{Made, Perturbed, Variant, make};

/// The models and the LLM that read workflows.
#[derive(Debug)]
pub struct Reviewers<'a, L, A> {
    /// The models that align steps and check rewordings.
    pub language: Option<&'a L>,
    /// The name of the embedding model.
    pub model: Option<String>,
    /// An LLM that marks each candidate.
    pub judge: Option<&'a A>,
}
