"""Forms of a checkpoint, settings that are refused, and the memory plan."""

import json
import shutil

import pytest

from tests.models.asking import QUESTION, probe
from tests.support.checkpoint_files import edit_json
from tests.support.command import run, run_json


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
    later = {"scan", "delta rule", "experts", "attention"}  # Of attention, the heads over 256.
    later |= {"linear 6x64x40"}  # With the sigmoid.
    assert skipped == later | {f"elementwise {kind}" for kind in ("clamp", "soft cap", "sigmoid")}


def test_only_a_recurrent_model_has_state_in_its_plan(family, oracle):
    parts = run_json("plan", "--model", oracle.folder, "--max-num-seqs", 3)["parts"]
    if family == "gemma":
        assert "recurrent_state" not in parts
    else:
        assert parts["recurrent_state"]["arithmetic"].startswith("(3 running requests + 8 snap")
        # Three layers of twelve heads, whose matrices are 10 by 6.
        assert parts["recurrent_state"]["bytes"] > 11 * 3 * 12 * 10 * 6 * 4
