"""Samples 64 frames from an hour of 720p H.264, beside torchcodec."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from torchcodec.decoders import VideoDecoder  # type: ignore[attr-defined]

from harness.command import PROGRAM

FRAMES = 64
HOUR = 3600
MEMORY_TARGET_MB = 300
THREADS = len(os.sched_getaffinity(0))
SeekMode = Literal["exact", "approximate"]
SEEK_MODES: tuple[SeekMode, ...] = ("exact", "approximate")


def draw_hour(folder: Path, group: int) -> Path:
    """Copies of one short encode, with sound, at the bit rate of a video call."""
    short, sound, hour = (str(folder / name) for name in ("short.mp4", "sound.m4a", "hour.mp4"))
    seconds = 25  # Whole groups of 50, 75, 150 or 250 frames.
    picture = f"testsrc2=size=1280x720:rate=30:duration={seconds},noise=alls=4:allf=t"
    coding = ["-c:v", "libx264", "-preset", "veryfast", "-b:v", "2M", "-g", str(group)]
    ffmpeg = ["ffmpeg", "-v", "error"]
    subprocess.run([*ffmpeg, "-f", "lavfi", "-i", picture, *coding, short], check=True)
    subprocess.run([*ffmpeg, "-f", "lavfi", "-i", f"sine=duration={seconds}", sound], check=True)
    # Each by itself: together, the sound's padding would leave a gap in the picture at each seam.
    copies = ["-stream_loop", str(HOUR // seconds - 1), "-i"]
    subprocess.run([*ffmpeg, *copies, short, *copies, sound, "-c", "copy", hour], check=True)
    return Path(hour)


def run_stillframe(clip: Path) -> tuple[float, float, list[float]]:
    """Seconds and megabytes of the whole process, and the times that it sampled."""
    command = [str(PROGRAM), "inspect", str(clip), "--num-frames", str(FRAMES), "--json"]
    start = time.perf_counter()
    # Through GNU time: a child of this process would inherit torch's peak.
    result = subprocess.run(
        ["time", "--format=%M", *command],
        env={**os.environ, "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    seconds = time.perf_counter() - start
    megabytes = int(result.stderr.splitlines()[-1]) * 1024 / 1e6
    return seconds, megabytes, json.loads(result.stdout)["times"]


def run_torchcodec(clip: Path, times: Sequence[float], mode: SeekMode) -> float:
    """Seconds to open the file and give the same frames, which it does not resize."""
    start = time.perf_counter()
    decoder = VideoDecoder(clip, seek_mode=mode, num_ffmpeg_threads=THREADS)
    first = decoder.metadata.begin_stream_seconds or 0
    decoder.get_frames_played_at([first + seconds + 1e-3 for seconds in times])
    return time.perf_counter() - start


def summary(seconds: Sequence[float]) -> str:
    return f"{statistics.median(seconds):6.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def compare(clip: Path, runs: int) -> bool:
    # This also fetches the model's settings, and brings the file into the page cache.
    subprocess.run([PROGRAM, "inspect", clip, "--num-frames", "1"], capture_output=True, check=True)
    with clip.open("rb") as file:
        while file.read(1 << 24):
            pass

    ours, peaks = [], []
    theirs: dict[SeekMode, list[float]] = {mode: [] for mode in SEEK_MODES}
    for _ in range(runs):  # In turns, so that a noisy minute slows both.
        seconds, megabytes, times = run_stillframe(clip)
        if len(times) != FRAMES:
            sys.exit(f"{clip}: gives {len(times)} frames, and the targets are for {FRAMES}")
        ours.append(seconds)
        peaks.append(megabytes)
        for mode in SEEK_MODES:
            theirs[mode].append(run_torchcodec(clip, times, mode))

    size = clip.stat().st_size / 1e6
    print(f"{FRAMES} frames of {size:.0f} MB, {THREADS} threads, median of {runs}")
    for mode in SEEK_MODES:
        print(f"  torchcodec, {mode:12}  {summary(theirs[mode])}")
    print(f"  stillframe inspect        {summary(ours)}")
    speedup = min(map(statistics.median, theirs.values())) / statistics.median(ours)
    print(f"  {speedup:.2f} times as fast as the faster mode; target 1: {verdict(speedup >= 1)}")
    peak = max(peaks)
    print(
        f"  Peak memory: {peak:.0f} MB, {peak / MEMORY_TARGET_MB:.2f} of the "
        f"{MEMORY_TARGET_MB} MB allowed: {verdict(peak < MEMORY_TARGET_MB)}"
    )
    return speedup >= 1 and peak < MEMORY_TARGET_MB


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, nargs="?", help="by default, it draws one")
    parser.add_argument("--group", type=int, default=250, help="frames between drawn keyframes")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        clip = arguments.clip or draw_hour(Path(folder), arguments.group)
        return 0 if compare(clip, arguments.runs) else 1


if __name__ == "__main__":
    sys.exit(main())
