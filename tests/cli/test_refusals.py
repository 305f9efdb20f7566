"""Bad input gives one line that names the cause, and exit status 1. Wrong usage gives 2."""

import re

import pytest
import torch
from safetensors.torch import load_file, save_file

from tests.checkpoint.mock_hub import MockHub
from tests.models.smolvlm.tiny_smolvlm import CONTEXT
from tests.support.checkpoint_files import edit_json
from tests.support.command import refusal, run_json


def edit_tensors(model, edit):
    tensors = {name: t.clone() for name, t in load_file(model / "model.safetensors").items()}
    edit(tensors)
    save_file(tensors, model / "model.safetensors")


@pytest.mark.parametrize("command", [("ask", "Why?"), ("inspect",)])
def test_files_that_are_no_media(tiny_model, tmp_path, command):
    (tmp_path / "notes.mp4").write_text("Not a video at all.\n" * 100)
    (tmp_path / "empty.png").touch()
    for name, cause in [
        ("gone.mp4", "No such file"),
        ("two\nlines.mp4", "No such file"),
        ("notes.mp4", "not an image or"),
        ("empty.png", "empty"),
    ]:
        line = refusal(command[0], tmp_path / name, *command[1:], "--model", tiny_model)
        assert re.search(f"{name.splitlines()[-1]}.*{cause}", line)


def test_a_cut_off_image(tiny_model, photo, tmp_path):
    cut = tmp_path / "cut.png"
    cut.write_bytes(photo.read_bytes()[:5000])
    assert "cut.png" in refusal("ask", cut, "Why?", "--model", tiny_model)


def test_unknown_and_gated_models(tiny_model, tmp_path):
    with MockHub() as hub:
        hub.publish("someone/gated", tiny_model, token="secret", gated=True)
        env = hub.environment(tmp_path)
        assert "someone/nothing" in refusal("ask", "Hi", "--model", "someone/nothing", env=env)
        line = refusal("ask", "Hi", "--model", "someone/gated", env=env)
        assert re.search("someone/gated: .*gated.*HF_TOKEN", line)


def test_an_unsupported_architecture(model_copy):
    other = {"model_type": "llava", "architectures": ["LlavaForConditionalGeneration"]}
    edit_json(model_copy / "config.json", lambda config: config.update(other))
    line = refusal("ask", "Hi", "--model", model_copy)
    assert re.search("LlavaForConditionalGeneration.*not supported.*smolvlm", line)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"hidden_act": "relu"}, "hidden_act is 'relu'"),
        ({"rope_parameters": {"rope_type": "yarn"}}, "rope_type is 'yarn'"),
        ({"rope_parameters": {"rope_theta": 0}}, "rope_theta must be"),
        ({"num_key_value_heads": 3}, "num_key_value_heads must divide"),
        ({"intermediate_size": 99}, "gate_proj.weight"),
        ({"num_hidden_layers": 3}, "layers.2"),
        ({"num_hidden_layers": 1}, "no place for the tensor model.text_model.layers.1"),
    ],
)
def test_a_config_that_would_give_wrong_answers(model_copy, setting, cause):
    edit_json(model_copy / "config.json", lambda config: config["text_config"].update(setting))
    assert cause in refusal("ask", "Hi", "--model", model_copy)


def test_cut_off_weights(model_copy, clip):
    weights = model_copy / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1000])
    line = refusal("ask", clip, "Why?", "--num-frames", 2, "--model", model_copy)
    assert re.search("model.safetensors: .*cut off", line)


def test_weights_that_are_not_numbers(model_copy):
    name = "model.vision_model.encoder.layers.0.self_attn.k_proj.weight"
    edit_tensors(model_copy, lambda tensors: tensors[name][3, 5].fill_(torch.nan))
    assert re.search(f"{name}: .*not a number", refusal("ask", "Hi", "--model", model_copy))


@pytest.mark.parametrize("quantization", ["int8", "none"])
def test_scores_that_overflow_are_not_taken_for_an_answer(model_copy, quantization):
    def inflate(tensors):
        for name in ("q_proj", "k_proj"):
            tensors[f"model.text_model.layers.0.self_attn.{name}.weight"].mul_(1e25)

    edit_tensors(model_copy, inflate)
    line = refusal("ask", "Hi", "--model", model_copy, "--quantization", quantization)
    assert "not a number" in line


def test_a_prompt_past_the_context_says_by_how_much(tiny_model, clip):
    request = ("ask", clip, "Why?", "--model", tiny_model)
    tokens = run_json(*request, "--max-tokens", 1)["usage"]["prompt_tokens"]
    line = refusal(*request, "--max-model-len", tokens - 9)
    assert f"{tokens} tokens are 10 too many" in line
    assert "--num-frames" in line
    assert "--max-model-len" in line

    choice = run_json(*request, "--max-model-len", tokens + 1)["choices"][0]
    assert choice["finish_reason"] == "length"


def test_each_kind_of_long_prompt_gets_its_own_remedy(tiny_model, photo):
    assert "shorten the text" in refusal("ask", "word " * CONTEXT, "--model", tiny_model)
    line = refusal("ask", photo, "word " * 2 * CONTEXT, "--model", tiny_model)
    assert line.endswith("; shorten the text")
    assert "do_image_splitting" in refusal("ask", *[photo] * 20, "Why?", "--model", tiny_model)


def test_a_model_too_large_is_refused_before_its_weights_are_needed(model_copy):
    def widen(mlp_width):
        sizes = {"hidden_size": 4096, "num_hidden_layers": 1000, "intermediate_size": mlp_width}
        edit_json(model_copy / "config.json", lambda config: config["text_config"].update(sizes))
        return refusal("ask", "Hi", "--model", model_copy, "--quantization", "none")

    (model_copy / "model.safetensors").unlink()
    assert re.search(
        r"needs .*iB of memory, which is .*iB more than is free.*--model", widen(10**6)
    )

    # The narrowest that fails in float32 is under twice the memory, and so fits in int8.
    lines = (widen(64 << doublings) for doublings in range(14))
    assert "--quantization int8" in next(line for line in lines if "of memory" in line)


def test_a_template_that_drops_a_file(tiny_model, photo):
    line = refusal("ask", photo, "Why?", "--model", tiny_model, "--chat-template", "{{ 'Hi' }}")
    assert re.search("photo.png: the chat template writes no <image>", line)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "give a command"),
        (("ask",), "give a question"),
        (("ask", __file__), "put a question after it"),
        (("ask", "mistyped.mp4"), "put a question after it"),
        (("ask", "Hi", "--video-pruning-rate", "1"), "[0, 1)"),
        (("ask", "Hi", "--video-pruning-method", "x"), "evs, none, pooling"),
        (("inspect",), "give one image or video"),
        (("ask", "Hi", "--colour"), "--colour"),
        (("ask", "Hi", "--fps", "0"), "--fps"),
        (("ask", "Hi", "--temperature", "nan"), "--temperature"),
        (("ask", "Hi", "--max-tokens", "many"), "--max-tokens"),
        (("ask", "Hi", "--quantization", "awq"), "--quantization"),
        (("ask", "Hi", "--media-io-kwargs", "{video"), "--media-io-kwargs"),
    ],
)
def test_wrong_usage(arguments, cause):
    assert cause in refusal(*arguments, status=2)
