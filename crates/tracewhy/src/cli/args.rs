//! The commands at the top of the command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::{blame, causal, experiment, explain, rca, sql, workflow};

/// Finds where a failure started, and the verified path by which it spread.
#[derive(Debug, Parser)]
#[command(name = "tracewhy", version, max_term_width = 100)]
#[command(after_help = "Examples:
  tracewhy explain examples/agent/baseline examples/agent/candidate
  tracewhy explain examples/incident --html incident.html

Exit status: 0 done, 1 a gate tripped, 2 bad input or usage, 3 the environment or tracewhy failed.")]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Say whether an agent or a service got worse, where that started, and how it spread
    #[command(after_help = "Examples:
  tracewhy explain examples/agent/baseline examples/agent/candidate
  tracewhy explain old.eval new.eval --gate --markdown summary.md
  tracewhy explain runs/ --table runs.csv
  tracewhy explain examples/incident --html incident.html
  tracewhy explain traces.jsonl.gz --at 2030-01-31T14:05:00Z")]
    Explain(explain::Explain),
    /// Name the step that broke a failed run, and the least that must be redone
    #[command(after_help = r"Examples:
  tracewhy blame examples/agent/candidate
  tracewhy blame examples/agent/candidate --task exchange-003 \
    --baseline examples/agent/baseline
  tracewhy blame run.json --repair --llm http://localhost:8080/v1 --model NAME")]
    Blame(blame::Blame),
    /// Check a claim yourself, with a query on the same records that explain reads
    #[command(after_help = r"Examples:
  tracewhy sql examples/agent/baseline -c 'SHOW TABLES'
  tracewhy sql examples/incident \
    -c 'SELECT service_name, count(*) FROM abnormal_traces GROUP BY 1'")]
    Sql(sql::Sql),
    /// Put OpenTelemetry traces, metrics and logs on disk, for the other commands to read
    #[cfg(unix)]
    Record(super::record::Record),
    /// Change a prompt or a set-up, run it again, and say which part earns its keep
    #[command(
        subcommand,
        after_help = "Examples:
  tracewhy experiment run examples/experiment/plan.toml -o trials"
    )]
    Experiment(experiment::Experiment),
    /// Estimate what a setting really caused, from a table or from agent runs
    #[command(
        subcommand,
        after_help = r"Examples:
  tracewhy causal effect examples/causal/prompts.csv \
    --treatment prompt --outcome score"
    )]
    Causal(Box<causal::Causal>),
    /// Say whether a regenerated workflow or runbook is safe to ship
    #[command(
        subcommand,
        after_help = "Examples:
  tracewhy workflow diff approved.md regenerated.md"
    )]
    Workflow(workflow::Workflow),
    /// Build a root-cause benchmark from fault injections, and run and grade agents on it
    #[command(
        subcommand,
        after_help = "Examples:
  tracewhy rca label examples/incident"
    )]
    Rca(rca::Rca),
    /// Give explain, blame, sql and the edge check to your own agent, as an MCP server on stdio
    #[command(after_help = "Examples:
  tracewhy mcp traces/

In the settings of an MCP client:
  {\"command\": \"tracewhy\", \"args\": [\"mcp\", \"traces/\"]}")]
    Mcp {
        /// The folders that its tools may read
        #[arg(required = true, value_name = "DIR")]
        folders: Vec<PathBuf>,
    },
    /// Print the script that completes tracewhy's commands in a shell
    #[command(after_help = "Examples:
  source <(tracewhy completions bash)
  tracewhy completions fish > ~/.config/fish/completions/tracewhy.fish")]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}
