//! What a transcript keeps beside its run.

use std::sync::Mutex;

use serde_json::{Value, json};
use tracewhy_chat::{Message, Part, Speaker};
use tracewhy_model::run::Run;
use tracewhy_model::{Nanos, Side};
use tracewhy_transcript::{RunOptions, SideTables, Transcript, read_transcripts};

use crate::files::folder;
use crate::span_writers::otlp;
use crate::writers::{all_formats, episodes, inspect_header};
use crate::{file, lines, sources};

/// In order of task, and without their source.
fn transcripts(bytes: impl AsRef<[u8]>) -> Vec<Transcript> {
    let folder = folder(&[("input", bytes.as_ref())]);
    let (sources, all) = (
        sources(&folder.path().join("input")),
        Mutex::new(Vec::new()),
    );
    let keep = |mut transcript: Transcript| {
        transcript.head.source.clear();
        all.lock().expect("a lock").push(transcript);
    };
    read_transcripts(
        &sources,
        Side::Baseline,
        &RunOptions::default(),
        &SideTables::default(),
        &keep,
    )
    .expect("runs");
    let mut all = all.into_inner().expect("a lock");
    all.sort_by_key(|transcript| transcript.head.task.clone());
    all
}

fn results(messages: &[&Message]) -> usize {
    let parts = messages.iter().flat_map(|message| &message.parts);
    parts.filter(|part| matches!(part, Part::Result(_))).count()
}

#[test]
fn every_format_keeps_its_calls_and_gives_the_same_runs() {
    let episodes = episodes(3);
    for (format, bytes) in all_formats(&episodes) {
        let transcripts = transcripts(&bytes);
        let runs = Vec::from_iter(transcripts.iter().cloned().map(Run::from));
        assert_eq!(runs, file(&bytes).runs, "{format}");
        for (transcript, episode) in transcripts.iter().zip(&episodes) {
            assert_eq!(
                transcript.model_calls.len(),
                episode.calls.len() + 1,
                "{format}"
            );
            for (turn, call) in transcript.model_calls.iter().enumerate() {
                let request = transcript.request(call);
                assert!(
                    request
                        .iter()
                        .any(|message| message.text() == "Where is it?"),
                    "{format}"
                );
                assert_eq!(results(&request), turn, "{format}");
                assert_eq!(transcript.reply(call).count(), 1, "{format}");
            }
            let calls = transcript
                .steps
                .iter()
                .filter(|traced| traced.step.call().is_some());
            assert_eq!(calls.clone().count(), episode.calls.len(), "{format}");
            for (traced, (tool, _, result)) in calls.zip(&episode.calls) {
                let raw = |event: Option<usize>| &transcript.events[event.expect(format)].raw;
                assert_eq!(traced.call_id, "call_1", "{format}");
                assert!(
                    raw(traced.event).contains(tool) && raw(traced.result).contains(result),
                    "{format}"
                );
            }
        }
    }
}

#[test]
fn a_tool_span_gives_its_call_the_times() {
    let spans = episodes(1)[0].genai();
    let transcript = &transcripts(otlp(&spans))[0];
    assert_eq!(transcript.events.len(), spans.len());
    let execution = &transcript.events[transcript.steps[1].execution.unwrap()];
    let written = spans[2].otlp();
    let time = |key: &str| written[key].as_str().unwrap().parse().ok().map(Nanos);
    assert_eq!(
        (execution.start, execution.end),
        (time("startTimeUnixNano"), time("endTimeUnixNano"))
    );
    assert_eq!(execution.id, written["spanId"]);
}

#[test]
fn what_a_run_leaves_out_is_still_there() {
    let messages = json!([
        {"role": "user", "content": "Go."},
        {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Both at once."}]},
        {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{\"z\": 1.0, \"a\": 2}"},
        {"type": "function_call", "call_id": "b", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "a", "output": "x"},
        {"type": "function_call_output", "call_id": "b", "output": "y"},
        {"role": "system", "content": "Be quick."},
        {"note": "no message"},
        {"role": "assistant", "content": "Done.", "model": "m", "timestamp": "2030-01-01T00:00:00Z", "usage": {"prompt_tokens": 7}},
    ]);
    let record = json!({"task_id": "t", "score": 1, "messages": messages});
    let transcript = &transcripts(record.to_string())[0];
    let raw = |text: &String| serde_json::from_str::<Value>(text).unwrap();
    assert_eq!(raw(&transcript.raw), record);
    assert_eq!(
        Value::from_iter(transcript.events.iter().map(|event| raw(&event.raw))),
        messages
    );
    let [first, last] = &transcript.model_calls[..] else {
        panic!("{transcript:#?}")
    };
    assert_eq!((&*first.events, &*last.events), (&[1, 2, 3][..], &[8][..]));
    assert_eq!((&*last.model, last.usage.input_tokens), ("m", Some(7)));
    assert_eq!(
        transcript.events[8].start,
        Some(Nanos(1_893_456_000 * Nanos::SECOND))
    );
    assert_eq!(
        transcript.request(last).last().unwrap().speaker,
        Speaker::System
    );
}

#[test]
fn inspect_gives_each_request_from_its_pool() {
    let mut sample = episodes(1)[0].sample();
    let reply =
        |index: usize| json!({"model": "m", "choices": [{"message": sample["messages"][index]}]});
    let events = json!([
        {"event": "model", "uuid": "e1", "input": [sample["messages"][0]], "output": reply(1)},
        {"event": "tool", "id": "call_1", "timestamp": "2030-01-01T00:00:00Z", "completed": "2030-01-01T00:00:02Z"},
        {"event": "model", "uuid": "e2", "input": [], "input_refs": [[0, 1], [1, 3], [9, 12]], "output": reply(3)},
    ]);
    sample["events"] = events;
    sample["events_data"] = json!({"messages": sample["messages"]});
    let mut log = inspect_header();
    log["samples"] = json!([sample]);
    let transcript = &transcripts(log.to_string())[0];
    let calls = transcript
        .model_calls
        .iter()
        .map(|call| (&*call.id, transcript.request(call).len()));
    assert_eq!(Vec::from_iter(calls), [("e1", 1), ("e2", 3)]);
    let execution = &transcript.events[transcript.steps[1].execution.unwrap()];
    assert_eq!(
        execution.end.unwrap().0 - execution.start.unwrap().0,
        2 * Nanos::SECOND
    );
}

#[test]
fn a_sub_agent_has_a_conversation_of_its_own() {
    let line = |id: &str, role: &str, text: &str, is_sidechain: bool| json!({"type": role, "sessionId": "s", "uuid": text, "isSidechain": is_sidechain, "message": {"id": id, "role": role, "content": [{"type": "text", "text": text}]}});
    let transcript = &transcripts(lines([
        line("", "user", "Go.", false),
        line("", "user", "Look it up.", true),
        line("m1", "assistant", "Found.", true),
        line("m2", "assistant", "It is", false),
        line("m2", "assistant", "done.", false),
    ]))[0];
    let texts =
        |messages: Vec<&Message>| Vec::from_iter(messages.into_iter().map(Message::text)).join(" ");
    let calls = transcript.model_calls.iter();
    let calls = calls.map(|call| {
        [
            texts(transcript.request(call)),
            texts(transcript.reply(call).collect()),
        ]
    });
    assert_eq!(
        Vec::from_iter(calls),
        [["Look it up.", "Found."], ["Go.", "It is done."]]
    );
}

#[test]
fn payloads_are_masked_too() {
    let mut episode = episodes(1).remove(0);
    episode.calls[0] = (
        "login".into(),
        json!({"password": "t7Gq29xLmZp4"}),
        "welcome, t7Gq29xLmZp4".into(),
    );
    for (format, bytes) in all_formats(&[episode]) {
        let all = format!("{:?}", transcripts(bytes));
        assert!(
            all.contains("welcome") && !all.contains("t7Gq29xLmZp4"),
            "{format}: {all}"
        );
    }
}
