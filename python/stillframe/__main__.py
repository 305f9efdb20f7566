"""The command `stillframe`: a program of its own, which the package holds."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that is inherited.
    os.execv(Path(__file__).with_name("bin") / "stillframe", ["stillframe", *sys.argv[1:]])


if __name__ == "__main__":
    main()
