"""A model's files change while it is in use."""

import os
import shutil

import pytest

from tests.checkpoint.mock_hub import MockHub
from tests.support.command import run
from tests.support.server import Server, question


def zero(file):
    with file.open("r+b") as weights:
        weights.write(bytes(file.stat().st_size))


def truncate(file):
    os.truncate(file, 100)


@pytest.mark.parametrize(("family", "quantization"), [("smolvlm", "int8"), ("qwen3_vl", "none")])
def test_a_server_keeps_the_loaded_models_answers(
    long_model_of, photo, tmp_path, family, quantization
):
    model = shutil.copytree(long_model_of(family), tmp_path / "model")
    flags = ("--quantization", quantization, "--threads", 1, "--max-model-len", 2048)
    no_caches = ("--no-enable-prefix-caching", "--mm-processor-cache-gb", 0)
    body = question(photo, "What is it?", max_tokens=4, logprobs=True)
    with Server(model, *flags, *no_caches) as server:
        expected = server.chat(body)["choices"]
        for damage in (zero, truncate):
            damage(model / "model.safetensors")
            assert server.chat(body)["choices"] == expected


def test_the_ref_moves_only_for_a_command_that_fetches_the_weights(model_copy, tmp_path):
    ref = tmp_path / "hub" / "models--maker--tiny" / "refs" / "main"
    ask = ("ask", "Hi", "--model", "maker/tiny", "--max-tokens", 1)
    with MockHub() as hub:
        env = hub.environment(tmp_path)
        old = hub.publish("maker/tiny", model_copy)
        assert run(*ask, env=env).returncode == 0
        (model_copy / "README.md").write_text("A new model card.")
        new = hub.publish("maker/tiny", model_copy)

        assert run("plan", "maker/tiny", env=env).returncode == 0
        assert ref.read_text() == old
        assert run(*ask, env=env | {"HF_HUB_OFFLINE": "1"}).returncode == 0
        assert run(*ask, env=env).returncode == 0
        assert ref.read_text() == new


def test_a_cache_that_knows_nothing_of_rare_files_opens_while_the_hub_is_busy(model_copy, tmp_path):
    with MockHub() as hub:
        env = hub.environment(tmp_path)
        hub.publish("maker/tiny", model_copy)
        assert run("plan", "maker/tiny", env=env).returncode == 0
        marks = [*tmp_path.rglob("adapter_config.json"), *tmp_path.rglob("hf_quant_config.json")]
        assert len(marks) == 2
        for mark in marks:
            mark.unlink()
        hub.statuses = [503] * 100
        assert run("plan", "maker/tiny", env=env).returncode == 0
