"""A service process. It takes one JSON order a line on stdin, and says when each is done.

It stops when stdin closes, so it cannot outlive the recorder even if that is killed.
"""

import asyncio
import gc
import json
import sys
from functools import partial
from typing import Any

from lab.faults import Fault, Kind
from lab.runtime import inbound, wire
from lab.runtime.process import Process, Settings

_MAX_ORDER_BYTES = 2**28


async def _obey(process: Process, order: dict[str, Any]) -> None:
    match order["do"]:
        case "plant":
            fault = Fault(process.service.name, Kind(order["kind"]), order["params"])
            process.injector.plant(fault)
        case "heal":
            process.injector.heal()
        case "load":
            await inbound.generate(process, order["arrivals"])
        case "drain":
            queues = [process.queue(endpoint.route) for endpoint in process.service.endpoints]
            while True:
                waiting = process.service.consumer and any(any(q.glob("*.json")) for q in queues)
                # The pause lets a message that was just taken start its visit.
                await asyncio.sleep(0.02)
                if not waiting and not process.in_flight:
                    break
        case "flush":
            await asyncio.to_thread(process.telemetry.flush)
    print("done", flush=True)


async def _main(settings: Settings) -> None:
    process = Process(settings)
    service = process.service
    orders = asyncio.StreamReader(_MAX_ORDER_BYTES)
    protocol = asyncio.StreamReaderProtocol(orders)
    await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, sys.stdin)
    async with asyncio.TaskGroup() as tasks:
        if service.consumer:
            for endpoint in service.endpoints:
                tasks.create_task(inbound.consume(process, endpoint))
        elif service.endpoints:
            await wire.serve(process.ports[service.name], partial(inbound.answer, process))
        # Keep the imported modules out of every later collection, whose pause would be noise.
        gc.freeze()
        print("done", flush=True)
        async for line in orders:
            tasks.create_task(_obey(process, json.loads(line)))
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()


if __name__ == "__main__":
    asyncio.run(_main(Settings(**json.loads(sys.argv[1]))))
