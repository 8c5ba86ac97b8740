//! Agent runs as the views `runs`, `steps`, `divergences` and `components`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tracewhy_io::temp::TempDir;
use tracewhy_model::run::{Action, Arguments, Failure, Reply, Run};
use tracewhy_model::{ComponentRow, Divergence, Side};

use crate::child::Shell;
use crate::prepare::SETTINGS;
use crate::{Database, Error, Limits, quote};

/// Each view with its columns. Rows are staged as JSON arrays in this order.
const VIEWS: [(&str, &str); 4] = [
    (
        "runs",
        "run BIGINT, side VARCHAR, task VARCHAR, trial VARCHAR, id VARCHAR, source VARCHAR, \
         score DOUBLE, logged_score DOUBLE, ending VARCHAR, reason VARCHAR, calls BIGINT, \
         input_tokens UBIGINT, cached_tokens UBIGINT, output_tokens UBIGINT, cost DOUBLE, \
         seconds DOUBLE, model VARCHAR, fields MAP(VARCHAR,VARCHAR), \
         scores MAP(VARCHAR,DOUBLE), task_score DOUBLE, invalid BOOLEAN",
    ),
    (
        "steps",
        "run BIGINT, side VARCHAR, task VARCHAR, step BIGINT, position BIGINT, actor VARCHAR, \
         kind VARCHAR, text VARCHAR, tool VARCHAR, arguments VARCHAR, parsed BOOLEAN, \
         result VARCHAR, answered BOOLEAN, failed BOOLEAN, flagged BOOLEAN",
    ),
    (
        "divergences",
        "run BIGINT, side VARCHAR, task VARCHAR, kind VARCHAR, sign VARCHAR, tool VARCHAR, \
         detail VARCHAR, step BIGINT",
    ),
    (
        "components",
        "run BIGINT, tool_choice BOOLEAN, arguments BOOLEAN, plan BOOLEAN, answer BOOLEAN, \
         efficiency BOOLEAN, first_wrong VARCHAR, tool VARCHAR, judged_against VARCHAR",
    ),
];
/// DuckDB's own bound on one staged row.
const USUAL_ROW_BYTES: usize = 16 << 20;

/// A temporary folder that takes runs in order and becomes a [`Database`].
#[derive(Debug)]
pub struct RunStaging {
    folder: TempDir,
    /// One for each of [`VIEWS`].
    files: Vec<BufWriter<File>>,
    longest_row: usize,
    runs: usize,
}

impl RunStaging {
    /// Makes the folder. It is removed with this value, or with the database made from it.
    pub fn new() -> Result<Self, Error> {
        let folder = TempDir::with_prefix("tracewhy-sql-").map_err(Error::staging)?;
        let create = |(name, _)| File::create(staged(folder.path(), name)).map(BufWriter::new);
        let files: io::Result<_> = VIEWS.into_iter().map(create).collect();
        Ok(Self {
            files: files.map_err(Error::staging)?,
            folder,
            longest_row: USUAL_ROW_BYTES,
            runs: 0,
        })
    }

    /// Takes the next run, with what was found in it.
    pub fn push(
        &mut self,
        side: Side,
        run: &Run,
        divergences: &[Divergence],
        components: &ComponentRow,
    ) -> Result<(), Error> {
        let (index, side, head) = (self.runs, side.name(), &run.head);
        self.runs += 1;
        let (task, usage) = (&head.task, &head.usage);
        let calls = run
            .steps
            .iter()
            .filter(|step| step.call().is_some())
            .count();
        let facts = json!([
            index,
            side,
            task,
            given(&head.trial),
            given(&head.id),
            head.source,
            head.score,
            head.score.filter(|_| !head.is_imputed),
            head.ending.name(),
            given(&head.reason),
            calls,
            usage.input_tokens,
            usage.cached_tokens,
            usage.output_tokens,
            usage.cost,
            usage.seconds,
            given(&run.setup.model),
            head.fields,
            Value::from_iter(head.named_scores()),
            head.task_score(),
            head.is_invalid
        ]);
        self.write(0, &facts)?;
        for (number, step) in run.steps.iter().enumerate() {
            let (position, actor) = (step.position, given(&step.actor));
            let row = match &step.action {
                Action::Say(text) => {
                    json!([index, side, task, number, position, actor, "message", text])
                }
                Action::Call(call) => {
                    let parsed = call
                        .arguments
                        .text()
                        .map(|_| matches!(call.arguments, Arguments::Json(_)));
                    json!([
                        index,
                        side,
                        task,
                        number,
                        position,
                        actor,
                        "call",
                        null,
                        call.tool,
                        call.arguments.text(),
                        parsed,
                        call.reply.text(),
                        call.reply != Reply::Missing,
                        call.failure != Failure::None,
                        call.failure == Failure::Flagged
                    ])
                }
            };
            self.write(1, &row)?;
        }
        for it in divergences {
            let row = json!([
                index, side, task, it.kind, it.sign, it.tool, it.detail, it.step
            ]);
            self.write(2, &row)?;
        }
        let [tool_choice, arguments, plan, answer, efficiency] = components.fine;
        let row = json!([
            index,
            tool_choice,
            arguments,
            plan,
            answer,
            efficiency,
            components.first_wrong,
            components.tool,
            components.judged_against.name()
        ]);
        self.write(3, &row)
    }

    fn write(&mut self, view: usize, row: &Value) -> Result<(), Error> {
        let line = format!("{row}\n");
        self.longest_row = self.longest_row.max(2 * line.len());
        self.files[view]
            .write_all(line.as_bytes())
            .map_err(Error::staging)
    }

    /// Makes the views.
    pub fn finish(self) -> Result<Database, Error> {
        for mut file in self.files {
            file.flush().map_err(Error::staging)?;
        }
        let folder = self.folder.path();
        let mut script = format!(
            "{SETTINGS}SET memory_limit = '{}B';\nSET temp_directory = {};\n",
            Limits::default().memory,
            quote::path(&folder.join("spill")),
        );
        for (name, columns) in VIEWS {
            let column = |(index, column): (usize, &str)| {
                let (name, kind) = column.split_once(' ').unwrap_or_default();
                let name = quote::identifier(name);
                match kind {
                    "VARCHAR" => format!("cells[{}] ->> '$' AS {name}", index + 1),
                    _ => format!("CAST(cells[{}] AS {kind}) AS {name}", index + 1),
                }
            };
            let columns: Vec<_> = columns.split(", ").enumerate().map(column).collect();
            script += &format!(
                "COPY (SELECT {} FROM read_json({}, format = 'newline_delimited', records = false, \
                 columns = {{cells: 'JSON[]'}}, hive_partitioning = false, maximum_object_size = {})) TO {};\n",
                columns.join(", "),
                quote::path(&staged(folder, name)),
                self.longest_row,
                quote::path(&folder.join(format!("{name}.parquet"))),
            );
        }
        let shell = Shell::find();
        shell.run_trusted(&script)?;
        for (name, _) in VIEWS {
            std::fs::remove_file(staged(folder, name)).map_err(Error::staging)?;
        }
        Ok(Database::of_files(
            shell,
            self.folder,
            &VIEWS.map(|(name, _)| name),
        ))
    }
}

fn staged(folder: &Path, view: &str) -> PathBuf {
    folder.join(format!("staged-{view}.jsonl"))
}

/// What the log does not say is NULL.
fn given(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}
