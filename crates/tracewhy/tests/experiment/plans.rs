//! Mistakes in a plan.

use crate::experiment::{Bench, RUN};

const SYSTEM: &str = "system.command = ['sh', '-c', 'echo called >> calls; echo yes']\n";
const SCORER: &str = "scorer.kind = 'exact'\n";
const FACTOR: &str = "factors.a = [0, 1]\n";

#[test]
fn a_mistake_is_reported_with_its_line_before_any_call() {
    let chat = "system.url = 'http://127.0.0.1:1/v1'\nsystem.model = 'm'\n";
    let table = [
        (
            [
                SYSTEM,
                FACTOR,
                "scorer.kind = 'value'\n",
                "scorer.field = 'reward'",
            ],
            "`scorer.range` must be given",
        ),
        (
            [
                SCORER,
                chat,
                "factors.model = ['a', 'b']\n",
                "system.price = { input = 1, output = 1 }",
            ],
            "given for each level of `model`",
        ),
        (
            [
                SCORER,
                FACTOR,
                chat,
                "system.input = 'Be {{ settings.a }}.'",
            ],
            "every task would get the same request",
        ),
        (
            [SYSTEM, SCORER, FACTOR, "desing = 'factorial'"],
            "line 5: unknown field `desing`",
        ),
        (
            [SYSTEM, SCORER, FACTOR, "design = 'latin'"],
            "line 5: unknown variant `latin`",
        ),
        (
            [SYSTEM, SCORER, FACTOR, "repeats = 0"],
            "line 5: invalid value",
        ),
        (
            [SYSTEM, SCORER, FACTOR, "repeats = 999999999999"],
            "line 5: `repeats` must be so few",
        ),
        (
            [SYSTEM, SCORER, FACTOR, "limits.timeout = nan"],
            "line 5: `limits.timeout` must be",
        ),
        (
            [SYSTEM, SCORER, FACTOR, "budget.cost = 5"],
            "line 5: the most that one call costs is not known",
        ),
        (
            [SYSTEM, SCORER, FACTOR, "scorer.rubric = 'x'"],
            "line 5: `scorer.rubric` means nothing unless the kind is \"judge\"",
        ),
        (
            [SYSTEM, SCORER, FACTOR, "factors.b = [1]"],
            "line 5: `factors.b` must be a list of 2",
        ),
        (
            [SYSTEM, SCORER, FACTOR, "factors.b = [\n1,\n1]"],
            "line 7: `b` has two levels called 1",
        ),
        (
            [SYSTEM, SCORER, FACTOR, "factors.b = { section = 'Tone' }"],
            "line 5: there is no section `Tone`",
        ),
        (
            [
                SYSTEM,
                SCORER,
                FACTOR,
                "lists.a = [1]\n[factors.b]\nlist = 'a'\nlevels = ['keep',\n{ frist = 1 }]",
            ],
            "line 9: unknown field `frist`",
        ),
        (
            [
                SYSTEM,
                SCORER,
                FACTOR,
                "lists.a = [1]\nfactors.b = { list = 'a', levels = ['keep', { top = 1 }] }",
            ],
            "line 6: `b` cannot be applied to task",
        ),
        (
            [
                SYSTEM,
                SCORER,
                "design = 'shapley'\n",
                "factors.b = [1, 2, 3]",
            ],
            "line 5: `b` has 3 levels",
        ),
        (
            [
                SYSTEM,
                FACTOR,
                "scorer.kind = 'pattern'\n",
                "scorer.pattern = '('",
            ],
            "line 5: the pattern is not valid",
        ),
        (
            [
                SYSTEM,
                FACTOR,
                "scorer.kind = 'schema'\n",
                "scorer.schema = { type = 5 }",
            ],
            "line 5: it is no JSON schema",
        ),
        (
            [SYSTEM, FACTOR, "scorer.kind = 'number'", ""],
            "its `expected`, \"yes\", is not a number",
        ),
        (
            [SYSTEM, FACTOR, "scorer.kind = 'value'\n", "stop = 'all'"],
            "line 4: `scorer.range` must be given",
        ),
        (
            [SYSTEM, SCORER, "", ""],
            "`factors` must be from 1 to 64 factors",
        ),
        (
            [SCORER, FACTOR, "system.command = ['sh', 'lost.sh']", ""],
            "line 4: there is no `lost.sh`",
        ),
        (
            [SCORER, FACTOR, "system.command = 'sh run.sh'", ""],
            "line 4: invalid type",
        ),
        (
            [SCORER, FACTOR, chat, "system.prompt = '{{ task.inptu }}'"],
            "the template uses `task.inptu`",
        ),
        (
            [SCORER, FACTOR, chat, "system.prompt = '{{ task.input }}'"],
            "line 3: a=1 changes no request",
        ),
        (
            [SCORER, FACTOR, chat, "system.prompt = '{% for %}'"],
            "line 6: for task",
        ),
        ([SYSTEM, SCORER, FACTOR, "a = [[["], "line 5"),
    ];
    for (parts, wanted) in table {
        let bench = Bench::new(3, &parts.concat());
        let (status, _, said) = bench.output(RUN);
        assert!(
            status == Some(2) && said.contains(wanted),
            "{wanted}: {said}"
        );
        assert!(!bench.path("calls").exists() && !bench.path("out").exists());
    }
}

#[test]
fn a_bad_task_is_named_by_its_line() {
    let table = [
        (
            "{\"id\": 1, \"expected\": \"a\"}\n{\"id\": \"1\", \"expected\": \"a\"}\n",
            "tasks.jsonl, line 2: a second task",
        ),
        (
            "{\"id\": 1, \"expected\": \"a\"}\n{\"expected\": \"a\"}\n",
            "line 2: the task has no `id`",
        ),
        (
            "{\"id\": 1, \"expected\": \"a\"}\n{\"id\": 2}\n",
            "line 2: task 2: it has no `expected`",
        ),
        (
            "{\"id\": 1, \"expected\": \"a\"}\n{\"id\": 2, \"exp",
            "line 2",
        ),
        ("", "tasks.jsonl"),
    ];
    for (tasks, wanted) in table {
        let bench = Bench::new(0, &[SYSTEM, SCORER, FACTOR].concat());
        bench.write("tasks.jsonl", tasks);
        let (status, _, said) = bench.output(RUN);
        assert!(
            status == Some(2) && said.contains(wanted),
            "{wanted}: {said}"
        );
    }
}

#[test]
fn tasks_as_a_spreadsheet_saves_them_give_the_same_trials() {
    let bench = Bench::of([], "");
    bench.write(
        "tasks.csv",
        "\u{feff}Our tasks;;\r\n\r\nID;Input;Expected\r\nb;Two;no\r\n;;\r\na;One;yes\r\n",
    );
    bench.write(
        "plan.toml",
        &["\u{feff}tasks = 'tasks.csv'\r\n", SCORER, FACTOR].concat(),
    );
    let (report, given) = bench.run(|_| Ok("yes".into()));
    assert_eq!(
        (given.len(), report.arms[0].score.unwrap().estimate),
        (4, 0.5)
    );
    bench.write("tasks.jsonl", "{\"id\":\"a\",\"input\":\"One\",\"expected\":\"yes\"}\n{\"id\":\"b\",\"input\":\"Two\",\"expected\":\"no\"}\n");
    bench.plan(&[SCORER, FACTOR].concat());
    assert_eq!(bench.run(|_| Ok("yes".into())).1.len(), 0);
}

#[test]
fn a_dry_run_calls_nothing_and_counts_what_is_left() {
    let plan = [SYSTEM, SCORER, "design = 'factorial'\nsystem.cost_per_call = 0.25\nbudget.calls = 30\nfactors.b = [0, 1]\n", FACTOR].concat();
    let bench = Bench::new(10, &plan);
    let forecast = bench.json(&format!("{RUN} --dry-run"));
    assert_eq!(
        (&forecast["calls"], &forecast["cost"][1]),
        (&40.into(), &10.0.into())
    );
    assert!(
        forecast["warnings"][0]
            .as_str()
            .unwrap()
            .contains("budget.calls")
    );
    assert!(!bench.path("calls").exists() && !bench.path("out").exists());
    bench.json(RUN);
    assert_eq!(bench.json(&format!("{RUN} --dry-run"))["calls"], 10);
}
