"""ARCHITECTURE.md is true of the crates, and they use what they depend on."""

import re
import tomllib

import pytest

from .pages import ROOT

CRATES = sorted(ROOT.glob("crates/*"))


def manifest(crate):
    return tomllib.loads((crate / "Cargo.toml").read_text())


def dependencies(crate, kind="dependencies"):
    tables = [manifest(crate), *manifest(crate).get("target", {}).values()]
    return {name for it in tables for name in it.get(kind, {})}


def test_the_table_has_each_crate_with_what_it_uses_below_it():
    text = (ROOT / "ARCHITECTURE.md").read_text()
    rows = re.findall(r"^\| `([\w-]+)` \|.*\|([^|]*)\|$", text, re.M)
    order = [name for name, _ in rows]
    assert sorted(order) == sorted(it.name.removeprefix("tracewhy-") for it in CRATES)
    for crate in CRATES:
        place = order.index(crate.name.removeprefix("tracewhy-"))
        used = {it.removeprefix("tracewhy-") for it in dependencies(crate) if "tracewhy" in it}
        assert used == set(re.findall(r"`(\w+)`", rows[place][1])), crate.name
        assert used <= set(order[place + 1 :]), crate.name


@pytest.mark.parametrize(
    "name",
    [
        "model",
        "stats",
        "causal",
        "workflow",
        "agents",
        "blame",
        "services",
        "verify",
        "report",
        "explain",
        "rca",
    ],
)
def test_the_core_touches_no_file_process_or_socket(name):
    for file in (ROOT / f"crates/tracewhy-{name}/src").rglob("*.rs"):
        if "rca/src/cases/" in file.as_posix():
            continue  # It keeps the folders of cases and benchmarks.
        source = file.read_text().split("#[cfg(test)]")[0]
        assert not re.search(r"std::(fs|net|process)\b|\be?println!", source), file


@pytest.mark.parametrize("crate", CRATES, ids=lambda it: it.name)
def test_no_dependency_is_unused(crate):
    for kind, pattern in [("dependencies", "src/**/*.rs"), ("dev-dependencies", "**/*.rs")]:
        source = "".join(it.read_text() for it in crate.glob(pattern))
        for shared in re.findall(r'#\[path = "(?:\.\./)+(tracewhy-[^"]+)"', source):
            source += (crate.parent / shared).read_text()
        names = {it.replace("-", "_") for it in dependencies(crate, kind)}
        assert {it for it in names if not re.search(rf"\b{it}(::|;)", source)} == set()
