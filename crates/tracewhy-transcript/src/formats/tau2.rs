//! tau2-bench's results: the set-up and the tasks once, and a simulation for each run.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use tracewhy_chat::value::{Json, canonical};
use tracewhy_chat::{Message, usage};
use tracewhy_model::run::{Expected, ExpectedCall, Setup, Usage};

use super::Format;
use crate::context::Context;
use crate::draft::Draft;
use crate::entry::Entry;
use crate::fragments::Fragment;
use crate::record::Record;
use crate::roles::Role;
use crate::{labels, locked, outcome, setup, spill_buffer};

pub(super) static RESULTS: Format = Format::new(
    "tau2-bench",
    |record, _| is_results(&record.head),
    read_results,
);

/// A simulation whose tasks are in another file.
pub(super) static SIMULATION: Format = Format::new(
    "",
    |record, _| is_simulation(&record.head),
    |record, entry| {
        let key = spill_buffer::key((entry.origin(), entry.frame.list));
        entry.defer(&SIMULATION, key, &record.whole());
    },
)
.assembled_by(assemble);

fn read_results(record: Record<'_>, entry: &mut Entry<'_>) {
    let results = Results::new(&record.head);
    entry.each_item(&record, |simulation, entry| match simulation.whole() {
        simulation if simulation.has("task_id") => {
            entry.emit(results.read(&simulation, entry.context), &simulation)
        }
        _ => entry.damage("it has no task_id".into()),
    });
    if record.bulk.is_none_or(|bulk| bulk.items.is_empty()) && !entry.is_cut() {
        let path = &entry.source().shown;
        let folder = path.parent().unwrap_or(path).into();
        locked(&entry.context.tau2_results).insert(folder, Arc::new(results));
        entry.count.tally.runs += 1;
    }
}

fn assemble(context: &Context<'_>, group: Vec<Fragment>) {
    let simulation = &group[0];
    let mut folders = context.source(simulation.origin.source).shown.ancestors();
    let results = folders.find_map(|folder| locked(&context.tau2_results).get(folder).cloned());
    simulation.emit(
        context,
        results
            .unwrap_or_default()
            .read(&simulation.record, context),
        &group,
    );
}

fn is_results(record: &Value) -> bool {
    record.any(&["info"]).has("agent_info") || record.has("tasks") && record.has("info")
}

fn is_simulation(record: &Value) -> bool {
    ["task_id", "termination_reason", "reward_info"]
        .iter()
        .all(|key| record.has(key))
}

/// What all simulations share.
#[derive(Default)]
pub(crate) struct Results {
    domain: String,
    setup: Setup,
    expected: HashMap<String, Expected>,
}

impl Results {
    fn new(record: &Value) -> Self {
        let info = &record["info"];
        let (agent, environment) = (&info["agent_info"], &info["environment_info"]);
        let mut setup = Setup {
            model: agent["llm"].label(),
            system_prompt: environment["policy"].text(),
            ..Setup::default()
        };
        setup::add_parameters(&mut setup, &agent["llm_args"]);
        for (name, value) in [
            ("implementation", &agent["implementation"]),
            ("max_steps", &info["max_steps"]),
            ("max_errors", &info["max_errors"]),
            ("user_model", &info["user_info"]["llm"]),
        ] {
            setup::add_parameter(&mut setup, name, value);
        }
        for (_, tool) in environment["tool_defs"].entries() {
            setup::add_tools(&mut setup, tool);
        }
        let tasks = record["tasks"].items().iter();
        Self {
            domain: environment["domain_name"].label(),
            setup,
            expected: tasks
                .map(|task| (task["id"].label(), expected(&task["evaluation_criteria"])))
                .collect(),
        }
    }

    fn read(&self, simulation: &Value, context: &Context<'_>) -> Draft {
        let mut draft = Draft::new(context);
        let task = simulation["task_id"].label();
        draft.run.setup = self.setup.clone();
        draft.run.expected = self.expected.get(&task).cloned().unwrap_or_default();
        draft.set_task(&self.domain, task);
        draft.set_field("domain", &self.domain.as_str().into());
        let messages = simulation["messages"].items();
        for (position, message) in messages.iter().enumerate() {
            if position > 0 || !is_greeting(message) {
                draft.add_value(position, message);
            } else if let Some(event) = draft.enter(message) {
                event.messages.extend(Message::parse(message));
            }
        }
        labels::apply(
            &mut draft,
            Role::Score,
            "",
            &simulation["reward_info"]["reward"],
        );
        // The rest of `reward_info` only says how the reward was worked out.
        draft.are_fields_inputs = true;
        let head = &mut draft.run.head;
        head.id = simulation["id"].label();
        head.trial = simulation["trial"].label();
        outcome::end_with_status(head, simulation["termination_reason"].str());
        let of_agent = messages
            .iter()
            .filter(|message| message["role"] == "assistant");
        head.usage = Usage {
            cost: simulation["agent_cost"].number(),
            seconds: simulation["duration"].number(),
            ..usage::of_calls(of_agent.map(|message| usage::parse(&message["usage"])))
        };
        draft
    }
}

/// The harness opens each conversation in the agent's name, without asking the model.
fn is_greeting(first: &Value) -> bool {
    first["role"] == "assistant" && !first["usage"].is_set() && !first["tool_calls"].is_set()
}

fn expected(criteria: &Value) -> Expected {
    let call = |action: &Value| {
        let compared = action["compare_args"].as_array();
        let counts = |key: &String| compared.is_none_or(|keys| keys.iter().any(|name| name == key));
        let arguments = action["arguments"].entries().filter(|(key, _)| counts(key));
        ExpectedCall {
            tool: action["name"].label(),
            arguments: canonical(&arguments.map(|(key, value)| (key, value.clone())).collect()),
        }
    };
    Expected {
        calls: criteria["actions"]
            .as_array()
            .map(|actions| actions.iter().map(call).collect()),
        answers: labels::answers(&criteria["communicate_info"]),
    }
}
