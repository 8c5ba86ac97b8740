//! Rules, cut cases and benchmarks, each on one screen.

use std::collections::BTreeMap;
use std::fmt::Display;

use tracewhy_model::Period;
use tracewhy_report::{Report, first, listed, period};

use super::label::{fault_in_time, states};
use crate::results::{Curation, Fault, Rejection, Rule};

/// How many names run on in one paragraph.
const NAMES: usize = 12;

/// Lays out a table of rules, one a paragraph.
pub fn rules_report(rules: &[Rule]) -> Report {
    let mut report = Report::new("rca rules", "", &[]);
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
        report.facts(&format!("{} ", rule.id), [text]);
    }
    report
}

/// Says what went into the case folder `case`.
pub fn cut_report(case: &str, faults: &[Fault], [before, during]: [&Period; 2]) -> Report {
    let mut report = Report::new("rca cut", &format!("Wrote the case {case}."), &[]);
    report.facts("Injection", first(faults.iter().map(fault_in_time), NAMES));
    report.facts("Before", [period(before)]);
    report.facts("During", [period(during)]);
    report
}

/// Lays out the account of the benchmark in `folder`.
pub fn curation_report(curation: &Curation, folder: &str) -> Report {
    let mut report = Report::new("rca curate", &curation.summary, &[]);
    let dropped = curation.dropped.iter();
    report.facts(
        "Dropped",
        dropped.map(|(reason, count)| format!("{count} {}", reason.phrase())),
    );
    report.facts("Systems", counts(&curation.systems));
    report.facts("Families", counts(&curation.families));
    report.facts("Roots", counts(&curation.root_services));
    report.facts("Hops", counts(&curation.hops));
    let unreadable = curation
        .cases
        .iter()
        .filter(|case| case.reason == Some(Rejection::Unreadable));
    report.facts(
        "Unreadable",
        first(unreadable.filter_map(|case| case.detail.clone()), 3),
    );
    report.card("", "");
    report.paragraph(&format!("{folder} has manifest.jsonl, cases/, pages to check in audit/, and each case's fate in summary.json."));
    report
}

/// Each name with its count, the commonest first.
fn counts(counts: &BTreeMap<impl Display, usize>) -> Option<String> {
    let mut counts: Vec<_> = counts.iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    listed(
        counts
            .iter()
            .map(|(name, count)| format!("{name} ({count})")),
        NAMES,
    )
}
