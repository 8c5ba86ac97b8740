//! The report of an agent's runs.

mod example;
mod facts;
mod grids;

use tracewhy_model::counted;
use tracewhy_report::{Grid, first, listed};

use crate::{AgentFindings, Check, Matrix, RootCause, TaskList, Writer};

/// With the least detail, only this many facts are shown.
const MAIN_FACTS: usize = 3;

impl Writer<'_> {
    pub(crate) fn agents(&mut self, findings: &AgentFindings, checks: &[Check]) {
        let detail = self.detail;
        self.report.footer = "To check a claim, run its query on the same input with tracewhy sql INPUT -c QUERY. Counts and means match exactly.";
        self.gate(checks);
        let measures = grids::measures(findings);
        let heading = if measures.is_some() {
            "Did it really change?"
        } else {
            "Score"
        };
        self.report
            .section(self.format.pick("", "Outcome", heading), "outcome");
        self.table(measures, false);
        if !self.is_terminal() {
            self.facts(findings);
        }
        if self.is_page() {
            self.report
                .fold("Claims and queries")
                .claims(findings.outcome_evidence());
        }
        findings
            .matrix
            .iter()
            .for_each(|matrix| self.matrix(matrix));
        self.report.section("By group", "groups");
        self.table(grids::groups(findings), true);
        if self.is_page() && !findings.groups.is_empty() {
            let evidence = findings
                .groups
                .iter()
                .flat_map(|group| group.score.evidence());
            self.report.fold("Claims and queries").claims(evidence);
        }
        self.graph();
        self.causes();
        self.hops();
        self.setup_changes();
        let differences = findings.differences.iter();
        if self.is_page() {
            self.report.section(
                "Other differences, not shown to harm the score",
                "differences",
            );
            for difference in differences {
                let heading = format!("{}: {}", difference.component, difference.kind.phrase());
                self.report.card(&heading, "").claims(&difference.evidence);
            }
        } else {
            let texts = first(
                differences.map(|difference| difference.finding.clone()),
                detail.items,
            );
            match self.is_terminal() {
                true => self.report.facts("Also differs", texts),
                false => self
                    .report
                    .section("Other differences, not shown to harm", "")
                    .list(texts),
            };
        }
        if self.is_terminal() {
            self.caveats();
        }
        if self.is_page() || self.explanation.root_causes.is_empty() {
            self.suspects("Tool or agent");
        }
        if self.is_terminal() {
            self.facts(findings);
        }
    }

    fn table(&mut self, grid: Option<Grid>, has_one_unit: bool) {
        self.report
            .table(grid.map(|grid| grid.top(self.detail.rows).with_bars(has_one_unit)));
    }

    fn facts(&mut self, findings: &AgentFindings) {
        let facts = facts::facts(findings, self.detail.names.min(TaskList::MOST_NAMED));
        let most = if self.detail.steps > 0 {
            usize::MAX
        } else {
            MAIN_FACTS
        };
        for (label, fact) in facts.into_iter().take(most) {
            self.report.fact(label, fact);
        }
    }

    fn matrix(&mut self, matrix: &Matrix) {
        let grid = grids::matrix(matrix);
        let caveat = grid
            .as_ref()
            .map(|_| "These are associations: a wrong step may not be why a run failed.");
        self.report
            .section("Where runs go wrong", "matrix")
            .table(grid);
        match self.is_page() {
            true => self
                .report
                .claims(matrix.evidence())
                .note(caveat.unwrap_or_default()),
            false => {
                let claims = matrix.evidence.iter().map(|evidence| &*evidence.claim);
                self.report.list(claims.chain(caveat).map(str::to_owned))
            }
        };
        self.report
            .action("Next", matrix.next_step.as_deref().unwrap_or_default());
    }

    /// How many runs a cause touches and harms, and the other tools and agents at which it shows.
    pub(crate) fn exposure(&mut self, cause: &RootCause) {
        let Some(exposure) = &cause.exposure else {
            return;
        };
        let mut text = format!("{} exposed", counted(exposure.exposed, "run"));
        if exposure.is_judged {
            text += &format!(", {} harmed", exposure.harmed);
        }
        if self.is_page() {
            text += &format!(": {}", exposure.finding);
        }
        let others = exposure
            .components
            .iter()
            .filter(|name| **name != cause.component);
        let others = listed(others.map(|name| self.namer()(name)), self.detail.names);
        text.extend(others.map(|names| format!("; also at {names}")));
        self.report.paragraph(&text);
    }
}
