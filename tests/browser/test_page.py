"""The pages of the bundled examples, as headless Chromium renders them.

Set TRACEWHY_BIN to the binary under test.
"""

import json
import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
INCIDENT = EXAMPLES / "incident"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--log-level=3",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
TIMEOUT_SECONDS = 120

# Run through the DevTools protocol, since the page's own policy allows no script.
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


class Tab:
    """One tab of a browser that speaks the DevTools protocol on its standard streams."""

    def __init__(self, browser):
        self.browser = browser
        self.session = {}
        self.events = set()
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.browser.stdin.write(json.dumps(request).encode() + b"\0")
        self.browser.stdin.flush()
        while "id" not in (reply := self.receive()):
            pass
        assert "result" in reply, reply
        return reply["result"]

    def receive(self):
        data = bytearray()
        while (byte := self.browser.stdout.read(1)) != b"\0":
            assert byte, "chromium stopped or timed out"
            data += byte
        message = json.loads(data)
        self.events.add(message.get("method"))
        return message

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while "Page.loadEventFired" not in self.events:
            self.receive()


@pytest.fixture
def tab(tmp_path):
    if CHROMIUM is None:
        pytest.skip("chromium is not on PATH")
    command = [CHROMIUM, *FLAGS, f"--user-data-dir={tmp_path / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")
    # Chromium reads the protocol from descriptor 3 and writes it to 4.
    shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh"]
    with subprocess.Popen(
        shell + command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as browser:
        watchdog = threading.Timer(TIMEOUT_SECONDS, browser.kill)
        watchdog.start()
        try:
            yield Tab(browser)
        finally:
            browser.terminate()
            browser.wait()
            watchdog.cancel()


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_the_page_shows_the_answer_its_path_and_its_evidence(tab, tmp_path, width, scheme):
    page = tmp_path / "incident.html"
    command = [os.environ["TRACEWHY_BIN"], "explain", INCIDENT, "--json", "--html", page]
    answer = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    truth = json.loads((INCIDENT / "truth.json").read_text())

    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    preference = {"name": "prefers-color-scheme", "value": scheme}
    tab.call("Emulation.setDeviceMetricsOverride", **screen)
    tab.call("Emulation.setEmulatedMedia", features=[preference])
    tab.open(page)
    seen = tab.call("Runtime.evaluate", expression=SURVEY, returnByValue=True)["result"]["value"]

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

    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    tab.call("Emulation.setDeviceMetricsOverride", **screen)
    tab.open(page)
    seen = tab.call("Runtime.evaluate", expression=SURVEY, returnByValue=True)["result"]["value"]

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

    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    tab.call("Emulation.setDeviceMetricsOverride", **screen)
    tab.open(page)
    seen = tab.call("Runtime.evaluate", expression=SURVEY, returnByValue=True)["result"]["value"]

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

    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    tab.call("Emulation.setDeviceMetricsOverride", **screen)
    tab.open(page)
    seen = tab.call("Runtime.evaluate", expression=SURVEY, returnByValue=True)["result"]["value"]

    assert (seen["heading"], seen["causes"]) == (json.loads(done.stdout)["summary"], roots)
    assert [seen[key] for key in ("spilling", "scripts", "fetched", "overflow")] == [[], 0, [], 0]
