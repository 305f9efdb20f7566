"""Measures what EVS pruning saves and costs, on Qwen2.5-VL-3B's shapes with dummy weights."""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

from benchmarks.common.arguments import CORES, positive_int
from benchmarks.common.inputs import QUESTION, pattern_clip, require_frames
from benchmarks.common.measure import interleave, run_with_peak_memory
from benchmarks.common.report import GOAL_COLUMNS, TIMES, number, print_table

FRAMES = 16
FRAME_SIZE = "448x448"
QWEN_FPS = 2
ANSWER_TOKENS = 17
RATES = (0, 0.5, 0.75)


@dataclass(frozen=True)
class Run:
    """Times are in seconds."""

    prompt_tokens: float
    first_token: float
    encoder: float
    pruning: float
    prefill: float
    between_tokens: float
    kv_bytes: float
    peak_bytes: float


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, help="a folder with the config of another Qwen model")
    parser.add_argument("--runs", type=positive_int, default=1)


def measure(model: Path, clip: Path, rate: float) -> Run:
    completion, peak_bytes = run_with_peak_memory(
        *("ask", clip, QUESTION, "--model", model, "--load-format", "dummy"),
        *("--video-pruning-rate", rate, "--video-pruning-method", "evs"),
        *("--max-tokens", ANSWER_TOKENS, "--threads", CORES, "--no-speculative-decoding"),
    )
    usage, report = completion["usage"], completion["stillframe"]
    require_frames(clip, report["media"][0], FRAMES)
    if usage["completion_tokens"] < 2:
        sys.exit(f"{model}: it stopped at its first token, so there is no time between tokens")
    seconds = {stage: time / 1000 for stage, time in report["timings_ms"].items()}
    return Run(
        prompt_tokens=usage["prompt_tokens"],
        first_token=seconds["first_token"],
        encoder=seconds["encoder"],
        pruning=seconds["prune"],
        prefill=seconds["prefill"],
        between_tokens=seconds["generation"] / (usage["completion_tokens"] - 1),
        kv_bytes=report["kv_bytes"],
        peak_bytes=peak_bytes,
    )


def medians(runs: Sequence[Run]) -> Run:
    return Run(*map(statistics.median, zip(*map(astuple, runs), strict=True)))


def describe(run: Run, unpruned: Run) -> dict[str, str]:
    def with_speedup(seconds: float, unpruned_seconds: float) -> str:
        return f"{number(seconds)} s ({number(unpruned_seconds / seconds)}{TIMES})"

    return {
        "Prompt tokens": f"{run.prompt_tokens:.0f}",
        "First token": with_speedup(run.first_token, unpruned.first_token),
        "Vision encoder": f"{number(run.encoder)} s",
        "Pruning": f"{1000 * run.pruning:.1f} ms",
        "Prefill": with_speedup(run.prefill, unpruned.prefill),
        "Between tokens": f"{number(1000 * run.between_tokens)} ms",
        "KV cache": f"{number(run.kv_bytes / 1e6)} MB",
        "Peak memory": f"{number(run.peak_bytes / 1e9)} GB",
    }


def run(arguments: argparse.Namespace) -> None:
    from tests.support.qwen_metadata import save_qwen2_5_vl

    with tempfile.TemporaryDirectory() as folder:
        model = arguments.model or save_qwen2_5_vl(Path(folder, "model"))
        clip = pattern_clip(Path(folder, "clip.mp4"), FRAME_SIZE, FRAMES / QWEN_FPS)
        trials = {f"Rate {rate}": partial(measure, model, clip, rate) for rate in RATES}
        results = interleave(arguments.runs, trials)

    unpruned, *pruned = map(medians, results.values())
    columns = [describe(run, unpruned) for run in (unpruned, *pruned)]
    print(f"{FRAMES} frames of {FRAME_SIZE}, {CORES} threads, median of {arguments.runs}\n")
    print_table(["", *results], ([row, *(column[row] for column in columns)] for row in columns[0]))

    speedup = unpruned.prefill / pruned[-1].prefill
    cost = max(run.pruning / run.prefill for run in pruned)
    peak = max(run.peak_bytes for runs in results.values() for run in runs)
    rows = [
        # The goal is under 4, because the text around the video's tokens is not pruned.
        (f"Speed-up of prefill at rate {RATES[-1]}", f"{number(speedup)}{TIMES}", f"3.5{TIMES}"),
        ("Pruning's time as a share of prefill's, at most", f"{cost:.3%}", "under 1%"),
        ("Peak memory of any run", f"{number(peak / 1e9)} GB", "under 6 GB"),
    ]
    print_table(GOAL_COLUMNS, rows)
