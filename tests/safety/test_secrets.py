"""A made-up credential is planted in every kind of input, and must reach no output."""

import asyncio
import gzip
import json
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
import tracewhy
from mcp import Client, StdioServerParameters

from .conftest import BINARY, Endpoint, run

# Every stretch of it holds the telltale, so a part that was cut off or wrapped is noticed too.
TELLTALE = "Zq7"
SECRET = "Zq7x" * 12
URL = f"https://app:{SECRET}@pay.example/charge"
REPORTS = "--html out/page.html --markdown out/summary.md"


def assert_masked(*texts: str) -> None:
    """Also looks into every file in the folder `out`."""
    files = [it.read_text(errors="replace") for it in Path("out").rglob("*") if it.is_file()]
    everything = "\n".join([*texts, *files])
    assert re.findall(f".{{0,60}}{TELLTALE}.{{0,20}}", everything) == []
    assert "secret-" in everything


def printed(line: str, *more: str, status: int = 0) -> str:
    """All that a command prints, as text and as JSON."""
    Path("out").mkdir(exist_ok=True)
    # The line may end in a flag that the first of `more` belongs to.
    words = [*line.split(), *more]
    end = words.index("--") if "--" in words else len(words)
    text = run("", *words, status=status)
    document = run("", *words[:end], "--json", *words[end:], status=status)
    assert status >= 2 or json.loads(document.stdout)
    return text.stdout + text.stderr + document.stdout + document.stderr


def write_lines(path: str, records: list[Any]) -> None:
    Path(path).write_text("".join(json.dumps(it) + "\n" for it in records))


def edit_lines(path: Path, edit: Callable[[str], str]) -> None:
    path.write_bytes(gzip.compress(edit(gzip.decompress(path.read_bytes()).decode()).encode(), 1))


def queries(value: Any) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(value, dict):
        if "sql" in value and "rows" in value:
            yield value["sql"], value["rows"]
        value = list(value.values())
    for item in value if isinstance(value, list) else []:
        yield from queries(item)


def assert_queries_find_their_rows(inputs: str) -> None:
    claims = dict(queries(json.loads(run(f"explain {inputs} --json").stdout)))
    masked = [(query, rows) for query, rows in claims.items() if "[secret-" in query]
    assert masked
    for query, rows in masked[:4]:
        found = json.loads(run(f"sql {inputs} --json -c", query).stdout)["rows"]
        assert len(found) == len(rows) > 0, query
        counts = [{k: v for k, v in row.items() if isinstance(v, int)} for row in rows]
        assert [
            {key: row[key] for key in it} for row, it in zip(found, counts, strict=True)
        ] == counts


def agent_runs(error: str, *, planted: bool = True) -> str:
    """Two sides. In the second, most calls of a tool fail with `error`."""
    secret = SECRET if planted else "x"
    for side, path in enumerate(["before.jsonl", "after.jsonl"]):
        records = []
        for task in range(24):
            fails = side == 1 and task < 18
            arguments = json.dumps({"order": task, "password": secret})
            function = {"name": f"GET /pay?token={secret}", "arguments": arguments}
            messages = [
                {"role": "system", "content": f"Release {side}. Use API_KEY={secret}{side}"},
                {"role": "user", "content": f"Pay order {task}. You will need {secret}"},
                {"role": "assistant", "tool_calls": [{"id": "c", "function": function}]},
                {"role": "tool", "tool_call_id": "c", "content": error if fails else "paid"},
                {"role": "assistant", "content": "I could not pay." if fails else "Paid."},
            ]
            settings = {"api_key": f"{secret}{side}", "headers": {"X-Tenant": secret}}
            records.append(
                {
                    "task_id": f"t{task}?token={secret}",
                    "score": int(not fails),
                    "messages": messages,
                    "settings": settings,
                    "metadata": {"db": f"postgres://app:{secret}@db{task % 2}"},
                }
            )
        write_lines(path, records)
    return "before.jsonl after.jsonl"


@pytest.fixture
def incident() -> str:
    """The example, with the credential in names, attributes and messages."""
    attribute = json.dumps({"key": "db.password", "value": {"stringValue": SECRET}})

    def plant(text: str) -> str:
        text = re.sub(r'("name": ?"[^"]*)(", ?"kind")', rf"\1 {URL}\2", text)
        text = re.sub(r'("body": ?\{"stringValue": ?")', rf"\1Cookie: sid={SECRET} ", text)
        return re.sub(r'("attributes": ?\[)\{', rf"\1{attribute},{{", text)

    for path in Path("incident").glob("*.gz"):
        edit_lines(path, plant)
    return "incident"


def test_agent_runs(llm: Endpoint) -> None:
    inputs = agent_runs(f"Error: refused by {URL}")
    endpoint = f"--llm {llm.url} --model m"
    assert_masked(
        printed(f"explain {inputs} {REPORTS} --junit out/gate.xml --table out/runs.csv --by db"),
        printed("blame after.jsonl --html out/blame.html --markdown out/blame.md"),
        printed(f"blame after.jsonl --baseline before.jsonl --repair {endpoint}", status=3),
        printed(f"sql {inputs} -c", "FROM runs, steps SELECT * LIMIT 9"),
        printed(f"sql {inputs} -c", "SELECT DISTINCT reverse(steps::TEXT) FROM steps").replace(
            TELLTALE[::-1], TELLTALE
        ),
        printed("causal paths after.jsonl --html out/paths.html"),
        printed(f"workflow diff {inputs} --no-model --html out/diff.html"),
        *llm.requests,
    )
    assert llm.requests
    changes = json.loads(run(f"explain {inputs} --json").stdout)["setup_changes"]
    assert [it["what"] for it in changes] == ["system_prompt"]
    assert_queries_find_their_rows(inputs)


def test_telemetry(incident: str) -> None:
    views = [f"abnormal_{it}" for it in ("traces", "logs", "metrics")]
    assert_masked(
        printed(f"explain {incident} {REPORTS} --junit out/gate.xml"),
        *(printed(f"sql {incident} -c", f"FROM {view} LIMIT 3") for view in views),
    )
    assert_queries_find_their_rows(incident)


def test_benchmarks_and_investigations(incident: str, llm: Endpoint) -> None:
    evidence = [{"kind": "trace", "sql": "SELECT 1", "claim": f"It calls {URL}"}]
    cause = {"service": "payment", "fault_kind": "network_delay", "evidence": evidence}
    llm.reply = {"root_causes": [cause], "propagation": []}
    Path("answer.json").write_text(json.dumps(llm.reply))
    shutil.copytree(incident, "pool/a")
    walk = json.loads(Path("investigation/run.json").read_text())
    Path("run.json").write_text(json.dumps(walk).replace("SELECT ", f"SELECT '{URL}', "))
    assert_masked(
        printed(f"rca label {incident} -o out/graph.json {REPORTS}"),
        printed(f"rca investigate {incident} --llm {llm.url} --model m -o out/run.json"),
        printed(f"rca score answer.json {incident}"),
        printed("rca grade run.json --truth investigation/causal_graph.json --html out/walk.html"),
        printed("rca curate pool -o out/benchmark"),
        printed("rca bench out/benchmark -o out/runs --name mine", "--", "cat", "answer.json"),
        run(
            "sql",
            *map(str, Path("out/benchmark/cases").iterdir()),
            "-c",
            "FROM normal_traces LIMIT 3",
        ).stdout,
        *llm.requests,
    )
    assert llm.requests


def test_mcp_and_python(incident: str) -> None:
    sides = agent_runs(f"Error: refused by {URL}").split()
    Path(f"token={SECRET}").touch()
    wanted = [
        ("explain", {"inputs": sides}),
        ("blame", {"path": sides[1]}),
        ("sql", {"inputs": [incident], "query": "FROM abnormal_traces LIMIT 3"}),
        ("list_files", {"path": "."}),
        ("explain", {"inputs": [URL]}),
    ]

    async def replies() -> list[str]:
        async with Client(StdioServerParameters(command=BINARY, args=["mcp", "."])) as client:
            return [(await client.call_tool(*call)).model_dump_json() for call in wanted]

    for reply in asyncio.run(replies()):
        assert_masked(reply)
    result = tracewhy.explain(*sides)
    with pytest.raises(tracewhy.InputError) as refusal:
        tracewhy.explain(URL)
    assert_masked(str(result.to_dict()), result.to_text(), result.to_html(), result.to_markdown())
    assert_masked(str(refusal.value))


def test_workflows(llm: Endpoint) -> None:
    def workflow(key: str) -> dict[str, Any]:
        headers = [{"name": "X-Api-Key", "value": key}]
        parameters = {"url": f"https://a.example/{'x' * 60}?token={key}", "headers": headers}
        node = {"name": "Call", "type": "n8n-nodes-base.httpRequest", "parameters": parameters}
        return {"nodes": [node], "connections": {}}

    steps = [f"Stop the {it} service." for it in ("cart", "mail", "stock", "search")]
    for name, key in [("old", SECRET), ("new", SECRET + "y")]:
        Path(f"{name}.json").write_text(json.dumps(workflow(key)))
        lines = [f"Log in with the password {key} first.", f"Then type {key} again.", *steps]
        Path(f"{name}.md").write_text("".join(f"1. {it}\n" for it in lines))
    Path("reworded.md").write_text(Path("old.md").read_text().replace("Log in", "Sign in"))
    judge = f"--judge --llm {llm.url} --model m"
    for kind in ("json", "md"):
        line = f"workflow diff old.{kind} new.{kind} --no-model"
        assert_masked(printed(f"{line} {REPORTS} --junit out/gate.xml {judge}", status=1))
        assert json.loads(run(f"{line} --json", status=1).stdout)["verdict"] == "changed"
    approve = "workflow diff old.md reworded.md --no-model --approvals out/approvals.json"
    assert_masked(
        printed(f"{approve} --approve all"),
        printed("workflow perturb old.md"),
        printed("workflow perturb old.md -o out/variants"),
        *llm.requests,
    )
    assert llm.requests


def test_a_mark_does_not_pass_for_its_credential() -> None:
    Path("old.md").write_text(f"1. Log in with token={SECRET}\n2. Leave.\n")
    mark = re.findall(r"\[secret-\w+]", run("workflow perturb old.md").stdout)[0]
    Path("new.md").write_text(Path("old.md").read_text().replace(SECRET, mark))
    assert "a credential changed" in run("workflow diff old.md new.md --no-model", status=1).stdout


def test_an_approval_that_holds_a_credential_still_applies() -> None:
    texts = {"golden": f"Log in with token={SECRET}", "candidate": f"Sign in with token={SECRET}"}
    for name, text in texts.items():
        Path(f"{name}.md").write_text(f"1. {text}\n2. Leave.\n")
    Path("ok.json").write_text(json.dumps({"schema": "tracewhy.approvals/1", "approved": [texts]}))
    line = "workflow diff golden.md candidate.md --no-model --json"
    assert json.loads(run(line, status=1).stdout)["verdict"] == "review"
    assert json.loads(run(f"{line} --approvals ok.json").stdout)["verdict"] == "same"


def test_tables_and_graphs() -> None:
    rows = [
        f"{SECRET}{row % 2},{URL}{row % 3},{row % 7},{row % 2 + row * 37 % 11 / 10}\n"
        for row in range(300)
    ]
    Path("table.csv").write_text("api_key,url,size,score\n" + "".join(rows))
    nodes = [{"id": URL, "error": 0.6, "text": f"token={SECRET}"}, {"id": "end", "error": 0.9}]
    graph = {"nodes": nodes, "edges": [{"from": URL, "to": "end"}], "sink": "end"}
    Path("graph.json").write_text(json.dumps(graph))
    roles = "table.csv --treatment api_key --outcome score"
    assert_masked(
        printed(f"causal effect {roles} --adjust size --by url {REPORTS}"),
        printed(f"causal uplift {roles} --features url,size --table out/uplift.csv"),
        printed("causal shap table.csv --outcome score --table out/shap.csv --html out/shap.html"),
        printed("blame graph.json --html out/graph.html"),
    )


def test_experiments(llm: Endpoint, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("SERVICE_TOKEN", SECRET)
    tasks = [{"id": task, "input": f"Open {URL}", "expected": URL} for task in range(8)]
    write_lines("tasks.jsonl", tasks)
    # The first fails with its key in words that no rule knows, and the second answers with it.
    script = 'grep -q new && { echo "no $SERVICE_TOKEN here" >&2; exit 1; }; echo $SERVICE_TOKEN'
    Path("system.sh").write_text(script)
    Path("plan.toml").write_text(f"""
        tasks = "tasks.jsonl"
        system.command = ["sh", "system.sh"]
        scorer = {{ kind = "judge", url = "{llm.url}", model = "m" }}
        factors.mode = ["old", "new", "{URL}"]
        factors.api_key = ["{TELLTALE * 4}a", "{TELLTALE * 4}b"]
    """)
    llm.reply = {"reason": "fine", "score": 1}
    assert_masked(
        printed(f"experiment run plan.toml -o trials {REPORTS}"),
        printed("experiment run plan.toml --dry-run"),
        printed("experiment report trials --sample 9"),
        Path("trials/labels.csv").read_text(),
        *llm.requests,
    )
    assert llm.requests


def test_the_system_under_test_gets_its_input_unchanged(llm: Endpoint) -> None:
    write_lines("tasks.jsonl", [{"id": 1, "input": f"Open {URL}", "expected": "done"}])
    Path("plan.toml").write_text(f"""
        tasks = "tasks.jsonl"
        system = {{ url = "{llm.url}", model = "m" }}
        scorer.kind = "exact"
        factors.temperature = [0, 1]
    """)
    run("experiment run plan.toml -o trials")
    assert [URL in request for request in llm.requests] == [True, True]


@pytest.mark.parametrize("padding", [0, 25, 60, 100])
def test_errors_and_warnings(padding: int) -> None:
    text = f"{'a' * padding} {URL}"
    Path("spans.csv").write_text(
        f"trace_id,span_id,service,name,time,duration_ms\n1,2,a,b,{text},3\n"
    )
    Path("plan.toml").write_text(f"tasks = {text}")
    Path("graph.json").write_text(json.dumps({"nodes": [{"id": "a", "error": text}], "edges": []}))
    assert_masked(
        printed("explain spans.csv spans.csv", status=2),
        printed("experiment run plan.toml -o trials", status=2),
        printed("blame graph.json", status=2),
        printed("explain", text, status=2),
        printed("explain incident --at", text, status=2),
        printed("causal effect causal/prompts.csv --treatment prompt --outcome", text, status=2),
    )


def test_only_published_formats_mask_email_addresses() -> None:
    inputs = agent_runs("Error: no account for ann.lee@mail.example", planted=False)
    shown = printed(f"explain {inputs} {REPORTS} --junit out/gate.xml")
    printed("blame after.jsonl --task t0?token=x --markdown out/blame.md")
    assert "ann.lee@mail.example" in shown
    for name in ("summary.md", "gate.xml", "blame.md"):
        text = Path("out", name).read_text()
        assert "email-" in text
        assert "ann.lee" not in text


def test_no_line_is_a_command_to_a_ci_runner() -> None:
    commands = "::error::a " * 12 + "##[group]b ##vso[task.complete]\n::warning::c ##teamcity[d]"
    inputs = agent_runs(f"Error: {commands}", planted=False)
    Path("old.md").write_text("1. Start.\n2. Stop.\n")
    Path("new.md").write_text(f"1. Start.\n2. Stop.\n3. {commands}\n")
    to_log = "--markdown /dev/stdout --html /dev/stdout"
    log = [
        run(f"explain {inputs} {to_log} --junit /dev/stderr --table /dev/stdout"),
        run(f"explain {inputs} --json"),
        run(f"blame after.jsonl {to_log}"),
        run(f"workflow diff old.md new.md --no-model {to_log} --junit /dev/stdout", status=1),
        run(f"sql {inputs} -c", "SELECT DISTINCT steps FROM steps"),
        run("explain", commands, status=2),
        run("explain --memory", commands, status=2),
    ]
    for done in log:
        text = done.stdout + done.stderr
        assert "error::a" in text.replace("&#8288;", "")
        assert re.findall(r"^\s*::.*|##(?:vso|teamcity)?\[", text, re.M) == []
    assert "##vso[" in str(json.loads(log[1].stdout))
