//! The signs that a step is where a run went wrong, and what each counts for.
//!
//! A step's share of the blame grows with the exponential of its weighted signals. The weights are
//! fitted and cross-validated by `evals/blame/fit.py`, but for the few that it lists as set by hand.

/// What a signal says of a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Aspect {
    /// Something is wrong with the step itself.
    Error,
    /// What the step is, or what came of it.
    Context,
}

macro_rules! signals {
    ($($(#[$doc:meta])* $signal:ident = $name:literal, $aspect:ident, $weight:literal;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(super) enum Signal {
            $($(#[$doc])* $signal,)*
        }

        impl Signal {
            pub(super) fn name(self) -> &'static str {
                match self { $(Self::$signal => $name,)* }
            }

            pub(super) fn aspect(self) -> Aspect {
                match self { $(Self::$signal => Aspect::$aspect,)* }
            }

            pub(super) fn weight(self) -> f64 {
                match self { $(Self::$signal => $weight,)* }
            }
        }
    };
}

signals! {
    /// It is a result.
    Result = "result", Context, 1.0;
    /// It calls a tool.
    Call = "call", Context, 0.2;
    /// It is a message, in a run that also calls tools.
    Narration = "narration", Context, -1.0;

    /// It passes a value that nothing earlier gave.
    Unsupported = "unsupported_argument", Error, 0.3;
    /// That value is an id, which cannot be worked out.
    UnsupportedId = "unsupported_id", Error, 0.3;
    /// It is nearly one that was given.
    Altered = "altered_value", Error, 0.3;
    /// It is only a number or a date, which may have been worked out.
    WorkedOut = "worked_out", Context, -0.3;
    /// Such a value is then refused, finds nothing, or is not the one that comes back.
    Rejected = "rejected_argument", Error, 2.9;
    /// Such a value is no id, and the call finds nothing.
    InVain = "fruitless_argument", Error, 2.8;
    /// Such a value comes back in a sound result.
    Confirmed = "confirmed", Context, -0.2;
    /// Its arguments are not JSON.
    Unparsed = "unparsed_arguments", Error, 3.0;
    /// Its call fails.
    CallFails = "failing_call", Error, 0.3;
    /// Its code fails, or prints nothing.
    CodeFails = "failing_code", Error, 1.1;
    /// It repeats an earlier call or message.
    Repeat = "repeat", Error, 0.3;
    /// Its tool is not named as one that only reads.
    ChangesState = "changes_state", Context, 0.7;
    /// It changes state in a way that the task does not expect.
    Unexpected = "unexpected_call", Error, 3.0;
    /// It ends the run with an expected change not made.
    OmitsExpected = "omits_expected", Error, 2.5;

    /// It is an error.
    Fails = "failed_result", Error, 0.5;
    /// It holds nothing.
    Empty = "empty_result", Error, 2.0;
    /// It breaks off.
    Malformed = "malformed_result", Error, 3.3;
    /// It is about another thing than was asked for.
    Mismatch = "mismatched_result", Error, 1.1;
    /// It is just what another call gets, and fits that call better.
    Copied = "copied_result", Error, 2.5;
    /// It lacks the words that its tool's other results have.
    OddForm = "unusual_form", Error, 2.4;
    /// Its text stops in a word or a quotation, or short of its tool's usual ending.
    Cut = "cut_short", Error, 1.5;
    /// It has none of the values that its call was given.
    NoEcho = "no_echo", Context, 0.5;
    /// After it, the agent passes an id that it did not give.
    Gap = "missing_value", Error, 1.5;
    /// It is the source of an id that a later call is refused for.
    BadSource = "rejected_value", Error, 1.4;
    /// A later call succeeds with an id that it has slightly otherwise.
    Contradicted = "contradicted_result", Error, 1.4;
    /// Its own call was at fault.
    Provoked = "provoked", Context, -1.0;
    /// The same tool then works.
    Recovered = "recovered", Context, -1.5;

    /// It is the first trouble that the run does not recover from.
    FirstTrouble = "first_trouble", Context, -0.7;
    /// That trouble is a tool's report that it is down, which no earlier step need have caused.
    Outage = "outage", Context, 1.8;
    /// It is the last trouble before the errors that end the run.
    LeadsErrors = "leads_errors", Context, 1.1;
    /// It comes after the first such trouble.
    Aftermath = "aftermath", Context, -1.7;
    /// It is one of those errors, or comes after the first.
    Symptom = "symptom", Context, -1.6;
    /// It shows no error, in a run so long that such steps would drown those that do.
    Crowded = "crowded", Context, -1.0;
    /// It uses what a troubled step gave.
    Inherits = "inherits", Context, 0.0;
    /// It shows an error, and no step that it depends on does.
    Origin = "origin", Context, -0.4;
    /// It shows an error, and calls fail for good after it.
    ErrorsFollow = "errors_follow", Context, 1.2;
    /// The share of the run that lies within a few dependencies after a message.
    Reach = "reach", Context, 0.7;

    /// It says again what was asked.
    Restates = "restates", Context, -0.9;
    /// It opens the run, and is not about what was asked.
    OffTask = "off_task", Error, 2.9;
    /// It is the first to do any work.
    FirstWork = "first_work", Context, -0.3;
    /// The share of the work that comes after it.
    Early = "early", Context, -0.1;
    /// It holds code.
    Code = "code", Context, 1.2;
    /// It states facts that nothing earlier gave, and that are used again.
    Claims = "unsupported_claims", Error, 0.4;
    /// It says nothing new.
    Echo = "echo", Context, -2.0;
    /// The share of the answer's facts that come from it.
    AnswerSource = "answer_source", Context, 0.9;
    /// It is the first to assume or make up its data.
    Assumes = "assumption", Error, 1.3;
    /// It states facts right after the attempt to find them failed.
    IgnoresFailure = "ignored_failure", Error, 1.4;
    /// The next message first speaks of a problem.
    Corrected = "corrected", Error, 0.3;
    /// It does what a coordinating agent asked.
    Delegated = "delegated", Context, 0.6;

    /// Passing runs in the same input make this call.
    UsualCall = "usual_call", Context, 0.6;
    /// They get this result for it.
    UsualResult = "usual_result", Context, -0.2;
    /// They all get another, from a tool whose answers are steady.
    UnusualResult = "unusual_result", Error, 2.8;

    /// A passing run has the very same step.
    InPassingRun = "in_passing_run", Context, -2.9;
    /// No passing run makes this call.
    OtherCall = "differs_from_passing", Error, 0.3;
    /// A passing run gets another result for the same call.
    OtherResult = "result_differs", Error, 1.5;
    /// It is the first step that differs from all passing runs.
    FirstDivergence = "first_divergence", Error, 1.8;
}

/// A signal at one step.
#[derive(Debug, Clone)]
pub(super) struct Mark {
    pub signal: Signal,
    /// About 1 where it plainly shows.
    pub strength: f64,
    /// What shows, as a clause about the step. Empty for what is no reason.
    pub reason: String,
}

impl Mark {
    pub(super) fn weight(&self) -> f64 {
        self.strength * self.signal.weight()
    }
}

/// The signals of each move.
pub(super) struct Marks(pub Vec<Vec<Mark>>);

impl Marks {
    /// Keeps the first mark of each signal.
    pub(super) fn graded(
        &mut self,
        at: usize,
        signal: Signal,
        strength: f64,
        reason: impl Into<String>,
    ) {
        if strength > 0.0 && !self.has(at, signal) {
            let reason = reason.into();
            self.0[at].push(Mark {
                signal,
                strength,
                reason,
            });
        }
    }

    pub(super) fn add(&mut self, at: usize, signal: Signal, reason: impl Into<String>) {
        self.graded(at, signal, 1.0, reason);
    }

    pub(super) fn has(&self, at: usize, signal: Signal) -> bool {
        self.0[at].iter().any(|mark| mark.signal == signal)
    }

    pub(super) fn any(&self, at: usize, signals: &[Signal]) -> bool {
        signals.iter().any(|&signal| self.has(at, signal))
    }
}
