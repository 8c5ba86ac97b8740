//! Log lines that belong to no request, and that appear or vanish.

use std::collections::BTreeSet;

use tracewhy_model::{Figure, Level};
use tracewhy_stats::{Share, fisher_rise};
use tracewhy_summary::{Step, Tally};
use tracewhy_verify::Standing;

use super::Detected;
use crate::claim::{Rows, level_text, line_phrase, literal};
use crate::finding::{Finding, Place, State};
use crate::system::System;

/// How many times more or less often a line must be written.
const FACTOR: f64 = 10.0;
/// Lines come in bursts, so a line is counted in windows: it must show in this many more.
const WINDOWS: u64 = 4;

pub(super) fn detect<'a>(system: &System<'a>, detected: &mut Detected<'a>) {
    let none = Tally::default();
    let keys = system.sides.iter().flat_map(|side| &side.services);
    let keys: BTreeSet<_> = keys
        .flat_map(|(name, service)| service.loose_logs.keys().map(move |line| (name, line)))
        .collect();
    let alpha = system.thresholds.alpha / keys.len().max(1) as f64;
    for (service, line) in keys {
        let logs = system
            .sides
            .map(|side| side.services.get(service).map(|s| &s.loose_logs));
        let any_logs = system
            .sides
            .map(|side| side.services.values().any(|s| !s.loose_logs.is_empty()));
        if service.is_empty() || any_logs.contains(&false) {
            continue;
        }
        let tallies = logs.map(|logs| logs.and_then(|logs| logs.get(line)).unwrap_or(&none));
        let counts = tallies.map(Tally::total);
        let rates = [0, 1].map(|i| counts[i] as f64 / system.sides[i].traces.total().max(1) as f64);
        let [before, after] = [0, 1].map(|i| {
            let windows = system.sides[i].windows.starts.len();
            Share::new(
                (0..windows).filter(|&w| tallies[i].at(w) > 0).count() as u64,
                windows as u64,
            )
        });
        let (state, standing, severity, p) =
            if rates[1] >= rates[0] * FACTOR && after.hits >= WINDOWS {
                let p = fisher_rise(before, after);
                match line.level {
                    Level::Error => (State::NewError, Standing::Alone, 0.5, p),
                    _ => (State::NewStep, Standing::Hint, 0.05, p),
                }
            } else if rates[0] >= rates[1] * FACTOR
                && before.hits >= WINDOWS
                && line.level < Level::Warn
            {
                (
                    State::LostStep,
                    Standing::Hint,
                    0.2,
                    fisher_rise(after, before),
                )
            } else {
                continue;
            };
        let filter = format!(
            "service_name = {} AND level = '{}' AND pattern = {}",
            literal(service),
            level_text(line.level),
            literal(&line.pattern)
        );
        let claim = format!(
            "{service} writes {}: {} → {} times",
            line_phrase(line),
            counts[0],
            counts[1]
        );
        let claim = Rows::of("loose_logs", filter)
            .claim(claim, &[("lines", "count(*)", counts.map(Figure::Count))]);
        let finding = Finding::new(service, state, Place::Service, claim)
            .judged(standing, severity, p, alpha);
        detected.findings.push(Finding {
            step: Some(Step::Log(line.clone())),
            ..finding
        });
    }
}
