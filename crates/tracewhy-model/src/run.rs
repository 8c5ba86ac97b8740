//! One run of an agent on one task, whatever format it was logged in.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// One attempt at one task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// What is known of it as a whole.
    pub head: RunHead,
    /// What the agent was given to work with.
    pub setup: Setup,
    /// What happened, in order.
    pub steps: Vec<Step>,
    /// What should have happened.
    pub expected: Expected,
}

/// The facts of a run that are small enough to hold for every run at once.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RunHead {
    /// The log's own id for the run, such as a trace or session id. Empty if it has none.
    pub id: String,
    /// The file that it came from.
    pub source: String,
    /// The task's id, the same in every run of the task. Empty if the log has none.
    pub task: String,
    /// The eval that the task is part of, if the harness scores each eval by itself.
    pub eval: String,
    /// Whether its folder has a later log of the same eval and model.
    pub has_later_log: bool,
    /// Which repeat of the task this is. Empty if the log does not say.
    pub trial: String,
    /// The headline score, which is finite. A pass is 1 and a failure 0.
    pub score: Option<f64>,
    /// The log's name for that score. Empty if it has none.
    pub measure: String,
    /// Who made it the headline.
    pub chosen_by: ChosenBy,
    /// Whether `score` was not logged, and is the 0 of a run that hit a limit without one.
    pub is_imputed: bool,
    /// Whether the harness marks its scores as invalid. It then has none.
    pub is_invalid: bool,
    /// The task's headline score, if the harness does not take the mean of the repeats.
    pub reduced: Option<Reduced>,
    /// Whether the harness averages all runs alike, and not each task's repeats first.
    pub is_averaged_by_run: bool,
    /// Its other scores, by name.
    pub scores: BTreeMap<String, f64>,
    /// The names of the scores that were logged as a word for a pass or a failure.
    pub pass_fail_names: BTreeSet<String>,
    /// The scores that are no numbers, such as a judge's category, by name.
    pub labels: BTreeMap<String, String>,
    /// How it ended.
    pub ending: Ending,
    /// The log's words for a limit or a crash.
    pub reason: String,
    /// What it consumed.
    pub usage: Usage,
    /// Short values to group runs by, such as a suite, a template or a difficulty.
    pub fields: BTreeMap<String, String>,
}

impl RunHead {
    /// What the run adds to the mean of its task's headline score.
    pub fn task_score(&self) -> Option<f64> {
        self.reduced.as_ref().map_or(self.score, |task| task.score)
    }

    /// The headline score's name.
    pub fn score_name(&self) -> &str {
        match self.measure.as_str() {
            "" => "score",
            name => name,
        }
    }

    /// All its scores by name, the headline first.
    pub fn named_scores(&self) -> impl Iterator<Item = (&str, f64)> {
        let headline = self.score.map(|score| (self.score_name(), score));
        let others = self.scores.iter().map(|(name, score)| (&**name, *score));
        headline.into_iter().chain(others)
    }
}

/// Who made one of a run's scores the headline.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChosenBy {
    /// The log, by a usual name for a score such as `reward`.
    #[default]
    Name,
    /// The harness.
    Harness,
    /// The user.
    User,
    /// Nobody, so it is the score that most runs have.
    Nobody,
}

/// A task's score over its repeats, as the harness reduced them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reduced {
    /// The harness's name for how, such as `max`.
    pub reducer: String,
    /// The score, unless the harness left the task without one.
    pub score: Option<f64>,
}

/// How a run ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// The agent or the user ended it.
    #[default]
    Finished,
    /// It ran out of steps, time, tokens or context.
    Limit,
    /// The agent or its harness failed.
    Crashed,
    /// The log stops before the run does.
    CutOff,
}

impl Ending {
    /// Its name in tables.
    pub fn name(self) -> &'static str {
        match self {
            Self::Finished => "finished",
            Self::Limit => "limit",
            Self::Crashed => "crashed",
            Self::CutOff => "cut_off",
        }
    }
}

/// What the agent consumed, without a simulated user's or a judge's share.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Tokens read, cached ones included.
    pub input_tokens: Option<u64>,
    /// The part of `input_tokens` that came from a cache.
    pub cached_tokens: Option<u64>,
    /// Tokens written, reasoning included.
    pub output_tokens: Option<u64>,
    /// In the log's currency.
    pub cost: Option<f64>,
    /// From start to end.
    pub seconds: Option<f64>,
}

/// The agent's configuration. What the log does not record is empty.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// The name of the agent that the user talks to.
    pub agent: String,
    /// Its model.
    pub model: String,
    /// Its system prompt.
    pub system_prompt: String,
    /// Settings such as the temperature or a step limit.
    pub parameters: BTreeMap<String, String>,
    /// The tools on offer, by name.
    pub tools: BTreeMap<String, ToolSchema>,
}

/// How a tool is presented to the model.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolSchema {
    /// Its description.
    pub description: String,
    /// The JSON schema of its arguments, as compact JSON with sorted keys.
    pub parameters: String,
}

/// Something said or done.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// Its place, from 0, in the file's own list of messages, steps or spans. The calls of one
    /// message share it.
    pub position: u32,
    /// Who acted: [`Step::USER`], a named agent, or empty for an agent without a name.
    pub actor: String,
    /// What they did.
    pub action: Action,
}

impl Step {
    /// The actor of a person's turns and tool calls, or of a simulated person's.
    pub const USER: &str = "user";

    /// The tool call, if it is one.
    pub fn call(&self) -> Option<&ToolCall> {
        match &self.action {
            Action::Call(call) => Some(call),
            Action::Say(_) => None,
        }
    }
}

/// What a step consists of.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Action {
    /// A message that is not empty. Hidden reasoning is left out.
    Say(String),
    /// A call of a tool or of another agent, with its result.
    Call(ToolCall),
}

/// A tool call, joined with its result.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The tool's name.
    pub tool: String,
    /// What it was given.
    pub arguments: Arguments,
    /// What came back.
    pub reply: Reply,
    /// Where the reply stands in the file's list, if apart from the call.
    pub reply_position: Option<u32>,
    /// Whether it failed.
    pub failure: Failure,
}

/// The arguments of a call.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Arguments {
    /// The log leaves content out.
    #[default]
    Unrecorded,
    /// Compact JSON with sorted keys and whole numbers written without a fraction, so that equal
    /// arguments are equal text. Nearly always an object.
    Json(String),
    /// Text that should have been JSON and is not.
    Unparsed(String),
}

impl Arguments {
    /// The text, if it was recorded.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Unrecorded => None,
            Self::Json(text) | Self::Unparsed(text) => Some(text),
        }
    }
}

/// The result of a call.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reply {
    /// The call was never answered.
    #[default]
    Missing,
    /// It was answered, but the log leaves content out.
    Unrecorded,
    /// The result or, for a failure, its message.
    Text(String),
}

impl Reply {
    /// The text, if there is one.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Missing | Self::Unrecorded => None,
        }
    }
}

/// Whether a call failed, and how that is known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Failure {
    /// Nothing says that it did.
    #[default]
    None,
    /// Its result reads like an error.
    Guessed,
    /// The log says so.
    Flagged,
}

/// What the author of a task expects of a run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Expected {
    /// The calls of one valid way to do the task. `None` if unknown; empty if none is needed.
    pub calls: Option<Vec<ExpectedCall>>,
    /// Texts that the agent should say.
    pub answers: Vec<String>,
}

/// One expected call.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExpectedCall {
    /// The tool's name.
    pub tool: String,
    /// The arguments that count, as in [`Arguments::Json`]. A call may have more. `{}` fits any.
    pub arguments: String,
}
