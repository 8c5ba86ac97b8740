"""The module beside the command."""

import json
import pickle
import re
import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
import tracewhy
from tracewhy import causal, experiment, rca, workflow

AGENT = ("agent/baseline", "agent/candidate")
DELAY = {"service": "payment", "fault": "NetworkDelay"}
PROMPT = {"treatment": "prompt", "outcome": "score"}
COUNT = "SELECT service_name, count(*) AS n FROM normal_traces GROUP BY 1 ORDER BY 1"
PAIRS = {
    "explain agent/baseline agent/candidate": lambda: tracewhy.explain(*map(Path, AGENT)),
    "explain agent/candidate --memory 1000000": lambda: tracewhy.explain(AGENT[1], memory=10**6),
    "explain incident --as services": lambda: tracewhy.explain("incident", subject="services"),
    "blame agent/candidate --task exchange-003": lambda: tracewhy.blame(
        AGENT[1], task="exchange-003"
    ),
    "rca label incident --service payment --fault NetworkDelay": lambda: rca.label(
        "incident", **DELAY
    ),
    "rca score investigation/run.json investigation": lambda: rca.score(
        "investigation/run.json", "investigation"
    ),
    "rca grade investigation/run.json --truth investigation": lambda: rca.grade(
        "investigation/run.json", "investigation"
    ),
    "rca rules": rca.rules,
    "causal effect causal/prompts.csv --treatment=prompt --outcome=score --by complexity": lambda: (
        causal.effect("causal/prompts.csv", **PROMPT, by="complexity")
    ),
    "causal uplift causal/prompts.csv --treatment=prompt --outcome=score --adjust=length": lambda: (
        causal.uplift("causal/prompts.csv", **PROMPT, features=["length"])
    ),
    "causal shap agent/baseline agent/candidate": lambda: causal.shap(*AGENT),
    "causal paths agent/candidate": lambda: causal.paths(AGENT[1]),
    "causal discover causal/settings.csv --bootstrap 5": lambda: causal.discover(
        "causal/settings.csv", bootstrap=5
    ),
    "workflow diff workflow/golden.md workflow/candidate.md --no-model": lambda: workflow.diff(
        "workflow/golden.md", "workflow/candidate.md", no_model=True
    ),
    "workflow perturb workflow/golden.md --level 10,50 --seed 3": lambda: workflow.perturb(
        "workflow/golden.md", level=[10, 50], seed=3
    ),
    "workflow calibrate workflow/runbooks.jsonl --no-model": lambda: workflow.calibrate(
        "workflow/runbooks.jsonl", no_model=True
    ),
    "experiment run experiment/plan.toml --dry-run": lambda: experiment.run(
        "experiment/plan.toml", dry_run=True
    ),
}


@pytest.mark.parametrize("line", PAIRS)
def test_the_json_is_the_commands(line, printed):
    assert PAIRS[line]().to_dict() == printed(line)


def test_so_is_that_of_commands_that_query_or_write(printed, pool):
    assert tracewhy.sql("incident", query=COUNT).to_dict() == printed("sql incident -c", COUNT)
    assert rca.curate(pool, "one").to_dict() == printed("rca curate pool -o two")
    assert rca.bench("one", no_sql=True).to_dict() == printed("rca bench two --no-sql")
    assert rca.score(tracewhy.explain("incident"), "incident", no_sql=True).any_service
    start = json.loads(Path("incident/env.json").read_text())["ABNORMAL_START"]
    cut = rca.cut("incident", "cut", **DELAY, start=start, before=timedelta(seconds=5))
    flags = f"--service payment --fault NetworkDelay --start {start} --before 5s"
    assert cut.to_dict() == printed(f"rca cut incident -o other {flags}")


def test_so_is_that_of_an_investigation_and_an_experiment(printed, llm):
    ours = rca.investigate("incident", tracewhy.Llm(llm, "m"), mode="plain").to_dict()
    its = printed(f"rca investigate incident --mode plain --llm {llm} --model m")
    assert ours["answer"]["root_causes"][0]["service"] == "payment"
    assert ours | {"seconds": 0} == its | {"seconds": 0}
    ran = experiment.run("refunds/plan.toml", "trials").to_dict()
    assert ran == experiment.report("trials").to_dict() == printed("experiment report trials")


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("blame --compare --graphs 2", "compare"),
        ("blame agent/candidate --task stock-002 --graph --print-prompt --method wm-sar", "blame"),
        ("causal effect causal/prompts.csv --treatment prompt --outcome score --refute", "effect"),
        ("causal effect causal/settings.csv --treatment prompt,retries --outcome score", "effect"),
        ("workflow diff workflow/runbooks.jsonl workflow/runbooks.jsonl", "workflow-diff"),
        ("rca grade runs --truth investigation", "grades"),
        ("rca score runs investigation --no-sql", "scores"),
    ],
)
def test_the_other_documents_fit_their_schemas(line, name, printed):
    Path("runs").mkdir()
    shutil.copy("investigation/run.json", "runs")
    assert printed(line)["schema"] == f"tracewhy.{name}/1"


@pytest.mark.parametrize(
    "name",
    [
        "explain",
        "blame",
        "sql",
        *(
            f"{it.__name__.split('.')[1]} {name}"
            for it in (rca, workflow, experiment, causal)
            for name in it.__all__
        ),
    ],
)
def test_every_flag_has_a_keyword(name):
    import inspect

    function = tracewhy
    for word in name.split():
        function = getattr(function, word)
    usage = subprocess.run(
        [sys.executable, "-m", "tracewhy", *name.split(), "-h"], capture_output=True, text=True
    ).stdout
    flags = {it.replace("-", "_") for it in re.findall(r"^ {2,6}(?:-\w, )?--([\w-]+)", usage, re.M)}
    elsewhere = {
        "help",
        "json",
        "html",
        "markdown",
        "junit",
        "as",
        *tracewhy.Llm._fields,
    }
    only_commands = {"compare", "seed", "graphs", "print_prompt"} if name == "blame" else set()
    assert flags and flags - elsewhere - only_commands <= set(
        inspect.signature(function).parameters
    )


def test_a_result_shows_as_its_report():
    result = tracewhy.explain(*AGENT)
    assert (result.verdict, result["verdict"]) == ("worse", "worse")
    assert repr(result).startswith("Worse: ") and result.to_markdown().startswith("## ")
    assert (
        result._repr_html_().startswith("<iframe sandbox") and "<html" not in result._repr_html_()
    )
    assert "<svg" in tracewhy.blame(AGENT[1], task="exchange-003").to_html()
    assert rca.rules()._repr_html_() is None
    with pytest.raises(AttributeError, match="verdcit"):
        _ = result.verdcit


def test_a_result_can_be_pickled():
    result = tracewhy.explain(*AGENT, gate=True)
    copy = pickle.loads(pickle.dumps(result))
    assert (type(copy), copy.passed, copy.to_dict()) == (type(result), False, result.to_dict())
    assert (repr(copy), copy.to_html()) == (repr(result), result.to_html())


def test_the_assertion_fails_with_the_explanation():
    with pytest.raises(AssertionError, match=r"(?s)score.*Root cause: get_stock"):
        tracewhy.assert_no_regression(*AGENT)
    assert tracewhy.assert_no_regression(*reversed(AGENT)).verdict == "better"
    assert tracewhy.assert_no_regression(*AGENT, tolerance={"score": 0.5}).passed
    assert not tracewhy.explain(*AGENT).passed


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: tracewhy.explain("nowhere"), tracewhy.InputError, "nowhere"),
        (lambda: tracewhy.explain("--json"), tracewhy.InputError, "--json: cannot be opened"),
        (lambda: tracewhy.explain(AGENT[0], 7), TypeError, "`candidate` must be a path"),
        (lambda: tracewhy.explain([{}, 3]), TypeError, r"`data\[1\]` must be a dict"),
        (lambda: tracewhy.explain([{"a": object()}]), TypeError, r"`data\[0\]`: a object"),
        (lambda: tracewhy.explain([], []), tracewhy.InputError, "`baseline` is empty"),
        (lambda: tracewhy.explain([{"a": 1}]), tracewhy.InputError, "^data.jsonl"),
        (lambda: tracewhy.explain(AGENT[0], by="colour"), tracewhy.InputError, "colour"),
        (lambda: tracewhy.explain(AGENT[0], by=True), TypeError, "`by` cannot be bool"),
        (
            lambda: tracewhy.explain(AGENT[0], memory="lots"),
            tracewhy.InputError,
            "'lots' for '--memory",
        ),
        (lambda: tracewhy.explain("incident", client="here"), TypeError, "`client` must be"),
        (
            lambda: causal.effect("causal/prompts.csv", treatment="promt", outcome="score"),
            tracewhy.InputError,
            "(?s)promt.*prompt",
        ),
        (lambda: rca.investigate("incident", "a URL"), TypeError, "`llm` must be"),
        (
            lambda: experiment.run({"tasks": [{"id": 1}], "desing": 1}, "out"),
            tracewhy.InputError,
            "desing",
        ),
        (lambda: experiment.run({}, "out", system=lambda only: 1), TypeError, "task, settings"),
    ],
)
def test_a_mistake_raises_an_exception_that_names_it(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


def test_duckdb_is_found_off_the_path_and_its_lack_names_the_cure(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert tracewhy.sql("incident", query="SELECT 1 AS one").rows == [{"one": 1}]
    monkeypatch.setenv("TRACEWHY_DUCKDB", "missing")
    with pytest.raises(tracewhy.RunError, match="pip install duckdb-cli"):
        tracewhy.sql("incident", query="SELECT 1")


def test_the_module_is_the_command_too_and_imports_nothing_heavy():
    def run(*words):
        return subprocess.run([sys.executable, *words], capture_output=True, text=True)

    assert run("-m", "tracewhy", "explain", *AGENT, "--gate").returncode == 1
    script = run("-m", "tracewhy", "completions", "bash").stdout
    completed = script + "COMP_WORDS=(tracewhy rca cu) COMP_CWORD=2\n"
    completed += '_tracewhy tracewhy cu rca; echo "${COMPREPLY[@]}"'
    assert sorted(
        subprocess.run(["bash"], input=completed, capture_output=True, text=True).stdout.split()
    ) == ["curate", "cut"]
    loaded = run("-c", "import sys, tracewhy; print(*sys.modules)").stdout.split()
    assert "tracewhy" in loaded and not {"pandas", "distributed", "pyarrow", "asyncio"} & set(
        loaded
    )
