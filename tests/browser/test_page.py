"""The pages of the bundled examples, as headless Chromium renders them.

Set TRACEWHY_BIN to the binary under test.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
INCIDENT = EXAMPLES / "incident"

SURVEY = """(() => {
  const hasSize = ({ width, height }) => width + height > 0;
  const shown = (selector) =>
    [...document.querySelectorAll(selector)].filter((it) => hasSize(it.getBoundingClientRect()));
  const title = (it) => it.querySelector("title").textContent;
  const folded = [...document.querySelectorAll(".claim details")].every((it) => !it.open);
  document.querySelectorAll("details").forEach((it) => (it.open = true));
  return {
    heading: document.querySelector("h1").innerText,
    causes: shown(".node.cause").map(title),
    arrows: shown(".edge").map(title),
    spilling: shown(".node text")
      .filter((it) => it.getBBox().width > it.parentNode.querySelector("rect").getBBox().width)
      .map((it) => it.textContent),
    lines: shown("#cause-1 .claim:first-child polyline").length,
    folded,
    queries: shown("#cause-1 pre").map((it) => it.innerText),
    scripts: document.scripts.length,
    fetched: performance.getEntriesByType("resource").map((it) => it.name),
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
    dark: parseInt(getComputedStyle(document.body).backgroundColor.slice("rgb(".length)) < 128,
  };
})()"""


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_the_page_shows_the_answer_its_path_and_its_evidence(tab, tmp_path, width, scheme):
    page = tmp_path / "incident.html"
    command = [os.environ["TRACEWHY_BIN"], "explain", INCIDENT, "--json", "--html", page]
    answer = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    truth = json.loads((INCIDENT / "truth.json").read_text())

    tab.open(page, width, scheme)
    seen = tab.evaluate(SURVEY)

    hops = [f"{edge['from']} → {edge['to']}" for edge in truth["edges"]]
    assert sorted(seen.pop("arrows")) == sorted([*hops, "frontend → users"])
    assert seen == {
        "heading": answer["summary"],
        "causes": [fault["service"] for fault in truth["faults"]],
        "spilling": [],
        "lines": 2,
        "folded": True,
        "queries": [claim["sql"] for claim in answer["root_causes"][0]["evidence"]],
        "scripts": 0,
        "fetched": [],
        "overflow": 0,
        "dark": scheme == "dark",
    }


@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("explain baseline candidate", "get_stock"),
        ("blame candidate --task stock-002 --baseline baseline", "5 get_stock"),
    ],
)
def test_the_pages_of_agent_runs_mark_the_cause_and_fit(tab, tmp_path, arguments, cause, width):
    page = tmp_path / "agent.html"
    command = [os.environ["TRACEWHY_BIN"], *arguments.split(), "--json", "--html", page]
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=EXAMPLES / "agent")

    tab.open(page, width)
    seen = tab.evaluate(SURVEY)

    assert seen["heading"] == json.loads(done.stdout)["summary"]
    assert seen["causes"][0] == cause
    assert [seen[key] for key in ("spilling", "scripts", "fetched", "overflow")] == [[], 0, [], 0]


@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.parametrize(
    ("arguments", "marked"),
    [
        ("diff golden.md candidate.md", ["3 · altered", "4 · missing", "3 · altered"]),
        ("calibrate runbooks.jsonl", []),
    ],
)
def test_the_pages_of_workflows_mark_the_changes_and_fit(tab, tmp_path, arguments, marked, width):
    page = tmp_path / "workflow.html"
    flags = ["--no-model", "--html", page]
    command = [os.environ["TRACEWHY_BIN"], "workflow", *arguments.split(), *flags]
    done = subprocess.run(command, capture_output=True, text=True, cwd=EXAMPLES / "workflow")

    tab.open(page, width)
    seen = tab.evaluate(SURVEY)

    assert seen["heading"] == " ".join(done.stdout.split("\n\n")[0].split())
    assert seen["causes"] == marked
    assert [seen[key] for key in ("spilling", "scripts", "fetched", "overflow")] == [[], 0, [], 0]


@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.parametrize(("runs", "roots"), [("run.json", ["payment"]), (".", [])])
def test_the_pages_of_graded_runs_mark_the_root_and_fit(tab, tmp_path, runs, roots, width):
    page, case = tmp_path / "grade.html", EXAMPLES / "investigation"
    flags = ["--truth", case, "--json", "--html", page]
    command = [os.environ["TRACEWHY_BIN"], "rca", "grade", case / runs, *flags]
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE)

    tab.open(page, width)
    seen = tab.evaluate(SURVEY)

    assert (seen["heading"], seen["causes"]) == (json.loads(done.stdout)["summary"], roots)
    assert [seen[key] for key in ("spilling", "scripts", "fetched", "overflow")] == [[], 0, [], 0]
