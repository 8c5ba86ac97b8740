//! An agent's investigation.

use tracewhy_model::rca::{Answer, Investigation};

use super::SUMMARY_COLUMNS;
use super::screen::Screen;
use crate::words::{counted, first};

const ITEMS: usize = 6;

/// Lays out what an agent concluded. `answer` is its answer as read.
pub fn investigation_text(run: &Investigation, answer: Option<&Answer>, width: usize) -> String {
    let mut screen = Screen::new(width, SUMMARY_COLUMNS);
    let causes = || answer.iter().flat_map(|it| &it.root_causes);
    let blamed = causes().map(|it| match &it.fault_kind {
        Some(kind) => format!("{} ({kind})", it.service),
        None => it.service.clone(),
    });
    let blamed = first(blamed, ITEMS).join(", ");
    let standing = match (&*run.setup, run.objections.is_empty()) {
        ("plain", _) => "This was not checked against the telemetry.",
        (_, true) => "The guard found nothing against it.",
        (_, false) => "It does not pass the guard.",
    };
    screen.line(&match &run.problem {
        Some(problem) => format!("The agent gave no answer: {problem}"),
        None if blamed.is_empty() => "The agent names no root cause.".to_owned(),
        None => format!("The agent blames {blamed}. {standing}"),
    });
    screen.gap();
    let claims = causes()
        .flat_map(|it| &it.evidence)
        .map(|it| it.claim.clone());
    screen.field("It claims", first(claims, ITEMS));
    let hops = answer.iter().flat_map(|it| &it.propagation);
    screen.field(
        "Its path",
        first(hops.map(|it| format!("{} → {}", it.from, it.to)), ITEMS),
    );
    screen.field("Objections", first(run.objections.iter().cloned(), ITEMS));
    let times = run.sent_back.len() as u64;
    screen.field("Sent back", (times > 0).then(|| counted(times, "time")));
    let usage = run.usage;
    let used = [
        counted(usage.tool_calls, "tool call"),
        counted(
            usage.input_tokens.saturating_add(usage.output_tokens),
            "token",
        ),
        format!("{:.0} s", run.seconds),
    ];
    screen.field("Used", [used.join(", ")]);
    screen.finish()
}
