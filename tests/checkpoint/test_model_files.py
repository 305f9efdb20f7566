"""Every file of a checkpoint that changes its answers is used, or refused by name."""

import json

import pytest

from tests.support.checkpoint_files import edit_json
from tests.support.command import refusal, run, run_json


def ask(model):
    return run_json("ask", "Hi", "--model", model, "--max-tokens", 4, "--dtype", "float32")


def update(file, **settings):
    edit_json(file, lambda config: config.update(settings))


@pytest.mark.parametrize("file", ["adapter_config.json", "hf_quant_config.json"])
def test_a_file_that_makes_it_another_model(model_copy, file):
    (model_copy / file).write_text("{}")
    assert file in refusal("ask", "Hi", "--model", model_copy)


def test_an_adapter_alone(tmp_path):
    (tmp_path / "adapter_config.json").write_text("{}")
    assert "give it as --lora" in refusal("plan", tmp_path)


@pytest.mark.parametrize(
    ("file", "key", "value"),
    [
        ("config.json", "transformers_weights", "tuned.safetensors"),
        ("config.json", "configuration_files", ["config.4.0.0.json"]),
        ("tokenizer_config.json", "fast_tokenizer_files", ["tokenizer.4.0.0.json"]),
    ],
)
def test_a_setting_that_makes_it_another_model(model_copy, file, key, value):
    update(model_copy / file, **{key: value})
    line = refusal("plan", model_copy)
    assert file in line
    assert key in line


@pytest.mark.parametrize(
    ("key", "value", "scheme"),
    [
        ("compression_config", {"format": "sparse-bitmask"}, "an unnamed compression_config"),
        ("quantization", {"bits": 4}, "MLX"),
        ("text_config", {"quantization_config": {"quant_method": "hqq"}}, "hqq"),
    ],
)
def test_a_quantization_wherever_it_is_declared(model_copy, key, value, scheme):
    update(model_copy / "config.json", **{key: value})
    assert f"its quantization ({scheme}) is not supported" in refusal("plan", model_copy)


def test_the_weights_may_be_given_their_usual_name(model_copy):
    update(model_copy / "config.json", transformers_weights="model.safetensors")
    assert run("plan", model_copy).returncode == 0


@pytest.mark.parametrize("is_nested", [False, True])
def test_stop_tokens_come_from_the_config_if_there_is_no_other(model_copy, is_nested):
    (model_copy / "generation_config.json").unlink()
    every_token = list(range(49280))
    edit_json(
        model_copy / "config.json",
        lambda config: (config["text_config"] if is_nested else config).update(
            eos_token_id=every_token
        ),
    )
    assert ask(model_copy)["usage"]["completion_tokens"] == 1


def template_in_the_processors_config(model):
    update(model / "processor_config.json", chat_template="one two three")


def templates_by_name(model):
    (model / "chat_template.jinja").unlink()
    named = [{"name": "tool_use", "template": "one"}, {"name": "default", "template": "one two"}]
    update(model / "tokenizer_config.json", chat_template=named)


def tokens_in_their_older_file(model):
    update(model / "tokenizer_config.json", bos_token=None)
    (model / "chat_template.jinja").write_text("{{ bos_token }}one")
    (model / "special_tokens_map.json").write_text(json.dumps({"bos_token": "<|im_start|>"}))


@pytest.mark.parametrize(
    "edit", [template_in_the_processors_config, templates_by_name, tokens_in_their_older_file]
)
def test_the_prompt_is_that_of_transformers(model_copy, edit):
    from transformers import AutoProcessor

    edit(model_copy)
    processor = AutoProcessor.from_pretrained(model_copy)
    renderer = processor if processor.chat_template else processor.tokenizer
    turn = {"role": "user", "content": [{"type": "text", "text": "Hi"}]}
    tokens = processor.tokenizer.tokenize(renderer.apply_chat_template([turn], tokenize=False))
    assert ask(model_copy)["usage"]["prompt_tokens"] == len(tokens)
