"""Starts a peer's worker process, and calls its methods."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from typing import Any, Self

from benchmarks import ROOT
from benchmarks.peers.install import CACHE, STAY_LOCAL, Installed

SECONDS_TO_END = 15


class Peer:
    """The process is suspended between calls, so that it cannot spin while another is timed."""

    def __init__(self, installed: Installed, threads: int) -> None:
        CACHE.mkdir(parents=True, exist_ok=True)
        self.log = CACHE / f"{installed.worker}.log"
        module = f"benchmarks.peers.{installed.worker}"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [installed.python, "-m", module, installed.model, str(threads)],
                cwd=ROOT,
                env=os.environ | STAY_LOCAL | installed.environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                process_group=0,
            )
        self._signal(signal.SIGSTOP)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Closing its input first lets the worker exit cleanly, and remove its shared memory."""
        self._signal(signal.SIGCONT)
        with suppress(subprocess.TimeoutExpired):
            self.process.communicate(timeout=SECONDS_TO_END)
        self._signal(signal.SIGKILL)
        self.process.wait()

    def call(self, method: str, *arguments: object) -> Any:
        assert self.process.stdin
        assert self.process.stdout
        self._signal(signal.SIGCONT)
        print(json.dumps([method, *arguments]), file=self.process.stdin, flush=True)
        if not (result := self.process.stdout.readline()):
            raise RuntimeError(f"a peer has failed: see {self.log}")
        self._signal(signal.SIGSTOP)
        return json.loads(result)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)
