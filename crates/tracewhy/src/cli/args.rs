//! The command line.

use std::path::{Path, PathBuf};

use crate::{Nanos, Options, Subject, Tolerances, Unit};
use bytesize::ByteSize;
use clap::{Args, Parser, Subcommand, ValueEnum};

/// Less than this would write to disk a few records at a time.
const MIN_MEMORY: ByteSize = ByteSize::kb(100);

const AGENTS: &str = "Agent runs";
const SERVICES: &str = "Services";
const CI: &str = "CI";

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
    /// Say whether an agent or a service got worse, where that started, and how it spread
    #[command(after_help = "Examples:
  tracewhy explain examples/agent/baseline examples/agent/candidate
  tracewhy explain old.eval new.eval --gate --tolerance cost=10% --markdown summary.md
  tracewhy explain runs/ --table runs.csv
  tracewhy explain examples/incident --html incident.html
  tracewhy explain traces.jsonl.gz --at 2030-01-31T14:05:00Z")]
    Explain(Explain),
    /// Name the step that broke a failed run, and the least that must be redone
    #[command(after_help = "Examples:
  tracewhy blame examples/agent/candidate
  tracewhy blame examples/agent/candidate --task exchange-003 --baseline examples/agent/baseline
  tracewhy blame run.json --repair --llm http://localhost:8080/v1 --model NAME
  tracewhy blame --compare")]
    Blame(crate::cli::blame::Blame),
    /// Estimate what a setting really caused, from a table or from agent runs
    #[command(subcommand)]
    Causal(Box<crate::cli::causal::Causal>),
    /// Put OpenTelemetry traces, metrics and logs on disk, for the other commands to read
    #[cfg(unix)]
    Record(crate::cli::record::Record),
    /// Turn fault injections into verified paths, and those into a root-cause benchmark
    #[command(subcommand)]
    Rca(crate::cli::rca::Rca),
    /// Give explain, blame, sql and the edge check to your own agent, as an MCP server on stdio
    #[command(after_help = "Example, in the settings of an MCP client:
  {\"mcpServers\": {\"tracewhy\": {\"command\": \"tracewhy\", \"args\": [\"mcp\", \"traces/\"]}}}")]
    Mcp {
        /// The folders that its tools may read
        #[arg(required = true, value_name = "DIR")]
        folders: Vec<PathBuf>,
    },
    /// Query the same records that explain reads: runs and steps, or normal_* and abnormal_* views
    #[command(after_help = "Examples:
  tracewhy sql examples/agent/baseline -c 'SELECT tool, count(*) FROM steps GROUP BY 1'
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
    /// Change a prompt or a set-up, run it again, and say which part earns its keep
    #[command(subcommand)]
    Experiment(crate::cli::experiment::Experiment),
    /// Say whether a regenerated workflow or runbook is safe to ship
    #[command(subcommand)]
    Workflow(crate::cli::workflow::Workflow),
    /// Print the script that completes tracewhy's commands in a shell
    #[command(after_help = "Examples:
  tracewhy completions bash > ~/.local/share/bash-completion/completions/tracewhy
  tracewhy completions fish > ~/.config/fish/completions/tracewhy.fish")]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, Args)]
pub(crate) struct Explain {
    #[command(flatten)]
    pub reading: Reading,
    /// Treat tasks that share a value of this field as one unit of evidence
    #[arg(long, value_name = "FIELD", help_heading = AGENTS)]
    cluster: Option<String>,
    /// Also give the score for each value of this field. May be repeated
    #[arg(long, value_name = "FIELD", value_delimiter = ',', help_heading = AGENTS)]
    by: Vec<String>,
    /// Also write one row for each run, as CSV
    #[arg(long, value_name = "FILE", help_heading = AGENTS)]
    pub table: Option<PathBuf>,
    /// Print one JSON document, with the query for each claim
    #[arg(long)]
    pub json: bool,
    /// Also write a self-contained page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Exit with 1 if it got worse, the data cannot tell, or some input is unread or unscored
    #[arg(long, help_heading = CI)]
    pub gate: bool,
    /// How much worse an agent may get: score=0.02, crashes=1%, cost=10% or latency=20%. May be
    /// repeated
    #[arg(long, value_name = "NAME=AMOUNT", value_delimiter = ',', value_parser = parse_tolerance, help_heading = CI)]
    tolerance: Vec<(Tolerated, f64)>,
    /// Also write a summary for a pull request or a job page
    #[arg(long, value_name = "FILE", help_heading = CI)]
    pub markdown: Option<PathBuf>,
    /// Also write the gate's checks as JUnit XML
    #[arg(long, value_name = "FILE", help_heading = CI)]
    pub junit: Option<PathBuf>,
}

impl Explain {
    pub(crate) fn options(&self) -> Options {
        let mut options = self.reading.options();
        options.cluster.clone_from(&self.cluster);
        options.by.clone_from(&self.by);
        options
    }

    pub(crate) fn tolerances(&self) -> Tolerances {
        let mut tolerances = Tolerances::default();
        for &(what, amount) in &self.tolerance {
            match what {
                Tolerated::Score => tolerances.score = amount,
                Tolerated::Crashes => tolerances.crashes = amount,
                Tolerated::Cost => tolerances.cost = Some(amount),
                Tolerated::Latency => tolerances.latency = Some(amount),
            }
        }
        tolerances
    }

    /// The files to write, each with its flag.
    pub(crate) fn targets(&self) -> Vec<(&'static str, &Path)> {
        let targets = [
            ("--html", &self.html),
            ("--markdown", &self.markdown),
            ("--junit", &self.junit),
            ("--table", &self.table),
        ];
        targets
            .into_iter()
            .filter_map(|(flag, path)| Some((flag, path.as_deref()?)))
            .collect()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Tolerated {
    Score,
    Crashes,
    Cost,
    Latency,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum ReadAs {
    Agents,
    Services,
}

#[derive(Debug, Args)]
pub(crate) struct Reading {
    /// A baseline and a candidate, one set of agent runs, one case folder, or one continuous
    /// recording. Each is a file, a folder, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// What the inputs are records of [default: what they hold]
    #[arg(long = "as", value_name = "KIND", ignore_case = true)]
    subject: Option<ReadAs>,
    /// Name the attribute, key or column that holds a run's task, trial, score or any other field,
    /// as in task=eval.case_id. May be repeated
    #[arg(long, value_name = "NAME=KEY", value_parser = parse_pair, help_heading = AGENTS)]
    field: Vec<(String, String)>,
    /// A table of task ids, scores, expected calls and other fields. May be repeated
    #[arg(long, value_name = "FILE", help_heading = AGENTS)]
    pub side_table: Vec<PathBuf>,
    /// Split one recording at this time (UTC unless it has an offset) instead of finding the onset
    #[arg(long, value_name = "TIME", value_parser = tracewhy_ingest::parse_time, help_heading = SERVICES)]
    at: Option<Nanos>,
    /// Name the column of a table that holds a field, as in service=App. May be repeated
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = parse_pair, help_heading = SERVICES)]
    column: Vec<(String, String)>,
    /// The unit of a table's duration column: ns, us, ms or s
    #[arg(long, value_name = "UNIT", help_heading = SERVICES)]
    duration_unit: Option<Unit>,
    /// Keep records on disk past this much memory [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory)]
    memory: Option<usize>,
}

impl Reading {
    pub(crate) fn options(&self) -> Options {
        let mut options = Options::default();
        options.subject = self.subject.map(|subject| match subject {
            ReadAs::Agents => Subject::Agents,
            ReadAs::Services => Subject::Services,
        });
        options.fields.clone_from(&self.field);
        options.side_tables.clone_from(&self.side_table);
        options.at = self.at;
        options.columns.clone_from(&self.column);
        options.duration_unit = self.duration_unit;
        options.memory = self.memory.unwrap_or(options.memory);
        options
    }
}

pub(crate) fn parse_pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, key) = text
        .split_once('=')
        .ok_or("write two names with = between them")?;
    Ok((name.trim().to_owned(), key.trim().to_owned()))
}

fn parse_tolerance(text: &str) -> Result<(Tolerated, f64), &'static str> {
    let (name, amount) = text
        .split_once('=')
        .ok_or("write it as NAME=AMOUNT, as in score=0.02")?;
    let what = Tolerated::from_str(name.trim(), true);
    let what = what.map_err(|_| "the name must be score, crashes, cost or latency")?;
    let percent = amount.trim().strip_suffix('%');
    let number = percent.unwrap_or(amount).trim().parse::<f64>().ok();
    let number = number.filter(|number| number.is_finite() && *number >= 0.0);
    match (
        number.ok_or("the amount must be a number from 0 up, as in 0.02 or 2%")?,
        percent,
    ) {
        (number, Some(_)) => Ok((what, number / 100.0)),
        // Read as a share, cost=10 would let an elevenfold cost pass.
        (1.0.., None) if what != Tolerated::Score => Err("write it with a % sign, as in 10%"),
        (number, None) => Ok((what, number)),
    }
}

pub(crate) fn parse_memory(text: &str) -> Result<usize, String> {
    match text.parse::<ByteSize>() {
        Ok(size) if size >= MIN_MEMORY => Ok(size.as_u64().try_into().unwrap_or(usize::MAX)),
        _ => Err("give a size of at least 100KB, with its unit, as in 512MB or 2GiB".to_owned()),
    }
}
