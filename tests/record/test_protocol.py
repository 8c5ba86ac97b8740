"""What the receiver takes, what it refuses, and how it answers."""

import gzip
import json
import resource
import select
import signal
import socket
import zlib
from contextlib import ExitStack, closing

import grpc
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from lab.otlp import otlp_json

from .harness import (
    HOST,
    JSON,
    PATIENCE,
    PROTOBUF,
    assert_closed,
    body,
    run,
    send,
    stored,
    traces,
)

EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
GZIP = {"Content-Encoding": "gzip"}
HEAD = b"POST /v1/traces HTTP/1.1\r\nHost: x\r\nContent-Type: application/x-protobuf\r\n"
LOGS = {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"timeUnixNano": f"{17 * 10**17}"}]}]}]}


def call(recorder, message, method=EXPORT, compression=None):
    options = [("grpc.enable_http_proxy", 0)]
    with grpc.insecure_channel(f"{HOST}:{recorder.port}", options, compression) as channel:
        return channel.unary_unary(method)(message, timeout=PATIENCE)


def test_every_encoding_is_taken_on_one_connection_and_a_retry_counts_once(start, folder):
    recorder = start("--json")
    with closing(recorder.connect()) as connection:
        connection.connect()
        first = connection.sock
        for kind, base, answer in ((PROTOBUF, 10, b""), (JSON, 20, b"{}")):
            chunked = body([base + 4], kind)
            for content, headers in (
                (body([base + 1], kind), {}),
                (body([base + 1], kind), {"Content-Type": f"{kind.upper()}; charset=utf-8"}),
                (gzip.compress(body([base + 2], kind)), GZIP),
                (zlib.compress(body([base + 3], kind)), {"Content-Encoding": "deflate"}),
                (iter([chunked[:9], chunked[9:]]), {}),
                (answer, {}),
            ):
                response = send(connection, content, kind, headers=headers)
                assert (response.status, response.body) == (200, answer)
                assert response.headers["Content-Type"] == kind
        assert connection.sock is first
    assert call(recorder, body([11, 21, 31])) == b""
    assert call(recorder, body([32], padding=b"x" * 999), compression=grpc.Compression.Gzip) == b""
    expected = [11, 12, 13, 14, 21, 22, 23, 24, 31, 32]
    assert stored(folder) == (expected, [])
    summary = recorder.stop()
    assert (summary["schema"], summary["warnings"]) == ("tracewhy.record/1", [])
    assert (summary["spans"], summary["requests"], summary["refused"]) == (14, 12, {})
    assert_closed(folder)


def test_extra_slashes_are_ignored_and_the_method_is_named(start):
    recorder = start()
    for path in ("//v1/traces", "/v1/traces/", "/v1/traces?from=test"):
        assert recorder.post(body([1]), path=path).status == 200, path
    assert recorder.post(b"", method="GET").headers["Allow"] == "POST"


def test_bad_requests_are_refused_and_never_stored(start, folder):
    recorder = start("--json", "--max-request", "100KB")
    sound, big = body([1]), body([1], padding=bytes(3_000_000))
    for status, content, options in [
        (400, b"not protobuf", {}),
        (400, sound[:-3], {}),
        (400, body([1], JSON), {}),
        (400, body([0]), {}),
        (400, sound, {"path": "/v1/logs"}),
        (400, sound, {"path": "/v1/metrics"}),
        (400, sound, {"headers": GZIP}),
        (400, gzip.compress(sound)[:-4], {"headers": GZIP}),
        *((400, text, {"kind": JSON}) for text in (sound, b"", b"[]", b"[" * 9999, b"\xff")),
        (400, body([1], JSON)[:-1], {"kind": JSON}),
        (400, body([1], JSON) * 2, {"kind": JSON}),
        (400, b'{"resourceSpans": [7]}', {"kind": JSON}),
        (400, json.dumps(LOGS), {"kind": JSON}),
        (403, body([1], JSON), {"kind": JSON, "headers": {"Origin": "https://example.com"}}),
        (403, b"", {"method": "OPTIONS", "headers": {"Origin": "https://example.com"}}),
        (404, sound, {"path": "/"}),
        (404, sound, {"path": EXPORT}),
        (405, b"", {"method": "GET"}),
        (413, big, {}),
        (413, iter([big]), {}),
        (413, gzip.compress(big), {"headers": GZIP}),
        (415, body([1], JSON), {"kind": "text/plain"}),
        (415, sound, {"headers": {"Content-Encoding": "br"}}),
    ]:
        response = recorder.post(content, **options)
        assert response.status == status, (content, options, response.body)
        assert not {"Retry-After", "Access-Control-Allow-Origin"} & set(response.headers)
        if options.get("kind") == JSON:
            assert json.loads(response.body)["message"]
        else:
            assert Status.FromString(response.body).message
    for code, arguments in [
        (grpc.StatusCode.INVALID_ARGUMENT, (b"not protobuf",)),
        (grpc.StatusCode.UNIMPLEMENTED, (sound, "/other.Service/Export")),
        (grpc.StatusCode.UNIMPLEMENTED, (sound, "/v1/traces")),
        (grpc.StatusCode.RESOURCE_EXHAUSTED, (big,)),
        (grpc.StatusCode.RESOURCE_EXHAUSTED, (big, EXPORT, grpc.Compression.Gzip)),
    ]:
        with pytest.raises(grpc.RpcError) as refusal:
            call(recorder, *arguments)
        assert refusal.value.code() == code
        details = dict(refusal.value.trailing_metadata())["grpc-status-details-bin"]
        assert not Status.FromString(details).details, "a RetryInfo would make it retryable"
    with recorder.socket() as noise:
        noise.sendall(b"\x16\x03\x01 not HTTP\r\n\r\n")
        assert b" 400 " in noise.recv(99)
    assert recorder.post(body([2])).status == 200
    summary = recorder.stop()
    assert (summary["requests"], summary["refused"]["too_large"]) == (1, 5)
    assert len(summary["warnings"]) == len(summary["refused"])
    assert stored(folder) == ([2], [])


def test_a_damaged_record_among_sound_ones_is_a_partial_success(start, folder):
    recorder, request = start(), traces([1, 0])
    binary = request.SerializeToString()
    for answer in (recorder.post(binary).body, call(recorder, binary)):
        assert ExportTraceServiceResponse.FromString(answer).partial_success.rejected_spans == 1
    partial = json.loads(recorder.post(json.dumps(otlp_json(request)), JSON).body)
    assert partial["partialSuccess"]["rejectedSpans"] == "1"
    assert "span 2: the trace id" in partial["partialSuccess"]["errorMessage"]
    assert "skip 3 damaged records" in recorder.stop()
    assert stored(folder)[0] == [1]


def test_more_stalled_connections_than_it_can_keep_do_not_shut_a_sender_out(start, folder):
    recorder = start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    with ExitStack() as stack:
        for stall in [b"", HEAD[:20], HEAD + b"Content-Length: 9999999\r\n\r\n\n"] * 40:
            stack.enter_context(recorder.socket()).sendall(stall)
        assert recorder.post(body([1])).status == 200
        assert "1 span" in recorder.stop()
    assert stored(folder) == ([1], [])


def test_a_stalled_body_gives_up_its_memory_when_that_runs_short(start):
    recorder = start()
    with recorder.socket() as one, recorder.socket() as other:
        for stalled in (one, other):
            stalled.sendall(HEAD + b"Content-Length: 20000000\r\n\r\n" + bytes(19_000_000))
        assert recorder.post(body([1])).status == 200
        ready, _, _ = select.select([one, other], [], [], PATIENCE)
        assert b" 503 " in ready[0].recv(99)


def test_localhost_works_in_both_families(start, tmp_path):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("the machine has no IPv6")
    assert start().post(body([1]), host="::1").status == 200
    with socket.create_server(("::1", 0), family=socket.AF_INET6) as taken:
        done = run("record", "-o", tmp_path, "--listen", str(taken.getsockname()[1]))
    assert done.returncode == 3


def test_listening_beyond_loopback_warns(start):
    recorder = start("--json", "--listen", "0.0.0.0:0")
    assert "not a loopback address" in recorder.said
    summary = recorder.stop()
    assert summary["endpoints"] == [f"http://{HOST}:{recorder.port}"]
    assert "not a loopback address" in summary["warnings"][0]


def test_the_endpoints_are_published_while_it_runs(start, folder):
    recorder = start("--listen", "0", "--listen", f"{HOST}:0")
    published = json.loads((folder / "endpoints.json").read_text())
    assert published["pid"] == recorder.process.pid
    assert len(set(published["endpoints"])) == 2
    for number, url in enumerate(published["endpoints"], 1):
        assert url in recorder.said
        recorder.port = int(url.rpartition(":")[2])
        assert recorder.post(body([number])).status == 200
    assert recorder.post(json.dumps(LOGS), JSON, "/v1/logs").status == 200
    summary = recorder.stop(signal.SIGINT)
    assert summary.startswith("Recorded 2 spans, 1 log record and 0 metric samples")
    assert summary.endswith(f"Next: tracewhy explain {folder}\n")
    assert "warning" not in recorder.said
    assert_closed(folder)


def test_what_keeps_it_from_starting_is_named(start, folder, tmp_path):
    recorder, other = start(), tmp_path / "other"
    for name, schema in (("newer", "tracewhy.recording/2"), ("foreign", "other")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "recording.json").write_text(json.dumps({"schema": schema}))
    for status, words, output, *flags in [
        (3, f"{HOST}:{recorder.port}", other, "--listen", str(recorder.port)),
        (3, "another recorder", folder, "--listen", "0"),
        (2, "cannot record there", folder / "recording.json", "--listen", "0"),
        (2, "tracewhy.recording/2", tmp_path / "newer", "--listen", "0"),
        (2, "not the manifest", tmp_path / "foreign", "--listen", "0"),
        (2, "128 MiB", other, "--listen", "0", "--max-request", "1GB"),
        (2, "cannot run", tmp_path / "unused", "--", tmp_path / "absent"),
    ]:
        done = run("record", "-o", output, *flags)
        assert done.returncode == status and words in done.stderr and "hint: " in done.stderr
    assert not other.exists()
    assert (folder / "endpoints.json").exists()
    assert recorder.post(body([1])).status == 200
