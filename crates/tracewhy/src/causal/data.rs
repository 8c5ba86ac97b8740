//! From paths to one table.

use std::path::{Path, PathBuf};

use tracewhy_causal::load::{Loaded, TASKS, runs, stack};
use tracewhy_input::table::{TableOptions, read_table};
use tracewhy_model::table::Table;
use tracewhy_model::{Direction, Side};
use tracewhy_transcript::holds_runs;

use crate::inputs::Files;
use crate::runs::AgentRuns;
use crate::{Error, Options};

/// Where the rows come from.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Data {
    /// Tables, agent runs, folders of either, or `-`. Several are stacked, with a column `input` of their names.
    pub inputs: Vec<PathBuf>,
    /// The sheet of a workbook. Without it, the first that has cells.
    pub sheet: Option<String>,
    /// For agent runs: pairs of a name, such as `score`, and the key that holds it.
    pub fields: Vec<(String, String)>,
    /// For agent runs: tables of task ids, scores and other fields.
    pub side_tables: Vec<PathBuf>,
}

impl Data {
    /// These inputs, read in the usual way.
    pub fn new(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self {
            inputs: inputs
                .into_iter()
                .map(|it| it.as_ref().to_owned())
                .collect(),
            ..Self::default()
        }
    }

    pub(super) fn refusal(&self, error: tracewhy_causal::Error) -> Error {
        let names = Vec::from_iter(self.inputs.iter().map(|it| it.display().to_string()));
        Error::bad_input(format!("{}: {error}", names.join(", ")), &error.hint)
    }

    /// Reads every input. `terms` are what will be looked for among the columns.
    pub(super) fn read<'a>(
        &self,
        terms: impl IntoIterator<Item = &'a String>,
    ) -> Result<Loaded, Error> {
        Loaded::read(&self.inputs, terms, |path, wanted| self.one(path, wanted))
    }

    /// A file of runs is read as a plain table if that has every column, so that its own keys keep their names.
    fn one(&self, path: &Path, wanted: &[String]) -> Result<Loaded, Error> {
        let files = Files::open(path)?;
        let table = |source| {
            read_table(
                source,
                TableOptions {
                    expected: wanted,
                    sheet: self.sheet.as_deref(),
                },
            )
            .map_err(Error::reading)
        };
        let are_runs = || holds_runs(&files.sources).map_err(Error::reading);
        let is_asked = !self.fields.is_empty() || !self.side_tables.is_empty();
        let of_runs = || {
            let options = Options {
                fields: self.fields.clone(),
                side_tables: self.side_tables.clone(),
                ..Options::default()
            };
            Ok(Loaded {
                table: table_of_runs(&files, &options)?,
                are_runs: true,
            })
        };
        match &files.sources[..] {
            _ if is_asked => of_runs(),
            [only] => match table(only) {
                Ok(read) if !read.has_records || !are_runs()? => Ok(Loaded {
                    table: read.table,
                    are_runs: false,
                }),
                Ok(read) => {
                    let lacks = |table: &Table| {
                        wanted
                            .iter()
                            .filter(|it| table.column(it).is_none())
                            .count()
                    };
                    let is_flat = read.table.rows() > 1
                        && TASKS.iter().any(|it| read.table.column(it).is_some());
                    let runs = (!is_flat || lacks(&read.table) > 0)
                        .then(of_runs)
                        .transpose()?;
                    let runs = runs
                        .filter(|it: &Loaded| !is_flat || lacks(&it.table) < lacks(&read.table));
                    Ok(runs.unwrap_or(Loaded {
                        table: read.table,
                        are_runs: true,
                    }))
                }
                Err(_) if self.sheet.is_none() && are_runs().unwrap_or(false) => of_runs(),
                Err(error) => Err(error),
            },
            _ if are_runs()? => of_runs(),
            parts => Ok(Loaded {
                table: stack(
                    parts
                        .iter()
                        .map(|it| Ok(table(it)?.table))
                        .collect::<Result<_, Error>>()?,
                ),
                are_runs: false,
            }),
        }
    }
}

/// The table of `explain --table`, with each run's set-up and tool calls.
fn table_of_runs(files: &Files, options: &Options) -> Result<Table, Error> {
    let runs = AgentRuns::of_sides(&[(Side::Candidate, files)], options)?;
    let (header, rows) = runs.rows(|runs| tracewhy_explain::run_rows(runs))?;
    let mut table =
        tracewhy_input::table::table_of_rows(&header, rows.into_iter()).map_err(Error::reading)?;
    // Estimates take a score to be better when higher, so any other goes by its own name.
    let headline = &runs.runs.scores()[0];
    let is_chosen = (options.fields.iter()).any(|(role, _)| role.eq_ignore_ascii_case(runs::SCORE));
    if headline.direction != Direction::Higher && !is_chosen {
        table.columns.retain(|it| it.name != headline.name);
        for column in table.columns.iter_mut().filter(|it| it.name == runs::SCORE) {
            column.name.clone_from(&headline.name);
        }
    }
    let setups = (0..runs.runs.entries().len())
        .map(|it| runs.runs.load(it).map(runs::setup))
        .collect::<Result<Vec<_>, _>>()
        .map_err(Error::spill)?;
    let is_field = |name: &String| {
        runs.runs
            .entries()
            .iter()
            .any(|it| it.head.fields.contains_key(name))
    };
    runs::add_setups(&mut table, &setups, is_field);
    table.warnings.extend(runs.skipped.warnings);
    Ok(table)
}
