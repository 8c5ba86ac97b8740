//! The ways in which a run can differ from another run of its task.

use tracewhy_model::FaultKind;

/// What a sign means by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Nature {
    /// Something is wrong, whatever the score.
    Fault,
    /// The agent does something that sound runs seldom do. It matters only if it harms.
    Anomaly,
    /// The agent does otherwise, as agents often do. It matters only if it harms.
    Choice,
    /// The two runs differ, and neither is the odd one out.
    Difference,
    /// As a difference, but it is never a cause.
    Symptom,
}

/// Over what a sign is also tested as one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Pool {
    /// The same detail at any tool.
    Tools,
    /// Any detail at the same tool.
    Details,
    /// Any detail at any tool.
    Both,
}

macro_rules! signs {
    ($($(#[$doc:meta])* $sign:ident = $name:literal, $kind:ident, $nature:ident, [$($pool:ident),*];)*) => {
        /// Of two signs that show at the same step of the same runs, the earlier in this list is
        /// the cause of the later, or the more exact account of it.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(super) enum DivergenceKind {
            $($(#[$doc])* $sign,)*
        }

        impl DivergenceKind {
            /// Its name in the `divergences` view.
            pub(super) fn name(self) -> &'static str {
                match self { $(Self::$sign => $name,)* }
            }

            pub(super) fn kind(self) -> FaultKind {
                match self { $(Self::$sign => FaultKind::$kind,)* }
            }

            pub(super) fn nature(self) -> Nature {
                match self { $(Self::$sign => Nature::$nature,)* }
            }

            pub(super) fn pools(self) -> &'static [Pool] {
                match self { $(Self::$sign => &[$(Pool::$pool),*],)* }
            }
        }
    };
}

signs! {
    /// The run hits a limit.
    Limit = "limit", LimitReached, Fault, [Tools];
    /// The run crashes.
    Crash = "crash", Crash, Fault, [Both];
    /// It repeats one call at least twice more than the reference does.
    Repeats = "repeats", Loop, Fault, [Tools];
    /// It ends by calling a tool that the reference never calls, with work left undone.
    GivesUp = "gives_up", EarlyStop, Anomaly, [];
    /// It calls a tool where the reference calls the one in the detail.
    Replaces = "replaces", WrongTool, Anomaly, [Tools];
    /// It ends after this tool, and the reference goes on for several calls.
    StopsShort = "stops_short", EarlyStop, Choice, [Tools];
    /// It never calls a tool that the reference calls.
    NeverCalls = "never_calls", StepMissing, Choice, [];
    /// It calls a tool less often.
    CallsLess = "calls_less", StepMissing, Choice, [];
    /// It ends after this tool, and the reference goes on.
    Stops = "stops", EarlyStop, Choice, [Tools];
    /// It lacks an expected call that the reference makes.
    SkipsExpected = "skips_expected", StepMissing, Choice, [Tools];
    /// It calls a tool before the one in the detail, and the reference after.
    Precedes = "precedes", OrderChanged, Anomaly, [Tools, Details];
    /// It calls a tool that the reference never calls.
    NewTool = "new_tool", WrongTool, Choice, [];
    /// It calls a tool at least twice as often, and three times more.
    CallsFarMore = "calls_far_more", Loop, Choice, [];
    /// It calls a tool more often.
    CallsMore = "calls_more", WrongTool, Choice, [];
    /// Its arguments are not JSON.
    Unparsed = "unparsed", BadArguments, Fault, [Tools];
    /// It leaves out an argument.
    DropsArgument = "drops_argument", BadArguments, Anomaly, [Tools];
    /// It writes an argument in another form.
    ArgumentForm = "argument_form", BadArguments, Anomaly, [Tools];
    /// It passes a further argument.
    AddsArgument = "adds_argument", BadArguments, Anomaly, [Tools];
    /// It passes one value that the reference does not.
    ArgumentSetting = "argument_setting", BadArguments, Anomaly, [Tools];
    /// It passes a value that it had not read, where the reference passes one that it had.
    UnfoundedArgument = "unfounded_argument", BadArguments, Anomaly, [Tools, Details];
    /// Its arguments miss an expected call that the reference's fulfil.
    UnexpectedArguments = "unexpected_arguments", BadArguments, Choice, [];
    /// An argument has another value.
    ArgumentDiffers = "argument_differs", BadArguments, Difference, [Tools, Details];
    /// A call fails with a message that the reference does not get.
    Fails = "fails", ToolError, Fault, [Tools, Details, Both];
    /// A call gets no result.
    Unanswered = "unanswered", ToolError, Fault, [Tools];
    /// A call returns a wording that the reference does not get from that tool.
    Returns = "returns", ResultChanged, Fault, [Tools];
    /// The same, whether or not the reference calls the tool. It counts only if no baseline run
    /// at all gets that wording.
    ReturnsUnseen = "returns_unseen", ResultChanged, Fault, [Tools];
    /// A call returns a record without a field that its counterpart's has.
    LacksField = "lacks_field", ResultChanged, Fault, [Tools, Details];
    /// The same call returns much less.
    Shrinks = "shrinks", ResultChanged, Fault, [Tools];
    /// The same call returns much more, or the same with an addition.
    Grows = "grows", ResultChanged, Fault, [Tools];
    /// The same call returns a result that no longer has the value of an argument.
    Strays = "strays", ResultChanged, Fault, [Tools];
    /// The same call returns something else.
    ResultDiffers = "result_differs", ResultChanged, Difference, [Tools];
    /// It ends without an answer.
    NoAnswer = "no_answer", AnswerChanged, Anomaly, [Tools];
    /// It gives one stock answer.
    Answers = "answers", AnswerChanged, Anomaly, [Tools];
    /// It does not say what is expected, and the reference does.
    OmitsExpected = "omits_expected", AnswerChanged, Anomaly, [Tools];
    /// Its answer has a value that it had not read, and the reference's has none.
    UnfoundedAnswer = "unfounded_answer", AnswerChanged, Anomaly, [Tools];
    /// Its answer has none of the values that the reference's takes from results.
    OmitsResults = "omits_results", AnswerChanged, Anomaly, [Tools];
    /// It makes the same calls, gets the same results, and answers otherwise.
    OnlyAnswerDiffers = "only_answer_differs", AnswerChanged, Difference, [Tools];
    /// Its answer has other values.
    AnswerDiffers = "answer_differs", AnswerChanged, Symptom, [Tools];
}

impl DivergenceKind {
    /// Whether it holds both ways between two runs.
    pub(super) fn is_mutual(self) -> bool {
        matches!(self.nature(), Nature::Difference | Nature::Symptom)
    }

    /// Whether it is a tool's other answer to the same call, which the agent's choices seldom explain.
    pub(super) fn is_other_answer(self) -> bool {
        use DivergenceKind::{Grows, LacksField, ResultDiffers, Shrinks, Strays};
        matches!(self, LacksField | Shrinks | Grows | Strays | ResultDiffers)
    }

    /// Whether it means the same between runs of different tasks.
    pub(super) fn needs_no_pairing(self) -> bool {
        use DivergenceKind::{
            Crash, Fails, Limit, Repeats, Returns, ReturnsUnseen, Unanswered, Unparsed,
        };
        matches!(
            self,
            Limit | Crash | Repeats | Unparsed | Fails | Unanswered | Returns | ReturnsUnseen
        )
    }
}

/// A sign at a tool with a detail, both as hashes. Zero stands for any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key {
    pub sign: DivergenceKind,
    pub tool: u64,
    pub detail: u64,
}

impl Key {
    pub(super) fn pooled(self, pool: Pool) -> Self {
        let (tool, detail) = match pool {
            Pool::Tools => (0, self.detail),
            Pool::Details => (self.tool, 0),
            Pool::Both => (0, 0),
        };
        Self {
            tool,
            detail,
            ..self
        }
    }

    pub(super) fn is_pool(self) -> bool {
        self.tool == 0 || self.detail == 0
    }

    pub(super) fn includes(self, other: Self) -> bool {
        let fits = |ours, theirs| ours == 0 || ours == theirs;
        self.sign == other.sign && fits(self.tool, other.tool) && fits(self.detail, other.detail)
    }
}
