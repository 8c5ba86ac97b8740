//! Each scorer, on answers that pass and answers that fail.

use serde_json::{Value, json};

use crate::experiment::Bench;

fn scores(scorer: &str, expected: Value, answers: &[&str]) -> Vec<Value> {
    let bench = Bench::of(
        [json!({"id": 0, "expected": expected})],
        &format!("factors.answer = {}\n[scorer]\n{scorer}", json!(answers)),
    );
    bench.run(|it| Ok(it["settings"]["answer"].clone()));
    let log = bench.log();
    answers
        .iter()
        .map(|answer| {
            log.iter()
                .find(|it| it["settings"]["answer"] == *answer)
                .unwrap()["score"]
                .clone()
        })
        .collect()
}

#[test]
fn each_scorer_passes_the_first_answer_and_fails_the_rest() {
    let table = [
        (
            "kind = 'exact'",
            json!("yes"),
            &[r#"{"answer": "yes"}"#, r#"{"other": "yes"}"#][..],
        ),
        (
            "kind = 'exact'",
            json!("Paris"),
            &[" Paris\n", "paris", "Paris."][..],
        ),
        (
            "kind = 'exact'\nignore_case = true\nextract = 'Answer: (\\w+)'",
            json!("Paris"),
            &["Answer: Rome. No, answer: PARIS", "Paris"],
        ),
        (
            "kind = 'exact'\nfield = 'order.id'",
            json!(7),
            &["{\"order\": {\"id\": 7}}", "{\"id\": 7}", "7"],
        ),
        (
            "kind = 'contains'",
            json!(["a", "b"]),
            &["b and a", "a alone"],
        ),
        ("kind = 'pattern'", json!("^\\d+$"), &["12", "12 a"]),
        (
            "kind = 'pattern'\npattern = 'ok$'",
            Value::Null,
            &["it is ok", "ok then"],
        ),
        (
            "kind = 'schema'\nschema = { type = 'object', required = ['id'] }",
            Value::Null,
            &["{\"id\": 1}", "{}", "id"],
        ),
        (
            "kind = 'number'\ntolerance = 0.01\nrelative = true",
            json!("1,000"),
            &["5 × 202 = 1,010.", "1011", "none"],
        ),
        ("kind = 'value'", Value::Null, &["1", "fail", "0%"]),
        (
            "kind = 'command'\ncommand = ['sh', '-c', 'grep -q good && echo true || echo 0']",
            Value::Null,
            &["good", "bad"],
        ),
    ];
    for (scorer, expected, answers) in table {
        let wanted: Vec<_> = (0..answers.len())
            .map(|at| json!(if at == 0 { 1.0 } else { 0.0 }))
            .collect();
        assert_eq!(scores(scorer, expected, answers), wanted, "{scorer}");
    }
}

#[test]
fn a_score_outside_its_range_is_no_score() {
    assert_eq!(
        scores(
            "kind = 'value'\nrange = [1, 5]",
            Value::Null,
            &["5", "6", "five"]
        ),
        [json!(5.0), Value::Null, Value::Null]
    );
}

#[test]
fn similarity_ranks_a_paraphrase_above_another_subject() {
    let found = scores(
        "kind = 'similarity'",
        json!("The parcel arrives on Monday."),
        &["Your package will come on Monday.", "Bake it for an hour."],
    );
    assert!(
        found[0].as_f64() > Some(0.6) && found[1].as_f64() < Some(0.3),
        "{found:?}"
    );
}

#[test]
fn a_broken_scorer_stops_the_run_and_its_answers_are_kept() {
    let plan = |scorer| {
        format!(
            "limits.concurrency = 1\nsystem.command = ['sh', '-c', 'echo >> calls; echo yes']\nfactors.a = [0, 1]\nscorer = {scorer}"
        )
    };
    let bench = Bench::new(
        10,
        &plan("{ kind = 'command', command = ['sh', '-c', 'echo oops >&2; exit 1'] }"),
    );
    let (status, _, said) = bench.output(crate::experiment::RUN);
    assert!(
        status == Some(2) && said.contains("first 5 answers") && said.contains("oops"),
        "{said}"
    );
    bench.plan(&plan("{ kind = 'exact' }"));
    assert_eq!(bench.json(crate::experiment::RUN)["status"], "finished");
    assert_eq!(bench.read("calls").len(), 20);
}
