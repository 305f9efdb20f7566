"""Whether a second question about an unchanged local file starts as soon for 1 GB as for 2 MB.

The embeddings and the prompt's prefix are cached by then, so what is left to differ is the time
spent on the file itself: hashing it, and indexing its packets.
"""

import itertools
import math
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.common.client import file_part, first_token_seconds
from benchmarks.common.inputs import QUESTION, ffmpeg, require_frames
from benchmarks.common.measure import interleave
from benchmarks.common.report import Series, number, print_table
from benchmarks.release.builds import COMPARISON_COLUMNS, Comparison, comparison_row, ratio
from tests.support import DEFAULT_MODEL
from tests.support.server import Server, question

FRAMES = 4


def draw_files(folder: Path, large_bytes: int) -> tuple[Path, Path]:
    """Eight seconds of one picture, and that looped to `large_bytes`, so their frames are equal."""
    picture = ("-f", "lavfi", "-i", "smptebars=size=1280x720:rate=30:duration=8")
    # At a constant bit rate x264 pads each packet, which gives 1 GB about 120,000 packets.
    constant_rate = ("-b:v", "2M", "-maxrate", "2M", "-bufsize", "1M", "-nal-hrd", "cbr")
    coding = ("-c:v", "libx264", "-preset", "ultrafast", "-g", 30, *constant_rate)
    small = ffmpeg(*picture, *coding, output=folder / "small.mp4")
    repeats = math.ceil(large_bytes / small.stat().st_size)
    large = ffmpeg("-stream_loop", repeats, "-i", small, "-c", "copy", output=folder / "large.mp4")
    with large.open("rb") as file:  # Otherwise it would be written to disk during the timings.
        os.fsync(file.fileno())
    return small, large


def ask_and_report(server: Server, file: Path) -> Any:
    """Returns the response's report on the video."""
    [video] = server.chat(question(file_part(file), QUESTION, max_tokens=1))["stillframe"]["media"]
    return video


def further_question_ms(server: Server, file: Path, numbers: Iterator[int]) -> float:
    """The text is new each time, so only the video's part of the prompt is cached."""
    text = f"Question {next(numbers)}: which colours are there?"
    return 1000 * first_token_seconds(server, question(file_part(file), text))


def run(comparison: Comparison) -> None:
    folder = comparison.scratch
    files = draw_files(folder, 50 * 10**6 if comparison.is_trial else 10**9)
    flags = ("--num-frames", FRAMES, "--allowed-local-media-path", folder)
    with comparison.servers(DEFAULT_MODEL, *flags) as servers:
        pairs = {
            f"{name}, {file.name}": (server, file)
            for file in files
            for name, server in servers.items()
        }
        for server, file in pairs.values():  # This is the first question.
            require_frames(file, ask_and_report(server, file), FRAMES)
        numbers = itertools.count(100)
        trials = {
            name: partial(further_question_ms, *pair, numbers) for name, pair in pairs.items()
        }
        results = interleave(comparison.runs or 7, trials)
        if any(ask_and_report(*pair)["patches_encoded"] for pair in pairs.values()):
            sys.exit("a video was not in the encoder cache, so its encoding was timed too")

    series = [Series(name, "ms", values) for name, values in results.items()]
    small, large = series[:2], series[2:]
    small_size, large_size = (f"{number(file.stat().st_size / 1e6)} MB" for file in files)
    print(f"First token of a further question about {FRAMES} frames of an unchanged file: URL\n")
    rows: list[list[object]] = [
        [*comparison_row(f"A file of {small_size}", *small), ""],
        [*comparison_row(f"A file of {large_size}", *large), ""],
        ["The large over the small", *map(ratio, large, small), "", "1"],
    ]
    print_table([*COMPARISON_COLUMNS, "Goal"], rows)
