//! `explain` and `sql` for agent runs.

use tracewhy_diagnose::{Grouping, compare_scores, component_rows, divergences};
use tracewhy_ingest::{RunOptions, SideTables};
use tracewhy_model::{Explanation, Side};
use tracewhy_report::{TableRun, run_table};
use tracewhy_sql::RunStaging;
use tracewhy_summary::{RunCollector, Runs};

use crate::inputs::{Files, Inputs, Skipped};
use crate::{Error, Options};

/// The runs of one or two inputs.
pub(crate) struct AgentRuns {
    pub runs: Runs,
    has_baseline: bool,
    pub skipped: Skipped,
}

impl AgentRuns {
    pub(crate) fn read(inputs: &Inputs, options: &Options) -> Result<Self, Error> {
        let sides = match inputs {
            Inputs::Sides([baseline, candidate]) => {
                vec![(Side::Baseline, baseline), (Side::Candidate, candidate)]
            }
            Inputs::Recording(files) => vec![(Side::Candidate, files)],
        };
        Self::of_sides(&sides, options)
    }

    pub(crate) fn of_sides(sides: &[(Side, &Files)], options: &Options) -> Result<Self, Error> {
        let reading = RunOptions {
            fields: options.fields.clone(),
        };
        let tables = SideTables::open(&options.side_tables, &reading).map_err(Error::reading)?;
        // The other half is for the heads of the runs, and for what is found in them.
        let collector = RunCollector::new(options.memory / 2);
        let mut skipped = Skipped::default();
        for &(side, files) in sides {
            let keep = |run| collector.push(side, run);
            let report = tracewhy_ingest::read_runs(&files.sources, side, &reading, &tables, &keep);
            skipped.add(report.map_err(Error::reading)?);
        }
        skipped.warnings.extend(tables.warnings());
        let runs = collector.finish().map_err(Error::spill)?;
        if let Some((_, files)) = sides
            .iter()
            .find(|(side, _)| runs.side(*side).next().is_none())
        {
            return Err(Error::bad_input(
                format!("{}: it holds no agent runs", files.name),
                "give the logs of an eval; for the telemetry of services, add --as services",
            ));
        }
        Ok(Self {
            runs,
            has_baseline: sides.len() == 2,
            skipped,
        })
    }

    pub(crate) fn explain(&self, options: &Options) -> Result<Explanation, Error> {
        let grouping = Grouping {
            cluster: options.cluster.clone(),
            by: options.by.clone(),
        };
        if !self.has_baseline {
            return tracewhy_diagnose::explain_run_set(&self.runs, &grouping)
                .map_err(Error::run_set);
        }
        let scores = compare_scores(&self.runs, &grouping).map_err(Error::grouping)?;
        tracewhy_diagnose::explain_runs(&self.runs, scores).map_err(Error::spill)
    }

    pub(crate) fn table(&self) -> Result<String, Error> {
        let rows = component_rows(&self.runs).map_err(Error::spill)?;
        let rows = self.runs.entries().iter().zip(&rows);
        Ok(run_table(rows.map(|(entry, components)| TableRun {
            side: entry.side,
            head: &entry.head,
            calls: entry.calls,
            components,
        })))
    }

    pub(crate) fn views(&self) -> Result<tracewhy_sql::Database, Error> {
        let mut staging = RunStaging::new().map_err(Error::querying)?;
        let components = component_rows(&self.runs).map_err(Error::spill)?;
        let mut found = divergences(&self.runs).map_err(Error::spill)?;
        found.sort_by_key(|divergence| divergence.run);
        let mut rest = &found[..];
        for (index, (entry, row)) in self.runs.entries().iter().zip(&components).enumerate() {
            let run = self.runs.load(index).map_err(Error::spill)?;
            let (its, later) = rest.split_at(rest.partition_point(|it| it.run == index));
            staging
                .push(entry.side, &run, its, row)
                .map_err(Error::querying)?;
            rest = later;
        }
        staging.finish().map_err(Error::querying)
    }
}
