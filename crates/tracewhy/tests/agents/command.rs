//! The command as users run it: its output, its files and its exit status.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::agents::check::check_claims;
use crate::agents::process::{Done, command, finish};
use crate::agents::sim::{Case, runs};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/agent");

fn run(case: &Case, line: &str) -> Done {
    finish(&mut command(
        case.folder.path(),
        &line.split(' ').collect::<Vec<_>>(),
    ))
}

fn compare(case: &Case, flags: &str) -> Done {
    run(case, &format!("explain before.jsonl after.jsonl {flags}"))
}

fn regression() -> Case {
    Case::planted(3, |run| {
        run.call("search").result = "[]".into();
        run.give_up_after("search");
    })
}

#[test]
fn the_bundled_example_needs_no_other_program() {
    let arguments = ["explain", "baseline", "candidate"];
    let done = finish(command(Path::new(EXAMPLE), &arguments).env("PATH", ""));
    assert_eq!((done.status, done.err.as_str()), (0, ""));
    assert!(done.out.starts_with("Worse"));
}

#[test]
fn json_is_one_document_with_the_fixed_keys() {
    let document: Value = serde_json::from_str(&compare(&regression(), "--json").out).unwrap();
    for (pointer, expected) in [
        ("/schema", "tracewhy.explain/1"),
        ("/verdict", "worse"),
        ("/root_causes/0/component", "search"),
        ("/root_causes/0/fault_kind", "result_changed"),
        ("/suspects/0/component", "search"),
        ("/propagation/0/from", "search"),
    ] {
        assert_eq!(document.pointer(pointer).unwrap(), expected);
    }
    let outcome = &document["outcome"];
    let number = |key: &str| outcome.pointer(key).and_then(Value::as_f64).unwrap();
    assert_eq!(outcome["tasks"], 50);
    assert!((number("/candidate") - number("/baseline") - number("/difference")).abs() < 1e-12);
    assert!(number("/interval/0") < number("/difference") && number("/interval/1") < 0.0);
    assert!(number("/p_value") < 0.01);
    assert!(document["setup_changes"].is_array() && document["warnings"].is_array());
}

#[test]
fn the_gate_trips_on_a_fall_beyond_its_tolerance() {
    let case = regression();
    let status = |flags| compare(&case, flags).status;
    assert_eq!(status("--json"), 0);
    assert_eq!(status("--gate"), 1);
    assert_eq!(status("--gate --tolerance score=0.05"), 1);
    assert_eq!(status("--gate --tolerance score=50%"), 0);
    assert_eq!(status("--gate --tolerance score=50%,cost=10%"), 1);
    assert_eq!(status("--gate --tolerance cost=10"), 2);
}

#[test]
fn the_gate_never_passes_what_it_could_not_read_or_score() {
    let same = || Case::new(&runs(1, 1), &runs(1, 1));
    assert_eq!(compare(&same(), "--gate").status, 0);
    assert_eq!(run(&same(), "explain after.jsonl --gate").status, 1);

    let cut = same();
    let text = fs::read(&cut.inputs[1]).unwrap();
    fs::write(&cut.inputs[1], &text[..text.len() - 40]).unwrap();
    assert_eq!(compare(&cut, "--gate").status, 1);

    let mut unscored = runs(1, 1);
    unscored.iter_mut().for_each(|run| run.score = None);
    assert_eq!(
        compare(&Case::new(&runs(1, 1), &unscored), "--gate").status,
        1
    );
    assert_eq!(
        compare(&Case::new(&unscored, &unscored), "--gate").status,
        1
    );
}

#[test]
fn every_file_for_ci_is_written_even_when_the_gate_trips() {
    let case = regression();
    let done = compare(
        &case,
        "--gate --markdown a.md --junit a.xml --html a.html --table a.csv",
    );
    assert_eq!(done.status, 1, "{}", done.err);
    let read = |name| fs::read_to_string(case.folder.path().join(name)).unwrap();
    assert!(read("a.md").contains("search") && read("a.html").contains("search"));
    assert!(read("a.xml").contains("<failure"));
    assert_eq!(read("a.csv").lines().count(), 201);
}

#[test]
fn an_input_is_never_written_to() {
    let case = regression();
    let before = fs::read(&case.inputs[1]).unwrap();
    for flag in ["--markdown", "--junit", "--table"] {
        assert_eq!(compare(&case, &format!("{flag} after.jsonl")).status, 2);
    }
    assert_eq!(fs::read(&case.inputs[1]).unwrap(), before);
}

#[test]
fn one_set_of_runs_gives_associations_and_no_cause() {
    let case = regression();
    let explanation = tracewhy::explain(&case.inputs[1..], &case.options).unwrap();
    assert_eq!(explanation.verdict, tracewhy::Verdict::NoBaseline);
    assert_eq!(explanation.root_causes, []);
    check_claims(&case.inputs[1..], &case.options, &explanation);
    assert!(
        run(&case, "explain after.jsonl")
            .out
            .contains("association")
    );
}

#[test]
fn groups_and_clusters_are_named_by_field() {
    let mut case = regression();
    case.options.by = vec!["branch".into()];
    case.options.cluster = Some("task".into());
    let explanation = case.explain();
    check_claims(&case.inputs, &case.options, &explanation);
    assert_eq!(explanation.agents.unwrap().groups.len(), 5);
    let done = compare(&case, "--cluster brnch");
    assert!(
        done.status == 2 && done.err.contains("branch"),
        "{}",
        done.err
    );
}

#[test]
fn flags_for_services_do_not_go_with_those_for_agents() {
    let done = compare(&regression(), "--cluster branch --duration-unit ms");
    assert!(
        done.status == 2 && done.err.contains("--duration-unit"),
        "{}",
        done.err
    );
}

#[test]
fn sql_has_the_runs_and_their_steps() {
    let query = "SELECT count(DISTINCT run) AS runs, count(*) FILTER (result = '[]') > 0 AS empty \
                 FROM runs JOIN steps USING (run) GROUP BY runs.side ORDER BY runs.side";
    let case = regression();
    let rows = tracewhy::sql(&case.inputs, &case.options)
        .unwrap()
        .query(query)
        .unwrap()
        .rows;
    assert_eq!(
        serde_json::to_string(&rows).unwrap(),
        r#"[{"runs":100,"empty":false},{"runs":100,"empty":true}]"#
    );
}

#[test]
fn a_credential_reaches_no_output() {
    let key = |side: u64| format!("sk-{}", format!("Zq{side}").repeat(10));
    let [baseline, mut candidate] = [1, 2].map(|side| {
        let mut runs = runs(side, 1);
        for run in &mut runs {
            run.set("system", format!("Sign in with {}.", key(side)));
            run.set("url", format!("https://app:{}@library.example", key(side)));
            run.call("search").arguments["api_key"] = key(side).into();
        }
        runs
    });
    for run in &mut candidate {
        run.call("search").result = format!("Error: {} has expired", key(2));
        run.give_up_after("search");
    }
    let case = Case::new(&baseline, &candidate);
    let done = compare(&case, "--json --markdown a.md --html a.html --table a.csv");
    let read = |name| fs::read_to_string(case.folder.path().join(name)).unwrap();
    let all = ["a.md", "a.html", "a.csv"].map(read).concat() + &done.out + &done.err;
    assert!(all.contains("[secret-") && !all.contains("Zq"), "{all}");
    check_claims(&case.inputs, &case.options, &case.explain());
}
