"""Times `rca label` on each real case, and `rca curate` on a pool of 500."""

import argparse
import json
import shutil
import statistics
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from evals import nezha
from evals.timing import run
from evals.tool import BINARY

POOL = 500


def write_pool(cases: list[Path], pool: Path) -> None:
    """Copies of the cases. Each gets bytes of its own, or its label would merely be recalled."""
    for index in range(POOL):
        copy = shutil.copytree(cases[index % len(cases)], pool / str(index))
        path = copy / "abnormal_metrics.parquet"
        pq.write_table(pq.read_table(path).replace_schema_metadata({"copy": str(index)}), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nezha", type=Path, required=True, help="its unpacked folder")
    cases = nezha.cases(parser.parse_args().nezha)
    times = [run(BINARY, "rca", "label", case).seconds for case in cases]
    median, most = statistics.median(times), max(times)
    print(f"rca label, one nezha case: median {median:.3f} s, most {most:.3f} s")
    with tempfile.TemporaryDirectory() as folder:
        pool, benchmark = Path(folder, "pool"), Path(folder, "benchmark")
        write_pool(cases, pool)
        for what in ("afresh", "again"):
            done = run(BINARY, "rca", "curate", pool, "-o", benchmark, "--json")
            print(f"rca curate, {what}: {done}   {json.loads(done.output)['summary']}")


if __name__ == "__main__":
    main()
