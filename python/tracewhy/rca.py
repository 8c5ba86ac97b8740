"""Building a root-cause benchmark, and running and grading agents on it."""

from collections.abc import Mapping, Sequence
from typing import Literal

from tracewhy._call import Call, Duration, Llm, Names, Size, Time
from tracewhy._data import Data, Place
from tracewhy._result import Result

__all__ = ["bench", "curate", "cut", "grade", "investigate", "label", "rules", "score"]

Times = Time | Sequence[Time]


def label(
    case: Data,
    *,
    output: Place | None = None,
    injection: Place | None = None,
    service: Names | None = None,
    fault: Names | None = None,
    peer: Names | None = None,
    start: Times | None = None,
    end: Times | None = None,
    before: Duration | None = None,
    rules: Place | None = None,
    column: Mapping[str, str] | None = None,
    duration_unit: str | None = None,
    memory: Size | None = None,
) -> Result:
    """Verifies the paths by which an injected fault spread to users."""
    with Call("rca label") as call:
        call.add(call.file("case", case))
        call.flags(
            injection=injection, service=service, fault=fault, peer=peer, start=start, end=end
        )
        call.flags(output=output, before=before, rules=rules)
        call.flags(column=column, duration_unit=duration_unit, memory=memory)
        return call.run(Result)


def cut(
    recording: Data,
    output: Place,
    *,
    system: str | None = None,
    injection: Place | None = None,
    service: Names | None = None,
    fault: Names | None = None,
    peer: Names | None = None,
    start: Times | None = None,
    end: Times | None = None,
    before: Duration | None = None,
    column: Mapping[str, str] | None = None,
    duration_unit: str | None = None,
    memory: Size | None = None,
) -> Result:
    """Cuts a case folder from a recording, around an injection."""
    with Call("rca cut") as call:
        call.add(call.file("recording", recording))
        call.flags(
            injection=injection, service=service, fault=fault, peer=peer, start=start, end=end
        )
        call.flags(output=call.path("output", output), system=system, before=before)
        call.flags(column=column, duration_unit=duration_unit, memory=memory)
        return call.run(Result)


def curate(
    pool: Place,
    output: Place,
    *,
    size: int | None = None,
    system: Names | None = None,
    family: Names | None = None,
    root: Names | None = None,
    min_hops: int | None = None,
    seed: int | None = None,
    audit: int | None = None,
    rules: Place | None = None,
    jobs: int | None = None,
    column: Mapping[str, str] | None = None,
    duration_unit: str | None = None,
    memory: Size | None = None,
    client: object = None,
) -> Result:
    """Labels a pool of cases, and keeps the sound ones. A Dask `client` spreads the cases."""
    with Call("rca curate", client) as call:
        call.add(call.path("pool", pool))
        call.flags(output=call.path("output", output), rules=call.maybe_path("rules", rules))
        call.flags(size=size, system=system, family=family, root=root, min_hops=min_hops)
        call.flags(seed=seed, audit=audit, jobs=jobs)
        call.flags(column=column, duration_unit=duration_unit, memory=memory)
        return call.run(Result)


def score(
    answer: Data,
    case: Place,
    *,
    faithful: bool = False,
    no_sql: bool = False,
    column: Mapping[str, str] | None = None,
    duration_unit: str | None = None,
    memory: Size | None = None,
) -> Result:
    """Scores an answer against its case, or a set of answers against a benchmark."""
    with Call("rca score") as call:
        call.add(call.file("answer", answer), call.path("case", case))
        call.switches(faithful=faithful, no_sql=no_sql)
        call.flags(column=column, duration_unit=duration_unit, memory=memory)
        return call.run(Result)


def grade(run: Data, truth: Data | None = None, *, faithful: bool = False) -> Result:
    """Grades an investigation's way to its answer, or compares the set-ups of many."""
    with Call("rca grade") as call:
        call.add(call.file("run", run))
        call.flags(truth=call.maybe_file("truth", truth))
        call.switches(faithful=faithful)
        return call.run(Result)


def investigate(
    case: Data,
    llm: Llm | None = None,
    *,
    mode: Literal["plain", "guarded", "assisted"] | None = None,
    output: Place | None = None,
    max_calls: int | None = None,
    max_tokens: int | None = None,
    temperature: float | None = None,
    seed: int | None = None,
    at: Time | None = None,
    column: Mapping[str, str] | None = None,
    duration_unit: str | None = None,
    memory: Size | None = None,
) -> Result:
    """Lets an LLM agent look for the cause of an incident."""
    with Call("rca investigate") as call:
        call.add(call.file("case", case))
        call.flags(
            mode=mode, output=output, max_calls=max_calls, temperature=temperature, seed=seed
        )
        call.flags(at=at, column=column, duration_unit=duration_unit, memory=memory)
        call.flags(max_tokens=max_tokens)
        call.llm(llm)
        return call.run(Result)


def bench(
    benchmark: Place,
    output: Place | None = None,
    *,
    method: Names | None = None,
    command: Sequence[str] = (),
    name: str | None = None,
    time_limit: Duration | None = None,
    rank_by: str | None = None,
    retry_errors: bool = False,
    llm: Llm | None = None,
    max_calls: int | None = None,
    max_tokens: int | None = None,
    temperature: float | None = None,
    seed: int | None = None,
    faithful: bool = False,
    no_sql: bool = False,
    jobs: int | None = None,
    column: Mapping[str, str] | None = None,
    duration_unit: str | None = None,
    memory: Size | None = None,
    client: object = None,
) -> Result:
    """Runs methods on a benchmark, and ranks them. A Dask `client` spreads the cases."""
    if isinstance(command, str):
        raise TypeError("`command` must be a list of a program and its arguments")
    with Call("rca bench", client) as call:
        call.add(call.path("benchmark", benchmark))
        call.flags(output=call.maybe_path("output", output), method=method, name=name, jobs=jobs)
        call.flags(time_limit=time_limit, rank_by=rank_by)
        call.flags(max_calls=max_calls, temperature=temperature, seed=seed)
        call.flags(column=column, duration_unit=duration_unit, memory=memory)
        call.switches(faithful=faithful, no_sql=no_sql, retry_errors=retry_errors)
        call.flags(max_tokens=max_tokens)
        call.llm(llm)
        call.add("--", *map(str, command))
        return call.run(Result)


def rules(rules: Place | None = None) -> Result:
    """The rules by which a fault is followed, with those of a file."""
    with Call("rca rules") as call:
        call.flags(rules=rules)
        return call.run(Result)
