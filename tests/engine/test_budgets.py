"""Small budgets delay a request, but never hang it or refuse what fits."""

import json
import re

import pytest

from tests.engine.traffic import (
    TOKEN_AREA,
    assert_same,
    cache_flag,
    kv_flag,
    media,
    oracle_prompt,
    plan,
    probe,
    refusal,
    serve,
    together,
    wait_until_idle,
)
from tests.models.qwen.asking import assert_agrees, processor_flag
from tests.models.qwen.oracle import QUESTION
from tests.support.drawing import drifting, save_clip, save_photo
from tests.support.qwen_metadata import save_qwen2_5_vl

STEP_OF_512 = ("--max-num-batched-tokens", 512)
PUBLISHED_MAX_PIXELS = 16384 * TOKEN_AREA


@pytest.mark.parametrize("family", ["qwen2_vl", "qwen2_5_vl"])
def test_an_image_of_1280_tokens_with_steps_of_512(model_of, oracle_of, family, tmp_path):
    parts = [save_photo(tmp_path / "wide.png", (40 * 28, 32 * 28)), QUESTION]
    pixels = 1280 * TOKEN_AREA
    with serve(model_of(family), *STEP_OF_512, *processor_flag(max_pixels=pixels)) as server:
        reply = server.chat(probe(*parts))
    assert media(reply, "tokens") == [1280]
    oracle = oracle_of(family)
    assert_agrees(oracle, oracle_prompt(oracle, parts, size={"longest_edge": pixels}), reply)


def test_a_long_clip_with_steps_of_512(qwen, oracle_of, long_clip):
    with serve(qwen, *STEP_OF_512) as server:
        reply = server.chat(probe(long_clip, QUESTION))
    assert media(reply, "tokens") == [2560]
    oracle = oracle_of("qwen2_5_vl")
    assert_agrees(oracle, oracle.prompt([long_clip]), reply)


def test_sixteen_images_in_a_context_of_2048(qwen, oracle_of, tmp_path):
    files = [save_photo(tmp_path / f"{seed}.png", (448, 224), seed) for seed in range(16)]
    pixels = 32 * TOKEN_AREA
    limits = ("--max-model-len", 2048, "--limit-mm-per-prompt", json.dumps({"image": 16}))
    with serve(qwen, *limits, *processor_flag(max_pixels=pixels)) as server:
        reply = server.chat(probe(*files, QUESTION))
    assert media(reply, "tokens") == [32] * 16
    oracle = oracle_of("qwen2_5_vl")
    assert_agrees(oracle, oracle.prompt(files, size={"longest_edge": pixels}), reply)


def test_a_context_of_4096_starts_with_the_published_pixel_limits(qwen, photo, clip, tmp_path):
    # The published model's limits, and for the sake of time the tiny one's layers.
    model = save_qwen2_5_vl(tmp_path)
    assert str(PUBLISHED_MAX_PIXELS) in (model / "processor_config.json").read_text()
    config, tiny = (json.loads((folder / "config.json").read_text()) for folder in (model, qwen))
    config["vision_config"] = tiny["vision_config"]
    for key in ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads"):
        config["text_config"][key] = tiny["text_config"][key]
    for key in ("rope_parameters", "layer_types"):
        config["text_config"][key] = tiny["text_config"][key]
    (model / "config.json").write_text(json.dumps(config))

    assert 3900 < plan(model, "--max-model-len", 4096)["largest_image"]["tokens"] < 4096
    with serve(model, "--max-model-len", 4096, "--load-format", "dummy") as server:
        assert media(server.chat(probe(photo, clip, QUESTION)), "tokens") == [24, 90]


def test_clips_that_each_fill_most_of_the_encoder_cache(qwen, tmp_path):
    clips = [save_clip(tmp_path / f"{seed}.mp4", drifting(60, seed=seed)) for seed in range(4)]
    bodies = [probe(a, b, QUESTION, max_tokens=40) for a in clips for b in clips if a != b]
    with serve(qwen) as server:
        expected = list(map(server.chat, bodies))
        clip_bytes = server.metric("stillframe:encoder_cache_bytes") / len(clips)

    room_for_one = kv_flag(qwen, expected[0]["usage"]["total_tokens"] + 16)
    with serve(qwen, *cache_flag(clip_bytes / 0.6), *room_for_one) as server:
        assert_same(server.chat(bodies[0]), expected[0])
        for reply, wanted in zip(together(server, bodies * 2), expected * 2, strict=True):
            assert_same(reply, wanted)
        wait_until_idle(server)
        assert server.metric("stillframe:encoder_cache_bytes") == clip_bytes


def test_requests_take_turns_at_media_memory_that_holds_one(qwen, clip, upright_clip):
    bodies = [probe(clip, upright_clip, QUESTION, cache_salt=str(i)) for i in range(12)]
    with serve(qwen, "--media-memory", 1) as server:
        needs, unit = re.search(r"needs ([\d.]+) (\w+) of", refusal(server, bodies[0])).groups()
    with serve(qwen, "--media-memory", f"{1.5 * float(needs):.2f}{unit}") as server:
        assert "--media-memory" in refusal(server, probe(*[clip, upright_clip] * 32, QUESTION))
        replies = together(server, bodies)
        wait_until_idle(server)
    for reply in replies:
        assert all(media(reply, "patches_encoded"))
        assert_same(reply, replies[0])
