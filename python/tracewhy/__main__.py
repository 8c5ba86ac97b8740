"""The `tracewhy` command."""

import signal
import sys

from tracewhy import _native
from tracewhy._call import find_duckdb


def main() -> int:
    # Python's own handler would wait for the command to return.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    find_duckdb()
    return _native.main(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
