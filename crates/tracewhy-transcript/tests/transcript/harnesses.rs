//! What is particular to each harness's logs.

use serde_json::json;
use tracewhy_model::run::Ending;

use super::writers::{episodes, inspect_header, said};
use super::{file, json, lines, story, tokens, try_folder};

#[test]
fn tau_bench_has_gold_calls_and_an_unjudged_run_hit_its_limit() {
    let task = json!({"actions": [{"name": "book", "kwargs": {"seats": 2.0}}], "outputs": ["42"]});
    let seen = json(json!([
        {"task_id": 0, "trial": 3, "reward": 0, "info": {"task": task, "reward_info": null}, "traj": [said("user", "Hi")]},
        {"task_id": 1, "reward": 0, "info": {"error": "boom"}, "traj": []},
    ]));
    let run = &seen.runs[0];
    assert_eq!((&*run.head.trial, run.head.ending), ("3", Ending::Limit));
    assert_eq!(
        run.expected.calls.as_ref().unwrap()[0].arguments,
        r#"{"seats":2}"#
    );
    assert_eq!(run.expected.answers, ["42"]);
    assert_eq!(seen.runs[1].head.ending, Ending::Crashed);
}

#[test]
fn tau2_keeps_the_user_apart_and_may_have_a_file_for_each_simulation() {
    let action =
        json!({"name": "book", "arguments": {"seats": 2, "note": "x"}, "compare_args": ["seats"]});
    let results = json!({
        "info": {"agent_info": {"llm": "m", "llm_args": {"api_key": "hidden"}}, "environment_info": {"domain_name": "air"}},
        "tasks": [{"id": "0", "evaluation_criteria": {"actions": [action]}}],
    });
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 1});
    let simulation = json!({"task_id": "0", "termination_reason": "infrastructure_error", "reward_info": null, "messages": [
        {"role": "user", "usage": usage, "tool_calls": [{"id": "u", "name": "reboot", "arguments": {}}]},
        {"role": "tool", "id": "u", "content": "no power", "error": true},
        {"role": "assistant", "usage": usage, "content": "Sorry."},
    ]});
    let (results, simulation) = (results.to_string(), simulation.to_string());
    let seen = try_folder(&[
        ("results.json", results.as_bytes()),
        ("simulations/a.json", simulation.as_bytes()),
    ])
    .unwrap();
    let run = seen.only();
    assert_eq!(story(run), ["user: reboot({}) -> no power !", "Sorry."]);
    assert_eq!(
        (&*run.head.task, run.head.score, run.head.ending),
        ("air/0", None, Ending::Crashed)
    );
    assert_eq!(tokens(run), [Some(10), None, Some(1)]);
    assert_eq!(
        run.expected.calls.as_ref().unwrap()[0].arguments,
        r#"{"seats":2}"#
    );
    assert!(run.setup.parameters.is_empty());
}

#[test]
fn agentdojo_tasks_are_named_with_their_suite() {
    let run = |suite| {
        json!({"suite_name": suite, "user_task_id": "t", "utility": true, "messages": [
            {"role": "assistant", "tool_calls": [{"function": "a", "args": {}, "id": null}]},
            {"role": "tool", "content": [{"type": "text", "content": ""}], "tool_call": {"function": "a"}, "error": "denied"},
        ]})
    };
    let seen = file(lines([run("bank"), run("mail")]));
    assert_eq!(
        [&seen.runs[0].head.task, &seen.runs[1].head.task],
        ["bank/t", "mail/t"]
    );
    assert_eq!(story(&seen.runs[0]), ["a({}) -> denied !"]);
}

#[test]
fn inspect_resolves_attachments_and_leaves_out_the_grader() {
    let mut log = inspect_header();
    log["samples"] = json!([{
        "id": 1, "epoch": 2, "limit": {"type": "message", "limit": 4}, "attachments": {"k": "long"},
        "scores": {"graded": {"value": "P"}, "style": {"value": 0}},
        "messages": [
            {"role": "assistant", "tool_calls": [{"id": "c", "function": "ask", "arguments": {}}]},
            {"role": "tool", "tool_call_id": "c", "content": "attachment://k"},
        ],
        "model_usage": {"m": {"input_tokens": 30, "input_tokens_cache_read": 70, "output_tokens": 9, "total_tokens": 109}},
        "events": [
            {"event": "tool", "id": "c"},
            {"event": "span_begin", "id": "s", "type": "agent", "name": "expert"},
            {"event": "tool", "id": "d", "span_id": "s", "function": "find", "arguments": {}, "result": "it"},
            {"event": "span_begin", "type": "scorers"},
            {"event": "model", "output": {"usage": {"input_tokens": 10, "output_tokens": 2}}},
        ],
    }]);
    let seen = json(log);
    let run = seen.only();
    assert_eq!(story(run), ["ask({}) -> long", "expert: find({}) -> it"]);
    assert_eq!(
        (
            &*run.head.task,
            &*run.head.trial,
            run.head.score,
            run.head.ending
        ),
        ("shop/1", "2", Some(0.5), Ending::Limit)
    );
    assert_eq!(tokens(run), [Some(90), Some(70), Some(7)]);
    let scores = Vec::from_iter(run.head.named_scores());
    assert_eq!(scores, [("graded", 0.5), ("style", 0.0)]);
}

#[test]
fn a_harbor_trial_is_one_run_even_without_a_trajectory() {
    let episode = &episodes(1)[0];
    let more = json!({"schema_version": "ATIF-v1.7", "final_metrics": {"total_prompt_tokens": 8}, "steps": [
        {"source": "user", "message": "Where is it?", "is_copied_context": true},
        {"source": "agent", "message": "Still."},
    ]});
    let texts = [
        ("a/result.json", json!({"task_name": "a", "verifier_result": {"rewards": {"reward": 0.5}}})),
        ("a/agent/trajectory.json", episode.trajectory()),
        ("a/agent/trajectory.cont-1.json", more),
        ("a/agent/native.json", episode.record()),
        ("b/result.json", json!({"task_name": "b", "verifier_result": null, "exception_info": {"exception_type": "AgentTimeoutError"}})),
    ]
    .map(|(name, value)| (name, value.to_string()));
    let seen = try_folder(
        &texts
            .each_ref()
            .map(|(name, text)| (*name, text.as_bytes())),
    )
    .unwrap();
    assert_eq!(
        story(&seen.runs[0]),
        [episode.story(), vec!["Still.".into()]].concat()
    );
    assert_eq!(seen.runs[0].head.usage.input_tokens, Some(8));
    assert_eq!(seen.scores(), [Some(0.5), None]);
    assert_eq!(seen.runs[1].head.ending, Ending::Limit);
}

#[test]
fn claude_code_counts_a_split_reply_once_and_joins_sub_agents() {
    let line = |second: u8, side: bool, role: &str, id: &str, block| {
        let message = json!({"id": id, "role": role, "content": [block], "usage": {"input_tokens": 10, "output_tokens": second}});
        json!({"type": role, "sessionId": "s", "isSidechain": side, "timestamp": format!("2026-01-01T00:00:0{second}Z"), "message": message})
    };
    let text = |text: &str| json!({"type": "text", "text": text});
    let main = lines([
        json!({"type": "summary", "summary": "Greetings"}),
        line(1, false, "assistant", "m1", text("Wait.")),
        line(
            2,
            false,
            "assistant",
            "m1",
            json!({"type": "tool_use", "id": "c", "name": "Task", "input": {}}),
        ),
        line(
            5,
            false,
            "user",
            "",
            json!({"type": "tool_result", "tool_use_id": "c", "content": "no", "is_error": true}),
        ),
    ]);
    let side = lines([
        line(3, true, "user", "", text("Look.")),
        line(4, true, "assistant", "m2", text("Nothing.")),
    ]);
    let seen = try_folder(&[
        ("s.jsonl", main.as_bytes()),
        ("agent-1.jsonl", side.as_bytes()),
    ])
    .unwrap();
    assert_eq!(
        story(seen.only()),
        ["Wait.", "Task({}) -> no !", "subagent: Nothing."]
    );
    assert_eq!(
        (tokens(seen.only()), seen.report.damaged),
        ([Some(20), None, Some(6)], 0)
    );
}

#[test]
fn a_submitted_patch_has_no_score() {
    let full = json!({
        "environment": "main", "history": [said("system", "Fix it."), said("user", "A bug")],
        "trajectory": [{"thought": "Look.", "action": "open a.py\n", "observation": "1: pass"}],
        "info": {"exit_status": "submitted (exit_cost)", "model_stats": {"tokens_sent": 9, "tokens_received": 2}},
    });
    let mini = json!({"trajectory_format": "mini-swe-agent-1", "info": {"exit_status": "Submitted"}, "messages": [
        said("user", "A bug"), said("assistant", "```bash\nls\n```"), said("user", "a.py"),
    ]});
    let (full, mini) = (full.to_string(), mini.to_string());
    let seen = try_folder(&[
        ("a.traj", full.as_bytes()),
        ("b.traj.json", mini.as_bytes()),
    ])
    .unwrap();
    assert_eq!(
        story(&seen.runs[0]),
        [
            "user: A bug",
            "Look.",
            r#"open({"command":"open a.py"}) -> 1: pass"#
        ]
    );
    assert_eq!(story(&seen.runs[1])[2], r#"bash({"command":"ls"}) -> a.py"#);
    let heads = seen
        .runs
        .iter()
        .map(|run| (&*run.head.task, run.head.score, run.head.ending));
    assert_eq!(
        Vec::from_iter(heads),
        [("a", None, Ending::Limit), ("b", None, Ending::Finished)]
    );
}
