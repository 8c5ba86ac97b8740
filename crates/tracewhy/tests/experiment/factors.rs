//! What each kind of factor gives the system.

use serde_json::{Value, json};

use crate::experiment::Bench;

/// What the first task is given at each level of a factor called `it`.
fn levels(bench: &Bench, pointer: &str) -> Value {
    let given = bench.run(|_| Ok("yes".into())).1;
    let own = given.iter().filter(|it| it["task"]["id"] == 0);
    own.map(|it| {
        (
            it["settings"]["it"].as_str().unwrap(),
            it.pointer(pointer).unwrap().clone(),
        )
    })
    .collect()
}

const PROMPT: &str = "scorer.kind = 'exact'\nsystem.prompt = \"# Role\\nHelp.\\n\\n# Tone\\nBe kind.\\n\\n# Task\\n{{ task.input }}\"\n";

#[test]
fn a_section_is_dropped_or_replaced() {
    let bench = Bench::new(
        1,
        &format!(
            "{PROMPT}factors.it = {{ section = 'tone', levels = ['keep', 'drop', {{ name = 'terse', replace = 'Be brief.' }}] }}"
        ),
    );
    let wanted = json!({
        "keep": "# Role\nHelp.\n\n# Tone\nBe kind.\n\n# Task\nquestion 0",
        "drop": "# Role\nHelp.\n\n# Task\nquestion 0",
        "terse": "# Role\nHelp.\n\n# Tone\nBe brief.\n\n# Task\nquestion 0",
    });
    assert_eq!(levels(&bench, "/prompt"), wanted);
}

#[test]
fn given_only_a_prompt_each_section_but_the_task_is_a_factor() {
    let (report, _) = Bench::new(30, PROMPT).run(|it| {
        Ok(if it["prompt"].as_str().unwrap().contains("kind") {
            "yes"
        } else {
            "no"
        }
        .into())
    });
    let effects: Vec<_> = report
        .effects
        .iter()
        .map(|it| {
            (
                &*it.factor,
                it.estimate,
                it.established,
                it.contribution_percent,
            )
        })
        .collect();
    assert_eq!(
        effects,
        [
            ("Role", 0.0, false, Some(0.0)),
            ("Tone", -1.0, true, Some(100.0))
        ]
    );
}

#[test]
fn a_tool_is_removed_or_described_otherwise() {
    let bench = Bench::new(
        1,
        "scorer.kind = 'exact'\nsystem.tools = 'tools.json'\nfactors.it = { tool = 'a', levels = ['keep', 'drop', { describe = 'new' }] }",
    );
    bench.write("tools.json", r#"[{"type": "function", "function": {"name": "a", "description": "old"}}, {"name": "b", "description": "other", "input_schema": {}}]"#);
    assert_eq!(
        levels(&bench, "/tools/0/description"),
        json!({"keep": "old", "drop": "other", "describe": "new"})
    );
}

#[test]
fn examples_are_dropped_reordered_or_replaced() {
    let plan = "scorer.kind = 'exact'\nlists.examples = [1, 2, 3, 4, 5, 6]\n[factors.it]\nlist = 'examples'\n\
        levels = ['keep', 'drop', 'reverse', 'shuffle', { first = 2 }, { last = 2 }, { sample = 3 }, { replace = [9] }]";
    let mut given = levels(&Bench::new(1, plan), "/task/examples");
    let [mut shuffled, sampled] = ["shuffle", "sample 3"].map(|it| {
        serde_json::from_value::<Vec<u8>>(given.as_object_mut().unwrap().remove(it).unwrap())
            .unwrap()
    });
    assert!(!shuffled.is_sorted() && sampled.is_sorted() && sampled.len() == 3);
    shuffled.sort();
    assert_eq!(
        given,
        json!({"keep": shuffled, "drop": [], "reverse": [6, 5, 4, 3, 2, 1], "first 2": [1, 2], "last 2": [5, 6], "replace": [9]})
    );
}

#[test]
fn documents_are_filtered_cut_or_padded_with_those_of_other_tasks() {
    let task = |id| json!({"id": id, "expected": "yes", "docs": ([0.5, 0.9, 0.8].map(|score| json!({"text": format!("é{id}: {score}"), "score": score})))});
    let plan = "scorer.kind = 'exact'\n[factors.it]\nlist = 'docs'\nlevels = ['keep', { min_score = 0.8 }, { top = 1, cut = 2 }, { noise = 2 }]";
    let given = levels(&Bench::of((0..3).map(task), plan), "/task/docs");
    let texts = |level: &str| {
        Vec::from_iter(
            given[level]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["text"].as_str().unwrap()),
        )
    };
    assert_eq!(
        (texts("min_score 0.8"), texts("top 1 cut 2")),
        (vec!["é0: 0.9", "é0: 0.8"], vec!["é0"])
    );
    let (own, noise): (Vec<_>, Vec<_>) = texts("noise 2")
        .into_iter()
        .partition(|it| it.starts_with("é0"));
    assert_eq!((own, noise.len()), (texts("keep"), 2));
}
