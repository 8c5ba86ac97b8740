"""Measures `record` under load, beside a plain Python receiver that also syncs each request."""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from random import Random

import grpc
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from evals.tool import BINARY, tracewhy
from lab.otlp import otlp_json

HOST = "127.0.0.1"
TARGET = 50_000
# The SDKs' default batch.
BATCH = 512
SENDERS = 8
EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
CONTENT_TYPES = {"protobuf": "application/x-protobuf", "JSON": "application/json"}
# The half of each trace id that a request replaces by its own number.
SERIAL = b"[serial]"


def batch(wire: str) -> Callable[[int], bytes]:
    """Numbered requests of HTTP server spans, eight to a trace, with eight attributes each."""
    rng, request = Random(1), ExportTraceServiceRequest()
    resource = request.resource_spans.add()
    resource.resource.attributes.add(key="service.name").value.string_value = "shop"
    spans = resource.scope_spans.add().spans
    for index in range(BATCH):
        if index % 8 == 0:
            trace, parent = SERIAL + rng.randbytes(8), b""
        route, start = f"/route-{rng.randrange(20)}", 17 * 10**17 + rng.randrange(10**10)
        span = spans.add(trace_id=trace, span_id=rng.randbytes(8), parent_span_id=parent)
        span.name, span.kind, parent = f"GET {route}", span.SPAN_KIND_SERVER, span.span_id
        span.start_time_unix_nano, span.end_time_unix_nano = start, start + rng.randrange(10**8)
        for key, text in {
            "http.request.method": "GET",
            "http.route": route,
            "url.path": f"{route}/{rng.randrange(10**6)}",
            "url.scheme": "http",
            "server.address": "shop.internal",
            "session.id": rng.randbytes(8).hex(),
        }.items():
            span.attributes.add(key=key).value.string_value = text
        for key, number in {"server.port": 8080, "http.response.status_code": 200}.items():
            span.attributes.add(key=key).value.int_value = number
    if wire == "JSON":
        line = json.dumps(otlp_json(request), separators=(",", ":")).encode()
        return lambda number: line.replace(SERIAL.hex().encode(), b"%016x" % number)
    message = request.SerializeToString()
    return lambda number: message.replace(SERIAL, number.to_bytes(len(SERIAL)))


@contextmanager
def sender(wire: str, port: int) -> Iterator[Callable[[bytes], object]]:
    if wire == "gRPC":
        with grpc.insecure_channel(f"{HOST}:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
            yield channel.unary_unary(EXPORT)
        return

    def post(body: bytes) -> None:
        connection.request("POST", "/v1/traces", body, {"Content-Type": CONTENT_TYPES[wire]})
        with connection.getresponse() as response:
            if (answer := response.read()) and response.status != 200:
                raise RuntimeError(f"refused with {response.status}: {answer!r}")

    with closing(HTTPConnection(HOST, port)) as connection:
        yield post


def load(wire: str, port: int, seconds: float, rate: float, numbers: Iterator[int]) -> int:
    """Sends for some seconds, no faster than `rate`, and returns the spans acknowledged."""
    request, turns, start = batch(wire), itertools.count(), time.monotonic()

    def send(_: int) -> int:
        with sender(wire, port) as export:
            sent = 0
            while (
                max(due := start + next(turns) * BATCH / rate, time.monotonic()) < start + seconds
            ):
                time.sleep(max(0, due - time.monotonic()))
                export(request(next(numbers)))
                sent += BATCH
            return sent

    with ThreadPoolExecutor(SENDERS) as pool:
        return sum(pool.map(send, range(SENDERS)))


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def measure(name: str, wire: str, seconds: float, rate: float = float("inf")) -> None:
    """Memory is flat if its peak after the first quarter is its peak at the end."""
    with tempfile.TemporaryDirectory() as folder:
        command = [BINARY, "record", "--listen", "0", "-o", folder]
        if name == "Python":
            command = [sys.executable, "-m", "evals.record", "--peer", folder]
        server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        try:
            assert server.stderr is not None
            port = int(re.findall(rb":(\d+)", server.stderr.readline())[0])
            numbers, start = itertools.count(1), time.monotonic()
            spans, peaks = 0, []
            for share in (0.25, 0.75):
                spans += load(wire, port, seconds * share, rate, numbers)
                peaks.append(peak_megabytes(server.pid))
            elapsed = time.monotonic() - start
        finally:
            server.terminate()
            usage = os.wait4(server.pid, 0)[2]
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        if name == "tracewhy" and rate == TARGET:
            check_read_back(folder, spans)
    pace = "paced" if rate == TARGET else "flat out"
    print(
        f"{name:<9}{wire:<9}{pace:<9}{spans / elapsed:>9,.0f} spans/s "
        f"{spans / (usage.ru_utime + usage.ru_stime):>9,.0f} a CPU-second "
        f"{peaks[0]:4.0f} then {peaks[1]:3.0f} MB {size / spans:4.0f} bytes a span",
        flush=True,
    )


def check_read_back(folder: str, spans: int) -> None:
    query = "SELECT (SELECT count(*) FROM normal_traces) + count(*) AS n FROM abnormal_traces"
    if (found := tracewhy("sql", folder, "-c", query)["rows"][0]["n"]) != spans:
        raise RuntimeError(f"{spans} spans were acknowledged, and {found} read back")


def serve_as_peer(folder: Path) -> None:
    """Decodes each request, appends it uncompressed, and syncs."""
    file = os.open(folder / "traces", os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    class Receiver(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            is_json = self.headers["Content-Type"] == CONTENT_TYPES["JSON"]
            (json.loads if is_json else ExportTraceServiceRequest.FromString)(body)
            os.write(file, len(body).to_bytes(4) + body)
            os.fdatasync(file)
            self.send_response_only(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

    server = ThreadingHTTPServer((HOST, 0), Receiver)
    print(f"listening on :{server.server_port}", file=sys.stderr, flush=True)
    server.serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=40, help="of the paced run")
    parser.add_argument("--peer", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        serve_as_peer(arguments.peer)
    measure("tracewhy", "protobuf", arguments.seconds, TARGET)
    for wire in CONTENT_TYPES:
        for name in ("tracewhy", "Python"):
            measure(name, wire, arguments.seconds / 5)
    measure("tracewhy", "gRPC", arguments.seconds / 5)


if __name__ == "__main__":
    main()
