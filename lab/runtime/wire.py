"""Just enough HTTP/1.1, with keep-alive, for the services to call each other cheaply."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

HOST = "127.0.0.1"

_Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass(frozen=True)
class Message:
    """A request or a response."""

    first_line: str
    headers: dict[str, str]
    body: bytes = b""

    def encode(self) -> bytes:
        headers = {**self.headers, "content-length": str(len(self.body))}
        lines = [self.first_line, *(f"{name}: {value}" for name, value in headers.items())]
        return "\r\n".join(lines).encode() + b"\r\n\r\n" + self.body


async def _read(reader: asyncio.StreamReader) -> Message:
    try:
        first_line, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = {name.lower(): value for name, _, value in (x.partition(": ") for x in lines)}
        body = await reader.readexactly(int(headers.get("content-length", 0)))
    except asyncio.IncompleteReadError as error:
        raise ConnectionResetError("the peer closed the connection") from error
    return Message(first_line, headers, body)


async def serve(port: int, answer: Callable[[Message], Awaitable[Message]]) -> asyncio.Server:
    """Listen on a port that the cluster has reserved."""

    async def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                writer.write((await answer(await _read(reader))).encode())
        except (ConnectionError, asyncio.CancelledError):
            # The caller has gone, or this process is stopping.
            writer.close()

    return await asyncio.start_server(connected, HOST, port, reuse_port=True)


class Pool:
    """Open connections, by port."""

    def __init__(self) -> None:
        self._idle: defaultdict[int, list[_Connection]] = defaultdict(list)

    async def send(self, port: int, request: Message) -> Message:
        """Raises ConnectionError if the server is down or dies before it answers."""
        reader, writer = await self._connection(port)
        try:
            writer.write(request.encode())
            response = await _read(reader)
        except ConnectionError:
            writer.close()
            raise
        self._idle[port].append((reader, writer))
        return response

    async def _connection(self, port: int) -> _Connection:
        while self._idle[port]:
            reader, writer = self._idle[port].pop()
            if not reader.at_eof() and not writer.is_closing():
                return reader, writer
            writer.close()
        return await asyncio.open_connection(HOST, port)
