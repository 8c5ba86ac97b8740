//! An explanation on one screen.

mod agents;
mod blame;
pub(crate) mod forecast;
pub(crate) mod grade;
pub(crate) mod investigation;
pub(crate) mod rca;
pub(crate) mod score;
mod screen;
mod sheet;
mod workflow;

use tracewhy_model::{Explanation, Hop, RootCause, Verdict};

use crate::text::shorten;
use crate::words::{self, first};
pub use blame::{blame_text, prompt_text};
use screen::Screen;
pub(crate) use workflow::pair_text;
pub use workflow::{calibration_text, diff_text};

/// The screen that the text must fit. Other widths show the same text, wrapped differently.
const SCREEN_COLUMNS: usize = 100;
const SCREEN_LINES: usize = 35;
/// The most columns of the summary, and of a component's name.
const SUMMARY_COLUMNS: usize = 360;
const NAME_COLUMNS: usize = 48;

/// How much of an explanation is shown.
#[derive(Clone, Copy)]
struct Detail {
    causes: usize,
    /// For each cause.
    claims: usize,
    /// For each list that takes a paragraph an item.
    items: usize,
    /// For each list that runs on in one paragraph.
    names: usize,
    /// For each paragraph.
    columns: usize,
}

impl Detail {
    const fn new(causes: usize, claims: usize, items: usize, names: usize, columns: usize) -> Self {
        Self {
            causes,
            claims,
            items,
            names,
            columns,
        }
    }
}

/// The first of these that fits the screen is used. Causes are the last thing to go.
const DETAILS: [Detail; 7] = [
    Detail::new(4, 3, 3, 6, 400),
    Detail::new(4, 3, 2, 4, 400),
    Detail::new(4, 2, 2, 4, 320),
    Detail::new(3, 2, 1, 3, 320),
    Detail::new(3, 1, 1, 3, 260),
    Detail::new(2, 1, 1, 2, 260),
    Detail::new(1, 1, 1, 2, 170),
];
/// One line a paragraph, which always fits.
const LEAST_DETAIL: Detail = Detail::new(1, 1, 1, 1, 85);

/// Lays out an explanation for a terminal of `width` columns: the answer, then its evidence.
///
/// The text has no colour, takes at most 35 lines at 100 columns, and ends with a line break.
/// Warnings are left out, as they belong on standard error.
pub fn terminal(explanation: &Explanation, width: usize) -> String {
    if let Some(findings) = &explanation.agents {
        return agents::text(explanation, findings, width);
    }
    let fits =
        |detail: &Detail| lay_out(explanation, SCREEN_COLUMNS, *detail).height() <= SCREEN_LINES;
    let detail = DETAILS.into_iter().find(fits).unwrap_or(LEAST_DETAIL);
    lay_out(explanation, width, detail).finish()
}

fn lay_out(explanation: &Explanation, width: usize, detail: Detail) -> Screen {
    let mut screen = Screen::new(width, detail.columns);
    screen.long_line(&explanation.summary, SUMMARY_COLUMNS);
    screen.gap();
    impact(&mut screen, explanation, detail);

    let causes = &explanation.root_causes;
    let (shown, hidden) = causes.split_at(causes.len().min(detail.causes));
    for (index, cause) in shown.iter().enumerate() {
        screen.gap();
        screen.line(&words::cause_heading(cause, index, causes.len(), name));
        root_cause(&mut screen, cause, detail);
    }

    screen.gap();
    let hidden = hidden.iter().map(|cause| name(&cause.component));
    screen.field("More causes", run_on(hidden, detail));
    context(&mut screen, explanation, shown, detail);
    screen.gap();
    screen.line(words::QUERIES);
    screen
}

fn impact(screen: &mut Screen, explanation: &Explanation, detail: Detail) {
    if explanation.impact.is_empty() {
        return;
    }
    screen.line("What users saw");
    let effects = explanation
        .impact
        .iter()
        .map(|impact| words::impact(impact, name));
    for effect in first(effects, detail.items) {
        screen.bullet(&effect);
    }
}

fn root_cause(screen: &mut Screen, cause: &RootCause, detail: Detail) {
    screen.indented(&format!("Path: {}", words::route(cause, name)));
    for evidence in cause.evidence.iter().take(detail.claims) {
        screen.bullet(&evidence.claim);
    }
    if !cause.next_step.is_empty() {
        screen.indented(&format!("Next: {}", cause.next_step));
    }
}

/// What surrounds the causes that were `shown`.
fn context(screen: &mut Screen, explanation: &Explanation, shown: &[RootCause], detail: Detail) {
    let on_a_path = |hop: &Hop| {
        let mut steps = shown.iter().flat_map(|cause| cause.path.windows(2));
        steps.any(|step| step[0] == hop.from && step[1] == hop.to)
    };
    let hops = explanation.propagation.iter().filter(|hop| !on_a_path(hop));
    let hops = hops.map(|hop| format!("{} → {}", name(&hop.from), name(&hop.to)));
    screen.field("Other hops", run_on(hops, detail));

    let changes = explanation.setup_changes.iter().map(|change| {
        format!(
            "{} {}: was {}, now {}",
            name(&change.component),
            change.what,
            name(&change.baseline),
            name(&change.candidate)
        )
    });
    screen.field("Set-up", first(changes, detail.items));

    let traffic = &explanation.traffic;
    let mix = traffic.mix_changes.iter().map(|mix| mix.claim.clone());
    screen.field("Traffic mix", first(mix, detail.items));
    screen.field("Onset", words::onset(explanation));
    screen.field("Needed", explanation.needed.clone());
    screen.field("Not checked", unchecked(explanation));

    let leads = words::leads(explanation).map(|lead| name(&lead.component));
    let leads = run_on(leads, detail).map(|names| format!("Leads, not findings: {names}"));
    screen.field("Suspects", leads);
    screen.field("Before", [words::period(&traffic.baseline)]);
    screen.field("After", [words::period(&traffic.candidate)]);
}

/// With harm found, the screen is better spent on its cause.
fn unchecked(explanation: &Explanation) -> Option<String> {
    words::unchecked_line(explanation).filter(|_| explanation.verdict != Verdict::Worse)
}

fn name(text: &str) -> String {
    shorten(text, NAME_COLUMNS)
}

/// A list as one paragraph, unless it is empty.
fn run_on(items: impl Iterator<Item = String>, detail: Detail) -> Option<String> {
    let kept = first(items, detail.names);
    (!kept.is_empty()).then(|| kept.join(", "))
}
