"""What the manual and the help show is true.

A `console` block is run, in a folder that has `examples` and is shared by the page's blocks. In
its output `…` stands for any text, and a last line such as `[exit 1]` gives the status. An `sh`
block has placeholders, so only its commands and flags are checked.
"""

import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from .pages import BINARY, IS_UPDATING, PAGES, ROOT, blocks, flags, helps, name

STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)


@pytest.fixture
def shell(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = [str(BINARY.parent), str(Path(sys.executable).parent), os.environ["PATH"]]
    variables = os.environ | {"PATH": os.pathsep.join(path), "PYTHONPATH": str(ROOT / "python")}

    def run(line):
        words = ["bash", "-o", "pipefail", "-c", line]
        done = subprocess.run(
            words,
            cwd=tmp_path,
            env=variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return done.stdout + (f"[exit {done.returncode}]\n" if done.returncode else "")

    return run


def fits(shown, printed):
    def status(text):
        return re.findall(r"^\[exit \d+\]$", text, re.M)

    pattern = ".*".join(re.escape(it) for it in re.sub(r"(?m)^ *…\n", "…", shown).split("…"))
    return status(shown) == status(printed) and re.fullmatch(pattern, printed, re.S)


@pytest.mark.parametrize("page", [it for it in PAGES if blocks(it, "console")], ids=name)
def test_a_session_prints_what_is_shown(page, shell):
    for block in blocks(page, "console"):
        assert block.startswith("$ ")
        for step in STEP.finditer(block):
            line, shown = step.groups()
            printed = shell(line)
            if IS_UPDATING and not fits(shown, printed):
                page.write_text(page.read_text().replace(step[0], f"$ {line}\n{printed}", 1))
            else:
                assert fits(shown, printed), f"$ {line}\n{printed}"


@pytest.mark.parametrize("page", [it for it in PAGES if blocks(it, "pycon")], ids=name)
def test_a_python_session_does_too(page, shell, tmp_path):
    (tmp_path / "session.txt").write_text("\n".join(blocks(page, "pycon")))
    assert shell("python3 -m doctest -o ELLIPSIS session.txt") == ""


def examples(text):
    shown = text.split("\nExamples:\n")[1].split("\n\n")[0]
    return [it.strip() for it in shown.replace("\\\n", "").splitlines()]


@pytest.mark.parametrize("command", helps())
def test_a_help_has_examples_and_those_on_bundled_files_run(command, shell):
    lines = examples(helps()[command])
    assert all(command in it for it in lines)
    for line in lines:
        if "examples/" in line and "--llm" not in line:
            assert not re.search(r"\[exit (?!1\])", printed := shell(line)), f"{line}\n{printed}"


def test_every_command_shown_has_its_flags():
    texts = [it for page in PAGES for kind in ("sh", "console") for it in blocks(page, kind)]
    lines = "\n".join(texts).replace("\\\n", "").splitlines()
    for line in lines + [it for text in helps().values() for it in examples(text)]:
        for call in re.findall(r"(?:^|[|$(] ?)(tracewhy [^|#>)]*)", line):
            command = max((it for it in helps() if call.startswith(it)), key=len)
            assert "\nCommands:" not in helps()[command] or "-" in call, line
            used = re.findall(r" (--[\w-]+)", call.split(" -- ")[0])
            assert set(used) <= set(flags(helps()[command])), line


def test_every_flag_in_prose_exists():
    known = {flag for text in helps().values() for flag in flags(text)}
    for page in PAGES:
        if page.name not in ("lab.md", "results.md"):
            assert set(re.findall(r"`(--[\w-]+)", page.read_text())) <= known, page


def test_a_flag_takes_one_kind_of_value_everywhere():
    kinds = defaultdict(set)
    for text in helps().values():
        for flag, value in flags(text).items():
            # In a table of runs, a field is a column.
            kinds[flag].add(value.removesuffix("S").replace("FIELD", "COLUMN"))
    # `causal` has one outcome, so there --lower-is-better needs no name.
    mixed = [flag for flag, values in kinds.items() if len(values) > 1]
    assert mixed == ["--lower-is-better", "--output"]


def anchors(page):
    text = re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


def test_links_lead_somewhere_and_to_every_page():
    reached = {ROOT / "README.md"}
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), f"{name(page)}: {file}"
            assert not anchor or anchor in anchors(target), f"{name(page)}: {file}#{anchor}"
            reached.add(target)
    assert set(PAGES) <= reached


def test_pages_that_the_code_names_exist():
    sources = [*ROOT.glob("crates/*/src/**/*.rs"), *ROOT.glob("python/**/*.py")]
    named = {it for file in sources for it in re.findall(r"docs/[\w/-]+\.md", file.read_text())}
    assert named and named <= set(map(name, PAGES))
