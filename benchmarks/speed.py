"""Times the first token beside transformers, and measures peak memory and a warm start."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import torch

from harness import DEFAULT_MODEL
from harness.command import PROGRAM, run_json
from harness.oracle import Oracle

QUESTION = "What happens?"
FRAMES = 16
MEMORY_FRAMES = 64
SPEEDUP_TARGET = 2.0
MEMORY_TARGET_MB = 900
START_TARGET_SECONDS = 2.0
THREADS = len(os.sched_getaffinity(0))


def summary(seconds: Sequence[float]) -> str:
    return f"{statistics.median(seconds):6.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def time_transformers(oracle: Oracle, clip: Path, frames: int) -> tuple[float, int]:
    """Seconds from the file to the first token, and the prompt's length."""
    start = time.perf_counter()
    inputs = oracle.prepare([clip], QUESTION, num_frames=frames)
    with torch.inference_mode():
        oracle.model(**inputs, logits_to_keep=1).logits.argmax()
    return time.perf_counter() - start, inputs["input_ids"].shape[1]


def first_token(clip: Path, runs: int) -> bool:
    torch.set_num_threads(THREADS)
    oracle = Oracle(DEFAULT_MODEL)
    time_transformers(oracle, clip, frames=2)  # Its first call also pages its weights in.

    theirs, processes, timings = [], [], []
    for _ in range(runs):  # In turns, so that a noisy minute slows both.
        seconds, tokens = time_transformers(oracle, clip, FRAMES)
        theirs.append(seconds)
        start = time.perf_counter()
        completion = run_json(
            "ask", clip, QUESTION, "--num-frames", FRAMES, "--max-tokens", 1, "--threads", THREADS
        )
        processes.append(time.perf_counter() - start)
        timings.append(completion["stillframe"]["timings_ms"])
        if completion["usage"]["prompt_tokens"] != tokens:
            sys.exit(f"{clip}: the two engines sample it differently, so the times do not compare")

    def stage(name: str) -> list[float]:
        return [timing[name] / 1000 for timing in timings]

    frames = len(completion["stillframe"]["media"][0]["times"])
    print(f"First token: {frames} frames, {tokens} tokens, {THREADS} threads, median of {runs}")
    print(f"  transformers, float32  {summary(theirs)}")
    print(f"  Stillframe, int8       {summary(stage('first_token'))}")
    for name in ("media", "encoder", "prefill"):
        print(f"    {name:20} {summary(stage(name))}")
    print(f"  its whole process      {summary(processes)}")
    speedup = statistics.median(theirs) / statistics.median(stage("first_token"))
    met = speedup >= SPEEDUP_TARGET
    print(f"  {speedup:.2f} times as fast; target {SPEEDUP_TARGET:g}: {verdict(met)}", flush=True)
    return met


def peak_memory(clip: Path) -> bool:
    frames = len(run_json("inspect", clip, "--num-frames", MEMORY_FRAMES)["times"])
    if frames < MEMORY_FRAMES:
        sys.exit(f"{clip}: gives {frames} frames, and the memory target is for {MEMORY_FRAMES}")
    # Through GNU time: a child of this process would inherit torch's peak.
    command = [str(PROGRAM), "ask", str(clip), QUESTION, "--num-frames", str(MEMORY_FRAMES)]
    result = subprocess.run(
        ["time", "--format=%M", *command], capture_output=True, text=True, check=True
    )
    megabytes = int(result.stderr.splitlines()[-1]) * 1024 / 1e6
    met = megabytes < MEMORY_TARGET_MB
    print(
        f"Peak memory, {frames} frames: {megabytes:.0f} MB, "
        f"{megabytes / MEMORY_TARGET_MB:.2f} of the {MEMORY_TARGET_MB} MB allowed: {verdict(met)}"
    )
    return met


def warm_start(runs: int) -> bool:
    """Times a whole process that answers one token of text: a little more than the start."""
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        run_json("ask", "Hi", "--max-tokens", 1)
        seconds.append(time.perf_counter() - start)
    share = statistics.median(seconds) / START_TARGET_SECONDS
    print(
        f"Warm start: {summary(seconds).strip()}, "
        f"{share:.2f} of the {START_TARGET_SECONDS:g} s allowed: {verdict(share < 1)}"
    )
    return share < 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    results = [
        first_token(arguments.clip, arguments.runs),
        peak_memory(arguments.clip),
        warm_start(arguments.runs),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
