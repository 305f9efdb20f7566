"""The command `stillframe`: a program of its own, which the package holds."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).with_name("bin") / "stillframe", ["stillframe", *sys.argv[1:]])


if __name__ == "__main__":
    main()
