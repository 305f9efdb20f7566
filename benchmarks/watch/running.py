"""Runs `stillframe watch`, and reads its events and its use of the processor."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.support.command import PROGRAM

Span = tuple[float, float]


@dataclass
class Watched:
    events: list[dict[str, Any]]
    cpu_seconds: float  # User and system, over all threads, with the start of the process.

    @property
    def summary(self) -> dict[str, Any]:
        return self.events[-1]

    def spans(self, question: str) -> list[Span]:
        ends = [event for event in self.events if event["event"] == "end"]
        return [(end["start"], end["end"]) for end in ends if end["question"] == question]


def run_for_cpu_time(*command: object) -> tuple[str, float]:
    """The command's output, and its seconds of the processor."""
    before = os.times()
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    after = os.times()
    if result.returncode != 0:
        sys.exit(result.stderr)
    user = after.children_user - before.children_user
    return result.stdout, user + after.children_system - before.children_system


def watch(clip: Path, questions: list[str], *flags: object) -> Watched:
    asked = [word for question in questions for word in ("--when", question)]
    output, seconds = run_for_cpu_time(PROGRAM, "watch", clip, "--json", *asked, *flags)
    return Watched([json.loads(line) for line in output.splitlines()], seconds)


def process_cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
