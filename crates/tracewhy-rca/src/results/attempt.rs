//! One try at one case, whoever logged it.

use tracewhy_model::run::Step;

use super::Answer;

/// An answer, the way to it, or both.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Attempt {
    /// The case's name, if the log gives it.
    pub case: Option<String>,
    /// The method and its model, if the log gives them.
    pub setup: Option<String>,
    /// The answer, as far as it can be read.
    pub answer: Option<Answer>,
    /// Why there is no answer, or why the benchmark would refuse it.
    pub problem: Option<String>,
    /// The conversation.
    pub steps: Vec<Step>,
    /// Tokens read and written.
    pub tokens: Option<u64>,
    /// Its time on the clock.
    pub seconds: Option<f64>,
}

impl Attempt {
    /// One that gave nothing, for this reason.
    pub fn failed(problem: impl Into<String>) -> Self {
        Self {
            problem: Some(problem.into()),
            ..Self::default()
        }
    }

    /// The answer as it is scored, or why it scores zero.
    pub fn scored(&self) -> Result<&Answer, &str> {
        match (&self.problem, &self.answer) {
            (None, Some(answer)) => Ok(answer),
            (problem, _) => Err(problem.as_deref().unwrap_or("there is no answer")),
        }
    }
}
