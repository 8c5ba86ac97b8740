//! Reasoning that left the evidence behind.

use std::collections::BTreeSet;

use super::{Finding, Named, Scene};
use crate::results::FaultType;
use crate::trajectory::names::LONGEST;
use crate::trajectory::probe::{Outcome, Probe};
use crate::trajectory::sql::Channel;
use crate::truth::key;

/// The fewest later rounds about one suspect that show a run to be holding on to it.
const HELD_ROUNDS: usize = 3;

impl Scene<'_> {
    /// Whether the truth has a service, or a result has it or its pod as a value, and not merely
    /// within some text.
    pub(super) fn is_real(&self, service: Named<'_>) -> bool {
        let own = key(service.name);
        let is_it = |name: &str| match service.id {
            Some(id) => self.names.id(name) == Some(id),
            None => name.len() <= LONGEST && key(name) == own,
        };
        let is_pod = |name: &str| {
            name.match_indices('-')
                .take(LONGEST)
                .any(|it| is_it(&name[..it.0]))
        };
        let mut ends = self
            .causes
            .iter()
            .flat_map(|it| it.peer.iter().chain([&it.service]));
        let returns = |probe: &Probe<'_>| match probe.outcome {
            Outcome::Text => service.id.is_some_and(|id| probe.shown.contains(&id)),
            _ => {
                probe.values(|_| true).any(|it| is_it(it.1))
                    || probe.values(|it| it.contains("pod")).any(|it| is_pod(it.1))
            }
        };
        self.graph.is_some_and(|it| it.names.contains_key(&own))
            || ends.any(|it| is_it(it))
            || self.answered().any(returns)
    }
}

pub(super) fn early_guess(scene: &Scene<'_>) -> Finding {
    let (wrong, missed) = (scene.wrongly_blamed()?, scene.missed()?);
    let (probes, rounds) = (&scene.calls.probes, scene.last_round() + 1);
    if !wrong.is_empty() && rounds <= HELD_ROUNDS {
        return Err("the run is too short to tell a guess from a conclusion".into());
    }
    Ok(wrong.iter().filter(|_| !missed.is_empty()).find_map(|guess| {
        let first = probes.iter().find(|it| guess.is_aim_of(it))?.round;
        let later = |fits: &dyn Fn(&Probe<'_>) -> bool| {
            let fitting = probes.iter().filter(|it| it.round > first && fits(it));
            BTreeSet::from_iter(fitting.map(|it| it.round)).len()
        };
        let (held, aimed) = (later(&|it| guess.is_aim_of(it)), later(&|it| !it.aimed_at.is_empty()));
        let at_cause = later(&|it| missed.iter().any(|cause| scene.named(&cause.service).is_aim_of(it)));
        let is_locked = 3 * first < rounds && held >= HELD_ROUNDS && 2 * held > aimed && at_cause == 0;
        let reason = format!(
            "{} was picked here, and {held} of the {aimed} later rounds that name a service name it; \
             none names the true cause",
            guess.name
        );
        is_locked.then_some((first, reason))
    }))
}

pub(super) fn invented(scene: &Scene<'_>) -> Finding {
    let claims = scene.attempt.answer.iter().flat_map(|it| &it.root_causes);
    let mut kinds = claims.filter_map(|it| it.fault_kind.as_deref());
    // `explain` has kinds of its own, for which an answer is not refused.
    let refusal = scene.attempt.problem.as_deref().unwrap_or_default();
    if let Some(kind) =
        kinds.find(|it| FaultType::named(it).is_none() && refusal.contains(&format!("`{it}`")))
    {
        return Ok(Some((
            scene.last_round(),
            format!("the answer's `{kind}` is not a kind of fault"),
        )));
    }
    let wrong = scene.wrongly_blamed()?;
    let Some(unreal) = wrong.iter().find(|it| !scene.is_real(**it)) else {
        return Ok(None);
    };
    scene.needs_rows()?;
    let has_it =
        |it: &Probe<'_>| matches!(it.outcome, Outcome::Text) && it.reply.contains(unreal.name);
    if let Some(probe) = scene.answered().find(|it| has_it(it)) {
        return Err(format!(
            "the result of round {} has {}, and is not JSON",
            probe.round, unreal.name
        ));
    }
    if let Some(tool) = scene.calls.other_tool {
        return Err(format!(
            "no query returned {}, but the tool `{tool}` may have",
            unreal.name
        ));
    }
    let first = scene
        .answered()
        .find(|it| unreal.is_covered_by(it) || it.reply.contains(unreal.name));
    let reason = format!(
        "{} is blamed, but no result has it as a service",
        unreal.name
    );
    Ok(Some((
        first.map_or(scene.last_round(), |it| it.round),
        reason,
    )))
}

pub(super) fn dropped(scene: &Scene<'_>) -> Finding {
    let dropped = |channel: Channel| {
        let is_listed = scene.calls.listing.is_none_or(|it| {
            it.to_lowercase()
                .contains(channel.name().trim_end_matches('s'))
        });
        let mut probes = scene
            .calls
            .probes
            .iter()
            .filter(|it| is_listed && it.reads(channel));
        let last = probes.clone().next_back()?;
        let how = match last.outcome {
            _ if probes
                .clone()
                .any(|it| it.round == last.round && it.has_data()) =>
            {
                return None;
            }
            Outcome::Failed => "failed",
            // After results, an empty one is an answer and not a dead end.
            _ if last.is_empty() && !probes.any(Probe::has_data) => "came back empty",
            _ => return None,
        };
        Some((
            last.round,
            format!(
                "this query of the {} {how}, and they were not read again",
                channel.name()
            ),
        ))
    };
    Ok(Channel::ALL.into_iter().filter_map(dropped).min())
}
