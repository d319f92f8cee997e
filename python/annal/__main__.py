"""The `annal` command."""

import os
import signal
import sys
import sysconfig

from . import _native


def main() -> int:
    # Python's own handler would only run once the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    installed = os.path.join(sysconfig.get_path("scripts"), "annal")
    program = installed if __name__ == "__main__" else os.path.abspath(sys.argv[0])
    return _native.run_command([program, *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
