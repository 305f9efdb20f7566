"""How a GPU is chosen, what goes to and from it, and what happens when it fails."""

import json

import pytest

from tests.plugin.answers import ask
from tests.support.command import run
from tests.support.drawing import save_photo
from tests.support.server import CHAT, Server, question

pytestmark = pytest.mark.ggml

ON_VULKAN = ("--device", "vulkan")


def calls_in(folder):
    """Empties the spy's list, and returns the bytes of each call, by its kind."""
    calls = {"graph": [], "download": [], "upload": [], "allocate": []}
    for line in (folder / "calls").read_text().splitlines():
        kind, size = line.split()
        calls[kind].append(int(size))
    (folder / "calls").unlink()
    return calls


def test_auto_passes_over_a_gpu_in_software(env, qwen):
    _, [warning], device = ask(qwen, [], env=env)
    assert "llvmpipe" in warning
    assert "is a GPU only in software" in warning
    assert device.startswith("cpu")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"VK_DRIVER_FILES": "none.json"}, "no driver for it is installed"),
        ({}, "its driver finds no GPU"),
    ],
)
def test_without_a_gpu_it_says_so_and_runs_on_the_cpu(env, qwen, change, cause):
    del env["GGML_VK_VISIBLE_DEVICES"]
    _, [warning], device = ask(qwen, [], *ON_VULKAN, env=env | change)
    assert warning == f"warning: vulkan: {cause}; running on the CPU"
    assert device.startswith("cpu")


@pytest.mark.parametrize("streams", [1, 5])
@pytest.mark.parametrize("family", ["qwen2_5_vl", "qwen3_5_moe"])
def test_a_step_of_generation_is_one_graph_and_a_few_bytes(
    env, model_of, tmp_path, family, streams
):
    steps = 20
    with Server(model_of(family), *ON_VULKAN, "--no-enable-prefix-caching", env=env) as server:

        def traffic(tokens):
            prompts = {"prompt": [[7 + i] for i in range(streams)], "temperature": 0}
            body = prompts | {"max_tokens": tokens, "ignore_eos": True}
            assert server.call("/v1/completions", body)[0] == 200
            return calls_in(tmp_path)

        traffic(1)
        calls = traffic(steps)
    # The streams may join in different steps.
    assert steps <= len(calls["graph"]) < steps + streams
    assert len(calls["download"]) == len(calls["upload"]) == len(calls["graph"])
    assert max(calls["download"]) < 100 * streams
    assert calls["allocate"] == []


def test_the_plan_is_of_the_devices_memory_and_holds(env, qwen, tmp_path, picture, clip):
    plan = json.loads(run("plan", qwen, *ON_VULKAN, "--json", env=env).stdout)
    assert "the device's 2.0" in plan["device_limit"]["arithmetic"]  # lavapipe claims 2 GiB.
    assert plan["parts"]["device_scratch"]["place"] == "device"
    ask(qwen, [picture, clip], *ON_VULKAN, env=env)
    assert 0 < sum(calls_in(tmp_path)["allocate"]) <= plan["device_total_bytes"]


def test_no_layer_of_the_kv_cache_is_larger_than_the_device_can_address(env, qwen):
    """lavapipe binds at most 128 MiB at once."""
    flags = ("--kv-cache-memory-bytes", "1GiB", "--json")
    plan = json.loads(run("plan", qwen, *ON_VULKAN, *flags, env=env).stdout)
    layers = json.loads((qwen / "config.json").read_text())["text_config"]["num_hidden_layers"]
    assert plan["parts"]["kv_cache"]["bytes"] == layers * 2 * 128 * 2**20


def test_a_full_device_fails_only_the_request_that_needs_more(env, qwen, tmp_path):
    small = question("Hello", max_tokens=3)
    picture = save_photo(tmp_path / "large.png", (1400, 1400))
    large = question(picture, "What?", max_tokens=1, mm_processor_kwargs={"max_pixels": 1400**2})
    with Server(qwen, "--device", "ggml-cpu", env=env) as server:
        answer = server.chat(small)["choices"]
        (tmp_path / "full").touch()
        status, reply = server.call(CHAT, large)
        assert status == 500
        assert "the device has no room" in reply["error"]["message"]
        assert server.chat(small)["choices"] == answer
        (tmp_path / "full").unlink()
        assert server.call(CHAT, large)[0] == 200


def test_a_lost_device_fails_every_later_request(env, qwen, tmp_path):
    """What it held is gone, so an answer from it could be wrong."""
    body = question("Hello", max_tokens=3)
    with Server(qwen, *ON_VULKAN, env=env) as server:
        server.chat(body)
        (tmp_path / "lost").touch()
        first = server.call(CHAT, body)
        (tmp_path / "lost").unlink()
        for status, reply in (first, server.call(CHAT, body)):
            assert status == 500
            assert "the device was lost" in reply["error"]["message"]
            assert "ErrorDeviceLost" in reply["error"]["message"]
