//! `explain` and `sql` for agent runs.

use tracewhy_agents::{Grouping, compare_scores, component_rows, divergences};
use tracewhy_explain::{Explanation, TableRun, run_table};
use tracewhy_model::{Direction, Side, is_same_name};
use tracewhy_sql::RunStaging;
use tracewhy_summary::{Directions, RunCollector, Runs};
use tracewhy_transcript::{RunOptions, SideTables};

use crate::inputs::{Files, Inputs, Skipped};
use crate::{Error, Options};

/// An error lists no more scores than this.
const MOST_LISTED: usize = 40;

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
            scores: [&options.lower_is_better[..], &options.higher_is_better].concat(),
        };
        let tables = SideTables::open(&options.side_tables, &reading).map_err(Error::reading)?;
        // The other half is for the heads of the runs, and for what is found in them.
        let collector = RunCollector::new(options.memory / 2).with_directions(directions(options)?);
        let mut skipped = Skipped::default();
        for &(side, files) in sides {
            let keep = |run| collector.push(side, run);
            let report =
                tracewhy_transcript::read_runs(&files.sources, side, &reading, &tables, &keep);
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
        check_score_names(&runs, &reading.scores)?;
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
            return tracewhy_agents::explain_run_set(&self.runs, &grouping)
                .map_err(crate::error::run_set);
        }
        let scores = compare_scores(&self.runs, &grouping).map_err(crate::error::grouping)?;
        tracewhy_agents::explain_runs(&self.runs, scores).map_err(Error::spill)
    }

    pub(crate) fn table(&self) -> Result<String, Error> {
        self.rows(|runs| run_table(runs))
    }

    /// Hands each run, with its components, to what makes a table of them.
    pub(crate) fn rows<T>(&self, table: impl FnOnce(Vec<TableRun<'_>>) -> T) -> Result<T, Error> {
        let rows = component_rows(&self.runs).map_err(Error::spill)?;
        let rows = self.runs.entries().iter().zip(&rows);
        Ok(table(Vec::from_iter(rows.map(|(entry, components)| {
            TableRun {
                side: entry.side,
                head: &entry.head,
                calls: entry.calls,
                components,
            }
        }))))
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

fn directions(options: &Options) -> Result<Directions, Error> {
    let (lower, higher) = (&options.lower_is_better, &options.higher_is_better);
    if let Some(name) = lower
        .iter()
        .find(|it| higher.iter().any(|other| is_same_name(it, other)))
    {
        return Err(Error::bad_input(
            format!("`{name}` is given to both --lower-is-better and --higher-is-better"),
            "leave one of them out",
        ));
    }
    let lower = lower.iter().map(|name| (name.clone(), Direction::Lower));
    let higher = higher.iter().map(|name| (name.clone(), Direction::Higher));
    Ok(Directions(lower.chain(higher).collect()))
}

/// A direction for a misspelt name would leave the real score judged the wrong way round.
fn check_score_names(runs: &Runs, given: &[String]) -> Result<(), Error> {
    let names = Vec::from_iter(runs.scores().iter().map(|score| score.name.as_str()));
    match given
        .iter()
        .find(|it| !names.iter().any(|name| is_same_name(it, name)))
    {
        None => Ok(()),
        Some(name) => Err(Error::bad_input(
            format!(
                "no run has a number named `{name}` to give a direction to; the scores are: {}",
                names[..names.len().min(MOST_LISTED)].join(", ")
            ),
            "check the name after --lower-is-better or --higher-is-better",
        )),
    }
}
