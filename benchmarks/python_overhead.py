"""Measures what the Python package adds to a first token, and how long it takes to import.

The overhead is a call's time less the engine's own time for the same call, so noise cancels out.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
import uuid
from typing import Any

from benchmarks.common.arguments import add_clip, positive_int
from benchmarks.common.inputs import QUESTION, drawn_clip
from benchmarks.common.report import GOAL_COLUMNS, Series, number, print_table
from tests.support.command import BIN_FOLDER

BUILT_PACKAGE = str(BIN_FOLDER.resolve().parent / "python")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_clip(parser, "a video")
    parser.add_argument("--frames", type=positive_int, default=16, help="the goals are for 16")
    parser.add_argument("--runs", type=positive_int, default=3)


def import_seconds() -> float:
    code = "import time; t = time.perf_counter(); import stillframe; print(time.perf_counter() - t)"
    environment = {**os.environ, "PYTHONPATH": BUILT_PACKAGE}
    return float(subprocess.check_output([sys.executable, "-c", code], env=environment))


def run(arguments: argparse.Namespace) -> None:
    sys.path.insert(0, BUILT_PACKAGE)
    import av
    import numpy as np

    from stillframe import LLM, SamplingParams

    clip = arguments.clip or drawn_clip()
    with av.open(str(clip)) as container:
        decoded = zip(range(arguments.frames), container.decode(video=0), strict=False)
        frames = np.stack([frame.to_ndarray(format="rgb24") for _, frame in decoded])
    videos = {
        "a file": clip,
        "a uint8 array": (frames, {"fps": 1}),
        "floats, channels first": (frames.transpose(0, 3, 1, 2).astype("f4", "C"), {"fps": 1}),
    }
    imports = Series("Importing", "s", [import_seconds() for _ in range(5)])
    rows = [(imports.name, str(imports), "under 0.5 s")]
    llm = LLM(num_frames=arguments.frames)

    def engine_and_overhead_seconds(video: Any) -> tuple[float, float]:
        turn = {"role": "user", "content": [{"video": video}, QUESTION]}
        start = time.perf_counter()
        [output] = llm.chat([turn], SamplingParams(max_tokens=1), cache_salt=uuid.uuid4().hex)
        whole = time.perf_counter() - start
        engine = output.stillframe["timings_ms"]["first_token"] / 1000
        return engine, whole - engine

    for name, video in videos.items():
        runs = [engine_and_overhead_seconds(video) for _ in range(arguments.runs)]
        engine, overhead = map(statistics.median, zip(*runs, strict=True))
        measured = f"{1000 * overhead:.0f} ms on {number(engine)} s, or {overhead / engine:.2%}"
        rows.append((f"Overhead for {arguments.frames} frames from {name}", measured, "under 2%"))
    print_table(GOAL_COLUMNS, rows)
