//! Results for agent runs, made up for the tests.

use tracewhy_explain::{
    AgentFindings, AlignedStep, ComponentShare, Difference, Effect, Example, ExampleRun,
    Explanation, Exposure, Group, GroupScore, Matrix, Mean, Metric, Outcome, Part, RunCount,
    RunSet, SetupChange, ShownStep, Standing, ToolCount, UsageEffect, Verdict,
};
use tracewhy_model::{Component, Evidence, FaultKind, Notation};

use crate::cases::{self, cause, hop, suspect};

fn claim(text: &str) -> Vec<Evidence> {
    vec![Evidence::new(
        text.to_owned(),
        "SELECT count(*) FROM runs".to_owned(),
        vec![],
    )]
}

fn effect([baseline, candidate]: [f64; 2], margin: f64, p_value: f64) -> Effect {
    let difference = candidate - baseline;
    Effect {
        tasks: 60,
        baseline,
        candidate,
        difference,
        interval: [difference - margin, difference + margin],
        p_value,
        standing: if p_value <= 0.05 {
            Standing::Established
        } else {
            Standing::WithinChance
        },
        evidence: claim("The means differ."),
    }
}

fn mean(tasks: u64, mean: f64) -> Mean {
    Mean {
        tasks,
        mean,
        interval: [mean - 0.12, mean + 0.11],
        evidence: claim("The mean score."),
    }
}

fn set(pass_k: [f64; 2], crashed: u64, flaky: &[&str]) -> RunSet {
    RunSet {
        runs: 120,
        tasks: 60,
        crashed,
        score: Some(mean(60, pass_k[0])),
        pass_k: pass_k.into(),
        flaky_tasks: flaky.iter().copied().collect(),
        ..RunSet::default()
    }
}

fn step(step: u64, tool: Option<&str>, text: &str, result: Option<&str>) -> Option<ShownStep> {
    Some(ShownStep {
        step,
        tool: tool.map(str::to_owned),
        text: text.to_owned(),
        result: result.map(str::to_owned),
        ..ShownStep::default()
    })
}

fn example(task: &str, steps: Vec<AlignedStep>) -> Example {
    let run = |run, score| ExampleRun {
        run,
        score: Some(score),
        ending: "finished",
    };
    Example {
        task: task.to_owned(),
        baseline: run(14, 1.0),
        candidate: run(16, 0.0),
        steps,
    }
}

fn refund() -> Example {
    let row = |part, baseline, candidate| AlignedStep {
        baseline,
        candidate,
        part,
        note: None,
    };
    let same = |step: Option<ShownStep>| row(Part::Same, step.clone(), step);
    let order = |total| {
        let result = format!(
            r#"{{"id":"A17","customer":"Ada Lovelace","items":["lamp","desk","chair"],"placed":"2026-01-05","total":{total}}}"#
        );
        step(2, Some("get_order"), r#"{"id":"A17"}"#, Some(&result))
    };
    let pay = |amount| {
        step(
            4,
            Some("refund"),
            &format!(r#"{{"amount":{amount}}}"#),
            Some("done"),
        )
    };
    let mut steps = vec![
        same(
            step(0, None, "Please refund my last order.", None).map(|it| ShownStep {
                actor: "user".into(),
                ..it
            }),
        ),
        same(step(
            1,
            Some("find_customer"),
            r#"{"name":"Ada"}"#,
            Some("A17"),
        )),
        row(Part::Cause, order(42), order(4200)),
        row(
            Part::Differs,
            step(3, Some("check_policy"), "{}", Some("allowed")),
            None,
        ),
        row(
            Part::Effect,
            pay(42),
            pay(4200).map(|it| ShownStep {
                failed: true,
                result: Some("too much".into()),
                ..it
            }),
        ),
        row(
            Part::Differs,
            step(5, None, "I refunded $42.", None),
            step(5, None, "I cannot refund that.", None),
        ),
    ];
    steps[4].note = Some("the candidate has \"4200\" from get_order".into());
    example("refund-7", steps)
}

fn compared(
    verdict: Verdict,
    summary: &str,
    score: Effect,
    fill: impl FnOnce(&mut AgentFindings),
) -> Explanation {
    let mut findings = AgentFindings::default();
    findings.notation = Notation::Percent;
    findings.sides.baseline = Some(set([score.baseline, 0.55], 0, &["refund-2", "swap-9"]));
    findings.sides.candidate = set([score.candidate, 0.4], 2, &["refund-2"]);
    findings.crashes = Some(effect([0.0, 0.0167], 0.04, 0.5));
    findings.limits = Some(effect([0.0, 0.0], 0.06, 1.0));
    let usage = [
        ("calls", effect([4.2, 4.4], 0.5, 0.4)),
        ("cost", effect([0.021, 0.034], 0.004, 0.00001)),
    ];
    findings.usage = usage
        .map(|(measure, effect)| UsageEffect { measure, effect })
        .into();
    findings.outcome = Some(Outcome {
        effect: score,
        method: "sign-flip test, paired by task, repeats averaged".into(),
        paired: true,
        gained: Some(4),
        lost: Some(15),
        clusters: None,
        detectable: 0.19,
        broken_tasks: None,
    });
    let metric = |outcome: &Outcome| Metric {
        name: "score".into(),
        gates: true,
        outcome: outcome.clone(),
        corrected_p_value: outcome.effect.p_value,
        subject: "the score".into(),
        notation: Notation::Percent,
        range: 1.0,
        ..Metric::default()
    };
    findings.metrics = findings.outcome.iter().map(metric).collect();
    fill(&mut findings);
    let mut it = Explanation::default();
    (it.verdict, it.summary, it.agents) = (verdict, summary.to_owned(), Some(findings));
    it
}

/// A fall in the score, with one cause.
pub(crate) fn regression() -> Explanation {
    let summary = "Worse: the score fell from 63% to 45% over 60 tasks. It starts where get_order returns another total.";
    let mut it = compared(
        Verdict::Worse,
        summary,
        effect([0.633, 0.45], 0.14, 0.019),
        |_| {},
    );
    let mut found = cause(
        &["get_order", "refund", "score"],
        FaultKind::ResultChanged,
        &[],
    );
    found.evidence = claim("get_order returns another total: 48 runs in the candidate");
    found.next_step = "Check the unit of total in get_order.".into();
    let tools = vec!["get_order".into(), "list_orders".into()];
    let mut exposure = Exposure::new("get_order returns another total".into(), tools, 48, 30);
    exposure.example = Some(refund());
    found.exposure = Some(exposure);
    it.root_causes = vec![found];
    it.propagation = vec![hop("get_order", "refund"), hop("refund", "score")];
    let prompt = |rule| {
        format!(
            "{} {rule} {}",
            "You help customers.".repeat(40),
            "Be brief.".repeat(40)
        )
    };
    it.setup_changes = vec![SetupChange {
        component: "agent".into(),
        what: "system_prompt",
        baseline: prompt("Always check the policy."),
        candidate: prompt("Act at once."),
    }];
    it
}

fn group(field: &str, value: &str, effect: Effect) -> Group {
    let corrected_p_value = (2.0 * effect.p_value).min(1.0);
    Group {
        field: field.into(),
        value: value.into(),
        score: GroupScore::Compared {
            effect,
            corrected_p_value,
        },
    }
}

fn difference(component: &str, finding: &str) -> Difference {
    Difference {
        component: component.into(),
        kind: FaultKind::Loop,
        finding: finding.into(),
        evidence: claim(finding),
    }
}

/// Other behaviour with the same score, by group.
pub(crate) fn harmless() -> Explanation {
    let summary = "Changed: the score rose from 63% to 67% over 60 tasks, which is within chance.";
    let mut it = compared(
        Verdict::Changed,
        summary,
        effect([0.633, 0.667], 0.13, 0.79),
        |findings| {
            findings.groups = vec![
                group("suite", "refunds", effect([0.6, 0.6], 0.2, 1.0)),
                group("suite", "swaps", effect([0.66, 0.73], 0.2, 0.3)),
            ];
            findings.differences = vec![difference("search", "the agent repeats search")];
            findings.sides.candidate.unmatched_tasks = ["swap-31"].into_iter().collect();
        },
    );
    it.suspects = vec![suspect("search", 0.4)];
    it
}

/// One set of runs.
pub(crate) fn alone() -> Explanation {
    let count = |failed, passed| RunCount {
        runs: failed + passed,
        failed,
        passed,
    };
    let share = |component, first, tool: Option<&str>, wrong, fine| ComponentShare {
        component,
        first_in_failures: first,
        tool: tool.map(|tool| ToolCount {
            tool: tool.into(),
            failures: first - 2,
        }),
        wrong,
        fine,
        evidence: claim("How the component goes with failure."),
    };
    let mut findings = AgentFindings::default();
    findings.notation = Notation::Percent;
    findings.sides.candidate = set([0.58, 0.45], 2, &["refund-2", "swap-9"]);
    findings.groups = vec![Group {
        field: "suite".into(),
        value: "swaps".into(),
        score: GroupScore::Alone(mean(30, 0.5)),
    }];
    findings.matrix = Some(Matrix {
        pass_mark: 0.5,
        unexplained_crashes: 2,
        failed: 50,
        passed: 70,
        unexplained: 7,
        hidden: 5,
        hidden_tasks: ["swap-4"].into_iter().collect(),
        components: vec![
            share(
                Component::Arguments,
                28,
                Some("refund"),
                count(30, 4),
                count(18, 66),
            ),
            share(
                Component::Plan,
                15,
                Some("check_policy"),
                count(20, 1),
                count(28, 69),
            ),
            share(Component::Efficiency, 0, None, count(0, 0), count(50, 70)),
            share(Component::Answer, 0, None, count(0, 0), count(0, 0)),
        ],
        next_step: Some("Check the schema of refund.".into()),
        evidence: claim(
            "5 of the 70 runs that passed hid a wrong step, or found another valid way.",
        ),
    });
    let mut it = Explanation::default();
    it.summary = "No baseline: 50 of 120 runs failed.".into();
    (it.verdict, it.agents) = (Verdict::NoBaseline, Some(findings));
    it
}

/// A result with a baseline and one without, with `text` in every place that input can reach.
pub(crate) fn filled_with(text: &str, copies: usize) -> [Explanation; 2] {
    let names = || std::iter::repeat_n(text, copies).collect();
    let shown = step(1, Some(text), text, Some(text)).map(|it| ShownStep {
        actor: text.into(),
        ..it
    });
    let row = |part| AlignedStep {
        baseline: shown.clone(),
        candidate: shown.clone(),
        part,
        note: Some(text.into()),
    };
    [regression(), alone()].map(|usual| {
        let mut it = cases::filled_with(text, copies);
        let mut findings = usual.agents.unwrap_or_default();
        for set in findings
            .sides
            .baseline
            .iter_mut()
            .chain([&mut findings.sides.candidate])
        {
            (set.flaky_tasks, set.unmatched_tasks) = (names(), names());
        }
        findings
            .outcome
            .iter_mut()
            .for_each(|outcome| outcome.method = text.into());
        if let Some(matrix) = &mut findings.matrix {
            (matrix.next_step, matrix.evidence, matrix.hidden_tasks) =
                (Some(text.into()), claim(text), names());
            matrix.components[0].tool = Some(ToolCount {
                tool: text.into(),
                failures: 1,
            });
            findings.groups[0].value = text.into();
            (it.root_causes, it.setup_changes) = (vec![], vec![]);
        } else {
            findings.groups = vec![group(text, text, effect([0.6, 0.5], 0.2, 0.3)); copies];
            findings.differences = vec![difference(text, text); copies];
        }
        for cause in &mut it.root_causes {
            let mut exposure = Exposure::new(text.into(), vec![text.into(); copies], 2, 1);
            exposure.example = Some(example(
                text,
                [Part::Same, Part::Cause, Part::Effect].map(row).into(),
            ));
            cause.exposure = Some(exposure);
        }
        it.agents = Some(findings);
        it
    })
}
