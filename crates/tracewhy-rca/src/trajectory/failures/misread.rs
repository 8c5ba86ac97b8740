//! Evidence that was fetched, and a wrong answer that goes against what it means.

use std::collections::BTreeSet;

use serde_json::Value;
use tracewhy_verify::distances;

use super::{Finding, Scene};
use crate::results::{Mechanism, TrueCause};
use crate::trajectory::intent::{follows_trace, is_status, picks_errors};
use crate::trajectory::names::{Id, is_service_column};
use crate::trajectory::probe::Probe;
use crate::trajectory::sql::{Channel, Test, is_time};
use crate::truth::{is_load_generator, key};

impl Scene<'_> {
    /// The services in a result's columns of services.
    fn listed(&self, probe: &Probe<'_>) -> BTreeSet<Id> {
        probe
            .services()
            .filter_map(|it| self.names.id(it.1))
            .collect()
    }

    /// How a query of the incident shows that a fault's target had gone quiet.
    fn quiet(&self, probe: &Probe<'_>, cause: &TrueCause) -> Option<&'static str> {
        let (sql, id) = (&probe.sql, self.names.id(&cause.service)?);
        if probe.reads(Channel::Metrics) || !sql.reads_abnormal {
            return None;
        }
        let only_by = |probe: &Probe<'_>, also: fn(&str) -> bool| {
            probe
                .sql
                .filtered
                .iter()
                .all(|it| is_service_column(it) || also(it))
        };
        let is_nothing = |value: &Value| value.is_null() || value.as_f64() == Some(0.0);
        let counts_none =
            sql.counts && matches!(probe.rows(), [row] if row.values().all(is_nothing));
        if probe.aimed_at == [id]
            && sql.selects(is_service_column)
            && (probe.is_empty() || counts_none)
        {
            let is_down = cause
                .fault_type
                .is_some_and(|it| it.mechanism == Mechanism::Kill);
            let what = if probe.reads(Channel::Traces) {
                "had no spans"
            } else {
                "had no logs"
            };
            return (only_by(probe, is_time) && (is_down || probe.reads(Channel::Traces)))
                .then_some(what)
                .or((is_down && picks_errors(sql)).then_some("had no errors, being down"));
        }
        let is_census = |it: &Probe<'_>| {
            it.reads(Channel::Traces) && it.sql.filtered.is_empty() && it.has_data()
        };
        if !is_census(probe) {
            return None;
        }
        if sql.reads_normal {
            let mut own = probe
                .services()
                .filter(|it| self.names.id(it.1) == Some(id));
            let is_after = |name: &str| {
                ["abnormal", "after", "candidate"]
                    .iter()
                    .any(|it| name.contains(it))
            };
            let is_count = |name: &str| !name.contains("err") && !name.contains("fail");
            let vanished = |(name, value): (&String, &Value)| {
                is_after(name) && is_count(name) && is_nothing(value)
            };
            return own
                .any(|(row, _)| row.iter().any(vanished))
                .then_some("had no spans");
        }
        let was_there = |it: &Probe<'_>| {
            it.sql.reads_normal && it.reads(Channel::Traces) && self.listed(it).contains(&id)
        };
        let listed = self.listed(probe);
        let is_gone = !probe.may_be_cut && !listed.is_empty() && !listed.contains(&id);
        (is_gone && self.answered().any(was_there))
            .then_some("was missing from the spans, though the normal period has it")
    }
}

pub(super) fn silence(scene: &Scene<'_>) -> Finding {
    let missed = scene.missed()?;
    if !missed.is_empty() {
        scene.needs_rows()?;
    }
    Ok(scene.answered().find_map(|probe| {
        let (cause, how) = missed
            .iter()
            .find_map(|it| Some((it, scene.quiet(probe, it)?)))?;
        let reason = format!(
            "the result showed that {} {how}, and the answer clears it",
            cause.service
        );
        Some((probe.round, reason))
    }))
}

pub(super) fn loudest(scene: &Scene<'_>) -> Finding {
    let mut victims = scene.wrongly_blamed()?;
    if victims.is_empty() {
        return Ok(None);
    }
    let graph = scene.graph()?;
    scene.needs_rows()?;
    let hops = distances(&graph.roots, graph.pairs());
    victims.retain(|it| hops.get(&key(it.name)).is_some_and(|&hops| hops > 0));
    let is_ranking =
        |it: &&Probe<'_>| it.sql.ranks && it.sql.reads_abnormal && !follows_trace(&it.sql);
    Ok(scene.answered().filter(is_ranking).find_map(|probe| {
        let mut services = probe
            .services()
            .map(|it| it.1)
            .filter(|it| !is_load_generator(&key(it)));
        let top = services.next()?;
        services.find(|&other| other != top)?;
        let victim = victims.iter().find(|it| key(it.name) == key(top))?;
        let reason = format!(
            "{} topped this ranking and is blamed, but the fault only spread to it",
            victim.name
        );
        Some((probe.round, reason))
    }))
}

pub(super) fn confusion(scene: &Scene<'_>) -> Finding {
    let (wrong, claimed) = (scene.wrongly_blamed()?, &scene.claimed);
    // A span that went well is nearly always `Unset`, so "not OK" takes in all of them.
    let misreads_status = |probe: &&Probe<'_>| {
        let of_status = || {
            probe
                .sql
                .conditions
                .iter()
                .filter(|it| is_status(&it.column) && it.test == Test::Equals)
        };
        let has = |values: &[String], word: &str| {
            values.iter().any(|it| it.to_lowercase().ends_with(word))
        };
        of_status().any(|it| it.negated && has(&it.values, "ok"))
            && !of_status().any(|it| has(&it.values, "unset"))
            && probe.has_data()
            && wrong.iter().any(|it| it.is_covered_by(probe))
    };
    if let Some(probe) = scene.answered().find(misreads_status) {
        let reason = "the query takes every status but Ok for a failure, though Unset is a success";
        return Ok(Some((probe.round, reason.into())));
    }
    let graph = scene.graph()?;
    let missed = scene.missed()?;
    let confused = claimed.pairs().filter(|(from, to)| !graph.has(from, to)).find_map(|(from, to)| {
        let [cause, effect] = [from, to].map(|it| &claimed.names[it]);
        let is_blamed = wrong.iter().any(|it| key(it.name) == *from && scene.is_real(*it));
        let reason = if graph.has(to, from) {
            format!("the answer has harm run from {cause} to {effect}, and it ran the other way")
        } else if is_blamed && missed.iter().any(|it| key(&it.service) == *to) {
            format!("the answer has {effect} suffer from {cause}, but the fault was in {effect} itself")
        } else {
            return None;
        };
        Some(([cause, effect].map(|it| scene.names.id(it)), reason))
    });
    Ok(confused.map(|(ends, reason)| {
        let has_both = |probe: &&Probe<'_>| {
            probe.reads(Channel::Traces)
                && ends
                    .iter()
                    .all(|end| end.is_some_and(|id| probe.covers(id)))
        };
        let last = scene.answered().filter(has_both).last();
        (last.map_or(scene.last_round(), |it| it.round), reason)
    }))
}
