"""A running recorder, requests for it, and ways to read what it stored."""

import gzip
import json
import os
import re
import signal
import socket
import subprocess
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from lab.otlp import otlp_json

ROOT = Path(__file__).parents[2]
BINARY = os.environ.get("TRACEWHY_BIN", str(ROOT / "target/debug/tracewhy"))
PROTOBUF, JSON = "application/x-protobuf", "application/json"
HOST = "127.0.0.1"
# Only a test that has already failed waits this long.
PATIENCE = 120
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


class Recorder:
    def __init__(self, folder, *flags, **popen):
        listen = () if "--listen" in flags else ("--listen", "0")
        command = [BINARY, "record", "-o", folder, *listen, *flags]
        self.process = subprocess.Popen(command, **PIPES, **popen)
        self.said = ""
        while not (found := re.search(r"listening: http://\S+:(\d+)", self.said)):
            line = self.process.stderr.readline()
            assert line, self.said
            self.said += line
        self.port = int(found[1])

    def connect(self, host=HOST):
        return HTTPConnection(host, self.port, timeout=PATIENCE)

    def socket(self):
        return socket.create_connection((HOST, self.port), PATIENCE)

    def post(self, body, kind=PROTOBUF, path="/v1/traces", headers=(), host=HOST, method="POST"):
        with closing(self.connect(host)) as connection:
            return send(connection, body, kind, path, headers, method)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.finish()

    def finish(self):
        """Its summary. Not by `communicate`, which would miss what is already buffered."""
        status = self.process.wait(PATIENCE)
        if self.process.stdin:
            self.process.stdin.close()
        output = self.process.stdout.read()
        self.said += self.process.stderr.read()
        assert status == 0, self.said
        return json.loads(output) if "--json" in self.process.args else output

    def kill(self):
        with self.process:
            self.process.kill()


def send(connection, body, kind=PROTOBUF, path="/v1/traces", headers=(), method="POST"):
    connection.request(method, path, body, {"Content-Type": kind, **dict(headers)})
    response = connection.getresponse()
    response.body = response.read()
    return response


def traces(numbers, padding=b""):
    """A span for each number, which is also its id and its trace's."""
    request = ExportTraceServiceRequest()
    resource = request.resource_spans.add()
    resource.resource.attributes.add(key="service.name").value.string_value = "shop"
    spans = resource.scope_spans.add().spans
    for number in numbers:
        start = 1_700_000_000 * 10**9 + number * 10**6
        spans.add(
            trace_id=number.to_bytes(16),
            span_id=number.to_bytes(8),
            name="GET /",
            start_time_unix_nano=start,
            end_time_unix_nano=start + 1000,
        )
    if padding:
        spans[0].attributes.add(key="padding").value.bytes_value = padding
    return request


def body(numbers, kind=PROTOBUF, padding=b""):
    request = traces(numbers, padding)
    return json.dumps(otlp_json(request)).encode() if kind == JSON else request.SerializeToString()


def run(*arguments, **options):
    return subprocess.run([BINARY, *arguments], **PIPES, timeout=PATIENCE, **options)


def result(*arguments):
    done = run(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def stored(folder):
    """The numbers of the spans that `sql` finds, and its warnings about the files."""
    query = "SELECT span_id FROM normal_traces UNION ALL SELECT span_id FROM abnormal_traces"
    table = result("sql", folder, "-c", query)
    numbers = sorted(int(row["span_id"], 16) for row in table["rows"])
    return numbers, [warning for warning in table["warnings"] if str(folder) in warning]


def assert_closed(folder):
    """Every file is sound for a reader that knows nothing of tracewhy."""
    for path in folder.iterdir():
        assert path.name == "recording.json" or gzip.decompress(path.read_bytes())


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
