//! `workflow perturb` and `workflow calibrate`.

use serde_json::json;

use crate::workflow::folder::Folder;
use crate::workflow::server::server;

#[test]
fn each_kind_of_variant_is_named_by_the_diff() {
    let folder = Folder::with(&[]);
    assert_eq!(
        folder.run("perturb runbooks.jsonl -o made").out,
        "Wrote 300 variants to made.\n"
    );
    for (made, named) in [
        ("missing", "missing"),
        ("compressed", "merged"),
        ("reworded", "reworded"),
        ("reordered", "reordered"),
        ("altered", "altered"),
    ] {
        let summary = &folder.json(
            &format!("diff runbooks.jsonl made/{made}-30.jsonl --no-model"),
            1,
        )["summary"];
        assert!(
            summary["kinds"][named].as_u64() >= Some(18) && summary["same"] == 0,
            "{made}: {summary}"
        );
    }
}

#[test]
fn variants_follow_the_seed_and_not_the_rest_of_the_set() {
    let folder = Folder::with(&[]);
    let all = folder.read("runbooks.jsonl");
    folder.write(
        "reversed.jsonl",
        &all.lines().rev().collect::<Vec<_>>().join("\n"),
    );
    let made = |line: &str| folder.run(&format!("perturb {line}")).out;
    assert_eq!(
        made("runbooks.jsonl --seed 4"),
        made("reversed.jsonl --seed 4")
    );
    assert_ne!(
        made("runbooks.jsonl --seed 4"),
        made("runbooks.jsonl --seed 5")
    );
    let variant = &folder.json("perturb golden.md --kind missing --level 0.3", 0)["variants"][0];
    assert_eq!(
        [&variant["touched"], &variant["workflow"]["steps"]].map(|it| it.as_array().unwrap().len()),
        [3, 5]
    );
    folder.refuses(
        "perturb golden.md --kind missing --level 100",
        "too few steps",
    );
}

#[test]
fn an_llm_is_told_what_was_wrong_with_its_rewording() {
    let replies = [
        "Wait 5 minutes",
        "Pause for 6 minutes",
        "Pause for five minutes",
    ]
    .map(|it| json!({"texts": [it]}));
    let (flags, requests) = server(replies.into());
    let folder = Folder::with(&[("a.md", "1. Wait 5 minutes\n")]);
    let made = folder.json(
        &format!("perturb a.md --kind reworded --level 50 --reword-by-llm {flags}"),
        0,
    );
    assert_eq!(
        made["variants"][0]["workflow"]["steps"],
        json!(["Pause for five minutes"])
    );
    let requests: Vec<_> = requests.try_iter().collect();
    assert!(requests[1].contains("needs other words") && requests[2].contains("the number"));
}

#[test]
fn a_calibration_is_stored_and_gives_alerts() {
    let folder = Folder::with(&[(
        "first.json",
        include_str!("../../../../tests/stored/calibration-1.json"),
    )]);
    let made = folder.json(
        "calibrate runbooks.jsonl --no-model -o now.json --markdown now.md",
        0,
    );
    assert_eq!(
        (
            &made["workflows"],
            &made["variants"],
            &made["bundle"][0]["misses"]["count"]
        ),
        (&json!(20), &json!(300), &json!(0))
    );
    assert!(
        folder
            .read("now.md")
            .contains("| missing | Graph F1 \\< 1.00 |")
    );
    for file in ["now.json", "first.json"] {
        let alert = &folder.json(
            &format!("diff golden.md candidate.md --no-model --calibration {file}"),
            1,
        )["alerts"][0];
        assert_eq!(
            [&alert["kind"], &alert["like_level"]],
            [&json!("missing"), &json!(0.1)]
        );
    }
    folder.refuses("calibrate golden.md --no-model", "one workflow");
}
