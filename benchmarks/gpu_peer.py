"""Runs the GPU check, and then times transformers on the same shapes, in bfloat16.

It needs only the benchmarks folder, torch and transformers: the weights are random.
"""

import argparse
import re
import statistics
import subprocess
import time
from typing import Any

from benchmarks import BUILD
from benchmarks.common.report import GOAL_COLUMNS, TIMES, number, print_table

QUESTION_TOKENS = 32
VIDEO_TOKEN = 300


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, folder = parser.add_argument, BUILD / "gpu-check"
    add("gpu_check", nargs="?", default=folder / "gpu_check", help="from `make gpu-check`")
    add("plugin", nargs="?", default=folder / "cuda.so", help="the device's plugin")
    add("--tiny", action="store_true", help="try it out on small shapes")
    add("--device", default="cuda", help="the device that torch uses")


def build_model(tiny: bool, device: str) -> Any:
    """The shapes of gpu_check/dummy_qwen.cpp."""
    import torch
    import transformers

    width = 128 if tiny else 3584
    library: Any = transformers
    config = library.Qwen2_5_VLConfig(
        video_token_id=VIDEO_TOKEN,
        text_config={
            "vocab_size": 320 if tiny else 152064,
            "num_hidden_layers": 2 if tiny else 28,
            "hidden_size": width,
            "intermediate_size": 192 if tiny else 18944,
            "num_attention_heads": width // 128,
            "num_key_value_heads": 1 if tiny else 4,
            "rope_parameters": {"rope_theta": 1e6, "mrope_section": [16, 24, 24]},
            "bos_token_id": None,
            "eos_token_id": None,
        },
        vision_config={
            "depth": 2 if tiny else 32,
            "hidden_size": 160 if tiny else 1280,
            "intermediate_size": 204 if tiny else 3420,
            "out_hidden_size": width,
            "num_heads": 2 if tiny else 16,
            "fullatt_block_indexes": [1] if tiny else [7, 15, 23, 31],
        },
    )
    with torch.device(device):
        return library.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16).eval()


def first_token_seconds(tiny: bool, device: str) -> float:
    """Starts from patches in host memory. Stillframe's time also covers cutting the patches."""
    import torch

    model = build_model(tiny, device)
    grid = torch.tensor([[2, 6, 10] if tiny else [8, 32, 32]])
    patches = torch.randn(int(grid.prod()), 3 * 2 * 14 * 14)
    input_ids = torch.tensor([[VIDEO_TOKEN] * (len(patches) // 4) + [*range(QUESTION_TOKENS)]])
    inputs = {
        "input_ids": input_ids,
        "mm_token_type_ids": 2 * (input_ids == VIDEO_TOKEN).int(),
        "pixel_values_videos": patches,
        "video_grid_thw": grid,
    }

    @torch.inference_mode()
    def run_once() -> float:
        start = time.perf_counter()
        on_device = {name: tensor.to(device) for name, tensor in inputs.items()}
        model(**on_device, logits_to_keep=1).logits.argmax().item()
        return time.perf_counter() - start

    run_once()
    return statistics.median(run_once() for _ in range(5))


def run(arguments: argparse.Namespace) -> None:
    command = [arguments.gpu_check, arguments.plugin, *["--tiny"] * arguments.tiny]
    report = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout
    print(report, end="", flush=True)
    own = re.search(r"^first token: (\S+) s", report, re.M)
    if not own:
        raise SystemExit(1)
    peer = first_token_seconds(arguments.tiny, arguments.device)
    speedup = f"{number(peer / float(own[1]))}{TIMES}"
    print()
    rows = [
        ("transformers' first token", f"{number(peer)} s", ""),
        ("Stillframe's speed-up over it", speedup, f"1.5{TIMES}"),
    ]
    print_table(GOAL_COLUMNS, rows)
