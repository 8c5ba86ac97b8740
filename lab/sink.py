"""A tiny OTLP/HTTP receiver: protobuf in, OTLP JSON out."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue
from typing import Any, Self

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from lab.runtime.wire import HOST

Json = dict[str, Any]
Exports = dict[str, list[Json]]
"""Export requests in OTLP JSON, by signal."""

_REQUESTS: dict[str, type[Message]] = {
    "traces": ExportTraceServiceRequest,
    "logs": ExportLogsServiceRequest,
    "metrics": ExportMetricsServiceRequest,
}
_ID_KEYS = {"traceId", "spanId", "parentSpanId"}


class Sink:
    """A context manager that listens on an ephemeral loopback port."""

    def __init__(self) -> None:
        received: SimpleQueue[tuple[str, bytes]] = SimpleQueue()

        class Receiver(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def handle(self) -> None:
                try:
                    super().handle()
                except ConnectionError:
                    self.close_connection = True

            def do_POST(self) -> None:
                length = int(self.headers.get("content-length", 0))
                signal, body = self.path.removeprefix("/v1/"), self.rfile.read(length)
                # A sender that is killed can leave half a request.
                if signal in _REQUESTS and len(body) == length:
                    received.put((signal, body))
                self.send_response_only(200 if signal in _REQUESTS else 404)
                self.send_header("content-type", "application/x-protobuf")
                self.send_header("content-length", "0")
                self.end_headers()

        self._received = received
        self._server = ThreadingHTTPServer((HOST, 0), Receiver)
        # Every process connects at about the same moment, once for each signal.
        self._server.socket.listen(128)
        self.url = f"http://{HOST}:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def take(self) -> Exports:
        """Everything received since the last call. Decoding waits until now, between cases."""
        exports: Exports = {signal: [] for signal in _REQUESTS}
        while not self._received.empty():
            signal, body = self._received.get()
            exports[signal].append(otlp_json(_REQUESTS[signal].FromString(body)))
        return exports


def otlp_json(request: Message) -> Json:
    document = MessageToDict(request, use_integers_for_enums=True)
    _hex_ids(document)
    return document


def _hex_ids(node: Json) -> None:
    """OTLP JSON writes ids in hex, where protobuf's own JSON has base64."""
    for key, value in node.items():
        if key in _ID_KEYS:
            node[key] = base64.b64decode(value).hex()
        elif isinstance(value, list) and key != "attributes":
            for item in value:
                if isinstance(item, dict):
                    _hex_ids(item)
