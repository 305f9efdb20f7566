"""Quantizes a checkpoint's decoder with each format's own code, rounding to the nearest level."""

import json
import math
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from compressed_tensors.compressors import BaseCompressor
from compressed_tensors.quantization import QuantizationArgs, QuantizationScheme
from compressed_tensors.quantization.utils import calculate_qparams
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers.integrations.finegrained_fp8 import Fp8Dequantize, Fp8Quantize

from tests.support.makers import AUTOAWQ, AUTOGPTQ, load_class

DECODER_MATRIX = re.compile(r"(?<!encoder)\.layers\.\d+\..*_proj(_qkv|_z)?\.weight")

Packed = tuple[dict[str, Tensor], Tensor]  # A layer's tensors, and the weights that they stand for.


@dataclass(frozen=True)
class Format:
    config: dict[str, Any]
    pack: Callable[[Tensor], Packed]


def round_in_groups(weight: Tensor, groups: Tensor, bits: int) -> tuple[Tensor, Tensor, Tensor]:
    """The rounded weights, and the scales and zero points as (outputs, groups)."""
    members = [weight[:, groups == group] for group in range(int(groups.max()) + 1)]
    least = torch.stack([each.amin(1) for each in members], dim=1).clamp(max=-1e-4)
    most = torch.stack([each.amax(1) for each in members], dim=1).clamp(min=1e-4)
    scales = ((most - least) / (2**bits - 1)).half().float()
    zeros = (-least / scales).round().clamp(1, 2**bits - 1)  # AutoGPTQ cannot store a zero of 0.
    levels = ((weight / scales[:, groups]).round() + zeros[:, groups]).clamp(0, 2**bits - 1)
    return (levels - zeros[:, groups]) * scales[:, groups], scales, zeros


def as_layer(weight: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], bias=False)
    layer.weight.data = weight
    return layer


@cache
def awq_linear() -> Any:
    needs = {"torch": torch, "nn": nn, "get_best_device": lambda: "cpu"}
    return load_class(AUTOAWQ, "awq/modules/linear/gemm.py", "WQLinear_GEMM", **needs)


@cache
def gptq_linear() -> Any:
    needs = {"torch": torch, "nn": nn, "np": np, "math": math, "transformers": transformers}
    file = "auto_gptq/nn_modules/qlinear/qlinear_cuda.py"
    return load_class(
        AUTOGPTQ,
        file,
        "QuantLinear",
        _autogptq_cuda_available=False,
        **needs,
        autogptq_cuda_256=None,
        autogptq_cuda_64=None,
    )


def awq(group_size: int) -> Format:
    def pack(weight: Tensor) -> Packed:
        rounded, scales, zeros = round_in_groups(
            weight, torch.arange(weight.shape[1]) // group_size, 4
        )
        layer = awq_linear().from_linear(as_layer(rounded), 4, group_size, False, scales.T, zeros.T)
        return layer.state_dict(), rounded

    config = {"quant_method": "awq", "bits": 4, "group_size": group_size, "version": "gemm"}
    return Format(config | {"zero_point": True}, pack)


def gptq(bits: int, group_size: int, desc_act: bool) -> Format:
    def pack(weight: Tensor) -> Packed:
        outputs, inputs = weight.shape
        places = weight.square().sum(0).argsort().argsort() if desc_act else torch.arange(inputs)
        groups = places // (inputs if group_size == -1 else group_size)
        rounded, scales, zeros = round_in_groups(weight, groups, bits)
        layer = gptq_linear()(bits, group_size, inputs, outputs, bias=True)
        layer.pack(as_layer(rounded), scales, zeros, groups.int())
        return layer.state_dict(), rounded

    config = {"quant_method": "gptq", "bits": bits, "group_size": group_size}
    return Format(config | {"desc_act": desc_act, "sym": False}, pack)


def fp8(block: tuple[int, int]) -> Format:
    library: Any = transformers
    quantizer = library.quantizers.quantizer_finegrained_fp8.FineGrainedFP8HfQuantizer(
        library.FineGrainedFP8Config(weight_block_size=block)
    )

    def pack(weight: Tensor) -> Packed:
        tensors = Fp8Quantize(quantizer).convert({"x.weight": [weight]})
        stored = {name.removeprefix("x."): tensor for name, tensor in tensors.items()}
        undo: Any = Fp8Dequantize(quantizer)
        return stored, undo._dequantize_one(stored["weight"], stored["weight_scale_inv"]).float()

    return Format({"quant_method": "fp8", "fmt": "e4m3", "weight_block_size": block}, pack)


def compressed(layout: str, **weights: Any) -> Format:
    arguments = QuantizationArgs(**weights)
    scheme = QuantizationScheme(targets=["Linear"], weights=arguments, format=layout)
    compressor = BaseCompressor.get_value_from_registry(layout)

    def pack(weight: Tensor) -> Packed:
        rows = 1 if weights["strategy"] == "tensor" else len(weight)
        groups = weight.reshape(rows, -1, weights.get("group_size") or weight.numel() // rows)
        scales, zeros = calculate_qparams(groups.amin(2), groups.amax(2), arguments)
        layer = {"weight": weight, "weight_scale": scales, "weight_zero_point": zeros}
        stored = compressor.compress(layer, scheme)
        return stored, compressor.decompress(stored, scheme)["weight"]

    group = {"targets": ["Linear"], "weights": arguments.model_dump(mode="json"), "format": layout}
    config = {"quant_method": "compressed-tensors", "format": layout}
    return Format(config | {"config_groups": {"group_0": group}}, pack)


def formats(group_size: int) -> dict[str, Callable[[], Format]]:
    in_groups = partial(compressed, "pack-quantized", strategy="group", group_size=group_size)
    return {
        "AWQ": partial(awq, group_size),
        "GPTQ": partial(gptq, 4, group_size, desc_act=True),
        "GPTQ by rows": partial(gptq, 4, -1, desc_act=False),
        "GPTQ 8 bits": partial(gptq, 8, group_size, desc_act=False),
        "FP8": partial(fp8, (16, group_size)),
        "W4A16": partial(in_groups, num_bits=4),
        "W4A16 asymmetric": partial(in_groups, num_bits=4, symmetric=False),
        "W8A16": partial(in_groups, num_bits=8),
        "W8A8": partial(compressed, "int-quantized", strategy="channel"),
        "FP8 by rows": partial(compressed, "float-quantized", type="float", strategy="channel"),
        "FP8 by tensors": partial(compressed, "float-quantized", type="float", strategy="tensor"),
    }


def save_quantized(model: Path, form: Format, folder: Path, twin: Path | None = None) -> Path:
    """`twin` gets a float32 checkpoint of the same rounded weights."""
    stored = load_file(model / "model.safetensors")
    rounded = dict(stored)
    for name in [name for name in stored if DECODER_MATRIX.search(name)]:
        parts, rounded[name] = form.pack(stored.pop(name).float())
        for part, tensor in parts.items():
            stored.setdefault(name.removesuffix("weight") + part, tensor.contiguous())
    for target, tensors in ((folder, stored), (twin, rounded)):
        if target:
            shutil.copytree(model, target, ignore=shutil.ignore_patterns("*.safetensors", "onnx"))
            save_file(tensors, target / "model.safetensors")
    config = json.loads((model / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"quantization_config": form.config}))
    return folder
