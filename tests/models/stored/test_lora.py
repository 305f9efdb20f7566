"""An adapter that is merged as it loads, against PEFT's own merge."""

import shutil

import peft
import pytest
import torch
import transformers
from safetensors.torch import save_file

from tests.models.qwen.asking import EXACT
from tests.models.qwen.tiny_qwen import save_tiny_qwen
from tests.models.stored.comparing import first_logprobs, gap
from tests.support.checkpoint_files import edit_json
from tests.support.command import refusal
from tests.support.quantizing import formats, save_quantized

ATTENTION = {"target_modules": ["q_proj", "v_proj"]}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """Its tensors have the older names, and an adapter's have the newer."""
    folder = tmp_path_factory.mktemp("base")
    return save_tiny_qwen("qwen2_5_vl", folder, text={"intermediate_size": 128})


def train(base, folder, **settings):
    """Saves a random adapter, and the model that PEFT merges from it."""
    torch.manual_seed(1)
    model = transformers.AutoModelForImageTextToText.from_pretrained(base)
    model = peft.get_peft_model(model, peft.LoraConfig(r=4, lora_alpha=6, **settings))
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder / "adapter")
    shutil.copytree(base, folder / "merged")
    model.merge_and_unload().save_pretrained(folder / "merged")
    return folder / "adapter", folder / "merged"


@pytest.mark.parametrize(
    "settings",
    [
        ATTENTION,
        {"target_modules": "all-linear", "use_rslora": True, "bias": "all"},
        ATTENTION | {"use_dora": True},
        ATTENTION | {"rank_pattern": {"v_proj": 2}, "alpha_pattern": {"1.self_attn.q_proj": 20}},
        ATTENTION | {"modules_to_save": ["lm_head", "merger"]},
        {"target_modules": ["lm_head", "patch_embed.proj"]},
    ],
    ids=str,
)
def test_it_answers_as_the_merged_model_does(base, files, tmp_path, settings):
    adapter, merged = train(base, tmp_path, **settings)
    expected = first_logprobs(merged, files)
    assert gap(first_logprobs(base, files, "--lora", adapter), expected) < EXACT
    assert first_logprobs(base, files) != expected


def test_new_embeddings_leave_a_tied_head_as_it_was(files, tmp_path):
    base = save_tiny_qwen("qwen2_5_vl", tmp_path / "base", tied=True)
    adapter, merged = train(base, tmp_path, **ATTENTION, modules_to_save=["embed_tokens"])
    assert (
        gap(first_logprobs(base, files, "--lora", adapter), first_logprobs(merged, files)) < EXACT
    )


def test_on_a_quantized_model(base, files, tmp_path):
    model = save_quantized(base, formats(32)["AWQ"](), tmp_path / "awq", twin := tmp_path / "twin")
    adapter, merged = train(twin, tmp_path, **ATTENTION)
    actual = first_logprobs(model, files, "--lora", adapter, quantization="int8")
    assert gap(actual, first_logprobs(merged, files)) < 0.2


def test_what_cannot_be_merged_is_refused(base, tmp_path):
    adapter, _ = train(base, tmp_path, **ATTENTION)
    ask = ("ask", "Hi", "--model")
    assert "give it as --lora" in refusal(*ask, adapter)
    shallow = save_tiny_qwen("qwen2_5_vl", tmp_path / "shallow", text={"num_hidden_layers": 1})
    assert "layers.1.self_attn.q_proj.lora_A" in refusal(*ask, shallow, "--lora", adapter)
    other = save_tiny_qwen("qwen3_vl", tmp_path / "other")
    assert "lora_B.weight has shape" in refusal(*ask, other, "--lora", adapter)
    of_embeddings, _ = train(base, tmp_path / "more", target_modules=["embed_tokens"])
    assert "adapts the token embeddings" in refusal(*ask, base, "--lora", of_embeddings)
    save_file({}, of_embeddings / "adapter_model.safetensors")
    assert "holds no tensors" in refusal(*ask, base, "--lora", of_embeddings)
    for key, value in [("init_lora_weights", "pissa"), ("lora_bias", True), ("peft_type", "IA3")]:
        edit_json(adapter / "adapter_config.json", lambda c, k=key, v=value: c.update({k: v}))
        assert key in refusal(*ask, base, "--lora", adapter)
