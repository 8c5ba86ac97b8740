//! Whether telemetry that was read as a service's also holds an agent's calls or scores.

use std::sync::LazyLock;

use rayon::prelude::*;
use regex::bytes::{Regex, RegexBuilder};
use tracewhy_input::content::{self, Content};
use tracewhy_input::{Found, Source, table};

use crate::sniff::search;

/// Names of attributes: of an agent's calls, of an evaluation, of a task and of a score. A bare
/// name stands between quotes in JSON, and between a length and a tag in protobuf.
const MARKS: [&str; 4] = [
    r"gen_ai\.(?:operation|request|system|tool|agent|usage)|openinference\.span|llm\.(?:model_name|input_messages)|traceloop\.span\.kind|ai\.operationId|mlflow\.spanType|langsmith\.span\.kind|langfuse\.observation\.type",
    r"evaluation\.(?:score|label)",
    r#"(?:task|case|sample|example)[._]id["\x12]"#,
    r#"[".\x05\x06](?:score|reward|passed)["\x12]"#,
];
static MARK_PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compiled = MARKS
        .iter()
        .map(|mark| RegexBuilder::new(mark).unicode(false).build());
    compiled.flatten().collect()
});

/// What telemetry shows of an agent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct AgentSpans {
    /// Whether it has the attributes of a model, a tool or an agent, in any convention.
    pub has_calls: bool,
    /// Whether it has an evaluation, or both a task and a score.
    pub has_scores: bool,
}

/// Searches all of the telemetry in `sources` for an agent's attributes.
pub fn agent_spans(sources: &[Source]) -> AgentSpans {
    let of_file = |source: &Source| {
        let mut found = [false; MARKS.len()];
        let mut note = |block: &[u8]| {
            for (found, mark) in found.iter_mut().zip(MARK_PATTERNS.iter()) {
                *found = *found || mark.is_match(block);
            }
            found == [true; MARKS.len()]
        };
        // The file has been read before, and any damage reported.
        let _ = content::open(source, Some(Default::default())).and_then(|content| match content {
            Content::Text(bytes) | Content::Protobuf(bytes, _) => {
                search(bytes, u64::MAX, &mut note)
            }
            Content::Parquet(file) => {
                let columns = table::parquet_columns(file.path())?;
                Ok(note(format!("\"{}\"", columns.join("\" \"")).as_bytes()))
            }
            Content::Zip(_) => Ok(false),
        });
        found
    };
    let files = sources.par_iter().filter(|it| it.found != Found::Unrelated);
    let either = |a: [bool; 4], b: [bool; 4]| std::array::from_fn(|index| a[index] || b[index]);
    let [calls, evaluation, task, score] = files.map(of_file).reduce(Default::default, either);
    AgentSpans {
        has_calls: calls,
        has_scores: evaluation || task && score,
    }
}
