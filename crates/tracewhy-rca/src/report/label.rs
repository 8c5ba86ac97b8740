//! The report of a label.

use tracewhy_report::{Format, Report, first, listed, period, utc};

use super::label_page;
use crate::results::{DropReason, Dropped, Fault, Label, LabelVerdict, Layer, State};

/// How many items of each list a terminal shows, from the fullest screen to the barest.
const DETAILS: [usize; 4] = [6, 4, 2, 1];

/// Lays out a label: in full on a page, and else on one screen.
pub fn label_report(label: &Label, format: Format) -> Report {
    let fits = |&items: &usize| laid_out(label, items, format).fits_screen();
    let items = match format {
        Format::Terminal(_) => DETAILS.into_iter().find(fits).unwrap_or(1),
        Format::Markdown => DETAILS[0],
        Format::Html => usize::MAX,
    };
    laid_out(label, items, format)
}

fn laid_out(label: &Label, items: usize, format: Format) -> Report {
    let mut report = Report::new("rca label", &label.summary, &label.warnings);
    report.verdict = match label.verdict {
        LabelVerdict::Attributed => "worse",
        LabelVerdict::UnexplainedImpact | LabelVerdict::Absorbed => "changed",
        LabelVerdict::Ineffective => "",
    };
    report.footer =
        "Arrows run from cause to effect. tracewhy sql runs each query on the same case.";
    report.periods([&label.baseline, &label.candidate]);
    report.paragraph(label.needed.as_deref().unwrap_or_default());
    let periods = |report: &mut Report| {
        report
            .fact("Before", period(&label.baseline))
            .fact("During", period(&label.candidate));
    };
    let is_page = format == Format::Html;
    if is_page {
        periods(&mut report);
        label_page::graphs(&mut report, label);
    }
    report.section(
        if label.faults.len() > 1 {
            "At the targets"
        } else {
            "At the target"
        },
        "faults",
    );
    for (labelled, number) in label.faults.iter().take(items.max(2)).zip(1..) {
        let name = if is_page { fault_in_time } else { fault }(&labelled.fault);
        report.card(
            &format!("{name}: {}", labelled.verdict.name()),
            &format!("fault-{number}"),
        );
        if !labelled.path.is_empty() {
            report.paragraph(&format!("{} → users", labelled.path.join(" → ")));
        }
        if labelled.evidence.is_empty() {
            report.list([format!("Looked for, and not found: {}", labelled.expected)]);
        }
        report.claims(labelled.evidence.iter().take(items.div_ceil(3)));
    }
    if is_page {
        label_page::details(&mut report, label);
    } else {
        outline(report.section("Spread", ""), label, items);
        periods(&mut report);
    }
    report
}

/// The hops, the alarms and the dropped candidates, with no more than `items` of each.
fn outline(report: &mut Report, label: &Label, items: usize) {
    let hops = label
        .propagation
        .iter()
        .map(|hop| format!("{} → {}", hop.from, hop.to));
    report.facts("Hops", listed(hops, 3 * items));
    let alarms = label
        .alarm_nodes
        .iter()
        .map(|it| format!("{} ({})", component(&it.component), states(&it.state)));
    report.facts("Alarms", first(alarms, items));
    let unexplained = label.unexplained.iter().map(|it| it.claim.clone());
    report.facts("Unexplained", first(unexplained, items.div_ceil(2)));
    let dropped = dropped_services(label).into_iter();
    let (near, far): (Vec<_>, Vec<_>) =
        dropped.partition(|(_, it)| it.reason < DropReason::NoRoute);
    let near = near
        .iter()
        .map(|(name, it)| format!("{name}: {}", it.detail));
    let far = far
        .chunk_by(|a, b| a.1.reason == b.1.reason)
        .filter_map(|alike| {
            let names = listed(alike.iter().map(|(name, _)| name.clone()), items)?;
            Some(format!("{}: {names}", reason(alike[0].1.reason)))
        });
    report.facts("Dropped", first(near, items).into_iter().chain(far));
}

/// A fault as a noun phrase.
pub(super) fn fault(fault: &Fault) -> String {
    let peer = fault.peer.as_ref().map(|peer| format!(" with {peer}"));
    format!(
        "{} at {}{}",
        fault.fault_type.name,
        fault.service,
        peer.unwrap_or_default()
    )
}

/// A fault, with when it was in force.
pub(super) fn fault_in_time(it: &Fault) -> String {
    let times = [("from", it.start, "%F %T"), ("until", it.end, "%T")];
    let times = times.map(|(word, time, format)| Some(format!(" {word} {}", utc(time?, format))));
    match String::from_iter(times.into_iter().flatten()) {
        none if none.is_empty() => fault(it),
        times => format!("{},{times} UTC", fault(it)),
    }
}

pub(super) fn states(states: &[State]) -> String {
    let names: Vec<_> = states.iter().map(|state| state.short()).collect();
    names.join(", ")
}

/// The name of an operation or a service, without its layer.
pub(super) fn component(component: &str) -> &str {
    component
        .split_once('|')
        .map_or(component, |(_, name)| name)
}

/// For each service or pair of services that no path has, the candidate that came nearest to holding.
pub(super) fn dropped_services(label: &Label) -> Vec<(String, &Dropped)> {
    let mut nearest = Vec::<(String, &Dropped)>::new();
    for it in &label.dropped {
        let name = match &it.from {
            None => it.to.clone(),
            Some(from)
                if label
                    .propagation
                    .iter()
                    .any(|hop| hop.from == *from && hop.to == it.to) =>
            {
                continue;
            }
            Some(from) if *from != it.to => format!("{from} → {}", it.to),
            Some(_) => {
                let mut nodes = label.nodes.iter();
                let spreads = nodes.any(|node| node.service == it.to && node.layer == Layer::Span);
                if spreads || it.reason == DropReason::NotReached {
                    continue;
                }
                format!("within {}", it.to)
            }
        };
        if nearest.iter().all(|(known, _)| *known != name) {
            nearest.push((name, it));
        }
    }
    nearest
}

pub(super) fn reason(reason: DropReason) -> &'static str {
    match reason {
        DropReason::Inherited => "inherited",
        DropReason::WrongKind => "wrong kind",
        DropReason::TooEarly => "too early",
        DropReason::TooLate => "too late",
        DropReason::NoRule => "no rule",
        DropReason::TooSmall => "too small",
        DropReason::NotCarried => "not carried",
        DropReason::NoDeviation => "no deviation",
        DropReason::NoRoute => "no route",
        DropReason::NotReached => "not reached",
    }
}
