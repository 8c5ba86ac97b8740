"""Inputs that are in memory, as files that the readers take."""

import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from tracewhy._errors import InputError
from tracewhy._result import Result

Place = str | os.PathLike[str]


class Table(Protocol):
    """A pandas, Polars or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Data = Place | Table | Result | Mapping[str, Any] | Sequence[Mapping[str, Any]]

# How tables of spans spell the id of one, without case or punctuation.
SPAN_COLUMNS = {"spanid", "contextspanid", "parentspanid"}


def path_of(name: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"`{name}` must be a path, and is {type(value).__name__}")
    path = os.fsdecode(value)
    # It would be taken for a flag, or for standard input.
    return f".{os.sep}{path}" if path.startswith("-") else path


def _library(value: object) -> str | None:
    modules = {it.__module__.partition(".")[0] for it in type(value).__mro__}
    return next((it for it in ("pandas", "polars", "pyarrow") if it in modules), None)


def _columns(name: str, table: Any) -> list[str]:
    columns = (
        table.schema.names if _library(table) == "pyarrow" else getattr(table, "columns", None)
    )
    if columns is None:
        raise TypeError(f"`{name}` must be a whole table, and is {type(table).__name__}")
    return [str(it) for it in columns]


def holds_runs(table: object) -> bool:
    return _library(table) is not None and "messages" in _columns("table", table)


def categories(table: Any) -> list[str]:
    """The columns that pandas knows to be categories, and that a file would show as numbers."""
    kinds = table.dtypes.items() if _library(table) == "pandas" else []
    return [
        str(name) for name, it in kinds if it == "category" and it.categories.dtype.kind in "iuf"
    ]


def plain(value: Any) -> Any:
    """As JSON has it: NumPy's values as Python's, dates as text, and what is missing as None."""
    if isinstance(value, Mapping):
        return {str(key): plain(it) for key, it in value.items()}
    if isinstance(value, list | tuple):
        return [plain(it) for it in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if type(value).__name__ == "UUID":
        return str(value)
    for method in ("total_seconds", "isoformat", "tolist", "model_dump", "__fspath__", "__float__"):
        if hasattr(value, method):
            return plain(getattr(value, method)())
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


def _write_lines(name: str, records: Iterable[Any], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for index, record in enumerate(records):
            if not isinstance(record, Mapping | list):
                kind = type(record).__name__
                raise TypeError(f"`{name}[{index}]` must be a dict, and is {kind}")
            try:
                print(json.dumps(plain(record)), file=file)
            except TypeError as error:
                raise TypeError(f"`{name}[{index}]`: {error}") from None


def _are_spans(columns: Iterable[object]) -> bool:
    squeezed = {"".join(filter(str.isalnum, str(it))).lower() for it in columns}
    return bool(squeezed & SPAN_COLUMNS) and "messages" not in squeezed


def _write_rows(rows: Sequence[Mapping[str, Any]], path: Path) -> Path:
    import csv

    def cell(value: Any) -> Any:
        return json.dumps(value) if isinstance(value, dict | list) else value

    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(str(key) for it in rows for key in it)))
        writer.writeheader()
        writer.writerows({key: cell(it) for key, it in plain(row).items()} for row in rows)
    return path


def _write_table(name: str, table: Any, stem: Path, *, as_records: bool) -> Path:
    library = _library(table)
    if library == "polars":
        table = table.lazy().collect()
    elif library == "pandas" and any(getattr(table.index, "names", [])):
        table = table.reset_index()
    if as_records and not _are_spans(_columns(name, table)):
        path = stem.with_suffix(".jsonl")
        if library == "pandas":
            _write_lines(name, table.to_dict("records"), path)
        else:
            _write_lines(name, table.to_dicts() if library == "polars" else table.to_pylist(), path)
    elif library == "pandas":
        # pandas can write Parquet only with pyarrow.
        table.to_csv(path := stem.with_suffix(".csv"), index=False)
    elif library == "polars":
        table.write_parquet(path := stem.with_suffix(".parquet"))
    else:
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.table(table), path := stem.with_suffix(".parquet"))
    return path


def write(name: str, value: object, folder: Path, *, as_records: bool) -> Path:
    """With `as_records`, a table's rows may hold lists, such as a run's messages."""
    stem = folder / name
    if isinstance(value, Result):
        value = value.to_dict()
    if _library(value):
        return _write_table(name, value, stem, as_records=as_records)
    if isinstance(value, bytes) or not isinstance(value, Mapping | Sequence):
        kinds = "a path, a list of dicts, or a pandas, Polars or Arrow table"
        raise TypeError(f"`{name}` must be {kinds}, and is {type(value).__name__}")
    if not value:
        raise InputError(f"`{name}` is empty")
    if (
        isinstance(value, Sequence)
        and all(isinstance(it, Mapping) for it in value)
        and _are_spans(value[0])
    ):
        return _write_rows(value, stem.with_suffix(".csv"))
    path = stem.with_suffix(".jsonl")
    _write_lines(name, [value] if isinstance(value, Mapping) else value, path)
    return path
