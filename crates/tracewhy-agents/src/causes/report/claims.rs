//! The claims about a divergence, each with the query that returns its figures.

use std::io;

use rayon::prelude::*;
use tracewhy_model::run::{Failure, Step, ToolCall};
use tracewhy_model::{Direction, Evidence, FaultKind, Side, counted};

use super::description::Description;
use crate::causes::block::SAME_SCORE;
use crate::causes::diagnosis::Diagnosis;
use crate::causes::divergence_kind::DivergenceKind as Kind;
use crate::causes::samples::{Flow, SampledPair};
use crate::index::text::{capitalised, quote};
use crate::query::{literal, with_counts};

/// A node and its description.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub diagnosis: &'a Diagnosis<'a>,
    pub node: usize,
    pub description: &'a Description<'a>,
}

impl Subject<'_> {
    /// Its rows of the `divergences` view.
    fn rows(&self) -> String {
        let key = self.diagnosis.nodes[self.node].key;
        let mut rows = format!("divergences WHERE sign = '{}'", key.kind.name);
        if key.tool != 0 {
            rows += &format!(
                " AND tool = {}",
                literal(self.diagnosis.scan.name(key.tool))
            );
        }
        let may_be_blank = [
            Kind::RETURNS,
            Kind::RETURNS_UNSEEN,
            Kind::FAILS,
            Kind::CRASH,
        ]
        .contains(&key.kind);
        if key.detail != 0 && (may_be_blank || !self.description.detail.is_empty()) {
            rows += &format!(" AND detail = {}", literal(&self.description.detail));
        }
        rows
    }

    /// How many runs show it and, if that can be told, how they fared.
    pub(super) fn counts(&self) -> Vec<Evidence> {
        let harm = self.diagnosis.has_outcomes().then(|| self.harm());
        [self.exposure()].into_iter().chain(harm).collect()
    }

    /// How many runs of each side show it.
    fn exposure(&self) -> Evidence {
        let tests = &self.diagnosis.nodes[self.node].tests;
        let (candidate, baseline) = (tests.exposed.runs, tests.in_baseline);
        let has_repeats = self
            .diagnosis
            .scan
            .blocks
            .iter()
            .any(|block| block.baseline().len() > 1);
        let in_baseline = match (self.description.kind.is_mutual(), has_repeats) {
            (false, _) => format!(", and {baseline} in the baseline"),
            (true, true) => format!(", and {baseline} between baseline repeats"),
            (true, false) => String::new(),
        };
        let claim = format!(
            "{}: {} in the candidate{in_baseline}",
            capitalised(&self.description.finding, &self.description.component),
            counted(candidate, "run")
        );
        let sql = format!(
            "SELECT count(DISTINCT run) FILTER (side = 'candidate') AS candidate,\n  \
             count(DISTINCT run) FILTER (side = 'baseline') AS baseline\nFROM {}",
            self.rows()
        );
        let counts = [("candidate", candidate), ("baseline", baseline)];
        with_counts(claim, sql, &counts)
    }

    /// How the runs that show it fared, and the others.
    pub(super) fn harm(&self) -> Evidence {
        let tests = &self.diagnosis.nodes[self.node].tests;
        let (with, without) = (tests.exposed, tests.unexposed);
        let others = match without.runs {
            0 => String::new(),
            runs => format!(", and {} of the {runs} others", without.harmed),
        };
        let claim = format!(
            "Did worse than the baseline: {} of the {} with it{others}",
            with.harmed,
            counted(with.runs, "run")
        );
        let (task, group, join) = match self.diagnosis.runs.are_paired() {
            true => ("task, ", " GROUP BY task", "JOIN before USING (task)"),
            false => ("", "", "CROSS JOIN before"),
        };
        let score = self.diagnosis.scale.sql();
        let worse = match self.diagnosis.scale.direction() {
            Direction::Lower => format!("{score} > mean + {SAME_SCORE:e}"),
            _ => format!("{score} < mean - {SAME_SCORE:e}"),
        };
        let sql = format!(
            "WITH before AS (SELECT {task}avg({score}) AS mean FROM runs WHERE side = 'baseline'{group})\n\
             SELECT count(*) FILTER (shows) AS exposed, count(*) FILTER (shows AND worse) AS harmed,\n  \
             count(*) FILTER (NOT shows) AS others, count(*) FILTER (NOT shows AND worse) AS others_harmed\n\
             FROM (\n  SELECT run IN (SELECT run FROM {}) AS shows,\n    \
             ending = 'crashed' OR {worse} AS worse\n  \
             FROM runs {join} WHERE side = 'candidate')",
            self.rows()
        );
        let counts = [
            ("exposed", with.runs),
            ("harmed", with.harmed),
            ("others", without.runs),
            ("others_harmed", without.harmed),
        ];
        with_counts(claim, sql, &counts)
    }

    /// How many runs fail with it and without, where few of its runs could do worse than the
    /// baseline.
    pub(super) fn failures(&self) -> Option<Evidence> {
        let node = &self.diagnosis.nodes[self.node];
        let (with, without) = (node.tests.exposed, node.tests.unexposed);
        if node.harms || with.failed <= with.harmed || without.runs == 0 {
            return None;
        }
        let claim = format!(
            "Failed, regardless of the baseline's result: {} of the {} with it, and {} of the {} others",
            with.failed,
            counted(with.runs, "run"),
            without.failed,
            without.runs
        );
        let compared = match self.diagnosis.runs.are_paired() {
            true => " AND task IN (SELECT task FROM runs WHERE side = 'baseline')",
            false => "",
        };
        let sql = format!(
            "SELECT count(*) FILTER (shows) AS exposed, count(*) FILTER (shows AND fails) AS failed,\n  \
             count(*) FILTER (NOT shows) AS others, count(*) FILTER (NOT shows AND fails) AS others_failed\n\
             FROM (\n  SELECT run IN (SELECT run FROM {}) AS shows,\n    {} AS fails\n  \
             FROM runs WHERE side = 'candidate'{compared})",
            self.rows(),
            self.diagnosis.scale.failure_in_sql()
        );
        let counts = [
            ("exposed", with.runs),
            ("failed", with.failed),
            ("others", without.runs),
            ("others_failed", without.failed),
        ];
        Some(with_counts(claim, sql, &counts))
    }

    /// A plain count of calls, which can be checked without any alignment.
    pub(super) fn calls(&self) -> io::Result<Option<Evidence>> {
        let description = self.description;
        let tool = (!description.is_spread).then_some(description.component.as_str());
        let must_fail = description.kind == Kind::FAILS;
        let calls = tool.map_or("Calls".to_owned(), |tool| format!("Calls to {tool}"));
        let mut conditions: Vec<_> = tool
            .iter()
            .map(|it| format!("tool = {}", literal(it)))
            .collect();
        let subject = match (&description.quoted, description.fault_kind) {
            (Some(text), _) => {
                conditions.push(format!("result = {}", literal(text)));
                format!("{calls} that return {}", quote(text))
            }
            _ if must_fail => format!("{calls} that fail"),
            (_, FaultKind::WrongTool | FaultKind::StepMissing | FaultKind::Loop)
                if tool.is_some() =>
            {
                calls
            }
            _ => return Ok(None),
        };
        conditions.extend(must_fail.then(|| "failed".to_owned()));
        let fits = |call: &&ToolCall| {
            tool.is_none_or(|tool| call.tool == tool)
                && description
                    .quoted
                    .as_deref()
                    .is_none_or(|text| call.reply.text() == Some(text))
                && !(must_fail && call.failure == Failure::None)
        };
        let runs = self.diagnosis.runs;
        let in_run = |run| {
            let steps = runs.load(run)?.steps;
            Ok(steps.iter().filter_map(Step::call).filter(fits).count() as u64)
        };
        let count = |side| -> io::Result<u64> {
            let all = (0..runs.entries().len()).into_par_iter();
            let of_side = all.filter(|&run| runs.entries()[run].side == side);
            of_side.map(in_run).sum()
        };
        let (baseline, candidate) = (count(Side::Baseline)?, count(Side::Candidate)?);
        let [before, after] = [Side::Baseline, Side::Candidate].map(|side| runs.side(side).count());
        let claim =
            format!("{subject}: {baseline} → {candidate} ({before} runs before, {after} after)");
        let sql = format!(
            "SELECT count(*) FILTER (side = 'baseline') AS baseline, \
             count(*) FILTER (side = 'candidate') AS candidate\nFROM steps WHERE {}",
            conditions.join(" AND ")
        );
        let counts = [("baseline", baseline), ("candidate", candidate)];
        Ok((baseline + candidate > 0).then(|| with_counts(claim, sql, &counts)))
    }

    /// How often an effect comes after it, and how often without it.
    pub(super) fn hop(&self, effect: Subject<'_>) -> Evidence {
        let [causes, effects] =
            [self.node, effect.node].map(|node| &self.diagnosis.nodes[node].steps);
        let follows =
            |(run, step): &(&usize, &u32)| causes.get(run).is_some_and(|cause| cause <= step);
        let after = effects.iter().filter(follows).count() as u64;
        let alone = effects
            .keys()
            .filter(|run| !causes.contains_key(run))
            .count() as u64;
        let claim = format!(
            "Then {}: in {after} of the {} where {}, and in {} without that",
            effect.description.finding,
            counted(causes.len() as u64, "run"),
            self.description.finding,
            counted(alone, "run")
        );
        let firsts = |subject: &Subject<'_>| {
            format!(
                "SELECT run, min(step) AS step FROM {} AND side = 'candidate' GROUP BY run",
                subject.rows()
            )
        };
        let sql = format!(
            "WITH cause AS ({}),\n  effect AS ({})\n\
             SELECT count(cause.run) AS exposed, count(*) FILTER (effect.step >= cause.step) AS followed,\n  \
             count(*) FILTER (cause.run IS NULL) AS alone\n\
             FROM cause FULL JOIN effect ON cause.run = effect.run",
            firsts(self),
            firsts(&effect)
        );
        let counts = [
            ("exposed", causes.len() as u64),
            ("followed", after),
            ("alone", alone),
        ];
        with_counts(claim, sql, &counts)
    }

    /// One value that passes from it into an effect.
    pub(super) fn flow(&self, effect: Subject<'_>) -> Option<Evidence> {
        // JSON would hold these characters escaped.
        let is_plain = |flow: &&Flow| {
            !flow
                .value
                .contains(|c: char| "\"\\".contains(c) || c.is_control())
        };
        let passes = |&(sample, _): &(&'_ SampledPair, _)| {
            let flow = sample
                .flows
                .get(&(self.node, effect.node))
                .filter(is_plain)?;
            let [from, to] = [self.node, effect.node].map(|node| &sample.occurrences[&node]);
            let (run, steps) = match flow.is_lost {
                true => (sample.baseline, [from.against?, to.against?]),
                false => (sample.candidate, [from.step, to.step]),
            };
            let task = &self.diagnosis.runs.entries()[run].head.task;
            let target = match effect.description.fault_kind {
                FaultKind::AnswerChanged => "its answer".to_owned(),
                FaultKind::EarlyStop => "its next call".to_owned(),
                _ => format!("a call to {}", to.tool),
            };
            let (who, rest) = match flow.is_lost {
                true => ("baseline", "; the candidate does not get it"),
                false => ("candidate", "; the baseline does not get it"),
            };
            let claim = format!(
                "In task {task}, the {who} passes {} from the result of {} into {target}{rest}",
                quote(&flow.value),
                from.tool
            );
            let sql = format!(
                "SELECT count(*) AS steps_with_it FROM steps\nWHERE run = {run} AND step IN ({}, {})\n  \
                 AND contains(lower(concat(text, arguments, result)), lower({}))",
                steps[0],
                steps[1],
                literal(&flow.value)
            );
            Some(with_counts(claim, sql, &[("steps_with_it", 2)]))
        };
        self.description.occurrences.iter().find_map(passes)
    }
}
