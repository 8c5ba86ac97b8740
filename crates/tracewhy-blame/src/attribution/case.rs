//! A run or a graph file, ready to be blamed.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::OnceLock;

use tracewhy_agents::Scale;
use tracewhy_agents::index::{IndexedRun, Role, Turn};
use tracewhy_model::run::{Ending, Run};
use tracewhy_model::{Notation, Side};
use tracewhy_summary::{Entry, Runs, Task};

use super::CHARACTERS_A_TOKEN;
use super::detect::{Input, detect};
use super::flow::{Dependency, Flow};
use super::profiles::ToolProfiles;
use super::signal::{Mark, Signal};
use crate::graph::{Edge, ErrorGraph, Node};
use crate::results::BlamedRun;

/// How many passing runs a run is compared with.
const MOST_PASSING: usize = 8;
/// Signals of this weight make an error of about two thirds.
const PLAIN_ERROR: f64 = 4.0;

/// One run as a graph, with what is known of each node.
#[derive(Debug)]
pub struct Case {
    /// Its names, with no answer yet.
    pub(super) blank: BlamedRun,
    /// Why it is not blamed, if it is not.
    pub(super) skip_reason: Option<String>,
    /// How it ended, for an LLM.
    pub(super) ending: String,
    pub(super) graph: ErrorGraph,
    pub(super) facts: Vec<Facts>,
    /// Whether the errors were given, and not drawn from signals.
    pub(super) is_rated: bool,
    /// The share of the blame that is dealt out to its steps.
    pub(super) accounted: f64,
}

#[derive(Debug)]
pub(super) struct Facts {
    pub step: u32,
    pub role: Role,
    pub tool: Option<String>,
    pub marks: Vec<Mark>,
}

impl Case {
    /// A graph with the user's own errors and costs.
    pub fn of_graph(graph: ErrorGraph, source: &str) -> Self {
        let facts = |step| Facts {
            step: step as u32,
            role: Role::Act,
            tool: None,
            marks: Vec::new(),
        };
        let mut blank = BlamedRun::default();
        (blank.id, blank.source) = (stem(source), source.to_owned());
        Self {
            blank,
            skip_reason: (graph.nodes.len() < 2)
                .then(|| "The graph has no steps to choose between.".to_owned()),
            ending: String::new(),
            facts: (0..graph.nodes.len()).map(facts).collect(),
            graph,
            is_rated: true,
            accounted: 1.0,
        }
    }

    fn of_run(run: &Run, passing: &[Run], profiles: &ToolProfiles, blank: BlamedRun) -> Self {
        let (indexed, passing) = (IndexedRun::new(run), IndexedRun::all(passing));
        let turns = indexed.turns();
        let flow = Flow::new(run, &turns);
        let input = Input {
            run,
            turns: &turns,
            flow: &flow,
            passing: &passing,
            profiles,
        };
        let marks = detect(&input).0;
        let (mut graph, mut facts) = (ErrorGraph::default(), Vec::new());
        for (index, (turn, marks)) in turns.iter().zip(marks).enumerate() {
            let errors = marks.iter().filter(|mark| mark.is_error());
            let weight: f64 = errors.map(|mark| mark.weight().max(0.0)).sum();
            let text = turn.shown().into_owned();
            graph.nodes.push(Node {
                id: index.to_string(),
                agent: turn.actor.to_owned(),
                error: 1.0 - (-weight / PLAIN_ERROR).exp(),
                cost: (text.chars().count() as f64 / CHARACTERS_A_TOKEN)
                    .ceil()
                    .max(1.0),
                text,
            });
            let edge = |&(from, dependency): &(usize, Dependency)| Edge {
                from,
                to: index,
                kind: dependency.name().to_owned(),
            };
            graph.edges.extend(flow.parents[index].iter().map(edge));
            let tool = faulted(turn, &marks).or(turn.tool()).map(str::to_owned);
            facts.push(Facts {
                step: turn.position,
                role: turn.role,
                tool,
                marks,
            });
        }
        link_gaps(&mut graph, &facts);
        let mut steps = turns
            .iter()
            .filter(|turn| turn.role != Role::User)
            .map(|turn| turn.position);
        let skip_reason = match steps.next() {
            None => Some("The log holds no step of an agent's.".to_owned()),
            Some(only) if steps.all(|step| step == only) => Some(format!(
                "The agent took one step, step {only}, so there is nothing to choose between."
            )),
            Some(_) => None,
        };
        let ending = match run.head.ending {
            Ending::Finished => String::new(),
            ending => format!("{} {}", ending.name(), run.head.reason),
        };
        Self {
            blank,
            skip_reason,
            ending,
            graph,
            facts,
            is_rated: false,
            accounted: 1.0,
        }
    }

    /// Whether there is a step to look for.
    pub fn is_open(&self) -> bool {
        self.skip_reason.is_none()
    }
}

/// The runs to blame, which are the candidate side. The baseline side gives passing runs.
#[derive(Debug)]
pub struct Cases<'a> {
    runs: &'a Runs,
    listed: Vec<(&'a Task, usize)>,
    scale: Scale<'a>,
    /// Whether runs that passed are blamed too.
    all: bool,
    /// What the runs that passed show of the tools.
    profiles: OnceLock<io::Result<ToolProfiles>>,
}

impl<'a> Cases<'a> {
    /// The runs with the id `only`, or every run. With `all`, those that passed are blamed too.
    pub fn new(runs: &'a Runs, only: Option<&str>, all: bool) -> Self {
        let tasks = runs.tasks().iter();
        let listed = tasks.flat_map(|task| task.candidate.clone().map(move |run| (task, run)));
        let is_wanted =
            |&(_, run): &(_, usize)| only.is_none_or(|only| id(&runs.entries()[run]) == only);
        Self {
            runs,
            listed: listed.filter(is_wanted).collect(),
            scale: Scale::of(runs),
            all,
            profiles: OnceLock::new(),
        }
    }

    /// Each run to blame, with its task.
    pub fn list(&self) -> &[(&'a Task, usize)] {
        &self.listed
    }

    /// A baseline run without a score is taken to have passed.
    fn passing(&self, task: &Task) -> impl Iterator<Item = usize> {
        let has_passed =
            |&run: &usize| self.scale.has_passed(&self.runs.entries()[run].head) != Some(false);
        task.baseline.clone().filter(has_passed).take(MOST_PASSING)
    }

    fn has_passed(&self, run: usize) -> bool {
        !self.all && self.scale.has_passed(&self.runs.entries()[run].head) == Some(true)
    }

    fn profiles(&self) -> io::Result<&ToolProfiles> {
        let learn = || ToolProfiles::of_passing(self.runs, self.scale);
        let profiles = self.profiles.get_or_init(learn).as_ref();
        profiles.map_err(|error| io::Error::new(error.kind(), error.to_string()))
    }

    /// Loads and examines one run.
    pub fn open(&self, task: &Task, index: usize) -> io::Result<Case> {
        let entry = &self.runs.entries()[index];
        let (head, mut blank) = (&entry.head, BlamedRun::default());
        blank.id = id(entry);
        blank.trial = Some(head.trial.clone()).filter(|trial| !trial.is_empty());
        blank.source.clone_from(&head.source);
        if self.has_passed(index) {
            let score = Notation::Plain.value(head.score.unwrap_or_default());
            let skip_reason = format!(
                "The run passed, with a score of {score}, so no step is blamed. --all blames it anyway."
            );
            return Ok(Case {
                skip_reason: Some(skip_reason),
                ..Case::of_run(&Run::default(), &[], &ToolProfiles::default(), blank)
            });
        }
        let passing: io::Result<Vec<_>> = self
            .passing(task)
            .map(|run| self.runs.load_bare(run))
            .collect();
        let (passing, none) = (passing?, ToolProfiles::default());
        // Its own task's runs say more than any profile, and a run that passed would bear itself out.
        let has_no_reference = passing.is_empty() && self.scale.has_passed(head) != Some(true);
        let profiles = if has_no_reference {
            self.profiles()?
        } else {
            &none
        };
        Ok(Case::of_run(
            &self.runs.load_bare(index)?,
            &passing,
            profiles,
            blank,
        ))
    }

    /// What the reader should know.
    pub fn warnings(&self) -> Vec<String> {
        let failed = self
            .listed
            .iter()
            .filter(|&&(_, run)| !self.has_passed(run));
        let without_reference = failed
            .filter(|(task, _)| self.passing(task).next().is_none())
            .count();
        let has_baseline = self.runs.side(Side::Baseline).next().is_some();
        let runs = tracewhy_model::counted(without_reference as u64, "run");
        let warning = format!(
            "the baseline has no passing run for the task of {runs}; each is judged by itself"
        );
        Vec::from_iter((has_baseline && without_reference > 0).then_some(warning))
    }
}

/// Ties a result that lacks an id to the call that then made one up, which must be redone with it.
fn link_gaps(graph: &mut ErrorGraph, facts: &[Facts]) {
    let (mut gap, mut links) = (None, BTreeSet::new());
    for (node, facts) in facts.iter().enumerate() {
        let has = |signal| facts.marks.iter().any(|mark| mark.signal == signal);
        links.extend(
            gap.take_if(|_| has(Signal::UNSUPPORTED_ID))
                .map(|from| (from, node)),
        );
        gap = has(Signal::GAP).then_some(node).or(gap);
    }
    graph
        .edges
        .retain(|edge| !links.contains(&(edge.from, edge.to)));
    graph.edges.extend(links.into_iter().map(|(from, to)| Edge {
        from,
        to,
        kind: Dependency::Value.name().to_owned(),
    }));
}

/// Of the tools that one message calls, the one that its weightiest error names.
fn faulted<'a>(act: &Turn<'a>, marks: &[Mark]) -> Option<&'a str> {
    let named = |mark: &Mark| {
        let mut tools = act.calls.iter().map(|call| call.name());
        let tool = tools.find(|&tool| mark.reason.split([' ', ',']).any(|word| word == tool))?;
        Some((tool, mark.weight()))
    };
    let errors = marks.iter().filter(|mark| mark.is_error());
    errors
        .filter_map(named)
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(tool, _)| tool)
}

fn id(entry: &Entry) -> String {
    match (entry.has_task_id, entry.head.id.as_str()) {
        (true, _) => entry.head.task.clone(),
        (false, "") => stem(&entry.head.source),
        (false, id) => id.to_owned(),
    }
}

fn stem(source: &str) -> String {
    let name = Path::new(source).file_prefix().unwrap_or_default();
    name.to_string_lossy().into_owned()
}
