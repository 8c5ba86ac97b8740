//! The `blame` command.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use tracewhy_blame::report::blame_report;
use tracewhy_report::Format;

use crate::cli::Host;
use crate::cli::answer::{Answer, Of};
use crate::cli::flags::{DirectionFlags, MemoryFlag, OUTPUT, ReportFlags, RunFlags};
use crate::cli::llm::LlmFlags;
use crate::cli::output::{self, Failure};
use crate::{BlameMethod, BlameOptions};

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
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    runs: RunFlags,
    #[command(flatten)]
    directions: DirectionFlags,
    #[command(flatten)]
    memory: MemoryFlag,
    /// Add each run's dependency graph and signals to the JSON
    #[arg(long, requires = "json", help_heading = OUTPUT)]
    graph: bool,
    /// Compare WM-SAR with its baselines, on a graph file or else on the simulated testbed
    #[arg(long, conflicts_with_all = ["baseline", "task", "method", "html", "markdown", "graph", "repair", "rate", "print_prompt"], help_heading = "Comparison")]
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
    pub(crate) fn run(&self, host: &Host) -> Result<Answer, Failure> {
        match self.input.as_ref().filter(|_| !self.compare) {
            Some(input) => self.blame(input, host),
            None => self.compare(),
        }
    }

    fn compare(&self) -> Result<Answer, Failure> {
        let all =
            crate::compare::compare(self.input.as_deref(), self.seed, self.graphs, self.budget)?;
        let text = |all: &crate::compare::Comparisons, width| {
            let tables = all.comparisons.iter().map(|it| {
                format!(
                    "{}\n{}",
                    tracewhy_report::plain(&it.name),
                    tracewhy_blame::report::comparison(&it.comparison, width)
                )
            });
            tables.collect::<Vec<_>>().join("\n")
        };
        Ok(Of::new(all, &self.report.printed, text).warning(|it| &it.warnings))
    }

    fn blame(&self, input: &PathBuf, host: &Host) -> Result<Answer, Failure> {
        let read = [input]
            .into_iter()
            .chain(&self.baseline)
            .chain(&self.runs.side_table);
        output::check_targets(
            &self.report.targets(&[]),
            &read.cloned().collect::<Vec<_>>(),
        )?;
        let mut asked = self.asked()?;
        asked.with_graph |= host.keeps_pages;
        let options = self
            .directions
            .add_to(self.runs.add_to(self.memory.options()));
        let mut blame = crate::blame(input, &options, &asked)?;
        let drawn = asked.with_graph.then(|| blame.clone());
        if !self.graph {
            blame.runs.iter_mut().for_each(|run| run.graph = None);
        }
        let prompts = blame
            .runs
            .iter()
            .flat_map(|run| &run.prompt)
            .filter(|_| self.print_prompt && !self.report.printed.json);
        let prompts: Vec<_> = prompts
            .map(|it| {
                (
                    "prompt",
                    format!(
                        "about {} tokens, against {} for the whole trace",
                        it.tokens, it.whole_trace_tokens
                    ),
                )
            })
            .collect();
        let failure = match Vec::from_iter(blame.runs.iter().flat_map(|run| &run.llm_error))[..] {
            [] => None,
            [only] => Some(only.clone()),
            ref all @ [first, ..] => Some(format!(
                "the LLM failed on {} runs; on the first, {first}",
                all.len()
            )),
        };
        let is_prompt = !prompts.is_empty();
        let text = move |it: &crate::Blame, width| match is_prompt {
            true => tracewhy_blame::report::prompt_text(it),
            false => blame_report(it, Format::Terminal(width)).text(width),
        };
        let page = move |it: &crate::Blame| {
            blame_report(drawn.as_ref().unwrap_or(it), Format::Html).html()
        };
        let mut answer = Of::new(blame, &self.report.printed, text)
            .html(&self.report.html, page)
            .markdown(&self.report.markdown, |blame| {
                blame_report(blame, Format::Markdown).markdown()
            })
            .warning(|blame| &blame.warnings);
        answer.notes.splice(..0, prompts);
        answer.status = if failure.is_some() {
            Failure::ENVIRONMENT
        } else {
            0
        };
        answer.notes.extend(failure.map(|it| ("error", it)));
        Ok(answer)
    }

    fn asked(&self) -> Result<BlameOptions, Failure> {
        let mut asked = BlameOptions::default();
        asked.baseline.clone_from(&self.baseline);
        asked.task.clone_from(&self.task);
        asked.all = self.all;
        asked.method = self.method.map(|method| match method {
            Chooser::Horizon => BlameMethod::Horizon,
            Chooser::WmSar => BlameMethod::WmSar,
        });
        asked.budget = self.budget;
        asked.with_graph = self.graph || self.report.html.is_some();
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
