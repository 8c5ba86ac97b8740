//! The rows of the matrix counted up, each count with its query.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use tracewhy_explain::{ComponentShare, Matrix, RunCount, Suspect, ToolCount};
use tracewhy_model::run::{Ending, RunHead};
use tracewhy_model::{Component, ComponentRow, Evidence, Reference, counted};
use tracewhy_summary::{Entry, Runs};

use super::assessment::Assessment;
use super::base_rates::BaseRates;
use crate::query::{literal, with_counts};
use crate::scores::Scale;

/// How many tools are listed as suspects.
const MOST_SUSPECTS: usize = 10;

struct Judged<'a> {
    head: &'a RunHead,
    row: ComponentRow,
    passed: bool,
    failed: bool,
    has_failed_call: bool,
}

pub(super) struct Tally<'a> {
    runs: Vec<Judged<'a>>,
    scale: Scale<'a>,
}

/// A column of a query: its name, the runs that it counts in SQL, and how many they are.
type Column = (&'static str, String, u64);

impl<'a> Tally<'a> {
    pub(super) fn new(runs: &'a Runs, assessments: &[Assessment], base_rates: &BaseRates) -> Self {
        let scale = Scale::of(runs);
        let judged = |(Entry { head, .. }, assessment): (&'a Entry, &Assessment)| Judged {
            head,
            row: assessment.row(base_rates),
            passed: scale.has_passed(head) == Some(true),
            failed: scale.has_passed(head) == Some(false),
            has_failed_call: assessment.has_failed_call,
        };
        Self {
            runs: runs.entries().iter().zip(assessments).map(judged).collect(),
            scale,
        }
    }

    fn count(&self, test: impl Fn(&Judged<'a>) -> bool) -> u64 {
        self.runs.iter().filter(|run| test(run)).count() as u64
    }

    fn evidence(&self, claim: String, columns: &[Column]) -> Evidence {
        let select = |(name, runs, _): &Column| format!("count(*) FILTER ({runs}) AS {name}");
        let sql = format!(
            "SELECT {}\nFROM (\n  SELECT *, {} AS has_failed\n  FROM runs JOIN components USING (run))",
            columns.iter().map(select).collect::<Vec<_>>().join(",\n  "),
            self.scale.failure_in_sql()
        );
        let counts = columns.iter().map(|&(name, _, count)| (name, count));
        with_counts(claim, sql, &Vec::from_iter(counts))
    }

    /// The failed runs that had nothing to be compared with.
    pub(super) fn failed_without_reference(&self) -> u64 {
        self.count(|run| run.failed && run.row.judged_against == Reference::RunAlone)
    }

    pub(super) fn matrix(&self) -> Matrix {
        let is_hidden = |run: &Judged| run.passed && run.row.first_wrong.is_some();
        let hidden = self.runs.iter().filter(|run| is_hidden(run));
        let mut hidden_tasks: Vec<_> = hidden.map(|run| run.head.task.as_str()).collect();
        hidden_tasks.dedup();
        let mut matrix = Matrix {
            pass_mark: self.scale.middle(),
            failed: self.count(|run| run.failed),
            passed: self.count(|run| run.passed),
            unexplained: self.count(Judged::is_unexplained),
            unexplained_crashes: self
                .count(|run| run.is_unexplained() && run.head.ending == Ending::Crashed),
            hidden: self.count(is_hidden),
            hidden_tasks: hidden_tasks.into_iter().collect(),
            components: Component::ALL.map(|it| self.share(it)).into(),
            ..Matrix::default()
        };
        matrix
            .components
            .sort_by_key(|share| Reverse(share.first_in_failures));
        if matrix.failed > 0 {
            matrix.evidence.push(self.unexplained(&matrix));
        }
        if matrix.passed > 0 {
            matrix.evidence.push(self.hidden(&matrix));
        }
        matrix.evidence.push(self.references());
        matrix
    }

    fn unexplained(&self, matrix: &Matrix) -> Evidence {
        let (failed, unexplained) = (matrix.failed, matrix.unexplained);
        let crashed = matrix.unexplained_crashes;
        let errors = self.count(|run| run.is_unexplained() && run.has_failed_call);
        let mut claim = match unexplained {
            0 => "Every failure shows a wrong step".to_owned(),
            _ => format!(
                "No wrong step is seen in {unexplained} of {}",
                counted(failed, "failure")
            ),
        };
        if crashed + errors > 0 {
            claim += &format!("; of those, {crashed} crashed and {errors} had a tool fail");
        }
        let these = "has_failed AND first_wrong IS NULL";
        self.evidence(
            claim + ".",
            &[
                ("failed", "has_failed".into(), failed),
                ("unexplained", these.into(), unexplained),
                (
                    "crashed",
                    format!("{these} AND ending = 'crashed'"),
                    crashed,
                ),
                (
                    "with_failed_call",
                    format!("{these} AND run IN (SELECT run FROM steps WHERE failed)"),
                    errors,
                ),
            ],
        )
    }

    fn hidden(&self, &Matrix { passed, hidden, .. }: &Matrix) -> Evidence {
        let claim = match hidden {
            0 => format!(
                "None of the {} that passed hid a wrong step.",
                counted(passed, "run")
            ),
            _ => format!(
                "{hidden} of the {} that passed hid a wrong step, or found another valid way.",
                counted(passed, "run")
            ),
        };
        self.evidence(
            claim,
            &[
                ("passed", "NOT has_failed".into(), passed),
                (
                    "hidden",
                    "NOT has_failed AND first_wrong IS NOT NULL".into(),
                    hidden,
                ),
            ],
        )
    }

    fn references(&self) -> Evidence {
        let references = [
            Reference::ExpectedCalls,
            Reference::PassingRuns,
            Reference::RunAlone,
        ];
        let columns = references.map(|reference| {
            let (name, runs) = (
                reference.name(),
                self.count(|run| run.row.judged_against == reference),
            );
            (name, format!("judged_against = '{name}'"), runs)
        });
        let ways = [
            "against expected calls",
            "against passing runs of the same task",
            "alone",
        ];
        let used = columns.iter().zip(ways).filter(|((.., runs), _)| *runs > 0);
        let used: Vec<_> = used
            .map(|((.., runs), way)| format!("{} {way}", counted(*runs, "run")))
            .collect();
        self.evidence(format!("Judged: {}.", used.join(", ")), &columns)
    }

    fn share(&self, component: Component) -> ComponentShare {
        let runs = |is_fine: bool| {
            let is_so = |run: &Judged| run.row.fine[component as usize] == Some(is_fine);
            RunCount {
                runs: self.count(is_so),
                failed: self.count(|run| is_so(run) && run.failed),
                passed: self.count(|run| is_so(run) && run.passed),
            }
        };
        let (wrong, fine) = (runs(false), runs(true));
        let first = self.count(|run| run.failed && run.row.first_wrong == Some(component));
        let tool = self.tools(Some(component)).into_iter().next();
        let name = component.name();
        let is_first = format!("has_failed AND first_wrong = '{name}'");
        let mut columns = vec![("first_in_failures", is_first.clone(), first)];
        let wrong_names = ["wrong", "wrong_failed", "wrong_passed"];
        let fine_names = ["fine", "fine_failed", "fine_passed"];
        for (names, not, count) in [(wrong_names, "NOT ", wrong), (fine_names, "", fine)] {
            let outcomes = ["", " AND has_failed", " AND NOT has_failed"];
            let counts = [count.runs, count.failed, count.passed];
            let column = |nth: usize| {
                (
                    names[nth],
                    format!("{not}{name}{}", outcomes[nth]),
                    counts[nth],
                )
            };
            columns.extend((0..names.len()).map(column));
        }
        let mut at = String::new();
        if let Some(ToolCount { tool, failures }) = &tool {
            columns.push((
                "at_tool",
                format!("{is_first} AND tool = {}", literal(tool)),
                *failures,
            ));
            at = format!(", {failures} of them at {tool}");
        }
        let claim = format!(
            "The first thing wrong is {} in {}{at}. Of {} in which it is wrong, {} failed; of {} in \
             which it is fine, {}.",
            component.phrase(),
            counted(first, "failure"),
            counted(wrong.runs, "run"),
            wrong.failed,
            fine.runs,
            fine.failed
        );
        let evidence = (wrong.runs + fine.runs > 0).then(|| self.evidence(claim, &columns));
        ComponentShare {
            component,
            first_in_failures: first,
            tool,
            wrong,
            fine,
            evidence: evidence.into_iter().collect(),
        }
    }

    /// The tools at which failed runs first go wrong, in one component or any, the most frequent first.
    fn tools(&self, component: Option<Component>) -> Vec<ToolCount> {
        let mut counts = BTreeMap::<&String, u64>::new();
        let counts_here =
            |run: &&Judged| run.failed && (component.is_none() || run.row.first_wrong == component);
        for tool in self
            .runs
            .iter()
            .filter(counts_here)
            .flat_map(|run| &run.row.tool)
        {
            *counts.entry(tool).or_default() += 1;
        }
        let counts = counts.into_iter().map(|(tool, failures)| ToolCount {
            tool: tool.clone(),
            failures,
        });
        let mut tools: Vec<_> = counts.collect();
        tools.sort_by_key(|it| Reverse(it.failures));
        tools
    }

    /// Each scores the share of the failures that first go wrong at it.
    pub(super) fn suspects(&self) -> Vec<Suspect> {
        let failed = self.count(|run| run.failed) as f64;
        let suspect = |it: ToolCount| Suspect {
            component: it.tool,
            score: it.failures as f64 / failed,
        };
        self.tools(None)
            .into_iter()
            .take(MOST_SUSPECTS)
            .map(suspect)
            .collect()
    }
}

impl Judged<'_> {
    fn is_unexplained(&self) -> bool {
        self.failed && self.row.first_wrong.is_none()
    }
}
