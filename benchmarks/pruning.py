"""Measures what video pruning saves and costs, on Qwen2.5-VL-3B's shapes with dummy weights."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from harness.command import PROGRAM
from harness.qwen_metadata import save_qwen2_5_vl_3b

QUESTION = "What happens?"
FRAMES = 16
SIDE = 448
ANSWER_TOKENS = 17
RATES = (0.0, 0.5, 0.75)
# A quarter of the video's rows, but all of the text around them: a little under 4.
DECODER_SPEEDUP_TARGET = 3.5
MEMORY_TARGET_GB = 6
SELECTION_TARGET = 0.01
THREADS = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Run:
    """Times are in seconds."""

    prompt_tokens: float
    first_token: float
    encoder: float
    selection: float
    decoder: float
    between_tokens: float
    kv_bytes: float
    peak_bytes: float


def draw_clip(file: Path) -> Path:
    """A clip that gives `FRAMES` frames at the default of two a second."""
    source = f"testsrc2=size={SIDE}x{SIDE}:rate=10:duration={FRAMES / 2}"
    command = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", source, "-pix_fmt", "yuv420p"]
    subprocess.run([*command, file], check=True)
    return file


def measure(model: Path, clip: Path, rate: float) -> Run:
    command = [
        *(PROGRAM, "ask", clip, QUESTION, "--json", "--model", model, "--load-format", "dummy"),
        *("--video-pruning-rate", rate, "--video-pruning-method", "evs"),
        *("--max-tokens", ANSWER_TOKENS, "--threads", THREADS),
    ]
    # Through GNU time: a child of this process would inherit torch's peak.
    result = subprocess.run(
        ["time", "--format=%M", *map(str, command)], capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        sys.exit(result.stderr)
    completion = json.loads(result.stdout)
    usage, report = completion["usage"], completion["stillframe"]
    if (frames := len(report["media"][0]["times"])) != FRAMES:
        sys.exit(f"{model}: it samples {frames} frames, not {FRAMES}")
    if usage["completion_tokens"] < 2:
        sys.exit(f"{model}: it stopped at its first token, so there is no time between tokens")
    seconds = {stage: time / 1000 for stage, time in report["timings_ms"].items()}
    return Run(
        prompt_tokens=usage["prompt_tokens"],
        first_token=seconds["first_token"],
        encoder=seconds["encoder"],
        selection=seconds["prune"],
        decoder=seconds["prefill"],
        between_tokens=seconds["generation"] / (usage["completion_tokens"] - 1),
        kv_bytes=report["kv_bytes"],
        peak_bytes=int(result.stderr.splitlines()[-1]) * 1024,
    )


def median(runs: Sequence[Run]) -> Run:
    """Figure by figure."""
    return Run(*(statistics.median(getattr(run, f.name) for run in runs) for f in fields(Run)))


def print_table(runs: Mapping[float, Run]) -> None:
    unpruned = runs[0]
    columns = [
        {
            "Rate": f"{rate:g}",
            "Prompt tokens": f"{run.prompt_tokens:.0f}",
            "First token": f"{run.first_token:.2f} s",
            "  speed-up, end to end": f"{unpruned.first_token / run.first_token:.2f}",
            "Encoder": f"{run.encoder:.2f} s",
            "Selection": f"{run.selection * 1000:.1f} ms",
            "Decoder alone": f"{run.decoder:.2f} s",
            "  speed-up of the decoder": f"{unpruned.decoder / run.decoder:.2f}",
            "Between tokens": f"{run.between_tokens * 1000:.1f} ms",
            "KV used": f"{run.kv_bytes / 1e6:.1f} MB",
            "Peak memory": f"{run.peak_bytes / 1e9:.2f} GB",
        }
        for rate, run in runs.items()
    ]
    for label in columns[0]:
        print(f"  {label:28}" + "".join(f"{column[label]:>11}" for column in columns))


def judge(finding: str, met: bool) -> bool:
    print(f"{finding}: {'met' if met else 'MISSED'}")
    return met


def decoder_speedup(runs: Mapping[float, Run]) -> bool:
    rate = max(runs)
    speedup = runs[0].decoder / runs[rate].decoder
    return judge(
        f"Decoder at rate {rate:g}: {speedup:.2f} times as fast; target {DECODER_SPEEDUP_TARGET:g}",
        speedup >= DECODER_SPEEDUP_TARGET,
    )


def selection_cost(rate: float, run: Run) -> bool:
    """The decoder's time is the smaller of the two, so it decides."""
    share = run.selection / run.decoder
    return judge(
        f"Selection at rate {rate:g}: {run.selection / run.first_token:.3%} of the first token, "
        f"{share:.3%} of the decoder's time; target under {SELECTION_TARGET:.0%}",
        share < SELECTION_TARGET,
    )


def peak_memory(runs: Sequence[Run]) -> bool:
    gigabytes = max(run.peak_bytes for run in runs) / 1e9
    return judge(
        f"Peak memory of any run: {gigabytes:.2f} GB; target under {MEMORY_TARGET_GB} GB",
        gigabytes < MEMORY_TARGET_GB,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a folder with the shapes of another Qwen model")
    parser.add_argument("--runs", type=int, default=1)
    arguments = parser.parse_args()

    runs: dict[float, list[Run]] = {rate: [] for rate in RATES}
    with tempfile.TemporaryDirectory() as folder:
        model = arguments.model or save_qwen2_5_vl_3b(Path(folder) / "model")
        clip = draw_clip(Path(folder) / "clip.mp4")
        print(
            f"EVS: {FRAMES} frames of {SIDE}x{SIDE}, {THREADS} threads, median of {arguments.runs}",
            flush=True,
        )
        for _ in range(arguments.runs):  # In turns, so that a noisy minute slows every rate.
            for rate in RATES:
                runs[rate].append(measure(model, clip, rate))

    medians = {rate: median(runs[rate]) for rate in RATES}
    print_table(medians)
    results = [
        decoder_speedup(medians),
        *(selection_cost(rate, run) for rate, run in medians.items() if rate > 0),
        peak_memory([run for rate in RATES for run in runs[rate]]),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
