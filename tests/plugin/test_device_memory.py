"""The plan for a device with 64 MiB of its own, which refuses to hand out any more."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.plugin.answers import ask, assert_same
from tests.support.command import refusal, run, run_json
from tests.support.server import CHAT, Server, question

TOTAL = 64 * 2**20


@pytest.fixture
def card(altered):
    return "--platform-plugin", altered("card")


@pytest.mark.parametrize("share", [0.9, 0.5])
def test_the_utilization_sets_the_devices_limit_alone(qwen, card, share):
    plan = run_json("plan", qwen, *card, "--gpu-memory-utilization", share, "--max-memory", "1GiB")
    parts = {name: part for name, part in plan["parts"].items() if part["place"] == "device"}
    assert set(parts) == {
        *("weights", "kv_cache", "patch_cache", "encoder_cache", "watch_caches"),
        *("decoder_workspace", "encoder_workspace"),
    }
    assert plan["device_limit"]["bytes"] == round(share * TOTAL)
    assert plan["device_total_bytes"] == sum(part["bytes"] for part in parts.values())
    assert 0.99 * share * TOTAL < plan["device_total_bytes"] <= share * TOTAL
    assert TOTAL < plan["total_bytes"] <= plan["limit"]["bytes"] == 2**30


def test_the_table_shows_both_places(qwen, card):
    table = run("plan", qwen, *card).stdout
    device, host = table.split("On the device")[1].split("On the host")
    assert "KV cache" in device
    assert "0.9 x the device's 64" in device
    assert "encoder cache" in device
    assert "requests" in host


def test_a_model_that_does_not_fit_is_refused(weightless, card):
    line = refusal("plan", weightless, *card, "--gpu-memory-utilization", 0.005)
    assert "on card (float32, 1 thread), which is" in line
    assert "raise --gpu-memory-utilization" in line


def test_ask_stays_within_it(qwen, card, still_clip, photo):
    asked = (qwen, [still_clip, photo], "--video-reuse")
    assert_same(ask(*asked, *card)[0], ask(*asked)[0])


def test_a_busy_server_stays_within_it(qwen, card, still_clip, photo):
    bodies = [
        question(still_clip, photo, "What?", max_tokens=4, video_reuse=True, cache_salt=str(index))
        for index in range(16)
    ]
    with (
        Server(qwen, *card, "--gpu-memory-utilization", 1) as server,
        ThreadPoolExecutor(8) as pool,
    ):
        replies = list(pool.map(server.chat, bodies))
        assert len({reply["choices"][0]["message"]["content"] for reply in replies}) == 1

        larger = {"min_pixels": 3000 * 28**2, "max_pixels": 4000 * 28**2}
        status, reply = server.call(CHAT, question(photo, "What?", mm_processor_kwargs=larger))
        assert status == 400
        assert "more of the device's memory" in reply["error"]["message"]
