"""Runs an endpoint's steps for one request, writing telemetry and, apart from it, the ledger."""

import asyncio
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import propagate
from opentelemetry.trace import Span, SpanKind

from lab import ledger
from lab.faults import Kind
from lab.ledger import Attempt, Exchange, Outcome, Visit
from lab.runtime import database, spool
from lab.runtime.injector import Interval, time_lost
from lab.runtime.process import Process
from lab.runtime.telemetry import Attributes, mark_failed
from lab.runtime.wire import HOST, Message
from lab.topology import Call, Endpoint, Log, Maybe, Method, Parallel, Publish, Query, Step, Work

EMPTY_BODY = b'{"result": null}'

_FAULT_JITTER = 0.1


class _HandlerError(Exception):
    """An exception in a handler, under the name that the telemetry gives it."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


class _NothingFoundError(Exception):
    """A look-up or a needed call came back empty, so the rest of the request is skipped."""


class Handler:
    """The state of one visit."""

    def __init__(self, process: Process, visit: Visit) -> None:
        self._process = process
        self._telemetry = process.telemetry
        self._rng = process.rng
        self._waits: list[Interval] = []
        self.visit = visit

    async def run(self, endpoint: Endpoint, span: Span) -> None:
        """Handle the request inside its server or consumer span, and set the visit's outcome."""
        try:
            await self.suffer_delay(Kind.METHOD_DELAY)
            await self._steps(endpoint.steps[:1])
            if params := self._process.injector.strikes(Kind.ERROR):
                self.visit.touched = self.visit.spoiled = True
                raise _HandlerError(params["exception"], params["message"])
            if self._rng.random() < endpoint.flaky:
                raise _HandlerError("TimeoutError", "no free worker")
            await self._steps(endpoint.steps[1:])
        except _NothingFoundError:
            self.visit.outcome = Outcome.EMPTY
        except _HandlerError as error:
            self.visit.outcome = Outcome.FAILED
            mark_failed(span, error.name)
            span.add_event(
                "exception", {"exception.type": error.name, "exception.message": str(error)}
            )
            self._telemetry.log("ERROR", f"Request failed: {error.name}: {error}")

    async def suffer_delay(self, kind: Kind, method: str | None = None, part: float = 1.0) -> None:
        """Wait for this part of a planted delay, if there is one of this kind here."""
        if params := self._process.injector.strikes(kind, method):
            start = time.time()
            await self._work(params["delay_ms"] * part, _FAULT_JITTER)
            self.visit.touched = True
            self.visit.delay += time.time() - start

    async def fan_out(self, calls: tuple[Call, ...]) -> Outcome:
        """Make the calls at once. The result is what they mean for the caller."""
        stage = [Exchange(call.service) for call in calls]
        self.visit.stages.append(stage)
        if len(calls) == 1:
            outcomes = [await self._call(calls[0], stage[0])]
        else:
            outcomes = await asyncio.gather(*map(self._call, calls, stage))
        for bad in (Outcome.FAILED, Outcome.EMPTY):
            if bad in outcomes:
                for exchange, outcome in zip(stage, outcomes, strict=True):
                    exchange.decisive = outcome is bad
                return bad
        return Outcome.OK

    def finish(self) -> None:
        visit, injector = self.visit, self._process.injector
        visit.end = time.time()
        if injector.under_pressure:
            visit.touched = True
            visit.delay += time_lost(injector.stalls, (visit.start, visit.end), self._waits)
        ledger.append(self._process.folder, visit)

    async def _steps(self, steps: tuple[Step, ...]) -> None:
        for step in steps:
            match step:
                case Work():
                    await self._work(step.ms, step.sigma)
                case Log():
                    self._telemetry.log(step.level, self._fill(step.text))
                case Query():
                    await self._query(step)
                case Call():
                    await self._stage((step,))
                case Parallel():
                    await self._stage(step.calls)
                case Method():
                    await self._method(step)
                case Maybe():
                    taken = self._rng.random() < step.chance
                    await self._steps(step.then if taken else step.otherwise)
                case Publish():
                    self._publish(step.queue)

    async def _work(self, median_ms: float, sigma: float) -> None:
        seconds = median_ms / 1000 * self._rng.lognormvariate(0, sigma)
        now = time.time()
        self._waits.append((now, now + seconds))
        await asyncio.sleep(seconds)

    async def _method(self, method: Method) -> None:
        with self._telemetry.span(method.name, SpanKind.INTERNAL) as span:
            if self._process.injector.strikes(Kind.WRONG_RETURN, method.name):
                self.visit.touched = self.visit.spoiled = True
                raise _NothingFoundError
            await self.suffer_delay(Kind.METHOD_DELAY, method.name)
            try:
                await self._steps(method.steps)
            except _HandlerError as error:
                mark_failed(span, error.name)
                raise
        if method.finds is not None and self._rng.random() >= method.finds:
            raise _NothingFoundError

    async def _query(self, query: Query) -> None:
        statement = database.statement(query)
        attributes: Attributes = {
            "db.system": "sqlite",
            "db.namespace": self.visit.service,
            "db.operation.name": query.operation,
            "db.collection.name": query.table,
            "db.query.text": statement,
        }
        with self._telemetry.span(f"{query.operation} {query.table}", SpanKind.CLIENT, attributes):
            await self.suffer_delay(Kind.DATABASE_DELAY)
            await self._work(query.ms, 0.4)
            key = self._rng.randrange(database.ROWS)
            self._process.database.execute(statement, (key,)).fetchall()

    def _publish(self, queue: str) -> None:
        with self._telemetry.span(f"send {queue}", SpanKind.PRODUCER, messaging(queue, "send")):
            headers = _outgoing_headers()
            spool.put(self._process.queue(queue), headers)
        consumer = self._process.topology.consumer_of(queue)
        self.visit.messages[headers["x-request-id"]] = consumer.name

    async def _stage(self, calls: tuple[Call, ...]) -> None:
        match await self.fan_out(calls):
            case Outcome.FAILED:
                raise _HandlerError("UpstreamError", "a dependency gave no usable answer")
            case Outcome.EMPTY:
                raise _NothingFoundError

    async def _call(self, call: Call, exchange: Exchange) -> Outcome:
        outcome = await self._attempt(call, exchange)
        for retry in range(1, call.retries + 1):
            if outcome is not Outcome.FAILED:
                break
            self._telemetry.log("WARN", f"Retrying {call.route}, attempt {retry + 1}")
            await self._work(call.backoff_ms * retry, 0.2)
            outcome = await self._attempt(call, exchange)
        if outcome is Outcome.FAILED and call.optional:
            self._telemetry.log("WARN", f"Continuing without {call.route}")
            return Outcome.OK
        return Outcome.OK if outcome is Outcome.EMPTY and not call.needed else outcome

    async def _attempt(self, call: Call, exchange: Exchange) -> Outcome:
        verb, path = self._fill(call.route).split()
        port = self._process.ports[call.service]
        attributes: Attributes = {
            "http.request.method": verb,
            "url.full": f"http://{HOST}:{port}{path}",
            "server.address": HOST,
            "server.port": port,
        }
        if exchange.attempts:
            attributes["http.request.resend_count"] = len(exchange.attempts)
        start = time.time()
        with self._telemetry.span(verb, SpanKind.CLIENT, attributes) as span:
            headers = {"host": f"{HOST}:{port}", **_outgoing_headers()}
            try:
                request = Message(f"{verb} {path} HTTP/1.1", headers)
                response = await self._process.pool.send(port, request)
            except ConnectionError as error:
                mark_failed(span, type(error).__name__)
                outcome = Outcome.FAILED
            else:
                self._waits.append((start, float(response.headers["x-sent"])))
                outcome = _read_response(response, span)
        exchange.attempts.append(Attempt(headers["x-request-id"], start, time.time()))
        return outcome

    def _fill(self, template: str) -> str:
        rng = self._rng
        values = {
            "id": lambda: str(rng.randrange(1000, 100_000)),
            "n": lambda: str(rng.randrange(1, 30)),
            "hex": lambda: f"{rng.getrandbits(32):08x}",
        }
        return re.sub(r"\{(\w+)\}", lambda match: values[match[1]](), template)


@contextmanager
def visiting(process: Process, visit_id: str, start: float) -> Iterator[Handler]:
    """A handler whose visit counts as in flight until it is in the ledger."""
    handler = Handler(process, Visit(visit_id, process.service.name, start))
    process.in_flight += 1
    try:
        yield handler
        handler.finish()
    finally:
        process.in_flight -= 1


def messaging(queue: str, operation: str) -> Attributes:
    return {
        "messaging.system": "spool",
        "messaging.destination.name": queue,
        "messaging.operation.type": operation,
    }


def _outgoing_headers() -> dict[str, str]:
    """Trace context, and the two headers that only the ledger reads."""
    headers = {"x-request-id": uuid.uuid4().hex, "x-sent": repr(time.time())}
    propagate.inject(headers)
    return headers


def _read_response(response: Message, span: Span) -> Outcome:
    status = int(response.first_line.split()[1])
    span.set_attribute("http.response.status_code", status)
    if status >= 400:
        mark_failed(span, str(status))
        return Outcome.FAILED
    return Outcome.EMPTY if response.body == EMPTY_BODY else Outcome.OK
