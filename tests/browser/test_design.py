"""Every page has the same frame, fits and can be read: narrow and wide, light and dark.

Set TRACEWHY_SHOTS to a folder to keep a picture of each.
"""

import base64
import os
import shutil
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PROMPTS = "causal/prompts.csv --treatment prompt --outcome score"
LINES = {
    "regression": "explain agent/baseline agent/candidate",
    "runs": "explain agent/candidate",
    "incident": "explain incident",
    "blame": "blame agent/candidate --task stock-002 --baseline agent/baseline",
    "blame-all": "blame agent/candidate",
    "experiment": "experiment run refunds/plan.toml -o trials",
    "effect": f"causal effect {PROMPTS} --adjust length --by complexity --refute",
    "settings": "causal effect causal/settings.csv --treatment prompt,retries --outcome score "
    "--cost cost",
    "uplift": f"causal uplift {PROMPTS} --features complexity,length",
    "shap": "causal shap causal/settings.csv --features prompt,retries,difficulty",
    "paths": "causal paths agent/candidate",
    "discover": "causal discover causal/settings.csv --bootstrap 5",
    "diff": "workflow diff workflow/golden.md workflow/candidate.md --no-model",
    "calibrate": "workflow calibrate workflow/runbooks.jsonl --no-model",
    "label": "rca label incident",
    "grade": "rca grade investigation/run.json --truth investigation",
    "grades": "rca grade investigation --truth investigation",
    "bench": "rca bench incident --no-sql",
}

# Contrast is WCAG 2's ratio, between each text and the nearest background behind it.
SURVEY = """(() => {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((it) => ((it / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (it) => {
    const colour = getComputedStyle(it).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(it.parentElement) : colour;
  };
  const contrast = (it) => light(getComputedStyle(it).color) / light(behind(it));
  document.querySelectorAll("details").forEach((it) => (it.open = true));
  const texts = [...document.querySelectorAll("body *:not(svg *)")].filter((it) =>
    [...it.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim()));
  return {
    command: document.querySelector("header .kicker").textContent.split(" ")[1],
    answers: document.querySelectorAll("header h1").length,
    faint: texts.filter((it) => Math.max(contrast(it), 1 / contrast(it)) < 4.5)
      .map((it) => it.textContent),
    broken: document.body.innerText.match(/\\b(NaN|undefined|inf)\\b|\\{\\{/g),
    dead: [...document.querySelectorAll("a")].map((it) => it.getAttribute("href"))
      .filter((it) => it && !document.getElementById(it.slice(1))),
    scripts: document.scripts.length,
    fetched: performance.getEntriesByType("resource").length,
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
    dark: light(behind(document.body)) < 0.5,
  };
})()"""


@pytest.mark.parametrize("name", LINES)
def test_a_page(tab, tmp_path, name):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    words = [*LINES[name].split(), "--html", "page.html", "--markdown", "page.md"]
    assert subprocess.run([os.environ["TRACEWHY_BIN"], *words], cwd=tmp_path).returncode < 2
    assert (tmp_path / "page.md").read_text().startswith("## ")
    for width, scheme in [(1280, "light"), (1280, "dark"), (360, "light"), (360, "dark")]:
        tab.open(tmp_path / "page.html", width, scheme)
        if folder := os.environ.get("TRACEWHY_SHOTS"):
            picture = tab.call("Page.captureScreenshot", captureBeyondViewport=True)["data"]
            Path(folder, f"{name}-{width}-{scheme}.png").write_bytes(base64.b64decode(picture))
        assert tab.evaluate(SURVEY) == {
            "command": words[0],
            "answers": 1,
            "faint": [],
            "broken": None,
            "dead": [],
            "scripts": 0,
            "fetched": 0,
            "overflow": 0,
            "dark": scheme == "dark",
        }, (width, scheme)
