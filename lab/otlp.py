"""Export requests as OTLP JSON."""

import base64
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

Json = dict[str, Any]
Exports = dict[str, list[Json]]
"""Export requests in OTLP JSON, by signal."""

_ID_KEYS = {"traceId", "spanId", "parentSpanId"}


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
