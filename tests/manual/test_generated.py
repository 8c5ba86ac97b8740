"""The generated pages are those of this build. `scripts/manual` writes them anew."""

import inspect
import json
import re

import tracewhy

from .pages import IS_UPDATING, REFERENCE, ROOT, declared, helps

NOTICE = "<!-- Written by scripts/manual. Change the source, and not this page. -->"
RUST = {
    "tracewhy": "lib.rs",
    "tracewhy::causal": "causal/mod.rs",
    "tracewhy::experiment": "experiment.rs",
    "tracewhy::rca": "rca/mod.rs",
    "tracewhy::workflow": "workflow/mod.rs",
}


def check(name, text):
    path = REFERENCE / name
    if IS_UPDATING:
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    assert path.read_text() == text, "run scripts/manual, and see that nothing released has gone"


def page(title, *parts):
    return "\n\n".join([NOTICE, f"# {title}", *parts]) + "\n"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def coded(names):
    return ", ".join(f"`{it}`" for it in names)


def test_commands():
    parts = [f"## {name}\n\n```text\n{text.rstrip()}\n```" for name, text in helps().items()]
    opening = "This is each command's `--help`. [Conventions](conventions.md) has what they share."
    check("commands.md", page("Commands", opening, *parts))


def test_schemas():
    rows, files = [], set()
    for schema in declared()["documents"]:
        file = schema["title"].removeprefix("tracewhy.").replace("/", "-") + ".json"
        check(f"schemas/{file}", json.dumps(schema, indent=1, ensure_ascii=False) + "\n")
        rows.append([schema["$comment"], f"[`{schema['title']}`](schemas/{file})"])
        files.add(file)
    assert files == {it.name for it in (REFERENCE / "schemas").iterdir()}
    opening = (
        "`--json` prints one document, whose `schema` names its JSON Schema. Every document has\n"
        "`warnings`. A later release may add keys, and values to a list such as the kinds of fault."
    )
    check("json.md", page("JSON", opening, table(["Printed by", "Schema"], rows)))


def python_names(module):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.isfunction(value) or value is tracewhy.Llm:
            bare = inspect.Signature(
                it.replace(annotation=it.empty, default=it.empty)
                for it in inspect.signature(value).parameters.values()
            )
            yield f"- `{module.__name__}.{name}{bare}`"
        elif inspect.isclass(value):
            members = sorted(it for it in vars(value) if not it.startswith("_"))
            yield f"- `{module.__name__}.{name}`" + (f", with {coded(members)}" if members else "")
        else:
            yield from python_names(value)


def rust_names(file):
    source = (ROOT / "crates/tracewhy/src" / file).read_text()
    names = re.findall(r"^pub (?:fn|struct|enum|trait|const|type) (\w+)", source, re.M)
    for used in re.findall(r"^pub use ([^;]+);", source, re.M):
        assert "*" not in used, f"{file} exports more than it lists"
        names += re.findall(r"(\w+)\s*(?:[,}]|$)", used)
    return sorted(names)


def test_api():
    rows = []
    for module, file in RUST.items():
        names = rust_names(file)
        functions = [it for it in names if it.islower()]
        rows.append([f"`{module}`", coded(functions), coded(sorted({*names} - {*functions}))])
    source = (ROOT / "crates/tracewhy/src/lib.rs").read_text()
    modules = re.findall(r"(?<!hidden\)\]\n)^pub mod (\w+)", source, re.M)
    assert [f"tracewhy::{it}" for it in modules] == list(RUST)[1:]
    text = page(
        "Python and Rust",
        "These names are the whole [public API](compatibility.md).",
        "## Python",
        "Each keyword is a [flag](commands.md). The [guide](../guides/python.md) shows them.",
        "\n".join(python_names(tracewhy)),
        "## Rust",
        "`cargo doc --open` has a tour, and each field. Start options from `default()` or `new`.",
        table(["Module", "Functions", "Types"], rows),
    )
    check("api.md", text)
