//! Replies that must pass a check.

use serde_json::json;
use tempfile::TempDir;
use tracewhy_llm::{Client, Error};

use crate::cache::{cached, entries};
use crate::mock::{Mock, options, question, respond, say};

fn step_below(client: &Client, limit: u64) -> Result<u64, Error> {
    client.ask_checked(&question(), 3, |answer| {
        let step = answer["step"].as_u64().filter(|&step| step < limit);
        step.ok_or("there is no such step".into())
    })
}

#[test]
fn the_complaint_goes_back_and_only_the_good_reply_is_kept() {
    let script = [
        say(r#"{"step": 99}"#),
        say("Hm."),
        say(r#"{"step": 7}"#),
        say(r#"{"step": 2}"#),
    ];
    let (mock, folder) = (Mock::new(&script), TempDir::new().unwrap());
    let client = mock.client(cached(&folder));
    assert_eq!(step_below(&client, 10).unwrap(), 7);
    let turns = &mock.seen()[1].body["messages"];
    assert_eq!(
        turns[1],
        json!({"role": "assistant", "content": r#"{"step": 99}"#})
    );
    assert!(
        turns[2]["content"]
            .to_string()
            .contains("there is no such step")
    );
    assert_eq!(step_below(&client, 10).unwrap(), 7);
    assert_eq!((mock.seen().len(), entries(&folder).len()), (3, 1));
    // A stricter check is not stuck with it.
    assert_eq!(step_below(&client, 5).unwrap(), 2);
}

#[test]
fn bad_replies_end_in_an_error_and_leave_nothing_behind() {
    let ended = |reason| {
        let choice = json!({"message": {"content": r#"{"step": 1}"#}, "finish_reason": reason});
        respond(200, "", json!({"choices": [choice]}))
    };
    for (reply, complaint) in [
        (say(r#"{"step": 99}"#), "in 3 tries: there is no such step"),
        (say(r#"Either {"step": 1} or {"step": 2}"#), "not JSON"),
        (say("} {"), "not JSON"),
        (ended("length"), "cut off"),
        (ended("content_filter"), "refusal"),
    ] {
        let (mock, folder) = (Mock::new(&[reply]), TempDir::new().unwrap());
        let error = step_below(&mock.client(cached(&folder)), 10).unwrap_err();
        assert!(
            error.to_string().contains(complaint) && !error.is_bad_input(),
            "{error}"
        );
        assert_eq!((mock.seen().len(), entries(&folder).len()), (3, 0));
    }
}

#[test]
fn json_is_found_in_its_usual_wrappings() {
    for text in [
        "Here:\n```json\n{\"step\": 4}\n```",
        r#"<think>{"step": 1}?</think> {"step": 4}"#,
    ] {
        assert_eq!(
            step_below(&Mock::new(&[say(text)]).client(options()), 10).unwrap(),
            4
        );
    }
}
