"""The three ways that work starts in a process: a request, a message, or the load schedule."""

import asyncio
import re
import time
import uuid
from collections.abc import Iterable

from opentelemetry import propagate
from opentelemetry.trace import SpanKind

from lab.faults import Kind
from lab.ledger import Outcome
from lab.runtime import spool
from lab.runtime.handler import EMPTY_BODY, messaging, visiting
from lab.runtime.process import Process
from lab.runtime.telemetry import Attributes
from lab.runtime.wire import HOST, Message
from lab.topology import Call, Endpoint

_POLL_SECONDS = 0.025

_RESPONSES = {
    Outcome.OK: (200, "OK", b'{"result": "done"}'),
    Outcome.EMPTY: (200, "OK", EMPTY_BODY),
    Outcome.FAILED: (500, "Internal Server Error", b'{"error": "internal"}'),
}


async def answer(process: Process, request: Message) -> Message:
    """Handle an HTTP request. A network delay falls on both sides of the server span."""
    service, headers = process.service, request.headers
    verb, path, _ = request.first_line.split()
    template = re.sub(r"/\d+", "/{id}", path)
    endpoint = service.endpoint(f"{verb} {template}")
    attributes: Attributes = {
        "http.request.method": verb,
        "http.route": service.generic_route or template,
        "url.path": path,
        "url.scheme": "http",
        "server.address": HOST,
        "server.port": process.ports[service.name],
    }
    name, parent = service.generic_route or endpoint.route, propagate.extract(headers)
    with visiting(process, headers["x-request-id"], float(headers["x-sent"])) as handler:
        await handler.suffer_delay(Kind.NETWORK_DELAY, part=0.5)
        with process.telemetry.span(name, SpanKind.SERVER, attributes, parent) as span:
            await handler.run(endpoint, span)
            status, reason, body = _RESPONSES[handler.visit.outcome]
            span.set_attribute("http.response.status_code", status)
        await handler.suffer_delay(Kind.NETWORK_DELAY, part=0.5)
    return Message(f"HTTP/1.1 {status} {reason}", {"x-sent": repr(time.time())}, body)


async def consume(process: Process, endpoint: Endpoint) -> None:
    """Handle a queue's messages as they come, concurrently, for ever."""
    queue = endpoint.route

    async def handle(headers: dict[str, str]) -> None:
        attributes, parent = messaging(queue, "process"), propagate.extract(headers)
        with (
            visiting(process, headers["x-request-id"], time.time()) as handler,
            process.telemetry.span(
                f"process {queue}", SpanKind.CONSUMER, attributes, parent
            ) as span,
        ):
            await handler.run(endpoint, span)

    async with asyncio.TaskGroup() as tasks:
        while True:
            for headers in spool.take(process.queue(queue)):
                tasks.create_task(handle(headers))
            await asyncio.sleep(_POLL_SECONDS)


async def generate(process: Process, arrivals: Iterable[tuple[float, str]]) -> None:
    """Send each user request at its time, whether or not earlier ones have been answered."""

    async def send(route: str) -> None:
        with visiting(process, uuid.uuid4().hex, time.time()) as handler:
            call = Call(process.topology.entry, route, needed=True)
            handler.visit.outcome = await handler.fan_out((call,))

    async with asyncio.TaskGroup() as tasks:
        for at, route in arrivals:
            await asyncio.sleep(at - time.time())
            tasks.create_task(send(route))
