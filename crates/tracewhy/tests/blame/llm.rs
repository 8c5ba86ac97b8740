//! `--repair` and `--rate`, against a scripted server on loopback.

use serde_json::{Value, json};

use crate::blame::log::{Folder, KEY, faulty};
use crate::blame::server::server;

fn folder() -> Folder {
    Folder::of(&faulty(|calls| calls[1].2 = "[]".into()))
}

fn decision(step: u32) -> Value {
    json!({"root_step": step, "why": "No copy was found.", "change": "Search by author.", "redo": [step]})
}

#[test]
fn only_the_region_is_sent_and_a_step_outside_it_is_sent_back() {
    let (flags, requests) = server(vec![decision(5), decision(4)]);
    let (folder, line) = (
        folder(),
        format!("blame run.json --json --repair --cache kept {flags}"),
    );
    let done = folder.run(&line);
    let run = &serde_json::from_str::<Value>(&done.out).unwrap()["runs"][0];
    assert_eq!(
        (
            done.status,
            &run["repair"]["root_step"],
            &run["repair"]["input_tokens"]
        ),
        (0, &json!(4), &json!(200))
    );
    assert!(run["prompt"]["tokens"].as_u64() < run["prompt"]["whole_trace_tokens"].as_u64());
    let requests: Vec<_> = requests.try_iter().collect();
    assert!(requests[0].contains("Northern Lights") && !requests[0].contains("9 to 17"));
    assert!(requests[0].contains(KEY) && !(done.out + &done.err).contains(KEY));
    assert!(requests[1].contains("step 5 is not one of those shown"));
    assert!(
        folder.run(&line).out.contains("Search by author."),
        "the reply is cached"
    );
}

#[test]
fn after_three_bad_replies_the_diagnosis_still_prints() {
    let (flags, requests) = server(vec![json!("no idea"); 5]);
    let done = folder().run(&format!("blame run.json --repair {flags}"));
    assert_eq!((done.status, requests.try_iter().count()), (3, 3));
    assert!(
        done.out.starts_with("Step 4 ") && done.err.contains("no usable reply in 3 tries"),
        "{}",
        done.err
    );
}

#[test]
fn an_llm_can_supply_the_errors() {
    let errors =
        [(1, 0.4), (2, 0.5), (7, 0.9)].map(|(step, error)| json!({"step": step, "error": error}));
    let (flags, _requests) = server(vec![json!({"errors": errors})]);
    assert!(
        folder()
            .run(&format!("blame run.json --rate {flags}"))
            .out
            .starts_with("Step 1 ")
    );
}

#[test]
fn a_step_that_alone_is_rated_gets_no_more_blame_than_its_rating() {
    for (error, score) in [(0.3, 0.3), (0.8, 0.8), (1.0, 0.9)] {
        let (flags, _requests) = server(vec![json!({"errors": [{"step": 4, "error": error}]})]);
        let done = folder().run(&format!("blame run.json --json --rate {flags}"));
        let run = &serde_json::from_str::<Value>(&done.out).unwrap()["runs"][0];
        assert!((run["candidates"][0]["score"].as_f64().unwrap() - score).abs() < 1e-9);
        assert_eq!(run["stands_out"], score > 0.5);
    }
}

#[test]
fn the_prompt_needs_no_llm_and_a_repair_needs_one() {
    let done = folder().run("blame run.json --repair --print-prompt");
    assert!(
        done.status == 0 && done.out.contains(r#"{"step":4,"result_of":"search""#),
        "{}",
        done.out
    );
    assert!(done.err.contains("for the whole trace"));
    let done = folder().run("blame run.json --repair");
    assert!(done.status == 2 && done.err.contains("--llm URL"));
}
