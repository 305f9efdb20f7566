"""Compares log-probabilities with transformers' in float32, and then int8 with float32.

Exits with 1 if a prompt's length differs from transformers', or a gap is above its limit.
"""

import argparse
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from benchmarks.common.arguments import add_files
from benchmarks.common.inputs import drawn_clip
from benchmarks.common.measure import cpp_benchmark
from benchmarks.common.report import print_table, progress
from tests.support import DEFAULT_MODEL
from tests.support.command import run_json

if TYPE_CHECKING:
    from tests.support.oracle import Oracle

QUESTION = "Describe this in detail."
FRAMES = 16
ANSWER_TOKENS = 16
SAME_PIXELS_LIMIT = 0.002
SAME_FILE_LIMIT = 0.3


class Agreement(NamedTuple):
    """The gaps are infinite if the prompts differ in length."""

    file: Path
    tokens: int
    their_tokens: int
    same_pixels_gap: float = math.inf  # transformers is given the frames that Stillframe decoded.
    same_file_gap: float = math.inf  # transformers decodes and resizes the file itself.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser, "images and videos")


def compare(oracle: "Oracle", file: Path) -> Agreement:
    progress(file.name)
    completion = run_json(
        *("ask", file, QUESTION, "--num-frames", FRAMES, "--quantization", "none"),
        *("--max-tokens", ANSWER_TOKENS, "--top-logprobs", 5),
    )
    is_video = completion["stillframe"]["media"][0]["kind"] == "video"
    inputs = oracle.prepare([file], QUESTION, **({"num_frames": FRAMES} if is_video else {}))
    tokens, their_tokens = completion["usage"]["prompt_tokens"], inputs["input_ids"].shape[1]
    if tokens != their_tokens:
        return Agreement(file, tokens, their_tokens)

    with tempfile.TemporaryDirectory() as folder:
        run_json("inspect", file, "--num-frames", FRAMES, "--save-frames", folder)
        same_pixels = oracle.with_pixels(inputs["input_ids"], sorted(Path(folder).iterdir()))
    gaps = (oracle.logprob_gap(given, completion) for given in (same_pixels, inputs))
    return Agreement(file, tokens, their_tokens, *gaps)


def run(arguments: argparse.Namespace) -> None:
    from tests.support.oracle import Oracle

    quantization_error = cpp_benchmark("quantization_error")
    files, oracle = arguments.files or [drawn_clip(8)], Oracle(DEFAULT_MODEL)
    results = [compare(oracle, file) for file in files]

    print(f"The largest gap in the top five log-probabilities, over {ANSWER_TOKENS} tokens\n")
    rows = [
        (file.name, tokens, their_tokens, f"{same_pixels:.5f}", f"{same_file:.3f}")
        for file, tokens, their_tokens, same_pixels, same_file in results
    ]
    print_table(
        [
            "File",
            "Prompt tokens",
            "In transformers",
            "Given the same pixels",
            "Given the same file",
        ],
        [*rows, ("Goal", "", "", f"under {SAME_PIXELS_LIMIT}", f"under {SAME_FILE_LIMIT}")],
    )
    status = subprocess.call([quantization_error, *files])
    for file, _, _, same_pixels, same_file in results:
        if not (same_pixels <= SAME_PIXELS_LIMIT and same_file <= SAME_FILE_LIMIT):
            sys.exit(f"{file}: the answer is too far from transformers'")
    sys.exit(status)
