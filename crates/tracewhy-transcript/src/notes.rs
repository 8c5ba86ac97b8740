//! What the user should know about runs that were kept, counted over all of them.

use std::collections::BTreeMap;

use tracewhy_model::{Side, Unchecked, counted};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Note {
    CutOff,
    UnknownMessage,
    UnansweredCall,
    ResultWithoutCall,
    UnparsedArguments,
    NoContent,
    DroppedAttributes,
    MissingRoot,
    SharedSession,
    UnreadableScore,
    UnreadableExpected,
    UnreadableUsage,
    ReusedTask,
    NoRow,
}

impl Note {
    /// What of such runs goes uncompared, if anything does.
    fn leaves_out(self) -> Option<&'static str> {
        match self {
            Self::CutOff | Self::MissingRoot => Some("the end"),
            Self::UnknownMessage | Self::DroppedAttributes => Some("some messages"),
            Self::NoContent => Some("the arguments, results and answers"),
            Self::UnreadableExpected => Some("the expected calls"),
            _ => None,
        }
    }

    /// What the runs have, and what follows from it.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::CutOff => (
                "a log that stops before the run does",
                "the steps so far are kept",
            ),
            Self::UnknownMessage => ("a message of no known shape", "such messages are left out"),
            Self::UnansweredCall => ("a tool call without a result", "the calls are kept"),
            Self::ResultWithoutCall => (
                "a tool result without its call",
                "each is kept as a call with unknown arguments",
            ),
            Self::UnparsedArguments => ("arguments that are not JSON", "they are kept as text"),
            Self::NoContent => (
                "spans without content",
                "tools, their order, errors and tokens can be compared, but not arguments, results \
                 or answers; to record those, set \
                 OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true (include_content=True in \
                 Pydantic AI, TRACELOOP_TRACE_CONTENT=true in OpenLLMetry), or unset \
                 OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS",
            ),
            Self::DroppedAttributes => (
                "spans whose SDK dropped attributes",
                "messages may be missing; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT",
            ),
            Self::MissingRoot => ("no root span", "what that span says of the run is unknown"),
            Self::SharedSession => (
                "a session id that another trace has too",
                "each trace is read as one run, and --field id=ATTRIBUTE joins those of a session",
            ),
            Self::UnreadableScore => (
                "a score that is not one number, pass or fail",
                "they count as unscored; choose a value with --field score=NAME",
            ),
            Self::UnreadableExpected => (
                "expected calls that cannot be read",
                "write them as a JSON list of {\"name\", \"arguments\"}",
            ),
            Self::UnreadableUsage => (
                "a cost, a time or a count of tokens that is not a number",
                "it counts as not measured; write it without a unit",
            ),
            Self::ReusedTask => (
                "a task id that also stands for a task with other expected calls",
                "they count as repeats of one task; compare one suite at a time, or choose a unique \
                 id with --field task=NAME",
            ),
            Self::NoRow => ("no row in a side table", "they keep what their logs say"),
        }
    }
}

/// For each note, how many runs have it, and the first of them in name order.
#[derive(Default)]
pub(crate) struct Notes(BTreeMap<Note, (u64, String)>);

impl Notes {
    pub(crate) fn add(&mut self, note: Note, runs: u64, example: String) {
        let (count, first) = self.0.entry(note).or_insert_with(|| (0, example.clone()));
        *count += runs;
        if example < *first {
            *first = example;
        }
    }

    pub(crate) fn unchecked(&self, side: Side) -> impl Iterator<Item = Unchecked> {
        self.0.iter().filter_map(move |(note, (count, _))| {
            let (part, runs) = (note.leaves_out()?, counted(*count, "run"));
            let why = format!("each has {}", note.words().0);
            Some(Unchecked::new(
                format!("{part} of {runs} of the {}", side.name()),
                why,
            ))
        })
    }

    pub(crate) fn warnings(self) -> impl Iterator<Item = String> {
        self.0.into_iter().map(|(note, (count, first))| {
            let (what, consequence) = note.words();
            match count {
                1 => format!("1 run has {what} ({first}): {consequence}"),
                _ => format!("{count} runs have {what} (such as {first}): {consequence}"),
            }
        })
    }
}
