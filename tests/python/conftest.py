import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).parents[2]
BINARY = os.environ.get("TRACEWHY_BIN", str(ROOT / "target/debug/tracewhy"))


@pytest.fixture(autouse=True)
def examples(tmp_path, monkeypatch):
    """Each test works in a copy of the examples, and its processes find the module."""
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))


def validate(document):
    """By its published schema, and also with no key that the schema lacks."""
    name = document["schema"].removeprefix("tracewhy.").replace("/", "-")
    schema = json.loads((ROOT / f"docs/reference/schemas/{name}.json").read_text())
    assert "warnings" in schema["required"]
    for part in [schema, *schema.get("$defs", {}).values()]:
        if "properties" in part:
            part["unevaluatedProperties"] = False
    jsonschema.Draft202012Validator(schema).validate(document)


@pytest.fixture
def printed():
    """The command's JSON, once it has passed its schema."""

    def run(line, *more):
        done = subprocess.run([BINARY, *line.split(), *more, "--json"], capture_output=True)
        assert done.returncode in (0, 1), done.stderr
        document = json.loads(done.stdout)
        validate(document)
        return document

    return run


@pytest.fixture
def pool():
    for name, fault in [("a", "NetworkDelay"), ("b", "CPUStress")]:
        shutil.copytree("incident", f"pool/{name}")
        injection = {"engine_config": [{"app": "payment", "chaos_type": fault}]}
        Path(f"pool/{name}/injection.json").write_text(json.dumps(injection))
    return Path("pool")


@pytest.fixture
def llm():
    """A scripted LLM server, which blames one service whatever it is asked."""
    evidence = [{"kind": "trace", "sql": "SELECT 1", "claim": "It is slow"}]
    cause = {"service": "payment", "fault_kind": "network_delay", "evidence": evidence}
    answer = {"root_causes": [cause], "propagation": []}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            message = {"role": "assistant", "content": json.dumps(answer)}
            body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]})
            self.send_response(200)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()
