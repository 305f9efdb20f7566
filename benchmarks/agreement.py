"""How far Stillframe's log-probabilities are from transformers', on real weights in float32."""

import argparse
import sys
import tempfile
from pathlib import Path

from harness import DEFAULT_MODEL
from harness.command import run_json
from harness.oracle import VIDEO_SUFFIXES, Oracle

QUESTION = "Describe this in detail."
FRAMES = 16
ANSWER_TOKENS = 16
SAME_PIXELS_TARGET = 0.002
SAME_FILE_TARGET = 0.3


def compare(oracle: Oracle, file: Path) -> bool:
    """Prints one row, and returns whether it meets the targets."""
    completion = run_json(
        *("ask", file, QUESTION, "--num-frames", FRAMES, "--quantization", "none"),
        *("--max-tokens", ANSWER_TOKENS, "--top-logprobs", 5),
    )
    options = {"num_frames": FRAMES} if file.suffix in VIDEO_SUFFIXES else {}
    inputs = oracle.prepare([file], QUESTION, **options)
    tokens, their_tokens = completion["usage"]["prompt_tokens"], inputs["input_ids"].shape[1]
    print(f"{file.name:36} {tokens:7} {their_tokens:13}", end="")
    if tokens != their_tokens:
        print("  MISSED", flush=True)
        return False

    with tempfile.TemporaryDirectory() as folder:
        run_json("inspect", file, "--num-frames", FRAMES, "--save-frames", folder)
        same_pixels = oracle.with_pixels(inputs["input_ids"], sorted(Path(folder).iterdir()))
    pixels_gap = oracle.logprob_gap(same_pixels, completion)
    file_gap = oracle.logprob_gap(inputs, completion)
    met = pixels_gap <= SAME_PIXELS_TARGET and file_gap <= SAME_FILE_TARGET
    print(f" {pixels_gap:12.5f} {file_gap:10.3f}{'' if met else '  MISSED'}", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    files = parser.parse_args().files

    oracle = Oracle(DEFAULT_MODEL)
    print(f"Largest gap in the top five log-probabilities, along {ANSWER_TOKENS} tokens of answer")
    print(f"{'file':36} {'tokens':>7} {'transformers':>13} {'same pixels':>12} {'same file':>10}")
    print(f"{'target':58} {SAME_PIXELS_TARGET:12} {SAME_FILE_TARGET:10}")
    results = [compare(oracle, file) for file in files]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
