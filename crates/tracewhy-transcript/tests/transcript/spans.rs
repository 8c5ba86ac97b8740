//! Runs that are logged as spans.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tracewhy_model::run::Ending;

use super::span_writers::{
    Span, chat_span, console, jaeger, key_values, otlp, protobuf, span, tool_span,
};
use super::writers::{episodes, said};
use super::{check_refused, file, is_runs, json, lines, story, tokens, try_file};
use crate::T0;

fn agent(name: &str) -> Value {
    json!({"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name})
}

fn using(mut attributes: Value, input: u64) -> Value {
    attributes["gen_ai.usage.input_tokens"] = input.into();
    attributes
}

fn exchange(request: &str, reply: &str) -> Value {
    chat_span(&[said("user", request)], &[said("assistant", reply)])
}

/// Langfuse issue 14754: agent and chat spans both carry usage.
#[test]
fn tokens_count_once_on_the_innermost_span_and_not_for_a_judge() {
    let seen = file(otlp(&[
        span(1, 0, using(agent("shop"), 111)),
        span(2, 1, using(exchange("Hi", "Wait."), 100)),
        span(3, 2, using(exchange("Hi", "Wait."), 100)),
        span(4, 2, tool_span("ask", &json!({}), "Yes.")),
        span(5, 4, agent("expert")),
        span(6, 5, using(exchange("Is it?", "Yes."), 11)),
        span(7, 1, json!({"openinference.span.kind": "EVALUATOR"})),
        span(8, 7, using(exchange("Grade it.", "Good."), 1000)),
    ]));
    assert_eq!(
        story(seen.only()),
        [
            "user: Hi",
            "shop: Wait.",
            "shop: ask({}) -> Yes.",
            "expert: Yes."
        ]
    );
    assert_eq!(tokens(seen.only()), [Some(111), None, None]);
}

/// OpenInference issue 3527: past 128 attributes, the SDK drops messages in silence.
#[test]
fn dropped_attributes_are_reported() {
    let spans = [Span {
        dropped: 3,
        ..span(1, 0, exchange("Hi", "Hello"))
    }];
    for bytes in [otlp(&spans).into_bytes(), protobuf(&spans)] {
        file(bytes).warns("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT");
    }
}

/// agentevals issue 127 and Tempo issue 5437: Tempo's own keys, and ids in base64.
#[test]
fn a_tempo_export_reads_as_otlp_does() {
    let spans = episodes(2)[1].genai();
    let exported = spans.iter().map(|span| {
        let mut value = span.otlp();
        value["traceId"] = STANDARD.encode(u128::from(span.trace).to_be_bytes()).into();
        value["spanId"] = STANDARD.encode(span.id.to_be_bytes()).into();
        value["parentSpanId"] = STANDARD.encode(span.parent.to_be_bytes()).into();
        value
    });
    let tempo = json!({"trace": {"batches": [{"instrumentationLibrarySpans": [{"spans": exported.collect::<Value>()}]}]}});
    assert_eq!(json(tempo).runs, file(otlp(&spans)).runs);
}

#[test]
fn a_limit_is_told_from_a_crash_and_from_an_error_that_was_got_over() {
    for (inner, kind, ending) in [
        (2, "UsageLimitExceeded", Ending::Limit),
        (2, "KeyError", Ending::Crashed),
        (3, "KeyError", Ending::Finished),
    ] {
        let spans = [
            span(1, 0, json!({"task.id": "t"})),
            span(2, 1, agent("shop")),
            span(3, 2, exchange("Hi", "Hello")),
        ];
        let spans = spans.map(|span| {
            if span.id == inner {
                span.raising(kind, "x")
            } else {
                span
            }
        });
        for bytes in [
            otlp(&spans).into_bytes(),
            jaeger(&spans).into(),
            console(&spans).into(),
            protobuf(&spans),
        ] {
            assert_eq!(file(bytes).only().head.ending, ending);
        }
    }
}

#[test]
fn a_run_that_crashed_before_its_first_request_counts() {
    let early = Span {
        trace: 2,
        ..span(1, 0, json!({"task.id": "u"})).raising("OSError", "no disk")
    };
    let health_check = Span {
        trace: 3,
        ..span(1, 0, json!({"http.route": "/health"}))
    };
    let seen = file(otlp(&[
        span(1, 0, exchange("Hi", "Hello")),
        early,
        health_check.clone(),
    ]));
    assert_eq!(seen.runs[1].head.reason, "OSError: no disk");
    seen.warns("left out 1 trace");
    assert!(!is_runs(otlp(std::slice::from_ref(&health_check))));
    check_refused(try_file(otlp(&[health_check]), &[]), "none with GenAI");
}

#[test]
fn spans_without_content_name_the_setting() {
    let tool = json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find"});
    let seen = file(otlp(&[
        span(1, 0, json!({})),
        span(2, 1, json!({"gen_ai.operation.name": "chat"})),
        span(3, 1, tool),
    ]));
    assert_eq!(story(seen.only()), ["find(…) -> (unrecorded)"]);
    seen.warns("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
}

#[test]
fn the_set_up_and_labels_come_from_attributes() {
    let mut chat = exchange("Hi", "Hello");
    chat["gen_ai.request.model"] = "m".into();
    chat["gen_ai.request.temperature"] = "0.50".into();
    chat["gen_ai.system_instructions"] = json!([{"type": "text", "content": "Be brief."}]);
    chat["gen_ai.tool.definitions"] =
        json!([{"type": "function", "name": "find", "parameters": {"b": 1, "a": 2}}]);
    let mut root = span(
        1,
        0,
        json!({"task.id": "t", "trial": 2, "expected_calls": [{"name": "find"}], "level": "hard"}),
    );
    let score = |name, value| {
        (
            "gen_ai.evaluation.result",
            json!({"gen_ai.evaluation.name": name, "gen_ai.evaluation.score.value": value}),
        )
    };
    root.events = vec![score("tone", 0.25), score("speed", 0.75)];
    let text = otlp(&[
        root,
        span(2, 1, agent("shop")),
        span(3, 2, chat),
        span(4, 2, json!({"score": 9})),
    ]);
    let seen = file(&text);
    let (head, setup) = (&seen.only().head, &seen.only().setup);
    assert_eq!(
        [&head.task, &head.trial, &head.fields["level"]],
        ["t", "2", "hard"]
    );
    assert_eq!(
        [
            &setup.agent,
            &setup.model,
            &setup.system_prompt,
            &setup.parameters["temperature"]
        ],
        ["shop", "m", "Be brief.", "0.5"]
    );
    assert_eq!(setup.tools["find"].parameters, r#"{"a":2,"b":1}"#);
    assert_eq!(
        seen.only().expected.calls.as_ref().unwrap()[0].arguments,
        "{}"
    );
    assert_eq!(seen.scores(), [None]);
    let scores = Vec::from_iter(head.named_scores());
    assert_eq!(scores, [("speed", 0.75), ("tone", 0.25)]);
    assert_eq!(
        try_file(&text, &[("score", "speed")]).unwrap().scores(),
        [Some(0.75)]
    );
}

#[test]
fn older_events_may_be_on_the_span_or_in_logs() {
    let events = vec![
        ("gen_ai.user.message", json!({"content": "Hi"})),
        (
            "gen_ai.choice",
            json!({"index": 0, "message": {"content": "Hello"}}),
        ),
    ];
    let bare = span(
        1,
        0,
        json!({"gen_ai.system": "openai", "gen_ai.request.model": "m"}),
    );
    let records = events.iter().zip(0..).map(|((name, body), n)| {
        json!({
            "timeUnixNano": T0 + n, "eventName": name, "traceId": format!("{:032x}", 1), "spanId": format!("{:016x}", 1),
            "body": {"kvlistValue": {"values": key_values(&json!({"content": body["content"].as_str().unwrap_or("Hello"), "role": if n == 0 { "user" } else { "assistant" }}))}},
        })
    });
    let logs = lines([
        json!({"resourceLogs": [{"scopeLogs": [{"logRecords": records.collect::<Value>()}]}]}),
    ]);
    for text in [
        logs + &otlp(std::slice::from_ref(&bare)),
        otlp(&[Span { events, ..bare }]),
    ] {
        assert_eq!(story(file(text).only()), ["user: Hi", "Hello"]);
    }
}

#[test]
fn a_history_that_is_trimmed_or_retried_adds_nothing_twice() {
    let chat = episodes(2)[1].chat();
    let trimmed = [&chat[..1], &chat[3..5]].concat();
    let seen = file(otlp(&[
        span(1, 0, json!({})),
        span(2, 1, chat_span(&chat[..1], &chat[1..2])),
        span(3, 1, chat_span(&chat[..3], &[])).raising("RateLimitError", ""),
        span(4, 1, chat_span(&chat[..3], &chat[3..4])),
        span(5, 1, chat_span(&trimmed, &chat[5..])),
    ]));
    assert_eq!(story(seen.only()), episodes(2)[1].story());
}

#[test]
fn a_trace_may_hold_many_runs_and_a_run_many_traces() {
    let task = |id, name| {
        [
            span(id, 1, json!({"task_id": name})),
            span(id + 1, id, exchange(name, "Done")),
        ]
    };
    let seen = file(otlp(
        &[&[span(1, 0, json!({}))][..], &task(2, "a"), &task(4, "b")].concat(),
    ));
    assert_eq!(
        Vec::from_iter(seen.runs.iter().map(story)),
        [["user: a", "Done"], ["user: b", "Done"]]
    );

    let turn = |id, mut attributes: Value| {
        attributes["session.id"] = "s".into();
        Span {
            trace: id,
            ..span(id, 0, attributes)
        }
    };
    let text = otlp(&[turn(1, exchange("One", "1")), turn(2, exchange("Two", "2"))]);
    file(&text).warns("--field id=");
    let seen = try_file(&text, &[("id", "session.id")]).unwrap();
    assert_eq!(story(seen.only()), ["user: One", "1", "user: Two", "2"]);
    assert_eq!(seen.only().head.id, "s");
}

#[test]
fn a_trace_without_its_root_is_cut_off_and_a_loop_of_parents_is_harmless() {
    let spans = episodes(1)[0].genai();
    assert_eq!(file(otlp(&spans[1..3])).only().head.ending, Ending::CutOff);
    let looped = file(otlp(&[
        span(1, 2, json!({})),
        span(2, 1, exchange("Hi", "Hello")),
    ]));
    assert_eq!(story(looped.only()), ["user: Hi", "Hello"]);
}

#[test]
fn any_agent_keeps_ids_that_differ_in_their_last_bit() {
    let record = |id: u128| {
        let attributes = json!({"gen_ai.operation.name": "call_llm", "gen_ai.output": r#"[{"tool.name": "find", "tool.args": "{}"}]"#});
        format!(
            r#"{{"context": {{"trace_id": {id}, "span_id": 7}}, "start_time": {T0}, "attributes": {attributes}}}"#
        )
    };
    let seen = file(format!(
        r#"{{"spans": [{}, {}], "final_output": null}}"#,
        record(u128::MAX - 1),
        record(u128::MAX)
    ));
    assert_eq!(seen.runs[1].head.id, "f".repeat(32));
    assert_eq!(story(&seen.runs[0]), ["find({}) -> (missing)"]);
}

#[test]
fn phoenix_rows_have_their_messages_nested() {
    let call = json!({"tool_call.id": "c", "tool_call.function.name": "find", "tool_call.function.arguments": "{}"});
    let row = |id: &str, kind: &str| json!({"context.trace_id": "ab", "context.span_id": id, "span_kind": kind, "start_time": format!("2026-01-01T00:00:0{id}Z")});
    let (mut model, mut tool) = (row("1", "LLM"), row("2", "TOOL"));
    model["attributes.llm.input_messages"] =
        json!([{"message.role": "user", "message.content": "Hi"}]);
    model["attributes.llm.output_messages"] =
        json!([{"message": {"role": "assistant", "tool_calls": [call]}}]);
    model["attributes.llm.token_count.prompt"] = 20.0.into();
    tool["attributes"] = json!({"tool": {"name": "find"}, "output": {"value": "gone"}});
    tool["status_code"] = "ERROR".into();
    let seen = file(lines([model, tool]));
    assert_eq!(story(seen.only()), ["user: Hi", "find({}) -> gone !"]);
    assert_eq!(tokens(seen.only())[0], Some(20));
}
