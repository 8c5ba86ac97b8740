//! A simulated librarian agent with harmless noise, logged as chat messages in JSON lines.

use std::fs;
use std::path::PathBuf;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Map, Value, json};
use tempfile::TempDir;
use tracewhy::{Explanation, Options};

#[derive(Debug, Clone)]
pub(crate) struct Call {
    pub tool: String,
    pub arguments: Value,
    pub result: String,
}

pub(crate) fn call(tool: &str, arguments: Value, result: impl ToString) -> Call {
    Call {
        tool: tool.to_owned(),
        arguments,
        result: result.to_string(),
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Run {
    pub task: usize,
    pub trial: usize,
    pub request: String,
    pub calls: Vec<Call>,
    pub answer: Option<String>,
    pub score: Option<f64>,
    /// Further keys of its line.
    pub more: Map<String, Value>,
}

impl Run {
    pub(crate) fn position(&self, tool: &str) -> usize {
        self.calls.iter().position(|it| it.tool == tool).unwrap()
    }

    pub(crate) fn call(&mut self, tool: &str) -> &mut Call {
        let position = self.position(tool);
        &mut self.calls[position]
    }

    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.more.insert(key.to_owned(), value.into());
    }

    pub(crate) fn fail(&mut self) {
        self.score = Some(0.0);
    }

    /// Leaves out all that comes after a tool's call, and answers so.
    pub(crate) fn give_up_after(&mut self, tool: &str) {
        self.calls.truncate(self.position(tool) + 1);
        self.answer = Some("I could not do that.".to_owned());
        self.fail();
    }

    pub(crate) fn line(&self) -> String {
        let mut messages = vec![json!({"role": "user", "content": self.request})];
        for (index, call) in self.calls.iter().enumerate() {
            let function = json!({"name": call.tool, "arguments": call.arguments.to_string()});
            let calls = [json!({"id": format!("c{index}"), "function": function})];
            messages.push(json!({"role": "assistant", "tool_calls": calls}));
            messages.push(
                json!({"role": "tool", "tool_call_id": format!("c{index}"), "content": call.result}),
            );
        }
        messages.extend((self.answer.iter()).map(|it| json!({"role": "assistant", "content": it})));
        let mut line = json!({
            "task_id": format!("t{}", self.task),
            "trial": self.trial,
            "score": self.score,
            "branch": format!("b{}", self.task % 5),
            "messages": messages,
        });
        line.as_object_mut().unwrap().extend(self.more.clone());
        format!("{line}\n")
    }
}

/// Runs of 50 tasks, about 85% of which pass.
pub(crate) fn runs(seed: u64, trials: usize) -> Vec<Run> {
    let mut random = StdRng::seed_from_u64(seed);
    let run = |index| sound(index / trials, index % trials, &mut random);
    (0..50 * trials).map(run).collect()
}

/// Runs that all pass, with `change` made to each.
pub(crate) fn passing(seed: u64, trials: usize, change: impl Fn(&mut Run)) -> Vec<Run> {
    let mut runs = runs(seed, trials);
    for run in &mut runs {
        run.score = Some(1.0);
        change(run);
    }
    runs
}

fn sound(task: usize, trial: usize, random: &mut StdRng) -> Run {
    let [card, title, member, copy, hold] = ["card", "title", "member", "copy", "hold"]
        .map(|name| format!("{name}-{}", 4000 + 7 * task));
    let mut run = Run {
        task,
        trial,
        request: format!("My card is {card}. Hold {title} for me."),
        calls: vec![
            call(
                "member",
                json!({"card": card}),
                json!({"id": member, "fines": 0}),
            ),
            call(
                "search",
                json!({"title": title}),
                json!({"copy": copy, "floor": task % 3}),
            ),
            call(
                "reserve",
                json!({"member": member, "copy": copy}),
                json!({"hold": hold}),
            ),
            call("notify", json!({"member": member}), "sent"),
        ],
        answer: Some(format!(
            "{} Your hold is {hold}.",
            ["Done.", "All set."][random.random_range(0..2)]
        )),
        score: Some(1.0),
        more: Map::new(),
    };
    if random.random_bool(0.3) {
        run.calls.swap(0, 1);
    }
    if random.random_bool(0.2) {
        run.calls.insert(
            random.random_range(0..4),
            call("hours", json!({}), "9 to 17"),
        );
    }
    match random.random_range(0..20) {
        0 => run.give_up_after("search"),
        1 | 2 => run.fail(),
        _ => {}
    }
    run
}

pub(crate) struct Case {
    pub folder: TempDir,
    pub inputs: [PathBuf; 2],
    pub options: Options,
}

impl Case {
    pub(crate) fn new(baseline: &[Run], candidate: &[Run]) -> Self {
        let folder = TempDir::new().unwrap();
        let inputs =
            [("before.jsonl", baseline), ("after.jsonl", candidate)].map(|(name, runs)| {
                let path = folder.path().join(name);
                fs::write(&path, runs.iter().map(Run::line).collect::<String>()).unwrap();
                path
            });
        Self {
            folder,
            inputs,
            options: Options::default(),
        }
    }

    /// Two trials a side, with a fault in every `nth` task whose run got to the end.
    pub(crate) fn planted(nth: usize, fault: impl Fn(&mut Run)) -> Self {
        let mut candidate = runs(2, 2);
        let is_touched = |run: &&mut Run| run.task.is_multiple_of(nth) && run.calls.len() > 3;
        candidate.iter_mut().filter(is_touched).for_each(fault);
        Self::new(&runs(1, 2), &candidate)
    }

    pub(crate) fn explain(&self) -> Explanation {
        tracewhy::explain(&self.inputs, &self.options).unwrap()
    }
}
