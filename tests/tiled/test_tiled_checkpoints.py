"""Forms of a checkpoint, settings that are refused, and the memory plan."""

import json
import os
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from end_to_end.tiny_model import edit_json
from harness.command import run, run_json
from harness.server import Server
from qwen.asking import EXACT
from qwen.published_files import VARIABLE
from qwen.tensor_files import edit_tensors, name_ending
from tiled.asking import FLOAT32, QUESTION, cached_tokens, probe
from tiled.gemma import GemmaOracle

PUBLISHED = Path(os.environ.get(VARIABLE, "/nowhere")) / "gemma-3-4b-it"


def with_published_names(model):
    tensors = load_file(model / "model.safetensors")
    names = {name: name.removeprefix("model.") for name in tensors}
    for name, short in names.items():
        for part, inner in (("language_model.", "model."), ("vision_tower.", "vision_model.")):
            if short.startswith(part):
                names[name] = part + inner + short.removeprefix(part).removeprefix(inner)
    save_file({names[name]: value for name, value in tensors.items()}, model / "model.safetensors")
    return set(names.values())


@pytest.mark.parametrize("family", ["gemma"])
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


@pytest.mark.parametrize("family", ["gemma"])
def test_gemma_as_transformers_names_it(oracle, items, model_copy):
    oracle.model.save_pretrained(model_copy, save_original_format=False)
    with Server(model_copy, *FLOAT32) as server:
        assert oracle.gap(items("photo"), QUESTION, server.chat(probe(items("photo")))) < EXACT


def assert_agrees(model, oracle, media):
    with Server(model, *FLOAT32) as server:
        assert oracle.gap(media, QUESTION, server.chat(probe(media))) < EXACT


@pytest.mark.parametrize("family", ["gemma"])
def test_gemma_tied_with_a_head_of_its_own(items, model_copy):
    embeddings = name_ending(model_copy, "embed_tokens.weight")
    edit_tensors(
        model_copy,
        lambda t: t.update({"language_model.lm_head.weight": torch.roll(t[embeddings], 1, 0)}),
    )
    assert_agrees(model_copy, GemmaOracle(model_copy), items("photo"))


@pytest.mark.parametrize("family", ["nemotron"])
def test_nemotron_tied_with_a_head_of_its_own(oracle, model_copy):
    edit_json(
        model_copy / "config.json", lambda c: c["llm_config"].update(tie_word_embeddings=True)
    )
    assert_agrees(model_copy, oracle, [])


@pytest.mark.parametrize("family", ["gemma"])
def test_gemma_with_rope_scaling_beside_rope_parameters(items, model_copy):
    yarn = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 300}
    edit_json(model_copy / "config.json", lambda c: c["text_config"].update(rope_scaling=yarn))
    assert_agrees(model_copy, GemmaOracle(model_copy), items("photo"))


@pytest.mark.parametrize("family", ["nemotron"])
def test_nemotron_reads_its_preprocessor_config(items, model_copy):
    [photo], file = items("photo"), model_copy / "preprocessor_config.json"
    file.write_text(json.dumps({"max_num_tiles": 2, "use_thumbnail": False}))
    assert run_json("inspect", photo.file, "--model", model_copy)["tokens"] == 2 * 16
    file.write_text(json.dumps({"norm_mean": [0.5] * 3, "norm_std": [0.5] * 3}))
    assert "norm_mean" in run("plan", "--model", model_copy).stderr


@pytest.mark.skipif(not PUBLISHED.exists(), reason=f"{VARIABLE} names no folder")
@pytest.mark.parametrize("family", ["gemma"])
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


@pytest.mark.parametrize("family", ["gemma"])
def test_a_raw_prompt_begins_with_one_bos(server, oracle):
    tokenizer = oracle.processor.tokenizer
    for text, fields, expected in [
        ("Hi", {}, "<bos>Hi"),
        ("<bos>Hi", {}, "<bos>Hi"),
        ("Hi", {"add_special_tokens": False}, "Hi"),
    ]:
        _, reply = server.call("/tokenize", {"prompt": text, **fields})
        assert reply["tokens"] == tokenizer.encode(expected, add_special_tokens=False)


def test_a_prompt_as_tokens(server, oracle, items):
    media = items("short photo")
    _, reply = server.call("/tokenize", {"messages": probe(media)["messages"]})
    assert reply["tokens"] == oracle.token_ids(media, QUESTION)


@pytest.mark.parametrize(
    ("family", "path", "value", "cause"),
    [
        ("gemma", "text_config.final_logit_softcapping", 30, "is not supported"),
        ("gemma", "text_config.layer_types", ["full_attention"], "for each layer"),
        ("gemma", "text_config.rope_parameters.full_attention.rope_type", "dynamic", "'dynamic'"),
        ("gemma", "mm_tokens_per_image", 9, "must be a square"),
        ("nemotron", "llm_config.hybrid_override_pattern", "ME*", "experts"),
        ("nemotron", "llm_config.sliding_window", 8, "is not supported"),
        ("nemotron", "llm_config.n_groups", 5, "must divide"),
        ("nemotron", "llm_config.time_step_limit", [0.1, 1], "Infinity"),
        ("nemotron", "vision_config.args.min_num_patches", 1024, "a later model"),
        ("nemotron", "vision_config.video_temporal_patch_size", 2, "a later model"),
        ("nemotron", "downsample_ratio", 0.3, "divisor"),
        ("nemotron", "norm_mean", None, "is missing"),
    ],
)
def test_a_setting_is_refused_by_name(model_copy, path, value, cause):
    def change(config):
        *sections, key = path.split(".")
        for section in sections:
            config = config[section]
        config[key] = value

    edit_json(model_copy / "config.json", change)
    result = run("plan", "--model", model_copy)
    assert result.returncode == 1
    assert path in result.stderr
    assert cause in result.stderr


def test_a_plugin_from_before_the_scan(family, oracle, bin_folder, tmp_path):
    plugin = shutil.copy(bin_folder / "altered_plugin.so", tmp_path / "first_minor.so")
    result = run(
        "ask", "Hi", "--model", oracle.folder, "--max-tokens", 1, "--platform-plugin", plugin
    )
    if family == "gemma":
        assert result.returncode == 0, result.stderr
    else:
        assert "lacks make_state_store, which the model needs" in result.stderr
    check = run("platforms", "--platform-plugin", plugin, "--check", "first_minor", "--json")
    assert check.returncode == 0
    skipped = {case["name"].split(",")[0] for case in json.loads(check.stdout) if case["skipped"]}
    assert skipped == {"scan"}


def test_only_a_recurrent_model_has_state_in_its_plan(family, oracle):
    parts = run_json("plan", "--model", oracle.folder, "--max-num-seqs", 3)["parts"]
    if family == "gemma":
        assert "recurrent_state" not in parts
    else:
        assert parts["recurrent_state"]["arithmetic"].startswith("(3 running requests + 8 snap")
        # Three layers of twelve heads, whose matrices are 10 by 6.
        assert parts["recurrent_state"]["bytes"] > 11 * 3 * 12 * 10 * 6 * 4


@pytest.mark.parametrize("family", ["nemotron"])
def test_slots_of_state_cap_the_running_requests(model_copy, items):
    large = {"mamba_head_dim": 256, "ssm_state_size": 256}  # 9 MiB to a slot.
    edit_json(model_copy / "config.json", lambda config: config["llm_config"].update(large))
    flags = ("--max-memory", "500MiB", "--max-num-seqs", 40, "--max-queued-requests", 10)
    flags += ("--load-format", "dummy", *FLOAT32)
    state = run_json("plan", "--model", model_copy, *flags)["parts"]["recurrent_state"]
    assert state["arithmetic"].endswith("cut to fit the limit")
    with Server(model_copy, *flags) as server:
        body = probe(items("short"), n=40, max_tokens=2)
        assert len(server.chat(body)["choices"]) == 40
        assert cached_tokens(server.chat(body)) > 0
        assert server.memory("VmHWM") < 500 * 2**20
