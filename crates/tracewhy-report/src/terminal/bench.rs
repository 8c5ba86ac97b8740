//! An agent's investigation, and a leaderboard.

use tracewhy_model::rca::{Answer, Entrant, Investigation, Leaderboard, Part};

use super::SUMMARY_COLUMNS;
use super::screen::Screen;
use crate::agents::grids::Grid;
use crate::words::{counted, first};

const ITEMS: usize = 6;
/// The metrics that stand beside the one that ranks.
const SHOWN: [(&str, &str); 4] = [
    ("exact_match", "Exact"),
    ("any_service", "Service"),
    ("verified_path", "Path"),
    ("edge_f1", "Edge F1"),
];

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

/// Lays out a leaderboard.
pub fn leaderboard_text(board: &Leaderboard, width: usize) -> String {
    let mut screen = Screen::new(width, SUMMARY_COLUMNS);
    screen.line(&board.summary);
    screen.gap();
    let entrants = &board.overall.entrants;
    let has = |metric: &str| entrants.iter().any(|it| it.metrics.contains_key(metric));
    let shown = Vec::from_iter(
        SHOWN
            .into_iter()
            .filter(|it| it.0 != board.metric && has(it.0)),
    );
    let mut header = vec!["Method", "Mean", "95% interval"];
    header.extend(shown.iter().map(|it| it.1).chain(["No answer", "Tokens"]));
    let rows = entrants.iter().map(|it| {
        let interval = it.metrics.get(&board.metric).map(|it| it.interval);
        let interval = interval.map(|[low, high]| format!("{low:.2} to {high:.2}"));
        let mut cells = vec![
            it.method.clone(),
            mean(it, &board.metric),
            interval.unwrap_or_default(),
        ];
        cells.extend(shown.iter().map(|(metric, _)| mean(it, metric)));
        cells.extend([it.unanswered.to_string(), it.tokens.to_string()]);
        cells
    });
    Grid::of_cells(&header, rows)
        .iter()
        .for_each(|it| screen.grid(it));
    screen.gap();
    let pairs = board.overall.contrasts.iter().map(|it| {
        let [low, high] = it.interval;
        let p_value = if it.p_value < 0.001 {
            "< 0.001".to_owned()
        } else {
            format!("= {:.3}", it.p_value)
        };
        format!(
            "{} less {}: {:+.2} ({low:+.2} to {high:+.2}), p {p_value}",
            it.method, it.against, it.difference
        )
    });
    screen.field("Paired", first(pairs, ITEMS));
    for (heading, parts) in [("System", &board.systems), ("Family", &board.families)] {
        let rows = parts
            .iter()
            .filter(|_| parts.len() > 1)
            .map(|it| part(it, &board.metric));
        if let Some(mut grid) =
            Grid::of_cells(&[heading, "Cases", "Means", "First less second"], rows)
        {
            screen.gap();
            let more = grid.cut(2 * ITEMS);
            screen.grid(&grid);
            more.iter().for_each(|it| screen.line(it));
        }
    }
    let problems = board.outcomes.iter();
    let problems = problems.filter_map(|it| {
        Some(format!(
            "{} on {}: {}",
            it.method,
            it.case,
            it.problem.as_ref()?
        ))
    });
    screen.gap();
    screen.field("No answer", first(problems, 2));
    screen.finish()
}

fn mean(entrant: &Entrant, metric: &str) -> String {
    entrant
        .metrics
        .get(metric)
        .map(|it| format!("{:.2}", it.mean))
        .unwrap_or_default()
}

/// The means are in the order of the leaderboard.
fn part(part: &Part, metric: &str) -> Vec<String> {
    let means: Vec<_> = part.entrants.iter().map(|it| mean(it, metric)).collect();
    let lead = part.contrasts.first().map(|it| {
        let [low, high] = it.interval;
        format!("{:+.2} ({low:+.2} to {high:+.2})", it.difference)
    });
    vec![
        part.name.clone(),
        part.cases.to_string(),
        means.join(" / "),
        lead.unwrap_or_default(),
    ]
}
