//! The `rca` commands.

mod bench;
mod curate;
mod cut;
mod flags;
mod grade;
mod investigate;
mod label;
mod score;

use clap::Subcommand;

use self::flags::RulesFlag;
use crate::cli::Host;
use crate::cli::answer::{Answer, Of};
use crate::cli::flags::JsonFlag;
use crate::cli::output::Failure;
use crate::remote::Task;

#[derive(Debug, Subcommand)]
pub(crate) enum Rca {
    /// Verify the paths by which an injected fault spread to users
    #[command(after_help = r"Examples:
  tracewhy rca label case/ -o causal_graph.json --html label.html
  tracewhy rca label examples/incident --service payment --fault NetworkDelay
  tracewhy rca label recording/ --injection delay.yaml \
    --start 2030-01-31T14:05:00Z")]
    Label(label::Label),
    /// Cut a case folder from a recording, around an injection
    #[command(after_help = r"Examples:
  tracewhy rca cut recording/ --injection delay.yaml -o pool/delay-1
  tracewhy rca cut recording/ --service cart --fault PodKill \
    --start 1896098700 --end 1896098940 -o pool/kill-1")]
    Cut(cut::Cut),
    /// Label a pool of cases, and keep the sound ones as a benchmark
    #[command(after_help = r"Examples:
  tracewhy rca curate pool/ -o benchmark/
  tracewhy rca curate pool/ -o benchmark/ --size 100 --family network,stress \
    --seed 7")]
    Curate(curate::Curate),
    /// Score an answer against its case, or a set of answers against a benchmark
    #[command(after_help = "Examples:
  tracewhy rca score answer.json case/
  tracewhy explain case/ --json | tracewhy rca score - case/
  tracewhy rca score answers/ benchmark/ --json")]
    Score(score::Score),
    /// Let an LLM agent look for the cause of an incident
    #[command(after_help = r"Examples:
  tracewhy rca investigate examples/incident --llm http://localhost:8080/v1 \
    --model NAME
  tracewhy rca investigate case/ --mode plain --llm URL --model NAME \
    -o run.json")]
    Investigate(investigate::Investigate),
    /// Run methods on a benchmark, and rank them
    #[command(after_help = r"Examples:
  tracewhy rca bench benchmark/
  tracewhy rca bench benchmark/ -o runs/ --method plain,guarded --llm URL \
    --model NAME
  tracewhy rca bench benchmark/ -o runs/ --name mine \
    -- python3 agent.py {case}")]
    Bench(bench::Bench),
    /// Grade an investigation's way to its answer, or compare the set-ups of many
    #[command(after_help = "Examples:
  tracewhy rca grade run.json --truth case/causal_graph.json --html walk.html
  tracewhy rca grade runs/ --truth benchmark/
  tracewhy rca grade index.jsonl --json")]
    Grade(grade::Grade),
    /// Print the rules by which a fault is followed
    #[command(after_help = "Examples:
  tracewhy rca rules
  tracewhy rca rules --json > rules.json")]
    Rules {
        #[command(flatten)]
        rules: RulesFlag,
        #[command(flatten)]
        printed: JsonFlag,
    },
}

impl Rca {
    pub(crate) fn run(&self, host: &Host) -> Result<Answer, Failure> {
        match self {
            Self::Label(label) => label.run(),
            Self::Cut(cut) => cut.run(),
            Self::Curate(curate) => curate.run(host),
            Self::Score(score) => score.run(),
            Self::Investigate(investigate) => investigate.run(),
            Self::Bench(bench) => bench.run(host),
            Self::Grade(grade) => grade.run(),
            Self::Rules { rules, printed } => {
                let rules = rules.rules()?;
                let document = tracewhy_rca::read::rules_json(&rules);
                Ok(Of::new(document, printed, move |_, width| {
                    tracewhy_rca::report::rules_report(&rules).text(width)
                })
                .answer)
            }
        }
    }

    pub(super) fn work(&self, task: Task) -> Result<Vec<Vec<u8>>, Failure> {
        match self {
            Self::Curate(curate) => curate.work(task),
            Self::Bench(bench) => Ok(crate::rca::bench::work(&bench.asked()?, task)?),
            _ => unreachable!("no other command makes tasks"),
        }
    }
}
