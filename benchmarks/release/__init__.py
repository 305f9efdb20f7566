"""Compares this build with a baseline build of Stillframe, such as the last release.

The builds take turns, and are driven only through the documented command line and server. Each
figure is a median with its range, and each ratio is this build's median over the baseline's.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.common.arguments import CORES, add_clip, positive_int
from benchmarks.common.measure import processor_name
from benchmarks.common.report import progress
from benchmarks.release import clip_memory, second_question, speed
from benchmarks.release.builds import Build, Comparison, find_baseline
from tests.support.command import PROGRAM

SECTIONS = {
    "speed": speed.run,
    "clip-memory": clip_memory.run,
    "second-question": second_question.run,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_clip(parser, "for `speed`, a video that gives 64 frames")
    add = parser.add_argument
    add("--baseline", required=True, help="a build folder, or a git revision to build")
    add("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    add("--runs", type=positive_int, help="by default 1 to 7, depending on the figure")
    add("--threads", type=positive_int, default=CORES)
    add("--trial", action="store_true", help="try it out on a few frames and a smaller file")


def run(arguments: argparse.Namespace) -> None:
    builds = (
        Build("baseline", find_baseline(arguments.baseline), arguments.threads),
        Build("this build", PROGRAM, arguments.threads),
    )
    print(f"{PROGRAM} beside {builds[0].program}")
    print(f"{processor_name()}; threads: {arguments.threads}", end="")
    print(". A trial: the goals do not apply.\n" if arguments.trial else "\n", flush=True)
    for name in arguments.only:
        progress(f"== {name}")
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch).resolve()
            SECTIONS[name](
                Comparison(builds, arguments.clip, folder, arguments.runs, arguments.trial)
            )
