"""The `wavelift` command."""

import signal
import sys

from . import _native


def main(*first_arguments: str) -> int:
    # Python's own handler would not run until the command has finished.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["wavelift", *first_arguments, *sys.argv[1:]])


def llc() -> int:
    return main("llc")


if __name__ == "__main__":
    sys.exit(main())
