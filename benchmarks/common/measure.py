"""Timing, interleaved runs, and the peak memory of a command."""

import json
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.common.report import progress
from tests.support.command import BIN_FOLDER, PROGRAM

# A peer's idle OpenMP threads spin for 0.2 s before they sleep, and would slow the next trial.
SETTLE_SECONDS = 0.25

Result = TypeVar("Result")


def timed(action: Callable[..., Result], *arguments: object) -> tuple[float, Result]:
    """The seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = action(*arguments)
    return time.perf_counter() - start, result


def interleave(runs: int, trials: Mapping[str, Callable[[], Result]]) -> dict[str, list[Result]]:
    """Runs the trials in turn (A B, B A, A B), so that a drift in speed affects all alike."""
    results: dict[str, list[Result]] = {name: [] for name in trials}
    for run in range(runs):
        for name in list(trials)[:: -1 if run % 2 else 1]:
            progress(f"{name}: run {run + 1} of {runs}")
            time.sleep(SETTLE_SECONDS)
            results[name].append(trials[name]())
    return results


def run_with_peak_memory(*arguments: object, program: Path = PROGRAM) -> tuple[Any, int]:
    """Runs `stillframe ARGUMENTS --json`, and returns its output and its peak RSS in bytes."""
    # GNU time starts it, because a direct child's peak would count this process's memory too.
    command = ["time", "--format=%M", *map(str, (program, *arguments)), "--json"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stderr)
    return json.loads(result.stdout), 1024 * int(result.stderr.splitlines()[-1])


def cpp_benchmark(name: str) -> Path:
    """One of the C++ programs whose source is in the benchmarks folder."""
    if not (program := BIN_FOLDER / name).exists():
        sys.exit(f"{program}: no such file; `make bench` builds it")
    return program


def processor_name() -> str:
    name = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return name[1] if name else platform.machine()
