"""Each way to lay out a checkpoint gives the same model."""

import pytest
import torch

from tests.models.qwen.asking import ask, assert_agrees
from tests.models.qwen.oracle import QwenOracle
from tests.models.qwen.published_layout import rewrite_as_published
from tests.models.qwen.tiny_qwen import save_tiny_qwen
from tests.support.checkpoint_files import edit_json, edit_tensors, name_ending, tensor_names
from tests.support.drawing import drifting, save_clip, save_photo


@pytest.fixture(scope="module")
def assert_loads_as(media_folder):
    """The media are too large and too small, so that the folder's pixel limits matter."""
    files = [
        save_clip(media_folder / "large.mp4", drifting(6, size=(640, 360)), fps=2),
        save_photo(media_folder / "large.png", (500, 400)),
        save_photo(media_folder / "small.png", (20, 30)),
    ]

    def check(model, oracle):
        assert_agrees(oracle, oracle.prompt(files), ask(model, files))

    return check


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("original", [True, False])
def test_as_transformers_saves_it(family, original, tied, assert_loads_as, tmp_path):
    model = save_tiny_qwen(family, tmp_path, tied=tied, save_original_format=original)
    names = tensor_names(model)
    prefix = "" if original and family != "qwen3_vl" else "model."
    assert f"{prefix}visual.patch_embed.proj.weight" in names
    assert ("lm_head.weight" in names) != tied
    assert_loads_as(model, QwenOracle(model))


@pytest.mark.parametrize("tied", [False, True])
def test_as_published(family, tied, assert_loads_as, tmp_path):
    model = save_tiny_qwen(family, tmp_path, torch.bfloat16, tied, max_shard_size="100KB")
    assert len(list(model.glob("*.safetensors"))) > 1
    oracle = QwenOracle(model)
    assert_loads_as(rewrite_as_published(model, family), oracle)


def test_tied_only_in_the_text_config(family, assert_loads_as, tmp_path):
    def move_inside(config):
        config["text_config"]["tie_word_embeddings"] = config.pop("tie_word_embeddings")

    model = save_tiny_qwen(family, tmp_path, tied=True)
    oracle = QwenOracle(model)
    edit_json(model / "config.json", move_inside)
    assert_loads_as(model, oracle)


def test_tied_with_the_head_saved_too(family, assert_loads_as, tmp_path):
    model = save_tiny_qwen(family, tmp_path, tied=True)
    embeddings = name_ending(model, "embed_tokens.weight")
    edit_tensors(model, lambda t: t.update({"lm_head.weight": t[embeddings].clone()}))
    assert_loads_as(model, QwenOracle(model))


def test_tied_with_a_head_of_its_own(model_copy, assert_loads_as):
    edit_json(model_copy / "config.json", lambda config: config.update(tie_word_embeddings=True))
    assert_loads_as(model_copy, QwenOracle(model_copy))


@pytest.mark.parametrize("family", ["qwen2_5_vl"])
def test_tied_with_only_the_head_saved(family, assert_loads_as, tmp_path):
    model = save_tiny_qwen(family, tmp_path, tied=True)
    embeddings = name_ending(model, "embed_tokens.weight")
    edit_tensors(model, lambda t: t.update({"lm_head.weight": t.pop(embeddings)}))
    assert_loads_as(model, QwenOracle(model))
