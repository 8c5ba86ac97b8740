import json
import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).parents[2]
BINARY = os.environ.get("TRACEWHY_BIN", str(ROOT / "target/debug/tracewhy"))


@pytest.fixture(autouse=True)
def workplace(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    """Each test works in a copy of the examples, with the usual umask and its own TMPDIR."""
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    (tmp_path / "tmp").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    umask = os.umask(0o022)
    yield
    os.umask(umask)


def run(line: str, *more: str, status: int = 0, **given: Any) -> subprocess.CompletedProcess[str]:
    given = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **given}
    done = subprocess.run([BINARY, *line.split(), *more], text=True, **given)
    assert done.returncode == status, done.stderr
    return done


@dataclass
class Endpoint:
    """An LLM server that gives one reply to everything, and keeps what it was sent."""

    url: str
    reply: Any
    requests: list[str]


@pytest.fixture
def llm() -> Iterator[Endpoint]:
    endpoint = Endpoint("", {}, [])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            endpoint.requests.append(self.rfile.read(int(self.headers["content-length"])).decode())
            message = {"role": "assistant", "content": json.dumps(endpoint.reply)}
            body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]})
            self.send_response(200)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        endpoint.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever).start()
        yield endpoint
        server.shutdown()
