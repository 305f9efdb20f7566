"""Samples 64 frames from an hour of 720p H.264, beside torchcodec."""

import argparse
import os
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from benchmarks.common.arguments import CORES, add_clip, positive_int
from benchmarks.common.inputs import ffmpeg, require_frames
from benchmarks.common.measure import interleave, run_with_peak_memory, timed
from benchmarks.common.report import GOAL_COLUMNS, TIMES, Series, number, print_table
from tests.support.command import run_json

FRAMES = 64
HOUR = 3600
SeekMode = Literal["exact", "approximate"]
SEEK_MODES: tuple[SeekMode, ...] = ("exact", "approximate")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_clip(parser, f"a video that gives {FRAMES} frames")
    add = parser.add_argument
    add("--group", type=positive_int, default=250, help="frames between a drawn clip's keyframes")
    add("--runs", type=positive_int, default=3)


def draw_hour(folder: Path, keyframe_interval: int) -> Path:
    """Copies of one short encode, with audio, at the bit rate of a video call."""
    seconds = 25  # This holds a whole number of keyframe intervals of 50, 75, 150 or 250 frames.
    picture = f"testsrc2=size=1280x720:rate=30:duration={seconds},noise=alls=4:allf=t"
    coding = ("-c:v", "libx264", "-preset", "veryfast", "-b:v", "2M", "-g", keyframe_interval)
    video = ffmpeg("-f", "lavfi", "-i", picture, *coding, output=folder / "video.mp4")
    audio = ffmpeg("-f", "lavfi", "-i", f"sine=duration={seconds}", output=folder / "audio.m4a")
    # The tracks are looped separately, or the audio's padding would leave gaps in the video.
    looped = ("-stream_loop", HOUR // seconds - 1, "-i")
    return ffmpeg(*looped, video, *looped, audio, "-c", "copy", output=folder / "hour.mp4")


def time_torchcodec(clip: Path, times: Sequence[float], mode: SeekMode) -> float:
    """Seconds to open the file and decode the same frames, which torchcodec does not resize."""
    from torchcodec.decoders import VideoDecoder  # type: ignore[attr-defined]

    def decode() -> None:
        decoder = VideoDecoder(clip, seek_mode=mode, num_ffmpeg_threads=CORES)
        first = decoder.metadata.begin_stream_seconds or 0
        decoder.get_frames_played_at([first + seconds + 1e-3 for seconds in times])

    return timed(decode)[0]


def compare(clip: Path, runs: int) -> None:
    # An untimed run downloads the model's config, so that the timed ones need not ask the hub.
    inspect = ("inspect", clip, "--num-frames", FRAMES)
    video = run_json(*inspect)
    require_frames(clip, video, FRAMES)
    os.environ["HF_HUB_OFFLINE"] = "1"
    with clip.open("rb") as file:  # This brings the file into the page cache.
        while file.read(1 << 24):
            pass

    peaks = []

    def time_stillframe() -> float:
        seconds, (_, peak) = timed(run_with_peak_memory, *inspect)
        peaks.append(peak)
        return seconds

    trials: dict[str, Callable[[], float]] = {"stillframe inspect": time_stillframe}
    for mode in SEEK_MODES:
        trials[f"torchcodec, {mode} seeking"] = partial(time_torchcodec, clip, video["times"], mode)
    results = interleave(runs, trials)
    ours, *theirs = (Series(name, "s", seconds) for name, seconds in results.items())
    speedup = min(peer.median for peer in theirs) / ours.median

    print(f"{FRAMES} frames of a file of {clip.stat().st_size / 1e6:.0f} MB, {CORES} threads\n")
    rows = [
        *((series.name, series, "") for series in (ours, *theirs)),
        ("Speed-up over torchcodec's faster mode", f"{number(speedup)}{TIMES}", f"1{TIMES}"),
        ("Peak memory", f"{max(peaks) / 1e6:.0f} MB", "under 300 MB"),
    ]
    print_table(GOAL_COLUMNS, rows)


def run(arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        compare(arguments.clip or draw_hour(Path(folder), arguments.group), arguments.runs)
