"""What each quantized format costs in accuracy, on the default model's real weights.

The decoder is converted by each format's own code, with no calibration data. The answers from GGUF
files are also set beside llama.cpp's from the same files.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import BUILD
from benchmarks.common.arguments import CORES, existing_file
from benchmarks.common.inputs import default_model_folder
from benchmarks.common.measure import cpp_benchmark
from benchmarks.common.report import print_table, progress
from benchmarks.peers.install import llama_cpp_on_files
from benchmarks.peers.process import Peer
from benchmarks.speed import PEER_FILES
from benchmarks.speed.engine import stillframe
from tests.support import ROOT
from tests.support.command import run_json
from tests.support.quantizing import formats, save_quantized

FOLDER = BUILD / "formats"
GROUP_SIZE = 64  # The model is 576 wide, which the usual 128 does not divide.
SAFETENSORS = ["AWQ", "GPTQ", "W4A16", "FP8", "W8A8"]
GGUF_TYPES = ["Q8_0", "Q6_K", "Q5_K_M", "Q4_K_M", "Q4_0"]
MMPROJ = "mmproj-F16.gguf"
ANSWER_TOKENS = 32


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=existing_file, help="photos and clips")


def convert_to_gguf(model: Path, peer: Peer) -> None:
    if not (FOLDER / MMPROJ).exists():
        start = ["smollm", str(model), "--outtype", "f16", "--outfile"]
        jobs = [[*start, str(FOLDER / "F16.gguf")], [*start, str(FOLDER / MMPROJ), "--mmproj"]]
        converter = (sys.executable, "-m", "tests.support.convert_to_gguf")
        subprocess.run(
            [*converter, *map(json.dumps, jobs)], cwd=ROOT, check=True, capture_output=True
        )
    for kind in GGUF_TYPES:
        if not (FOLDER / f"{kind}.gguf").exists():
            peer.call("quantize", "F16.gguf", f"{kind}.gguf", kind)


def print_divergences(model: Path, files: list[Path]) -> None:
    checkpoints = {"float, as int8": f"{model}", "float, as int4": f"int4:{model}"}
    for name in SAFETENSORS:
        if not (FOLDER / name).exists():
            save_quantized(model, formats(GROUP_SIZE)[name](), FOLDER / name)
        checkpoints[name] = f"{FOLDER / name}"
    checkpoints |= {f"GGUF {kind}": f"{FOLDER / kind}.gguf" for kind in GGUF_TYPES}
    dequantized = [f"none:{each}" for each in checkpoints.values() if not each.startswith("int4:")]
    progress("measuring divergences")
    asked = [*checkpoints.values(), *dequantized]
    lines = subprocess.check_output([cpp_benchmark("quantization_error"), *asked, "--", *files])
    found = dict(zip(asked, map(str.split, lines.decode().splitlines()), strict=True))

    rows = []
    for name, checkpoint in checkpoints.items():
        flags = ("--quantization", "int4") if checkpoint.startswith("int4:") else ()
        plan = run_json("plan", checkpoint.removeprefix("int4:"), *flags)
        size = f"{plan['parts']['weights']['bytes'] / 2**20:.0f} MiB"
        rows.append((name, size, *found[checkpoint], found.get(f"none:{checkpoint}", [""])[0]))
    print_table(["Checkpoint", "In memory", "Mean KL", "Worst token", "Mean KL, in float32"], rows)


def first_difference(ours: list[dict[int, float]], theirs: list[int]) -> str:
    """Where two greedy answers part, and how near a tie that was by our logprobs."""
    for index, (logprobs, token) in enumerate(zip(ours, theirs, strict=True)):
        if gap := max(logprobs.values()) - logprobs.get(token, -math.inf):
            return f"{index}, then {gap:.2f} apart"
    return "all"


def print_agreement(peer: Peer, clips: list[Path]) -> None:
    rows = []
    for kind in ("Q8_0", "Q4_K_M", "Q4_0"):
        agreed = []
        for clip in clips:
            with (
                stillframe(FOLDER / f"{kind}.gguf", clip, CORES) as ours,
                tempfile.TemporaryDirectory() as scratch,
            ):
                prompt = ours.prompt(2, Path(scratch))
                theirs = peer.call("answer", f"{kind}.gguf", MMPROJ, prompt, ANSWER_TOKENS)
                agreed.append(first_difference(ours.answer(2, ANSWER_TOKENS), theirs))
        rows.append((kind, *agreed))
    print(f"Of {ANSWER_TOKENS} greedy tokens, how many are llama.cpp's before one differs\n")
    print_table(["File", *(clip.name for clip in clips)], rows)


def run(arguments: argparse.Namespace) -> None:
    from tests.support.oracle import VIDEO_SUFFIXES

    model = default_model_folder(PEER_FILES)
    files = [file.resolve() for file in arguments.files]
    FOLDER.mkdir(parents=True, exist_ok=True)
    with Peer(llama_cpp_on_files(FOLDER), CORES) as peer:
        convert_to_gguf(model, peer)
        print_divergences(model, files)
        print_agreement(peer, [file for file in files if file.suffix in VIDEO_SUFFIXES])
