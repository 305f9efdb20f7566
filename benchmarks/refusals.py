"""Times the refusal of an input past each limit, under a memory cap of 2 GB."""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import snapshot_download

from harness import DEFAULT_MODEL
from harness.command import PROGRAM
from harness.past_limits import MIB, MODEL_FILES, REQUESTS, cap_command, capped_server, hello
from harness.server import CHAT

TARGET_SECONDS = 2


def judge(name: str, seconds: float, message: str, cause: str) -> bool:
    met = seconds <= TARGET_SECONDS and cause in message
    print(f"{name:20} {seconds:6.2f} s  {'met' if met else 'MISSED':6}  {message}", flush=True)
    return met


def requests(model: Path) -> Iterator[bool]:
    with TemporaryDirectory() as folder, capped_server(model, Path(folder)) as (server, files):
        for excess in REQUESTS:
            body = excess.body(files)
            start = time.perf_counter()
            status, reply = server.call(CHAT, body)
            seconds = time.perf_counter() - start
            message = "it was answered" if status == 200 else reply["error"]["message"]
            yield judge(excess.name, seconds, message, excess.cause)
            server.chat(hello())
        print(f"The server went on, with a peak of {server.memory('VmHWM') / 1e6:.0f} MB")


def model_files(model: Path) -> Iterator[bool]:
    for excess in MODEL_FILES:
        with TemporaryDirectory() as folder:
            command = excess.command(model, Path(folder))
            start = time.perf_counter()
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            seconds = time.perf_counter() - start
        yield judge(excess.name, seconds, result.stderr.strip(), excess.cause)


def pipe(model: Path) -> bool:
    """Nothing tells how long a pipe is, so this one is timed from the byte that is too many."""
    command = [*cap_command(), str(PROGRAM), "inspect", "-", "--model", str(model)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdin
        for _ in range(4096):
            process.stdin.write(bytes(MIB))
        start = time.perf_counter()
        _, message = process.communicate(b"\0")
    return judge("piped bytes", time.perf_counter() - start, message.decode().strip(), "4 GiB")


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    model = Path(snapshot_download(DEFAULT_MODEL, allow_patterns=["*.json", "*.safetensors"]))
    print(f"From the start of each input to its refusal; target {TARGET_SECONDS} s")
    return 0 if all([*requests(model), *model_files(model), pipe(model)]) else 1


if __name__ == "__main__":
    sys.exit(main())
