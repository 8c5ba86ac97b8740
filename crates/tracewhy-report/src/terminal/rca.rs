//! Labels, rules, cut cases and benchmarks, each on one screen.

use std::collections::BTreeMap;
use std::fmt::Display;

use tracewhy_model::Period;
use tracewhy_model::rca::{Curation, DropReason, Fault, Label, LabelledFault, Rejection, Rule};

use super::screen::Screen;
use super::{SCREEN_COLUMNS, SCREEN_LINES, SUMMARY_COLUMNS};
use crate::label::{component, dropped_services, fault, fault_in_time, reason, states};
use crate::words::{self, first};

/// How many items of each list are shown, from the fullest screen to the barest.
const DETAILS: [usize; 4] = [6, 4, 2, 1];
/// How many names run on in one paragraph.
const NAMES: usize = 12;

/// Lays out a label for a terminal of `width` columns.
pub fn label_text(label: &Label, width: usize) -> String {
    let fits = |&items: &usize| laid_out(label, items, SCREEN_COLUMNS).height() <= SCREEN_LINES;
    let items = DETAILS.into_iter().find(fits).unwrap_or(1);
    laid_out(label, items, width).finish()
}

fn laid_out(label: &Label, items: usize, width: usize) -> Screen {
    let mut screen = Screen::new(width, SUMMARY_COLUMNS);
    screen.line(&label.summary);
    label.needed.iter().for_each(|needed| screen.line(needed));
    for it in label.faults.iter().take(items.max(2)) {
        screen.gap();
        labelled_fault(&mut screen, it, items.div_ceil(3));
    }
    screen.gap();
    let hops = label
        .propagation
        .iter()
        .map(|hop| format!("{} → {}", hop.from, hop.to));
    screen.field("Hops", run_on(hops, 3 * items));
    let alarms = label
        .alarm_nodes
        .iter()
        .map(|it| format!("{} ({})", component(&it.component), states(&it.state)));
    screen.field("Alarms", first(alarms, items));
    let unexplained = label.unexplained.iter().map(|it| it.claim.clone());
    screen.field("Unexplained", first(unexplained, items.div_ceil(2)));
    let dropped = dropped_services(label).into_iter();
    let (near, far): (Vec<_>, Vec<_>) =
        dropped.partition(|(_, it)| it.reason < DropReason::NoRoute);
    let near = near
        .iter()
        .map(|(name, it)| format!("{name}: {}", it.detail));
    let far = far
        .chunk_by(|a, b| a.1.reason == b.1.reason)
        .filter_map(|alike| {
            let names = run_on(alike.iter().map(|(name, _)| name.clone()), items)?;
            Some(format!("{}: {names}", reason(alike[0].1.reason)))
        });
    screen.field("Dropped", first(near, items).into_iter().chain(far));
    screen.field("Before", [words::period(&label.baseline)]);
    screen.field("During", [words::period(&label.candidate)]);
    screen
}

fn labelled_fault(screen: &mut Screen, it: &LabelledFault, claims: usize) {
    screen.line(&format!("{}: {}", fault(&it.fault), it.verdict.name()));
    if !it.path.is_empty() {
        screen.indented(&format!("{} → users", it.path.join(" → ")));
    }
    if it.evidence.is_empty() {
        screen.bullet(&format!("Looked for, and not found: {}", it.expected));
    }
    it.evidence
        .iter()
        .take(claims)
        .for_each(|it| screen.bullet(&it.claim));
}

/// The first items in one paragraph, if there are any.
fn run_on(items: impl Iterator<Item = String>, limit: usize) -> Option<String> {
    Some(first(items, limit).join(", ")).filter(|text| !text.is_empty())
}

/// Lays out a table of rules, one a paragraph.
pub fn rules_text(rules: &[Rule], width: usize) -> String {
    let mut screen = Screen::new(width, SUMMARY_COLUMNS);
    for rule in rules {
        let or = |states: String, none: &str| {
            if states.is_empty() {
                none.to_owned()
            } else {
                states
            }
        };
        let through = rule
            .through
            .iter()
            .map(|layer| format!(" → {}", layer.name()));
        let text = format!(
            "{} ({}){} → span ({})",
            rule.from.name(),
            or(states(&rule.states), "any"),
            String::from_iter(through),
            or(states(&rule.to), "none"),
        );
        screen.field(&format!("{} ", crate::plain(&rule.id)), [text]);
    }
    screen.finish()
}

/// Says what went into the case folder `case`.
pub fn cut_text(
    case: &str,
    faults: &[Fault],
    [before, during]: [&Period; 2],
    width: usize,
) -> String {
    let mut screen = Screen::new(width, SUMMARY_COLUMNS);
    screen.line(&format!("Wrote the case {case}."));
    screen.gap();
    screen.field("Injection", first(faults.iter().map(fault_in_time), NAMES));
    screen.field("Before", [words::period(before)]);
    screen.field("During", [words::period(during)]);
    screen.finish()
}

/// Lays out the account of the benchmark in `folder`.
pub fn curation_text(curation: &Curation, folder: &str, width: usize) -> String {
    let mut screen = Screen::new(width, SUMMARY_COLUMNS);
    screen.line(&curation.summary);
    screen.gap();
    let dropped = curation.dropped.iter();
    screen.field(
        "Dropped",
        dropped.map(|(reason, count)| format!("{count} {}", reason.phrase())),
    );
    screen.field("Systems", counts(&curation.systems));
    screen.field("Families", counts(&curation.families));
    screen.field("Roots", counts(&curation.root_services));
    screen.field("Hops", counts(&curation.hops));
    let unreadable = curation
        .cases
        .iter()
        .filter(|case| case.reason == Some(Rejection::Unreadable));
    screen.field(
        "Unreadable",
        first(unreadable.filter_map(|case| case.detail.clone()), 3),
    );
    screen.gap();
    screen.line(&format!("{folder} has manifest.jsonl, cases/, pages to check in audit/, and each case's fate in summary.json."));
    screen.finish()
}

/// Each name with its count, the commonest first.
fn counts(counts: &BTreeMap<impl Display, usize>) -> Option<String> {
    let mut counts: Vec<_> = counts.iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    run_on(
        counts
            .iter()
            .map(|(name, count)| format!("{name} ({count})")),
        NAMES,
    )
}
