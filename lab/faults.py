"""What a planted fault is."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TypedDict


class Kind(StrEnum):
    METHOD_DELAY = "method_delay"
    NETWORK_DELAY = "network_delay"
    DATABASE_DELAY = "database_delay"
    ERROR = "error"
    KILL = "kill"
    CPU = "cpu"
    MEMORY = "memory"
    WRONG_RETURN = "wrong_return"


class Params(TypedDict, total=False):
    """A fault's place and strength. Each kind uses a few of these."""

    share: float
    """The share of chances to strike that the fault takes; all of them if absent."""
    method: str
    """The inner method that it strikes; the handler itself if absent."""
    delay_ms: int
    exception: str
    message: str
    burst_ms: int
    megabytes: int
    objects: int


@dataclass(frozen=True)
class Fault:
    service: str
    kind: Kind
    params: Params
