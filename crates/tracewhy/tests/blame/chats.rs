//! Group chats, in the layouts of Who&When and AgentRx.

use serde_json::{Value, json};

use crate::blame::log::blame;

const QUESTION: &str = "Which depot shipped the most crates in March?";

fn team(turns: &[(&str, &str)]) -> Value {
    let turn =
        |(name, content): &(&str, &str)| json!({"role": "user", "name": name, "content": content});
    json!({
        "question": QUESTION, "question_ID": "q1", "is_correct": false,
        "history": turns.iter().map(turn).collect::<Vec<_>>(),
        "mistake_step": "4", "mistake_agent": "checker", "ground_truth": "Leeds",
    })
}

fn made_up_data() -> Value {
    team(&[
        ("lead", QUESTION),
        (
            "analyst",
            "Let us assume some figures.\n```python\nprint(max({'York': 412}))\n```",
        ),
        (
            "shell",
            "exitcode: 0 (execution succeeded)\nCode output: York",
        ),
        ("checker", "So it is York, with 412."),
        ("checker", "Done."),
    ])
}

#[test]
fn the_agent_who_made_up_the_data_is_named() {
    let run = blame(&made_up_data(), None);
    assert_eq!(
        (run.id.as_str(), run.step, run.agent.as_deref()),
        ("q1", Some(1), Some("analyst"))
    );
    assert!(run.candidates[0].reason.contains("assumption"));
}

#[test]
fn the_labels_in_a_file_change_nothing() {
    let mut other = made_up_data();
    for (key, value) in [
        ("mistake_step", "0"),
        ("mistake_agent", "lead"),
        ("ground_truth", "York"),
    ] {
        other[key] = value.into();
    }
    let [one, other] = [made_up_data(), other].map(|log| blame(&log, None));
    assert_eq!((one.candidates, one.graph), (other.candidates, other.graph));
}

#[test]
fn a_program_is_not_blamed_for_the_code_that_it_ran() {
    let run = team(&[
        ("lead", QUESTION),
        ("analyst", "```python\nread('crates.csv')\n```"),
        ("shell", "exitcode: 1 (execution failed)\nNameError: read"),
        ("checker", "I agree."),
    ]);
    assert!(blame(&run, None).summary.contains("(analyst)"));
}

#[test]
fn a_bare_list_keeps_its_places_and_loses_the_notes_on_its_speakers() {
    let said = |role: &str, content: &str| json!({"role": role, "content": content});
    let run = blame(
        &json!([
            said("human", QUESTION),
            said("Planner (thought)", "We need the shipping list."),
            said("Planner (-> Reader)", "Open the list."),
            said("Reader", "It has York 412 and Hull 96."),
        ]),
        None,
    );
    let graph = run.graph.unwrap();
    let speakers: Vec<_> = graph
        .nodes
        .iter()
        .map(|it| (it.step, it.agent.as_str()))
        .collect();
    assert_eq!(
        speakers,
        [(0, "user"), (1, "Planner"), (2, "Planner"), (3, "Reader")]
    );
    assert_eq!(
        (run.id.as_str(), graph.edges.last().unwrap().kind.as_str()),
        ("run", "delegation")
    );
}
