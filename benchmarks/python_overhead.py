"""What Python adds to a first token, and how long the package takes to import.

A call's time is set against the engine's own time for that very call, so that noise cancels out.
Exits with 1 if a target is missed.
"""

import argparse
import statistics
import subprocess
import sys
import time
import uuid
from pathlib import Path

import av
import numpy as np

from stillframe import LLM, SamplingParams

FRAMES = 16
RUNS = 3
OVERHEAD_TARGET = 0.02
IMPORT_TARGET_SECONDS = 0.5


def import_seconds() -> float:
    code = "import time; t = time.perf_counter(); import stillframe; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def seconds_in_and_around(llm: LLM, video: object) -> tuple[float, float]:
    turn = {"role": "user", "content": [{"video": video}, "What happens?"]}
    start = time.perf_counter()
    [output] = llm.chat([turn], SamplingParams(max_tokens=1), cache_salt=uuid.uuid4().hex)
    whole = time.perf_counter() - start
    engine = output.stillframe["timings_ms"]["first_token"] / 1000
    return engine, whole - engine


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    clip = parser.parse_args().clip

    with av.open(str(clip)) as container:
        decoded = zip(range(FRAMES), container.decode(video=0), strict=False)
        frames = np.stack([frame.to_ndarray(format="rgb24") for _, frame in decoded])
    videos = {
        "a file": clip,
        "an array of bytes": (frames, {"fps": 1}),
        "floats, channels first": (frames.transpose(0, 3, 1, 2).astype("f4", "C"), {"fps": 1}),
    }

    imported = statistics.median(import_seconds() for _ in range(5))
    print(f"Importing: {imported:.2f} s; target under {IMPORT_TARGET_SECONDS}")
    is_met = imported < IMPORT_TARGET_SECONDS
    llm = LLM(num_frames=FRAMES)
    for name, video in videos.items():
        runs = [seconds_in_and_around(llm, video) for _ in range(RUNS)]
        engine, added = map(statistics.median, zip(*runs, strict=True))
        print(
            f"{FRAMES} frames from {name}: {1000 * added:.0f} ms on top of {engine:.1f} s, "
            f"or {added / engine:.2%}; target under {OVERHEAD_TARGET:.0%}"
        )
        is_met &= added / engine < OVERHEAD_TARGET
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
