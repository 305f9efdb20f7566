"""An answer is the same however the server came to compute it."""

import math
from functools import partial

import pytest

from tests.engine.traffic import (
    NO_CACHES,
    PAGE,
    assert_same,
    cached_tokens,
    kv_flag,
    media,
    occupied,
    oracle_prompt,
    probe,
    reply_to,
    serve,
    together,
    wait_until_idle,
)
from tests.models.qwen.asking import EXACT, assert_agrees
from tests.models.qwen.oracle import QUESTION
from tests.models.qwen.tiny_qwen import FAMILIES
from tests.models.smolvlm.asking import saved_pictures
from tests.support.server import CHAT, wait_until

RATE = 0.5
LONG_ANSWER = 3 * PAGE
MIXED = slice(-2, None)  # Of the bodies: whole, and pruned.


@pytest.fixture(scope="module", params=["smolvlm", *FAMILIES])
def family(request):
    return request.param


@pytest.fixture(scope="module")
def model(model_of, family):
    return model_of(family)


@pytest.fixture(scope="module")
def bodies(photo, clip, upright_clip):
    mixed = ("First ", upright_clip, " then ", photo, " and last ", clip, QUESTION)
    prompts = [
        (["Tell me, at some length and in order, all that you know about the tides."], {}),
        ([photo, QUESTION], {}),
        ([clip, QUESTION], {}),
        ([clip, QUESTION], {"video_pruning_rate": RATE}),
        (mixed, {}),
        (mixed, {"video_pruning_rate": RATE, "image_pruning_rate": RATE}),
    ]
    return [probe(*parts, max_tokens=LONG_ANSWER, **fields) for parts, fields in prompts]


@pytest.fixture(scope="module")
def plain_server(model):
    """Takes any prompt in one step, and remembers nothing."""
    with serve(model, *NO_CACHES, "--max-num-batched-tokens", 2048) as server:
        yield server


@pytest.fixture(scope="module")
def alone(plain_server, bodies):
    replies = list(map(plain_server.chat, bodies))
    assert not any(map(cached_tokens, replies))
    pruned = [media(reply, "tokens_kept") != media(reply, "tokens") for reply in replies]
    assert pruned == ["video_pruning_rate" in body for body in bodies]
    return replies


def assert_all_same(replies, alone):
    for reply, expected in zip(replies, alone, strict=True):
        assert_same(reply, expected)


def test_alone_it_is_the_oracles(plain_server, family, model, request, photo, clip, tmp_path):
    if family == "smolvlm":
        oracle = request.getfixturevalue("tiny_oracle")
        for file in (photo, clip):
            input_ids = oracle.prepare([file], QUESTION)["input_ids"]
            inputs = oracle.with_pixels(
                input_ids, saved_pictures(model, [file], tmp_path / file.stem)
            )
            assert oracle.logprob_gap(inputs, plain_server.chat(probe(file, QUESTION))) < EXACT
        return
    oracle, parts = request.getfixturevalue("oracle_of")(family), [clip, photo, QUESTION]
    for rate in (0, RATE):
        reply = plain_server.chat(probe(*parts, video_pruning_rate=rate))
        assert_agrees(oracle, oracle_prompt(oracle, parts, rate), reply)


def test_in_a_batch(model, bodies, alone):
    with serve(model, *NO_CACHES, "--max-num-seqs", 1 + len(bodies)) as server, occupied(server):
        # They wait in the queue, and then all join one running sequence in the same step.
        with occupied(server, len(bodies)):
            connections = [server.send(CHAT, body) for body in bodies]
            wait_until(lambda: server.metric("vllm:num_requests_waiting") == len(bodies))
        assert_all_same(map(reply_to, connections), alone)
        assert server.metric("vllm:num_requests_running") == 1


@pytest.mark.parametrize(
    "flags",
    [
        *(("--max-num-batched-tokens", size) for size in (1, 7, PAGE, 50)),
        ("--long-prefill-token-threshold", 5),
    ],
    ids=lambda flags: f"{flags[0]}={flags[1]}",
)
def test_for_any_chunk_size(model, bodies, alone, flags):
    assert max(reply["usage"]["prompt_tokens"] for reply in alone) > 2 * flags[1]
    with serve(model, *NO_CACHES, *flags) as server:
        assert_all_same(together(server, bodies), alone)


def test_with_a_cold_or_warm_cache(model, bodies, alone):
    with serve(model) as server:
        assert_all_same(map(server.chat, bodies), alone)
        warm = together(server, bodies)
    assert_all_same(warm, alone)
    for reply in warm:
        assert cached_tokens(reply) == (reply["usage"]["prompt_tokens"] - 1) // PAGE * PAGE > 0
        assert not any(media(reply, "patches_encoded"))


def test_with_only_the_encoder_cache_warm(model, bodies, alone):
    with serve(model, "--no-enable-prefix-caching") as server:
        together(server, bodies)
        warm = together(server, bodies)
    assert_all_same(warm, alone)
    assert not any(cached_tokens(reply) or any(media(reply, "patches_encoded")) for reply in warm)


def is_preempted(server, body, expected):
    assert_same(server.chat(body), expected)
    return server.metric("vllm:num_preemptions_total") > 0


@pytest.mark.parametrize(
    ("flags", "answers"), [((), 10), (NO_CACHES, 2)], ids=["cached", "recomputed"]
)
def test_after_preemption(model, bodies, alone, flags, answers):
    for body, expected in zip(bodies[MIXED], alone[MIXED], strict=True):
        # Room for two answers to start, and not to finish; more, where they share the prompt.
        pages = 2 * math.ceil(expected["usage"]["prompt_tokens"] / PAGE) + 2
        with serve(model, *flags, *kv_flag(model, pages * PAGE)) as server:
            # One answer may finish before the next has begun, so they may have to be asked again.
            wait_until(partial(is_preempted, server, {**body, "n": answers}, expected))
            wait_until_idle(server)
