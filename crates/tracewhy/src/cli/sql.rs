//! The `sql` command.

use clap::Args;

use super::answer::Of;
use super::flags::JsonFlag;
use super::reading::InputFlags;
use super::{Answer, Failure, output};

#[derive(Debug, Args)]
pub(crate) struct Sql {
    /// One SELECT, DESCRIBE or SHOW TABLES, in DuckDB's dialect. Agents have the views runs and
    /// steps, and services normal_* and abnormal_*
    #[arg(short = 'c', long, allow_hyphen_values = true)]
    query: String,
    #[command(flatten)]
    printed: JsonFlag,
    #[command(flatten)]
    reading: InputFlags,
}

impl Sql {
    pub(super) fn run(&self) -> Result<Answer, Failure> {
        let database = crate::sql(&self.reading.inputs, &self.reading.options())?;
        let text = |it: &crate::Table, _| {
            tracewhy_report::table(&it.columns, &it.rows, output::terminal_width())
        };
        Ok(Of::new(database.query(&self.query)?, &self.printed, text).warning(|it| &it.warnings))
    }
}
