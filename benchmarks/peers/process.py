"""A peer's worker, as the benchmark sees it."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from peers.install import CACHE, STAY_LOCAL, Installed

SECONDS_TO_END = 15


class Peer:
    """It is stopped between calls, so that no thread of its own spins while another is timed."""

    def __init__(self, installed: Installed, threads: int) -> None:
        CACHE.mkdir(parents=True, exist_ok=True)
        self.log = CACHE / f"{installed.worker}.log"
        module = f"peers.{installed.worker}"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [installed.python, "-m", module, installed.model, str(threads)],
                cwd=Path(__file__).parents[1],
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
        """The end of its input asks it to end, and so to remove any shared memory."""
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
