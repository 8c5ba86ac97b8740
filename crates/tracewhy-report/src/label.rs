//! The words of a label that the terminal and the page share.

use tracewhy_model::rca::{DropReason, Dropped, Fault, Label, Layer, State};

use crate::words::utc;

/// A fault as a noun phrase.
pub(crate) fn fault(fault: &Fault) -> String {
    let peer = fault.peer.as_ref().map(|peer| format!(" with {peer}"));
    format!(
        "{} at {}{}",
        fault.fault_type.name,
        fault.service,
        peer.unwrap_or_default()
    )
}

/// A fault, with when it was in force.
pub(crate) fn fault_in_time(it: &Fault) -> String {
    let times = [("from", it.start, "%F %T"), ("until", it.end, "%T")];
    let times = times.map(|(word, time, format)| Some(format!(" {word} {}", utc(time?, format))));
    match String::from_iter(times.into_iter().flatten()) {
        none if none.is_empty() => fault(it),
        times => format!("{},{times} UTC", fault(it)),
    }
}

pub(crate) fn states(states: &[State]) -> String {
    let names: Vec<_> = states.iter().map(|state| state.short()).collect();
    names.join(", ")
}

/// The name of an operation or a service, without its layer.
pub(crate) fn component(component: &str) -> &str {
    component
        .split_once('|')
        .map_or(component, |(_, name)| name)
}

/// For each service or pair of services that no path has, the candidate that came nearest to holding.
pub(crate) fn dropped_services(label: &Label) -> Vec<(String, &Dropped)> {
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

pub(crate) fn reason(reason: DropReason) -> &'static str {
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
