//! A quiet fault in a tool-calling run, with louder errors after it.

use serde_json::json;

use crate::blame::log::{Folder, blame, check, faulty, log, sound};

#[test]
fn an_id_that_was_copied_wrongly() {
    let run = blame(&faulty(|calls| calls[0].1["card"] = json!("C-48231")), None);
    check(&run, 1, "the run had \"C-48213\"");
}

#[test]
fn a_misspelt_word() {
    let run =
        faulty(|calls| calls[1] = ("search", json!({"title": "Nothern Lights"}), "[]".into()));
    check(&blame(&run, None), 3, "\"Nothern\"");
}

#[test]
fn an_empty_result_and_not_the_id_that_is_then_made_up() {
    check(
        &blame(&faulty(|calls| calls[1].2 = "[]".into()), None),
        4,
        "no usable result",
    );
}

#[test]
fn a_result_that_breaks_off() {
    check(
        &blame(&faulty(|calls| calls[0].2.truncate(24)), None),
        2,
        "breaks off",
    );
}

#[test]
fn the_result_that_gave_an_id_which_is_refused() {
    let run = blame(
        &faulty(|calls| calls[3].2 = "Error: K-31906 does not exist".into()),
        None,
    );
    check(&run, 4, "source of \"K-31906\"");
    assert_eq!(
        run.region[..2],
        [4, 7],
        "the look at the opening hours need not be redone"
    );
}

#[test]
fn an_error_that_the_run_recovers_from_is_not_the_root() {
    let run = faulty(|calls| {
        calls[1].2 = "null".into();
        calls.insert(
            0,
            (calls[0].0, calls[0].1.clone(), "Error: timed out".into()),
        );
    });
    check(&blame(&run, None), 6, "no usable result");
}

#[test]
fn a_passing_run_shows_a_fault_that_leaves_no_mark() {
    let mut calls = sound();
    calls[2].2 = json!({"open": "9 to 12"}).to_string();
    let run = log(&calls, 0);
    assert!(!blame(&run, None).stands_out);
    check(&blame(&run, Some(&log(&sound(), 1))), 6, "9 to 17");
}

#[test]
fn a_call_that_the_task_does_not_expect() {
    let mut run = log(&sound(), 0);
    run["expected_calls"] =
        json!([{"name": "reserve", "arguments": {"copy": "K-1"}}, {"name": "notify"}]);
    check(
        &blame(&run, None),
        7,
        "other arguments than the task expects",
    );
}

#[test]
fn with_no_sign_of_an_error_no_step_stands_out() {
    let run = blame(&log(&sound(), 0), None);
    assert!(run.summary.starts_with("No step stands out") && run.candidates.len() > 1);
}

#[test]
fn the_graph_follows_values_results_and_retries() {
    let mut calls = sound();
    calls.insert(
        0,
        (calls[0].0, calls[0].1.clone(), "Error: timed out".into()),
    );
    let graph = blame(&log(&calls, 0), None).graph.unwrap();
    let kind = |from, to| {
        let edge = graph.edges.iter().find(|it| [it.from, it.to] == [from, to]);
        edge.map(|it| it.kind.as_str())
    };
    let kinds = [kind(1, 2), kind(2, 3), kind(6, 9), kind(4, 9), kind(2, 9)];
    assert_eq!(
        kinds,
        [
            Some("result"),
            Some("retry"),
            Some("value"),
            Some("value"),
            None
        ]
    );
}

#[test]
fn an_empty_envelope_or_an_error_page() {
    let page = format!(
        "<html><title>502 Bad Gateway</title>{}</html>",
        "<p></p>".repeat(30)
    );
    for result in [
        r#"{"hits":[],"total_count":0}"#,
        r#"{"status":"ok","data":null}"#,
        &page,
    ] {
        check(
            &blame(&faulty(|calls| calls[1].2 = result.into()), None),
            4,
            "no usable result",
        );
    }
}

#[test]
fn sound_results_are_not_called_empty() {
    for (call, result) in [
        (4, "null"),
        (4, "{}"),
        (2, r#"{"timeout":30}"#),
        (2, r#"{"success":true,"errors":[]}"#),
        (2, r#"{"account":7,"note":null}"#),
    ] {
        let mut calls = sound();
        calls[call].2 = result.into();
        let run = blame(&log(&calls, 0), None);
        assert!(
            run.candidates.iter().all(|it| it.cause != "empty_result"),
            "{result}"
        );
    }
}

#[test]
fn an_ill_formed_call_and_not_the_error_that_says_so() {
    for (arguments, error, words) in [
        (
            json!({}),
            "Error: missing required argument 'day'",
            "do not fit",
        ),
        (
            json!({"day": "Northern"}),
            "Error: invalid value for day",
            "a day that is refused",
        ),
        (json!({"day": ""}), "[]", "an empty day"),
        (
            json!({}),
            "Error: unknown tool get_hours",
            "not an available tool",
        ),
    ] {
        let run = faulty(|calls| calls[2] = ("get_hours", arguments.clone(), error.into()));
        check(&blame(&run, None), 5, words);
    }
}

#[test]
fn an_empty_id() {
    let run = blame(&faulty(|calls| calls[2].1 = json!({"branch_id": ""})), None);
    assert_eq!(run.step, Some(5));
    assert!(run.summary.contains("an empty branch_id"));
}

#[test]
fn the_result_of_another_tool() {
    let run = faulty(|calls| {
        calls[0].2 = r#"{"card": "C-48213", "member": "M-70755", "town": "Leeds"}"#.into();
        calls.insert(
            3,
            ("get_shelf", json!({"copy": "K-31906"}), calls[0].2.clone()),
        )
    });
    check(&blame(&run, None), 8, "just what get_member did at step 2");
}

#[test]
fn a_new_word_alone_does_not_stand_out() {
    let run = blame(
        &log(&[("shell", json!({"command": "ls"}), "notes".into())], 0),
        None,
    );
    assert!(!run.stands_out, "{}", run.summary);
}

#[test]
fn prose_among_the_arguments_hides_no_other_argument_from_the_baseline() {
    let run = |to: &str, word: &str, score| {
        let mut calls = sound();
        let body = format!("{word} ").repeat(20);
        calls[4] = (
            "notify",
            json!({"to": to, "body": body}),
            format!("sent {body}"),
        );
        log(&calls, score)
    };
    let passing = run("M-70755", "ready", 1);
    let reason = |run| blame(&run, Some(&passing)).candidates.remove(0).reason;
    assert!(reason(run("C-48213", "ready", 0)).contains("no passing run makes this call"));
    assert!(!reason(run("M-70755", "waiting", 0)).contains("the same call"));
}

#[test]
fn of_parallel_calls_the_faulty_one_is_named() {
    let mut run = faulty(|calls| calls[0].1["card"] = json!("C-48231"));
    let first = json!({"id": "d", "function": {"name": "get_hours", "arguments": "{}"}});
    run["messages"][1]["tool_calls"]
        .as_array_mut()
        .unwrap()
        .insert(0, first);
    assert_eq!(
        blame(&run, None).candidates[0].tool.as_deref(),
        Some("get_member")
    );
}

#[test]
fn the_summary_keeps_a_quotation_whole() {
    let run = blame(&faulty(|calls| calls[1].2 = "no match; sorry".into()), None);
    assert!(
        run.summary.ends_with("\"no match; sorry\"."),
        "{}",
        run.summary
    );
}

#[test]
fn the_prompt_shows_the_call_that_a_result_answers() {
    let folder = Folder::of(&faulty(|calls| calls[1].2 = "[]".into()));
    let done = folder.run("blame run.json --print-prompt --budget 1");
    assert!(done.out.contains(r#""answers":"search {"#), "{}", done.out);
}

#[test]
fn a_tool_that_answers_is_not_said_to_refuse() {
    let run = blame(&faulty(|calls| calls[0].1["card"] = json!("C-48231")), None);
    check(&run, 1, "returns something other than");
}

#[test]
fn the_call_that_made_up_a_missing_id_is_redone() {
    let run = blame(&faulty(|calls| calls[1].2 = "[]".into()), None);
    assert!(run.region.contains(&7), "{:?}", run.region);
}

#[test]
fn the_summary_of_an_ill_formed_call_says_what_is_wrong() {
    let run = faulty(|calls| calls[2].2 = "Error: missing required argument 'day'".into());
    assert!(blame(&run, None).summary.contains("do not fit"));
}

#[test]
fn an_empty_result_is_named_beside_the_passing_one() {
    let run = blame(&faulty(|calls| calls[2].2.clear()), Some(&log(&sound(), 1)));
    check(&run, 6, "not nothing");
}

#[test]
fn a_bare_failure_does_not_stand_out() {
    let run = blame(&faulty(|calls| calls[4].1 = json!({})), None);
    assert_eq!(
        (run.step, run.stands_out),
        (Some(8), false),
        "{}",
        run.summary
    );
}

#[test]
fn a_call_that_is_wrong_and_also_a_repeat_is_not_put_down_to_the_repeat() {
    let mut calls = sound();
    calls.insert(
        3,
        (calls[3].0, calls[3].1.clone(), "Error: timed out".into()),
    );
    let mut run = log(&calls, 0);
    run["expected_calls"] =
        json!([{"name": "reserve", "arguments": {"copy": "K-1"}}, {"name": "notify"}]);
    let candidates = blame(&run, None).candidates;
    let retry = candidates.iter().find(|it| it.step == 9).unwrap();
    assert_eq!(retry.cause, "unexpected_call");
}

#[test]
fn a_tool_that_is_down_and_not_a_sound_step_before_it() {
    for error in [r#"{"error": "service unavailable"}"#, "Error: HTTP 503"] {
        let run = faulty(|calls| {
            calls.truncate(2);
            calls[1].2 = error.into();
        });
        assert_eq!(blame(&run, None).step, Some(4), "{error}");
    }
}
