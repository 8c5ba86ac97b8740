//! Plausible results, which only other results show to be wrong.

use serde_json::{Value, json};
use tracewhy::{BlameOptions, BlamedRun, Options};

use crate::blame::log::{Call, Folder, blame, check, faulty, log, sound};

/// Blames a run in one file with six runs of other tasks, which each have some calls changed.
fn among(run: &Value, score: u8, vary: impl Fn(usize, &mut Vec<Call>)) -> BlamedRun {
    let other = |task: usize| {
        let mut calls = sound();
        vary(task, &mut calls);
        let mut log = log(&calls, score);
        log["task_id"] = json!(format!("other-{task}"));
        format!("{log}\n")
    };
    let folder = Folder::of(run);
    let lines: String = (0..6).map(other).chain([run.to_string()]).collect();
    let mut asked = BlameOptions::default();
    asked.task = Some("hold".to_owned());
    asked.with_graph = true;
    let path = folder.write("runs.jsonl", lines);
    let blame = tracewhy::blame(path, &Options::default(), &asked);
    blame.unwrap().runs.remove(0)
}

fn shows(run: &BlamedRun, signal: &str) -> bool {
    let graph = serde_json::to_string(&run.graph).unwrap();
    graph.contains(&format!("\"{signal}\""))
}

fn hours(text: &str) -> String {
    json!({"open": text}).to_string()
}

fn other_member(task: usize, calls: &mut [Call]) {
    let card = format!("C-1000{task}");
    let result = format!("Holder of card {card}, in good standing, is member M-2000{task}.");
    calls[0] = ("get_member", json!({"card": card}), result);
}

#[test]
fn another_answer_than_a_steady_tool_gives_in_runs_that_passed() {
    let run = faulty(|calls| calls[1].2 = calls[1].2.replace(":2", ":3"));
    check(&among(&run, 1, |_, _| {}), 4, "runs that passed get");
}

#[test]
fn runs_that_failed_teach_nothing() {
    let broken = |_, calls: &mut Vec<Call>| calls[2].2 = hours("never");
    let run = among(&log(&sound(), 0), 0, broken);
    assert!(!run.stands_out && !shows(&run, "unusual_result") && !shows(&run, "usual_result"));
}

#[test]
fn a_tool_whose_answers_vary_may_give_yet_another() {
    let vary = |task: usize, calls: &mut Vec<Call>| calls[2].2 = hours(&format!("9 to 2{task}"));
    let run = among(&log(&sound(), 0), 1, vary);
    assert!(!run.stands_out && !shows(&run, "unusual_result"));
}

#[test]
fn an_empty_result_that_passing_runs_get_too_is_not_the_root() {
    let run = faulty(|calls| {
        calls[1].2.truncate(12);
        calls[2].2 = "[]".into();
    });
    check(
        &among(&run, 1, |_, calls| calls[2].2 = "[]".into()),
        4,
        "breaks off",
    );
}

#[test]
fn a_result_without_its_tools_usual_words() {
    let run = faulty(|calls| calls[0].2 = "C-48213: welcome, M-70755.".into());
    check(
        &among(&run, 1, |task, calls| other_member(task, calls)),
        2,
        "lacks",
    );
}

#[test]
fn a_result_that_does_not_repeat_its_argument_as_the_others_do() {
    let text = "Holder of card C-99120, in good standing, is member M-70755.";
    let run = faulty(|calls| calls[0].2 = text.into());
    let run = among(&run, 1, |task, calls| other_member(task, calls));
    check(&run, 2, "repeat their card");
}

#[test]
fn of_two_calls_with_one_result_the_one_that_it_does_not_fit() {
    let text = "Northern Lights has the copy K-31906 on floor 2.";
    let run = faulty(|calls| (calls[0].2, calls[1].2) = (text.into(), text.into()));
    check(&blame(&run, None), 2, "just what search did at step 4");
}

#[test]
fn prose_that_stops_within_a_word_or_a_quotation() {
    for (text, words) in [
        ("K-31906 is a copy of North", "stops at \"North\""),
        ("K-31906 is a copy of \"Northern", "within quotes"),
    ] {
        let run = blame(&faulty(|calls| calls[1].2 = text.into()), None);
        assert_eq!(run.step, Some(4));
        assert!(run.candidates[0].reason.contains(words), "{run:#?}");
    }
}

#[test]
fn to_look_up_another_thing_is_no_recovery() {
    let is_recovered = |card: &str| {
        let run = faulty(|calls| {
            calls[0].2 = "Error: timed out".into();
            calls.insert(1, ("get_member", json!({"card": card}), "M-70755".into()));
        });
        shows(&blame(&run, None), "recovered")
    };
    assert!(is_recovered("C-48213") && !is_recovered("C-77001"));
}
