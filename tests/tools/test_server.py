"""`tracewhy mcp`, through the official client."""

import asyncio
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

ROOT = Path(__file__).parents[2]
BINARY = os.environ.get("TRACEWHY_BIN", str(ROOT / "target/debug/tracewhy"))
CASE = {"inputs": ["incident"]}


@pytest.fixture
def allowed(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "allowed")
    shutil.copytree(ROOT / "examples/incident", tmp_path / "private")
    return tmp_path / "allowed"


def session(folder, work):
    async def run():
        server = StdioServerParameters(command=BINARY, args=["mcp", str(folder)], cwd=folder.parent)
        async with Client(server) as client:
            return await work(client)

    return asyncio.run(run())


def calls(folder, *wanted):
    """Each call's document, or the text of its error."""

    async def work(client):
        results = [await client.call_tool(*call) for call in wanted]
        return [it.content[0].text if it.is_error else it.structured_content for it in results]

    return session(folder, work)


def printed(*arguments):
    return json.loads(subprocess.run([BINARY, *arguments, "--json"], capture_output=True).stdout)


def test_the_tools_are_listed_as_read_only(allowed):
    tools = session(allowed, lambda client: client.list_tools()).tools
    names = {"list_files", "explain", "blame", "schema", "sql", "check_edge", "check_answer"}
    assert {it.name for it in tools} == names
    assert all(it.annotations.read_only_hint and it.description for it in tools)


def test_explain_and_blame_say_what_the_commands_say(allowed):
    explained, blamed, listed = calls(
        allowed,
        ("explain", CASE),
        ("blame", {"path": "agent/candidate", "task": "exchange-003"}),
        ("list_files", {"path": "agent"}),
    )
    assert explained == printed("explain", allowed / "incident")
    wanted = printed("blame", allowed / "agent/candidate", "--task", "exchange-003")
    assert blamed["runs"] == wanted["runs"]
    assert listed == {"entries": ["baseline/", "candidate/"], "cut": None}


def test_sql_has_a_schema_and_says_when_it_cuts(allowed):
    schema, runs, all_rows, cut = calls(
        allowed,
        ("schema", CASE),
        ("schema", {"inputs": ["agent/baseline"]}),
        ("sql", CASE | {"query": "SELECT 1 AS one FROM normal_traces LIMIT 3", "limit": 3}),
        ("sql", CASE | {"query": "SELECT 1 AS one FROM normal_traces", "limit": 3}),
    )
    tables = {it["name"]: it["columns"] for it in schema["tables"]}
    assert "service_name VARCHAR" in tables["abnormal_traces"]
    assert {"runs", "steps"} <= {it["name"] for it in runs["tables"]}
    assert all_rows["rows"] == cut["rows"] == [{"one": 1}] * 3
    assert all_rows["cut"] is None and "cut after 3" in cut["cut"]


def test_edges_and_answers_are_checked(allowed):
    victim = {"root_causes": [{"service": "checkout", "fault_kind": "jvm_method_latency"}]}
    true, reverse, answer = calls(
        allowed,
        ("check_edge", CASE | {"from": "payment", "to": "checkout"}),
        ("check_edge", CASE | {"from": "checkout", "to": "payment"}),
        ("check_answer", CASE | {"answer": victim}),
    )
    assert (true["support"], reverse["support"]) == ("verified", "refuted")
    assert calls(allowed, ("sql", CASE | {"query": true["evidence"][0]["sql"]}))[0]["rows"]
    assert "The root cause checkout does not hold" in answer["objections"][0]


def test_nothing_outside_the_folders_is_read(allowed):
    private = allowed.parent / "private"
    (allowed / "link").symlink_to(private)
    (allowed / "nested").mkdir()
    (allowed / "nested/traces.jsonl.gz").symlink_to(private / "normal_traces.jsonl.gz")
    paths = [str(private), "../private", "private", "link", "nested", "-", "../missing"]
    *refused, query, still = calls(
        allowed,
        *[("explain", {"inputs": [it]}) for it in paths],
        ("list_files", {"path": ".."}),
        ("blame", {"path": "agent/candidate", "baseline": str(private)}),
        ("sql", CASE | {"query": f"FROM read_text('{private}/truth.json')"}),
        ("list_files", {}),
    )
    assert all("may be read" in it for it in refused), refused
    assert "Permission Error" in query
    assert still == {"folders": [str(allowed.resolve())]}


def test_wrong_arguments_come_back_as_errors(allowed):
    assert calls(allowed, ("sql", CASE), ("explain", CASE | {"html": "page.html"})) == [
        "`query` must be given",
        "explain has no argument `html`",
    ]


def test_the_released_arguments_keep_their_types(allowed: Path) -> None:
    inputs = {"inputs": "array", "at": "string"}
    fields = {"fields": "object"}
    scores = {"lower_is_better": "array", "higher_is_better": "array"}
    released = {
        "list_files": {"path": "string"},
        "explain": inputs | fields | scores,
        "blame": fields | {"path": "string", "task": "string", "baseline": "string"},
        "schema": inputs | fields,
        "sql": inputs | fields | scores | {"query": "string", "limit": "integer"},
        "check_edge": inputs | {"from": "string", "to": "string"},
        "check_answer": inputs | {"answer": "object"},
    }
    for tool in session(allowed, lambda client: client.list_tools()).tools:
        schemas = tool.input_schema["properties"]
        assert {name: schemas[name]["type"] for name in released[tool.name]} == released[tool.name]
        assert all("standard input" not in schema["description"] for schema in schemas.values())


def test_an_argument_reaches_its_flag_and_cannot_become_another(allowed: Path) -> None:
    sides = ["agent/baseline", "agent/candidate"]
    page = allowed / "page.html"
    lower, field, time, mistyped, smuggled = calls(
        allowed,
        ("explain", {"inputs": sides, "lower_is_better": ["score"], "at": None}),
        ("sql", {"inputs": sides, "query": "SELECT 1", "fields": {"task": "no_such_key"}}),
        ("explain", CASE | {"at": "noon"}),
        ("explain", {"inputs": "incident"}),
        ("blame", {"path": sides[1], "task": f"--html={page}"}),
    )
    paths = [allowed / side for side in sides]
    assert lower == printed("explain", *paths, "--lower-is-better", "score")
    assert "no_such_key" in field and "'noon' for '--at" in time
    assert mistyped.startswith("`inputs` has the wrong type")
    assert "--html" in smuggled and not page.exists()


def test_a_changed_file_is_read_again(allowed):
    count = CASE | {"query": "SELECT count(*) AS logs FROM abnormal_logs"}

    async def work(client):
        before = await client.call_tool("sql", count)
        (allowed / "incident/abnormal_logs.jsonl.gz").unlink()
        after = await client.call_tool("sql", count)
        return [it.structured_content["rows"][0]["logs"] for it in (before, after)]

    before, after = session(allowed, work)
    assert before > 0 == after


def test_a_missing_folder_is_bad_usage(tmp_path):
    done = subprocess.run([BINARY, "mcp", tmp_path / "missing"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "no such folder" in done.stderr
