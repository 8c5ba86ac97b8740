//! Evidence that the answer needed, and that no query fetched.

use std::collections::BTreeSet;

use serde_json::Value;
use tracewhy_model::counted;

use super::{Finding, Named, Scene};
use crate::results::{Intent, Mechanism};
use crate::trajectory::intent::{self, follows_trace, picks_errors};
use crate::trajectory::names::Id;
use crate::trajectory::probe::{Outcome, Probe, Row};
use crate::trajectory::sql::Channel;

/// Parts of the names of columns that tell a service's operations or instances apart.
const FINER: [&str; 8] = [
    "span_name",
    "operation",
    "route",
    "endpoint",
    "statement",
    "pod",
    "container",
    "instance",
];

impl<'a> Scene<'a> {
    /// Says that something was never fetched, unless it may have been in a way that cannot be seen.
    fn never(&self, reason: String) -> Finding {
        let is_unseen = |it: &Probe<'_>| match it.outcome {
            Outcome::Unrecorded => true,
            _ => !it.is_parsed && it.is_answered(),
        };
        if let Some(tool) = self.calls.other_tool {
            Err(format!("no query did it, but the tool `{tool}` may have"))
        } else if let Some(probe) = self.calls.probes.iter().find(|it| is_unseen(it)) {
            Err(format!(
                "round {} may have done it, and cannot be read",
                probe.round
            ))
        } else {
            Ok(Some((self.last_round(), reason)))
        }
    }

    /// Fires if no query that `fits` was answered, or none of those covers one of `subjects`.
    fn lacks(
        &self,
        subjects: &[Named<'a>],
        fits: impl Fn(&Probe<'_>) -> bool,
        what: &str,
    ) -> Finding {
        let fitting: Vec<_> = self.answered().filter(|it| fits(it)).collect();
        let is_missed = |it: &&Named<'_>| {
            it.id.is_some() && !fitting.iter().any(|probe| it.is_covered_by(probe))
        };
        match subjects.iter().find(is_missed) {
            Some(subject) => self.never(format!("no query {what} for {}", subject.name)),
            None if fitting.is_empty() => self.never(format!("no query {what}")),
            None => Ok(None),
        }
    }

    /// The blamed services that the telemetry has. Blaming any other is a failure of its own.
    fn suspects(&self) -> Vec<Named<'a>> {
        let mut blamed = self.blamed().unwrap_or_default();
        blamed.retain(|it| self.is_real(*it));
        blamed
    }
}

pub(super) fn baseline(scene: &Scene<'_>) -> Finding {
    let mut probes = scene.calls.probes.iter();
    if !probes.any(|it| it.sql.reads_normal || it.sql.reads_abnormal) {
        return Err("the names of the tables do not tell the two periods apart".into());
    }
    scene.lacks(
        &scene.suspects(),
        |it| it.sql.reads_normal,
        "read the normal period",
    )
}

pub(super) fn edges(scene: &Scene<'_>) -> Finding {
    scene.blamed()?;
    let claimed = &scene.claimed;
    let tests = |probe: &Probe<'_>, ends: [Id; 2]| {
        let is_linked =
            probe.sql.joins_parent || probe.sql.joins_trace || follows_trace(&probe.sql);
        // A client span or a metric of a link names both ends in one row.
        let has_both = |row: &Row| {
            let texts = row.values().filter_map(Value::as_str);
            let mut found: Vec<_> = texts.flat_map(|it| scene.names.mentioned(it)).collect();
            found.extend(
                Some(&probe.aimed_at)
                    .filter(|it| it.len() == 1)
                    .into_iter()
                    .flatten(),
            );
            ends.iter().all(|end| found.contains(end))
        };
        ends.iter().all(|&end| probe.covers(end))
            && (is_linked || probe.rows().iter().any(has_both))
    };
    let is_untested = |&(from, to): &(&String, &String)| {
        let ends = scene.names.id(from).zip(scene.names.id(to));
        ends.is_none_or(|ends| !scene.answered().any(|probe| tests(probe, ends.into())))
    };
    let untested: Vec<_> = claimed.pairs().filter(is_untested).collect();
    let Some(&(from, to)) = untested.first() else {
        return Ok(None);
    };
    let others = match untested.len() as u64 - 1 {
        0 => String::new(),
        more => format!(", nor the ends of {}", counted(more, "more claimed edge")),
    };
    let [from, to] = [from, to].map(|it| &claimed.names[it]);
    scene.never(format!(
        "no query tied {from} to {to} in one trace or row{others}"
    ))
}

pub(super) fn resources(scene: &Scene<'_>) -> Finding {
    if scene
        .calls
        .listing
        .is_some_and(|it| !it.to_lowercase().contains("metric"))
    {
        return Err("the case has no metrics".into());
    }
    let is_resource = |name: &str| {
        let mut sorts = intent::of_metric(name);
        sorts.any(|it| {
            matches!(
                it,
                Intent::JvmState | Intent::K8sState | Intent::ContainerResource
            )
        })
    };
    let fits = |probe: &Probe<'_>| {
        let has_values = probe
            .rows()
            .iter()
            .any(|row| row.values().any(Value::is_number));
        let returned = probe
            .rows()
            .iter()
            .filter_map(|row| row.get("metric")?.as_str());
        probe.reads(Channel::Metrics)
            && (intent::metrics(&probe.sql).any(|it| is_resource(&it))
                || (has_values
                    && returned
                        .into_iter()
                        .any(|it| is_resource(&it.to_lowercase()))))
    };
    // Where the fault was in a resource, the evidence lay with its target.
    let in_resource = scene.causes.iter().filter(|cause| {
        use Mechanism::*;
        cause
            .fault_type
            .is_some_and(|it| matches!(it.mechanism, Kill | Cpu | Memory | Collection))
    });
    let mut subjects: Vec<_> = in_resource.map(|it| scene.named(&it.service)).collect();
    if subjects.is_empty() {
        subjects = scene.suspects();
    }
    scene.lacks(&subjects, fits, "read CPU, memory or restarts")
}

pub(super) fn peers(scene: &Scene<'_>) -> Finding {
    let fits = |probe: &Probe<'_>| {
        let services = match probe.outcome {
            Outcome::Rows(_) => BTreeSet::from_iter(probe.services().map(|it| it.1)).len(),
            _ => probe.shown.len(),
        };
        probe.sql.aggregates && !follows_trace(&probe.sql) && services > 1
    };
    scene.lacks(
        &scene.suspects(),
        fits,
        "made a comparison with other services",
    )
}

pub(super) fn depth(scene: &Scene<'_>) -> Finding {
    scene.blamed()?;
    let fits = |probe: &Probe<'_>| {
        let mut columns = probe.columns().chain(probe.sql.columns.iter().cloned());
        columns.any(|column| FINER.iter().any(|it| column.contains(it)))
    };
    scene.lacks(
        &scene.suspects(),
        fits,
        "went down to operations or instances",
    )
}

pub(super) fn timing(scene: &Scene<'_>) -> Finding {
    let fits = |probe: &Probe<'_>| {
        // Rows in the order of time say when something began only if they are of that thing.
        let sql = &probe.sql;
        let is_narrow = picks_errors(sql)
            || sql.filtered.contains("duration")
            || intent::metrics(sql).next().is_some();
        sql.measures_time || (sql.orders_by_time && is_narrow && !follows_trace(sql))
    };
    scene.lacks(&scene.suspects(), fits, "asked when the trouble began")
}
