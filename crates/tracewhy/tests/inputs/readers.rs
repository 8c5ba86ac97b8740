//! Small files of every kind, and each place where a command takes one.

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::TempDir;
use tracewhy::cli::{self, Answer, Failure, Host};
use tracewhy::experiment::{Function, RunOptions};

use crate::inputs::process::{Done, command, finish};

pub(crate) const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");

/// A file, and a command that reads it. `@` stands for the folder of the files.
#[rustfmt::skip]
pub(crate) const READERS: &[(&str, &str)] = &[
    ("runs.jsonl", "explain @runs.jsonl"),
    ("runs.jsonl", "explain @runs.jsonl @runs.json --table @table.csv"),
    ("runs.json", "explain @runs.jsonl @runs.json"),
    ("scores.csv", "explain @scores.csv"),
    ("side.csv", "explain @runs.jsonl --side-table @side.csv"),
    ("case/normal_traces.csv", "explain @case/normal_traces.csv @case/abnormal_traces.csv"),
    ("case/abnormal_traces.csv", "explain @case"),
    ("case/abnormal_metrics.csv", "explain @case"),
    ("runs.jsonl", "blame @runs.jsonl"),
    ("runs.json", "blame @runs.jsonl --baseline @runs.json"),
    ("side.csv", "blame @runs.jsonl --side-table @side.csv"),
    ("graph.json", "blame @graph.json"),
    ("graph.json", "blame @graph.json --compare"),
    ("case/abnormal_traces.csv", "rca label @case"),
    ("case/injection.json", "rca label @case"),
    ("chaos.yaml", "rca label @case --injection @chaos.yaml"),
    ("rules.json", "rca label @case --rules @rules.json"),
    ("answer.json", "rca score @answer.json @truth.json --no-sql"),
    ("truth.json", "rca score @answer.json @truth.json --no-sql"),
    ("case/injection.json", "rca score @answer.json @case --no-sql"),
    ("run.json", "rca grade @run.json --truth @truth.json"),
    ("truth.json", "rca grade @run.json --truth @truth.json"),
    ("flow.yaml", "workflow diff @flow.yaml @flow.dot --no-model"),
    ("flow.dot", "workflow diff @flow.yaml @flow.dot --no-model"),
    ("flow.mmd", "workflow diff @flow.yaml @flow.mmd --no-model"),
    ("flow.md", "workflow diff @flow.md @reworded.md --no-model"),
    ("approvals.json", "workflow diff @flow.md @reworded.md --no-model --approvals @approvals.json"),
    ("calibration.json", "workflow diff @flow.md @reworded.md --no-model --calibration @calibration.json"),
    ("flow.mmd", "workflow perturb @flow.mmd"),
    ("flows.jsonl", "workflow calibrate @flows.jsonl --no-model --level 30 --kind missing,reworded"),
    ("rows.csv", "causal effect @rows.csv --treatment arm --outcome score"),
    ("more.csv", "causal effect @rows.csv @more.csv --treatment arm --outcome score"),
    ("dag.txt", "causal effect @rows.csv --treatment arm --outcome score --method ols --dag @dag.txt"),
    ("dag.csv", "causal effect @rows.csv --treatment arm --outcome score --method ols --dag @dag.csv"),
    ("side.csv", "causal effect @runs.jsonl --side-table @side.csv --treatment team --outcome score"),
    ("rows.csv", "causal uplift @rows.csv --treatment arm --outcome score --features length --method t --learner linear"),
    ("rows.csv", "causal shap @rows.csv --outcome score --learner linear"),
    ("trees.json", "causal shap @rows.csv --trees @trees.json"),
    ("paths.csv", "causal paths @paths.csv --outcome wins --failures losses"),
    ("rows.csv", "causal discover @rows.csv --bootstrap 2"),
    ("plan.toml", "experiment run @plan.toml --dry-run"),
    ("tasks.csv", "experiment run @plan.toml --dry-run"),
    ("prompt.md", "experiment run @plan.toml --dry-run"),
    ("shots.csv", "experiment run @plan.toml --dry-run"),
    ("tools.json", "experiment run @plan.toml --dry-run"),
    ("schema.json", "experiment run @plan.toml --dry-run"),
    ("trials/labels.csv", "experiment report @trials"),
    ("trials/trials.jsonl", "experiment report @trials"),
    ("trials/.experiment/layout.json", "experiment report @trials"),
];

const PLAN: &str = r#"tasks = "tasks.csv"
design = "factorial"
scorer = { kind = "schema", schema = "schema.json" }
system = { command = ["true"], prompt_file = "prompt.md", tools = "tools.json" }
lists.shots = "shots.csv"

[factors]
style = ["free", "json"]
shots = { list = "shots", levels = ["keep", { top = 1, cut = 5 }] }
"#;

#[rustfmt::skip]
const FIXED: &[(&str, &str)] = &[
    ("graph.json", r#"{"nodes": [{"id": "plan", "error": 0.6, "agent": "planner", "text": "Book a flight"}, {"id": "book", "error": 0.7, "cost": 3}],
 "edges": [{"from": "plan", "to": "book", "type": "calls"}], "sink": "book"}"#),
    ("case/injection.json", r#"{"engine_config": [{"app": "payment", "chaos_type": "NetworkDelay"}]}"#),
    ("case/env.json", r#"{"NAMESPACE": "shop", "NORMAL_START": "1700000000", "NORMAL_END": "1700000030", "ABNORMAL_START": "1700000030", "ABNORMAL_END": "1700000060"}"#),
    ("chaos.yaml", "kind: NetworkChaos\nmetadata: {name: delay}\nspec:\n  action: delay\n  selector:\n    labelSelectors: {app: payment}\n  delay: {latency: 60ms}\n"),
    ("answer.json", r#"{"root_causes": [{"service": "payment", "fault_kind": "network_delay", "evidence": [{"sql": "SELECT 1", "claim": "It is slow"}]}],
 "propagation": [{"from": "payment", "to": "checkout"}]}"#),
    ("flow.yaml", "steps: [Check the lag, Promote the replica, Tell the team]\n"),
    ("flow.dot", "digraph g {\n a [label=\"Check the lag\"];\n b [label=\"Promote the replica\"];\n a -> b [label=\"ok\"];\n}\n"),
    ("flow.mmd", "flowchart TD\n  A[Check the lag] -->|ok| B[Promote the replica]\n  B --> C[Tell the team]\n"),
    ("flow.md", "# Failover\n\n1. Check the lag for 30 seconds.\n2. Stop the order service.\n3. Tell the team.\n"),
    ("reworded.md", "# Failover\n\n1. Check the lag for 30 seconds.\n2. Halt the order service.\n3. Tell the team.\n"),
    ("dag.txt", "length -> arm -> score\nlength -> score\n"),
    ("dag.csv", "cause,effect\nlength,arm\narm,score\nlength,score\n"),
    ("trees.json", r#"{"schema": "tracewhy.trees/1", "features": ["length"], "base": 0, "trees": [{"left": [1, -1, -1], "right": [2, -1, -1],
 "feature": [0, -1, -1], "threshold": [20, 0, 0], "value": [0, 0.8, 0.5], "cover": [10, 6, 4]}]}"#),
    ("paths.csv", "path,wins,losses\nsearch > read,12,5\nsearch,3,9\nread > answer,7,2\n"),
    ("plan.toml", PLAN),
    ("prompt.md", "# Role\nAnswer in {{ settings.style }} form.\n\n# Examples\n{% for shot in task.shots %}{{ shot | tojson }}{% endfor %}\n\n# Task\n{{ task.input | upper }}\n"),
    ("shots.csv", "text,score\nFirst example,0.25\nSecond example,0.75\n"),
    ("tools.json", r#"[{"name": "search", "description": "Finds an order", "parameters": {"type": "object"}}]"#),
    ("schema.json", r#"{"type": "object", "required": ["order"]}"#),
];

fn rows(header: &str, count: usize, row: impl Fn(usize) -> String) -> String {
    format!(
        "{header}\n{}",
        String::from_iter((0..count).map(|it| row(it) + "\n"))
    )
}

fn spans(start: usize, delay: usize) -> String {
    let header = "time,trace_id,span_id,parent_id,name,service,kind,status,duration_ms";
    rows(header, 90, |nth| {
        let (trace, depth) = (start + nth / 3, nth % 3);
        let (id, time) = (3 * trace + depth + 1, 1_700_000_000 + trace);
        let parent = if depth == 0 {
            String::new()
        } else {
            format!("{:016x}", id - 1)
        };
        let what = [
            "order,checkout,server",
            "charge,checkout,client",
            "charge,payment,server",
        ][depth];
        let took = 30 - 10 * depth + delay + trace % 3;
        format!(
            "{time}.00{depth}5,{:032x},{id:016x},{parent},{what},ok,{took}.5",
            trace + 1
        )
    })
}

/// A folder that has each file of [`READERS`].
pub(crate) struct Samples(TempDir);

impl Samples {
    pub(crate) fn new() -> Self {
        let samples = Self(tempfile::tempdir().unwrap());
        let run = |nth: usize| {
            let call =
                json!({"id": "c", "function": {"name": "search", "arguments": "{\"order\": 7}"}});
            json!({"task_id": format!("task-{nth}"), "score": nth % 2, "messages": [
                {"role": "user", "content": "Where is my order?"},
                {"role": "assistant", "tool_calls": [call]},
                {"role": "tool", "tool_call_id": "c", "content": (["Error: no order", "It left"][nth % 2])},
                {"role": "assistant", "content": "Sorry for the wait"},
            ]})
        };
        let table = rows("arm,length,score", 110, |it| {
            format!(
                "{},{},{}.5",
                ["old", "new"][it * 7 % 11 % 2],
                it * 13 % 41,
                it * 17 % 23
            )
        });
        let example = |name: &str| fs::read_to_string(format!("{EXAMPLES}/{name}")).unwrap();
        let flows = example("workflow/runbooks.jsonl");
        let made = [
            (
                "runs.jsonl",
                String::from_iter((0..8).map(|it| format!("{}\n", run(it)))),
            ),
            (
                "runs.json",
                format!("{:#}", json!(Vec::from_iter((0..8).map(run)))),
            ),
            (
                "scores.csv",
                rows("task,score,cost", 8, |it| {
                    format!("task-{it},0.{it}5,{it}.25")
                }),
            ),
            (
                "side.csv",
                rows("task,score,team", 8, |it| {
                    format!("task-{it},0.{it}5,{}", ["red", "blue"][it % 2])
                }),
            ),
            ("case/normal_traces.csv", spans(0, 0)),
            ("case/abnormal_traces.csv", spans(30, 200)),
            (
                "case/abnormal_metrics.csv",
                rows("time,service,metric,value", 6, |it| {
                    format!("{},payment,cpu,0.{it}5", 1_700_000_030 + it)
                }),
            ),
            ("run.json", example("investigation/run.json")),
            ("truth.json", example("investigation/causal_graph.json")),
            (
                "flows.jsonl",
                String::from_iter(flows.split_inclusive('\n').take(3)),
            ),
            ("more.csv", table.clone()),
            ("rows.csv", table),
            (
                "tasks.csv",
                rows("id,input,expected", 6, |it| {
                    format!("task-{it},Where is my order,shipped")
                }),
            ),
        ];
        FIXED
            .iter()
            .for_each(|(name, text)| samples.write(name, text));
        made.iter()
            .for_each(|(name, text)| samples.write(name, text));
        let answer = |line| {
            samples
                .answer(line)
                .unwrap_or_else(|it| panic!("{line}: {it:?}"))
                .json()
                .unwrap()
        };
        let mut rules: serde_json::Value =
            serde_json::from_str(&answer("rca rules --json")).unwrap();
        rules["rules"].as_array_mut().unwrap().truncate(2);
        samples.write("rules.json", rules.to_string());
        answer(
            "workflow diff @flow.md @reworded.md --no-model --approvals @approvals.json --approve all",
        );
        samples.write(
            "calibration.json",
            answer("workflow calibrate @flows.jsonl --no-model --level 30"),
        );
        samples.experiment();
        samples
    }

    /// Runs the plan into `trials`, with a function as its system, and labels one trial.
    pub(crate) fn experiment(&self) {
        let mut options = RunOptions::default();
        options.system = Some(Function::new("scripted", |given| {
            let is_json = given["settings"]["style"] == "json";
            Ok(if is_json {
                r#"{"order": 7}"#.into()
            } else {
                given["task"]["input"].clone()
            })
        }));
        let (plan, folder) = (self.path("plan.toml"), self.path("trials"));
        fs::remove_dir_all(&folder).ok();
        tracewhy::experiment::run(&plan, &folder, &options, |_, _| ControlFlow::Continue(()))
            .unwrap();
        let log = self.read("trials/trials.jsonl");
        let first: serde_json::Value = serde_json::from_str(log.lines().next().unwrap()).unwrap();
        self.write(
            "trials/labels.csv",
            format!(
                "run_id,label\nrun-{},0.5\n",
                first["run_id"].as_str().unwrap()
            ),
        );
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap_or(Path::new("."))).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Does `work` while a file holds other bytes.
    pub(crate) fn with<T>(&self, name: &str, bytes: &[u8], work: impl FnOnce() -> T) -> T {
        struct Restore<'a>(&'a Samples, &'a str, String);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                self.0.write(self.1, &self.2);
            }
        }
        let _restore = Restore(self, name, self.read(name));
        self.write(name, bytes);
        work()
    }

    fn words(&self, line: &str) -> Vec<String> {
        let word = |it: &str| {
            it.strip_prefix('@')
                .map_or(it.into(), |name| self.path(name).display().to_string())
        };
        line.split(' ').map(word).collect()
    }

    /// Runs a command in this process, which is quicker.
    pub(crate) fn answer(&self, line: &str) -> Result<Answer, Failure> {
        let words = self.words(line);
        cli::answer(
            words.into_iter().map(Into::into).collect(),
            &Host::default(),
        )
    }

    pub(crate) fn run(&self, line: &str) -> Done {
        finish(command(self.0.path(), &[]).args(self.words(line)))
    }
}
