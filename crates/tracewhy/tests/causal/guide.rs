//! The cases of the guide, whose true effects are known, and the pages.

use std::fs;

use crate::causal::{EXAMPLES, json, near, run};

const TEMPERATURE: &str =
    "effect causal/temperature.csv --treatment temperature --control 0.7 --outcome consistency";

#[test]
fn a_prompt_helps_some_queries_and_harms_others() {
    let effect = json(
        EXAMPLES,
        "effect causal/prompts.csv --treatment prompt --outcome score --by complexity",
        &[],
    );
    assert_eq!(effect["by"]["pattern"], "uneven");
    near(&effect["by"]["groups"][0]["estimate"], -0.7, 0.15);
    let uplift = json(
        EXAMPLES,
        "uplift causal/prompts.csv --treatment prompt --outcome score --features complexity,length --method t",
        &[],
    );
    assert_eq!(
        uplift["rule"]["text"],
        "use prompt=v2 if complexity = simple; else use prompt=v1"
    );
}

#[test]
fn five_settings_show_their_synergy_and_returns() {
    let line = "effect causal/settings.csv --treatment prompt,temperature,top_p,max_tokens,retries --outcome score --adjust difficulty --cost cost";
    let effect = json(EXAMPLES, line, &[]);
    near(&effect["estimate"], 0.12, 0.01);
    assert!(effect["summary"].as_str().unwrap().ends_with(
        "`prompt` and `temperature` interact. Returns diminish for `max_tokens` and `retries`."
    ));
}

#[test]
fn a_dag_means_the_same_in_every_notation() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        (
            "a.dot",
            "// the logs\ndigraph G {\n q [label=\"Query type\"]; q -> {temperature consistency}; temperature -> consistency }",
        ),
        (
            "a.mmd",
            "flowchart LR\n query_type[What was asked] --> temperature --> consistency\n query_type --> consistency",
        ),
        (
            "a.csv",
            "cause,effect\nquery_type,temperature\nquery_type,consistency\ntemperature,consistency\n",
        ),
        (
            "a.txt",
            "# the logs\r\nconsistency <- query_type → temperature\r\ntemperature --> consistency\r\n",
        ),
    ];
    let inline = json(
        EXAMPLES,
        TEMPERATURE,
        &[
            "--dag",
            "query_type -> temperature -> consistency, query_type -> consistency",
        ],
    );
    near(&inline["estimate"], 0.04, 0.008);
    near(&inline["raw"]["estimate"], 0.13, 0.01);
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::write(&path, text).unwrap();
        assert_eq!(
            json(EXAMPLES, TEMPERATURE, &["--dag", path.to_str().unwrap()]),
            inline,
            "{name}"
        );
    }
    let refused = [
        (
            "temperature -> consistency; temperature <-> consistency",
            "not identified",
        ),
        (
            "digraph { temperature -> consistency; temperature -> consistency [dir=both] }",
            "not identified",
        ),
        (
            "graph LR; temperature --- query_type --> consistency",
            "no direction",
        ),
        (
            "query_type, temperature -> consistency",
            "`query_type` is not an arrow",
        ),
        ("absent.dot", "cannot be opened"),
    ];
    for (dag, cause) in refused {
        let done = run(EXAMPLES, TEMPERATURE, &["--dag", dag]);
        assert!(
            done.status == 2 && done.err.contains(cause),
            "{dag}: {}",
            done.err
        );
    }
}

#[test]
fn each_page_has_its_plot_and_text_from_a_table_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    let table = fs::read_to_string(format!("{EXAMPLES}/causal/prompts.csv")).unwrap();
    fs::write(
        folder.path().join("t.csv"),
        table
            .replace("length", "=<i>")
            .replace("simple", "<script>\u{1b}[2J"),
    )
    .unwrap();
    let pages = [
        (
            "effect t.csv --treatment prompt --outcome score --adjust complexity,=<i> --by complexity",
            "<circle",
        ),
        (
            "uplift t.csv --treatment prompt --outcome score --features complexity --method t",
            "<polyline",
        ),
        ("shap t.csv --outcome score --table values.csv", "<rect"),
        ("paths t.csv --path complexity --outcome score", "<rect"),
        ("discover t.csv --bootstrap 5", "class=\"edge"),
    ];
    for (line, shape) in pages {
        let done = run(&folder, line, &["--html", "page.html"]);
        assert!(
            done.status == 0 && !done.out.contains('\u{1b}'),
            "{line}: {}",
            done.err
        );
        let page = fs::read_to_string(folder.path().join("page.html")).unwrap();
        assert!(
            page.contains(shape) && !page.contains("<script") && !page.contains("<i>"),
            "{line}"
        );
    }
    let values = fs::read_to_string(folder.path().join("values.csv")).unwrap();
    assert!(values.lines().count() == 1601 && values.lines().next().unwrap().contains(",'=<i>"));
    assert_eq!(
        run(&folder, "shap t.csv --outcome score --table t.csv", &[]).status,
        2
    );
}
