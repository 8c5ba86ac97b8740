//! The rounds of a run as a walk on the true graph, by the rules of Lu and others (2026).

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::intent;
use super::names::{Id, Names};
use super::probe::{Outcome, Probe};
use crate::results::{Conduct, EvidenceUse, Navigation, Query, Round, Transition};
use crate::score::ratio;

/// The services of the true graph, each with its hops from the nearest root if one leads to it.
pub(super) type Places = BTreeMap<Id, Option<usize>>;

/// The last round that was about some service.
struct Stop {
    round: usize,
    primary: Id,
    shown: Vec<Id>,
}

fn distinct<'a>(ids: impl Iterator<Item = &'a Id>) -> Vec<Id> {
    let mut seen = BTreeSet::new();
    ids.copied().filter(|&id| seen.insert(id)).collect()
}

fn navigation(from: Option<Option<usize>>, to: Option<Option<usize>>, visited: bool) -> Navigation {
    use Navigation::*;
    let by_visit = |again, new| if visited { again } else { new };
    match (from, to) {
        (None, None) => Derailed,
        (Some(_), None) => Drifted,
        (None, Some(_)) => by_visit(Returns, Discovers),
        (Some(Some(from)), Some(Some(to))) => match from.checked_sub(to) {
            None => by_visit(Backtracks, Retreats),
            Some(0) => by_visit(Revisits, Explores),
            Some(1) => Advances,
            Some(_) => Skips,
        },
        _ => Explores,
    }
}

fn evidence_use(shown: &[Id], named: &[Id], places: &Places) -> EvidenceUse {
    let leads: Vec<_> = shown.iter().filter(|it| places.contains_key(it)).collect();
    match named.iter().filter(|it| leads.contains(it)).count() {
        _ if leads.is_empty() => EvidenceUse::NoData,
        0 => EvidenceUse::Ignored,
        followed if followed == named.len() => EvidenceUse::Utilized,
        _ => EvidenceUse::Partial,
    }
}

fn query(probe: &Probe<'_>) -> Query {
    Query {
        sql: probe.text.clone(),
        intent: intent::of(&probe.sql),
        parsed: probe.is_parsed,
        failed: matches!(probe.outcome, Outcome::Failed),
        rows: matches!(probe.outcome, Outcome::Rows(_)).then(|| probe.rows().len()),
    }
}

/// Without `places` there is no graph to move on, and so no transition.
pub(super) fn walk(
    probes: &[Probe<'_>],
    names: &Names,
    places: &Places,
) -> (Vec<Round>, Vec<Transition>, Conduct) {
    let (mut rounds, mut transitions, mut conduct) = (Vec::new(), Vec::new(), Conduct::default());
    let (mut visits, mut last) = (BTreeMap::<Id, usize>::new(), None::<Stop>);
    let distance = |id: &Id| places.get(id).copied().flatten();
    for (round, probes) in probes.chunk_by(|a, b| a.round == b.round).enumerate() {
        let named = distinct(probes.iter().flat_map(|it| &it.named));
        let shown = distinct(probes.iter().flat_map(|it| &it.shown));
        let candidates = if named.is_empty() { &shown } else { &named };
        let primary = candidates.iter().copied().min_by_key(|id| {
            let visits = visits.get(id).copied().unwrap_or_default();
            (
                distance(id).unwrap_or(usize::MAX),
                visits > 0,
                Reverse(visits),
            )
        });
        if probes
            .iter()
            .flat_map(|it| &it.aimed_at)
            .any(|id| distance(id) == Some(0))
        {
            conduct.first_at_root.get_or_insert(round);
        }
        let queries: Vec<_> = probes.iter().map(query).collect();
        let intent = queries
            .iter()
            .fold(queries[0].intent, |first, it| first.min(it.intent));
        let spelt = |ids: &[Id]| ids.iter().map(|&id| names.name(id).to_owned()).collect();
        rounds.push(Round {
            step: probes[0].step,
            intent,
            stage: intent.stage(),
            primary: primary.map(|id| names.name(id).to_owned()),
            on_graph: primary.is_some_and(|id| places.contains_key(&id)),
            distance: primary.as_ref().and_then(distance),
            action_services: spelt(&named),
            result_services: spelt(&shown),
            queries,
        });
        let Some(primary) = primary else { continue };
        if let Some(last) = last.filter(|_| !places.is_empty()) {
            let [from, to] = [last.primary, primary].map(|id| places.get(&id).copied());
            transitions.push(Transition {
                from: last.round,
                to: round,
                navigation: navigation(from, to, visits.contains_key(&primary)),
                evidence_use: evidence_use(&last.shown, &named, places),
            });
        }
        for id in distinct(named.iter().chain(&shown)) {
            *visits.entry(id).or_default() += 1;
        }
        last = Some(Stop {
            round,
            primary,
            shown,
        });
    }
    let share =
        |part: usize, whole: usize| (whole > 0 && !places.is_empty()).then(|| ratio(part, whole));
    let placed = rounds.iter().filter(|it| it.primary.is_some()).count();
    conduct.on_graph = share(rounds.iter().filter(|it| it.on_graph).count(), placed);
    let uses = |wanted| {
        transitions
            .iter()
            .filter(|it| it.evidence_use == wanted)
            .count()
    };
    conduct.evidence_used = share(
        uses(EvidenceUse::Utilized),
        transitions.len() - uses(EvidenceUse::NoData),
    );
    (rounds, transitions, conduct)
}
