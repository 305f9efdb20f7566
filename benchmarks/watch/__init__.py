"""Measures `stillframe watch`: whether its alerts are right, and what they cost.

The folder must hold the clips that labels.toml names. docs/watch.md says where they come from.
"""

import argparse
from pathlib import Path

from benchmarks.common.arguments import positive_int
from benchmarks.common.measure import processor_name
from benchmarks.watch import alerts, cameras, cost
from benchmarks.watch.clips import Clips
from tests.support import DEFAULT_MODEL

SECTIONS = {
    "alerts": alerts.held_out,
    "tuning": alerts.tuning,
    "red-car": alerts.red_car,
    "cost": cost.hour,
    "memory": cost.ten_hours,
    "cameras": cameras.run,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="the real clips")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--model", default=DEFAULT_MODEL, help="for the sections on alerts")
    parser.add_argument(
        "--cameras", type=positive_int, nargs="+", default=[8, 16], help="how many to try at once"
    )


def run(arguments: argparse.Namespace) -> None:
    print(f"{processor_name()}\n")
    clips = Clips(arguments.folder.resolve())
    for name in arguments.only:
        SECTIONS[name](clips, arguments)
