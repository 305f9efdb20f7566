"""Times the first token with and without --video-reuse, and measures the error that reuse adds.

Exits with 1 if that error, a KL divergence from the full vision encoder, is above its limit.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.common.arguments import add_files, positive_int
from benchmarks.common.inputs import QUESTION, drawn_clip, ffmpeg
from benchmarks.common.measure import cpp_benchmark, interleave
from benchmarks.common.report import GOAL_COLUMNS, TIMES, number, print_table
from tests.support.command import run_json

# For the clips in docs/reuse.md. With a moving camera, the goal is to be at most 5% slower.
SPEEDUP_GOALS = {
    "one-by-one-person-detection.mp4": 2.5,
    "display-dual-monitors.webm": 3.3,
    "cockatoo.mp4": 0.95,
    "tears-of-steel-battle.webm": 0.95,
}
FEW_FRAMES = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser, "videos")
    parser.add_argument("--runs", type=positive_int, default=3)


def ask(clip: Path, *flags: object) -> Any:
    return run_json("ask", clip, QUESTION, "--max-tokens", 1, *flags)["stillframe"]


def median_seconds(reports: Sequence[Any], stage: str) -> float:
    return float(statistics.median(report["timings_ms"][stage] for report in reports) / 1000)


def compare(clip: Path, runs: int) -> dict[str, object]:
    trials = {"full": partial(ask, clip), "reuse": partial(ask, clip, "--video-reuse")}
    reports = interleave(runs, trials)
    full, reuse = (median_seconds(reports[name], "first_token") for name in trials)
    [video] = reports["reuse"][0]["media"]
    return {
        "Clip": clip.name,
        "Frames": len(video["times"]),
        "Patches encoded": f"{video['patches_encoded'] / video['patches']:.2f}",
        "Tokens kept": f"{video['tokens_kept'] / video['tokens']:.2f}",
        "Full": f"{number(full)} s",
        "Reuse": f"{number(reuse)} s",
        "Video decoding": f"{number(median_seconds(reports['reuse'], 'media'))} s",
        "Speed-up": number(full / reuse),
        "Goal": SPEEDUP_GOALS.get(clip.name, ""),
    }


def encoder_scaling(clip: Path) -> tuple[str, str, str]:
    """Compares a few frames from all over `clip` with the same frames played ten times."""
    spread = f"fps={FEW_FRAMES / run_json('inspect', clip)['duration']},settb=1,setpts=N"
    lossless = ("-r", 1, "-frames:v", FEW_FRAMES, "-c:v", "ffv1", "-an")
    with tempfile.TemporaryDirectory() as folder:
        short = ffmpeg("-i", clip, "-vf", spread, *lossless, output=Path(folder, "short.mkv"))
        long = ffmpeg("-stream_loop", 9, "-i", short, "-c", "copy", output=Path(folder, "long.mkv"))
        few, many = (ask(file, "--video-reuse") for file in (short, long))
    frames = [len(report["media"][0]["times"]) for report in (many, few)]
    return (
        f"Vision encoder's time with reuse: {frames[0]} frames against {frames[1]}",
        f"{number(many['timings_ms']['encoder'] / few['timings_ms']['encoder'])}{TIMES}",
        f"under 11{TIMES}",
    )


def run(arguments: argparse.Namespace) -> None:
    reuse_error = cpp_benchmark("reuse_error")
    clips = arguments.files or [drawn_clip()]
    rows = [compare(clip, arguments.runs) for clip in clips]
    print_table(list(rows[0]), (list(row.values()) for row in rows))
    print_table(GOAL_COLUMNS, [encoder_scaling(clips[0])])
    sys.exit(subprocess.call([reuse_error, *clips]))
