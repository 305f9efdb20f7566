"""Times `--device ggml-cpu` beside llama.cpp, on one build of ggml that is made for this processor.

Both have a Q8_0 decoder, so the difference is what Stillframe's plugin and engine add.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import ROOT
from benchmarks.common.arguments import CORES, add_clip, positive_int
from benchmarks.common.inputs import default_model_folder, drawn_clip
from benchmarks.common.measure import interleave
from benchmarks.common.report import TIMES, Series, number, print_table
from benchmarks.peers import install
from benchmarks.peers.process import Peer
from benchmarks.speed import PEER_FILES
from benchmarks.speed.engine import stillframe

STEPS = 128
GOAL = f"at most 1.2{TIMES}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_clip(parser, "a video that gives that many frames")
    parser.add_argument("--frames", type=positive_int, default=16)
    parser.add_argument("--runs", type=positive_int, default=3)
    parser.add_argument("--threads", type=positive_int, default=CORES)


def build_plugin() -> Path:
    """Against the ggml that llama.cpp was built with."""
    install.build_llama_cpp()
    home = install.LLAMA_CPP_HOME
    install.run("cmake", "--install", home / "build" / "ggml", "--prefix", home / "ggml")
    build = home / "plugin"
    prefix = f"-DCMAKE_PREFIX_PATH={home / 'ggml'}"
    install.run("cmake", "-S", ROOT / "plugins" / "ggml", "-B", build, "-G", "Ninja", prefix)
    install.run("cmake", "--build", build)
    return build / "lib/stillframe/plugins/on-request/ggml-cpu.so"


def run(arguments: argparse.Namespace) -> None:
    frames, runs, threads = arguments.frames, arguments.runs, arguments.threads
    model, clip = default_model_folder(PEER_FILES), arguments.clip or drawn_clip()
    with (
        tempfile.TemporaryDirectory() as scratch,
        stillframe(
            model, clip, threads, "--device", "ggml-cpu", "--platform-plugin", build_plugin()
        ) as ours,
        Peer(install.llama_cpp(model), threads) as peer,
    ):
        settings = peer.call("warm_up", ours.prompt(1, Path(scratch)))
        prompt = ours.prompt(frames, Path(scratch))
        first_tokens = {
            "Stillframe": lambda: ours.first_token(frames).seconds,
            "llama.cpp": lambda: peer.call("first_token", prompt)["seconds"],
        }
        first = interleave(runs, first_tokens)
        settings += "; generation in " + peer.call("prepare_generation", prompt, 1, STEPS)
        generations = {
            "Stillframe": partial(ours.tokens_per_second, frames, 1, STEPS),
            "llama.cpp": partial(peer.call, "tokens_per_second", 1, STEPS),
        }
        rates = interleave(2 * runs + 1, generations)

    later = {name: [1000 / rate for rate in values] for name, values in rates.items()}
    rows = []
    for title, unit, times in (("First token", "s", first), ("Each later token", "ms", later)):
        own, theirs = (Series(name, unit, values) for name, values in times.items())
        rows.append((title, own, theirs, f"{number(own.median / theirs.median)}{TIMES}", GOAL))
    print(f"{frames} frames, {len(prompt['token_ids'])} tokens. llama.cpp: {settings}.\n")
    print_table(("", "ggml-cpu", "llama.cpp", "Ratio", "Goal"), rows)
