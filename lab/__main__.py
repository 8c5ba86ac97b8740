"""The command line: `python -m lab record ...`."""

import argparse
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from lab.errors import LabError, UsageError
from lab.recorder import Options, record
from lab.topologies import TOPOLOGIES


def _at_least(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be {least} or more")
        return int(text)

    return integer


def _parse(arguments: list[str]) -> Options:
    parser = argparse.ArgumentParser(prog="python -m lab")
    command = parser.add_subparsers(required=True, dest="command").add_parser(
        "record", help="record incidents with known causes and paths"
    )
    add = command.add_argument
    add("--topology", choices=TOPOLOGIES, required=True)
    add("--seed", type=int, default=1, help="picks the faults and the traffic (default 1)")
    add("--faults", type=_at_least(0), default=8, help="cases with faults (default 8)")
    add("--shams", type=_at_least(0), default=2, help="cases with drift and no fault (default 2)")
    add("--window", type=_at_least(1), default=8, help="seconds in each window (default 8)")
    add("--rate", type=_at_least(1), default=25, help="user requests a second (default 25)")
    add("-o", "--output", type=Path, required=True, help="the folder that gets a folder a case")
    args = parser.parse_args(arguments)
    topology = TOPOLOGIES[args.topology]
    return Options(
        topology, args.seed, args.faults, args.shams, args.output, args.window, args.rate
    )


def main(arguments: list[str]) -> int:
    try:
        record(_parse(arguments))
    except (LabError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 3
    except KeyboardInterrupt:
        print("interrupted; run the same command to resume", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main(sys.argv[1:]))
