"""Qwen3.5 and the mixtures of experts, against transformers."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from tests.models.asking import FLOAT32, cached_tokens
from tests.models.qwen.asking import EXACT, ask, assert_agrees, logprobs
from tests.models.qwen.oracle import QUESTION, QwenOracle
from tests.models.qwen.tiny_qwen import EVERY_EXPERT, LATER_FAMILIES, save_tiny_qwen
from tests.support.checkpoint_files import edit_json, edit_tensors
from tests.support.command import refusal
from tests.support.server import Server, question

SPARSE = ["qwen3_vl_moe", "qwen3_5_moe"]


@pytest.fixture(params=LATER_FAMILIES)
def family(request):
    return request.param


def probe(files, text=QUESTION, **fields):
    usual = {"max_tokens": 4, "ignore_eos": True, "logprobs": True, "top_logprobs": 5}
    return question(*files, text, **usual | fields)


@pytest.mark.parametrize(
    ("rate", "flags"),
    [
        pytest.param(0, (), marks=pytest.mark.quick),
        (0.75, ("--max-num-batched-tokens", 7, "--threads", 3)),
        (0.75, ("--max-num-batched-tokens", 50, "--device", "reference")),
    ],
)
def test_a_mix_of_media(model, oracle, clip, photo, upright_clip, rate, flags):
    files = [clip, photo, upright_clip]
    completion = ask(model, files, "--video-pruning-rate", rate, *flags)
    assert_agrees(oracle, oracle.prompt(files).with_evs(rate), completion)


def test_a_batch_and_then_a_second_question(model, oracle, clip, photo):
    mixes = [[], [photo], [photo, clip], [clip]]
    with Server(model, *FLOAT32, "--max-num-batched-tokens", 45) as server:
        with ThreadPoolExecutor(len(mixes)) as clients:
            replies = list(clients.map(server.chat, map(probe, mixes)))
        second = server.chat(probe([clip], "And then?"))
    for files, reply in zip(mixes, replies, strict=True):
        assert oracle.gap(oracle.prompt(files), reply) < EXACT
    prompt = oracle.prompt([clip], question="And then?")
    assert cached_tokens(second) > prompt.items[0].slots[-1] - 16
    assert oracle.gap(prompt, second) < EXACT


def test_answers_survive_preemption(model, oracle, photo):
    prompt, tokens = oracle.prompt([photo]), 100
    with Server(model, *FLOAT32) as server:
        reply = server.chat(probe([photo], max_tokens=1))
    token_bytes = reply["stillframe"]["kv_bytes"] // (-(-len(prompt.ids) // 16) * 16)
    flags = ("--kv-cache-memory-bytes", token_bytes * (len(prompt.ids) + tokens + 64))
    # The oracle tells tokens by their bytes, so only those of the alphabet are drawn.
    letters = dict.fromkeys(map(str, range(256, 320)), -100)
    with Server(model, *FLOAT32, *flags) as server:
        sampled = {"n": 3, "max_tokens": tokens, "temperature": 1, "seed": 1, "logit_bias": letters}
        reply = server.chat(probe([photo], **sampled))
        assert server.metric("vllm:num_preemptions_total") > 0
    for choice in reply["choices"]:
        assert len(logprobs({"choices": [choice]})) == tokens
        assert oracle.gap(prompt, {**reply, "choices": [choice]}) < EXACT


def test_int8_stays_close(family, photo, tmp_path):
    # With random weights, a token that changed to another expert would change everything.
    model = save_tiny_qwen(family, tmp_path, text=EVERY_EXPERT)
    oracle = QwenOracle(model)
    assert (
        EXACT < oracle.gap(oracle.prompt([photo]), ask(model, [photo], quantization="int8")) < 0.5
    )


def stacked(tensors, as_published_in_qwen3_vl=False):
    """Whichever way transformers saved the experts, this leaves them in two tensors."""
    suffix = "0.down_proj.weight"
    for prefix in [name.removesuffix(suffix) for name in tensors if name.endswith(f"s.{suffix}")]:
        count = sum(name.startswith(prefix) for name in tensors) // 3
        gate, up, down = (
            torch.stack([tensors.pop(f"{prefix}{i}.{part}_proj.weight") for i in range(count)])
            for part in ("gate", "up", "down")
        )
        tensors[f"{prefix}gate_up_proj"] = torch.cat([gate, up], dim=1)
        tensors[f"{prefix}down_proj"] = down
    if as_published_in_qwen3_vl:
        for name in [name for name in tensors if ".experts." in name]:
            tensors[name] = tensors[name].mT.contiguous()


def apart(tensors):
    stacked(tensors)
    for name in [name for name in tensors if name.endswith(".experts.gate_up_proj")]:
        prefix = name.removesuffix("gate_up_proj")
        parts = (*tensors.pop(name).chunk(2, dim=1), tensors.pop(f"{prefix}down_proj"))
        for part, matrices in zip(("gate", "up", "down"), parts, strict=True):
            tensors |= {
                f"{prefix}{i}.{part}_proj.weight": m.clone() for i, m in enumerate(matrices)
            }


@pytest.mark.parametrize("hidden", [96, 64, 32])  # The last two make one of the tensors square.
@pytest.mark.parametrize("family", SPARSE)
def test_every_layout_of_the_experts(family, hidden, tmp_path):
    text = {"moe_intermediate_size": hidden}
    model = save_tiny_qwen(family, tmp_path, text=text, save_original_format=False)
    oracle = QwenOracle(model)
    prompt = oracle.prompt([])
    for edit in (apart, stacked, lambda tensors: stacked(tensors, as_published_in_qwen3_vl=True)):
        edit_tensors(model, edit)
        assert_agrees(oracle, prompt, ask(model, []))


@pytest.mark.parametrize("family", ["qwen3_5"])
def test_yarn_scales_only_the_pairs_that_turn(model_copy):
    yarn = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 16}
    edit_json(
        model_copy / "config.json", lambda c: c["text_config"]["rope_parameters"].update(yarn)
    )
    oracle = QwenOracle(model_copy)
    assert_agrees(oracle, oracle.prompt([]), ask(model_copy, []))


@pytest.mark.parametrize("family", ["qwen3_5"])
def test_the_layer_that_guesses_ahead_is_left_out(model_copy, oracle):
    edit_tensors(model_copy, lambda tensors: tensors.update({"mtp.fc.weight": torch.ones(2, 2)}))
    assert_agrees(oracle, oracle.prompt([]), ask(model_copy, []))


def test_a_plugin_that_lacks_a_layer_is_refused_before_the_weights_are_read(model_copy, bin_folder):
    (model_copy / "model.safetensors").unlink()
    flags = ("--model", model_copy, "--platform-plugin", bin_folder / "example.so")
    assert re.search("lacks (routed_experts|delta_rule|make_state)", refusal("ask", "Hi", *flags))
