"""AWQ, GPTQ, FP8 and compressed-tensors, each packed by its makers' code."""

import shutil

import pytest
import torch

from tests.models.qwen.asking import EXACT
from tests.models.qwen.tiny_qwen import EVERY_EXPERT, save_tiny_qwen
from tests.models.stored.comparing import first_logprobs, gap, weight_bytes
from tests.support.checkpoint_files import edit_json, edit_tensors, name_ending
from tests.support.command import refusal
from tests.support.quantizing import formats, save_quantized

FORMATS = formats(group_size=32)
IN_4_BITS = ["AWQ", "GPTQ", "GPTQ by rows", "W4A16", "W4A16 asymmetric"]
WHOLE_BLOCKS = {"intermediate_size": 128, "linear_key_head_dim": 32}


@pytest.fixture(scope="module")
def dense(tmp_path_factory):
    return save_tiny_qwen("qwen2_5_vl", tmp_path_factory.mktemp("dense"), text=WHOLE_BLOCKS)


@pytest.fixture
def awq(dense, tmp_path):
    return save_quantized(dense, FORMATS["AWQ"](), tmp_path / "awq")


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_weights_that_were_packed(dense, files, tmp_path, name):
    model = save_quantized(dense, FORMATS[name](), tmp_path / "model", twin := tmp_path / "twin")
    expected = first_logprobs(twin, files)
    assert gap(first_logprobs(model, files), expected) < EXACT
    assert gap(first_logprobs(model, files, quantization="int8"), expected) < 0.2
    assert (weight_bytes(model) < weight_bytes(twin)) == (name in IN_4_BITS)


@pytest.mark.parametrize("name", ["AWQ", "GPTQ", "FP8"])
def test_experts_and_linear_attention(files, tmp_path, name):
    sparse = save_tiny_qwen("qwen3_5_moe", tmp_path / "sparse", text=WHOLE_BLOCKS | EVERY_EXPERT)
    model = save_quantized(sparse, FORMATS[name](), tmp_path / "model", twin := tmp_path / "twin")
    expected = first_logprobs(twin, files)
    assert gap(first_logprobs(model, files), expected) < EXACT
    assert gap(first_logprobs(model, files, quantization="int8"), expected) < 0.5


def test_a_float_decoder_is_rounded_to_4_bits_on_request(dense, awq, files):
    exact = first_logprobs(dense, files)
    near = gap(first_logprobs(dense, files, quantization="int8"), exact)
    assert near < gap(first_logprobs(dense, files, quantization="int4"), exact) < 1
    assert weight_bytes(dense, "--quantization", "int4") == weight_bytes(awq)
    # What is in 4 bits already is not rounded again.
    assert first_logprobs(awq, [], quantization="int4") == first_logprobs(
        awq, [], quantization="int8"
    )


def test_the_plan_counts_a_layer_that_was_left_in_floats(dense, awq):
    before = weight_bytes(awq)
    module = name_ending(awq, "layers.0.self_attn.k_proj.qweight").removesuffix("qweight")

    def leave_out(tensors):
        for part in ("qweight", "qzeros", "scales"):
            del tensors[module + part]
        tensors[module + "weight"] = torch.zeros(32, 64)

    edit_tensors(awq, leave_out)
    assert before < weight_bytes(awq) < weight_bytes(dense)
    assert gap(first_logprobs(awq, [], quantization="int8"), first_logprobs(awq, [])) < 0.2


def test_scales_for_the_kv_cache_change_nothing(awq):
    expected = first_logprobs(awq, [])
    attention = name_ending(awq, "layers.0.self_attn.k_proj.scales").removesuffix("k_proj.scales")
    scales = {f"{attention}{part}_scale": torch.ones(1) for part in "qkv"}
    edit_tensors(awq, lambda tensors: tensors.update(scales))
    assert first_logprobs(awq, []) == expected


@pytest.mark.parametrize(
    ("part", "change", "cause"),
    [
        ("scales", lambda scales: scales * torch.nan, "the model is damaged"),
        ("scales", lambda scales: scales[:, :-1], "has shape"),
        ("qzeros", lambda zeros: zeros[:1], "has shape"),
        ("qweight", lambda words: words.float(), "not I32"),
    ],
)
def test_a_damaged_layer_is_named(awq, part, change, cause):
    name = name_ending(awq, f"layers.1.mlp.up_proj.{part}")
    edit_tensors(awq, lambda tensors: tensors.update({name: change(tensors[name]).contiguous()}))
    line = refusal("ask", "Hi", "--model", awq)
    assert cause in line
    assert "layers.1.mlp.up_proj" in line


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"quant_method": "bitsandbytes"}, "(bitsandbytes) is not supported"),
        ({"quant_method": "awq", "version": "GEMV"}, "AWQ in the layout gemv"),
        ({"quant_method": "gptq", "bits": 3}, "bits is 3"),
        ({"quant_method": "gptq", "checkpoint_format": "marlin"}, "marlin"),
        ({"quant_method": "fp8", "fmt": "e5m2"}, "e5m2"),
        ({"quant_method": "compressed-tensors", "transform_config": {"r1": {}}}, "transforms"),
        (
            {"quant_method": "compressed-tensors", "config_groups": {"a": {"format": "nvfp4"}}},
            "nvfp4",
        ),
    ],
)
def test_another_scheme_is_refused_by_name_without_its_weights(dense, tmp_path, settings, cause):
    model = shutil.copytree(dense, tmp_path / "model", ignore=lambda *_: ["model.safetensors"])
    edit_json(model / "config.json", lambda config: config.update(quantization_config=settings))
    assert cause in refusal("ask", "Hi", "--model", model)
