"""Bad input gives one line that names the cause, and exit status 1. Wrong usage gives 2."""

import re

import pytest
import torch

from tests.models.qwen.asking import processor_flag
from tests.support.checkpoint_files import edit_tensors, name_ending
from tests.support.command import refusal
from tests.support.drawing import drifting, save_clip, save_photo

ENDINGS = [
    "patch_embed.proj.weight",
    "blocks.1.attn.qkv.bias",
    "layers.1.self_attn.k_proj.weight",
    "lm_head.weight",
]
IMAGE_METHODS = {"diversity", "pooling", "random", "none"}
VIDEO_METHODS = {"evs", "vidcom2", "vcast", *IMAGE_METHODS}


def words(line):
    return set(re.findall(r"\w+", line))


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_missing_tensor(model_copy, ending):
    name = name_ending(model_copy, ending)
    edit_tensors(model_copy, lambda tensors: tensors.pop(name))
    assert name in refusal("ask", "Hi", "--model", model_copy)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_misshapen_tensor(model_copy, ending):
    name = name_ending(model_copy, ending)
    edit_tensors(model_copy, lambda tensors: tensors.update({name: tensors[name][1:]}))
    assert name in refusal("ask", "Hi", "--model", model_copy)


@pytest.mark.parametrize("ending", ["blocks.1.attn.qkv.bias", "layers.1.self_attn.k_proj.weight"])
def test_an_unused_tensor(model_copy, ending):
    name = name_ending(model_copy, ending).replace(".1.", ".9.")
    edit_tensors(model_copy, lambda tensors: tensors.update({name: torch.zeros(3)}))
    assert name in refusal("ask", "Hi", "--model", model_copy)


@pytest.mark.parametrize("command", [("ask", "Why?"), ("inspect",)])
def test_an_aspect_ratio_over_200(model, command, tmp_path):
    for file in [
        save_photo(tmp_path / "wide.png", (201, 1)),
        save_photo(tmp_path / "tall.png", (3, 601)),
        save_clip(tmp_path / "wide.mp4", drifting(2, size=(804, 4))),
    ]:
        line = refusal(command[0], file, *command[1:], "--model", model)
        assert re.search(rf"{file.name}.*\b200\b", line)


@pytest.mark.parametrize("rate", ["1", "1.5", "-0.1", "nan", "half"])
@pytest.mark.parametrize("flag", ["--video-pruning-rate", "--image-pruning-rate"])
@pytest.mark.parametrize("family", ["qwen2_5_vl"])
def test_a_rate_out_of_range(model, flag, rate):
    line = refusal("ask", "Hi", "--model", model, f"{flag}={rate}", status=2)
    assert flag in line
    assert re.search(r"\b0\b.*\b1\b", line)


@pytest.mark.parametrize(
    ("flags", "choices"),
    [
        (("--video-pruning-method", "shears"), VIDEO_METHODS),
        (("--image-pruning-method", "shears"), IMAGE_METHODS),
        (("--image-pruning-method", "evs"), IMAGE_METHODS),
        (processor_flag(pruner_strategy="shears"), VIDEO_METHODS),
    ],
)
@pytest.mark.parametrize("family", ["qwen2_5_vl"])
def test_a_method_that_does_not_serve(model, flags, choices):
    assert choices <= words(refusal("ask", "Hi", "--model", model, *flags, status=2))
