//! The command line.

use std::path::PathBuf;

use bytesize::ByteSize;
use clap::{Args, Parser, Subcommand};
use tracewhy::{Nanos, Options, Unit};

/// Less than this would write to disk a few records at a time.
const MIN_MEMORY: ByteSize = ByteSize::kb(100);

/// Finds where a failure started, and the verified path by which it spread.
#[derive(Debug, Parser)]
#[command(name = "tracewhy", version, max_term_width = 100)]
#[command(
    after_help = "Exit status: 0 done, 1 the gate tripped, 2 bad input or usage, 3 the environment or tracewhy failed."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Say whether users were hurt, which service started it, and how it spread
    #[command(after_help = "Examples:
  tracewhy explain before/ during/
  tracewhy explain examples/incident --html incident.html
  tracewhy explain traces.jsonl.gz --at 2030-01-31T14:05:00Z --gate")]
    Explain {
        #[command(flatten)]
        reading: Reading,
        /// Print one JSON document, with the query for each claim
        #[arg(long)]
        json: bool,
        /// Also write a self-contained page
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
        /// Exit with 1 if users were hurt, the data cannot tell, or records were skipped
        #[arg(long)]
        gate: bool,
    },
    /// Query the same records that explain reads, as normal_* and abnormal_* views
    #[command(after_help = "Example:
  tracewhy sql examples/incident -c 'SELECT service_name, count(*) FROM abnormal_traces GROUP BY 1'")]
    Sql {
        #[command(flatten)]
        reading: Reading,
        /// One SELECT or DESCRIBE, in DuckDB's dialect
        #[arg(
            short = 'c',
            long = "command",
            value_name = "QUERY",
            allow_hyphen_values = true
        )]
        query: String,
        /// Print one JSON document
        #[arg(long)]
        json: bool,
    },
}

#[derive(Debug, Args)]
pub(crate) struct Reading {
    /// A baseline and a candidate, one case folder, or one continuous recording. Each is a file, a
    /// folder, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// Split one recording at this time (UTC unless it has an offset) instead of finding the onset
    #[arg(long, value_name = "TIME", value_parser = tracewhy_ingest::parse_time)]
    at: Option<Nanos>,
    /// Name the column of a table that holds a field, as in service=App. May be repeated
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = parse_column)]
    column: Vec<(String, String)>,
    /// The unit of a table's duration column: ns, us, ms or s
    #[arg(long, value_name = "UNIT")]
    duration_unit: Option<Unit>,
    /// Keep records on disk past this much memory [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory)]
    memory: Option<usize>,
}

impl Reading {
    pub(crate) fn options(&self) -> Options {
        let mut options = Options::default();
        options.at = self.at;
        options.columns.clone_from(&self.column);
        options.duration_unit = self.duration_unit;
        options.memory = self.memory.unwrap_or(options.memory);
        options
    }
}

fn parse_column(text: &str) -> Result<(String, String), &'static str> {
    let (field, column) = text.split_once('=').ok_or("write it as FIELD=COLUMN")?;
    Ok((field.trim().to_owned(), column.trim().to_owned()))
}

fn parse_memory(text: &str) -> Result<usize, String> {
    match text.parse::<ByteSize>() {
        Ok(size) if size >= MIN_MEMORY => Ok(size.as_u64().try_into().unwrap_or(usize::MAX)),
        _ => Err("give a size of at least 100KB, with its unit, as in 512MB or 2GiB".to_owned()),
    }
}
