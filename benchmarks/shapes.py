"""Linear attention, 4 bits and experts, on the shapes of large models with dummy weights."""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from benchmarks.common.arguments import CORES, positive_int
from benchmarks.common.client import token_times, uncached
from benchmarks.common.inputs import pattern_clip
from benchmarks.common.report import GOAL_COLUMNS, TIMES, number, print_table, progress
from benchmarks.peers.install import PEERS, llama_cpp_on_files
from benchmarks.peers.process import Peer
from benchmarks.speed.engine import stillframe
from benchmarks.speed.sections import Limits
from tests.support.qwen_metadata import save_qwen2_5_vl, save_qwen3_5_2b, save_qwen3_vl_30b_a3b
from tests.support.server import Server, question

FRAMES = 16
STEPS = 32
EXPERT_LAYERS = 12
INT8_BYTES = 1 + 4 / 64  # With its share of a scale.

Row = tuple[str, str, str]


def summary(values: list[float], unit: str) -> str:
    least, median, most = map(number, (min(values), statistics.median(values), max(values)))
    return f"{median} {unit} ({least} to {most})"


def ratio(above: list[float], below: list[float]) -> str:
    return f"{number(statistics.median(above) / statistics.median(below))}{TIMES}"


def text_config(model: Path) -> Any:
    return json.loads((model / "config.json").read_text())["text_config"]


@contextmanager
def generating(model: Path, *flags: str) -> Iterator[Callable[[], float]]:
    """Yields a function that measures the tokens a second, after a short prompt."""
    flags += ("--device", "cpu", "--load-format", "dummy", "--no-speculative-decoding")
    with Server(model, "--max-model-len", 4096, *flags, ready=False) as server:
        while server.call("/health")[0] != 200:  # No timeout: a large model loads slowly.
            time.sleep(0.2)

        def measure() -> float:
            times = list(token_times(server, uncached(question("Hi", max_tokens=STEPS + 1))))
            return STEPS / (times[-1] - times[0])

        measure()
        yield measure


def qwen3_5(scratch: Path, runs: int) -> list[Row]:
    model = save_qwen3_5_2b(scratch / "qwen3.5")
    clip = pattern_clip(scratch / "clip.mp4", "448x448", seconds=8)
    ours, theirs = [], []
    with (
        stillframe(model, clip, CORES, "--load-format", "dummy") as engine,
        Peer(PEERS["transformers"](model), CORES) as peer,
    ):
        peer.call("warm_up", engine.prompt(2, scratch))
        prompt = engine.prompt(FRAMES, scratch)
        for _ in range(runs):
            ours.append(engine.first_token(FRAMES).seconds)
            theirs.append(peer.call("first_token", prompt)["seconds"])
    return [
        (f"Qwen3.5-2B, first token of {len(prompt['token_ids'])}", summary(ours, "s"), ""),
        ("transformers", summary(theirs, "s"), ""),
        ("Sooner", ratio(theirs, ours), f"3{TIMES}"),
    ]


def save_q4_k_m(text: Any, file: Path) -> None:
    """A Qwen2 decoder with the types that llama.cpp gives its tensors in Q4_K_M."""
    layers, width, hidden = (
        text[key] for key in ("num_hidden_layers", "hidden_size", "intermediate_size")
    )
    keys = width // text["num_attention_heads"] * text["num_key_value_heads"]
    writer = gguf.GGUFWriter(file, "qwen2")
    writer.add_tokenizer_model("no_vocab")
    writer.add_vocab_size(text["vocab_size"])
    writer.add_block_count(layers)
    writer.add_context_length(4096)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(hidden)
    writer.add_head_count(text["num_attention_heads"])
    writer.add_head_count_kv(text["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(1e-6)

    def add_matrix(name: str, rows: int, columns: int, has_more_bits: bool = False) -> None:
        kind = gguf.GGMLQuantizationType["Q6_K" if has_more_bits else "Q4_K"]
        block_size, block_bytes = gguf.GGML_QUANT_SIZES[kind]
        # Small bytes make small scales, so that the activations stay finite.
        row = np.random.default_rng(0).integers(
            4, 12, columns // block_size * block_bytes, np.uint8
        )
        writer.add_tensor(f"{name}.weight", np.tile(row, (rows, 1)), raw_dtype=kind)

    add_matrix("token_embd", text["vocab_size"], width, has_more_bits=True)
    writer.add_tensor("output_norm.weight", np.ones(width, np.float32))
    for i in range(layers):
        has_more_bits = i < layers // 8 or i >= 7 * layers // 8 or (i - layers // 8) % 3 == 2
        for name, rows in {"attn_q": width, "attn_k": keys, "attn_v": keys}.items():
            add_matrix(f"blk.{i}.{name}", rows, width, has_more_bits and name == "attn_v")
            writer.add_tensor(f"blk.{i}.{name}.bias", np.zeros(rows, np.float32))
        for name, rows in {"attn_output": width, "ffn_gate": hidden, "ffn_up": hidden}.items():
            add_matrix(f"blk.{i}.{name}", rows, width)
        add_matrix(f"blk.{i}.ffn_down", width, hidden, has_more_bits)
        for name in ("attn_norm", "ffn_norm"):
            writer.add_tensor(f"blk.{i}.{name}.weight", np.ones(width, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def four_bits(scratch: Path, runs: int) -> list[Row]:
    model = save_qwen2_5_vl(scratch / "qwen2.5")
    save_q4_k_m(text_config(model), scratch / "Q4_K_M.gguf")
    int8, int4, theirs = [], [], []
    with (
        generating(model) as in_8_bits,
        generating(model, "--quantization", "int4") as in_4_bits,
        Peer(llama_cpp_on_files(scratch), CORES) as peer,
    ):
        for _ in range(runs):
            int8.append(in_8_bits())
            int4.append(in_4_bits())
            theirs.append(peer.call("tokens_per_second", "Q4_K_M.gguf", STEPS))
    return [
        ("Qwen2.5-VL-3B, generation in int4", summary(int4, "tokens/s"), ""),
        ("In int8", summary(int8, "tokens/s"), ""),
        ("llama.cpp, Q4_K_M", summary(theirs, "tokens/s"), ""),
        ("Faster than int8", ratio(int4, int8), f"1.5{TIMES}"),
        ("Faster than llama.cpp", ratio(int4, theirs), f"1{TIMES}"),
    ]


def experts(scratch: Path, runs: int) -> list[Row]:
    model = save_qwen3_vl_30b_a3b(scratch / "experts", EXPERT_LAYERS)
    text = text_config(model)
    attention = 2 * text["head_dim"] * (text["num_attention_heads"] + text["num_key_value_heads"])
    chosen = 3 * text["num_experts_per_tok"] * text["moe_intermediate_size"]
    active = text["hidden_size"] * (EXPERT_LAYERS * (attention + chosen) + text["vocab_size"])
    limits = Limits(CORES)
    with generating(model) as measure:
        rates = [measure() for _ in range(runs)]
    limits.measure()
    bound = limits.rates["memory"] / (active * INT8_BYTES)
    return [
        (f"Qwen3-VL-30B-A3B, {EXPERT_LAYERS} of its layers", summary(rates, "tokens/s"), ""),
        ("Memory's limit, on the active weights", f"{number(bound)} tokens/s", ""),
        ("Share of that", f"{statistics.median(rates) / bound:.0%}", "65%"),
    ]


SECTIONS = {"qwen3.5": qwen3_5, "4-bits": four_bits, "experts": experts}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--runs", type=positive_int, default=3)


def run(arguments: argparse.Namespace) -> None:
    for name in arguments.only:
        progress(name)
        with tempfile.TemporaryDirectory() as scratch:
            print_table(GOAL_COLUMNS, SECTIONS[name](Path(scratch), arguments.runs))
