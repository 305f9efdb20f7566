"""Times the refusal of an input past each limit, under a memory cap of 2 GB.

Exits with 1 if an input is accepted, or its error does not name the limit.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.common.inputs import default_model_folder
from benchmarks.common.measure import timed
from benchmarks.common.report import print_table
from tests.support.command import PROGRAM
from tests.support.past_limits import MIB, MODEL_FILES, REQUESTS, cap_command, capped_server, hello
from tests.support.server import CHAT


class Refusal(NamedTuple):
    name: str
    seconds: float
    message: str
    cause: str  # What the message must contain.


def add_arguments(_: argparse.ArgumentParser) -> None:
    pass


def requests(model: Path) -> Iterator[Refusal]:
    with TemporaryDirectory() as folder, capped_server(model, Path(folder)) as (server, files):
        for excess in REQUESTS:
            seconds, (status, reply) = timed(server.call, CHAT, excess.body(files))
            message = "it was answered" if status == 200 else reply["error"]["message"]
            yield Refusal(excess.name, seconds, message, excess.cause)
            server.chat(hello())
        print(f"The server went on, with a peak RSS of {server.memory('VmHWM') / 1e6:.0f} MB\n")


def model_files(model: Path) -> Iterator[Refusal]:
    capture = partial(subprocess.run, capture_output=True, text=True, check=False)
    for excess in MODEL_FILES:
        with TemporaryDirectory() as folder:
            seconds, result = timed(capture, excess.command(model, Path(folder)))
        yield Refusal(excess.name, seconds, result.stderr.strip(), excess.cause)


def pipe(model: Path) -> Refusal:
    """A pipe has no known length, so this is timed from the first byte past the limit."""
    command = [*cap_command(), str(PROGRAM), "inspect", "-", "--model", str(model)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdin
        for _ in range(4096):
            process.stdin.write(bytes(MIB))
        seconds, (_, message) = timed(process.communicate, b"\0")
    return Refusal("piped bytes", seconds, message.decode().strip(), "4 GiB")


def run(_: argparse.Namespace) -> None:
    model = default_model_folder()
    refusals = [*requests(model), *model_files(model), pipe(model)]
    rows = (
        (name, f"{seconds:.2f} s", "under 2 s", " ".join(message.splitlines()))
        for name, seconds, message, _ in refusals
    )
    print_table(["Limit", "Refused after", "Goal", "Error"], rows)
    if wrong := [each.name for each in refusals if each.cause not in each.message]:
        sys.exit(f"No error named the limit on: {', '.join(wrong)}")
