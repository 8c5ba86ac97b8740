//! Runs a user's query where it can read the views and do nothing else.

use std::path::PathBuf;

use tracewhy_child::Finished;
use tracewhy_io::temp::TempDir;

use crate::child::{Shell, engine_error};
use crate::prepare::{Input, SETTINGS, Table};
use crate::{Error, Limits, Rows, attributes, files, quote, rows};

/// Printed once the views exist, which tells our failures from the query's.
const READY: &str = "ready";
/// How DuckDB words what its confinement turned away.
const REFUSALS: &[&str] = &["Permission Error", "Expected a single SELECT statement"];
const OUT_OF_MEMORY: &[&str] = &["Out of Memory Error", "bad_alloc", "Failed to allocate"];

/// Telemetry that is ready for any number of queries. Each runs in a process of its own.
#[derive(Debug)]
pub struct Database {
    shell: Shell,
    folder: TempDir,
    /// Each table with the names of its attribute columns.
    tables: Vec<(Table, Vec<String>)>,
    /// The views that are one file each, under the same name.
    files: Vec<&'static str>,
    extra_views: String,
    warnings: Vec<String>,
    limits: Limits,
}

impl Database {
    pub(crate) fn new(
        shell: Shell,
        folder: TempDir,
        inputs: &[Input],
        extra_views: &str,
        warnings: Vec<String>,
    ) -> Self {
        let tables = inputs.iter().map(
            |Input {
                 table, attributes, ..
             }| {
                let fixed = table.fixed_attributes().iter().map(ToString::to_string);
                (
                    *table,
                    fixed
                        .chain(attributes.iter().map(|column| column.name.clone()))
                        .collect(),
                )
            },
        );
        Self {
            shell,
            folder,
            tables: tables.collect(),
            files: Vec::new(),
            extra_views: extra_views.into(),
            warnings,
            limits: Limits::default(),
        }
    }

    pub(crate) fn of_files(shell: Shell, folder: TempDir, names: &[&'static str]) -> Self {
        Self {
            files: names.to_vec(),
            ..Self::new(shell, folder, &[], "", Vec::new())
        }
    }

    /// Replaces the default limits.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// What the views leave out.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Runs one `SELECT` or `DESCRIBE`.
    pub fn query(&self, text: &str) -> Result<Rows, Error> {
        self.run(text, "")
    }

    /// The same, for no more than the first `count` rows.
    pub fn first_rows(&self, text: &str, count: u32) -> Result<Rows, Error> {
        self.run(text, &format!(" LIMIT {count}"))
    }

    fn run(&self, text: &str, limit: &str) -> Result<Rows, Error> {
        if text.contains('\0') {
            return Err(Error::Refused("it holds a NUL character".into()));
        }
        let script = self.script(&files::as_views(text), limit);
        let finished = self.shell.run_confined(&script, self.limits)?;
        match finished.output.strip_prefix(READY.as_bytes()) {
            Some(output) if finished.status.success() => rows::parse(output),
            Some(_) => Err(self.why_failed(finished)),
            None => Err(engine_error(finished)),
        }
    }

    /// An allowed file can also be written, so the text only ever reaches `query()`, which takes a
    /// single read. One thread keeps the order of rows and the rounding of sums the same in every run.
    fn script(&self, text: &str, limit: &str) -> String {
        let tables = self
            .tables
            .iter()
            .map(|(table, _)| table.file(self.folder.path()));
        let files = tables.chain(self.files.iter().map(|name| self.file(name)));
        format!(
            "{SETTINGS}SET threads = 1;
SET memory_limit = '{memory}B';
SET temp_directory = '';
SET allowed_paths = {files};
{views}{extra_views}
;
.mode jsonlines
.safe_mode
.print {READY}
SELECT to_json(list([column_name, column_type])) AS {types} FROM (DESCRIBE FROM query({query}));
FROM query({query}){limit};
",
            memory = self.limits.memory,
            files = quote::paths(files),
            views = self.views(&format!("{text} {}", self.extra_views)),
            extra_views = self.extra_views,
            types = rows::TYPES,
            query = quote::literal(text),
        )
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(format!("{name}.parquet"))
    }

    fn views(&self, used_by: &str) -> String {
        let mut views = String::new();
        for name in &self.files {
            let file = quote::path(&self.file(name));
            views += &format!(
                "CREATE VIEW {name} AS FROM read_parquet({file}, hive_partitioning = false);\n"
            );
        }
        for (table, columns) in &self.tables {
            let alias = |(column, alias): (&str, String)| {
                format!(
                    ", {} AS {}",
                    quote::identifier(column),
                    quote::identifier(&alias)
                )
            };
            let aliases: String = attributes::aliases(columns, used_by)
                .into_iter()
                .map(alias)
                .collect();
            for (side, abnormal) in [("normal", false), ("abnormal", true)] {
                views += &format!(
                    "CREATE VIEW {side}_{} AS SELECT * EXCLUDE (abnormal){aliases} \
                     FROM read_parquet({}, hive_partitioning = false) WHERE abnormal = {abnormal};\n",
                    table.name(),
                    quote::path(&table.file(self.folder.path())),
                );
            }
        }
        views
    }

    fn why_failed(&self, finished: Finished) -> Error {
        // What follows points into our script, not into the user's text.
        let message = finished
            .message
            .split("\n\nLINE ")
            .next()
            .unwrap_or_default()
            .trim();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        if says(OUT_OF_MEMORY) {
            Error::OutOfMemory(self.limits.memory)
        } else if says(REFUSALS) {
            Error::Refused(message.into())
        } else if finished.status.code() == Some(1) && !message.is_empty() {
            Error::Query(message.into())
        } else {
            engine_error(finished)
        }
    }
}
