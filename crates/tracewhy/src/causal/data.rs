//! From paths to one table.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tracewhy_ingest::{TableOptions, holds_runs, read_table};
use tracewhy_io::mask::{DistinctMask, Secrets};
use tracewhy_model::table::{Column, Table, Values};

use super::runs;
use crate::inputs::Files;
use crate::{Error, Options};

/// With several inputs, the column that says which one a row came from.
const INPUT: &str = "input";
/// The columns that hold a run's task.
const TASKS: [&str; 2] = ["task", "task_id"];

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
                table: runs::table(&files, &options)?,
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

/// Masks the credentials among a column's labels. Labels that differed still do.
fn mask_labels(column: &mut Column) {
    let Values::Labels { levels, codes } = &column.values else {
        return;
    };
    let (mut mask, known) = (DistinctMask::default(), Secrets::default());
    // A column called `key` holds the ids by which `--table` is joined to the input.
    let name = Some(&*column.name).filter(|it| !it.eq_ignore_ascii_case("key"));
    let masked = levels
        .iter()
        .map(|it| mask.mask(name.unwrap_or_default(), it, &known));
    let masked: Vec<_> = masked.collect();
    if masked != *levels {
        let labels = codes.iter().map(|&code| Some(&*masked[code? as usize]));
        *column = Column::labels(column.name.clone(), labels);
    }
}

pub(super) struct Loaded {
    pub table: Table,
    are_runs: bool,
}

impl Loaded {
    /// `terms` are what will be looked for among the columns.
    pub(super) fn read<'a>(
        data: &Data,
        terms: impl IntoIterator<Item = &'a String>,
    ) -> Result<Self, Error> {
        let mut loaded = Self::unmasked(data, terms)?;
        loaded.table.columns.par_iter_mut().for_each(mask_labels);
        Ok(loaded)
    }

    fn unmasked<'a>(
        data: &Data,
        terms: impl IntoIterator<Item = &'a String>,
    ) -> Result<Self, Error> {
        let names = terms
            .into_iter()
            .flat_map(|it| tracewhy_causal::columns_of(it))
            .map(str::to_owned);
        let wanted = Vec::from_iter(names.filter(|it| data.inputs.len() == 1 || it != INPUT));
        let mut all = data
            .inputs
            .iter()
            .map(|it| data.one(it, &wanted))
            .collect::<Result<Vec<_>, _>>()?;
        if all.len() < 2 {
            return all.pop().ok_or_else(|| {
                Error::bad_input(
                    "there is no input".to_owned(),
                    "name a table, or agent runs",
                )
            });
        }
        let is_unrelated = |it: &Loaded| wanted.iter().all(|name| it.table.column(name).is_none());
        if let Some(at) = all.iter().position(is_unrelated)
            && !all.iter().all(is_unrelated)
        {
            let (path, wanted) = (data.inputs[at].display(), wanted.join("`, `"));
            return Err(Error::bad_input(
                format!("{path}: it has none of the columns `{wanted}`"),
                "several inputs are stacked, so each needs the same columns",
            ));
        }
        for (loaded, path) in all
            .iter_mut()
            .zip(&data.inputs)
            .filter(|it| it.0.table.column(INPUT).is_none())
        {
            let name = path.display().to_string();
            loaded.table.columns.push(Column::labels(
                INPUT,
                vec![Some(name.trim_end_matches('/')); loaded.table.rows()],
            ));
        }
        Ok(Self {
            are_runs: all.iter().all(|it| it.are_runs),
            table: stack(all.into_iter().map(|it| it.table).collect()),
        })
    }

    /// The column of tasks, if the rows are runs and some share one. A plain table only gets a warning.
    pub(super) fn repeated_task(&mut self) -> Option<String> {
        let column = TASKS.iter().find_map(|it| self.table.column(it))?;
        let (name, known) = (
            column.name.clone(),
            Vec::from_iter(cells(column).into_iter().flatten()),
        );
        let tasks = HashSet::<&String>::from_iter(&known).len();
        if tasks < 2 || tasks == known.len() {
            return None;
        }
        let is_certain =
            known.len() == self.table.rows() && (self.are_runs || runs::is_run_table(&self.table));
        self.table.warnings.push(match is_certain {
            true => format!("runs of one task are not independent, so the errors are clustered by `{name}`"),
            false => format!("values of `{name}` repeat; if those rows are runs of one task, add --cluster {name}"),
        });
        is_certain.then_some(name)
    }
}

fn cells(column: &Column) -> Vec<Option<String>> {
    match &column.values {
        Values::Numbers(numbers) => numbers
            .iter()
            .map(|it| (!it.is_nan()).then(|| it.to_string()))
            .collect(),
        Values::Labels { levels, codes } => codes
            .iter()
            .map(|&it| Some(levels[it? as usize].clone()))
            .collect(),
    }
}

/// The tables' rows one after another. A column holds numbers if it does in all that have it.
fn stack(tables: Vec<Table>) -> Table {
    let mut seen = HashSet::new();
    let names = tables
        .iter()
        .flat_map(|it| &it.columns)
        .map(|it| &it.name)
        .filter(|it| seen.insert(it.to_lowercase()));
    let column = |name: &String| {
        let numbers = |table: &Table| match table.column(name).map(|it| &it.values) {
            Some(Values::Labels { .. }) => None,
            Some(Values::Numbers(numbers)) => Some(numbers.clone()),
            None => Some(vec![f64::NAN; table.rows()]),
        };
        if let Some(parts) = tables.iter().map(numbers).collect::<Option<Vec<_>>>() {
            return Column::numbers(name, parts.concat());
        }
        let texts = Vec::from_iter(
            tables
                .iter()
                .flat_map(|it| it.column(name).map_or_else(|| vec![None; it.rows()], cells)),
        );
        Column::labels(name, texts.iter().map(Option::as_deref))
    };
    Table {
        columns: names.map(column).collect(),
        warnings: tables.iter().flat_map(|it| it.warnings.clone()).collect(),
    }
}
