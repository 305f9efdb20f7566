"""Checks a GPU, times it beside transformers, and prints a report in Markdown.

The checks are the conformance suite, and the default model's distance from the CPU in float32. The
exit status is 1 if either fails, and nothing is then timed.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.common.arguments import CORES, add_clip, positive_int
from benchmarks.common.inputs import default_model_folder, drawn_clip
from benchmarks.common.measure import cpp_benchmark
from benchmarks.common.report import TIMES, Series, number, print_table, progress
from benchmarks.peers import install
from benchmarks.peers.process import Peer
from benchmarks.peers.worker import Prompt
from benchmarks.speed import PEER_FILES
from benchmarks.speed.engine import stillframe
from tests.support import command

STEPS = 64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("device", nargs="?", help="by default the GPU that `--device auto` takes")
    add_clip(parser, "a video from a fixed camera that gives that many frames")
    add("--frames", type=positive_int, default=16)
    add("--runs", type=positive_int, default=3)
    add(
        "--model",
        type=Path,
        help="a folder to time in place of the default model. Without weights, dummy ones are used",
    )
    add("--torch-device", help="by default the accelerator that torch finds")


def automatic_gpu() -> str:
    name = str(command.run_json("plan")["device"]).split()[0]
    if name == "cpu":
        sys.exit("`--device auto` takes no GPU here; name one that `stillframe platforms` lists")
    return name


def conforms(device: str) -> bool:
    progress("the conformance suite")
    result = command.run("platforms", "--check", device)
    notable = [line for line in result.stdout.splitlines() if not line.startswith("ok ")]
    print_block("Conformance", "\n".join([*notable, result.stderr]))
    return result.returncode == 0


def is_near_float32(device: str, frames: int, clip: Path) -> bool:
    progress("the default model, beside the CPU")
    program = (cpp_benchmark("quantization_error"), "--on", device, str(frames), clip)
    result = subprocess.run(program, capture_output=True, text=True, check=False)
    print_block("Real weights", result.stdout + result.stderr)
    return result.returncode == 0


def print_block(title: str, text: str) -> None:
    print(f"## {title}\n\n```\n{text.strip()}\n```\n", flush=True)


def find_torch_device() -> str | None:
    import torch

    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return accelerator.type if accelerator else None


Timings = tuple[Series, Series]  # Seconds to the first token, and tokens a second after it.


def measure(runs: int, first_token: Callable[[], float], rate: Callable[[], float]) -> Timings:
    # Shaders are compiled, and memory is taken, as they are first needed.
    first_token()
    rate()
    seconds = [first_token() for _ in range(runs)]
    return Series("", "s", seconds), Series("", "tokens/s", [rate() for _ in range(runs)])


def time_ours(arguments: argparse.Namespace, reuse: str, scratch: Path) -> tuple[Timings, Prompt]:
    progress(f"Stillframe with {reuse}")
    frames = arguments.frames
    flags: tuple[str, ...] = ("--device", arguments.device, reuse)
    if not any(file.suffix in (".safetensors", ".gguf") for file in arguments.model.iterdir()):
        flags += ("--load-format", "dummy")
    with stillframe(arguments.model, arguments.clip, CORES, *flags) as ours:
        rate = partial(ours.tokens_per_second, frames, 1, STEPS)
        timings = measure(arguments.runs, lambda: ours.first_token(frames).seconds, rate)
        return timings, ours.prompt(frames, scratch)


def time_transformers(arguments: argparse.Namespace, device: str, prompt: Prompt) -> Timings:
    progress(f"transformers on {device}")
    installed = replace(install.transformers(arguments.model), environment={"TORCH_DEVICE": device})
    with Peer(installed, CORES) as peer:
        rate = partial(peer.call, "tokens_per_second", prompt, STEPS)
        return measure(arguments.runs, lambda: peer.call("first_token", prompt)["seconds"], rate)


def print_timings(arguments: argparse.Namespace) -> None:
    """The engines are loaded in turn, since each may take all of the GPU's memory."""
    torch_device = arguments.torch_device or find_torch_device()
    with tempfile.TemporaryDirectory() as scratch:
        whole, prompt = time_ours(arguments, "--no-video-reuse", Path(scratch))
        reused, _ = time_ours(arguments, "--video-reuse", Path(scratch))
        peer = time_transformers(arguments, torch_device, prompt) if torch_device else None

    def row(name: str, timings: Timings, goal: int) -> tuple[object, ...]:
        sooner = f"{number(peer[0].median / timings[0].median)}{TIMES}" if peer else ""
        return name, *timings, sooner, f"{goal}{TIMES}"

    rows = [row("Stillframe", whole, 2), row("Stillframe, with reuse", reused, 5)]
    if peer:
        rows.append((f"transformers, bfloat16 on {torch_device}", *peer, "", ""))
    print(f"## Speed\n\n{arguments.frames} frames, {len(prompt['token_ids'])} tokens.\n")
    print_table(("", "First token", "Generation", "Sooner", "Goal"), rows)
    if not peer:
        print("torch finds no accelerator here, so transformers was not timed.")


def run(arguments: argparse.Namespace) -> None:
    arguments.device = arguments.device or automatic_gpu()
    arguments.clip = arguments.clip or drawn_clip()
    arguments.model = arguments.model or default_model_folder(PEER_FILES)
    print(f"# Stillframe on {arguments.device}\n")
    print_block("Version", command.run("--version").stdout)
    if not conforms(arguments.device):
        sys.exit(1)
    if not is_near_float32(arguments.device, arguments.frames, arguments.clip):
        sys.exit(1)
    print_timings(arguments)
