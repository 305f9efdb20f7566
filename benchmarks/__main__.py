"""Stillframe's benchmarks. With no subcommand, `speed` runs.

They measure the programs in build/bin, or in the folder that STILLFRAME_BIN names.
"""

import argparse
import importlib
import sys

# Each module has add_arguments(parser) and run(arguments).
SUBCOMMANDS = {
    "speed": ("speed", "first token, generation and memory, beside other engines"),
    "release": ("release", "this build beside another build or git revision of Stillframe"),
    "serving": ("serving", "the server's caches, batching, and pauses in a streaming answer"),
    "structured": ("structured", "what a JSON schema costs, and reuse across a run of images"),
    "watch": ("watch", "a watch's alerts, its cost beside a peer, live cameras and its memory"),
    "sampling": ("sampling", "sampling 64 frames from an hour of video, beside torchcodec"),
    "pruning": ("pruning", "the time and memory that pruning saves, on Qwen2.5-VL-3B's shapes"),
    "reuse": ("reuse", "the time that --video-reuse saves, and the error that it adds"),
    "quality": ("quality", "correct answers with reuse, with each pruner and with fewer frames"),
    "models": ("models", "correct answers of each model, on real clips and photos"),
    "accuracy": ("accuracy", "the distance from transformers' output, and what int8 costs"),
    "formats": (
        "formats",
        "what each quantized format costs in accuracy, and GGUF beside llama.cpp",
    ),
    "shapes": ("shapes", "the speed of Qwen3.5, of 4 bits and of experts, with dummy weights"),
    "python": ("python_overhead", "what the Python package adds to a first token, and its import"),
    "refusals": ("refusals", "how soon an input past each limit is refused"),
    "soak": ("soak", "thousands of mixed requests, to find leaks and wrong replies"),
    "ggml": ("ggml", "what the ggml plugin adds to ggml, beside llama.cpp on the same build"),
    "gpu-report": ("gpu_report", "check a GPU, and time it beside transformers, for a report"),
    "gpu-peer": ("gpu_peer", "the GPU check, beside transformers on the same GPU"),
}


def main() -> None:
    words = sys.argv[1:]
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help")):
        words.insert(0, "speed")

    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    subparsers = parser.add_subparsers(title="subcommands", metavar="SUBCOMMAND", required=True)
    for name, (module_name, summary) in SUBCOMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary)
        if name == words[0]:  # Only this one is imported, because some import torch.
            module = importlib.import_module(f"benchmarks.{module_name}")
            module.add_arguments(subparser)
            subparser.description = module.__doc__
            subparser.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    arguments.run(arguments)


if __name__ == "__main__":
    main()
