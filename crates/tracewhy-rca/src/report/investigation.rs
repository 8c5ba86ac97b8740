//! An agent's investigation.

use tracewhy_model::counted;
use tracewhy_report::{Report, first};

use crate::results::{Answer, Investigation};

const ITEMS: usize = 6;

/// Lays out what an agent concluded. `answer` is its answer as read.
pub fn investigation_report(run: &Investigation, answer: Option<&Answer>) -> Report {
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
    let mut report = Report::new(
        "rca investigate",
        &match &run.problem {
            Some(problem) => format!("The agent gave no answer: {problem}"),
            None if blamed.is_empty() => "The agent names no root cause.".to_owned(),
            None => format!("The agent blames {blamed}. {standing}"),
        },
        &[],
    );
    let claims = causes()
        .flat_map(|it| &it.evidence)
        .map(|it| it.claim.clone());
    report.facts("It claims", first(claims, ITEMS));
    let hops = answer.iter().flat_map(|it| &it.propagation);
    report.facts(
        "Its path",
        first(hops.map(|it| format!("{} → {}", it.from, it.to)), ITEMS),
    );
    report.facts("Objections", first(run.objections.iter().cloned(), ITEMS));
    let times = run.sent_back.len() as u64;
    report.facts("Sent back", (times > 0).then(|| counted(times, "time")));
    let usage = run.usage;
    let used = [
        counted(usage.tool_calls, "tool call"),
        counted(
            usage.input_tokens.saturating_add(usage.output_tokens),
            "token",
        ),
        format!("{:.0} s", run.seconds),
    ];
    report.facts("Used", [used.join(", ")]);
    report
}
