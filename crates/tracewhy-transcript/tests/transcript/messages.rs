//! Records of messages, and the names of their tasks and scores.

use serde_json::json;
use tracewhy_model::run::{Arguments, Ending};

use super::writers::{episodes, said};
use super::{check_refused, file, json, lines, story, tokens, try_file};

#[test]
fn a_result_goes_to_the_earliest_unanswered_call_with_its_id_or_name() {
    let call = |id: &str, name: &str, n: u8| json!({"id": id, "function": {"name": name, "arguments": {"n": n}}});
    let seen = json(json!({"messages": [
        {"role": "assistant", "tool_calls": [call("x", "a", 1), call("x", "a", 2), call("", "b", 3), call("", "c", 4)]},
        {"role": "tool", "name": "c", "content": "four"},
        {"role": "tool", "tool_call_id": "x", "content": "one"},
        {"role": "tool", "tool_call_id": "x", "content": "Error: two"},
        {"role": "tool", "tool_call_id": "y", "name": "d", "content": "five"},
    ]}));
    let expected = [
        r#"a({"n":1}) -> one"#,
        r#"a({"n":2}) -> Error: two ?"#,
        r#"b({"n":3}) -> (missing)"#,
        r#"c({"n":4}) -> four"#,
        "d(…) -> five",
    ];
    assert_eq!(story(seen.only()), expected);
    assert_eq!(seen.only().steps[0].call().unwrap().reply_position, Some(2));
    seen.warns("a tool call without a result");
    seen.warns("a tool result without its call");
}

#[test]
fn arguments_have_one_spelling_or_are_kept_as_text() {
    let call = |arguments: &str| json!({"role": "assistant", "function_call": {"name": "a", "arguments": arguments}});
    let seen =
        json(json!({"messages": [call(r#"{"b": 2.0, "a": [0.5]}"#), call(""), call(r#"{"a": "#)]}));
    let arguments = seen
        .only()
        .steps
        .iter()
        .map(|step| step.call().unwrap().arguments.clone());
    let json = |text: &str| Arguments::Json(text.into());
    assert_eq!(
        Vec::from_iter(arguments),
        [
            json(r#"{"a":[0.5],"b":2}"#),
            json("{}"),
            Arguments::Unparsed(r#"{"a": "#.into())
        ]
    );
    seen.warns("arguments that are not JSON");
}

#[test]
fn a_request_and_its_response_give_the_set_up_and_the_tokens() {
    let seen = json(json!({
        "request": {
            "model": "m", "system": "Be brief.", "temperature": 0.0, "messages": [said("user", "Hi")],
            "tools": [{"name": "a", "description": "Does a.", "input_schema": {"type": "object"}}],
        },
        "response": {
            "role": "assistant", "content": [{"type": "text", "text": "Hello"}],
            "usage": {"input_tokens": 5, "cache_read_input_tokens": 90, "cache_creation_input_tokens": 5, "output_tokens": 7},
        },
        "config": {"api_key": "hidden", "top_p": 0.5},
    }));
    let run = seen.only();
    assert_eq!(story(run), ["user: Hi", "Hello"]);
    assert_eq!(tokens(run), [Some(100), Some(90), Some(7)]);
    assert_eq!(
        [
            &run.setup.model,
            &run.setup.system_prompt,
            &run.setup.tools["a"].description
        ],
        ["m", "Be brief.", "Does a."]
    );
    assert_eq!(
        format!("{:?}", run.setup.parameters),
        r#"{"temperature": "0", "top_p": "0.5"}"#
    );
}

#[test]
fn a_list_of_calls_is_a_run() {
    let seen = json(json!({
        "task": "t", "input": "Hi", "output": "Bye", "expected": "Bye", "expected_tools": ["a"], "suite": "s",
        "steps": [{"tool": "a", "args": {}, "result": {"n": 1}}, {"name": "b", "input": {}, "error": "down"}],
    }));
    assert_eq!(
        story(seen.only()),
        ["user: Hi", r#"a({}) -> {"n":1}"#, "b({}) -> down !", "Bye"]
    );
    assert_eq!(seen.only().expected.calls.as_ref().unwrap()[0].tool, "a");
    assert_eq!(seen.only().expected.answers, ["Bye"]);
    assert_eq!(Vec::from_iter(seen.only().head.fields.keys()), ["suite"]);
}

#[test]
fn bare_messages_make_a_run_of_each_list_or_id() {
    let [a, b] = [0, 1].map(|index| episodes(2)[index].clone());
    assert_eq!(story(file(lines(a.chat())).only()), a.story());
    assert_eq!(story(json(a.chat().into()).only()), a.story());
    assert_eq!(
        file(lines([a.chat().into(), b.chat().into()])).runs.len(),
        2
    );
    let line = |id: &str, role: &str| json!({"run_id": id, "role": role, "content": id});
    let seen = file(lines([
        line("x", "user"),
        line("y", "user"),
        line("x", "assistant"),
        json!({"run_id": "x", "score": 1}),
    ]));
    assert_eq!(story(&seen.runs[0]), ["user: x", "x"]);
    assert_eq!(seen.scores(), [Some(1.0), None]);
}

#[test]
fn crashes_limits_and_missing_scores_are_not_zero() {
    let seen = file(concat!(
        r#"{"task_id": 1, "score": 0, "error": null, "messages": []}"#,
        "\n",
        r#"{"task_id": 2, "error": {"type": "KeyError", "message": "a"}}"#,
        "\n",
        r#"{"task_id": 3, "score": NaN, "messages": []}"#,
        "\n",
        r#"{"task_id": 4, "score": 1, "status": "max_steps", "messages": []}"#,
        "\n",
        r#"{"task_id": 5, "score": "good", "messages": []}"#,
        "\n",
    ));
    let endings = seen.runs.iter().map(|run| run.head.ending.name());
    assert_eq!(
        Vec::from_iter(endings),
        ["finished", "crashed", "finished", "limit", "finished"]
    );
    assert_eq!(seen.scores(), [Some(0.0), None, None, Some(1.0), None]);
    assert_eq!(seen.runs[1].head.reason, "KeyError: a");
    seen.warns("`good`");
}

#[test]
fn roles_can_be_named() {
    let record = |grade| json!({"about": {"key": 7, "why": "boom"}, "score": 9, "judge": grade, "log": [said("user", "Hi")]});
    let text = lines([record(json!({"ok": "pass"})), record(json!({}))]);
    let fields = [
        ("task", "about.key"),
        ("score", "judge.ok"),
        ("error", "about.why"),
        ("messages", "log"),
    ];
    let seen = try_file(&text, &fields).unwrap();
    assert_eq!(seen.scores(), [None, Some(1.0)]);
    assert_eq!(
        (&*seen.runs[0].head.task, seen.runs[0].head.ending),
        ("7", Ending::Crashed)
    );
    check_refused(
        try_file(&text, &[("grade", "judge")]),
        "the roles are id, task",
    );
    check_refused(
        try_file(&text, &[("messages", "log"), ("task", "abut.key")]),
        "--field task=abut.key: no run",
    );
}

#[test]
fn one_id_for_two_tasks_is_reported() {
    let record = |tool| json!({"task_id": 0, "expected_calls": [tool], "messages": []});
    file(lines([record("a"), record("b")])).warns("other expected calls");
}
