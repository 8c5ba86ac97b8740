//! Verdicts on known answers, and on crashes, limits and gaps.

use tracewhy_agents::{Grouping, compare_scores};
use tracewhy_explain::{GroupScore, Standing, Verdict};
use tracewhy_model::run::Run;

use crate::outcome::check::{assert_reproduced, collect, compare, marked, pairs, run};

fn with(field: &str, value: impl ToString, mut run: Run) -> Run {
    run.head.fields.insert(field.to_owned(), value.to_string());
    run
}

#[test]
fn published_comparisons_come_out() {
    for (tasks, passes, gained, lost, p, verdict) in [
        (40, 18, 12, 0, 0.00049, Verdict::Better),
        (40, 20, 16, 2, 0.00131, Verdict::Better),
        (20, 10, 6, 3, 0.508, Verdict::NoChange),
        (60, 38, 12, 0, 0.00049, Verdict::Better),
        (60, 38, 8, 6, 0.791, Verdict::NoChange),
        (60, 38, 4, 15, 0.0192, Verdict::Worse),
        (530, 271, 45, 71, 0.0199, Verdict::Worse),
    ] {
        let held = [("11", passes - lost), ("00", tasks - passes - gained)];
        let scores = compare(pairs(&[held[0], held[1], ("01", gained), ("10", lost)]));
        let outcome = scores.findings.outcome.unwrap();
        assert_eq!(scores.verdict, verdict, "{}", scores.sentence);
        assert!((outcome.effect.p_value / p - 1.0).abs() < 0.005);
        assert_eq!(
            [outcome.gained, outcome.lost],
            [gained, lost].map(|n| Some(n as u64))
        );
    }
}

#[test]
fn workbenchs_loss_is_not_established_by_template() {
    // Of each template's ten tasks so many were gained and lost, in so many templates.
    let counts = [
        (0, 0, 11),
        (0, 1, 10),
        (0, 2, 5),
        (0, 3, 4),
        (0, 4, 1),
        (1, 0, 2),
        (1, 1, 1),
        (1, 2, 3),
        (1, 4, 1),
        (2, 0, 1),
        (2, 1, 4),
        (2, 2, 2),
        (2, 3, 1),
        (2, 4, 3),
        (3, 0, 1),
        (3, 1, 1),
        (4, 0, 1),
        (6, 0, 1),
    ];
    let templates = counts.iter().flat_map(|&(up, down, n)| vec![(up, down); n]);
    let mut sides = [Vec::new(), Vec::new()];
    for (template, (gained, lost)) in templates.enumerate() {
        for task in 0..10 {
            for (side, passes) in sides.iter_mut().zip([task >= 10 - lost, task < gained]) {
                let run = run(format!("{template}/{task}"), f64::from(passes));
                side.push(with("template", template, run));
            }
        }
    }
    assert_eq!(compare(sides.clone()).verdict, Verdict::Worse);
    let grouping = Grouping {
        cluster: Some("Template".into()),
        by: vec![],
    };
    let scores = compare_scores(&collect(sides), &grouping).unwrap();
    let outcome = scores.findings.outcome.unwrap();
    assert_eq!(
        (scores.verdict, outcome.clusters),
        (Verdict::Inconclusive, Some(53))
    );
    assert!(
        (outcome.effect.p_value - 0.062).abs() < 0.001,
        "{outcome:?}"
    );
    assert!(outcome.effect.interval[1] > 0.0);
}

#[test]
fn crashes_limits_and_gaps_count() {
    let check = |counts: &[(&str, usize)], verdict, words: &str| {
        let scores = compare(pairs(counts));
        assert_eq!(scores.verdict, verdict, "{}", scores.sentence);
        assert!(scores.sentence.contains(words), "{}", scores.sentence);
    };
    check(
        &[("11", 30), ("0x", 10)],
        Verdict::Worse,
        "crashes rose from 0% to 25%",
    );
    check(
        &[("11", 30), ("0?", 10)],
        Verdict::Worse,
        "without a score rose",
    );
    check(
        &[("11", 30), ("1l", 10)],
        Verdict::Worse,
        "score fell from 100% to 75%",
    );
    check(
        &[("11", 30), ("01", 8), ("1x", 4)],
        Verdict::Inconclusive,
        "count as failures",
    );
    check(
        &[("11", 30), ("01", 8), ("1-", 4)],
        Verdict::Inconclusive,
        "count as failures",
    );
    check(
        &[("11", 30), ("01", 15), ("1x", 1)],
        Verdict::Better,
        "score rose",
    );
    check(
        &[("11", 40), ("10", 4), ("1x", 4)],
        Verdict::Inconclusive,
        "crashes rose",
    );
    check(
        &[("1x", 30)],
        Verdict::Worse,
        "crashes rose from 0% to 100%",
    );
    check(
        &[("1?", 30)],
        Verdict::Inconclusive,
        "the candidate has no scores",
    );
    check(
        &[("11", 4), ("10", 4)],
        Verdict::Inconclusive,
        "chance could still explain",
    );
    check(
        &[("11", 40), ("01", 5)],
        Verdict::Inconclusive,
        "chance could still explain",
    );
    check(
        &[("10", 5)],
        Verdict::Inconclusive,
        "no significance test is possible",
    );
    check(&[("11", 30)], Verdict::NoChange, "could have been missed");
}

#[test]
fn repeats_are_not_new_tasks() {
    let sides = ["111 ", "000 "].map(|marks| marked(&marks.repeat(50)));
    assert_eq!(compare(sides).verdict, Verdict::Inconclusive);
}

#[test]
fn other_tasks_are_compared_unpaired_and_it_says_so() {
    let scores = compare(pairs(&[("1-", 28), ("0-", 2), ("-1", 10), ("-0", 20)]));
    assert_eq!(scores.verdict, Verdict::Worse);
    assert!(scores.sentence.contains("unpaired") && scores.warnings[0].contains("unpaired"));
}

#[test]
fn repeats_give_pass_k_and_flaky_tasks() {
    let scores = compare([marked("1110 1100 1010"), marked("11111")]);
    let sides = scores.findings.sides;
    let baseline = sides.baseline.unwrap();
    let twelfths: Vec<_> = baseline.pass_k.iter().map(|p| (p * 12.0).round()).collect();
    assert_eq!(twelfths, [7.0, 5.0, 3.0]);
    assert_eq!(baseline.flaky_tasks.names, ["t001", "t002"]);
    assert_eq!(sides.candidate.unmatched_tasks.names, ["t004"]);
}

#[test]
fn groups_are_corrected_for_their_number() {
    let sides = pairs(&[("10", 26), ("11", 34)]).map(|runs| {
        let group = |(task, run)| with("suite", task / 20, run);
        runs.into_iter().enumerate().map(group).collect()
    });
    let runs = collect(sides);
    let by = |field: &str| Grouping {
        cluster: None,
        by: vec![field.to_owned()],
    };
    let groups = compare_scores(&runs, &by("suite")).unwrap().findings.groups;
    let GroupScore::Compared {
        effect,
        corrected_p_value,
    } = &groups[1].score
    else {
        panic!("{groups:?}");
    };
    assert!((corrected_p_value - 2.0 / 32.0).abs() < 1e-9);
    assert_eq!(effect.standing, Standing::Borderline);
    let error = compare_scores(&runs, &by("level")).unwrap_err().to_string();
    assert_eq!(
        error,
        "no run has a field named \"level\"; they have: suite"
    );
}

#[test]
fn every_query_returns_its_figures() {
    let paired = ["1101x0l1?1-1 1001101x11-1 111", "0?01l00x011- 1001101x011"];
    for marks in [paired, ["1101x0l1 1001101x", "--------0?01l0 --------1001"]] {
        let runs = collect(marks.map(|marks| {
            let dress = |(index, mut run): (usize, Run)| {
                run.head.usage.cost = (index % 5 > 0).then_some(index as f64 / 7.0);
                run.head.usage.input_tokens = Some(index as u64 * 100);
                match index % 4 {
                    0 => run,
                    kind => with("it's", ["a'b", "c\nd"][kind % 2], run),
                }
            };
            marked(marks).into_iter().enumerate().map(dress).collect()
        }));
        let grouping = Grouping {
            cluster: None,
            by: vec!["it's".into()],
        };
        let findings = compare_scores(&runs, &grouping).unwrap().findings;
        assert_eq!((findings.groups.len(), findings.usage.len()), (2, 3));
        assert_reproduced(&runs, "", findings.evidence());
    }
}

#[test]
fn tasks_on_one_side_are_counted_and_named() {
    let scores = compare(pairs(&[("11", 30), ("0-", 7), ("-1", 1)]));
    assert_eq!(scores.verdict, Verdict::NoChange);
    assert_eq!(
        scores.warnings,
        [
            "left out 7 tasks that only the baseline ran: t030, t031, t032, t033, t034 and 2 more",
            "left out 1 task that only the candidate ran: t037",
        ]
    );
}
