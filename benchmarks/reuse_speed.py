"""Times the first token with and without --video-reuse, and how reuse scales with frames."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness.command import run_json

# The least speed-up for the clips that the docs name. 1 / 1.05 is "at most 5% slower".
TARGETS = {
    "one-by-one-person-detection.mp4": 2.5,
    "display-dual-monitors.webm": 3.3,
    "cockatoo.mp4": 1 / 1.05,
    "tears-of-steel-battle.webm": 1 / 1.05,
}
FEW_FRAMES = 6
GROWTH_TARGET = 11  # "About ten times", for ten times the frames.


def ask(clip: Path, *flags: object) -> Any:
    return run_json("ask", clip, "What happens?", "--max-tokens", 1, *flags)["stillframe"]


def compare(clip: Path, runs: int) -> bool:
    pairs = [(ask(clip), ask(clip, "--video-reuse")) for _ in range(runs)]
    full, reuse = (
        statistics.median(pair[side]["timings_ms"]["first_token"] for pair in pairs) / 1000
        for side in (0, 1)
    )
    media = pairs[0][1]["media"][0]
    met = full / reuse >= TARGETS.get(clip.name, 0)
    print(
        f"{clip.name:34} {len(media['times']):6} {media['patches_encoded'] / media['patches']:7.2f}"
        f" {media['tokens_kept'] / media['tokens']:6.2f} {full:6.1f} s {reuse:6.1f} s"
        f" {pairs[0][1]['timings_ms']['media'] / 1000:5.1f} s {full / reuse:8.2f}"
        f"{'' if met else '  MISSED'}",
        flush=True,
    )
    return bool(met)


def growth(clip: Path) -> bool:
    """The short clip has frames from all over `clip`, and the long one is that ten times over."""
    spread = f"fps={FEW_FRAMES / run_json('inspect', clip)['duration']},settb=1,setpts=N"
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short.mkv"), Path(folder, "long.mkv")
        ffmpeg: list[str | Path] = ["ffmpeg", "-v", "error"]
        sample: list[str | Path] = [
            "-vf",
            spread,
            "-r",
            "1",
            "-frames:v",
            str(FEW_FRAMES),
            "-c:v",
            "ffv1",
            "-an",
        ]
        subprocess.run([*ffmpeg, "-i", clip, *sample, short], check=True)
        subprocess.run([*ffmpeg, "-stream_loop", "9", "-i", short, "-c", "copy", long], check=True)
        few, many = (ask(file, "--video-reuse") for file in (short, long))
    ratio = many["timings_ms"]["encoder"] / few["timings_ms"]["encoder"]
    counts = [len(reply["media"][0]["times"]) for reply in (many, few)]
    print(f"\n{counts[0]} frames take {ratio:.1f} times the encoder time of {counts[1]}")
    return bool(ratio <= GROWTH_TARGET)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, nargs="+")
    parser.add_argument("--runs", type=int, default=1)
    arguments = parser.parse_args()
    print(f"{'file':34} frames patches tokens {'full':>8} {'reuse':>8} {'media':>7} speed-up")
    met = [compare(clip, arguments.runs) for clip in arguments.clips]
    sys.exit(0 if all([*met, growth(arguments.clips[0])]) else 1)


if __name__ == "__main__":
    main()
