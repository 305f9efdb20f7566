"""Requests leave nothing behind, whether they are refused, dropped or answered."""

import contextlib
import random
import re

from tests.engine.traffic import (
    ENDLESS,
    assert_same,
    cache_flag,
    kv_flag,
    media,
    probe,
    refusal,
    serve,
    together,
    wait_until_idle,
)
from tests.models.qwen.oracle import QUESTION
from tests.support.command import PROGRAM
from tests.support.drawing import drifting, save_clip, save_photo
from tests.support.server import CHAT, question, wait_until

CACHE = "stillframe:encoder_cache_bytes"
ENCODED = "vllm:mm_cache_queries_total"


def test_a_refusal_leaves_no_state(qwen, photo, tmp_path):
    others = [save_photo(tmp_path / f"{seed}.png", (180, 120), seed) for seed in range(1, 9)]
    with serve(qwen, "--max-model-len", 256, *cache_flag(25_000)) as server:
        assert "too many" in refusal(server, probe(photo, "x" * 300))
        assert server.metric(CACHE) == 0
        first = server.chat(probe(photo, QUESTION))
        for other in others:
            assert "too many" in refusal(server, probe(photo, other, "x" * 300))
            server.chat(probe(other, QUESTION))

        evicted = server.chat(probe(photo, QUESTION))
        assert media(evicted, "patches_encoded") == media(first, "patches")
        assert_same(evicted, first)
        wait_until_idle(server)


def test_dropped_requests_give_everything_back(qwen, tmp_path):
    drops, cache_bytes = 200, 500_000
    clip = save_clip(tmp_path / "clip.mp4", drifting(4, size=(224, 224)), fps=2)
    with serve(qwen, *cache_flag(cache_bytes)) as server:
        expected = server.chat(probe(clip, QUESTION))

        # A request passes through these in order. The first is so brief that a poll may miss it.
        stages = [
            "stillframe:media_memory_bytes",
            "stillframe:encoder_cache_in_use_bytes",
            "vllm:num_requests_running",
        ]

        def reach(stage):
            wait_until(lambda: any(server.metric(gauge) > 0 for gauge in stages[stage:]))

        for index in range(drops):
            distinct = tmp_path / "distinct.mp4"  # By a box that players skip.
            distinct.write_bytes(clip.read_bytes() + b"\0\0\0\x0cfree" + index.to_bytes(4))
            body = question(distinct, "x" * 8000, stream=index % 2 == 0, **ENDLESS)
            with contextlib.closing(server.send(CHAT, body)):
                reach(index % len(stages))
            wait_until_idle(server)

        wait_until(lambda: sum("status=499" in line for line in server.log) == drops)
        encoded = server.metric(ENCODED) - 1
        prefilled = server.metric("vllm:time_to_first_token_seconds_count") - 1
        assert prefilled < encoded < drops
        assert 0 < server.metric(CACHE) <= cache_bytes
        assert_same(server.chat(probe(clip, QUESTION)), expected)


def test_memory_levels_off_under_distinct_images(qwen, tmp_path):
    sizes, cache_bytes, batch = random.Random(0), 300_000, 250

    def body(seed):
        size = sizes.randint(20, 120), sizes.randint(20, 120)
        return question(save_photo(tmp_path / "photo.jpg", size, seed), QUESTION, max_tokens=1)

    resident = []
    with serve(qwen, *cache_flag(cache_bytes), *kv_flag(qwen, 2048)) as server:
        for first in range(0, 2000, batch):
            together(server, list(map(body, range(first, first + batch))))
            assert 0.9 * cache_bytes < server.metric(CACHE) <= cache_bytes
            resident.append(server.memory())
        assert server.metric("vllm:mm_cache_hits_total") == 0
        wait_until_idle(server)
    # A sanitizer keeps freed memory to itself.
    if not re.search(rb"__[at]san_init", PROGRAM.read_bytes()):
        assert resident[-1] < 1.1 * max(resident[: len(resident) // 2])
