"""A case's faults as a chaos tool would report them, in the shape of OpenRCA 2.0's benchmark."""

from lab.faults import Fault, Kind
from lab.otlp import Json

_CHAOS_TYPES = {
    Kind.METHOD_DELAY: "JVMLatency",
    Kind.NETWORK_DELAY: "NetworkDelay",
    Kind.DATABASE_DELAY: "JVMMySQLLatency",
    Kind.ERROR: "JVMException",
    # The service stays down for the whole window, where PodKill's would come back.
    Kind.KILL: "PodFailure",
    Kind.CPU: "CPUStress",
    Kind.MEMORY: "MemoryStress",
    Kind.WRONG_RETURN: "JVMReturn",
}


def document(faults: list[Fault], start_time: str, end_time: str) -> Json:
    return {
        "engine_config": [_entry(fault) for fault in faults],
        "start_time": start_time,
        "end_time": end_time,
    }


def _entry(fault: Fault) -> Json:
    entry = {"app": fault.service, "chaos_type": _CHAOS_TYPES[fault.kind]}
    owner, _, method = fault.params.get("method", "").rpartition(".")
    return entry | {key: name for key, name in (("class", owner), ("method", method)) if name}
