"""The `annal` command."""

import os
import signal
import sys

from . import _native


def main() -> int:
    # Python's own handler would only run once the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    program = os.path.abspath(sys.argv[0])
    return _native.run_command([program if __name__ != "__main__" else "annal", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
