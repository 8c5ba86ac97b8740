//! The `blame` command.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use tracewhy::{BlameOptions, Method, Options};

use crate::args::{parse_memory, parse_pair};
use crate::llm::LlmFlags;
use crate::output::{self, Failure, note};

#[derive(Debug, Args)]
pub(crate) struct Blame {
    /// One run, many runs, or a graph file. A file, a folder, or - for standard input
    #[arg(value_name = "RUN", required_unless_present = "compare")]
    input: Option<PathBuf>,
    /// Passing runs of the same tasks, to see where a run departs from them
    #[arg(long, value_name = "RUNS")]
    baseline: Option<PathBuf>,
    /// Only the runs of this task
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Also blame runs that passed
    #[arg(long)]
    all: bool,
    /// How to choose the root and the region [default: wm-sar for a graph file with cycles, else
    /// horizon]
    #[arg(long, ignore_case = true)]
    method: Option<Chooser>,
    /// The most that the region may cost, in tokens or a graph file's own unit
    #[arg(long, value_name = "COST", value_parser = parse_budget)]
    budget: Option<f64>,
    /// Name the attribute, key or column that holds a run's task, score or steps, as in
    /// task=eval.case_id. May be repeated
    #[arg(long, value_name = "NAME=KEY", value_parser = parse_pair)]
    field: Vec<(String, String)>,
    /// A table of task ids, scores and expected calls. May be repeated
    #[arg(long, value_name = "FILE")]
    side_table: Vec<PathBuf>,
    /// Keep runs on disk past this much memory [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory)]
    memory: Option<usize>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// Add each run's dependency graph and signals to the JSON
    #[arg(long, requires = "json")]
    graph: bool,
    /// Also write a self-contained page, with the graph and the region
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Compare WM-SAR with its baselines, on a graph file or else on the simulated testbed
    #[arg(long, conflicts_with_all = ["baseline", "task", "method", "html", "graph", "repair", "rate", "print_prompt"], help_heading = "Comparison")]
    compare: bool,
    /// The first seed of the testbed
    #[arg(
        long,
        default_value_t = 42,
        requires = "compare",
        help_heading = "Comparison"
    )]
    seed: u64,
    /// How many graphs the testbed has
    #[arg(long, value_name = "N", default_value_t = 50, requires = "compare", value_parser = clap::value_parser!(u64).range(1..=100_000), help_heading = "Comparison")]
    graphs: u64,
    /// Send the region to an LLM, and ask for a repair
    #[arg(long, help_heading = "LLM")]
    repair: bool,
    /// Print what --repair would send, and send nothing
    #[arg(long, help_heading = "LLM")]
    print_prompt: bool,
    /// Send the whole run to an LLM, which rates each step's error in the place of the signals
    #[arg(long, conflicts_with = "print_prompt", help_heading = "LLM")]
    rate: bool,
    #[command(flatten)]
    llm: LlmFlags,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Chooser {
    Horizon,
    WmSar,
}

impl Blame {
    pub(crate) fn run(&self) -> Result<ExitCode, Failure> {
        match self.input.as_ref().filter(|_| !self.compare) {
            Some(input) => self.blame(input),
            None => self.compare(),
        }
    }

    fn compare(&self) -> Result<ExitCode, Failure> {
        let all = tracewhy::compare(self.input.as_deref(), self.seed, self.graphs, self.budget)?;
        if self.json {
            output::print_json(&all)?;
        } else {
            let table = |it| tracewhy_report::comparison(it, output::text_width());
            let tables = all.comparisons.iter().map(|it| {
                format!(
                    "{}\n{}",
                    tracewhy_report::plain(&it.name),
                    table(&it.comparison)
                )
            });
            output::print(&tables.collect::<Vec<_>>().join("\n"))?;
        }
        all.warnings
            .iter()
            .for_each(|warning| note("warning", warning));
        Ok(ExitCode::SUCCESS)
    }

    fn blame(&self, input: &PathBuf) -> Result<ExitCode, Failure> {
        let read = [input]
            .into_iter()
            .chain(&self.baseline)
            .chain(&self.side_table);
        let targets = Vec::from_iter(self.html.as_deref().map(|path| ("--html", path)));
        output::check_targets(&targets, &read.cloned().collect::<Vec<_>>())?;
        let mut blame = tracewhy::blame(input, &self.reading(), &self.asked()?)?;
        if let Some(path) = &self.html {
            output::write_file(path, &tracewhy_report::blame_html(&blame)?)?;
        }
        if !self.graph {
            blame.runs.iter_mut().for_each(|run| run.graph = None);
        }
        let text = || tracewhy_report::blame_text(&blame, output::text_width());
        match (
            self.json,
            self.print_prompt && blame.runs.iter().any(|run| run.prompt.is_some()),
        ) {
            (true, _) => output::print_json(&blame)?,
            (false, true) => {
                output::print(&tracewhy_report::prompt_text(&blame))?;
                for prompt in blame.runs.iter().flat_map(|run| &run.prompt) {
                    let (sent, whole) = (prompt.tokens, prompt.whole_trace_tokens);
                    note(
                        "prompt",
                        &format!("about {sent} tokens, against {whole} for the whole trace"),
                    );
                }
            }
            (false, false) => output::print(&text())?,
        }
        blame
            .warnings
            .iter()
            .for_each(|warning| note("warning", warning));
        let errors: Vec<_> = blame.runs.iter().flat_map(|run| &run.llm_error).collect();
        match errors[..] {
            [] => Ok(ExitCode::SUCCESS),
            [only] => Err(Failure::environment(only.clone())),
            [first, ..] => Err(Failure::environment(format!(
                "the LLM failed on {} runs; on the first, {first}",
                errors.len()
            ))),
        }
    }

    fn reading(&self) -> Options {
        let mut options = Options::default();
        options.fields.clone_from(&self.field);
        options.side_tables.clone_from(&self.side_table);
        options.memory = self.memory.unwrap_or(options.memory);
        options
    }

    fn asked(&self) -> Result<BlameOptions, Failure> {
        let mut asked = BlameOptions::default();
        asked.baseline.clone_from(&self.baseline);
        asked.task.clone_from(&self.task);
        asked.all = self.all;
        asked.method = self.method.map(|method| match method {
            Chooser::Horizon => Method::Horizon,
            Chooser::WmSar => Method::WmSar,
        });
        asked.budget = self.budget;
        asked.with_graph = self.graph || self.html.is_some();
        asked.with_prompt = self.print_prompt;
        asked.rater = self.rate.then(|| self.llm.llm()).transpose()?;
        asked.repairer = (self.repair && !self.print_prompt)
            .then(|| self.llm.llm())
            .transpose()?;
        Ok(asked)
    }
}

fn parse_budget(text: &str) -> Result<f64, &'static str> {
    let budget = text
        .trim()
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite() && *it > 0.0);
    budget.ok_or("give a number above 0")
}
