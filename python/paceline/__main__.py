"""The `sim` command."""

import signal
import sys
from pathlib import Path

from paceline import _native


def main() -> int:
    """Carry out the process's command line, and return the exit status."""
    # Python's own handler would wait until the command has returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["sim", *sys.argv[1:]], Path(_native.__file__))


if __name__ == "__main__":
    sys.exit(main())
