"""What only Nemotron has. The folder above holds the tests that Gemma and Nemotron share."""

import json

import pytest

from tests.models.asking import FLOAT32, assert_agrees, cached_tokens, probe
from tests.support.checkpoint_files import edit_json
from tests.support.command import run, run_json
from tests.support.server import Server


@pytest.fixture
def family():
    return "nemotron"


def test_nemotron_tied_with_a_head_of_its_own(oracle, model_copy):
    edit_json(
        model_copy / "config.json", lambda c: c["llm_config"].update(tie_word_embeddings=True)
    )
    assert_agrees(model_copy, oracle, [])


def test_nemotron_reads_its_preprocessor_config(items, model_copy):
    [photo], file = items("photo"), model_copy / "preprocessor_config.json"
    file.write_text(json.dumps({"max_num_tiles": 2, "use_thumbnail": False}))
    assert run_json("inspect", photo.file, "--model", model_copy)["tokens"] == 2 * 16
    file.write_text(json.dumps({"norm_mean": [0.5] * 3, "norm_std": [0.5] * 3}))
    assert "norm_mean" in run("plan", "--model", model_copy).stderr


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
