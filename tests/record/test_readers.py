"""The bundled examples give the same answers after a trip through the recorder."""

import base64
import gzip
import itertools
import json
import re

from google.protobuf.json_format import Parse
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from .harness import JSON, ROOT, result

EXAMPLES = ROOT / "examples"
MESSAGES = {"traces": TracesData, "logs": LogsData, "metrics": MetricsData}
ID = re.compile(rb'("(?:traceId|spanId|parentSpanId)":")(\w+)')


def replay(recorder, path, signal):
    """Sends the requests as JSON and as protobuf in turn, and some as both."""
    lines = gzip.decompress(path.read_bytes()).splitlines()
    turns = itertools.cycle([(True, False), (False, True), (False, True), (True, True)])
    for line, (as_json, as_protobuf) in zip(lines, turns, strict=False):
        if as_json:
            assert recorder.post(line, JSON, f"/v1/{signal}").status == 200
        if as_protobuf:
            text = ID.sub(lambda it: it[1] + base64.b64encode(bytes.fromhex(it[2].decode())), line)
            message = Parse(text, MESSAGES[signal]()).SerializeToString()
            assert recorder.post(message, path=f"/v1/{signal}").status == 200


def test_an_incident(start, folder):
    case = EXAMPLES / "incident"
    for side in ("normal", "abnormal"):
        recorder = start(folder=folder / side)
        for signal in MESSAGES:
            replay(recorder, case / f"{side}_{signal}.jsonl.gz", signal)
        recorder.kill()
    at = ("--at", json.loads((case / "truth.json").read_text())["start"])
    for recorded, original in [
        ((folder / "normal", folder / "abnormal"), (case,)),
        ((folder, *at), (case, *at)),
    ]:
        found, expected = result("explain", *recorded), result("explain", *original)
        assert found["verdict"] == "worse"
        for key in ("root_causes", "propagation", "suspects"):
            assert found[key] == expected[key]


def test_the_runs_of_an_agent(start, folder):
    original, recorder = EXAMPLES / "agent/candidate", start()
    replay(recorder, original / "runs.jsonl.gz", "traces")
    recorder.kill()

    def blamed(runs):
        return [(run["id"], run["step"], run["region"]) for run in result("blame", runs)["runs"]]

    assert blamed(folder) == blamed(original) != []
