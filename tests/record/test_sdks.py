"""The real SDKs, set up by nothing but the variables that `record` gives them."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from .harness import result, run

HERE = Path(__file__).parent
PYTHON, NODE = (sys.executable, HERE / "python_app.py"), ("node", HERE / "node/app.js")
QUERY = """
SELECT (SELECT sum("attr.order"::INT) FROM normal_traces WHERE span_name = 'checkout') AS orders,
    (SELECT count(*) FROM normal_logs WHERE message LIKE 'paid%') AS lines,
    (SELECT max(value) FROM normal_metrics_sum WHERE metric = 'orders') AS counted
"""


@pytest.mark.parametrize(
    ("app", "protocol", "compression"),
    [
        (PYTHON, "http", None),
        (PYTHON, "grpc", "gzip"),
        (NODE, "http", "gzip"),
        (NODE, "proto", None),
        (NODE, "grpc", None),
    ],
    ids=["python-http", "python-grpc", "node-json", "node-protobuf", "node-grpc"],
)
def test_all_three_signals_arrive(folder, app, protocol, compression):
    if app is NODE and not (shutil.which("node") and (HERE / "node/node_modules").exists()):
        pytest.skip("scripts/test installs the Node SDK where there is node")
    environment = {key: value for key, value in os.environ.items() if "OTEL_" not in key}
    if compression:
        environment["OTEL_EXPORTER_OTLP_COMPRESSION"] = compression
    done = run("record", "-o", folder, "--", *app, protocol, env=environment)
    assert done.returncode == 0 and "warning" not in done.stderr, done.stderr
    assert "Recorded 20 spans, 20 log records" in done.stderr
    (row,) = result("sql", folder, "-c", QUERY)["rows"]
    assert row == {"orders": sum(range(20)), "lines": 20, "counted": 20}
