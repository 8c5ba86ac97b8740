"""Prints the accuracy figures, and exits 1 if one is out of bounds."""

import argparse
import sys
from itertools import chain
from pathlib import Path

from evals import lab, nezha


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--nezha", type=Path, action="append", default=[], help="its unpacked folder"
    )
    parser.add_argument("--lab", type=Path, action="append", default=[], help="recorded cases")
    arguments = parser.parse_args()
    if not (arguments.nezha or arguments.lab):
        parser.error("give --nezha or --lab")
    failed = False
    for figure in chain(*map(nezha.measure, arguments.nezha), *map(lab.measure, arguments.lab)):
        print(figure, flush=True)
        failed |= not figure.holds or figure.total == 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
