"""What only Gemma 3 has. The folder above holds the tests that Gemma and Nemotron share."""

import os
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from tests.models.asking import FLOAT32, QUESTION, assert_agrees, probe
from tests.models.gemma.tiny_gemma import GemmaOracle, save_tiny_gemma
from tests.models.qwen.asking import EXACT
from tests.models.qwen.published_files import VARIABLE
from tests.support.checkpoint_files import edit_json, edit_tensors, name_ending
from tests.support.command import run_json
from tests.support.drawing import save_photo
from tests.support.server import Server

PAN = {"do_pan_and_scan": True}


PUBLISHED = Path(os.environ.get(VARIABLE, "/nowhere")) / "gemma-3-4b-it"


@pytest.fixture
def family():
    return "gemma"


def with_published_names(model):
    tensors = load_file(model / "model.safetensors")
    names = {name: name.removeprefix("model.") for name in tensors}
    for name, short in names.items():
        for part, inner in (("language_model.", "model."), ("vision_tower.", "vision_model.")):
            if short.startswith(part):
                names[name] = part + inner + short.removeprefix(part).removeprefix(inner)
    save_file({names[name]: value for name, value in tensors.items()}, model / "model.safetensors")
    return set(names.values())


def test_gemma_in_the_form_of_its_release(oracle, items, model_copy):
    def as_released(config):
        text = config["text_config"]
        del text["rope_parameters"], text["layer_types"]
        text |= {"rope_theta": 500, "rope_local_base_freq": 40, "sliding_window_pattern": 2}
        text["rope_scaling"] = {"rope_type": "linear", "factor": 8}

    edit_json(model_copy / "config.json", as_released)
    with_published_names(model_copy)
    with Server(model_copy, *FLOAT32) as server:
        assert oracle.gap(items("photo"), QUESTION, server.chat(probe(items("photo")))) < EXACT


def test_gemma_as_transformers_names_it(oracle, items, model_copy):
    oracle.model.save_pretrained(model_copy, save_original_format=False)
    with Server(model_copy, *FLOAT32) as server:
        assert oracle.gap(items("photo"), QUESTION, server.chat(probe(items("photo")))) < EXACT


def test_gemma_tied_with_a_head_of_its_own(items, model_copy):
    embeddings = name_ending(model_copy, "embed_tokens.weight")
    edit_tensors(
        model_copy,
        lambda t: t.update({"language_model.lm_head.weight": torch.roll(t[embeddings], 1, 0)}),
    )
    assert_agrees(model_copy, GemmaOracle(model_copy), items("photo"))


def test_gemma_with_rope_scaling_beside_rope_parameters(items, model_copy):
    yarn = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 300}
    edit_json(model_copy / "config.json", lambda c: c["text_config"].update(rope_scaling=yarn))
    assert_agrees(model_copy, GemmaOracle(model_copy), items("photo"))


@pytest.mark.skipif(not PUBLISHED.exists(), reason=f"{VARIABLE} names no folder")
def test_the_published_files_of_gemma(items, model_copy):
    listed = (PUBLISHED / "tensors.txt").read_text().splitlines()
    patterns = {line for line in listed if not line.startswith("#")}
    ours = {name.replace("layers.0.", "layers.{i}.") for name in with_published_names(model_copy)}
    assert {name for name in ours if "layers." not in name or "{i}" in name} == patterns

    (model_copy / "chat_template.jinja").unlink()
    for file in PUBLISHED.glob("*.json"):
        shutil.copy(file, model_copy)
    weights = run_json("plan", "--model", model_copy, "--max-memory", "20GB")["parts"]["weights"]
    assert weights["arithmetic"].startswith("4300.")
    for name, tokens in (("photo", 256), ("clip", 5 * 256)):
        [item] = items(name)
        assert run_json("inspect", item.file, "--model", model_copy)["tokens"] == tokens


def test_a_raw_prompt_begins_with_one_bos(server, oracle):
    tokenizer = oracle.processor.tokenizer
    for text, fields, expected in [
        ("Hi", {}, "<bos>Hi"),
        ("<bos>Hi", {}, "<bos>Hi"),
        ("Hi", {"add_special_tokens": False}, "Hi"),
    ]:
        _, reply = server.call("/tokenize", {"prompt": text, **fields})
        assert reply["tokens"] == tokenizer.encode(expected, add_special_tokens=False)


def test_the_oracle_tells_a_causal_mask_apart(server, oracle, items, monkeypatch):
    reply, logits = server.chat(probe(items("photo"))), oracle.logits
    monkeypatch.setattr(oracle, "logits", lambda inputs, is_media: logits(inputs, is_media & False))
    assert oracle.gap(items("photo"), QUESTION, reply) > 10 * EXACT


@pytest.fixture(scope="module")
def five_views(tmp_path_factory):
    """Of 256 tokens each, as in the published model."""
    folder = tmp_path_factory.mktemp("views")
    oracle = GemmaOracle(save_tiny_gemma(folder / "model", tokens=256, window=300))
    return oracle, oracle.item(save_photo(folder / "long.png", (1100, 260)), **PAN)


@pytest.mark.parametrize("budget", [512, 128])
def test_five_views_under_a_small_budget(five_views, budget):
    oracle, item = five_views
    assert item.features.shape[:2] == (5, 256)
    body = probe([item], mm_processor_kwargs=PAN)
    with Server(oracle.folder, *FLOAT32, "--max-num-batched-tokens", budget) as server:
        for reply in (server.chat(body), server.chat(body)):
            assert oracle.gap([item], QUESTION, reply, **PAN) < EXACT
